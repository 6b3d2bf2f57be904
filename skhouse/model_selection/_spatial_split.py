"""Test on parts of the map that the model has not seen."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from sklearn.model_selection import BaseCrossValidator, GroupKFold

from skhouse._core import MAX_DEGREES, degrees_to_cartesian, degrees_to_plane
from skhouse._tables import read_coordinates
from skhouse._utils import (
    AUTO,
    NOT_NEGATIVE,
    POSITIVE,
    Interval,
    SavedFormatMixin,
    validate_params,
)
from skhouse.model_selection._folds import usable_rows

_BLOCKS_PER_FOLD = 10


class SpatialBlockSplit(SavedFormatMixin, BaseCrossValidator):
    """Cut the map into square blocks, and share whole blocks among the folds.

    The folds get nearly equal numbers of sales, whatever the order of the rows. A sale
    with no coordinates is in no fold; a warning counts them.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds.
    coordinates : "auto" or pair of str or int, default="auto"
        The latitude and longitude columns, in that order. "auto" finds them by their
        usual names.
    block_size : float, default=None
        A block's side in kilometres. By default a fold has about ten blocks' worth.
    buffer : float, default=0
        Do not train on sales within this many kilometres of a test sale.
    projected : bool, default=False
        Whether the coordinates are on a plane instead of in degrees. `block_size` and
        `buffer` are then in their unit.

    Examples
    --------
    >>> X = pd.DataFrame({"lat": [60.0, 61.0, 60.001, 61.001], "lon": 25.0})
    >>> sorted(test.tolist() for _, test in SpatialBlockSplit(2, block_size=9).split(X))
    [[0, 2], [1, 3]]
    """

    @validate_params(
        {
            "n_splits": [Interval(Integral, 2, None, closed="left")],
            "coordinates": [AUTO, tuple, list],
            "block_size": [POSITIVE, None],
            "buffer": [NOT_NEGATIVE],
            "projected": ["boolean"],
        },
        prefer_skip_nested_validation=True,
    )
    def __init__(
        self,
        n_splits: int = 5,
        *,
        coordinates: Any = "auto",
        block_size: float | None = None,
        buffer: float = 0,
        projected: bool = False,
    ) -> None:
        self.n_splits = n_splits
        self.coordinates = coordinates
        self.block_size = block_size
        self.buffer = buffer
        self.projected = projected

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds."""
        return self.n_splits

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the positions of the training and test rows."""
        given = read_coordinates(X, self.coordinates)
        rows = usable_rows(~np.isnan(given[:, 0] + given[:, 1]), "both coordinates")
        given = given.T.take(rows, axis=1)
        plane = given if self.projected else _to_plane(given)
        plane = plane - plane.min(axis=1, keepdims=True)
        blocks = self._blocks(plane)
        if self.buffer:
            points = given.T if self.projected else degrees_to_cartesian(given.T)
            buffer_search = _BufferSearch(plane, points, self.buffer)
        for train, test in GroupKFold(self.n_splits).split(blocks, None, blocks):
            if self.buffer:
                train = train[buffer_search.are_clear_of(test)[train]]
            if not train.size:
                raise ValueError(
                    f"buffer={self.buffer} leaves a fold no sales to train on. Lower "
                    "it, or raise block_size."
                )
            yield rows[train], rows[test]

    def _blocks(self, plane: np.ndarray) -> np.ndarray:
        side = self.block_size or _default_side(plane, _BLOCKS_PER_FOLD * self.n_splits)
        blocks, distinct = pd.factorize(_cells(plane, side), sort=True)
        if len(distinct) < self.n_splits:
            advice = "block_size or n_splits" if self.block_size else "n_splits"
            raise ValueError(
                f"{self.n_splits} folds need as many blocks with sales, but the sales "
                f"lie in {len(distinct)}. Lower {advice}."
            )
        return blocks


class _BufferSearch:
    """Tells which sales lie beyond a buffer, with one search per small patch."""

    def __init__(self, plane: np.ndarray, points: np.ndarray, buffer: float) -> None:
        # Flats share a spot, and a tree cannot divide equal points.
        self._spot, sales = _distinct(plane[0] + 1j * plane[1])
        self._spots, self._buffer = points[sales], buffer
        self._patch, probes = _distinct(_cells(plane[:, sales], buffer / 4))
        self._probes = self._spots[probes]
        offset = np.linalg.norm(self._spots - self._probes[self._patch], axis=1)
        self._probe_error = offset + 1e-6 * buffer

    def are_clear_of(self, sales: np.ndarray) -> np.ndarray:
        is_taken = np.bincount(self._spot[sales], minlength=len(self._spots)) > 0
        tree = KDTree(self._spots[is_taken], 64, balanced_tree=False)
        radius = self._buffer + 2 * self._probe_error.max()
        distance = tree.query(self._probes, distance_upper_bound=radius)[0][self._patch]
        # A spot's own distance is its probe's, give or take the way between them.
        unsure = np.abs(distance - self._buffer) <= self._probe_error
        distance[unsure] = tree.query(self._spots[unsure])[0]
        return (distance > self._buffer)[self._spot]


def _to_plane(degrees: np.ndarray) -> np.ndarray:
    """Return kilometres east and north on a local map, of shape (2, n_sales)."""
    if ((largest := np.abs(degrees).max(axis=1)) > MAX_DEGREES).any():
        raise ValueError(
            "The coordinates are not latitude and longitude, in that order: they reach "
            f"{largest.tolist()}. For a plane, pass projected=True."
        )
    return degrees_to_plane(degrees.T).T


def _distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct keys, and return a position of each."""
    codes, distinct = pd.factorize(keys)
    positions = np.empty(len(distinct), dtype=np.intp)
    positions[codes] = np.arange(len(codes))
    return codes, positions


def _cells(plane: np.ndarray, side: float) -> np.ndarray:
    across, up = np.floor(plane / side)
    return across * (up.max() + 1) + up


def _default_side(plane: np.ndarray, n_blocks: int) -> float:
    """Shrink the blocks until they count as `n_blocks` of equal numbers of sales.

    Counting so, a few far or mistyped places cannot leave the town in one block.
    """
    spot, sales = _distinct(plane[0] + 1j * plane[1])
    spots, counts = plane.take(sales, axis=1), np.bincount(spot)
    # A few towers may hold most sales; then half of what they allow must do.
    needed = min(n_blocks, max(_effective_number(counts) / 2, 1))
    side = float(np.sqrt((spots**2).sum(axis=0).max())) or 1.0
    for _ in range(200):
        codes, cells = pd.factorize(_cells(spots, side))
        is_even = _effective_number(np.bincount(codes, counts)) >= needed
        if is_even and len(cells) >= min(n_blocks // _BLOCKS_PER_FOLD, len(counts)):
            break
        side *= 0.8
    return side


def _effective_number(counts: np.ndarray) -> float:
    return counts.sum() ** 2 / (counts @ counts)
