"""The market outside the training period: how far it may stray, and where it went.

New sales bend the continued trend by Gaussian process regression. The level's departure
from it is a random walk with an unknown drift: after m months its variance is a
multiple of ``_MONTHLY_STEP**2 * m + _GROWTH_ERROR**2 * m**2``. The multiple grows if
the sales show a market that has moved by far more than that.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from skhouse._core import (
    DAYS_PER_MONTH,
    ENOUGH_SALES,
    Homes,
    TargetScale,
    Trend,
    continued_trend,
    level_when_sold,
    market_level,
    training_period,
)

# In log price: a random step each month, and a lasting error in the monthly growth.
_MONTHLY_STEP = 0.008
_GROWTH_ERROR = 0.003
_MAX_STD = 0.5
# Factors on those two for new sales, with their prior odds. The first follows a crash.
_WIDENINGS = {2: 1, 8: 0.02, 32: 0.02}
# A trend that was saved without an outlook continues the slope of this span.
_RECENT_MONTHS = 24
_SEASON_MONTHS = 4  # A rise over so short a span counts half.


class Market:
    """A target scale's view of dates. Without a trend, every date is the same."""

    def __init__(self, target_scale: TargetScale) -> None:
        self._trend, self._in_logs = target_scale.trend, target_scale.in_logs
        self._period = (
            (0.0, 0.0) if self._trend is None else training_period(self._trend)
        )
        self.last_day = self._period[1]

    def sale_days(self, homes: Homes) -> np.ndarray:
        """Return the homes' dates, NaN where there is none."""
        if self._trend is None or homes.days is None:
            return np.full(len(homes.values), np.nan)
        return homes.days.copy()

    def valuation_days(self, homes: Homes) -> np.ndarray:
        """Return the dates on which to value homes: without one, the last known."""
        return np.nan_to_num(self.sale_days(homes), nan=self.last_day)

    def level(self, days: np.ndarray) -> np.ndarray:
        """Return the market's level; for an undated sale, its mean of 0."""
        if self._trend is None:
            return np.zeros(days.shape)
        return level_when_sold(self._trend, days)

    def months_outside(self, days: np.ndarray) -> np.ndarray:
        return _months_outside(days, self._period)

    def level_std(self, days: np.ndarray, prices: np.ndarray) -> np.ndarray:
        """Return how far the level may be from its trend; 0 among the sales."""
        months = np.abs(self.months_outside(days))
        if self._trend is None or (outlook := self._trend["outlook"]) is None:
            std = np.hypot(_MONTHLY_STEP * np.sqrt(months), _GROWTH_ERROR * months)
            return np.minimum(std, _MAX_STD) * (1 if self._in_logs else np.abs(prices))
        known = np.maximum.accumulate(np.append(0, outlook["std"]))
        std = np.interp(months, np.arange(len(known)), known)
        std *= np.maximum(months / len(outlook["std"]), 1)
        return np.minimum(std, max(_MAX_STD * outlook["unit"], known[-1]))


def _months_outside(days: np.ndarray, known: tuple[float, float]) -> np.ndarray:
    """Return the months since the last `known` day or, negative, before the first."""
    return (days - np.clip(days, *known)) / DAYS_PER_MONTH


def updated_trend(
    trend: Trend,
    days: np.ndarray,
    residual: np.ndarray,
    precision: np.ndarray,
    unit: float,
) -> Trend:
    """Extend `trend` over the new sales that lie outside it, and bend it to them.

    Each sale's `residual` is its error under `trend`, and `precision` is one over the
    variance of that. `unit` is a change of 100% on their scale.
    """
    known, outlook = training_period(trend), trend["outlook"]
    # The mean of a signed target may be next to 0.
    unit = max(unit, 1e-12 if outlook is None else outlook["unit"])
    new = (precision > 0) & ((days < known[0]) | (days > known[1]))
    ordered = np.sort(days[new])
    if len(ordered) < ENOUGH_SALES:
        return trend
    first_day = min(known[0], ordered[ENOUGH_SALES - 1])
    last_day = max(known[1], ordered[-ENOUGH_SALES])

    # Group by month, and place each group at its sales' mean date.
    months, precision = _months_outside(days[new], known), precision[new].astype(float)
    group = np.unique(np.ceil(months) - (months < 0), return_inverse=True)[1]
    group_precision = np.bincount(group, precision)
    when = np.bincount(group, precision * months) / group_precision
    means = np.bincount(group, precision * residual[new]) / group_precision
    dual_weights = _dual_weights(when, means / unit, group_precision * unit**2)

    n_months = int(np.rint((last_day - first_day) / DAYS_PER_MONTH))
    grid = last_day - DAYS_PER_MONTH * np.arange(n_months, -1, -1)
    levels = (
        market_level(trend, grid)
        + unit * _covariance(_months_outside(grid, known), when) @ dual_weights
    )
    moved = trend.copy()
    moved["first_day"], moved["last_day"] = float(first_day), float(last_day)
    moved["levels"] = levels
    if last_day == known[1]:
        return moved
    if outlook is None:
        moved["growth"] = _recent_growth(levels)
        return moved
    day = known[1] + DAYS_PER_MONTH * when
    history = np.array([day, market_level(trend, day) + means, 1 / group_precision])
    # One or two sales far past the others may be slips of the date.
    history = history[:, (when > 0) & (day < ordered[-3] + DAYS_PER_MONTH)]
    history = np.hstack([outlook["history"], history])
    return continued_trend(first_day, last_day, levels, history, outlook["unit"])


def _dual_weights(
    months: np.ndarray, departures: np.ndarray, precision: np.ndarray
) -> np.ndarray:
    """Return the weights on `_covariance`, under the likeliest of the widenings."""

    def fit(widening: int) -> tuple[float, np.ndarray]:
        covariance = widening**2 * _covariance(months, months) + np.diag(1 / precision)
        factor = cho_factor(covariance)
        solved = cho_solve(factor, departures)
        cost = departures @ solved / 2 + np.log(factor[0].diagonal()).sum()
        return cost - np.log(_WIDENINGS[widening]), widening**2 * solved

    return min(map(fit, _WIDENINGS), key=lambda found: found[0])[1]


def _recent_growth(levels: np.ndarray) -> float:
    """Return the slope of the last monthly levels, less what may be a season's."""
    span = min(len(levels) - 1, _RECENT_MONTHS)
    slope = np.polyfit(range(span + 1), levels[-span - 1 :], 1)[0] if span else 0
    return float(slope * span**2 / (span**2 + _SEASON_MONTHS**2))


def _covariance(months: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Straying before the training period has nothing to do with straying after it."""
    product = np.outer(months, others)
    shared = np.minimum.outer(np.abs(months), np.abs(others))
    variance = _MONTHLY_STEP**2 * shared + _GROWTH_ERROR**2 * product
    return (product > 0) * variance
