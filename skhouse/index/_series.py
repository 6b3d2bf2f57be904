"""Read an index and its drivers onto one unbroken run of months, quarters or years."""

from typing import Any, NamedTuple, TypedDict

import numpy as np
import pandas as pd

from skhouse._tables import (
    Cells,
    ColumnSchema,
    as_cells,
    find_date,
    first_days,
    months_of,
    read_column,
    split_columns,
    table_columns,
)

_PERIODS = {1: "months", 3: "quarters", 6: "half-years", 12: "years"}
SMOOTHED = "smoothed"  # The key, in the `attrs` of an index, that marks it so.
SMOOTHED_PROBLEM = (
    "y is a smoothed index. Its past values have seen later sales, so its errors would "
    "look several times too small. Use the index's own forecast_interval, or "
    "backtest(index, X, prices). To add drivers, build it with smooth=False."
)


class Dates(NamedTuple):
    """The date of each row, and the index that held them if one did."""

    days: np.ndarray
    source: pd.Index | None

    @property
    def months(self) -> np.ndarray:
        return months_of(self.days)


class Calendar(TypedDict):
    """How a series is dated, so that its forecasts can be dated alike."""

    first_month: int
    step: int  # Months per period.
    day: int  # Of the month; 31 is its last.
    period_freq: str | None
    timezone: str | None


class History(NamedTuple):
    calendar: Calendar
    values: np.ndarray  # The index, in order of time.
    drivers: dict[str, np.ndarray]  # Likewise; NaN where not given.
    y_periods: np.ndarray  # The period number of each row of y, and of X.
    x_periods: np.ndarray


def read_history(X: Any, y: Any, date: Any) -> History:
    """Match the drivers to the series by date or, if one has none, by position."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None.")
    if np.ndim(y) == 2 and y.shape[1] != 1:
        raise ValueError(f"y must be one series; got {y.shape[1]} columns.")
    cells = split_columns(y)[0] if np.ndim(y) == 2 else as_cells(y)
    values = read_column(ColumnSchema(name="y", kind="number"), cells)
    if len(values) < 2:
        raise ValueError(f"y has too few periods to forecast: {len(values)}.")
    x_dates, drivers = read_drivers(X, {} if X is None else table_columns(X), date)
    y_dates = _index_dates(y)
    if X is not None and not (x_dates and y_dates) and len(X) != len(values):
        raise ValueError(
            f"X has {len(X)} rows and y has {len(values)}. Give both dates, or a row "
            "of X for each value of y."
        )
    dates = y_dates or x_dates or _numbered_years(y) or _numbered_years(X)
    if dates is None:
        raise ValueError(
            "The series has no dates. Give y a DatetimeIndex or a PeriodIndex, or "
            "give X such an index or a date column."
        )
    calendar = _learn_calendar(dates)
    y_periods = periods_of(calendar, dates, "y")
    values = by_period(y_periods, values, len(values))
    for is_bad, cause in (np.isnan(values), "missing"), (values <= 0, "not positive"):
        if is_bad.any():
            raise ValueError(
                f"y is {cause} in {is_bad.sum()} of {len(values)} periods, first in "
                f"{period_name(calendar, is_bad.argmax())}. It must hold an index's "
                "levels."
            )
    x_periods = periods_of(calendar, x_dates, "X") if x_dates else y_periods
    drivers = {
        name: by_period(x_periods, x, len(values)) for name, x in drivers.items()
    }
    return History(calendar, values, drivers, y_periods, x_periods)


def is_smoothed(y: Any) -> bool:
    return bool(getattr(y, "attrs", {}).get(SMOOTHED))


def read_drivers(
    X: Any, columns: dict[str, Cells], date: Any
) -> tuple[Dates | None, dict[str, np.ndarray]]:
    """Return a table's dates, from a column or its index, and its other columns."""
    schema = find_date(columns, date) if columns else None
    if schema is None:
        dates = _index_dates(X)
    else:
        dates = _known(Dates(read_column(schema, columns[schema["name"]]), None))
    return dates, {
        name: read_column(ColumnSchema(name=name, kind="number"), cells)
        for name, cells in columns.items()
        if cells.storage != "date" and (schema is None or name != schema["name"])
    }


