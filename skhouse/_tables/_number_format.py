"""Infer how a column of text writes its numbers: its decimal mark and its unit."""

import re
from collections import Counter, defaultdict

import numpy as np

from skhouse._tables._amounts import (
    Amount,
    is_area_or_length,
    is_money,
    may_be_one_currency,
    parse_amount,
)
from skhouse._tables._labels import label_sample
from skhouse._tables._names import (
    names_a_coordinate,
    names_a_label,
    names_money,
    unit_in_name,
)
from skhouse._tables._numbers import (
    MANY_LABELS,
    UNDECIDED,
    NumberFormat,
    are_plain_numbers,
    likely_decimal,
    marks_of,
    plain_format,
    read_common_pattern,
    unit_factor,
    unit_of,
    usual_mil,
)
from skhouse._tables._spellings import UNITS

# A cell that fits one decimal mark alone has one vote. It takes 17 hints to outweigh
# it.
_HINT_VOTE = 0.06
_FOREIGN_FACTOR = 20
_MAYBE_THOUSANDS = re.compile(r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$", re.M)
_LETTERED = re.compile(r"[0-9]++-?[A-Za-z]{1,2}")
_ZONE = re.compile(r"[A-Za-z]{1,3}[0-9]{1,2}(?:\.5)?")
_TYPE = re.compile(r"[0-9.]++[A-Z][a-z]++")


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
    if are_plain_numbers(labels):
        marked = [label for label in labels if "." in label]
        if not marked:
            return plain_format(decimal)
        n_ambiguous = len(_MAYBE_THOUSANDS.findall("\n".join(marked)))
        if n_ambiguous < 0.94 * len(marked):
            return plain_format(".")
    if not is_declared and _few_are_amounts(name, labels):
        return None
    # Where all are written alike, a sample speaks for them.
    if len(labels) > MANY_LABELS:
        sample = label_sample(labels, MANY_LABELS - 1)
        alike = number_format(name, sample, np.ones(len(sample)), decimal, is_declared)
        if alike and np.isfinite(read_common_pattern(labels, alike)).all():
            return alike
    amounts = list(map(parse_amount, labels))
    found = [amount for amount in amounts if amount]
    form = plain_format()
    form["multiplies"] = _multiplies(name, found)
    form["unit"] = _usual_unit(name, amounts, weight, form["multiplies"])
    _learn_mil(form, found)
    _learn_foreign(form, found)
    read = np.array([unit_factor(amount, form) > 0 for amount in amounts], dtype=bool)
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


def settle_decimals(forms: dict[str, NumberFormat]) -> None:
    """Give the columns that fit both decimal marks the one that the others show.

    Coordinates do not count: a program writes them with a point in any country. Nor can
    other columns make a price of 100.500 one of a hundred and a half.
    """
    shown = {
        form["decimal"] for name, form in forms.items() if not names_a_coordinate(name)
    }
    marks = shown - {None, UNDECIDED}
    mark = marks.pop() if len(marks) == 1 else None
    for name, form in forms.items():
        if form["decimal"] is None:
            form["decimal"] = mark
        elif form["decimal"] == UNDECIDED:
            is_price = names_money(name) and not form["fallback_decimal"]
            if is_price and mark is not None and mark in form["example"]:
                continue
            if mark or form["fallback_decimal"]:
                form["decimal"], form["example"] = mark or form["fallback_decimal"], ""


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
            totals[unit_of(amount, multiplies)] += rows
    known = [unit for unit in totals if unit in UNITS or is_money(unit)]
    usual = max(sorted(known or totals), key=totals.__getitem__, default="")
    # Among bare numbers in "sqft", one cell in acres does not make them all acres.
    named = unit_in_name(name) if totals[""] and is_area_or_length(usual) else ""
    return named if named and UNITS[named][0] == UNITS[usual][0] else usual


def _typical_size(amounts: list[Amount]) -> float:
    """Return the median size; a mark before three digits is taken to group them."""
    return float(np.median([abs(np.fmax(a.point, a.comma)) * a.times for a in amounts]))


def _learn_mil(form: NumberFormat, amounts: list[Amount]) -> None:
    """Take "mil" for a thousand or a million, whichever fits the other amounts."""
    numbers = [np.fmin(a.point, a.comma) for a in amounts if a.is_mil]
    if not (numbers := [number for number in numbers if number > 0]):
        return
    typical, others = float(np.median(numbers)), [a for a in amounts if not a.is_mil]
    if others:
        form["mil"] = 1e6 if _typical_size(others) > typical * 10**4.5 else 1e3
    # Otherwise, as in 950 mil beside 1.2 mil, each cell has a meaning of its own.
    elif (
        np.log(numbers).std()
        <= np.log([n * usual_mil(n) for n in numbers]).std() + 1e-9
    ):
        form["mil"] = usual_mil(typical)


def _learn_foreign(form: NumberFormat, amounts: list[Amount]) -> None:
    """Tell a $ or a USD that is not the column's own currency.

    In Argentina, $ beside USD means pesos, and the amounts are hundreds of times
    larger.
    """
    by_unit = defaultdict(list)
    for amount in amounts:
        by_unit[amount.unit].append(amount)
    akin = sorted(unit for unit in by_unit if may_be_one_currency(unit, form["unit"]))
    if not akin or form["unit"] not in by_unit:
        return
    own = _typical_size(by_unit[form["unit"]])
    fitting = [
        u
        for u in akin
        if own / _FOREIGN_FACTOR <= _typical_size(by_unit[u]) <= own * _FOREIGN_FACTOR
    ]
    same = max(fitting, key=lambda unit: len(by_unit[unit]), default=None)
    form["foreign"] = [unit for unit in akin if unit != same]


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
        own, other = marks_of(amount)
        if likely := likely_decimal(amount) or (other if grouped else None):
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
