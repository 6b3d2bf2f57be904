"""The index labels by which users know their rows."""

from typing import Any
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


def plain_labels(labels: pd.Index) -> np.ndarray:
    """Return labels as an array that skops can save, which pytz's zones are not."""
    if not isinstance(labels.dtype, pd.DatetimeTZDtype):
        return labels.to_numpy(copy=True)
    if zone := getattr(labels.dtype.tz, "zone", None):
        labels = labels.tz_convert(ZoneInfo(zone))
    return labels.to_pydatetime()


def as_index(labels: Any) -> pd.Index:
    return pd.Index(labels, tupleize_cols=False)


def as_objects(labels: np.ndarray) -> np.ndarray:
    """Return labels as Python objects; NumPy would turn dates into integers."""
    return as_index(labels).to_numpy(dtype=object, na_value=None)


def joined(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Return one array after another. Labels of two types keep theirs."""
    if old.dtype.kind != new.dtype.kind:
        old, new = as_objects(old), as_objects(new)
    return np.concatenate(
        [old, new], dtype=old.dtype if old.dtype.kind == "f" else None
    )
