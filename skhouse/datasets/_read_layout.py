"""Find the table in a saved file: its separator, its header and its last sale."""

import csv
import io
import itertools
import re
from pathlib import Path

from skhouse._tables import are_stated, parse_amount

HEAD_ROWS = 40

_HEAD_CHARACTERS = 2**17 - 1  # The csv module refuses a longer cell.
_SEPARATORS = "\t;|,"  # A comma may be a decimal mark, so it loses a tie.
_LETTER = re.compile(r"[^\W\d_]")
_TOTAL = re.compile(
    r"(?:grand |sub)?(?:totals?|totale|totaal|sum|summe|suma|gesamt|razem|yhteensä"
    r"|jumlah|average|mean|median|итого|合计|合計)\W*",
    re.I,
)


def split_head(text: str, header: int | None) -> tuple[str, list[list[str]]]:
    """Return the separator that gives the most regular table, and the first rows."""
    head = text[:_HEAD_CHARACTERS]
    splits = {
        mark: _first_rows(head, mark, header) for mark in _SEPARATORS if mark in head
    }
    fits = {mark: _regular_rows(rows, header) for mark, rows in splits.items()}
    if not any(fits.values()):  # One column, in which a comma is no separator.
        return "\x1f", _first_rows(head, "\x1f", header)
    separator = max(fits, key=fits.__getitem__)
    return separator, splits[separator]


def header_row(path: Path, rows: list[list[str]], header: int | None) -> int:
    """Return the place of the column names among a file's first `rows`."""
    if not any(cell.strip(_SEPARATORS + " ") for row in rows for cell in row):
        raise ValueError(f"{path} is empty.")
    if header is not None:
        if header >= len(rows):
            raise ValueError(f"header={header}, but {path} has {len(rows)} rows.")
        return header
    header = _find_header(rows)
    if any(_is_sale(rows[header], row) for row in rows[header + 1 : header + 2]):
        raise ValueError(
            f"{path} seems to have no column names: row {header + 1} holds numbers. "
            f"Add names, or pass header={header} if those are the names."
        )
    return header


def _find_header(rows: list[list[str]]) -> int:
    """Return the first row with the most names; titles and sales have fewer."""
    best, most = 0, 0
    for place, row in enumerate(rows):
        if len(row) <= most or row[0].startswith(("# ", "sep=")):
            continue
        if (names := sum(map(_is_name, _filled(row)))) > most:
            best, most = place, names
    return best


def _is_sale(row: list[str], below: list[str]) -> bool:
    """Return whether a supposed header has numbers wherever the next row has."""
    pairs = zip(row, below, strict=False)
    above = [top for top, cell in pairs if parse_amount(cell.strip())]
    return bool(above) and all(parse_amount(cell.strip()) for cell in above)


def is_units(row: list[str]) -> bool:
    """Return whether a row holds nothing but units, such as m² and EUR."""
    cells = [cell.strip("()[] ") for cell in itertools.compress(row, are_stated(row))]
    amounts = [parse_amount(f"1 {cell}") for cell in cells if not cell[:1].isdigit()]
    return len(amounts) == len(cells) and all(
        amount and "~" not in amount.unit and (amount.unit or amount.letter == "m")
        for amount in amounts
    )


def is_footer(row: list[str]) -> bool:
    """Return whether a row below the sales is their total, or a note."""
    cells = _filled(row)
    is_note = len(cells) == 1 < len(row) - 1 and row[0] == cells[0] and " " in row[0]
    return (
        not any(character.isalnum() for cell in cells for character in cell)
        or (is_note and _is_name(row[0]))
        or bool(_TOTAL.fullmatch(cells[0]))
    )


def _first_rows(head: str, separator: str, header: int | None) -> list[list[str]]:
    lines = io.StringIO(head, newline="")
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return list(itertools.islice(rows, HEAD_ROWS + (header or 0)))


def _regular_rows(rows: list[list[str]], header: int | None) -> float:
    """Count the rows that are as wide as the header, and a little for the others."""
    if max(map(len, rows)) < 2:
        return 0
    names, *sales = rows[_find_header(rows) if header is None else header :] or [[]]
    if len(names) < 2:
        return 0
    return sum(1 if len(row) == len(names) else 0.5 * (len(row) > 1) for row in sales)


def _filled(row: list[str]) -> list[str]:
    return [cell for cell in map(str.strip, row) if cell]


def _is_name(cell: str) -> bool:
    return (
        bool(_LETTER.search(cell)) and not cell[0].isdigit() and not parse_amount(cell)
    )
