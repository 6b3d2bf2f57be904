"""The seagull network of Hu (2025)."""

from typing import Any

import numpy as np

from skhouse.optimize import Seagull, Search
from skhouse.preprocessing import TableEncoder
from skhouse.shallow._docstrings import document_network
from skhouse.shallow._searched import SearchedNetworkRegressor


@document_network
class SeagullBPRegressor(SearchedNetworkRegressor):
    """A small network whose starting weights a flock of seagulls picks.

    Parameters
    ----------
    {network}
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
    >>> model = SeagullBPRegressor(random_state=0).fit(X[:800], y[:800])
    >>> model.score(X[800:], y[800:]) > 0.8
    True
    """

    def __init__(
        self,
        hidden_layer_sizes: Any = "auto",
        *,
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
        return Seagull(bounds, **common)
