"""The market level over time, and its continuation past the last sale.

The level is a time-dummy hedonic index by month, smoothed. For three years past the
last sale it follows `continue_market`. Then its growth is damped (Gardner and McKenzie,
1985): h months later still, it has risen by

    growth * (DAMPING + DAMPING**2 + ... + DAMPING**h)
"""

from typing import TypedDict

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter
from scipy.sparse import csc_array

from skhouse._core._continuation import continue_market
from skhouse._core._robust import MAD_TO_STD
from skhouse._core._smoothing import NormalEquations, smooth_levels

DAYS_PER_MONTH = 365.25 / 12
DAMPING = 0.95  # The share of its growth that a month hands on to the next.
_FORECAST_MONTHS = 36
_SALES_PER_GROUP = 20  # Months are joined until a group has about this many sales.
_PENALTIES = np.logspace(0, 7, 15)
_RIDGE_PER_SALE = 1e-3
ENOUGH_SALES = 10  # Fewer may be slips of the date, and say little of a market.
_STRAY_DAYS, _MIN_STRAY_DAYS = 3 * 365, 75
_STRAY_FACTOR = 2.5
_MIN_BATCH = 5
_OUTLIER_DEVIATIONS = 4
_THIN_MONTH = 30  # In a month with fewer sales, one wild price could move the level.


class Outlook(TypedDict):
    """The months that follow the last sale, and what they were forecast from."""

    levels: np.ndarray
    std: np.ndarray
    history: np.ndarray  # Rows of days, unsmoothed levels and their variances.
    unit: float  # A change of 100% on the levels' scale.


class Trend(TypedDict):
    """A level per month up to `last_day`, any outlook, and the growth that follows."""

    first_day: float
    last_day: float
    levels: np.ndarray
    outlook: Outlook | None
    growth: float


def fit_trend(
    days: np.ndarray,
    features: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    *,
    in_logs: bool = True,
) -> Trend:
    """Estimate the level of like homes by month; its mean over the sales is 0.

    `days` are finite, and `features` are scaled and do not include the date.
    """
    last_day = float(days.max())
    month = np.rint((days - last_day) / DAYS_PER_MONTH).astype(int)
    month -= month.min()
    residual = target - features @ within_period_slopes(month, features, target, weight)
    if (is_thin := (np.bincount(month) < _THIN_MONTH)[month]).any():
        residual = np.where(is_thin, _winsorised(residual, days), residual)
    residual = residual - np.average(residual, weights=weight)
    levels = _monthly_levels(month, residual, weight)
    levels -= np.average(levels[month], weights=weight)
    history = _history(days, month, residual, weight, levels)
    # Log prices have a deviation of about a half. A signed target has no other scale.
    unit = 1.0 if in_logs else 2 * np.sqrt(np.cov(target, aweights=weight, ddof=0))
    return continued_trend(days.min(), last_day, levels, history, float(unit) or 1.0)


def continued_trend(
    first_day: float,
    last_day: float,
    levels: np.ndarray,
    history: np.ndarray,
    unit: float,
) -> Trend:
    """Return the trend of these monthly levels, with an outlook from `history`."""
    days, unsmoothed, variances = history
    months, later = (days - last_day) / DAYS_PER_MONTH, np.arange(_FORECAST_MONTHS) + 1
    ahead, std = continue_market(months, unsmoothed, variances, later, unit)
    return Trend(
        first_day=float(first_day),
        last_day=float(last_day),
        levels=levels,
        outlook=Outlook(levels=ahead, std=std, history=history, unit=unit),
        growth=float(ahead[-1] - ahead[-13]) / 12,  # A whole year's has no season.
    )


def market_level(trend: Trend, days: np.ndarray) -> np.ndarray:
    """Return the level on each day: flat before the first, the last one's for NaN."""
    months = np.nan_to_num((days - trend["last_day"]) / DAYS_PER_MONTH)
    ahead = np.empty(0) if trend["outlook"] is None else trend["outlook"]["levels"]
    known = np.arange(1 - len(trend["levels"]), 1 + len(ahead))
    level = np.interp(months, known, np.append(trend["levels"], ahead))
    beyond = np.maximum(months - len(ahead), 0)
    return level + trend["growth"] * (DAMPING * (1 - DAMPING**beyond) / (1 - DAMPING))


def level_when_sold(trend: Trend, days: np.ndarray) -> np.ndarray:
    """Return past sales' levels; 0 for an undated one, which may be of any time."""
    return np.where(np.isnan(days), 0, market_level(trend, days))


def training_period(trend: Trend) -> tuple[float, float]:
    return trend["first_day"], trend["last_day"]


