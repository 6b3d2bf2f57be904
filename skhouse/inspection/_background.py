"""Choose a few background homes that stand for many: a balanced, stratified sample.

The homes are cut into strata by value, and one is taken from each. Within the strata,
homes are exchanged until the sample's mean in every column is close to that of all.
A column's effect then depends little on which homes were drawn.
"""

import numpy as np
import pandas as pd

from skhouse._tables import Cells, split_columns

_N_SWEEPS = 5
_PRIOR_HOMES = 3  # Shrinks the mean value of a rare label.


def choose_background(
    table: pd.DataFrame, values: np.ndarray, n_rows: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return up to `n_rows` rows, and weights that give them the mean of `values`."""
    if len(values) <= n_rows:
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
    """Return centred scores: one per column, the larger the more it tells of value."""
    target = _standardised(values)
    columns = [_as_numbers(cells, target) for cells in split_columns(table)]
    scores = np.column_stack([*map(_standardised, columns), target])
    return scores * (target @ scores) / len(target)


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
