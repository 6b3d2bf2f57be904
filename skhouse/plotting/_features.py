"""Heat maps of feature scores and of correlations."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import betainc

from skhouse._tables import (
    check_aligned,
    check_prices,
    infer_kind,
    read_column,
    table_columns,
)
from skhouse._utils import FRACTION, Interval, StrOptions, validate_params
from skhouse.plotting._display import (
    DIVERGING,
    Display,
    check_frame,
    document_display,
    footnote,
)
from skhouse.plotting._labels import as_text
from skhouse.plotting._models import input_names, refitted, steps_of

_MAX_FEATURES = [Interval(Integral, 1, 100, closed="both")]
_MEASURES = {"pearson": "Pearson", "grey": "Grey grade", "nca": "NCA", "tree": "Tree"}


@document_display
class FeatureDisplay(Display):
    """Feature rankings and the correlation matrix.

    Parameters
    ----------
    table : DataFrame
        The numbers to write.
    shades : DataFrame, default=None
        Each cell's colour, from -1 for blue to 1 for red; by default its number.
    note : str, default=""
        A line under the table.

    Attributes
    ----------
    {drawn}
    """

    def __init__(
        self, table: pd.DataFrame, *, shades: pd.DataFrame | None = None, note: str = ""
    ) -> None:
        self.table, self.note = table, note
        self.shades = table if shades is None else shades

    @classmethod
    @validate_params(
        {"max_features": _MAX_FEATURES}, prefer_skip_nested_validation=True
    )
    def from_estimator(
        cls, estimator: Any, *, max_features: int = 15, ax: Any = None
    ) -> Self:
        """Draw the features that a fitted selector or forest scores highest.

        Each score is drawn as a share of the top one.

        Parameters
        ----------
        estimator : estimator
            One with `scores_`, such as `SelectKBest`, or with `feature_importances_`,
            alone or in a pipeline or search. Of several steps, the last with either.
        max_features : int, default=15
            The most rows to show, up to 100.
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure.
        """
        steps, reason = steps_of(refitted(estimator)), ""
        while steps:
            try:
                scores = _feature_scores(steps[-1])
                break
            except AttributeError as error:
                # A property may say which settings would give it a value.
                if hasattr(type(steps.pop()), "feature_importances_"):
                    reason = f"{str(error).rstrip('.')}. "
        else:
            raise TypeError(
                f"{type(estimator).__name__} scores no features. {reason}Rank the "
                "table's columns with FeatureDisplay.from_ranking(rank_features(X, y))."
            )
        ranked = pd.Series(scores, input_names(steps), name="Score")
        ranked = ranked.sort_values(key=np.abs, ascending=False, kind="stable")
        top = ranked.abs().replace(np.inf, np.nan).max()
        # A column that copies the price has an infinite F statistic.
        table = (ranked / top).clip(-1, 1).to_frame().iloc[:max_features]
        note = f"Shares of {type(steps[-1]).__name__}'s top score"
        note += _truncation_note(max_features, len(ranked), "best")
        return cls(table, note=note).plot(ax)

    @classmethod
    @validate_params(
        {"max_features": _MAX_FEATURES, "max_p_value": [FRACTION, None]},
        prefer_skip_nested_validation=True,
    )
    def from_ranking(
        cls,
        ranking: pd.DataFrame,
        *,
        max_features: int = 15,
        max_p_value: float | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw the best columns by four measures, each as a share of its top score.

        Pearson's correlation is drawn as it is.

        Parameters
        ----------
        ranking : DataFrame
            What `rank_features` returns.
        max_features : int, default=15
            The most rows to show, up to 100.
        max_p_value : float, default=None
            Leave Pearson's correlation blank unless its p-value is under this.
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure.
        """
        check_frame(ranking, list(_MEASURES), "rank_features")
        scores = ranking[list(_MEASURES)].rename(columns=_MEASURES)
        if max_p_value is not None:
            check_frame(ranking, ["p_value"], "rank_features")
            pearson = scores["Pearson"].where(ranking["p_value"] < max_p_value)
            scores = scores.assign(Pearson=pearson)
        # Rescale, as the measures differ in unit. Grey grades lie close together, so
        # their colours are also stretched from the lowest to the highest.
        table = (scores / scores.max()).assign(Pearson=scores["Pearson"])
        grey = table["Grey grade"]
        shades = table.assign(**{"Grey grade": (grey - grey.min()) / (1 - grey.min())})
        note = "All but Pearson are shares of that measure's top score"
        if max_p_value is not None:
            note += f"\nPearson only where p < {max_p_value:g}"
        note += _truncation_note(max_features, len(table), "best")
        best = slice(max_features)
        return cls(table.iloc[best], shades=shades.iloc[best], note=note).plot(ax)

    @classmethod
    @validate_params(
        {
            "method": [StrOptions({"pearson", "spearman"})],
            "max_features": _MAX_FEATURES,
            "max_p_value": [FRACTION, None],
        },
        prefer_skip_nested_validation=True,
    )
    def from_correlations(
        cls,
        X: Any,
        y: Any = None,
        *,
        method: str = "pearson",
        max_features: int = 12,
        max_p_value: float | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw the correlations between a table's numbers and booleans.

        Parameters
        ----------
        X : frame or array-like of shape (n_rows, n_columns)
            The table. Each pair of columns uses the rows that have both.
        y : array-like of shape (n_rows,), default=None
            Prices or an index, to draw first.
        method : {"pearson", "spearman"}, default="pearson"
            Correlate the values, or their ranks.
        max_features : int, default=12
            The most columns of `X` to show, up to 100: those most correlated with
            `y`, or without it the first.
        max_p_value : float, default=None
            Show only correlations whose two-sided p-value is under this, and only the
            columns that have such a one with `y`.
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure.
        """
        check_aligned(X=X, y=y)
        columns = {}
        for name, cells in table_columns(X).items():
            reading = infer_kind(name, cells)
            if reading["kind"] in ("number", "boolean"):
                columns[name] = read_column(reading, cells)
        numbers = pd.DataFrame(columns)
        numbers = numbers.loc[:, numbers.max() > numbers.min()]
        if numbers.empty:
            raise ValueError("X has no column of numbers that vary.")
        note = f"{method.title()} correlation"
        if max_p_value is not None:
            note += f", where p < {max_p_value:g}"
        if y is None:
            note += _truncation_note(max_features, numbers.shape[1], "first")
            numbers = numbers.iloc[:, :max_features]
        else:
            name = getattr(y, "name", None) or "price"
            target = pd.Series(check_prices(y, len(numbers)), name=name)
            closest = _closest(numbers, target, method, max_p_value)
            note += _truncation_note(max_features, len(closest), "closest")
            numbers = pd.concat([target, numbers[closest[:max_features]]], axis=1)
        return cls(_correlations(numbers, method, max_p_value), note=note).plot(ax)

    def _size(self) -> tuple[float, float]:
        n_rows, n_columns = self.table.shape
        margin = 0.08 * max(len(str(name)) for name in self.table.index)
        below = 0.6 * margin if self._is_crowded() else 0
        return max(4, 0.5 + 0.48 * n_columns) + margin, 0.9 + 0.3 * n_rows + below

    def _is_crowded(self) -> bool:
        return sum(len(str(name)) + 2 for name in self.table.columns) > 36

    def _draw(self, ax: Any) -> None:
        shades = self.shades.to_numpy(dtype=float)
        ax.imshow(shades, cmap=DIVERGING, vmin=-1, vmax=1, aspect="auto")
        for (row, column), value in np.ndenumerate(self.table.to_numpy(dtype=float)):
            if np.isfinite(value):
                text_colour = "white" if abs(shades[row, column]) > 0.6 else "black"
                style = {"ha": "center", "va": "center", "fontsize": "small"}
                ax.text(column, row, f"{value:z.2f}", color=text_colour, **style)
        rotated = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
        rows, columns = ([as_text(name) for name in names] for names in self.table.axes)
        ax.set_xticks(
            range(len(columns)), columns, **rotated if self._is_crowded() else {}
        )
        ax.set_yticks(range(len(rows)), rows)
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
        footnote(ax, self.note)


def _correlations(
    numbers: pd.DataFrame, method: str, max_p_value: float | None
) -> pd.DataFrame:
    """Return the correlation matrix, with NaN where the p-value is not low enough."""
    matrix = numbers.corr(method)
    if max_p_value is None:
        return matrix
    known = numbers.notna().to_numpy(dtype=float)
    freedom = known.T @ known - 2
    # The two-sided t test of a correlation; NaN for fewer than three rows.
    unexplained = np.clip(1 - matrix.to_numpy() ** 2, 0, 1)
    p_value = betainc(np.where(freedom > 0, freedom, np.nan) / 2, 0.5, unexplained)
    return matrix.where(p_value < max_p_value)


def _closest(
    numbers: pd.DataFrame, target: pd.Series, method: str, max_p_value: float | None
) -> pd.Index:
    """Return the columns that may be shown, the most correlated with `target` first."""
    pairs = (pd.concat([target, numbers[name]], axis=1) for name in numbers)
    found = [_correlations(pair, method, max_p_value).iloc[0, 1] for pair in pairs]
    strength = pd.Series(found, numbers.columns).abs()
    if max_p_value is not None and (strength := strength.dropna()).empty:
        raise ValueError(
            f"No column of X correlates with y at a p-value under {max_p_value:g}. "
            "Raise max_p_value."
        )
    return strength.sort_values(ascending=False).index


def _feature_scores(step: Any) -> np.ndarray:
    # Bayesian linear models also have scores_, but per iteration, not per feature.
    is_selector = hasattr(step, "get_support")
    return getattr(step, "scores_" if is_selector else "feature_importances_")


def _truncation_note(limit: int, count: int, which: str) -> str:
    return f"\nThe {which} {limit} of {count:,} columns" if count > limit else ""
