"""Decide when training has stopped making progress."""

import math


class EarlyStopping:
    """Follows an error from step to step.

    A step makes progress if the error has fallen by over `tol` times itself since the
    last step that did. With `counts_rises`, a change either way is progress: a training
    error rises, for one, while the weight decay is being learned.
    """

    def __init__(
        self, patience: int | None, tol: float, *, counts_rises: bool = False
    ) -> None:
        self._patience, self._tol, self._counts_rises = patience, tol, counts_rises
        self._reference = self._lowest = math.inf
        self._n_idle_steps = 0
        self.is_best = False  # Whether the last error is the lowest so far.

    def update(self, error: float) -> None:
        self.is_best = error < self._lowest
        self._lowest = min(self._lowest, error)
        fall = self._reference - error
        if (abs(fall) if self._counts_rises else fall) > self._tol * error:
            self._reference, self._n_idle_steps = error, 0
        else:
            self._n_idle_steps += 1

    @property
    def should_stop(self) -> bool:
        return self._patience is not None and self._n_idle_steps >= self._patience
