"""Measures of level, uniformity and fairness, each as ``f(y_true, y_pred)``.

`_ratios.py` computes them, and gives their formulas and sources.
"""

import textwrap
import warnings
from collections.abc import Callable
from numbers import Real
from typing import Any, TypeVar

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from skhouse._tables import check_aligned, check_pair, check_weights
from skhouse._utils import Interval, validate_params
from skhouse.metrics._ratios import MIN_SALES_FOR_VEI, Ratios, Resamples

Measure = TypeVar("Measure", bound=Callable[..., float])

_SECTIONS = {
    "prices": """\
Parameters
----------
y_true : array-like of shape (n_sales,)
    Sale prices, all positive.
y_pred : array-like of shape (n_sales,)
    Their estimates, in the same unit.""",
    "weights": """\
sample_weight : array-like of shape (n_sales,), default=None
    How much each sale counts.""",
}


def _documented(measure: Measure) -> Measure:
    sections = {k: textwrap.indent(v, "    ").lstrip() for k, v in _SECTIONS.items()}
    measure.__doc__ = (measure.__doc__ or "").format(**sections)
    return measure


@_documented
def median_ratio(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Return the level of the estimates: the median of estimate over price.

    The best value is 1; the IAAO accepts 0.90 to 1.10.

    {prices}
    {weights}

    Examples
    --------
    >>> median_ratio([100, 250, 400], [60, 200, 480])
    0.8
    """
    return _ratios(y_true, y_pred, sample_weight).median


@_documented
def weighted_mean_ratio(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None
) -> float:
    """Return the total of the estimates over the total of the prices.

    It is the mean ratio with each sale weighted by its price, so it gives the level of
    a whole tax base or portfolio. One very dear home can move it.

    {prices}
    {weights}

    Examples
    --------
    >>> round(weighted_mean_ratio([100, 300, 400], [60, 180, 480]), 6)
    0.9
    """
    ratios = _ratios(y_true, y_pred, sample_weight)
    return ratios.full_sample().weighted_mean_ratio().item()


@_documented
def median_absolute_percentage_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None
) -> float:
    """Return the median of ``abs(estimate / price - 1)``.

    It is a fraction, like scikit-learn's mean error of that name: 0.05 is 5%.

    {prices}
    {weights}
    """
    return _ratios(y_true, y_pred, sample_weight).median_error()


@_documented
@validate_params(
    {"tolerance": [Interval(Real, 0, 1, closed="both")]},
    prefer_skip_nested_validation=True,
)
def share_within(
    y_true: Any, y_pred: Any, tolerance: float = 0.1, *, sample_weight: Any = None
) -> float:
    """Return the share of the estimates that are within a tolerance of their price.

    {prices}
    tolerance : float, default=0.1
        A fraction of the price, from 0 to 1. An error of exactly this counts as within.
    {weights}

    Examples
    --------
    >>> share_within([100, 100, 100, 100], [90, 104, 110, 111])
    0.75
    """
    return _ratios(y_true, y_pred, sample_weight).share_within(tolerance)


@_documented
def forecast_standard_deviation(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None
) -> float:
    """Return the FSD: the sample standard deviation of ``estimate / price - 1``.

    It is a fraction, and ignores a constant bias; `median_ratio` shows that. The
    correction ``n / (n - 1)`` counts sales, whatever their weights.

    {prices}
    {weights}
    """
    return _measure(Resamples.fsd, _ratios(y_true, y_pred, sample_weight), "two sales")


@_documented
def coefficient_of_dispersion(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None
) -> float:
    """Return the COD: the ratios' mean distance from their median, in percent of it.

    Lower is more uniform. The IAAO accepts 5 to 15 for homes: less than 5 suggests
    that the estimates were made knowing the prices.

    {prices}
    {weights}

    Examples
    --------
    >>> round(coefficient_of_dispersion([100, 250, 400], [60, 200, 480]), 6)
    25.0
    """
    return _measure(Resamples.cod, _ratios(y_true, y_pred, sample_weight), "one sale")


@_documented
def price_related_differential(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None
) -> float:
    """Return the PRD: the mean ratio over the ratio of the totals.

    Above 1, cheap homes are valued too high beside dear ones. The IAAO accepts 0.98
    to 1.03.

    {prices}
    {weights}
    """
    return _measure(Resamples.prd, _ratios(y_true, y_pred, sample_weight), "one sale")


@_documented
def price_related_bias(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Return the PRB: the ratio's relative change when value doubles.

    Below 0, cheap homes are valued too high beside dear ones. The IAAO accepts -0.05
    to 0.05. Value is the mean of the price and the estimate over the median ratio.

    {prices}
    {weights}
    """
    return _measure(
        Resamples.prb, _ratios(y_true, y_pred, sample_weight), "two different values"
    )


@_documented
def modified_kakwani_index(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None
) -> float:
    """Return the MKI: the estimates' Gini index, ranked by price, over the prices'.

    Below 1, cheap homes are valued too high beside dear ones; 0.95 to 1.05 is
    accepted. Equal prices share a rank.

    {prices}
    {weights}
    """
    return _measure(
        Resamples.mki, _ratios(y_true, y_pred, sample_weight), "two different prices"
    )


@_documented
def vertical_equity_indicator(y_true: Any, y_pred: Any) -> float:
    """Return the VEI: the top band's median ratio less the bottom band's.

    It is in percent of the overall median, and `value_bands` gives the bands. Below 0,
    cheap homes are valued too high beside dear ones; -10 to 10 is accepted. It takes
    no weights, because its bands are defined by numbers of sales.

    {prices}
    """
    needs = f"{MIN_SALES_FOR_VEI} sales, in at least two bands of value"
    return _measure(Resamples.vei, _ratios(y_true, y_pred, None), needs)


def _ratios(y_true: Any, y_pred: Any, sample_weight: Any) -> Ratios:
    price, estimate = check_pair(y_true, y_pred)
    if sample_weight is None:
        return Ratios(price, estimate)
    check_aligned(y_true=y_true, y_pred=y_pred, sample_weight=sample_weight)
    weight = check_weights(sample_weight, len(price))
    counted = weight > 0
    return Ratios(price[counted], estimate[counted], weight[counted])


def _measure(
    statistic: Callable[[Resamples], np.ndarray], ratios: Ratios, needs: str
) -> float:
    value = statistic(ratios.full_sample()).item()
    if np.isnan(value):
        message = f"The {statistic.__name__.upper()} is NaN: it needs {needs}."
        warnings.warn(message, UndefinedMetricWarning, stacklevel=3)
    return value
