"""Forecast an index from its own growth and its drivers."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skhouse._core import continue_market
from skhouse._tables import check_table, table_columns
from skhouse._utils import (
    COUNT_OR_ZERO,
    FRACTION,
    HasMethods,
    Interval,
    SavedFormatMixin,
    fit_method,
    validate_params,
)
from skhouse.index._autoregression import (
    Autoregression,
    fit_autoregression,
    regressed_growth,
)
from skhouse.index._jumps import first_absurd_jump, without_jumps
from skhouse.index._series import (
    SMOOTHED_PROBLEM,
    by_period,
    date_index,
    is_smoothed,
    period_name,
    periods_of,
    read_drivers,
    read_history,
)
from skhouse.index._smoothing import Smoothing, fit_smoothing, smoothed_growth

HORIZON = Interval(Integral, 1, 1200, closed="both")
HANDOVER_MONTHS = 12.0  # From then on, growth is that of the regressors' trend.
_N_REFITS = 5
_ERROR_HALF_LIFE = 0.5  # Years. Calm and wild spells last: recent errors tell most.
_MIN_DEGREES_OF_FREEDOM = 6  # Overlap understates what is known of the far errors.

Models = tuple[Autoregression, Smoothing | None]


class IndexForecaster(SavedFormatMixin, BaseEstimator):
    """Forecast a monthly, quarterly or yearly index by modelling its growth.

    Parameters
    ----------
    regressor : estimator, default=None
        Learns the next period's growth from the last year's and from the drivers'
        recent changes, all standardised. None averages a ridge regression on those
        inputs with seasonal, damped-trend exponential smoothing, and hands over within
        a year to the model that continues the regressors' trend.
    date : str, int or None, default="auto"
        The column of `X` that holds the dates. If there is none, they come from the
        index of `y` or of `X`.
    publication_lag : int or dict, default=0
        How many periods later than the index a driver becomes known; a dict gives
        this by column.

    Attributes
    ----------
    history_ : Series
        The index seen in `fit`, in order of time, dated as the forecasts are.
    periods_per_year_ : int
        12 for a monthly index, 4 for a quarterly one.
    drivers_ : list of str
        The columns of `X` taken as drivers.
    regressor_ : estimator or None
        The fitted clone of `regressor`.

    Examples
    --------
    >>> from skhouse.datasets import make_macro
    >>> X, y = make_macro(return_X_y=True, random_state=0)
    >>> model = IndexForecaster().fit(X, y)
    >>> model.forecast(3).index.astype(str).tolist()
    ['2025-01', '2025-02', '2025-03']
    >>> dearer = {"mortgage_rate": [X["mortgage_rate"].iloc[-1] + 2] * 12}
    >>> scenario = model.forecast(12, X_future=dearer)
    >>> bool(scenario.iloc[-1] < model.forecast(12).iloc[-1])
    True
    """

    _parameter_constraints: dict = {
        "regressor": [HasMethods(["fit", "predict"]), None],
        "date": [str, Integral, None],
        "publication_lag": [COUNT_OR_ZERO, dict],
    }

    def __init__(
        self,
        regressor: Any = None,
        *,
        date: str | int | None = "auto",
        publication_lag: int | dict[str, int] = 0,
    ) -> None:
        self.regressor = regressor
        self.date = date
        self.publication_lag = publication_lag

    @fit_method
    def fit(self, X: Any, y: Any) -> Self:
        """Learn from a series, whose last period becomes the origin of the forecasts.

        Parameters
        ----------
        X : frame or array-like of shape (n_periods, n_drivers), or None
            The drivers. Rows dated after the origin are ignored, and a missing value
            means the one before it.
        y : Series or array-like of shape (n_periods,)
            The levels of the index, in any order if dated.

        Returns
        -------
        self
        """
        X = None if X is None else check_table(self, X, reset=True)
        history = read_history(X, y, self.date)
        self._is_smoothed_ = is_smoothed(y)
        self._calendar_, self._values_ = history.calendar, history.values
        n = len(history.values)
        if n < self.periods_per_year_ + 6:
            raise ValueError(
                f"y has too few periods to forecast: {n}, of at least "
                f"{self.periods_per_year_ + 6}."
            )
        self.drivers_ = list(history.drivers)
        self._known_, self._actual_ = self._publish(history.drivers)
        if (unknown := np.isnan(self._known_[-1])).any():
            raise ValueError(
                f"Driver {self.drivers_[unknown.argmax()]!r} has no value that is "
                "known by the end of y. Check that it holds numbers, and check its "
                "dates and its publication_lag."
            )
        growth = np.diff(np.log(history.values))
        if (jump := first_absurd_jump(growth)) is not None:
            before, after = (period_name(history.calendar, jump + k) for k in (0, 1))
            raise ValueError(
                f"y jumps from {history.values[jump]:g} in {before} to "
                f"{history.values[jump + 1]:g} in {after}. Correct the value, or bring "
                "both parts of the index to one base."
            )
        self._growth_ = without_jumps(growth)
        self._models_ = self._fit_models(n - 1, self.regressor)
        self.regressor_ = self._models_[0]["regressor"]
        self._handover_ = HANDOVER_MONTHS if self.regressor is None else np.inf
        # A forecast cannot use a driver's move in the same period; a scenario must.
        self._response_ = None
        if self.drivers_:
            given = self._growth_, self._actual_, self.periods_per_year_, self.regressor
            self._response_ = fit_autoregression(*given, sees_current_move=True)
        return self

    @validate_params({"horizon": [HORIZON]}, prefer_skip_nested_validation=True)
    def forecast(self, horizon: int, X_future: Any = None) -> pd.Series:
        """Return the index in each of the next `horizon` periods.

        Parameters
        ----------
        horizon : int
            The number of periods.
        X_future : frame or dict of shape (horizon, n_drivers), default=None
            A scenario for some or all drivers: dated, or a row per period after the
            origin. Any other driver stays at its last known value or, if it has a
            plain trend, continues that.

        Returns
        -------
        Series
        """
        check_is_fitted(self)
        origin = np.array([len(self._growth_)])
        growth = self._handed_over(self._paths(self._models_, origin, horizon)[0])
        if X_future is not None:
            scenario = self._read_scenario(X_future, horizon)
            assert self._response_ is not None
            given = self._response_, self._growth_, self._actual_, origin, horizon
            growth += (regressed_growth(*given, scenario) - regressed_growth(*given))[0]
        dates = date_index(self._calendar_, origin + 1 + np.arange(horizon))
        levels = self._values_[-1] * np.exp(growth.cumsum())
        return pd.Series(levels, dates, name="forecast")

    @validate_params({"confidence": [FRACTION]}, prefer_skip_nested_validation=True)
    def forecast_interval(
        self, horizon: int, confidence: float = 0.8, X_future: Any = None
    ) -> pd.DataFrame:
        """Return bounds as wide as past errors on this series call for.

        To find those errors, the short-term models are refitted five times on earlier
        parts of the series.

        Parameters
        ----------
        horizon : int
            The number of periods.
        confidence : float, default=0.8
            How often the bounds should hold the index.
        X_future : frame or dict of shape (horizon, n_drivers), default=None
            A scenario, as in `forecast`. It moves the bounds but does not narrow them.

        Returns
        -------
        DataFrame with columns `lower` and `upper`
        """
        forecast = self.forecast(horizon, X_future)
        if self._is_smoothed_:
            raise ValueError(SMOOTHED_PROBLEM)
        # Errors further ahead than a third of the series are too few to go by.
        n_measured = min(horizon, len(self._growth_) // 3)
        errors = self._past_errors(n_measured)
        age = np.arange(len(errors))[::-1, None] / self.periods_per_year_
        weight = np.isfinite(errors) * 0.5 ** (age / _ERROR_HALF_LIFE)
        size = np.sqrt(np.average(np.nan_to_num(errors) ** 2, axis=0, weights=weight))
        steps = np.arange(1, horizon + 1)
        # Errors h periods ahead overlap, so only about one in h is news.
        count = weight.sum(axis=0) ** 2 / (weight**2).sum(axis=0) / steps[:n_measured]
        half_width = size * stdtrit(
            np.maximum(count, _MIN_DEGREES_OF_FREEDOM), 0.5 + confidence / 2
        )
        half_width = np.append(
            half_width, half_width[-1] * steps[n_measured:] / n_measured
        )
        factor = np.exp(np.maximum.accumulate(half_width))
        return pd.DataFrame({"lower": forecast / factor, "upper": forecast * factor})

    @property
    def history_(self) -> pd.Series:
        dates = date_index(self._calendar_, np.arange(len(self._values_)))
        return pd.Series(self._values_, dates, name="index")

    @property
    def periods_per_year_(self) -> int:
        return 12 // self._calendar_["step"]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags

    def _read_lags(self) -> list[int]:
        lags = self.publication_lag
        if not isinstance(lags, dict):
            return [int(lags)] * len(self.drivers_)
        for name, lag in lags.items():
            if name not in self.drivers_ or not isinstance(lag, Integral) or lag < 0:
                raise ValueError(
                    f"publication_lag must map drivers, of {self.drivers_}, to whole "
                    f"numbers from 0 up; got {name!r}: {lag!r}."
                )
        return [int(lags.get(name, 0)) for name in self.drivers_]

    def _publish(self, drivers: dict[str, np.ndarray]) -> list[np.ndarray]:
        """Return the values published by the origin: when known, and when true."""
        n = len(self._values_)
        known, actual = np.full((2, n, len(drivers)), np.nan)
        for column, lag in enumerate(self._read_lags()):
            published = drivers[self.drivers_[column]][: max(n - lag, 0)]
            known[lag:, column] = actual[: len(published), column] = published
        return [pd.DataFrame(x).ffill().bfill().to_numpy() for x in (known, actual)]

    def _read_scenario(self, X_future: Any, horizon: int) -> np.ndarray:
        """Return the drivers in each period after the origin, NaN where not given."""
        if isinstance(X_future, dict):
            X_future = pd.DataFrame(X_future)
        n, columns = len(self._values_), table_columns(X_future)
        date = self.date if self.date in columns else "auto"
        dates, drivers = read_drivers(X_future, columns, date)
        if not drivers or not set(drivers) <= set(self.drivers_):
            raise ValueError(
                f"X_future has the drivers {list(drivers)}, but those seen in fit are "
                f"{self.drivers_}."
            )
        periods = n + np.arange(len(next(iter(drivers.values()))))
        if dates is not None:
            periods = periods_of(self._calendar_, dates, "X_future")
        if (absent := np.setdiff1d(n + np.arange(horizon), periods)).size:
            raise ValueError(
                f"X_future must cover all {horizon} periods, but has no row for "
                f"{date_index(self._calendar_, absent).astype(str)[0]}."
            )
        scenario = np.full((horizon, len(self.drivers_)), np.nan)
        for name, values in drivers.items():
            scenario[:, self.drivers_.index(name)] = by_period(
                periods - n, values, horizon
            )
        return scenario

    def _fit_models(self, origin: int, regressor: Any) -> Models:
        growth, per_year = self._growth_[:origin], self.periods_per_year_
        return (
            fit_autoregression(growth, self._known_, per_year, regressor),
            fit_smoothing(growth, per_year) if regressor is None else None,
        )

    def _paths(self, models: Models, origins: np.ndarray, horizon: int) -> np.ndarray:
        """Return growth from each origin on, given what was known at it."""
        regression, smoothing = models
        paths = regressed_growth(
            regression, self._growth_, self._known_, origins, horizon
        )
        if smoothing is None:
            return paths
        smoothed = smoothed_growth(smoothing, self._growth_, origins, horizon)
        # The regression builds on the last value, which a low level gain calls noisy.
        share = regression["unexplained"] * (1 - smoothing["settings"][0] / 2)
        return paths + share * (smoothed - paths)

    def _handed_over(self, path: np.ndarray) -> np.ndarray:
        """Move by degrees from the short-term models' growth to the market model's."""
        step, levels = self._calendar_["step"], np.append(0, self._growth_.cumsum())
        months, later = step * np.arange(len(levels)), step * np.arange(len(path) + 1)
        ahead = continue_market(months - months[-1], levels, 0 * levels, later[1:])
        # It knows no drivers.
        share = np.minimum(later[1:] / self._handover_, 1)
        share *= self._models_[0]["unexplained"]
        return path + share * (np.diff(ahead.levels, prepend=levels[-1]) - path)

    def _past_errors(self, horizon: int) -> np.ndarray:
        """Return errors in the log level by past origin; NaN where not yet known."""
        n = len(self._growth_)
        origins = np.arange(max(4, n // 3, n - 15 * self.periods_per_year_), n)
        paths = [
            self._paths(self._fit_models(group[0], self.regressor_), group, horizon)
            for group in np.array_split(origins, min(_N_REFITS, len(origins)))
        ]
        actual = np.append(np.diff(np.log(self._values_)), np.full(horizon, np.nan))
        return (
            np.vstack(paths) - actual[origins[:, None] + np.arange(horizon)]
        ).cumsum(1)
