"""The market level over time, and its damped continuation past the last sale."""

from typing import NamedTuple, TypedDict

import numpy as np
import pandas as pd
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.sparse import csc_array

DAYS_PER_MONTH = 365.25 / 12
DAMPING = 0.95  # The share of its growth that a month hands on to the next.
_RECENT_MONTHS = 24
_SEASON_MONTHS = 4  # A rise over so short a span counts half.
_SALES_PER_SPELL = 20


class Trend(TypedDict):
    """A level per month up to `last_day`, and the growth per month that follows."""

    first_day: float
    last_day: float
    levels: np.ndarray
    growth: float


class Evidence(NamedTuple):
    """The normal equations of one or more runs of levels, laid end to end."""

    bands: np.ndarray  # X'WX in SciPy's upper banded form, with 3 rows or more.
    total: np.ndarray  # X'Wy.
    squares: float  # y'Wy.
    freedom: int  # Observations, less the constants that they must also settle.


class Smoothed(NamedTuple):
    levels: np.ndarray
    factor: np.ndarray  # Banded Cholesky factor of noise variance over covariance.


def fit_trend(
    days: np.ndarray, features: np.ndarray, target: np.ndarray, weight: np.ndarray
) -> Trend:
    """Estimate the level of like homes by month; its mean over the sales is 0.

    `days` are finite, and `features` are scaled and do not include the date.
    """
    last_day = float(days.max())
    month = np.rint((days - last_day) / DAYS_PER_MONTH).astype(int)
    month -= month.min()
    residual = target - features @ quality_slopes(month, features, target, weight)
    levels = _monthly_levels(month, residual, weight)
    levels -= np.average(levels[month], weights=weight)
    return Trend(
        first_day=float(days.min()),
        last_day=last_day,
        levels=levels,
        growth=_growth(levels, month, residual, weight),
    )


def recent_growth(levels: np.ndarray) -> float:
    """Return the slope of the last monthly levels, less what may be a season's."""
    span = min(len(levels) - 1, _RECENT_MONTHS)
    slope = np.polyfit(range(span + 1), levels[-span - 1 :], 1)[0] if span else 0
    return float(slope * span**2 / (span**2 + _SEASON_MONTHS**2))


def market_level(trend: Trend, days: np.ndarray) -> np.ndarray:
    """Return the level on each day: flat before the first, the last one's for NaN."""
    months = np.nan_to_num((days - trend["last_day"]) / DAYS_PER_MONTH)
    known = np.arange(1 - len(trend["levels"]), 1)
    damped_months = DAMPING * (1 - DAMPING ** np.maximum(months, 0)) / (1 - DAMPING)
    return np.interp(months, known, trend["levels"]) + trend["growth"] * damped_months


def level_when_sold(trend: Trend, days: np.ndarray) -> np.ndarray:
    """Return past sales' levels; 0 for an undated one, which may be of any time."""
    return np.where(np.isnan(days), 0, market_level(trend, days))


def held_within(trend: Trend, days: np.ndarray) -> np.ndarray:
    """Keep dates within the training period; past it, the trend takes over."""
    return np.fmax(np.fmin(days, trend["last_day"]), trend["first_day"])


