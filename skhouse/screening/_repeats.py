"""Find rows that were entered twice, and prices that cover several homes."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from skhouse._tables import (
    Cells,
    DateHints,
    Rows,
    content_keys,
    distinct_sales,
    find_bookkeeping,
    identifier_kind,
    infer_column,
    names_an_identifier,
    read_column,
    split_columns,
)
from skhouse.screening._typical_prices import MIN_SALES

# Under a month, or like flats of a table dated by month would be copies.
_COPY_DAYS = 14
_LEAST_DEED_NUMBER = 1e7  # Above most sizes and worths.
_MIN_DEEDS, _DEED_SHARE = 3, 0.9


class Deals(NamedTuple):
    """For each sale, the group of sales at its price on its day."""

    group: np.ndarray
    size: np.ndarray  # 1 where sharing a price says nothing.
    improbable: np.ndarray  # Whether chance cannot explain so large a group.
    min_deviations: float  # By which the price must miss the homes' worth.


class Written(NamedTuple):
    """A table's cells as floats that are equal where the cells are."""

    values: np.ndarray  # A date is in days. Identifiers of single rows are left out.
    dates: list[int]
    keys: list[int]  # The columns that may name a deed or a parcel.

    def take(self, rows: np.ndarray) -> "Written":
        return self._replace(values=self.values[rows])


def read_as_written(X: Any, names: list[str], hints: DateHints) -> Written:
    columns: list[np.ndarray] = []
    dates, keys = [], []
    for name, cells in zip(names, split_columns(X), strict=True):
        column = _identity(cells)
        is_unique = len(pd.unique(column)) == len(column)
        if is_unique and identifier_kind(name, cells):
            continue  # It would hide every duplicate.
        schema = infer_column(
            name,
            cells,
            None,
            hints._replace(dayfirst=hints.dayfirst is not False),
            with_levels=False,
        )
        if schema["kind"] == "date":
            dates.append(len(columns))
            column = read_column(schema, cells)
        elif cells.codes is not None or _may_number_deeds(name, cells.values):
            keys.append(len(columns))
        columns.append(column)
    return Written(np.array(columns or [np.zeros(len(X))]).T, dates, keys)


def _may_number_deeds(name: str, numbers: np.ndarray) -> bool:
    known = numbers[numbers == numbers].astype(float)
    are_long = known.size and np.median(known) >= _LEAST_DEED_NUMBER
    is_number = are_long and not (known % 1).any()
    return names_an_identifier(name) or bool(is_number)


def merge_copies(table: Written, prices: np.ndarray, weight: np.ndarray) -> Rows:
    """Merge the rows that agree in price and in every cell, but for a few days."""
    values = table.values
    undated = [j for j in range(values.shape[1]) if j not in table.dates]
    if (found := find_bookkeeping(values, prices, undated)) is not None:
        values = np.where(np.arange(values.shape[1]) == found, 0, values)
    return distinct_sales(values, prices, weight, table.dates, _COPY_DAYS)


def shared_deeds(
    table: Written, prices: np.ndarray, days: np.ndarray | None
) -> np.ndarray:
    """Mark the distinct rows that repeat the price of a deed with several parts.

    A deed's column is one whose repeated labels nearly always go with one price and
    day. Its house, its garage and its field then each show the price of all three.
    """
    is_shared = np.full(len(prices), False)
    deal = content_keys(np.column_stack([prices, prices if days is None else days]))
    for j in table.keys:
        rows = pd.DataFrame({"key": table.values[:, j], "deal": deal}).dropna()
        rows = rows[rows.duplicated("key", keep=False)]
        n_deals = rows.drop_duplicates()["key"].value_counts()
        deeds = n_deals.index[n_deals == 1]
        in_deed = rows["key"].isin(deeds)
        if len(deeds) >= _MIN_DEEDS and in_deed.mean() >= _DEED_SHARE:
            is_shared[rows.index[in_deed]] = True
    return is_shared


def duplicates(rows: Rows) -> np.ndarray:
    """Mark each copy of an earlier row, if the table tells its homes apart.

    It does not if many homes look alike yet differ in price, or if a handful of
    rows repeat over and over: those describe kinds of home, and each copy is a sale.
    """
    copy = rows.first[rows.inverse] != np.arange(len(rows.inverse))
    n_homes = len(pd.unique(rows.key))
    are_kinds = n_homes < MIN_SALES and copy.mean() > 0.5
    return copy & (n_homes >= 0.8 * len(rows.key) and not are_kinds)


def find_deals(prices: np.ndarray, days: np.ndarray | None) -> Deals:
    """Group distinct sales by price and, if the table has one, by date."""
    n = len(prices)
    price = pd.factorize(prices)[0]
    at_price = np.bincount(price)[price]
    if days is None:  # Over a whole table, a shared price is weak evidence.
        return Deals(price, np.where(at_price > 2, at_price, 1), np.full(n, False), 4)
    day = pd.factorize(days, use_na_sentinel=False)[0]
    group = pd.factorize(day * n + price)[0]
    size = np.where(np.isnan(days), 1, np.bincount(group)[group])
    # How many of the day's sales would be at this price, going by the other days.
    expected = np.bincount(day)[day] * (at_price - size + 1) / n
    chance = pdtrc(np.maximum(size - 2, 0), expected)
    return Deals(group, size, (size > 2) & (chance < 0.1 / n), 2)


def bulk_sales(deals: Deals, residual: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """Mark the groups whose shared price is not what each of their homes is worth.

    `residual` is the log of price over worth. Either the price is nearer the total of
    the homes than one of them, or it was spread evenly over too many unlike homes.
    """
    z = residual / deviation
    is_total = _most(
        deals, (residual > 0.5 * np.log(deals.size)) & (z > deals.min_deviations)
    )
    return is_total | deals.improbable & _most(deals, np.abs(z) > deals.min_deviations)


def possible_bulk_sales(deals: Deals, z: np.ndarray) -> np.ndarray:
    """Mark the groups that might prove bulk sales if valued without each other."""
    return deals.improbable | _most(deals, z > deals.min_deviations / 2)


def _most(deals: Deals, holds: np.ndarray) -> np.ndarray:
    """Mark the sales of each group in which something holds for more than half."""
    count = np.bincount(deals.group, holds)[deals.group]
    return (deals.size > 1) & (count > deals.size / 2)


def _identity(cells: Cells) -> np.ndarray:
    """Return floats that are equal where the cells are."""
    if cells.codes is not None:
        return cells.per_row(pd.factorize(np.array(cells.values, dtype=object))[0])
    if cells.values.dtype.kind in "iu":  # Long parcel numbers would round as floats.
        return np.unique(cells.values, return_inverse=True)[1].astype(float)
    return cells.values.astype(float)
