"""How much to believe a price that lies far from its home's value.

For a residual of z standard deviations, the robust weight is 0 for a gross error, and
otherwise ``min(1, (3 / z)**4)``.
"""

import numpy as np

from skhouse._core import (
    Homes,
    plausible_price_weights,
)
from skhouse._tables import at_ordinary_level
from skhouse.preprocessing import fit_scaling, scale
from skhouse.screening import typical_prices

FULL_WEIGHT_DEVIATIONS = 3
_REJECTED_DEVIATIONS = 8
# Real sales do go for a third of their look-alikes' price, and teach which do.
REJECTED_FACTOR = 5
_MAX_FEATURES = 10_000  # The memory grows with their square.


def robust_weights(residual: np.ndarray, std: np.ndarray, in_logs: bool) -> np.ndarray:
    """Return each sale's robust weight; 0 excludes it.

    A price is excluded only if it is both 8 deviations and fivefold from its value.
    """
    size = np.abs(residual)
    limit = np.maximum(_REJECTED_DEVIATIONS * std, in_logs * np.log(REJECTED_FACTOR))
    excess = size / np.maximum(FULL_WEIGHT_DEVIATIONS * std, 1e-12)
    return (size <= limit) * np.maximum(excess, 1) ** -4.0


def training_robust_weights(
    homes: Homes, prices: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """Judge each training price against a quick model of the other sales."""
    if (n_features := homes.features.shape[1]) > _MAX_FEATURES:
        raise ValueError(
            f"ComparablesRegressor takes at most {_MAX_FEATURES:,} features; the "
            f"table has {n_features:,}. Select some first."
        )
    robust_weight = plausible_price_weights(homes, prices, weight)
    rows = robust_weight > 0
    features = homes.features[rows]
    features = scale(fit_scaling(features), features)
    in_logs = prices.min() > 0
    # A class apart, such as garages, is judged at the level of the other homes.
    prices = at_ordinary_level(prices, homes.values)[rows]
    target = np.log(prices) if in_logs else prices
    typical, std = typical_prices(features, target, weight[rows])
    robust_weight[rows] = robust_weights(target - typical, std, in_logs)
    return robust_weight
