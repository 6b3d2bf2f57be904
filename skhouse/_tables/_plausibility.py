"""Tell real prices from token amounts and slips of the keyboard.

A price is implausible if its log lies past the deciles by twice the distance between
them, and at least tenfold. That leaves room for any real ruin or mansion. Garages and
rents lie out there too, so a class that a column marks is judged by its own level.
"""

import warnings
from typing import TypedDict

import numpy as np
import pandas as pd
from scipy.special import logsumexp
from scipy.stats import hypergeom

from skhouse._tables._prices import looks_like_prices

_MIN_CLASS = 5  # Sales.
_NOMINAL_SHARE = 0.8  # A class with this share of its sales at three prices is gifts.
_EVEN_SHARE = 0.8
_FAR_FACTORS = 1 / 15, 50  # Of the median. Mansions lie further out than cheap homes.
_APART_FACTOR, _OTHER_LEVEL = 6, 3  # From the ordinary median, and from a class's.
_MAX_CHANCE = 0.01  # Of taking any of a table's labels for a class by mistake.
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
    """Return the classes that stand apart, each before any class within it.

    Most of a class's prices are nearer to its median than to the ordinary one,
    and more of them lie far out than chance would put under one label.
    """
    if y.size == 0 or not looks_like_prices(y):
        return []
    priced = np.flatnonzero(y > 0)
    log_prices = np.log(y[priced])
    low, middle, high = _limits(log_prices)
    # A large class widens the limits so much that it lies within them.
    low, high = np.clip([low, high], *(middle + np.log(_FAR_FACTORS)))
    is_far = (log_prices < low) | (log_prices > high)
    if np.count_nonzero(is_far) < _MIN_CLASS:
        return []
    found, n_tried = [], 0
    for j, column in enumerate(values.T):
        column = column[priced]
        labels, counts = np.unique(column[is_far], return_counts=True)
        n_labels = len(pd.unique(column))
        n_tried += min(n_labels, len(column) // _MIN_CLASS)
        # A fraction may be an effect that differs from fold to fold, and no label.
        is_label = (counts >= _MIN_CLASS) & ((labels % 1 == 0) | (n_labels == 2))
        for label in labels[is_label & ~np.isnan(labels)].tolist():
            own = log_prices[members := column == label]
            median = np.median(own)
            is_apart = abs(median - middle) > np.log(_APART_FACTOR)
            is_even = np.mean(abs(own - median) < abs(own - middle)) >= _EVEN_SHARE
            if is_apart and is_even and not _are_nominal(own):
                factor = float(np.exp(median - middle))
                price_class = PriceClass(column=j, label=label, factor=factor)
                found.append((_log_chance(members, is_far), price_class))
    classes: list[PriceClass] = []
    for log_chance, candidate in sorted(found, key=lambda pair: pair[0]):
        is_real = log_chance < np.log(_MAX_CHANCE / n_tried)
        if is_real and _adds_a_level(candidate, classes, values):
            classes.append(candidate)
    return classes


def _log_chance(members: np.ndarray, is_far: np.ndarray) -> float:
    """Return the log of the chance that as many far prices fall to one label."""
    n_far, size = np.count_nonzero(is_far & members), np.count_nonzero(members)
    counts = np.arange(n_far, size + 1)
    return float(logsumexp(hypergeom.logpmf(counts, len(is_far), is_far.sum(), size)))


def _adds_a_level(
    candidate: PriceClass, classes: list[PriceClass], values: np.ndarray
) -> bool:
    """Return whether `classes` leave most of its sales at another level."""
    own = values[values[:, candidate["column"]] == candidate["label"]]
    misses = np.abs(np.log(class_factors(classes, own) / candidate["factor"]))
    return bool(np.median(misses) > np.log(_OTHER_LEVEL))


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
