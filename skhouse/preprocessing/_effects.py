"""What each level of a category adds to the log price, other things being equal.

A level's plain mean price mostly repeats what the floor area already says. Its effect
in one ridge regression on all the columns is what the others do not say. With the
numeric columns X and the 0/1 matrix Z of all levels, the effects e minimise

    sum(weight * (log price - X b - Z e)**2) + _SLOPE_PRIOR |b|**2 + _LEVEL_PRIOR |e|**2

They are the random effects of a mixed model with a fixed variance ratio. The slopes b
are projected out, and e is solved by conjugate gradients with a diagonal
preconditioner.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, get_index_dtype, hstack

from skhouse._tables import FIRST_LEVEL, UNKNOWN_LEVEL, looks_like_prices

N_FOLDS = 5
_LEVEL_PRIOR = 15.0  # A level with this many sales keeps half of its own evidence.
_SLOPE_PRIOR = 3.0
_ITERATIONS = 12  # Of conjugate gradients.
_SORTED_LEVELS = 2**14  # Few enough to sort as 16-bit integers.
_USUAL_SHARE = 0.25  # Of the sales. A level with more is the reference level.


def fit_effects(
    numbers: np.ndarray,
    groups: list[np.ndarray],
    y: np.ndarray,
    weight: np.ndarray,
    fold: np.ndarray,
    is_plausible: Callable[[np.ndarray], np.ndarray],
    words: Sequence[csr_array] = (),
) -> list[np.ndarray]:
    """Return each group's effects, of shape (n_levels, N_FOLDS + 1).

    Column k has seen no price of fold k, not even through a mean or a bound. The
    last column has seen them all. All columns are solved side by side. The effects of
    the columns of each matrix in `words` follow those of the groups. `is_plausible`
    marks, among some rows, the prices to learn from.
    """
    order = _cache_friendly_order(groups, len(y))
    target, weights = _fold_targets(
        y[order], weight[order], fold[order], lambda rows: is_plausible(order[rows])
    )
    if numbers.shape[1] > len(y):  # Ridge regression is the same on rotated columns.
        variances, axes = np.linalg.eigh(numbers @ numbers.T)
        numbers = axes * np.sqrt(variances.clip(0))
    design = np.ones((numbers.shape[1] + 1, len(y)))  # Its last row is the intercept.
    numbers.T.take(order, axis=1, out=design[:-1], mode="clip")
    ridge = np.diag(np.append(np.full(numbers.shape[1], _SLOPE_PRIOR), 1e-9))
    inverses = np.linalg.inv(_fold_products(design, weights) + ridge)

    sizes = [max(levels.max() + 1, FIRST_LEVEL) for levels in groups]
    starts = np.cumsum([0, *sizes, *(matrix.shape[1] for matrix in words)])
    members, places = _membership(groups, starts, order)
    squares = present = members
    if words:
        members = hstack([members, *(matrix[order] for matrix in words)], format="csr")
        places = np.append(places, np.arange(starts[len(groups)], starts[-1]))
        squares, present = members.power(2), members.sign()
    by_level = members.T
    usable = present.T @ np.sign(weights) > 1
    usable[np.isin(places, starts[: len(groups)] + UNKNOWN_LEVEL)] = False
    scratch = np.empty_like(weights)

    def unexplained_by_level(values: np.ndarray) -> np.ndarray:
        """Sum, per level, what the numeric columns leave of `values`."""
        sums = design @ np.multiply(weights, values, out=scratch)
        slopes = np.einsum("kij,jk->ik", inverses, sums)
        values -= np.matmul(design.T, slopes, out=scratch)
        values *= weights
        return by_level @ values

    solved = _ridge_by_conjugate_gradients(
        lambda x: unexplained_by_level(members @ x),
        unexplained_by_level(target),
        preconditioner=usable / (squares.T @ weights + _LEVEL_PRIOR),
    )
    effects = np.zeros((starts[-1], N_FOLDS + 1))
    effects[places] = solved
    tables = np.split(effects, starts[1:-1])
    tables[: len(groups)] = map(_centred, tables, groups)
    return tables


def _cache_friendly_order(groups: list[np.ndarray], n_rows: int) -> np.ndarray:
    """Order the rows by a fine grid, if there is one; the grids come last.

    Rows that follow each other then share most levels, whose effects stay in cache.
    """
    for levels in reversed(groups):
        if levels.max() < _SORTED_LEVELS:
            return np.argsort(levels.astype(np.int16), kind="stable")
    return np.arange(n_rows)


def _centred(table: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Count effects from the usual level or, where there is none, from their mean.

    The regression leaves their origin loose. If it drifted between folds, a model
    would train on one origin and predict from another.
    """
    shares = np.bincount(levels, minlength=len(table)) / len(levels)
    return table - (
        table[shares.argmax()] if shares.max() > _USUAL_SHARE else shares @ table
    )


