"""Infer a table's schema: decide once, in training, how each column is read."""

import itertools
import re
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from skhouse._tables._cells import Cells, as_labels, column_position
from skhouse._tables._dates import ISO, date_format
from skhouse._tables._kinds import are_years, evident_kind, is_numbered, kind_of_values
from skhouse._tables._labels import are_stated, code_keys
from skhouse._tables._names import names_a_date, names_a_year
from skhouse._tables._number_format import number_format, settle_decimals
from skhouse._tables._numbers import plain_format
from skhouse._tables._reading import (
    FIRST_LEVEL,
    MISSING_LEVEL,
    UNKNOWN_LEVEL,
    ColumnSchema,
)
from skhouse._tables._words import are_text

KINDS = ("number", "boolean", "category", "date", "text", "point", "ignored")

_MOST_NAMED_LEVELS = 200
_SAMPLE_ROWS = 2000
_TWO_DIGITS = re.compile(r"[0-9]{2}")


def infer_schema(
    names: list[str],
    columns: list[Cells],
    kinds: dict[Any, str] | None,
    dayfirst: bool | None,
    decimal: str | None,
    weight: np.ndarray | None = None,
    *,
    shown_decimal: str | None = None,
    with_levels: bool = True,
) -> list[ColumnSchema]:
    """Return how to read a table, whose columns settle each other's decimal mark."""
    given: list[str | None] = [None] * len(names)
    for column, kind in (kinds or {}).items():
        if kind not in KINDS:
            raise ValueError(f"kinds[{column!r}] is {kind!r}; choose from {KINDS}.")
        given[column_position(column, names, "kinds")] = kind
    schemas = [
        infer_column(name, cells, kind, dayfirst, decimal, weight, with_levels)
        for name, cells, kind in zip(names, columns, given, strict=True)
    ]
    forms = [r["number_format"] for r in schemas if "number_format" in r]
    settle_decimals(forms, shown_decimal)
    return schemas


def infer_column(
    name: str,
    cells: Cells,
    kind: str | None,
    dayfirst: bool | None,
    decimal: str | None = None,
    weight: np.ndarray | None = None,
    with_levels: bool = True,
) -> ColumnSchema:
    """Return how to read a column; its kind is inferred unless given."""
    if cells.codes is None:
        schema = ColumnSchema(name=name, kind=kind or kind_of_values(name, cells))
        if schema["kind"] == "date":
            schema["date_format"] = ISO
        if schema["kind"] == "number" and decimal:
            schema["number_format"] = plain_format(decimal)
    else:
        schema = _infer_from_labels(name, cells, kind, dayfirst, decimal, weight)
    if schema["kind"] == "number" and names_a_year(name):
        schema["zero_is_missing"] = are_years(cells)
    if schema["kind"] == "category" and with_levels:
        labels = sorted(as_labels(cells).values, reverse=True)
        spellings = dict(zip(code_keys(labels), labels, strict=True))
        spellings.pop("", None)
        schema["levels"] = _number_levels(sorted(spellings))
        schema["numbered"] = is_numbered(name, list(spellings.values()))
        schema["spellings"] = spellings if len(spellings) <= _MOST_NAMED_LEVELS else {}
    return schema


def drop_rare_levels(
    schemas: list[ColumnSchema], values: np.ndarray, n_sales: np.ndarray
) -> None:
    """Treat a level that only one sale has as unknown, in `schemas` and `values`.

    It can teach nothing, and a column of addresses stays out of the saved model.
    Each row of `values` stands for `n_sales` sales.
    """
    for schema, column in zip(schemas, values.T, strict=False):
        if schema["kind"] != "category":
            continue
        codes = column.astype(np.intp)
        kept = np.bincount(codes, n_sales, FIRST_LEVEL) >= 2
        kept[:FIRST_LEVEL] = True
        if not kept.all():
            renumbered = np.where(kept, np.cumsum(kept) - 1, UNKNOWN_LEVEL)
            column[:] = renumbered[codes]
            levels = itertools.compress(schema["levels"], kept[FIRST_LEVEL:])
            schema["levels"] = _number_levels(levels)
            schema["spellings"] = {
                key: label
                for key, label in schema["spellings"].items()
                if key in schema["levels"]
            }


def note_usual_values(schemas: list[ColumnSchema], values: np.ndarray) -> None:
    """Add to `schemas` what helps to read later cells, given shuffled `values`."""
    for schema, column in zip(schemas, values[:_SAMPLE_ROWS].T, strict=False):
        if schema["kind"] == "boolean" and (known := column[column == column]).size:
            schema["share_of_yes"] = float(known.mean())
        elif schema["kind"] == "number":
            sizes = np.sort(np.abs(column[np.abs(column) > 0]))
            if sizes.size:
                few = sizes.size // 50
                schema["usual_range"] = float(sizes[few]), float(sizes[-1 - few])


def missing_cells(schemas: list[ColumnSchema], values: np.ndarray) -> np.ndarray:
    """Mark, per row and column, where the table says nothing."""
    own = values[:, : len(schemas)]
    is_category = np.array([schema["kind"] == "category" for schema in schemas])
    return np.isnan(own) | ((own == MISSING_LEVEL) & is_category)


def _infer_from_labels(
    name: str,
    cells: Cells,
    kind: str | None,
    dayfirst: bool | None,
    decimal: str | None,
    weight: np.ndarray | None,
) -> ColumnSchema:
    is_stated = are_stated(cells.values)
    stated = list(itertools.compress(cells.values, is_stated))
    kind = kind or evident_kind(name, cells, stated)
    if kind in (None, "date"):
        numbered = kind is None and stated[0].isdigit() and "".join(stated).isdigit()
        form = stated and not numbered and date_format(name, stated, dayfirst)
        if form or kind:
            return ColumnSchema(name=name, kind="date", date_format=form or ISO)
    if kind in (None, "number"):
        # Labels that differ in their padding alone are one label.
        codes, distinct = pd.factorize(np.array(stated, dtype=object))
        rows = np.bincount(codes, cells.per_label(weight)[is_stated], len(distinct))
        if numbers := number_format(name, list(distinct), rows, decimal, bool(kind)):
            return ColumnSchema(name=name, kind="number", number_format=numbers)
    if kind is None and names_a_date(name) and all(map(_TWO_DIGITS.search, stated)):
        warnings.warn(
            f"Column {name!r} is named as a date, but cells such as "
            f"{min(stated)[:40]!r} cannot be read as one, so they show no trend. "
            "Convert them with pandas.to_datetime, or give their kind in kinds=.",
            stacklevel=2,
        )
    return ColumnSchema(
        name=name, kind=kind or ("text" if are_text(stated) else "category")
    )


def _number_levels(levels: Iterable[str]) -> dict[str, int]:
    return dict(zip(levels, itertools.count(FIRST_LEVEL)))
