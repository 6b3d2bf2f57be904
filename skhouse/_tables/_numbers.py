"""Read the numbers in a column of text, given its format."""

import re
from typing import Any, NotRequired, TypedDict

import numpy as np

from skhouse._tables._amounts import (
    LONGEST,
    Amount,
    is_area_or_length,
    is_money,
    may_be_one_currency,
    parse_amount,
)
from skhouse._tables._errors import AmbiguousColumnError
from skhouse._tables._labels import folded
from skhouse._tables._names import names_a_coordinate, unit_in_name
from skhouse._tables._spellings import UNITS, YES_NO_WORDS
from skhouse._tables._words import starts_with_price

UNDECIDED = "?"

# Distinct labels, past which a sample and one pattern do most of the work.
MANY_LABELS = 100
_MAX_MILLIONS = 20
_FAR_FROM_RANGE, _RANGE_MARGIN = 10, 2  # As factors.
_AFFIXES = re.compile(r"(\D{0,9}?)-?[0-9](?:[\s.,']?[0-9])*+(\D{0,12})")
_NUMBER = r"-?[0-9]{1,25}+(?:\.[0-9]{1,25}+)?+"
_ALL_PLAIN = re.compile(rf"(?:{_NUMBER}\n)*+")
_PLAIN = re.compile(
    r"[-+]?(?:(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:e[-+]?[0-9]++)?|inf|infinity)", re.I
)
# Not followed by more digits: "1,250" and "1.250" may be thousands or decimals.
_LEADING = re.compile(r"-?[0-9]{1,15}+(?:\.[0-9]{1,2}+)?+(?![.,]?[0-9])")


class NumberFormat(TypedDict):
    """How one column writes its numbers."""

    decimal: str | None  # None where no cell has a mark; UNDECIDED where all fit both.
    fallback_decimal: str | None  # The mark to take if no other column shows one.
    example: str  # A cell that fits both, until that is settled.
    unit: str
    multiplies: bool  # Whether the M of 2M means million.
    mil: NotRequired[float]  # What "mil" multiplies by, if a cell has it.
    foreign: NotRequired[list[str]]  # Currencies that only share a sign with its own.


def plain_format(decimal: str | None = None) -> NumberFormat:
    return NumberFormat(
        decimal=decimal, fallback_decimal=None, example="", unit="", multiplies=False
    )


def is_dotted(label: str) -> bool:
    """Return whether a spreadsheet has grouped a coordinate's digits: -23.543.138."""
    return label.count(".") > 1 and "°" not in label


def plain_numbers(labels: list[str]) -> np.ndarray:
    """Return each label's value, NaN unless it is a number and nothing else."""
    return np.array(
        [
            float(s) if len(s) <= LONGEST and _PLAIN.fullmatch(s) else np.nan
            for s in labels
        ]
    )


def leading_numbers(labels: list[str]) -> np.ndarray:
    """Return the number that each label starts with: 4 for ``4 ROOM``."""
    matches = [not starts_with_price(s) and _LEADING.match(s) for s in labels]
    return np.array([float(match[0]) if match else np.nan for match in matches])


def yes_or_no(labels: list[str], words: dict[str, float] = YES_NO_WORDS) -> np.ndarray:
    """Return 1 for yes, 0 for no and NaN for anything else."""
    keys = folded([label[:LONGEST] for label in labels])
    return np.array([words.get(key, np.nan) for key in keys], dtype=float)


def numbers_from_text(
    name: str,
    labels: list[str],
    form: NumberFormat,
    usual: tuple[float, float] | None = None,
) -> np.ndarray:
    """Return each label's value in the column's unit, NaN where it has none.

    `usual` is the range of the sizes of most training values.
    """
    if form["decimal"] == UNDECIDED:
        raise AmbiguousColumnError(
            f"Column {name!r} is ambiguous: in cells such as {form['example']!r}, the "
            "mark may group thousands or start the decimals.",
            "decimal",
        )
    if form["decimal"] != "," and are_plain_numbers(labels):
        values = np.array(labels, dtype=float)
    else:
        values = read_common_pattern(labels, form)
        rest = np.flatnonzero(np.isnan(values)).tolist()
        cells = [labels[i] for i in rest]
        measured = {} if form["unit"] else _in_unit_of_name(name, cells, form, usual)
        values[rest] = [measured.get(cell) or _value(cell, form) for cell in cells]
        if names_a_coordinate(name):
            values[list(map(is_dotted, labels))] = np.nan
    return values if usual is None else _fitted_to_range(labels, values, form, usual)


def _in_unit_of_name(
    name: str, labels: list[str], form: NumberFormat, usual: tuple[float, float] | None
) -> dict[str, float]:
    """Read the cells that have an area's or a length's unit, after bare numbers."""
    amounts = zip(labels, map(parse_amount, labels), strict=True)
    units = {s: unit_of(a, form["multiplies"]) for s, a in amounts if a}
    measured = [label for label in units if is_area_or_length(units[label])]
    if not measured:
        return {}
    advice = "Give bare numbers in the unit used in fit"
    if not (unit := unit_in_name(name)):
        raise ValueError(
            f"Column {name!r} held bare numbers in fit, so their unit is unknown, but "
            f"now has cells such as {measured[0]!r}. {advice}, or fit with the unit in "
            "the column's name or its cells."
        )
    values = {label: _value(label, form | {"unit": unit}) for label in measured}
    converted = [label for label in measured if UNITS[units[label]] != UNITS[unit]]
    if converted and usual is not None:
        typical = np.median([values[label] for label in converted])
        if not usual[0] / _RANGE_MARGIN <= typical <= usual[1] * _RANGE_MARGIN:
            raise ValueError(
                f"Column {name!r} is named as being in {unit}, but cells such as "
                f"{converted[0]!r} then lie outside what it held in fit, "
                f"{usual[0]:g} to {usual[1]:g}. {advice}."
            )
    return values


