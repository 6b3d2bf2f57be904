"""Damped-trend exponential smoothing of growth, with a season that may drift.

This is Holt's method with damping (Gardner and McKenzie, 1985), on the log index less
its season. With the one-step error e:

    level = last level + damping * trend + level gain * e
    trend = damping * trend + level gain * trend gain * e
"""

from collections.abc import Iterator
from typing import Any, TypedDict

import numpy as np

_SEASON_HALF_LIFE = 3  # Years.
_FIT_HALF_LIFE = 5
_LEVEL_GAINS = [0.1, 0.2, 0.35, 0.5, 0.7, 0.85, 1]
_TREND_GAINS = [0, 0.03, 0.1, 0.2, 0.4, 0.7, 1]
_DAMPINGS = [0.8, 0.87, 0.92, 0.95, 0.98, 0.995]


class Smoothing(TypedDict):
    season: np.ndarray  # Its part of each period's growth, and of one more year's.
    per_year: int
    settings: np.ndarray  # Level gain, trend gain and damping.


def fit_smoothing(growth: np.ndarray, per_year: int) -> Smoothing:
    """Choose the settings with the least squared error one period ahead."""
    season = _season(growth, per_year)
    grid = np.reshape(np.meshgrid(_LEVEL_GAINS, _TREND_GAINS, _DAMPINGS), (3, -1))
    errors = [error for error, _ in _run(growth - season[: len(growth)], grid)]
    best = np.square(errors).sum(axis=0).argmin()
    return Smoothing(season=season, per_year=per_year, settings=grid[:, best].copy())


def smoothed_growth(
    model: Smoothing, growth: np.ndarray, origins: np.ndarray, horizon: int
) -> np.ndarray:
    """Forecast from the first `origins` values of `growth`: (n_origins, horizon)."""
    year = model["season"][-model["per_year"] :]
    season = np.append(model["season"], np.resize(year, len(growth) + horizon))
    states = list(_run(growth - season[: len(growth)], model["settings"].tolist()))
    error, trend = np.array(states)[origins - 1].T
    level_gain, _, damping = model["settings"]
    path = np.outer(trend, damping ** np.arange(1, horizon + 1))
    path[:, 0] += (level_gain - 1) * error
    return path + season[origins[:, None] + np.arange(horizon)]


def _run(growth: np.ndarray, settings: Any) -> Iterator[tuple]:
    """Yield each period's error and trend, for any number of settings at once."""
    level_gain, trend_gain, damping = settings
    noise, gain = 1 - level_gain, level_gain * trend_gain
    error, trend = 0.0, float(growth[:12].mean())
    for value in growth.tolist():
        trend = damping * trend
        error = value - trend + noise * error
        trend = trend + gain * error
        yield error, trend


def _season(growth: np.ndarray, per_year: int) -> np.ndarray:
    """Average each period's seasonal part over nearby years, as far as they agree."""
    n, half = len(growth), per_year // 2
    if per_year == 1 or n < 2 * per_year + 2:
        return np.zeros(n + per_year)
    year = np.r_[0.5, np.ones(per_year - 1), 0.5] / per_year
    seasonal_part = growth[half:-half] - np.convolve(growth, year, "valid")
    known, years = np.arange(half, n - half), np.arange(n // per_year + 2)
    year_weights = 0.5 ** (np.abs(years[:, None] - years) / _SEASON_HALF_LIFE)
    table = np.zeros((2, len(years) * per_year))
    table[0, known], table[1, known] = seasonal_part, 1
    total, mass = (year_weights @ table.reshape(2, -1, per_year)).reshape(2, -1)
    season = (total / mass)[: n + per_year]
    # Shrink the season by how well the other years predict each seasonal part.
    predicted = (total[known] - seasonal_part) / np.maximum(mass[known] - 1, 1e-9)
    recent = predicted * 0.5 ** ((n - known) / per_year / _FIT_HALF_LIFE)
    return season * np.clip(
        recent @ seasonal_part / max(recent @ predicted, 1e-300), 0, 1
    )
