"""Split text into rows of cells, each with the line on which it starts."""

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from skhouse.datasets._file import MAX_BYTES
from skhouse.datasets._header import (
    HEAD_ROWS,
    Row,
    find_header,
    is_like_a_sale,
    is_value,
    numeric_columns,
)

_SEPARATORS = "\t;|,"  # A comma may be a decimal mark, so it loses a tie.
_QUOTED_NAMES = re.compile(r'"[^"]*" "')  # R parts cells by spaces, and quotes names.
_NO_SEPARATOR = "\x1f"
_HEAD_CHARACTERS = 2**18
_END = "\x1e"  # A last line of our own. If it is not a row, a quote was left open.

Record = tuple[int, Row]


@contextlib.contextmanager
def long_cells() -> Iterator[None]:
    """Lift the csv module's limit of 131,072 characters in a cell."""
    before = csv.field_size_limit(MAX_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def read_records(path: Path, text: str, header: int | None) -> Iterator[Record]:
    """Yield the rows, split by the separator that makes them most regular."""
    head = text[:_HEAD_CHARACTERS]
    marks = _SEPARATORS + (" " if _QUOTED_NAMES.match(head) else "")
    heads = {mark: _first_rows(head, mark, header) for mark in marks if mark in head}
    scores = {
        mark: _regularity(rows[header:], mark, header is not None)
        for mark, rows in heads.items()
    }
    separator = (
        max(scores, key=scores.__getitem__) if any(scores.values()) else _NO_SEPARATOR
    )
    sample = [row for row in heads.get(separator, []) if len(row) > 1]
    numeric = numeric_columns(sample)
    width = int(np.median([len(row) for row in sample] or [0]))

    lines = io.StringIO(text + "\n" + _END, newline="").readlines()
    reader, start = _reader(lines, separator), 1
    for row in reader:
        end = reader.line_num
        if end == len(lines):
            if row == [_END]:
                return
            raise ValueError(
                f"{path} is no regular table: a quote in line {start} is never closed."
            )
        if end > start and _are_sales(
            lines[start - 1 : end], separator, width, numeric
        ):
            raise ValueError(
                f"{path} is no regular table: a stray quote in line {start} would "
                f"merge the sales up to line {end} into one. Remove it, or double it."
            )
        yield start, row
        start = end + 1


def _reader(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _first_rows(head: str, separator: str, header: int | None) -> list[Row]:
    rows = _reader(io.StringIO(head, newline=""), separator)
    return list(itertools.islice(rows, HEAD_ROWS + (header or 0)))


def _regularity(rows: list[Row], separator: str, starts_with_header: bool) -> float:
    """Count the rows that are as wide as the header, and a little for the others."""
    rows = [row for row in rows if row]
    start = 0 if starts_with_header else find_header(rows)
    if start is None:
        # The commas in 1,250,000 part no cells.
        is_split = (len(row) > 1 and not is_value(separator.join(row)) for row in rows)
        start = next(itertools.compress(itertools.count(), is_split), 0)
    if not rows or (width := len(rows[start])) < 2:
        return 0
    return 0.1 + sum(
        1 if len(row) == width else 0.5 * (len(row) > 1) for row in rows[start + 1 :]
    )


def _are_sales(
    lines: list[str], separator: str, width: int, numeric: list[int]
) -> bool:
    """Return whether two of the lines of one row are whole sales, each on its own."""
    unquoted = (
        line.replace('"', "") if line.count('"') % 2 else line for line in lines[:100]
    )
    rows: list[Row] = [next(_reader([line], separator), []) for line in unquoted]
    whole = [row for row in rows if len(row) == width > 1]
    return sum(is_like_a_sale(row, numeric) or not numeric for row in whole) >= 2
