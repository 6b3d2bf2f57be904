"""Continue a market's level past what is known of it, and say how far it may stray.

This is a structural time series model (Harvey, 1989), solved as a Gaussian process:

    level = steady growth + growth that fades + season + random walk + noise

Each part has a few possible sizes. The forecasts under all their combinations are
averaged by posterior probability, so the market's own history decides how much of its
growth is continued, and how wide the risk is. statsmodels' `UnobservedComponents` fits
one size per part, and takes neither uneven dates nor a variance per level.
"""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.special import softmax

_MAX_LEVELS = 72  # Earlier ones cost time, and tell of another market.
_FADING_MONTHS = 14
_SEASON_MONTHS = 500  # A season changes its shape over about so long.
# Per part, each standard deviation in log price, with its prior odds.
_SIZES: list[dict[float, float]] = [
    {0.002: 1, 0.03: 0.1},  # Steady growth, per month.
    {0.002: 1, 0.004: 1, 0.009: 1, 0.03: 0.05},  # Growth that fades, per month.
    {0.001: 1, 0.012: 1},  # The season.
    {0.002: 1, 0.04: 0.01},  # A month's random step. The larger one allows for jumps.
    {0.002: 1, 0.012: 0.5},  # Noise that the given variances leave out.
]
_MIN_WEIGHT = 1e-4  # A less probable combination is left out.
_INFLATION_RISK = 0.2  # As a share of the forecast change, however steady it has been.


class Continuation(NamedTuple):
    levels: np.ndarray
    std: np.ndarray


def continue_market(
    months: np.ndarray,
    levels: np.ndarray,
    variances: np.ndarray,
    later: np.ndarray,
    unit: float = 1.0,
) -> Continuation:
    """Forecast the level in the `later` months from unsmoothed `levels`.

    `months` ascend, at any intervals. `variances` are those of the levels' sampling
    errors, and `unit` is a change of 100% on their scale.
    """
    recent = slice(-_MAX_LEVELS, None)
    months, later = months[recent] - months[-1], later - months[-1]
    changes, sampling = (
        (levels[recent] - levels[-1]) / unit,
        variances[recent] / unit**2,
    )
    among = _covariances(months[:, None], months)
    across, own = _covariances(months[:, None], later), _covariances(later, later)

    fits, evidence = [], []
    for combination in itertools.product(*(part.items() for part in _SIZES)):
        sizes, odds = np.transpose(combination)
        parts, noise = sizes[:-1] ** 2, sizes[-1] ** 2
        # The 1 stands for a constant, of which next to nothing is known.
        covariance = 1 + among @ parts + np.diag(sampling + noise)
        factor = cholesky(covariance, lower=True, check_finite=False)
        shocks = solve_triangular(factor, changes, lower=True, check_finite=False)
        fits.append((parts, factor, shocks))
        evidence.append(
            np.log(odds).sum() - np.log(factor.diagonal()).sum() - shocks @ shocks / 2
        )

    weights, moments = softmax(evidence), []
    is_likely = weights > _MIN_WEIGHT
    for parts, factor, shocks in itertools.compress(fits, is_likely):
        gains = solve_triangular(factor, 1 + across @ parts, lower=True)
        mean = shocks @ gains
        moments.append([mean, mean**2 + 1 + own @ parts - (gains**2).sum(axis=0)])
    mean, square = np.average(moments, axis=0, weights=weights[is_likely])
    std = np.sqrt(square - mean**2 + (_INFLATION_RISK * mean) ** 2)
    return Continuation(levels[-1] + unit * mean, unit * std)


def _covariances(months: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return, along a last axis, each part's covariance of changes since month 0."""
    return _variograms(months) + _variograms(others) - _variograms(months - others)


def _variograms(months: np.ndarray) -> np.ndarray:
    """Return half the variance of each part's change over so long, at a size of 1."""
    months = np.abs(months)
    fading, angle = months / _FADING_MONTHS, months * np.pi / 6
    season = 0.9 * np.cos(angle) + 0.1 * np.cos(2 * angle)
    return np.stack(
        [
            months**2 / 2,
            _FADING_MONTHS**2 * (fading + np.expm1(-fading)),
            1 - season * np.exp(-months / _SEASON_MONTHS),
            months / 2,
        ],
        axis=-1,
    )
