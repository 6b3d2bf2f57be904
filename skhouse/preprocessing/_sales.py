"""Which rows of a training table are one sale, and which columns not to learn from."""

import numpy as np

from skhouse._tables import (
    ColumnSchema,
    Rows,
    content_keys,
    distinct_sales,
    find_bookkeeping,
    is_row_number,
    possible_relistings,
)
from skhouse.preprocessing._effects import N_FOLDS
from skhouse.preprocessing._leaks import find_leaks, warn_of_leak

COPY_DAYS = 45  # Like homes at one price within so many days are one sale.
_FEW_SALES, _MANY_COPIES = 20, 10


def merge_sales(
    schemas: list[ColumnSchema],
    values: np.ndarray,
    prices: np.ndarray | None,
    weight: np.ndarray,
    groups: np.ndarray | None = None,
) -> Rows:
    """Merge the rows of each sale, so that no split can part them.

    An ignored column has no say in the result, not even in its order. Rows with
    different hashes in `groups` are different sales.
    """
    kinds = [schema["kind"] for schema in schemas]
    if 0 < kinds.count("ignored") < len(kinds):
        values = np.delete(values, np.flatnonzero(np.equal(kinds, "ignored")), axis=1)
        kinds = [kind for kind in kinds if kind != "ignored"]
    dates = [j for j, kind in enumerate(kinds) if kind == "date"]
    if groups is not None:
        values = np.column_stack([values, groups.astype(float)])
    return distinct_sales(values, prices, weight, dates, COPY_DAYS)


def sale_folds(
    schemas: list[ColumnSchema],
    values: np.ndarray,
    rows: Rows,
    groups: np.ndarray | None,
    *,
    by_position: bool,
) -> np.ndarray:
    """Deal the distinct sales to folds, and keep those of one home together.

    A home is a hash other than 0 in the table's `groups`, or a few rows that are alike
    but for their dates and prices.
    """
    undated = [j for j, s in enumerate(schemas) if s["kind"] not in ("date", "ignored")]
    keys = content_keys(values[:, undated])
    homes = possible_relistings(keys)
    keys *= np.bincount(homes)[homes] > 1
    if groups is not None:
        keys = np.where(groups[rows.first] > 0, groups[rows.first], keys)
    folds = rows.folds(N_FOLDS, by_position=by_position)
    return np.where(keys > 0, (keys % N_FOLDS).astype(np.intp), folds)


def count_sales(rows: Rows, priced: bool) -> np.ndarray:
    """Return how many sales each distinct row stands for. Weights do not count.

    Copies of a priced row are one sale, unless the table only lists kinds of home.
    """
    n_rows = np.bincount(rows.inverse)
    if not priced or len(n_rows) < _FEW_SALES:
        return n_rows
    return np.where(n_rows >= _MANY_COPIES, n_rows, 1)


def columns_to_drop(
    schemas: list[ColumnSchema], values: np.ndarray, prices: np.ndarray, kept: set[int]
) -> list[int]:
    """Return the columns that only label rows and, with a warning, the leaks.

    `values` and `prices` are of distinct, shuffled sales. The columns `kept` stay.
    """
    names = [schema["name"] for schema in schemas]
    days = values[
        :, [j for j, schema in enumerate(schemas) if schema["kind"] == "date"]
    ]
    labels_of_rows = [
        j
        for j, schema in enumerate(schemas)
        if schema["kind"] == "number"
        and j not in kept
        and is_row_number(names[j], values[:, j], prices, days)
    ]
    undated = [j for j, s in enumerate(schemas) if s["kind"] not in ("date", "ignored")]
    found = find_bookkeeping(
        values, prices, [j for j in undated if j not in labels_of_rows]
    )
    if found is not None and found not in kept:
        labels_of_rows.append(found)
    leaks = find_leaks(schemas, values, prices, kept | set(labels_of_rows))
    for leak in leaks:
        warn_of_leak(leak, names)
    return labels_of_rows + [leak.column for leak in leaks]
