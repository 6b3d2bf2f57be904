"""Test on parts of the map that the model has not seen."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from sklearn.model_selection import BaseCrossValidator, GroupKFold

from skhouse._tables import read_coordinates
from skhouse._utils import AUTO, NOT_NEGATIVE, POSITIVE, Interval, validate_params
from skhouse.model_selection._folds import usable_rows

_EARTH_RADIUS_KM = 6371.0088
_BLOCKS_PER_FOLD = 10


class SpatialBlockSplit(BaseCrossValidator):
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
        flat = given if self.projected else _on_map(given)
        flat = flat - flat.min(axis=1, keepdims=True)
        blocks = self._blocks(flat)
        if self.buffer:
            solid = given.T if self.projected else _in_space(given)
            surroundings = _Surroundings(flat, solid, self.buffer)
        for train, test in GroupKFold(self.n_splits).split(blocks, None, blocks):
            if self.buffer:
                train = train[surroundings.are_clear_of(test)[train]]
            if not train.size:
                raise ValueError(
                    f"buffer={self.buffer} leaves a fold no sales to train on. Lower "
                    "it, or raise block_size."
                )
            yield rows[train], rows[test]

    def _blocks(self, flat: np.ndarray) -> np.ndarray:
        side = self.block_size or _default_side(flat, _BLOCKS_PER_FOLD * self.n_splits)
        blocks, distinct = pd.factorize(_cells(flat, side), sort=True)
        if len(distinct) < self.n_splits:
            advice = "block_size or n_splits" if self.block_size else "n_splits"
            raise ValueError(
                f"{self.n_splits} folds need as many blocks with sales, but the sales "
                f"lie in {len(distinct)}. Lower {advice}."
            )
        return blocks


class _Surroundings:
    """Tells which sales lie beyond a buffer, asking once for a patch of close ones."""

    def __init__(self, flat: np.ndarray, solid: np.ndarray, buffer: float) -> None:
        # Flats share a spot, and a tree cannot divide equal points.
        self._spot, sales = _distinct(flat[0] + 1j * flat[1])
        self._spots, self._buffer = solid[sales], buffer
        self._patch, probes = _distinct(_cells(flat[:, sales], buffer / 4))
        self._probes = self._spots[probes]
        offset = np.linalg.norm(self._spots - self._probes[self._patch], axis=1)
        self._doubt = offset + 1e-6 * buffer

    def are_clear_of(self, sales: np.ndarray) -> np.ndarray:
        is_taken = np.bincount(self._spot[sales], minlength=len(self._spots)) > 0
        tree = KDTree(self._spots[is_taken], 64, balanced_tree=False)
        reach = self._buffer + 2 * self._doubt.max()
        distance = tree.query(self._probes, distance_upper_bound=reach)[0][self._patch]
        # A spot's own distance is its probe's, give or take the way between them.
        unsure = np.abs(distance - self._buffer) <= self._doubt
        distance[unsure] = tree.query(self._spots[unsure])[0]
        return (distance > self._buffer)[self._spot]


def _on_map(degrees: np.ndarray) -> np.ndarray:
    """Return kilometres east and north on a local map, of shape (2, n_sales)."""
    if ((reach := np.abs(degrees).max(axis=1)) > [90, 360]).any():
        raise ValueError(
            "The coordinates are not latitude and longitude, in that order: they reach "
            f"{reach.tolist()}. For a plane, pass projected=True."
        )
    north, east = np.radians(degrees)
    east -= np.quantile(east, 0.5, method="lower")
    east -= 2 * np.pi * np.rint(east / (2 * np.pi))  # Joins the date line's sides.
    return _EARTH_RADIUS_KM * np.array([east * np.cos(north), north])


def _in_space(degrees: np.ndarray) -> np.ndarray:
    """Return points whose distances are in kilometres, of shape (n_sales, 3)."""
    north, east = np.radians(degrees)
    ring = np.cos(north)
    axes = [ring * np.cos(east), ring * np.sin(east), np.sin(north)]
    return _EARTH_RADIUS_KM * np.column_stack(axes)


def _distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct keys, and return a position of each."""
    codes, distinct = pd.factorize(keys)
    positions = np.empty(len(distinct), dtype=np.intp)
    positions[codes] = np.arange(len(codes))
    return codes, positions


def _cells(flat: np.ndarray, side: float) -> np.ndarray:
    across, up = np.floor(flat / side)
    return across * (up.max() + 1) + up


def _default_side(flat: np.ndarray, n_blocks: int) -> float:
    """Shrink the blocks until they count as `n_blocks` of equal numbers of sales.

    Counting so, a few far or mistyped places cannot leave the town in one block.
    """
    spot, sales = _distinct(flat[0] + 1j * flat[1])
    spots, counts = flat.take(sales, axis=1), np.bincount(spot)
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
