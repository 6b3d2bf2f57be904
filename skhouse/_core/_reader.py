"""From a table of homes to the arrays that a model takes."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from skhouse._core._trend import clip_to_period
from skhouse._tables import read_numbers, take_rows
from skhouse._utils import record
from skhouse.preprocessing import (
    Scaling,
    TableEncoder,
    encoder_features,
    encoder_values,
    scale,
)

_BLOCK_CELLS = 2**22  # In one array of a block of homes: 32 MB.
_MIN_CELLS_PER_HOME = 16


class Homes(NamedTuple):
    """Rows of a table, ready for a model."""

    features: np.ndarray  # Encoded, scaled and finite: (n, n_features).
    values: np.ndarray  # The table's columns as read, unscaled; categories as levels.
    days: np.ndarray | None  # The sale date in days since 1970, if there is one.

    def take(self, rows: np.ndarray | slice) -> "Homes":
        days = None if self.days is None else self.days[rows]
        return Homes(self.features[rows], self.values[rows], days)

    def blocks(self, size: int) -> Iterator["Homes"]:
        size = max(size, 1)
        return (self.take(slice(i, i + size)) for i in range(0, len(self.values), size))

    @staticmethod
    def concatenate(blocks: list["Homes"]) -> "Homes":
        features, values, days = zip(*blocks, strict=True)
        all_days = None if days[0] is None else np.concatenate(days)
        return Homes(np.vstack(features), np.vstack(values), all_days)


@record
class HomeReader:
    """Reads new homes as the training sales were read."""

    column_names: list[str]
    encoder: TableEncoder | None  # Without one, each column is a feature as it is.
    allows_gaps: bool
    date_column: int | None
    period: tuple[float, float] | None = None  # The dates that the model has seen.
    scaling: Scaling | None = None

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
    def feature_kinds(self) -> np.ndarray:
        if self.encoder is None:
            return np.full(len(self.column_names), "value", dtype=object)
        return self.encoder.feature_kinds_

    @property
    def coordinate_columns(self) -> list[int]:
        names = None if self.encoder is None else self.encoder.coordinates_
        return [self.column_names.index(name) for name in names or ()]

    def read(
        self,
        X: Any,
        cells_per_home: int = 0,
        fill_gaps: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> Iterator[Homes]:
        """Yield the rows of a checked table, in blocks that are small in memory.

        `cells_per_home` is the width of the caller's widest array, if that is wider
        than the features. `fill_gaps` maps the values to those to make features of.
        """
        widths = len(self.column_names), len(self.feature_columns), cells_per_home
        step = max(1, _BLOCK_CELLS // max(*widths, _MIN_CELLS_PER_HOME))
        for start in range(0, len(X), step):
            block = X if len(X) <= step else take_rows(X, slice(start, start + step))
            values = self.values(block)
            features = self.encode(values if fill_gaps is None else fill_gaps(values))
            if self.scaling is not None:
                features = scale(self.scaling, features)
            yield Homes(features, values, self.days(values))

    def values(self, X: Any) -> np.ndarray:
        if self.encoder is None:
            return read_numbers(X, self.column_names, self.allows_gaps)
        return encoder_values(self.encoder, X)

    def encode(self, values: np.ndarray) -> np.ndarray:
        """Return the features, not yet scaled."""
        if self.encoder is None:
            return values
        if self.period is not None:
            values = values.copy(order="K")
            days = values[:, self.date_column]
            days[:] = clip_to_period(days, self.period)
        return encoder_features(self.encoder, values)

    def days(self, values: np.ndarray) -> np.ndarray | None:
        return None if self.date_column is None else values[:, self.date_column]
