"""The skorch net that trains all three networks."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from skorch import NeuralNet
from skorch.callbacks import Callback
from skorch.helper import predefined_split
from torch import Generator, Tensor, nn
from torch.utils.data import TensorDataset

from skhouse._core import Sales
from skhouse.deep._controller import LossBalancer
from skhouse.deep._loss import AdaptiveLoss, PlainLoss

# `StepSize` decays the weights, so that all solvers do it alike.
SOLVERS = {
    "adam": partial(torch.optim.AdamW, betas=(0.9, 0.99), weight_decay=0, fused=True),
    "rmsprop": torch.optim.RMSprop,
    "sgd": partial(torch.optim.SGD, momentum=0.9),
}
_WARM_UP = 0.2


class TrainingPlan(NamedTuple):
    """How to train, with every "auto" settled."""

    loss: str
    controller: str | None
    solver: str
    max_iter: int
    batch_size: int
    validation_rows: int  # Scored at a time.
    learning_rate: float
    schedule: str
    alpha: float
    n_held_out: int
    n_passes: int  # Over the training rows, in each epoch.
    n_iter_no_change: int | None


class Batches:
    """Slices of whole tensors; skorch's own loader stacks a batch row by row."""

    def __init__(
        self,
        dataset: TensorDataset,
        batch_size: int,
        generator: Generator | None = None,
    ) -> None:
        self.tensors, self.generator = dataset.tensors, generator
        self.n_batches = math.ceil(len(dataset) / batch_size)

    def __iter__(self) -> Iterator[tuple[Tensor, ...]]:
        tensors = self.tensors
        if self.generator is not None:
            order = torch.randperm(
                len(tensors[0]), generator=self.generator, device=self.generator.device
            )
            tensors = tuple(tensor.index_select(0, order) for tensor in tensors)
        # Equal batches: a last one of a few rows would take a full step on noise.
        return zip(*(t.tensor_split(self.n_batches) for t in tensors), strict=True)


class StepSize(Callback):
    """Set each step's learning rate, and decay the weights alike for any solver."""

    def __init__(self, plan: TrainingPlan, n_steps: int) -> None:
        self.plan, self.n_steps, self.step = plan, n_steps, 0
        self.decayed: list[Tensor] = []

    def on_epoch_begin(self, net: Any, **_: Any) -> None:
        named = net.module_.named_parameters()
        self.decayed = [p.detach() for name, p in named if "weight" in name]

    def on_grad_computed(self, net: Any, **_: Any) -> None:
        rate = self.plan.learning_rate
        if self.plan.schedule == "one_cycle":
            done = (self.step + 0.5) / self.n_steps
            rate *= min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
        self.step += 1
        net.optimizer_.param_groups[0]["lr"] = rate
        if self.plan.alpha:
            for weights in self.decayed:
                weights.mul_(math.exp(-rate * self.plan.alpha))


class WeightedNet(NeuralNet):
    """A net whose y has two columns: the target, and each sale's weight."""

    def get_default_callbacks(self) -> list:
        return []

    def run_single_epoch(
        self, iterator: Batches | None, training: bool, prefix: str, **_: Any
    ) -> None:
        """Record the epoch's mean loss, with none of skorch's upkeep per batch.

        That costs a small network a quarter of its time, and makes a GPU wait.
        """
        if iterator is None:
            return
        self.module_.train(training)
        self.criterion_.train(training)
        parameters, losses = list(self.module_.parameters()), []
        with torch.set_grad_enabled(training):
            for X, y in iterator:
                loss = self.get_loss(self.module_(X), y, training=training)
                losses.append(loss.detach())
                if training:
                    loss.backward()
                    self.notify("on_grad_computed", named_parameters=None)
                    self.optimizer_.step()
                    for weights in parameters:
                        weights.grad = None
        self.history.record(f"{prefix}_loss", torch.stack(losses).mean().item())

    def get_loss(
        self, y_pred: Tensor, y_true: Tensor, X: Any = None, training: bool = False
    ) -> Tensor:
        target, weight = y_true.split(1, dim=1)
        loss = self.criterion_(y_pred, target, weight)
        if not isinstance(self.criterion_, AdaptiveLoss):
            return loss
        # Back on the target's scale, one learning rate suits every loss.
        low, high = self.criterion_.target_range
        return loss * (high - low) ** 2


def train(
    module: nn.Module,
    sales: Sales,
    plan: TrainingPlan,
    rng: np.random.Generator,
    generator: Generator,
) -> Iterator[dict[str, float]]:
    """Train `module` for one more epoch each time, and yield that epoch's figures.

    These are "train_loss" and, where they apply, "valid_loss" and the loss's weights.
    """
    order = rng.permutation(len(sales.target))
    validation_rows, rest = np.split(order, [plan.n_held_out])
    held_out, kept = (
        _dataset(sales, rows, generator.device) if len(rows) else None
        for rows in (validation_rows, np.tile(rest, plan.n_passes))
    )
    n_batches = math.ceil(len(rest) * plan.n_passes / plan.batch_size)
    callbacks: list[Callback] = [StepSize(plan, plan.max_iter * n_batches)]
    criterion: nn.Module
    if plan.loss == "adaptive":
        low = float(sales.target.min())
        criterion = AdaptiveLoss((low, low + max(float(np.ptp(sales.target)), 1.0)))
        callbacks.append(LossBalancer(plan.controller, rng))
    else:
        criterion = PlainLoss(plan.loss)
    net = WeightedNet(
        module,
        criterion,
        optimizer=SOLVERS[plan.solver],
        max_epochs=plan.max_iter,
        batch_size=plan.batch_size,
        iterator_train=Batches,
        iterator_train__generator=generator,
        iterator_valid=Batches,
        iterator_valid__batch_size=plan.validation_rows,
        train_split=predefined_split(held_out) if held_out else None,
        callbacks=callbacks,
        device=generator.device,
    ).initialize()
    while True:
        net.fit_loop(kept, epochs=1)  # `fit` would swallow Ctrl-C.
        yield net.history[-1]


def _dataset(sales: Sales, rows: np.ndarray, device: torch.device) -> TensorDataset:
    weight = sales.weight[rows]
    y = np.column_stack([sales.target[rows], weight / weight.mean()])
    arrays = sales.homes.features[rows], y
    return TensorDataset(
        *(torch.tensor(a, dtype=torch.float32, device=device) for a in arrays)
    )
