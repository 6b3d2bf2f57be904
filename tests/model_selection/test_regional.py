"""One model per region, from a table in memory."""

import pickle

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import NotFittedError, UnsetMetadataPassedError
from sklearn.linear_model import BayesianRidge
from sklearn.metrics import root_mean_squared_log_error as rmsle
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skhouse import BPRegressor
from skhouse.datasets import make_sales
from skhouse.model_selection import RegionalRegressor
from skhouse.preprocessing import TableEncoder
from skhouse.screening import ScreenedRegressor

NETWORK = BPRegressor(max_iter=5, random_state=0)


class Recorder(RegressorMixin, BaseEstimator):
    """Keeps what it was fitted on, and predicts the `offset` that it is given."""

    def fit(self, X, y):
        self.X_, self.y_ = X, y
        return self

    def predict(self, X, offset=0):
        return np.zeros(len(X)) + offset


def means(by="county", **parameters):
    return RegionalRegressor(DummyRegressor(), by, **{"min_sales": 2} | parameters)


def counties(*names):
    return pd.DataFrame({"county": list(names)})


def test_each_home_is_valued_by_the_model_of_its_region(register):
    X, y = register
    model = RegionalRegressor(NETWORK, by="county").fit(X, y)
    expected = clone(NETWORK).fit(X, y).predict(X)
    for county in "Ash", "Birch":
        own = X["county"] == county
        expected[own] = clone(NETWORK).fit(X[own], y[own]).predict(X[own])
    assert_allclose(model.predict(X), expected)
    assert list(model.regressors_) == ["Ash", "Birch"]
    assert model.regions_.to_dict("index") == {
        "Ash": {"n_sales": 300, "has_model": True},
        "Birch": {"n_sales": 260, "has_model": True},
        "Cedar": {"n_sales": 30, "has_model": False},
    }


def test_two_markets_with_different_trends_do_as_well_as_apart():
    network = BPRegressor(max_iter=20, random_state=0)
    markets = [
        make_sales(1500, growth=growth, random_state=seed).frame.drop(columns="parcel")
        for seed, growth in enumerate([0.12, -0.04])
    ]
    both = pd.concat(markets, keys=["north", "south"], names=["market", "row"])
    both = both.reset_index("market")
    X, y = both.drop(columns="price"), both["price"]
    is_later = (X["date"] >= "2024").to_numpy()

    def estimates(model, X, rows):
        known, later = rows & ~is_later, rows & is_later
        return clone(model).fit(X[known], y[known]).predict(X[later])

    apart = [
        estimates(network, X, (X["market"] == name).to_numpy())
        for name in ("north", "south")
    ]
    everywhere = np.full(len(X), True)
    regional = estimates(RegionalRegressor(network, by="market"), X, everywhere)
    error = rmsle(y[is_later], regional)
    assert error == pytest.approx(rmsle(y[is_later], np.concatenate(apart)), rel=0.01)
    assert error < 0.9 * rmsle(y[is_later], estimates(network, X, everywhere))


def test_thin_unseen_and_missing_regions_fall_back_and_are_flagged():
    model = means().fit(counties("a", "a", "b", None, None), [10, 30, 50, 70, 140])
    homes = counties("b", "a", "c", None, "n/a").set_axis([7, 7, 5, 6, 4])
    assert model.predict(homes).tolist() == [60, 20, 60, 60, 60]
    flags = model.fallback_flags(homes)
    assert flags.index.equals(homes.index)
    assert flags.fillna("").tolist() == [
        *("thin region", "", "unseen region", "missing region", "missing region")
    ]
    requests = [{"pool": 1, "county": "b"}, {"pool": 0}]
    assert model.fallback_flags(requests).tolist() == ["thin region", "missing region"]
    assert model.fallback_flags({"pool": 1}).tolist() == ["missing region"]


SAVED_CODES = {
    "integers": pd.Series([1801, 1801, 2134, 2134, None], dtype="Int64"),
    "floats": pd.Series([1801.0, 1801.0, 2134.0, 2134.0, np.nan]),
    "padded": pd.Series(["01801", "01801", "02134", "02134", ""]),
    "mixed": pd.Series([1801, " 01801", "2,134", "2134.0", "N/A"]),
    "category": pd.Series([1801, 1801, 2134, 2134, None], dtype="category"),
}


@pytest.mark.parametrize("later", SAVED_CODES)
@pytest.mark.parametrize("first", SAVED_CODES)
def test_codes_match_however_they_were_saved(first, later):
    model = means().fit(SAVED_CODES[first].to_frame("county"), [1, 3, 10, 30, 56])
    homes = SAVED_CODES[later].to_frame("county")
    assert model.predict(homes).tolist() == [2, 2, 20, 20, 20]
    assert model.fallback_flags(homes).isna().tolist() == [True] * 4 + [False]


