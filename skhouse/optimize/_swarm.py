"""What the swarms share: personal bests and boundary handling.

A personal best P is replaced only by a position with a strictly lower loss. A
coordinate that crosses the bound b, which is 0 or 1, is reset to ``(P + b) / 2``. That
midpoint rule is this package's choice. `_base.py` defines the symbols.
"""

from abc import abstractmethod

import numpy as np

from skhouse.optimize._base import Search


class Swarm(Search):
    """A search in which each candidate remembers its own best position."""

    @property
    def loss_to_beat(self) -> np.ndarray:
        """Each candidate's personal best: any loss at or above it is discarded."""
        return self._own_loss.copy()

    def _start(self) -> np.ndarray:
        self._own_best = self._rng.random((self.population_size, self.n_dims))
        self._own_loss = np.full(self.population_size, np.inf)
        return self._own_best.copy()

    def _learn(self, losses: np.ndarray) -> None:
        improved = np.flatnonzero(losses < self._own_loss)
        self._own_best[improved] = self._points[improved]
        self._own_loss[improved] = losses[improved]

    def _propose(self) -> np.ndarray:
        points = self._move()
        # Clipping would trap a swarm on the bound, so go only halfway there.
        outside = np.flatnonzero((points < 0) | (points > 1))
        bound = points.take(outside) > 1
        points.put(outside, (self._own_best.take(outside) + bound) / 2)
        return points

    @abstractmethod
    def _move(self) -> np.ndarray:
        """Return the next positions, which may lie outside the unit cube."""
