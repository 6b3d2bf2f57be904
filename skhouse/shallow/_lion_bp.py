"""The lion swarm networks of Hu (2025)."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from skhouse._utils import NOT_NEGATIVE, Interval, StrOptions
from skhouse.optimize import MIN_ADULTS, LionSwarm, Search, SpiralLionSwarm
from skhouse.preprocessing import TableEncoder
from skhouse.shallow._docstrings import document_network
from skhouse.shallow._searched import SearchedNetworkRegressor


@document_network
class LionSwarmBPRegressor(SearchedNetworkRegressor):
    """A small network whose starting weights a lion swarm picks.

    Parameters
    ----------
    {network}
    variant : {"slso", "lso"}, default="slso"
        The spiral lion swarm, whose cubs may move as seagulls and whose worst lions
        restart when it stalls, or the plain one.
    adult_fraction : float, default=0.2
        The share of the pride that is the king or a lioness; the rest are cubs.
    supervision_threshold : float, default=0.1
        "slso" has stalled if ten generations lower its error by less than this share.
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
    >>> model = LionSwarmBPRegressor(random_state=0).fit(X[:800], y[:800])
    >>> model.score(X[800:], y[800:]) > 0.8
    True
    """

    _parameter_constraints: dict = {
        **SearchedNetworkRegressor._parameter_constraints,
        "population_size": [Interval(Integral, MIN_ADULTS, None, closed="left")],
        "variant": [StrOptions({"slso", "lso"})],
        "adult_fraction": [Interval(Real, 0, 1, closed="right")],
        "supervision_threshold": [NOT_NEGATIVE],
    }

    def __init__(
        self,
        hidden_layer_sizes: Any = "auto",
        *,
        variant: str = "slso",
        adult_fraction: float = 0.2,
        supervision_threshold: float = 0.1,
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
        self.variant = variant
        self.adult_fraction = adult_fraction
        self.supervision_threshold = supervision_threshold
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
        common["adult_fraction"] = self.adult_fraction
        if self.variant == "lso":
            return LionSwarm(bounds, **common)
        return SpiralLionSwarm(
            bounds, supervision_threshold=self.supervision_threshold, **common
        )
