"""Values from models that never saw the sale."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor

from skhouse.model_selection import SaleDateSplit, out_of_fold

DATED = pd.DataFrame(
    {"date": pd.to_datetime(["2024-03-01", "2024-01-01", "2024-02-01"])}, list("aab")
)
PRICES = [900, 100, 300]


class Appraiser(DummyRegressor):
    def appraise(self, X):
        frame = pd.DataFrame if isinstance(X, pd.DataFrame) else pl.DataFrame
        return frame({"value": self.predict(X), "flag": ["far"] * len(X)})

    def comparables(self, X):
        return pd.DataFrame({"price": np.ones(5 * len(X))})


def test_it_matches_cross_val_predict(sales):
    X, y = sales[0][["size", "rooms"]], sales[1]
    params, cv = {"sample_weight": np.arange(400)}, KFold(shuffle=True, random_state=0)
    expected = cross_val_predict(Ridge(), X, y, cv=cv, params=params)
    for table in X, X.to_numpy(), pl.DataFrame(X.to_dict("list")).lazy():
        assert_allclose(out_of_fold(Ridge(), table, y, params=params), expected)


def test_time_ordered_folds_leave_the_earliest_sales_missing():
    values = out_of_fold(DummyRegressor(), DATED, PRICES, SaleDateSplit(2))
    assert values.index.tolist() == ["a", "a", "b"]
    assert_array_equal(values, [200, np.nan, 100])


@pytest.mark.parametrize("X", [DATED, pl.DataFrame(DATED.to_dict("list"))])
def test_a_frame_comes_back_as_a_frame(X):
    report = out_of_fold(
        Appraiser(), X, pl.Series(PRICES), SaleDateSplit(2), "appraise"
    )
    assert_array_equal(report["value"], [200, np.nan, 100])
    assert report["flag"].fillna("").tolist() == ["far", "", "far"]


def test_the_values_pair_with_the_prices_when_only_those_have_an_index():
    y = pd.Series(PRICES, [2, 0, 1])
    values = out_of_fold(DummyRegressor(), np.zeros((3, 1)), y, 3)
    assert (values - y).to_dict() == {2: 200 - 900, 0: 600 - 100, 1: 500 - 300}


def test_groups_keep_a_parcels_other_sale_out_of_training():
    parcel = np.repeat(np.arange(1, 21), 2)
    arguments = KNeighborsRegressor(1), parcel[:, None], parcel
    assert (out_of_fold(*arguments) == parcel).any()
    assert (out_of_fold(*arguments, groups=parcel) != parcel).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": RepeatedKFold(n_splits=3)}, "tests 3 sales more than once"),
        ({"cv": [([0, 1], [1, 2])]}, "trains on 1 of its test rows"),
        ({"cv": [([0, 1], [])]}, "no training or no test rows"),
        ({"cv": iter([])}, "no folds"),
        ({"method": "price"}, "Appraiser has no method 'price'"),
        ({"method": "comparables"}, "one row per home"),
        ({"y": PRICES[:2]}, "lengths are"),
        ({"y": pd.Series(PRICES)}, "indexes of X and y disagree"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(ValueError, match=message):
        out_of_fold(Appraiser(), DATED, **{"y": PRICES, "cv": 3} | options)


def test_text_groups_give_the_folds_of_group_k_fold():
    parcels = pd.Series([f"lot {i % 23}" for i in range(60)])
    X, y = np.zeros((60, 1)), np.arange(60.0) ** 2
    cv = GroupKFold(5, shuffle=True, random_state=0)
    expected = cross_val_predict(DummyRegressor(), X, y, groups=parcels, cv=cv)
    assert_allclose(out_of_fold(DummyRegressor(), X, y, groups=parcels), expected)
    with pytest.raises(ValueError, match="groups is missing for 1 sales"):
        out_of_fold(DummyRegressor(), X, y, groups=parcels.shift())
