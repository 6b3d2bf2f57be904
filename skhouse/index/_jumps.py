"""Tell a lone jump in an index from growth.

A jump is a period whose growth lies far outside that of both its neighbours. It may be
a slip, or a new method of the publisher's. The level keeps it, but no model continues
it.
"""

import numpy as np
import pandas as pd

# Times the largest recent change of growth, or the size that nine in ten stay under.
_JUMP_FACTOR = 4
_RECENT_PERIODS = 12
_MAX_FACTOR = 8  # A misplaced decimal mark gives about 10.


def without_jumps(growth: np.ndarray) -> np.ndarray:
    """Return the growth with each lone jump replaced by its nearer neighbour's."""
    changes = np.abs(np.diff(growth))
    # In a short series, a slip's own three changes must not set the limit.
    usual = np.sort(changes)[min(int(0.9 * len(changes)), max(len(changes) - 4, 0))]
    # A slip in the level changes growth twice, so the last two changes do not count.
    recent = pd.Series(changes).rolling(_RECENT_PERIODS, min_periods=1).max()
    recent = np.append(np.zeros(3), recent)[: len(growth)]
    steady = _running_median(growth)
    excess, limit = np.abs(growth - steady), np.maximum(usual, recent)
    kept = np.where(excess > _JUMP_FACTOR * limit, steady, growth)
    # No later period can bear the last one out, and the forecast leans on it most. So
    # past the limit it fades by degrees, as in Hampel's estimator.
    if limit[-1] < excess[-1] <= _JUMP_FACTOR * limit[-1]:
        faded = (_JUMP_FACTOR * limit[-1] - excess[-1]) / (_JUMP_FACTOR - 1)
        kept[-1] = steady[-1] + np.sign(growth[-1] - steady[-1]) * faded
    return kept


def first_absurd_jump(growth: np.ndarray) -> int | None:
    is_absurd = np.abs(growth - _running_median(growth)) > np.log(_MAX_FACTOR)
    return int(is_absurd.argmax()) if is_absurd.any() else None


def _running_median(growth: np.ndarray) -> np.ndarray:
    """Return the median of three periods; at either end, that of the three there."""
    medians = np.median([growth[:-2], growth[1:-1], growth[2:]], axis=0)
    return np.pad(medians, 1, mode="edge")
