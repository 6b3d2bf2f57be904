"""The Helsinki paper's dense network, as a regressor."""

from typing import Any

import numpy as np
import torch

from skhouse._core import DifferentiableRegressor, Homes, InputGradient
from skhouse._utils import COUNT_OR_ZERO, default_torch_modes
from skhouse.deep._docstrings import document_deep_regressor
from skhouse.deep._mlp import DeepMLP
from skhouse.deep._regressor import DeepRegressor
from skhouse.preprocessing import TableEncoder

_GRADIENT_ROWS = 256


@document_deep_regressor
class DeepMLPRegressor(DeepRegressor, DifferentiableRegressor):
    """A dense network of any depth, by default an ensemble of small ones.

    After Kalliola and others (2021), doi:10.7717/peerj-cs.444.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int, default=(64, 64)
        Units in each dense layer.
    {periodic}
    {network}
    loss : {"adaptive", "mse", "huber", "mae"}, default="huber"
        "adaptive" is the weighted sum of MSE and modified Dice, `AdaptiveLoss`.
    {training}
    {monotone}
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
    >>> model = DeepMLPRegressor(random_state=0).fit(X[:400], y[:400])
    >>> model.score(X[400:], y[400:]) > 0.8
    True
    """

    _parameter_constraints: dict = {
        **DeepRegressor._parameter_constraints,
        "n_frequencies": [COUNT_OR_ZERO],
        "monotonic_cst": [dict, "array-like", None],
    }
    _module = DeepMLP

    def __init__(
        self,
        hidden_layer_sizes: Any = (64, 64),
        *,
        n_frequencies: int = 4,
        activation: str = "relu",
        dropout: float | str = "auto",
        n_members: int | str = "auto",
        linear_skip: bool = True,
        input_noise: float = 0.0,
        loss: str = "huber",
        controller: str | None = "reinforce",
        solver: str = "auto",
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
        monotonic_cst: Any = None,
        encoder: TableEncoder | str | None = None,
        log_target: bool | str = "auto",
        date: str | int | None = "auto",
        device: str = "cpu",
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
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
        self.monotonic_cst = monotonic_cst

    def _module_arguments(self) -> dict[str, Any]:
        return {
            "n_frequencies": int(self.n_frequencies),
            "frequency_scale": self._frequency_scales(),
        }

    def _cells_below_head(self, arguments: dict[str, Any]) -> int:
        return arguments["n_features"] * (2 + 3 * arguments["n_frequencies"])

    def _automatic_members(self, n_sales: int, n_weights: int) -> int:
        return int(np.clip(200_000 // n_weights, 1, 8 if n_sales < 5_000 else 4))

    @default_torch_modes()
    def _input_gradient(self, homes: Homes, by_network: bool) -> InputGradient:
        module = self._fitted_module().train(by_network)  # Evaluation averages members.
        outputs, slopes = [], []
        for block in self._blocks(homes, _GRADIENT_ROWS):
            members = module(block.requires_grad_()).T
            gradients = [
                torch.autograd.grad(member.sum(), block, retain_graph=True)[0]
                for member in members
            ]
            outputs.append(members.detach())
            slopes.append(torch.stack(gradients))
        return InputGradient(
            torch.cat(outputs, dim=1).numpy(),
            torch.cat(slopes, dim=1).numpy() * self._is_used_,
        )
