"""What the three deep regressors share: settling "auto", the epochs, and predicting."""

import math
from abc import abstractmethod
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.feature_selection import r_regression
from sklearn.utils.validation import check_is_fitted
from skorch import callbacks as skorch_callbacks
from torch import nn

from skhouse._core import BaseHouseRegressor, EarlyStopping, Homes, Sales
from skhouse._utils import (
    AUTO,
    COUNT,
    NOT_NEGATIVE,
    POSITIVE,
    Interval,
    Progress,
    StrOptions,
    default_torch_modes,
    given_or,
    layer_sizes,
    resolve_device,
)
from skhouse.deep._callbacks import (
    NamedCallbacks,
    SkorchCallbacksMixin,
    needs_validation,
)
from skhouse.deep._cudnn import deterministic_convolutions
from skhouse.deep._ensemble import EnsembleModule
from skhouse.deep._loss import PLAIN_LOSSES
from skhouse.deep._member_layers import ACTIVATIONS
from skhouse.deep._muon import MIN_WIDTH
from skhouse.deep._training import SOLVERS, Training, TrainingPlan, factors_of

_SHARE = Interval(Real, 0, 1, closed="left")

_MAX_WEIGHTS = 200_000_000
_MAX_BATCH_CELLS = 1_000_000_000
_SCORED_CELLS = 2**25
_PREDICT_ROWS, _VALIDATION_ROWS = 256, 1024
_PATIENCE = 20
_EPOCH_ROWS = 100  # An epoch has about this many at least.
_MAX_LOSS = 1e12  # A constant would score about 1.
_MAX_WEIGHT_SIZE = 1e4  # Sound weights stay under about 100.
_MAX_EXCESS_ERROR = 1.0  # Mean error beyond a constant's, in standard deviations.
_CONTROLLER_SHARE, _CONTROLLER_ROWS = 0.03, 1000
_FREQUENCY, _MAP_FREQUENCY = 0.3, 4.0  # In cycles per unit of a scaled feature.
_MIN_SALES_TO_SELECT, _MIN_SALES_PER_FEATURE = 50, 4
# On n * r**2 over log(n_features). For the best of so many noise features it is near 2.
_SELECTION_THRESHOLD = 1.3
# Like the automatic steps, members and decay, these were tuned on validation splits of
# the benchmark tables.
_LEARNING_RATE, _LEARNING_RATE_WIDTH = 0.02, 128  # Wider layers get a lower rate.
_CONSTANT_RATE_FACTOR = 0.1
_MUON_DROPOUT, _MUON_STEP_SHARE, _MUON_MIN_SALES = 0.1, 0.7, 500
_MUON_MAX_WIDTH = 64  # A step's cost grows with the cube of the width.


