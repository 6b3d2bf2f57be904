"""Find prices that lie far from those of like homes."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from skhouse._utils import threads_for

MIN_SALES = 20  # Fewer cannot tell an odd price from an odd home.
_SAMPLE_ROWS = 16_000
_PULL = 2.5  # Past this many deviations, a price's pull on a fit stops growing.
_WIDEST = 4.0  # The most, in deviations, that one miss says about its kind of home.
# A share of the target's own, lest a near-perfect fit make every small miss look far.
_LEAST_DEVIATION = 0.05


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
        judged = np.sort(order[fold::n_folds])
        known = np.delete(sample, np.s_[fold::n_folds])
        typical[judged] = _value(
            features[known], y[known], weight[known], features[judged]
        )
    residual = (y - typical)[sample]
    deviation = _deviation(residual)

    # Ruins, mansions and remote homes are harder to value than terraces.
    miss = np.minimum(np.abs(residual) / deviation, _WIDEST)
    trees = _grow(features[sample], miss, max_iter=10, max_leaf_nodes=8)
    widening = np.maximum(trees.predict(features) / (miss.mean() or 1), 1)
    # The grandest homes lie past all that the model has seen, and it undervalues them.
    grandeur = 0.3 * np.maximum(typical - 1.5, 0) * (y > typical)
    deviation = np.hypot(deviation * widening, grandeur)
    return TypicalPrices(centre + unit * typical, unit * deviation)


def _value(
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
        trust = 1 / (1 + (residual / (_PULL * _deviation(residual))) ** 2)
        weighted = design.T * (weight * trust)
        ridge = weighted @ design + np.eye(design.shape[1])
        slopes = np.linalg.solve(ridge, weighted @ y)
        residual = y - design @ slopes
    unequal = weight if np.ptp(weight) else None  # Weights are slow to bin with.
    # Absolute error sees only signs, and would overlook a small, very cheap segment.
    bound = 2 * _WIDEST * _deviation(residual)
    coarse = _grow(X, residual.clip(-bound, bound), max_iter=6, max_leaf_nodes=6)
    residual = residual - coarse.predict(X)
    fine = _grow(
        X, residual, unequal, loss="absolute_error", max_iter=14, max_leaf_nodes=16
    )
    plane = homes @ slopes[:-1] + slopes[-1]
    return plane + coarse.predict(homes) + fine.predict(homes)


def _grow(
    X: np.ndarray, y: np.ndarray, weight: np.ndarray | None = None, **settings: Any
) -> HistGradientBoostingRegressor:
    trees = HistGradientBoostingRegressor(
        learning_rate=0.4, max_bins=48, early_stopping=False, random_state=0, **settings
    )
    with threads_for(X.size):
        return trees.fit(X, y, weight)


def _deviation(residual: np.ndarray, least: float = _LEAST_DEVIATION) -> float:
    """Return the standard deviation of normal residuals with this median size."""
    return max(1.4826 * float(np.median(np.abs(residual))), least)
