import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import HistGradientBoostingRegressor

from skhouse._utils._compat import boosted_tree_arrays
from skhouse.comparables._trees import BoostedTrees


@pytest.mark.parametrize(
    ("n_trees", "n_leaves"), [(1, 2), (20, 8), (20, 9), (10, 40), (5, 64), (300, 4)]
)
def test_the_arrays_predict_as_scikit_learn_does(n_trees, n_leaves):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 40, (1000, 5)).astype(float)
    y = np.sin(X[:, 0]) * X[:, 1] + X[:, 2] + rng.normal(size=len(X))
    model = HistGradientBoostingRegressor(
        max_iter=n_trees, max_leaf_nodes=n_leaves, min_samples_leaf=2
    ).fit(X, y)
    trees = BoostedTrees(**boosted_tree_arrays(model))
    assert trees.n_nodes.max() == 2 * n_leaves - 1
    homes = rng.integers(-4, 90, (2000, 5)) / 2  # Half of them lie on a threshold.
    assert_allclose(trees.predict(homes), model.predict(homes), atol=1e-10)


def test_trees_with_no_split_give_their_baseline():
    model = HistGradientBoostingRegressor(max_iter=3).fit(np.ones((4, 2)), [1, 2, 3, 6])
    assert_allclose(BoostedTrees(**boosted_tree_arrays(model)).predict(np.eye(2)), 3)
