"""How much to believe a price that lies far from its home's value.

For a residual of z standard deviations, the robust weight is 0 for a gross error, and
otherwise ``min(1, (3 / z)**4)``. What ten or more new sales agree on is no error of
theirs: either the market has moved, or they cannot be of this market.
"""

import numpy as np
import pandas as pd

from skhouse._core import (
    DAYS_PER_MONTH,
    ENOUGH_SALES,
    Homes,
    TargetScale,
    plausible_price_weights,
)
from skhouse._tables import at_ordinary_level
from skhouse.comparables._market import Market
from skhouse.preprocessing import fit_scaling, scale
from skhouse.screening import typical_prices

_FULL_WEIGHT_DEVIATIONS = 3
_REJECTED_DEVIATIONS = 8
# Real sales do go for a third of their look-alikes' price, and teach which do.
_REJECTED_FACTOR = 5
_MAX_FEATURES = 10_000  # The memory grows with their square.
# How far a market can leave its trend, in log price: at once, and with each month.
_MAX_JUMP, _MAX_GROWTH = np.log(1.5), 0.1


def robust_weights(residual: np.ndarray, std: np.ndarray, in_logs: bool) -> np.ndarray:
    """Return each sale's robust weight; 0 excludes it.

    A price is excluded only if it is both 8 deviations and fivefold from its value.
    """
    size = np.abs(residual)
    limit = np.maximum(_REJECTED_DEVIATIONS * std, in_logs * np.log(_REJECTED_FACTOR))
    excess = size / np.maximum(_FULL_WEIGHT_DEVIATIONS * std, 1e-12)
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


def new_sale_weights(
    target_scale: TargetScale,
    days: np.ndarray,
    prices: np.ndarray,
    log_values: np.ndarray,
    std: np.ndarray,
    n_held: int,
) -> np.ndarray:
    """Judge each new price against its value, in the market that the new sales show.

    `log_values` and their `std` are in logs if the fit is. `n_held` more sales came
    with these, but are held already. Raise a ValueError if the prices have moved by
    more than a market can in the time.
    """
    market, values = Market(target_scale), target_scale.exp(log_values)
    months, level_std = market.months_outside(days), market.level_std(days, prices)
    residual = target_scale.log(prices) - log_values
    continued = market.level(days) - market.level(days - months * DAYS_PER_MONTH)
    # A signed target has no ratios to check.
    values = np.where((values > 0) & (prices.min() > 0), values, np.nan)
    sales = pd.DataFrame(
        {
            "months": np.abs(months),
            "residual": residual,
            "std": std,
            "level_std": level_std,
            "log_ratio": np.log(prices / values),
            "continued": continued,
            "unit": 1.0 if target_scale.in_logs else values,
        }
    )
    for side, part in sales.groupby(np.sign(months)):
        # Of a batch that comes again, only the sales that were left out are new.
        if len(part) < ENOUGH_SALES or (not side and len(part) <= n_held):
            continue
        groups = part.groupby(_month_groups(part["months"].to_numpy()))
        medians = groups.median()
        medians["std"] *= np.sqrt(np.pi / 2 / groups.size())  # Now that of a median.
        _check_moves(medians)
        expected = np.hypot(medians["std"], medians["level_std"])
        if side and any(medians["residual"].abs() > _FULL_WEIGHT_DEVIATIONS * expected):
            residual[part.index] -= np.interp(
                part["months"], [0, *medians["months"]], [0, *medians["residual"]]
            )
    return robust_weights(residual, np.hypot(std, level_std), target_scale.in_logs)


def _month_groups(months: np.ndarray) -> np.ndarray:
    """Number the sales by month, joining months until a group has enough sales."""
    _, month, counts = np.unique(
        np.ceil(months), return_inverse=True, return_counts=True
    )
    starts = [0]
    for end in counts.cumsum():
        if starts[-1] + ENOUGH_SALES <= end <= len(months) - ENOUGH_SALES:
            starts.append(end)
    return np.searchsorted(starts, counts.cumsum())[month]


def _check_moves(medians: pd.DataFrame) -> None:
    """Refuse a group of sales that lies too far from the group before it."""
    moves = medians - medians.shift(fill_value=0)
    errors = np.hypot(medians["std"], medians["std"].shift(fill_value=0))
    limit = np.minimum(
        _MAX_JUMP + _MAX_GROWTH * moves["months"], np.log(_REJECTED_FACTOR)
    )
    # A market may as well stand still as follow its trend.
    slack = _FULL_WEIGHT_DEVIATIONS * errors + moves["continued"].abs()
    is_absurd = moves["log_ratio"].abs() > limit + slack / medians["unit"]
    if is_absurd.any():
        move = moves[is_absurd].iloc[0]
        when = "no time" if move["months"] == 0 else f"{move['months']:.1f} months"
        raise ValueError(
            f"The new prices put the market at {np.exp(move['log_ratio']):.3g} times "
            f"its level, with {when} passed, so no sale was added. Check that their "
            "unit and their dates are as in fit. If they are right, fit again."
        )
