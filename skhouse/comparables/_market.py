"""The market outside the training period: how far it may stray, and where it went.

The level's departure from the continued trend is a random walk with an unknown drift.
After m months its variance is ``_MONTHLY_STEP**2 * m + _GROWTH_ERROR**2 * m**2``. New
sales update it by Gaussian process regression, under a prior twice that wide.
"""

import numpy as np

from skhouse._core import (
    DAYS_PER_MONTH,
    ENOUGH_SALES,
    Homes,
    TargetScale,
    Trend,
    level_when_sold,
    market_level,
    recent_growth,
    training_period,
)

# No held-out sale can show these. In log price: a random step each month, and a
# lasting error in the monthly growth.
_MONTHLY_STEP = 0.008
_GROWTH_ERROR = 0.003
_MAX_STD = 0.5
_PRIOR_WIDENING = 2  # For new sales, so that even a crash is followed.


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
        """Return how far the level may be from its trend: 4.5% after a year."""
        months = np.abs(self.months_outside(days))
        std = np.hypot(_MONTHLY_STEP * np.sqrt(months), _GROWTH_ERROR * months)
        return np.minimum(std, _MAX_STD) * (1 if self._in_logs else np.abs(prices))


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
    known = training_period(trend)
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
    dual_weights = np.linalg.solve(
        unit**2 * _covariance(when, when) + np.diag(1 / group_precision), means
    )

    n_months = int(np.rint((last_day - first_day) / DAYS_PER_MONTH))
    grid = last_day - DAYS_PER_MONTH * np.arange(n_months, -1, -1)
    levels = (
        market_level(trend, grid)
        + unit**2 * _covariance(_months_outside(grid, known), when) @ dual_weights
    )
    growth = recent_growth(levels) if last_day > known[1] else trend["growth"]
    return Trend(
        first_day=float(first_day),
        last_day=float(last_day),
        levels=levels,
        growth=growth,
    )


def _covariance(months: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Straying before the training period has nothing to do with straying after it."""
    product = np.outer(months, others)
    shared = np.minimum.outer(np.abs(months), np.abs(others))
    variance = _MONTHLY_STEP**2 * shared + _GROWTH_ERROR**2 * product
    return _PRIOR_WIDENING**2 * (product > 0) * variance
