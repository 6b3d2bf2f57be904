"""Carry a home's value on past the largest home that sold.

Networks and trees level off outside their training range. So a feature that acts as a
size is held at its largest training value, and the target gains

    gain * limit * tanh(log(size / largest) / limit)

The gain is the target's slope in the log of that size among the larger homes. The limit
keeps a slip of 1e9 square feet harmless.
"""

import numpy as np

from skhouse._utils import record
from skhouse.preprocessing import Scaling, scale_slope

_LIMIT = 0.9  # In log size.
_SAMPLE_ROWS = 5000
_MIN_SALES, _MIN_VALUES = 30, 15
_MAX_FEATURES = 500
_RIDGE_PER_SALE = 1e-3
_QUANTILE = 0.9  # Where the slope is taken.
# Of the price in the size. With less it is no size, and with more a year or a grade.
_ELASTICITIES = 0.1, 1.5
_MAX_SLIPS, _SLIP_FACTOR = 3, 4
_MIN_RELATIVE_RANGE = 1.5  # A size's largest value, over its median.


@record
class Extrapolation:
    features: np.ndarray
    largest: np.ndarray
    gains: np.ndarray

    def hold(self, features: np.ndarray) -> np.ndarray:
        """Cap the sizes among unscaled `features`, and return what each one adds."""
        sizes = features[:, self.features]
        features[:, self.features] = np.minimum(sizes, self.largest)
        return self.gains * _LIMIT * np.tanh(self._excess(sizes) / _LIMIT)

    def slopes(self, features: np.ndarray) -> np.ndarray:
        """Return the derivative of what `hold` adds; 0 within the training range."""
        sizes = features[:, self.features]
        fading = 1 - np.tanh(self._excess(sizes) / _LIMIT) ** 2
        slopes = self.gains * fading / np.maximum(sizes, self.largest)
        return slopes * (sizes > self.largest)

    def _excess(self, sizes: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(sizes, self.largest)) - np.log(self.largest)


def fit_extrapolation(
    unscaled: np.ndarray,
    scaled: np.ndarray,
    scaling: Scaling,
    is_number: np.ndarray,
    target: np.ndarray,
    log_price_per_target: float,
) -> Extrapolation:
    """Find the sizes among the features `is_number` of shuffled sales."""
    sample, (n, n_features) = scaled[:_SAMPLE_ROWS], scaled[:_SAMPLE_ROWS].shape
    if n < _MIN_SALES or n_features > _MAX_FEATURES:
        return Extrapolation(np.empty(0, dtype=np.intp), np.empty(0), np.empty(0))
    sample = sample - sample.mean(axis=0)
    ridge = (1 + _RIDGE_PER_SALE * n) * np.eye(n_features)
    slopes = np.linalg.solve(sample.T @ sample + ridge, target[:n] @ sample)

    ordered = np.sort(unscaled[:n], axis=0)
    large, largest = ordered[[int(_QUANTILE * n)]], _largest(unscaled)
    gains = slopes * (scale_slope(scaling, large) * large)[0]
    elasticities = gains * log_price_per_target
    is_size = (
        is_number & (large[0] > 0) & (largest > _MIN_RELATIVE_RANGE * ordered[n // 2])
    )
    is_size &= np.count_nonzero(np.diff(ordered, axis=0), axis=0) >= _MIN_VALUES
    is_size &= (elasticities > _ELASTICITIES[0]) & (elasticities < _ELASTICITIES[1])
    return Extrapolation(np.flatnonzero(is_size), largest[is_size], gains[is_size])


def _largest(features: np.ndarray) -> np.ndarray:
    """Return each feature's largest value, but for a few far above all the others."""
    first = len(features) - _MAX_SLIPS - 1
    top = np.sort(np.partition(features, first, axis=0)[first:], axis=0)
    is_slip = np.logical_or.accumulate(
        (top[1:] > _SLIP_FACTOR * top[:-1]) & (top[:-1] > 0)
    )
    return top[_MAX_SLIPS - is_slip.sum(axis=0), np.arange(top.shape[1])]
