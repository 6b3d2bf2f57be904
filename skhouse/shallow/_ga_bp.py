"""The network of Sun (2019)."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from skhouse._utils import COUNT, Interval
from skhouse.optimize import GeneticAlgorithm, Search
from skhouse.preprocessing import TableEncoder
from skhouse.shallow._docstrings import document_network
from skhouse.shallow._searched import SearchedNetworkRegressor


@document_network
class GABPRegressor(SearchedNetworkRegressor):
    """A small network whose starting weights a genetic algorithm picks.

    Parameters
    ----------
    {network}
    n_bits : int, default=16
        Bits that encode each weight, from 1 to 32.
    crossover_rate : float, default=0.6
        The chance that two parents swap their tails.
    n_mate_candidates : int, default=1
        Of this many other parents, each mates with the one whose bits differ most from
        its own. 1 pairs them at random.
    mutation_rate : float, default=0.05
        The chance that a bit of the least fit parent flips, at the start.
    mutation_decay : float, default=0.1
        The factor by which that chance falls over the whole search.
    {search}
    {device}
    {common}

    Attributes
    ----------
    {search_fitted}
    {fitted}
    {common_fitted}

    References
    ----------
    Sun (2019). Real Estate Evaluation Model Based on Genetic Algorithm Optimized
    Neural Network. Data Science Journal 18(1), 36. doi:10.5334/dsj-2019-036

    Examples
    --------
    >>> from skhouse.datasets import make_sales
    >>> X, y = make_sales(1000, return_X_y=True, random_state=0)
    >>> model = GABPRegressor(random_state=0).fit(X[:800], y[:800])
    >>> model.score(X[800:], y[800:]) > 0.8
    True
    """

    _parameter_constraints: dict = {
        **SearchedNetworkRegressor._parameter_constraints,
        "n_bits": [Interval(Integral, 1, 32, closed="both")],
        "crossover_rate": [Interval(Real, 0, 1, closed="both")],
        "n_mate_candidates": [COUNT],
        "mutation_rate": [Interval(Real, 0, 1, closed="both")],
        "mutation_decay": [Interval(Real, 0, 1, closed="both")],
    }

    def __init__(
        self,
        hidden_layer_sizes: Any = "auto",
        *,
        n_bits: int = 16,
        crossover_rate: float = 0.6,
        n_mate_candidates: int = 1,
        mutation_rate: float = 0.05,
        mutation_decay: float = 0.1,
        population_size: int = 50,
        n_generations: int = 30,
        weight_bounds: Any = "auto",
        solve_output: bool = True,
        activation: str = "tanh",
        solver: str | None = "auto",
        alpha: float | str = "auto",
        max_iter: int | str = "auto",
        learning_rate: float | str = "auto",
        batch_size: int | str = "auto",
        validation_fraction: float | str = "auto",
        n_iter_no_change: int | str = "auto",
        tol: float = 1e-4,
        target_error: float | None = None,
        monotonic_cst: Any = None,
        encoder: TableEncoder | str | None = None,
        log_target: bool | str = "auto",
        date: str | int | None = "auto",
        device: str = "cpu",
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.n_bits = n_bits
        self.crossover_rate = crossover_rate
        self.n_mate_candidates = n_mate_candidates
        self.mutation_rate = mutation_rate
        self.mutation_decay = mutation_decay
        self.population_size = population_size
        self.n_generations = n_generations
        self.weight_bounds = weight_bounds
        self.solve_output = solve_output
        self.activation = activation
        self.solver = solver
        self.alpha = alpha
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.target_error = target_error
        self.monotonic_cst = monotonic_cst
        self.encoder = encoder
        self.log_target = log_target
        self.date = date
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def _new_search(self, bounds: np.ndarray, **common: Any) -> Search:
        return GeneticAlgorithm(
            bounds,
            n_bits=self.n_bits,
            crossover_rate=self.crossover_rate,
            n_mate_candidates=self.n_mate_candidates,
            mutation_rate=self.mutation_rate,
            mutation_decay=self.mutation_decay,
            **common,
        )
