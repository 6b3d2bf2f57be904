"""Let any regressor learn prices with the market's trend taken out."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from skhouse._core import (
    PreparationOptions,
    PriceRegressorMixin,
    Trend,
    clip_to_period,
    level_when_sold,
    market_level,
    prepare_sales,
    training_period,
)
from skhouse._tables import (
    DAYS_PER_YEAR,
    ColumnSchema,
    check_table,
    check_weights,
    column_cells,
    column_names,
    find_date,
    hints_of,
    is_frame,
    named_columns,
    read_column,
    with_column,
)
from skhouse._utils import (
    HasMethods,
    RegressorRouterMixin,
    SavedFormatMixin,
    StrOptions,
    fit_method,
)
from skhouse.preprocessing import TableEncoder, column_schema


class TimeAdjustedRegressor(
    SavedFormatMixin,
    RegressorRouterMixin,
    MetaEstimatorMixin,
    PriceRegressorMixin,
    BaseEstimator,
):
    """Fit a regressor on prices restated at the last sale's date, then undo that.

    A tree cannot follow a market past its training period, and a pipeline hides the
    date from its last step. The index is learned in `fit`, so in cross-validation it
    sees the training fold alone. After the last sale, it is continued as the
    regressors' trend is.

    Parameters
    ----------
    regressor : estimator
        Any regressor or pipeline that can take the table. It gets prices, not logs.
    date : str, int or None, default="auto"
        The sale date's column. "auto" takes the only date column, or the one plainly
        named as the sale's. Without one, `regressor` is fitted on the data as given.
    date_feature : {"years", "unchanged", "drop"}, default="years"
        What `regressor` gets of that column. "years" is a number such as 2019.5, held
        within the training period, from which it can learn local trends.
    encoder : TableEncoder, default=None
        How the index reads the table; None is ``TableEncoder()``.

    Attributes
    ----------
    regressor_ : estimator
        The fitted clone of `regressor`.
    date_ : str or None
        The column taken as the sale date.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if they all had one.

    Examples
    --------
    >>> from sklearn.ensemble import HistGradientBoostingRegressor
    >>> from skhouse.datasets import make_sales
    >>> X, y = make_sales(2000, return_X_y=True, growth=0.1, random_state=0)
    >>> past = X["date"] < "2024"
    >>> model = TimeAdjustedRegressor(HistGradientBoostingRegressor(max_iter=40))
    >>> model.fit(X[past], y[past]).score(X[~past], y[~past]) > 0.8
    True
    """

    _parameter_constraints: dict = {
        "regressor": [HasMethods(["fit", "predict"])],
        "date": [str, Integral, None],
        "date_feature": [StrOptions({"years", "unchanged", "drop"})],
        "encoder": [TableEncoder, None],
    }

    def __init__(
        self,
        regressor: Any,
        *,
        date: str | int | None = "auto",
        date_feature: str = "years",
        encoder: TableEncoder | None = None,
    ) -> None:
        self.regressor = regressor
        self.date = date
        self.date_feature = date_feature
        self.encoder = encoder

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Learn the index, then fit `regressor` on the restated prices.

        Parameters
        ----------
        X : frame or array-like of shape (n_sales, n_columns)
            The sales.
        y : array-like of shape (n_sales,)
            Their prices.
        sample_weight : array-like of shape (n_sales,), default=None
            How much each sale counts, in the index and in `regressor`.
        **fit_params : dict
            For the `fit` of `regressor`. With metadata routing on, it must request
            these, and any weights.

        Returns
        -------
        self
        """
        X = self._check_table(X, reset=True)
        prices = self._check_prices(y, X.shape[0])
        fit_params, sample_weight = self._route_fit(fit_params, sample_weight)
        self._learn_trend(X, prices, sample_weight)
        if self._trend_ is not None:
            days = self._days(X)
            # A sale with no believable date may stem from any time, as in the trend.
            clipped = clip_to_period(days, training_period(self._trend_))
            known = np.where(clipped == days, days, np.nan)
            level = level_when_sold(self._trend_, known)
            prices = self._moved(prices, self._trend_["levels"][-1] - level)
            X = self._inner_table(X, days)
        self.regressor_ = clone(self.regressor)
        self.regressor_.fit(X, prices, **fit_params)
        return self

    def predict(self, X: Any, **predict_params: Any) -> np.ndarray:
        """Return each home's price at its date; no date means the last sale's."""
        check_is_fitted(self)
        X = self._check_table(X, reset=False)
        predict_params = self._route("predict", predict_params)
        if self._trend_ is None:
            return self.regressor_.predict(X, **predict_params)
        days = self._days(X)
        X = self._inner_table(X, days)
        restated = np.ravel(self.regressor_.predict(X, **predict_params))
        level = market_level(self._trend_, days)
        return self._moved(restated, level - self._trend_["levels"][-1])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if hasattr(self.regressor, "__sklearn_tags__"):
            tags.input_tags = get_tags(self.regressor).input_tags
        return tags

    def _check_table(self, X: Any, *, reset: bool) -> Any:
        if issparse(X) and self.date in ("auto", None):
            # It holds no dates, and is for `regressor` to take or refuse.
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return check_table(self, X, reset=reset)

    def _learn_trend(self, X: Any, prices: np.ndarray, sample_weight: Any) -> None:
        self._trend_: Trend | None = None
        self.date_ = None
        may_hold_dates = is_frame(X) or X.dtype.kind not in "biuf"
        if self.date is None or (self.date == "auto" and not may_hold_dates):
            return
        schema = find_date(
            named_columns(X, column_names(self)), self.date, hints_of(self.encoder)
        )
        if schema is None:
            return
        self._date_schema_, self.date_ = schema, schema["name"]
        self._position_ = column_names(self).index(self.date_)
        weight = check_weights(sample_weight, len(X))
        options = PreparationOptions(self.encoder, date=self._position_)
        sales = prepare_sales(X, column_names(self), prices, weight, options)
        self._trend_, self._in_logs_ = (
            sales.target_scale.trend,
            sales.target_scale.in_logs,
        )
        # The position, schema and elasticity of each column that rises with the market.
        self._worths_: list[tuple[int, ColumnSchema, float]] = []
        encoder = sales.reader.encoder
        assert encoder is not None
        schemas = [column_schema(encoder, j) for j in range(self.n_features_in_)]
        self._misleading_ = [j for j, s in enumerate(schemas) if s.get("misleads")]
        if deflation := sales.reader.deflation:
            columns = sales.reader.feature_columns[deflation.features].tolist()
            pairs = zip(columns, deflation.elasticities.tolist(), strict=True)
            self._worths_ = [(j, schemas[j], e) for j, e in pairs]
        self._date_feature_ = self.date_feature

    def _days(self, X: Any) -> np.ndarray:
        return _read(X, self._position_, self._date_schema_)

    def _inner_table(self, X: Any, days: np.ndarray) -> Any:
        assert self._trend_ is not None
        # A leak is blanked, not dropped: `regressor` may name its columns.
        for position in self._misleading_:
            X = with_column(X, position, np.zeros(len(days)))
        # The prices are restated at the last date, so an asking price must be too.
        for position, schema, elasticity in self._worths_:
            change = self._trend_["levels"][-1] - market_level(self._trend_, days)
            restated = _read(X, position, schema) * np.exp(elasticity * change)
            X = with_column(X, position, restated)
        if self._date_feature_ == "unchanged":
            return X
        days = clip_to_period(days, training_period(self._trend_))
        years = 1970 + days / DAYS_PER_YEAR
        return with_column(
            X, self._position_, None if self._date_feature_ == "drop" else years
        )

    def _moved(self, prices: np.ndarray, change: np.ndarray) -> np.ndarray:
        """Apply a change of level; a signed target's trend is a sum, not a ratio."""
        return prices * np.exp(change) if self._in_logs_ else prices + change


def _read(X: Any, position: int, schema: ColumnSchema) -> np.ndarray:
    return read_column(schema, column_cells(X, position))
