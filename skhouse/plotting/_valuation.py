"""Estimates against prices, sale by sale and on the map."""

from typing import Any, Self

import numpy as np

from skhouse._tables import check_aligned, check_pair, read_coordinates
from skhouse._utils import StrOptions, validate_params
from skhouse.plotting._display import (
    DIVERGING,
    GREY,
    MAX_POINTS,
    RED,
    WIDTH,
    Display,
    document_display,
    finish,
    footnote,
    is_inlier,
    scatter_or_hexbin,
)
from skhouse.plotting._labels import format_money, format_ticks, number, percent

_MAX_UNSORTED = 100  # More sales than this are drawn in order of price.
# Errors up to +200% are always drawn. Larger ones are hidden if they are outliers, as
# a nominal price such as $1 would stretch the axis until the rest look like zero.
_MAX_ERROR_ALWAYS_SHOWN = 2
_ERROR = "Estimate above or below the price"


@document_display
class ValuationDisplay(Display):
    """Predicted and actual prices by sale, the error by sale, and a map of residuals.

    Parameters
    ----------
    y_true, y_pred : ndarray of shape (n_sales,)
        Prices and their estimates, all positive.
    kind : {"prices", "errors", "map"}, default="prices"
        What to draw; see `from_predictions`.
    places : ndarray of shape (n_sales, 2), default=None
        For the map, latitude and longitude, or northing and easting.
    currency : str, default=""
        As in `format_money`.

    Attributes
    ----------
    {drawn}
    """

    @validate_params(
        {"kind": [StrOptions({"prices", "errors", "map"})], "currency": [str]},
        prefer_skip_nested_validation=True,
    )
    def __init__(
        self,
        y_true: np.ndarray,
        y_pred: np.ndarray,
        *,
        kind: str = "prices",
        places: np.ndarray | None = None,
        currency: str = "",
    ) -> None:
        if kind == "map" and (places is None or np.isnan(places).any(axis=1).all()):
            raise ValueError("A map needs X with both coordinates of some sale.")
        self.y_true, self.y_pred, self.places = y_true, y_pred, places
        self.kind, self.currency = kind, currency

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, y: Any, **options: Any) -> Self:
        """Draw a fitted model's estimates for sales that it was not fitted on.

        Parameters
        ----------
        estimator : estimator
            Any fitted regressor.
        X : frame or array-like of shape (n_sales, n_columns)
            The homes.
        y : array-like of shape (n_sales,)
            Their prices.
        **options
            `kind`, `coordinates`, `currency` and `ax`, as in `from_predictions`.
        """
        check_aligned(X=X, y=y)
        return cls.from_predictions(y, estimator.predict(X), X=X, **options)

    @classmethod
    def from_predictions(
        cls,
        y_true: Any,
        y_pred: Any,
        *,
        kind: str = "prices",
        X: Any = None,
        coordinates: Any = "auto",
        currency: str = "",
        ax: Any = None,
    ) -> Self:
        """Draw estimates that are already made, such as those of `out_of_fold`.

        Parameters
        ----------
        y_true, y_pred : array-like of shape (n_sales,)
            Prices and their estimates, all positive.
        kind : {"prices", "errors", "map"}, default="prices"
            "prices" draws both by sale; more than 100 are sorted by price. "errors"
            draws ``y_pred / y_true - 1`` by sale, and "map" draws it by place.
        X : frame or array-like of shape (n_sales, n_columns), default=None
            For the map, a table that holds the coordinates.
        coordinates : "auto" or pair of columns, default="auto"
            Latitude and longitude, or northing and easting; "auto" goes by name.
        currency : str, default=""
            As in `format_money`.
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure.
        """
        pair, located = check_pair(y_true, y_pred), None
        if kind == "map" and X is not None:
            check_aligned(y_true=y_true, y_pred=y_pred, X=X)
            located = read_coordinates(X, coordinates)
        return cls(*pair, kind=kind, places=located, currency=currency).plot(ax)

    def _size(self) -> tuple[float, float]:
        return WIDTH, 5.6 if self.kind == "map" else 4.2

    def _draw(self, ax: Any) -> None:
        if self.kind == "map":
            self._draw_map(ax)
            return
        sales = np.arange(1, len(self.y_true) + 1)
        (self._draw_prices if self.kind == "prices" else self._draw_errors)(ax, sales)
        ax.locator_params(axis="x", integer=True, nbins=6)
        format_ticks(ax.xaxis, number)

    def _draw_prices(self, ax: Any, sales: np.ndarray) -> None:
        price, estimate = self.y_true, self.y_pred
        n_outliers = 0
        if is_sorted := len(sales) > _MAX_UNSORTED:
            order = np.argsort(price)
            order = order[
                (is_inlier(np.log(price)) & is_inlier(np.log(estimate)))[order]
            ]
            n_outliers, sales = len(sales) - len(order), sales[: len(order)]
            price, estimate = price[order], estimate[order]
            ax.set_yscale("log")
            # The prices are sorted, so a subset of them draws the same line.
            subset = np.linspace(
                0, len(sales) - 1, min(len(sales), MAX_POINTS), dtype=int
            )
            line = sales[subset], price[subset]
            ax.plot(*line, color="white", linewidth=3)  # An outline, for contrast.
            ax.plot(*line, color=RED, label="Price")
        else:
            ax.vlines(sales, price, estimate, GREY, linewidth=0.8, zorder=1)
            ax.scatter(sales, price, 26, RED, marker="x", label="Price")
        scatter_or_hexbin(ax, sales, estimate, "Estimates", label="Estimate")
        format_money(ax.yaxis, self.currency)
        finish(ax, "Sale, from the cheapest" if is_sorted else "Sale", "Price")
        if n_outliers:
            footnote(ax, f"Far prices or estimates not drawn: {n_outliers:,}")

    def _draw_errors(self, ax: Any, sales: np.ndarray) -> None:
        errors = self.y_pred / self.y_true - 1
        shown = is_inlier(errors) | (errors <= _MAX_ERROR_ALWAYS_SHOWN)
        ax.axhline(0, color="0.2", linewidth=0.8)
        scatter_or_hexbin(ax, sales[shown], errors[shown], "Sales")
        format_ticks(ax.yaxis, percent)
        finish(ax, "Sale", _ERROR)
        if not shown.all():
            worst = percent(round(errors.max(), 2))
            footnote(ax, f"Far errors not drawn: {(~shown).sum():,}, up to {worst}")

    def _draw_map(self, ax: Any) -> None:
        from matplotlib.ticker import FuncFormatter

        assert self.places is not None
        shown = is_inlier(self.places[:, 0]) & is_inlier(self.places[:, 1])
        north, east = self.places[shown].T
        errors = (self.y_pred / self.y_true - 1)[shown]
        in_degrees = np.abs(north).max() < 90 and np.abs(east).max() <= 360
        aspect = 1 / np.cos(np.radians(np.median(north))) if in_degrees else 1
        if len(errors) <= MAX_POINTS:
            order = np.argsort(np.abs(errors))  # The worst lie on top.
            marks = ax.scatter(
                east[order], north[order], 16, errors[order], edgecolors="0.5", lw=0.3
            )
            label = _ERROR
        else:
            marks = _median_hexbin(ax, east, north, errors, aspect)
            label = f"{_ERROR}, median of each cell"
        colour_limit = np.quantile(np.abs(np.asarray(marks.get_array())), 0.98) or 0.01
        marks.set(cmap=DIVERGING, clim=(-colour_limit, colour_limit))
        ax.figure.colorbar(
            marks, ax=ax, label=label, format=FuncFormatter(percent), extend="both"
        )
        ax.set_aspect(aspect, adjustable="datalim")
        ax.locator_params(nbins=5)
        for axis in ax.xaxis, ax.yaxis:
            format_ticks(axis, number)
        names = ("Longitude", "Latitude") if in_degrees else ("Easting", "Northing")
        finish(ax, *names)
        if not shown.all():
            footnote(ax, f"Sales with no place or a far one: {(~shown).sum():,}")


def _median_hexbin(
    ax: Any, east: np.ndarray, north: np.ndarray, errors: np.ndarray, aspect: float
) -> Any:
    """Draw the median error in regular hexagons, sized to hold several sales each."""
    half = max(np.ptp(east), aspect * np.ptp(north)) / 2 or 1e-3
    x, y = (east.min() + east.max()) / 2, (north.min() + north.max()) / 2
    return ax.hexbin(
        east,
        north,
        errors,
        gridsize=int(np.clip(np.sqrt(len(errors)) / 4, 20, 50)),
        extent=(x - half, x + half, y - half / aspect, y + half / aspect),
        reduce_C_function=np.median,
        edgecolors="0.8",
        linewidths=0.2,
    )
