"""From a table of homes to the arrays that a model takes."""

from collections.abc import Callable, Iterator
from dataclasses import field
from typing import Any, NamedTuple

import numpy as np

from skhouse._core._extrapolation import Extrapolation
from skhouse._core._monotone import MonotoneEffects
from skhouse._core._trend import Trend, clip_to_period, market_level
from skhouse._tables import read_numbers, take_rows
from skhouse._utils import record
from skhouse.preprocessing import (
    AGE_RANGE,
    Imputer,
    Scaling,
    TableEncoder,
    encoder_ages,
    encoder_features,
    encoder_values,
    has_imputer,
    scale,
    scale_slope,
    value_columns,
    warn_of_empty_rows,
)

_BLOCK_CELLS = 2**22  # In one array of a block of homes: 32 MB.
_MIN_CELLS_PER_HOME = 16


class Homes(NamedTuple):
    """Rows of a table, ready for a model."""

    features: np.ndarray  # Encoded, scaled and finite: (n, n_features).
    values: np.ndarray  # The table's columns as read, unscaled; categories as levels.
    days: np.ndarray | None  # The sale date in days since 1970, if there is one.
    # What each size past the largest sale's adds to the target: (n, n_sizes).
    size_gains: np.ndarray | None = None
    # With constrained columns, `features` has 0 for them. These are the features in
    # full, and what those columns add to the target.
    full_features: np.ndarray | None = None
    monotone_effects: np.ndarray | None = None

    @property
    def all_features(self) -> np.ndarray:
        return self.features if self.full_features is None else self.full_features

    @property
    def monotone_effect(self) -> np.ndarray | float:
        return 0.0 if self.monotone_effects is None else self.monotone_effects

    def constrained(self, effects: MonotoneEffects | None) -> "Homes":
        if effects is None:
            return self
        return self._replace(
            features=effects.free(self.features),
            full_features=self.features,
            monotone_effects=effects.total(self.features),
        )

    @property
    def size_gain(self) -> np.ndarray | float:
        return 0.0 if self.size_gains is None else self.size_gains.sum(axis=1)

    def take(self, rows: np.ndarray | slice) -> "Homes":
        return Homes._make(None if part is None else part[rows] for part in self)

    def blocks(self, size: int) -> Iterator["Homes"]:
        size = max(size, 1)
        return (self.take(slice(i, i + size)) for i in range(0, len(self.values), size))

    @staticmethod
    def concatenate(blocks: list["Homes"]) -> "Homes":
        parts = zip(*blocks, strict=True)
        return Homes._make(None if p[0] is None else np.concatenate(p) for p in parts)


@record
class Deflation:
    """Restates the features that rise with the market at its mean level.

    The target has the trend taken out. An asking price must too, or a model would add
    the market's rise a second time.
    """

    trend: Trend
    features: np.ndarray
    elasticities: np.ndarray

    def factors(self, days: np.ndarray) -> np.ndarray:
        """Return what to multiply each of those features by, per home."""
        return np.exp(-np.outer(market_level(self.trend, days), self.elasticities))


