"""Solve a ridge regression on numbers and on many levels, for several folds at once.

The slopes of the numbers are projected out, and the levels' effects are solved by
conjugate gradients with a diagonal preconditioner. SciPy's solver would pass over the
table once per fold. Every array here has a column for each fold.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, get_index_dtype, hstack

from skhouse._tables import FIRST_LEVEL, UNKNOWN_LEVEL

_SLOPE_PRIOR = 3.0
_SORTED_LEVELS = 2**14  # Few enough to sort as 16-bit integers.


class MixedModel:
    """A *group* is the levels of one of `groups`, or the columns of one of `words`."""

    def __init__(
        self,
        numbers: np.ndarray,
        groups: list[np.ndarray],
        words: Sequence[csr_array],
        weights: np.ndarray,
    ) -> None:
        n_rows = len(weights)
        self._order = order = _cache_friendly_order(groups, n_rows)
        self._weights = weights = weights[order]
        self._scratch = np.empty_like(weights)
        if numbers.shape[1] > n_rows:
            # Ridge regression is the same on rotated columns.
            variances, axes = np.linalg.eigh(numbers @ numbers.T)
            numbers = axes * np.sqrt(variances.clip(0))
        self._design = np.ones((numbers.shape[1] + 1, n_rows))  # Last, the intercept.
        numbers.T.take(order, axis=1, out=self._design[:-1], mode="clip")
        ridge = np.diag(np.append(np.full(numbers.shape[1], _SLOPE_PRIOR), 1e-9))
        self._inverses = np.linalg.inv(_fold_products(self._design, weights) + ridge)

        sizes = [max(levels.max() + 1, FIRST_LEVEL) for levels in groups]
        starts = np.cumsum([0, *sizes, *(matrix.shape[1] for matrix in words)])
        members, places = _membership(groups, starts, order)
        squares = present = members
        if words:
            members = hstack(
                [members, *(matrix[order] for matrix in words)], format="csr"
            )
            places = np.append(places, np.arange(starts[len(groups)], starts[-1]))
            squares, present = members.power(2), members.sign()
        self._members, self._by_level = members, members.T
        self._starts, self._places, self.n_groups = starts, places, len(starts) - 1
        self._group = starts.searchsorted(places, side="right") - 1
        self._mass = squares.T @ weights
        self._usable = present.T @ np.sign(weights) > 1
        self._usable[np.isin(places, starts[: len(groups)] + UNKNOWN_LEVEL)] = False

    def evidence(self, target: np.ndarray) -> np.ndarray:
        """Sum, per level, what the numbers leave of `target`."""
        return self._by_level @ (self._weights * self._unexplained(target[self._order]))

    def evidence_of_noise(self, signs: np.ndarray) -> np.ndarray:
        """Return the `evidence` of a target whose variance is one over the weight."""
        roots = np.sqrt(np.where(self._weights > 0, self._weights, np.inf))
        noise = self._unexplained(signs[self._order, None] / roots)
        return self._by_level @ (self._weights * noise)

    def solve(
        self,
        evidence: np.ndarray,
        priors: np.ndarray,
        n_iterations: int,
        start: np.ndarray | None = None,
    ) -> np.ndarray:
        """Return the effects. `priors` has a row for each group."""
        priors = priors[self._group]
        preconditioner = self._usable / (self._mass + priors)

        def apply(effects: np.ndarray) -> np.ndarray:
            values = self._unexplained(self._members @ effects)
            values *= self._weights
            return self._by_level @ values + priors * effects

        solution, direction, scratch = np.zeros((3, *evidence.shape))
        residual, previous = evidence.copy(), np.ones(evidence.shape[1])
        if start is not None:
            solution += start
            residual -= apply(start)
        # Matrix products scale and sum so few columns faster than broadcasting does.
        for _ in range(n_iterations):
            scaled = np.multiply(residual, preconditioner, out=scratch)
            size = np.diag(residual.T @ scaled)
            direction = direction @ _ratios(size, previous)
            direction += scaled
            image = apply(direction)
            steps = _ratios(size, np.diag(direction.T @ image))
            solution += np.matmul(direction, steps, out=scratch)
            residual -= np.matmul(image, steps, out=scratch)
            previous = size
        return solution

    def expectations(self, priors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return two sums for each group, as if it stood alone.

        They are the effects that it settles, and their squares under unit noise.
        """
        total = self._mass + priors[self._group]
        settled = self._usable * self._mass / total
        return self.by_group(settled), self.by_group(settled / total)

    def noise_variance(
        self, target: np.ndarray, effects: np.ndarray, n_settled: np.ndarray
    ) -> np.ndarray:
        residual = self._unexplained(target[self._order] - self._members @ effects)
        n_rows = np.count_nonzero(self._weights, axis=0)
        n_free = np.maximum(n_rows - n_settled - len(self._design), 1 + n_rows / 10)
        return np.maximum((self._weights * residual**2).sum(axis=0) / n_free, 1e-300)

    def by_group(self, values: np.ndarray) -> np.ndarray:
        return np.array(
            [np.bincount(self._group, v, self.n_groups) for v in values.T]
        ).T

    def tables(self, effects: np.ndarray) -> list[np.ndarray]:
        """Return each group's effects, in the order of its levels."""
        ordered = np.zeros((self._starts[-1], effects.shape[1]))
        ordered[self._places] = effects
        return np.split(ordered, self._starts[1:-1])

    def _unexplained(self, values: np.ndarray) -> np.ndarray:
        """Take from `values`, in place, what the numbers explain of them."""
        sums = self._design @ np.multiply(self._weights, values, out=self._scratch)
        slopes = np.einsum("kij,jk->ik", self._inverses, sums)
        values -= np.matmul(self._design.T, slopes, out=self._scratch)
        return values


def _cache_friendly_order(groups: list[np.ndarray], n_rows: int) -> np.ndarray:
    """Order the rows by a fine grid, if there is one; the grids come last.

    Rows that follow each other then share most levels, whose effects stay in cache.
    """
    for levels in reversed(groups):
        if levels.max() < _SORTED_LEVELS:
            return np.argsort(levels.astype(np.int16), kind="stable")
    return np.arange(n_rows)


def _fold_products(design: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return ``(design * w) @ design.T`` for each fold, multiplying each row once."""
    bits = 2 ** np.arange(weights.shape[1])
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


def _ratios(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Return the diagonal matrix of `top` over `bottom`, 0 where that is undefined."""
    return np.diag(np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0))
