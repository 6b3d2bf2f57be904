"""TimeAdjustedRegressor."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_log_error as rmsle
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.tree import DecisionTreeRegressor

from skhouse import BPRegressor
from skhouse.datasets import make_sales
from skhouse.index import TimeAdjustedRegressor
from skhouse.preprocessing import TableEncoder


class Witness(DummyRegressor):
    def fit(self, X, y, sample_weight=None, note=None):
        self.seen_ = X, y, sample_weight, note
        return super().fit(X, y, sample_weight)


@pytest.fixture(scope="module")
def market():
    return make_sales(2000, growth=0.15, cycle=0, random_state=0)


@pytest.mark.parametrize(
    "last", [DecisionTreeRegressor(min_samples_leaf=10), BPRegressor(max_iter=10)]
)
def test_it_brings_the_trend_back_to_a_pipeline(market, last):
    X, y = market.data, market.target
    past = X["date"] < "2023"
    plain = make_pipeline(
        TableEncoder(), MinMaxScaler(), last.set_params(random_state=0)
    )
    ratio = (
        TimeAdjustedRegressor(plain).fit(X[past], y[past]).predict(X[~past]) / y[~past]
    )
    # Two years of 15% growth average 0.14; damped, about 0.09 of it is foreseen.
    assert -0.08 < np.log(ratio).mean() < 0
    assert rmsle(y[~past], ratio * y[~past]) < 0.25


def test_the_regressor_gets_prices_of_the_last_date(market):
    X, y, weight = market.data, market.target, np.tile([1.0, 2], 1000)
    model = TimeAdjustedRegressor(Witness()).fit(X, y, weight, note="hello")
    table, prices, *passed = model.regressor_.seen_
    level = market.true_index[X["date"].dt.to_period("M")].to_numpy()
    miss = np.log(prices / y * level / market.true_index.iloc[-1])
    assert miss.std() < 0.015  # The level itself spans 1.4.
    assert abs(miss.mean()) < 0.04
    assert_allclose(
        table["date"], X["date"].dt.year + X["date"].dt.day_of_year / 365, atol=0.01
    )
    assert table.drop(columns="date").equals(X.drop(columns="date"))
    assert passed[0] is weight
    assert passed[1] == "hello"
    assert model.set_params(date_feature="unchanged").fit(X, y).regressor_.seen_[0] is X
    assert (
        "date"
        not in model.set_params(date_feature="drop").fit(X, y).regressor_.seen_[0]
    )


def test_its_trend_is_that_of_the_regressors(market):
    X, y = market.data, market.target
    dates = pd.to_datetime([None, X["date"].max(), "2026-01-01", "2090-01-01"])
    homes = X.iloc[[0] * 4].assign(date=dates)
    ours = TimeAdjustedRegressor(DummyRegressor()).fit(X, y).predict(homes)
    theirs = BPRegressor(max_iter=1).fit(X, y).predict(homes)
    assert_allclose(ours / ours[1], theirs / theirs[1])
    assert ours[0] == ours[1] < ours[2] < ours[3]


def test_a_test_fold_has_no_say_in_the_index(market):
    X, y = market.data, market.target
    model, first = TimeAdjustedRegressor(DummyRegressor()), y.index < 1000
    spoiled = y.mask(first, y * (X["date"].dt.year - 2014))
    assert_array_equal(
        *(cross_val_predict(model, X, prices, cv=2)[first] for prices in (y, spoiled))
    )


def test_without_a_date_it_passes_through(market):
    X, y = market.data[["size", "rooms"]], market.target
    model = TimeAdjustedRegressor(LinearRegression()).fit(X, y)
    assert model.date_ is None
    assert_array_equal(model.predict(X), LinearRegression().fit(X, y).predict(X))
    off = TimeAdjustedRegressor(Witness(), date=None).fit(market.data, y)
    assert_array_equal(off.regressor_.seen_[1], y)


def test_any_table_and_a_saved_model_predict_alike(market):
    X, y = market.data[["size", "rooms", "date"]], market.target
    model = TimeAdjustedRegressor(LinearRegression())
    expected = pickle.loads(pickle.dumps(model.fit(X, y))).predict(X)
    assert_allclose(model.predict(X[3:4]), expected[3])
    text = X.assign(date=X["date"].dt.strftime("%Y-%m-%d"))
    for table in pl.DataFrame(X.to_dict("list")), text, text.to_numpy():
        assert_allclose(model.fit(table, y).predict(table), expected)
    stamps = X.assign(date=X["date"].dt.strftime("%Y%m%d").astype(int))
    money = y.map("${:,.2f}".format)
    score = model.fit(X, y).score(X, y)
    assert model.fit(stamps, money).score(stamps, money) == pytest.approx(score)


def test_a_signed_target_is_shifted(market):
    X, y = market.data[["size", "date"]], np.log(market.target / 500_000)
    model = TimeAdjustedRegressor(LinearRegression(), date_feature="drop").fit(X, y)
    years = X.iloc[[0, 0]].assign(date=pd.to_datetime(["2016-06-01", "2022-06-01"]))
    assert np.diff(model.predict(years)) == pytest.approx(6 * np.log(1.15), abs=0.06)


def test_a_stray_date_changes_no_price_much(market):
    X, y = market.data.copy(), market.target
    X.loc[:1, "date"] = [pd.NaT, pd.Timestamp("2204-01-01")]
    prices = TimeAdjustedRegressor(Witness()).fit(X, y).regressor_.seen_[1]
    assert_allclose(prices[:2] / y[:2], 1.15**5, rtol=0.05)  # From the mean level.


def test_the_encoder_settles_the_decimal_mark_of_the_prices():
    X, y = pd.DataFrame({"rooms": [1, 2]}), ["100.000", "300.000"]
    model = TimeAdjustedRegressor(LinearRegression(), encoder=TableEncoder(decimal=","))
    assert_allclose(model.fit(X, y).predict(X), [100_000, 300_000])
    assert model.score(X, y) == pytest.approx(1)
