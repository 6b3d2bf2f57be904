"""Find the sales nearest to a home in place, time and kind."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from skhouse._utils import record
from skhouse.comparables._network import EMBEDDING
from skhouse.comparables._parallel import for_each_block

_DISTANCE_PER_YEAR = 0.15  # In the projection's unit.
_N_AXES = 3  # Of the embedding. A k-d tree slows down with each dimension.
_BLOCK_CELLS = 2**21
_QUERIES_PER_TASK = 500

# Takes some homes' rows and, for each, its candidate sales. Marks the allowed ones.
SaleFilter = Callable[[np.ndarray, np.ndarray], np.ndarray]


@record
class Sites:
    """What the kernel needs to know of some homes, one per row."""

    outputs: np.ndarray  # The network's.
    point: np.ndarray
    location_radius: np.ndarray  # How far from its point a home may be; 0 if known.
    year: np.ndarray
    matched: np.ndarray
    weight: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Sites":
        return Sites(**{name: part[rows] for name, part in vars(self).items()})

    def search_space(self, axes: np.ndarray) -> np.ndarray:
        """Return the points among which to look for neighbours."""
        kind = self.outputs[:, EMBEDDING] @ axes
        return np.column_stack([self.point, _DISTANCE_PER_YEAR * self.year, kind])


def embedding_axes(outputs: np.ndarray, log_rates: np.ndarray) -> np.ndarray:
    """Return the embedding's main directions, stretched as the kernel sees them."""
    sample = outputs[:10_000, EMBEDDING].astype(float)
    sample -= sample.mean(axis=0)
    directions = np.linalg.eigh(sample.T @ sample)[1][:, -_N_AXES:]
    return directions * np.sqrt(np.exp(log_rates[1:, 0]).mean())


def build_tree(points: np.ndarray) -> KDTree:
    # Sales that are exactly alike stand in order of price; ties must not follow that.
    points = points + 1e-6 * np.random.default_rng(0).random(points.shape)
    return KDTree(points, leafsize=32, balanced_tree=False)


def nearest(
    tree: KDTree,
    points: np.ndarray,
    count: int,
    is_allowed: SaleFilter | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each point's `count` nearest allowed sales, and the places filled."""
    count = min(count, tree.n)
    sales = np.zeros((len(points), count), dtype=np.intp)
    filled = np.ones((len(points), count), dtype=bool)
    pending, n_candidates = np.arange(len(points)), count + (is_allowed is not None)
    while pending.size:
        n_candidates = min(n_candidates, tree.n)
        for rows in np.array_split(
            pending, 1 + pending.size * n_candidates // _BLOCK_CELLS
        ):
            found = _query(tree, points[rows], n_candidates)
            if is_allowed is not None:
                allowed = is_allowed(rows, found)
                first = np.argsort(~allowed, axis=1, kind="stable")[:, :count]
                found = np.take_along_axis(found, first, axis=1)
                filled[rows] = np.take_along_axis(allowed, first, axis=1)
            sales[rows] = found
        pending = (
            pending[~filled[pending, -1]] if n_candidates < tree.n else pending[:0]
        )
        n_candidates *= 4
    return sales, filled


def _query(tree: KDTree, points: np.ndarray, count: int) -> np.ndarray:
    found = np.empty((len(points), count), dtype=np.intp)

    def search(rows: slice) -> None:
        found[rows] = tree.query(points[rows], count)[1].reshape(-1, count)

    for_each_block(search, len(points), _QUERIES_PER_TASK)
    return found
