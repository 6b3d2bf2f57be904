"""Find the sales nearest to a home in place, time and kind."""

from collections.abc import Callable
from typing import TypedDict

import numpy as np
from scipy.spatial import KDTree

from skhouse.comparables._network import EMBEDDING

_DISTANCE_PER_YEAR = 0.15
_N_AXES = 3
_BLOCK_CELLS = 2**21


class Sites(TypedDict):
    """What the kernel needs to know of some homes, one per row."""

    description: np.ndarray
    point: np.ndarray
    blur: np.ndarray
    year: np.ndarray
    matched: np.ndarray
    weight: np.ndarray


def embedding_axes(description: np.ndarray, log_rates: np.ndarray) -> np.ndarray:
    """Return the embedding's main directions, stretched as the kernel sees them."""
    sample = description[:10_000, EMBEDDING].astype(float)
    sample -= sample.mean(axis=0)
    directions = np.linalg.eigh(sample.T @ sample)[1][:, -_N_AXES:]
    return directions * np.sqrt(np.exp(log_rates[1:, 0]).mean())


def search_space(sites: Sites, axes: np.ndarray) -> np.ndarray:
    kind = sites["description"][:, EMBEDDING] @ axes
    return np.column_stack([sites["point"], _DISTANCE_PER_YEAR * sites["year"], kind])


def build_tree(points: np.ndarray) -> KDTree:
    # Sales that are exactly alike stand in order of price; ties must not follow that.
    points = points + 1e-6 * np.random.default_rng(0).random(points.shape)
    return KDTree(points, leafsize=32, balanced_tree=False)


def nearest(
    tree: KDTree,
    points: np.ndarray,
    count: int,
    is_allowed: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each point's `count` nearest allowed sales, and which places are filled.

    `is_allowed(rows, sales)` takes the points' rows and, for each, its candidates.
    """
    count = min(count, tree.n)
    sales = np.zeros((len(points), count), dtype=np.intp)
    filled = np.ones((len(points), count), dtype=bool)
    pending, reach = np.arange(len(points)), count + (is_allowed is not None)
    while pending.size:
        reach = min(reach, tree.n)
        for rows in np.array_split(pending, 1 + pending.size * reach // _BLOCK_CELLS):
            found = tree.query(points[rows], reach)[1].reshape(len(rows), reach)
            if is_allowed is not None:
                allowed = is_allowed(rows, found)
                first = np.argsort(~allowed, axis=1, kind="stable")[:, :count]
                found = np.take_along_axis(found, first, axis=1)
                filled[rows] = np.take_along_axis(allowed, first, axis=1)
            sales[rows] = found
        pending = pending[~filled[pending, -1]] if reach < tree.n else pending[:0]
        reach *= 4
    return sales, filled
