"""The particle swarm baseline of Hu (2025)."""

from typing import Any

import numpy as np

from skhouse._utils import POSITIVE
from skhouse.optimize import ParticleSwarm, Search
from skhouse.preprocessing import TableEncoder
from skhouse.shallow._docstrings import document_network
from skhouse.shallow._searched import SearchedNetworkRegressor


@document_network
class PSOBPRegressor(SearchedNetworkRegressor):
    """A small network whose starting weights a particle swarm picks.

    Parameters
    ----------
    {network}
    inertia : (float, float), default=(0.9, 0.4)
        The share of its velocity that a particle keeps, at the start and the end.
    acceleration : float, default=2.0
        The pull toward a particle's own best position and the swarm's.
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
    Hu (2025). Singapore House Price Forecasting Using Machine Learning. Advances in
    Economics, Management and Political Sciences 210, 20-30.

    Examples
    --------
    >>> from skhouse.datasets import make_sales
    >>> X, y = make_sales(1000, return_X_y=True, random_state=0)
    >>> model = PSOBPRegressor(random_state=0).fit(X[:800], y[:800])
    >>> model.score(X[800:], y[800:]) > 0.8
    True
    """

    _parameter_constraints: dict = {
        **SearchedNetworkRegressor._parameter_constraints,
        "inertia": ["array-like"],
        "acceleration": [POSITIVE],
    }

    def __init__(
        self,
        hidden_layer_sizes: Any = "auto",
        *,
        inertia: tuple[float, float] = (0.9, 0.4),
        acceleration: float = 2.0,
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
        self.inertia = inertia
        self.acceleration = acceleration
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
        return ParticleSwarm(
            bounds, inertia=self.inertia, acceleration=self.acceleration, **common
        )
