"""Find the columns that were computed from the price, and so give it away.

A column restates the price alone if the price rises with it, or falls, almost without
scatter, as it does with a transfer tax. Two columns do if their product, ratio, sum or
difference is the price, as a price per square metre times the floor area is.
"""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import chi2, rankdata

from skhouse._tables import (
    ColumnSchema,
    looks_like_prices,
    names_a_floor_area,
    names_a_size,
    names_a_worth,
    names_an_asking_price,
)

_SAMPLE_ROWS = 500
_PROBE_ROWS = 40  # Every pair of columns is tried on so few rows first.
_MIN_ROWS, _MIN_VALUES = 20, 10
# In log price. An asking price is further off, and a rounded one less.
_TOLERANCE = 0.015
_SHARE = 0.8  # Of the sales must lie within the tolerance.
_MIN_PRICE_STD = 0.1  # In logs. Any column could match prices that hardly differ.
_FLOOR_AREAS = 15, 5000  # Where the median home is, in square metres or feet.


class Leak(NamedTuple):
    column: int
    partner: int | None  # The column with which it gives the price, if it needs one.


def find_leaks(
    schemas: list[ColumnSchema], values: np.ndarray, prices: np.ndarray, kept: set[int]
) -> list[Leak]:
    """Return the columns to leave out, none of them in `kept`. Rows are shuffled."""
    rows = np.flatnonzero(prices > 0)[:_SAMPLE_ROWS]
    if len(rows) < _MIN_ROWS or not looks_like_prices(prices):
        return []
    values, prices = values[rows, : len(schemas)], prices[rows]
    if np.log(prices).std() < _MIN_PRICE_STD:
        return []
    ordered = np.sort(values, axis=0)
    n_values = 1 + np.count_nonzero(np.diff(ordered, axis=0) > 0, axis=0)
    numbers = [
        j
        for j, schema in enumerate(schemas)
        if schema["kind"] == "number" and n_values[j] >= _MIN_VALUES
    ]
    names = [schema["name"] for schema in schemas]
    exact = [j for j in numbers if _restates_alone(names[j], values[:, j], prices)]
    leaks = _single_leaks(schemas, values, prices, exact, kept)
    if any(j not in [leak.column for leak in leaks] and j not in kept for j in exact):
        return leaks  # The size sets the price, and would with any column that is flat.
    others = [j for j in numbers if j not in exact]
    for pair in _restating_pairs(values, prices, others):
        partner, derived = sorted(pair, key=partial(_suspicion, schemas, values, pair))
        if derived in kept or {leak.column for leak in leaks} & set(pair):
            continue
        # If nothing else informs, the price may be made of the two: width by depth.
        rest = (j for j in range(len(schemas)) if j not in pair)
        if names_a_worth(names[derived]) or any(
            _informs(schemas[j], values[:, j], prices) for j in rest
        ):
            leaks.append(Leak(derived, partner))
    return leaks


def warn_of_leak(leak: Leak, names: list[str]) -> None:
    name = names[leak.column]
    along = "" if leak.partner is None else f", with {names[leak.partner]!r},"
    warnings.warn(
        f"Column {name!r}{along} restates the price, so it was left out: a home that "
        f"has not sold would lack it. To keep it, pass TableEncoder(kinds={{{name!r}: "
        '"number"}).',
        stacklevel=2,
    )


def may_be_the_size(name: str, column: np.ndarray, kinds: dict[str, str]) -> bool:
    """Return whether a column is named as a size, or could be the only floor area."""
    if names_a_size(name):
        return True
    numbers = [other for other, kind in kinds.items() if kind == "number"]
    if names_a_worth(name) or any(map(names_a_floor_area, numbers)):
        return False
    return bool(_FLOOR_AREAS[0] <= np.nanmedian(column) <= _FLOOR_AREAS[1])


def _restates_alone(name: str, column: np.ndarray, prices: np.ndarray) -> bool:
    """Predict each price from its two neighbours in the order of the column."""
    known = np.isfinite(column) & (column != 0)
    x, y = column[known], np.log(prices[known])
    order = np.argsort(x, kind="stable")
    x, y = x[order], y[order]
    steps = np.diff(y)
    if len(x) < _MIN_ROWS or np.median(np.abs(steps)) > 0.3 * y.std():
        return False
    is_new = np.append(True, (np.diff(x) != 0) | (steps != 0))  # A copy proves nothing.
    x, y = x[is_new], y[is_new]
    if len(x) < _MIN_VALUES:
        return False
    width = x[2:] - x[:-2]
    share = np.divide(
        x[1:-1] - x[:-2], width, out=np.zeros_like(width), where=width > 0
    )
    errors = np.abs(y[1:-1] - y[:-2] - share * (y[2:] - y[:-2]))
    # Many homes sell at their asking price, but not all.
    if names_an_asking_price(name):
        return bool(np.mean(errors < _TOLERANCE / 10) >= 0.9)
    return bool(np.mean(errors < _TOLERANCE) >= _SHARE)


