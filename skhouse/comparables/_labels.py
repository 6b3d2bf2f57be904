"""The index labels by which users know their rows."""

from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd


def row_labels(X: Any, start: int = 0) -> pd.Index:
    if not isinstance(X, pd.DataFrame):
        return pd.RangeIndex(start, start + len(X))
    # As NumPy floats, large integers beside a missing one would lose digits.
    return (
        X.index.astype(object) if X.index.nlevels == 1 and X.index.hasnans else X.index
    )


class SaleLabels(NamedTuple):
    label: np.ndarray
    # That of a second row with this content, or else `label`.
    duplicate_label: np.ndarray


def sale_labels(labels: pd.Index, first: np.ndarray, sale: np.ndarray) -> SaleLabels:
    """Label the sales that first stand in the rows `first`; `sale` is each row's."""
    codes, duplicate = labels.factorize()[0], first.copy()
    others = np.flatnonzero((sale >= 0) & (codes != codes[first][sale]))
    duplicate[sale[others]] = others
    is_zoned = isinstance(labels.dtype, pd.DatetimeTZDtype)
    if is_zoned and (zone := getattr(labels.dtype.tz, "zone", None)):
        labels = labels.tz_convert(ZoneInfo(zone))  # skops cannot save pytz's zones.
    plain = labels.to_pydatetime() if is_zoned else labels.to_numpy()  # For skops.
    return SaleLabels(plain[first], plain[duplicate])


def is_same_row(
    keys: np.ndarray, labels: np.ndarray, key: np.ndarray, label: np.ndarray
) -> np.ndarray:
    """Mark, in each home's row of `keys` and `labels`, those that are its own."""
    same = keys == key[:, None]
    homes = np.nonzero(same)[0]
    same[same] = as_objects(labels[same]) == as_objects(label[homes])
    return same


def as_objects(labels: np.ndarray) -> np.ndarray:
    """Return labels as Python objects; NumPy would turn dates into integers."""
    return pd.Index(labels, tupleize_cols=False).to_numpy(dtype=object, na_value=None)
