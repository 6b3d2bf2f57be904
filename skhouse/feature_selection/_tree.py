"""Impurity-based feature importance, from one fully grown regression tree.

A node's risk is its share of the rows times its mean squared error. For each column,

    importance = sum(parent's risk - both children's risks) / splits in the whole tree

where the sum is over the splits on that column. Kalliola, Kapočiūtė-Dzikienė and
Damaševičius (2021), doi:10.7717/peerj-cs.444, rank price factors by this measure.
"""

from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from skhouse._utils import validate_params
from skhouse.feature_selection._inputs import check_numbers


@validate_params({"random_state": ["random_state"]}, prefer_skip_nested_validation=True)
def tree_importance(
    X: Any, y: Any, *, random_state: int | np.random.RandomState | None = 0
) -> np.ndarray:
    """Score each column by the squared error that a tree's splits on it remove.

    Parameters
    ----------
    X : array-like of shape (n_sales, n_features)
        Finite numbers. `rank_features` takes a raw table.
    y : array-like of shape (n_sales,)
        The prices.
    random_state : int, RandomState or None, default=0
        Breaks ties between equally good splits.

    Returns
    -------
    ndarray of shape (n_features,)
        The fall in mean squared error, divided by the tree's number of splits, in
        the target's unit squared.

    Examples
    --------
    >>> tree_importance([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 4, 5]).round(3)
    array([1.333, 0.083])
    """
    X, y = check_numbers(X, y)
    spread = y.std() or 1
    # Split on ranks: the tree casts to float32, which merges large, close values.
    ranks = np.array([np.unique_inverse(c).inverse_indices for c in X.T], np.float32).T
    model = DecisionTreeRegressor(random_state=random_state)
    tree = model.fit(ranks, (y - y.mean()) / spread).tree_
    n_splits = max(tree.node_count - tree.n_leaves, 1)
    return spread**2 * tree.compute_feature_importances(normalize=False) / n_splits
