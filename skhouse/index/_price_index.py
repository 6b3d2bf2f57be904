"""What the two indices share: periods, areas, the fitted series and `adjust`."""

from abc import ABCMeta, abstractmethod
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skhouse._core import DAMPING, without_stray_dates
from skhouse._tables import (
    Cells,
    as_cells,
    as_labels,
    check_prices,
    check_table,
    column_names,
    hints_for,
    hints_of,
    infer_column,
    months_of,
    named_columns,
    pick,
    read_column,
    read_prices,
    require_date,
)
from skhouse._utils import (
    FRACTION,
    SavedFormatMixin,
    StrOptions,
    fit_method,
    validate_params,
)
from skhouse.index._areas import fit_departures, read_areas
from skhouse.index._forecaster import HANDOVER_MONTHS, HORIZON, IndexForecaster
from skhouse.index._levels import Observations, revision_std, variance_from
from skhouse.index._series import SMOOTHED
from skhouse.preprocessing import TableEncoder

_MONTHS = {"M": 1, "Q": 3, "Y": 12}
_MAX_PERIODS = 1800


class Table(NamedTuple):
    """The table given to `fit`, with the sales that have a usable date."""

    X: Any
    columns: dict[str, Cells]
    prices: np.ndarray
    days: np.ndarray
    dated: np.ndarray


