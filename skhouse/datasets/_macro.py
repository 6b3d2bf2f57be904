"""A synthetic economy whose effects on the house price index are known.

Each driver is a linear trend plus a first-order autoregressive, or AR(1), deviation.
The log index follows the drivers by partial adjustment. In month t, with Z standard
normal:

    deviation[t] = DRIVER_AUTOCORRELATION * deviation[t - 1] + shock * Z
    driver[t] = start + drift * t + deviation[t]
    fair[t] = sum(effect * (driver[t] - driver[0]))
    log_index[t] = inertia * log_index[t - 1] + (1 - inertia) * fair[t]

The true index is 100 exp(log_index), and `hpi` adds AR(1) noise to its log. The model
and its numbers are this package's own. DESCRIPTION states them for users, so change
both together.
"""

from numbers import Integral, Real

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from skhouse._utils import NOT_NEGATIVE, Interval, as_generator, validate_params
from skhouse.datasets._bunch import pack

# Per driver: the trend's first value and monthly slope, the standard deviation of the
# monthly shocks, and the long-run effect of one unit on the log index.
DRIVERS = pd.DataFrame(
    [
        [3.0, 0.0, 0.2, -0.01],
        [5.0, 0.0, 0.15, -0.03],
        [80.0, 0.15, 0.2, 0.012],
        [1100.0, 0.0, 20.0, 0.0],
        [1500.0, 3.0, 40.0, 0.0001],
    ],
    index=["base_rate", "mortgage_rate", "cpi", "exchange_rate", "stock_index"],
    columns=["start", "drift", "shock", "effect"],
)
DRIVER_AUTOCORRELATION = 0.95  # Of a driver's deviation, from one month to the next.
NOISE_AUTOCORRELATION = 0.9  # Likewise, of the noise in the log index.
RATE_PASS_THROUGH = 0.5  # Share of the base rate's deviation added to mortgage_rate.

DESCRIPTION = """\
Synthetic monthly economy

ln(fair value / 100) = sum of effect * (driver - its first value)
ln(true_index) = inertia * its last value + (1 - inertia) * ln(fair value)
ln(hpi) = ln(true_index) + e, with e = 0.9 * its last value + noise * Z

The effects per unit are -0.01 for base_rate, -0.03 for mortgage_rate, 0.012 for cpi,
0 for exchange_rate and 0.0001 for stock_index. The mortgage rate also follows half of
each swing in the base rate, and cpi and stock_index both trend upward.
"""


@validate_params(
    {
        "n_samples": [Interval(Integral, 1, 2400, closed="both")],
        "return_X_y": ["boolean"],
        "noise": [NOT_NEGATIVE],
        "inertia": [Interval(Real, 0, 1, closed="left")],
        "random_state": ["random_state", np.random.Generator],
    },
    prefer_skip_nested_validation=True,
)
def make_macro(
    n_samples: int = 240,
    *,
    return_X_y: bool = False,
    noise: float = 0.001,
    inertia: float = 0.7,
    random_state: int | np.random.RandomState | np.random.Generator | None = None,
) -> Bunch | tuple[pd.DataFrame, pd.Series]:
    """Generate a monthly house price index and five drivers with known effects.

    Parameters
    ----------
    n_samples : int, default=240
        Number of months, from January 2005.
    return_X_y : bool, default=False
        If True, return ``(data, target)`` instead of a Bunch.
    noise : float, default=0.001
        Standard deviation of the monthly shocks to the log index.
    inertia : float, default=0.7
        The share of the gap to the drivers' fair value that is left after a month. At
        0 the drivers explain the index at once, but foretell nothing.
    random_state : int, RandomState, Generator or None, default=None
        Fixes the drivers and the noise.

    Returns
    -------
    economy : Bunch or tuple
        data : DataFrame of shape (n_samples, 5)
            `base_rate`, `mortgage_rate`, `cpi`, `exchange_rate` and `stock_index`, by
            monthly period.
        target : Series of shape (n_samples,)
            `hpi`, the index.
        frame : DataFrame of shape (n_samples, 6)
            Both together.
        effects : Series
            What a unit more of each driver adds to the log index in the end.
        true_index : Series
            The index without noise, 100 in the first month.
        feature_names : list of str
            The columns of `data`.
        DESCR : str
            The formulas.

    Examples
    --------
    >>> economy = make_macro(random_state=0)
    >>> economy.data.shape
    (240, 5)
    >>> float(economy.effects["mortgage_rate"])
    -0.03
    """
    rng = as_generator(random_state)
    start, drift, shock, effect = DRIVERS.to_numpy().T
    shocks = rng.standard_normal((n_samples, len(DRIVERS) + 1))
    deviations = _ar1_filter(shocks[:, :-1] * shock, DRIVER_AUTOCORRELATION)
    deviations[:, 1] += RATE_PASS_THROUGH * deviations[:, 0]
    drivers = start + np.outer(np.arange(n_samples), drift) + deviations
    log_index = _ar1_filter((1 - inertia) * (drivers - drivers[0]) @ effect, inertia)

    months = pd.period_range("2005-01", periods=n_samples, freq="M", name="month")
    frame = pd.DataFrame(drivers, months, DRIVERS.index)
    true_index = pd.Series(100 * np.exp(log_index), months, name="true_index")
    log_noise = _ar1_filter(noise * shocks[:, -1], NOISE_AUTOCORRELATION)
    frame["hpi"] = true_index * np.exp(log_noise)
    effects = DRIVERS["effect"].copy()
    return pack(frame, DESCRIPTION, return_X_y, effects=effects, true_index=true_index)


def _ar1_filter(innovations: np.ndarray, coefficient: float) -> np.ndarray:
    """Return x with ``x[t] = coefficient * x[t - 1] + innovations[t]``, by row."""
    total = innovations.copy()
    for row in range(1, len(total)):
        total[row] += coefficient * total[row - 1]
    return total
