"""Turn degrees or projected coordinates into points whose distances are true."""

import numpy as np
from scipy.spatial import KDTree

from skhouse._core import MAX_DEGREES, cartesian_to_degrees, degrees_to_cartesian
from skhouse._utils import record

_SAMPLE_ROWS = 1000
_UNIT_NEIGHBOUR = 24  # Its typical distance from a sale is the unit of length.
_MAX_REGION_DEGREES = 5  # Small numbers that span more are taken for kilometres.
# No land is this near to (0, 0). Such coordinates were scaled, to 0..1 or to unit
# variance.
_OPEN_SEA_DEGREES = 4


@record
class Projection:
    """A frame in which a sale's 24th nearest neighbour typically lies at distance 1."""

    columns: list[int]
    in_degrees: bool  # Then the latitude comes first.
    origin: np.ndarray
    axes: np.ndarray
    unit: float  # In kilometres for degrees, else in the coordinates' own unit.

    def points(self, values: np.ndarray) -> np.ndarray:
        """Return each row's point in the frame, NaN if it has no usable coordinates."""
        points = _cartesian(values[:, self.columns], self.in_degrees)
        return np.clip((points - self.origin) @ self.axes / self.unit, -1e9, 1e9)

    def coordinates(self, points: np.ndarray) -> np.ndarray:
        """Undo `points`."""
        cartesian = self.origin + self.unit * points @ self.axes.T
        return cartesian_to_degrees(cartesian) if self.in_degrees else cartesian


def fit_projection(
    values: np.ndarray, columns: list[int], named_as_degrees: bool
) -> Projection | None:
    """Fit the frame to shuffled sales; None if fewer than two have a place."""
    pairs = values[:, columns]
    pairs = pairs[_is_placed(pairs)]
    if len(pairs) < 2:
        return None
    low, high = np.quantile(np.abs(pairs), [0.1, 0.9], axis=0)
    is_regional = (high - low).max() < _MAX_REGION_DEGREES
    if high[0] > MAX_DEGREES[0] >= high[1]:
        columns, high = columns[::-1], high[::-1]
    is_on_land = high.max() > _OPEN_SEA_DEGREES and (high <= MAX_DEGREES).all()
    in_degrees = bool(is_on_land and (named_as_degrees or is_regional))
    points = _cartesian(values[:, columns], in_degrees)
    points = points[np.isfinite(points[:, 0])]
    origin = np.median(points[:_SAMPLE_ROWS], axis=0)
    offsets = points[:_SAMPLE_ROWS] - origin
    # Axes along the ground let a k-d tree cut the city well.
    axes = np.linalg.eigh(offsets.T @ offsets)[1]
    return Projection(columns, in_degrees, origin, axes, _spacing(points))


def _is_placed(pairs: np.ndarray) -> np.ndarray:
    # (0, 0) is what a failed geocoder writes.
    return (np.abs(pairs) < 1e10).all(axis=1) & pairs.any(axis=1)


def _cartesian(pairs: np.ndarray, in_degrees: bool) -> np.ndarray:
    placed = _is_placed(pairs)
    if in_degrees:
        placed &= (np.abs(pairs) <= MAX_DEGREES).all(axis=1)
    pairs = np.where(placed[:, None], pairs, np.nan)
    return degrees_to_cartesian(pairs) if in_degrees else pairs


def _spacing(points: np.ndarray) -> float:
    tree, sample = KDTree(points, balanced_tree=False), points[:_SAMPLE_ROWS]
    nearby = tree.query(sample, [min(1 + _UNIT_NEIGHBOUR, len(points))])[0]
    # In blocks of flats the 24 nearest sales share a point, so count buildings too.
    buildings = np.unique(points[:100_000], axis=0)
    next_door = KDTree(buildings).query(sample, [min(3, len(buildings))])[0]
    return float(max(np.median(nearby), np.median(next_door))) or 1.0