def clip_to_period(days: np.ndarray, period: tuple[float, float]) -> np.ndarray:
    """Keep dates within a period, past which the trend takes over; NaN is its end."""
    return np.fmax(np.fmin(days, period[1]), period[0])


def without_stray_dates(days: np.ndarray) -> np.ndarray:
    """Turn into NaN the few dates far from all others: placeholders and slips.

    One sale typed two years late would otherwise be "the last training date". Up to a
    twentieth of the dates are strays past a gap of years. Fewer than ten are strays
    past any gap much longer than those between the other sales, unless five
    or more lie close together.
    """
    known = np.sort(days[np.isfinite(days)])
    if known.size < 3:
        return days
    gaps, few = np.diff(known), max(1, known.size // 20)
    n_beyond = np.minimum(np.arange(1, known.size), np.arange(known.size - 1, 0, -1))
    span = known[-1 - few] - known[few]
    is_break = (n_beyond <= few) & (gaps > max(span, _STRAY_DAYS))
    if known.size >= 2 * ENOUGH_SALES:
        is_end = n_beyond <= min(few, ENOUGH_SALES - 1)
        inner = gaps[~is_end]
        # Dates rounded to months or years have long gaps, and few of them.
        usual = np.quantile(inner[inner > 0], 0.99) if inner.any() else np.inf
        # Slips scatter, but the sales of a new batch lie close together.
        is_late = np.arange(1, known.size) > known.size / 2
        spread = np.where(is_late, known[-1] - known[1:], known[:-1] - known[0])
        is_batch = (n_beyond >= _MIN_BATCH) & (spread > 0) & (spread < gaps / 4)
        is_long = gaps > max(_STRAY_FACTOR * usual, _MIN_STRAY_DAYS)
        is_break |= is_end & is_long & ~is_batch
    breaks = np.flatnonzero(is_break)
    start = known[breaks[breaks < known.size / 2 - 0.5] + 1].max(initial=known[0])
    end = known[breaks[breaks >= known.size / 2 - 0.5]].min(initial=known[-1])
    return np.where((days >= start) & (days <= end), days, np.nan)


def within_period_slopes(
    month: np.ndarray, features: np.ndarray, target: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """Regress on differences between homes sold in the same group of months.

    A column that moves with time, such as a year of sale or the years left on a
    lease, can then take nothing from the trend.
    """
    counts = np.bincount(month)
    sales_before = (counts.cumsum() - counts)[month]
    group = pd.factorize(sales_before // _SALES_PER_GROUP)[0]
    n = len(month)
    members = csc_array((weight, group, np.arange(n + 1)))
    table = np.column_stack([features, target])
    table -= ((members @ table) / members.sum(axis=1)[:, None])[group]
    table *= np.sqrt(weight)[:, None]
    ridge = (1 + _RIDGE_PER_SALE * n) * np.eye(min(features.shape))
    if n < features.shape[1]:  # The same slopes, from the smaller of two matrices.
        rows = table[:, :-1]
        return rows.T @ np.linalg.solve(rows @ rows.T + ridge, table[:, -1])
    moments = table.T @ table
    return np.linalg.solve(moments[:-1, :-1] + ridge, moments[:-1, -1])


def _history(
    days: np.ndarray,
    month: np.ndarray,
    residual: np.ndarray,
    weight: np.ndarray,
    levels: np.ndarray,
) -> np.ndarray:
    """Return the mean day, mean residual and its variance, per month with sales."""
    noise = np.cov(residual - levels[month], aweights=weight, ddof=0)
    noise *= len(month) / max(len(month) - 2, 1e-3)
    mass = np.bincount(month, weight)
    share = weight / mass[month]
    columns = days, residual, noise * share
    return np.array([np.bincount(month, share * x)[mass > 0] for x in columns])


def _winsorised(residual: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Pull in the residuals that lie far from the median of the sales nearest in time.

    It then takes `ENOUGH_SALES` to show a jump, however even the market is.
    """
    order, median = np.argsort(days, kind="stable"), np.empty_like(residual)
    size = min(2 * ENOUGH_SALES + 1, len(residual))
    median[order] = median_filter(residual[order], size, mode="reflect")
    std = max(MAD_TO_STD * np.median(np.abs(residual - median)), residual.std() / 10)
    limit = _OUTLIER_DEVIATIONS * std
    return np.clip(residual, median - limit, median + limit)


def _monthly_levels(
    month: np.ndarray, residual: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    mass, total = np.bincount(month, weight), np.bincount(month, weight * residual)
    bands = np.vstack([np.zeros((2, len(mass))), mass])
    equations = NormalEquations(bands, total, weight @ residual**2, len(month) - 1)
    return smooth_levels(equations, len(mass), DAMPING, _PENALTIES).levels
