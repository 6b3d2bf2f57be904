"""An index per area: the market's, plus a smooth departure shrunk toward none."""

from typing import Any

import numpy as np

from skhouse._tables import Cells, read_codes
from skhouse.index._levels import Observations, inverse, outlier_weights, variance_from

_MAX_CELLS = 10**8  # Each area has an equation for every two periods.
_BLOCK_CELLS = 2**16


def read_areas(name: str, cells: Cells, n_periods: int) -> tuple[np.ndarray, list[Any]]:
    """Return each sale's place among the sorted areas, -1 for none, and the areas."""
    codes, labels = read_codes(name, cells)
    if not len(labels):
        raise ValueError(f"Column {name!r} names no area.")
    if len(labels) > (most := _MAX_CELLS // n_periods**2):
        raise ValueError(
            f"Column {name!r} has {len(labels):,} areas, but over these periods an "
            f"index takes at most {most:,}. Use larger areas or a longer freq."
        )
    order = np.argsort(labels)
    return np.append(np.argsort(order), -1)[codes], np.asarray(labels)[order].tolist()


def fit_departures(
    observations: Observations,
    area: np.ndarray,
    base: int,
    damping: float,
    *,
    robust: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the departures and their variances, a column per area, and the weights."""
    n_areas, area = area.max() + 1, area[observations.sales[-1]]
    placed = area >= 0
    design = observations.design.take(placed).by_area(area[placed], n_areas)
    y = (observations.y - observations.design.apply(observations.estimate.levels))[
        placed
    ]
    weight = observations.estimate.weight.copy()
    if robust and placed.any():
        # Judged against the market, a booming area's sales would look like errors.
        start = np.maximum(weight[placed], 0.01)
        weight[placed] = outlier_weights(design, lambda _: y, start, damping)
    levels, factor = design.smooth(y, weight[placed], damping)
    levels = levels.reshape(n_areas, -1).T
    return levels - levels[base], _variances(factor, len(levels), base).T, weight


def _variances(factor: np.ndarray, n_periods: int, base: int) -> np.ndarray:
    step = n_periods * max(1, _BLOCK_CELLS // n_periods**2)
    blocks = np.hsplit(factor, range(step, factor.shape[1], step))
    stacks = (inverse(block, block.shape[1] // n_periods) for block in blocks)
    shape = -1, n_periods, n_periods
    return np.vstack([variance_from(base, stack.reshape(shape)) for stack in stacks])
