"""The market outside the training period: how far it may stray, and where it went."""

import numpy as np

from skhouse._core import DAYS_PER_MONTH, Trend, market_level, recent_growth

# No held-out sale can show these. In log price: a random step each month, and a
# lasting error in the monthly growth.
_STEP = 0.008
_GROWTH_ERROR = 0.003
_LEAST_SALES = 10  # Fewer may be slips of the date, and say little of a market.


def market_deviation(months: np.ndarray) -> np.ndarray:
    """Return how far the level may be from its trend: 4.5% after a year."""
    return np.minimum(np.hypot(_STEP * np.sqrt(months), _GROWTH_ERROR * months), 0.5)


def months_outside(days: np.ndarray, known: tuple[float, float]) -> np.ndarray:
    """Return the months since the last `known` day or, negative, before the first."""
    return (days - np.clip(days, *known)) / DAYS_PER_MONTH


def moved_trend(
    trend: Trend,
    days: np.ndarray,
    surprise: np.ndarray,
    certainty: np.ndarray,
    unit: float,
) -> Trend:
    """Extend `trend` over the new sales that lie outside it, and bend it to them.

    Each sale's `surprise` is its miss under `trend`, and `certainty` is one over the
    variance of that. `unit` is a change of 100% on their scale.
    """
    known = trend["first_day"], trend["last_day"]
    new = (certainty > 0) & ((days < known[0]) | (days > known[1]))
    ordered = np.sort(days[new])
    if len(ordered) < _LEAST_SALES:
        return trend
    first_day = min(known[0], ordered[_LEAST_SALES - 1])
    last_day = max(known[1], ordered[-_LEAST_SALES])

    # Group by month, and place each group at its sales' mean date.
    months, certainty = months_outside(days[new], known), certainty[new].astype(float)
    group = np.unique(np.ceil(months) - (months < 0), return_inverse=True)[1]
    mass = np.bincount(group, certainty)
    when = np.bincount(group, certainty * months) / mass
    means = np.bincount(group, certainty * surprise[new]) / mass
    pull = np.linalg.solve(unit**2 * _covariance(when, when) + np.diag(1 / mass), means)

    n_months = int(np.rint((last_day - first_day) / DAYS_PER_MONTH))
    grid = last_day - DAYS_PER_MONTH * np.arange(n_months, -1, -1)
    levels = (
        market_level(trend, grid)
        + unit**2 * _covariance(months_outside(grid, known), when) @ pull
    )
    growth = recent_growth(levels) if last_day > known[1] else trend["growth"]
    return Trend(
        first_day=float(first_day),
        last_day=float(last_day),
        levels=levels,
        growth=growth,
    )


def _covariance(months: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Straying before the training period has nothing to do with straying after it.

    The prior is twice as wide as `market_deviation`, so that a crash is followed.
    """
    product = np.outer(months, others)
    shared = np.minimum.outer(np.abs(months), np.abs(others))
    return 4 * (product > 0) * (_STEP**2 * shared + _GROWTH_ERROR**2 * product)
