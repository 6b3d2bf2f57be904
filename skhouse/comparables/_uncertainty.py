"""How sure a value is, by normalised split conformal prediction (Lei and others, 2018).

A rough standard deviation is worked out for each value. On held-out sales, a score is
the size of the error over that. An interval is the rough deviation times a quantile of
the scores, joined in quadrature with the market's own uncertainty.
"""

import math

import numpy as np
from scipy.special import ndtri

from skhouse._utils import record
from skhouse.comparables._anomalies import Anomalies, TrainingProfile
from skhouse.comparables._ensemble import BaseEstimate
from skhouse.comparables._kriging import Valuation

_REMOTE_DISTANCE = 4  # In the projection's unit. It adds half the kriging variance.
_MAX_EXCESS_NOVELTY = 3
_SIZE_GAIN_ERROR = 0.5  # As a share of what a size past the largest adds.
_LOCAL_DRIFT = 0.15  # The variance that districts gain per root month, as a share.
_MAX_DRIFT_MONTHS = 120
_REMOTE_QUANTILE = 0.995
_MIN_REMOTE_DISTANCE = 2.0


@record
class Calibration:
    """How the model fared on sales that it had not learned from."""

    scores: np.ndarray  # The size of each error over its `rough_std`, sorted.
    rmse: float
    max_remoteness: float  # A home farther from any sale is flagged.

    def half_width(
        self, std: np.ndarray, market_std: np.ndarray, confidence: float
    ) -> np.ndarray:
        rank = math.ceil((len(self.scores) + 1) * confidence - 1e-9)
        factor = self.scores[max(rank, 1) - 1]
        return np.hypot(factor * std, ndtri(0.5 + confidence / 2) * market_std)

    def total_std(self, std: np.ndarray, market_std: np.ndarray) -> np.ndarray:
        return np.hypot(np.sqrt(np.mean(self.scores**2)) * std, market_std)


def calibrate(
    errors: np.ndarray, std: np.ndarray, remoteness: np.ndarray
) -> Calibration:
    if errors.size == 0:
        return Calibration(scores=errors, rmse=0.0, max_remoteness=np.inf)
    remote = float(np.quantile(remoteness, _REMOTE_QUANTILE))
    return Calibration(
        scores=np.sort(np.abs(errors) / std),
        rmse=float(np.sqrt(np.mean(errors**2))),
        max_remoteness=max(_MIN_REMOTE_DISTANCE, remote),
    )


def rough_std(
    profile: TrainingProfile,
    anomalies: Anomalies,
    estimate: BaseEstimate,
    valuation: Valuation,
) -> np.ndarray:
    """Return a guess at each value's standard deviation, which calibration rescales.

    The kriging variance grows for remote and unusual homes. To it come the comparables'
    disagreement with the base models, and the errors of gaps and of extrapolating.
    """
    remote = 1 - 1 / (1 + (valuation.remoteness / _REMOTE_DISTANCE) ** 2)
    unusual = np.clip(anomalies.novelty - 1, 0, _MAX_EXCESS_NOVELTY)
    unusual += anomalies.out_of_range.any(axis=1)
    disagreement = (valuation.value - estimate.fallback) ** 2
    gaps = (anomalies.missing | anomalies.unseen) @ profile.gap_errors**2
    return np.sqrt(
        valuation.variance * (1 + remote + unusual / 2)
        + disagreement / 2
        + gaps
        + (_SIZE_GAIN_ERROR * anomalies.size_gain) ** 2
    )


def local_drift_factor(months: np.ndarray) -> np.ndarray:
    """Return the factor on a home's own deviation: districts leave the market too."""
    return np.sqrt(1 + _LOCAL_DRIFT * np.sqrt(np.minimum(months, _MAX_DRIFT_MONTHS)))


def n_scores_needed(confidence: float) -> int:
    return math.ceil(confidence / (1 - confidence) - 1e-9)
