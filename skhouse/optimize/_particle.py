"""Particle swarm optimisation (PSO), global-best, with linearly decreasing inertia.

    v <- clip(w v + c U (P - x) + c U (g - x), -MAX_SPEED, MAX_SPEED)
    x <- x + v

The inertia weight w moves linearly in t/T between the two values of `inertia`, and c
is `acceleration`. `_base.py` defines the other symbols.

This is the variant in Hu (2025), "Singapore House Price Forecasting Using Machine
Learning". The default c, the zero starting velocity and the speed limit are this
package's choices.
"""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from skhouse._utils import POSITIVE, validate_params
from skhouse.optimize._base import SEARCH_CONSTRAINTS, Seed, document_search
from skhouse.optimize._swarm import Swarm

MAX_SPEED = 0.2  # The velocity limit, as a share of each dimension's range.


@document_search
class ParticleSwarm(Swarm):
    """Global-best particle swarm with falling inertia, as used by Hu (2025).

    Parameters
    ----------
    {bounds}
    population_size : int, default=50
        Number of particles.
    {run}
    inertia : (float, float), default=(0.9, 0.4)
        Share of its velocity that a particle keeps, at the start and the end.
    acceleration : float, default=2.0
        Strongest pull towards the particle's own best and towards the swarm's.

    Examples
    --------
    >>> swarm = ParticleSwarm([(-5, 5), (-5, 5)], n_generations=60, random_state=0)
    >>> for _ in range(60):
    ...     swarm.tell(((swarm.ask() - [1, -2]) ** 2).sum(axis=1))
    >>> swarm.best_position.round(2)
    array([ 1., -2.])
    """

    @validate_params(
        {
            **SEARCH_CONSTRAINTS,
            "inertia": ["array-like"],
            "acceleration": [POSITIVE],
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
        inertia: tuple[float, float] = (0.9, 0.4),
        acceleration: float = 2.0,
    ) -> None:
        if len(inertia) != 2 or not all(
            isinstance(share, Real) and 0 <= share < np.inf for share in inertia
        ):
            raise ValueError(
                "inertia must be a (start, end) pair of finite, non-negative numbers; "
                f"got {inertia!r}."
            )
        super().__init__(bounds, population_size, n_generations, random_state)
        self.inertia = inertia
        self.acceleration = acceleration
        self._velocity = np.zeros_like(self._points)

    def _move(self) -> np.ndarray:
        start, end = self.inertia
        self._velocity *= start + (end - start) * self._progress
        for target in (self._own_best, self._best):
            coefficient = self._rng.random(self._points.shape, dtype=np.float32)
            coefficient *= self.acceleration
            velocity_change = target - self._points
            velocity_change *= coefficient
            self._velocity += velocity_change
        self._velocity.clip(-MAX_SPEED, MAX_SPEED, out=self._velocity)
        return self._points + self._velocity
