"""The sales that a model keeps as comparables."""

from typing import Any, TypedDict

import numpy as np
import pandas as pd

from skhouse.comparables._neighbours import Sites
from skhouse.comparables._valuer import Filter


class Book(TypedDict):
    """One entry per distinct sale."""

    sites: Sites
    base: np.ndarray
    price: np.ndarray
    day: np.ndarray  # NaN if not known.
    level_day: np.ndarray  # The day whose market it sold in; NaN for the mean one.
    surprise: np.ndarray  # How far a sale given to `update` lay from the first trend,
    certainty: np.ndarray  # and one over the variance of that; 0 for a training sale.
    areas: np.ndarray  # Its level in each area code.
    key: np.ndarray  # A hash of its inputs.
    label: np.ndarray
    twin_label: np.ndarray  # That of a second row with this content, or else `label`.


def row_labels(X: Any, start: int = 0) -> pd.Index:
    if not isinstance(X, pd.DataFrame):
        return pd.RangeIndex(start, start + len(X))
    # As NumPy floats, large integers beside a missing one would lose digits.
    return (
        X.index.astype(object) if X.index.nlevels == 1 and X.index.hasnans else X.index
    )


def sale_labels(
    labels: pd.Index, first: np.ndarray, sale: np.ndarray
) -> dict[str, np.ndarray]:
    """Return each sale's `label` and `twin_label`; `sale` is each row's, or -1."""
    codes, twin = labels.factorize()[0], first.copy()
    others = np.flatnonzero((sale >= 0) & (codes != codes[first][sale]))
    twin[sale[others]] = others
    return {"label": labels.to_numpy()[first], "twin_label": labels.to_numpy()[twin]}


def select(entries: Any, rows: np.ndarray) -> Any:
    """Return some rows of a book, or of sites."""
    if isinstance(entries, dict):
        return {name: select(part, rows) for name, part in entries.items()}
    return entries[rows]


def join(old: Any, new: Any) -> Any:
    """Return one book after another."""
    if isinstance(old, dict):
        return {name: join(old[name], new[name]) for name in old}
    if old.dtype.kind != new.dtype.kind:  # Labels of two types must keep theirs.
        old, new = as_objects(old), as_objects(new)
    return np.concatenate(
        [old, new], dtype=old.dtype if old.dtype.kind == "f" else None
    )


def holds(book: Book, key: np.ndarray, price: np.ndarray) -> np.ndarray:
    """Mark the sales that the book has already, under whatever label."""
    near = pd.Index(book["key"]).isin(key)
    held = pd.MultiIndex.from_arrays([book["key"][near], book["price"][near]])
    return pd.MultiIndex.from_arrays([key, price]).isin(held)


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


def comparable_filter(
    book: Book, key: np.ndarray, label: np.ndarray, day: np.ndarray | None
) -> Filter:
    """Forbid a home's own sale and, given its `day`, the sales after it."""

    def is_allowed(rows: np.ndarray, sales: np.ndarray) -> np.ndarray:
        keys, own = book["key"][sales], (key[rows], label[rows])
        allowed = ~is_same_row(keys, book["label"][sales], *own)
        allowed |= ~is_same_row(keys, book["twin_label"][sales], *own)
        # An undated sale cannot be shown to be earlier.
        return (
            allowed
            if day is None
            else allowed & (book["day"][sales] <= day[rows, None])
        )

    return is_allowed
