"""Draw the Displays of `skhouse.plotting` as SVG that can stand inside a page."""

import io
import re
import threading
import warnings
from typing import Any

import numpy as np
import pandas as pd

from skhouse.plotting import IntervalDisplay, ValuationDisplay
from skhouse.report._formats import shorten

_WIDTH = 4.2  # Inches: at a phone's width, the text keeps about its size.
_MAX_LABEL = 22
_STYLE = {
    "font.size": 9.5,
    "legend.fontsize": 9,
    "svg.fonttype": "none",  # Text stays text, in the browser's fonts.
    "svg.hashsalt": "skhouse",  # The same plot always gets the same ids.
    "text.parse_math": False,
}
_LEGEND = {"Price": "sale price", "Estimate": "value"}
_STYLE_LOCK = threading.Lock()  # matplotlib's settings are shared by all threads.


def prices_plot(price: np.ndarray, value: np.ndarray, currency: str) -> str:
    display = ValuationDisplay(price, value, currency=currency)
    return _svg(display, 3.4, ylabel="")


def interval_plot(
    rows: pd.DataFrame, labels: list[str], statistic: str, xlabel: str
) -> str:
    """Draw one statistic's rows of a ratio study."""
    low, high = rows[["accepted_low", "accepted_high"]].iloc[0]
    accepted = None if np.isnan(low) else (low, high)
    table = rows[["value", "low", "high"]].assign(
        verdict=rows["verdict"].fillna("too few sales" if accepted else "")
    )
    table.index = [shorten(" ".join(label.split()), _MAX_LABEL) for label in labels]
    display = IntervalDisplay(table, statistic, accepted=accepted)
    return _svg(display, 1.2 + 0.22 * len(table), xlabel=xlabel)


def _svg(display: Any, height: float, **axis_labels: str) -> str:
    try:
        from matplotlib import style
        from matplotlib.figure import Figure
    except ImportError as error:
        raise ImportError(
            "The plots of a roll report need matplotlib, which comes with the plot "
            'extra: pip install "skhouse[plot]"'
        ) from error
    file = io.StringIO()
    with _STYLE_LOCK, style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser draws the text, so matplotlib's fonts need not have its script.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does")
        figure = Figure((_WIDTH, height), layout="constrained")
        ax = display.plot(figure.subplots()).ax_
        ax.set(**axis_labels)
        ax.locator_params(axis="x", nbins=4)
        _move_legend_to_the_top(ax)
        figure.savefig(file, format="svg")
    return _inline(file.getvalue())


def _move_legend_to_the_top(ax: Any) -> None:
    """Give the legend the figure's whole width, which labels take from the axes."""
    handles, labels = ax.get_legend_handles_labels()
    if handles:
        ax.get_legend().remove()
        ax.figure.legend(
            handles,
            [_LEGEND.get(label, label) for label in labels],
            loc="outside upper center",
            ncols=2 if len(labels) == 4 else 3,
            frameon=False,
            columnspacing=1,
            handletextpad=0.4,
        )


def _inline(document: str) -> str:
    """Keep the drawing alone. Its style sheet and ids would act on the whole page."""
    root = re.search(r'<svg [^>]*(viewBox="[^"]*")[^>]*>', document)
    assert root is not None
    drawing = document[root.end() :]
    drawing = re.sub(r"(?s)<(metadata|style)\b.*?</\1>", "", drawing)
    drawing = re.sub(r'<g id="[^"]*"', "<g", drawing)
    return f'<svg {root[1]} role="img">{drawing}'