def without_stray_dates(days: np.ndarray) -> np.ndarray:
    """Turn into NaN the few dates far from all others: placeholders and slips.

    One sale typed as 2204 would otherwise be "the last training date".
    """
    known = np.sort(days[np.isfinite(days)])
    if known.size < 3:
        return days
    few = max(1, known.size // 20)
    first, last = known[few], known[-1 - few]
    breaks = np.flatnonzero(np.diff(known) > max(last - first, 3 * 365))
    start = known[breaks[breaks < few] + 1].max(initial=known[0])
    end = known[breaks[breaks >= known.size - 1 - few]].min(initial=known[-1])
    return np.where((days >= start) & (days <= end), days, np.nan)


def quality_slopes(
    month: np.ndarray, features: np.ndarray, target: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """Regress on differences between homes sold in the same spell of months.

    A column that moves with time, such as a year of sale or the years left on a
    lease, can then take nothing from the trend.
    """
    counts = np.bincount(month)
    sales_before = (counts.cumsum() - counts)[month]
    spell = pd.factorize(sales_before // _SALES_PER_SPELL)[0]
    n = len(month)
    members = csc_array((weight, spell, np.arange(n + 1)))
    table = np.column_stack([features, target])
    table -= ((members @ table) / members.sum(axis=1)[:, None])[spell]
    table *= np.sqrt(weight)[:, None]
    ridge = (1 + 1e-3 * n) * np.eye(min(features.shape))
    if n < features.shape[1]:  # The same slopes, from the smaller of two matrices.
        rows = table[:, :-1]
        return rows.T @ np.linalg.solve(rows @ rows.T + ridge, table[:, -1])
    moments = table.T @ table
    return np.linalg.solve(moments[:-1, :-1] + ridge, moments[:-1, -1])


def smooth_levels(
    evidence: Evidence, n_periods: int, damping: float, stiffnesses: np.ndarray
) -> Smoothed:
    """Smooth runs of `n_periods` levels with the likeliest of the `stiffnesses`.

    The prior is that growth fades by `damping` each period and takes a random step,
    so a steady rise carries on to the last period instead of flattening there.
    """
    n_runs = len(evidence.total) // n_periods
    roughness = np.tile(_roughness_bands(n_periods, damping), n_runs)
    unsmoothed = np.asfortranarray(evidence.bands)  # Or LAPACK would copy it twice.

    def fit(place: int) -> tuple[float, int, Smoothed]:
        stiffness = stiffnesses[place]
        bands = unsmoothed.copy(order="F")
        bands[-3:] += stiffness * roughness
        factor = cholesky_banded(bands, overwrite_ab=True, check_finite=False)
        levels = cho_solve_banded((factor, False), evidence.total, check_finite=False)
        misfit = evidence.squares - evidence.total @ levels
        deviance = (
            evidence.freedom * np.log(max(misfit, 1e-12 * evidence.squares, 1e-300))
            + 2 * np.log(factor[-1]).sum()
            - n_runs * (n_periods - 1) * np.log(stiffness)
        )
        return deviance, place, Smoothed(levels, factor)

    # The deviance is smooth: try every fourth stiffness, then close in on the best.
    last = len(stiffnesses) - 1
    tried = {*range(0, last, 4), last}
    best = min(map(fit, sorted(tried)))
    for step in 2, 1:
        near = {max(best[1] - step, 0), min(best[1] + step, last)} - tried
        best = min([best, *map(fit, near)])
        tried |= near
    return best[2]


def _growth(
    levels: np.ndarray, month: np.ndarray, residual: np.ndarray, weight: np.ndarray
) -> float:
    """Return the recent growth, less what may be the noise of few sales."""
    slope = recent_growth(levels)
    if slope == 0:
        return 0.0
    noise = np.cov(residual - levels[month], aweights=weight, ddof=0)
    noise *= len(month) / max(len(month) - 2, 1e-3)
    # The smoothing draws on earlier sales too.
    used = month >= len(levels) - 1 - 2 * _RECENT_MONTHS
    leverage = weight[used].sum() * np.cov(month[used], aweights=weight[used], ddof=0)
    proven = max(0, 1 - 2 * noise / max(leverage * slope**2, 1e-300))
    return float(slope * proven)


def _monthly_levels(
    month: np.ndarray, residual: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    residual = residual - np.average(residual, weights=weight)
    mass, total = np.bincount(month, weight), np.bincount(month, weight * residual)
    bands = np.vstack([np.zeros((2, len(mass))), mass])
    evidence = Evidence(bands, total, weight @ residual**2, len(month) - 1)
    return smooth_levels(evidence, len(mass), DAMPING, np.logspace(0, 7, 15)).levels


def _roughness_bands(n_periods: int, damping: float) -> np.ndarray:
    """Return the prior's precision matrix in SciPy's upper banded form."""
    bands = np.zeros((3, n_periods))
    if n_periods == 1:
        return bands
    step = [damping, -1 - damping, 1]  # Growth less the damped growth before it.
    for i in range(3):
        for j in range(i, 3):
            bands[2 - (j - i), j : n_periods - 2 + j] += step[i] * step[j]
    first_growth = 1 - damping**2
    bands[2, :2] += first_growth
    bands[1, 1] -= first_growth
    return bands
