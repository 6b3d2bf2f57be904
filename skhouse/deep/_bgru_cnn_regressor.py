"""The Madrid paper's full model, as a regressor."""

from typing import Any

import numpy as np

from skhouse._utils import COUNT, COUNT_OR_ZERO
from skhouse.deep._bgru_cnn import BGRUCNN
from skhouse.deep._docstrings import document_deep_regressor
from skhouse.deep._regressor import DeepRegressor
from skhouse.preprocessing import TableEncoder


@document_deep_regressor
class BGRUCNNRegressor(DeepRegressor):
    """Read each column as a token, by a bidirectional GRU and convolutions.

    The tokens follow the table's column order; the location's effect is the last.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int, default=(64,)
        Units in each dense layer.
    {fusion}
    {periodic}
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
    >>> model = BGRUCNNRegressor(random_state=0).fit(X[:400], y[:400])
    >>> model.score(X[400:], y[400:]) > 0.8
    True
    """

    _parameter_constraints: dict = {
        **DeepRegressor._parameter_constraints,
        "token_size": [COUNT],
        "gru_size": [COUNT],
        "n_filters": [COUNT],
        "kernel_sizes": [COUNT, "array-like"],
        "n_frequencies": [COUNT_OR_ZERO],
    }
    _module = BGRUCNN
    _alpha_times_sales = 800.0

    def __init__(
        self,
        hidden_layer_sizes: Any = (64,),
        *,
        token_size: int = 8,
        gru_size: int = 4,
        n_filters: int = 4,
        kernel_sizes: Any = (1, 3, 5),
        n_frequencies: int = 4,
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
        self.token_size = token_size
        self.gru_size = gru_size
        self.n_filters = n_filters
        self.kernel_sizes = kernel_sizes
        self.n_frequencies = n_frequencies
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
            "columns": self._reader_.feature_columns.tolist(),
            "token_size": int(self.token_size),
            "gru_size": int(self.gru_size),
            "n_filters": int(self.n_filters),
            "kernel_sizes": self._sizes("kernel_sizes"),
            "n_frequencies": int(self.n_frequencies),
            "frequency_scale": self._frequency_scales(),
        }

    def _cells_below_head(self, arguments: dict[str, Any]) -> int:
        widths = arguments["kernel_sizes"]
        return arguments["n_features"] * (
            3 * arguments["n_frequencies"]
            + arguments["token_size"] * (8 + max(widths))
            + 20 * arguments["gru_size"]
            + arguments["n_filters"] * len(widths)
        )

    def _automatic_steps(self, n_sales: int, n_features: int) -> float:
        # On a wide table each step is dear, and the later ones only overfit.
        share = min(1.0, (25 / n_features) ** 0.5)
        return share * super()._automatic_steps(n_sales, n_features)
