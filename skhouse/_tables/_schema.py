"""Infer a table's schema: decide once, in training, how each column is read."""

import itertools
import re
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from skhouse._tables._affixes import (
    may_lack_a_multiplier,
    shared_affixes,
    without_affixes,
)
from skhouse._tables._amounts import is_money
from skhouse._tables._cells import Cells, as_labels, column_position
from skhouse._tables._dates import ISO, DateHints, compact_date_format, date_format
from skhouse._tables._kinds import (
    are_numeric_dates,
    are_years,
    evident_kind,
    is_numbered,
    kind_of_values,
)
from skhouse._tables._labels import are_stated, code_keys
from skhouse._tables._names import names_a_coordinate, names_a_date, names_a_year
from skhouse._tables._number_format import number_format, settle_decimals
from skhouse._tables._numbers import is_dotted, plain_format, plain_numbers
from skhouse._tables._reading import (
    FIRST_LEVEL,
    MISSING_LEVEL,
    UNKNOWN_LEVEL,
    ColumnSchema,
)
from skhouse._tables._words import are_text

KINDS = ("number", "boolean", "category", "date", "text", "point", "ignored")

_MOST_NAMED_LEVELS = 200
_FEW_ODD = 0.1  # Of the distinct cells. So few are gaps, and leave the column its kind.
_SAMPLE_ROWS = 2000
_VERY_MANY_LABELS = 10_000
_TWO_DIGITS = re.compile(r"[0-9]{2}")


def infer_schema(
    names: list[str],
    columns: list[Cells],
    kinds: dict[Any, str] | None,
    hints: DateHints,
    decimal: str | None,
    weight: np.ndarray | None = None,
    *,
    with_levels: bool = True,
) -> list[ColumnSchema]:
    """Return how to read a table, whose columns settle each other's decimal mark."""
    given: list[str | None] = [None] * len(names)
    for column, kind in (kinds or {}).items():
        if kind not in KINDS:
            raise ValueError(f"kinds[{column!r}] is {kind!r}; choose from {KINDS}.")
        given[column_position(column, names, "kinds")] = kind
    schemas = [
        infer_column(name, cells, kind, hints, decimal, weight, with_levels)
        for name, cells, kind in zip(names, columns, given, strict=True)
    ]
    settle_decimals(
        {s["name"]: s["number_format"] for s in schemas if "number_format" in s}
    )
    return schemas


def infer_column(
    name: str,
    cells: Cells,
    kind: str | None,
    hints: DateHints,
    decimal: str | None = None,
    weight: np.ndarray | None = None,
    with_levels: bool = True,
) -> ColumnSchema:
    """Return how to read a column; its kind is inferred unless given."""
    if form := _compact_dates(name, cells, kind, hints):
        return ColumnSchema(name=name, kind="date", date_format=form)
    if cells.codes is None:
        schema = ColumnSchema(name=name, kind=kind or kind_of_values(name, cells))
        if schema["kind"] == "date":
            schema["date_format"] = ISO
        if schema["kind"] == "number" and decimal:
            schema["number_format"] = plain_format(decimal)
    else:
        schema = _infer_from_labels(name, cells, kind, hints, decimal, weight)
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


def _compact_dates(
    name: str, cells: Cells, kind: str | None, hints: DateHints
) -> str | None:
    """Return the format of a date's column of digits that no other reading fits."""
    is_dated = kind == "date" or (kind is None and names_a_date(name))
    if not is_dated or cells.storage not in ("number", "text"):
        return None
    labels = as_labels(cells).values
    labels = list(itertools.compress(labels, are_stated(labels)))
    is_padded = any(len(s) > 5 and s[0] == "0" != s[1] for s in labels)  # No serial is.
    if not labels or (
        not is_padded and are_numeric_dates("date", plain_numbers(labels))
    ):
        return None
    return compact_date_format(name, [label for label in labels if label != "0"], hints)


def _infer_from_labels(
    name: str,
    cells: Cells,
    kind: str | None,
    hints: DateHints,
    decimal: str | None,
    weight: np.ndarray | None,
) -> ColumnSchema:
    is_stated = are_stated(cells.values)
    stated = list(itertools.compress(cells.values, is_stated))
    kind = kind or evident_kind(name, cells, stated)
    if kind is None and names_a_coordinate(name) and _warn_if_dotted(name, stated):
        kind = "category"
    if kind not in (None, "date", "number"):
        return ColumnSchema(name=name, kind=kind)

    rows = cells.per_label(weight)[is_stated]
    if kind != "number" and (schema := _as_dates(name, stated, hints)):
        return schema
    if kind != "date" and (schema := _as_numbers(name, stated, rows, decimal, False)):
        return schema
    # Shared words are dropped only where the rest is plainly a date or money.
    for affixes in shared_affixes(stated):
        bare = without_affixes(stated, affixes)
        if kind != "number" and (schema := _as_dates(name, bare, hints)):
            return schema | {"affixes": affixes}
        if kind == "date" or (affixes[1] and may_lack_a_multiplier(bare)):
            continue
        schema = _as_numbers(name, bare, rows, decimal, False)
        if schema and is_money(schema["number_format"]["unit"]):
            return schema | {"affixes": affixes}
    if kind == "date":
        return ColumnSchema(name=name, kind="date", date_format=ISO)
    if kind == "number" and (schema := _as_numbers(name, stated, rows, decimal, True)):
        return schema
    _warn_if_unread_dates(name, stated)
    return ColumnSchema(name=name, kind="text" if are_text(stated) else "category")


def _as_dates(name: str, labels: list[str], hints: DateHints) -> ColumnSchema | None:
    if not labels or "".join(labels[:100]).isdigit():
        return None
    form = date_format(name, labels, hints)
    return ColumnSchema(name=name, kind="date", date_format=form) if form else None


def _as_numbers(
    name: str,
    labels: list[str],
    rows: np.ndarray,
    decimal: str | None,
    is_declared: bool,
) -> ColumnSchema | None:
    # Labels that differ in their padding alone are one label. Among very many, a few
    # such twins decide nothing.
    if len(labels) < _VERY_MANY_LABELS:
        codes, distinct = pd.factorize(np.array(labels, dtype=object))
        labels, rows = list(distinct), np.bincount(codes, rows, len(distinct))
    form = number_format(name, labels, rows, decimal, is_declared)
    return ColumnSchema(name=name, kind="number", number_format=form) if form else None


def _warn_if_dotted(name: str, labels: list[str]) -> bool:
    dotted = [label for label in labels if is_dotted(label)]
    if is_spoiled := len(dotted) > _FEW_ODD * len(labels):
        warnings.warn(
            f"Column {name!r} has cells such as {dotted[0][:40]!r}, whose decimal "
            "point a spreadsheet has lost. It is kept as labels, and places no home. "
            "Export it again, as text.",
            stacklevel=2,
        )
    return is_spoiled


def _warn_if_unread_dates(name: str, labels: list[str]) -> None:
    numbered = list(filter(_TWO_DIGITS.search, labels)) if names_a_date(name) else []
    if len(numbered) > len(labels) / 2:
        warnings.warn(
            f"Column {name!r} is named as a date, but cells such as "
            f"{min(numbered)[:40]!r} cannot be read as one, so they show no trend. "
            "Convert them with pandas.to_datetime, or give their kind in kinds=.",
            stacklevel=2,
        )


def _number_levels(levels: Iterable[str]) -> dict[str, int]:
    return dict(zip(levels, itertools.count(FIRST_LEVEL)))
