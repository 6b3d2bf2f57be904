"""Divide sales into groups, by one column or by two."""

from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from skhouse._tables import is_frame

OVERALL, _MISSING = "overall", "missing"
_NAMES = ["group", "subgroup"]


class Groups(NamedTuple):
    """The groups that have any row, in order; "overall" leads each level."""

    index: pd.MultiIndex  # A level per column.
    rows: list[np.ndarray]


def group_table(groups: Any, n_rows: int) -> pd.DataFrame:
    """Return the labels as a frame of no, one or two columns."""
    if groups is None:
        return pd.DataFrame(index=range(n_rows))
    shape = getattr(groups, "shape", (n_rows,))
    if shape[1:] not in ((), (0,), (1,), (2,)):
        raise ValueError(f"groups must be one column or two, but has shape {shape}.")
    if isinstance(groups, pd.DataFrame):
        return groups.reset_index(drop=True)
    if is_frame(groups):
        columns = nw.from_native(groups, eager_only=True).iter_columns()
        return pd.DataFrame({column.name: column.to_list() for column in columns})
    if len(shape) == 2:
        return pd.DataFrame(groups)
    if not isinstance(groups, pd.Series | pd.Index | pd.Categorical):
        groups = pd.Series(list(groups), name=getattr(groups, "name", None) or None)
    return pd.Series(groups).reset_index(drop=True).to_frame()


def group_rows(table: pd.DataFrame) -> Groups:
    """Find the rows of each label and, with two columns, of each pair of labels."""
    everything = np.zeros(len(table), dtype=int)
    columns = [_factorize(column) for _, column in table.items()]
    levels = [labels for _, labels in columns] or [pd.Index([OVERALL], dtype=object)]
    # A row counts under its label and under "overall", code 0, in each column.
    keys = [everything]
    for codes, labels in columns:
        keys = [key * len(labels) + own for key in keys for own in (everything, codes)]
    key = np.concatenate(keys)
    order = np.argsort(key)
    found, starts = np.unique(key[order], return_index=True)
    # With levels in row order, pandas sees a sorted index in `loc` and `unstack`.
    index = pd.MultiIndex(
        levels=levels,
        codes=np.unravel_index(found, [len(labels) for labels in levels]),
        names=_level_names(table.columns.tolist()),
    )
    return Groups(index, np.split(order % len(table), starts[1:]))


def _factorize(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Return each row's code, from 1, and the labels, with "overall" first."""
    codes, labels = pd.factorize(column, sort=True)
    if OVERALL in (labels := labels.tolist()):
        raise ValueError(f"The group {OVERALL!r} stands for all sales. Rename yours.")
    if (codes < 0).any():
        labels += [] if _MISSING in labels else [_MISSING]
        codes = np.where(codes < 0, labels.index(_MISSING), codes)
    return codes + 1, pd.Index([OVERALL, *labels], dtype=object, tupleize_cols=False)


def _level_names(names: list[Any]) -> list[str]:
    if len(names) < 2:
        return _NAMES[:1]
    are_usable = len({n for n in names if isinstance(n, str)} - {"statistic"}) == 2
    return names if are_usable else _NAMES
