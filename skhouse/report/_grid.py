"""Lay one home's adjustments out as a valuer's grid, with a column per sale."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skhouse._tables import as_cells, read_points
from skhouse.report._formats import round_parts

_EQUITY, _NO_DIFFERENCE = "(equity)", "(none)"  # Lines that are no column.
_MAX_LINES = 10  # With more, the grid would not fit on a sheet of paper.


class Adjustment(NamedTuple):
    cell: Any  # The comparable's.
    amount: float


class Comparable(NamedTuple):
    number: int
    label: Any
    price: float
    distance: float
    weight: float
    adjustments: dict[str, Adjustment]  # For the grid's lines in which it differs.
    n_others: int
    others: float  # The sum of its remaining adjustments.
    adjusted_price: float


class Grid(NamedTuple):
    lines: dict[str, Any]  # The home's own cell in each.
    sales: list[Comparable]
    location: str | None  # The line of the coordinates.
    equity: str = _EQUITY


def with_plain_cells(
    adjustments: pd.DataFrame, kinds: dict[str, str], point: str | None
) -> pd.DataFrame:
    """Turn a boolean's 0 and 1 into truth values, and a point into its coordinates."""

    def plain(line: str, cell: Any) -> Any:
        if kinds.get(line) == "boolean" and cell in (0, 1):
            return bool(cell)
        is_location = line == point or line not in [*kinds, _EQUITY, _NO_DIFFERENCE]
        if point and is_location and not isinstance(cell, tuple):
            return tuple(read_points(point, as_cells([cell]))[:, 0])
        return cell

    sides = {
        side: np.fromiter(map(plain, adjustments["column"], adjustments[side]), object)
        for side in ("subject", "comparable")
    }
    return adjustments.assign(**sides)


def make_grid(adjustments: pd.DataFrame, date: str | None, decimals: int) -> Grid:
    """Keep the date, the location and the largest adjustments, and sum the rest.

    The amounts are rounded so that each sale's column still adds up.
    """
    columns = adjustments["column"].to_numpy(dtype=object)
    sizes = adjustments["amount"].astype(float).abs().groupby(columns, sort=False).sum()
    own_cells = dict(zip(columns, adjustments["subject"], strict=True))
    location = next((n for n in own_cells if isinstance(own_cells[n], tuple)), None)
    first = [name for name in (date, location) if name and name in own_cells]
    last = [_EQUITY] if _EQUITY in own_cells else []
    rest = sizes.drop([*first, *last, _NO_DIFFERENCE], errors="ignore")
    room = _MAX_LINES - len(first) - len(last)
    largest = rest.nlargest(room if len(rest) <= room else room - 1)
    names = [*first, *largest.index, *last]
    # Sales may share a label and even their prices, but none has a line twice.
    table, keys = (
        adjustments.reset_index(drop=True),
        ["sale", "price", "adjusted_price"],
    )
    repeat = table.groupby([*keys, "column"], sort=False, dropna=False).cumcount()
    by_sale = table.groupby([*keys, repeat], sort=False, dropna=False)
    return Grid(
        {name: own_cells[name] for name in names},
        [
            _comparable(number, rows, names, decimals)
            for number, (_, rows) in enumerate(by_sale, start=1)
        ],
        location,
    )


def _comparable(
    number: int, rows: pd.DataFrame, names: list[str], decimals: int
) -> Comparable:
    sale, is_shown = rows.iloc[0], rows["column"].isin(names)
    shown = rows[is_shown]
    parts = np.append(shown["amount"], rows["amount"][~is_shown].sum())
    *amounts, others = round_parts(parts, parts.sum(), decimals)
    cells = zip(shown["column"], shown["comparable"], amounts, strict=True)
    return Comparable(
        number=number,
        label=sale["sale"],
        price=sale["price"],
        distance=sale["distance"],
        weight=sale["weight"],
        adjustments={name: Adjustment(cell, amount) for name, cell, amount in cells},
        n_others=(~is_shown & (rows["column"] != _NO_DIFFERENCE)).sum(),
        others=others,
        adjusted_price=sale["price"] + sum(amounts) + others,
    )
