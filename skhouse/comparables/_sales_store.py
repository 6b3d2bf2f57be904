"""The sales that a model keeps as comparables."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from skhouse._core import Homes
from skhouse._tables import content_keys
from skhouse._utils import record
from skhouse.comparables._column_roles import ColumnRoles
from skhouse.comparables._ensemble import BaseEstimate
from skhouse.comparables._labels import SaleLabels, as_objects, is_same_row
from skhouse.comparables._neighbours import SaleFilter, Sites


@record
class SalesStore:
    """One entry per distinct sale."""

    sites: Sites
    base: np.ndarray
    price: np.ndarray
    day: np.ndarray  # NaN if not known.
    level_day: np.ndarray  # The day whose market it sold in; NaN for the mean one.
    # How far a sale given to `update` lay from its value under the training trend, and
    # one over the variance of that. Both are 0 for a training sale.
    trend_residual: np.ndarray
    precision: np.ndarray
    areas: np.ndarray  # Its level in each area code.
    key: np.ndarray  # A hash of its inputs.
    label: np.ndarray
    duplicate_label: np.ndarray

    def take(self, rows: np.ndarray) -> "SalesStore":
        arrays = {name: a[rows] for name, a in vars(self).items() if name != "sites"}
        return SalesStore(sites=self.sites.take(rows), **arrays)

    def extended(self, new: "SalesStore") -> "SalesStore":
        return _joined(self, new)

    def holds(self, key: np.ndarray, price: np.ndarray) -> np.ndarray:
        """Mark the sales that are here already, under whatever label."""
        near = pd.Index(self.key).isin(key)
        held = pd.MultiIndex.from_arrays([self.key[near], self.price[near]])
        return pd.MultiIndex.from_arrays([key, price]).isin(held)

    def comparable_filter(
        self, key: np.ndarray, label: np.ndarray, day: np.ndarray | None
    ) -> SaleFilter:
        """Forbid a home's own sale and, given its `day`, the sales after it."""

        def is_allowed(rows: np.ndarray, sales: np.ndarray) -> np.ndarray:
            keys, own = self.key[sales], (key[rows], label[rows])
            allowed = ~is_same_row(keys, self.label[sales], *own)
            allowed |= ~is_same_row(keys, self.duplicate_label[sales], *own)
            if day is not None:  # An undated sale cannot be shown to be earlier.
                allowed &= self.day[sales] <= day[rows, None]
            return allowed

        return is_allowed


def make_store(
    roles: ColumnRoles,
    homes: Homes,
    estimate: BaseEstimate,
    prices: np.ndarray,
    weight: np.ndarray,
    days: np.ndarray,
    labels: SaleLabels,
) -> SalesStore:
    outputs = estimate.sites.outputs.astype(np.float32)
    return SalesStore(
        sites=replace(estimate.sites, outputs=outputs, weight=weight),
        base=estimate.value,
        price=prices,
        day=days,
        level_day=days,
        trend_residual=np.zeros(len(prices), np.float32),
        precision=np.zeros(len(prices), np.float32),
        areas=homes.values[:, roles.areas].astype(np.int32),
        key=home_keys(roles, homes),
        label=labels.label,
        duplicate_label=labels.duplicate_label,
    )


def home_keys(roles: ColumnRoles, homes: Homes) -> np.ndarray:
    # Later columns are derived, and those of text differ between fit and predict.
    return content_keys(homes.values[:, : len(roles.names)])


def _joined(old: Any, new: Any) -> Any:
    """Return one array after another, or the same for each field of two records."""
    if not isinstance(old, np.ndarray):
        pairs = {name: (part, getattr(new, name)) for name, part in vars(old).items()}
        return type(old)(**{name: _joined(*pair) for name, pair in pairs.items()})
    if old.dtype.kind != new.dtype.kind:  # Labels of two types must keep theirs.
        old, new = as_objects(old), as_objects(new)
    return np.concatenate(
        [old, new], dtype=old.dtype if old.dtype.kind == "f" else None
    )
