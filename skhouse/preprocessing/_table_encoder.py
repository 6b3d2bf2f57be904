"""The transformer that turns a sales table into numbers."""

from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skhouse._tables import (
    Rows,
    as_labels,
    check_prices,
    check_table,
    check_weights,
    choose_coordinates,
    column_names,
    column_position,
    distinct_rows,
    drop_rare_levels,
    infer_schema,
    split_columns,
    take_by_column,
    take_rows,
)
from skhouse._utils import (
    AUTO,
    COUNT_OR_ZERO,
    SavedFormatMixin,
    StrOptions,
    check_feature_names_in,
    fit_method,
)
from skhouse.preprocessing._effects import N_FOLDS
from skhouse.preprocessing._features import feature_names, fit_features, make_features
from skhouse.preprocessing._text import find_bags, fit_word_model
from skhouse.preprocessing._values import read_values

# With fewer sales, effects are shrunk to almost nothing, so levels get 0/1 columns too.
_MIN_SALES_FOR_EFFECTS = 200
_AUTO_ONE_HOT = 30
_AUTO_TOPICS = 8


class EncodedRows(NamedTuple):
    """The distinct rows, among those with any weight, that an encoder was fitted on."""

    counted: np.ndarray  # Per row of the table, whether it has any weight.
    rows: Rows  # Of the counted rows.
    values: np.ndarray  # As `encoder_values` reads them.
    features: np.ndarray  # Cross-fitted: no row's effects have seen its own price.


