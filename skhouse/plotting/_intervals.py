"""One statistic per group or model, with its confidence interval."""

from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from skhouse._tables import check_aligned, check_pair
from skhouse._utils import StrOptions, validate_params
from skhouse.metrics import ratio_study, value_bands
from skhouse.plotting._display import (
    BLUE,
    GREY,
    RED,
    WIDTH,
    Display,
    check_frame,
    document_display,
    finish,
)
from skhouse.plotting._labels import (
    as_text,
    format_money,
    format_ticks,
    money,
    number,
    percent,
)

_MAX_ROWS = 200
_MIN_SALES = 10  # The default of ratio_study.
_N_RESAMPLES = 1000  # Likewise.
_NAMES = {
    "median_ratio": "Median ratio of estimate to price",
    "weighted_mean_ratio": "Total of the estimates over total of the prices",
    "cod": "Coefficient of dispersion",
    "prd": "Price-related differential",
    "prb": "Price-related bias",
    "mki": "Modified Kakwani index",
    "vei": "Vertical equity indicator",
    "fsd": "Forecast standard deviation",
    "mdape": "Median absolute error",
    "within_10": "Estimates within 10% of the price",
    "within_20": "Estimates within 20% of the price",
}
_STATISTIC = [StrOptions(set(_NAMES))]
_NAMES |= {
    "difference": "RMSLE above the best model's, with its paired interval",
    "rmsle": "Root mean squared log error",
    "rmse": "Root mean squared error",
    "mae": "Mean absolute error",
    "mape": "Mean absolute percentage error",
    "r2": "R²",
    "fit_time": "Seconds to fit, per fold",
    "predict_time": "Seconds to predict, per fold",
}
_SHARES = {"mdape", "mape", "within_10", "within_20"}
_NOT_RESAMPLED = {"median_ratio", *_SHARES}
_VERDICTS: dict[str, dict[str, Any]] = {
    "pass": {"color": BLUE, "marker": "o"},
    "inconclusive": {"color": "black", "marker": "D"},
    "fail": {"color": RED, "marker": "X", "markersize": 8},
    "too few sales": {"color": GREY, "marker": "o", "markerfacecolor": "white"},
    "": {"color": BLUE, "marker": "o"},
}


