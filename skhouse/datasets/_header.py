"""Find the column names among the first rows of a file."""

import itertools
import re

import numpy as np

from skhouse._tables import are_stated, is_money, looks_like_a_date, parse_amount

HEAD_ROWS = 40
FULL_SHARE = 0.6  # A title, or a row that groups the names, fills fewer cells.
_LETTER = re.compile(r"[^\W\d_]")
_LONG_NUMBER = re.compile(r"[0-9][0-9,. ]{2,}[0-9]")

Row = list[str]


def find_header(rows: list[Row]) -> int | None:
    """Return the place of the column names, or None if the sales start without any.

    They come before the sales, and have words where the sales have numbers.
    """
    width = np.median([len(row) for row in rows if row] or [0])
    places = [
        i for i, row in enumerate(rows) if filled(row) and not _is_remark(row, width)
    ]
    numeric = numeric_columns([rows[i] for i in places])
    is_sale = [is_like_a_sale(rows[i], numeric) for i in places]
    runs = zip(is_sale, [*is_sale[1:], True], strict=False)
    first_sale = next((k for k, run in enumerate(runs) if all(run)), len(places))
    above = [
        i for i, sale in zip(places[:first_sale], is_sale, strict=False) if not sale
    ]
    widths = [len(filled(rows[i])) for i in places]
    most = max(widths[:first_sale], default=0)
    usual = np.median(widths[first_sale:] or [0])
    full = [i for i in above if len(filled(rows[i])) >= FULL_SHARE * most]
    if not full or most < usual / 2:
        return None
    sold = {
        (j, cell)
        for i in itertools.compress(places, is_sale)
        for j, cell in enumerate(rows[i])
        if cell
    }
    # A sale may have words in place of its numbers, but it shares its labels.
    best = max(
        full,
        key=lambda i: (
            sold.isdisjoint(enumerate(rows[i])),
            sum(_is_name(_cell(rows[i], j)) for j in numeric),
        ),
    )
    below = [rows[i] for i in places if i > best]
    return None if _has_amounts_like(rows[best], below) else best


def numeric_columns(rows: list[Row]) -> list[int]:
    """Return the columns that hold numbers or dates in most of the later rows."""
    columns = itertools.zip_longest(*rows[len(rows) // 3 :], fillvalue="")
    cells = [filled(list(column)) for column in columns]
    return [j for j, c in enumerate(cells) if 0 < len(c) <= 2 * sum(map(is_value, c))]


def is_like_a_sale(row: Row, numeric: list[int]) -> bool:
    cells = filled([_cell(row, j) for j in numeric])
    n_values = sum(map(is_value, cells))
    return n_values > 0 and 2 * n_values >= len(cells) and 3 * n_values >= len(numeric)


def is_value(cell: str) -> bool:
    """Return whether a cell is an amount or a date, as a column's name seldom is."""
    amount = parse_amount(cell)
    return (
        bool(amount and not _LETTER.match(cell))
        or looks_like_a_date(cell)
        or bool(
            amount
            and is_money(amount.unit)
            and abs(np.fmax(amount.point, amount.comma)) >= 100
        )
    )


def is_units(row: Row) -> bool:
    """Return whether a row holds nothing but units, such as m² and EUR."""
    cells = [cell.strip("()[] ") for cell in itertools.compress(row, are_stated(row))]
    amounts = [parse_amount(f"1 {cell}") for cell in cells if not cell[:1].isdigit()]
    return 0 < len(amounts) == len(cells) and all(
        amount and "~" not in amount.unit and (amount.unit or amount.letter == "m")
        for amount in amounts
    )


def filled(row: Row) -> Row:
    return [cell for cell in map(str.strip, row) if cell]


def _cell(row: Row, j: int) -> str:
    return row[j].strip() if j < len(row) else ""


def _is_name(cell: str) -> bool:
    return bool(_LETTER.search(cell)) and not is_value(cell)


def _is_remark(row: Row, width: float) -> bool:
    """Tell a comment, and a line such as "Records:,30", from a row of the table."""
    is_labelled = row[0].strip().endswith(":") and len(filled(row)) <= 2 < width
    return is_labelled or (row[0].startswith(("# ", "sep=")) and len(row) != width)


def _has_amounts_like(row: Row, below: list[Row]) -> bool:
    """Return whether a cell is worded as most below it are, around a long number."""
    for j, cell in enumerate(row):
        wording = _LONG_NUMBER.sub("0", cell.strip())
        n_alike = sum(
            _LONG_NUMBER.sub("0", _cell(other, j)) == wording for other in below
        )
        if _LONG_NUMBER.search(cell) and _is_name(cell) and n_alike > len(below) / 2:
            return True
    return False
