"""Read dates out of text and numbers, as days since 1970."""

import re
import unicodedata

import numpy as np
import pandas as pd

from skhouse._tables._cells import days_since_1970
from skhouse._tables._errors import AmbiguousColumnError
from skhouse._tables._labels import label_sample
from skhouse._tables._spellings import MONTHS

ISO = "ISO8601"
DAYS_PER_YEAR = 365.25

_DAY_FIRST, _MONTH_FIRST = "%d/%m/%Y", "%m/%d/%Y"
_LONGEST = 60
_SERIAL_OF_1970 = 25569  # Spreadsheets count days from the end of 1899.

_CLOCK = re.compile(
    r"(?<=[0-9])(?:t|,? )([0-9]{1,2}:[0-9]{2}[0-9:.]*+|[0-9]{6})"
    r" ?([ap]\.?m\.?)? ?(z|utc|uhr|h|[a-z]{2,3}t)? ?([-+][0-9:]{2,5})?$"
    r"|(?<=[0-9]{4}) ?(?:r|г|года)\.?$"  # noqa: RUF001  (Polish and Russian for year.)
)
_ISO_DAY = re.compile(r"[12][0-9]{3}-[0-9]{2}-[0-9]{2}")
_YEAR_FIRST = re.compile(
    r"([12][0-9]{3}) ?[-/.m年년] ?([0-9]{1,2})"
    r"(?: ?[-/.月월] ?([0-9]{1,2}) ?[.日일]?|[月월])?"
    r"|([12][0-9]{3})([0-9]{2})([0-9]{2})"
)
_YEAR_LAST = re.compile(
    r"([0-9]{1,2})([-/.]) ?([0-9]{1,2})\2 ?([12][0-9]{3}|[0-9]{2})\.?"
)
_MONTH_AND_YEAR = re.compile(r"([0-9]{1,2})(?:[-/]|(?<=[0-9]{2})\.)((?:19|20)[0-9]{2})")
_QUARTER = re.compile(
    r"([12][0-9]{3})(?:[- ]?q|年第)([1-4])(?:四半期|季度)?"
    r"|[qt]([1-4])[-/ ]?([12][0-9]{3})"
)
_MONTH_DASH_YEAR = re.compile(r"[^\W\d]+\.?-[0-9]{2}")
_FILLER = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=[0-9])(?:st|nd|rd|th|er)\b|\b(?:of|de)\b"
)


def date_format(name: str, labels: list[str], dayfirst: bool | None) -> str | None:
    """Return the one format that reads a whole column, or None if it is no date."""
    sample = label_sample(labels, 20)
    if sum(bool(_standard_form(label)) for label in sample) < 0.5 * len(sample):
        return None
    days = [_standard_form(label) for label in labels]
    iso, by_day, by_month = (_parse(days, f) for f in (ISO, _DAY_FIRST, _MONTH_FIRST))
    if not few_unread(np.fmax(iso, np.fmax(by_day, by_month))):
        return None
    only_day = np.count_nonzero(np.isfinite(by_day) & np.isnan(by_month))
    only_month = np.count_nonzero(np.isfinite(by_month) & np.isnan(by_day))
    if max(only_day, only_month) > 10 * min(only_day, only_month):
        return _DAY_FIRST if only_day > only_month else _MONTH_FIRST
    if dayfirst is not None:
        return _DAY_FIRST if dayfirst else _MONTH_FIRST
    if only_day:
        raise AmbiguousColumnError(
            f"Column {name!r} mixes day-first and month-first dates, such as "
            f"{labels[np.argmax(np.isfinite(by_day) & np.isnan(by_month))]!r} and "
            f"{labels[np.argmax(np.isfinite(by_month) & np.isnan(by_day))]!r}.",
            "dayfirst",
        )
    if (differs := np.abs(by_day - by_month) > 0).any():
        raise AmbiguousColumnError(
            f"Every date in column {name!r}, such as {labels[differs.argmax()]!r}, "
            "reads both day-first and month-first.",
            "dayfirst",
        )
    return ISO


def are_dates(labels: list[str]) -> bool:
    """Return whether labels are dates in either order, and not just digits."""
    return not labels[0].isdigit() and date_format("", labels, True) is not None


def few_unread(days: np.ndarray) -> bool:
    """Return whether the gaps among a column's distinct days may be slips."""
    return bool(np.isnan(days).sum() <= max(0.1 * len(days), len(days) > 3))