def test_a_network_reads_codes_that_were_saved_otherwise(register):
    X, y = register
    X = X.assign(county=X["county"].map({"Ash": 1801, "Birch": 2134, "Cedar": 907}))
    model = RegionalRegressor(NETWORK, by="county").fit(X, y)
    padded = X["county"].map("{:05.0f}".format, na_action="ignore")
    assert_allclose(model.predict(X.assign(county=padded)), model.predict(X))
    assert list(model.regressors_) == ["1801", "2134"]


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, np.asarray])
def test_thin_regions_with_numbers_for_codes_keep_their_own_level(convert):
    X, y = make_sales(800, return_X_y=True, random_state=0)
    code = np.arange(800) % 20
    X, y = (
        X[["size", "latitude", "longitude"]].assign(county=1001 + code),
        y * 2.0 ** (code % 2),
    )
    model = RegionalRegressor(NETWORK, by=-1).fit(convert(X[:600]), y[:600])
    # Blind to the county, a model would be off by at least half of log 2, or 0.35.
    assert rmsle(y[600:], model.predict(convert(X[600:]))) < 0.3


def test_a_step_before_the_encoder_gets_the_codes_as_they_are(register):
    X, y = register
    X = X.assign(county=X["county"].map({"Ash": 1801, "Birch": 2134, "Cedar": 907}))
    with_state = FunctionTransformer(lambda X: X.assign(state=X["county"] // 1000))
    model = RegionalRegressor(make_pipeline(with_state, NETWORK), "county")
    assert model.fit(X, y).score(X, y) > 0.7


def test_values_and_their_deviations_keep_the_order_of_the_homes():
    X = np.column_stack([np.arange(12) % 2, np.arange(12) ** 2])
    y = 100.0 + np.arange(12)
    model = RegionalRegressor(BayesianRidge(), 0, min_sales=2).fit(X, y)
    alone = BayesianRidge().fit(X[1::2], y[1::2]).predict(X[1::2], return_std=True)
    assert_allclose(np.array(model.predict(X, return_std=True))[:, 1::2], alone)


def test_the_sample_is_bounded_and_keeps_thin_regions_whole(register):
    X, y = register
    model = RegionalRegressor(Recorder(), "county", max_fallback_sales=140)
    sample = model.fit(X, y).fallback_.X_
    counts = sample["county"].fillna("none").value_counts().to_dict()
    assert counts == {"Ash": 50, "Birch": 50, "Cedar": 30, "none": 10}
    assert_array_equal(model.fallback_.y_, y[sample.index])
    assert set(model.fit(X[::-1], y[::-1]).fallback_.X_.index) == set(sample.index)
    assert len(model.set_params(by="latitude").fit(X, y).fallback_.X_) == 140


def test_the_sample_of_a_sorted_table_spans_it():
    X = counties(*["a"] * 4000).assign(day=np.arange(4000))
    model = RegionalRegressor(Recorder(), "county", max_fallback_sales=400)
    days = model.fit(X, 100 + X["day"]).fallback_.X_["day"]
    assert_allclose(np.bincount(days // 1000), 100, atol=30)


def test_polars_arrays_and_workers_give_the_same(register):
    X, y = register
    network = clone(NETWORK).set_params(encoder=TableEncoder(coordinates=(5, 6)))
    model = RegionalRegressor(network, by=-1, max_fallback_sales=200)
    expected = model.fit(X, y).predict(X)
    lazy = pl.from_pandas(X).lazy()
    assert_allclose(model.fit(lazy, pl.from_pandas(y)).predict(lazy), expected)
    own = model.fallback_flags(lazy).isna().to_numpy()
    estimate = model.fit(X.to_numpy(), list(y)).predict(X.to_numpy())
    assert_allclose(estimate[own], expected[own])
    with joblib.parallel_config(backend="threading"):  # Processes are slow to start.
        assert_allclose(model.set_params(n_jobs=2).fit(X, y).predict(X), expected)


def test_weights_go_with_their_rows_and_zero_does_not_count():
    X, y = counties("a", "b", "a", "b", "c"), [10, 100, 50, 200, 999]
    weight = [3, 1, 1, 0, 0]
    model = means().fit(X, y, sample_weight=weight)
    assert model.predict(X).tolist() == [20, 36, 20, 36, 36]
    assert model.fallback_flags(X)[3:].tolist() == ["thin region", "unseen region"]
    piped = RegionalRegressor(make_pipeline(DummyRegressor()), "county", min_sales=2)
    piped.fit(X, y, dummyregressor__sample_weight=weight)
    assert piped.predict(X)[:2].tolist() == [20, 100]
    with pytest.raises(ValueError, match="non-zero"):
        model.fit(X, y, sample_weight=np.zeros(5))


def test_metadata_is_routed():
    X, y = counties("a", "b", "a", "b"), np.array([10, 100, 50, 200])
    weight = np.array([3, 1, 1, 4])
    with sklearn.config_context(enable_metadata_routing=True):
        with pytest.raises(UnsetMetadataPassedError):
            means().fit(X, y, sample_weight=weight)
        inner = DummyRegressor().set_fit_request(sample_weight="trust")
        model = RegionalRegressor(make_pipeline(inner), "county", min_sales=2)
        assert model.fit(X, y, trust=weight).predict(X[:2]).tolist() == [20, 180]
        found = cross_validate(
            model.set_score_request(sample_weight=True),
            X,
            y,
            cv=[([0, 1, 2, 3], [0, 1, 2, 3])],
            params={"trust": weight, "sample_weight": np.array([1, 1, 0, 0])},
        )
        assert found["test_score"] == pytest.approx(1 - (10**2 + 80**2) / (2 * 45**2))
        model.set_params(regressor=Recorder().set_predict_request(offset=True))
        assert model.fit(X, y).predict(X, offset=weight).tolist() == [3, 1, 1, 4]


def test_prices_in_text_are_read_once_for_all_regions():
    X, y = counties("a", "a", "b", "b"), ["134.000", "136.000", "1.200.000", "800.000"]
    model = means().fit(X, y)
    assert model.predict(X[1:3]).tolist() == [135_000, 1_000_000]
    assert model.score(X, y) == model.score(X, [134e3, 136e3, 1200e3, 800e3])


def test_a_screened_regressor_gets_the_sales_without_a_price(register):
    X, y = register
    y = y.mask((y.index % 50 == 0) | ((X["county"] == "Birch") & (y.index % 3 == 0)))
    model = RegionalRegressor(ScreenedRegressor(NETWORK), "county").fit(X, y)
    assert list(model.regressors_) == ["Ash"]  # Birch has under 200 prices.
    assert model.score(X, y) == pytest.approx(model.score(X[y.notna()], y.dropna()))
    assert model.score(X, y) > 0.7


def test_sales_that_were_left_out_are_listed_by_their_place_in_the_table(register):
    X, y = register
    tokens = [np.flatnonzero(X["county"] == name)[9] for name in ("Birch", "Cedar")]
    y = y.mask(np.isin(np.arange(len(y)), tokens), 1)
    model = RegionalRegressor(NETWORK, "county").fit(X, y)
    assert model.ignored_sales_.tolist() == sorted(tokens)


def test_bad_input_names_its_cause(register):
    X, y = register
    model = RegionalRegressor(NETWORK, "county").fit(X, y)
    with pytest.raises(ValueError, match=r"missing:\n- county"):
        model.predict(X.drop(columns="county"))
    with pytest.raises(ValueError, match="no rows"):
        model.fallback_flags(X[:0])
    with pytest.raises(ValueError, match=r"1 of 600 rows \(first at position 500"):
        model.fit(X, y.mask(y.index == 1500))
    with pytest.raises(ValueError, match="by names 'state'"):
        clone(model).set_params(by="state").fit(X, y)
    model.set_params(max_fallback_sales=50)
    with pytest.raises(ValueError, match=r"(?s)infinity.*model of county 'Birch'"):
        model.fit(X.assign(size=X["size"].mask(X["county"] == "Birch", np.inf)), y)
    with pytest.raises(NotFittedError):
        model.predict(X)
    with pytest.raises(NotFittedError):
        _ = model.regions_


def test_only_the_calls_of_its_regressor_are_offered():
    calls = "predict_interval appraise comparables adjustments update withdraw sales"
    assert not [call for call in calls.split() if hasattr(means(), call)]


def test_it_survives_saving(register):
    X, y = register
    model = RegionalRegressor(NETWORK, "county").fit(X, y)
    saved = skops.io.dumps(model)
    trusted = skops.io.get_untrusted_types(data=saved)
    assert not [name for name in trusted if name.endswith("Regions")]
    for opened in skops.io.loads(saved, trusted), pickle.loads(pickle.dumps(model)):
        assert_array_equal(opened.predict(X), model.predict(X))
        assert opened.regions_.equals(model.regions_)
