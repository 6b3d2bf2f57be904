"""Tell real prices from token amounts and slips of the keyboard.

A price is implausible if its log lies past the deciles by twice the distance between
them, and at least tenfold. That leaves room for any real ruin or mansion. Garages and
rents lie out there too, so a class that a column marks is judged by its own level.
"""

import warnings
from typing import TypedDict

import numpy as np
import pandas as pd

from skhouse._tables._prices import looks_like_prices

_MIN_CLASS = 5  # Sales.
_NOMINAL_SHARE = 0.8  # A class with this share of its sales at three prices is gifts.
_EVEN_SHARE = 0.9
_MANY_LEFT_OUT = 0.01


def plausible_sales(y: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
    """Mark the plausible prices; `values` are the homes' columns, as floats.

    Zeros and negative amounts are not judged, nor is a target that is no price.
    """
    plausible = _within_limits(y)
    if values is None or np.count_nonzero(~plausible) < _MIN_CLASS:
        return plausible
    return _within_limits(at_ordinary_level(y, values))


class PriceClass(TypedDict):
    """The sales with one label in one column, if their prices are of another order."""

    column: int
    label: float
    factor: float  # Their median price, over that of the ordinary sales.


def find_price_classes(y: np.ndarray, values: np.ndarray) -> list[PriceClass]:
    """Return the classes that stand apart, the one with the most even prices last.

    Nearly all of a class's prices are nearer to its median than to the ordinary one.
    That median is at least half as far out as the limit, and some prices are past it.
    """
    if y.size == 0 or not looks_like_prices(y):
        return []
    priced = np.flatnonzero(y > 0)
    log_prices = np.log(y[priced])
    low, middle, high = _limits(log_prices)
    is_outside = (log_prices < low) | (log_prices > high)
    if np.count_nonzero(is_outside) < _MIN_CLASS:
        return []
    found = []
    for j, column in enumerate(values.T):
        labels, counts = np.unique(column[priced[is_outside]], return_counts=True)
        for label in labels[(counts >= _MIN_CLASS) & ~np.isnan(labels)].tolist():
            own = log_prices[column[priced] == label]
            median = np.median(own)
            distance = np.abs(own - median)
            is_apart = not (low + middle) / 2 <= median <= (high + middle) / 2
            is_even = np.mean(distance < np.abs(own - middle)) >= _EVEN_SHARE
            # A fraction may be an effect that differs from fold to fold, and no label.
            is_label = label % 1 == 0 or len(pd.unique(column)) == 2
            if is_apart and is_even and is_label and not _are_nominal(own):
                factor = float(np.exp(median - middle))
                found.append(
                    (distance.mean(), PriceClass(column=j, label=label, factor=factor))
                )
    return [price_class for _, price_class in sorted(found, key=lambda pair: -pair[0])]


def class_factors(classes: list[PriceClass], values: np.ndarray) -> np.ndarray:
    """Return 1 for an ordinary home, and for any other the factor of its last class."""
    factors = np.ones(len(values))
    for found in classes:
        factors[values[:, found["column"]] == found["label"]] = found["factor"]
    return factors


def at_ordinary_level(y: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the prices, with those of a class apart brought to the others' level."""
    return y / class_factors(find_price_classes(y, values), values)


def warn_of_left_out(n_left_out: int | np.integer, n_sales: int | np.integer) -> None:
    if n_left_out > max(_MANY_LEFT_OUT * n_sales, 1):
        warnings.warn(
            f"{n_left_out:,} of the {n_sales:,} sales were left out, as their prices "
            "are far from those of like homes; ignored_sales_ lists them. If they are "
            "a class of their own, such as garages, add a column that says so.",
            stacklevel=2,
        )


def _within_limits(y: np.ndarray) -> np.ndarray:
    plausible, priced = np.full(len(y), True), y > 0
    if y.size and looks_like_prices(y):
        log_prices = np.log(y[priced])
        low, _, high = _limits(log_prices)
        plausible[priced] = (log_prices >= low) & (log_prices <= high)
    return plausible


def _limits(log_prices: np.ndarray) -> tuple[float, float, float]:
    """Return the lowest plausible log price, the median and the highest."""
    low, middle, high = _deciles_and_median(log_prices)
    # Where tokens are so many that the lower decile is one, the dearer half shows it.
    floor = middle - max(5 * (high - middle), np.log(100))
    if low < floor:
        low, middle, high = _deciles_and_median(log_prices[log_prices >= floor])
    margin = max(2 * (high - low), np.log(10))
    return low - margin, middle, high + margin


def _deciles_and_median(values: np.ndarray) -> np.ndarray:
    # Rounding inward keeps one wild price out of the deciles of a tiny table.
    last = len(values) - 1
    inward = min(int(np.ceil(0.1 * last)), last // 2)
    places = [inward, last // 2, last - inward]
    return np.partition(values, places)[places]


def _are_nominal(prices: np.ndarray) -> bool:
    """Return whether a class is at a few set amounts, such as 1, 10 and 100."""
    counts = np.sort(np.unique(prices, return_counts=True)[1])
    return bool(counts[-3:].sum() >= _NOMINAL_SHARE * len(prices))
