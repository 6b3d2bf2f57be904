"""The values that one parameter may still take, and how an elite narrows them."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy.stats import randint

_ELITE_PERCENTILES = (10, 90)
_DRAWS = 1000  # They stand in for a distribution that can only be sampled.
_MOST_LISTED = 10**7
_EDGE = 1e-9  # The quantiles 0 and 1 may be infinite, or outside the support.


@dataclass(frozen=True)
class Choices:
    """Values with no order. A trial holds its value's place among the `options`."""

    options: Sequence
    kept: tuple[int, ...]

    def at(self, share: float) -> int:
        return self.kept[min(int(share * len(self.kept)), len(self.kept) - 1)]

    def holds(self, place: int) -> bool:
        return place in self.kept

    def value(self, place: int) -> Any:
        return self.options[place]

    def narrowed(self, elite: list[int], best: int | None) -> Self:
        leader, count = Counter(elite).most_common(1)[0]
        kept = {leader} if 2 * count > len(elite) else set(elite)
        left = tuple(place for place in self.kept if place in kept or place == best)
        return replace(self, kept=left or self.kept)

    def shown(self) -> list:
        return [self.options[place] for place in self.kept]


@dataclass(frozen=True)
class Numbers:
    """A distribution cut to `low` and `high`, inclusive.

    Searching its quantiles keeps its scale: a log-uniform rate is searched by its log.
    """

    distribution: Any
    low: float
    high: float

    def at(self, share: float) -> float:
        """Return the number that has this share of the range below it."""
        start, end = self._start(self.low), self.distribution.cdf(self.high)
        quantile = start + np.clip(share, _EDGE, 1 - _EDGE) * (end - start)
        return self.value(
            min(max(self.distribution.ppf(quantile), self.low), self.high)
        )

    def shares(self, numbers: Any) -> np.ndarray:
        """Invert `at`; a discrete number gets the middle of its step."""
        start, end = self._start(self.low), self.distribution.cdf(self.high)
        middle = (self._start(numbers) + self.distribution.cdf(numbers)) / 2
        return np.clip((middle - start) / ((end - start) or 1), 0, 1)

    def holds(self, number: float) -> bool:
        return self.low <= number <= self.high

    def value(self, number: float) -> float:
        if isinstance(self.distribution, _Listed):
            return self.distribution.as_listed[number]
        is_whole = self._is_discrete() and math.isfinite(number)
        return int(number) if is_whole else float(number)

    def narrowed(self, elite: list[float], best: float | None) -> Self:
        low, high = np.percentile(elite, _ELITE_PERCENTILES)
        if isinstance(self.distribution, _Listed):
            low, high = self.distribution.around(low, high)
        elif self._is_discrete():
            low, high = math.floor(round(low, 6)), math.ceil(round(high, 6))
        if best is not None:
            low, high = min(low, best), max(high, best)
        # Trials from before the last narrowing may all lie to one side of the range.
        low, high = (min(max(end, self.low), self.high) for end in (low, high))
        return replace(self, low=low, high=high)

    def shown(self) -> tuple[float, float]:
        return self.value(self.low), self.value(self.high)

    def _is_discrete(self) -> bool:
        return hasattr(self.distribution, "pmf")

    def _start(self, numbers: Any) -> Any:
        """Return the probability of anything smaller."""
        own = self.distribution.pmf(numbers) if self._is_discrete() else 0
        return self.distribution.cdf(numbers) - own


Range = Choices | Numbers


class _Listed:
    """The distribution that gives each of some numbers the same chance."""

    def __init__(self, numbers: Sequence) -> None:
        self.as_listed = {number: number for number in numbers}  # 2 stays an integer.
        self.numbers = np.sort(np.asarray(numbers, dtype=float))

    def support(self) -> tuple[float, float]:
        return self.numbers[0], self.numbers[-1]

    def cdf(self, number: Any) -> Any:
        return self.numbers.searchsorted(number, "right") / len(self.numbers)

    def pmf(self, number: Any) -> Any:
        return self.cdf(number) - self.numbers.searchsorted(number) / len(self.numbers)

    def ppf(self, quantile: float) -> float:
        count = len(self.numbers)
        return self.numbers[min(int(quantile * count), count - 1)]

    def around(self, low: float, high: float) -> tuple[float, float]:
        """Round an interval outward to listed numbers."""
        below = self.numbers.searchsorted(low, "right") - 1
        return self.numbers[below], self.numbers[self.numbers.searchsorted(high)]


def read_range(name: str, given: Any, rng: np.random.RandomState) -> Range:
    """Return the whole range of a list or a distribution."""
    if isinstance(given, range) and given.step == 1 and len(given) > _DRAWS:
        given = randint(given.start, given.stop)  # It may be too long to list.
    if all(hasattr(given, method) for method in ("cdf", "ppf", "support")):
        low, high = given.support()
        if not low <= high:
            raise ValueError(f"The distribution of {name!r} has invalid arguments.")
        return Numbers(given, low, high)
    if hasattr(given, "rvs"):
        given = [given.rvs(random_state=rng) for _ in range(_DRAWS)]
        if not _are_numbers(given):
            given = list({repr(draw): draw for draw in given}.values())
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise TypeError(
            f"The values to try for {name!r} must be a list or a distribution, not "
            f"{given!r}. Put a single value in a list."
        )
    if isinstance(given, range) and len(given) > _MOST_LISTED:
        raise ValueError(
            f"The range for {name!r} has over {_MOST_LISTED:,} values. Give it a step "
            "of 1, or use a distribution."
        )
    options = given.tolist() if isinstance(given, np.ndarray) else list(given)
    if not options:
        raise ValueError(f"The list of values to try for {name!r} is empty.")
    if _are_numbers(options):
        listed = _Listed(options)
        return Numbers(listed, *listed.support())
    return Choices(options, tuple(range(len(options))))


def _are_numbers(options: list) -> bool:
    """Tell whether floats can stand for these; to many estimators 1 is not 1.0."""
    return all(
        isinstance(option, Real)
        and not isinstance(option, bool)
        and abs(float(option)) < 2**53
        for option in options
    ) and len(set(options)) == len({(type(option), option) for option in options})
