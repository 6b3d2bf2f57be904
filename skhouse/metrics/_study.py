"""The sales ratio study, by which assessors and lenders judge a set of valuations.

A statistic passes if its value lies in the accepted range, is inconclusive if only its
confidence interval overlaps that range, and otherwise fails. `_ratios.py` gives the
statistics and their sources, and `_intervals.py` the intervals.
"""

from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from skhouse._tables import check_aligned, check_pair
from skhouse._utils import FRACTION, Interval, as_generator, text_array, validate_params
from skhouse.metrics._intervals import STATISTICS, intervals, statistics, vei_gap
from skhouse.metrics._ratios import Ratios

_OVERALL, _MISSING = "overall", "missing"
# The accepted ranges for homes; docs/evaluation.md gives their sources.
_ACCEPTED = {
    "median_ratio": (0.90, 1.10),
    "cod": (5.0, 15.0),
    "prd": (0.98, 1.03),
    "prb": (-0.05, 0.05),
    "vei": (-10.0, 10.0),
}
_VERDICT_DECIMALS = 9  # So that a rounding error does not fail a value on a limit.
_NO_BOUNDS = (np.nan, np.nan)
_FIGURES = ["value", "low", "high", "accepted_low", "accepted_high"]


@validate_params(
    {
        "trim": [Interval(Real, 1, None, closed="left"), None],
        "confidence": [FRACTION],
        "n_resamples": [Interval(Integral, 0, 10**6, closed="both")],
        "min_sales": [Interval(Integral, 2, None, closed="left")],
        "random_state": ["random_state"],
    },
    prefer_skip_nested_validation=True,
)
def ratio_study(
    y_true: Any,
    y_pred: Any,
    groups: Any = None,
    *,
    trim: float | None = None,
    confidence: float = 0.95,
    n_resamples: int = 1000,
    min_sales: int = 10,
    random_state: int | np.random.RandomState | None = 0,
) -> pd.DataFrame:
    """Measure the level, uniformity and fairness of estimates, overall and by group.

    Parameters
    ----------
    y_true : array-like of shape (n_sales,)
        Sale prices, all positive.
    y_pred : array-like of shape (n_sales,)
        Estimates made without those prices, such as `out_of_fold` gives.
    groups : array-like of shape (n_sales,), default=None
        Each sale's neighbourhood, room count, `value_bands` or other label. Sales with
        no label form the group "missing".
    trim : float, default=None
        Leave out ratios that lie more than this many interquartile ranges beyond the
        quartiles: 1.5 for outliers, 3 for extremes. Each group has its own quartiles.
    confidence : float, default=0.95
        The level of the intervals.
    n_resamples : int, default=1000
        Bootstrap resamples, at most a million. With 0, only the medians and the shares
        get an interval.
    min_sales : int, default=10
        A group with fewer sales gets no interval and no verdict. The VEI needs 20.
    random_state : int, RandomState or None, default=0
        Fixes the resamples. By default the same sales always give the same report.

    Returns
    -------
    DataFrame
        One row per `group`, "overall" first, and `statistic`: median_ratio, cod, prd,
        prb, mki, vei, fsd, mdape, within_10 and within_20. The columns are `n_sales`
        (after trimming), `n_trimmed`, `value`, its interval `low` to `high`, the range
        `accepted_low` to `accepted_high` for homes, and a `verdict`: "pass" if the
        value is in that range, "inconclusive" if only its interval reaches it, or else
        "fail". The VEI fails only if its two groups' 90% intervals are over 10 apart
        too. The MKI and the last four statistics have no range and no verdict.

    Examples
    --------
    >>> price = np.linspace(100_000, 500_000, 40)
    >>> study = ratio_study(price, price * np.tile([0.72, 0.88], 20))
    >>> for row in study.loc["overall"].head(2).itertuples():
    ...     print(row.Index, round(row.value, 2), row.verdict)
    median_ratio 0.8 fail
    cod 10.0 pass
    """
    check_aligned(y_true=y_true, y_pred=y_pred, groups=groups)
    price, estimate = check_pair(y_true, y_pred)
    seed = int(as_generator(random_state).integers(2**63))
    labels, records = [], []
    for label, rows in _group_rows(groups, len(price)):
        # Sort, so that the bootstrap does not depend on the order of the input rows.
        rows = rows[np.lexsort((estimate[rows], price[rows]))]
        ratios = Ratios(price[rows], estimate[rows])
        if trim is not None:
            kept = rows[ratios.inliers(trim)]
            ratios = Ratios(price[kept], estimate[kept])
        has_enough_sales = ratios.n_sales >= min_sales
        bounds = (
            intervals(ratios, confidence, n_resamples, seed) if has_enough_sales else {}
        )
        counts = ratios.n_sales, len(rows) - ratios.n_sales
        labels.append(label)
        for name, value in statistics(ratios).items():
            interval = bounds.get(name, _NO_BOUNDS)
            figures = value, *interval, *_ACCEPTED.get(name, _NO_BOUNDS)
            verdict = _verdict(*figures) if has_enough_sales else None
            if name == "vei" and verdict in ("fail", "inconclusive"):
                is_proven = vei_gap(ratios) > _ACCEPTED["vei"][1]
                verdict = "fail" if is_proven else "inconclusive"
            records.append((*counts, *figures, verdict))
    # With levels in row order, pandas sees a sorted index in `loc` and `unstack`.
    index = pd.MultiIndex(
        levels=[pd.Index(labels, dtype=object, tupleize_cols=False), STATISTICS],
        codes=np.divmod(np.arange(len(records)), len(STATISTICS)),
        names=["group", "statistic"],
    )
    columns = ["n_sales", "n_trimmed", *_FIGURES, "verdict"]
    study = pd.DataFrame(records, index, columns)
    return study.assign(verdict=text_array(study["verdict"]))


