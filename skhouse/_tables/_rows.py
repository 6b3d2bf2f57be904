"""Put the training rows in one order that depends on their content alone.

With repeats merged into weights, a fit cannot tell shuffled rows from sorted ones,
nor a weight of three from three copies.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from narwhals.dependencies import is_polars_dataframe

from skhouse._utils import check_sample_weight, safe_indexing

_MAX_LISTINGS = 5


class Rows(NamedTuple):
    """The distinct rows of a table, in an order as good as shuffled."""

    first: np.ndarray  # Where each stands in the table.
    total: np.ndarray  # The summed weight of its copies.
    key: np.ndarray  # A hash of its inputs, without the price.
    inverse: np.ndarray  # Which distinct row each row of the table is.

    @property
    def weight(self) -> np.ndarray:
        """`total` with mean 1, so that the weights' unit does not matter."""
        return self.total / self.total.mean()

    def folds(self, n_folds: int, *, by_position: bool) -> np.ndarray:
        """Give each row the fold of its key, and deal out rows that share one.

        Dealt by position, no price has any say in a row's fold. Dealt as they stand
        here, by price, the table's order has none.
        """
        rank = np.arange(len(self.key))
        if by_position:
            tied = _tied(self.key)
            rank[tied[np.lexsort((self.first[tied], self.key[tied]))]] = tied
        rank -= self.key.searchsorted(self.key)
        return ((self.key % np.uint64(n_folds)).astype(np.intp) + rank) % n_folds


def check_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    return check_sample_weight(
        sample_weight, np.empty(n_rows), dtype=np.float64, ensure_non_negative=True
    )


def take_rows(X: Any, rows: np.ndarray | slice) -> Any:
    # scikit-learn would hand polars a list, which is far slower than an array.
    by_itself = isinstance(X, np.ndarray) or is_polars_dataframe(X)
    return X[rows] if by_itself else safe_indexing(X, rows)


def take_by_column(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return ``values[rows]``, faster where each column is contiguous, and so kept."""
    return values.T.take(rows, axis=1).T


def content_keys(values: np.ndarray) -> np.ndarray:
    """Return a 64-bit hash of each row."""
    key = np.zeros(len(values), dtype=np.uint64)
    for column in values.T:
        # One bit pattern for every NaN, and one for both zeros.
        bits = np.where(np.isnan(column), np.nan, column + 0.0).view(np.uint64)
        key = pd.util.hash_array(key ^ bits) + np.uint64(1)
    return key


def possible_relistings(keys: np.ndarray) -> np.ndarray:
    """Number the rows, alike where a few share a key and so may be one home's.

    A larger group is a kind of home, and each of its rows gets a number of its own.
    """
    codes = pd.factorize(keys)[0]
    is_kind = np.bincount(codes)[codes] > _MAX_LISTINGS
    return pd.factorize(np.where(is_kind, -1 - np.arange(len(keys)), codes))[0]


def distinct_rows(values: np.ndarray, y: np.ndarray | None, weight: np.ndarray) -> Rows:
    """Merge the rows that agree in all `values` and in `y`."""
    key = content_keys(values)
    order = np.argsort(key)
    starts = np.append(True, np.diff(key[order]) != 0)
    if y is not None:
        tied = _tied(key[order])
        twins = order[tied]
        order[tied] = twins[np.lexsort((y[twins], key[twins]))]
        starts[1:] |= np.diff(y[order]) != 0
    inverse = np.empty(len(key), dtype=np.intp)
    inverse[order] = np.cumsum(starts) - 1
    first = np.minimum.reduceat(order, np.flatnonzero(starts))
    return Rows(first, np.bincount(inverse, weight), key[first], inverse)


def _tied(ordered: np.ndarray) -> np.ndarray:
    """Return the places of the keys that equal a neighbour."""
    same = ordered[1:] == ordered[:-1]
    return np.flatnonzero(np.append(same, False) | np.append(False, same))


def distinct_sales(
    values: np.ndarray,
    y: np.ndarray | None,
    weight: np.ndarray,
    date_columns: list[int],
    max_days: float,
) -> Rows:
    """Merge equal rows, and those that record one sale again within `max_days`.

    Such rows agree in the price and in all but their dates. Each sale's `first` is a
    row with its earliest date.
    """
    rows = distinct_rows(values, y, weight)
    if y is None or not 0 < len(date_columns) < values.shape[1]:
        return rows
    homes = take_by_column(values, rows.first)
    days = np.nan_to_num(homes[:, date_columns], nan=-1e9).mean(axis=1)
    homes[:, date_columns] = y[rows.first, None]
    original = _earliest_copy(content_keys(homes), days, max_days)
    is_original = original == np.arange(len(original))
    sale = (is_original.cumsum() - 1)[original]
    total = np.bincount(sale, rows.total)
    return Rows(
        rows.first[is_original], total, rows.key[is_original], sale[rows.inverse]
    )


def _earliest_copy(key: np.ndarray, days: np.ndarray, max_days: float) -> np.ndarray:
    """Return, for each row, the earliest with its key in a short run of days."""
    original = np.arange(len(key))
    rows = np.flatnonzero(pd.Series(key).duplicated(keep=False))
    if rows.size:
        rows = rows[np.lexsort((days[rows], key[rows]))]
        is_first = (np.diff(key[rows]) != 0) | (np.diff(days[rows]) > max_days)
        starts = np.flatnonzero(np.append(True, is_first))
        sizes = np.diff(starts, append=len(rows))
        # A long run is a common kind of home at a round price.
        is_short = days[rows[starts + sizes - 1]] - days[rows[starts]] <= max_days
        original[rows] = np.where(
            is_short.repeat(sizes), rows[starts].repeat(sizes), rows
        )
    return original
