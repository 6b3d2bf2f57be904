"""Decide once how each column is read, then read any table that way."""

import itertools
import warnings
from collections.abc import Iterable
from typing import Any, TypedDict

import numpy as np

from skhouse.preprocessing._cells import Cells, as_labels, split_columns
from skhouse.preprocessing._dates import (
    ISO,
    date_format,
    dates_from_numbers,
    dates_from_text,
)
from skhouse.preprocessing._names import names_a_code
from skhouse.preprocessing._numbers import (
    answers,
    is_nothing,
    is_zero_padded,
    leading_numbers,
    plain_numbers,
)

KINDS = ("number", "boolean", "category", "date", "ignored")

# A category's cell is read as its level's number from 2 up, or as one of these.
UNKNOWN_LEVEL = 0
MISSING_LEVEL = 1
FIRST_LEVEL = 2


class Reading(TypedDict, total=False):
    """How one column is read. The last three keys depend on its kind."""

    name: str
    kind: str
    date_format: str
    levels: dict[str, int]
    numbered: bool  # Its labels start with a number, which becomes a column too.


def learn_reading(
    name: str, cells: Cells, kind: str | None, dayfirst: bool | None
) -> Reading:
    """Return how to read a column; its kind is inferred unless given."""
    labels = [] if cells.codes is None else cells.values
    stated = [label for label in labels if not is_nothing(label)]
    kind = kind or _infer_kind(name, cells, stated, dayfirst)
    reading = Reading(name=name, kind=kind)
    if kind == "date":
        reading["date_format"] = (stated and date_format(name, stated, dayfirst)) or ISO
    if kind == "category":
        levels = sorted(set(as_labels(cells).values) - {""})
        reading["levels"] = _number_levels(levels)
        reading["numbered"] = _is_numbered(name, levels)
    return reading


def forget_rare_levels(
    readings: list[Reading], values: np.ndarray, copies: np.ndarray
) -> None:
    """Treat a level that only one sale has as unknown, in `readings` and `values`.

    It can teach nothing, and a column of addresses stays out of the saved model.
    """
    for reading, column in zip(readings, values.T, strict=False):
        if reading["kind"] != "category":
            continue
        codes = column.astype(np.intp)
        kept = np.bincount(codes, np.maximum(copies, 1), FIRST_LEVEL) >= 2
        kept[:FIRST_LEVEL] = True
        if not kept.all():
            renumbered = np.where(kept, np.cumsum(kept) - 1, UNKNOWN_LEVEL)
            column[:] = renumbered[codes]
            levels = itertools.compress(reading["levels"], kept[FIRST_LEVEL:])
            reading["levels"] = _number_levels(levels)


def read_table(readings: list[Reading], columns: list[Cells]) -> np.ndarray:
    """Return one float column per reading, then one per numbered category."""
    values, label_numbers = [], []
    for reading, cells in zip(readings, columns, strict=True):
        if reading["kind"] != "category":
            values.append(read_column(reading, cells))
            continue
        labels = as_labels(cells)
        values.append(_read_levels(reading, labels, cells.storage == "number"))
        if reading["numbered"]:
            label_numbers.append(labels.per_row(leading_numbers(labels.values)))
    return np.array(values + label_numbers, dtype=float).T


def read_numbers(X: Any, names: list[str], allow_missing: bool) -> np.ndarray:
    """Return a checked table that should hold numbers alone as floats."""
    if isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
        values = X.astype(float, copy=False)
        if np.isfinite(values).all():
            return values
    readings = [Reading(name=name, kind="number") for name in names]
    values = read_table(readings, split_columns(X))
    if not allow_missing and (gaps := np.isnan(values).any(axis=0)).any():
        raise ValueError(
            f"Column {names[gaps.argmax()]!r} has missing values (NaN), which "
            'encoder="passthrough" cannot take. Fill them, or use the default encoder.'
        )
    return values


def read_column(reading: Reading, cells: Cells) -> np.ndarray:
    """Return the floats in a column that is no category; dates in days since 1970."""
    name, kind = reading["name"], reading["kind"]
    if kind == "ignored":
        return np.zeros(len(cells.values if cells.codes is None else cells.codes))
    if cells.codes is None and (kind == "date") == (cells.storage == "date"):
        values = cells.values.astype(float, copy=False)
    else:
        values = _read_labels(reading, as_labels(cells))
    if np.isinf(values).any():
        raise ValueError(
            f"Column {name!r} holds infinity in {np.isinf(values).sum()} of "
            f"{len(values)} rows. Put a number there, or NaN if it is not known."
        )
    return np.floor(values) if kind == "date" else values


def _infer_kind(
    name: str, cells: Cells, stated: list[str], dayfirst: bool | None
) -> str:
    if cells.codes is None:
        known = cells.values[cells.values == cells.values]
        if known.size == 0:
            return "ignored"
        is_code = cells.storage == "number" and names_a_code(name)
        return (
            "category" if is_code and (known == known.round()).all() else cells.storage
        )
    if not stated:
        return "ignored"
    if cells.storage == "category":
        return "category"
    if len(stated) <= 12 and not np.isnan(answers(stated)).any():
        return "boolean"
    if np.isnan(plain_numbers(stated)).mean() <= 0.02:
        is_code = names_a_code(name) or any(map(is_zero_padded, stated))
        return "category" if is_code else "number"
    return "date" if date_format(name, stated, dayfirst) else "category"


def _number_levels(levels: Iterable[str]) -> dict[str, int]:
    return dict(zip(levels, itertools.count(FIRST_LEVEL)))


def _is_numbered(name: str, levels: list[str]) -> bool:
    if len(levels) < 3 or names_a_code(name):
        return False
    return bool(np.isfinite(leading_numbers(levels)).mean() >= 0.6)


def _read_levels(reading: Reading, labels: Cells, were_numbers: bool) -> np.ndarray:
    levels = reading["levels"]
    if were_numbers and not all(label in levels for label in labels.values):
        # Read as integers, codes such as "020" lose their zeros.
        padded = filter(is_zero_padded, levels)
        levels = {level.lstrip("0") or "0": levels[level] for level in padded} | levels
    found = [
        levels.get(label, UNKNOWN_LEVEL if label else MISSING_LEVEL)
        for label in labels.values
    ]
    return np.array([*found, MISSING_LEVEL])[labels.codes]


def _read_labels(reading: Reading, cells: Cells) -> np.ndarray:
    labels, kind = cells.values, reading["kind"]
    values = plain_numbers(labels)
    if kind == "date":
        from_text = dates_from_text(labels, reading["date_format"])
        values = np.fmax(from_text, dates_from_numbers(values))
    else:
        values = np.fmax(values, answers(labels))
    unread = [i for i in np.flatnonzero(np.isnan(values)) if not is_nothing(labels[i])]
    if unread:
        assert cells.codes is not None
        problem = (
            f"Column {reading['name']!r} is read as a {kind}, but "
            f"{np.isin(cells.codes, unread).sum()} of its {len(cells.codes)} cells, "
            f"such as {labels[unread[0]][:40]!r}, are not one"
        )
        if np.isnan(values).all() and len(unread) > 1:
            raise ValueError(f"{problem}.")
        warnings.warn(f"{problem}; they count as missing.", stacklevel=2)
    return cells.per_row(values)
