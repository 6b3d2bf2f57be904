"""The plain network that the papers measure their searches against."""

from typing import Any

import numpy as np

from skhouse._dense import Examples, Network
from skhouse._utils import Progress
from skhouse.preprocessing import TableEncoder
from skhouse.shallow._docstrings import document_network
from skhouse.shallow._regressor import NetworkRegressor


@document_network
class BPRegressor(NetworkRegressor):
    """A small network trained by back-propagation from random weights.

    Parameters
    ----------
    {network}
    {device}
    {common}

    Attributes
    ----------
    {fitted}
    {common_fitted}

    Examples
    --------
    >>> from skhouse.datasets import make_sales
    >>> X, y = make_sales(1000, return_X_y=True, random_state=0)
    >>> model = BPRegressor(random_state=0).fit(X[:800], y[:800])
    >>> model.score(X[800:], y[800:]) > 0.8
    True
    """

    def __init__(
        self,
        hidden_layer_sizes: Any = "auto",
        *,
        activation: str = "tanh",
        solver: str = "auto",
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

    def _initial_weights(
        self,
        network: Network,
        examples: Examples,
        rng: np.random.Generator,
        progress: Progress,
    ) -> np.ndarray:
        limits = network.initial_weight_limits()
        return rng.uniform(-limits, limits)