def _single_leaks(
    schemas: list[ColumnSchema],
    values: np.ndarray,
    prices: np.ndarray,
    exact: list[int],
    kept: set[int],
) -> list[Leak]:
    """Of the columns that restate the price, spare the size and a lone informant."""
    names = [schema["name"] for schema in schemas]
    kinds = {schema["name"]: schema["kind"] for schema in schemas}
    sizes = [j for j in exact if may_be_the_size(names[j], values[:, j], kinds)]
    suspects = [j for j in exact if j not in sizes and j not in kept]
    others = (j for j in range(len(schemas)) if j not in suspects)
    if suspects and not any(_informs(schemas[j], values[:, j], prices) for j in others):
        suspects.remove(min(suspects, key=lambda j: names_a_worth(names[j])))
    return [Leak(j, None) for j in suspects]


def _informs(schema: ColumnSchema, column: np.ndarray, prices: np.ndarray) -> bool:
    """Test whether the prices' ranks differ between a column's levels or quartiles."""
    if schema["kind"] not in ("category", "boolean"):
        column = np.floor(4 * (rankdata(column, nan_policy="omit") - 1) / len(column))
    groups, ranks = pd.factorize(column, use_na_sentinel=False)[0], rankdata(prices)
    counts, ranks = np.bincount(groups), (ranks - ranks.mean()) / ranks.std()
    # Kruskal and Wallis's statistic.
    statistic = np.sum(np.bincount(groups, ranks) ** 2 / counts)
    return len(counts) > 1 and chi2.sf(statistic, len(counts) - 1) < 1e-3


def _restating_pairs(
    values: np.ndarray, prices: np.ndarray, columns: list[int]
) -> Iterator[tuple[int, int]]:
    for i, first in enumerate(columns[:-1]):
        rows, later = np.flatnonzero(values[:, first] > 0), np.array(columns[i + 1 :])
        if len(rows) < _MIN_ROWS:
            continue
        probe = values[rows[:_PROBE_ROWS]]
        errors = _pair_errors(
            prices[rows[:_PROBE_ROWS]], probe[:, [first]], probe[:, later]
        )
        n_near, n_known = (errors < 2 * _TOLERANCE).sum(1), np.isfinite(errors).sum(1)
        for second in later[(n_near > n_known / 2).any(axis=0)].tolist():
            if _restate_together(prices[rows], values[rows][:, [first, second]]):
                yield first, second


def _restate_together(prices: np.ndarray, pair: np.ndarray) -> bool:
    is_known = np.isfinite(pair[:, 1])
    prices, pair = prices[is_known], pair[is_known]
    if len(prices) < _MIN_ROWS:
        return False
    # With a column that hardly matters, an asking price would be as near as it is
    # alone.
    alone = np.abs(np.diff(np.log(prices)[:, None] - _log(pair), axis=0))
    limit = min(_TOLERANCE, np.median(np.nan_to_num(alone, nan=1), axis=0).min() / 4)
    errors = _pair_errors(prices, pair[:, :1], pair[:, 1:])
    n_near, n_known = (errors <= limit).sum(axis=1), np.isfinite(errors).sum(axis=1)
    return bool((n_near >= np.maximum(_SHARE * n_known, _MIN_ROWS - 1)).any())


def _pair_errors(
    prices: np.ndarray, first: np.ndarray, seconds: np.ndarray
) -> np.ndarray:
    """Return how far each way to combine two columns is from the price, as a share.

    The shape is (n_ways, n_rows - 1, n_seconds). Products and ratios are compared from
    one row to the next, so that their unit does not matter.
    """
    change, a, b = (np.diff(_log(x), axis=0) for x in (prices[:, None], first, seconds))
    products = [change - a - b, change - a + b, change + a - b]
    sums = [
        np.abs(first + sign * seconds)[1:] / prices[1:, None] - 1 for sign in (1, -1)
    ]
    return np.abs([*products, *sums])


def _log(values: np.ndarray) -> np.ndarray:
    return np.log(values, where=values > 0, out=np.full_like(values, np.nan))


def _suspicion(
    schemas: list[ColumnSchema], values: np.ndarray, pair: tuple[int, int], j: int
) -> tuple[int, float]:
    """Rank a column of a pair by how likely it is the one made from the price.

    Where the names do not tell, a real quality goes more closely with other columns.
    """
    name = schemas[j]["name"]
    if names_a_size(name):
        by_name = -2
    elif names_an_asking_price(name):
        by_name = -1
    else:
        by_name = int(names_a_worth(name))
    others = [
        k
        for k, schema in enumerate(schemas)
        if schema["kind"] == "number" and k not in pair
    ]
    ranks = pd.DataFrame(values[:, [j, *others]]).corr("spearman").to_numpy()[0, 1:]
    return by_name, -np.nan_to_num(np.abs(ranks)).max(initial=0)
