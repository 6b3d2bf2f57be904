"""The Madrid paper's adaptive loss, and the plain losses with weights per sale."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

HUBER_DELTA = 1.0  # In standard deviations of the target.
PLAIN_LOSSES: dict[str, Callable[..., Tensor]] = {
    "mse": functional.mse_loss,
    "mae": functional.l1_loss,
    "huber": partial(functional.huber_loss, delta=HUBER_DELTA),
}
_MAX_BALANCE = 2.0
_FLOOR = 1e-12


def modified_dice(
    prediction: Tensor,
    target: Tensor,
    sample_weight: Tensor | None = None,
    *,
    prediction_weight: float = 1.0,
    target_weight: float = 1.0,
    eps: float = 1e-4,
) -> Tensor:
    """Return ``sum((p - y)**2) / (w * sum(p**2) + w2 * sum(y**2) + eps)``.

    Unlike the overlap form of Dice's loss, it is smallest where p equals y.

    Parameters
    ----------
    prediction : Tensor of shape (batch,), (batch, 1) or (batch, members)
        Several members give the mean of their losses.
    target : Tensor of shape (batch,) or (batch, 1)
        Meant to be non-negative.
    sample_weight : Tensor shaped like `target`, default=None
        How much each row counts in the three sums.
    prediction_weight, target_weight : float, default=1.0
        w and w2.
    eps : float, default=1e-4
        Keeps the denominator positive.

    Examples
    --------
    >>> modified_dice(torch.tensor([1.0, 2.0]), torch.tensor([1.0, 4.0]), eps=3)
    tensor(0.1600)
    """
    p, y, weight = _as_columns(prediction, target, sample_weight)
    sizes = prediction_weight * p.square() + target_weight * y.square()
    errors = (weight * (p - y).square()).sum(dim=0)
    return (errors / ((weight * sizes).sum(dim=0) + eps)).mean()


class AdaptiveLoss(nn.Module):
    """``exp(s) * MSE + exp(-s) * modified_dice``, with s moved by `rebalance`.

    The weights multiply to 1 and get no gradient: if trained, they would collapse
    onto the smaller term. In a skorch net, `LossBalancer` moves them after each epoch.

    In evaluation mode the loss is the MSE alone, so that early stopping and checkpoints
    compare epochs by a measure that the moving weights leave be.

    Parameters
    ----------
    target_range : pair of float, default=(0.0, 1.0)
        The lowest and highest target. Both terms are taken after mapping these to 0
        and 1, since Dice's loss is meant for non-negative values.
    prediction_weight, target_weight, eps : float
        As in `modified_dice`.

    Attributes
    ----------
    balance : float
        s, between -2 and 2. It starts at 0.

    Examples
    --------
    >>> loss = AdaptiveLoss()
    >>> loss(torch.tensor([0.3, 0.5, 0.6]), torch.tensor([0.2, 0.5, 0.8]))
    tensor(0.0473)
    >>> loss.rebalance()
    >>> [round(weight, 3) for weight in loss.weights]
    [1.357, 0.737]
    """

    def __init__(
        self,
        target_range: tuple[float, float] = (0.0, 1.0),
        *,
        prediction_weight: float = 1.0,
        target_weight: float = 1.0,
        eps: float = 1e-4,
    ) -> None:
        super().__init__()
        if not target_range[0] < target_range[1]:
            raise ValueError(f"target_range must be (low, high); got {target_range}.")
        if not all(value > 0 for value in (prediction_weight, target_weight, eps)):
            raise ValueError(
                "prediction_weight, target_weight and eps must be positive; got "
                f"{prediction_weight}, {target_weight} and {eps}."
            )
        self.target_range, self.eps = target_range, eps
        self.prediction_weight, self.target_weight = prediction_weight, target_weight
        self.balance = 0.0
        self._totals: dict[bool, Tensor] = {}

    @property
    def weights(self) -> tuple[float, float]:
        """The weights of MSE and of modified Dice."""
        return math.exp(self.balance), math.exp(-self.balance)

    def forward(
        self, prediction: Tensor, target: Tensor, sample_weight: Tensor | None = None
    ) -> Tensor:
        """Return the loss of a batch, shaped as for `modified_dice`."""
        p, y, weight = _as_columns(prediction, target, sample_weight)
        low, high = self.target_range
        p, y = (p - low) / (high - low), (y - low) / (high - low)
        mse = (weight * (p - y).square()).mean()
        dice = modified_dice(
            p,
            y,
            weight,
            prediction_weight=self.prediction_weight,
            target_weight=self.target_weight,
            eps=self.eps,
        )
        with torch.no_grad():
            terms = len(y) * torch.stack([mse, dice, torch.ones_like(mse)])
            self._totals[self.training] = terms + self._totals.get(self.training, 0)
        if not self.training:
            return mse
        return self.weights[0] * mse + self.weights[1] * dice

    def pop_terms(self, training: bool) -> tuple[float, float]:
        """Return and forget the mean MSE and Dice of the batches seen in one mode."""
        if training not in self._totals:
            mode = "training" if training else "evaluation"
            raise ValueError(f"The loss has seen no new batch in {mode} mode.")
        mse, dice, n_rows = self._totals.pop(training).tolist()
        return max(mse / n_rows, _FLOOR), max(dice / n_rows, _FLOOR)

    def rebalance(self, offset: float = 0.0) -> None:
        """Make both terms count equally over the training batches since the last call.

        `offset` is added to s; a positive one favours MSE.
        """
        mse, dice = self.pop_terms(training=True)
        balance = 0.5 * (math.log(dice) - math.log(mse)) + offset
        self.balance = min(max(balance, -_MAX_BALANCE), _MAX_BALANCE)


class PlainLoss(nn.Module):
    """The weighted mean of one of `PLAIN_LOSSES`, over rows and members."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.errors = PLAIN_LOSSES[name]

    def forward(self, prediction: Tensor, target: Tensor, weight: Tensor) -> Tensor:
        errors = self.errors(prediction, target.expand_as(prediction), reduction="none")
        return (weight * errors).mean()


def _as_columns(
    prediction: Tensor, target: Tensor, weight: Tensor | None
) -> tuple[Tensor, Tensor, Tensor]:
    """Reshape, so that (n,) against (n, 1) cannot broadcast to (n, n)."""
    n = len(prediction)
    weight = torch.ones_like(target) if weight is None else weight
    if not target.numel() == weight.numel() == n:
        raise ValueError(
            f"{n} predictions need one target and one weight each; got shapes "
            f"{tuple(target.shape)} and {tuple(weight.shape)}."
        )
    return prediction.reshape(n, -1), target.reshape(n, 1), weight.reshape(n, 1)
