"""Neighbourhood component analysis for regression."""

import math
from numbers import Integral
from typing import Any

import numpy as np
from scipy.linalg.blas import sgemv
from scipy.optimize import minimize
from scipy.spatial.distance import pdist, squareform

from skhouse._tables import distinct_rows
from skhouse._utils import NOT_NEGATIVE, Interval, validate_params
from skhouse.feature_selection._inputs import check_numbers

_MAX_GAPS = 2**26  # One float32 per pair of rows and column: 256 MiB.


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
    limit = max(2, min(max_rows, math.isqrt(2 * _MAX_GAPS // X.shape[1])))
    if len(rows) > limit:
        rows = np.random.default_rng(random_state).choice(rows, limit, replace=False)
    X, y = X[rows], y[rows]
    weights = np.zeros(X.shape[1])
    varies = np.ptp(X, axis=0) > 0
    if np.ptp(y) == 0 or not varies.any():
        return weights

    X = X[:, varies]
    gaps = pair_gaps((X - X.mean(axis=0)) / X.std(axis=0))
    errors = np.abs(y[:, None] - y) / y.std()
    found = minimize(
        loss_and_gradient,
        np.ones(len(gaps)),
        args=(gaps, errors, 1 / len(y) if alpha is None else alpha),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": 200, "ftol": 1e-6},
    )
    weights[varies] = np.abs(found.x)
    return weights


def _ordered_rows(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the distinct rows, in an order that rounding and units leave alone."""
    # A row's copy would be its perfect neighbour under any large weights.
    rows = distinct_rows(X, y, np.ones(len(y))).first
    spread = np.ptp(X, axis=0)
    # Sines are in no whole ratio, so unlike rows do not tie.
    mix = np.sin(1 + np.arange(len(spread))) / np.where(spread > 0, spread, np.inf)
    return rows[np.lexsort(((X @ mix)[rows], y[rows]))]


def pair_gaps(X: np.ndarray) -> np.ndarray:
    """Return each column's distance for each pair of rows: (n_features, n_pairs)."""
    gaps = np.empty((X.shape[1], math.comb(len(X), 2)), dtype=np.float32)
    for column, out in zip(X.T, gaps, strict=True):
        out[:] = pdist(column[:, None], "cityblock")
    return gaps


def loss_and_gradient(
    weights: np.ndarray, gaps: np.ndarray, errors: np.ndarray, alpha: float
) -> tuple[float, np.ndarray]:
    """Return the penalised error of pricing each home by a random near neighbour.

    `errors[i, j]` is the error of taking home j's price for home i's.
    """
    # The optimiser uses SciPy's BLAS, whose idle threads would hold up NumPy's.
    distance = squareform(sgemv(1, gaps.T, weights**2)).astype(float)
    np.fill_diagonal(distance, np.inf)
    # The floor keeps out denormal numbers, which are many times slower.
    chance = np.exp(np.maximum(distance.min(axis=1, keepdims=True) - distance, -50))
    chance /= chance.sum(axis=1, keepdims=True)
    expected = np.einsum("ij,ij->i", chance, errors)
    pull = chance * (expected[:, None] - errors)  # The slope by each distance.
    by_pair = squareform((pull + pull.T).astype(np.float32), checks=False)
    gradient = 2 * weights * (sgemv(1, gaps.T, by_pair, trans=1) / len(errors) + alpha)
    return expected.mean() + alpha * weights @ weights, gradient
