"""Read where the sales lie, and tell which of them a splitter can use."""

import warnings
from typing import Any

import numpy as np

from skhouse.index._columns import table_columns
from skhouse.preprocessing._learning import learn_readings
from skhouse.preprocessing._names import choose_coordinates
from skhouse.preprocessing._reading import read_column


def places(X: Any, coordinates: Any) -> np.ndarray:
    """Return the two coordinates, of shape (n_sales, 2)."""
    columns = table_columns(X)
    names = list(columns)
    # The whole table is read, since other columns may settle the decimal mark.
    found = learn_readings(
        names, list(columns.values()), None, True, None, with_levels=False
    )
    readings = dict(zip(names, found, strict=True))
    pair = choose_coordinates(coordinates, {r["name"]: r["kind"] for r in found})
    if pair is None:
        raise ValueError(
            f"No two of the columns {names} are plainly latitude and longitude, as "
            "numbers. Name them, as in coordinates=('lat', 'lon')."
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
