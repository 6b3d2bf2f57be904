"""What a column's storage, its name and a look at its cells say about its kind."""

import numpy as np

from skhouse._tables._cells import Cells
from skhouse._tables._dates import are_dates, dates_from_numbers, few_unread
from skhouse._tables._labels import ungrouped
from skhouse._tables._names import names_a_code, names_a_date, names_a_sale, names_money
from skhouse._tables._numbers import leading_numbers, plain_numbers, yes_or_no
from skhouse._tables._points import are_points
from skhouse._tables._spellings import ENGLISH_YES_NO_WORDS


def kind_of_values(name: str, cells: Cells) -> str:
    known = cells.values[cells.values == cells.values]
    if known.size == 0:
        return "ignored"
    if cells.storage != "number":
        return cells.storage
    if names_a_code(name) and (known == known.round()).all():
        return "category"
    return "date" if _are_numeric_dates(name, known) else "number"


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
    if _least_numeric_date(name) and _are_numeric_dates(name, plain_numbers(stated)):
        return "date"
    # A float would lose the zeros of one code, and the last digits of a long one.
    doubtful = [label for label in stated if label[0] == "0" or 15 < len(label) < 40]
    is_code = any(label != "0" and label.isdigit() for label in doubtful)
    return "category" if is_code and not names_money(name) else None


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


def _are_numeric_dates(name: str, numbers: np.ndarray) -> bool:
    """Return whether numbers are days. A column of years stays a number."""
    if (least := _least_numeric_date(name)) is None:
        return False
    numbers = np.unique(numbers[numbers != 0].astype(float), equal_nan=False)
    is_day = numbers >= least
    if not names_a_date(name):
        is_day &= numbers < 21e6
    days = dates_from_numbers(np.where(is_day, numbers, np.nan))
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
