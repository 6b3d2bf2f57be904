"""The Madrid paper's agent: it steers the columns' emphasis and the parts' rates.

The fall in error from one epoch to the next says little of any one action. So the agent
acts every few steps, and each reward compares an action with its alternative, on the
same sales and weights.
"""

import math
from typing import Any

import numpy as np
import torch
from scipy.special import expit
from skorch.callbacks import Callback
from torch import Tensor, nn

from skhouse.deep._controller import ReinforceController

_N_ACTS, _MIN_INTERVAL, _MAX_INTERVAL = 50, 5, 20
_MIN_TRIAL_ROWS, _MAX_TRIALS = 8, 256
_MAX_REWARD_ROWS = 256
# Tuned on made-up tables of mostly noise, and checked on validation rows of real ones.
_COST_TIMES_SALES = 30.0
_MAX_COST = 0.05  # Of the best column's gain, or a slow starter would lose all columns.
_WAIT, _POLICY_RATE, _MAX_LOGIT = 0.3, 0.4, 3.0


def _interval(n_steps: int) -> int:
    """Return how many training steps lie between two acts."""
    return min(max(n_steps // _N_ACTS, _MIN_INTERVAL), _MAX_INTERVAL)


class ColumnEmphasis(Callback):
    """Learn for each column the chance that it is worth keeping: a two-armed bandit.

    An act tries both arms on a few training sales: keep the column, or swap in another
    sale's. Keeping earns the squared change in value, as a share of the MSE. Near a
    minimum that is the rise in error to expect from a swap, with far less noise than
    the rise itself. Swapping saves a cost. The policy's log odds move by the difference
    of the two over their sum, and the emphasis is twice the chance of keeping. Features
    with the same label in `factors` are one column.

    A column is turned up for its gain over all sales, but turned down only if it gains
    little even on the sales that it sets apart: a rare flag matters much to a few.
    """

    def __init__(
        self,
        factors: np.ndarray,
        n_steps: int,
        max_rows: int,
        rng: np.random.Generator,
    ) -> None:
        labels, self.factors = np.unique(factors, return_inverse=True)
        self.interval, self.rng = _interval(n_steps), rng
        # A column that matters only with another takes the network a while to find.
        self.first_step = _WAIT * min(n_steps, _N_ACTS * self.interval)
        self.n_trials = min(max_rows, _MAX_TRIALS)
        self.logits, self.gains = np.zeros((2, len(labels)))
        self.step, self.top_rate = 0, 0.0

    def on_epoch_begin(self, net: Any, dataset_train: Any = None, **_: Any) -> None:
        if not self.step:
            self.sales = dataset_train.X
            features = self.sales["features"].cpu().numpy()
            self.chances = [
                _chances(features[:, self.factors == column])
                for column in range(len(self.logits))
            ]

    def on_batch_end(self, net: Any, training: bool = False, **_: Any) -> None:
        self.step += training
        if not training or self.step % self.interval or self.step < self.first_step:
            return
        # Slow down with the network, which must have steps left to adapt.
        rate = net.optimizer_.param_groups[0]["lr"]
        self.top_rate = max(self.top_rate, rate)
        pace = _POLICY_RATE * rate / (self.top_rate or 1)

        tried, overall, where_apart = self._try_columns(net.module_.eval())
        self.gains[tried] = overall
        gains = np.where(self.logits[tried] > 0, overall, where_apart)
        cost = _COST_TIMES_SALES / len(self.sales["target"])
        cost = min(cost, _MAX_COST * self.gains.max()) or cost
        # Emphasis magnifies a column's noise too, which must not then pay its way.
        cost *= np.maximum(2 * expit(self.logits[tried]), 1) ** 2
        self.logits[tried] += pace * (gains - cost) / (gains + cost)
        self.logits = self.logits.clip(-_MAX_LOGIT, _MAX_LOGIT)
        emphasis = 2 * expit(self.logits[self.factors])
        net.module_.emphasis.copy_(torch.from_numpy(emphasis))

    @torch.no_grad()
    def _try_columns(self, module: nn.Module) -> tuple[np.ndarray, ...]:
        """Return some columns, and their gains over all sales and on those apart."""
        features, n_columns = self.sales["features"], len(self.logits)
        n_sales = len(features)
        n_rows = max(_MIN_TRIAL_ROWS, self.n_trials // (n_columns + 1))
        tried = self.rng.permutation(n_columns)[: max(1, self.n_trials // n_rows - 1)]
        chances = [self.chances[column] for column in tried]
        rows = np.array([self.rng.choice(n_sales, n_rows, p=p) for p in chances])
        donors = self.rng.integers(n_sales, size=n_rows)
        swapped = torch.from_numpy(tried[:, None, None] == self.factors)
        trials = torch.where(
            swapped.to(features.device), features[donors], features[rows]
        )
        values = module(features[np.append(donors, rows)]).view(-1, n_rows)
        error = (values[0] - self.sales["target"][donors, 0]).square().mean()
        changes = module(trials.flatten(0, 1)).view(-1, n_rows) - values[1:]
        gains = (changes.square() / error).nan_to_num().cpu().numpy().astype(float)
        # Importance weights undo the uneven draw of the pairs.
        drawn = [p[own] + p[donors] for p, own in zip(chances, rows, strict=True)]
        weights = 2 / (n_sales * np.array(drawn))
        return tried, (weights * gains).mean(axis=1), gains.mean(axis=1)


def _chances(features: np.ndarray) -> np.ndarray:
    """Return each sale's chance of a trial, by its squared distance from the mean.

    Among a few sales drawn evenly, a rare value would hardly ever turn up.
    """
    features = np.nan_to_num(features).astype(float)  # float32 may have overflowed.
    distances = np.square(features - features.mean(axis=0)).sum(axis=1)
    distances += np.finfo(float).eps  # For a constant column.
    return distances / distances.sum()


class PartRates(Callback):
    """Let a `ReinforceController` shift learning rate between the network's two parts.

    The B-GRU's rate is multiplied by ``2**offset``, and the CNN's divided by it: free
    rates would both sink, since over a few steps a lower one nearly always looks
    better. A move's reward is the log fall in validation MSE against the weights that
    the same steps would have reached at the rates before it.
    """

    def __init__(self, n_steps: int, rng: np.random.Generator) -> None:
        self.controller = ReinforceController(rng)
        self.interval, self.n_steps, self.step = _interval(n_steps), n_steps, 0
        self.move = 0.0
        self.starts: list[list[Tensor]] = []

    def on_epoch_begin(self, net: Any, dataset_valid: Any = None, **_: Any) -> None:
        self.held_out, _prices = dataset_valid[:_MAX_REWARD_ROWS]

    def on_grad_computed(self, net: Any, **_: Any) -> None:
        groups, factor = net.optimizer_.param_groups, 2**self.controller.offset
        self.scheduled = [group["lr"] for group in groups]
        groups[0]["lr"] *= factor
        groups[1]["lr"] /= factor

    def on_batch_end(self, net: Any, training: bool = False, **_: Any) -> None:
        if not training:
            return
        groups = net.optimizer_.param_groups
        for group, rate in zip(groups, self.scheduled, strict=True):
            group["lr"] = rate  # Many schedulers go on from the rate that they find.
        self.step += 1
        if self.step % self.interval:
            return
        parts = [[weights.detach() for weights in group["params"]] for group in groups]
        ends = [[weights.clone() for weights in part] for part in parts]
        self.controller.learn(self._reward(net.module_.eval(), parts, ends))
        before = self.controller.offset
        self.move = self.controller.act(min(self.step / self.n_steps, 1)) - before
        self.starts = ends

    def on_epoch_end(self, net: Any, **_: Any) -> None:
        factor = 2**self.controller.offset
        net.history.record("gru_rate_factor", factor)
        net.history.record("cnn_rate_factor", 1 / factor)
        net.history.record("rate_policy", self.controller.probabilities.tolist())

    def _reward(
        self, module: nn.Module, parts: list[list[Tensor]], ends: list[list[Tensor]]
    ) -> float:
        if not self.move:
            return 0.0
        with_move = self._log_error(module)
        for part, starts, sign in zip(parts, self.starts, (1, -1), strict=True):
            for weights, start in zip(part, starts, strict=True):
                weights.lerp_(start, 1 - 2 ** (-sign * self.move))
        without_move = self._log_error(module)
        for part, kept in zip(parts, ends, strict=True):
            for weights, end in zip(part, kept, strict=True):
                weights.copy_(end)
        return without_move - with_move

    @torch.no_grad()
    def _log_error(self, module: nn.Module) -> float:
        X = self.held_out
        errors = X["weight"] * (module(X["features"]) - X["target"]).square()
        return math.log(errors.mean().item() + 1e-12)
