"""Read dates out of text and numbers, as days since 1970."""

import re

import numpy as np
import pandas as pd

from skhouse.preprocessing._cells import days_since_1970

ISO = "ISO8601"
DAYS_PER_YEAR = 365.25

_CLOCK = re.compile(
    r"(?<=[0-9])[T ]([0-9]{1,2}:[0-9]{2}[0-9:.]*+|[0-9]{6})"
    r" ?([AP]M)? ?(Z|UTC|[-+][0-9:]{2,5})?$"
)
_ISO_SHAPE = re.compile(r"[0-9]{4}(?:[-/][0-9]{1,2}){1,2}|[0-9]{8}")
_FORMATS_BY_SHAPE = {
    _ISO_SHAPE: [ISO],
    re.compile(r"[0-9]{1,2}([-/.])[0-9]{1,2}\1[0-9]{4}"): ["%d|%m|%Y", "%m|%d|%Y"],
    re.compile(r"[0-9]{1,2}([-/.])[0-9]{1,2}\1[0-9]{2}"): ["%d|%m|%y", "%m|%d|%y"],
}


def date_format(name: str, labels: list[str], dayfirst: bool | None) -> str | None:
    """Return the one format that reads a whole column, or None if it is no date."""
    days = [_CLOCK.sub("", label[:40]) for label in sorted(labels)]
    shown = days[len(days) // 2]
    formats = [
        form.replace("|", match[1]) if "|" in form else form
        for shape, forms in _FORMATS_BY_SHAPE.items()
        if (match := shape.fullmatch(shown))
        for form in forms
    ]
    if not formats:
        return None
    readings = [_parse(days, form) for form in formats]
    shares = [np.isfinite(reading).mean() for reading in readings]
    if max(shares) < 0.9:
        return None
    if len(formats) == 1 or shares[0] != shares[1]:
        return formats[int(np.argmax(shares))]
    if dayfirst is None and not np.array_equal(readings[0], readings[1], True):
        raise ValueError(
            f"Every date in column {name!r}, such as {shown!r}, reads both day-first "
            "and month-first. Say which with TableEncoder(dayfirst=True) or False."
        )
    return formats[0 if dayfirst else 1]


def dates_from_text(labels: list[str], form: str) -> np.ndarray:
    """Read dates in the column's own format or in ISO's; NaN where neither fits."""
    days = [_CLOCK.sub("", label[:40]) for label in labels]
    dates = _parse(days, ISO)
    return dates if form == ISO else np.fmax(dates, _parse(days, form))


def dates_from_numbers(numbers: np.ndarray) -> np.ndarray:
    """Read years (2014, 2014.75), months (201410) and days (20141013); else NaN."""
    stamp = np.where((numbers >= 1e5) & (numbers < 3e5), numbers * 100 + 1, numbers)
    is_stamp = (stamp >= 1e7) & (stamp < 3e7)
    is_year = (numbers >= 1000) & (numbers < 3000)
    days = np.where(is_year, (numbers - 1970) * DAYS_PER_YEAR, np.nan)
    days[is_stamp] = days_since_1970(
        pd.to_datetime(
            stamp[is_stamp].astype(int).astype(str), format="%Y%m%d", errors="coerce"
        )
    )
    return days


def _parse(days: list[str], form: str) -> np.ndarray:
    if form == ISO:  # pandas would also take "today" and a bare "2014".
        days = [day if _ISO_SHAPE.fullmatch(day) else "" for day in days]
    return days_since_1970(pd.to_datetime(days, format=form, errors="coerce"))
