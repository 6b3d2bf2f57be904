"""A home's value beside the sales that it rests on."""

from typing import Any, Self

import numpy as np
import pandas as pd

from skhouse._utils import validate_params
from skhouse.plotting._display import (
    BLUE,
    GREY,
    RED,
    Display,
    document_display,
    finish,
    footnote,
)
from skhouse.plotting._labels import as_text, format_money, money, number, percent
from skhouse.plotting._models import final_model, refitted


@document_display
class ComparablesDisplay(Display):
    """A home and its comparables: what each sold for, and what that says of the home.

    Parameters
    ----------
    comparables : DataFrame
        One home's rows of `ComparablesRegressor.comparables`.
    appraisal : Series
        Its row of `ComparablesRegressor.appraise`.
    confidence : float, default=0.9
        That of the appraisal's interval.
    unit : str, default=""
        That of the distances.
    currency : str, default=""
        As in `format_money`.

    Attributes
    ----------
    {drawn}
    """

    def __init__(
        self,
        comparables: pd.DataFrame,
        appraisal: pd.Series,
        *,
        confidence: float = 0.9,
        unit: str = "",
        currency: str = "",
    ) -> None:
        self.comparables, self.appraisal = comparables, appraisal
        self.confidence, self.unit, self.currency = confidence, unit, currency

    @classmethod
    @validate_params({"currency": [str]}, prefer_skip_nested_validation=True)
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        n: int | None = 8,
        confidence: float = 0.9,
        past_only: bool = False,
        currency: str = "",
        ax: Any = None,
    ) -> Self:
        """Draw the valuation of one home.

        Parameters
        ----------
        estimator : ComparablesRegressor
            Fitted, or a search over one.
        X : frame or array-like of shape (1, n_columns)
            The home, such as ``X.iloc[[0]]``.
        n : int or None, default=8
            The sales to show; None is all that have any weight.
        confidence : float, default=0.9
            That of the value's interval.
        past_only : bool, default=False
            Use no comparable dated after the home's date.
        currency : str, default=""
            As in `format_money`.
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure.
        """
        estimator = refitted(estimator)
        if not hasattr(estimator, "comparables"):
            raise TypeError(
                f"{type(estimator).__name__} has no comparables to draw. Pass a "
                "ComparablesRegressor."
            )
        shape = X.shape if hasattr(X, "shape") else np.asarray(X, dtype=object).shape
        if len(shape) != 2 or shape[0] != 1:
            raise ValueError(
                "X must be a table of one home, such as X.iloc[[0]], but has shape "
                f"{shape}."
            )
        appraisal = estimator.appraise(X, confidence, past_only=past_only).iloc[0]
        comparables = estimator.comparables(X, n, past_only=past_only)
        unit = "km" if final_model(estimator).distance_unit_ == "km" else ""
        return cls(
            comparables, appraisal, confidence=confidence, unit=unit, currency=currency
        ).plot(ax)

    def _size(self) -> tuple[float, float]:
        return 8.5, 1.9 + 0.34 * len(self.comparables)

    def _draw(self, ax: Any) -> None:
        sales, places = self.comparables, np.arange(len(self.comparables))
        price, adjusted = sales["price"].to_numpy(), sales["adjusted_price"].to_numpy()
        bounds = [self.appraisal[name] for name in ("value", "low", "high")]
        value, low, high = (as_text(money(x, self.currency, digits=4)) for x in bounds)
        ax.axvline(bounds[0], color="black", label=f"Value {value}")
        interval = f"{percent(self.confidence)}: {low} to {high}"
        ax.axvspan(*bounds[1:], color="0.93", zorder=0, label=interval)
        ax.use_sticky_edges = False
        ax.hlines(places, price, adjusted, GREY, linewidth=1)
        ax.plot(price, places, "x", color=RED, label="Price paid")
        ax.plot(adjusted, places, "o", color=BLUE, label="Adjusted to this home")
        names = [_describe(s, self.unit) for s in sales.iloc[:-1].to_dict("records")]
        rest = sales["count"].iloc[-1]
        names.append(f"{rest} more and the models" if rest else "The models")
        ax.set_yticks(places, [as_text(name) for name in names])
        ax.set_ylim(len(places) - 0.5, -0.5)
        weights = ax.secondary_yaxis("right")
        weights.set_ticks(places, [f"{w:.1%}" for w in sales["weight"]])
        weights.set_ylabel("Weight")
        weights.tick_params(length=0)
        weights.spines[:].set_visible(False)
        format_money(ax.xaxis, self.currency)
        finish(ax, "Price", grid="y")
        if pd.notna(flag := self.appraisal["flag"]):
            footnote(ax, as_text(f"Flag: {flag}"))


def _describe(sale: dict[str, Any], unit: str) -> str:
    parts = [f"Sale {sale['sale']}"]
    if pd.notna(sale["date"]):
        parts.append(f"{sale['date']:%b %Y}")
    if pd.notna(sale["distance"]):
        distance = f"{number(sale['distance'], digits=2)} {unit}"
        parts.append(f"{distance.strip()} away")
    return ", ".join(parts)
