"""Seagull optimisation algorithm (SOA), whose move the spiral lion swarm also uses.

    x <- g + |A (P - R) + B (g - P)| exp(-k) cos(2 pi k)

A = 2 (1 - t/T) is the avoidance and B = 2 A**2 U the attraction, with one U per
candidate. R is the personal best of a random candidate, and k is uniform on [0, 1).
`_base.py` defines the other symbols.

A and B are from Dhiman and Kumar (2019), Knowledge-Based Systems 165, 169-196. The
term P - R and the inward spiral are this package's replacements for the published ones.
"""

import numpy as np
from numpy.typing import ArrayLike

from skhouse._utils import validate_params
from skhouse.optimize._base import SEARCH_CONSTRAINTS, Seed, document_search
from skhouse.optimize._swarm import Swarm

INITIAL_AVOIDANCE = 2  # The published value of A at the start; it falls towards 0.


def spiral_move(
    own_best: np.ndarray,
    movers: np.ndarray,
    leader: np.ndarray,
    progress: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return a point on an inward spiral around `leader` for each row in `movers`."""
    avoidance = INITIAL_AVOIDANCE * (1 - progress)
    attraction = 2 * avoidance**2 * rng.random((len(movers), 1))
    current = own_best[movers]
    # Scale a difference: scaling the position, as published, favours the origin.
    points = current - own_best[rng.integers(len(own_best), size=len(movers))]
    points *= avoidance
    current -= leader
    current *= attraction  # Now B (P - g), computed in place.
    points -= current
    np.abs(points, out=points)

    # Single precision makes exp and cos several times faster.
    turn = rng.random(points.shape, dtype=np.float32)
    points *= np.exp(-turn) * np.cos(2 * np.pi * turn)
    points += leader
    return points


@document_search
class Seagull(Swarm):
    """Seagull search after Dhiman and Kumar (2019), with an inward spiral.

    The published spiral grows by a factor of up to 1e8 and depends on the origin;
    the one used here is this package's own.

    Parameters
    ----------
    {bounds}
    population_size : int, default=50
        Number of gulls.
    {run}

    Examples
    --------
    >>> flock = Seagull([(-5, 5), (-5, 5)], random_state=0)
    >>> for _ in range(30):
    ...     flock.tell(((flock.ask() - [1, -2]) ** 2).sum(axis=1))
    >>> flock.best_position.round(2)
    array([ 1., -2.])
    """

    @validate_params(SEARCH_CONSTRAINTS, prefer_skip_nested_validation=True)
    def __init__(
        self,
        bounds: ArrayLike,
        *,
        population_size: int = 50,
        n_generations: int = 30,
        random_state: Seed = None,
    ) -> None:
        super().__init__(bounds, population_size, n_generations, random_state)

    def _move(self) -> np.ndarray:
        flock = np.arange(self.population_size)
        return spiral_move(self._own_best, flock, self._best, self._progress, self._rng)
