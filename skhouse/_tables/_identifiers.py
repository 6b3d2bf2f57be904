"""Tell the columns that only identify a row: they say nothing of the next one."""

import re

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from skhouse._tables._cells import Cells
from skhouse._tables._names import names_a_size, names_an_identifier

_GUID = re.compile(r"\{?[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12,}\}?", re.I)
_MIN_ROWS = 20
_MIN_DISTINCT = 1 / 3  # Of the rows. A `zone_id` has fewer values, and is a code.
_MIN_DENSITY = 0.4  # Of a counter's numbers, the share left after a split or a filter.
_SAMPLE_ROWS = 2000


def is_identifier(name: str, cells: Cells) -> bool:
    """Return whether a column holds GUIDs, or is named as an identifier and is one."""
    if cells.codes is not None:
        sample = cells.values[:: 1 + len(cells.values) // 20]
        if sum(map(bool, map(_GUID.fullmatch, sample))) <= 0.8 * len(sample):
            # Labels that sales share may be a building's, and teach something.
            n_distinct = len(cells.values)
            return names_an_identifier(name) and n_distinct > 0.9 * len(cells.codes) > 2
        return len(cells.values) > _MIN_DISTINCT * len(cells.codes)
    if cells.storage != "number" or not names_an_identifier(name):
        return False
    distinct = pd.unique(cells.values[cells.values == cells.values])
    is_varied = len(distinct) > _MIN_DISTINCT * len(cells.values)
    is_enough = len(distinct) >= min(_MIN_ROWS, len(cells.values))
    return is_varied and is_enough and bool((distinct == distinct.round()).all())


def is_row_number(
    name: str, numbers: np.ndarray, prices: np.ndarray, days: np.ndarray
) -> bool:
    """Return whether a column of any name counts the rows, given distinct sales.

    A made-up size may run 1, 2, 3 as well, but then it sets the price. A counter has no
    tie to the price, or has one because it follows one of the columns `days`.
    """
    n, sample = len(numbers), numbers[:_SAMPLE_ROWS]
    if n < _MIN_ROWS or len(pd.unique(sample)) < len(sample) or np.ptp(prices) == 0:
        return False
    low, high = numbers.min(), numbers.max()
    is_counter = 0 <= low <= 0.1 * high and n >= _MIN_DENSITY * (high - low)
    if not is_counter or (sample != sample.round()).any() or names_a_size(name):
        return False

    def correlation(other: np.ndarray) -> float:
        other = np.nan_to_num(other[:_SAMPLE_ROWS])
        return abs(spearmanr(sample, other).statistic) if np.ptp(other) else 0.0

    is_chance = correlation(prices) < 3 / np.sqrt(len(sample))
    return is_chance or any(correlation(column) > 0.95 for column in days.T)
