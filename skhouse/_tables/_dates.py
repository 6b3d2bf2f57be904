"""Read dates out of text and numbers, as days since 1970."""

import re
import unicodedata
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skhouse._tables._cells import days_since_1970
from skhouse._tables._errors import AmbiguousColumnError
from skhouse._tables._labels import label_sample
from skhouse._tables._spellings import MONTHS

ISO = "ISO8601"
DAYS_PER_YEAR = 365.25

_DAY_FIRST, _MONTH_FIRST, _YEAR_MONTH_DAY = "%d/%m/%Y", "%m/%d/%Y", "%y/%m/%d"
_ORDERS = {
    _DAY_FIRST: "day-first",
    _MONTH_FIRST: "month-first",
    _YEAR_MONTH_DAY: "year-first",
}
_COMPACT = "compact "  # Before a format, for dates that are digits alone.
_COMPACT_DATE = re.compile("[0-9]{5,8}")
_LEAD_DAYS = 120  # A sale may be listed by a closing date that is still to come.
_SPAN_FACTOR, _LONG_SPAN_DAYS = 4, 15 * 365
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
_SHORT_YEARS = re.compile(r"[0-9]{2}/[0-9]{1,2}/[0-9]{2}")
_MONTH_AND_YEAR = re.compile(r"([0-9]{1,2})(?:[-/]|(?<=[0-9]{2})\.)((?:19|20)[0-9]{2})")
_QUARTER = re.compile(
    r"([12][0-9]{3})(?:[- ]?q|年第)([1-4])(?:四半期|季度)?"
    r"|[qt]([1-4])[-/ ]?([12][0-9]{3})"
)
_MONTH_DASH_YEAR = re.compile(r"[^\W\d]+\.?-[0-9]{2}")
_FILLER = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=[0-9])(?:st|nd|rd|th|er)\b|\b(?:of|de)\b"
)


class DateHints(NamedTuple):
    """What the user has said of the order of day, month and year."""

    dayfirst: bool | None = None
    yearfirst: bool | None = None


NO_HINTS = DateHints()
ANY_ORDER = DateHints(dayfirst=True)  # To ask only whether cells are dates.


def hints_of(source: Any) -> DateHints:
    """Return the hints of an encoder or a splitter; None has none."""
    return NO_HINTS if source is None else DateHints(source.dayfirst, source.yearfirst)


def hints_for(form: str) -> DateHints:
    """Return the hints that lead to a format."""
    form = form.removeprefix(_COMPACT)
    return DateHints(
        {_DAY_FIRST: True, _MONTH_FIRST: False}.get(form),
        form == _YEAR_MONTH_DAY or None,
    )


def date_format(name: str, labels: list[str], hints: DateHints) -> str | None:
    """Return the one format that reads a whole column, or None if it is no date."""
    sample = label_sample(labels, 20)
    if sum(map(looks_like_a_date, sample)) < 0.5 * len(sample):
        return None
    dates = [_standard_form(label) for label in labels]
    readings = {
        form: _parse(dates, form)
        for form in (_DAY_FIRST, _MONTH_FIRST, _YEAR_MONTH_DAY)
    }
    if not few_unread(np.fmax.reduce([_parse(dates, ISO), *readings.values()])):
        return None
    readings = _possible(readings)
    if hints.yearfirst and _YEAR_MONTH_DAY in readings:
        return _YEAR_MONTH_DAY
    if len(readings) > 1 and (hints.dayfirst is not None or hints.yearfirst is False):
        readings.pop(_YEAR_MONTH_DAY, None)
    if len(readings) > 1 and hints.dayfirst is not None:
        return _DAY_FIRST if hints.dayfirst else _MONTH_FIRST
    readings = _plausible(readings)
    if len(readings) < 2:
        return next(iter(readings), ISO)
    _refuse_two_readings(name, labels, readings)
    return ISO