class PriceIndex(SavedFormatMixin, BaseEstimator, metaclass=ABCMeta):
    """Read the sales and present the result; a subclass supplies the regression."""

    _parameter_constraints: dict = {
        "date": [str, Integral],
        "freq": [StrOptions(set(_MONTHS))],
        "by": [str, Integral, None],
        "smooth": ["boolean"],
        "base": "no_validation",
    }

    date: str | int
    freq: str
    by: str | int | None
    smooth: bool
    base: Any

    @abstractmethod
    def _observe(self, table: Table) -> Observations:
        """Estimate the whole market's levels."""

    def _is_robust(self) -> bool:
        return True

    def _encoder(self) -> TableEncoder:
        return TableEncoder()

    @fit_method
    def fit(self, X: Any, y: Any) -> Self:
        """Build the index.

        Parameters
        ----------
        X : frame or array-like of shape (n_sales, n_columns)
            The sales, in any order.
        y : array-like of shape (n_sales,)
            Their prices, in any unit.

        Returns
        -------
        self
        """
        table = self._read_table(check_table(self, X, reset=True), y)
        self._base_ = 0 if self.base is None else self._place(self.base, "base")[0]
        area = np.zeros(len(table.days), dtype=np.intp)
        self._areas_: list[Any] | None = None
        if self.by is not None:
            self._by_, cells = pick(table.columns, self.by, "by")
            area, self._areas_ = read_areas(self._by_, cells, self._n_periods_)
        observations = self._observe(table)
        levels, covariance, weight, noise, unsmoothed = observations.estimate
        self._market_ = levels - levels[self._base_]
        self._levels_ = self._market_[:, None]
        self._unsmoothed_: np.ndarray | None = unsmoothed - levels[self._base_]
        variance = variance_from(self._base_, covariance)[:, None]
        own_std = np.nan_to_num(np.sqrt(noise * variance[-1, 0]))
        self._revision_std_ = float(
            max(own_std, revision_std(observations, self._base_))
        )
        if self.by is not None:
            damping = DAMPING ** _MONTHS[self.freq]
            departure, own_variance, weight = fit_departures(
                observations, area, self._base_, damping, robust=self._is_robust()
            )
            self._levels_, variance = self._levels_ + departure, variance + own_variance
        self._errors_ = np.sqrt(noise * variance)
        self._errors_[self._base_] = 0
        self._count_sales(table, observations.sales, weight, area)
        self._handover_ = HANDOVER_MONTHS
        return self

    def adjust(self, prices: Any, dates: Any, to: Any = None, areas: Any = None) -> Any:
        """Restate prices as if each home had sold at one date.

        Parameters
        ----------
        prices : float or array-like of shape (n_sales,)
            What was paid.
        dates : date or array-like of shape (n_sales,)
            When. A missing date gives NaN; one outside the index raises.
        to : date, Period or array-like of shape (n_sales,), default=None
            The date to restate them at; by default the index's last period.
        areas : label or array-like of shape (n_sales,), default=None
            Each sale's area, for an index fitted with `by`. Without one, or with an
            unknown one, a sale follows the whole market.

        Returns
        -------
        float, ndarray or Series, as `prices` is
        """
        check_is_fitted(self)
        if len(shape := np.shape(prices)) > 1:
            raise ValueError(f"prices must be one column; got shape {shape}.")
        values = read_prices(as_cells(prices), None, lenient=True)
        last = np.array([self._n_periods_ - 1])
        given = {
            "dates": self._place(dates, "dates"),
            "to": last if to is None else self._place(to, "to"),
            "areas": self._area_columns(areas),
        }
        for name, places in given.items():
            if len(places) not in (1, values.size):
                raise ValueError(f"Got {values.size} prices but {len(places)} {name}.")
        sold, wanted, column = given.values()
        levels = np.column_stack([self._levels_, self._market_])
        levels = np.vstack([levels, np.full(levels.shape[1], np.nan)])
        restated = values * np.exp(levels[wanted, column] - levels[sold, column])
        if isinstance(prices, pd.Series):
            return pd.Series(restated, prices.index, name=prices.name)
        return restated if shape else float(restated[0])

    @property
    def index_(self) -> pd.Series | pd.DataFrame:
        return self._marked(self._labelled(100 * np.exp(self._levels_), "index"))

    @property
    def standard_error_(self) -> pd.Series | pd.DataFrame:
        return self._labelled(self._errors_, "standard_error")

    @property
    def n_sales_(self) -> pd.Series | pd.DataFrame:
        return self._labelled(self._counts_, "n_sales")

    @property
    def market_index_(self) -> pd.Series:
        index = pd.Series(100 * np.exp(self._market_), self._periods(), name="index")
        return self._marked(index)

    @validate_params({"confidence": [FRACTION]}, prefer_skip_nested_validation=True)
    def interval(self, confidence: float = 0.95) -> pd.DataFrame:
        """Return the `lower` and `upper` bounds of `index_`; with `by`, per area."""
        check_is_fitted(self)
        factor = np.exp(ndtri(0.5 + confidence / 2) * self.standard_error_)
        bounds = {"lower": self.index_ / factor, "upper": self.index_ * factor}
        return pd.concat(bounds, axis=1)

    @validate_params({"horizon": [HORIZON]}, prefer_skip_nested_validation=True)
    def forecast(self, horizon: int) -> pd.Series:
        """Return the whole market's index in each of the next `horizon` periods.

        It is `IndexForecaster`'s forecast of the index before any smoothing, in which
        no period has seen the sales of a later one.
        """
        return self._forecaster().forecast(horizon)

    @validate_params({"confidence": [FRACTION]}, prefer_skip_nested_validation=True)
    def forecast_interval(self, horizon: int, confidence: float = 0.8) -> pd.DataFrame:
        """Return the `lower` and `upper` bounds of `forecast`.

        They allow for the forecaster's past errors, and for the revision that later
        sales will bring to the last period.
        """
        forecaster = self._forecaster()
        forecast = forecaster.forecast(horizon)
        upper = forecaster.forecast_interval(horizon, confidence)["upper"]
        revision = ndtri(0.5 + confidence / 2) * self._revision_std_
        factor = np.exp(np.hypot(np.log(upper / forecast), revision))
        return pd.DataFrame({"lower": forecast / factor, "upper": forecast * factor})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.required = True
        return tags

    def _forecaster(self) -> IndexForecaster:
        check_is_fitted(self)
        if self._unsmoothed_ is None:
            raise ValueError(
                "An earlier release fitted this index. Refit it to forecast."
            )
        index = pd.Series(100 * np.exp(self._unsmoothed_), self._periods())
        forecaster = IndexForecaster().fit(None, index)
        forecaster._handover_ = self._handover_  # A saved index keeps its forecasts.
        return forecaster

    def _marked(self, index: pd.Series | pd.DataFrame) -> pd.Series | pd.DataFrame:
        if self.smooth:
            index.attrs[SMOOTHED] = True
        return index

    def _read_table(self, X: Any, y: Any) -> Table:
        prices = check_prices(y, len(X), self._encoder().decimal)
        if (unpriced := np.flatnonzero(prices <= 0)).size:
            raise ValueError(
                f"{unpriced.size} of the {len(prices)} prices are zero or negative "
                f"(first at position {unpriced[0]}). Drop gifts and other transfers "
                "that are not sales."
            )
        columns = named_columns(X, column_names(self))
        schema = require_date(columns, self.date, hints_of(self._encoder()))
        self._date_schema_, self.date_ = schema, schema["name"]
        days = read_column(schema, columns[self.date_])
        if len(days) >= 20:  # Among fewer sales, none can be called a stray.
            days = without_stray_dates(days)
        dated = np.isfinite(days)
        if not dated.any():
            raise ValueError(f"Column {self.date_!r} has no date in it.")
        self._freq_ = self.freq
        span = np.array([np.nanmin(days), np.nanmax(days)])
        first, last = (months_of(span) // _MONTHS[self.freq]).tolist()
        self._first_, self._n_periods_ = first, last - first + 1
        if self._n_periods_ > _MAX_PERIODS:
            raise ValueError(
                f"The dates in {self.date_!r} span {self._n_periods_:,} periods, but "
                f"an index takes at most {_MAX_PERIODS:,}. Check them, or change freq."
            )
        return Table(X, columns, prices, days, dated)

    def _period_of(self, days: np.ndarray) -> np.ndarray:
        return months_of(days) // _MONTHS[self._freq_] - self._first_

    def _sale_periods(self, X: Any) -> np.ndarray:
        """Return each sale's period number; one outside the index is past its end."""
        cells = named_columns(X, column_names(self))[self.date_]
        days = read_column(self._date_schema_, cells)
        periods, known = np.full(len(days), self._n_periods_), np.isfinite(days)
        periods[known] = self._period_of(days[known])
        return np.where(periods < 0, self._n_periods_, periods)

    def _place(self, dates: Any, name: str) -> np.ndarray:
        """Return the period number of each date, -1 for a missing one."""
        cells = as_cells(dates)
        hints = hints_for(self._date_schema_["date_format"])
        days = read_column(infer_column(name, cells, "date", hints), cells)
        known = np.isfinite(days)
        places = np.full(len(days), -1)
        places[known] = self._period_of(days[known])
        outside = known & ((places < 0) | (places >= self._n_periods_))
        if name != "dates" and not known.all():
            raise ValueError(f"{name} must be a date such as '2020-06'; got {dates!r}.")
        if outside.any():
            periods = self._periods()
            raise ValueError(
                f"{name} holds {np.datetime64(int(days[outside][0]), 'D')}, but the "
                f"index runs from {periods[0]} to {periods[-1]}."
            )
        return places

    def _count_sales(
        self, table: Table, sales: np.ndarray, weight: np.ndarray, area: np.ndarray
    ) -> None:
        used = np.full(len(area), False)
        used[sales[:, weight > 0]] = True
        ignored = ~table.dated
        ignored[sales[:, weight == 0]] = True
        self.ignored_sales_ = np.flatnonzero(ignored & ~used)
        rows = np.flatnonzero(used & (area >= 0))
        shape = self._levels_.shape
        cells = self._period_of(table.days[rows]) * shape[1] + area[rows]
        self._counts_ = np.bincount(cells, minlength=self._levels_.size).reshape(shape)

    def _area_columns(self, areas: Any) -> np.ndarray:
        """Return each area's column in the levels, -1 for the market's."""
        if areas is None:
            return np.array([-1])
        if self._areas_ is None:
            raise ValueError("areas needs an index per area: fit it with by=.")
        known = pd.Index(as_labels(as_cells(self._areas_)).values)
        cells = as_labels(as_cells(areas))
        return np.append(known.get_indexer(cells.values), -1)[cells.codes]

    def _periods(self) -> pd.PeriodIndex:
        ordinals = self._first_ + np.arange(self._n_periods_)
        return pd.PeriodIndex.from_ordinals(ordinals, freq=self._freq_, name="period")

    def _labelled(self, values: np.ndarray, name: str) -> pd.Series | pd.DataFrame:
        if self._areas_ is None:
            return pd.Series(values[:, 0], self._periods(), name=name)
        areas = pd.Index(self._areas_, name=self._by_)
        return pd.DataFrame(values, self._periods(), areas)
