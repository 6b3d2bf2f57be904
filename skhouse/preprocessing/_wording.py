"""Choose the columns whose words become features, and learn their vocabulary."""

import numpy as np
from scipy.sparse import csr_array

from skhouse.preprocessing._cells import Cells, as_labels
from skhouse.preprocessing._reading import Reading, label_bags
from skhouse.preprocessing._text import (
    Bag,
    Words,
    are_phrases,
    choose_vocabulary,
    fit_topics,
    mean_of_worded,
    word_matrix,
)

_RARE_LEVEL = 15  # With fewer sales, a level's own effect is mostly shrunk away.


def find_bags(
    readings: list[Reading], columns: list[Cells], weight: np.ndarray
) -> dict[int, list[Bag]]:
    """Return, by position, the words of each label of the columns that need them."""
    return {
        j: label_bags(as_labels(cells))
        for j, (reading, cells) in enumerate(zip(readings, columns, strict=True))
        if reading["kind"] == "text" or _has_rare_phrases(reading, cells, weight)
    }


def learn_words(
    reading: Reading, bags: list[Bag], codes: np.ndarray, n_topics: int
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


def _has_rare_phrases(reading: Reading, cells: Cells, weight: np.ndarray) -> bool:
    if reading["kind"] != "category" or cells.codes is None:
        return False
    sales = cells.per_label(np.maximum(weight, 1))
    are_rare = sales[sales < _RARE_LEVEL].sum() > 0.1 * sales.sum()
    return bool(are_rare) and are_phrases(cells.values)
