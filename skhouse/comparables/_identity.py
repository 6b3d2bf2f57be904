"""Which of the stored sales are of the same home.

A home is known by its parcel or, without one, by its index label and its content apart
from the date. Content alone would not do: most flats have a twin.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skhouse._core import Sales
from skhouse._tables import column_cells, identifier_keys
from skhouse.comparables._column_roles import ColumnRoles
from skhouse.comparables._labels import as_index
from skhouse.comparables._sales_store import SaleRows

_MAX_SALES_PER_PARCEL = 50
_DISTINCT_SHARE = 0.75  # Of the homes. With fewer descriptions, twins are common.


class OwnSales(NamedTuple):
    """Pairs of a home, by its position in a request, and a stored sale of it."""

    home: np.ndarray
    sale: np.ndarray


class HomeIndex:
    """Gives each home an id, never 0, and finds its sales. It is never saved."""

    def __init__(self, rows: SaleRows, home_keys: np.ndarray) -> None:
        self._rows = rows
        codes, self._labels = as_index(rows.label).factorize(use_na_sentinel=False)
        by_label = _label_ids(codes, home_keys[rows.sale])
        self.row_ids = np.where(rows.parcel > 0, rows.parcel, by_label)
        parcels = pd.Series(rows.parcel, by_label)[rows.parcel > 0]
        self._parcels = parcels[~parcels.index.duplicated()]
        self._contents = pd.Index(pd.unique(home_keys))
        order = np.argsort(rows.sale, kind="stable")
        sales = np.arange(len(home_keys))
        self._first_row = order[rows.sale[order].searchsorted(sales)]
        self._other_row = self._first_row.copy()
        others = np.flatnonzero(
            self.row_ids != self.row_ids[self._first_row[rows.sale]]
        )
        self._other_row[rows.sale[others]] = others
        # Twins that sold alike are one sale, which is neither's own.
        is_shared = self._other_row != self._first_row
        self.sale_ids = np.where(
            is_shared, sales.astype(np.uint64) + 1, self.row_ids[self._first_row]
        )
        self._by_id = np.argsort(self.sale_ids, kind="stable")
        self._sorted_ids = self.sale_ids[self._by_id]
        self.n_homes = 1 + int(np.count_nonzero(np.diff(self._sorted_ids)))

    def ids(
        self, labels: pd.Index, home_keys: np.ndarray, parcels: np.ndarray
    ) -> np.ndarray:
        codes = self._labels.get_indexer(as_index(labels.to_numpy()))
        ids = _label_ids(codes, home_keys)
        if len(self._parcels):  # A request may lack the parcel that its sale had.
            found = self._parcels.index.get_indexer(ids)
            ids = np.where(found < 0, ids, self._parcels.to_numpy()[found])
        return np.where(parcels > 0, parcels, ids)

    def count_unrecognised(self, ids: np.ndarray, home_keys: np.ndarray) -> int:
        """Count the homes that equal a sold one, but have another label or parcel.

        That is 0 where twins are common.
        """
        is_alike = self._contents.get_indexer(home_keys) >= 0
        if not is_alike.any() or len(self._contents) < _DISTINCT_SHARE * self.n_homes:
            return 0
        return int(is_alike.sum()) - len(np.unique(self.own_sales(ids[is_alike]).home))

    def own_sales(self, ids: np.ndarray) -> OwnSales:
        first = self._sorted_ids.searchsorted(ids)
        counts = self._sorted_ids.searchsorted(ids, side="right") - first
        homes = np.arange(len(ids)).repeat(counts)
        rank = np.arange(len(homes)) - (counts.cumsum() - counts)[homes]
        return OwnSales(homes, self._by_id[first[homes] + rank])

    def labels(self, sales: np.ndarray, ids: np.ndarray | int = 0) -> np.ndarray:
        """Return the sales' labels; of one shared with the home `ids`, the twin's."""
        first = self._first_row[sales]
        return self._rows.label[
            np.where(self.row_ids[first] == ids, self._other_row[sales], first)
        ]


def parcel_keys(roles: ColumnRoles, X: Any) -> np.ndarray:
    if roles.parcel is None:
        return np.zeros(len(X), np.uint64)
    cells = column_cells(X, roles.parcel)
    return identifier_keys(roles.names[roles.parcel], cells, roles.zero_is_no_parcel)


def with_zero_settled(roles: ColumnRoles, sales: Sales) -> ColumnRoles:
    """Take a parcel of 0 for a gap unless just one home has it."""
    if roles.parcel is None:
        return roles
    as_gap, table = replace(roles, zero_is_no_parcel=True), sales.origin.table
    is_zero = (parcel_keys(as_gap, table) != parcel_keys(roles, table))[
        sales.origin.row
    ]
    homes = set(roles.home_keys(sales.homes.values[is_zero]).tolist())
    return roles if len(homes) == 1 else as_gap


def check_parcels(roles: ColumnRoles, rows: SaleRows) -> None:
    if roles.parcel is None:
        return
    pairs = pd.DataFrame({"parcel": rows.parcel, "sale": rows.sale}).drop_duplicates()
    counts = pairs["parcel"][pairs["parcel"] > 0].value_counts()
    if counts.max() > _MAX_SALES_PER_PARCEL:
        raise ValueError(
            f"parcel={roles.names[roles.parcel]!r} must identify single homes, but "
            f"{counts.max():,} sales share one value. Add the flat's number to a "
            "building's, and leave the cell empty where the parcel is not known."
        )


def _label_ids(codes: np.ndarray, home_keys: np.ndarray) -> np.ndarray:
    return home_keys ^ pd.util.hash_array(codes.astype(np.int64))
