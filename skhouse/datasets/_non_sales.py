"""Take out of a grid the rows that are no sales, each for its shape.

No word decides: "Average" may be a home's condition.
"""

import re

import numpy as np

from skhouse._tables import Cells, parse_amount
from skhouse.datasets._grid import Grid, label_at
from skhouse.datasets._header import HEAD_ROWS, Row, filled, is_units, is_value

_SAMPLE_ROWS = 200
_SUMMARY_ROWS = 5
_MIN_SALES = 5  # After fewer, a sale may equal their sum or mean by chance.
_LEAST_SUM = 100  # A column of counts or flags may match by chance.
_LEAST_STD = 1000  # Where amounts vary so much, few equal their mean by chance.
_SUM_TOLERANCE = 0.01  # The cells of a sum may each have been rounded.
_ROUNDING = 5e-4  # How far a printed mean may be from the true one.
# These only say where to look for a subtotal.
_TOTAL = re.compile(
    r"tota+l|\bsum(?:me|a|ma)?\b|gesamt|ergebnis|razem|yhteensä|jumlah|итог|[合小][计計]",
    re.I,
)


def keep_sales(source: str, grid: Grid) -> Grid:
    grid = grid.without(np.flatnonzero(_rows_of(grid, [""] * len(grid.names))), None)
    names = [name.strip() for name in grid.names]
    grid = grid.without(np.flatnonzero(_rows_of(grid, names)), "repeated header")
    if len(grid.lines) and is_units(grid.row(0)):
        grid = grid.without(np.array([0]), "units")
    if not len(grid.lines):
        raise ValueError(f"{source} has a header but no sales below it.")
    return _without_footers(_without_subtotals(grid))


def _rows_of(grid: Grid, row: Row) -> np.ndarray:
    """Mark the rows that equal `row`."""
    is_equal = np.full(len(grid.lines), True)
    for cells, label in zip(grid.columns, row, strict=True):
        if label not in cells.values:
            return np.full(len(grid.lines), False)
        is_equal &= cells.codes == cells.values.index(label)
    return is_equal


def _without_subtotals(grid: Grid) -> Grid:
    """Drop the rows named as a total that hold the sum of the rows since the last."""
    is_named = np.any([_names_a_total(cells) for cells in grid.columns], axis=0)
    numeric = list(filter(_is_numeric, grid.columns))
    if not is_named.any() or not numeric:
        return grid
    amounts = np.array(list(map(_amounts, numeric)))
    sums = np.nancumsum(amounts, axis=-1)
    totals, start = [], 0
    for i in np.flatnonzero(is_named).tolist():
        since = sums[..., i - 1] - (sums[..., start - 1] if start else 0)
        is_sum = np.isclose(amounts[..., i], since, rtol=1e-9) & (since > _LEAST_SUM)
        if i > start and is_sum.any():
            totals.append(i)
            start = i + 1
    return grid.without(np.array(totals), "total")


def _names_a_total(cells: Cells) -> np.ndarray:
    assert cells.codes is not None
    has_words = max(cells.values) >= "A"  # Digits and signs sort before letters.
    if not has_words or not _TOTAL.search("\n".join(cells.values)):
        return np.full(len(cells.codes), False)
    return np.array([bool(_TOTAL.search(label)) for label in cells.values])[cells.codes]


