"""What each column adds to one home's value, or to those of many."""

from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from skhouse._utils import COUNT, validate_params
from skhouse.inspection import Explanation, explain
from skhouse.plotting._display import (
    BLUE,
    GREY,
    MAX_POINTS,
    RED,
    Display,
    document_display,
    finish,
    footnote,
)
from skhouse.plotting._labels import as_text, format_money, money, number

_MAX_CELL_LENGTH = 24
_DIGITS = 5  # Of the largest amount. The others are rounded at the same place.
_N_BINS = 60  # Along the axis, for spreading the points that would overlap.
_COLOUR_MAP = "coolwarm"  # Its middle is grey, and shows on white.


@document_display
class ExplanationDisplay(Display):
    """A waterfall from the base to one home's value, or a summary of many homes.

    The summary has a point per home and column, coloured by the rank of its cell.

    Parameters
    ----------
    explanation : Explanation
        From `skhouse.inspection.explain`.
    home : label, default=None
        The index label of the home to draw. None draws them all: a waterfall if there
        is one, and otherwise the summary.
    max_features : int, default=12
        The columns with the largest effects are drawn, and the rest as their sum.
    currency : str, default=""
        As in `format_money`.

    Attributes
    ----------
    {drawn}
    """

    def __init__(
        self,
        explanation: Explanation,
        *,
        home: Any = None,
        max_features: int = 12,
        currency: str = "",
    ) -> None:
        self.explanation, self.home = explanation, home
        self.max_features, self.currency = max_features, currency

    @classmethod
    @validate_params(
        {"explanation": [Explanation], "max_features": [COUNT], "currency": [str]},
        prefer_skip_nested_validation=True,
    )
    def from_explanation(
        cls,
        explanation: Explanation,
        *,
        home: Any = None,
        max_features: int = 12,
        currency: str = "",
        ax: Any = None,
    ) -> Self:
        """Draw what `explain` returned.

        Parameters
        ----------
        explanation : Explanation
            From `skhouse.inspection.explain`.
        home : label, default=None
            The index label of one home, for its waterfall. None draws them all.
        max_features : int, default=12
            The columns with the largest effects are drawn, and the rest as their sum.
        currency : str, default=""
            As in `format_money`.
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure.
        """
        display = cls(
            explanation, home=home, max_features=max_features, currency=currency
        )
        display._rows()  # Fails before a figure is opened.
        return display.plot(ax)

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        against: Any,
        max_features: int = 12,
        currency: str = "",
        ax: Any = None,
    ) -> Self:
        """Explain the values of the homes `X`, with the defaults of `explain`.

        Parameters
        ----------
        estimator : regressor
            Any fitted regressor, pipeline or search.
        X : frame or array-like of shape (n_homes, n_columns)
            One home for a waterfall, or more for a summary.
        against : frame or array-like of shape (n_sales, n_columns)
            The homes to compare with.
        max_features, currency, ax
            As in `from_explanation`.
        """
        why = explain(estimator, X, against=against)
        return cls.from_explanation(
            why, max_features=max_features, currency=currency, ax=ax
        )

    def _rows(self) -> np.ndarray:
        index = self.explanation.effects.index
        if self.home is None:
            return np.arange(len(index))
        rows = np.flatnonzero([label == self.home for label in index])
        if len(rows) > 1:
            raise ValueError(
                f"{len(rows)} homes have the label {self.home!r}. Give each a label of "
                "its own before explain, as with reset_index(drop=True)."
            )
        if not len(rows):
            raise ValueError(
                f"home must be the index label of one home, such as {index[0]}, but "
                f"none has the label {self.home!r}."
            )
        return rows

    def _largest(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the effects to draw, largest first, and the cells of all but a sum."""
        effects = self.explanation.effects.iloc[self._rows()]
        sizes = effects.abs().mean().to_numpy()
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        n_shown = self.max_features + (len(order) == self.max_features + 1)
        shown, rest = order[:n_shown], order[n_shown:]
        drawn = effects.iloc[:, shown].copy()
        if len(rest):
            total = effects.iloc[:, rest].sum(axis=1).to_numpy()
            name = f"{len(rest)} other columns"
            drawn.insert(len(shown), name, total, allow_duplicates=True)
        return drawn, self.explanation.homes.iloc[self._rows(), shown]

    def _size(self) -> tuple[float, float]:
        return 8.5, 1.8 + 0.34 * self._largest()[0].shape[1]

    def _draw(self, ax: Any) -> None:
        effects, cells = self._largest()
        if len(effects) == 1:
            self._draw_waterfall(ax, effects, cells)
        else:
            self._draw_summary(ax, effects, cells)

    def _draw_waterfall(
        self, ax: Any, effects: pd.DataFrame, cells: pd.DataFrame
    ) -> None:
        amounts, base = effects.to_numpy()[0], self.explanation.base
        levels = base + np.append(0, amounts.cumsum())
        ends = [base, self.explanation.value.iloc[self._rows()[0]]]
        places = np.arange(len(amounts) + 2)
        colours = np.where(amounts > 0, RED, BLUE)
        ax.barh(places[1:-1], amounts, 0.6, left=levels[:-1], color=colours)
        ax.vlines(levels, places[:-1], places[1:], GREY, linewidth=0.8, zorder=0.9)
        ax.plot(ends, places[[0, -1]], "D", color="black")
        ax.use_sticky_edges = False

        names = list(map(str, effects.columns))
        for k, (_, column) in enumerate(cells.items()):
            names[k] += f" = {_cell_text(column.iloc[0])}"
        first, last, *steps = self._amounts([*ends, *amounts])
        steps = [text if text.startswith("-") else f"+{text}" for text in steps]
        _label_rows(ax, ["Base", *names, "Value"], [first, *steps, last])
        format_money(ax.xaxis, self.currency)
        finish(ax, "Value", grid="y")

    def _draw_summary(
        self, ax: Any, effects: pd.DataFrame, cells: pd.DataFrame
    ) -> None:
        from matplotlib.cm import ScalarMappable

        rng = np.random.default_rng(0)
        rows = rng.permutation(len(effects))[:MAX_POINTS]
        amounts = effects.to_numpy()[rows]
        bin_width = np.abs(amounts).max(initial=0) * 2 / _N_BINS or 1
        scale = ScalarMappable(cmap=_COLOUR_MAP)
        scale.set_clim(0, 1)
        for k, x in enumerate(amounts.T):
            colours = np.tile([0.25, 0.25, 0.25, 1], (len(x), 1))
            if k < cells.shape[1]:
                ranks = _ranks(cells.iloc[rows, k])
                colours[ranks == ranks] = scale.to_rgba(ranks[ranks == ranks])
            y = k + _spread(np.round(x / bin_width))
            ax.scatter(x, y, 10, colours, linewidths=0)
        ax.axvline(0, color=GREY, linewidth=0.8, zorder=0.9)

        sizes = self._amounts(effects.abs().mean().tolist(), digits=3)
        _label_rows(ax, list(effects.columns), sizes).set_ylabel("Mean absolute effect")
        format_money(ax.xaxis, self.currency)
        finish(ax, "Effect on the value", grid="y")
        bar = ax.figure.colorbar(scale, ax=ax, location="top", shrink=0.5, aspect=40)
        bar.set_ticks([0, 1], labels=["Low", "High"])
        bar.set_label(
            "The column's value; black for a category or a missing one",
            fontsize="small",
        )
        if len(rows) < len(effects):
            footnote(ax, f"{len(rows):,} of {len(effects):,} homes, drawn at random")

    def _amounts(self, amounts: list[float], digits: int = _DIGITS) -> list[str]:
        largest = np.abs(amounts).max(initial=0) or 1
        decimals = digits - 1 - int(np.floor(np.log10(largest)))
        return [money(round(amount, decimals), self.currency) for amount in amounts]


def _label_rows(ax: Any, left: list[Any], right: list[str]) -> Any:
    """Write on both sides of each row, from the top, and return the right axis."""
    places = np.arange(len(left))
    ax.set_yticks(places, [as_text(text) for text in left])
    ax.set_ylim(max(len(places), 1) - 0.5, -0.5)
    side = ax.secondary_yaxis("right")
    side.set_ticks(places, [as_text(text) for text in right])
    side.tick_params(length=0)
    side.spines[:].set_visible(False)
    return side


def _cell_text(cell: Any) -> str:
    if pd.isna(cell) is True:
        return "missing"
    if isinstance(cell, pd.Timestamp):
        return f"{cell:%Y-%m-%d}"
    if isinstance(cell, Real) and not isinstance(cell, bool):
        # With no separators, as it may be a year or a postcode.
        return number(float(cell), digits=7).replace(",", "")
    text = " ".join(str(cell).split())
    return text if len(text) <= _MAX_CELL_LENGTH else f"{text[:_MAX_CELL_LENGTH]}…"


def _ranks(column: pd.Series) -> np.ndarray:
    """Return ranks from 0 to 1; NaN for a gap, and for cells that have no order."""
    if column.dtype.kind not in "biufMm" and not getattr(column.dtype, "ordered", 0):
        return np.full(len(column), np.nan)
    ranks = column.rank().astype(float)
    low, high = ranks.min(), ranks.max()
    return ((ranks - (low + high) / 2) / (high - low or 1) + 0.5).to_numpy()


def _spread(bins: np.ndarray) -> np.ndarray:
    """Return offsets that stack the points of each bin around their row."""
    groups = pd.Series(bins).groupby(bins)
    offsets = (groups.cumcount() - (groups.transform("size") - 1) / 2).to_numpy()
    return offsets * 0.4 / max(offsets.max(), 4)
