"""Read a file of sales, as someone saved it, into a typed frame."""

import os
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skhouse._tables import (
    AmbiguousColumnError,
    Cells,
    ColumnSchema,
    as_labels,
    infer_schema,
    level_keys,
    names_a_code,
    read_column,
    split_columns,
    ungrouped,
)
from skhouse._utils import COUNT_OR_ZERO, StrOptions, text_array, validate_params
from skhouse.datasets._read_layout import HEAD_ROWS, header_row, is_footer, is_units
from skhouse.datasets._read_text import read_text

_WORKBOOKS = {".xlsx": "openpyxl", ".xlsm": "openpyxl", ".xls": "xlrd", ".ods": "odf"}


@validate_params(
    {
        "path": [str, os.PathLike],
        "kinds": [dict, None],
        "dayfirst": ["boolean", None],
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
    decimal: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
    sheet: str | int | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV or Excel file of sales as a person would.

    Titles above the header, empty rows, a row of units and totals below the sales
    are left out. Cells are read as `TableEncoder` reads them.

    Parameters
    ----------
    path : str or path-like
        The file. Text may be compressed as .gz, .bz2 or .xz.
    kinds : dict, default=None
        Overrides how columns are read, as in `TableEncoder`. An "ignored" column is
        left out.
    dayfirst : bool, default=None
        Settles dates that all read both ways, as 03/04/2020 does.
    decimal : {".", ","}, default=None
        Settles numbers that all read both ways, as 1.250 does.
    encoding : str, default=None
        The text's encoding, such as "cp1250". By default it is detected.
    header : int, default=None
        The number of rows above the column names. By default they are found.
    sheet : str or int, default=None
        A workbook's sheet, by name or position. By default, the fullest.

    Returns
    -------
    DataFrame
        One row per sale. Columns are numbers, booleans, dates, categories or text.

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
    path, shown = Path(path).expanduser(), None
    if path.suffix.lower() in _WORKBOOKS:
        names, columns = _read_workbook(path, header, sheet)
    else:
        names, columns, shown = read_text(path, header, encoding, decimal)
    names, columns = _keep_sales(path, names, columns)
    try:
        schemas = infer_schema(
            names,
            columns,
            kinds,
            dayfirst,
            decimal,
            shown_decimal=shown,
            with_levels=False,
        )
        typed = {
            schema["name"]: _typed(schema, cells)
            for schema, cells in zip(schemas, columns, strict=True)
        }
    except AmbiguousColumnError as error:
        error.call = "read_sales({})"
        raise
    unwanted = [key for key, kind in (kinds or {}).items() if kind == "ignored"]
    for key in unwanted:
        typed.pop(key if isinstance(key, str) else names[key], None)
    return pd.DataFrame(typed, copy=False)


def _read_workbook(
    path: Path, header: int | None, sheet: str | int | None
) -> tuple[list[str], list[Cells]]:
    if not path.stat().st_size:
        raise ValueError(f"{path} is empty.")
    table = pd.read_excel(
        path,
        sheet,
        header=None,
        dtype=object,
        engine=_WORKBOOKS[path.suffix.lower()],
        keep_default_na=False,
        na_values=[""],
    )
    if sheet is None:
        table = max(table.values(), key=lambda cells: cells.count().sum())
    head = table[: HEAD_ROWS + (header or 0)].fillna("")
    rows = head.map(str).to_numpy().tolist()
    header = header_row(path, rows, header)
    return rows[header], split_columns(table[header + 1 :])


def _keep_sales(
    path: Path, names: list[str], columns: list[Cells]
) -> tuple[list[str], list[Cells]]:
    """Drop the rows that are no sales, and the empty columns that have no name."""
    filled = np.array([_is_filled(cells) for cells in columns])
    is_header = np.full(filled.shape[1], True)  # As where files were joined.
    for name, cells in zip(names, columns, strict=True):
        if name.strip() and is_header.any():
            is_header &= _holds(cells, name.strip())
    rows = np.flatnonzero(filled.any(axis=0) & ~is_header)
    if rows.size and is_units(_row(columns, rows[0])):
        rows = rows[1:]
    for _ in range(HEAD_ROWS):
        if not rows.size or not is_footer(_row(columns, rows[-1])):
            break
        rows = rows[:-1]
    if not rows.size:
        raise ValueError(f"{path} has a header but no sales below it.")

    kept: dict[str, Cells] = {}
    for place, (name, cells) in enumerate(zip(names, columns, strict=True)):
        name = " ".join(name.split())
        if name or filled[place, rows].any():
            name = name or f"column_{place + 1}"
            while name in kept:
                name += "_"
            kept[name] = cells if len(rows) == len(is_header) else _take(cells, rows)
    return list(kept), list(kept.values())


def _is_filled(cells: Cells) -> np.ndarray:
    if cells.codes is None:
        return cells.values == cells.values
    return (cells.codes >= 0) & ~_holds(cells, "")


def _holds(cells: Cells, label: str) -> np.ndarray:
    if cells.codes is None or label not in cells.values:
        return np.full(len(cells.values if cells.codes is None else cells.codes), False)
    return cells.per_row([value == label for value in cells.values]) == 1


def _row(columns: list[Cells], row: int) -> list[str]:
    picked = [as_labels(_take(cells, np.array([row]))).values for cells in columns]
    return [labels[0] if labels else "" for labels in picked]


def _take(cells: Cells, rows: np.ndarray) -> Cells:
    if cells.codes is None:
        return cells._replace(values=cells.values[rows])
    codes, used = pd.factorize(cells.codes[rows])
    known = used >= 0
    labels = [cells.values[code] for code in used[known].tolist()]
    return Cells(cells.storage, labels, np.where(known, known.cumsum() - 1, -1)[codes])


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
