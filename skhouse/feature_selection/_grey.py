"""Deng's grey relational analysis."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.preprocessing import minmax_scale

from skhouse._compat import Interval, validate_params
from skhouse.feature_selection._inputs import check_numbers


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
    gap = np.abs(minmax_scale(X) - minmax_scale(y)[:, None])
    if gap.max() < 1e-9:  # Or rounding alone would decide the grades.
        return np.ones(X.shape[1])
    slack = resolution * gap.max()
    return np.mean((gap.min() + slack) / (gap + slack), axis=0)
