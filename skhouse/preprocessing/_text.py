"""Turn bags of words into features.

A cell of n known words is a row with ``4 / sqrt(n + 50)`` for each of them. Its topics
are the leading singular vectors of those rows under TF-IDF weights, which is latent
semantic analysis. The words' effect on the price is learned in `_effects`.
"""

import itertools
from collections import Counter
from typing import TypedDict

import numpy as np
from scipy.sparse import csr_array, diags_array
from sklearn.utils.extmath import randomized_svd

from skhouse._tables import Bag, Cells, ColumnSchema, are_phrases, as_labels, label_bags

_MAX_WORDS = 5000
_MIN_WORD_SALES = 3  # A rarer word teaches little, and may be somebody's name.
_TOPIC_ROWS = 5000
_LENGTH_OFFSET = 50  # In words. Cells much shorter than this are not length-normalised.
_WORD_SCALE = 4  # A word of a short cell then counts about half, beside a level's 1.
_RARE_LEVEL = 15  # With fewer sales, a level's own effect is mostly shrunk away.


class WordModel(TypedDict):
    """What a column's words add to each of its features."""

    vocabulary: dict[str, int]
    loadings: np.ndarray  # (n_words, n_features)
    centre: np.ndarray  # The mean of each feature, which is taken off.


def choose_vocabulary(bags: list[Bag]) -> dict[str, int]:
    """Return the commonest words that tell the sales' bags apart."""
    sales = Counter(itertools.chain.from_iterable(bags))
    usable = [word for word, n in sales.items() if _MIN_WORD_SALES <= n < len(bags)]
    commonest = sorted(sorted(usable), key=sales.__getitem__, reverse=True)
    return dict(zip(commonest[:_MAX_WORDS], itertools.count()))


def word_matrix(vocabulary: dict[str, int], bags: list[Bag]) -> csr_array:
    """Return one row per bag; the longer it is, the less each word counts."""
    known = vocabulary.keys()
    rows = [sorted(map(vocabulary.__getitem__, known & bag)) for bag in bags]
    lengths = np.array([len(row) for row in rows], dtype=np.intp)
    starts = np.append(0, lengths.cumsum())
    columns = np.fromiter(itertools.chain.from_iterable(rows), np.intp, starts[-1])
    values = np.repeat(_WORD_SCALE / np.sqrt(lengths + _LENGTH_OFFSET), lengths)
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


def mean_projection(matrix: csr_array, loadings: np.ndarray) -> np.ndarray:
    """Return the mean of ``matrix @ loadings`` over the rows that have a word."""
    return matrix.sum(axis=0) @ loadings / np.count_nonzero(np.diff(matrix.indptr))


def project(matrix: csr_array, loadings: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Return each row's features; a row with no known word is average."""
    return (matrix @ loadings - centre) * (np.diff(matrix.indptr) > 0)[:, None]


def text_bags(
    schemas: list[ColumnSchema], columns: list[Cells]
) -> dict[int, list[Bag]]:
    """Return, by position, the words of each label of the columns of text."""
    return {
        j: label_bags(as_labels(cells))
        for j, (schema, cells) in enumerate(zip(schemas, columns, strict=True))
        if schema["kind"] == "text"
    }


def phrase_bags(
    schemas: list[ColumnSchema], columns: list[Cells], sales: np.ndarray
) -> dict[int, list[Bag]]:
    """The same for the categories whose labels are phrases that few `sales` share."""
    return {
        j: label_bags(cells)
        for j, (schema, cells) in enumerate(zip(schemas, columns, strict=True))
        if schema["kind"] == "category" and _has_rare_phrases(cells, sales)
    }


def fit_word_model(
    bags: list[Bag], codes: np.ndarray, n_topics: int
) -> tuple[WordModel, csr_array] | None:
    """Return a column's vocabulary and topics, and its rows' word matrix."""
    bags = [*bags, set()]  # The last one is for a missing cell, whose code is -1.
    vocabulary = choose_vocabulary([bags[code] for code in codes.tolist()])
    if not vocabulary:
        return None
    matrix = word_matrix(vocabulary, bags)[codes]
    topics = fit_topics(matrix, n_topics)
    centre = mean_projection(matrix, topics)
    return WordModel(vocabulary=vocabulary, loadings=topics, centre=centre), matrix


def _has_rare_phrases(cells: Cells, sales: np.ndarray) -> bool:
    if cells.codes is None:
        return False
    counts = np.bincount(cells.codes[sales] + 1)[1:]
    are_rare = counts[counts < _RARE_LEVEL].sum() > 0.1 * counts.sum()
    return bool(are_rare) and are_phrases(cells.values)
