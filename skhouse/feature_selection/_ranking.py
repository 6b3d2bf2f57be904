"""Set all the scores side by side, for the columns of a raw table."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy.stats import pearsonr
from sklearn.base import clone

from skhouse._tables import check_prices, check_table, is_frame
from skhouse._utils import validate_params
from skhouse.feature_selection._grey import grey_relational_grade
from skhouse.feature_selection._nca import nca_weights
from skhouse.feature_selection._tree import tree_importance
from skhouse.preprocessing import TableEncoder, fit_distinct_rows, medians


@validate_params(
    {"encoder": [TableEncoder, None], "random_state": ["random_state"]},
    prefer_skip_nested_validation=True,
)
def rank_features(
    X: Any,
    y: Any,
    *,
    encoder: TableEncoder | None = None,
    random_state: int | np.random.RandomState | None = 0,
) -> pd.DataFrame:
    """Rank the columns of a raw table by four measures of their tie to the price.

    Numbers, booleans and dates are scored as they are. A category or a text is scored
    as the one number made from it that best follows the price: for a category, as a
    rule, the price level of the *other* sales in it, and for a text, what its words
    add to the price of other sales.

    Parameters
    ----------
    X : frame or array-like of shape (n_sales, n_columns)
        The homes as they are: numbers, booleans, categories, dates and gaps.
    y : array-like of shape (n_sales,)
        Their prices. Pass their logs to give the dearest homes less say.
    encoder : TableEncoder, default=None
        How to read the table; None is ``TableEncoder()``.
    random_state : int, RandomState or None, default=0
        Fixes the 1,000 rows that `nca_weights` samples, and the tree's ties.

    Returns
    -------
    DataFrame of shape (n_columns, 6)
        One row per column of `X`, by name, the best first: `pearson` and its
        `p_value`, the scores `grey`, `nca` and `tree`, and a `rank` from 1, by the
        median of the four measures' ranks. A column that never varies, or whose labels
        are unique and share no words, has no scores.

    Examples
    --------
    >>> from skhouse.datasets import make_sales
    >>> X, y = make_sales(300, return_X_y=True, random_state=0)
    >>> ranking = rank_features(X, y)
    >>> ranking.columns.tolist()
    ['pearson', 'p_value', 'grey', 'nca', 'tree', 'rank']
    >>> ranking.index[0]
    'size'
    """
    encoder = TableEncoder() if encoder is None else clone(encoder)
    X = check_table(encoder, X, reset=True)
    prices = check_prices(y, len(X), encoder.decimal)
    if np.ptp(prices) == 0:
        raise ValueError(
            f"Columns cannot be ranked by one price: every y is {prices[0]:g}."
        )
    values = _one_number_per_column(encoder, X, prices)
    varies = np.fmax.reduce(values) > np.fmin.reduce(values)
    values = values[:, varies]

    ranking = pd.DataFrame(
        np.nan,
        index=pd.Index(list(encoder.column_kinds_), name="column"),
        columns=["pearson", "p_value", "grey", "nca", "tree"],
    )
    if varies.any():
        filled = np.where(np.isnan(values), medians(values), values)
        ranking.loc[varies] = np.column_stack(
            [
                [_pearson(column, prices) for column in values.T],
                grey_relational_grade(filled, prices),
                nca_weights(filled, prices, random_state=random_state),
                tree_importance(filled, prices, random_state=random_state),
            ]
        )
    scores = ranking.drop(columns="p_value").abs()
    ranks = scores.rank(ascending=False, na_option="bottom")
    order = np.lexsort((ranks.mean(axis=1), ranks.median(axis=1)))
    return ranking.iloc[order].assign(rank=np.arange(1, len(order) + 1))


def _one_number_per_column(
    encoder: TableEncoder, X: Any, prices: np.ndarray
) -> np.ndarray:
    """Return floats of the shape of `X`, NaN for a missing number."""
    _, rows, values, _ = fit_distinct_rows(encoder, X, None, None)
    values = values[rows.inverse, : X.shape[1]]
    for j, kind in enumerate(encoder.column_kinds_.values()):
        if kind in ("number", "boolean", "date", "ignored"):
            continue
        # Encoded alone, a category keeps what it shares with the other columns.
        alone = clone(encoder).set_params(kinds={0: kind}, coordinates=None)
        features = alone.set_output(transform="default").fit_transform(
            _column(X, j), prices
        )
        if kind == "category" and np.ptp(values[:, j]) == 0:
            # No two sales share a label, or all do. Only its words can say anything.
            features = features[:, alone.feature_kinds_ == "words"]
        strength = np.nan_to_num([abs(_pearson(f, prices)[0]) for f in features.T])
        values[:, j] = features[:, strength.argmax()] if strength.size else np.nan
    return values


def _column(X: Any, j: int) -> Any:
    if isinstance(X, pd.DataFrame):
        return X.iloc[:, [j]]
    return nw.from_native(X)[:, [j]].to_native() if is_frame(X) else X[:, [j]]


def _pearson(values: np.ndarray, prices: np.ndarray) -> tuple[float, float]:
    """Return r and its p-value over the rows that have a value."""
    known = ~np.isnan(values)
    values, prices = values[known], prices[known]
    if np.ptp(values) == 0 or np.ptp(prices) == 0:
        return np.nan, np.nan
    r, p_value = pearsonr(values - values[0], prices)
    return r, p_value
