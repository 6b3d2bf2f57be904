"""Cut the map into cells of many sizes, which then act as categories.

This is multi-resolution tile coding: a place's effect is the sum of its cells' effects.
"""

from collections.abc import Iterator
from typing import TypedDict

import numpy as np
import pandas as pd

from skhouse._tables import FIRST_LEVEL, UNKNOWN_LEVEL

_MAX_GRIDS = 18  # Each has cells of half the area of the one before.
_SAMPLE_ROWS = 5000
# Most cells from the centre; two such numbers pack into one float.
_MAX_CELL_OFFSET = 2**22
_NOWHERE = -1
_MIN_SALES_PER_CELL = 1.5  # On average. A finer grid would have little to learn from.
_SHIFT = 0.382  # Of a cell, per grid. Multiples of the golden section never line up.


class Grids(TypedDict):
    """Ever finer grids. Only the cells with more than one sale are kept."""

    centre: np.ndarray
    extent: np.ndarray
    cells: list[np.ndarray]


def fit_grids(places: np.ndarray) -> Grids:
    """Lay grids over shuffled (n, 2) coordinates, until most sales stand alone."""
    known = places[np.isfinite(places).all(axis=1)]
    sample = known[:_SAMPLE_ROWS] if len(known) else np.zeros((1, 2))
    low, centre, high = np.quantile(sample, [0.1, 0.5, 0.9], axis=0)
    grids = Grids(centre=centre, extent=np.where(high > low, high - low, 1.0), cells=[])
    offsets = _offsets(grids, known)
    for depth in range(_MAX_GRIDS):
        codes, cells = pd.factorize(_cell_keys(offsets, depth))
        if depth and len(known) <= _MIN_SALES_PER_CELL * len(cells):
            break
        grids["cells"].append(np.sort(cells[np.bincount(codes) > 1]))
    return grids


def grid_levels(grids: Grids, places: np.ndarray) -> Iterator[np.ndarray]:
    """Yield each home's level, grid by grid."""
    offsets = _offsets(grids, places)
    for depth, cells in enumerate(grids["cells"]):
        yield _look_up(cells, _cell_keys(offsets, depth))


def _offsets(grids: Grids, places: np.ndarray) -> np.ndarray:
    offsets = np.clip((places - grids["centre"]) / grids["extent"], -1e3, 1e3)
    return offsets[:, 0] + 1j * offsets[:, 1]


def _cell_keys(offsets: np.ndarray, depth: int) -> np.ndarray:
    # Each grid is turned and shifted against the last, so that no borders line up.
    zoom = 2 ** (1 + depth / 2) * np.exp(1j * depth)
    turned = offsets * zoom + (_MAX_CELL_OFFSET + _SHIFT * (depth + 1)) * (1 + 1j)
    keys = np.floor(turned.real) * (2 * _MAX_CELL_OFFSET) + np.floor(turned.imag)
    return np.fmax(keys, _NOWHERE).astype(np.int64)


def _look_up(cells: np.ndarray, keys: np.ndarray) -> np.ndarray:
    if len(keys) > max(1000, len(cells) / 8):  # Then a hash table pays for itself.
        place = pd.Index(cells).get_indexer(keys)
        found = place >= 0
    else:
        place = cells.searchsorted(keys)
        found = cells.searchsorted(keys, side="right") > place
    return np.where(found, FIRST_LEVEL + place, UNKNOWN_LEVEL)