@validate_params(
    {"n_bands": [Interval(Integral, 1, 10**6, closed="both"), None]},
    prefer_skip_nested_validation=True,
)
def value_bands(y_true: Any, y_pred: Any, n_bands: int | None = None) -> np.ndarray:
    """Divide sales into price bands of equal size, for the `groups` of a ratio study.

    Bands of price alone make even a fair model look regressive, since the lowest one
    collects the homes that happened to sell cheaply. These are bands of the mean of
    the price and the estimate over the median ratio, as in the VEI.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_sales,)
        Sale prices and their estimates.
    n_bands : int, default=None
        By default 2 for up to 50 sales, 4 for up to 500 and 10 for more. Equal values
        share a band, so there may be fewer.

    Returns
    -------
    ndarray of shape (n_sales,)
        Each sale's band, from 1 for the cheapest.

    Examples
    --------
    >>> value_bands([400, 100, 300, 200], [380, 120, 310, 190]).tolist()
    [2, 1, 2, 1]
    """
    return 1 + Ratios(*check_pair(y_true, y_pred)).bands(n_bands)


def _group_rows(groups: Any, n_sales: int) -> list[tuple[Any, np.ndarray]]:
    """Return each group's label and rows."""
    members: list[tuple[Any, np.ndarray]] = [(_OVERALL, np.arange(n_sales))]
    if groups is None:
        return members
    if len(getattr(groups, "shape", [1])) != 1:
        raise ValueError(f"groups must be one column, but has shape {groups.shape}.")
    if not isinstance(groups, pd.Series | pd.Index | pd.Categorical):
        groups = list(groups)
    codes, labels = pd.factorize(pd.Series(groups), sort=True)
    if _OVERALL in (labels := labels.tolist()):
        raise ValueError(f"The group {_OVERALL!r} stands for all sales. Rename yours.")
    if (codes < 0).any():
        labels += [] if _MISSING in labels else [_MISSING]
        codes = np.where(codes < 0, labels.index(_MISSING), codes)
    rows = np.split(np.argsort(codes), np.bincount(codes).cumsum()[:-1])
    return members + list(zip(labels, rows, strict=True))


def _verdict(
    value: float, low: float, high: float, accepted_low: float, accepted_high: float
) -> str | None:
    if np.isnan(value + accepted_low):
        return None
    if accepted_low <= round(value, _VERDICT_DECIMALS) <= accepted_high:
        return "pass"
    return "inconclusive" if low <= accepted_high and high >= accepted_low else "fail"
