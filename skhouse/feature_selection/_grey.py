"""Deng's grey relational analysis.

With the target y and each column x min-max scaled, and gap = |x - y| for each sale,

    grade = mean((min_gap + resolution * max_gap) / (gap + resolution * max_gap))

The mean is over one column's sales; min_gap and max_gap are over all the columns.
Hu (2025) ranks price factors by this method, but gives no formula.
"""

from numbers import Real
from typing import Any

import numpy as np

from skhouse._utils import Interval, validate_params
from skhouse.feature_selection._inputs import check_numbers

_GAP_TOLERANCE = 1e-9  # If all gaps are smaller, they are only rounding errors.
_MIN_SPREAD = 10 * np.finfo(float).eps  # Values no further apart count as constant.


@validate_params(
    {"resolution": [Interval(Real, 0, 1, closed="right")]},
    prefer_skip_nested_validation=True,
)
def grey_relational_grade(X: Any, y: Any, *, resolution: float = 0.5) -> np.ndarray:
    """Score how closely each column follows the target, both scaled to [0, 1].

    A column that falls as the price rises scores low, and one that is merely skewed
    like the price scores high.

    Parameters
    ----------
    X : array-like of shape (n_sales, n_features)
        Finite numbers. `rank_features` takes a raw table.
    y : array-like of shape (n_sales,)
        The prices.
    resolution : float, default=0.5
        The distinguishing coefficient. Lower spreads the grades further apart.

    Returns
    -------
    ndarray of shape (n_features,)
        Grades above 0 and up to 1.

    Examples
    --------
    >>> grey_relational_grade([[10, 3], [20, 2], [30, 1]], [1, 2, 3]).round(3)
    array([1.   , 0.556])
    """
    X, y = check_numbers(X, y)
    gap = _min_max_scale(X.T)  # (n_features, n_sales); changed in place below.
    gap -= _min_max_scale(y)
    np.abs(gap, out=gap)
    min_gap, max_gap = gap.min(), gap.max()
    if max_gap < _GAP_TOLERANCE:
        return np.ones(X.shape[1])
    gap += resolution * max_gap
    return np.divide(min_gap + resolution * max_gap, gap, out=gap).mean(axis=1)


def _min_max_scale(values: np.ndarray) -> np.ndarray:
    """Return a copy scaled to [0, 1] along its last axis; constants become 0."""
    scaled = values.copy()
    scaled -= scaled.min(axis=-1, keepdims=True)
    spread = scaled.max(axis=-1, keepdims=True)
    scaled /= np.where(spread > _MIN_SPREAD, spread, 1)
    return scaled
