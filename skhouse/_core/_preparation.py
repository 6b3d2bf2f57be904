"""Prepare a table of sales, once for every regressor and wrapper.

After `encode_sales`, this leaves out absurd prices, scales the features and takes out
the trend and the effects of constrained columns.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from skhouse._core._encoding import EncodedSales, PreparationOptions, encode_sales
from skhouse._core._extrapolation import fit_extrapolation
from skhouse._core._monotone import constraint_signs, fit_monotone_effects
from skhouse._core._qualities import describe_qualities
from skhouse._core._reader import Deflation, HomeReader, Homes
from skhouse._core._target import TargetScale, fit_target_scale
from skhouse._core._trend import Trend, training_period
from skhouse._tables import takes_log, warn_of_left_out
from skhouse.preprocessing import Scaling, fit_scaling, scale

_MIN_SALES_TO_HOLD_OUT = 50
_MIN_WEIGHT_SHARE = 1e-15  # Of the largest. A smaller weight is lost in rounding.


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
    # (Log) price less the market level, with mean 0 and variance 1; then less the
    # effects of any constrained columns.
    target: np.ndarray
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
    weight = np.maximum(weight, _MIN_WEIGHT_SHARE * weight.max() * (weight > 0))
    in_logs = takes_log(options.log_target, prices[weight > 0])
    scales = options.scales_and_clips and options.encoder != "passthrough"
    encoded = encode_sales(X, names, prices, weight, options)
    reader = encoded.reader
    signs = constraint_signs(
        options.monotonic_cst, reader.column_kinds, reader.coordinate_columns
    )
    finds_worths = in_logs and options.are_homes
    qualities = describe_qualities(
        X, prices, weight, encoded, finds_worths=finds_worths
    )

    homes, weight = encoded.homes, encoded.weight
    robust_weight = options.robust_weights(homes, prices[encoded.row], weight)
    origin, kept = _origin(X, encoded, prices, robust_weight), robust_weight > 0
    warn_of_left_out(len(origin.ignored_rows), np.count_nonzero(encoded.sale >= 0))
    if not kept.all():
        homes, weight = homes.take(kept), weight[kept] / weight[kept].mean()

    scaling, features = _scaled(homes.features, scales)
    for_trend = features
    if qualities.elasticities:
        own = qualities.sales
        _, for_trend = _scaled(own.homes.features[own.sale[origin.row]], scales)
    target_scale, target = fit_target_scale(
        origin.price,
        weight,
        homes,
        for_trend[:, qualities.is_quality & (homes.days is not None)],
        in_logs=in_logs,
        clips=scales,
        constrained=list(signs),
    )

    reader = replace(reader, time_columns=qualities.time_columns)
    if (trend := target_scale.trend) is not None:
        reader = replace(reader, period=training_period(trend))
        if qualities.elasticities:
            reader, homes = _deflated(reader, homes, trend, qualities.elasticities)
            scaling, features = _scaled(homes.features, scales)
    reader = replace(reader, scaling=scaling)
    feature_signs = np.array([signs.get(j, 0) for j in reader.feature_columns])
    kinds = reader.feature_kinds
    # A later year of building is a lower age.
    feature_signs *= np.select([kinds == "value", kinds == "age"], [1, -1])
    if scaling is not None:
        is_number = (kinds == "value") & (feature_signs >= 0)
        is_number &= ~np.isin(reader.feature_columns, reader.coordinate_columns)
        sizes = fit_extrapolation(
            homes.features, features, scaling, is_number, target, target_scale.log_std
        )
        reader = replace(reader, extrapolation=sizes)
    homes = homes._replace(features=features)
    if feature_signs.any():
        effects = fit_monotone_effects(features, feature_signs, target, weight)
        reader, homes = replace(reader, monotone=effects), homes.constrained(effects)
        target = target - homes.monotone_effect
    return Sales(homes, target, weight, reader, target_scale, origin)


def _scaled(features: np.ndarray, scales: bool) -> tuple[Scaling | None, np.ndarray]:
    if not scales:
        return None, features
    scaling = fit_scaling(features)
    return scaling, scale(scaling, features)


def _deflated(
    reader: HomeReader, homes: Homes, trend: Trend, elasticities: dict[int, float]
) -> tuple[HomeReader, Homes]:
    """Restate the columns of `elasticities` at the market's mean level."""
    assert homes.days is not None
    columns = reader.feature_columns
    is_worth = np.isin(columns, list(elasticities)) & (reader.feature_kinds == "value")
    powers = np.array([elasticities[j] for j in columns[is_worth]])
    deflation = Deflation(trend, np.flatnonzero(is_worth), powers)
    features = homes.features.copy()
    features[:, is_worth] *= deflation.factors(homes.days)
    return replace(reader, deflation=deflation), homes._replace(features=features)


def _origin(
    X: Any, encoded: EncodedSales, prices: np.ndarray, robust_weight: np.ndarray
) -> Origin:
    kept = robust_weight > 0
    renumbered = np.where(kept, kept.cumsum() - 1, -1)
    sale = np.where(encoded.sale < 0, -1, renumbered[encoded.sale])
    ignored_rows = np.flatnonzero((sale < 0) & (encoded.sale >= 0))
    row = encoded.row[kept]
    return Origin(X, row, sale, ignored_rows, prices[row], robust_weight[kept])
