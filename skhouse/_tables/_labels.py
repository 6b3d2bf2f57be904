"""Tell which labels are spellings of one thing, and which say nothing.

A column's labels are joined into lines, so that each rule is one pass over one string.
"""

import re
import unicodedata

from skhouse._tables._spellings import MISSING_WORDS

_PUNCTUATION = str.maketrans("\u2212\u2013\u2014\u2019٬٫٠١٢٣٤٥٦٧٨٩", "---',.0123456789")  # noqa: RUF001
_MOST_SORTED = 100_000
_OTHER_SPACE = re.compile(r"[^\S \n]")
# These begin with a fixed character, which a search can skip ahead to.
_BETWEEN_DIGITS = re.compile(r" (?<=[0-9] ) *+(?=[0-9])")
_WHOLE = re.compile(r"\n([0-9]++)\.0++(?=\n)")
_GROUPED = re.compile(r"\n([1-9][0-9]{0,2})(?:[,.]|[^\S\n])([0-9]{3})(?=\n)")
_DASH_ALONE = re.compile(r"\n([$€£]?[-_.]++[$€£]?)(?=\n)")


def folded(labels: list[str]) -> list[str]:
    """Return what is left of labels without their case, spacing and last dot."""
    return _split(_fold(_join(labels)))


def ungrouped(labels: list[str]) -> list[str]:
    """Undo what a spreadsheet's thousands format does to years or postcodes."""
    return _split(_ungroup(_join(labels)))


def level_keys(labels: list[str]) -> list[str]:
    """Return what a level's spellings share, or "" for a gap. None is a level."""
    lines = _fold(_ungroup(_join(labels)))
    gaps = _gaps(lines) - {"none"}
    return ["" if key in gaps else key for key in _split(lines)]


def code_keys(labels: list[str]) -> list[str]:
    """Return `level_keys` without the leading zeros that a code loses as a number."""
    keys = level_keys(labels)
    return [(k.lstrip("0") or "0") if k[:1] == "0" and k.isdigit() else k for k in keys]


def are_stated(labels: list[str]) -> list[bool]:
    """Return whether each label is more than a blank, a dash or a word like n/a."""
    doubtful = [
        label
        for label in labels
        if len(label) < 20 and not label[:1].isdigit() and not label[-1:].isdigit()
    ]
    lines = _fold(_join(doubtful))
    gaps, keys = _gaps(lines), _split(lines)
    silent = {label for label, key in zip(doubtful, keys, strict=True) if key in gaps}
    return [label not in silent for label in labels]


def label_sample(labels: list[str], size: int) -> list[str]:
    """Return at most `size` evenly spaced labels.

    They are the same for any order of the rows, unless there are too many to sort.
    """
    ordered = sorted(labels[:: 1 + len(labels) // _MOST_SORTED])
    return ordered[:: 1 + len(ordered) // size]


def plain_signs(text: str) -> str:
    """Return text with ordinary digits, spaces, dashes and apostrophes."""
    return unicodedata.normalize("NFKC", text).translate(_PUNCTUATION)


def _join(labels: list[str]) -> str:
    lines = "\n".join(["", *labels, ""])
    if lines.count("\n") == len(labels) + 1:
        return lines
    return _join([label.replace("\n", " ") for label in labels])


def _split(lines: str) -> list[str]:
    return lines.split("\n")[1:-1]


def _ungroup(lines: str) -> str:
    return _GROUPED.sub("\n\\1\\2", lines)


def _fold(lines: str) -> str:
    if not lines.isascii():
        lines = plain_signs(lines)
    lines = _OTHER_SPACE.sub(" ", _WHOLE.sub("\n\\1", lines).casefold())
    lines = _BETWEEN_DIGITS.sub("\t", lines)  # Flat 1 12 is not flat 11 2.
    return lines.replace(" ", "").replace(".\n", "\n")


def _gaps(lines: str) -> set[str]:
    """Return the folded labels that say nothing, any dashes in `lines` among them."""
    return MISSING_WORDS.union(_DASH_ALONE.findall(lines))
