"""Choose a few background homes that stand for many: a balanced, stratified sample.

The homes are cut into strata by value, and one is taken from each. Within the strata,
homes are exchanged until the sample's mean in every column is close to that of all.
A column's effect then depends little on which homes were drawn.
"""

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.linear_model import ridge_regression

from skhouse._tables import Cells, split_columns

_N_SWEEPS = 5
_RIDGE = 0.02  # Per row, on standardised inputs.
_PRIOR_HOMES = 3  # Shrinks the mean value of a rare label.


def choose_background(
    table: pd.DataFrame, values: np.ndarray, n_rows: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return up to `n_rows` rows, and weights that give them the mean of `values`."""
    if len(values) <= n_rows or table.empty:
        return np.arange(len(values)), np.full(len(values), 1 / len(values))
    strata = _strata(values, n_rows)
    weights = np.array([len(stratum) for stratum in strata]) / len(values)
    scores = _balancing_scores(table, values)
    rows = np.array([rng.choice(stratum) for stratum in strata])
    for _ in range(_N_SWEEPS):
        for k, stratum in enumerate(strata):
            others = weights @ scores[rows] - weights[k] * scores[rows[k]]
            imbalance = ((others + weights[k] * scores[stratum]) ** 2).sum(axis=1)
            rows[k] = stratum[imbalance.argmin()]
    return rows, _calibrated(weights, values[rows], values.mean())


def _strata(values: np.ndarray, n_strata: int) -> list[np.ndarray]:
    """Cut the rows by value, more finely far from the median, where effects are big."""
    order = np.argsort(values, kind="stable")
    distance = np.abs(values[order] - np.median(values))
    mass = 1 + distance / (distance.mean() or 1)
    stratum = ((mass.cumsum() - mass / 2) * n_strata / mass.sum()).astype(int)
    return np.split(order, np.flatnonzero(np.diff(stratum)) + 1)


def _balancing_scores(table: pd.DataFrame, values: np.ndarray) -> np.ndarray:
    """Return what to balance: a rough guess at each row's effects, and its value.

    The guess is an additive ridge regression on each column's numbers and ranks. Its
    residual stands for what that cannot fit, which is mostly the location.
    """
    in_logs = (values > 0).all()
    target = _standardised(np.log(values) if in_logs else values)
    numbers = [_standardised(_as_numbers(c, target)) for c in split_columns(table)]
    inputs = np.column_stack([*numbers, *(_standardised(rankdata(x)) for x in numbers)])
    slopes = ridge_regression(inputs, target, _RIDGE * len(target), solver="cholesky")
    parts = np.add(*np.hsplit(inputs * slopes, 2))
    parts = np.column_stack([parts, target - parts.sum(axis=1)])
    if in_logs:  # The same share of a dearer home is more money.
        parts *= np.sqrt(values / values.mean())[:, None]
    # The root keeps minor columns in view, as the guess may underrate them.
    scores = [_standardised(part) * np.sqrt(part.std()) for part in parts.T]
    return np.column_stack([*scores, _standardised(values) / 2])


def _as_numbers(cells: Cells, target: np.ndarray) -> np.ndarray:
    if cells.codes is None:
        return np.asarray(cells.values, dtype=float)
    codes = cells.codes + 1
    return (np.bincount(codes, target) / (np.bincount(codes) + _PRIOR_HOMES))[codes]


def _standardised(column: np.ndarray) -> np.ndarray:
    known = np.isfinite(column)
    if not known.any():
        return np.zeros(len(column))
    centred = np.where(known, column - column[known].mean(), 0)
    return centred / (centred.std() or 1)


def _calibrated(weights: np.ndarray, values: np.ndarray, mean: float) -> np.ndarray:
    """Tilt the weights as little as will give `values` this mean."""
    centred = values - weights @ values
    if not np.ptp(values):
        return weights
    return weights * (1 + centred * (mean - weights @ values) / (weights @ centred**2))
