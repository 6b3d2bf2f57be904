"""Split a text file into columns, leaving as text whatever pandas might misread."""

import bz2
import gzip
import io
import lzma
import re
import warnings
from collections.abc import Callable
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd

from skhouse._tables import Cells, split_columns
from skhouse.datasets._read_layout import header_row, split_head

_DECOMPRESS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
# What spreadsheets save. Rarer encodings would win by chance more often than by right.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "gb18030"]
_ENCODINGS += [f"cp{page}" for page in (874, 932, 949, 950, *range(1250, 1259))]
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_NO_NUMBER = re.compile(r"[b-dghjkmo-qv-z$€/]|[0-9][-,][0-9]", re.I)
_MONTH = re.compile(r"[01][0-9]\.(?:19|20)[0-9]{2}")
_WHOLE = re.compile(r"-?(?:0|[1-9][0-9]{0,14})")
_DECIMAL = re.compile(r"-?[0-9]+\.([0-9]+)")


def read_text(
    path: Path, header: int | None, encoding: str | None, decimal: str | None
) -> tuple[list[str], list[Cells], str | None]:
    """Return the names, the columns, and the decimal mark if plain numbers show it."""
    raw = _DECOMPRESS.get(path.suffix.lower(), bytes)(path.read_bytes())
    text = _decode(path, raw, encoding)
    separator, rows = split_head(text, header)
    header = header_row(path, rows, header)
    names, head = rows[header], rows[header + 1 :]
    is_ascii = text.isascii() and len(text) == len(raw) and "\0" not in text
    body = raw if is_ascii else text.replace("\0", "").encode()
    is_as_saved = body == raw and path.suffix.lower() not in _DECOMPRESS
    # One spare column takes a separator at the end of a row.
    places = range(max(map(len, rows[header:])) + 1)
    samples = [[row[j] for row in head if j < len(row) and row[j]] for j in places]

    def read(as_text: list[int]) -> pd.DataFrame:
        try:
            return pd.read_csv(
                path if is_as_saved else io.BytesIO(body),  # Paths use all cores.
                sep=separator,
                names=places,
                skiprows=header + 1,
                dtype=dict.fromkeys(as_text, object) or None,
                keep_default_na=False,
                na_values=[""],
                skipinitialspace=True,
                compression=None,
            )
        except pd.errors.ParserError as error:
            raise ValueError(f"{path} is no regular table: {error}".strip()) from None

    decimals = [j for j in places if decimal != "," and _are_decimals(samples[j])]
    wholes = [
        j for j in places if samples[j] and all(map(_WHOLE.fullmatch, samples[j]))
    ]
    # Asking for text is slower than letting one word in a column show it.
    worded = [j for j in places if any(map(_NO_NUMBER.search, samples[j]))]
    as_text = [j for j in range(len(names)) if j not in decimals + wholes + worded]
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        table = read(as_text)
    # pandas converts block by block, so a column may come back half numbers.
    doubtful = [j for j in places if j not in as_text and table[j].dtype == object]
    doubtful += [j for j in wholes if _may_be_misread(table[j], samples[j], body)]
    if doubtful:
        table = read(as_text + doubtful)

    if (spare := table.iloc[:, len(names) :].notna().to_numpy().any(axis=1)).any():
        raise ValueError(
            f"Row {spare.argmax() + 1} below the header of {path} has more cells than "
            f"the {len(names)} column names. Quote any cell that holds {separator!r}."
        )
    columns = split_columns(table.iloc[:, : len(names)])
    return names, columns, "." if decimals else None


def _decode(path: Path, raw: bytes, encoding: str | None) -> str:
    found = raw.decode(encoding) if encoding else _likeliest(raw)
    text = str(found).removeprefix("\ufeff")
    if found is None or len(_CONTROL.findall(text[:2000])) > 0.01 * len(text[:2000]):
        raise ValueError(
            f"{path} is binary, not a table in text. A workbook's name must end in "
            ".xlsx or the like; for text in a rare encoding, pass encoding=."
        )
    return text


def _likeliest(raw: bytes) -> charset_normalizer.CharsetMatch | None:
    # The library expects prose. A list of Finnish or Greek places in UTF-8 looks so
    # messy to it that it would be turned down, or ranked below Korean. At this
    # threshold, the zero bytes of UTF-16 still rule UTF-8 out.
    matches = charset_normalizer.from_bytes(raw, threshold=3, cp_isolation=_ENCODINGS)
    return max(matches, key=lambda match: match.encoding == "utf_8", default=None)


def _are_decimals(sample: list[str]) -> bool:
    """Return whether cells are plain numbers whose point cannot group thousands."""
    marked = [_DECIMAL.fullmatch(cell) for cell in sample if not _WHOLE.fullmatch(cell)]
    certain = sum(len(match[1]) != 3 for match in marked if match)
    are_months = all(map(_MONTH.fullmatch, sample))
    return all(marked) and certain > 0.2 * len(marked) and not are_months


def _may_be_misread(column: pd.Series, sample: list[str], body: bytes) -> bool:
    """Return whether whole numbers may give way to 1.250 or 02134 further down."""
    if column.dtype != np.int64:
        return not isinstance(column.dtype, pd.StringDtype)
    width, least = len(sample[0]), str(column.min())
    if len(least) >= width or any(len(cell) != width for cell in sample):
        return False
    padded = least.zfill(width).encode()
    # The digits come first, so that the search can skip ahead to them.
    return bool(re.search(padded + rb"(?<![-./:0-9]%b)(?![0-9])" % padded, body))
