"""The ask-and-tell interface that every population search shares.

`ask` returns a generation of candidates and `tell` takes their losses. A search moves
points u in the unit cube, and the caller sees ``low + u * (high - low)``.

The formulas in this folder are written for the unit cube, and apply per coordinate:

    x      a candidate's position
    P      its personal best position
    g      the best position of the whole search (the global best)
    t/T    generations finished over `n_generations`, at most (T - 1) / T
    U, Z   a fresh uniform draw on [0, 1), and a fresh standard normal draw
"""

from abc import ABC, abstractmethod
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from skhouse._utils import COUNT, Interval, as_generator, document

Seed = int | np.random.RandomState | np.random.Generator | None

SEARCH_CONSTRAINTS: dict[str, list] = {
    "population_size": [Interval(Integral, 2, None, closed="left")],
    "n_generations": [COUNT],
    "random_state": ["random_state", np.random.Generator],
}

# A search holds several float64 arrays of this many values, 0.8 GB each.
MAX_VALUES = 10**8

document_search = document(
    bounds="""\
bounds : array-like of shape (n_dims, 2)
    Lowest and highest value of each dimension.""",
    run="""\
n_generations : int, default=30
    Planned ask/tell rounds. Later rounds keep the last one's step sizes.
random_state : int, RandomState, Generator or None, default=None
    Fixes the search.""",
)


def _check_bounds(bounds: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return each dimension's lower bound and width."""
    needed = "bounds must hold one (low, high) pair of numbers per dimension"
    try:
        pairs = np.array(bounds, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{needed}: {error}") from error
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs):
        raise ValueError(f"{needed}, as in [(0, 1), (-5, 5)]; got shape {pairs.shape}.")
    low, high = pairs.T.copy()
    with np.errstate(over="ignore", invalid="ignore"):
        width = high - low
    bad = np.flatnonzero(~np.isfinite(width) | (width < 0))
    if bad.size:
        raise ValueError(
            "bounds must be a finite range with low <= high; "
            f"dimension {bad[0]} has ({low[bad[0]]:g}, {high[bad[0]]:g})."
        )
    # Rounding must not carry low + width past high.
    return low, np.where(low + width > high, np.nextafter(width, 0), width)


class Search(ABC):
    """A minimiser whose caller owns the loop and the objective.

    Subclasses work in the unit cube, which `ask` maps onto the bounds. No rule can
    therefore favour the origin or depend on a dimension's unit.
    """

    def __init__(
        self,
        bounds: ArrayLike,
        population_size: int,
        n_generations: int,
        random_state: Seed,
    ) -> None:
        self._low, self._width = _check_bounds(bounds)
        self.n_dims = len(self._low)
        self.population_size = int(population_size)
        self.n_generations = int(n_generations)
        if self.population_size * self.n_dims > MAX_VALUES:
            raise ValueError(
                f"population_size={self.population_size:,} in {self.n_dims:,} "
                f"dimensions exceeds the limit of {MAX_VALUES:,} values. "
                "Use a smaller population or fewer dimensions."
            )
        self._rng = as_generator(random_state)
        self._generation = 0
        self._awaiting_losses = False
        self._best_loss = np.inf
        self._points = self._start()  # (population_size, n_dims)
        self._best = self._points[0].copy()

    @property
    def best_position(self) -> np.ndarray:
        """The best candidate so far, of shape (n_dims,)."""
        if not self._generation:
            raise RuntimeError("There is no best_position before the first tell().")
        return self._to_bounds(self._best)

    @property
    def best_loss(self) -> float:
        """The loss of `best_position`; infinity until a lower one is told."""
        return self._best_loss

    @property
    def loss_to_beat(self) -> np.ndarray:
        """For each candidate last asked, the loss from which its value is moot.

        All losses at or above it lead to the same search, so scoring may stop as
        soon as a running total gets there.
        """
        return np.full(self.population_size, np.inf)

    def ask(self) -> np.ndarray:
        """Return the candidates to score; the same ones until `tell` is called.

        Returns
        -------
        candidates : ndarray of shape (population_size, n_dims)
            A new array, within the bounds.
        """
        if self._generation and not self._awaiting_losses:
            self._points = self._propose()
        self._awaiting_losses = True
        return self._to_bounds(self._points)

    def tell(self, losses: ArrayLike) -> None:
        """Take the losses of the candidates last asked.

        Parameters
        ----------
        losses : array-like of shape (population_size,)
            Lower is better. NaN counts as infinity.
        """
        if not self._awaiting_losses:
            raise RuntimeError("Each tell() must follow an ask().")
        values = np.asarray(losses, dtype=float)
        if values.shape != (self.population_size,):
            raise ValueError(
                f"Expected one loss per candidate, of shape ({self.population_size},); "
                f"got shape {values.shape}."
            )
        values = np.fmin(values, np.inf)  # Turns NaN into infinity, on a copy.
        winner = values.argmin()
        if values[winner] < self._best_loss:
            self._best_loss = float(values[winner])
            self._best = self._points[winner].copy()
        self._learn(values)
        self._generation += 1
        self._awaiting_losses = False

    @property
    def _progress(self) -> float:
        """The share of the run done, t/T; below 1, so that no step size reaches 0."""
        return min(self._generation, self.n_generations - 1) / self.n_generations

    def _to_bounds(self, points: np.ndarray) -> np.ndarray:
        positions = points * self._width
        positions += self._low
        return positions

    @abstractmethod
    def _start(self) -> np.ndarray:
        """Return the first population, in the unit cube."""

    @abstractmethod
    def _learn(self, losses: np.ndarray) -> None:
        """Record the losses of the current population."""

    @abstractmethod
    def _propose(self) -> np.ndarray:
        """Return the next population, in the unit cube."""