class DeepRegressor(SkorchCallbacksMixin, BaseHouseRegressor):
    """A torch module, trained through skorch and kept as NumPy arrays."""

    _parameter_constraints: dict = {
        **BaseHouseRegressor._parameter_constraints,
        "hidden_layer_sizes": [COUNT, "array-like"],
        "activation": [StrOptions(set(ACTIVATIONS))],
        "dropout": [AUTO, _SHARE],
        "n_members": [AUTO, COUNT],
        "linear_skip": ["boolean"],
        "input_noise": [NOT_NEGATIVE],
        "loss": [StrOptions({"adaptive", *PLAIN_LOSSES})],
        "controller": [StrOptions({"reinforce"}), None],
        "solver": [AUTO, StrOptions(set(SOLVERS))],
        "beta_1": [_SHARE],
        "beta_2": [_SHARE],
        "alpha": [AUTO, NOT_NEGATIVE],
        "max_iter": [AUTO, COUNT],
        "batch_size": [AUTO, COUNT],
        "learning_rate": [AUTO, POSITIVE],
        "schedule": [StrOptions({"auto", "one_cycle", "constant"})],
        "validation_fraction": [AUTO, _SHARE],
        "n_iter_no_change": [AUTO, COUNT, None],
        "tol": [NOT_NEGATIVE],
        "callbacks": [list, tuple, None],
        "device": [str],
    }
    _module: type[EnsembleModule]
    _alpha_times_sales = 500.0  # For an automatic alpha.

    hidden_layer_sizes: Any
    activation: str
    dropout: float | str
    n_members: int | str
    linear_skip: bool
    input_noise: float
    loss: str
    controller: str | None
    solver: str
    beta_1: float
    beta_2: float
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
    def _module_arguments(self) -> dict[str, Any]:
        """Return the arguments that only this regressor's module takes, as builtins."""

    @abstractmethod
    def _cells_below_head(self, arguments: dict[str, Any]) -> int:
        """Return about how many values a member makes of a row, below its head."""

    def _automatic_members(self, n_sales: int, n_weights: int) -> int:
        """Return how many members of `n_weights` each are worth their time."""
        # Members are nearly free while a step's time goes to dispatch.
        return int(np.clip(1.5e6 // (n_weights * n_sales**0.5), 1, 4))

    def _automatic_steps(self, n_sales: int, n_features: int) -> float:
        return 32 * n_sales**0.36  # 28 epochs of 400 sales, 12 of 200,000.

    @property
    def factor_weights_(self) -> pd.Series:
        check_is_fitted(self)
        reader = self._reader_
        emphasis = self.weights_.get("emphasis", 1.0) * self._is_used_
        factors = factors_of(reader.feature_columns, reader.coordinate_columns)
        columns = np.arange(len(reader.column_names))
        weights = pd.Series(emphasis, dtype=float).groupby(factors).max()
        weights = weights.reindex(factors_of(columns, reader.coordinate_columns))
        return weights.fillna(0).set_axis(reader.column_names).rename("weight")

    @property
    def feature_importances_(self) -> np.ndarray:
        weights = self.factor_weights_.to_numpy()
        if "emphasis" not in self.weights_:
            raise AttributeError(
                "feature_importances_ needs the agent: a BGRUCNNRegressor with "
                'loss="adaptive" and controller="reinforce", on 50 sales or more.'
            )
        return weights / (weights.sum() or 1)

    @default_torch_modes()
    @deterministic_convolutions
    def _fit_model(
        self, sales: Sales, rng: np.random.Generator, progress: Progress
    ) -> None:
        self._is_used_ = np.full(sales.homes.features.shape[1], True)
        if sales.reader.scaling is not None:
            self._is_used_ = _informative_features(sales)
        features = self._without_unused(sales.homes.features)
        sales = sales._replace(homes=sales.homes._replace(features=features))

        generator = torch.Generator(resolve_device(self.device))
        generator.manual_seed(int(rng.integers(2**63)))
        self.solver_ = self._solver(len(sales.target))
        self._arguments_ = self._arguments(*sales.homes.features.shape)
        plan = self._plan(sales)
        module = self._module(**self._arguments_, generator=generator).float()
        self.n_members_ = self._arguments_["n_members"]
        self.n_parameters_ = _count_weights(module)
        self.batch_size_, self.alpha_ = plan.batch_size, plan.alpha
        self.learning_rate_ = plan.learning_rate
        progress.start(plan.max_iter)
        training = Training(module, sales, plan, rng, generator)
        self._run_epochs(module, training, plan, progress)
        self._check_learned(sales)

    @default_torch_modes()
    def _predict_model(self, homes: Homes) -> np.ndarray:
        module = self._fitted_module().eval()
        n_rows = self._rows_to_score(_PREDICT_ROWS)
        # Small outputs, if kept, would each pin a block's freed memory in the heap.
        output = np.empty(len(homes.features))
        with torch.inference_mode():
            for i, block in enumerate(self._blocks(homes, n_rows)):
                output[i * n_rows : (i + 1) * n_rows] = module(block)[:, 0].numpy()
        if not np.isfinite(output).all():
            raise ValueError(
                f"The network overflows on {np.sum(~np.isfinite(output))} rows. With "
                'encoder="passthrough", scale the columns as they were in fit.'
            )
        return output

    def _fitted_module(self) -> EnsembleModule:
        """Return the network on the CPU, with nothing left to chance in either mode."""
        arguments: dict[str, Any] = self._arguments_ | {"dropout": 0, "input_noise": 0}
        # In float32 a row's last digits would depend on the rest of its batch.
        module = self._module(**arguments, generator=torch.Generator()).double()
        if "emphasis" in self.weights_:
            module.add_emphasis()
        module.load_state_dict({n: torch.tensor(w) for n, w in self.weights_.items()})
        return module

    def _arguments(self, n_sales: int, n_features: int) -> dict[str, Any]:
        automatic_dropout = _MUON_DROPOUT if self.solver_ == "muon" else 0
        arguments = self._module_arguments() | {
            "n_features": n_features,
            "hidden_layer_sizes": self._sizes("hidden_layer_sizes"),
            "activation": str(self.activation),
            "dropout": float(given_or(self.dropout, automatic_dropout)),
            "linear_skip": bool(self.linear_skip),
            "input_noise": float(self.input_noise),
        }
        self._check_batch(arguments, 1)  # Absurd sizes would overflow even a count.
        n_weights = self._n_weights(arguments)
        n_members = given_or(
            self.n_members, self._automatic_members(n_sales, n_weights)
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
        cells = self._cells_below_head(arguments) + 2 * sum(
            arguments["hidden_layer_sizes"]
        )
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

    def _plan(self, sales: Sales) -> TrainingPlan:
        n_sales, callbacks = len(sales.target), self._callbacks_for_fit()
        has_stopper = _has(callbacks, skorch_callbacks.EarlyStopping)
        is_asked = self.validation_fraction not in ("auto", 0) and not has_stopper
        patience = given_or(self.n_iter_no_change, _PATIENCE if is_asked else None)
        stops_early = has_stopper or patience is not None
        n_held_out = self._n_held_out(sales, patience is not None, callbacks)
        can_steer = self.loss == "adaptive" and sales.n_held_out(_CONTROLLER_SHARE) > 0
        # Repeat a table of very few rows, or it gets too few steps and too much decay.
        n_passes = max(1, _EPOCH_ROWS // (n_sales - n_held_out))
        n_kept = n_passes * (n_sales - n_held_out)

        room = _MAX_BATCH_CELLS // self._row_cells(self._arguments_)
        batch_size = np.clip(min(2 * n_kept**0.5, room), 16, 1024)
        batch_size = min(int(given_or(self.batch_size, batch_size)), n_kept)
        self._check_batch(self._arguments_, batch_size)
        n_steps = self._automatic_steps(n_kept, self._arguments_["n_features"])
        n_steps *= _MUON_STEP_SHARE if self.solver_ == "muon" else 1
        epochs = np.clip(round(n_steps / math.ceil(n_kept / batch_size)), 10, 100)
        schedule = given_or(self.schedule, "constant" if stops_early else "one_cycle")
        if _has(callbacks, skorch_callbacks.LRScheduler):
            schedule = None
        widest = max([_LEARNING_RATE_WIDTH, *self._arguments_["hidden_layer_sizes"]])
        rate = _LEARNING_RATE * _LEARNING_RATE_WIDTH / widest
        rate *= _CONSTANT_RATE_FACTOR if schedule == "constant" else 1
        max_iter = int(given_or(self.max_iter, 200 if stops_early else epochs))
        return TrainingPlan(
            loss=self.loss,
            controller=self.controller if can_steer else None,
            solver=self.solver_,
            betas=(float(self.beta_1), float(self.beta_2)),
            max_iter=max_iter,
            expected_epochs=min(max_iter, int(epochs)) if stops_early else max_iter,
            batch_size=batch_size,
            validation_rows=max(batch_size, self._rows_to_score(_VALIDATION_ROWS)),
            learning_rate=float(given_or(self.learning_rate, rate)),
            schedule=schedule,
            alpha=float(given_or(self.alpha, self._alpha_times_sales / n_kept)),
            n_held_out=n_held_out,
            n_passes=n_passes,
            n_iter_no_change=patience,
            callbacks=callbacks,
            verbose=int(self.verbose),
        )

    def _n_held_out(
        self, sales: Sales, stops_early: bool, callbacks: NamedCallbacks
    ) -> int:
        n_sales = len(sales.target)
        readers = [name for name, callback in callbacks if needs_validation(callback)]
        has_controller = self.loss == "adaptive" and self.controller is not None
        fraction = (
            min(_CONTROLLER_SHARE, _CONTROLLER_ROWS / n_sales) if has_controller else 0
        )
        fraction = given_or(
            self.validation_fraction, 0.1 if stops_early or readers else fraction
        )
        if has_controller and fraction == 0:
            raise ValueError(
                'controller="reinforce" is rewarded on validation rows, but '
                "validation_fraction is 0. Raise it, or use controller=None."
            )
        if not readers:
            return sales.n_held_out(fraction)
        # A callback cannot do without them, however few the sales.
        if n_held_out := min(math.ceil(fraction * n_sales), n_sales - 1):
            return n_held_out
        raise ValueError(
            f"The callback {readers[0]} needs validation rows, but "
            f"validation_fraction={fraction} of {n_sales} sales leaves none. Raise it, "
            "or let the callback monitor the training rows."
        )

    def _run_epochs(
        self,
        module: nn.Module,
        training: Training,
        plan: TrainingPlan,
        progress: Progress,
    ) -> None:
        """Run the epochs; keep the last weights or, if stopping early, the best."""
        self.loss_curve_: list[float] = []
        self.validation_curve_: list[float] = []
        self.history_: list[dict[str, Any]] = []
        loss_weights, checksums = [], []
        stopping = EarlyStopping(plan.n_iter_no_change, self.tol)
        for number in progress.steps("epoch", plan.max_iter):
            epoch = training.run_epoch()
            self._check_stable(module, epoch)
            self.history_.append(epoch)
            self.loss_curve_.append(epoch["train_loss"])
            loss_weights.append(
                [epoch.get("mse_weight", 1), epoch.get("dice_weight", 0)]
            )
            if plan.n_held_out:
                self.validation_curve_.append(epoch["valid_loss"])
            keeps_best = plan.n_iter_no_change and plan.n_held_out
            stopping.update(epoch["valid_loss" if plan.n_held_out else "train_loss"])
            weights = _as_arrays(module)
            checksums.append(_checksum(weights))
            if stopping.is_best or not keeps_best:
                self.weights_, self.best_iter_ = weights, number + 1
            progress.report(epoch["train_loss"], partial(dict, weights_=self.weights_))
            if stopping.should_stop or training.is_stopped:
                break
        self.n_iter_ = len(self.loss_curve_)
        training.finish()
        weights = _as_arrays(module)
        if (checksum := _checksum(weights)) != checksums[-1]:  # A callback loaded them.
            epochs = {seen: number for number, seen in enumerate(checksums, start=1)}
            self.weights_, self.best_iter_ = weights, epochs.get(checksum, self.n_iter_)
        self.loss_weights_ = np.array(loss_weights, dtype=float)

    def _check_stable(self, module: nn.Module, epoch: dict[str, Any]) -> None:
        loss = epoch["train_loss"] + epoch.get("valid_loss", 0)
        # No loss has yet seen the weights that the epoch's last step left.
        if loss < _MAX_LOSS and all(
            w.abs().max() < _MAX_WEIGHT_SIZE for w in module.parameters() if w.numel()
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
        if np.average(excess, weights=sales.weight[rows]) > _MAX_EXCESS_ERROR:
            raise self._diverged("to a network far worse than one price for all homes")

    def _diverged(self, how: str) -> ValueError:
        cause = f"learning_rate={self.learning_rate_:g} is probably too high"
        if self.encoder == "passthrough":
            cause += ', or encoder="passthrough" was given unscaled columns'
        return ValueError(f"Training diverged {how}: {cause}.")

    def _solver(self, n_sales: int) -> str:
        sizes = self._sizes("hidden_layer_sizes")
        suits_muon = all(MIN_WIDTH <= size <= _MUON_MAX_WIDTH for size in sizes)
        suits_muon &= n_sales >= _MUON_MIN_SALES
        return str(given_or(self.solver, "muon" if suits_muon else "adam"))

    def _sizes(self, name: str) -> list[int]:
        return layer_sizes(name, getattr(self, name))

    def _frequency_scales(self) -> list[float]:
        """Start the coordinates' sines short: prices change from street to street."""
        on_map = np.isin(
            self._reader_.feature_columns, self._reader_.coordinate_columns
        )
        return np.where(on_map, _MAP_FREQUENCY, _FREQUENCY).tolist()

    def _without_unused(self, features: np.ndarray) -> np.ndarray:
        """Set the features that the network does not use to their median of 0."""
        return features if self._is_used_.all() else features * self._is_used_

    def _blocks(self, homes: Homes, n_rows: int) -> tuple[torch.Tensor, ...]:
        """Return the network's input in float64, a few rows at a time."""
        features = np.array(
            self._without_unused(homes.features), dtype=float, order="C"
        )
        return torch.from_numpy(features).split(n_rows)


def _informative_features(sales: Sales) -> np.ndarray:
    """Mark all features but, in a wide table, those that follow price only by chance.

    With under four sales per feature, a network would learn their noise by heart.
    """
    n_sales, n_features = sales.homes.features.shape
    if not _MIN_SALES_TO_SELECT <= n_sales < _MIN_SALES_PER_FEATURE * n_features:
        return np.full(n_features, True)
    with np.errstate(invalid="ignore"):
        correlation = r_regression(sales.homes.features, sales.target)
    return ~(n_sales * correlation**2 < _SELECTION_THRESHOLD * np.log(n_features))


def _has(callbacks: NamedCallbacks, kind: type) -> bool:
    return any(isinstance(callback, kind) for _, callback in callbacks)


def _checksum(weights: dict[str, np.ndarray]) -> float:
    return sum(float(array.sum(dtype=float)) for array in weights.values())


def _count_weights(module: nn.Module) -> int:
    return sum(weights.numel() for weights in module.parameters())


def _as_arrays(module: nn.Module) -> dict[str, np.ndarray]:
    return {name: w.cpu().numpy().copy() for name, w in module.state_dict().items()}
