"""Tell a lone jump in an index from growth.

A jump is a period whose growth lies far outside that of both its neighbours. It may be
a slip, or a new method of the publisher's. The level keeps it, but no model continues
it.
"""

import numpy as np

_JUMP_FACTOR = 3  # Times the size that nine in ten changes of growth stay under.
_MAX_FACTOR = 8  # A misplaced decimal mark gives about 10.


def without_jumps(growth: np.ndarray) -> np.ndarray:
    """Return the growth with each lone jump replaced by its nearer neighbour's."""
    changes = np.abs(np.diff(growth))
    # In a short series, a slip's own three changes must not set the limit.
    usual = np.sort(changes)[min(int(0.9 * len(changes)), max(len(changes) - 4, 0))]
    steady = _running_median(growth)
    return np.where(np.abs(growth - steady) > _JUMP_FACTOR * usual, steady, growth)


def first_tenfold_jump(growth: np.ndarray) -> int | None:
    is_absurd = np.abs(growth - _running_median(growth)) > np.log(_MAX_FACTOR)
    return int(is_absurd.argmax()) if is_absurd.any() else None


def _running_median(growth: np.ndarray) -> np.ndarray:
    """Return the median of three periods; at either end, that of the three there."""
    medians = np.median([growth[:-2], growth[1:-1], growth[2:]], axis=0)
    return np.pad(medians, 1, mode="edge")
