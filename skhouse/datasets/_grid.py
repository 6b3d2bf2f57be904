"""Lay a file's or a sheet's rows out as named columns of labels."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skhouse._tables import Cells, names_an_identifier
from skhouse.datasets._header import (
    FULL_SHARE,
    HEAD_ROWS,
    Row,
    filled,
    find_header,
    is_value,
)
from skhouse.datasets._records import Record

_BLOCK_ROWS = 5000
_SHOWN_CHARACTERS = 80
TITLE = "title"
ROW_NAMES = "[row names]"


class Grid(NamedTuple):
    names: list[str]
    columns: list[Cells]
    lines: np.ndarray  # Each row's line in the file or the sheet, from 1.
    skipped: list[dict[str, Any]]

    def row(self, i: int) -> Row:
        return [label_at(cells, i) for cells in self.columns]

    def without(self, rows: np.ndarray, reason: str | None) -> "Grid":
        """Drop rows and, given a reason, list them."""
        if not len(rows):
            return self
        listed = (
            [skipped_line(self.lines[i], reason, self.row(i)) for i in rows]
            if reason
            else []
        )
        kept = np.delete(np.arange(len(self.lines)), rows)
        columns = [take_labels(cells, kept) for cells in self.columns]
        return Grid(self.names, columns, self.lines[kept], self.skipped + listed)


def skipped_line(line: int, reason: str, row: Row) -> dict[str, Any]:
    return {
        "line": int(line),
        "reason": reason,
        "text": ", ".join(filled(row))[:_SHOWN_CHARACTERS],
    }


def make_grid(
    source: str, records: Iterator[Record], header: int | None, names: list[str] | None
) -> Grid:
    """Return all the rows below the header. `source` names the file or the sheet."""
    head = list(itertools.islice(records, HEAD_ROWS + (header or 0)))
    rows = [row for _, row in head]
    if not any(cell.strip("\t;|, ") for row in rows for cell in row):
        raise ValueError(f"{source} is empty.")
    if header is not None and header >= len(rows):
        raise ValueError(f"header={header}, but {source} has {len(rows)} rows.")
    if header is None and names is None and (header := find_header(rows)) is None:
        line = max(head, key=lambda record: len(filled(record[1])))[0]
        raise ValueError(
            f"{source} seems to have no column names: row {line} holds numbers. Give "
            f"them with names=[...], or pass header={line - 1} if those are the names."
        )
    first_sale = 0 if header is None else header + 1
    if names is None:
        names = _checked_names(source, head[first_sale - 1], rows[first_sale:])
    # A row nearly as full as the header may be a sale.
    fullest_title = max(FULL_SHARE * len(filled(names)), 1)
    skipped = [
        skipped_line(line, TITLE if n <= fullest_title else "above the header", row)
        for line, row in head[: header or 0]
        if (n := len(filled(row)))
    ]
    body = itertools.chain(head[first_sale:], records)
    return Grid(names, *_as_columns(source, body, len(names)), skipped)


def label_at(cells: Cells, i: int) -> str:
    assert cells.codes is not None
    return cells.values[cells.codes[i]]


def take_labels(cells: Cells, rows: np.ndarray) -> Cells:
    """Return some rows of a column of labels, with only the labels that they use."""
    assert cells.codes is not None
    codes, used = pd.factorize(cells.codes[rows])
    return Cells(cells.storage, [cells.values[code] for code in used.tolist()], codes)


def join_labels(parts: list[Cells]) -> Cells:
    """Return columns of labels one below the other, with each label once."""
    labels = itertools.chain.from_iterable(part.values for part in parts)
    merged, distinct = pd.factorize(np.fromiter(labels, object))
    starts = np.cumsum([0, *(len(part.values) for part in parts)])
    codes = [
        merged[start + part.codes] for start, part in zip(starts, parts, strict=False)
    ]
    return Cells("text", distinct.tolist(), np.concatenate(codes))


def _checked_names(source: str, header: Record, below: list[Row]) -> list[str]:
    line, names = header
    sales = [row for row in below if len(filled(row)) > 1]
    extra = filled(names[max(map(len, sales), default=len(names)) :])
    if any(map(is_value, extra)):
        raise ValueError(
            f"{source} has values such as {next(filter(is_value, extra))!r} after the "
            f"column names in row {line}. Start a new line before the first sale."
        )
    # Under a name such as "id", the first cells are that column's.
    if not names_an_identifier(names[0]) and _have_row_names(sales, len(names)):
        return [ROW_NAMES, *names]
    return names


def _have_row_names(sales: list[Row], n_names: int) -> bool:
    """Return whether each row starts with a number of its own, as R writes them."""
    if len(sales) < 2 or any(len(row) != n_names + 1 for row in sales):
        return False
    numbers = [int(row[0]) for row in sales if row[0].isdecimal() and len(row[0]) < 10]
    has_last = any(row[-1].strip() for row in sales)
    return (
        has_last
        and len(numbers) == len(sales)
        and numbers[0] <= len(sales)
        and all(a < b <= a + 100 for a, b in itertools.pairwise(numbers))
    )


def _as_columns(
    source: str, records: Iterator[Record], width: int
) -> tuple[list[Cells], np.ndarray]:
    # In blocks, so that a label that many rows share is held once.
    parts: list[list[Cells]] = [[] for _ in range(width)]
    lines: list[int] = []
    while True:
        # One flat list: a list per row would keep the garbage collector busy.
        block: list[str] = []
        for line, row in itertools.islice(records, _BLOCK_ROWS):
            block += row if len(row) == width else _fitted(source, line, row, width)
            lines.append(line)
        if not block:
            break
        columns = np.fromiter(block, object, len(block)).reshape(-1, width).T
        for part, column in zip(parts, columns, strict=True):
            codes, labels = pd.factorize(column)
            part.append(Cells("text", list(map(str.strip, labels.tolist())), codes))
    if not lines:
        raise ValueError(f"{source} has a header but no sales below it.")
    return list(map(join_labels, parts)), np.array(lines)


def _fitted(source: str, line: int, row: Row, width: int) -> Row:
    if filled(row[width:]):
        raise ValueError(
            f"Row {line} of {source} has more cells than the {width} column names. "
            "Quote any cell that holds the separator or, if a name is missing, give "
            "them all with names= and header=."
        )
    return row[:width] + [""] * (width - len(row))


def with_plain_names(grid: Grid) -> Grid:
    """Give each column a name of its own, and drop the empty ones that have none."""
    kept: dict[str, Cells] = {}
    for place, (name, cells) in enumerate(zip(grid.names, grid.columns, strict=True)):
        name = " ".join(name.split())
        if name or any(cells.values):
            name = name or f"column_{place + 1}"
            while name in kept:
                name += "_"
            kept[name] = cells
    return grid._replace(names=list(kept), columns=list(kept.values()))
