"""Test on parts of the map that the model has not seen."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from sklearn.model_selection import BaseCrossValidator, GroupKFold

from skhouse._compat import Interval, StrOptions, validate_params
from skhouse._fitting import store_parameters
from skhouse.model_selection._columns import places, usable_rows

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
            "coordinates": [StrOptions({"auto"}), tuple, list],
            "block_size": [Interval(Real, 0, None, closed="neither"), None],
            "buffer": [Interval(Real, 0, None, closed="left")],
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
        store_parameters(locals())

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds."""
        return self.n_splits

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the positions of the training and test rows."""
        given = places(X, self.coordinates)
        rows = usable_rows(~np.isnan(given).any(axis=1), "both coordinates")
        given = given[rows]
        flat, solid = (given, given) if self.projected else _in_kilometres(given)
        for train, test in GroupKFold(self.n_splits).split(
            flat, None, self._blocks(flat)
        ):
            if self.buffer:
                # Flats share a spot, and a tree cannot divide equal points.
                tree = KDTree(pd.DataFrame(solid[test]).drop_duplicates())
                reach = np.nextafter(self.buffer, np.inf)
                distance, _ = tree.query(solid[train], distance_upper_bound=reach)
                train = train[np.isinf(distance)]
            if not train.size:
                raise ValueError(
                    f"buffer={self.buffer} leaves a fold no sales to train on. Lower "
                    "it, or raise block_size."
                )
            yield rows[train], rows[test]

    def _blocks(self, flat: np.ndarray) -> np.ndarray:
        spots = (flat - flat.min(axis=0)) @ [1, 1j]
        side = self.block_size or _default_side(spots, _BLOCKS_PER_FOLD * self.n_splits)
        distinct, blocks = np.unique(_cells(spots, side), return_inverse=True)
        if len(distinct) < self.n_splits:
            advice = "block_size or n_splits" if self.block_size else "n_splits"
            raise ValueError(
                f"{self.n_splits} folds need as many blocks with sales, but the sales "
                f"lie in {len(distinct)}. Lower {advice}."
            )
        return blocks


def _in_kilometres(degrees: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return places on a local map, for blocks, and in space, for distances."""
    if (np.abs(degrees) > [90, 360]).any():
        raise ValueError(
            "The coordinates are not latitude and longitude, in that order: they reach "
            f"{np.abs(degrees).max(axis=0).tolist()}. For a plane, pass projected=True."
        )
    north, east = np.radians(degrees).T
    middle = np.quantile(east, 0.5, method="lower")
    east = (east - middle + np.pi) % (2 * np.pi) - np.pi  # Joins the date line's sides.
    flat = np.column_stack([east * np.cos(north), north])
    solid = np.column_stack(
        [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    )
    return _EARTH_RADIUS_KM * flat, _EARTH_RADIUS_KM * solid


def _cells(spots: np.ndarray, side: float) -> np.ndarray:
    return np.floor(spots.real / side) + 1j * np.floor(spots.imag / side)


def _default_side(spots: np.ndarray, n_blocks: int) -> float:
    """Shrink the blocks until they count as `n_blocks` of equal numbers of sales.

    Counting so, a few far or mistyped places cannot leave the town in one block.
    """
    spots, counts = np.unique(spots, return_counts=True)
    # A few towers may hold most sales; then half of what they allow must do.
    needed = min(n_blocks, max(_effective_number(counts) / 2, 1))
    side = float(np.abs(spots).max()) or 1.0
    for _ in range(200):
        codes, cells = pd.factorize(_cells(spots, side))
        is_even = _effective_number(np.bincount(codes, counts)) >= needed
        if is_even and len(cells) >= min(n_blocks // _BLOCKS_PER_FOLD, len(spots)):
            break
        side *= 0.8
    return side


def _effective_number(counts: np.ndarray) -> float:
    return counts.sum() ** 2 / (counts @ counts)
