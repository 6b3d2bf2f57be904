"""Make homes from the cells of other homes, in the library and types they came in."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from skhouse._tables import is_frame, request_as_frame


def dicts_as_table(homes: Any, other: Any) -> Any:
    """Return a dict or a list of dicts as a table like `other`; a table stays."""
    first = homes[0] if isinstance(homes, list | tuple) and homes else homes
    if not isinstance(first, Mapping):
        return homes
    frame = request_as_frame(homes, list(first))
    if not is_frame(other):
        return frame.infer_objects()
    like = as_pandas(other[:1])
    frame = frame[[name for name in like if name in frame]].infer_objects()
    for name in frame:
        if isinstance(like[name].dtype, pd.CategoricalDtype):
            frame[name] = frame[name].astype("category")
        elif like[name].dtype.kind == "M":
            frame[name] = pd.to_datetime(frame[name])
    if isinstance(other, pd.DataFrame):
        return frame
    columns = frame.astype(object).where(frame.notna(), None).to_dict("list")
    return nw.from_dict(columns, backend=nw.get_native_namespace(other)).to_native()


def as_pandas(table: Any) -> pd.DataFrame:
    """Return a checked table for looking at; an array's columns are x0, x1, ..."""
    if isinstance(table, pd.DataFrame):
        return table
    if isinstance(table, np.ndarray):
        return pd.DataFrame(table).add_prefix("x").infer_objects()
    columns = nw.from_native(table, eager_only=True).iter_columns()
    return pd.DataFrame({column.name: _cells(column) for column in columns})


def _cells(column: nw.Series) -> Any:
    if column.dtype.is_integer() and column.null_count():  # Floats would lose digits.
        return pd.array(column.to_list())
    return column.to_list() if column.dtype.is_nested() else column.to_numpy()


def cell_codes(table: pd.DataFrame) -> np.ndarray:
    """Number each column's distinct cells; a gap is -1."""
    return np.column_stack([_codes(column) for _, column in table.items()])


def _codes(column: pd.Series) -> np.ndarray:
    try:
        return pd.factorize(column)[0]
    except TypeError:  # Lists cannot be hashed.
        return np.arange(len(column))


def stack_tables(top: Any, bottom: Any) -> Any:
    """Join two tables of one library and the same columns, widening types to fit."""
    if isinstance(top, np.ndarray):
        kinds = {top.dtype.kind, bottom.dtype.kind}
        # NumPy would turn the numbers beside text into text.
        agree = len(kinds) == 1 or kinds <= set("biuf")
        return np.concatenate([top, bottom], dtype=None if agree else object)
    if isinstance(top, pd.DataFrame):
        return pd.DataFrame({n: _stack_series(top[n], bottom[n]) for n in top.columns})
    frames = [nw.from_native(table, eager_only=True) for table in (top, bottom)]
    if frames[0].implementation.is_polars():
        polars = nw.get_native_namespace(frames[0])
        return polars.concat([top, bottom], how="vertical_relaxed")
    return nw.concat(frames).to_native()


def _stack_series(top: pd.Series, bottom: pd.Series) -> pd.Series:
    parts = [top, bottom]
    if all(isinstance(part.dtype, pd.CategoricalDtype) for part in parts):
        # With other levels, pandas would give up the type that some models demand.
        levels = bottom.cat.categories.union(top.cat.categories, sort=False)
        parts = [part.cat.set_categories(levels) for part in parts]
    elif {top.dtype.kind, bottom.dtype.kind} == {"i", "f"}:
        whole = top if top.dtype.kind == "i" else bottom
        if (whole.abs() >= 2**53).any():  # As floats, parcel numbers would change.
            parts = [part.astype(object) for part in parts]
    return pd.concat(parts, ignore_index=True)


def mix_rows(table: Any, sources: np.ndarray) -> Any:
    """Return the table whose cell (i, j) is cell (``sources[i, j]``, j) of `table`."""
    if isinstance(table, np.ndarray):
        return np.take_along_axis(table, sources, axis=0)
    if isinstance(table, pd.DataFrame):
        return pd.DataFrame(
            {
                name: column.take(rows).reset_index(drop=True)
                for (name, column), rows in zip(table.items(), sources.T, strict=True)
            }
        )
    frame = nw.from_native(table, eager_only=True)
    pairs = zip(frame.iter_columns(), sources.T, strict=True)
    columns = {column.name: column[rows] for column, rows in pairs}
    return nw.from_dict(columns, backend=frame.implementation).to_native()
