"""The first half of preparing sales: merge the rows of each sale, and encode them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from skhouse._core._reader import HomeReader, Homes
from skhouse._core._trend import without_stray_dates
from skhouse._tables import (
    choose_sale_date,
    column_cells,
    column_position,
    distinct_rows,
    identifier_keys,
    is_frame,
    plausible_sales,
    read_numbers,
)
from skhouse.preprocessing import (
    TableEncoder,
    fit_distinct_rows,
    fit_imputer,
    never_all_missing,
    new_encoder,
)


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
    monotonic_cst: Any = None
    parcel: str | int | None = None  # The column that identifies a home.


class EncodedSales(NamedTuple):
    """A table's distinct sales, in an order that depends on their content alone."""

    reader: HomeReader
    homes: Homes  # Unscaled.
    weight: np.ndarray  # Positive, with mean 1.
    row: np.ndarray  # Where each sale first stands in the table.
    sale: np.ndarray  # Which sale each row is; -1 for a row with no weight.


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
        parcels = None
        if options.parcel is not None:
            j = column_position(options.parcel, names, "parcel")
            encoder.kinds = (encoder.kinds or {}) | {j: "ignored"}
            parcels = identifier_keys(names[j], column_cells(X, j))
        _, rows, values, features = fit_distinct_rows(
            encoder, X, prices, weight, options.are_homes, parcels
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
        if options.parcel is not None:
            raise ValueError('encoder="passthrough" cannot set the parcel aside.')
        return None
    is_numeric = not is_frame(X) and X.dtype.kind in "biuf"
    if encoder is None and is_numeric and not names_a_date and options.parcel is None:
        return None
    return new_encoder(encoder, date, names)
