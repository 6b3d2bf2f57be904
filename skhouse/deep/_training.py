"""Train a module epoch by epoch, through skorch's own step and events."""

import json
import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from skorch.callbacks import Callback, EarlyStopping
from skorch.helper import predefined_split
from torch import Generator, nn

from skhouse._core import Sales
from skhouse.deep._agent import ColumnEmphasis, PartRates
from skhouse.deep._bgru_cnn import BGRUCNN
from skhouse.deep._callbacks import NamedCallbacks
from skhouse.deep._controller import LossBalancer
from skhouse.deep._ensemble import EnsembleModule
from skhouse.deep._loss import AdaptiveLoss, PlainLoss
from skhouse.deep._muon import Muon
from skhouse.deep._net import Batches, OneCycle, SalesNet, WeightDecay, sales_dataset

# `WeightDecay` decays the weights, so that all solvers do it alike.
SOLVERS = {
    "adam": partial(torch.optim.AdamW, weight_decay=0, fused=True),
    "muon": partial(Muon, weight_decay=0, fused=True),
    "rmsprop": torch.optim.RMSprop,
    "sgd": partial(torch.optim.SGD, momentum=0.9),
}


class TrainingPlan(NamedTuple):
    """How to train, with every "auto" settled."""

    loss: str
    controller: str | None
    solver: str
    betas: tuple[float, float]
    max_iter: int
    expected_epochs: int  # Fewer than `max_iter` if training may stop early.
    batch_size: int
    validation_rows: int  # Scored at a time.
    learning_rate: float
    schedule: str | None  # None if one of `callbacks` sets the rate.
    alpha: float
    n_held_out: int
    n_passes: int  # Over the training rows, in each epoch.
    n_iter_no_change: int | None
    callbacks: NamedCallbacks  # The user's.
    verbose: int


class Training:
    """One fit of a module: call `run_epoch` as often as wanted, then `finish`.

    skorch's `fit` would send the same events, but it swallows Ctrl-C.
    """

    def __init__(
        self,
        module: EnsembleModule,
        sales: Sales,
        plan: TrainingPlan,
        rng: np.random.Generator,
        generator: Generator,
    ) -> None:
        order = rng.permutation(len(sales.target))
        validation_rows, rest = np.split(order, [plan.n_held_out])
        rest = np.tile(rest, plan.n_passes)
        self._kept = sales_dataset(sales, rest, generator.device)
        split = None
        if plan.n_held_out:
            held_out = sales_dataset(sales, validation_rows, generator.device)
            split = predefined_split(held_out)
        n_steps = plan.max_iter * math.ceil(len(rest) / plan.batch_size)
        own = _own_callbacks(module, sales, plan, n_steps, rng)
        has_betas = plan.solver in ("adam", "muon")
        betas = {"optimizer__betas": plan.betas} if has_betas else {}
        self._net = SalesNet(
            module,
            sales=sales,
            criterion=_criterion(plan.loss, sales.target),
            optimizer=SOLVERS[plan.solver],
            lr=plan.learning_rate,
            max_epochs=plan.max_iter,
            batch_size=plan.batch_size,
            iterator_train=Batches,
            iterator_train__generator=generator,
            iterator_valid=Batches,
            iterator_valid__batch_size=plan.validation_rows,
            train_split=split,
            callbacks=[(f"skhouse.{type(c).__name__}", c) for c in own]
            + plan.callbacks,
            verbose=plan.verbose,
            device=generator.device,
            **betas,
        ).initialize()
        self.is_stopped = False  # By skorch's `EarlyStopping`.
        self._notify("on_train_begin")

    def run_epoch(self) -> dict[str, Any]:
        """Train for one more epoch, and return its row of the history as builtins."""
        try:
            self._net.fit_loop(self._kept, epochs=1)
        except KeyboardInterrupt:
            # That is how `EarlyStopping` stops. From anything else, it is Ctrl-C.
            self.is_stopped = any(
                isinstance(callback, EarlyStopping)
                and callback.misses_ >= callback.patience
                for _, callback in self._net.callbacks_
            )
            if not self.is_stopped:
                raise
        epoch = {k: v for k, v in self._net.history[-1].items() if k != "batches"}
        return json.loads(json.dumps(epoch, default=_as_builtin))

    def finish(self) -> None:
        """End the training; a callback may now load an earlier epoch's weights."""
        self._notify("on_train_end")

    def _notify(self, event: str) -> None:
        self._net.notify(event, X=self._kept.X, y=self._kept.y)


def factors_of(feature_columns: np.ndarray, coordinates: list[int]) -> np.ndarray:
    """Label each feature by its column; both coordinates count as the location, -1."""
    return np.where(np.isin(feature_columns, coordinates), -1, feature_columns)


def _criterion(loss: str, target: np.ndarray) -> nn.Module:
    if loss != "adaptive":
        return PlainLoss(loss)
    low = float(target.min())
    return AdaptiveLoss((low, low + max(float(np.ptp(target)), 1.0)))


def _own_callbacks(
    module: EnsembleModule,
    sales: Sales,
    plan: TrainingPlan,
    n_steps: int,
    rng: np.random.Generator,
) -> list[Callback]:
    callbacks: list[Callback] = []
    if plan.schedule == "one_cycle":
        callbacks.append(OneCycle(n_steps))
    if plan.alpha:
        callbacks.append(WeightDecay(plan.alpha))
    if plan.loss == "adaptive":
        callbacks.append(LossBalancer(plan.controller, rng))
    # The other networks gain nothing from the emphasis, and have only one part.
    if plan.controller is None or not isinstance(module, BGRUCNN):
        return callbacks
    module.add_emphasis()
    reader = sales.reader
    factors = factors_of(reader.feature_columns, reader.coordinate_columns)
    n_expected = n_steps // plan.max_iter * plan.expected_epochs
    emphasis = ColumnEmphasis(factors, n_expected, plan.validation_rows, rng)
    return [*callbacks, PartRates(n_steps, rng), emphasis]


def _as_builtin(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
