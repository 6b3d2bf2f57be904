"""Write names, amounts and shares as people read them."""

from functools import partial
from typing import Any

import numpy as np

_ROUND_STEPS = [1, 2, 5, 10]


def as_text(name: Any) -> str:
    """Keep matplotlib from reading the text between two dollar signs as a formula."""
    from matplotlib import rcParams

    return str(name).replace("$", r"\$") if rcParams["text.parse_math"] else str(name)


def as_label(name: Any) -> str:
    """Return a name for a legend, which skips any that starts with an underscore."""
    text = as_text(name)
    return f" {text}" if text.startswith("_") else text


def number(value: float, _position: Any = None, digits: int = 10) -> str:
    """Round to significant digits, and separate the thousands."""
    return f"{float(f'{value:.{digits}g}') + 0:,.15g}"


def percent(value: float, _position: Any = None) -> str:
    return f"{number(round(100 * value, 6))}%"


def money(value: float, currency: str, digits: int = 10) -> str:
    amount = number(abs(value), digits=digits)
    text = currency.replace("{}", amount) if "{}" in currency else currency + amount
    return f"-{text}" if value < 0 else text


def format_money(axis: Any, currency: str = "") -> None:
    """Write the ticks of any figure's axis as amounts of money, such as $250,000.

    Parameters
    ----------
    axis : matplotlib Axis
        Such as ``ax.yaxis``, once it has been drawn on.
    currency : str, default=""
        A symbol to put first, such as "$", or a pattern, such as "{} zł".
    """
    from matplotlib.ticker import MaxNLocator

    # Some figures, scikit-learn's among them, put their ticks at odd amounts.
    axis.set_major_locator(MaxNLocator(6, steps=_ROUND_STEPS))
    format_ticks(axis, partial(_money_tick, currency))
    if axis.axis_name == "x":  # Amounts are wide.
        axis.set_tick_params(labelrotation=25)
        for label in axis.get_majorticklabels():
            label.set(ha="right", rotation_mode="anchor")


def format_ticks(axis: Any, write: Any) -> None:
    """Label an axis through `write`, at round numbers even on a log scale."""
    from matplotlib import ticker

    axis.set_major_formatter(ticker.FuncFormatter(write))
    if axis.get_scale() != "log":
        return
    decades = np.ptp(np.log10(axis.get_view_interval()))
    axis.set_minor_locator(ticker.NullLocator())
    axis.set_major_locator(
        ticker.MaxNLocator(6, steps=_ROUND_STEPS)
        if decades < 0.8
        else ticker.LogLocator(subs=[1, 2, 5] if decades < 3 else [1], numticks=12)
    )


def _money_tick(currency: str, value: float, _position: Any) -> str:
    return as_text(money(value, currency))
