"""scikit-learn's inspection works on raw tables, as docs/explaining.md says."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.inspection import partial_dependence, permutation_importance

from skhouse import BPRegressor
from skhouse.datasets import make_sales


@pytest.fixture(scope="module")
def fitted():
    X, y = make_sales(300, return_X_y=True, random_state=0)
    X = X.drop(columns="parcel").astype({"district": str})
    X.loc[::7, ["size", "district", "date"]] = None
    return BPRegressor(max_iter=15, random_state=0).fit(X, y), X, y


@pytest.mark.parametrize(
    ("column", "grid"),
    [
        ("size", [60.0, 150.0]),
        ("district", ["district_1", "district_2"]),
        ("date", pd.to_datetime(["2016-01-01", "2019-01-01"])),
    ],
)
def test_partial_dependence_is_the_mean_value_along_a_grid(column, grid, fitted):
    model, X, _ = fitted
    found = partial_dependence(model, X, [column], custom_values={column: grid})
    means = [model.predict(X.assign(**{column: cell})).mean() for cell in grid]
    assert_allclose(found["average"][0], means)


def test_permutation_importance_finds_the_size(fitted):
    model, X, y = fitted
    found = permutation_importance(model, X, y, n_repeats=1, random_state=0)
    assert X.columns[np.argmax(found.importances_mean)] == "size"
