"""What each level of a category adds to the log price, other things being equal.

A level's plain mean price mostly repeats what the floor area already says. Its effect
in one ridge regression on all the columns is what the others do not say.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import csr_array, hstack

from skhouse.preprocessing._prices import looks_like_prices, plausible_sales
from skhouse.preprocessing._reading import FIRST_LEVEL, UNKNOWN_LEVEL

N_FOLDS = 5
_LEVEL_PRIOR = 15.0  # A level with this many sales keeps half of its own evidence.
_SLOPE_PRIOR = 3.0
_ITERATIONS = 12


def fit_effects(
    numbers: np.ndarray,
    groups: list[np.ndarray],
    y: np.ndarray,
    weight: np.ndarray,
    fold: np.ndarray,
    words: Sequence[csr_array] = (),
) -> list[np.ndarray]:
    """Return each group's effects, of shape (n_levels, N_FOLDS + 1).

    Column k has seen no price of fold k, not even through a mean or a bound. The
    last column has seen them all. All columns are solved side by side. The effects of
    the columns of each matrix in `words` follow those of the groups.
    """
    target, weights = _fold_targets(y, weight, fold)  # (n, N_FOLDS + 1) each
    design = np.column_stack([numbers, np.ones(len(y))])
    ridge = np.diag(np.append(np.full(numbers.shape[1], _SLOPE_PRIOR), 1e-9))
    inverses = np.linalg.inv([(design.T * w) @ design + ridge for w in weights.T])
    members, starts = _membership(groups, len(y))
    unknown = starts[:-1] + UNKNOWN_LEVEL
    squares = present = members
    if words:
        members = hstack([members, *words], format="csr")
        starts = np.append(starts, starts[-1] + np.cumsum([w.shape[1] for w in words]))
        squares, present = members.power(2), members.sign()
    by_level = members.T
    usable = present.T @ (weights > 0).astype(float) > 1
    usable[unknown] = False

    def unexplained_by_level(values: np.ndarray) -> np.ndarray:
        """Sum, per level, what the numeric columns leave of `values`."""
        slopes = np.einsum("kij,jk->ik", inverses, design.T @ (weights * values))
        values -= design @ slopes
        values *= weights
        return usable * (by_level @ values)

    effects = _conjugate_gradients(
        lambda x: unexplained_by_level(members @ x) + _LEVEL_PRIOR * x,
        unexplained_by_level(target),
        diagonal=squares.T @ weights + _LEVEL_PRIOR,
    )
    tables = np.split(effects, starts[1:-1])
    tables[: len(groups)] = map(_anchored, tables, groups)
    return tables


def _anchored(table: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Count effects from the usual level or, where there is none, from their mean.

    The regression leaves their origin loose. If it drifted between folds, a model
    would train on one origin and predict from another.
    """
    shares = np.bincount(levels, minlength=len(table)) / len(levels)
    return table - (table[shares.argmax()] if shares.max() > 0.25 else shares @ table)


def _fold_targets(
    y: np.ndarray, weight: np.ndarray, fold: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the target and the weights as each fold's regression sees them."""
    used = fold[:, None] != np.arange(N_FOLDS + 1)
    target = y
    if looks_like_prices(y):
        target = np.log(y, where=y > 0, out=np.zeros(len(y)))
        for column in used.T:
            rows = np.flatnonzero(column & (y > 0))
            column[:] = False
            column[rows] = plausible_sales(y[rows])
    # Counting from a price that the fold uses makes constant prices exactly 0.
    origin = target[used.argmax(axis=0)]
    return used * (target[:, None] - origin), used * weight[:, None]


def _membership(groups: list[np.ndarray], n_rows: int) -> tuple[csr_array, np.ndarray]:
    """Return the one-hot matrix of all groups, and the column at which each starts."""
    starts = np.cumsum([0] + [max(levels.max() + 1, FIRST_LEVEL) for levels in groups])
    columns = (np.array(groups, dtype=np.intp).T + starts[:-1]).ravel()
    row_starts = np.arange(n_rows + 1) * len(groups)
    shape = n_rows, starts[-1]
    return csr_array((np.ones(len(columns)), columns, row_starts), shape), starts


def _conjugate_gradients(
    apply: Callable[[np.ndarray], np.ndarray], right: np.ndarray, diagonal: np.ndarray
) -> np.ndarray:
    """Solve one system per column. SciPy's would pass over the table once for each."""
    solution, direction = np.zeros_like(right), np.zeros_like(right)
    residual, previous = right, np.ones(right.shape[1])
    for _ in range(_ITERATIONS):
        scaled = residual / diagonal
        size = (residual * scaled).sum(axis=0)
        direction = scaled + _ratio(size, previous) * direction
        image = apply(direction)
        step = _ratio(size, (direction * image).sum(axis=0))
        solution += step * direction
        residual, previous = residual - step * image, size
    return solution


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)
