"""Draw folds once, check them, and run a model on one."""

import time
import warnings
from numbers import Integral
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, KFold, check_cv
from sklearn.utils import column_or_1d, indexable

from skhouse._tables import check_aligned, take_rows
from skhouse._utils import check_method_params


class Fold(NamedTuple):
    train: np.ndarray
    test: np.ndarray


class Outcome(NamedTuple):
    output: Any
    fit_time: float
    predict_time: float


def check_sales(X: Any, y: Any, groups: Any) -> Any:
    """Return `X` in a form whose rows can be taken, once `y` and `groups` match it."""
    if nw.dependencies.is_polars_lazyframe(X):
        X = X.collect()
    if y is None:
        raise ValueError("The prices y are needed, but are None.")
    (X,) = indexable(X)
    # A sparse matrix has rows, but no length.
    check_aligned(X=range(X.shape[0]) if hasattr(X, "nnz") else X, y=y, groups=groups)
    return X


def draw_folds(cv: Any, X: Any, y: Any, groups: Any) -> list[Fold]:
    """Return row positions. A number means shuffled folds that keep groups whole."""
    if isinstance(cv, Integral):
        # Shuffle, because tables of sales are often sorted by date or district.
        cv = (KFold if groups is None else GroupKFold)(cv, shuffle=True, random_state=0)
    elif cv is None:
        return draw_folds(5, X, y, groups)
    if isinstance(cv, GroupKFold) and groups is not None:
        groups = _group_codes(groups)
    positions = np.arange(len(y))
    folds = []
    for number, sides in enumerate(check_cv(cv).split(X, y, groups)):
        if not all(len(side) for side in sides):
            raise ValueError(f"Fold {number} of cv has no training or no test rows.")
        fold = Fold(*(positions[np.asarray(side)] for side in sides))
        is_trained = np.full(len(y), False)
        is_trained[fold.train] = True
        if shared := np.count_nonzero(is_trained[fold.test]):
            raise ValueError(
                f"Fold {number} of cv trains on {shared} of its test rows."
            )
        folds.append(fold)
    if not folds:
        raise ValueError("cv gave no folds. A generator can be used only once.")
    return folds


def _group_codes(groups: Any) -> np.ndarray:
    """Encode the groups as integers, since `GroupKFold` is slow on text labels."""
    codes, _ = pd.factorize(column_or_1d(groups, input_name="groups"), sort=True)
    if (missing := np.flatnonzero(codes < 0)).size:
        raise ValueError(
            f"groups is missing for {missing.size} sales (first at position "
            f"{missing[0]}). Give each of them a label of its own."
        )
    return codes


def run_fold(
    model: Any, X: Any, y: Any, fold: Fold, method: str, params: dict | None
) -> Outcome:
    """Fit a copy of the model on the training rows, and apply it to the test rows."""
    model = clone(model)
    training = take_rows(X, fold.train), take_rows(y, fold.train)
    params = check_method_params(X, params or {}, fold.train)
    homes = take_rows(X, fold.test)
    start = time.perf_counter()
    model.fit(*training, **params)
    fitted = time.perf_counter()
    output = getattr(model, method)(homes)
    return Outcome(output, fitted - start, time.perf_counter() - fitted)


def usable_rows(is_known: np.ndarray, what: str) -> np.ndarray:
    """Return the rows that have `what`. The others could leak, so no fold uses them."""
    if not is_known.any():
        raise ValueError(f"None of the {len(is_known)} sales has {what}.")
    if not is_known.all():
        warnings.warn(
            f"{np.count_nonzero(~is_known)} of {len(is_known)} sales lack {what} "
            f"(first at position {is_known.argmin()}), and are left out of every fold.",
            stacklevel=3,
        )
    return np.flatnonzero(is_known)