@document_display
class IntervalDisplay(Display):
    """Error by group, ratio by price band, and the comparison of models.

    Parameters
    ----------
    table : DataFrame
        A row per label, with `value`, `low`, `high` and a `verdict`: "pass",
        "inconclusive", "fail", "too few sales" or "".
    statistic : str
        The name of what the values measure.
    accepted : pair of float, default=None
        A range to shade.
    currency : str, default=""
        As in `format_money`.

    Attributes
    ----------
    {drawn}
    """

    def __init__(
        self,
        table: pd.DataFrame,
        statistic: str,
        *,
        accepted: tuple[float, float] | None = None,
        currency: str = "",
    ) -> None:
        self.table, self.statistic = table, statistic
        self.accepted, self.currency = accepted, currency

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, y: Any, groups: Any = None, **options: Any
    ) -> Self:
        """Judge a fitted model on sales that it was not fitted on.

        Parameters
        ----------
        estimator : estimator
            Any fitted regressor.
        X : frame or array-like of shape (n_sales, n_columns)
            The homes.
        y : array-like of shape (n_sales,)
            Their prices.
        groups : array-like of shape (n_sales,), default=None
            Each sale's label; None takes price bands.
        **options
            `statistic`, `currency` and `ax`, as in `from_predictions`.
        """
        check_aligned(X=X, y=y, groups=groups)
        return cls.from_predictions(y, estimator.predict(X), groups, **options)

    @classmethod
    @validate_params(
        {"statistic": _STATISTIC, "currency": [str]}, prefer_skip_nested_validation=True
    )
    def from_predictions(
        cls,
        y_true: Any,
        y_pred: Any,
        groups: Any = None,
        *,
        statistic: str = "median_ratio",
        currency: str = "",
        ax: Any = None,
    ) -> Self:
        """Draw one statistic of a ratio study, with its 95% interval.

        Parameters
        ----------
        y_true, y_pred : array-like of shape (n_sales,)
            Prices and their estimates, all positive.
        groups : array-like of shape (n_sales,), default=None
            Each sale's label, of at most 200. None takes the `value_bands`, and names
            each by its median price.
        statistic : str, default="median_ratio"
            Any of `ratio_study`; "mdape" is the median absolute percentage error.
        currency : str, default=""
            As in `format_money`.
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure.
        """
        check_aligned(y_true=y_true, y_pred=y_pred, groups=groups)
        price, estimate = check_pair(y_true, y_pred)
        title = getattr(groups, "name", None)
        if groups is None:
            title = "Price band"
            bands = value_bands(price, estimate)
            names = [
                f"{band}: about {money(median, currency, digits=3)}"
                for band, median in pd.Series(price).groupby(bands).median().items()
            ]
            groups = pd.Categorical.from_codes(bands - 1, names)
        elif np.shape(groups)[1:] == (2,):
            raise ValueError("groups must be one column, since a figure has one axis.")
        elif np.ndim(groups) == 1:
            _check_n_groups(pd.Series(np.asarray(groups)).nunique())
        n_resamples = 0 if statistic in _NOT_RESAMPLED else _N_RESAMPLES
        study = ratio_study(price, estimate, groups, n_resamples=n_resamples)
        study = study.rename_axis([title or "group", "statistic"])
        return cls.from_study(study, statistic=statistic, ax=ax)

    @classmethod
    @validate_params({"statistic": _STATISTIC}, prefer_skip_nested_validation=True)
    def from_study(
        cls, study: pd.DataFrame, *, statistic: str = "median_ratio", ax: Any = None
    ) -> Self:
        """Draw one statistic of a finished ratio study.

        Parameters
        ----------
        study : DataFrame
            What `ratio_study` returns.
        statistic : str, default="median_ratio"
            One of its statistics.
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure.
        """
        check_frame(study, ["n_sales", "value", "verdict"], "ratio_study")
        if study.index.nlevels == 3:
            raise ValueError(
                "A figure shows one grouping. Of a two-way study, pass "
                'study.xs("overall", level=1), or study.loc[label].'
            )
        if study.index.nlevels != 2:
            raise ValueError("Pass the ratio study with its groups and its statistics.")
        if statistic not in study.index.get_level_values(1):
            raise ValueError(f"The study has no rows for statistic={statistic!r}.")
        rows = study.xs(statistic, level=1)
        _check_n_groups(len(rows) - 1)
        low, high = rows[["accepted_low", "accepted_high"]].iloc[0]
        accepted = None if np.isnan(low) else (low, high)
        if accepted:
            too_few = rows["verdict"].isna()
        elif rows["low"].notna().any():  # Without a range, no group gets a verdict.
            too_few = rows["low"].isna()
        else:
            too_few = rows["n_sales"] < _MIN_SALES
        # Ties can make a statistic undefined in a group that has enough sales.
        too_few &= rows["value"].notna()
        verdict = rows["verdict"].fillna("").mask(too_few, "too few sales")
        table = rows[["value", "low", "high"]].assign(verdict=verdict)
        table.index = [
            f"{_group_label(g)} (n = {n:,})" for g, n in rows["n_sales"].items()
        ]
        table.index.name = None if rows.index.name == "group" else rows.index.name
        return cls(table, statistic, accepted=accepted).plot(ax)

    @classmethod
    @validate_params(
        {"statistic": [StrOptions(set(_NAMES))], "currency": [str]},
        prefer_skip_nested_validation=True,
    )
    def from_comparison(
        cls,
        comparison: pd.DataFrame,
        *,
        statistic: str = "difference",
        currency: str = "",
        ax: Any = None,
    ) -> Self:
        """Draw how far each model is behind the best, or another of its figures.

        Parameters
        ----------
        comparison : DataFrame
            What `compare_models` returns.
        statistic : str, default="difference"
            One of its columns, such as "mae" or "fit_time". Only "difference" has an
            interval; one that holds 0 does not tell that model from the best.
        currency : str, default=""
            As in `format_money`, for "rmse" and "mae".
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure.
        """
        check_frame(comparison, ["rmsle", statistic], "compare_models")
        columns = {statistic + end: end[1:] or "value" for end in ("", "_low", "_high")}
        table = comparison.reindex(columns=list(columns)).rename(columns=columns)
        table.index = [
            f"{name} ({'failed' if np.isnan(error) else f'RMSLE {error:.4f}'})"
            for name, error in comparison["rmsle"].items()
        ]
        return cls(table.assign(verdict=""), statistic, currency=currency).plot(ax)

    def _size(self) -> tuple[float, float]:
        longest = max(len(str(label)) for label in self.table.index)
        return max(WIDTH, 4.6 + 0.08 * longest), 1.4 + 0.27 * len(self.table)

    def _draw(self, ax: Any) -> None:
        table = self.table.assign(place=np.arange(len(self.table)))
        if self.accepted is not None:
            ax.axvspan(*self.accepted, color="0.93", zorder=0, label="accepted range")
            ax.use_sticky_edges = False
        if ideal := {"median_ratio": [1], "difference": [0]}.get(self.statistic):
            ax.axvline(*ideal, color=GREY, linewidth=0.8)
        for verdict, style in _VERDICTS.items():
            if len(rows := table[table["verdict"] == verdict]):
                ax.hlines(rows["place"], rows["low"], rows["high"], style["color"])
                ax.plot(rows["value"], rows["place"], ls="", label=verdict, **style)
        ax.set_yticks(table["place"], [as_text(label) for label in table.index])
        ax.set_ylim(len(table) - 0.5, -0.5)
        ax.locator_params(axis="x", nbins=6)
        if self.statistic in ("rmse", "mae"):
            format_money(ax.xaxis, self.currency)
        else:
            format_ticks(ax.xaxis, percent if self.statistic in _SHARES else number)
        measure = _NAMES.get(self.statistic, self.statistic)
        finish(ax, measure, table.index.name or "", grid="y")


def _check_n_groups(n_groups: int) -> None:
    if n_groups > _MAX_ROWS:
        raise ValueError(
            f"A figure has room for {_MAX_ROWS} groups, but there are {n_groups:,}. "
            "Merge them, or bin a measurement with pandas.qcut."
        )


def _group_label(label: Any) -> str:
    """Write a bin by its ends, and a whole float as an integer.

    One missing value turns a column of counts, such as rooms, into floats.
    """
    if isinstance(label, pd.Interval) and isinstance(label.left, Real):
        # Bins of years need no commas, and bins of prices no decimals.
        ends: Any = label.left, label.right
        low, high = (f"{x:,.0f}" if abs(x) >= 10_000 else _group_label(x) for x in ends)
        return (
            f"{'over ' * label.open_left}{low} to {'under ' * label.open_right}{high}"
        )
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)