def periods_of(calendar: Calendar, dates: Dates, name: str) -> np.ndarray:
    """Return each row's period number, counted from the series' first."""
    step, first = calendar["step"], calendar["first_month"]
    # A quarter may be stamped by its first month here and by its last one there.
    start = first if calendar["period_freq"] else first - first % step
    periods = (dates.months - start) // step
    if (repeated := pd.Index(periods).duplicated()).any():
        raise ValueError(
            f"{name} has a duplicate date: more than one row in "
            f"{period_name(calendar, periods[repeated][0])}. The index goes by "
            f"{_PERIODS[step]}, so give one row for each."
        )
    return periods


def by_period(periods: np.ndarray, values: np.ndarray, n_periods: int) -> np.ndarray:
    """Lay values out by period, with NaN for none; other periods are dropped."""
    laid, inside = np.full(n_periods, np.nan), (periods >= 0) & (periods < n_periods)
    laid[periods[inside]] = values[inside]
    return laid


def date_index(calendar: Calendar, periods: np.ndarray) -> pd.Index:
    """Date period numbers in the manner of the series."""
    months = calendar["first_month"] + calendar["step"] * periods
    days = np.minimum(first_days(months) + calendar["day"], first_days(months + 1)) - 1
    dates = pd.DatetimeIndex(days.astype("M8[D]").astype("M8[us]"), name="date")
    if calendar["period_freq"]:
        return dates.to_period(calendar["period_freq"])
    return dates.tz_localize(calendar["timezone"], nonexistent="shift_forward")


def _index_dates(data: Any) -> Dates | None:
    index = getattr(data, "index", None)
    if not isinstance(index, pd.Index) or index.nlevels > 1:
        return None
    cells = as_cells(index)
    schema = find_date({"index": cells}, "auto")
    return None if schema is None else _known(Dates(read_column(schema, cells), index))


def _numbered_years(data: Any) -> Dates | None:
    """Read an index such as 2001, 2002: a last resort, as it might number the rows."""
    index = getattr(data, "index", None)
    if not isinstance(index, pd.Index) or index.dtype.kind not in "iu":
        return None
    if index.min() < 1800 or index.max() > 2200:
        return None
    return Dates(first_days(12 * (index.to_numpy(int) - 1970)).astype(float), None)


def _known(dates: Dates) -> Dates:
    if (missing := np.flatnonzero(np.isnan(dates.days))).size:
        raise ValueError(f"The date is missing in the row at position {missing[0]}.")
    return dates


def _learn_calendar(dates: Dates) -> Calendar:
    months = np.sort(dates.months)
    steps = np.diff(months)
    if steps.min() == 0:
        raise ValueError(
            "The series has a duplicate date: more than one row in "
            f"{months[steps.argmin()].astype('M8[M]')}. It must be monthly, quarterly "
            "or yearly, with one row per period."
        )
    step = max(n for n in _PERIODS if np.gcd.reduce(steps) % n == 0)
    is_period = isinstance(dates.source, pd.PeriodIndex)
    timezone = getattr(dates.source, "tz", None)
    day = dates.days - first_days(dates.months) + 1
    at_ends = (dates.days + 1 == first_days(dates.months + 1)).all()
    calendar = Calendar(
        first_month=int(months[0]),
        step=step,
        day=31 if at_ends else int(day.max()),
        period_freq=getattr(dates.source, "freqstr", None) if is_period else None,
        timezone=None if timezone is None else str(timezone),
    )
    if steps.max() > step:
        raise ValueError(
            f"The series has a gap: it goes by {_PERIODS[step]}, but has no row for "
            f"{period_name(calendar, np.argmax(steps > step) + 1)}. Fill it in."
        )
    return calendar


def period_name(calendar: Calendar, period: Any) -> str:
    month = calendar["first_month"] + calendar["step"] * int(period)
    return str(np.datetime64(month, "M"))