def compact_date_format(name: str, labels: list[str], hints: DateHints) -> str | None:
    """The same for digits alone, as in 210208 or 2082021, whose first 0 may be lost."""
    sample = label_sample(labels, 5)
    if sum(bool(_COMPACT_DATE.fullmatch(label)) for label in sample) <= len(sample) / 2:
        return None
    try:
        form = date_format(name, list(map(_with_slashes, labels)), hints)
    except AmbiguousColumnError as error:
        error.problem = re.sub(r"(?<=[0-9])/(?=[0-9])", "", error.problem)
        raise
    return form and _COMPACT + form


def looks_like_a_date(label: str) -> bool:
    return bool(_standard_form(label))


def _possible(readings: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Drop each reading that fails on far more cells than another does."""
    is_read = {form: np.isfinite(days) for form, days in readings.items()}
    return {
        form: readings[form]
        for form, own in is_read.items()
        if own.any()
        and all(
            (other & ~own).sum() <= 10 * (own & ~other).sum()
            for other in is_read.values()
        )
    }


def _plausible(readings: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Drop those that reach into the future, or span decades where another does not."""
    today = days_since_1970(np.datetime64("today"))
    past = {
        form: days
        for form, days in readings.items()
        if few_unread(np.where(days > today + _LEAD_DAYS, np.nan, 0))
    }
    readings = past or readings
    spans = {form: np.nanmax(days) - np.nanmin(days) for form, days in readings.items()}
    if spans.get(_YEAR_MONTH_DAY, np.inf) < DAYS_PER_YEAR:
        return readings  # Its one year may be the day by which months are dated.
    longest = max(_SPAN_FACTOR * min(spans.values(), default=0), _LONG_SPAN_DAYS)
    return {form: days for form, days in readings.items() if spans[form] <= longest}


def _refuse_two_readings(
    name: str, labels: list[str], readings: dict[str, np.ndarray]
) -> None:
    (_, one), *_, (last, other) = readings.items()
    if last != _YEAR_MONTH_DAY and (np.isnan(one) != np.isnan(other)).any():
        raise AmbiguousColumnError(
            f"Column {name!r} mixes day-first and month-first dates, such as "
            f"{labels[np.argmax(np.isfinite(one) & np.isnan(other))]!r} and "
            f"{labels[np.argmax(np.isfinite(other) & np.isnan(one))]!r}.",
            "dayfirst",
        )
    days = np.array(list(readings.values()))
    if (differs := np.fmax.reduce(days) > np.fmin.reduce(days)).any():
        ways = " and ".join(_ORDERS[form] for form in readings)
        raise AmbiguousColumnError(
            f"Every date in column {name!r}, such as {labels[differs.argmax()]!r}, "
            f"reads {ways}.",
            "yearfirst" if last == _YEAR_MONTH_DAY else "dayfirst",
        )


def _with_slashes(label: str) -> str:
    if not _COMPACT_DATE.fullmatch(label):
        return label
    digits = label.zfill(6 if len(label) <= 6 else 8)
    return f"{digits[:2]}/{digits[2:4]}/{digits[4:]}"


def are_dates(labels: list[str]) -> bool:
    """Return whether labels are dates in either order, and not just digits."""
    return not labels[0].isdigit() and date_format("", labels, ANY_ORDER) is not None


def few_unread(days: np.ndarray) -> bool:
    """Return whether the gaps among a column's distinct days may be slips."""
    return bool(np.isnan(days).sum() <= max(0.1 * len(days), len(days) > 3))


def dates_from_text(labels: list[str], form: str) -> np.ndarray:
    """Read dates in the column's own format or in a plain one; else NaN."""
    if form.startswith(_COMPACT):
        labels, form = list(map(_with_slashes, labels)), form.removeprefix(_COMPACT)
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
    """Return year-month-day, or a/b/c where the order is open, or nothing."""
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
        return f"{match[1]}/{match[3]}/{match[4]}"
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
    if form == ISO:
        form = "%Y-%m-%d"
    elif form == _YEAR_MONTH_DAY:
        form = "%Y/%m/%d"
        days = [
            _full_year(d[:2]) + d[2:] if _SHORT_YEARS.fullmatch(d) else "" for d in days
        ]
    else:
        days = [d[:-2] + _full_year(d[-2:]) if d[-3:-2] == "/" else d for d in days]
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
