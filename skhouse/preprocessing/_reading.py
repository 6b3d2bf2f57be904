"""Decide once how each column is read, then read any table that way."""

import itertools
import re
import warnings
from collections.abc import Iterable
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from skhouse.preprocessing._cells import (
    Cells,
    as_labels,
    column_position,
    split_columns,
)
from skhouse.preprocessing._dates import (
    ISO,
    date_format,
    dates_from_numbers,
    dates_from_text,
)
from skhouse.preprocessing._kinds import (
    are_years,
    evident_kind,
    is_numbered,
    kind_of_values,
)
from skhouse.preprocessing._labels import are_stated, level_keys
from skhouse.preprocessing._names import names_a_date, names_a_year
from skhouse.preprocessing._numbers import (
    UNDECIDED,
    NumberFormat,
    answers,
    is_zero_padded,
    leading_numbers,
    number_format,
    numbers_from_text,
    plain_format,
    plain_numbers,
    settle_decimals,
)
from skhouse.preprocessing._spellings import ANSWERS, PLAIN_ANSWERS
from skhouse.preprocessing._text import (
    Bag,
    Words,
    are_text,
    bag_of_words,
    fingerprints,
    project,
    word_matrix,
)

KINDS = ("number", "boolean", "category", "date", "text", "ignored")

# A category's cell is read as its level's number from 2 up, or as one of these.
UNKNOWN_LEVEL = 0
MISSING_LEVEL = 1
FIRST_LEVEL = 2

_MOST_NAMED_LEVELS = 200
_SAME_LEVEL = {"true": "1", "1": "true", "false": "0", "0": "false"}
_TWO_DIGITS = re.compile(r"[0-9]{2}")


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


def learn_readings(
    names: list[str],
    columns: list[Cells],
    kinds: dict[Any, str] | None,
    dayfirst: bool | None,
    decimal: str | None,
    weight: np.ndarray | None = None,
    *,
    shown_decimal: str | None = None,
    with_levels: bool = True,
) -> list[Reading]:
    """Return how to read a table, whose columns settle each other's decimal mark."""
    given: list[str | None] = [None] * len(names)
    for column, kind in (kinds or {}).items():
        if kind not in KINDS:
            raise ValueError(f"kinds[{column!r}] is {kind!r}; choose from {KINDS}.")
        given[column_position(column, names, "kinds")] = kind
    readings = [
        learn_reading(name, cells, kind, dayfirst, decimal, weight, with_levels)
        for name, cells, kind in zip(names, columns, given, strict=True)
    ]
    forms = [r["number_format"] for r in readings if "number_format" in r]
    settle_decimals(forms, shown_decimal)
    return readings


def learn_reading(
    name: str,
    cells: Cells,
    kind: str | None,
    dayfirst: bool | None,
    decimal: str | None = None,
    weight: np.ndarray | None = None,
    with_levels: bool = True,
) -> Reading:
    """Return how to read a column; its kind is inferred unless given."""
    if cells.codes is None:
        reading = Reading(name=name, kind=kind or kind_of_values(name, cells))
        if reading["kind"] == "date":
            reading["date_format"] = ISO
        if reading["kind"] == "number" and decimal:
            reading["number_format"] = plain_format(decimal)
    else:
        reading = _learn_labels(name, cells, kind, dayfirst, decimal, weight)
    if reading["kind"] == "number" and names_a_year(name):
        reading["zero_is_missing"] = are_years(cells)
    if reading["kind"] == "category" and with_levels:
        labels = sorted(as_labels(cells).values, reverse=True)
        spellings = dict(zip(level_keys(labels), labels, strict=True))
        spellings.pop("", None)
        reading["levels"] = _number_levels(sorted(spellings))
        reading["numbered"] = is_numbered(name, list(spellings.values()))
        reading["spellings"] = spellings if len(spellings) <= _MOST_NAMED_LEVELS else {}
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
            reading["spellings"] = {
                key: label
                for key, label in reading["spellings"].items()
                if key in reading["levels"]
            }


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
        values = _read_labels(reading, as_labels(cells))
    _refuse_infinity(name, values)
    if reading.get("zero_is_missing"):
        return np.where(values == 0, np.nan, values)
    return np.floor(values) if kind == "date" else values


