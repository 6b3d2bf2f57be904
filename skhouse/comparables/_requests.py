"""Requests as a service gets them, and answers as it sends them."""

import contextlib
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from skhouse._core import HomeReader
from skhouse._tables import (
    NO_HINTS,
    as_cells,
    infer_column,
    is_frame,
    read_column,
    request_as_frame,
)
from skhouse.comparables._appraiser import Appraiser


def match_columns(X: Any, names: list[str]) -> tuple[Any, list[int]]:
    """Return a table with just the columns `names`, and those that `X` lacked."""
    X = request_as_frame(X, names)
    if nw.dependencies.is_polars_lazyframe(X):
        X = X.collect()
    if not is_frame(X) or list(X.columns) == names:
        return X, []
    absent = [j for j, name in enumerate(names) if name not in X.columns]
    if len(absent) == len(names):
        raise ValueError(f"X has none of the columns seen in fit, which are {names}.")
    if isinstance(X, pd.DataFrame):
        X = X.loc[:, X.columns.isin(names)]
        return X.assign(**{names[j]: np.nan for j in absent})[names], absent
    gaps = {names[j]: nw.lit(None, nw.Float64) for j in absent}
    frame = nw.from_native(X, eager_only=True).with_columns(**gaps)
    return frame.select(names).to_native(), absent


def valuation_day(appraiser: Appraiser, as_of: Any) -> float:
    """Return the date `as_of` in days since 1970."""
    if appraiser.training_trend is None:
        raise ValueError("as_of needs sale dates, but the model has none.")
    day = np.nan
    if np.ndim(as_of) == 0 and not isinstance(as_of, int | float | np.number):
        cells = as_cells([as_of])
        with contextlib.suppress(ValueError):  # 01/02/2026 reads two ways.
            schema = infer_column("as_of", cells, None, NO_HINTS)
            day = read_column(schema, cells)[0] if schema["kind"] == "date" else np.nan
    if np.isnan(day):
        raise ValueError(
            f'as_of must be one date, such as "2026-01-01"; got {as_of!r}.'
        )
    return float(day)


def on_day(
    appraiser: Appraiser, reader: HomeReader, values: np.ndarray, day: float
) -> np.ndarray:
    """Return the homes' values with that date.

    Columns that restate it, such as a year of sale, follow the sale nearest in time.
    """
    store, values = appraiser.store, values.copy(order="K")
    sales, columns = store.described_cells("as_of").values, reader.time_columns
    if len(columns) > 1:
        values[:, columns] = sales[np.nanargmin(np.abs(store.day - day)), columns]
    values[:, reader.date_column] = day
    return values


def to_json(frame: pd.DataFrame) -> str:
    """Return the output of `appraise`, `comparables` or `adjustments` as strict JSON.

    It is a list with an object per row, whose key "home" holds the index label. A gap
    is null, and a date is in ISO 8601.

    Examples
    --------
    >>> to_json(pd.DataFrame({"value": [250_000.0], "flag": [None]}, index=["a"]))
    '[{"home":"a","value":250000.0,"flag":null}]'
    """
    rows = frame.set_axis(frame.index.to_flat_index()).reset_index(names="home")
    return rows.to_json(orient="records", date_format="iso")
