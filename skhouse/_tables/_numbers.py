"""Decide how a column of text writes its numbers, and read them."""

import re
from collections import Counter
from typing import Any, TypedDict

import numpy as np

from skhouse._tables._amounts import (
    LONGEST,
    Amount,
    is_area_or_length,
    is_money,
    parse_amount,
)
from skhouse._tables._errors import AmbiguousColumnError
from skhouse._tables._labels import folded, label_sample
from skhouse._tables._names import (
    names_a_coordinate,
    names_a_label,
    names_money,
    unit_in_name,
)
from skhouse._tables._spellings import UNITS, YES_NO_WORDS
from skhouse._tables._words import starts_with_price

UNDECIDED = "?"

_MANY = 100  # Distinct labels, past which a sample and one pattern do most of the work.
# A cell that fits one decimal mark alone has one vote. It takes 17 hints to outweigh
# it.
_HINT_VOTE = 0.06
_FAR_FROM_RANGE, _RANGE_MARGIN = 10, 2  # As factors.
_AFFIXES = re.compile(r"(\D{0,9}?)[0-9](?:[\s.,']?[0-9])*+(\D{0,12})")
_NUMBER = r"-?[0-9]{1,25}+(?:\.[0-9]{1,25}+)?+"
_ALL_PLAIN = re.compile(rf"(?:{_NUMBER}\n)*+")
_PLAIN = re.compile(
    r"[-+]?(?:(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:e[-+]?[0-9]++)?|inf|infinity)", re.I
)
_MAYBE_THOUSANDS = re.compile(r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$", re.M)
# Not followed by more digits: "1,250" and "1.250" may be thousands or decimals.
_LEADING = re.compile(r"-?[0-9]{1,15}+(?:\.[0-9]{1,2}+)?+(?![.,]?[0-9])")
_LETTERED = re.compile(r"[0-9]++-?[A-Za-z]{1,2}")
_ZONE = re.compile(r"[A-Za-z]{1,3}[0-9]{1,2}(?:\.5)?")
_TYPE = re.compile(r"[0-9.]++[A-Z][a-z]++")


class NumberFormat(TypedDict):
    """How one column writes its numbers."""

    decimal: str | None  # None where no cell has a mark; UNDECIDED where all fit both.
    fallback_decimal: str | None  # The mark to take if no other column shows one.
    example: str  # A cell that fits both, until that is settled.
    unit: str
    multiplies: bool  # Whether the M of 2M means million.


def plain_format(decimal: str | None = None) -> NumberFormat:
    return NumberFormat(
        decimal=decimal, fallback_decimal=None, example="", unit="", multiplies=False
    )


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


def number_format(
    name: str,
    labels: list[str],
    weight: np.ndarray,
    decimal: str | None,
    is_declared: bool,
) -> NumberFormat | None:
    """Return how distinct `labels` write numbers; None if they are no numbers.

    `weight` is that of each label's rows. With `is_declared`, the user has said that
    they are numbers. `decimal` settles what the column's own cells leave open.
    """
    if _are_plain(labels):
        marked = [label for label in labels if "." in label]
        if not marked:
            return plain_format(decimal)
        n_ambiguous = len(_MAYBE_THOUSANDS.findall("\n".join(marked)))
        if n_ambiguous < 0.94 * len(marked):
            return plain_format(".")
    if not is_declared and _few_are_amounts(name, labels):
        return None
    if len(labels) > _MANY:  # Where all are written alike, a sample speaks for them.
        ordered = sorted(labels)
        sample = ordered[:: 2 + len(labels) // _MANY]
        alike = number_format(name, sample, np.ones(len(sample)), decimal, is_declared)
        if alike and np.isfinite(_read_common_pattern(ordered, alike)).mean() >= 0.98:
            return alike
    amounts = list(map(parse_amount, labels))
    found = [amount for amount in amounts if amount]
    form = plain_format()
    form["multiplies"] = _multiplies(name, found)
    form["unit"] = _usual_unit(name, amounts, weight, form["multiplies"])
    read = np.array([_factor(amount, form) > 0 for amount in amounts], dtype=bool)
    if (
        not is_declared
        and form["unit"].endswith("~")
        and _are_type_labels(name, labels)
    ):
        return None
    if not is_declared and not _mostly_numbers(labels, weight, read, form):
        return None
    pairs = [(s, a) for s, a, ok in zip(labels, amounts, read, strict=True) if a and ok]
    _learn_decimal(form, name, pairs, decimal)
    return form


def settle_decimals(forms: list[NumberFormat], shown: str | None = None) -> None:
    """Give the columns that fit both decimal marks the one that the others show."""
    marks = ({form["decimal"] for form in forms} | {shown}) - {None, UNDECIDED}
    mark = marks.pop() if len(marks) == 1 else None
    for form in forms:
        if form["decimal"] is None:
            form["decimal"] = mark
        elif form["decimal"] == UNDECIDED and (mark or form["fallback_decimal"]):
            form["decimal"], form["example"] = mark or form["fallback_decimal"], ""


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
    if form["decimal"] != "," and _are_plain(labels):
        values = np.array(labels, dtype=float)
    else:
        values = _read_common_pattern(labels, form)
        rest = np.flatnonzero(np.isnan(values)).tolist()
        cells = [labels[i] for i in rest]
        measured = {} if form["unit"] else _in_unit_of_name(name, cells, form, usual)
        values[rest] = [measured.get(cell) or _value(cell, form) for cell in cells]
    return values if usual is None else _fitted_to_range(labels, values, form, usual)


def _in_unit_of_name(
    name: str, labels: list[str], form: NumberFormat, usual: tuple[float, float] | None
) -> dict[str, float]:
    """Read the cells that have an area's or a length's unit, after bare numbers."""
    amounts = zip(labels, map(parse_amount, labels), strict=True)
    units = {s: _unit_of(a, form["multiplies"]) for s, a in amounts if a}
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


def _unit_of(amount: Amount, multiplies: bool) -> str:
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


def _read_common_pattern(labels: list[str], form: NumberFormat) -> np.ndarray:
    """Quickly read the amounts that share the middle label's prefix and suffix."""
    values, mark = np.full(len(labels), np.nan), form["decimal"]
    affixes = len(labels) > _MANY and _AFFIXES.fullmatch(labels[len(labels) // 2])
    if not affixes or mark not in (".", ","):
        return values
    before, after = affixes.groups()
    has_new_unit = bool(after) and not form["unit"]
    if has_new_unit or "°" in after or _value(f"{before}7{after}", form) != 7:
        return values
    groups = ("," if mark == "." else ".") + "' \u00a0\u202f"
    whole = rf"[1-9][0-9]{{0,2}}+(?:[{groups}][0-9]{{3}}){{1,5}}+|[0-9]{{1,15}}+"
    number = rf"((?:{whole})(?:[{mark}][0-9]{{1,15}}+)?)"
    pattern = re.compile(re.escape(before) + number + re.escape(after))
    lines = "\n".join([m[1] if m else "nan" for m in map(pattern.fullmatch, labels)])
    for group in groups:
        lines = lines.replace(group, "")
    return np.array(lines.replace(",", ".").split(), dtype=float)


def _are_plain(labels: list[str]) -> bool:
    lines = "\n".join([*labels, ""])
    return bool(_ALL_PLAIN.fullmatch(lines)) and lines.count("\n") == len(labels)


def _few_are_amounts(name: str, labels: list[str]) -> bool:
    """Turn down most columns of words from a sample."""
    sample = label_sample(labels, 40)
    zones = sum(_ZONE.fullmatch(label) is not None for label in sample)
    if zones > 0.5 * len(sample) and not names_money(name):
        return True  # R1 and RM2 are no rand and ringgit.
    others = [label for label in sample if parse_amount(label) is None]
    codes = sum(_LETTERED.fullmatch(label) is not None for label in others)
    return len(others) > 0.6 * len(sample) or codes > 0.2 * len(sample)


def _are_type_labels(name: str, labels: list[str]) -> bool:
    """Return whether the word after each number is a label's, and not a unit."""
    # A few rows may show only 1Story and 2Story, and not the SLvl that gives them away.
    are_types = len(labels) < 3 and all(map(_TYPE.fullmatch, labels))
    return are_types or names_a_label(name)


def _value(label: str, form: NumberFormat) -> float:
    amount = parse_amount(label)
    if amount is None:
        return plain_numbers([label])[0]  # Infinity, which is refused by name.
    decimal = form["decimal"] or _likely_decimal(amount)
    first, second = amount[1::-1] if decimal == "," else amount[:2]
    factor = _factor(amount, form)
    value = (first if first == first else second) * factor
    return value if factor == 1 else float(f"{value:.15g}")  # 1.1k is just 1100.


def _factor(amount: Amount | None, form: NumberFormat) -> float:
    """Return what brings an amount into the column's unit, NaN if nothing does."""
    if amount is None:
        return np.nan
    unit, times, usual = amount.unit, amount.times, form["unit"]
    if amount.letter and not form["multiplies"]:
        unit, times = "m", 1.0 if amount.letter == "m" else np.nan
    if unit in ("", usual) or (not usual and (unit in UNITS or is_money(unit))):
        return times
    if unit in UNITS and usual in UNITS and UNITS[unit][0] == UNITS[usual][0]:
        return times * UNITS[unit][1] / UNITS[usual][1]
    return np.nan


def _multiplies(name: str, amounts: list[Amount]) -> bool:
    if names_money(name) or any(
        is_money(amount.unit) or (amount.times > 1 and not amount.letter)
        for amount in amounts
    ):
        return True
    # Blocks 12 and 498M are alike; 350K stands beside other large amounts.
    return not names_a_label(name) and all(
        amount.letter in ("K", "M") or (not amount.letter and amount.point >= 1e4)
        for amount in amounts
    )


def _usual_unit(
    name: str, amounts: list[Amount | None], weight: np.ndarray, multiplies: bool
) -> str:
    totals: Counter[str] = Counter()
    for amount, rows in zip(amounts, weight.tolist(), strict=True):
        if amount:
            totals[_unit_of(amount, multiplies)] += rows
    known = [unit for unit in totals if unit in UNITS or is_money(unit)]
    usual = max(sorted(known or totals), key=totals.__getitem__, default="")
    # Among bare numbers in "sqft", one cell in acres does not make them all acres.
    named = unit_in_name(name) if totals[""] and is_area_or_length(usual) else ""
    return named if named and UNITS[named][0] == UNITS[usual][0] else usual


def _mostly_numbers(
    labels: list[str], weight: np.ndarray, read: np.ndarray, form: NumberFormat
) -> bool:
    """Tell numbers with a few slips among them from labels that start with digits."""
    if read.all():
        return True
    others = [label for label, ok in zip(labels, read, strict=True) if not ok]
    share, many = weight[~read].sum() / weight.sum(), read.sum() >= 50
    if is_money(form["unit"]) or form["unit"] in UNITS:
        return bool(share <= 0.5)
    # Such as "on request", however often.
    if many and len(others) <= 0.02 * len(labels):
        return True
    # 2A among 1 and 2, EXECUTIVE beside 4 ROOM and "roof" above 04 TO 06 are levels.
    are_labels = form["unit"] or any(" to " in label.casefold() for label in labels)
    if any(map(_LETTERED.fullmatch, others)) or (are_labels and not many):
        return False
    are_one_offs = weight[~read].max() <= weight.min()
    return bool(share <= 0.02 or (are_one_offs and share <= 0.25))


def _marks(amount: Amount) -> tuple[str, str]:
    """Return the mark in a cell such as 1.250, and the other mark."""
    return (".", ",") if abs(amount.point) < abs(amount.comma) else (",", ".")


def _likely_decimal(amount: Amount) -> str | None:
    """Return the decimal mark that a unit suggests for three digits after a mark."""
    own, other = _marks(amount)
    if amount.times >= 1e5 and not amount.letter:
        return own
    measure, size = UNITS.get(amount.unit, ("", 0))
    is_floor_area = measure == "area" and size <= 1
    return other if is_money(amount.unit) or is_floor_area else None


def _learn_decimal(
    form: NumberFormat, name: str, cells: list[tuple[str, Amount]], given: str | None
) -> None:
    votes = {".": 0.0, ",": 0.0}
    both, unmarked = [], []
    for label, amount in cells:
        if amount.point == amount.comma:
            unmarked.append(abs(amount.point))
        elif amount.point != amount.point or amount.comma != amount.comma:
            votes["." if amount.point == amount.point else ","] += 1
        else:
            both.append((label, amount))
    if given and not any(votes.values()):
        form["decimal"] = given
        return
    small = np.array([min(abs(a.point), abs(a.comma)) for _, a in both])
    grouped = _shows_thousands(name, small, np.array([n for n in unmarked if n]))
    own = None
    for _, amount in both:
        own, other = _marks(amount)
        if likely := _likely_decimal(amount) or (other if grouped else None):
            votes[likely] += _HINT_VOTE
    if any(votes.values()):
        form["decimal"] = max(votes, key=votes.__getitem__)
    elif both and names_a_coordinate(name):
        form["decimal"] = own
    elif both:
        form["decimal"], form["example"] = UNDECIDED, min(both)[0]
        # Whoever writes 2 for 2.000 writes 1.25 for 1.250.
        if any(unmarked) and (np.round(small * 1000) % 10).all():
            form["fallback_decimal"] = own


def _shows_thousands(name: str, marked: np.ndarray, unmarked: np.ndarray) -> bool:
    """Return whether cells such as 1.250, given as 1.25, are plainly thousands."""
    if not marked.size:
        return False
    last_three = np.round(marked * 1000) % 1000
    if names_money(name) and (last_three == 0).mean() > 0.5:
        return True
    return bool(unmarked.size) and bool(
        np.median(unmarked) > 30 * np.median(marked)
        or (last_three == 0).any()
        or (unmarked.max() >= 100 and (last_three % 10 == 0).any())
    )
