"""The models that, beside the network, give each home its base value."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from skhouse._core import Sales
from skhouse._utils import boosted_tree_arrays, record, threads_for
from skhouse.comparables._trees import BoostedTrees
from skhouse.shallow import BPRegressor

SMALL_TABLE = 5000  # Sales.
_MAX_ROWS = 200_000
# These were tuned on validation splits of the benchmark tables.
_TREES_SHARE, _DENSE_SHARE = 0.33, 0.25  # Of the base. The network has the rest.
_RATE_TIMES_TREES = 16
_SMALL_TREES = {"max_leaf_nodes": 8, "max_features": 0.5}
_LARGE_TREES = {"max_leaf_nodes": 40, "max_features": 0.3, "min_samples_leaf": 40}
_DENSE_STEPS = 30


@record
class BaseModel:
    """One term of the base. It sees the effects of places, so needs no sale nearby."""

    model: Any  # Its `predict` maps scaled features to the prepared target.
    weight: float  # Its share of the whole ensemble's base.
    member: int  # The member whose held-out sales it has not seen.


def fit_base_models(
    sales: Sales, seen: list[np.ndarray], n_trees: int, rng: np.random.Generator
) -> list[BaseModel]:
    """Fit boosted trees and a small network for each member, on the sales it sees."""
    models, is_small = [], len(sales.target) < SMALL_TABLE
    for member, rows in enumerate(seen):
        rows, seed = rows[:_MAX_ROWS], int(rng.integers(2**31))
        X, y, weight = (
            sales.homes.features[rows],
            sales.target[rows],
            sales.weight[rows],
        )
        trees = _fit_trees(X, y, weight, n_trees, is_small, seed)
        dense = BPRegressor(
            max_iter=min(_DENSE_STEPS, n_trees),
            encoder="passthrough",
            log_target=False,
            random_state=seed,
        ).fit(X, y, weight)
        models.append(BaseModel(trees, _TREES_SHARE / len(seen), member))
        models.append(BaseModel(dense, _DENSE_SHARE / len(seen), member))
    return models


def _fit_trees(
    X: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    n_trees: int,
    is_small: bool,
    seed: int,
) -> BoostedTrees:
    small_trees = _SMALL_TREES | {"min_samples_leaf": min(8, 1 + len(y) // 10)}
    trees = HistGradientBoostingRegressor(
        max_iter=n_trees,
        learning_rate=min(_RATE_TIMES_TREES / n_trees, 0.5),
        early_stopping=False,
        random_state=seed,
        **small_trees if is_small else _LARGE_TREES,
    )
    with threads_for(X.size):
        # Weights make the trees' binning many times slower, and most are equal.
        trees.fit(X, y, weight if weight.std() > 0.2 else None)
    return BoostedTrees(**boosted_tree_arrays(trees))
