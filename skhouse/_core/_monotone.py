"""Columns in which the value may only rise, or only fall.

No model sees them. Each one's effect is learned beforehand, and added to the output:

    effect = sign * exp(tanh(b @ z)) * sum(exp(a[k]) * ramp[k](x))

A ramp climbs from one knot of the column x to the next, and z are the free features.
So the effect is monotone in x, whatever the model and z, yet steeper for some homes
than for others. a and b minimise the squared error that is left beside a ridge
regression on ramps of the free features, as in a partially linear model.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from skhouse._tables import column_position
from skhouse._utils import one_blas_thread, record

_SAMPLE_ROWS = 20_000
_N_RAMPS, _N_CONTROL_RAMPS = 12, 3
_MAX_CONTROLS = 600
_CONTROL_RIDGE = 3.0
# Without it, a constrained column would take all that it shares with a free one.
_RIDGE = 1.0
# Against the squared error in units of its variance. Tuned on validation splits.
_ROUGHNESS_PENALTY, _STEEPNESS_PENALTY = 3.0, 300.0
_LOG_SLOPE_BOUNDS = -12, 5
_ITERATIONS = 80
_CATEGORY_ADVICE = ' If it has an order, give it as numbers, of the kind "number".'


@record
class MonotoneEffects:
    features: np.ndarray  # The constrained ones. The next two have a row for each.
    knots: np.ndarray
    heights: np.ndarray  # The effect at the knots for a typical home; 0 at the median.
    steepness: np.ndarray  # b, for features as they come: (n_features, n_constrained).
    centre: np.ndarray  # Of ``features @ steepness``.
    mean: float  # Of the summed effects, over the training sales.

    def free(self, features: np.ndarray) -> np.ndarray:
        """Return a copy of `features` with 0 for the constrained ones."""
        features = features.copy(order="K")
        features[:, self.features] = 0
        return features

    def total(self, features: np.ndarray) -> np.ndarray:
        factors = np.exp(np.tanh(features @ self.steepness - self.centre))
        return (factors * self._typical(features)).sum(axis=1) - self.mean

    def slopes(self, features: np.ndarray) -> np.ndarray:
        """Return the derivative of `total` in each feature."""
        bounded = np.tanh(features @ self.steepness - self.centre)
        factors, typical, step = np.exp(bounded), self._typical(features), 1e-6
        slopes = (factors * typical * (1 - bounded**2)) @ self.steepness.T
        rise = self._typical(features + step) - self._typical(features - step)
        slopes[:, self.features] = factors * rise / (2 * step)
        return slopes

    def _typical(self, features: np.ndarray) -> np.ndarray:
        curves = zip(features.T[self.features], self.knots, self.heights, strict=True)
        return np.column_stack([np.interp(*curve) for curve in curves])


def constraint_signs(
    monotonic_cst: Any, kinds: dict[str, str], coordinates: list[int]
) -> dict[int, int]:
    """Return 1 or -1 for each constrained column, by position."""
    if monotonic_cst is None:
        return {}
    names = list(kinds)
    if isinstance(monotonic_cst, dict | pd.Series):
        given = {
            column_position(column, names, "monotonic_cst"): sign
            for column, sign in monotonic_cst.items()
        }
        if len(given) < len(monotonic_cst):
            raise ValueError(f"monotonic_cst gives a column twice: {monotonic_cst}.")
    elif np.shape(monotonic_cst) == (len(names),):
        given = dict(enumerate(monotonic_cst))
    else:
        raise ValueError(
            f"monotonic_cst has shape {np.shape(monotonic_cst)}, but X has "
            f"{len(names)} columns. Give one sign for each, or a dict."
        )
    for j, sign in given.items():
        if np.ndim(sign) or sign not in (-1, 0, 1):
            raise ValueError(
                f"monotonic_cst is {sign!r} for {names[j]!r}; it must be 1, -1 or 0."
            )
        kind = "coordinate" if j in coordinates else kinds[names[j]]
        if sign and kind not in ("number", "boolean", "ignored"):
            raise ValueError(
                f"monotonic_cst constrains {names[j]!r}, which is read as a {kind}. "
                "Only plain numbers and booleans can be constrained."
                + _CATEGORY_ADVICE
                * (kind == "category")
            )
    return {j: int(sign) for j, sign in sorted(given.items()) if sign}


def fit_monotone_effects(
    features: np.ndarray, signs: np.ndarray, target: np.ndarray, weight: np.ndarray
) -> MonotoneEffects:
    """Learn from shuffled sales; `signs` has 1, -1 or 0 for each feature."""
    constrained = np.flatnonzero(signs)
    knots = np.array([_knots(column, _N_RAMPS) for column in features.T[constrained]])
    sample, rows = features[:_SAMPLE_ROWS], slice(_SAMPLE_ROWS)
    spreads = sample.std(axis=0)
    gain = np.divide(signs == 0, spreads, out=np.zeros(len(signs)), where=spreads > 0)
    means, medians = sample.mean(axis=0), np.median(sample, axis=0)

    # Each ramp rises by its width in standard deviations, and is 0 at the median.
    units = (signs / np.where(spreads > 0, spreads, 1))[constrained]

    def ramps(x: np.ndarray) -> np.ndarray:
        at_median = _ramps(medians[None, constrained], knots)
        return units[:, None] * (_ramps(x, knots) - at_median)

    log_slopes, steepness = _minimise_error(
        ramps(sample[:, constrained]),
        (sample - means) * gain,
        target[rows],
        weight[rows],
    )
    steepness *= gain[:, None]
    heights = np.einsum("kjr,jr->jk", ramps(knots.T), np.exp(log_slopes))
    effects = MonotoneEffects(
        constrained, knots, heights, steepness, means @ steepness, 0.0
    )
    effects.mean = float(np.average(effects.total(features), weights=weight))
    return effects


def _knots(column: np.ndarray, n_ramps: int) -> np.ndarray:
    """Place knots half-way between the quantiles of the sales and of the values."""
    levels = np.linspace(0, 1, n_ramps + 1)
    return (np.quantile(column, levels) + np.quantile(np.unique(column), levels)) / 2


def _ramps(x: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Map (n, columns) to (n, columns, ramps)."""
    return np.clip(x[:, :, None], knots[:, :-1], knots[:, 1:]) - knots[:, :-1]


