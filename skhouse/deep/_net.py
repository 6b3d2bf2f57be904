"""The skorch net that trains all three networks, with its loader and step sizes."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from skorch import NeuralNetRegressor
from skorch.callbacks import Callback, PassthroughScoring
from skorch.dataset import Dataset
from torch import Generator, Tensor

from skhouse._core import Sales
from skhouse.deep._loss import AdaptiveLoss

_WARM_UP = 0.2


class TensorRows(Dataset):
    """A dict of tensors and a y, which give a whole batch for a tensor of rows."""

    def __getitem__(self, rows: Any) -> tuple[dict[str, Tensor], Tensor | None]:
        X = {name: tensor[rows] for name, tensor in self.X.items()}
        return X, None if self.y is None else self.y[rows]


def sales_dataset(sales: Sales, rows: np.ndarray, device: torch.device) -> Dataset:
    """Return those sales as `SalesNet` takes them."""
    weight = sales.weight[rows, None]
    arrays = {
        "features": sales.homes.features[rows],
        "target": sales.target[rows, None],
        "weight": weight / weight.mean(),
    }
    X = {
        name: torch.tensor(array, dtype=torch.float32, device=device)
        for name, array in arrays.items()
    }
    X["row"] = torch.tensor(rows, device=device)
    return TensorRows(X, torch.tensor(sales.origin.price[rows], device=device))


class Batches:
    """Index whole tensors; skorch's own loader stacks a batch row by row."""

    def __init__(
        self, dataset: Any, batch_size: int, generator: Generator | None = None
    ) -> None:
        self.dataset, self.generator = dataset, generator
        self.n_batches = math.ceil(len(dataset) / batch_size)

    def __len__(self) -> int:
        return self.n_batches

    def __iter__(self) -> Iterator[Any]:
        n_rows, generator = len(self.dataset), self.generator
        order = torch.arange(n_rows)
        if generator is not None:
            order = torch.randperm(n_rows, generator=generator, device=generator.device)
        # Equal batches: a last one of a few rows would take a full step on noise.
        return (self.dataset[rows] for rows in order.tensor_split(self.n_batches))


class OneCycle(Callback):
    """Raise the learning rate for a fifth of the steps, then lower it to 0."""

    def __init__(self, n_steps: int) -> None:
        self.n_steps, self.step = n_steps, 0

    def on_grad_computed(self, net: Any, **_: Any) -> None:
        done = (self.step + 0.5) / self.n_steps
        self.step += 1
        for group in net.optimizer_.param_groups:
            group["lr"] = net.lr * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))


class WeightDecay(Callback):
    """Decay the weights as AdamW does, but alike for any solver."""

    def __init__(self, alpha: float) -> None:
        self.alpha = alpha

    def on_train_begin(self, net: Any, **_: Any) -> None:
        named = net.module_.named_parameters()
        self.decayed = [weights for name, weights in named if "weight" in name]

    @torch.no_grad()
    def on_grad_computed(self, net: Any, **_: Any) -> None:
        factor = math.exp(-net.optimizer_.param_groups[0]["lr"] * self.alpha)
        for weights in self.decayed:
            if weights.requires_grad:  # Else a callback has frozen them.
                weights.mul_(factor)


class SalesNet(NeuralNetRegressor):
    """A net that learns the prepared target, but whose y and `predict` are prices.

    So a scoring callback sees what a scorer of the regressor would. X is a dict of the
    sales' "features", "target", "weight" and "row" in `sales`.
    """

    def __init__(self, *args: Any, sales: Sales, **kwargs: Any) -> None:
        # A step's cached output would be each member's, and not yet a price.
        super().__init__(*args, dataset=TensorRows, use_caching=False, **kwargs)
        self.homes, self.target_scale = sales.homes, sales.target_scale

    def get_default_callbacks(self) -> list:
        return [
            ("train_loss", PassthroughScoring("train_loss", on_train=True)),
            ("valid_loss", PassthroughScoring("valid_loss")),
        ]

    def get_params_for_optimizer(self, prefix: str, named_parameters: Any) -> tuple:
        groups = [{"params": part} for part in self.module_.parts()]
        return (groups,), {"lr": self.lr} | self.get_params_for(prefix)

    def infer(self, x: dict[str, Tensor], **_: Any) -> Tensor:
        return self.module_(x["features"])

    def get_loss(
        self, y_pred: Tensor, y_true: Tensor, X: Any = None, training: bool = False
    ) -> Tensor:
        loss = self.criterion_(y_pred, X["target"], X["weight"])
        if not isinstance(self.criterion_, AdaptiveLoss):
            return loss
        # Back on the target's scale, one learning rate suits every loss.
        low, high = self.criterion_.target_range
        return loss * (high - low) ** 2

    def predict(self, X: Any) -> np.ndarray:
        homes = self.homes.take(self.get_dataset(X).X["row"].cpu().numpy())
        return self.target_scale.to_prices(
            super().predict(X)[:, 0].astype(float), homes
        )