def read_prices(cells: Cells, decimal: str | None, lenient: bool) -> np.ndarray:
    """Return a target's floats, NaN for a gap and, if `lenient`, for words."""
    if cells.codes is None:
        return cells.values.astype(float)
    form = learn_reading("price", cells, "number", None, decimal)["number_format"]
    settle_decimals([form])
    if form["decimal"] == UNDECIDED:
        raise ValueError(
            f"y is ambiguous: in prices such as {form['example']!r}, the mark may "
            "group thousands or start the decimals. Pass numbers, as read_sales gives "
            'them with decimal="." or decimal=",".'
        )
    if lenient:
        return _read_labels(Reading(name="y", kind="number", number_format=form), cells)
    prices = numbers_from_text("y", cells.values, form)
    if unread := _unread(cells, prices):
        raise ValueError(
            f"y must hold prices as numbers or as amounts in one currency, but "
            f"{_count_cells(cells, unread)}, are neither. Correct or drop those rows."
        )
    return cells.per_row(prices)


def _refuse_infinity(name: str, values: np.ndarray) -> None:
    if np.isinf(values).any():
        raise ValueError(
            f"Column {name!r} holds infinity in {np.isinf(values).sum()} of "
            f"{len(values)} rows. Put a number there, or NaN if it is not known."
        )


def _learn_labels(
    name: str,
    cells: Cells,
    kind: str | None,
    dayfirst: bool | None,
    decimal: str | None,
    weight: np.ndarray | None,
) -> Reading:
    is_stated = are_stated(cells.values)
    stated = list(itertools.compress(cells.values, is_stated))
    kind = kind or evident_kind(name, cells, stated)
    if kind in (None, "date"):
        numbered = kind is None and stated[0].isdigit() and "".join(stated).isdigit()
        form = stated and not numbered and date_format(name, stated, dayfirst)
        if form or kind:
            return Reading(name=name, kind="date", date_format=form or ISO)
    if kind in (None, "number"):
        # Labels that differ in their padding alone are one label.
        codes, distinct = pd.factorize(np.array(stated, dtype=object))
        rows = np.bincount(codes, cells.per_label(weight)[is_stated], len(distinct))
        if numbers := number_format(name, list(distinct), rows, decimal, bool(kind)):
            return Reading(name=name, kind="number", number_format=numbers)
    if kind is None and names_a_date(name) and all(map(_TWO_DIGITS.search, stated)):
        warnings.warn(
            f"Column {name!r} is named as a date, but cells such as "
            f"{min(stated)[:40]!r} cannot be read as one, so they show no trend. "
            "Convert them with pandas.to_datetime, or give their kind in kinds=.",
            stacklevel=2,
        )
    return Reading(name=name, kind=kind or ("text" if are_text(stated) else "category"))


def _number_levels(levels: Iterable[str]) -> dict[str, int]:
    return dict(zip(levels, itertools.count(FIRST_LEVEL)))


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


def _read_labels(reading: Reading, cells: Cells) -> np.ndarray:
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
    if unread := _unread(cells, values):
        problem = (
            f"Column {name!r} is read as a {kind}, but {_count_cells(cells, unread)}, "
            "are not one"
        )
        if np.isnan(values).all() and len(unread) > 1:
            raise ValueError(f"{problem}.")
        warnings.warn(f"{problem}; they count as missing.", stacklevel=2)
    return cells.per_row(values)


def _unread(cells: Cells, values: np.ndarray) -> list[int]:
    gaps = np.flatnonzero(np.isnan(values)).tolist()
    return list(itertools.compress(gaps, are_stated([cells.values[i] for i in gaps])))


def _count_cells(cells: Cells, labels: list[int]) -> str:
    assert cells.codes is not None
    return (
        f"{np.isin(cells.codes, labels).sum()} of its {len(cells.codes)} cells, such "
        f"as {cells.values[labels[0]][:40]!r}"
    )
