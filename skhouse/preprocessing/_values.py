"""Read a table as floats."""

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
    refuse_infinity,
)
from skhouse.preprocessing._text import project, word_matrix


def read_table(
    readings: list[ColumnSchema],
    columns: list[Cells],
    bags: dict[int, list[Bag]] | None = None,
) -> np.ndarray:
    """Return floats: a column per reading, per numbered category, per word feature.

    In its own column, text is a number that only cells with equal words share.
    `bags` spares splitting a column's labels into words again.
    """
    values, label_numbers = [], []
    word_features: list[np.ndarray] = []
    for j, (reading, cells) in enumerate(zip(readings, columns, strict=True)):
        if reading["kind"] not in ("category", "text"):
            values.append(read_column(reading, cells))
            continue
        if cells.storage == "number":
            refuse_infinity(reading["name"], cells.values)
        labels = as_labels(cells)
        if reading["kind"] == "text" or "words" in reading:
            said = (bags or {}).get(j) or label_bags(labels)
        if reading["kind"] == "text":
            prints = np.where(list(map(bool, said)), fingerprints(said), np.nan)
            values.append(labels.per_row(prints))
        else:
            values.append(read_levels(reading, labels, cells.storage == "number"))
        if reading.get("numbered"):
            label_numbers.append(labels.per_row(leading_numbers(labels.values)))
        if words := reading.get("words"):
            matrix = word_matrix(words["vocabulary"], [*said, set()])
            per_label = project(matrix, words["loadings"], words["centre"])
            word_features.extend(per_label[labels.codes].T)
    return np.array([*values, *label_numbers, *word_features], dtype=float).T
