"""The one `fit` and `predict` that every regressor fills in."""

import math
from abc import ABCMeta, abstractmethod
from collections.abc import Iterator
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.callback import CallbackSupportMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skhouse._core._trend import (
    Trend,
    fit_trend,
    held_within,
    level_when_sold,
    market_level,
    without_stray_dates,
)
from skhouse._tables import (
    Rows,
    check_prices,
    check_table,
    check_weights,
    choose_sale_date,
    column_names,
    column_position,
    distinct_rows,
    is_frame,
    plausible_sales,
    read_numbers,
    take_rows,
    takes_log,
)
from skhouse._utils import AUTO, Progress, StrOptions, fit_method
from skhouse.preprocessing import (
    TableEncoder,
    fit_scaling,
    new_encoder,
    scale,
    soft_clip,
)

_PREDICT_CELLS = 2**22


class Homes(NamedTuple):
    """Rows of a table, ready for a model."""

    features: np.ndarray  # Encoded, scaled and finite: (n, n_features).
    values: np.ndarray  # The table's columns as read, unscaled; categories as levels.
    days: np.ndarray | None  # The sale date in days since 1970, if there is one.

    def take(self, rows: np.ndarray) -> "Homes":
        days = None if self.days is None else self.days[rows]
        return Homes(self.features[rows], self.values[rows], days)

    @staticmethod
    def concatenate(blocks: list["Homes"]) -> "Homes":
        features, values, days = zip(*blocks, strict=True)
        all_days = None if days[0] is None else np.concatenate(days)
        return Homes(np.vstack(features), np.vstack(values), all_days)


class Origin(NamedTuple):
    """What ties the training sales to the table that they came in."""

    table: Any
    row: np.ndarray  # Where each sale first stands in it.
    sale: np.ndarray  # Which sale each row is; -1 for one that was left out.
    price: np.ndarray  # Per sale, like the next.
    credit: np.ndarray  # How far its price is believed, up to 1.


class Sales(NamedTuple):
    """Distinct training sales, in an order that depends on their content alone."""

    homes: Homes
    target: np.ndarray  # (Log) price less the market level; mean 0, variance 1.
    weight: np.ndarray  # Positive, with mean 1.
    origin: Origin | None = None  # None for a sample.

    def n_held_out(self, fraction: float) -> int:
        """Return how many to validate on: none if there are too few to spare."""
        n = len(self.target)
        return min(math.ceil(fraction * n), n - 1) if n >= 50 else 0


