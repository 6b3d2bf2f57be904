"""The transformer that turns a sales table into numbers."""

from typing import Any, Self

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
    forget_rare_levels,
    infer_schema,
    split_columns,
    take_by_column,
    take_rows,
)
from skhouse._utils import (
    AUTO,
    COUNT_OR_ZERO,
    StrOptions,
    check_feature_names_in,
    fit_method,
)
from skhouse.preprocessing._effects import N_FOLDS
from skhouse.preprocessing._features import feature_names, fit_features, make_features
from skhouse.preprocessing._text import find_bags, learn_words
from skhouse.preprocessing._values import read_table


class TableEncoder(TransformerMixin, BaseEstimator):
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
    """

    _parameter_constraints: dict = {
        "kinds": [dict, None],
        "coordinates": [AUTO, tuple, list, None],
        "max_one_hot": [
            AUTO,
            COUNT_OR_ZERO,
        ],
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
        encoded = self._encode(self._read(check_table(self, X, reset=False)))
        encoded[counted] = features
        return encoded

    def transform(self, X: Any) -> Any:
        """Encode new rows, as floats of shape (n_rows, n_features_out)."""
        check_is_fitted(self)
        return self._encode(self._read(check_table(self, X, reset=False)))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the name of each output column."""
        check_is_fitted(self)
        names = list(check_feature_names_in(self, input_features))
        return np.array(feature_names(self._features_, names), dtype=object)

    @property
    def column_kinds_(self) -> dict[str, str]:
        check_is_fitted(self)
        return {reading["name"]: reading["kind"] for reading in self._readings_}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    @fit_method
    def _fit(
        self, X: Any, y: Any, sample_weight: Any, any_order: bool = False
    ) -> tuple[np.ndarray, Rows, np.ndarray, np.ndarray]:
        """Return which rows have weight and, for the distinct ones, their values as
        read and their cross-fitted features; with `any_order`, the same ones for
        any order of the rows."""
        X = check_table(self, X, reset=True)
        prices = None if y is None else check_prices(y, len(X), self.decimal)
        weight = check_weights(sample_weight, len(X))
        counted = weight > 0
        if not counted.all():
            X, weight = take_rows(X, np.flatnonzero(counted)), weight[counted]
            prices = None if prices is None else prices[counted]

        names, columns = column_names(self), split_columns(X)
        self._readings_ = infer_schema(
            names, columns, self.kinds, self.dayfirst, self.decimal, weight
        )
        self.coordinates_ = choose_coordinates(self.coordinates, self.column_kinds_)
        bags = find_bags(self._readings_, columns, weight)
        values = read_table(self._readings_, columns, bags)
        rows = distinct_rows(values, prices, weight)
        values = take_by_column(values, rows.first)
        forget_rare_levels(self._readings_, values, rows.total)
        words = {}
        for j, said in bags.items():
            reading, codes = self._readings_[j], as_labels(columns[j]).codes
            assert codes is not None
            n_topics = self._n_topics(priced=prices is not None)
            matrix = learn_words(reading, said, codes[rows.first], n_topics)
            if matrix is not None:
                words[j] = matrix

        # Effects learned from a handful of sales are shrunk to almost nothing.
        default_one_hot = 30 if prices is None or len(values) < 200 else 0
        self._features_, values, features = fit_features(
            self._readings_,
            values,
            None if prices is None else prices[rows.first],
            rows.weight,
            rows.folds(N_FOLDS, by_position=not any_order),
            [names.index(name) for name in self.coordinates_ or ()],
            default_one_hot if self.max_one_hot == "auto" else int(self.max_one_hot),
            words,
        )
        return counted, rows, values, features

    def _read(self, X: Any) -> np.ndarray:
        return read_table(self._readings_, split_columns(X))

    def _encode(self, values: np.ndarray) -> np.ndarray:
        return make_features(self._features_, values)

    def _n_topics(self, priced: bool) -> int:
        if self.n_topics != "auto":
            return int(self.n_topics)
        return 0 if priced else 8


def new_encoder(
    encoder: TableEncoder | None, date: str | int | None, names: list[str]
) -> TableEncoder:
    """Return the unfitted encoder that an estimator's `encoder` and `date` ask for."""
    fresh = TableEncoder() if encoder is None else clone(encoder)
    if date not in ("auto", None):
        position = column_position(date, names, "date")
        fresh.kinds = (fresh.kinds or {}) | {position: "date"}
    return fresh
