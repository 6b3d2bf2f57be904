"""Words that nearly every cell of a column has, as in "sold 28 April 2023"."""

import itertools
import re
from collections import Counter

import numpy as np

from skhouse._tables._amounts import parse_amount
from skhouse._tables._labels import label_sample

_SHARE = 0.9
_MAX_WORDS = 3
_LEAST_WHOLE_PRICE = 1e4

Affixes = tuple[str, str]  # What comes before the rest, and after it, in lower case.


def shared_affixes(labels: list[str]) -> list[Affixes]:
    """Return the ways to drop shared words, fewest first: one may be a currency."""
    cells = [
        label.casefold().split()
        for label in label_sample(labels, 50)
        if len(label) < 100
    ]
    before = _shared_words(cells)
    after = _shared_words([words[::-1] for words in cells])
    counts = itertools.product(range(len(before) + 1), range(len(after) + 1))
    return [
        (" ".join(before[:i]), " ".join(after[:k][::-1]))
        for i, k in sorted(counts, key=sum)
        if i + k
    ]


def without_affixes(labels: list[str], affixes: Affixes) -> list[str]:
    before, after = (r"\s+".join(map(re.escape, part.split())) for part in affixes)
    pattern = re.compile(rf"\A{before}\s*|(?<!\s)\s*{after}\Z", re.I)
    return [pattern.sub("", label) for label in labels]


def may_lack_a_multiplier(labels: list[str]) -> bool:
    """Return whether amounts are so small that the next word may mean "thousand"."""
    amounts = filter(None, map(parse_amount, label_sample(labels, 20)))
    sizes = [np.fmax(a.point, a.comma) * a.times for a in amounts]
    return not sizes or bool(np.median(sizes) < _LEAST_WHOLE_PRICE)


def _shared_words(cells: list[list[str]]) -> list[str]:
    shared = []
    for place in range(_MAX_WORDS):
        counts = Counter(words[place] for words in cells if len(words) > place + 1)
        word, count = counts.most_common(1)[0] if counts else ("", 0)
        if count < max(_SHARE * len(cells), 1) or any(map(str.isdigit, word)):
            break
        shared.append(word)
    return shared