class PriceRegressorMixin(RegressorMixin):
    """A regressor whose prices may be text, in the notation of its `encoder`."""

    encoder: Any

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the R² of the prices predicted for `X`; `y` is read as in `fit`."""
        estimate = self.predict(X)
        prices = self._check_prices(y, len(estimate))
        return r2_score(prices, estimate, sample_weight=sample_weight)

    def _check_prices(self, y: Any, n_rows: int) -> np.ndarray:
        return check_prices(y, n_rows, getattr(self.encoder, "decimal", None))


class BaseHouseRegressor(
    CallbackSupportMixin, PriceRegressorMixin, BaseEstimator, metaclass=ABCMeta
):
    """Read the table, the prices and the trend; a subclass supplies the model.

    The subclass stores `encoder`, `log_target`, `date`, `random_state` and `verbose`,
    implements `_fit_model` and `_predict_model`, and keeps what it learns as NumPy
    arrays and builtins, in attributes whose names end in an underscore.
    """

    _parameter_constraints: dict = {
        "encoder": [TableEncoder, StrOptions({"passthrough"}), None],
        "log_target": [AUTO, "boolean"],
        "date": [str, Integral, None],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }

    encoder: TableEncoder | str | None
    log_target: bool | str
    date: str | int | None
    random_state: int | np.random.RandomState | None
    verbose: int

    @abstractmethod
    def _fit_model(
        self, sales: Sales, rng: np.random.Generator, progress: Progress
    ) -> None:
        """Learn `sales.target`, calling `progress.start` before the first step."""

    @abstractmethod
    def _predict_model(self, homes: Homes) -> np.ndarray:
        """Return one float64 per home, on the scale of `Sales.target`."""

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn prices from a table of sales.

        Parameters
        ----------
        X : frame or array-like of shape (n_sales, n_columns)
            The homes as they are: numbers, booleans, categories, dates and gaps.
        y : array-like of shape (n_sales,)
            Their prices, in any unit.
        sample_weight : array-like of shape (n_sales,), default=None
            How much each sale counts; 2 is the same as listing it twice.

        Returns
        -------
        self
        """
        X = check_table(self, X, reset=True)
        prices = self._check_prices(y, len(X))
        weight = check_weights(sample_weight, len(X))
        sales = self._learn_sales(X, prices, weight)
        progress = Progress(self, X, y, sample_weight)
        self._fit_model(sales, np.random.default_rng(self.random_state), progress)
        progress.finish()
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return each home's typical price, in the unit of the prices seen in `fit`.

        Parameters
        ----------
        X : frame or array-like of shape (n_homes, n_columns)
            The columns seen in `fit`, in the same order.

        Returns
        -------
        ndarray of shape (n_homes,)
        """
        check_is_fitted(self)
        return np.concatenate(
            [
                self._to_prices(self._predict_model(homes), homes.days)
                for homes in self._read_homes(check_table(self, X, reset=False))
            ]
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.encoder != "passthrough"
        tags.input_tags.string = True
        return tags

    def _scales_and_clips(self) -> bool:
        return self.encoder != "passthrough"

    def _learn_sales(self, X: Any, prices: np.ndarray, weight: np.ndarray) -> Sales:
        self.log_target_ = takes_log(self.log_target, prices[weight > 0])
        homes, rows = self._learn_table(X, prices, weight)
        counted = np.flatnonzero(weight)
        position, weight = counted[rows.first], rows.weight
        credit = self._credit(homes, prices[position], weight)
        kept = credit > 0
        self.ignored_sales_ = counted[~kept[rows.inverse]]
        if not kept.all():
            homes, position = homes.take(kept), position[kept]
            weight = weight[kept] / weight[kept].mean()
        sale = np.full(len(X), -1)
        sale[counted] = np.where(kept, kept.cumsum() - 1, -1)[rows.inverse]
        origin = Origin(X, position, sale, prices[position], credit[kept])

        self._scaling_ = None
        if self._scales_and_clips():
            self._scaling_ = fit_scaling(homes.features)
            homes = homes._replace(features=scale(self._scaling_, homes.features))
        target = self._fitted_scale(origin.price)
        self._trend_ = self._learn_trend(homes, target, weight)
        if self._trend_ is not None:
            assert homes.days is not None
            target = target - level_when_sold(self._trend_, homes.days)

        self._target_mean_ = float(np.average(target, weights=weight))
        target = target - self._target_mean_
        self._target_spread_ = float(np.sqrt(np.average(target**2, weights=weight)))
        target = target / (self._target_spread_ or 1)
        self._target_range_ = float(target.min()), float(target.max())
        return Sales(homes, target, weight, origin)

    def _credit(
        self, homes: Homes, prices: np.ndarray, weight: np.ndarray
    ) -> np.ndarray:
        """Return the belief in each price: 0 leaves it out. `homes` are unscaled."""
        return plausible_sales(prices).astype(float)

    def _learn_table(
        self, X: Any, prices: np.ndarray, weight: np.ndarray
    ) -> tuple[Homes, Rows]:
        """Return the distinct homes that have any weight, unscaled."""
        self.encoder_ = self._new_encoder(X)
        self.date_ = None
        if self.encoder_ is None:
            counted = weight > 0
            values = self._read_numbers(X)[counted]
            rows = distinct_rows(values, prices[counted], weight[counted])
            features = values = values[rows.first]
        else:
            _, rows, values, features = self.encoder_._fit(
                X, prices, weight, any_order=True
            )
            self.date_ = choose_sale_date(self.date, self.encoder_.column_kinds_)
        days = self._days(values)
        homes = Homes(
            features, values, None if days is None else without_stray_dates(days)
        )
        return homes, rows

    def _new_encoder(self, X: Any) -> TableEncoder | None:
        names_a_date = self.date not in ("auto", None)
        if isinstance(self.encoder, str):
            if names_a_date:
                raise ValueError(
                    f'encoder="passthrough" cannot read the date in {self.date!r}.'
                )
            return None
        is_numeric = not is_frame(X) and X.dtype.kind in "biuf"
        if self.encoder is None and is_numeric and not names_a_date:
            return None
        return new_encoder(self.encoder, self.date, column_names(self))

    def _learn_trend(
        self, homes: Homes, target: np.ndarray, weight: np.ndarray
    ) -> Trend | None:
        if homes.days is None or not (dated := np.isfinite(homes.days)).any():
            return None
        assert self.encoder_ is not None
        undated = [f["column"] != self._date_column() for f in self.encoder_._features_]
        return fit_trend(
            homes.days[dated],
            homes.features[:, undated][dated],
            target[dated],
            weight[dated],
        )

    def _read_homes(self, X: Any) -> Iterator[Homes]:
        """Yield the rows of a checked table in blocks that are small in memory."""
        step = max(1, _PREDICT_CELLS // self._cells_per_home())
        for start in range(0, len(X), step):
            block = X if len(X) <= step else take_rows(X, slice(start, start + step))
            if self.encoder_ is None:
                features = values = self._read_numbers(block)
            else:
                values = self.encoder_._read(block)
                features = self.encoder_._encode(self._completed(values))
            if self._scaling_ is not None:
                features = scale(self._scaling_, features)
            yield Homes(features, values, self._days(values))

    def _cells_per_home(self) -> int:
        """Return the width of the widest arrays that valuing a block of homes makes."""
        n_features = 0 if self.encoder_ is None else len(self.encoder_._features_)
        return max(self.n_features_in_, n_features, 16)

    def _completed(self, values: np.ndarray) -> np.ndarray:
        """Return the values to encode, given those in the table."""
        trend = self._trend_
        return values if trend is None else self._with_date_held(values, trend)

    def _with_date_held(self, values: np.ndarray, trend: Trend | None) -> np.ndarray:
        held = values.copy(order="K")
        if trend is not None:
            column = self._date_column()
            held[:, column] = held_within(trend, held[:, column])
        return held

    def _read_numbers(self, X: Any) -> np.ndarray:
        return read_numbers(X, column_names(self), self.encoder != "passthrough")

    def _days(self, values: np.ndarray) -> np.ndarray | None:
        return None if self.date_ is None else values[:, self._date_column()]

    def _date_column(self) -> int:
        return column_position(self.date_, column_names(self), "date")

    def _level_off(self, output: np.ndarray) -> np.ndarray:
        if self._scaling_ is None:
            return output
        return soft_clip(output, *self._target_range_, margin=1.0)

    def _fitted_scale(self, prices: np.ndarray) -> np.ndarray:
        return np.log(prices) if self.log_target_ else prices

    def _unscaled(self, output: np.ndarray, level: np.ndarray | float) -> np.ndarray:
        """Bring a model's output to the scale of `_fitted_scale`, at a market level."""
        return self._target_mean_ + self._target_spread_ * output + level

    def _to_prices(self, output: np.ndarray, days: np.ndarray | None) -> np.ndarray:
        """Undo what `_learn_sales` did to the prices."""
        trend = self._trend_
        level = 0.0 if trend is None or days is None else market_level(trend, days)
        target = self._unscaled(self._level_off(output), level)
        return np.exp(target) if self.log_target_ else target
