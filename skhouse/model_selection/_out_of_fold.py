"""Value each sale with a model that never saw it."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.utils.parallel import Parallel, delayed

from skhouse._tables import is_frame
from skhouse.model_selection._folds import check_sales, draw_folds, run_fold


def out_of_fold(
    model: Any,
    X: Any,
    y: Any,
    cv: Any = 5,
    method: str = "predict",
    *,
    groups: Any = None,
    params: dict | None = None,
    n_jobs: int | None = None,
) -> pd.Series | pd.DataFrame:
    """Return each sale's value from a copy of the model that was fitted without it.

    Parameters
    ----------
    model : estimator
        Any regressor, pipeline or search. It is left unfitted.
    X : frame or array-like of shape (n_sales, n_columns)
        The homes.
    y : array-like of shape (n_sales,)
        Their prices.
    cv : int, splitter or iterable, default=5
        Folds that test no sale twice; they need not test every sale. A number gives
        shuffled folds, the same on each call, that keep `groups` whole.
    method : str, default="predict"
        The model's method to call, such as "appraise". It must give one row per home.
    groups : array-like of shape (n_sales,), default=None
        Labels for the splitter, such as each sale's parcel.
    params : dict, default=None
        Passed to `fit`; those with one entry per sale, like `sample_weight`, are split.
    n_jobs : int, default=None
        The number of folds to fit in parallel.

    Returns
    -------
    Series or DataFrame
        What `method` gives, on the index of `X`, or else of `y`, or else on row
        numbers. It is missing for sales that no fold tests, such as the earliest of a
        `SaleDateSplit`.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> folds = [([0], [1]), ([0, 1], [2])]
    >>> out_of_fold(DummyRegressor(), [[0]] * 3, [100, 200, 600], folds).tolist()
    [nan, 100.0, 150.0]
    """
    if not callable(getattr(model, method, None)):
        raise ValueError(f"{type(model).__name__} has no method {method!r}.")
    X = check_sales(X, y, groups)
    folds = draw_folds(cv, X, y, groups)
    tested = np.concatenate([fold.test for fold in folds])
    if repeats := np.count_nonzero(np.bincount(tested) > 1):
        raise ValueError(
            f"cv tests {repeats} sales more than once, so they have no single value. "
            "Use folds that do not overlap, as KFold and SaleDateSplit give."
        )
    outcomes = Parallel(n_jobs=n_jobs)(
        delayed(run_fold)(model, X, y, fold, method, params) for fold in folds
    )
    parts = [
        _to_pandas(outcome.output, fold.test, method)
        for outcome, fold in zip(outcomes, folds, strict=True)
    ]
    values = pd.concat(parts).reindex(pd.RangeIndex(len(y)))
    indexed = [data for data in (X, y) if isinstance(data, pd.Series | pd.DataFrame)]
    return values.set_axis(indexed[0].index) if indexed else values


def _to_pandas(output: Any, rows: np.ndarray, method: str) -> pd.Series | pd.DataFrame:
    """Return one fold's output as a Series or DataFrame indexed by `rows`."""
    if not isinstance(output, pd.DataFrame) and is_frame(output):
        columns = nw.from_native(output, eager_only=True).iter_columns()
        output = pd.DataFrame({column.name: column.to_numpy() for column in columns})
    if np.shape(output)[:1] != rows.shape:
        raise ValueError(
            f"{method} must give one row per home, but gave shape {np.shape(output)} "
            f"for {len(rows)} homes."
        )
    if isinstance(output, pd.DataFrame):
        return output.set_axis(rows)
    if np.ndim(output) == 1:
        return pd.Series(np.asarray(output), rows, name="value")
    return pd.DataFrame(output, rows)
