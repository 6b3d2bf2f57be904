"""Which columns of a table say where a home is, and which say that two homes match."""

from typing import TypedDict

import numpy as np
import pandas as pd

from skhouse._core import Homes
from skhouse._tables import (
    FIRST_LEVEL,
    MISSING_LEVEL,
    UNKNOWN_LEVEL,
    coordinate_names,
    names_a_code,
)
from skhouse.comparables._map import Map, coordinates_of, fit_map, locate
from skhouse.preprocessing import TableEncoder

_SAMPLE_ROWS = 50_000
_MAX_MATCHED = 10
_LEAST_VALUES = 8  # Sharing one of fewer values is no sign of being the same building.


class Columns(TypedDict):
    """Positions among the table's columns, unless said otherwise."""

    names: list[str]
    categories: list[int]
    feature_columns: np.ndarray  # For each feature its column, -1 for the location.
    is_effect: np.ndarray  # For each feature, whether it was learned from prices.
    map: Map | None
    areas: list[int]  # Categories that are places, the most telling first.
    area_points: np.ndarray  # A point for each level of the first of them,
    area_radii: np.ndarray  # and how far from it a home typically is.
    area_coordinates: np.ndarray  # The same point, as the table would give it.
    matched: list[int]  # Columns in which an equal value brings two homes closer.


def fit_columns(
    names: list[str], encoder: TableEncoder | None, coordinates: list[int], homes: Homes
) -> Columns:
    """Sort out the columns of the shuffled training `homes`."""
    kinds = ["number"] * len(names)
    feature_columns, is_effect = np.arange(len(names)), np.full(len(names), False)
    if encoder is not None:
        kinds = list(encoder.column_kinds_.values())
        features = encoder._features_
        feature_columns = np.array(
            [-1 if f["column"] is None else f["column"] for f in features], dtype=int
        )
        is_effect = np.array(
            [f["rule"] in ("effect", "location") for f in features], dtype=bool
        )
    sample = homes.values[:_SAMPLE_ROWS]
    variety = {
        j: len(pd.unique(sample[:, j]))
        for j, kind in enumerate(kinds)
        if kind in ("number", "category") and j not in coordinates
    }
    varied = sorted(
        (j for j in variety if variety[j] >= _LEAST_VALUES), key=lambda j: -variety[j]
    )
    codes = [j for j in varied if kinds[j] == "category"]
    numbers = [j for j in varied if kinds[j] == "number"]

    named = coordinate_names([names[j] for j in coordinates])
    pair = [names.index(name) for name in named] if named else coordinates
    frame = fit_map(homes.values, pair, named is not None) if pair else None
    if frame is None:
        areas = _areas_by_price(codes, names, encoder, sample)
        points, radii = _area_line(areas, encoder)
    else:
        areas, points, radii = _areas_on_map(
            codes, locate(frame, homes.values), homes.values
        )
    return Columns(
        names=names,
        categories=[j for j, kind in enumerate(kinds) if kind == "category"],
        feature_columns=feature_columns,
        is_effect=is_effect,
        map=frame,
        areas=areas,
        area_points=points,
        area_radii=radii,
        area_coordinates=points if frame is None else coordinates_of(frame, points),
        matched=(codes[: _MAX_MATCHED // 2] + numbers)[:_MAX_MATCHED],
    )


def network_inputs(columns: Columns) -> np.ndarray:
    """Mark the features that the network may see: all but the effects of places.

    A sale's price is in its neighbours' effects, so the network would learn to
    read it off them, and the kernel would learn too little.
    """
    of_places = np.isin(columns["feature_columns"], [-1, *columns["areas"]])
    return ~(columns["is_effect"] & of_places)


def place_homes(columns: Columns, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each home's point, and how unsure it is: its area's, if it has none."""
    area = np.zeros(len(values), dtype=np.intp)
    if columns["areas"]:
        area = values[:, columns["areas"][0]].astype(np.intp)
    points, blur = columns["area_points"][area], columns["area_radii"][area]
    if columns["map"] is not None:
        own = locate(columns["map"], values)
        placed = np.isfinite(own[:, 0])
        points[placed], blur[placed] = own[placed], 0
    return points, blur


def matched_values(columns: Columns, values: np.ndarray) -> np.ndarray:
    """Return the values to compare between homes; NaN matches nothing."""
    matched = np.clip(values[:, columns["matched"]], -1e30, 1e30).astype(np.float32)
    is_code = np.isin(columns["matched"], columns["categories"])
    matched[is_code & (matched == UNKNOWN_LEVEL)] = np.nan
    return matched


def missing_cells(columns: Columns, values: np.ndarray) -> np.ndarray:
    """Mark, per home and column, where the table says nothing."""
    missing = np.isnan(values[:, : len(columns["names"])])
    missing[:, columns["categories"]] = (
        values[:, columns["categories"]] == MISSING_LEVEL
    )
    return missing


def _areas_on_map(
    codes: list[int], points: np.ndarray, values: np.ndarray
) -> tuple[list[int], np.ndarray, np.ndarray]:
    """Find the categories whose levels huddle, and where the tightest one's lie."""
    placed = np.isfinite(points[:, 0])
    points = points[placed]
    radius = float(np.median(np.linalg.norm(points, axis=1))) + 1
    found = [(radius / 2, -1, np.zeros((1, points.shape[1])), np.array([radius]))]
    for j in codes:
        levels = values[placed, j].astype(np.intp)
        every_level = np.arange(max(int(values[:, j].max()) + 1, FIRST_LEVEL))
        known = np.where(levels < FIRST_LEVEL, np.nan, levels)
        centres = (
            pd.DataFrame(points)
            .groupby(known)
            .median()
            .reindex(every_level)
            .fillna(0)
            .to_numpy(copy=True)
        )
        distance = np.linalg.norm(points - centres[levels], axis=1)
        radii = (
            pd.Series(distance)
            .groupby(known)
            .median()
            .reindex(every_level)
            .fillna(radius)
            + 0.1
        )
        found.append(
            (float(np.median(distance)), j, centres, radii.to_numpy(copy=True))
        )
    found.sort(key=lambda area: area[0])
    areas = [j for spread, j, _, _ in found if spread < radius / 2]
    return areas, *found[0][2:]


def _areas_by_price(
    codes: list[int], names: list[str], encoder: TableEncoder | None, values: np.ndarray
) -> list[int]:
    """Take the postcodes or, failing those, the code that moves prices most."""
    if postcodes := [j for j in codes if names_a_code(names[j])]:
        return postcodes
    spread = {
        j: _effects(encoder, j)[values[:, j].astype(np.intp)].std() for j in codes
    }
    return sorted(codes, key=lambda j: -spread[j])[:1]


def _area_line(
    areas: list[int], encoder: TableEncoder | None
) -> tuple[np.ndarray, np.ndarray]:
    """Stand in for a map: areas in a row by price level, one unit apart."""
    ranks = (
        _effects(encoder, areas[0]).argsort(kind="stable").argsort()
        if areas
        else np.zeros(1)
    )
    return ranks[:, None].astype(float), np.zeros(len(ranks))


def _effects(encoder: TableEncoder | None, column: int) -> np.ndarray:
    assert encoder is not None
    return next(
        feature["tables"][0]
        for feature in encoder._features_
        if feature["column"] == column and feature["rule"] == "effect"
    )
