"""The appraiser's grid: each comparable's price, adjusted column by column.

The date's line takes the sale to the valuation date. The other columns are then changed
from the sale's to the home's one by one, and each line is what that step does to the
base, averaged over an order and its reverse. So the lines add up, and a column in which
the two agree has none. Logs become money in proportion, by the logarithmic mean.
"""

import re
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import exprel

from skhouse._core import HomeReader
from skhouse._tables import DAYS_PER_YEAR, UNKNOWN_LEVEL
from skhouse.comparables._appraiser import Appraisal, Appraiser
from skhouse.comparables._labels import as_objects
from skhouse.comparables._sale_cells import SaleCells, read_cells
from skhouse.comparables._selection import Limits, Selection, select_sales
from skhouse.comparables._valuing import ValuedBlock

_BLOCK_CELLS = 2**21
_AGE = re.compile(r"(?<![a-z])age(?![a-z])", re.IGNORECASE)


class Line(NamedTuple):
    name: str
    shown: list[int]  # The table's columns.
    changed: np.ndarray  # Marks the values that change with them.


def adjustment_grid(
    block: ValuedBlock, n: int, limits: Limits
) -> tuple[pd.DataFrame, pd.Series]:
    """Return the grid of each home's `n` best sales, and how many it has."""
    appraiser, reader, appraisal = block.appraiser, block.reader, block.appraisal()
    values = appraisal.homes.values.copy()
    if reader.date_column is not None:
        values[:, reader.date_column] = appraisal.days
    cells = read_cells(reader, block.table, values, appraiser.ensemble.roles.parcel)
    selection = select_sales(block, appraisal, cells, limits, n)
    counts = pd.Series(selection.filled.sum(axis=1), block.labels)
    return _grid_frame(block, appraisal, cells, selection), counts


def warn_of_few_sales(counts: pd.Series, n: int) -> None:
    if len(few := counts[counts < n]):
        warnings.warn(
            f"Fewer than {n} sales pass the limits for {len(few):,} of {len(counts):,} "
            f"homes, such as {few.index.tolist()[0]!r}, which has {few.iloc[0]}. A "
            "home with none has no rows. A gap, or a label that only one sale had, "
            "meets no limit of within=.",
            stacklevel=2,
        )


def _grid_frame(
    block: ValuedBlock, appraisal: Appraisal, cells: SaleCells, selection: Selection
) -> pd.DataFrame:
    """Return a row for each home, selected sale and line."""
    appraiser, reader = block.appraiser, block.reader
    store, scale = appraiser.store, appraiser.target_scale
    stored, lines = store.described_cells("adjustments"), _lines(appraiser, reader)
    home, sale = np.nonzero(selection.filled)[0], selection.sales[selection.filled]
    steps, is_shown = _steps(
        appraiser, reader, lines, cells.values[home], stored.values[sale]
    )
    _mend_lines(block, lines, cells, home, sale, steps, is_shown)
    steps *= scale.std
    level = appraiser.market.level
    steps[:, 0] += level(appraisal.days[home]) - level(store.level_day[sale])
    steps[:, -1] = scale.std * appraisal.equity_shift[home]
    is_shown[:, -1] = appraiser.stretch > 0
    is_shown[:, 0] = (reader.date_column is not None) | ~is_shown.any(axis=1)

    price = store.price[sale]
    amounts = _in_money(steps, price) if scale.in_logs else steps
    adjusted = price + amounts.sum(axis=1)
    weight = selection.weights[selection.filled]
    indicated = scale.exp(np.bincount(home, weight * scale.log(adjusted)))
    distance = appraiser.map_distances(appraisal.estimate.sites, selection.sales)

    pair, line = np.nonzero(is_shown)
    frame = pd.DataFrame(
        {
            "sale": as_objects(appraiser.index.labels(sale, block.ids[home]))[pair],
            "column": np.array([name for name, _, _ in lines])[line],
            "subject": _shown_cells(reader, lines, cells, line, home[pair]),
            "comparable": _shown_cells(reader, lines, stored, line, sale[pair]),
            "amount": amounts[is_shown],
            "rank": 1 + np.nonzero(selection.filled)[1][pair],
            "price": price[pair],
            "distance": distance[selection.filled][pair],
            "adjusted_price": adjusted[pair],
            "weight": weight[pair],
            "indicated_value": indicated[home[pair]],
        }
    )
    return frame.set_axis(block.labels[home[pair]])


