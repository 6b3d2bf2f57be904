"""Prepare a table of sales, once for every regressor, index and wrapper.

`encode_sales` merges equal rows and turns the columns into features. `prepare_sales`
goes on to leave out absurd prices, scale the features and take out the trend.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from skhouse._core._reader import HomeReader, Homes
from skhouse._core._target import TargetScale, fit_target_scale
from skhouse._core._trend import training_period, without_stray_dates
from skhouse._tables import (
    choose_sale_date,
    distinct_rows,
    is_frame,
    plausible_sales,
    read_numbers,
    takes_log,
)
from skhouse.preprocessing import (
    TableEncoder,
    fit_distinct_rows,
    fit_scaling,
    new_encoder,
    scale,
)

_MIN_SALES_TO_HOLD_OUT = 50


def plausible_price_weights(
    homes: Homes, prices: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """Return 0 for a token or absurd price, and 1 for any other."""
    return plausible_sales(prices).astype(float)


class PreparationOptions(NamedTuple):
    """How to prepare sales. The first three are a regressor's parameters."""

    encoder: TableEncoder | str | None = None
    log_target: bool | str = "auto"
    date: str | int | None = "auto"
    # Scale the features, and level off both them and the output past their range.
    scales_and_clips: bool = True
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
    reader, homes, weight = encoded.reader, encoded.homes, encoded.weight

    robust_weight = options.robust_weights(homes, prices[encoded.row], weight)
    kept = robust_weight > 0
    if not kept.all():
        homes, weight = homes.take(kept), weight[kept] / weight[kept].mean()
    origin = _origin(X, encoded, prices, robust_weight)

    scaling = None
    if options.scales_and_clips and options.encoder != "passthrough":
        scaling = fit_scaling(homes.features)
        homes = homes._replace(features=scale(scaling, homes.features))
    target_scale, target = fit_target_scale(
        origin.price,
        weight,
        homes.days,
        homes.features,
        reader.feature_columns == reader.date_column,
        in_logs=in_logs,
        clips=scaling is not None,
    )
    trend = target_scale.trend
    period = None if trend is None else training_period(trend)
    reader = replace(reader, period=period, scaling=scaling)
    return Sales(homes, target, weight, reader, target_scale, origin)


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
        _, rows, values, features = fit_distinct_rows(encoder, X, prices, weight)
        date = choose_sale_date(options.date, encoder.column_kinds_)
    date_column = None if date is None else names.index(date)
    reader = HomeReader(names, encoder, allows_gaps, date_column)

    days = reader.days(values)
    homes = Homes(features, values, None if days is None else without_stray_dates(days))
    sale = np.full(len(X), -1)
    sale[counted] = rows.inverse
    row = np.flatnonzero(counted)[rows.first]
    return EncodedSales(reader, homes, rows.weight, row, sale)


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