def _minimise_error(
    ramps: np.ndarray, free: np.ndarray, target: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return a and b. The regression on the free features is projected out."""
    controls = free
    if free.shape[1] * _N_CONTROL_RAMPS <= min(_MAX_CONTROLS, len(free) / 5):
        knots = np.array([_knots(column, _N_CONTROL_RAMPS) for column in free.T])
        controls = _ramps(free, knots).reshape(len(free), -1)
    root = np.sqrt(weight)
    controls = controls - np.average(controls, axis=0, weights=weight)
    controls = root[:, None] * np.column_stack([controls, np.full(len(free), 1e3)])
    axes, sizes, _ = np.linalg.svd(controls, full_matrices=False)
    shrinkage = sizes**2 / (sizes**2 + _CONTROL_RIDGE)

    def unexplained(values: np.ndarray) -> np.ndarray:
        return root * (root * values - axes @ (shrinkage * (root * values @ axes)))

    _, n_columns, n_ramps = ramps.shape
    n_slopes = n_columns * n_ramps

    def split(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return x[:n_slopes].reshape(n_columns, -1), x[n_slopes:].reshape(-1, n_columns)

    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        log_slopes, steepness = split(x)
        bounded, slopes = np.tanh(free @ steepness), np.exp(log_slopes)
        factors = np.exp(bounded)
        effects = factors * np.einsum("njr,jr->nj", ramps, slopes)
        residual = target - effects.sum(axis=1)
        left = unexplained(residual)
        # With the noise variance profiled out, the squared error enters by its log.
        squares = residual @ left + _RIDGE * (slopes**2).sum() + 1e-9
        pull = -len(left) / squares * left[:, None]
        bends = np.diff(log_slopes)
        of_slopes = slopes * np.einsum("njr,nj->jr", ramps, pull * factors)
        of_slopes += len(left) / squares * _RIDGE * slopes**2
        of_slopes -= _ROUGHNESS_PENALTY * np.diff(bends, prepend=0, append=0)
        of_steepness = free.T @ (pull * effects * (1 - bounded**2))
        of_steepness += _STEEPNESS_PENALTY * steepness
        total = len(left) * np.log(squares) + _ROUGHNESS_PENALTY * (bends**2).sum()
        total += _STEEPNESS_PENALTY * (steepness**2).sum()
        return total / 2, np.append(of_slopes, of_steepness)

    n_others = free.shape[1] * n_columns
    # SciPy and NumPy each have their own BLAS threads, which would take turns to spin.
    with one_blas_thread():
        found = minimize(
            loss,
            np.append(np.full(n_slopes, -1.5), np.zeros(n_others)),
            jac=True,
            method="L-BFGS-B",
            bounds=[_LOG_SLOPE_BOUNDS] * n_slopes + [(None, None)] * n_others,
            options={"maxiter": _ITERATIONS},
        )
    return split(found.x)
