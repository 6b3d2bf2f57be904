"""A price index with its confidence bands, or with a fan chart of its forecast."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skhouse._utils import validate_params
from skhouse.index import HedonicIndex, IndexForecaster, RepeatSalesIndex
from skhouse.plotting._display import (
    COLOURS,
    Display,
    document_display,
    finish,
    line_style,
)
from skhouse.plotting._labels import as_label, format_ticks, number, percent

Bands = dict[float, pd.DataFrame]
_OPACITY = 0.16


@document_display
class IndexDisplay(Display):
    """An index, of one market or of its areas, and its forecast.

    Parameters
    ----------
    index : DataFrame
        A dated column per line.
    forecast : Series, default=None
        How the first column goes on.
    bands : dict of DataFrame, default=None
        By confidence, the `lower` and `upper` bounds of the forecast or, if there is
        none, of the first column.

    Attributes
    ----------
    {drawn}
    """

    def __init__(
        self,
        index: pd.DataFrame,
        *,
        forecast: pd.Series | None = None,
        bands: Bands | None = None,
    ) -> None:
        self.index, self.forecast, self.bands = index, forecast, bands or {}

    @classmethod
    @validate_params(
        {"estimator": [HedonicIndex, RepeatSalesIndex, IndexForecaster]},
        prefer_skip_nested_validation=True,
    )
    def from_estimator(
        cls,
        estimator: Any,
        *,
        horizon: int | None = None,
        X_future: Any = None,
        confidence: Any = (0.5, 0.8, 0.95),
        areas: Any = None,
        name: str = "Index",
        ax: Any = None,
    ) -> Self:
        """Draw a fitted index, or a forecaster's history and forecast.

        Parameters
        ----------
        estimator : HedonicIndex, RepeatSalesIndex or IndexForecaster
            Fitted.
        horizon : int, default=None
            For a forecaster, the periods to forecast; None is a year's.
        X_future : frame, default=None
            For a forecaster, a scenario for its drivers.
        confidence : float or sequence of float, default=(0.5, 0.8, 0.95)
            The bands to shade. Several areas get none.
        areas : label or list of labels, default=None
            For an index fitted with `by`, the areas to draw; None is all. More than
            seven are drawn in grey, behind the whole market.
        name : str, default="Index"
            The name in the legend.
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure.
        """
        check_is_fitted(estimator)
        levels = np.atleast_1d(confidence).tolist()
        if areas is not None and getattr(estimator, "_areas_", None) is None:
            raise ValueError("areas needs an index that was fitted with by=.")
        if isinstance(estimator, IndexForecaster):
            horizon = estimator.periods_per_year_ if horizon is None else horizon
            return cls(
                estimator.history_.to_frame(name),
                forecast=estimator.forecast(horizon, X_future),
                bands={
                    c: estimator.forecast_interval(horizon, c, X_future) for c in levels
                },
            ).plot(ax)
        if horizon is not None or X_future is not None:
            raise ValueError(
                "This does not forecast an index. Build it with smooth=False, and "
                "draw IndexForecaster().fit(None, index.market_index_) instead."
            )
        index, bands = estimator.index_, {c: estimator.interval(c) for c in levels}
        if index.ndim == 1:
            return cls(index.to_frame(name), bands=bands).plot(ax)
        if areas is not None:
            areas = list(areas) if np.ndim(areas) else [areas]
            if not areas or not set(areas) <= set(index):
                raise ValueError(f"areas must be among {list(index)}; got {areas}.")
            index = index[areas]
        if index.shape[1] == 1:
            own = {c: b.xs(index.columns[0], axis=1, level=1) for c, b in bands.items()}
            return cls(index, bands=own).plot(ax)
        if index.shape[1] > len(COLOURS):
            index = pd.concat([estimator.market_index_.rename(name), index], axis=1)
        return cls(index).plot(ax)

    def _draw(self, ax: Any) -> None:
        from matplotlib.dates import ConciseDateFormatter

        dates, first = _dates(self.index), len(ax.lines)
        n_named = 1 if self.index.shape[1] > len(COLOURS) else self.index.shape[1]
        named, others = self.index.iloc[:, :n_named], self.index.iloc[:, n_named:]
        for position, (name, values) in enumerate(named.items(), first):
            ax.plot(
                dates, values.to_numpy(), label=as_label(name), **line_style(position)
            )
        if not others.empty:
            lines = ax.plot(dates, others.to_numpy(), color="0.7", lw=0.6, zorder=1.5)
            lines[0].set_label(f"{others.shape[1]:,} areas")

        colour = line_style(first)["color"]
        if self.forecast is not None:
            ahead = self._prepend_last_value(self.forecast)
            ax.plot(
                _dates(ahead), ahead.to_numpy(), "--", color=colour, label="Forecast"
            )
        for rank, level in enumerate(sorted(self.bands, reverse=True)):
            low, high = (
                self._prepend_last_value(self.bands[level][c])
                for c in ("lower", "upper")
            )
            # Bands are translucent, so that another index's show through them.
            band_style = {"color": colour, "linewidth": 0}
            ax.fill_between(
                _dates(low),
                low.to_numpy(),
                high.to_numpy(),
                alpha=_OPACITY,
                **band_style,
            )
            stacked = 1 - (1 - _OPACITY) ** (rank + 1)
            ax.fill(
                [], [], alpha=stacked, label=f"{percent(level)} interval", **band_style
            )
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
        format_ticks(ax.yaxis, number)
        finish(ax, ylabel="Index")

    def _prepend_last_value(self, values: pd.Series) -> pd.Series:
        """Start a forecast or its bound at the last known value."""
        if self.forecast is None:
            return values
        return pd.concat([self.index.iloc[-1:, 0], values])


def _dates(data: pd.Series | pd.DataFrame) -> np.ndarray:
    if isinstance(data.index, pd.PeriodIndex):
        return data.index.to_timestamp().to_numpy()
    return data.index.tz_localize(None).to_numpy()
