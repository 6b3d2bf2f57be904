"""A synthetic economy whose effects on the house price index are known."""

from numbers import Integral, Real

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from skhouse._utils import NOT_NEGATIVE, Interval, validate_params
from skhouse.datasets._bunch import pack

# Each driver wanders around `start` plus `drift` a month, with steps of size `shock`.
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
    rng = np.random.default_rng(random_state)
    start, drift, shock, effect = DRIVERS.to_numpy().T
    shocks = rng.standard_normal((n_samples, len(DRIVERS) + 1))
    swings = _fading_sum(shocks[:, :-1] * shock, 0.95)
    swings[:, 1] += swings[:, 0] / 2
    drivers = start + np.outer(np.arange(n_samples), drift) + swings
    level = _fading_sum((1 - inertia) * (drivers - drivers[0]) @ effect, inertia)

    months = pd.period_range("2005-01", periods=n_samples, freq="M", name="month")
    frame = pd.DataFrame(drivers, months, DRIVERS.index)
    true_index = pd.Series(100 * np.exp(level), months, name="true_index")
    frame["hpi"] = true_index * np.exp(_fading_sum(noise * shocks[:, -1], 0.9))
    effects = DRIVERS["effect"].copy()
    return pack(frame, DESCRIPTION, return_X_y, effects=effects, true_index=true_index)


def _fading_sum(steps: np.ndarray, kept: float) -> np.ndarray:
    """Add up the rows of `steps`, keeping that share of the sum from row to row."""
    total = steps.copy()
    for row in range(1, len(total)):
        total[row] += kept * total[row - 1]
    return total
