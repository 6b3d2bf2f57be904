"""What the three deep regressors share: settling "auto", the epochs, and predicting."""

import math
from abc import abstractmethod
from collections.abc import Hashable, Iterator
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import torch
from sklearn.feature_selection import r_regression
from torch import nn

from skhouse._core import BaseHouseRegressor, Homes, Sales
from skhouse._utils import (
    AUTO,
    COUNT,
    NOT_NEGATIVE,
    POSITIVE,
    Interval,
    Progress,
    StrOptions,
    layer_sizes,
    resolve_device,
)
from skhouse.deep._layers import ACTIVATIONS
from skhouse.deep._loss import PLAIN_LOSSES
from skhouse.deep._training import SOLVERS, Plan, train

_SHARE = Interval(Real, 0, 1, closed="left")

_MAX_WEIGHTS = 200_000_000
_MAX_BATCH_CELLS = 1_000_000_000
_SCORED_CELLS = 2**25
_PREDICT_ROWS, _VALIDATION_ROWS = 256, 1024
_PATIENCE = 20
_EPOCH_ROWS = 100
_DIVERGED = 1e12  # A constant would score about 1.
_WILD = 1e4  # Sound weights stay under about 100.
_FAR_WORSE = 1.0  # Mean error beyond a constant's, in standard deviations.
_CONTROLLER_SHARE, _CONTROLLER_ROWS = 0.03, 1000
_FREQUENCY, _MAP_FREQUENCY = 0.3, 4.0


