"""Read one cell as an amount, under both decimal marks; its column picks one."""

import functools
import re
from math import nan
from typing import NamedTuple

from skhouse._tables._labels import plain_signs
from skhouse._tables._spellings import (
    CURRENCIES,
    MULTIPLIERS,
    NOT_UNITS,
    SHARED_SIGNS,
    UNITS,
)

LONGEST = 64  # No amount is longer, so no cell costs more than this to turn down.

_DIGITS = r"(?:[0-9]|[.,][0-9])(?:[.,' ]?[0-9])*+"
_TERM = re.compile(
    rf"(?P<before>[^0-9]*?)(?P<digits>{_DIGITS})(?P<exponent>[eE][-+]?[0-9]++)?"
    r"(?P<after>(?:[^0-9]|(?<=[mMtTdsм])2(?![0-9]))*+)"
)
_CONVENTIONS = [
    (
        re.compile(
            rf"(?:[0-9]*+|[1-9][0-9]{{0,2}}(?:[{group}' ][0-9]{{3}})+"
            rf"|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}(?<=[{group}]...))"  # Lakhs.
            rf"(?:[{mark}][0-9]++)?"
        ),
        str.maketrans(mark, ".", group + "' "),
    )
    for mark, group in (".,", ",.")
]
_RANGE = re.compile(r"(.*[0-9].*?)(?: to | a | bis | ?[-~] ?)(.*[0-9].*)", re.I)
_TWO_PARTS = re.compile(r"([0-9][0-9.,]*+ ?[^0-9]++)([0-9].*)")
# As in 250.000,- and 5+ rooms, and the Dutch notes on who pays the costs.
_IGNORED_SUFFIX = re.compile(r"^[.,:]-+|^/-|^\+|k\.k\.$|v\.o\.n\.$")
_CURRENCY_CODE = re.compile("[A-Z]{3}")
_DEGREES = re.compile(
    r"(-?){0}°(?: ?{0}['\u2032](?: ?{0}[\"\u2033])?)? ?([NSEW]?)".format(
        "([0-9]{1,3}(?:[.,][0-9]++)?)"
    )
)
_MIL = re.compile(r"mil\b", re.I)
_PER = re.compile(r"/|\bper\b")


class Amount(NamedTuple):
    """What a cell says. Its value is NaN under a decimal mark that cannot be."""

    point: float
    comma: float
    unit: str = ""  # A currency, a known unit or the stem of any other word.
    times: float = 1.0  # What a word or letter such as "k" multiplies it by.
    letter: str = ""  # That letter, where it may as well be a code's, as in 498M.
    is_mil: bool = False  # Whether it says "mil": a thousand in Spanish, or a million.


def parse_amount(label: str) -> Amount | None:
    """Return the amount in a cell, the middle of a range, or None."""
    if len(label) > LONGEST:
        return None
    if not label.isascii():
        if match := _DEGREES.fullmatch(label):
            return _angle(*match.groups("0"))
        # Normalised, the power in 10² would pass for a digit.
        label = re.sub(r"(?<![^\W\d])[²³]", "?", label)
        label = plain_signs(label)
    return _term(label) or _range(label) or _sum(label)


def is_money(unit: str) -> bool:
    return unit.partition("/")[0] in CURRENCIES


def may_be_one_currency(unit: str, other: str) -> bool:
    """Return whether two units are a currency's code and its sign, as USD and $ are."""
    (one, _, per), (two, _, other_per) = unit.partition("/"), other.partition("/")
    return per == other_per and (
        SHARED_SIGNS.get(one) == two or SHARED_SIGNS.get(two) == one
    )


def is_area_or_length(unit: str) -> bool:
    return unit in UNITS and UNITS[unit][0] in ("area", "length")


def _angle(minus: str, degrees: str, minutes: str, seconds: str, side: str) -> Amount:
    parts = [float(part.replace(",", ".")) for part in (degrees, minutes, seconds)]
    size = parts[0] + parts[1] / 60 + parts[2] / 3600
    angle = -size if minus or side in ("S", "W") else size
    return Amount(angle, angle)


