"""The values that one parameter may still take, and how the best trials narrow them.

A number is drawn by inverse transform sampling from its distribution, truncated to
[low, high]. With F the cumulative distribution function and u in [0, 1],

    value = F^-1(P(X < low) + u * (F(high) - P(X < low)))

The elite, which is the best trials so far, narrows a numeric range to its 10th to 90th
percentiles, rounded outward if the values are discrete. A categorical range keeps the
option that over half of the elite share, or else all those that they use. No range
grows or drops the best trial's value. These rules are this package's own.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy.stats import randint

_ELITE_PERCENTILES = (10, 90)  # Of the elite's values: the ends of the next range.
_N_DRAWS = 1000  # The sample that replaces a distribution which has only `rvs`.
_MAX_LISTED_VALUES = 10**7  # The longest `range` that is expanded into a list.
_QUANTILE_MARGIN = 1e-9  # Quantiles 0 and 1 may be infinite, or outside the support.
_PERCENTILE_DECIMALS = 6  # So that a rounding error does not widen a range by one.


@dataclass(frozen=True)
class CategoricalRange:
    """Unordered values. A trial stores the index of its value in `options`."""

    options: Sequence
    kept: tuple[int, ...]  # The indices that are still searched.

    def from_unit(self, fraction: float) -> int:
        return self.kept[min(int(fraction * len(self.kept)), len(self.kept) - 1)]

    def contains(self, index: int) -> bool:
        return index in self.kept

    def value(self, index: int) -> Any:
        return self.options[index]

    def narrowed(self, elite: list[int], best: int | None) -> Self:
        mode, count = Counter(elite).most_common(1)[0]
        kept = {mode} if 2 * count > len(elite) else set(elite)
        remaining = tuple(
            index for index in self.kept if index in kept or index == best
        )
        return replace(self, kept=remaining or self.kept)

    def summary(self) -> list:
        return [self.options[index] for index in self.kept]


@dataclass(frozen=True)
class NumericRange:
    """A distribution truncated to `low` and `high`, inclusive.

    Searching its quantiles keeps its scale: a log-uniform rate is searched by its log.
    """

    distribution: Any
    low: float
    high: float

    def from_unit(self, fraction: float) -> float:
        """Map a fraction in [0, 1] to that quantile of the truncated distribution."""
        start, end = self._start(self.low), self.distribution.cdf(self.high)
        fraction = np.clip(fraction, _QUANTILE_MARGIN, 1 - _QUANTILE_MARGIN)
        quantile = start + fraction * (end - start)
        return self.value(
            min(max(self.distribution.ppf(quantile), self.low), self.high)
        )

    def to_unit(self, numbers: Any) -> np.ndarray:
        """Invert `from_unit`; a discrete number maps to the middle of its CDF step."""
        start, end = self._start(self.low), self.distribution.cdf(self.high)
        middle = (self._start(numbers) + self.distribution.cdf(numbers)) / 2
        return np.clip((middle - start) / ((end - start) or 1), 0, 1)

    def contains(self, number: float) -> bool:
        return self.low <= number <= self.high

    def value(self, number: float) -> float:
        if isinstance(self.distribution, _DiscreteUniform):
            return self.distribution.as_listed[number]
        is_whole = self._is_discrete() and math.isfinite(number)
        return int(number) if is_whole else float(number)

    def narrowed(self, elite: list[float], best: float | None) -> Self:
        low, high = np.percentile(elite, _ELITE_PERCENTILES)
        if isinstance(self.distribution, _DiscreteUniform):
            low, high = self.distribution.round_outward(low, high)
        elif self._is_discrete():
            low = math.floor(round(low, _PERCENTILE_DECIMALS))
            high = math.ceil(round(high, _PERCENTILE_DECIMALS))
        if best is not None:
            low, high = min(low, best), max(high, best)
        # Trials from before the last narrowing may all lie to one side of the range.
        low, high = (min(max(end, self.low), self.high) for end in (low, high))
        return replace(self, low=low, high=high)

    def summary(self) -> tuple[float, float]:
        return self.value(self.low), self.value(self.high)

    def _is_discrete(self) -> bool:
        return hasattr(self.distribution, "pmf")

    def _start(self, numbers: Any) -> Any:
        """Return P(X < number), which is where its step in the CDF starts."""
        mass = self.distribution.pmf(numbers) if self._is_discrete() else 0
        return self.distribution.cdf(numbers) - mass


Range = CategoricalRange | NumericRange


class _DiscreteUniform:
    """A uniform distribution over listed numbers, with SciPy's method names."""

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

    def round_outward(self, low: float, high: float) -> tuple[float, float]:
        """Round an interval outward to listed numbers."""
        below = self.numbers.searchsorted(low, "right") - 1
        return self.numbers[below], self.numbers[self.numbers.searchsorted(high)]


def read_range(name: str, given: Any, rng: np.random.RandomState) -> Range:
    """Return the whole range of a list or a distribution."""
    if isinstance(given, range) and given.step == 1 and len(given) > _N_DRAWS:
        given = randint(given.start, given.stop)  # It may be too long to list.
    if all(hasattr(given, method) for method in ("cdf", "ppf", "support")):
        low, high = given.support()
        if not low <= high:
            raise ValueError(f"The distribution of {name!r} has invalid arguments.")
        return NumericRange(given, low, high)
    if hasattr(given, "rvs"):
        given = [given.rvs(random_state=rng) for _ in range(_N_DRAWS)]
        if not _are_numbers(given):
            given = list({repr(draw): draw for draw in given}.values())
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise TypeError(
            f"The values to try for {name!r} must be a list or a distribution, not "
            f"{given!r}. Put a single value in a list."
        )
    if isinstance(given, range) and len(given) > _MAX_LISTED_VALUES:
        raise ValueError(
            f"The range for {name!r} has over {_MAX_LISTED_VALUES:,} values. "
            "Give it a step of 1, or use a distribution."
        )
    options = given.tolist() if isinstance(given, np.ndarray) else list(given)
    if not options:
        raise ValueError(f"The list of values to try for {name!r} is empty.")
    if _are_numbers(options):
        listed = _DiscreteUniform(options)
        return NumericRange(listed, *listed.support())
    return CategoricalRange(options, tuple(range(len(options))))


def _are_numbers(options: list) -> bool:
    """Return whether the options can be held as floats without losing anything.

    A list with both 1 and 1.0 cannot, as many estimators treat those differently.
    """
    return all(
        isinstance(option, Real)
        and not isinstance(option, bool)
        and abs(float(option)) < 2**53
        for option in options
    ) and len(set(options)) == len({(type(option), option) for option in options})
