"""Write amounts and the cells of a user's table as a page shows them."""

import datetime
from typing import Any

import numpy as np
import pandas as pd

_MINUS = "\N{MINUS SIGN}"  # Unlike a hyphen, it never ends a line.
_NOT_KEPT = "(not kept)"  # A model's stand-in for free text or a rare label.
_MONEY_DIGITS = 4  # More would claim a precision that no valuation has.


def number(value: float, decimals: int = 0) -> str:
    return f"{round(value, decimals) + 0:,.{decimals}f}".replace("-", _MINUS)


def percent(share: float, decimals: int | None = None) -> str:
    """Write a share with that many decimals, or with as many as it needs."""
    if decimals is None:
        return f"{100 * share:.6g}%"
    return f"{number(100 * share, decimals)}%"


def money_decimals(typical: float) -> int:
    """Return where to round amounts of this size: -2 for 250,000, and 1 for 250."""
    return _MONEY_DIGITS - 1 - int(np.floor(np.log10(abs(typical) or 1)))


def money(
    value: float, decimals: int = 0, *, currency: str, signed: bool = False
) -> str:
    """Round an amount, and put it after a symbol or into a pattern such as "{} zł"."""
    value = round(value, decimals)
    amount = number(abs(value), max(decimals, 0))
    text = currency.replace("{}", amount) if "{}" in currency else currency + amount
    sign = _MINUS if value < 0 else "+" if signed and value > 0 else ""
    return sign + text.replace(" ", "\N{NO-BREAK SPACE}")


def round_parts(parts: np.ndarray, total: float, decimals: int) -> np.ndarray:
    """Round amounts so that they add up to their rounded total.

    This is the largest remainder method: those nearest the next step go up to it.
    """
    step = 10.0**-decimals
    steps, remainders = np.divmod(parts / step, 1)
    n_up = round(total / step - steps.sum())
    steps[np.argsort(-remainders, kind="stable")[:n_up]] += 1
    return steps * step


def cell(value: Any) -> str:
    """Write a cell or a label. Numbers get no commas, as they may be years or codes."""
    if isinstance(value, tuple):
        return ", ".join(map(cell, value))
    if pd.isna(value) is True:
        return "not known"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        if value.is_integer():
            return str(int(value))
        return np.format_float_positional(value, 7, fractional=False, trim="-")
    if isinstance(value, datetime.date | np.datetime64):
        day = pd.Timestamp(value)
        return f"{day.day} {day.month_name()[:3]} {day.year}"
    if isinstance(value, pd.Interval):
        low = "over " * value.open_left + cell(value.left)
        return f"{low} to {'under ' * value.open_right}{cell(value.right)}"
    return str(value)


def home_cell(value: Any) -> str:
    """Write a home's cell for its owner: a number to 2 decimals, or else 4 digits."""
    if isinstance(value, float | np.floating) and np.isfinite(value):
        return cell(round(float(value), max(2, money_decimals(float(value)))))
    text = cell(value)
    return "other (not shown)" if text == _NOT_KEPT else text


def shorten(text: str, length: int) -> str:
    """Cut out the middle of a long text, since labels often differ only at the end."""
    if len(text) <= length:
        return text
    return f"{text[: length - length // 3 - 1]}…{text[-(length // 3) :]}"


def distance(length: float, unit: str | None) -> str:
    """Write a distance to two digits. A projected map's unit is not known."""
    length, suffix = float(f"{length:.2g}"), " map units"
    if unit == "km":
        length, suffix = (round(1000 * length), " m") if length < 1 else (length, " km")
    return f"{length:,.10g}{suffix}"
