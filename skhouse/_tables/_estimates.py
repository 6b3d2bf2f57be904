"""Check that prices and estimates are positive and belong together."""

from typing import Any

import numpy as np
import pandas as pd

from skhouse._tables._prices import check_prices


def check_same_order(X: Any, y: Any) -> None:
    """Refuse prices that have the table's labels in another order."""
    if not isinstance(X, pd.DataFrame) or not isinstance(y, pd.Series):
        return
    if not X.index.equals(y.index) and set(X.index) == set(y.index):
        raise ValueError(
            "y has the labels of X in another order, and prices are taken by position. "
            "Pass y.loc[X.index]."
        )


def check_aligned(**columns: Any) -> None:
    """Refuse columns that differ in length or, where they have one, in their index."""
    given = {name: column for name, column in columns.items() if column is not None}
    for name, column in given.items():
        if isinstance(column, str) or not hasattr(column, "__len__"):
            raise TypeError(f"{name} must have one entry per sale, but is {column!r}.")
    lengths = {name: len(column) for name, column in given.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(
            f"There must be one entry per sale, but lengths are {lengths}."
        )
    if 0 in lengths.values():
        raise ValueError(f"There are no sales: {' and '.join(given)} are empty.")
    indexed = [n for n in given if isinstance(given[n], pd.Series | pd.DataFrame)]
    for name in indexed[1:]:
        if not given[name].index.equals(given[indexed[0]].index):
            raise ValueError(
                f"The indexes of {indexed[0]} and {name} disagree, so their rows may "
                "be different sales. Align them, or pass arrays to pair by position."
            )


def positive_prices(y: Any, name: str) -> np.ndarray:
    """Return finite, positive floats of shape (n_sales,)."""
    if y is None:
        raise TypeError(f"{name} must have one entry per sale, but is None.")
    if np.ndim(y) == 2 and np.shape(y)[1] == 1:
        y = np.asarray(y)[:, 0]
    prices = check_prices(y, len(y), name=name)
    if (bad := np.flatnonzero(prices <= 0)).size:
        raise ValueError(
            f"{name} must be positive, but {bad.size} of {prices.size} are zero or "
            f"negative (first at position {bad[0]}: {prices[bad[0]]:g}), and give no "
            "ratio of estimate to price."
        )
    return prices


def check_pair(y_true: Any, y_pred: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the prices and their estimates."""
    check_aligned(y_true=y_true, y_pred=y_pred)
    return positive_prices(y_true, "y_true"), positive_prices(y_pred, "y_pred")
