"""Which columns of a table say where a home is, and which say that two homes match."""

import numpy as np
import pandas as pd

from skhouse._core import HomeReader
from skhouse._tables import (
    FIRST_LEVEL,
    MISSING_LEVEL,
    UNKNOWN_LEVEL,
    content_keys,
    coordinate_names,
    names_a_code,
)
from skhouse._utils import record
from skhouse.comparables._projection import Projection, fit_projection
from skhouse.preprocessing import level_effects

_SAMPLE_ROWS = 50_000
_MAX_MATCHED = 10
_EXACT_FLOAT32 = 2**24
_MIN_TWIN_SHARE = 0.02
_MIN_VALUES = 8  # Sharing one of fewer values is no sign of being the same building.
_MIN_AREA_RADIUS = 0.1  # In the projection's unit. A radius of 0 marks a known place.


@record
class ColumnRoles:
    """Positions among the table's columns, unless said otherwise."""

    names: list[str]
    categories: list[int]
    feature_columns: np.ndarray  # For each feature its column, -1 for the location.
    is_effect: np.ndarray  # For each feature, whether it was learned from prices.
    projection: Projection | None
    areas: list[int]  # Categories that are places, the most telling first.
    area_points: np.ndarray  # A point for each level of the first of them,
    area_radii: np.ndarray  # and how far from it a home typically is.
    # The same point as the table would give it, unless the encoder fills such gaps.
    area_coordinates: np.ndarray | None
    matched: list[int]  # Columns in which an equal value brings two homes closer.
    identifying: list[int]  # Those that stay the same from one sale to the next.
    parcel: int | None
    zero_is_no_parcel: bool = False
    # Whether being alike in all that identifies a home is the first thing to match.
    matches_twins: bool = False

    @property
    def coordinates(self) -> list[int]:
        """The table's columns that place a home: two, one of points, or none."""
        columns = [] if self.projection is None else self.projection.columns
        return [j for j in columns if j < len(self.names)]

    def network_inputs(self) -> np.ndarray:
        """Mark the features that the network may see: all but the effects of places.

        A sale's price is in its neighbours' effects, so the network would learn to
        read it off them, and the kernel would learn too little.
        """
        of_places = np.isin(self.feature_columns, [-1, *self.areas])
        return ~(self.is_effect & of_places)

    def locate(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each home's point and radius: 0, or its area's if it has no place."""
        area = np.zeros(len(values), dtype=np.intp)
        if self.areas:
            area = values[:, self.areas[0]].astype(np.intp)
        points, radii = self.area_points[area], self.area_radii[area]
        if self.projection is not None:
            own = self.projection.points(values)
            placed = np.isfinite(own[:, 0])
            points[placed], radii[placed] = own[placed], 0
        return points, radii

    def matched_values(self, values: np.ndarray) -> np.ndarray:
        """Return the values to compare between homes; NaN matches nothing."""
        matched = np.clip(values[:, self.matched], -1e30, 1e30).astype(np.float32)
        is_code = np.isin(self.matched, self.categories)
        matched[is_code & (matched == UNKNOWN_LEVEL)] = np.nan
        if not self.matches_twins:
            return matched
        twins = (self.home_keys(values) % _EXACT_FLOAT32).astype(np.float32)
        return np.column_stack([twins, matched])

    @property
    def n_codes(self) -> int:
        """How many of the `matched_values`, from the first, are labels."""
        return len(set(self.matched) & set(self.categories)) + self.matches_twins

    def home_keys(self, values: np.ndarray) -> np.ndarray:
        return content_keys(values[:, self.identifying])

    def missing_cells(self, values: np.ndarray) -> np.ndarray:
        """Mark, per home and column, where the table says nothing."""
        missing = np.isnan(values[:, : len(self.names)])
        missing[:, self.categories] = values[:, self.categories] == MISSING_LEVEL
        return missing

    def unseen_cells(self, values: np.ndarray) -> np.ndarray:
        """Mark, per home and column, the labels that training did not see."""
        unseen = np.zeros((len(values), len(self.names)), dtype=bool)
        unseen[:, self.categories] = values[:, self.categories] == UNKNOWN_LEVEL
        return unseen


def fit_column_roles(
    reader: HomeReader, coordinates: list[int], parcel: int | None, values: np.ndarray
) -> ColumnRoles:
    """Sort out the columns, given the values of the shuffled training homes.

    `coordinates` are positions among those values.
    """
    names, kinds = reader.column_names, list(reader.column_kinds.values())
    sample, constrained = values[:_SAMPLE_ROWS], reader.constrained_columns
    if set(coordinates) & set(constrained):
        raise ValueError("monotonic_cst cannot constrain a coordinate.")
    n_values = {
        j: len(pd.unique(sample[:, j]))
        for j, kind in enumerate(kinds)
        if kind in ("number", "category") and j not in coordinates + constrained
    }
    varied = [j for j in n_values if n_values[j] >= _MIN_VALUES]
    varied.sort(key=lambda j: -n_values[j])
    codes = [j for j in varied if kinds[j] == "category"]
    numbers = [j for j in varied if kinds[j] == "number"]

    is_point = bool(coordinates) and kinds[coordinates[0]] == "point"
    named = None if is_point else coordinate_names([names[j] for j in coordinates])
    pair = [names.index(name) for name in named] if named else coordinates
    projection = fit_projection(values, pair, is_point or bool(named)) if pair else None
    if projection is None:
        areas, points, radii = _areas_by_price(codes, reader, sample)
    else:
        areas, points, radii = _areas_on_map(codes, projection.points(values), values)
    # If a larger home were another home, its own sale could pull its value down.
    changing = reader.time_columns + constrained
    identifying = [j for j, k in enumerate(kinds) if k != "date" and j not in changing]
    n_unlike = len(pd.unique(content_keys(sample[:, identifying])))
    return ColumnRoles(
        names=names,
        categories=[j for j, kind in enumerate(kinds) if kind == "category"],
        feature_columns=reader.feature_columns,
        is_effect=np.isin(reader.feature_kinds, ["effect", "location"]),
        projection=projection,
        areas=areas,
        area_points=points,
        area_radii=radii,
        area_coordinates=projection.coordinates(points)
        if projection and not reader.fills_gaps
        else None,
        matched=(codes[: _MAX_MATCHED // 2] + numbers)[:_MAX_MATCHED],
        identifying=identifying,
        matches_twins=n_unlike < (1 - _MIN_TWIN_SHARE) * len(sample),
        parcel=parcel,
    )


def _areas_on_map(
    codes: list[int], points: np.ndarray, values: np.ndarray
) -> tuple[list[int], np.ndarray, np.ndarray]:
    """Find the categories whose levels cluster, and where the tightest one's lie."""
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
            + _MIN_AREA_RADIUS
        )
        found.append(
            (float(np.median(distance)), j, centres, radii.to_numpy(copy=True))
        )
    found.sort(key=lambda area: area[0])
    areas = [j for spread, j, _, _ in found if spread < radius / 2]
    return areas, *found[0][2:]


def _areas_by_price(
    codes: list[int], reader: HomeReader, values: np.ndarray
) -> tuple[list[int], np.ndarray, np.ndarray]:
    """Take the postcodes or, failing those, the code that moves prices most.

    In place of a map, its levels stand in a row by price, one unit apart.
    """
    if not codes or reader.encoder is None:
        return [], np.zeros((1, 1)), np.zeros(1)
    effects = {j: level_effects(reader.encoder, j) for j in codes}
    areas = [j for j in codes if names_a_code(reader.column_names[j])] or [
        max(codes, key=lambda j: effects[j][values[:, j].astype(np.intp)].std())
    ]
    ranks = effects[areas[0]].argsort(kind="stable").argsort()
    return areas, ranks[:, None].astype(float), np.zeros(len(ranks))
