"""Turn degrees or projected coordinates into points whose distances are true."""

from typing import TypedDict

import numpy as np
from scipy.spatial import KDTree

EARTH_KM = 6371.0
_SAMPLE_ROWS = 1000


class Map(TypedDict):
    """A frame in which a sale's 24th nearest neighbour typically lies at distance 1."""

    columns: list[int]
    in_degrees: bool  # Then the latitude comes first.
    origin: np.ndarray
    axes: np.ndarray
    unit: float  # In kilometres for degrees, else in the coordinates' own unit.


def fit_map(
    values: np.ndarray, columns: list[int], named_as_degrees: bool
) -> Map | None:
    """Fit the frame to shuffled sales; None if fewer than two have a place."""
    pairs = values[:, columns]
    pairs = pairs[_is_placed(pairs)]
    if len(pairs) < 2:
        return None
    reach = np.quantile(np.abs(pairs), 0.9, axis=0)
    if reach[0] > 90 >= reach[1]:
        columns, reach = columns[::-1], reach[::-1]
    # Under other names, small numbers that span more than a region are kilometres.
    extent = np.ptp(np.quantile(np.abs(pairs), [0.1, 0.9], axis=0), axis=0).max()
    in_degrees = bool(
        reach[0] <= 90 and reach[1] <= 360 and (named_as_degrees or extent < 5)
    )
    points = _cartesian(values[:, columns], in_degrees)
    points = points[np.isfinite(points[:, 0])]
    origin = np.median(points[:_SAMPLE_ROWS], axis=0)
    offsets = points[:_SAMPLE_ROWS] - origin
    # Axes along the ground let a k-d tree cut the city well.
    axes = np.linalg.eigh(offsets.T @ offsets)[1]
    return Map(
        columns=columns,
        in_degrees=in_degrees,
        origin=origin,
        axes=axes,
        unit=_spacing(points),
    )


def locate(frame: Map, values: np.ndarray) -> np.ndarray:
    """Return each row's point in the frame, NaN if it has no usable coordinates."""
    points = _cartesian(values[:, frame["columns"]], frame["in_degrees"])
    return np.clip(
        (points - frame["origin"]) @ frame["axes"] / frame["unit"], -1e9, 1e9
    )


def coordinates_of(frame: Map, points: np.ndarray) -> np.ndarray:
    """Undo `locate`."""
    cartesian = frame["origin"] + frame["unit"] * points @ frame["axes"].T
    if not frame["in_degrees"]:
        return cartesian
    x, y, z = cartesian.T
    return np.degrees(
        np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    )


def _is_placed(pairs: np.ndarray) -> np.ndarray:
    # (0, 0) is what a failed geocoder writes.
    return (np.abs(pairs) < 1e10).all(axis=1) & pairs.any(axis=1)


def _cartesian(pairs: np.ndarray, in_degrees: bool) -> np.ndarray:
    placed = _is_placed(pairs)
    if not in_degrees:
        return np.where(placed[:, None], pairs, np.nan)
    placed &= (np.abs(pairs) <= [90, 360]).all(axis=1)
    # On the globe itself the date line and the poles are nothing special.
    latitude, longitude = np.radians(np.where(placed[:, None], pairs, np.nan)).T
    ring = np.cos(latitude)
    return EARTH_KM * np.column_stack(
        [ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]
    )


def _spacing(points: np.ndarray) -> float:
    tree = KDTree(points, balanced_tree=False)
    nearby = tree.query(points[:_SAMPLE_ROWS], [min(25, len(points))])[0]
    # In blocks of flats the 24 nearest sales share a point, so count buildings too.
    buildings = np.unique(points[:100_000], axis=0)
    next_door = KDTree(buildings).query(
        points[:_SAMPLE_ROWS], [min(3, len(buildings))]
    )[0]
    return float(max(np.median(nearby), np.median(next_door))) or 1.0
