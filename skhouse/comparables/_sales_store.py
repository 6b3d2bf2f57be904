"""The sales that a model keeps as comparables."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from skhouse._core import HomeReader, Homes
from skhouse._tables import content_keys
from skhouse._utils import record
from skhouse.comparables._column_roles import ColumnRoles
from skhouse.comparables._ensemble import BaseEstimate
from skhouse.comparables._labels import joined
from skhouse.comparables._neighbours import Sites
from skhouse.comparables._sale_cells import SaleCells


@record
class SaleRows:
    """The rows that the user gave. Equal rows are one sale."""

    label: np.ndarray
    parcel: np.ndarray  # A hash; 0 if not known.
    sale: np.ndarray

    def take(self, rows: np.ndarray) -> "SaleRows":
        return SaleRows(self.label[rows], self.parcel[rows], self.sale[rows])


@record
class SalesStore:
    """One entry per distinct sale, but for `rows`."""

    rows: SaleRows
    sites: Sites
    cells: SaleCells | None  # None where a saved model came without them.
    features: np.ndarray  # For the Gaussian process; no column if there is none.
    base: np.ndarray
    offset: np.ndarray  # The part of the base that no model has learned.
    leverage: np.ndarray  # The share of its own error that the base has learned.
    price: np.ndarray
    day: np.ndarray  # NaN if not known.
    level_day: np.ndarray  # The day whose market it sold in; NaN for the mean one.
    # How far a sale given to `update` lay from its value under the training trend, the
    # standard deviation of that, and its robust weight over the variance. All are 0 for
    # a training sale.
    trend_residual: np.ndarray
    std: np.ndarray
    precision: np.ndarray
    areas: np.ndarray  # Its level in each area code.
    key: np.ndarray  # A hash of its inputs,
    home_key: np.ndarray  # and of those that tell one home from another.

    def __len__(self) -> int:
        return len(self.price)

    def take(self, sales: np.ndarray) -> "SalesStore":
        """Return those sales, in that order, with their rows."""
        renumbered = np.full(len(self), -1)
        renumbered[sales] = np.arange(len(sales))
        rows = replace(self.rows, sale=renumbered[self.rows.sale])
        return SalesStore(
            rows=rows.take(rows.sale >= 0),
            sites=self.sites.take(sales),
            cells=None if self.cells is None else self.cells.take(sales),
            **{name: array[sales] for name, array in _arrays(self).items()},
        )

    def extended(self, new: "SalesStore") -> "SalesStore":
        rows = replace(new.rows, sale=new.rows.sale + len(self))
        cells = None
        if self.cells is not None and new.cells is not None:
            cells = self.cells.extended(new.cells)
        return SalesStore(
            rows=SaleRows(**_joined_arrays(self.rows, rows)),
            sites=Sites(**_joined_arrays(self.sites, new.sites)),
            cells=cells,
            **_joined_arrays(self, new),
        )

    def holds(self, key: np.ndarray, price: np.ndarray) -> np.ndarray:
        """Mark the sales that are here already, under whatever label."""
        near = pd.Index(self.key).isin(key)
        held = pd.MultiIndex.from_arrays([self.key[near], self.price[near]])
        return pd.MultiIndex.from_arrays([key, price]).isin(held)

    def described_cells(self, purpose: str) -> SaleCells:
        if self.cells is None:
            raise ValueError(
                f"{purpose} needs the sales' own columns, which this model was saved "
                "without. Refit it."
            )
        return self.cells


def make_store(
    reader: HomeReader,
    roles: ColumnRoles,
    homes: Homes,
    estimate: BaseEstimate,
    offset: np.ndarray,
    prices: np.ndarray,
    days: np.ndarray,
    rows: SaleRows,
    cells: SaleCells,
    has_process: bool,
) -> SalesStore:
    """Return sales of weight 1 that have had no say in the trend or the base."""
    outputs = estimate.sites.outputs.astype(np.float32)
    zeros = np.zeros(len(prices), np.float32)
    return SalesStore(
        rows=rows,
        sites=replace(estimate.sites, outputs=outputs),
        cells=cells.without_private_text(list(reader.column_kinds.values())),
        features=homes.features.copy() if has_process else np.empty((len(prices), 0)),
        base=estimate.value,
        offset=offset,
        leverage=zeros,
        price=prices,
        day=days,
        level_day=days,
        trend_residual=zeros,
        std=zeros,
        precision=zeros,
        areas=homes.values[:, roles.areas].astype(np.int32),
        key=sale_keys(roles, homes.values),
        home_key=roles.home_keys(homes.values),
    )


def sale_keys(roles: ColumnRoles, values: np.ndarray) -> np.ndarray:
    # Later columns are derived, and those of text differ between fit and predict.
    return content_keys(values[:, : len(roles.names)])


def _arrays(parts: Any) -> dict[str, np.ndarray]:
    return {name: a for name, a in vars(parts).items() if isinstance(a, np.ndarray)}


def _joined_arrays(old: Any, new: Any) -> dict[str, np.ndarray]:
    return {name: joined(a, getattr(new, name)) for name, a in _arrays(old).items()}
