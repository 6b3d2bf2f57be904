"""Get a file's content, and tell its format from that and not from its name."""

import bz2
import gzip
import io
import lzma
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

import chardet

MAX_BYTES = 10**9
_CHUNK_BYTES = 2**24
_OPENERS: dict[bytes, Callable] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
# What spreadsheets save. Rarer encodings would win by chance more often than by right.
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_CODE_PAGES = [
    "gb18030",
    "big5",
    *(f"cp{n}" for n in (874, 932, 949, *range(1250, 1259))),
]


def read_content(path: Path) -> bytes:
    """Return the file's bytes, decompressed."""
    with path.open("rb") as file:
        start = file.read(8)
    opener = next((o for mark, o in _OPENERS.items() if start.startswith(mark)), open)
    chunks, size = [], 0
    check_size(path, path.stat().st_size)
    try:
        with opener(path, "rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                chunks.append(chunk)
                check_size(path, size := size + len(chunk))
        content = b"".join(chunks)
        if content.startswith(_ZIP):
            parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
            check_size(path, sum(part.file_size for part in parts))
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} is damaged, or was cut short: {error}") from error
    return content


def check_size(path: Path, n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise ValueError(
            f"{path} holds over {MAX_BYTES:,} bytes, once decompressed. Split it, or "
            "read it with pandas or Dask."
        )


def is_workbook(content: bytes) -> bool:
    return content.startswith((_ZIP, _OLD_EXCEL))


def is_parquet(content: bytes) -> bool:
    return content.startswith(_PARQUET) and content.endswith(_PARQUET)


def decode(path: Path, content: bytes, encoding: str | None) -> tuple[str, str]:
    """Return the text and its encoding, with a warning for a guessed code page."""
    chosen = (
        encoding
        or chardet.detect(
            content,
            max_bytes=len(content) + 1,
            compat_names=False,
            include_encodings=_UNICODE + _CODE_PAGES,
            no_match_encoding=None,
        )["encoding"]
    )
    if chosen is None:
        raise ValueError(
            f"{path} is binary, and neither a workbook nor Parquet. For text in a rare "
            "encoding, pass encoding=."
        )
    text = content.decode(chosen).removeprefix("\ufeff")
    if encoding is None and chosen not in _UNICODE:
        word = re.search(r"\w{0,20}[^\0-\x7f]\w{0,20}", text)
        warnings.warn(
            f"{path} is not Unicode. It was read as {chosen}, which gives words like "
            f"{word[0] if word else ''!r}. If that is garbled, pass encoding=.",
            stacklevel=2,
        )
    return text, chosen
