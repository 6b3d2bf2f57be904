"""Read a column as floats, by the schema that was inferred from the training table."""

import itertools
import warnings
from typing import Any, TypedDict

import numpy as np

from skhouse._tables._affixes import Affixes, without_affixes
from skhouse._tables._cells import Cells, as_labels, split_columns
from skhouse._tables._dates import dates_from_numbers, dates_from_text
from skhouse._tables._labels import are_stated, code_keys
from skhouse._tables._numbers import (
    NumberFormat,
    numbers_from_text,
    plain_format,
    plain_numbers,
    yes_or_no,
)
from skhouse._tables._spellings import ENGLISH_YES_NO_WORDS, YES_NO_WORDS

# A category's cell is read as its level's number from 2 up, or as one of these.
UNKNOWN_LEVEL = 0
MISSING_LEVEL = 1
FIRST_LEVEL = 2

_SAME_LEVEL = {"true": "1", "1": "true", "false": "0", "0": "false"}


class ColumnSchema(TypedDict, total=False):
    """How one column is read. The keys after `kind` depend on it."""

    name: str
    kind: str
    number_format: NumberFormat
    misleads: bool  # It is ignored for what its values showed, as a leak is.
    zero_is_missing: bool
    usual_range: tuple[float, float]  # Of the sizes of a column's numbers.
    share_of_yes: float  # Of a boolean. It stands for any third label.
    date_format: str
    affixes: Affixes  # Words around each date or amount.
    levels: dict[str, int]  # By folded label.
    spellings: dict[str, str]  # How to show a folded label, where there are few.
    numbered: bool  # Its labels start with a number, which becomes a column too.


def read_numbers(X: Any, names: list[str], allow_missing: bool) -> np.ndarray:
    """Return a checked table that should hold numbers alone as floats."""
    if isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
        values = X.astype(float, copy=False)
        if np.isfinite(values).all():
            return values
    values = np.array(
        [
            read_column(ColumnSchema(name=name, kind="number"), cells)
            for name, cells in zip(names, split_columns(X), strict=True)
        ]
    ).T
    if not allow_missing and (gaps := np.isnan(values).any(axis=0)).any():
        raise ValueError(
            f"Column {names[gaps.argmax()]!r} has missing values (NaN), which "
            'encoder="passthrough" cannot take. Fill them, or use the default encoder.'
        )
    return values


def read_column(schema: ColumnSchema, cells: Cells) -> np.ndarray:
    """Return the floats in a column that is no category; dates in days since 1970."""
    name, kind = schema["name"], schema["kind"]
    if kind == "ignored":
        return np.zeros(len(cells.values if cells.codes is None else cells.codes))
    if cells.codes is None and (kind == "date") == (cells.storage == "date"):
        values = cells.values.astype(float, copy=False)
    else:
        values = read_labels(schema, as_labels(cells))
    refuse_infinity(name, values)
    if schema.get("zero_is_missing"):
        return np.where(values == 0, np.nan, values)
    return np.floor(values) if kind == "date" else values


def refuse_infinity(name: str, values: np.ndarray) -> None:
    if np.isinf(values).any():
        raise ValueError(
            f"Column {name!r} holds infinity in {np.isinf(values).sum()} of "
            f"{len(values)} rows. Put a number there, or NaN if it is not known."
        )


def read_levels(schema: ColumnSchema, labels: Cells) -> np.ndarray:
    levels = schema["levels"]
    found = [
        levels.get(key) or levels.get(_SAME_LEVEL.get(key, ""), UNKNOWN_LEVEL)
        if key
        else MISSING_LEVEL
        for key in code_keys(labels.values)
    ]
    return np.array([*found, MISSING_LEVEL])[labels.codes]


def read_labels(schema: ColumnSchema, cells: Cells) -> np.ndarray:
    """Return the numbers or days that labels spell, and warn of any other label."""
    name, labels, kind = schema["name"], cells.values, schema["kind"]
    if "affixes" in schema:
        labels = without_affixes(labels, schema["affixes"])
    if kind == "date":
        values = dates_from_text(labels, schema["date_format"])
    else:
        form = schema.get("number_format") or plain_format()
        values = numbers_from_text(name, labels, form, schema.get("usual_range"))
    if (left := np.flatnonzero(np.isnan(values))).size:
        rest = [labels[i] for i in left]
        if kind == "date":
            values[left] = dates_from_numbers(plain_numbers(rest))
        else:
            values[left] = yes_or_no(
                rest, YES_NO_WORDS if kind == "boolean" else ENGLISH_YES_NO_WORDS
            )
    if "share_of_yes" in schema:  # As for an unseen level, nothing is known of it.
        values[unread_labels(cells, values)] = schema["share_of_yes"]
    if unread := unread_labels(cells, values):
        problem = (
            f"Column {name!r} is read as a {kind}, but {count_cells(cells, unread)}, "
            "are not one"
        )
        if np.isnan(values).all() and len(unread) > 1:
            raise ValueError(f"{problem}.")
        warnings.warn(f"{problem}; they count as missing.", stacklevel=2)
    return cells.per_row(values)


def unread_labels(cells: Cells, values: np.ndarray) -> list[int]:
    """Return the places of the labels that say something but have no value."""
    gaps = np.flatnonzero(np.isnan(values)).tolist()
    return list(itertools.compress(gaps, are_stated([cells.values[i] for i in gaps])))


def count_cells(cells: Cells, labels: list[int]) -> str:
    assert cells.codes is not None
    return (
        f"{np.isin(cells.codes, labels).sum()} of its {len(cells.codes)} cells, such "
        f"as {cells.values[labels[0]][:40]!r}"
    )