class DeepRegressor(BaseHouseRegressor):
    """A torch module, trained through skorch and kept as NumPy arrays."""

    _parameter_constraints: dict = {
        **BaseHouseRegressor._parameter_constraints,
        "hidden_layer_sizes": [COUNT, "array-like"],
        "activation": [StrOptions(set(ACTIVATIONS))],
        "dropout": [_SHARE],
        "n_members": [AUTO, COUNT],
        "linear_skip": ["boolean"],
        "input_noise": [NOT_NEGATIVE],
        "loss": [StrOptions({"adaptive", *PLAIN_LOSSES})],
        "controller": [StrOptions({"reinforce"}), None],
        "solver": [StrOptions(set(SOLVERS))],
        "alpha": [AUTO, NOT_NEGATIVE],
        "max_iter": [AUTO, COUNT],
        "batch_size": [AUTO, COUNT],
        "learning_rate": [AUTO, POSITIVE],
        "schedule": [StrOptions({"auto", "one_cycle", "constant"})],
        "validation_fraction": [AUTO, _SHARE],
        "n_iter_no_change": [AUTO, COUNT, None],
        "tol": [NOT_NEGATIVE],
        "device": [str],
    }
    _module: type[nn.Module]
    _decay = 500.0  # The automatic alpha, times the number of sales.

    hidden_layer_sizes: Any
    activation: str
    dropout: float
    n_members: int | str
    linear_skip: bool
    input_noise: float
    loss: str
    controller: str | None
    solver: str
    alpha: float | str
    max_iter: int | str
    batch_size: int | str
    learning_rate: float | str
    schedule: str
    validation_fraction: float | str
    n_iter_no_change: int | str | None
    tol: float
    device: str

    @abstractmethod
    def _own_arguments(self, n_features: int) -> dict[str, Any]:
        """Return the arguments that only this regressor's module takes, as builtins."""

    @abstractmethod
    def _own_cells(self, arguments: dict[str, Any]) -> int:
        """Return about how many values a member makes of a row, below its head."""

    def _automatic_members(self, n_sales: int, n_weights: int) -> int:
        """Return how many members of `n_weights` each are worth their time."""
        # Members are nearly free while a step's time goes to dispatch.
        return int(np.clip(1.5e6 // (n_weights * n_sales**0.5), 1, 4))

    def _automatic_steps(self, n_sales: int, n_features: int) -> float:
        return 32 * n_sales**0.36  # 28 epochs of 400 sales, 12 of 200,000.

    @torch.inference_mode(False)  # This also undoes a caller's no_grad.
    def _fit_model(
        self, sales: Sales, rng: np.random.Generator, progress: Progress
    ) -> None:
        generator = torch.Generator(resolve_device(self.device))
        generator.manual_seed(int(rng.integers(2**63)))
        self._arguments_ = self._arguments(*sales.homes.features.shape)
        plan = self._plan(sales)
        module = self._module(**self._arguments_, generator=generator).float()
        self.n_members_ = self._arguments_["n_members"]
        self.n_parameters_ = _count_weights(module)
        self.batch_size_, self.alpha_ = plan.batch_size, plan.alpha
        self.learning_rate_ = plan.learning_rate
        progress.start(plan.max_iter)
        self._follow(module, train(module, sales, plan, rng, generator), plan, progress)
        self._check_learned(sales)

    def _learn_sales(self, X: Any, prices: np.ndarray, weight: np.ndarray) -> Sales:
        resolve_device(
            self.device
        )  # ColumnSchema a large table first would delay the news.
        sales = super()._learn_sales(X, prices, weight)
        if self._scaling_ is not None:
            muted = _unproven_features(sales)
            self._scaling_["gain"][muted] = sales.homes.features[:, muted] = 0
        return sales

    def _predict_model(self, homes: Homes) -> np.ndarray:
        module = self._fitted_module().eval()
        n_rows = self._rows_to_score(_PREDICT_ROWS)
        # Small outputs, if kept, would each pin a block's freed memory in the heap.
        output = np.empty(len(homes.features))
        with torch.inference_mode():
            for i, block in enumerate(as_blocks(homes, n_rows)):
                output[i * n_rows : (i + 1) * n_rows] = module(block)[:, 0].numpy()
        if not np.isfinite(output).all():
            raise ValueError(
                f"The network overflows on {np.sum(~np.isfinite(output))} rows. With "
                'encoder="passthrough", scale the columns as they were in fit.'
            )
        return output

    def _fitted_module(self) -> nn.Module:
        """Return the network on the CPU, with nothing left to chance in either mode."""
        arguments = self._arguments_ | {"dropout": 0.0, "input_noise": 0.0}
        # In float32 a row's last digits would depend on the rest of its batch.
        module = self._module(**arguments, generator=torch.Generator()).double()
        module.load_state_dict({n: torch.tensor(w) for n, w in self.weights_.items()})
        return module

    def _arguments(self, n_sales: int, n_features: int) -> dict[str, Any]:
        arguments = self._own_arguments(n_features) | {
            "n_features": n_features,
            "hidden_layer_sizes": self._sizes("hidden_layer_sizes"),
            "activation": str(self.activation),
            "dropout": float(self.dropout),
            "linear_skip": bool(self.linear_skip),
            "input_noise": float(self.input_noise),
        }
        self._check_batch(arguments, 1)  # Absurd sizes would overflow even a count.
        n_weights = self._n_weights(arguments)
        n_members = self._given(
            "n_members", self._automatic_members(n_sales, n_weights)
        )
        if n_weights * n_members > _MAX_WEIGHTS:
            raise ValueError(
                f"{n_members} members of {n_weights:,} weights each pass the limit of "
                f"{_MAX_WEIGHTS:,}. Lower hidden_layer_sizes or n_members."
            )
        return arguments | {"n_members": int(n_members)}

    def _n_weights(self, arguments: dict[str, Any]) -> int:
        with torch.device("meta"):  # Shapes alone: nothing is allocated or drawn.
            return _count_weights(self._module(**arguments))

    def _row_cells(self, arguments: dict[str, Any]) -> int:
        cells = self._own_cells(arguments) + 2 * sum(arguments["hidden_layer_sizes"])
        return cells * arguments.get("n_members", 1)

    def _check_batch(self, arguments: dict[str, Any], n_rows: int) -> None:
        if (cells := n_rows * self._row_cells(arguments)) > _MAX_BATCH_CELLS:
            raise ValueError(
                f"A batch of {n_rows:,} would make {cells:,} values, and pass the "
                f"limit of {_MAX_BATCH_CELLS:,}. Lower batch_size, n_members or the "
                "sizes of the layers."
            )

    def _rows_to_score(self, most: int) -> int:
        return min(most, 1 + _SCORED_CELLS // self._row_cells(self._arguments_))

    def _plan(self, sales: Sales) -> Plan:
        n_sales = len(sales.target)
        steered = self.loss == "adaptive" and self.controller is not None
        patience = self._given(
            "n_iter_no_change",
            None if self.validation_fraction in ("auto", 0) else _PATIENCE,
        )
        fraction = min(_CONTROLLER_SHARE, _CONTROLLER_ROWS / n_sales) if steered else 0
        fraction = self._given("validation_fraction", 0.1 if patience else fraction)
        if steered and fraction == 0:
            raise ValueError(
                'controller="reinforce" is rewarded on validation rows, but '
                "validation_fraction is 0. Raise it, or use controller=None."
            )
        n_held_out = sales.n_held_out(fraction)
        # A handful of distinct sales, which may stand for many identical ones, would
        # get too few steps and too much decay to be learned at all.
        n_passes = max(1, _EPOCH_ROWS // (n_sales - n_held_out))
        n_kept = n_passes * (n_sales - n_held_out)

        room = _MAX_BATCH_CELLS // self._row_cells(self._arguments_)
        batch_size = np.clip(min(2 * n_kept**0.5, room), 16, 1024)
        batch_size = min(int(self._given("batch_size", batch_size)), n_kept)
        self._check_batch(self._arguments_, batch_size)
        n_steps = self._automatic_steps(n_kept, self._arguments_["n_features"])
        epochs = np.clip(round(n_steps / math.ceil(n_kept / batch_size)), 10, 100)
        schedule = self._given("schedule", "constant" if patience else "one_cycle")
        widest = max([128, *self._arguments_["hidden_layer_sizes"]])
        rate = 0.02 * 128 / widest * (0.1 if schedule == "constant" else 1)
        return Plan(
            loss=self.loss,
            controller=self.controller if n_held_out else None,
            solver=self.solver,
            max_iter=int(self._given("max_iter", 200 if patience else epochs)),
            batch_size=batch_size,
            validation_rows=max(batch_size, self._rows_to_score(_VALIDATION_ROWS)),
            learning_rate=float(self._given("learning_rate", rate)),
            schedule=schedule,
            alpha=float(self._given("alpha", self._decay / n_kept)),
            n_held_out=n_held_out,
            n_passes=n_passes,
            n_iter_no_change=patience,
        )

    def _follow(
        self,
        module: nn.Module,
        epochs: Iterator[dict[str, float]],
        plan: Plan,
        progress: Progress,
    ) -> None:
        """Run the epochs; keep the last weights or, if stopping early, the best."""
        self.loss_curve_: list[float] = []
        self.validation_curve_: list[float] = []
        loss_weights = []
        best, idle = math.inf, 0
        for number in progress.steps("epoch", plan.max_iter):
            epoch = next(epochs)
            self._check_stable(module, epoch)
            self.loss_curve_.append(epoch["train_loss"])
            loss_weights.append(
                [epoch.get("mse_weight", 1), epoch.get("dice_weight", 0)]
            )
            if plan.n_held_out:
                self.validation_curve_.append(epoch["valid_loss"])
            judged = plan.n_iter_no_change and plan.n_held_out
            error = epoch["valid_loss" if plan.n_held_out else "train_loss"]
            if error < best or not judged:
                self.weights_, self.best_iter_ = _as_arrays(module), number + 1
            idle = 0 if error < best * (1 - self.tol) else idle + 1
            best = min(best, error)
            progress.report(epoch["train_loss"], partial(dict, weights_=self.weights_))
            if idle == plan.n_iter_no_change:
                break
        self.n_iter_ = len(self.loss_curve_)
        self.loss_weights_ = np.array(loss_weights, dtype=float)

    def _check_stable(self, module: nn.Module, epoch: dict[str, float]) -> None:
        loss = epoch["train_loss"] + epoch.get("valid_loss", 0)
        # No loss has yet seen the weights that the epoch's last step left.
        if loss < _DIVERGED and all(
            w.abs().max() < _WILD for w in module.parameters() if w.numel()
        ):
            return
        size = "NaN" if math.isnan(loss) else f"{loss:.3g}"
        raise self._diverged(
            f"in epoch {len(self.loss_curve_) + 1}, at a loss of {size}"
        )

    def _check_learned(self, sales: Sales) -> None:
        """Refuse a network that blew up and never came back; many do come back."""
        rows = np.arange(len(sales.target))[:: len(sales.target) // _PREDICT_ROWS + 1]
        target, output = sales.target[rows], self._predict_model(sales.homes.take(rows))
        excess = np.abs(output - target) - np.abs(target)
        if np.average(excess, weights=sales.weight[rows]) > _FAR_WORSE:
            raise self._diverged("to a network far worse than one price for all homes")

    def _diverged(self, how: str) -> ValueError:
        cause = f"learning_rate={self.learning_rate_:g} is probably too high"
        if self.encoder == "passthrough":
            cause += ', or encoder="passthrough" was given unscaled columns'
        return ValueError(f"Training diverged {how}: {cause}.")

    def _given(self, name: str, automatic: Any) -> Any:
        value = getattr(self, name)
        return automatic if value == "auto" else value

    def _sizes(self, name: str) -> list[int]:
        return layer_sizes(name, getattr(self, name))

    def _columns(self, n_features: int) -> list[Hashable]:
        """Return the table's column behind each feature; None for the location."""
        if self.encoder_ is None:
            return list(range(n_features))
        return [feature["column"] for feature in self.encoder_._features_]

    def _frequency_scales(self, n_features: int) -> list[float]:
        """Start the coordinates' sines short: prices change from street to street."""
        on_map = []
        if self.encoder_ is not None and self.encoder_.coordinates_:
            names = list(self.encoder_.column_kinds_)
            on_map = [names.index(name) for name in self.encoder_.coordinates_]
        columns = self._columns(n_features)
        return [_MAP_FREQUENCY if c in on_map else _FREQUENCY for c in columns]


def as_blocks(homes: Homes, n_rows: int = _PREDICT_ROWS) -> tuple[torch.Tensor, ...]:
    """Return the features in float64, a few rows at a time."""
    features = np.array(homes.features, dtype=float, order="C")
    return torch.from_numpy(features).split(n_rows)


def _unproven_features(sales: Sales) -> np.ndarray:
    """Mark, in a wide table, the features that follow price no better than chance.

    With under four sales per feature, a network would learn their noise by heart.
    """
    n_sales, n_features = sales.homes.features.shape
    if not 50 <= n_sales < 4 * n_features:
        return np.full(n_features, False)
    with np.errstate(invalid="ignore"):
        correlation = r_regression(sales.homes.features, sales.target)
    return n_sales * correlation**2 < 1.3 * np.log(n_features)


def _count_weights(module: nn.Module) -> int:
    return sum(weights.numel() for weights in module.parameters())


def _as_arrays(module: nn.Module) -> dict[str, np.ndarray]:
    return {name: w.cpu().numpy().copy() for name, w in module.state_dict().items()}
