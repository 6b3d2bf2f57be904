"""Read a file of sales, as someone saved it, into a typed frame."""

import io
import os
import warnings
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skhouse._tables import (
    AmbiguousColumnError,
    Cells,
    ColumnSchema,
    DateHints,
    as_labels,
    infer_schema,
    level_keys,
    names_a_code,
    read_column,
    split_columns,
    ungrouped,
)
from skhouse._utils import COUNT_OR_ZERO, StrOptions, text_array, validate_params
from skhouse.datasets._file import (
    check_size,
    decode,
    is_parquet,
    is_workbook,
    read_content,
)
from skhouse.datasets._grid import ROW_NAMES, TITLE, Grid, make_grid, with_plain_names
from skhouse.datasets._non_sales import keep_sales
from skhouse.datasets._records import long_cells, read_records
from skhouse.datasets._workbook import read_workbook


@validate_params(
    {
        "path": [str, os.PathLike],
        "kinds": [dict, None],
        "dayfirst": ["boolean", None],
        "yearfirst": ["boolean", None],
        "names": [list, None],
        "decimal": [StrOptions({".", ","}), None],
        "encoding": [str, None],
        "header": [COUNT_OR_ZERO, None],
        "sheet": [str, Integral, None],
    },
    prefer_skip_nested_validation=True,
)
def read_sales(
    path: str | os.PathLike,
    *,
    kinds: dict[Any, str] | None = None,
    dayfirst: bool | None = None,
    yearfirst: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
    names: list[str] | None = None,
    sheet: str | int | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, workbook or Parquet file of sales as a person would.

    Titles above the header, empty rows, a row of units and totals below the sales
    are left out, and listed. Cells are read as `TableEncoder` reads them.

    Parameters
    ----------
    path : str or path-like
        The file, of at most 1 GB once decompressed. It may be packed by gzip, bzip2 or
        xz. Its content decides its format.
    kinds : dict, default=None
        Overrides how columns are read, as in `TableEncoder`. An "ignored" column is
        left out.
    dayfirst : bool, default=None
        Settles dates that all read both ways, as 03/04/2020 does.
    yearfirst : bool, default=None
        Settles dates whose year may be either end, as in 21.02.08.
    decimal : {".", ","}, default=None
        Settles numbers that all read both ways, as 1.250 does.
    encoding : str, default=None
        The text's encoding, such as "cp1250". By default it is detected.
    header : int, default=None
        The number of rows above the column names. By default they are found.
    names : list of str, default=None
        The column names of a file that has none. With `header`, they replace its own.
    sheet : str or int, default=None
        A workbook's sheet, by name or position. By default, all the visible sheets that
        have the fullest one's columns; several add a column "sheet".

    Returns
    -------
    DataFrame
        One row per sale. Columns are numbers, booleans, dates, categories or text.
        ``attrs["skipped"]`` has the "line", "reason" and "text" of each line that was
        left out, and ``attrs["encoding"]`` the encoding of a text file.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "sales.csv")
    ...     _ = path.write_text("Sold in May\\nprice;size\\n134.000 EUR;76,4 m2\\n")
    ...     read_sales(path)
        price  size
    0  134000  76.4
    """
    path = Path(path).expanduser()
    content, hints = read_content(path), DateHints(dayfirst, yearfirst)
    if is_parquet(content):
        grid, encoding = _read_parquet(path, content), None
    elif is_workbook(content):
        grid, encoding = read_workbook(path, content, sheet, header, names), None
    else:
        text, encoding = decode(path, content, encoding)
        with long_cells():
            grid = make_grid(str(path), read_records(path, text, header), header, names)
        grid = with_plain_names(keep_sales(str(path), grid))
    try:
        schemas = infer_schema(
            grid.names, grid.columns, kinds, hints, decimal, with_levels=False
        )
        typed = {
            schema["name"]: _typed(schema, cells)
            for schema, cells in zip(schemas, grid.columns, strict=True)
        }
    except AmbiguousColumnError as error:
        error.call = "read_sales({})"
        raise
    unwanted = [key for key, kind in (kinds or {}).items() if kind == "ignored"]
    for key in unwanted:
        typed.pop(key if isinstance(key, str) else grid.names[key], None)
    row_names = typed.pop(ROW_NAMES, None)
    sales = pd.DataFrame(typed, row_names, copy=False)
    sales.attrs = {"skipped": _in_order(grid.skipped), "encoding": encoding}
    _warn_of_skipped(path, sales.attrs["skipped"])
    return sales


def _read_parquet(path: Path, content: bytes) -> Grid:
    from pyarrow import parquet

    file = parquet.ParquetFile(io.BytesIO(content))
    about = file.metadata
    stored = sum(
        about.row_group(i).total_byte_size for i in range(about.num_row_groups)
    )
    check_size(path, max(stored, 8 * about.num_rows * about.num_columns))
    if not about.num_rows:
        raise ValueError(f"{path} has a header but no sales below it.")
    table = file.read().to_pandas(integer_object_nulls=True)
    table = table.reset_index(drop=not any(table.index.names))
    return Grid(
        list(map(str, table)), split_columns(table), np.arange(len(table)) + 1, []
    )


def _in_order(skipped: list[dict[str, Any]]) -> list[dict[str, Any]]:
    sheets = list(dict.fromkeys(entry.get("sheet") for entry in skipped))
    return sorted(skipped, key=lambda e: (sheets.index(e.get("sheet")), e["line"] or 0))


def _warn_of_skipped(path: Path, skipped: list[dict[str, Any]]) -> None:
    places = [
        f"line {entry['line']} ({entry['reason']})"
        if entry["line"]
        else f"sheet {entry['sheet']!r} ({entry['reason']})"
        for entry in skipped
        if entry["reason"] != TITLE
    ]
    if places:
        more = f" and {len(places) - 3:,} more" if len(places) > 3 else ""
        warnings.warn(
            f"Left out of {path} as no sales: {', '.join(places[:3])}{more}. "
            'The frame\'s attrs["skipped"] lists them.',
            stacklevel=2,
        )


def _typed(schema: ColumnSchema, cells: Cells) -> Any:
    kind = schema["kind"]
    if kind in ("category", "text", "point"):
        column = _categorical(as_labels(cells), names_a_code(schema["name"]))
        return column if kind == "category" else text_array(column)
    as_stored = kind == "number" == cells.storage and not schema.get("zero_is_missing")
    if as_stored and cells.values.dtype == np.int64:
        return cells.values.copy()
    values = read_column(schema, cells)
    if kind == "ignored":
        return values * np.nan
    if kind == "date":
        return (values * 86_400).astype("datetime64[s]")
    if kind == "boolean":
        return pd.array(values, "boolean") if np.isnan(values).any() else values != 0
    is_whole = (values == values.round()).all() and np.abs(values).max() < 2**53
    return values.astype(np.int64 if is_whole else float)


def _categorical(cells: Cells, are_codes: bool) -> pd.Categorical:
    """The commonest spelling stands for all that differ in case or spacing."""
    labels = ungrouped(cells.values) if are_codes else cells.values
    keys = level_keys(labels)
    usual = dict(zip(keys, labels, strict=True))
    if len(usual) < len(keys):
        order = np.argsort(-cells.per_label(None), kind="stable")[::-1]
        usual = {keys[i]: labels[i] for i in order.tolist()}
    usual[""] = None
    return pd.Categorical(text_array([*map(usual.get, keys), None]))[cells.codes]
