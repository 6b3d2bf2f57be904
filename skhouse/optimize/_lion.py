"""Lion swarm optimisation (LSO).

The lions are ranked by personal best. The first is the king, the other adults are
lionesses and the rest are cubs. With s = NOISE_SCALE, they move by

    king      x <- g + |M - g| Z
    lioness   x <- (P + M) / 2 + s exp(-30 (t/T)**10) Z
    cub       x <- (P + M) / 2 + s (1 - t/T) Z

The partner M is the best lioness's P for the king, and another lioness's P for a
lioness. For a cub it is a random lioness's P, g or the opposite point 1 - g, with equal
probability. `_base.py` defines the other symbols.

The method is from Liu, Yang and Zhou (2018), "A Swarm Intelligence Algorithm: Lion
Swarm Optimization", as used by Hu (2025). docs/optimize.md lists where this package
departs from the printed formulas.
"""

import math
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from skhouse._utils import Interval, validate_params
from skhouse.optimize._base import SEARCH_CONSTRAINTS, Seed, document_search
from skhouse.optimize._swarm import Swarm

MIN_ADULTS = 3  # A king, and two lionesses so that each has a partner.
NOISE_SCALE = 0.1  # The noise's first standard deviation, as a share of each range.
# The paper's numbers in the decay of a lioness's noise, exp(-rate * (t/T)**power).
LIONESS_DECAY_RATE = 30
LIONESS_DECAY_POWER = 10

LION_CONSTRAINTS: dict[str, list] = {
    **SEARCH_CONSTRAINTS,
    "population_size": [Interval(Integral, MIN_ADULTS, None, closed="left")],
    "adult_fraction": [Interval(Real, 0, 1, closed="right")],
}


@document_search
class LionSwarm(Swarm):
    """Lion swarm after Liu, Yang and Zhou (2018), as used by Hu (2025).

    The king searches around the best position, lionesses hunt in pairs, and cubs
    follow the king, follow a lioness or are driven away. The paper multiplies
    positions by its noise, which favours the origin; this package adds the noise.

    Parameters
    ----------
    {bounds}
    population_size : int, default=50
        Number of lions, at least 3.
    {run}
    adult_fraction : float, default=0.2
        Share of the pride, the best by rank and at least 3, that are adults.

    Examples
    --------
    >>> pride = LionSwarm([(-5, 5), (-5, 5)], random_state=0)
    >>> for _ in range(30):
    ...     pride.tell(((pride.ask() - [1, -2]) ** 2).sum(axis=1))
    >>> pride.best_position.round(1)
    array([ 1., -2.])
    """

    @validate_params(LION_CONSTRAINTS, prefer_skip_nested_validation=True)
    def __init__(
        self,
        bounds: ArrayLike,
        *,
        population_size: int = 50,
        n_generations: int = 30,
        random_state: Seed = None,
        adult_fraction: float = 0.2,
    ) -> None:
        super().__init__(bounds, population_size, n_generations, random_state)
        self.adult_fraction = adult_fraction
        self._n_adults = max(MIN_ADULTS, round(adult_fraction * self.population_size))

    def _rank(self) -> np.ndarray:
        """Return the lions' rows, best first."""
        return self._own_loss.argsort(kind="stable")

    def _move(self) -> np.ndarray:
        return self._move_lions(self._rank())

    def _move_lions(self, lions: np.ndarray) -> np.ndarray:
        """Return the next population, with only the rows in `lions` filled in.

        `lions` lists all the adults, best first, and then any of the cubs.
        """
        lionesses = lions[1 : self._n_adults]
        n_lionesses, n_cubs = len(lionesses), len(lions) - self._n_adults
        # A shift of 1 to n - 1 places never pairs a lioness with herself.
        shift = self._rng.integers(1, n_lionesses, size=n_lionesses)
        lioness_partners = (np.arange(n_lionesses) + shift) % n_lionesses
        # A cub's guide is a lioness (0), the king (1) or his opposite point (2).
        guide, cub_partners = np.divmod(
            self._rng.integers(3 * n_lionesses, size=n_cubs), n_lionesses
        )
        cub_partners = np.where(guide == 0, cub_partners, n_lionesses + guide - 1)
        partners = np.vstack([self._own_best[lionesses], self._best, 1 - self._best])

        noise = self._rng.standard_normal((len(lions), self.n_dims), dtype=np.float32)
        decay = math.exp(-LIONESS_DECAY_RATE * self._progress**LIONESS_DECAY_POWER)
        noise[1 : self._n_adults] *= NOISE_SCALE * decay
        noise[self._n_adults :] *= NOISE_SCALE * (1 - self._progress)

        moved = self._own_best[lions[1:]]
        moved += partners[np.concatenate([lioness_partners, cub_partners])]
        moved *= 0.5
        moved += noise[1:]
        points = np.empty_like(self._own_best)
        points[lions[1:]] = moved
        points[lions[0]] = self._best + np.abs(partners[0] - self._best) * noise[0]
        return points
