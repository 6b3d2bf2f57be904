"""Smooth a price level over time, by as much as the sales call for.

This is penalised least squares, as in the Whittaker-Henderson smoother. With growth
``g[t] = level[t] - level[t - 1]``, the levels minimise

    sum(weight * (y - level)**2) + penalty * sum((g[t] - damping * g[t - 1])**2)

The penalty is chosen by restricted maximum likelihood. All matrices are banded.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded


class NormalEquations(NamedTuple):
    """The normal equations of one or more series of levels, laid end to end."""

    bands: np.ndarray  # X'WX in SciPy's upper banded form, with 3 rows or more.
    total: np.ndarray  # X'Wy.
    squares: float  # y'Wy.
    # Observations, less the constants that they must also settle.
    degrees_of_freedom: int


class Smoothed(NamedTuple):
    levels: np.ndarray
    factor: np.ndarray  # Banded Cholesky factor of noise variance over covariance.


def smooth_levels(
    equations: NormalEquations, n_periods: int, damping: float, penalties: np.ndarray
) -> Smoothed:
    """Smooth series of `n_periods` levels with the likeliest of the `penalties`.

    The prior is that growth fades by `damping` each period and takes a random step,
    so a steady rise carries on to the last period instead of flattening there.
    """
    n_series = len(equations.total) // n_periods
    roughness = np.tile(_roughness_bands(n_periods, damping), n_series)
    unsmoothed = np.asfortranarray(equations.bands)  # Or LAPACK would copy it twice.

    def fit(place: int) -> tuple[float, int, Smoothed]:
        penalty = penalties[place]
        bands = unsmoothed.copy(order="F")
        bands[-3:] += penalty * roughness
        factor = cholesky_banded(bands, overwrite_ab=True, check_finite=False)
        levels = cho_solve_banded((factor, False), equations.total, check_finite=False)
        residual_squares = equations.squares - equations.total @ levels
        deviance = (
            equations.degrees_of_freedom
            * np.log(max(residual_squares, 1e-12 * equations.squares, 1e-300))
            + 2 * np.log(factor[-1]).sum()
            - n_series * (n_periods - 1) * np.log(penalty)
        )
        return deviance, place, Smoothed(levels, factor)

    # The deviance is smooth: try every fourth penalty, then close in on the best.
    last = len(penalties) - 1
    tried = {*range(0, last, 4), last}
    best = min(map(fit, sorted(tried)))
    for step in 2, 1:
        near = {max(best[1] - step, 0), min(best[1] + step, last)} - tried
        best = min([best, *map(fit, near)])
        tried |= near
    return best[2]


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
