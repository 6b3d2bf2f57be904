"""Which region a home is in, and which sales the fallback learns from."""

from typing import Any

import numpy as np
import pandas as pd

from skhouse._tables import (
    FIRST_LEVEL,
    MISSING_LEVEL,
    UNKNOWN_LEVEL,
    Cells,
    ColumnSchema,
    as_labels,
    column_cells,
    hints_of,
    infer_column,
    read_levels,
    take_rows,
)
from skhouse._utils import record
from skhouse.screening import sale_hashes

# A region's own model has the region's number. No named region has this one.
FALLBACK = UNKNOWN_LEVEL


@record
class Regions:
    """The regions of a fit, numbered as the levels of a category are."""

    position: int  # Of the column that names them.
    schema: ColumnSchema
    # By number. The first two stand for unseen and for missing regions.
    names: list[str]
    n_sales: np.ndarray
    has_model: np.ndarray

    def numbers(self, X: Any, position: int | None = None) -> np.ndarray:
        """Return each home's region, from the column of the fit or from another."""
        position = self.position if position is None else position
        return read_levels(self.schema, region_labels(X, position))

    def model_numbers(self, numbers: np.ndarray) -> np.ndarray:
        return np.where(self.has_model[numbers], numbers, FALLBACK)

    def flags(self, numbers: np.ndarray) -> np.ndarray:
        """Return why the fallback values each of these regions, or None."""
        reasons = np.full(len(self.names), "thin region", dtype=object)
        reasons[self.has_model] = None
        reasons[[UNKNOWN_LEVEL, MISSING_LEVEL]] = "unseen region", "missing region"
        return reasons[numbers]

    def describe(self, model_number: int) -> str:
        if model_number == FALLBACK:
            return "the fallback"
        return f"the model of {self.schema['name']} {self.names[model_number]!r}"


def region_labels(X: Any, position: int) -> Cells:
    return as_labels(column_cells(X, position))


def count_labels(X: Any, position: int, is_priced: np.ndarray) -> pd.DataFrame:
    """Count the `sales` and the `priced` ones by spelling of a region; a gap is ""."""
    cells, counts = region_labels(X, position), {}
    for name, counted in ("sales", np.ones(len(X))), ("priced", is_priced):
        labelled = cells.per_label(counted)
        counts[name] = np.append(labelled, counted.sum() - labelled.sum())
    return pd.DataFrame(counts, [*cells.values, ""])


def find_regions(
    name: str, position: int, counts: pd.DataFrame, min_sales: int
) -> Regions:
    """Merge the spellings of each region, as `TableEncoder` does for a category."""
    counts = counts.groupby(level=0).sum().sort_index(ascending=False)
    cells = Cells("text", counts.index.tolist(), np.arange(len(counts)))
    schema = infer_column(name, cells, "category", hints_of(None))
    numbers = read_levels(schema, cells)
    n_regions = FIRST_LEVEL + len(schema["levels"])
    spellings = dict(zip(numbers.tolist(), cells.values, strict=True))
    names = [spellings.get(number, "") for number in range(n_regions)]
    n_sales = np.bincount(numbers, counts["sales"], n_regions).astype(np.int64)
    has_model = np.bincount(numbers, counts["priced"], n_regions) >= min_sales
    has_model[:FIRST_LEVEL] = False
    return Regions(position, schema, names, n_sales, has_model)


def rows_by_group(groups: np.ndarray) -> dict[int, np.ndarray]:
    """Return the positions of each distinct integer, in order."""
    order = np.argsort(groups, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    return {int(groups[rows[0]]): rows for rows in parts if len(rows)}


def sample_sizes(n_sales: np.ndarray, total: int) -> np.ndarray:
    """Share `total` out equally among regions, but give none more than it has.

    A thin region has no other model, and a proportional sample would all but miss it.
    """
    sizes = np.zeros_like(n_sales)
    for rank, region in enumerate(np.argsort(n_sales, kind="stable")):
        sizes[region] = min(n_sales[region], total // (len(n_sales) - rank))
        total -= sizes[region]
    return sizes


def sample_rows(
    X: Any, prices: np.ndarray, numbers: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """Return the positions of `sizes[r]` sales from each region r.

    Those with the lowest hashes are taken, so the sample is the same for any order or
    partitioning of the rows.
    """
    is_taken = np.full(len(X), False)
    for region, rows in rows_by_group(numbers).items():
        if 0 < sizes[region] < len(rows):
            hashes = sale_hashes(take_rows(X, rows), prices[rows])
            rows = rows[np.argsort(hashes, kind="stable")]
        is_taken[rows[: sizes[region]]] = True
    return np.flatnonzero(is_taken)