def usual_mil(number: float) -> float:
    """Return what "mil" means with no other amount to go by, in 1.2 mil or 250 mil."""
    return 1e6 if number < _MAX_MILLIONS else 1e3


def unit_of(amount: Amount, multiplies: bool) -> str:
    return "m" if amount.letter == "m" and not multiplies else amount.unit


def _fitted_to_range(
    labels: list[str],
    values: np.ndarray,
    form: NumberFormat,
    usual: tuple[float, float],
) -> np.ndarray:
    """Read a cell such as 1.180 by the other decimal mark, where only that fits."""

    def excess(size: np.ndarray | float) -> Any:
        with np.errstate(divide="ignore"):
            return np.maximum(size / usual[1], np.divide(usual[0], size))

    values = values.copy()
    for i in np.flatnonzero(excess(np.abs(values)) > _FAR_FROM_RANGE).tolist():
        amount = parse_amount(labels[i])
        # A unit that the column did not have has settled the mark already.
        for mark in ".," if amount and amount.unit in ("", form["unit"]) else "":
            other = _value(labels[i], form | {"decimal": mark})
            if excess(abs(other)) < _RANGE_MARGIN:
                values[i] = other
    return values


def read_common_pattern(labels: list[str], form: NumberFormat) -> np.ndarray:
    """Quickly read the amounts that share the middle label's prefix and suffix."""
    values, mark = np.full(len(labels), np.nan), form["decimal"]
    affixes = len(labels) > MANY_LABELS and _AFFIXES.fullmatch(labels[len(labels) // 2])
    if not affixes or mark not in (".", ","):
        return values
    before, after = affixes.groups()
    has_new_unit = bool(after) and not form["unit"]
    if has_new_unit or "°" in after or _value(f"{before}7{after}", form) != 7:
        return values
    groups = ("," if mark == "." else ".") + "' \u00a0\u202f"
    whole = rf"[1-9][0-9]{{0,2}}+(?:[{groups}][0-9]{{3}}){{1,5}}+|[0-9]{{1,15}}+"
    sign = "" if before else "-?"  # After letters, a hyphen may be a code's.
    number = rf"({sign}(?:{whole})(?:[{mark}][0-9]{{1,25}}+)?)"
    pattern = re.compile(re.escape(before) + number + re.escape(after))
    lines = "\n".join([m[1] if m else "nan" for m in map(pattern.fullmatch, labels)])
    for group in groups:
        lines = lines.replace(group, "")
    return np.array(lines.replace(",", ".").split(), dtype=float)


def are_plain_numbers(labels: list[str]) -> bool:
    lines = "\n".join([*labels, ""])
    return bool(_ALL_PLAIN.fullmatch(lines)) and lines.count("\n") == len(labels)


def _value(label: str, form: NumberFormat) -> float:
    amount = parse_amount(label)
    if amount is None:
        return plain_numbers([label])[0]  # Infinity, which is refused by name.
    decimal = form["decimal"] or likely_decimal(amount)
    first, second = amount[1::-1] if decimal == "," else amount[:2]
    factor = unit_factor(amount, form)
    value = (first if first == first else second) * factor
    return value if factor == 1 else float(f"{value:.15g}")  # 1.1k is just 1100.


def unit_factor(amount: Amount | None, form: NumberFormat) -> float:
    """Return what brings an amount into the column's unit, NaN if nothing does."""
    if amount is None:
        return np.nan
    unit, times, usual = amount.unit, amount.times, form["unit"]
    if amount.letter and not form["multiplies"]:
        unit, times = "m", 1.0 if amount.letter == "m" else np.nan
    if amount.is_mil:
        times = form.get("mil") or usual_mil(np.fmin(amount.point, amount.comma))
    if may_be_one_currency(unit, usual) and unit not in form.get("foreign", ()):
        return times
    if unit in ("", usual) or (not usual and (unit in UNITS or is_money(unit))):
        return times
    if unit in UNITS and usual in UNITS and UNITS[unit][0] == UNITS[usual][0]:
        return times * UNITS[unit][1] / UNITS[usual][1]
    return np.nan


def marks_of(amount: Amount) -> tuple[str, str]:
    """Return the mark in a cell such as 1.250, and the other mark."""
    return (".", ",") if abs(amount.point) < abs(amount.comma) else (",", ".")


def likely_decimal(amount: Amount) -> str | None:
    """Return the decimal mark that a unit suggests for three digits after a mark."""
    own, other = marks_of(amount)
    if amount.times >= 1e5 and not amount.letter:
        return own
    measure, size = UNITS.get(amount.unit, ("", 0))
    is_floor_area = measure == "area" and size <= 1
    return other if is_money(amount.unit) or is_floor_area else None
