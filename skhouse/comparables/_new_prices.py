"""Judge the prices that come after a fit.

What ten or more of them agree on is no error of theirs: either the market has moved, or
they cannot be of this market.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from skhouse._core import DAYS_PER_MONTH, ENOUGH_SALES, TargetScale, Trend, market_level
from skhouse.comparables._market import Market
from skhouse.comparables._robust_weights import (
    FULL_WEIGHT_DEVIATIONS,
    REJECTED_FACTOR,
    robust_weights,
)
from skhouse.comparables._sales_store import SalesStore

# How far a market can leave its trend, in log price: at once, and with each month.
_MAX_JUMP, _MAX_GROWTH = np.log(1.5), 0.1


def against_market(
    store: SalesStore,
    sales: np.ndarray,
    scale: TargetScale,
    training_trend: Trend | None,
) -> pd.DataFrame:
    """Return the `price_table` of those sales of `update`, in the market of `scale`."""
    days, residual = store.level_day[sales], store.trend_residual[sales].astype(float)
    if training_trend is not None:
        residual -= Market(scale).level(days) - market_level(training_trend, days)
    return price_table(scale, days, store.price[sales], residual, store.std[sales])


def price_table(
    scale: TargetScale,
    days: np.ndarray,
    prices: np.ndarray,
    residual: np.ndarray,
    std: np.ndarray,
) -> pd.DataFrame:
    """`residual` is each price less its value, in logs if the fit is."""
    market = Market(scale)
    months = market.months_outside(days)
    values = scale.exp(scale.log(prices) - residual)
    # A signed target has no ratios to check.
    values = np.where((values > 0) & np.all(prices > 0), values, np.nan)
    return pd.DataFrame(
        {
            "side": np.sign(months),
            "months": np.abs(months),
            "residual": residual,
            "std": std.astype(float),
            "level_std": market.level_std(days, prices),
            "log_ratio": np.log(prices / values),
            "continued": market.level(days)
            - market.level(days - months * DAYS_PER_MONTH),
            "unit": 1.0 if scale.in_logs else values,
        }
    )


def new_sale_weights(sales: pd.DataFrame, in_logs: bool) -> np.ndarray:
    """Return robust weights, in the market that the `sales` themselves show."""
    residual = sales["residual"].to_numpy(copy=True)
    for side, part, medians in _medians_by_month(sales):
        expected = np.hypot(medians["std"], medians["level_std"])
        if side and any(medians["residual"].abs() > FULL_WEIGHT_DEVIATIONS * expected):
            residual[part.index] -= np.interp(
                part["months"], [0, *medians["months"]], [0, *medians["residual"]]
            )
    std = np.hypot(sales["std"], sales["level_std"]).to_numpy()
    return robust_weights(residual, std, in_logs)


def check_market_moves(sales: pd.DataFrame, n_held: int) -> None:
    """Refuse prices that have moved by more than a market can in the time.

    `n_held` more sales came with these, but are held already.
    """
    for side, part, medians in _medians_by_month(sales):
        # Of a batch that comes again, only the sales that were left out are new.
        if side or len(part) > n_held:
            _check_moves(medians)


def _medians_by_month(
    sales: pd.DataFrame,
) -> Iterator[tuple[float, pd.DataFrame, pd.DataFrame]]:
    """Yield the sales before, within and after the known period, if they are enough."""
    for side, part in sales.groupby("side"):
        if len(part) >= ENOUGH_SALES:
            groups = part.groupby(_month_groups(part["months"].to_numpy()))
            medians = groups.median()
            medians["std"] *= np.sqrt(np.pi / 2 / groups.size())  # Now of a median.
            yield side, part, medians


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
        _MAX_JUMP + _MAX_GROWTH * moves["months"], np.log(REJECTED_FACTOR)
    )
    # A market may as well stand still as follow its trend.
    slack = FULL_WEIGHT_DEVIATIONS * errors + moves["continued"].abs()
    is_absurd = moves["log_ratio"].abs() > limit + slack / medians["unit"]
    if is_absurd.any():
        move = moves[is_absurd].iloc[0]
        when = "no time" if move["months"] == 0 else f"{move['months']:.1f} months"
        raise ValueError(
            f"The new prices put the market at {np.exp(move['log_ratio']):.3g} times "
            f"its level, with {when} passed, so no sale was added. Check that their "
            "unit and their dates are as in fit. If they are right, fit again."
        )
