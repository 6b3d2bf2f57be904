"""Find and read the few columns that a splitter needs, as the regressors would."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from skhouse._trend import without_stray_dates
from skhouse.preprocessing._cells import (
    Cells,
    check_table,
    column_names,
    column_position,
    split_columns,
)
from skhouse.preprocessing._names import choose_sale_date, coordinate_names
from skhouse.preprocessing._reading import learn_reading, read_column


def sale_days(X: Any, date: str | int, dayfirst: bool | None) -> np.ndarray:
    """Return days since 1970; NaN for a date that is missing or far from all others."""
    columns = _named_columns(X)
    names = list(columns)
    if date == "auto":
        # Which way round a date reads does not matter until it is the sale's.
        kinds = {
            name: learn_reading(name, cells, None, dayfirst=True)["kind"]
            for name, cells in columns.items()
        }
        try:
            name = choose_sale_date(date, kinds)
        except ValueError:
            name = None
        if name is None:
            dates = [name for name in names if kinds[name] == "date"]
            raise ValueError(
                f"No column of X is plainly the sale date; its date columns are {dates}"
                ". Name it, as in SaleDateSplit(date='sold')."
            )
    else:
        name = names[column_position(date, names, "date")]
    try:
        reading = learn_reading(name, columns[name], "date", dayfirst)
    except ValueError as error:
        raise ValueError(str(error).replace("TableEncoder", "SaleDateSplit")) from None
    return without_stray_dates(read_column(reading, columns[name]))


def places(X: Any, coordinates: Any) -> np.ndarray:
    """Return the two coordinates, of shape (n_sales, 2)."""
    columns = _named_columns(X)
    names = list(columns)
    if isinstance(coordinates, str):
        coordinates = coordinate_names(names)
        if coordinates is None:
            raise ValueError(
                f"No two of the columns {names} are plainly latitude and longitude. "
                "Name them, as in SpatialBlockSplit(coordinates=('lat', 'lon'))."
            )
    pair = [names[column_position(c, names, "coordinates")] for c in coordinates]
    if len(pair) != 2 or pair[0] == pair[1]:
        raise ValueError(f"coordinates must be two different columns, not {pair}.")
    return np.column_stack(
        [read_column({"name": name, "kind": "number"}, columns[name]) for name in pair]
    )


def usable_rows(is_known: np.ndarray, what: str) -> np.ndarray:
    """Return the rows that can be split. The rest could leak, so no fold gets them."""
    if not is_known.any():
        raise ValueError(f"None of the {len(is_known)} sales has {what}.")
    if not is_known.all():
        warnings.warn(
            f"{np.count_nonzero(~is_known)} of {len(is_known)} sales lack {what} "
            f"(first at position {is_known.argmin()}), and are left out of every fold.",
            stacklevel=3,
        )
    return np.flatnonzero(is_known)


def _named_columns(X: Any) -> dict[str, Cells]:
    record = BaseEstimator()  # `check_table` notes the names on an estimator.
    X = check_table(record, X, reset=True)
    return dict(zip(column_names(record), split_columns(X), strict=True))
