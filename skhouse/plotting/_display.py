"""What the displays share: axes, colours, outlier limits and density plots."""

from abc import ABCMeta, abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd

from skhouse._utils import document
from skhouse.plotting._labels import as_text, number

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, RED, GREEN, GREY = "#0072B2", "#D55E00", "#009E73", "#777777"
COLOURS = (BLUE, RED, GREEN, "#000000", "#CC79A7", "#E69F00", "#56B4E9")
DIVERGING = "RdBu_r"
MAX_POINTS = 2000  # More would overlap, so they are drawn as hexagonal bins.
WIDTH = 7.0
_DASHES = ("-", "--", "-.", ":")
_OUTLIER_MARGIN = 2  # In widths of the central range; see `is_inlier`.

document_display = document(
    drawn="""\
ax_ : matplotlib Axes
    The axes drawn on.
figure_ : matplotlib Figure
    Their figure."""
)


class Display(metaclass=ABCMeta):
    """Hold a figure's numbers; a subclass draws them."""

    def plot(self, ax: Any = None) -> Self:
        """Draw on the matplotlib axes `ax`, or on a new figure, and return self."""
        try:
            import matplotlib.pyplot as plt
        except ImportError as error:
            raise ImportError(
                "Drawing needs matplotlib, which comes with the plot extra: "
                'pip install "skhouse[plot]"'
            ) from error
        if ax is None:
            _, ax = plt.subplots(figsize=self._size(), layout="constrained")
        self.ax_, self.figure_ = ax, np.ravel(ax)[0].figure
        self._draw(ax)
        return self

    def _size(self) -> tuple[float, float]:
        return WIDTH, 4.2

    @abstractmethod
    def _draw(self, ax: Any) -> None: ...


def line_style(position: int) -> dict[str, Any]:
    return {
        "color": COLOURS[position % len(COLOURS)],
        "linestyle": _DASHES[position % len(_DASHES)],
    }


def finish(ax: Any, xlabel: Any = "", ylabel: Any = "", grid: str = "both") -> None:
    """Name the axes, and add a legend above them if anything drawn has a label."""
    ax.set(xlabel=as_text(xlabel), ylabel=as_text(ylabel), axisbelow=True)
    ax.grid(axis=grid, color="0.92")
    ax.spines[["top", "right"]].set_visible(False)
    if labels := ax.get_legend_handles_labels()[1]:
        n_columns = int(np.clip(78 // (max(map(len, labels)) + 6), 1, 4))
        ax.legend(
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=n_columns,
            frameon=False,
            fontsize="small",
            borderaxespad=0.2,
        )


def footnote(ax: Any, text: str) -> None:
    """Say under the axes what the figure leaves out."""
    ax.annotate(
        text,
        (0.5, 0),
        (0, -3),
        xycoords=ax.xaxis.label,
        textcoords="offset points",
        ha="center",
        va="top",
        fontsize="small",
        color="0.35",
    )


def is_inlier(values: np.ndarray, tail: float = 0.02) -> np.ndarray:
    """Mark the finite values that can be drawn without stretching the axis too far.

    The central range runs from the `tail` quantile to the ``1 - tail`` quantile. An
    inlier lies at most `_OUTLIER_MARGIN` times its width outside it. If that width is
    0, every finite value is an inlier.
    """
    finite = np.isfinite(values)
    if not finite.any():
        return finite
    low, high = np.quantile(values[finite], [tail, 1 - tail], method="nearest")
    margin = _OUTLIER_MARGIN * (high - low) or np.inf
    return finite & (low - margin <= values) & (values <= high + margin)


def scatter_or_hexbin(
    ax: Any,
    x: np.ndarray,
    y: np.ndarray,
    count_label: str | None,
    label: str | None = None,
) -> None:
    """Draw the points or, past `MAX_POINTS`, their counts in hexagonal bins.

    `count_label` names what the bins' colour bar counts; None omits the bar.
    """
    if len(x) <= MAX_POINTS:
        size = 22 if len(x) <= 100 else 8
        ax.scatter(x, y, size, BLUE, alpha=0.7, linewidths=0, label=label)
        return
    from matplotlib.ticker import FuncFormatter

    cells = ax.hexbin(
        x, y, gridsize=60, bins="log", mincnt=1, yscale=ax.get_yscale(), linewidths=0.2
    )
    cells.set_cmap("viridis_r")
    if count_label:
        colorbar = ax.figure.colorbar(cells, ax=ax, format=FuncFormatter(number))
        colorbar.set_label(f"{count_label} per cell")
        colorbar.minorticks_off()


def check_frame(frame: Any, columns: list[str], source: str) -> None:
    if not isinstance(frame, pd.DataFrame) or not set(columns) <= set(frame.columns):
        raise ValueError(
            f"Pass the frame that {source} returns, with its columns {columns}."
        )
    if frame.empty:
        raise ValueError(f"The frame from {source} has no rows to draw.")
