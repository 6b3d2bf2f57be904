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
from skhouse.preprocessing._names import choose_coordinates, choose_sale_date
from skhouse.preprocessing._reading import learn_reading, learn_readings, read_column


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
    # The whole table is read, since other columns may settle the decimal mark.
    found = learn_readings(names, list(columns.values()), None, True, None)
    readings = dict(zip(names, found, strict=True))
    pair = choose_coordinates(coordinates, {r["name"]: r["kind"] for r in found})
    if pair is None:
        raise ValueError(
            f"No two of the columns {names} are plainly latitude and longitude, as "
            "numbers. Name them, as in SpatialBlockSplit(coordinates=('lat', 'lon'))."
        )
    return np.column_stack([read_column(readings[n], columns[n]) for n in pair])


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