def dates_from_text(labels: list[str], form: str) -> np.ndarray:
    """Read dates in the column's own format or in a plain one; else NaN."""
    days = [_standard_form(label) for label in labels]
    dates = _parse(days, ISO)
    if form != ISO:
        return np.fmax(dates, _parse(days, form))
    by_day, by_month = _parse(days, _DAY_FIRST), _parse(days, _MONTH_FIRST)
    plain = np.where(np.abs(by_day - by_month) > 0, np.nan, np.fmax(by_day, by_month))
    return np.fmax(dates, plain)


def dates_from_numbers(numbers: np.ndarray) -> np.ndarray:
    """Read 2014.75, 201410, 20141013, spreadsheet serials and Unix times; else NaN."""
    stamp = np.where((numbers >= 1e5) & (numbers < 3e5), numbers * 100 + 1, numbers)
    is_stamp = (stamp >= 1e7) & (stamp < 3e7)
    days = np.select(
        [
            (numbers >= low) & (numbers < high)
            for low, high in ((1e4, 7e4), (1e8, 4e9), (1e11, 4e12))
        ],
        [
            numbers - _SERIAL_OF_1970,
            numbers / 86_400,
            numbers / 86_400_000,
        ],
        np.nan,
    )
    if (is_year := (numbers >= 1e3) & (numbers < 3e3)).any():
        days[is_year] = _days_of_years(numbers[is_year])
    if is_stamp.any():
        stamps = stamp[is_stamp].astype(int).astype(str)
        days[is_stamp] = days_since_1970(
            pd.to_datetime(stamps, format="%Y%m%d", errors="coerce")
        )
    return days


def _days_of_years(years: np.ndarray) -> np.ndarray:
    """Count in twelfths, so that 2001 is 1 January and 2014.083 is 1 February."""
    months = (years - 1970) * 12
    whole = np.floor(months + 0.01).astype(int)
    start, end = (days_since_1970((whole + k).astype("M8[M]")) for k in (0, 1))
    return start + np.maximum(months - whole, 0) * (end - start)


def _standard_form(label: str) -> str:
    """Return year-month-day, or a/b/year where the order is open, or nothing."""
    if len(label) > _LONGEST:
        return ""
    if _ISO_DAY.fullmatch(label):
        return label
    text = _CLOCK.sub("", unicodedata.normalize("NFKC", label).casefold())
    if match := _YEAR_FIRST.fullmatch(text):
        if match[1] and not match[3] and text[4] == ".":  # 2014.5 is a number.
            return ""
        return "-".join([*filter(None, match.groups()), "1"][:3])
    if match := _YEAR_LAST.fullmatch(text):
        return f"{match[1]}/{match[3]}/{_full_year(match[4])}"
    if match := _MONTH_AND_YEAR.fullmatch(text):
        return f"{match[2]}-{match[1]}-1"
    if match := _QUARTER.fullmatch(text):
        return f"{match[1] or match[4]}-{3 * int(match[2] or match[3]) - 2}-1"
    return _with_month_name(text)


def _with_month_name(text: str) -> str:
    text = _FILLER.sub(" ", text)
    names, numbers = re.findall(r"[^\W\d]+", text), re.findall("[0-9]+", text)
    if len(names) != 1 or names[0] not in MONTHS or len(numbers) not in (1, 2):
        return ""
    if len(numbers[0]) == 4:
        numbers.reverse()
    has_year = len(numbers) == 2 or _MONTH_DASH_YEAR.fullmatch(text)
    day, year = ["1", *numbers][-2:]
    # Spreadsheets write October 2014 as Oct-14, but "14 Oct" has no year.
    if len(year) != 4 and (len(year) != 2 or not has_year):
        return ""
    return f"{_full_year(year)}-{MONTHS[names[0]]}-{day}"


def _full_year(year: str) -> str:
    return year if len(year) == 4 else ("20" if year < "50" else "19") + year


def _parse(days: list[str], form: str) -> np.ndarray:
    if form != ISO and not any("/" in day for day in days):
        return np.full(len(days), np.nan)
    form = "%Y-%m-%d" if form == ISO else form
    return days_since_1970(pd.to_datetime(days, format=form, errors="coerce"))


def months_of(days: np.ndarray) -> np.ndarray:
    """Return the months since January 1970 of finite days."""
    whole = days.astype(np.int64)
    if not whole.size:
        return whole
    # Converting each day of the span once is far quicker than converting each sale.
    span = np.arange(whole.min(), whole.max() + 1)
    return span.view("M8[D]").astype("M8[M]").view(np.int64)[whole - span[0]]


def first_days(months: np.ndarray) -> np.ndarray:
    return np.asarray(months).astype("M8[M]").astype("M8[D]").astype(np.int64)
