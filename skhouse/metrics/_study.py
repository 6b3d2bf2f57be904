"""The sales ratio study, by which assessors and lenders judge a set of valuations.

A statistic passes if its value lies in the accepted range, is inconclusive if only its
confidence interval overlaps that range, and otherwise fails. `_ratios.py` gives the
statistics and their sources, and `_intervals.py` the intervals.
"""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from skhouse._tables import check_aligned, check_pair
from skhouse._utils import FRACTION, Interval, as_generator, text_array, validate_params
from skhouse.metrics._groups import group_rows, group_table
from skhouse.metrics._intervals import STATISTICS, intervals, statistics, vei_gap
from skhouse.metrics._ratios import Ratios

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
        "accepted": [Mapping, None],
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
    accepted: Mapping[str, tuple[float, float] | None] | None = None,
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
    groups : array-like of shape (n_sales,) or (n_sales, 2), default=None
        Each sale's neighbourhood, room count, `value_bands` or other label. Sales with
        no label form the group "missing". Two columns, as in ``X[["area", "type"]]``,
        give a two-way study: of each column's labels, and of each pair that occurs.
    accepted : dict, default=None
        Ranges that replace those for homes, as in ``{"cod": (5, 20)}``. Any statistic
        may have one, and None takes one away. The weighted mean ratio has the median
        ratio's unless it is named.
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
        prb, mki, vei, fsd, mdape, within_10, within_20 and weighted_mean_ratio. A
        two-way study has a level for each column in place of `group`, each with its
        "overall". The columns are `n_sales` (after trimming), `n_trimmed`, `value`, its
        interval `low` to `high`, the range `accepted_low` to `accepted_high`, and a
        `verdict`: "pass" if the value is in that range, "inconclusive" if only its
        interval reaches it, or else "fail". The VEI fails only if its two groups' 90%
        intervals are farther apart than the range allows too. By default the MKI, the
        FSD, the MdAPE and the shares have no range and no verdict.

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
    ranges = _ranges(accepted or {})
    members = group_rows(group_table(groups, len(price)))
    records = []
    for rows in members.rows:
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
        for name, value in statistics(ratios).items():
            interval = bounds.get(name, _NO_BOUNDS)
            figures = value, *interval, *ranges.get(name, _NO_BOUNDS)
            verdict = _verdict(*figures) if has_enough_sales else None
            if name == "vei" and verdict in ("fail", "inconclusive"):
                low, high = ranges[name]
                is_proven = vei_gap(ratios) > (high if value > high else -low)
                verdict = "fail" if is_proven else "inconclusive"
            records.append((*counts, *figures, verdict))
    group, statistic = np.divmod(np.arange(len(records)), len(STATISTICS))
    index = pd.MultiIndex(
        levels=[*members.index.levels, STATISTICS],
        codes=[*(codes[group] for codes in members.index.codes), statistic],
        names=[*members.index.names, "statistic"],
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


def _ranges(accepted: Mapping[str, Any]) -> dict[str, tuple[float, float]]:
    """Return the range of each statistic that has one."""
    ranges: dict[str, Any] = {**_ACCEPTED, **accepted}
    ranges.setdefault("weighted_mean_ratio", ranges["median_ratio"])
    for name, ends in accepted.items():
        if name not in STATISTICS:
            raise ValueError(
                f"accepted has the key {name!r}, but the statistics are {STATISTICS}."
            )
        if ends is not None and not _is_range(ends):
            raise ValueError(
                f"accepted[{name!r}] must be two finite numbers, the lower first, or "
                f"None; got {ends!r}."
            )
    return {
        name: (float(ends[0]), float(ends[1]))
        for name, ends in ranges.items()
        if ends is not None
    }


def _is_range(ends: Any) -> bool:
    return (
        isinstance(ends, tuple | list | np.ndarray)
        and [isinstance(end, Real) for end in ends] == [True, True]
        and -np.inf < ends[0] <= ends[1] < np.inf
    )


def _verdict(
    value: float, low: float, high: float, accepted_low: float, accepted_high: float
) -> str | None:
    if np.isnan(value + accepted_low):
        return None
    if accepted_low <= round(value, _VERDICT_DECIMALS) <= accepted_high:
        return "pass"
    return "inconclusive" if low <= accepted_high and high >= accepted_low else "fail"
