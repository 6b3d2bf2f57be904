"""Hand each home to the model of its region, and join the answers in the homes' order.

`numbers` holds each home's region, as `Regions.numbers` gives it.
"""

from typing import Any

import numpy as np
import pandas as pd

from skhouse._tables import Cells, split_columns, take_rows
from skhouse._utils import check_method_params, text_array
from skhouse.model_selection._regional_models import RegionalModels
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


def one_row_each(
    models: RegionalModels,
    homes: Any,
    numbers: np.ndarray,
    method: str,
    args: tuple,
    options: dict,
) -> Any:
    """Return the answer of a method that gives one row for each home."""
    groups, parts = rows_by_group(models.regions.model_numbers(numbers)), []
    for number, rows in groups.items():
        # Only predict takes metadata. An option of another call may have any length.
        own = (
            check_method_params(homes, options, rows)
            if method == "predict"
            else options
        )
        parts.append(models.call(number, method, take_rows(homes, rows), *args, **own))
    return _joined(parts, np.argsort(np.concatenate(list(groups.values()))))


def several_rows_each(
    models: RegionalModels,
    homes: pd.DataFrame,
    numbers: np.ndarray,
    method: str,
    args: tuple,
    options: dict,
) -> pd.DataFrame:
    """Return the answer of a method that gives any number of rows for each home.

    Only its label tells which home a row is for, so homes that share a label go into
    separate calls.
    """
    parts, owners = [], []
    for number, group in rows_by_group(models.regions.model_numbers(numbers)).items():
        codes = pd.Series(homes.index[group].factorize()[0])
        for turn in rows_by_group(codes.groupby(codes).cumcount().to_numpy()).values():
            rows = group[turn]
            part = models.call(number, method, homes.iloc[rows], *args, **options)
            parts.append(part)
            owners.append(rows[_positions(homes.index[rows], part.index)])
    owner = np.concatenate(owners)
    order = np.argsort(owner, kind="stable")
    return _joined(parts, order).set_axis(homes.index[owner[order]])


def _positions(distinct: pd.Index, repeated: pd.Index) -> np.ndarray:
    """Return where each of `repeated` stands in `distinct`, also if it is missing."""
    codes = distinct.append(repeated).factorize(use_na_sentinel=False)[0]
    return codes[len(distinct) :]


def _joined(parts: list[Any], order: np.ndarray) -> Any:
    if isinstance(parts[0], tuple):  # Such as the values and their deviations.
        return tuple(_joined(list(each), order) for each in zip(*parts, strict=True))
    if isinstance(parts[0], pd.DataFrame):
        return stacked(parts).iloc[order]
    return np.concatenate(parts)[order]


def stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Return one frame below another. Empty ones have no say in the columns' types."""
    return pd.concat([frame for frame in frames if len(frame)] or frames[:1])


def with_flags(appraisal: pd.DataFrame, reasons: np.ndarray) -> pd.DataFrame:
    """Put a reason in front of the flags that a model gave, where there is one."""
    flags = np.array(appraisal.get("flag", [None] * len(appraisal)), dtype=object)
    rows = np.flatnonzero(pd.notna(reasons))
    flags[rows] = [
        reason if pd.isna(rest) else f"{reason}; {rest}"
        for reason, rest in zip(reasons[rows], flags[rows], strict=True)
    ]
    return appraisal.assign(flag=text_array(flags))
