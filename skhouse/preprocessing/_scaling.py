"""Robust scaling with a smooth clip, the same for any unit and origin of a column.

    z = (x - median) / (1.5 * median of the non-zero |x - median|)
    z = log1p(skew * z) / skew     straightens a long right tail
    z = 3 * arcsinh(z / 3)         shortens both tails

Past the training range, z levels off along a tanh.
"""

from collections.abc import Iterator
from itertools import product
from typing import TypedDict

import numpy as np

_SAMPLE_ROWS = 5_000
_BLOCK_CELLS = 2**14
_TAIL = 3.0  # Beyond about this many spreads, distances grow logarithmically.
_LIMIT = 5.0  # No scaled training range is wider than this on either side.
_OVERSHOOT = 0.5  # How far past the training range a scaled value can go.
_MAD_TO_STD = 1.5  # About the ratio of the two for a normal column.
# Where 1 + skew * z falls below this, the logarithm goes on along its tangent.
_MIN_LOG_ARGUMENT = 0.3


class Scaling(TypedDict):
    """Per column: median, one over the spread, skew, and the range once scaled."""

    centre: np.ndarray
    gain: np.ndarray
    skew: np.ndarray
    low: np.ndarray
    high: np.ndarray


def medians(values: np.ndarray) -> np.ndarray:
    """Return each column's lower median over its known values, 0 if there are none."""
    return _quantile(np.sort(values, axis=0), 0.5)


def fit_scaling(values: np.ndarray) -> Scaling:
    """Learn the scaling of `values`, whose rows must be in shuffled order."""
    extremes = np.array([np.fmin.reduce(values), np.fmax.reduce(values)])
    sample = values[:_SAMPLE_ROWS]
    if len(values) > _SAMPLE_ROWS:  # A rare flag may be absent from the sample.
        sample = np.vstack([sample, extremes])
    ordered = np.sort(sample, axis=0)
    centre = _quantile(ordered, 0.5)
    # Leaving out the zero distances suits flags and mostly-zero areas too.
    distance = np.abs(sample - centre)
    spread = _MAD_TO_STD * medians(np.where(distance > 0, distance, np.nan))
    gain = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-300)
    below = (centre - _quantile(ordered, 0.05)) * gain
    above = (_quantile(ordered, 0.95) - centre) * gain
    # log1p(skew * z) puts those two quantiles equally far from the median.
    skewed = (below > 0) & (above > below)
    skew = np.divide(
        above - below, above * below, out=np.zeros_like(gain), where=skewed
    )
    skew = np.clip(skew, 1e-6, 1)
    low, high = np.clip(_compress(extremes, centre, gain, skew), -_LIMIT, _LIMIT)
    return Scaling(centre=centre, gain=gain, skew=skew, low=low, high=high)


def scale(scaling: Scaling, values: np.ndarray) -> np.ndarray:
    """Return `values` on a common scale, with 0, the median, for a missing one."""
    scaled = np.empty_like(values, dtype=float)
    for rows, columns in _blocks(values):
        block = _compress(
            values[rows, columns],
            scaling["centre"][columns],
            scaling["gain"][columns],
            scaling["skew"][columns],
        )
        low, high = scaling["low"][columns], scaling["high"][columns]
        scaled[rows, columns] = soft_clip(block, low, high, _OVERSHOOT)
    return scaled


def unscale(scaling: Scaling, scaled: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Undo `scale` within the training range; `columns` are those of each value."""
    gain, skew = scaling["gain"][columns], scaling["skew"][columns]
    scaled = np.clip(scaled, scaling["low"][columns], scaling["high"][columns])
    z = _TAIL * np.sinh(scaled / _TAIL)
    held = np.maximum(z, np.log(_MIN_LOG_ARGUMENT) / skew)
    z = np.expm1(skew * held) / skew + (z - held) * _MIN_LOG_ARGUMENT
    distance = np.divide(z, gain, out=np.zeros_like(z), where=gain > 0)
    return scaling["centre"][columns] + distance


def soft_clip(
    values: np.ndarray, low: np.ndarray | float, high: np.ndarray | float, margin: float
) -> np.ndarray:
    """Leave `values` alone within their bounds, and level off `margin` past them."""
    inside = np.minimum(np.maximum(values, low), high)
    past = values - inside
    return inside + margin * np.tanh(past / margin) if past.any() else inside


def _blocks(values: np.ndarray) -> Iterator[tuple[slice, slice]]:
    """Yield the rows and columns of blocks that fit in cache and follow the layout."""
    n_rows, n_columns = values.shape
    height = min(n_rows, _BLOCK_CELLS)
    if not values.flags.f_contiguous:
        height = _BLOCK_CELLS // n_columns
    height = max(height, 1)
    width = max(_BLOCK_CELLS // height, 1)
    for top, left in product(range(0, n_rows, height), range(0, n_columns, width)):
        yield slice(top, top + height), slice(left, left + width)


def scale_slope(scaling: Scaling, values: np.ndarray) -> np.ndarray:
    """Return the derivative of `scale`."""
    centre, gain, skew = scaling["centre"], scaling["gain"], scaling["skew"]
    compressed = _compress(values, centre, gain, skew)
    unskewed = gain / np.maximum(1 + skew * (values - centre) * gain, _MIN_LOG_ARGUMENT)
    clipped = clip_slope(compressed, scaling["low"], scaling["high"], _OVERSHOOT)
    return unskewed / np.cosh(compressed / _TAIL) * clipped


def clip_slope(
    values: np.ndarray, low: np.ndarray | float, high: np.ndarray | float, margin: float
) -> np.ndarray:
    """Return the derivative of `soft_clip`."""
    return 1 - np.tanh((values - np.clip(values, low, high)) / margin) ** 2


def _compress(
    values: np.ndarray, centre: np.ndarray, gain: np.ndarray, skew: np.ndarray
) -> np.ndarray:
    with np.errstate(over="ignore", invalid="ignore"):
        z = np.clip((values - centre) * gain, -1e100, 1e100)
    z[np.isnan(z)] = 0
    held = np.maximum(z, (_MIN_LOG_ARGUMENT - 1) / skew)
    z = np.log1p(skew * held) / skew + (z - held) / _MIN_LOG_ARGUMENT
    return _TAIL * np.arcsinh(z / _TAIL)


def _quantile(ordered: np.ndarray, level: float) -> np.ndarray:
    known = np.count_nonzero(~np.isnan(ordered), axis=0)
    places = (level * np.maximum(known - 1, 0)).astype(int)
    return np.nan_to_num(ordered[places, np.arange(ordered.shape[1])])
