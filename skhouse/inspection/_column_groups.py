"""Which columns of a table share an effect, and which ones a model never reads."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.pipeline import Pipeline

from skhouse._core import BaseSalesRegressor
from skhouse._tables import choose_coordinates, column_names
from skhouse._utils import BaseSearchCV, safe_indexing
from skhouse.index import TimeAdjustedRegressor
from skhouse.preprocessing import TableEncoder
from skhouse.screening import ScreenedRegressor

LOCATION = "location"


class ColumnGroup(NamedTuple):
    name: Any
    columns: list[int]
    is_used: bool


def group_columns(
    model: Any, table: pd.DataFrame, coordinates: Any
) -> list[ColumnGroup]:
    """Return a group per column, in the table's order, but one for the coordinates."""
    labels = list(table.columns)
    ignored, place = _column_roles(model, labels)
    if coordinates != "auto" or not place:
        place = _find_coordinates(table, coordinates)
    groups = []
    for j, label in enumerate(labels):
        if j not in place:
            groups.append(ColumnGroup(label, [j], j not in ignored))
        elif j == min(place):
            name = _location_name(labels, place)
            groups.append(ColumnGroup(name, place, not ignored.issuperset(place)))
    return groups


def group_cells(table: pd.DataFrame, groups: list[ColumnGroup]) -> pd.DataFrame:
    """Return the table with a column per group; a pair of cells becomes one text."""
    cells = table.iloc[:, [group.columns[0] for group in groups]].copy()
    cells.columns = [group.name for group in groups]
    for name, columns, _ in groups:
        if len(columns) > 1:
            pair = table.iloc[:, columns]
            texts = [", ".join(map(_coordinate_text, row)) for row in pair.to_numpy()]
            cells[name] = texts
            cells.loc[pair.isna().all(axis=1).to_numpy(), name] = None
    return cells


def _coordinate_text(cell: Any) -> str:
    return f"{cell:.7g}" if isinstance(cell, float | np.floating) else str(cell)


def _location_name(labels: list[Any], place: list[int]) -> str:
    if LOCATION not in labels or labels.index(LOCATION) in place:
        return LOCATION
    return f"{LOCATION} ({', '.join(str(labels[j]) for j in place)})"


def _find_coordinates(table: pd.DataFrame, coordinates: Any) -> list[int]:
    names = list(map(str, table.columns))
    kinds = {
        name: "number" if coordinates != "auto" or dtype.kind in "iuf" else "text"
        for name, dtype in zip(names, table.dtypes, strict=True)
    }
    return _positions(choose_coordinates(coordinates, kinds), names)


def _column_roles(model: Any, labels: list[Any]) -> tuple[set[int], list[int]]:
    """Return the columns that a model is known to ignore, and its coordinates.

    Other wrappers are not looked into, since they may read a column themselves.
    """
    if isinstance(model, Pipeline):
        return _column_roles(model[0], labels)
    if isinstance(model, BaseSearchCV):
        return _column_roles(model.best_estimator_, labels)
    if isinstance(model, ScreenedRegressor | TransformedTargetRegressor):
        return _column_roles(model.regressor_, labels)
    if isinstance(model, TimeAdjustedRegressor) and model.date_feature != "drop":
        ignored, place = _column_roles(model.regressor_, labels)
        return ignored - set(_positions([model.date_], column_names(model))), place
    if isinstance(model, ColumnTransformer):
        return _dropped_columns(model, labels), []
    if not isinstance(model, BaseSalesRegressor | TableEncoder):
        return set(), []
    encoder = model if isinstance(model, TableEncoder) else model.encoder_
    kinds = {} if encoder is None else encoder.column_kinds_
    # The parcel is no feature, but it leads to the home's own earlier sales.
    parcel = getattr(model, "parcel_", None)
    ignored_names = [n for n in kinds if kinds[n] == "ignored" and n != parcel]
    pair = getattr(model, "coordinates_", getattr(encoder, "coordinates_", None))
    names = column_names(model)
    return set(_positions(ignored_names, names)), _positions(pair, names)


def _dropped_columns(transformer: ColumnTransformer, labels: list[Any]) -> set[int]:
    names = getattr(transformer, "feature_names_in_", labels)
    positions = pd.DataFrame([range(len(names))], columns=names)
    used: set[int] = set()
    for _, step, columns in transformer.transformers_:
        if step != "drop":
            used |= set(np.ravel(safe_indexing(positions, columns, axis=1)))
    # It takes a frame's columns by name, wherever they stand, and an array's by place.
    if all(names[j] in labels for j in used):
        used = {labels.index(names[j]) for j in used}
    return set(range(len(labels))) - used


def _positions(wanted: Any, names: list[str]) -> list[int]:
    return [names.index(name) for name in dict.fromkeys(wanted or ()) if name in names]