class TableEncoder(SavedFormatMixin, TransformerMixin, BaseEstimator):
    """Turn a sales table, as it is, into a matrix of finite numbers.

    Cells are read as a person would: ``$178,000``, ``76,4 m²`` and ``13 Oct 2014``.
    Numbers keep their unit, booleans become 0 and 1, and dates become fractional
    years. A missing value becomes the column's median, and is marked in a column of
    its own if `fit` saw any. Given prices, each category, the location and
    the words of a text become their *effect*: what they add to the log price, other
    things being equal. Prices quoted in a text are left out.

    Parameters
    ----------
    kinds : dict, default=None
        Overrides how columns, given by name or position, are read: "number",
        "boolean", "category", "date", "text" or "ignored".
    coordinates : "auto", pair of str or int, or None, default="auto"
        The two columns that place a home on the map, in degrees or projected.
        "auto" finds latitude and longitude by their usual names.
    max_one_hot : int or "auto", default="auto"
        A category with at most this many levels also gets a 0/1 column per level.
        "auto" is 0 when `fit` has 200 priced sales or more, and otherwise 30. With no
        prices, a category with more levels is encoded by how often each occurs.
    n_topics : int or "auto", default="auto"
        How many TF-IDF components a column of text or of rare phrases gets, beside
        the effect of its words. "auto" is 0 when `fit` has prices, and otherwise 8.
    dayfirst : bool, default=None
        Settles a column of text in which every date reads both ways, as 03/04/2020
        does. By default such a column raises an error.
    decimal : {".", ","}, default=None
        The decimal mark of cells that read both ways, as 1.250 does. By default the
        table's other cells show it, and an error is raised where they do not.

    Attributes
    ----------
    column_kinds_ : dict
        How each column was read, by name. A column with no value is "ignored".
    coordinates_ : tuple of str or None
        The names of the coordinate columns.
    feature_columns_ : ndarray of int of shape (n_features_out,)
        For each output, the position of the column that it came from; -1 for the
        location's effect, which comes from both `coordinates_`.
    feature_kinds_ : ndarray of str of shape (n_features_out,)
        What each output is: a column's "value", a date in "years", a "missing" mark,
        a category's "level", "frequency", "effect" or "leading_number", a text's
        "topic" or the effect of its "words", or the effect of the "location".
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if they all had one.

    Notes
    -----
    ``fit_transform(X, y)`` differs from ``fit(X, y).transform(X)``: it gives each row
    effects that were estimated without that row's price. Train on the former, as a
    `Pipeline` does.

    Examples
    --------
    >>> import pandas as pd
    >>> homes = pd.DataFrame({"area": [70, None, 90], "zip": [1011, 1011, 1012]})
    >>> homes["lift"] = ["yes", "no", "no"]
    >>> encoder = TableEncoder().fit(homes, [350_000, 300_000, 410_000])
    >>> encoder.column_kinds_
    {'area': 'number', 'zip': 'category', 'lift': 'boolean'}
    >>> encoder.get_feature_names_out().tolist()
    ['area', 'area_missing', 'zip_1011', 'zip_effect', 'lift']
    >>> encoder.feature_columns_.tolist()
    [0, 0, 1, 1, 2]
    >>> encoder.feature_kinds_.tolist()
    ['value', 'missing', 'level', 'effect', 'value']
    """

    _parameter_constraints: dict = {
        "kinds": [dict, None],
        "coordinates": [AUTO, tuple, list, None],
        "max_one_hot": [AUTO, COUNT_OR_ZERO],
        "n_topics": [AUTO, COUNT_OR_ZERO],
        "dayfirst": ["boolean", None],
        "decimal": [StrOptions({".", ","}), None],
    }

    def __init__(
        self,
        *,
        kinds: dict[Any, str] | None = None,
        coordinates: Any = "auto",
        max_one_hot: int | str = "auto",
        n_topics: int | str = "auto",
        dayfirst: bool | None = None,
        decimal: str | None = None,
    ) -> None:
        self.kinds = kinds
        self.coordinates = coordinates
        self.max_one_hot = max_one_hot
        self.n_topics = n_topics
        self.dayfirst = dayfirst
        self.decimal = decimal

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn how to read the table `X` and, given its prices `y`, the effects."""
        self._fit(X, y, sample_weight)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and encode each row of `X` without the help of its own price."""
        counted, rows, _, features = self._fit(X, y, sample_weight)
        features = take_by_column(features, rows.inverse)
        if counted.all():
            return features
        encoded = self._transform(X)
        encoded[counted] = features
        return encoded

    def transform(self, X: Any) -> Any:
        """Encode new rows, as floats of shape (n_rows, n_features_out)."""
        check_is_fitted(self)
        return self._transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the name of each output column."""
        check_is_fitted(self)
        names = list(check_feature_names_in(self, input_features))
        return np.array(feature_names(self._features_, names), dtype=object)

    @property
    def column_kinds_(self) -> dict[str, str]:
        check_is_fitted(self)
        return {schema["name"]: schema["kind"] for schema in self._schema_}

    @property
    def feature_columns_(self) -> np.ndarray:
        columns = (feature["column"] for feature in self._features_)
        return np.array([-1 if column is None else column for column in columns])

    @property
    def feature_kinds_(self) -> np.ndarray:
        return np.array([feature["kind"] for feature in self._features_], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    @fit_method
    def _fit(
        self, X: Any, y: Any, sample_weight: Any, any_order: bool = False
    ) -> EncodedRows:
        """Without `any_order`, like homes are dealt to folds by position, not price."""
        X = check_table(self, X, reset=True)
        prices = None if y is None else check_prices(y, len(X), self.decimal)
        weight = check_weights(sample_weight, len(X))
        counted = weight > 0
        if not counted.all():
            X, weight = take_rows(X, np.flatnonzero(counted)), weight[counted]
            prices = None if prices is None else prices[counted]

        names, columns = column_names(self), split_columns(X)
        self._schema_ = infer_schema(
            names, columns, self.kinds, self.dayfirst, self.decimal, weight
        )
        self.coordinates_ = choose_coordinates(self.coordinates, self.column_kinds_)
        bags = find_bags(self._schema_, columns, weight)
        values = read_values(self._schema_, columns, {}, bags)
        rows = distinct_rows(values, prices, weight)
        values = take_by_column(values, rows.first)
        drop_rare_levels(self._schema_, values, rows.total)

        priced, words = prices is not None, {}
        for j, column_bags in bags.items():
            codes = as_labels(columns[j]).codes
            assert codes is not None
            n_topics = self._n_topics(priced)
            if fitted := fit_word_model(column_bags, codes[rows.first], n_topics):
                words[j] = fitted
        self._word_models_ = {j: model for j, (model, _) in words.items()}

        self._features_, values, features = fit_features(
            self._schema_,
            values,
            None if prices is None else prices[rows.first],
            rows.weight,
            rows.folds(N_FOLDS, by_position=not any_order),
            [names.index(name) for name in self.coordinates_ or ()],
            self._max_one_hot(priced and len(values) >= _MIN_SALES_FOR_EFFECTS),
            words,
        )
        return EncodedRows(counted, rows, values, features)

    def _transform(self, X: Any) -> np.ndarray:
        values = encoder_values(self, check_table(self, X, reset=False))
        return encoder_features(self, values)

    def _max_one_hot(self, has_good_effects: bool) -> int:
        if self.max_one_hot != "auto":
            return int(self.max_one_hot)
        return 0 if has_good_effects else _AUTO_ONE_HOT

    def _n_topics(self, priced: bool) -> int:
        if self.n_topics != "auto":
            return int(self.n_topics)
        return 0 if priced else _AUTO_TOPICS


# The steps of `fit_transform` and `transform`, for the package's own estimators, which
# need the values between them.


def fit_distinct_rows(
    encoder: TableEncoder, X: Any, prices: np.ndarray | None, weight: np.ndarray | None
) -> EncodedRows:
    """Fit `encoder`. The result is the same for any order of the rows."""
    return encoder._fit(X, prices, weight, any_order=True)


def encoder_values(encoder: TableEncoder, X: Any) -> np.ndarray:
    """Read a checked table as floats, with its own columns first."""
    return read_values(encoder._schema_, split_columns(X), encoder._word_models_)


def encoder_features(encoder: TableEncoder, values: np.ndarray) -> np.ndarray:
    return make_features(encoder._features_, values)


def level_effects(encoder: TableEncoder, column: int) -> np.ndarray:
    """Return what each level of a category adds to the log price."""
    return next(
        feature["tables"][0]
        for feature in encoder._features_
        if feature["column"] == column and feature["kind"] == "effect"
    )


def new_encoder(
    encoder: TableEncoder | None, date: str | int | None, names: list[str]
) -> TableEncoder:
    """Return the unfitted encoder that an estimator's `encoder` and `date` ask for."""
    fresh = TableEncoder() if encoder is None else clone(encoder)
    if date not in ("auto", None):
        position = column_position(date, names, "date")
        fresh.kinds = (fresh.kinds or {}) | {position: "date"}
    return fresh
