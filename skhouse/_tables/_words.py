"""Split listing text into bags of words, without the prices that it quotes."""

import hashlib
import itertools
import re
import unicodedata

import numpy as np

from skhouse._tables._cells import Cells
from skhouse._tables._labels import are_stated, label_sample
from skhouse._tables._spellings import CURRENCIES, MULTIPLIERS

Bag = set[str]

_PROSE = 10  # From this many words on, a cell is a sentence rather than a label.

# Scripts that leave no space between words, and the marks that \w leaves out.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_LETTERS = r"(?:[^\W\d_]++|[\u0300-\u036f\u0900-\u0eff])++"
_WORD = re.compile(_LETTERS)
_COUNTED = re.compile(rf"(\d) ?({_LETTERS})")
_RUN = re.compile(f"[{_UNSPACED}]++")
_SIGNS = "$€£¥₹₩₽₺₫₪₱฿₦₴"
_CURRENCY_WORDS = {word for word in CURRENCIES if len(word) > 1}
_MONEY = "|".join(
    map(re.escape, sorted([*CURRENCIES, *MULTIPLIERS], key=lambda word: -len(word)))
)
_AMOUNT = re.compile(
    rf"[{_SIGNS}\d](?:[.,' ]?\d)*+(?: ?(?:{_MONEY})(?![a-zà-ÿ]))*+"
    r"|[一二三四五六七八九十百千]{1,8}+[万萬億亿]"
)
_PRICE = re.compile(
    rf"[{_SIGNS}] ?\d|\d{{5}}|\d{{1,3}}[., ]\d{{3}}"
    rf"|\d[\d.,]{{1,9}} ?(?:{_MONEY})(?!\w)",
    re.I,
)


def bag_of_words(label: str) -> Bag:
    """Return the words of a cell. Of its numbers, only counts such as 3 beds stay."""
    text = unicodedata.normalize("NFKC", label).casefold()
    text = _AMOUNT.sub(lambda amount: amount[0] if len(amount[0]) == 1 else " ", text)
    bag = set()
    if not text.isascii() and (runs := _RUN.findall(text)):
        bag = {run[i : i + 2] for run in runs for i in range(max(len(run) - 1, 1))}
        text = _RUN.sub(" ", text)
    words = [word for word in _WORD.findall(text) if word not in _CURRENCY_WORDS]
    bag.update(words, map("".join, _COUNTED.findall(text)))
    if len(words) >= _PROSE:  # Pairs tell "no lift" from "lift".
        bag.update(map(" ".join, itertools.pairwise(words)))
    return bag


def label_bags(labels: Cells) -> list[Bag]:
    pairs = zip(labels.values, are_stated(labels.values), strict=True)
    return [bag_of_words(label) if stated else set() for label, stated in pairs]


def starts_with_price(label: str) -> bool:
    return len(label) > 12 and _PRICE.match(label) is not None


def are_phrases(labels: list[str]) -> bool:
    return len(labels) >= 10 and _mean_length(_sample(labels)) >= 1.8


def are_text(labels: list[str]) -> bool:
    """Return whether labels are no use as levels: too long, or quoting prices."""
    if not are_phrases(labels):
        return False
    sample = _sample(labels)
    quoting = np.mean([_PRICE.search(label) is not None for label in sample])
    return bool(quoting > 0.1) or _mean_length(sample) >= _PROSE


def fingerprints(bags: list[Bag]) -> np.ndarray:
    """Return a float that only equal bags share."""
    joined = (" ".join(sorted(bag)).encode(errors="replace") for bag in bags)
    digests = (hashlib.blake2b(text, digest_size=6).digest() for text in joined)
    return np.array([int.from_bytes(digest) / 2**48 for digest in digests])


def _sample(labels: list[str]) -> list[str]:
    return [label[:300] for label in label_sample(labels, 50)]


def _mean_length(labels: list[str]) -> float:
    return sum(len(bag_of_words(label)) for label in labels) / len(labels)
