"""Read a table as one matrix of floats, the *values* that features are made of."""

import itertools

import numpy as np

from skhouse._tables import (
    Bag,
    Cells,
    ColumnSchema,
    as_labels,
    fingerprints,
    label_bags,
    leading_numbers,
    read_column,
    read_levels,
    read_points,
    refuse_infinity,
)
from skhouse.preprocessing._text import WordModel, project, word_matrix


def read_values(
    schemas: list[ColumnSchema],
    columns: list[Cells],
    word_models: dict[int, WordModel],
    bags: dict[int, list[Bag]] | None = None,
) -> np.ndarray:
    """Return the table's columns, then their `second_values`, then word features.

    In its own column, a category is its level's number, and text is a number that only
    cells with equal words share. `bags` spares splitting labels into words again.
    """
    values, seconds = [], []
    word_features: list[np.ndarray] = []
    for j, (schema, cells) in enumerate(zip(schemas, columns, strict=True)):
        if schema["kind"] == "point":
            north, east = read_points(schema["name"], cells)
            values.append(north)
            seconds.append(east)
            continue
        if schema["kind"] not in ("category", "text"):
            values.append(read_column(schema, cells))
            continue
        if cells.storage == "number":
            refuse_infinity(schema["name"], cells.values)
        labels = as_labels(cells)
        if schema["kind"] == "text" or j in word_models:
            words = (bags or {}).get(j) or label_bags(labels)
        if schema["kind"] == "text":
            hashes = np.where(list(map(bool, words)), fingerprints(words), np.nan)
            values.append(labels.per_row(hashes))
        else:
            values.append(read_levels(schema, labels))
        if schema.get("numbered"):
            seconds.append(labels.per_row(leading_numbers(labels.values)))
        if model := word_models.get(j):
            matrix = word_matrix(model["vocabulary"], [*words, set()])
            per_label = project(matrix, model["loadings"], model["centre"])
            word_features.extend(per_label[labels.codes].T)
    return np.array([*values, *seconds, *word_features], dtype=float).T


def second_values(schemas: list[ColumnSchema]) -> dict[int, int]:
    """Return, by column, where a label's leading number or a point's longitude is."""
    columns = [
        j for j, s in enumerate(schemas) if s.get("numbered") or s["kind"] == "point"
    ]
    return dict(zip(columns, itertools.count(len(schemas))))
