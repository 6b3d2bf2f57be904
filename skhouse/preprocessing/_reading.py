"""Read any table in the way that was learned from the training table."""

import itertools
import warnings
from typing import Any, TypedDict

import numpy as np

from skhouse.preprocessing._cells import Cells, as_labels, split_columns
from skhouse.preprocessing._dates import dates_from_numbers, dates_from_text
from skhouse.preprocessing._labels import are_stated, level_keys
from skhouse.preprocessing._numbers import (
    NumberFormat,
    answers,
    is_zero_padded,
    leading_numbers,
    numbers_from_text,
    plain_format,
    plain_numbers,
)
from skhouse.preprocessing._spellings import ANSWERS, PLAIN_ANSWERS
from skhouse.preprocessing._text import (
    Bag,
    Words,
    bag_of_words,
    fingerprints,
    project,
    word_matrix,
)

# A category's cell is read as its level's number from 2 up, or as one of these.
UNKNOWN_LEVEL = 0
MISSING_LEVEL = 1
FIRST_LEVEL = 2

_SAME_LEVEL = {"true": "1", "1": "true", "false": "0", "0": "false"}


class Reading(TypedDict, total=False):
    """How one column is read. The keys after `kind` depend on it."""

    name: str
    kind: str
    number_format: NumberFormat
    zero_is_missing: bool
    date_format: str
    levels: dict[str, int]  # By folded label.
    spellings: dict[str, str]  # How to show a folded label, where there are few.
    numbered: bool  # Its labels start with a number, which becomes a column too.
    words: Words  # Of text, or of a category whose labels are too rare to learn.


def read_table(
    readings: list[Reading],
    columns: list[Cells],
    bags: dict[int, list[Bag]] | None = None,
) -> np.ndarray:
    """Return floats: a column per reading, per numbered category, per word feature.

    In its own column, text is a number that only cells with equal words share.
    `bags` spares splitting a column's labels into words again.
    """
    values, label_numbers = [], []
    word_features: list[np.ndarray] = []
    for j, (reading, cells) in enumerate(zip(readings, columns, strict=True)):
        if reading["kind"] not in ("category", "text"):
            values.append(read_column(reading, cells))
            continue
        if cells.storage == "number":
            _refuse_infinity(reading["name"], cells.values)
        labels = as_labels(cells)
        if reading["kind"] == "text" or "words" in reading:
            said = (bags or {}).get(j) or label_bags(labels)
        if reading["kind"] == "text":
            prints = np.where(list(map(bool, said)), fingerprints(said), np.nan)
            values.append(labels.per_row(prints))
        else:
            values.append(_read_levels(reading, labels, cells.storage == "number"))
        if reading.get("numbered"):
            label_numbers.append(labels.per_row(leading_numbers(labels.values)))
        if words := reading.get("words"):
            matrix = word_matrix(words["vocabulary"], [*said, set()])
            per_label = project(matrix, words["loadings"], words["centre"])
            word_features.extend(per_label[labels.codes].T)
    return np.array([*values, *label_numbers, *word_features], dtype=float).T


def label_bags(labels: Cells) -> list[Bag]:
    pairs = zip(labels.values, are_stated(labels.values), strict=True)
    return [bag_of_words(label) if stated else set() for label, stated in pairs]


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
        values = read_labels(reading, as_labels(cells))
    _refuse_infinity(name, values)
    if reading.get("zero_is_missing"):
        return np.where(values == 0, np.nan, values)
    return np.floor(values) if kind == "date" else values


def _refuse_infinity(name: str, values: np.ndarray) -> None:
    if np.isinf(values).any():
        raise ValueError(
            f"Column {name!r} holds infinity in {np.isinf(values).sum()} of "
            f"{len(values)} rows. Put a number there, or NaN if it is not known."
        )


def _read_levels(reading: Reading, labels: Cells, were_numbers: bool) -> np.ndarray:
    levels = reading["levels"]
    if were_numbers and not all(label in levels for label in labels.values):
        # Read as integers, codes such as "020" lose their zeros.
        padded = filter(is_zero_padded, levels)
        levels = {level.lstrip("0") or "0": levels[level] for level in padded} | levels
    found = [
        levels.get(key) or levels.get(_SAME_LEVEL.get(key, ""), UNKNOWN_LEVEL)
        if key
        else MISSING_LEVEL
        for key in level_keys(labels.values)
    ]
    return np.array([*found, MISSING_LEVEL])[labels.codes]


def read_labels(reading: Reading, cells: Cells) -> np.ndarray:
    """Return the numbers or days that labels spell, and warn of any other label."""
    name, labels, kind = reading["name"], cells.values, reading["kind"]
    if kind == "date":
        values = dates_from_text(labels, reading["date_format"])
    else:
        form = reading.get("number_format") or plain_format()
        values = numbers_from_text(name, labels, form)
    if (left := np.flatnonzero(np.isnan(values))).size:
        rest = [labels[i] for i in left]
        if kind == "date":
            values[left] = dates_from_numbers(plain_numbers(rest))
        else:
            values[left] = answers(
                rest, ANSWERS if kind == "boolean" else PLAIN_ANSWERS
            )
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