def _fold_targets(
    y: np.ndarray,
    weight: np.ndarray,
    fold: np.ndarray,
    is_plausible: Callable[[np.ndarray], np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """Return the target and the weights as each fold's regression sees them."""
    used = fold != np.arange(N_FOLDS + 1)[:, None]
    target = y
    if looks_like_prices(y):
        target = np.log(y, where=y > 0, out=np.zeros(len(y)))
        used &= y > 0
        for sales in used:
            rows = np.flatnonzero(sales)
            sales[rows] = is_plausible(rows)
    # Counting from a price that the fold uses makes constant prices exactly 0.
    origin = target[used.argmax(axis=1)]
    return (used * (target - origin[:, None])).T.copy(), (used * weight).T.copy()


def _fold_products(design: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return ``(design * w) @ design.T`` for each fold, multiplying each row once."""
    bits = 2 ** np.arange(N_FOLDS + 1)
    folds_using = (weights > 0) @ bits
    products = np.zeros((len(bits), len(design), len(design)))
    for folds in np.flatnonzero(np.bincount(folds_using)):
        rows, uses = np.flatnonzero(folds_using == folds), (folds & bits) > 0
        part = design.take(rows, axis=1)
        part *= np.sqrt(weights[rows, uses.argmax()])
        products[uses] += part @ part.T
    return products


def _membership(
    groups: list[np.ndarray], starts: np.ndarray, order: np.ndarray
) -> tuple[csr_array, np.ndarray]:
    """Return the one-hot matrix of the rows in `order`, and each column's place among
    all levels. The columns stand in the order in which those rows first need them."""
    columns = np.empty((len(groups), len(order)), dtype=np.int32)
    places, n_columns = [np.empty(0, dtype=np.intp)], 0
    for levels, start, out in zip(groups, starts, columns, strict=False):
        codes, seen = pd.factorize(levels[order])
        out[:] = codes + n_columns
        places.append(seen + start)
        n_columns += len(seen)
    row_starts = np.arange(len(order) + 1, dtype=get_index_dtype(maxval=columns.size))
    parts = np.ones(columns.size), columns.T.ravel(), row_starts * len(groups)
    return csr_array(parts, (len(order), n_columns)), np.concatenate(places)


def _ridge_by_conjugate_gradients(
    apply: Callable[[np.ndarray], np.ndarray],
    right: np.ndarray,
    preconditioner: np.ndarray,
) -> np.ndarray:
    """Solve ``apply(x) + _LEVEL_PRIOR * x = right`` for each column of `x`.

    `preconditioner` is one over the diagonal, or 0 to hold an entry at 0. SciPy's
    solver would pass over the table once per column. Matrix products scale and sum the
    few columns several times faster than broadcasting does.
    """
    solution, direction, scratch = np.zeros((3, *right.shape))
    residual, previous = right, np.ones(right.shape[1])
    for _ in range(_ITERATIONS):
        scaled = np.multiply(residual, preconditioner, out=scratch)
        size = np.diag(residual.T @ scaled)
        direction = direction @ _ratios(size, previous)
        direction += scaled
        image = apply(direction)
        image += np.multiply(direction, _LEVEL_PRIOR, out=scratch)
        steps = _ratios(size, np.diag(direction.T @ image))
        solution += np.matmul(direction, steps, out=scratch)
        residual -= np.matmul(image, steps, out=scratch)
        previous = size
    return solution


def _ratios(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Return the diagonal matrix of `top` over `bottom`, 0 where that is undefined."""
    return np.diag(np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0))
