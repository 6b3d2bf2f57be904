"""Steer the adaptive loss by reinforcement learning.

The method is REINFORCE with a baseline (Williams, 1992). After action a in state s, the
softmax policy's weights move by ``rate * advantage * outer(onehot(a) - chances, s)``.
The advantage is the reward less its moving average, over its moving standard deviation.
"""

import math
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from skorch.callbacks import Callback

from skhouse._utils import as_generator
from skhouse.deep._loss import AdaptiveLoss

_MOVES = (-0.25, 0.0, 0.25)
_LEARNING_RATE = 0.1
_AVERAGE_DECAY = 0.9


class ReinforceController:
    """Learn by REINFORCE which way to push the balance of an `AdaptiveLoss`.

    Each `act` moves `offset` down, not at all, or up by 0.25, within -1 and 1. The
    policy is a softmax, linear in the share of training done, the offset and the last
    reward.

    Parameters
    ----------
    random_state : int, Generator or None, default=None
        Fixes the draws of the actions.

    Attributes
    ----------
    offset : float
        What to pass to `AdaptiveLoss.rebalance`.
    action : int or None
        The last action: 0 for down, 1 for none and 2 for up.
    probabilities : ndarray of shape (3,)
        The chances that it was drawn with.

    Examples
    --------
    >>> controller = ReinforceController(random_state=0)
    >>> for step in range(200):
    ...     offset = controller.act(step / 200)
    ...     controller.learn(0.1 if controller.action == 2 else 0.0)
    >>> offset
    1.0
    """

    def __init__(self, random_state: int | np.random.Generator | None = None) -> None:
        self.offset = 0.0
        self.action: int | None = None
        self.probabilities = np.full(len(_MOVES), 1 / len(_MOVES))
        self._rng = as_generator(random_state)
        self._policy = np.zeros((len(_MOVES), 4))
        self._reward = self._baseline = 0.0
        self._variance: float | None = None

    def act(self, progress: float) -> float:
        """Draw an action, given the share of training done, and return the offset."""
        self._state = np.array([1.0, progress, self.offset, self._reward])
        self.probabilities = softmax(self._policy @ self._state)
        self.action = int(self._rng.choice(len(_MOVES), p=self.probabilities))
        self.offset = min(max(self.offset + _MOVES[self.action], -1.0), 1.0)
        return self.offset

    def learn(self, reward: float) -> None:
        """Take the reward, clipped to -1 and 1, for the last action, if any."""
        if math.isnan(reward):  # A net that has diverged gives nothing to learn from.
            return
        self._reward = min(max(reward, -1.0), 1.0)
        if self.action is None:
            return
        advantage = self._reward - self._baseline
        variance = advantage**2 if self._variance is None else self._variance
        self._variance = _AVERAGE_DECAY * variance + (1 - _AVERAGE_DECAY) * advantage**2
        self._baseline += (1 - _AVERAGE_DECAY) * advantage
        step = np.clip(advantage / (math.sqrt(self._variance) + 1e-8), -2, 2)
        log_gradient = np.eye(len(_MOVES))[self.action] - self.probabilities
        self._policy += _LEARNING_RATE * step * np.outer(log_gradient, self._state)


class LossBalancer(Callback):
    """A skorch callback that rebalances the net's `AdaptiveLoss` after each epoch.

    It records each epoch's weights in the history, as "mse_weight" and "dice_weight".

    Parameters
    ----------
    controller : "reinforce" or None, default="reinforce"
        None keeps the two terms equal. "reinforce" lets a `ReinforceController` push
        them apart, rewarded by the fall in validation MSE, which unlike the loss does
        not depend on the weights. It needs a net with validation rows.
    random_state : int, Generator or None, default=None
        Fixes the controller's draws.
    """

    def __init__(
        self,
        controller: str | None = "reinforce",
        random_state: int | np.random.Generator | None = None,
    ) -> None:
        self.controller = controller
        self.random_state = random_state

    def initialize(self) -> Self:
        if self.controller not in ("reinforce", None):
            raise ValueError(
                f'controller must be "reinforce" or None; got {self.controller!r}.'
            )
        self.controller_ = None
        if self.controller is not None:
            self.controller_ = ReinforceController(self.random_state)
        self.validation_mse_: float | None = None
        return self

    def on_epoch_begin(self, net: Any, dataset_valid: Any = None, **_: Any) -> None:
        loss = net.criterion_
        if not isinstance(loss, AdaptiveLoss):
            raise TypeError(
                f"LossBalancer needs an AdaptiveLoss criterion, not {loss}."
            )
        net.history.record("mse_weight", loss.weights[0])
        net.history.record("dice_weight", loss.weights[1])
        if self.controller_ is None or self.validation_mse_ is not None:
            return
        if dataset_valid is None:
            raise ValueError(
                'controller="reinforce" needs validation rows. Give the net a '
                "train_split, or use controller=None."
            )
        for batch in net.get_iterator(dataset_valid, training=False):
            net.validation_step(batch)
        self.validation_mse_, _dice = loss.pop_terms(training=False)

    def on_epoch_end(self, net: Any, **_: Any) -> None:
        offset = 0.0
        if self.controller_ is not None and self.validation_mse_ is not None:
            mse, _dice = net.criterion_.pop_terms(training=False)
            self.controller_.learn(math.log(self.validation_mse_) - math.log(mse))
            self.validation_mse_ = mse
            offset = self.controller_.act(min(len(net.history) / net.max_epochs, 1))
        net.criterion_.rebalance(offset)
