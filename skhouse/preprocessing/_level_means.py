"""Predict features from the levels of codes, such as a flat's size from its type.

Each feature is a sum of level means, chosen by forward stagewise regression: every
round takes the code that best explains what the earlier rounds left.
"""

import numpy as np
from scipy.sparse import csr_array

from skhouse._tables import UNKNOWN_LEVEL
from skhouse._utils import record

_N_ROUNDS = 3
_MAX_CELLS = 5_000_000  # Rows times codes times features, in one round.
_MIN_ROWS, _MAX_ROWS = 1000, 10_000
_MIN_GAIN = 0.02  # The share of a feature's variance that a code must explain.
_MAX_CODES_PER_ROW = 0.1  # Whole numbers with more values than this are no code.


@record
class LevelMeans:
    """What the levels of one column add to some of the predictions."""

    column: int
    labels: np.ndarray  # Sorted. Each is shared by two sales or more.
    targets: np.ndarray
    means: np.ndarray  # (n_labels + 1, n_targets); the last row is 0, for other labels.

    def add_to(self, predictions: np.ndarray, values: np.ndarray) -> None:
        levels = _levels(self.labels, values[:, self.column])
        predictions[:, self.targets] += self.means[levels]


def n_rows_to_use(n_features: int, n_columns: int) -> int:
    return int(
        np.clip(_MAX_CELLS / max(n_features * n_columns, 1), _MIN_ROWS, _MAX_ROWS)
    )


def fit_level_means(
    targets: np.ndarray,
    is_own: np.ndarray,
    values: np.ndarray,
    categories: list[int],
    numbers: list[int],
) -> tuple[list[LevelMeans], np.ndarray]:
    """Return the tables, and each row's predictions as made from the other rows.

    `is_own` marks, per column of `values`, the targets that it may not predict.
    """
    codes = _codes(values, categories, numbers)
    residual = targets - targets.mean(axis=0)
    tables: list[LevelMeans] = []
    predictions = np.zeros_like(residual)
    if not codes or not residual.size:
        return tables, predictions
    starts = np.cumsum([0, *(len(labels) + 1 for labels in codes.values())])
    levels = np.array([_levels(labels, values[:, j]) for j, labels in codes.items()])
    cells, rows = (levels + starts[:-1, None]).T.ravel(), np.arange(len(values) + 1)
    members = csr_array(
        (np.ones(len(cells)), cells, rows * len(codes)), (len(values), starts[-1])
    )
    counts = np.bincount(cells, minlength=starts[-1])[:, None].astype(float)
    counts[starts[1:] - 1] = np.inf  # The other labels get no mean.
    total, is_own = (residual**2).sum(axis=0), is_own[list(codes)]
    for _ in range(_N_ROUNDS):
        sums = members.T @ residual
        # Each mean explains as much as one row's variance by chance, and adds that
        # error.
        explained = np.add.reduceat(sums**2 / counts, starts[:-1])
        left = ((residual**2).sum(axis=0) - explained) / len(values)
        gain = np.where(is_own, 0, explained - 2 * np.diff(starts)[:, None] * left)
        best = np.where(gain.max(axis=0) > _MIN_GAIN * total, gain.argmax(axis=0), -1)
        for k in np.unique(best[best >= 0]).tolist():
            column, found = list(codes)[k], np.flatnonzero(best == k)
            own = slice(starts[k], starts[k + 1])
            table, count = sums[own, found], counts[own]
            tables.append(LevelMeans(column, codes[column], found, table / count))
            others = (table[levels[k]] - residual[:, found]) / (count[levels[k]] - 1)
            predictions[:, found] += others
            residual[:, found] -= others
    return tables, predictions


def _codes(
    values: np.ndarray, categories: list[int], numbers: list[int]
) -> dict[int, np.ndarray]:
    """Return, by column, the labels that several sales share."""
    codes = {}
    for j in [*categories, *numbers]:
        column = values[:, j]
        if j in categories or (column[:100] % 1 > 0).sum() == 0:
            labels, counts = np.unique(column[column == column], return_counts=True)
            if j in categories or 2 < len(labels) <= _MAX_CODES_PER_ROW * len(values):
                is_known = (labels != UNKNOWN_LEVEL) | (j in numbers)
                codes[j] = labels[(counts > 1) & is_known]
    return {j: labels for j, labels in codes.items() if len(labels)}


def _levels(labels: np.ndarray, column: np.ndarray) -> np.ndarray:
    places = labels.searchsorted(column).clip(max=len(labels) - 1)
    return np.where(labels[places] == column, places, len(labels))
