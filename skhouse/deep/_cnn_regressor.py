"""The Madrid paper's baseline, as a regressor."""

from typing import Any

import numpy as np

from skhouse._utils import COUNT
from skhouse.deep._cnn import CNN
from skhouse.deep._docstrings import document_deep_regressor
from skhouse.deep._regressor import DeepRegressor
from skhouse.preprocessing import TableEncoder


@document_deep_regressor
class CNNRegressor(DeepRegressor):
    """A plain convolutional network: the baseline for `BGRUCNNRegressor`.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int, default=(64,)
        Units in each dense layer.
    n_filters : int, default=16
        Channels of each of the two convolutions.
    kernel_size : int, default=3
        Neighbouring features that a filter sees.
    {network}
    loss : {"adaptive", "mse", "huber", "mae"}, default="adaptive"
        "adaptive" is the weighted sum of MSE and modified Dice, `AdaptiveLoss`.
    {training}
    {device}
    {common}

    Attributes
    ----------
    {fitted}
    {common_fitted}

    Examples
    --------
    >>> from skhouse.datasets import make_sales
    >>> X, y = make_sales(600, return_X_y=True, random_state=0)
    >>> model = CNNRegressor(random_state=0).fit(X[:400], y[:400])
    >>> model.score(X[400:], y[400:]) > 0.8
    True
    """

    _parameter_constraints: dict = {
        **DeepRegressor._parameter_constraints,
        "n_filters": [COUNT],
        "kernel_size": [COUNT],
    }
    _module = CNN

    def __init__(
        self,
        hidden_layer_sizes: Any = (64,),
        *,
        n_filters: int = 16,
        kernel_size: int = 3,
        activation: str = "relu",
        dropout: float | str = 0.0,
        n_members: int | str = "auto",
        linear_skip: bool = True,
        input_noise: float = 0.0,
        loss: str = "adaptive",
        controller: str | None = "reinforce",
        solver: str = "adam",
        beta_1: float = 0.9,
        beta_2: float = 0.99,
        alpha: float | str = "auto",
        max_iter: int | str = "auto",
        batch_size: int | str = "auto",
        learning_rate: float | str = "auto",
        schedule: str = "auto",
        validation_fraction: float | str = "auto",
        n_iter_no_change: int | str | None = "auto",
        tol: float = 1e-4,
        callbacks: Any = None,
        encoder: TableEncoder | str | None = None,
        log_target: bool | str = "auto",
        date: str | int | None = "auto",
        device: str = "cpu",
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.n_filters = n_filters
        self.kernel_size = kernel_size
        self.activation = activation
        self.dropout = dropout
        self.n_members = n_members
        self.linear_skip = linear_skip
        self.input_noise = input_noise
        self.loss = loss
        self.controller = controller
        self.solver = solver
        self.beta_1 = beta_1
        self.beta_2 = beta_2
        self.alpha = alpha
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.callbacks = callbacks
        self.encoder = encoder
        self.log_target = log_target
        self.date = date
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def _module_arguments(self) -> dict[str, Any]:
        return {
            "n_filters": int(self.n_filters),
            "kernel_size": int(self.kernel_size),
        }

    def _cells_below_head(self, arguments: dict[str, Any]) -> int:
        # A convolution may lay its input out once for each place in the kernel.
        maps = arguments["n_filters"] * (3 + arguments["kernel_size"])
        return arguments["n_features"] * maps
