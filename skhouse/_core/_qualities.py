"""The features by which a trend or an index compares homes across time."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from skhouse._core._encoding import EncodedSales, PreparationOptions, encode_sales
from skhouse._core._market_columns import find_market_columns


class Qualities(NamedTuple):
    sales: EncodedSales  # Without the columns of `elasticities`.
    is_quality: np.ndarray  # Marks those of its features that do not restate the date.
    elasticities: dict[int, float]  # To the market, of each column that is a worth.
    time_columns: list[int]  # The date, and the columns that restate it.


def describe_qualities(
    X: Any,
    prices: np.ndarray,
    weight: np.ndarray,
    sales: EncodedSales,
    *,
    finds_worths: bool = True,
) -> Qualities:
    """Set aside, of encoded `sales`, all that would take from a trend or an index."""
    reader = sales.reader
    of_time, elasticities = find_market_columns(reader, sales.homes, prices[sales.row])
    if not finds_worths:
        elasticities = {}
    if elasticities and reader.encoder is not None:
        # Beside an asking price, the effects of places and categories are next to none.
        # So they are learned again without it.
        kinds = dict(enumerate(reader.column_kinds.values()))
        ignored = [j for j in kinds if kinds[j] == "ignored" or j in elasticities]
        encoder = clone(reader.encoder)
        encoder.kinds = (encoder.kinds or {}) | dict.fromkeys(ignored, "ignored")
        options = PreparationOptions(encoder, date=reader.date_column)
        # The first encoding has given any warning.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            sales = encode_sales(X, reader.column_names, prices, weight, options)
    is_quality = ~np.isin(sales.reader.feature_columns, of_time)
    return Qualities(sales, is_quality, elasticities, of_time)
