"""The plain network that the papers measure their searches against."""

from typing import Any

import numpy as np

from skhouse._fitting import store_parameters
from skhouse._progress import Progress
from skhouse.preprocessing import TableEncoder
from skhouse.shallow._docstrings import document_network
from skhouse.shallow._network import Examples, Network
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
        encoder: TableEncoder | str | None = None,
        log_target: bool | str = "auto",
        date: str | int | None = "auto",
        device: str = "cpu",
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(locals())

    def _start(
        self,
        network: Network,
        examples: Examples,
        rng: np.random.Generator,
        progress: Progress,
    ) -> np.ndarray:
        reach = network.start_reach()
        return rng.uniform(-reach, reach)
