"""Pick single columns out of a table: the sale date, coordinates, parcels, areas."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from skhouse._tables._cells import (
    EXACT_INTEGERS,
    Cells,
    as_labels,
    cell_label,
    check_table,
    column_names,
    column_position,
    is_frame,
    split_columns,
)
from skhouse._tables._dates import ANY_ORDER, NO_HINTS, DateHints
from skhouse._tables._errors import AmbiguousColumnError
from skhouse._tables._labels import are_stated, code_keys
from skhouse._tables._names import choose_coordinates, choose_sale_date
from skhouse._tables._points import read_points, zero_is_no_place
from skhouse._tables._reading import ColumnSchema, read_column
from skhouse._tables._schema import infer_column, infer_schema
from skhouse._utils import safe_indexing

_CONVERSION = "pandas.to_datetime(..., {})"


def named_columns(X: Any, names: list[str]) -> dict[str, Cells]:
    return dict(zip(names, split_columns(X), strict=True))


def table_columns(X: Any) -> dict[str, Cells]:
    """Check a table, and return its columns by name."""
    record = BaseEstimator()  # `check_table` notes the names on an estimator.
    return named_columns(check_table(record, X, reset=True), column_names(record))


def pick(columns: dict[str, Cells], column: Any, parameter: str) -> tuple[str, Cells]:
    """Return the name and cells of the column that `parameter` gives."""
    return list(columns.items())[column_position(column, list(columns), parameter)]


def as_cells(values: Any) -> Cells:
    """Return a scalar, a sequence, an index or a series of any library as a column."""
    if is_frame(values):
        raise ValueError("Expected one column of values, but got a frame.")
    if hasattr(values, "to_frame") and not isinstance(values, pd.Index):
        return split_columns(values.to_frame())[0]
    return split_columns(pd.Series(values).to_frame())[0]


def infer_kind(name: str, cells: Cells) -> ColumnSchema:
    """Return a column's kind, without a category's levels or a date's order settled."""
    return infer_column(name, cells, None, ANY_ORDER, with_levels=False)


def find_date(
    columns: dict[str, Cells], date: Any, hints: DateHints = NO_HINTS
) -> ColumnSchema | None:
    """Return how to read the column that a `date` parameter means, if there is one."""
    if date == "auto":
        date = choose_sale_date(date, _kinds(columns))
    return None if date is None else require_date(columns, date, hints)


def require_date(
    columns: dict[str, Cells], date: Any, hints: DateHints, call: str = _CONVERSION
) -> ColumnSchema:
    """Return how to read the sale date; an error tells to pass the hints to `call`."""
    if date == "auto":
        kinds = _kinds(columns)
        try:
            date = choose_sale_date(date, kinds)
        except ValueError:  # Its advice, to do without a date, does not hold here.
            date = None
        if date is None:
            dates = [name for name, kind in kinds.items() if kind == "date"]
            raise ValueError(
                f"No column of X is plainly the sale date; its date columns are {dates}"
                ". Name it, as in date='sold'."
            )
    try:
        return infer_column(*pick(columns, date, "date"), "date", hints)
    except AmbiguousColumnError as error:
        error.call = call
        raise


def _kinds(columns: dict[str, Cells]) -> dict[str, str]:
    return {name: infer_kind(name, cells)["kind"] for name, cells in columns.items()}


def read_codes(name: str, cells: Cells) -> tuple[np.ndarray, list[Any] | np.ndarray]:
    """Number the distinct values of a column; a missing one is -1."""
    if cells.storage == "number":
        if (np.abs(cells.values) >= EXACT_INTEGERS).any():
            raise ValueError(
                f"Column {name!r} holds numbers of over 15 digits as floats, which "
                "have lost their last digits. Read it as text, or as dtype Int64."
            )
        return pd.factorize(cells.values)
    cells = as_labels(cells)
    stated = np.array(cells.values, dtype=object)
    stated[np.logical_not(are_stated(cells.values))] = None
    merged, labels = pd.factorize(stated)
    return np.append(merged, -1)[cells.codes], labels


def identifier_keys(name: str, cells: Cells, zero_is_gap: bool = True) -> np.ndarray:
    """Return a hash of each identifier, in any spelling; 0 for a gap."""
    codes, labels = read_codes(name, cells)
    keys = np.array([*code_keys(list(map(cell_label, labels))), ""], dtype=object)
    is_known = (keys != "") & (keys != "none") & ~((keys == "0") & zero_is_gap)
    return (pd.util.hash_array(keys, categorize=False) * is_known)[codes]


def column_cells(X: Any, position: int) -> Cells:
    return split_columns(safe_indexing(X, [position], axis=1))[0]


def with_column(X: Any, position: int, values: np.ndarray | None) -> Any:
    """Return a copy of a table with numbers in one column, or without it for None."""
    if not is_frame(X):
        if values is None:
            return np.delete(X, position, axis=1)
        X = X.astype(float if X.dtype.kind in "biuf" else object)
        X[:, position] = values
        return X
    frame = nw.from_native(X, eager_only=True)
    name = frame.columns[position]
    if values is None:
        return frame.drop([name]).to_native()
    column = nw.new_series(name, values, backend=frame.implementation)
    return frame.with_columns(column).to_native()


def read_coordinates(X: Any, coordinates: Any) -> np.ndarray:
    """Return the two coordinates, of shape (n_sales, 2)."""
    columns = table_columns(X)
    names = list(columns)
    # The whole table is read, since other columns may settle the decimal mark.
    found = infer_schema(
        names, list(columns.values()), None, ANY_ORDER, None, with_levels=False
    )
    schemas = dict(zip(names, found, strict=True))
    pair = choose_coordinates(coordinates, {r["name"]: r["kind"] for r in found})
    if pair is None:
        raise ValueError(
            f"No two of the columns {names} are plainly latitude and longitude, as "
            "numbers. Name them, as in coordinates=('lat', 'lon')."
        )
    if pair[0] == pair[1]:
        places = read_points(pair[0], columns[pair[0]]).T
    else:
        places = np.column_stack([read_column(schemas[n], columns[n]) for n in pair])
    if zero_is_no_place(places):
        places[~places.any(axis=1)] = np.nan
    return places
