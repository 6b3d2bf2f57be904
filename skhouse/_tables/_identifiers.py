"""Tell the columns that only identify a row: they say nothing of the next one."""

import re

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from skhouse._tables._cells import Cells
from skhouse._tables._names import names_a_size, names_an_id, names_an_identifier
from skhouse._tables._rows import content_keys

_GUID = re.compile(r"\{?[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12,}\}?", re.I)
_MIN_ROWS = 20
_UNIQUE_SHARE = 0.9  # Of the rows. A label that sales share may teach something.
_MIN_DISTINCT = 1 / 3  # Of the rows, in a row number that starts again in each file.
_MIN_COLUMNS, _MIN_COPIES = 5, 0.15
_MIN_DENSITY = 0.4  # Of a counter's numbers, the share left after a split or a filter.
_SAMPLE_ROWS = 2000


def identifier_kind(name: str, cells: Cells) -> str | None:
    """Return "ignored" for a row's identifier, and "category" for a building's."""
    if cells.codes is not None:
        sample = cells.values[:: 1 + len(cells.values) // 20]
        are_guids = sum(map(bool, map(_GUID.fullmatch, sample))) > 0.8 * len(sample)
        is_unique = len(cells.values) > _UNIQUE_SHARE * len(cells.codes) > 2
        is_identifier = is_unique and (are_guids or names_an_identifier(name))
        return "ignored" if is_identifier else None
    if cells.storage != "number" or not names_an_identifier(name):
        return None
    known = cells.values[cells.values == cells.values]
    distinct = pd.unique(known)
    if len(distinct) < min(_MIN_ROWS, len(cells.values)) or (distinct % 1).any():
        return None
    if names_an_id(name):
        return "ignored" if len(distinct) > _UNIQUE_SHARE * len(known) else "category"
    return "ignored" if len(distinct) > _MIN_DISTINCT * len(cells.values) else None


def find_bookkeeping(
    values: np.ndarray, prices: np.ndarray, columns: list[int]
) -> int | None:
    """Return the one of `columns` in which alone many copies of a sale differ.

    A table merged from two sources has such a column: a reference, or the source.
    Without it, a home has one price or two. In a table of few columns, rows agree by
    chance, and like homes have many prices.
    """
    if len(prices) < 2 * _MIN_ROWS or len(columns) < _MIN_COLUMNS:
        return None
    # Copies share a price, so a band of prices has them in full.
    band = np.argsort(prices)[max(len(prices) - _SAMPLE_ROWS, 0) // 2 :][:_SAMPLE_ROWS]
    cells = values[band][:, columns]
    keys = [
        content_keys(cells[:, [k]]) * np.uint64(2 * k + 1) for k in range(len(columns))
    ]
    whole = np.sum(keys, axis=0) + content_keys(prices[band, None])
    most_sales = (1 - _MIN_COPIES) * len(pd.unique(whole))
    for column, key in zip(columns, keys, strict=True):
        if len(pd.unique(whole - key)) <= most_sales:
            homes = content_keys(values[:, [j for j in columns if j != column]])
            sales = homes + content_keys(prices[:, None])
            if len(pd.unique(homes)) > len(pd.unique(sales)) / 2:
                return column
    return None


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
