"""Read a pair of coordinates that stands in one cell."""

import re
from typing import Any

import numpy as np

from skhouse._tables._cells import Cells, as_labels
from skhouse._tables._labels import label_sample
from skhouse._tables._names import names_longitude_first

_NUMBER = r"[-+]?[0-9]{1,12}(?:\.[0-9]{1,20})?(?:e[-+]?[0-9]{1,3})?"
# Two decimals each, or "1.5, 2.5" bathrooms would be a place.
_DECIMAL = r"[-+]?[0-9]{1,12}\.[0-9]{2,20}"
_PAIR = re.compile(rf"[(\[]? ?({_NUMBER})(?: ?[,;] ?| +)({_NUMBER}) ?[)\]]?")
_DECIMAL_PAIR = re.compile(rf"[(\[]? ?{_DECIMAL}(?: ?[,;] ?| +){_DECIMAL} ?[)\]]?")
# Well-known text, which is also how a GeoDataFrame's points print. It has x first.
_WELL_KNOWN = re.compile(
    rf"POINT ?Z? ?\(({_NUMBER}) ({_NUMBER})(?: {_NUMBER})?\)", re.I
)
_OUTLINE = re.compile(r"(?:MULTI)?POLYGON ?\(", re.I)
_CORNER = re.compile(rf"[(,] ?({_NUMBER}) ({_NUMBER})(?=[,)])", re.I)
_LEAST_PROJECTED = 1e4
_NEAR_ORIGIN = 0.25  # As a share of the sales' extent.


def are_points(labels: list[str]) -> bool:
    sample = label_sample(labels, 20)
    found = [
        _DECIMAL_PAIR.fullmatch(s) or _WELL_KNOWN.fullmatch(s) or _OUTLINE.match(s)
        for s in sample
    ]
    return sum(map(bool, found)) >= 0.8 * len(sample)


def read_points(name: str, cells: Cells) -> np.ndarray:
    """Return the latitude and longitude, or y and x, of shape (2, n_rows)."""
    cells, is_reversed = as_labels(cells), names_longitude_first(name)
    points = np.full((len(cells.values), 2), np.nan)
    for point, label in zip(points, cells.values, strict=True):
        if match := _WELL_KNOWN.fullmatch(label):
            point[:] = match[2], match[1]
        elif _OUTLINE.match(label) and (corners := _CORNER.findall(label)):
            x_and_y = np.array(corners, dtype=float)
            point[::-1] = (x_and_y.min(axis=0) + x_and_y.max(axis=0)) / 2
        elif match := _PAIR.fullmatch(label):
            point[:] = match.groups()[::-1] if is_reversed else match.groups()
    return np.array([cells.per_row(axis) for axis in points.T])


def zero_is_no_place(places: np.ndarray) -> bool:
    """Return whether (0, 0) is a failed geocoder's mark, and not a local origin."""
    others = places[np.isfinite(places).all(axis=1) & places.any(axis=1)]
    if not len(others):
        return True
    low, high = np.quantile(others, [0.05, 0.95], axis=0)
    is_far = np.minimum(np.abs(low), np.abs(high)) > _NEAR_ORIGIN * (high - low)
    return bool((is_far & (low * high > 0)).any())


def unit_of_places(places: np.ndarray) -> str | None:
    """Return "degrees" or "metres or feet", if nearly all places are in those."""
    sizes = np.abs(places[np.isfinite(places).all(axis=1)])
    if not sizes.size:
        return None
    if (sizes.min(axis=1) > _LEAST_PROJECTED).mean() > 0.9:
        return "metres or feet"
    return "degrees" if (sizes.max(axis=1) <= 360).mean() > 0.9 else None


def check_unit_of_places(places: np.ndarray, unit: str, names: Any) -> None:
    if (new := unit_of_places(places)) not in (None, unit):
        raise ValueError(
            f"The coordinates in {sorted(set(names))} were {unit} in fit, but now look "
            f"like {new}. Convert them to the same system, as GeoPandas' to_crs does."
        )
