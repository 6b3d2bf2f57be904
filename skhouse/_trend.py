"""The market level over time, and its damped continuation past the last sale."""

from typing import TypedDict

import numpy as np
import pandas as pd
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.sparse import csc_array

DAYS_PER_MONTH = 365.25 / 12
DAMPING = 0.95  # The share of its growth that a month hands on to the next.
_RECENT_MONTHS = 24
_SALES_PER_SPELL = 20


class Trend(TypedDict):
    """A level per month up to `last_day`, and the growth per month that follows."""

    first_day: float
    last_day: float
    levels: np.ndarray
    growth: float


def fit_trend(
    days: np.ndarray, features: np.ndarray, target: np.ndarray, weight: np.ndarray
) -> Trend:
    """Estimate the level of like homes by month; its mean over the sales is 0.

    `days` are finite, and `features` are scaled and do not include the date.
    """
    last_day = float(days.max())
    month = np.rint((days - last_day) / DAYS_PER_MONTH).astype(int)
    month -= month.min()
    residual = target - features @ _quality_slopes(month, features, target, weight)
    levels = _smooth_levels(month, residual, weight)
    levels -= np.average(levels[month], weights=weight)
    recent = levels[-_RECENT_MONTHS - 1 :]
    growth = np.polyfit(np.arange(len(recent)), recent, 1)[0] if len(recent) > 1 else 0
    return Trend(
        first_day=float(days.min()),
        last_day=last_day,
        levels=levels,
        growth=float(growth),
    )


def market_level(trend: Trend, days: np.ndarray) -> np.ndarray:
    """Return the level on each day: flat before the first, the last one's for NaN."""
    months = np.nan_to_num((days - trend["last_day"]) / DAYS_PER_MONTH)
    known = np.arange(1 - len(trend["levels"]), 1)
    damped_months = DAMPING * (1 - DAMPING ** np.maximum(months, 0)) / (1 - DAMPING)
    return np.interp(months, known, trend["levels"]) + trend["growth"] * damped_months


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


def _quality_slopes(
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
    moments = table.T @ table
    ridge = (1 + 1e-3 * n) * np.eye(features.shape[1])
    return np.linalg.solve(moments[:-1, :-1] + ridge, moments[:-1, -1])


def _smooth_levels(
    month: np.ndarray, residual: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """Smooth the monthly means as much as the marginal likelihood asks.

    The prior is that growth fades by `DAMPING` each month and takes a random step,
    so a steady rise carries on to the last month instead of flattening there.
    """
    residual = residual - np.average(residual, weights=weight)
    mass, total = np.bincount(month, weight), np.bincount(month, weight * residual)
    squares = weight @ residual**2
    if len(mass) == 1 or squares == 0:
        return np.zeros(len(mass))
    roughness = _roughness_bands(len(mass))
    fits = []
    for stiffness in np.logspace(0, 7, 15):
        bands = stiffness * roughness
        bands[-1] += mass
        factor = cholesky_banded(bands, check_finite=False)
        levels = cho_solve_banded((factor, False), total, check_finite=False)
        misfit = max(squares - total @ levels, 1e-12 * squares)
        deviance = (
            (len(month) - 1) * np.log(misfit)
            + 2 * np.log(factor[-1]).sum()
            - (len(mass) - 1) * np.log(stiffness)
        )
        fits.append((deviance, levels))
    return min(fits, key=lambda fit: fit[0])[1]


def _roughness_bands(n_months: int) -> np.ndarray:
    """Return the prior's precision matrix in SciPy's upper banded form."""
    bands = np.zeros((3, n_months))
    step = [DAMPING, -1 - DAMPING, 1]  # Growth less the damped growth before it.
    for i in range(3):
        for j in range(i, 3):
            bands[2 - (j - i), j : n_months - 2 + j] += step[i] * step[j]
    first_growth = 1 - DAMPING**2
    bands[2, :2] += first_growth
    bands[1, 1] -= first_growth
    return bands
