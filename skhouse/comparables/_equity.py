"""Remove price-related bias by stretching the log values about their mean.

The value with the least error leans toward the middle, so cheap homes are valued too
high and dear ones too low. The stretch is the least that brings held-out sales well
inside the accepted ranges of the IAAO, or the nearest to that.
"""

import numpy as np

from skhouse.metrics import price_related_bias, price_related_differential

_MIN_SALES = 50
_STRETCHES = np.linspace(0, 0.5, 101)
_MAX_DEVIATIONS = 3  # Of the target. Farther values move no more than those.
# The lowest PRB and the highest PRD that are accepted, and that are aimed for.
_ACCEPTED, _AIM = (-0.05, 1.03), (-0.02, 1.02)
_MAX_BIAS = 0.03  # No PRD is worth tipping the PRB further the other way.


def equity_shift(values: np.ndarray, stretch: float) -> np.ndarray:
    return stretch * np.clip(values, -_MAX_DEVIATIONS, _MAX_DEVIATIONS)


def choose_stretch(values: np.ndarray, errors: np.ndarray, std: float) -> float:
    """Take held-out values and their errors, in units of `std` in log price."""
    if len(values) < _MIN_SALES or std == 0:
        return 0.0
    prices, chosen = np.exp(std * (values + errors)), 0.0
    for stretch in _STRETCHES.tolist():
        estimates = np.exp(std * (values + equity_shift(values, stretch)))
        bias = price_related_bias(prices, estimates)
        if bias > _MAX_BIAS:
            break
        lowest, highest = _AIM if stretch else _ACCEPTED
        chosen = stretch
        if bias >= lowest and price_related_differential(prices, estimates) <= highest:
            break
    return chosen
