"""Turn listing text into bags of words, without the prices that it quotes."""

import itertools
from collections import Counter
from typing import TypedDict

import numpy as np
from scipy.sparse import csr_array, diags_array
from sklearn.utils.extmath import randomized_svd

from skhouse._tables import Bag, Cells, ColumnSchema, are_phrases, as_labels, label_bags

_MOST_WORDS = 5000
_LEAST_SALES = 3  # A rarer word teaches little, and may be somebody's name.
_TOPIC_ROWS = 5000
_RARE_LEVEL = 15  # With fewer sales, a level's own effect is mostly shrunk away.


class Words(TypedDict):
    """What a column's words add to each of its features."""

    vocabulary: dict[str, int]
    loadings: np.ndarray  # (n_words, n_features)
    centre: np.ndarray  # The mean of each feature, which is taken off.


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


def find_bags(
    readings: list[ColumnSchema], columns: list[Cells], weight: np.ndarray
) -> dict[int, list[Bag]]:
    """Return, by position, the words of each label of the columns that need them."""
    return {
        j: label_bags(as_labels(cells))
        for j, (reading, cells) in enumerate(zip(readings, columns, strict=True))
        if reading["kind"] == "text" or _has_rare_phrases(reading, cells, weight)
    }


def learn_words(
    reading: ColumnSchema, bags: list[Bag], codes: np.ndarray, n_topics: int
) -> csr_array | None:
    """Put a vocabulary and topics in `reading`, and return the rows' word matrix."""
    bags = [*bags, set()]
    vocabulary = choose_vocabulary([bags[code] for code in codes.tolist()])
    if not vocabulary:
        return None
    matrix = word_matrix(vocabulary, bags)[codes]
    topics = fit_topics(matrix, n_topics)
    reading["words"] = Words(
        vocabulary=vocabulary, loadings=topics, centre=mean_of_worded(matrix, topics)
    )
    return matrix


def _has_rare_phrases(reading: ColumnSchema, cells: Cells, weight: np.ndarray) -> bool:
    if reading["kind"] != "category" or cells.codes is None:
        return False
    sales = cells.per_label(np.maximum(weight, 1))
    are_rare = sales[sales < _RARE_LEVEL].sum() > 0.1 * sales.sum()
    return bool(are_rare) and are_phrases(cells.values)
