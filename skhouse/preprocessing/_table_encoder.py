"""The transformer that turns a sales table into numbers."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skhouse._tables import (
    Bag,
    Cells,
    ColumnSchema,
    Rows,
    as_labels,
    check_prices,
    check_table,
    check_unit_of_places,
    check_weights,
    choose_coordinates,
    column_names,
    column_position,
    drop_rare_levels,
    hints_of,
    identifier_kind,
    infer_schema,
    missing_cells,
    note_usual_values,
    split_columns,
    take_by_column,
    take_rows,
    unit_of_places,
    zero_is_no_place,
)
from skhouse._utils import (
    AUTO,
    COUNT_OR_ZERO,
    SavedFormatMixin,
    StrOptions,
    check_feature_names_in,
    fit_method,
)
from skhouse.preprocessing._features import feature_names, fit_features, make_features
from skhouse.preprocessing._gaps import (
    fit_imputer,
    never_all_missing,
    warn_of_empty_rows,
)
from skhouse.preprocessing._sales import (
    columns_to_drop,
    count_sales,
    merge_sales,
    sale_folds,
)
from skhouse.preprocessing._text import (
    WordModel,
    fit_word_model,
    phrase_bags,
    text_bags,
)
from skhouse.preprocessing._values import read_values, second_values

# With fewer sales, effects are shrunk to almost nothing, so levels get 0/1 columns too.
_MIN_SALES_FOR_EFFECTS = 200
_AUTO_ONE_HOT = 30
_MAX_AUTO_LEVELS = 500  # In all, beside effects. More would only cost time and memory.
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
    years. A missing value is estimated from the other columns, and is marked in a
    column of its own if `fit` saw enough such gaps. Identifiers are ignored, and so are
    columns that restate the price. Given prices, each category, the location and
    the words of a text become their *effect*: what they add to the log price, other
    things being equal. Prices quoted in a text are left out.

    Parameters
    ----------
    kinds : dict, default=None
        Overrides how columns, given by name or position, are read: "number",
        "boolean", "category", "date", "text", "point" or "ignored". A column named
        here is never left out as an identifier, or for restating the price.
    coordinates : "auto", pair of str or int, or None, default="auto"
        The two columns that place a home on the map, in degrees or projected.
        "auto" finds them by their usual names, or in a column of points.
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
    yearfirst : bool, default=None
        Settles a column in which the year may be at either end, as in 21.02.08.
    decimal : {".", ","}, default=None
        The decimal mark of cells that read both ways, as 1.250 does. By default the
        table's other cells show it, and an error is raised where they do not.

    Attributes
    ----------
    column_kinds_ : dict
        How each column was read, by name. One that was left out is "ignored".
    coordinates_ : tuple of str or None
        The names of the coordinate columns; that of a column of points twice.
    feature_columns_ : ndarray of int of shape (n_features_out,)
        For each output, the position of the column that it came from; -1 for the
        location's effect, which comes from both `coordinates_`.
    feature_kinds_ : ndarray of str of shape (n_features_out,)
        What each output is: a column's "value", a date in "years", a new home's "age",
        a "missing" mark, a category's "level", "frequency", "effect" or
        "leading_number", a text's "topic" or the effect of its "words", or the effect
        of the "location".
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
        "yearfirst": ["boolean", None],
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
        yearfirst: bool | None = None,
        decimal: str | None = None,
    ) -> None:
        self.kinds = kinds
        self.coordinates = coordinates
        self.max_one_hot = max_one_hot
        self.n_topics = n_topics
        self.dayfirst = dayfirst
        self.yearfirst = yearfirst
        self.decimal = decimal

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn how to read the table `X` and, given its prices `y`, the effects."""
        self._fit(X, y, sample_weight)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and encode each row of `X` without the help of its own price."""
        counted, rows, _, features = self._fit(X, y, sample_weight)
        features = take_by_column(features, rows.inverse)
        is_date = self.feature_kinds_ == "years"
        if counted.all() and (len(rows.first) == len(counted) or not is_date.any()):
            return features
        # A row with no weight has no fold, and a copy of a sale has its own date.
        encoded = np.empty((len(counted), features.shape[1]), order="F")
        encoded[counted] = features
        is_other = np.full(len(counted), True)
        is_other[np.flatnonzero(counted)[rows.first]] = False
        others = np.flatnonzero(is_other)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            fresh = self._transform(
                take_rows(check_table(self, X, reset=False), others)
            )
        encoded[others] = np.where(
            is_date | ~counted[others, None], fresh, encoded[others]
        )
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
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        any_order: bool = False,
        drops_leaks: bool = True,
        groups: np.ndarray | None = None,
    ) -> EncodedRows:
        """Without `any_order`, like homes are dealt to folds by position, not price.

        Rows with one hash in `groups` share a fold, unless that is 0. Rows with
        different ones are never merged.
        """
        X = check_table(self, X, reset=True)
        prices = None if y is None else check_prices(y, len(X), self.decimal)
        weight = check_weights(sample_weight, len(X))
        counted = weight > 0
        if not counted.all():
            X, weight = take_rows(X, np.flatnonzero(counted)), weight[counted]
            prices = None if prices is None else prices[counted]
            groups = None if groups is None else groups[counted]

        names, columns = column_names(self), split_columns(X)
        declared = {column_position(key, names, "kinds") for key in self.kinds or {}}
        self._schema_ = self._infer_schema(names, columns, weight, declared)
        self.coordinates_ = choose_coordinates(self.coordinates, self.column_kinds_)
        bags = text_bags(self._schema_, columns)
        values = read_values(self._schema_, columns, {}, bags)
        pair = coordinate_values(self)
        self._zero_is_no_place_ = bool(pair) and zero_is_no_place(values[:, pair])
        self._clear_zero_places(values)
        self._place_unit_ = unit_of_places(values[:, pair])

        rows = merge_sales(self._schema_, values, prices, weight, groups)
        sales = take_by_column(values, rows.first)
        # An array's columns have no names by which to tell a size from a leak.
        if drops_leaks and prices is not None and hasattr(self, "feature_names_in_"):
            kept = declared | set(pair)
            if dropped := columns_to_drop(
                self._schema_, sales, prices[rows.first], kept
            ):
                for j in dropped:
                    self._schema_[j] = ColumnSchema(
                        name=names[j], kind="ignored", misleads=True
                    )
                values[:, dropped] = 0
                rows = merge_sales(self._schema_, values, prices, weight, groups)
                sales = take_by_column(values, rows.first)

        values = sales
        drop_rare_levels(
            self._schema_, values, count_sales(rows, priced=prices is not None)
        )
        note_usual_values(self._schema_, values)
        bags |= phrase_bags(self._schema_, columns, rows.first)
        words = self._fit_words(bags, columns, rows, priced=prices is not None)
        folds = sale_folds(
            self._schema_, values, rows, groups, by_position=not any_order
        )
        self._features_, values, features = fit_features(
            self._schema_,
            values,
            None if prices is None else prices[rows.first],
            rows.weight,
            folds,
            pair,
            self._max_one_hot(prices is not None, len(values)),
            words,
        )
        self._fit_gaps(values, features)
        return EncodedRows(counted, rows, values, features)

    def _infer_schema(
        self,
        names: list[str],
        columns: list[Cells],
        weight: np.ndarray,
        declared: set[int],
    ) -> list[ColumnSchema]:
        identifiers = {
            j: kind
            for j, (name, cells) in enumerate(zip(names, columns, strict=True))
            if j not in declared and (kind := identifier_kind(name, cells))
        }
        kinds = identifiers | (self.kinds or {})
        return infer_schema(names, columns, kinds, hints_of(self), self.decimal, weight)

    def _clear_zero_places(self, values: np.ndarray) -> None:
        if self._zero_is_no_place_:
            pair = coordinate_values(self)
            values[np.flatnonzero(~values[:, pair].any(axis=1))[:, None], pair] = np.nan

    def _fit_words(
        self, bags: dict[int, list[Bag]], columns: list[Cells], rows: Rows, priced: bool
    ) -> dict[int, tuple[WordModel, csr_array]]:
        words, n_topics = {}, self._n_topics(priced)
        for j in sorted(bags):
            codes = as_labels(columns[j]).codes
            assert codes is not None
            if fitted := fit_word_model(bags[j], codes[rows.first], n_topics):
                words[j] = fitted
        self._word_models_ = {j: model for j, (model, _) in words.items()}
        return words

    def _fit_gaps(self, values: np.ndarray, features: np.ndarray) -> None:
        """Learn to fill gaps, and fill those of the training `features`."""
        missing, names = missing_cells(self._schema_, values), column_names(self)
        self._imputer_ = fit_imputer(
            features,
            self.feature_columns_,
            self.feature_kinds_,
            values,
            missing,
            [names.index(name) for name in self.coordinates_ or ()],
        )
        if self._imputer_ is not None:
            self._imputer_.fill(features, values, missing)
        kinds = self.column_kinds_.values()
        telling = [j for j, kind in enumerate(kinds) if kind not in ("date", "ignored")]
        self._telling_columns_ = never_all_missing(missing, telling)

    def _transform(self, X: Any) -> np.ndarray:
        values = encoder_values(self, check_table(self, X, reset=False))
        return encoder_features(self, values)

    def _max_one_hot(self, priced: bool, n_sales: int) -> int:
        if self.max_one_hot != "auto":
            return int(self.max_one_hot)
        if not priced:
            return _AUTO_ONE_HOT
        if n_sales >= _MIN_SALES_FOR_EFFECTS:
            return 0
        sizes = np.sort([len(s["levels"]) for s in self._schema_ if "levels" in s])
        too_many = sizes[sizes.cumsum() > _MAX_AUTO_LEVELS]
        return int(too_many.min(initial=_AUTO_ONE_HOT + 1)) - 1

    def _n_topics(self, priced: bool) -> int:
        if self.n_topics != "auto":
            return int(self.n_topics)
        return 0 if priced else _AUTO_TOPICS


# The steps of `fit_transform` and `transform`, for the package's own estimators, which
# need the values between them.


def fit_distinct_rows(
    encoder: TableEncoder,
    X: Any,
    prices: np.ndarray | None,
    weight: np.ndarray | None,
    drops_leaks: bool = True,
    groups: np.ndarray | None = None,
) -> EncodedRows:
    """Fit `encoder`. The result is the same for any order of the rows."""
    return encoder._fit(
        X, prices, weight, any_order=True, drops_leaks=drops_leaks, groups=groups
    )


def encoder_values(encoder: TableEncoder, X: Any) -> np.ndarray:
    """Read a checked table as floats, with its own columns first."""
    values = read_values(encoder._schema_, split_columns(X), encoder._word_models_)
    encoder._clear_zero_places(values)
    if encoder._place_unit_ is not None:
        places = values[:, coordinate_values(encoder)]
        check_unit_of_places(places, encoder._place_unit_, encoder.coordinates_)
    return values


def encoder_features(
    encoder: TableEncoder, values: np.ndarray, withheld: Sequence[int] = ()
) -> np.ndarray:
    """Return the features. No gap is filled from the columns `withheld`."""
    features = make_features(encoder._features_, values)
    missing = missing_cells(encoder._schema_, values)
    if missing.any():
        warn_of_empty_rows(missing, encoder._telling_columns_, column_names(encoder))
        if encoder._imputer_ is not None:
            encoder._imputer_.fill(features, values, missing, withheld)
    return features


def coordinate_values(encoder: TableEncoder) -> list[int]:
    """Return where the two coordinates are among the values, if there are any."""
    names = [schema["name"] for schema in encoder._schema_]
    pair = [names.index(name) for name in encoder.coordinates_ or ()]
    if pair and pair[0] == pair[1]:
        return [pair[0], second_values(encoder._schema_)[pair[0]]]
    return pair


def encoder_ages(encoder: TableEncoder, values: np.ndarray) -> np.ndarray:
    """Return the features of the kind "age" alone."""
    return make_features([f for f in encoder._features_ if f["kind"] == "age"], values)


def value_columns(encoder: TableEncoder) -> np.ndarray:
    """Return, for each of `encoder_values`, the column that it was read from."""
    columns = [*range(len(encoder._schema_)), *second_values(encoder._schema_)]
    for j, model in sorted(encoder._word_models_.items()):
        columns += [j] * len(model["centre"])
    return np.array(columns)


def column_schema(encoder: TableEncoder, column: int) -> ColumnSchema:
    return encoder._schema_[column]


def has_imputer(encoder: TableEncoder) -> bool:
    return encoder._imputer_ is not None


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
