"""Hand homes to several models under their labels, and join the answers up again."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from skhouse._tables import Cells, split_columns
from skhouse._utils import text_array
from skhouse.model_selection._regions import rows_by_group


def labelled(X: Any, names: list[str], start: int = 0) -> pd.DataFrame:
    """Return a table as a pandas frame, whose rows keep their labels when it is split.

    Rows without an index are labelled by their positions, from `start`.
    """
    if isinstance(X, pd.DataFrame):
        return X if list(X.columns) == names else X.set_axis(names, axis=1)
    # polars' own conversion would need pyarrow.
    columns = dict(zip(names, map(_as_column, split_columns(X)), strict=True))
    return pd.DataFrame(columns, pd.RangeIndex(start, start + len(X)))


def _as_column(cells: Cells) -> Any:
    if cells.storage == "date":
        return pd.to_datetime(cells.values, unit="D")
    if cells.codes is None:
        return cells.values
    labels = np.array([*cells.values, None], dtype=object)[cells.codes]
    return pd.Categorical(labels) if cells.storage == "category" else labels


def stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Return one frame below another. Empty ones have no say in the columns' types."""
    return pd.concat([frame for frame in frames if len(frame)] or frames[:1])


def one_row_each(
    answer: Callable[[int, np.ndarray], Any], models: np.ndarray
) -> tuple[Any, np.ndarray]:
    """Call `answer` with each model's number and rows; return all, and their rows."""
    groups = rows_by_group(models)
    parts = [answer(number, rows) for number, rows in groups.items()]
    return _in_order(parts, list(groups.values()))


def several_rows_each(
    answer: Callable[[int, np.ndarray], pd.DataFrame],
    models: np.ndarray,
    labels: pd.Index,
) -> tuple[pd.DataFrame, np.ndarray]:
    """Do the same where only its label tells which home a row of an answer is for.

    Homes that share a label therefore go into separate calls.
    """
    parts, homes = [], []
    for number, rows in rows_by_group(models).items():
        codes = pd.Series(labels[rows].factorize()[0])
        for turn in rows_by_group(codes.groupby(codes).cumcount().to_numpy()).values():
            parts.append(answer(number, rows[turn]))
            homes.append(rows[turn][_positions(labels[rows[turn]], parts[-1].index)])
    return _in_order(parts, homes)


def _positions(distinct: pd.Index, repeated: pd.Index) -> np.ndarray:
    """Return where each of `repeated` stands in `distinct`, also if it is missing."""
    codes = distinct.append(repeated).factorize(use_na_sentinel=False)[0]
    return codes[len(distinct) :]


def _in_order(parts: list[Any], homes: list[np.ndarray]) -> tuple[Any, np.ndarray]:
    rows = np.concatenate(homes)
    order = np.argsort(rows, kind="stable")
    if isinstance(parts[0], pd.DataFrame):
        return stacked(parts).iloc[order], rows[order]
    return np.concatenate(parts)[order], rows[order]


def joined_flags(first: np.ndarray, others: Any) -> Any:
    """Put a reason in front of those that a model gave, where there is one."""
    flags = np.array(others, dtype=object)
    rows = np.flatnonzero(pd.notna(first))
    flags[rows] = [
        reason if pd.isna(rest) else f"{reason}; {rest}"
        for reason, rest in zip(first[rows], flags[rows], strict=True)
    ]
    return text_array(flags)
