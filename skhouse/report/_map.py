"""Place a home and its comparables on a plain map, with north up and a scale bar."""

from typing import NamedTuple

import numpy as np

from skhouse.report._formats import distance
from skhouse.report._grid import Grid

WIDTH, HEIGHT = 360, 280  # In the SVG's own unit, about a phone's pixel.
_MARGIN = 48  # Around the places, for their numbers and the scale bar.
_RADIUS = 10  # Of the disc that holds a number.
_KM_PER_DEGREE = 111.195
_MAX_BAR = 110
# Where a disc may stand beside its place, nearest first.
_SHIFTS = np.outer(
    _RADIUS * np.arange(2, 30, 1.1), np.exp(2j * np.pi * (np.arange(12) - 2) / 12)
).ravel()


class Marker(NamedTuple):
    """Points are complex numbers: x + y * 1j, with y downwards."""

    number: int
    place: complex
    disc: complex


class Map(NamedTuple):
    home: complex
    markers: list[Marker]
    bar_length: float
    bar_label: str  # Empty if all lie in one place.
    width: int = WIDTH
    height: int = HEIGHT
    radius: int = _RADIUS


def make_map(grid: Grid, unit: str | None) -> Map | None:
    """Return the map, or None if the home or all of its comparables have no place."""
    offsets = _offsets(grid, unit == "km") if unit else {}
    if not offsets:
        return None
    points = np.conj([0, *offsets.values()])
    low = complex(points.real.min(), points.imag.min())
    size = complex(np.ptp(points.real), np.ptp(points.imag))
    per_pixel = max(
        size.real / (WIDTH - 2 * _MARGIN), size.imag / (HEIGHT - 2 * _MARGIN)
    )
    points = complex(WIDTH, HEIGHT) / 2 + (points - low - size / 2) / (per_pixel or 1)
    markers = list(map(Marker, offsets, points[1:], _place_discs(points)))
    if not per_pixel:
        return Map(points[0], markers, 0, "")
    bar = _round_down(_MAX_BAR * per_pixel)
    return Map(points[0], markers, bar / per_pixel, distance(bar, unit))


def _offsets(grid: Grid, in_degrees: bool) -> dict[int, complex]:
    """Return how far east and north each placed sale is, in the unit of distance."""
    offsets = {}
    for sale in grid.sales:
        if np.isnan(sale.distance):
            continue
        if grid.location not in sale.adjustments:  # It is at the home's place.
            offsets[sale.number] = 0j
            continue
        home = np.array(grid.lines[grid.location], dtype=float)
        north, east = np.array(sale.adjustments[grid.location].cell, dtype=float) - home
        if in_degrees:
            east = ((east + 180) % 360 - 180) * np.cos(np.radians(home[0]))
        offsets[sale.number] = complex(east, north) * (
            _KM_PER_DEGREE if in_degrees else 1
        )
    return offsets


def _place_discs(points: np.ndarray) -> list[complex]:
    """Put each sale's number near its place, where it hides nothing.

    Comparables often share a building, so a number cannot stand on its place.
    """
    discs = [points[0]]  # The home's mark is as large as a disc.
    for point in points[1:]:
        spots = point + _SHIFTS
        is_free = (
            (np.abs(spots[:, None] - discs).min(axis=1) > 2.15 * _RADIUS)
            & (np.abs(spots[:, None] - points).min(axis=1) > 1.5 * _RADIUS)
            & (np.abs(spots.real - WIDTH / 2) < WIDTH / 2 - _RADIUS)
            & (np.abs(spots.imag - HEIGHT / 2) < HEIGHT / 2 - _RADIUS)
        )
        discs.append(spots[is_free.argmax()])
    return discs[1:]


def _round_down(length: float) -> float:
    """Return the largest 1, 2 or 5 times a power of ten that is no longer."""
    power = 10.0 ** np.floor(np.log10(length))
    return power * next((step for step in (5, 2) if step * power <= length), 1)
