"""How a home differs from those that the model was trained on.

Its novelty is its squared Mahalanobis distance from them, over the 99th percentile of
theirs.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import Ridge

from skhouse._core import HomeReader, Homes
from skhouse._utils import record
from skhouse.comparables._column_roles import ColumnRoles

_SAMPLE_ROWS = 5000
_PROBE_ROWS, _SLOPE_ROWS = 200, 2000
_RIDGE = 0.1  # Keeps a rare flag from making every home that has it look alien.
_COMMON_SHARE = 0.05  # Gaps or unseen labels in more of the sales are nothing unusual.
_RANGE_MARGIN = 0.4  # Scaled features level off half a unit past the training range.


class Anomalies(NamedTuple):
    novelty: np.ndarray
    out_of_range: np.ndarray  # (n_homes, n_columns), like the next two.
    missing: np.ndarray
    unseen: np.ndarray
    size_gain: np.ndarray | float  # What the value owes to sizes past the largest.


@record
class TrainingProfile:
    """What the training homes are like."""

    home_features: np.ndarray  # Those that describe the home, not its place or date.
    centre: np.ndarray
    whitening: np.ndarray  # Scaled so that 1 sale in 100 has a novelty above 1.
    low: np.ndarray
    high: np.ndarray
    gap_errors: np.ndarray  # Per column, the error that an unusual gap in it causes.
    has_rare_levels: np.ndarray  # Per column: an unseen level is nothing unusual.
    size_columns: np.ndarray  # The column of each of `Homes.size_gains`.
    slopes: np.ndarray  # Of the value in each feature, by a linear fit.

    def anomalies(self, roles: ColumnRoles, homes: Homes) -> Anomalies:
        features = homes.all_features[:, self.home_features]
        novelty = (((features - self.centre) @ self.whitening) ** 2).sum(axis=1)
        rows, places = np.nonzero(
            (features > self.high + _RANGE_MARGIN)
            | (features < self.low - _RANGE_MARGIN)
        )
        missing = roles.missing_cells(homes.values)
        out_of_range = np.zeros_like(missing)
        out_of_range[rows, roles.feature_columns[self.home_features[places]]] = True
        if homes.size_gains is not None:
            out_of_range[:, self.size_columns] |= homes.size_gains > 0
        unseen = roles.unseen_cells(homes.values) & ~self.has_rare_levels
        return Anomalies(novelty, out_of_range, missing, unseen, homes.size_gain)


def fit_profile(
    roles: ColumnRoles,
    homes: Homes,
    reader: HomeReader,
    predict: Callable[[np.ndarray], np.ndarray],
) -> TrainingProfile:
    """Learn from shuffled homes; `predict` is a quick stand-in for the model."""
    date_column = reader.date_column
    elsewhere = [-1, date_column, *roles.coordinates]
    of_home = [column not in elsewhere for column in roles.feature_columns]
    home_features = np.flatnonzero(of_home & ~roles.is_effect)
    features = homes.all_features[:, home_features]
    centre = features[:_SAMPLE_ROWS].mean(axis=0)
    sample = features[:_SAMPLE_ROWS] - centre
    covariance = sample.T @ sample / len(sample) + _RIDGE * np.eye(len(centre))
    whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
    usual = np.quantile(((sample @ whitening) ** 2).sum(axis=1), 0.99)

    def value(features: np.ndarray) -> np.ndarray:
        if (effects := reader.monotone) is None:
            return predict(features)
        return predict(effects.free(features)) + effects.total(features)

    values, probe = homes.values[:_SAMPLE_ROWS], homes.all_features[:_PROBE_ROWS]
    gap_errors = _gap_errors(roles, probe, value)
    # Where gaps are common the model has learned what they mean, such as "no garage".
    gap_errors[roles.missing_cells(values).mean(axis=0) > _COMMON_SHARE] = 0
    if date_column is not None:
        gap_errors[date_column] = 0
    return TrainingProfile(
        home_features=home_features,
        centre=centre,
        whitening=whitening / np.sqrt(max(usual, 1)),
        low=features.min(axis=0),
        high=features.max(axis=0),
        gap_errors=gap_errors,
        has_rare_levels=roles.unseen_cells(values).mean(axis=0) > _COMMON_SHARE,
        size_columns=reader.size_columns,
        slopes=_linear_slopes(homes.all_features[:_SLOPE_ROWS], value),
    )


def _linear_slopes(
    features: np.ndarray, predict: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    return Ridge(_RIDGE * len(features) / 10).fit(features, predict(features)).coef_


def _gap_errors(
    roles: ColumnRoles,
    features: np.ndarray,
    predict: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:
    """Return, per column, how far values move when it is set to its median of 0."""
    before = predict(features)
    changes = [
        predict(features * (roles.feature_columns != j)) - before
        for j in range(len(roles.names))
    ]
    return np.sqrt(np.mean(np.square(changes), axis=1))
