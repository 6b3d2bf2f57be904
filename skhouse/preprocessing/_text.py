"""Turn listing text into bags of words, without the prices that it quotes."""

import hashlib
import itertools
import re
import unicodedata
from collections import Counter
from typing import TypedDict

import numpy as np
from scipy.sparse import csr_array, diags_array
from sklearn.utils.extmath import randomized_svd

from skhouse.preprocessing._labels import label_sample
from skhouse.preprocessing._spellings import CURRENCIES, MULTIPLIERS

Bag = set[str]

_MOST_WORDS = 5000
_LEAST_SALES = 3  # A rarer word teaches little, and may be somebody's name.
_TOPIC_ROWS = 5000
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


class Words(TypedDict):
    """What a column's words add to each of its features."""

    vocabulary: dict[str, int]
    loadings: np.ndarray  # (n_words, n_features)
    centre: np.ndarray  # The mean of each feature, which is taken off.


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


def choose_vocabulary(bags: list[Bag]) -> dict[str, int]:
    """Return the commonest words that tell the sales' bags apart."""
    sales = Counter(itertools.chain.from_iterable(bags))
    usable = [word for word, n in sales.items() if _LEAST_SALES <= n < len(bags)]
    commonest = sorted(sorted(usable), key=sales.__getitem__, reverse=True)
    return dict(zip(commonest[:_MOST_WORDS], itertools.count()))


def word_matrix(vocabulary: dict[str, int], bags: list[Bag]) -> csr_array:
    """Return one row per bag; the longer it is, the less each word counts."""
    known = vocabulary.keys()
    rows = [sorted(map(vocabulary.__getitem__, known & bag)) for bag in bags]
    lengths = np.array([len(row) for row in rows], dtype=np.intp)
    starts = np.append(0, lengths.cumsum())
    columns = np.fromiter(itertools.chain.from_iterable(rows), np.intp, starts[-1])
    values = np.repeat(4 / np.sqrt(lengths + 50), lengths)
    return csr_array((values, columns, starts), (len(bags), len(vocabulary)))


def fit_topics(matrix: csr_array, n_topics: int) -> np.ndarray:
    """Return the loadings of the leading TF-IDF components of shuffled rows."""
    sample = matrix[:_TOPIC_ROWS]
    n_topics = min(n_topics, min(sample.shape) - 1)
    if n_topics < 1:
        return np.empty((matrix.shape[1], 0))
    sales = np.bincount(matrix.indices, minlength=matrix.shape[1])
    idf = 1 + np.log(matrix.shape[0] / sales)
    _, sizes, axes = randomized_svd(sample @ diags_array(idf), n_topics, random_state=0)
    return (axes[sizes > 1e-8 * sizes[0]] * idf).T


def mean_of_worded(matrix: csr_array, loadings: np.ndarray) -> np.ndarray:
    """Return the mean of ``matrix @ loadings`` over the rows that have a word."""
    return matrix.sum(axis=0) @ loadings / np.count_nonzero(np.diff(matrix.indptr))


def project(matrix: csr_array, loadings: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Return each row's features; a row with no known word is average."""
    return (matrix @ loadings - centre) * (np.diff(matrix.indptr) > 0)[:, None]


def _sample(labels: list[str]) -> list[str]:
    return [label[:300] for label in label_sample(labels, 50)]


def _mean_length(labels: list[str]) -> float:
    return sum(len(bag_of_words(label)) for label in labels) / len(labels)
