"""Neighbourhood component analysis (NCA) for feature selection in regression.

On standardised columns x and target y, home i picks another home j as its neighbour
with probability p_ij. L-BFGS, started at w = 1, minimises the expected leave-one-out
absolute error plus an L2 penalty:

    d_ij = sum_k w_k**2 |x_ik - x_jk|
    p_ij = exp(-d_ij) / sum_(l != i) exp(-d_il), and p_ii = 0
    loss = mean_i sum_j p_ij |y_i - y_j| + alpha sum_k w_k**2

Column k scores |w_k|. This is the method of MATLAB's `fsrnca`. Kalliola,
Kapočiūtė-Dzikienė and Damaševičius (2021), doi:10.7717/peerj-cs.444, apply it to house
prices but give no settings, so those here are this package's.
"""

import math
from numbers import Integral
from typing import Any

import numpy as np
from scipy.linalg.blas import sgemv
from scipy.optimize import minimize
from scipy.spatial.distance import pdist, squareform

from skhouse._tables import distinct_rows
from skhouse._utils import NOT_NEGATIVE, Interval, as_generator, validate_params
from skhouse.feature_selection._inputs import check_numbers

_MAX_DISTANCES = 2**26  # One float32 per pair of rows and column: 256 MiB.
_MAX_ITER = 200  # L-BFGS stops after this many iterations,
_LOSS_TOLERANCE = 1e-6  # or once the loss falls by less than this (SciPy's ftol).
_MIN_EXPONENT = -50  # Keeps out denormal numbers, which are many times slower.


@validate_params(
    {
        "alpha": [NOT_NEGATIVE, None],
        "max_rows": [Interval(Integral, 2, 5000, closed="both")],
        "random_state": ["random_state"],
    },
    prefer_skip_nested_validation=True,
)
def nca_weights(
    X: Any,
    y: Any,
    *,
    alpha: float | None = None,
    max_rows: int = 1000,
    random_state: int | np.random.RandomState | None = 0,
) -> np.ndarray:
    """Weigh the columns so that homes near each other have like prices.

    The cost grows with the square of the rows, so past `max_rows` a random sample of
    that many is used. Columns and target are standardised first.

    Parameters
    ----------
    X : array-like of shape (n_sales, n_features)
        Finite numbers. `rank_features` takes a raw table.
    y : array-like of shape (n_sales,)
        The prices.
    alpha : float, default=None
        The penalty on the squared weights; None is one over the rows used.
    max_rows : int, default=1000
        The most rows to use, up to 5,000. To bound the memory, no more than
        ``11,585 / sqrt(n_features)`` are used: under 1,000 past 134 columns.
    random_state : int, RandomState or None, default=0
        Fixes the sample.

    Returns
    -------
    ndarray of shape (n_features,)
        Weights from 0 up; near 0 for a column that does not help.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(size=(100, 3))
    >>> nca_weights(X, np.sin(6 * X[:, 1])) > 1
    array([False,  True, False])
    """
    X, y = check_numbers(X, y)
    rows = _ordered_rows(X, y)
    limit = max(2, min(max_rows, math.isqrt(2 * _MAX_DISTANCES // X.shape[1])))
    if len(rows) > limit:
        rows = as_generator(random_state).choice(rows, limit, replace=False)
    X, y = X[rows], y[rows]
    weights = np.zeros(X.shape[1])
    varies = np.ptp(X, axis=0) > 0
    if np.ptp(y) == 0 or not varies.any():
        return weights

    X = X[:, varies]
    feature_distances = pairwise_feature_distances((X - X.mean(axis=0)) / X.std(axis=0))
    errors = np.abs(y[:, None] - y) / y.std()
    result = minimize(
        loss_and_gradient,
        np.ones(len(feature_distances)),
        args=(feature_distances, errors, 1 / len(y) if alpha is None else alpha),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": _MAX_ITER, "ftol": _LOSS_TOLERANCE},
    )
    weights[varies] = np.abs(result.x)
    return weights


def _ordered_rows(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the distinct rows, in an order unaffected by rounding and units."""
    # A duplicate row predicts its twin exactly, which would reward any large weights.
    rows = distinct_rows(X, y, np.ones(len(y))).first
    spread = np.ptp(X, axis=0)
    # Equal prices are ordered by a weighted sum of the columns. The weights sin(1),
    # sin(2), ... have irrational ratios, so different rows are unlikely to tie.
    scale = np.where(spread > 0, spread, np.inf)
    projection = np.sin(1 + np.arange(len(spread))) / scale
    return rows[np.lexsort(((X @ projection)[rows], y[rows]))]


def pairwise_feature_distances(X: np.ndarray) -> np.ndarray:
    """Return each column's distance for each pair of rows: (n_features, n_pairs)."""
    feature_distances = np.empty((X.shape[1], math.comb(len(X), 2)), dtype=np.float32)
    for column, out in zip(X.T, feature_distances, strict=True):
        out[:] = pdist(column[:, None], "cityblock")
    return feature_distances


def loss_and_gradient(
    weights: np.ndarray, feature_distances: np.ndarray, errors: np.ndarray, alpha: float
) -> tuple[float, np.ndarray]:
    """Return the loss in the module's docstring, and its gradient in `weights`.

    `errors[i, j]` is the error of taking home j's price for home i's.
    """
    # Use SciPy's BLAS, as L-BFGS does: its idle threads would slow down NumPy's BLAS.
    distance = squareform(sgemv(1, feature_distances.T, weights**2)).astype(float)
    np.fill_diagonal(distance, np.inf)
    # A softmax of -distance, shifted so that each row's largest exponent is 0.
    nearest = distance.min(axis=1, keepdims=True)
    probability = np.exp(np.maximum(nearest - distance, _MIN_EXPONENT))
    probability /= probability.sum(axis=1, keepdims=True)
    expected_error = np.einsum("ij,ij->i", probability, errors)
    distance_gradient = probability * (expected_error[:, None] - errors)
    pair_gradient = squareform(
        (distance_gradient + distance_gradient.T).astype(np.float32), checks=False
    )
    feature_gradient = sgemv(1, feature_distances.T, pair_gradient, trans=1)
    gradient = 2 * weights * (feature_gradient / len(errors) + alpha)
    return expected_error.mean() + alpha * weights @ weights, gradient
