"""Choose the few sales that an appraiser would show.

Of the nearest sales that pass the user's limits, they are those with the least cost:
a rough gross adjustment, plus terms for distance, for age and for an odd price.
"""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from skhouse._core import DAYS_PER_MONTH, HomeReader
from skhouse._tables import column_position
from skhouse.comparables._appraiser import Appraisal, Appraiser
from skhouse.comparables._neighbours import SaleFilter
from skhouse.comparables._own_sales import earlier_sales, other_homes
from skhouse.comparables._sale_cells import SaleCells
from skhouse.comparables._valuing import ValuedBlock

_N_CANDIDATES = 96
_MAX_SHARE = 2  # A larger limit was meant in percent, or in the column's unit.
# Costs are in the model's typical errors. Tuned on validation splits.
_PER_DISTANCE = 0.5  # Per unit of the projection.
_PER_MONTH = 0.01
_PER_ODDNESS = 0.5


class Limits(NamedTuple):
    """How far a comparable may differ from the home."""

    distance: float | None
    by_column: dict[int, float]


class Selection(NamedTuple):
    """Per home, the best sales first."""

    sales: np.ndarray
    filled: np.ndarray
    weights: np.ndarray  # A home's sum to 1, if it has any sale.


def read_limits(within: Any, appraiser: Appraiser, reader: HomeReader) -> Limits:
    names, kinds = reader.column_names, list(reader.column_kinds.values())
    roles, limits, distance = appraiser.ensemble.roles, {}, None
    for column, limit in (within or {}).items():
        if (
            isinstance(limit, bool)
            or not isinstance(limit, Real)
            or not float(limit) >= 0
        ):
            raise ValueError(f"within[{column!r}] must be 0 or more; got {limit!r}.")
        if column == "distance" and (column not in names or roles.projection):
            if roles.projection is None:
                raise ValueError('within["distance"] needs a model with coordinates.')
            distance = float(limit)
            continue
        if column == "date" and column not in names and reader.date_column is not None:
            column = reader.date_column
        if column == "location" and column not in names:
            raise ValueError('To limit the location, use within={"distance": ...}.')
        j = column_position(column, names, "within")
        if kinds[j] == "ignored" or j in roles.coordinates:
            raise ValueError(
                f"within cannot limit {names[j]!r}, which is a coordinate or is "
                'ignored. For the place, use "distance".'
            )
        if limit and kinds[j] not in ("number", "date"):
            raise ValueError(
                f"within[{names[j]!r}] can only be 0, for the same label: it is read "
                f"as a {kinds[j]}."
            )
        if kinds[j] == "number" and float(limit) > _MAX_SHARE:
            raise ValueError(
                f"within[{names[j]!r}] is a share of the home's own number, such as "
                f"0.25, and at most {_MAX_SHARE}; got {limit!r}."
            )
        limits[j] = float(limit)
    return Limits(distance, limits)


def _within_limits(block: ValuedBlock, cells: SaleCells, limits: Limits) -> SaleFilter:
    """Mark the sales that meet the limits. A gap on either side meets none."""
    appraiser, values, sites = block.appraiser, cells.values, block.estimate.sites
    stored = appraiser.store.described_cells("within")
    kinds = list(block.reader.column_kinds.values())
    labels = {
        j: cells.comparable_labels(stored, j)
        for j in limits.by_column
        if j in cells.columns
    }

    def is_allowed(rows: np.ndarray, sales: np.ndarray) -> np.ndarray:
        allowed = np.full(sales.shape, True)
        if limits.distance is not None:
            allowed &= (
                appraiser.map_distances(sites.take(rows), sales) <= limits.distance
            )
        for j, limit in limits.by_column.items():
            of_homes, of_sales = labels.get(j) or (values[:, j], stored.values[:, j])
            own = of_homes[rows, None]
            most = limit * (DAYS_PER_MONTH if kinds[j] == "date" else np.abs(own))
            allowed &= np.abs(of_sales[sales] - own) <= most * (1 + 1e-9)
        return allowed

    return is_allowed


def select_sales(
    block: ValuedBlock, appraisal: Appraisal, cells: SaleCells, limits: Limits, n: int
) -> Selection:
    """`cells` are the homes'. Own sales come first, where they count."""
    appraiser, reader, sites = block.appraiser, block.reader, block.estimate.sites
    is_within = _within_limits(block, cells, limits)
    days = appraisal.days if block.request.past_only else None
    is_other = other_homes(appraiser, block.ids, days)
    sales, filled = appraiser.kriging.nearest(
        sites,
        max(_N_CANDIDATES, n),
        lambda *pairs: is_other(*pairs) & is_within(*pairs),
    )
    n_own = 0
    if block.request.own_sales:
        own = appraiser.index.own_sales(block.ids)
        pairs = earlier_sales(appraiser, block.homes, own)
        earlier, n_own = np.append(own.sale, 0)[pairs], pairs.shape[1]
        counts = (pairs >= 0) & is_within(np.arange(len(pairs)), earlier)
        sales, filled = np.hstack([earlier, sales]), np.hstack([counts, filled])
    store, error = appraiser.store, appraiser.calibration.rmse or 1

    distances = appraiser.kriging.distances(sites.point, sales)
    months = np.nan_to_num(appraisal.days[:, None] - store.day[sales]) / DAYS_PER_MONTH
    residuals = appraiser.targets[sales] - store.base[sales]
    usual = block.valuation.value - block.estimate.value
    oddness = np.abs(residuals - usual[:, None]) / error
    costs = _gross_adjustments(appraiser, reader, appraisal, sales) / error
    costs += _PER_DISTANCE * distances + _PER_MONTH * np.abs(months)
    costs += _PER_ODDNESS * np.maximum(oddness - 1, 0)

    rank = np.where(np.arange(sales.shape[1]) < n_own, -1, costs)
    best = np.argsort(np.where(filled, rank, np.inf), axis=1, kind="stable")[:, :n]
    sales, filled, costs = (
        np.take_along_axis(part, best, axis=1) for part in (sales, filled, costs)
    )
    weights = filled / (1 + costs)
    return Selection(
        sales, filled, weights / weights.sum(axis=1, keepdims=True).clip(1e-300)
    )


def _gross_adjustments(
    appraiser: Appraiser, reader: HomeReader, appraisal: Appraisal, sales: np.ndarray
) -> np.ndarray:
    """Sum the sizes of the features' adjustments, as a linear fit has them."""
    distinct, place = np.unique(sales.ravel(), return_inverse=True)
    values = appraiser.store.described_cells("adjustments").values[distinct]
    slopes = appraiser.profile.slopes * ~np.isin(
        reader.feature_columns, reader.time_columns
    )
    of_sales = (appraiser.homes(reader, values).all_features * slopes).T
    total = np.zeros(sales.shape)
    for own, others in zip(
        (appraisal.homes.all_features * slopes).T, of_sales, strict=True
    ):
        total += np.abs(others[place].reshape(sales.shape) - own[:, None])
    return total