@record
class HomeReader:
    """Reads new homes as the training sales were read."""

    column_names: list[str]
    encoder: TableEncoder | None  # Without one, each column is a feature as it is.
    allows_gaps: bool
    date_column: int | None
    period: tuple[float, float] | None = None  # The dates that the model has seen.
    scaling: Scaling | None = None
    # For a table that has no encoder to do so: what fills its gaps, and the columns
    # that may not all be empty.
    imputer: Imputer | None = None
    telling_columns: list[int] = field(default_factory=list)
    deflation: Deflation | None = None
    extrapolation: Extrapolation | None = None
    monotone: MonotoneEffects | None = None
    time_columns: list[int] = field(default_factory=list)  # They restate the date.

    @property
    def column_kinds(self) -> dict[str, str]:
        if self.encoder is None:
            return dict.fromkeys(self.column_names, "number")
        return self.encoder.column_kinds_

    @property
    def feature_columns(self) -> np.ndarray:
        """For each feature its column, as in `TableEncoder.feature_columns_`."""
        if self.encoder is None:
            return np.arange(len(self.column_names))
        return self.encoder.feature_columns_

    @property
    def value_columns(self) -> np.ndarray:
        """For each column of the values, the table's column that it was read from."""
        if self.encoder is None:
            return np.arange(len(self.column_names))
        return value_columns(self.encoder)

    @property
    def feature_kinds(self) -> np.ndarray:
        if self.encoder is None:
            return np.full(len(self.column_names), "value", dtype=object)
        return self.encoder.feature_kinds_

    @property
    def coordinate_columns(self) -> list[int]:
        names = None if self.encoder is None else self.encoder.coordinates_
        return [self.column_names.index(name) for name in names or ()]

    @property
    def fills_gaps(self) -> bool:
        """Whether a gap is estimated from the other columns, not set to the median."""
        return self.imputer is not None or (
            self.encoder is not None and has_imputer(self.encoder)
        )

    @property
    def constrained_columns(self) -> list[int]:
        if self.monotone is None:
            return []
        return self.feature_columns[self.monotone.features].tolist()

    @property
    def size_columns(self) -> np.ndarray:
        """The column of each of `Homes.size_gains`."""
        if self.extrapolation is None:
            return np.empty(0, dtype=np.intp)
        return self.feature_columns[self.extrapolation.features]

    def read(self, X: Any) -> Iterator[Homes]:
        """Yield the rows of a checked table, in blocks that are small in memory."""
        return (self.homes(self.values(block)) for _, block in self.blocks(X))

    def blocks(self, X: Any, cells_per_home: int = 0) -> Iterator[tuple[slice, Any]]:
        """Yield the rows of each such block, and that part of the table.

        `cells_per_home` is the width of the caller's widest array, if that is wider
        than the features.
        """
        widths = len(self.column_names), len(self.feature_columns), cells_per_home
        step = max(1, _BLOCK_CELLS // max(*widths, _MIN_CELLS_PER_HOME))
        for start in range(0, len(X), step):
            rows = slice(start, start + step)
            yield rows, X if len(X) <= step else take_rows(X, rows)

    def homes(
        self,
        values: np.ndarray,
        fill_gaps: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> Homes:
        """`fill_gaps` maps the values to those to make features of."""
        features = self.encode(values if fill_gaps is None else fill_gaps(values))
        gains = None
        if self.extrapolation is not None:
            gains = self.extrapolation.hold(features)
        if self.scaling is not None:
            features = scale(self.scaling, features)
        homes = Homes(features, values, self.days(values), gains)
        return homes.constrained(self.monotone)

    def values(self, X: Any) -> np.ndarray:
        if self.encoder is None:
            return read_numbers(X, self.column_names, self.allows_gaps)
        return encoder_values(self.encoder, X)

    def encode(self, values: np.ndarray) -> np.ndarray:
        """Return the features, not yet scaled."""
        if self.encoder is None:
            return self._without_gaps(values)
        if self.period is None:
            return encoder_features(self.encoder, values, self.constrained_columns)
        days, values = values[:, self.date_column], values.copy(order="K")
        values[:, self.date_column] = clip_to_period(days, self.period)
        features = encoder_features(self.encoder, values, self.constrained_columns)
        if self.deflation is not None:
            # A gap is filled as of the last sale, however late the home's date.
            is_gap = np.isnan(values[:, self.feature_columns[self.deflation.features]])
            features[:, self.deflation.features] *= np.where(
                is_gap,
                self.deflation.factors(values[:, self.date_column]),
                self.deflation.factors(days),
            )
        if (is_age := self.feature_kinds == "age").any():  # Homes age past the period.
            values[:, self.date_column] = np.nan_to_num(days, nan=self.period[1])
            features[:, is_age] = encoder_ages(self.encoder, values)
        return features

    def value_slopes(self, homes: Homes, slopes: np.ndarray) -> np.ndarray:
        """Turn an output's `slopes` in the features into those in the values."""
        unscaled = self.encode(homes.values)
        slopes = slopes * (
            1 if self.scaling is None else scale_slope(self.scaling, unscaled)
        )
        if (sizes := self.extrapolation) is not None:
            is_held = unscaled[:, sizes.features] > sizes.largest
            slopes[..., sizes.features] *= ~is_held
            slopes[..., sizes.features] += sizes.slopes(unscaled)
        if self.deflation is not None and homes.days is not None:
            slopes[..., self.deflation.features] *= self.deflation.factors(homes.days)
        for age in np.flatnonzero(self.feature_kinds == "age"):
            built = np.argmax(self.feature_columns == self.feature_columns[age])
            is_moving = (unscaled[:, age] > AGE_RANGE[0]) & (
                unscaled[:, age] < AGE_RANGE[1]
            )
            slopes[..., built] -= slopes[..., age] * is_moving
        return slopes

    def _without_gaps(self, values: np.ndarray) -> np.ndarray:
        features, missing = values.copy(order="K"), np.isnan(values)
        if missing.any():
            warn_of_empty_rows(missing, self.telling_columns, self.column_names)
            if self.imputer is not None:
                self.imputer.fill(features, values, missing, self.constrained_columns)
        return features

    def days(self, values: np.ndarray) -> np.ndarray | None:
        return None if self.date_column is None else values[:, self.date_column]
