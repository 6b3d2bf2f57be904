"""Read the sheets of sales in a workbook as one grid."""

import functools
import io
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from skhouse._tables import Cells, cell_label, folded, names_a_date
from skhouse.datasets._grid import Grid, join_labels, make_grid, with_plain_names
from skhouse.datasets._non_sales import keep_sales

_SHARED_COLUMNS = 2 / 3  # Of the columns of either of two sheets of sales.
_MANY_COLUMNS = 5


def read_workbook(
    path: Path,
    content: bytes,
    sheet: str | int | None,
    header: int | None,
    names: list[str] | None,
) -> Grid:
    """Read the named sheet or, without one, each visible sheet of the sales."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    except CalamineError as error:
        raise ValueError(f"{path} cannot be read as a workbook: {error}") from error

    @functools.cache
    def cells_of(name: str) -> Any:
        return book.get_sheet_by_name(name, load_merged_cells=False)

    def read(name: str) -> Grid:
        rows = cells_of(name).to_python(skip_empty_area=False)
        records = enumerate(([cell_label(cell) for cell in row] for row in rows), 1)
        source = f"Sheet {name!r} of {path}"
        grid = keep_sales(source, make_grid(source, records, header, names))
        return with_plain_names(grid)._replace(
            skipped=[{"sheet": name} | s for s in grid.skipped]
        )

    if sheet is not None:
        if sheet not in [*book.sheet_names, *range(len(book.sheet_names))]:
            raise ValueError(f"sheet={sheet!r}, but {path} has {book.sheet_names}.")
        return read(sheet if isinstance(sheet, str) else book.sheet_names[sheet])

    grids, reasons, sizes = {}, {}, {}
    for about in book.sheets_metadata:
        if about.visible != SheetVisibleEnum.Visible:
            reasons[about.name] = "hidden sheet"
        elif size := cells_of(about.name).height * cells_of(about.name).width:
            sizes[about.name] = size
    if not sizes:
        raise ValueError(f"{path} is empty.")
    for name in sizes:
        try:
            grids[name] = read(name)
        except ValueError as error:
            if sizes[name] == max(sizes.values()):
                raise
            reasons[name] = f"no table of sales: {error}"
    return _join_sheets(grids, reasons)


def _join_sheets(grids: dict[str, Grid], reasons: dict[str, str]) -> Grid:
    """Join the sheets that have the fullest one's columns; list the others."""
    by_size = sorted(
        grids, key=lambda name: len(grids[name].lines) * len(grids[name].names)
    )
    main = set(_keys(grids[by_size[-1]]))
    for name, grid in grids.items():
        own = set(_keys(grid))
        if len(own & main) < _SHARED_COLUMNS * max(len(own), len(main)):
            reasons[name] = "other columns"
    alike = {name: grids[name] for name in by_size if name not in reasons}
    reasons |= dict.fromkeys(_repeating_sheets(alike), "repeats other sheets")

    kept = {name: grid for name, grid in grids.items() if name not in reasons}
    skipped = [line for grid in kept.values() for line in grid.skipped]
    skipped += [
        {"sheet": name, "line": None, "reason": reasons[name], "text": ""}
        for name in reasons
    ]
    spellings: dict[str, str] = {}
    for grid in kept.values():
        for key, name in zip(_keys(grid), grid.names, strict=True):
            spellings.setdefault(key, name)
    names = list(spellings.values())
    columns = [
        join_labels([_column(grid, key) for grid in kept.values()]) for key in spellings
    ]
    if len(kept) > 1:
        sheets = np.repeat(np.arange(len(kept)), [len(g.lines) for g in kept.values()])
        names.append("sheet_" if "sheet" in names else "sheet")
        columns.append(Cells("category", list(kept), sheets))
    return Grid(
        names, columns, np.concatenate([g.lines for g in kept.values()]), skipped
    )


def _keys(grid: Grid) -> list[str]:
    """Return the names without their case and spacing, unless that would merge two."""
    keys = folded(grid.names)
    return keys if len(set(keys)) == len(keys) else grid.names


def _column(grid: Grid, key: str) -> Cells:
    keys = _keys(grid)
    if key in keys:
        return grid.columns[keys.index(key)]
    return Cells("text", [""], np.zeros(len(grid.lines), dtype=np.intp))


def _repeating_sheets(grids: dict[str, Grid]) -> list[str]:
    """Return each sheet that is a copy, the others put together, or a part of them."""
    shared = sorted(set.intersection(*(set(_keys(grid)) for grid in grids.values())))
    names = [name for grid in grids.values() for name in grid.names]
    # With a few columns and no date, the sales of two years may look alike.
    tells_sales_apart = len(shared) >= _MANY_COLUMNS or any(map(names_a_date, names))
    rows = {name: _counted_rows(grid, shared) for name, grid in grids.items()}
    # Of two copies, the one with more columns stays.
    order = sorted(grids, key=lambda n: (len(grids[n].lines), -len(grids[n].names)))
    for name in reversed(order if shared else []):
        others = [counts for other, counts in rows.items() if other != name]
        own, together = rows[name], sum(others, Counter())
        if own in (together, *others) or (tells_sales_apart and own <= together):
            del rows[name]
    return [name for name in grids if name not in rows]


def _counted_rows(grid: Grid, keys: list[str]) -> Counter[tuple[str, ...]]:
    columns = [_column(grid, key) for key in keys]
    labels = (np.array(cells.values, dtype=object)[cells.codes] for cells in columns)
    return Counter(zip(*labels, strict=True))
