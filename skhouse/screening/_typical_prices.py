"""What homes like each sale fetch, by a quick model that bad prices cannot sway.

A linear regression with Cauchy weights comes first, then boosted trees on what it
leaves. Both are cross-fitted. A third model learns where the residuals are wider.
"""

from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from skhouse._core import MAD_TO_STD
from skhouse._utils import threads_for

MIN_SALES = 20  # Fewer cannot tell an odd price from an odd home.
_SAMPLE_ROWS = 16_000
_CAUCHY_SCALE = 2.5  # Past this many deviations, a price's influence falls.
_MAX_RESIDUAL = 4.0  # In deviations. A larger one says no more of its kind of home.
# A share of the target's own, lest a near-perfect fit make every small miss look far.
_MIN_DEVIATION = 0.05
# The grandest homes lie past all that the model has seen, and it undervalues them: by
# about this share of their distance past that many deviations of the price.
_TOP_END_SLOPE, _TOP_END = 0.3, 1.5


class TypicalPrices(NamedTuple):
    """What like homes fetch, and how much that varies, on the target's scale."""

    typical: np.ndarray
    deviation: np.ndarray


def typical_prices(
    features: np.ndarray, target: np.ndarray, weight: np.ndarray
) -> TypicalPrices:
    """Value each sale from other sales, so that a bad price cannot vouch for itself.

    `features` are finite and scaled, and `target` is the (log) price in any unit.
    Weights steer the values but not the deviations, or a few heavy sales would make
    all others look far. A sale with no weight is valued, but teaches nothing. Where
    nothing can be judged, the deviation is infinite.
    """
    n = len(target)
    order = np.random.default_rng(0).permutation(n)
    order = order[np.argsort(weight[order] == 0, kind="stable")]
    sample = order[: min(_SAMPLE_ROWS, np.count_nonzero(weight))]
    centre = np.median(target[sample])
    unit = _deviation(target[sample] - centre, least=0)
    if len(sample) < MIN_SALES or unit == 0:
        return TypicalPrices(np.full(n, centre), np.full(n, np.inf))
    if features.shape[1] == 0:
        return TypicalPrices(np.full(n, centre), np.full(n, unit))
    y = (target - centre) / unit

    typical = np.empty(n)
    n_folds = 2 if n > _SAMPLE_ROWS / 4 else 3
    for fold in range(n_folds):
        valued = np.sort(order[fold::n_folds])
        known = np.delete(sample, np.s_[fold::n_folds])
        typical[valued] = _robust_predict(
            features[known], y[known], weight[known], features[valued]
        )
    residual = (y - typical)[sample]
    deviation = _deviation(residual)

    # Ruins, mansions and remote homes are harder to value than terraces.
    miss = np.minimum(np.abs(residual) / deviation, _MAX_RESIDUAL)
    trees = _fit_trees(features[sample], miss, max_iter=10, max_leaf_nodes=8)
    widening = np.maximum(trees.predict(features) / (miss.mean() or 1), 1)
    top_end_error = _TOP_END_SLOPE * np.maximum(typical - _TOP_END, 0) * (y > typical)
    deviation = np.hypot(deviation * widening, top_end_error)
    return TypicalPrices(centre + unit * typical, unit * deviation)


def _robust_predict(
    X: np.ndarray, y: np.ndarray, weight: np.ndarray, homes: np.ndarray
) -> np.ndarray:
    """Value `homes` by a model that a minority of bad prices in `y` cannot sway.

    A plane comes first, because trees alone would value the grandest home like the
    next twenty and call its price wrong.
    """
    weight = weight / weight.mean()
    design = np.column_stack([X, np.ones(len(X))])
    residual = y
    for _ in range(5):
        robust_weight = 1 / (
            1 + (residual / (_CAUCHY_SCALE * _deviation(residual))) ** 2
        )
        weighted = design.T * (weight * robust_weight)
        ridge = weighted @ design + np.eye(design.shape[1])
        slopes = np.linalg.solve(ridge, weighted @ y)
        residual = y - design @ slopes
    # Weights make the trees' binning many times slower, and most are equal.
    unequal = weight if weight.std() > 0.2 else None
    # Absolute error sees only signs, and would overlook a small, very cheap segment.
    bound = 2 * _MAX_RESIDUAL * _deviation(residual)
    coarse = _fit_trees(X, residual.clip(-bound, bound), max_iter=6, max_leaf_nodes=6)
    residual = residual - coarse.predict(X)
    fine = _fit_trees(
        X, residual, unequal, loss="absolute_error", max_iter=14, max_leaf_nodes=16
    )
    plane = homes @ slopes[:-1] + slopes[-1]
    return plane + coarse.predict(homes) + fine.predict(homes)


def _fit_trees(
    X: np.ndarray, y: np.ndarray, weight: np.ndarray | None = None, **settings: Any
) -> HistGradientBoostingRegressor:
    trees = HistGradientBoostingRegressor(
        learning_rate=0.4, max_bins=48, early_stopping=False, random_state=0, **settings
    )
    with threads_for(X.size):
        return trees.fit(X, y, weight)


def _deviation(residual: np.ndarray, least: float = _MIN_DEVIATION) -> float:
    """Return the standard deviation of normal residuals with this median size."""
    return max(MAD_TO_STD * float(np.median(np.abs(residual))), least)