def _without_footers(grid: Grid) -> Grid:
    """Drop the notes, sums and means below the last sale."""
    n = len(grid.lines)
    head = [grid.row(i) for i in range(min(max(n // 2, 1), _SAMPLE_ROWS))]
    always_filled = [j for j in range(len(grid.names)) if all(row[j] for row in head)]
    end = n
    while end > max(1, n - HEAD_ROWS) and _is_note(grid, end - 1, always_filled):
        end -= 1
    grid = grid.without(np.arange(end, n), "note")
    # A mean may stand below a sum, so a few rows are tried as the first past the sales.
    for first in range(max(end - _SUMMARY_ROWS, 2), end):
        if all(_is_summary(grid, i, first) for i in range(first, end)):
            return grid.without(np.arange(first, end), "total")
    return grid


def _is_note(grid: Grid, i: int, always_filled: list[int]) -> bool:
    """Return whether a row has words of its own, and lacks most of what sales have."""
    row = grid.row(i)
    if not any(character.isalnum() for cell in row for character in cell):
        return True
    if len(filled(row)) > 2 and any(map(is_value, filled(row))):
        return False  # A sale of land lacks most cells too.
    n_gaps = sum(not row[j] for j in always_filled)
    is_lone = len(filled(row)) == 1 and n_gaps > 0
    first = next(j for j, cell in enumerate(row) if cell)
    is_sparse = is_lone or n_gaps > len(always_filled) / 2
    return is_sparse and not is_value(row[first]) and _is_unseen(grid.columns[first], i)


def _is_summary(grid: Grid, i: int, n_sales: int) -> bool:
    """Return whether row i sums up the first `n_sales` rows, as their means do."""
    row = grid.row(i)
    # A summary has no date, and a label or a gap where the sales have something else.
    numbers = [j for j, cell in enumerate(row) if parse_amount(cell)]
    others = [j for j in range(len(row)) if j not in numbers]
    is_dated = any(is_value(row[j]) for j in others)
    if is_dated or not any(_is_new_label(grid.columns[j], i) for j in others):
        return False
    is_long = n_sales >= _MIN_SALES
    if not is_long and all(row) and not _TOTAL.search(" ".join(row)):
        return False
    compared = (_matches(_amounts(grid.columns[j]), i, n_sales) for j in numbers)
    matches = [found for found in compared if found is not None]
    if any("sum" in found for found in matches):
        return True
    if not is_long or not matches:
        return False
    n_means = sum("mean" in found for found in matches)
    if 2 * n_means >= len(matches) and any("exact mean" in found for found in matches):
        return True
    # Any sale may be the median or the dearest, so such a row must follow a summary.
    return i > n_sales and all(matches)


def _matches(amounts: np.ndarray, i: int, n_sales: int) -> set[str] | None:
    """Return which statistics of a column its row i equals; None if it never varies."""
    found, varies = set(), False
    for reading in amounts:
        own, above = reading[i], reading[:n_sales][np.isfinite(reading[:n_sales])]
        if not above.size or not np.ptp(above):
            continue
        varies, miss = True, abs(own - above.mean())
        tolerance = _SUM_TOLERANCE if above.size >= _MIN_SALES else 1e-6
        tests = {
            "sum": own > _LEAST_SUM and abs(own - above.sum()) < tolerance * own,
            "mean": miss <= 0.5 + _ROUNDING * abs(own),
            "exact mean": miss <= 0.5 and above.std() > _LEAST_STD and own not in above,
            "quantile": own in np.quantile(above, [0, 0.5, 1]),
        }
        found |= {name for name, holds in tests.items() if holds}
    return found if varies else None


def _is_new_label(cells: Cells, i: int) -> bool:
    """Return whether a cell stands out from those of the sales, as no address does."""
    label, labels_repeat = label_at(cells, i), 2 * len(cells.values) <= i + 4
    is_odd = not label or labels_repeat or _is_numeric(cells) or _TOTAL.search(label)
    return bool(is_odd) and _is_unseen(cells, i)


def _is_unseen(cells: Cells, i: int) -> bool:
    """Return whether no row above has the cell of row i, but for the last few."""
    assert cells.codes is not None
    return cells.codes[i] not in cells.codes[: max(i - _SUMMARY_ROWS, 1)]


def _is_numeric(cells: Cells) -> bool:
    sample = filled(cells.values[:20])
    return 2 * sum(map(is_value, sample)) > len(sample)


def _amounts(cells: Cells) -> np.ndarray:
    """Return each row's amount under either decimal mark, of shape (2, n_rows)."""
    amounts = [parse_amount(label) for label in cells.values]
    pairs = [
        (a.point * a.times, a.comma * a.times) if a else (np.nan, np.nan)
        for a in amounts
    ]
    return np.array(pairs).T[:, cells.codes]
