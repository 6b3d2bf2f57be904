"""Find the columns that move with the market, and so would take from its trend.

Some only restate the date, as a fiscal year or an interest rate does. Others are a
worth of the home at the time, such as an asking price or a yearly assessment.
"""

from typing import NamedTuple

import numpy as np

from skhouse._core._reader import HomeReader, Homes
from skhouse._tables import names_a_current_price, names_a_worth
from skhouse.preprocessing import may_be_the_size

_SAMPLE_ROWS = 5000
_MIN_SALES = 20
# From one sale to the next in time, a column that restates the date changes by under
# this share of what it does between any two.
_MAX_CHANGE = 0.15
_N_PERIODS = 8
_MIN_ELASTICITY = 0.3  # To the market's level. A changing mix of homes gives less.
# A column that is not named as a worth must follow the price closely, as no grade does.
_MIN_CORRELATION, _PRICE_LIKE_ELASTICITY = 0.9, 0.7


class MarketColumns(NamedTuple):
    of_time: list[int]
    elasticities: dict[int, float]  # Per column of worth: 1 if it rises as prices do.


def find_market_columns(
    reader: HomeReader, homes: Homes, prices: np.ndarray
) -> MarketColumns:
    """Sort out the columns of shuffled sales, with any that are undated."""
    if homes.days is None or reader.date_column is None:
        return MarketColumns([], {})
    rows = np.flatnonzero(np.isfinite(homes.days))[:_SAMPLE_ROWS]
    rows = rows[np.argsort(homes.days[rows], kind="stable")]
    days, values, prices = homes.days[rows], homes.values[rows], prices[rows]
    of_time = [reader.date_column]
    elasticities: dict[int, float] = {}
    if len(rows) < 3 or days[0] == days[-1]:
        return MarketColumns(of_time, elasticities)
    period = days.searchsorted(days) * _N_PERIODS // len(days)
    names, kinds = reader.column_names, reader.column_kinds
    for j, kind in enumerate(kinds.values()):
        if kind == "ignored" or j == reader.date_column:
            continue
        column = values[:, j]
        if _restates_the_date(column, kind, days):
            of_time.append(j)
        elif kind == "number" and not may_be_the_size(names[j], column, kinds):
            elasticity = _elasticity(names[j], column, prices, period)
            if elasticity > _MIN_ELASTICITY:
                elasticities[j] = min(elasticity, 1.0)
    return MarketColumns(of_time, elasticities)


def _restates_the_date(column: np.ndarray, kind: str, days: np.ndarray) -> bool:
    """Apply von Neumann's ratio to a column that is in order of time."""
    known = np.isfinite(column)
    column, days = column[known], days[known]
    if len(column) < 3 or np.ptp(column) == 0 or np.ptp(days) == 0:
        return False
    if kind == "category":
        shares = np.bincount(column.astype(np.intp)) / len(column)
        change = np.mean(np.diff(column) != 0) / (1 - shares @ shares)
    elif len(column) < _MIN_SALES:
        return bool(abs(np.corrcoef(column, days)[0, 1]) > 0.99)
    else:
        column = (column - column.min()) / np.ptp(column)
        change = np.mean(np.diff(column) ** 2) / (2 * column.var())
    return bool(change < _MAX_CHANGE)


def _elasticity(
    name: str, column: np.ndarray, prices: np.ndarray, period: np.ndarray
) -> float:
    """Return by how much a worth rises with the mean price; 0 for any other column."""
    known = (column > 0) & (prices > 0)
    if np.count_nonzero(known) < _MIN_SALES:
        return 0.0
    if names_a_current_price(name):  # A changing mix of homes could hide that it rises.
        return 1.0
    logs = np.log([column[known], prices[known]])
    logs -= logs.mean(axis=1, keepdims=True)
    period = period[known]
    counts = np.maximum(np.bincount(period), 1)
    means = np.array([np.bincount(period, log) / counts for log in logs])[:, period]
    (own, shared), (_, of_price) = (logs - means) @ (logs - means).T
    if not means[1].any():
        return 0.0
    elasticity = float(means[0] @ means[1] / (means[1] @ means[1]))
    is_close = shared > _MIN_CORRELATION * np.sqrt(own * of_price)
    is_like_a_price = is_close and elasticity > _PRICE_LIKE_ELASTICITY
    return elasticity if is_like_a_price or names_a_worth(name) else 0.0
