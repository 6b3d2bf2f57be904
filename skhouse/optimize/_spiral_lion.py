"""Spiral lion swarm optimisation (SLSO): a lion swarm with spiral moves and restarts.

Two rules are added to those of `_lion.py`:

1. With probability SPIRAL_PROBABILITY, a cub makes the move of `_seagull.py` instead.
2. Every SUPERVISION_INTERVAL generations, the best loss is compared with its value at
   the previous check, or else after the first generation. If

       previous - best < supervision_threshold * |previous|

   the worst fifth restart as copies of the best position. In each copy one random
   coordinate is redrawn uniformly, and each other one with probability 1 / n_dims.

Hu (2025) gives the name and the threshold, and the abstract of Ding and Jiang (2021),
doi:10.6040/j.issn.1672-3961.0.2020.482, the outline. The rules and their constants are
this package's reconstruction.
"""

import numpy as np
from numpy.typing import ArrayLike

from skhouse._utils import NOT_NEGATIVE, validate_params
from skhouse.optimize._base import Seed, document_search
from skhouse.optimize._lion import LION_CONSTRAINTS, LionSwarm
from skhouse.optimize._seagull import spiral_move

SPIRAL_PROBABILITY = 0.5  # That a cub makes the spiral move, in each generation.
SUPERVISION_INTERVAL = 10  # Generations between checks for stagnation.
RESTART_ONE_IN = 5  # On stagnation the worst fifth of the lions, rounded down, restart.


@document_search
class SpiralLionSwarm(LionSwarm):
    """Lion swarm with the seagull's spiral and restarts against stagnation.

    Hu (2025) gives only the method's name and its threshold, so both rules are this
    package's reconstruction. Half of the cubs spiral in on the king, and a pride
    that has stalled restarts its worst fifth as variations of him.

    Parameters
    ----------
    {bounds}
    population_size : int, default=50
        Number of lions, at least 3.
    {run}
    adult_fraction : float, default=0.2
        Share of the pride, the best by rank and at least 3, that are adults.
    supervision_threshold : float, default=0.1
        The pride has stalled if ten generations cut the best loss by less than this
        share. 0 turns restarts off.

    Examples
    --------
    >>> pride = SpiralLionSwarm([(-5, 5), (-5, 5)], random_state=0)
    >>> for _ in range(30):
    ...     pride.tell(((pride.ask() - [1, -2]) ** 2).sum(axis=1))
    >>> pride.best_position.round(2)
    array([ 1., -2.])
    """

    @validate_params(
        {
            **LION_CONSTRAINTS,
            "supervision_threshold": [NOT_NEGATIVE],
        },
        prefer_skip_nested_validation=True,
    )
    def __init__(
        self,
        bounds: ArrayLike,
        *,
        population_size: int = 50,
        n_generations: int = 30,
        random_state: Seed = None,
        adult_fraction: float = 0.2,
        supervision_threshold: float = 0.1,
    ) -> None:
        super().__init__(
            bounds,
            population_size=population_size,
            n_generations=n_generations,
            random_state=random_state,
            adult_fraction=adult_fraction,
        )
        self.supervision_threshold = float(supervision_threshold)
        self._checked_loss = np.inf

    def _move(self) -> np.ndarray:
        ranked = self._rank()
        adults, cubs = ranked[: self._n_adults], ranked[self._n_adults :]
        spirals = self._rng.random(len(cubs)) < SPIRAL_PROBABILITY
        points = self._move_lions(np.concatenate([adults, cubs[~spirals]]))
        points[cubs[spirals]] = spiral_move(
            self._own_best, cubs[spirals], self._best, self._progress, self._rng
        )
        if self._generation == 1:
            self._checked_loss = self._best_loss
        elif self._generation % SUPERVISION_INTERVAL == 0:
            gain = self._checked_loss - self._best_loss
            if gain < self.supervision_threshold * abs(self._checked_loss):
                worst = ranked[len(ranked) - len(ranked) // RESTART_ONE_IN :]
                points[worst] = self._restart(worst)
            self._checked_loss = self._best_loss
        return points

    def _restart(self, lions: np.ndarray) -> np.ndarray:
        """Reset the personal bests of `lions`, and return their new positions."""
        redrawn = self._rng.random((len(lions), self.n_dims)) < 1 / self.n_dims
        always_redrawn = self._rng.integers(self.n_dims, size=len(lions))
        redrawn[np.arange(len(lions)), always_redrawn] = True
        points = np.tile(self._best, (len(lions), 1))
        points[redrawn] = self._rng.random(np.count_nonzero(redrawn))
        self._own_best[lions] = points
        self._own_loss[lions] = np.inf
        return points
