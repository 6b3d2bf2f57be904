"""Prepare a table of sales, once for every regressor, index and wrapper.

`encode_sales` merges equal rows and turns the columns into features. `prepare_sales`
goes on to leave out absurd prices, scale the features and take out the trend.
"""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from skhouse._core._extrapolation import fit_extrapolation
from skhouse._core._market_columns import find_market_columns
from skhouse._core._reader import Deflation, HomeReader, Homes
from skhouse._core._target import TargetScale, fit_target_scale
from skhouse._core._trend import Trend, training_period, without_stray_dates
from skhouse._tables import (
    choose_sale_date,
    distinct_rows,
    is_frame,
    plausible_sales,
    read_numbers,
    takes_log,
    warn_of_left_out,
)
from skhouse.preprocessing import (
    TableEncoder,
    fit_distinct_rows,
    fit_imputer,
    fit_scaling,
    never_all_missing,
    new_encoder,
    scale,
)

_MIN_SALES_TO_HOLD_OUT = 50


def plausible_price_weights(
    homes: Homes, prices: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """Return 0 for a token or absurd price, and 1 for any other."""
    return plausible_sales(prices, homes.values).astype(float)


class PreparationOptions(NamedTuple):
    """How to prepare sales. The first three are a regressor's parameters."""

    encoder: TableEncoder | str | None = None
    log_target: bool | str = "auto"
    date: str | int | None = "auto"
    # Scale the features, and level off both them and the output past their range.
    scales_and_clips: bool = True
    # The drivers of an index may follow it as closely as they like.
    are_homes: bool = True
    # Takes unscaled homes, prices and weights. A robust weight of 0 excludes a sale.
    robust_weights: Callable[[Homes, np.ndarray, np.ndarray], np.ndarray] = (
        plausible_price_weights
    )


class EncodedSales(NamedTuple):
    """A table's distinct sales, in an order that depends on their content alone."""

    reader: HomeReader
    homes: Homes  # Unscaled.
    weight: np.ndarray  # Positive, with mean 1.
    row: np.ndarray  # Where each sale first stands in the table.
    sale: np.ndarray  # Which sale each row is; -1 for a row with no weight.


class Qualities(NamedTuple):
    """The features by which to compare homes across time."""

    sales: EncodedSales  # Without the columns of `elasticities`.
    is_quality: np.ndarray  # Marks those of its features that do not restate the date.
    elasticities: dict[int, float]  # To the market, of each column that is a worth.


class Origin(NamedTuple):
    """What ties the training sales to the table that they came in."""

    table: Any
    row: np.ndarray  # Where each sale first stands in it.
    sale: np.ndarray  # Which sale each row is; -1 for one that was left out.
    ignored_rows: np.ndarray  # Those that were left out for their price.
    price: np.ndarray  # Per sale, like the next.
    robust_weight: np.ndarray  # Above 0 and up to 1.


class Sales(NamedTuple):
    """Distinct training sales, in an order that depends on their content alone."""

    homes: Homes
    target: np.ndarray  # (Log) price less the market level; mean 0, variance 1.
    weight: np.ndarray  # Positive, with mean 1.
    reader: HomeReader  # Reads new homes as `homes` were read.
    target_scale: TargetScale  # Turns a predicted target into a price.
    origin: Origin

    def n_held_out(self, fraction: float) -> int:
        """Return how many to validate on: none if there are too few to spare."""
        n = len(self.target)
        return min(math.ceil(fraction * n), n - 1) if n >= _MIN_SALES_TO_HOLD_OUT else 0


def prepare_sales(
    X: Any,
    names: list[str],
    prices: np.ndarray,
    weight: np.ndarray,
    options: PreparationOptions,
) -> Sales:
    """Turn a checked table, with its prices and weights, into what a model learns."""
    in_logs = takes_log(options.log_target, prices[weight > 0])
    encoded = encode_sales(X, names, prices, weight, options)
    robust_weight = options.robust_weights(
        encoded.homes, prices[encoded.row], encoded.weight
    )
    origin, kept = _origin(X, encoded, prices, robust_weight), robust_weight > 0
    warn_of_left_out(len(origin.ignored_rows), np.count_nonzero(weight))
    homes = encoded.homes if kept.all() else encoded.homes.take(kept)
    sale_weight = encoded.weight[kept] / encoded.weight[kept].mean()
    scales = options.scales_and_clips and options.encoder != "passthrough"

    scaling = fit_scaling(homes.features) if scales else None
    features = homes.features if scaling is None else scale(scaling, homes.features)
    qualities = describe_qualities(
        X, prices, weight, encoded, in_logs and options.are_homes
    )
    trend_features = features
    if qualities.elasticities:
        trend_features = qualities.sales.homes.features[
            qualities.sales.sale[origin.row]
        ]
        trend_features = scale(fit_scaling(trend_features), trend_features)
    target_scale, target = fit_target_scale(
        origin.price,
        sale_weight,
        homes,
        trend_features[:, qualities.is_quality if homes.days is not None else []],
        in_logs=in_logs,
        clips=scales,
    )

    reader, unscaled = replace(encoded.reader, scaling=scaling), homes.features
    if (trend := target_scale.trend) is not None:
        reader = replace(reader, period=training_period(trend))
        if qualities.elasticities and homes.days is not None:
            deflation = _deflation(reader, trend, qualities.elasticities)
            unscaled = unscaled.copy()
            unscaled[:, deflation.features] *= deflation.factors(homes.days)
            scaling = fit_scaling(unscaled) if scales else None
            features = unscaled if scaling is None else scale(scaling, unscaled)
            reader = replace(reader, scaling=scaling, deflation=deflation)
    if scaling is not None:
        is_number = reader.feature_kinds == "value"
        is_number &= ~np.isin(reader.feature_columns, reader.coordinate_columns)
        unit = target_scale.std / (1 if in_logs else abs(target_scale.mean) or 1)
        sizes = fit_extrapolation(unscaled, features, scaling, is_number, target, unit)
        reader = replace(reader, extrapolation=sizes)
    homes = homes._replace(features=features)
    return Sales(homes, target, sale_weight, reader, target_scale, origin)


def describe_qualities(
    X: Any,
    prices: np.ndarray,
    weight: np.ndarray,
    sales: EncodedSales,
    finds_worths: bool = True,
) -> Qualities:
    """Set aside, of encoded `sales`, all that would take from a trend or an index."""
    reader = sales.reader
    of_time, elasticities = find_market_columns(reader, sales.homes, prices[sales.row])
    if not finds_worths:
        elasticities = {}
    if elasticities and reader.encoder is not None:
        # Beside an asking price, the effects of places and categories are next to none.
        kinds = reader.column_kinds.values()
        ignored = [j for j, kind in enumerate(kinds) if kind == "ignored"]
        encoder = clone(reader.encoder)
        encoder.kinds = (encoder.kinds or {}) | dict.fromkeys(
            [*ignored, *elasticities], "ignored"
        )
        options = PreparationOptions(encoder, date=reader.date_column)
        with warnings.catch_warnings(
            action="ignore", category=UserWarning
        ):  # Given once.
            sales = encode_sales(X, reader.column_names, prices, weight, options)
    is_quality = ~np.isin(sales.reader.feature_columns, of_time)
    return Qualities(sales, is_quality, elasticities)


def _deflation(
    reader: HomeReader, trend: Trend, elasticities: dict[int, float]
) -> Deflation:
    columns = reader.feature_columns
    features = np.flatnonzero(
        np.isin(columns, list(elasticities)) & (reader.feature_kinds == "value")
    )
    return Deflation(
        trend, features, np.array([elasticities[j] for j in columns[features]])
    )


def encode_sales(
    X: Any,
    names: list[str],
    prices: np.ndarray,
    weight: np.ndarray,
    options: PreparationOptions,
) -> EncodedSales:
    """Merge the equal rows among those with any weight, and encode them."""
    encoder, counted = _choose_encoder(X, names, options), weight > 0
    allows_gaps, date = options.encoder != "passthrough", None
    if encoder is None:
        values = read_numbers(X, names, allows_gaps)[counted]
        rows = distinct_rows(values, prices[counted], weight[counted])
        features = values = values[rows.first]
    else:
        _, rows, values, features = fit_distinct_rows(
            encoder, X, prices, weight, options.are_homes
        )
        date = choose_sale_date(options.date, encoder.column_kinds_)
    date_column = None if date is None else names.index(date)
    reader = HomeReader(names, encoder, allows_gaps, date_column)
    if encoder is None and allows_gaps:
        reader = _with_imputer(reader, values)
        features = reader.encode(values)

    days = reader.days(values)
    homes = Homes(features, values, None if days is None else without_stray_dates(days))
    sale = np.full(len(X), -1)
    sale[counted] = rows.inverse
    row = np.flatnonzero(counted)[rows.first]
    return EncodedSales(reader, homes, rows.weight, row, sale)


def _with_imputer(reader: HomeReader, values: np.ndarray) -> HomeReader:
    missing, columns = np.isnan(values), reader.feature_columns
    imputer = fit_imputer(values, columns, reader.feature_kinds, values, missing)
    telling = never_all_missing(missing, columns.tolist())
    return replace(reader, imputer=imputer, telling_columns=telling)


def _choose_encoder(
    X: Any, names: list[str], options: PreparationOptions
) -> TableEncoder | None:
    """Return an unfitted encoder, or None where the table is taken as numbers."""
    encoder, date = options.encoder, options.date
    names_a_date = date not in ("auto", None)
    if isinstance(encoder, str):
        if names_a_date:
            raise ValueError(f'encoder="passthrough" cannot read the date in {date!r}.')
        return None
    is_numeric = not is_frame(X) and X.dtype.kind in "biuf"
    if encoder is None and is_numeric and not names_a_date:
        return None
    return new_encoder(encoder, date, names)


def _origin(
    X: Any, encoded: EncodedSales, prices: np.ndarray, robust_weight: np.ndarray
) -> Origin:
    kept = robust_weight > 0
    renumbered = np.where(kept, kept.cumsum() - 1, -1)
    sale = np.where(encoded.sale < 0, -1, renumbered[encoded.sale])
    ignored_rows = np.flatnonzero((sale < 0) & (encoded.sale >= 0))
    row = encoded.row[kept]
    return Origin(X, row, sale, ignored_rows, prices[row], robust_weight[kept])