def _term(text: str) -> Amount | None:
    if not (match := _TERM.fullmatch(text)):
        return None
    before, digits, exponent, after = match.groups("")
    if digits.isdigit():
        point = comma = float(digits + exponent)
    else:
        point, comma = (
            float(digits.translate(plain) + exponent) if form.fullmatch(digits) else nan
            for form, plain in _CONVENTIONS
        )
    if point != point and comma != comma:
        return None
    if not before and after in ("", "."):
        return Amount(point, comma)

    before, after = before.strip(), _IGNORED_SUFFIX.sub("", after).strip()
    in_brackets = "(" in before and ")" in after
    sign = -1 if in_brackets or "-" in before or after == "-" else 1
    if in_brackets:
        before, after = before.replace("(", ""), after.replace(")", "").strip()
    before = "ZAR" if before == "R" else before.strip("-+. ")
    currency = CURRENCIES.get(before.casefold(), "")
    if (
        not currency
        and _CURRENCY_CODE.fullmatch(before)
        and len(digits) > 5
        and not digits.isdigit()
    ):
        currency = before.casefold()
    if before and (not currency or (sign < 0 and text[0].isalpha())):
        return None
    if not (suffix := _suffix("" if after == "-" else after.casefold(), currency)):
        return None
    unit, times = suffix
    whole = digits.isdigit()
    may_be_code = not unit and (
        after == "m" or (whole and after in ("K", "M", "B", "L"))
    )
    if unit == "rp" and after == "M":  # In Indonesia, M is for miliar.
        times = 1e9
    letter, is_mil = after if may_be_code else "", bool(_MIL.match(after))
    return Amount(sign * point, sign * comma, unit, times, letter, is_mil)


@functools.lru_cache(maxsize=256)
def _suffix(text: str, currency: str) -> tuple[str, float] | None:
    """Return the unit and the multiplier that follow a number."""
    text, *per = _PER.split(text.replace(".", " "), maxsplit=1)
    rate = "/" + per[0].replace(" ", "")[:2] if per else ""
    text = re.sub(r"(?<=^m) ft$", " huf", text)  # Millions of forints, not of feet.
    word, times = text.replace(" ", ""), 1.0
    for size in range(len(word), -1, -1):
        head, rest = word[:size], word[size:]
        if (not head or head in MULTIPLIERS) and (not rest or rest in CURRENCIES):
            times = MULTIPLIERS.get(head, 1.0)
            return (currency or CURRENCIES.get(rest, "")) + rate, times
    if currency or word in NOT_UNITS:
        return None
    if word in UNITS:
        return word + rate, times
    # Three letters make "hab" and "habs" one unit. A lone Latin letter is a code's.
    is_word = word.isalpha() and (len(word) > 1 or not word.isascii())
    return (
        (word[:3] + "~" + rate, times) if is_word and len(text.split()) == 1 else None
    )


def _range(text: str) -> Amount | None:
    match = _RANGE.fullmatch(text)
    low, high = map(_term, map(str.strip, match.groups())) if match else (None, None)
    if not low or not high or (low.unit and high.unit and low.unit != high.unit):
        return None
    share = low.times / high.times if low.times > 1 else 1  # As in 300-350k.
    ends = (low.point * share, high.point), (low.comma * share, high.comma)
    # Parcel numbers and postcodes have hyphens too, but seldom two close ends.
    point, comma = ((a + b) / 2 if 0 <= a < b <= 4 * a + 10 else nan for a, b in ends)
    if point != point and comma != comma:
        return None
    return high._replace(point=point, comma=comma, unit=low.unit or high.unit)


_part = functools.lru_cache(maxsize=128)(_term)  # Few parts make up many sums.


def _sum(text: str) -> Amount | None:
    """Read 55 years 07 months, and 1億2000万円."""
    match = _TWO_PARTS.fullmatch(text)
    parts = [_part(part.strip(", ")) for part in match.groups()] if match else []
    large, small = parts or (None, None)
    if not large or not small or large.letter or small.letter:
        return None
    if large.unit in UNITS and small.unit in UNITS:
        (measure, size), (same, part) = UNITS[large.unit], UNITS[small.unit]
        share = part / size if measure == same else 1
    else:
        share = small.times / large.times if small.times > 1 else 1
        large = large._replace(unit=small.unit)
    if share >= 1:
        return None
    return large._replace(
        point=large.point + share * small.point, comma=large.comma + share * small.comma
    )
