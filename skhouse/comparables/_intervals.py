"""A value and its interval, in money."""

import numpy as np

from skhouse.comparables._appraiser import Appraisal, Appraiser
from skhouse.comparables._fitting import MAX_HELD_OUT
from skhouse.comparables._uncertainty import local_drift_factor, n_scores_needed


def value_intervals(
    appraiser: Appraiser, appraisal: Appraisal, confidence: float
) -> dict[str, np.ndarray]:
    """Return each home's "value", "low", "high" and "fsd"."""
    _check_calibrated(appraiser, confidence)
    scale, market, days = appraiser.target_scale, appraiser.market, appraisal.days
    value = scale.exp(appraiser.log_values(appraisal.valuation, days))
    months = np.abs(market.months_outside(days))
    std = scale.std * appraisal.rough_std * local_drift_factor(months)
    market_std = market.level_std(days, value)
    width = appraiser.calibration.half_width(std, market_std, confidence)
    fsd = appraiser.calibration.total_std(std, market_std)
    if scale.in_logs:
        low, high = value / np.exp(width), value * np.exp(width)
    else:
        with np.errstate(divide="ignore", invalid="ignore"):
            low, high, fsd = value - width, value + width, fsd / np.abs(value)
    return {"value": value, "low": low, "high": high, "fsd": fsd}


def _check_calibrated(appraiser: Appraiser, confidence: float) -> None:
    held_out, needed = len(appraiser.calibration.scores), n_scores_needed(confidence)
    if held_out < needed:
        n_members = appraiser.ensemble.n_members
        raise ValueError(
            f"A confidence of {confidence:g} needs {needed:,} held-out sales, but "
            f"the model has {held_out:,}. Each of its n_members={n_members} holds "
            f"out a tenth of the sales, up to {MAX_HELD_OUT:,}: fit on at least "
            f"{10 * -(-needed // n_members):,} sales, or ask for less confidence."
        )
