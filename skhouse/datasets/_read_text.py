"""Split a text file into columns, leaving as text whatever pandas might misread."""

import bz2
import gzip
import io
import lzma
import re
from collections.abc import Callable
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd

from skhouse.datasets._read_layout import header_row, split_head
from skhouse.preprocessing._cells import Cells, split_columns

_DECOMPRESS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_NO_NUMBER = re.compile(r"[b-dghjkmo-qv-z$€/]|[0-9][-,][0-9]", re.I)
_WHOLE = re.compile(r"-?(?:0|[1-9][0-9]{0,14})")
_DECIMAL = re.compile(r"-?[0-9]+\.([0-9]+)")


def read_text(
    path: Path, header: int | None, encoding: str | None, decimal: str | None
) -> tuple[list[str], list[Cells], str | None]:
    """Return the names, the columns, and the decimal mark if plain numbers show it."""
    text = _decode(path, encoding)
    separator, rows = split_head(text, header)
    header = header_row(path, rows, header)
    names, head = rows[header], rows[header + 1 :]
    body = text.replace("\0", "").encode()
    # One spare column takes a separator at the end of a row.
    places = range(max(map(len, rows[header:])) + 1)

    samples = [[row[j] for row in head if j < len(row) and row[j]] for j in places]
    # Categories are read far faster, but only words keep pandas from converting them.
    repetitive = [j for j in places if any(map(_NO_NUMBER.search, samples[j]))]

    def read(as_text: list[int]) -> pd.DataFrame:
        try:
            return pd.read_csv(
                io.BytesIO(body),
                sep=separator,
                names=places,
                skiprows=header + 1,
                dtype=dict.fromkeys(as_text, "str")
                | dict.fromkeys(repetitive, "category"),
                keep_default_na=False,
                na_values=[""],
                skipinitialspace=True,
                low_memory=False,
            )
        except pd.errors.ParserError as error:
            raise ValueError(f"{path} is no regular table: {error}".strip()) from None

    decimals = [j for j in places if decimal != "," and _are_decimals(samples[j])]
    wholes = [
        j for j in places if samples[j] and all(map(_WHOLE.fullmatch, samples[j]))
    ]
    as_text = [j for j in places if j not in decimals + wholes]
    table = read(as_text)
    if doubtful := [j for j in wholes if _may_be_misread(table[j], samples[j])]:
        table = read(as_text + doubtful)

    if (spare := table.iloc[:, len(names) :].notna().to_numpy().any(axis=1)).any():
        raise ValueError(
            f"Row {spare.argmax() + 1} below the header of {path} has more cells than "
            f"the {len(names)} column names. Quote any cell that holds {separator!r}."
        )
    columns = [
        cells._replace(storage="text") if cells.storage == "category" else cells
        for cells in split_columns(table.iloc[:, : len(names)])
    ]
    return names, columns, "." if decimals else None


def _decode(path: Path, encoding: str | None) -> str:
    raw = _DECOMPRESS.get(path.suffix.lower(), bytes)(path.read_bytes())
    found = (
        raw.decode(encoding) if encoding else charset_normalizer.from_bytes(raw).best()
    )
    text = str(found).removeprefix("\ufeff")
    if found is None or len(_CONTROL.findall(text[:2000])) > 0.01 * len(text[:2000]):
        raise ValueError(
            f"{path} is binary, not a table in text. A workbook's name must end in "
            ".xlsx or the like; for text in a rare encoding, pass encoding=."
        )
    return text


def _are_decimals(sample: list[str]) -> bool:
    """Return whether cells are plain numbers whose point cannot group thousands."""
    marked = [_DECIMAL.fullmatch(cell) for cell in sample if not _WHOLE.fullmatch(cell)]
    certain = sum(len(match[1]) != 3 for match in marked if match)
    return all(marked) and certain > 0.2 * len(marked)


def _may_be_misread(column: pd.Series, sample: list[str]) -> bool:
    """Return whether whole numbers may give way to 1.250 or 02134 further down."""
    if column.dtype != np.int64:
        return not isinstance(column.dtype, pd.StringDtype)
    widths = set(map(len, sample))
    return (
        len(widths) == 1
        and (width := widths.pop()) > 1
        and column.min() < 10 ** (width - 1)
    )
