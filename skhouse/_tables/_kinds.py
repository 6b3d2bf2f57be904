"""What a column's storage, its name and a look at its cells say about its kind."""

import numpy as np

from skhouse._tables._cells import Cells
from skhouse._tables._dates import are_dates, dates_from_numbers, few_unread
from skhouse._tables._labels import ungrouped
from skhouse._tables._names import (
    names_a_code,
    names_a_date,
    names_a_sale,
    names_a_size,
    names_money,
)
from skhouse._tables._numbers import leading_numbers, plain_numbers, yes_or_no
from skhouse._tables._points import are_points
from skhouse._tables._spellings import ENGLISH_YES_NO_WORDS

_YEAR_2100 = 47_482  # In days since 1970.
_ODD_SHARE = 0.05  # Of a column's distinct cells.


def kind_of_values(name: str, cells: Cells) -> str:
    known = cells.values[cells.values == cells.values]
    if known.size == 0:
        return "ignored"
    if cells.storage != "number":
        return cells.storage
    if names_a_code(name) and (known == known.round()).all():
        return "category"
    return "date" if are_numeric_dates(name, known) else "number"


def evident_kind(name: str, cells: Cells, stated: list[str]) -> str | None:
    if not stated:
        return "ignored"
    if names_a_code(name):
        return "category"
    if are_points(stated):
        return "point"
    if cells.storage == "category":
        return "date" if are_dates(stated) else "category"
    if len(stated) <= 24 and _are_yes_or_no(stated):
        return "boolean"
    if _least_numeric_date(name) and are_numeric_dates(name, plain_numbers(stated)):
        return "date"
    return "category" if _are_codes(name, stated) else None


def _are_codes(name: str, labels: list[str]) -> bool:
    """Return whether a float would lose a code's leading zeros, or its last digits."""
    whole = filter(str.isdigit, labels)
    odd = [s for s in whole if s[0] == "0" != s or 15 < len(s) < 40]
    if not odd or names_money(name):
        return False
    # Codes have one width. Among other numbers, one or two such cells are slips.
    has_one_width = len(set(map(len, labels))) == 1 and not names_a_size(name)
    return has_one_width or len(odd) > max(_ODD_SHARE * len(labels), 1)


def _are_yes_or_no(labels: list[str]) -> bool:
    words = [label for label in labels if label not in ("0", "1")]
    values = yes_or_no(words)
    # Alone, an F may be an energy class.
    return bool(words) and bool(
        np.ptp(values) == 1 or np.isfinite(yes_or_no(words, ENGLISH_YES_NO_WORDS)).all()
    )


def _least_numeric_date(name: str) -> float | None:
    """Return the least number that may be a day. Under "sold", 41913 may be a price."""
    return 2e4 if names_a_date(name) else 19e6 if names_a_sale(name) else None


def are_numeric_dates(name: str, numbers: np.ndarray) -> bool:
    """Return whether numbers are days. A column of years stays a number."""
    if (least := _least_numeric_date(name)) is None:
        return False
    numbers = np.unique(numbers[numbers != 0].astype(float), equal_nan=False)
    is_day = numbers >= least
    if not names_a_date(name):
        is_day &= numbers < 21e6
    days = dates_from_numbers(np.where(is_day, numbers, np.nan))
    days[days > _YEAR_2100] = np.nan  # 210208 is no month of 2102.
    return bool(numbers.size) and few_unread(days)


def are_years(cells: Cells) -> bool:
    values = cells.values
    if cells.codes is not None:
        values = plain_numbers(ungrouped(values))
    given = np.unique(values[values > 0])
    return bool(given.size and 1500 < np.median(given) < 2100)


def is_numbered(name: str, levels: list[str]) -> bool:
    if len(levels) < 3 or names_a_code(name):
        return False
    return bool(np.isfinite(leading_numbers(levels)).mean() >= 0.6)