def _lines(appraiser: Appraiser, reader: HomeReader) -> list[Line]:
    """Return the date's line, then the columns', and last that of the equity."""
    names, origin = reader.column_names, reader.value_columns
    time, place = reader.time_columns, appraiser.ensemble.roles.coordinates
    date = [] if reader.date_column is None else [reader.date_column]
    lines = [Line(names[date[0]] if date else "(none)", date, np.isin(origin, time))]
    if place:
        name = (
            "location"
            if "location" not in names or names.index("location") in place
            else "coordinates"
        )
        lines.append(Line(name, place, np.isin(origin, place)))
    for j, kind in enumerate(reader.column_kinds.values()):
        if kind != "ignored" and j not in time + place:
            lines.append(Line(names[j], [j], origin == j))
    return [*lines, Line("(equity)", [], np.isin(origin, []))]


def _steps(
    appraiser: Appraiser,
    reader: HomeReader,
    lines: list[Line],
    homes: np.ndarray,
    sales: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return, per pair and line, the change in the base and whether the two differ."""
    n_columns, changed = (
        len(reader.column_names),
        np.array([line.changed for line in lines]),
    )
    is_unequal = (homes != sales) & ~(np.isnan(homes) & np.isnan(sales))
    differs = is_unequal[:, :n_columns] @ changed[:, :n_columns].T

    def base(pairs: np.ndarray, from_home: np.ndarray) -> np.ndarray:
        """Value the sales of `pairs`, with some of their values taken from the home."""
        found = np.empty(len(pairs))
        for rows in np.array_split(
            np.arange(len(pairs)), 1 + from_home.size // _BLOCK_CELLS
        ):
            if rows.size:
                values = np.where(
                    from_home[rows], homes[pairs[rows]], sales[pairs[rows]]
                )
                mixed = appraiser.homes(reader, values)
                found[rows] = appraiser.estimate_base(mixed, process=False).value
        return found

    every, steps = np.arange(len(homes)), np.zeros(differs.shape)
    as_sold = base(every, np.zeros(homes.shape, dtype=bool))
    on_the_day = base(every, np.broadcast_to(changed[0], homes.shape))
    steps[:, 0] = on_the_day - as_sold
    for order in np.arange(1, len(lines)), np.arange(len(lines) - 1, 0, -1):
        pair, position = np.nonzero(differs[:, order])
        so_far = np.logical_or.accumulate(changed[order]) | changed[0]
        after = base(pair, so_far[position])
        is_first = np.diff(pair, prepend=-1) > 0
        before = np.where(is_first, on_the_day[pair], np.roll(after, 1))
        steps[pair, order[position]] += (after - before) / 2
    return steps, differs


def _mend_lines(
    block: ValuedBlock,
    lines: list[Line],
    cells: SaleCells,
    home: np.ndarray,
    sale: np.ndarray,
    steps: np.ndarray,
    is_shown: np.ndarray,
) -> None:
    """Change `steps` and `is_shown` where comparing the values does not tell all."""
    appraiser, reader, store = block.appraiser, block.reader, block.appraiser.store
    stored, days = (
        store.described_cells("adjustments"),
        appraiser.market.valuation_days(block.homes),
    )
    is_own = appraiser.index.sale_ids[sale] == block.ids[home]
    for number, j in (
        (n, line.shown[0]) for n, line in enumerate(lines) if n and line.shown
    ):
        own, other = cells.values[home, j], stored.values[sale, j]
        if j in appraiser.ensemble.roles.categories:  # Two rare labels are read alike.
            is_shown[:, number] |= (own == UNKNOWN_LEVEL) & ~is_own
        elif _AGE.search(reader.column_names[j]):
            # A home's own ageing is time's doing.
            years = (days[home] - store.day[sale]) / DAYS_PER_YEAR
            has_aged = is_own & (np.abs(own - other - years) <= 1)
            steps[:, 0] += steps[:, number] * has_aged
            steps[has_aged, number], is_shown[has_aged, number] = 0, False


def _in_money(steps: np.ndarray, price: np.ndarray) -> np.ndarray:
    today = price * np.exp(steps[:, 0])
    amounts = steps * (today * exprel(steps[:, 1:].sum(axis=1)))[:, None]
    amounts[:, 0] = today - price
    return amounts


def _shown_cells(
    reader: HomeReader,
    lines: list[Line],
    cells: SaleCells,
    line: np.ndarray,
    rows: np.ndarray,
) -> pd.Series:
    kinds, shown = list(reader.column_kinds.values()), np.full(len(rows), None)
    for number in np.unique(line).tolist():
        own = np.flatnonzero(line == number)
        parts = [
            as_objects(cells.column(j, kinds[j], rows[own]))
            for j in lines[number].shown
        ]
        if len(parts) == 1:
            shown[own] = parts[0]
        elif parts:
            shown[own] = np.fromiter(zip(*parts, strict=True), dtype=object)
    return pd.Series(shown, dtype=object)
