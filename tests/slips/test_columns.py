"""Columns that give the price away, follow the market, or only identify a row."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import root_mean_squared_log_error as rmsle
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.tree import DecisionTreeRegressor

from skhouse import BPRegressor, MacroSVRRegressor
from skhouse.datasets import make_sales
from skhouse.index import (
    HedonicIndex,
    RepeatSalesIndex,
    TimeAdjustedRegressor,
)
from skhouse.preprocessing import TableEncoder

LEAKS = {
    "ppa": lambda X, y: (y / X["size"]).round(),
    "€/m²": lambda X, y: (y / X["size"]).round(),
    "eur_m2": lambda X, y: (y / X["size"]).round(),
    "v7": lambda X, y: (y / X["size"]).round().mask(X.index % 3 > 0),
    "stamp": lambda X, y: 0.01 * y + 0.03 * (y - y.median()).clip(0) + 5,
    "log_target": lambda X, y: np.log(y),
    "price_text": lambda X, y: y.map("${:,.0f}".format),
    "list_price": lambda X, y: y,
}


def asking_prices(y):
    return (y * np.random.default_rng(0).lognormal(0, 0.04, len(y))).round(-3)


@pytest.mark.parametrize("name", LEAKS)
def test_a_column_that_restates_the_price_is_left_out(market, name):
    X, y, homes, _ = market
    with pytest.warns(UserWarning, match=f"'{name}'.*restates.*kinds={{'{name}'"):
        model = BPRegressor(random_state=0).fit(
            X.assign(**{name: LEAKS[name](X, y)}), y
        )
    honest = BPRegressor(random_state=0).fit(X, y).predict(homes)
    assert_allclose(model.predict(homes.assign(**{name: np.nan})), honest)


def test_the_discount_goes_and_the_asking_price_stays(market):
    X, y = market[:2]
    X = X.assign(asking=asking_prices(y))
    for derived in X["asking"] - y, y / X["asking"]:
        with pytest.warns(UserWarning, match="'change', with 'asking'"):
            kinds = TableEncoder().fit(X.assign(change=derived), y).column_kinds_
        assert (kinds["asking"], kinds["change"]) == ("number", "ignored")


def test_a_named_column_is_kept_and_so_is_an_array_s(market):
    X, y = market[:2]
    X = X[["size", "rooms"]].assign(ppa=y / X["size"])
    assert TableEncoder(kinds={"ppa": "number"}).fit_transform(X, y).shape[1] == 3
    assert TableEncoder().fit_transform(X.to_numpy(), y).shape[1] == 3
    assert MacroSVRRegressor().fit(X[:200], y[:200]).is_driver_.sum() == 3


@pytest.mark.parametrize("name", ["size", "GrLivArea", "Wohnfläche", "x1"])
def test_a_size_that_sets_the_price_exactly_stays(market, name):
    X = market[0][["size", "rooms", "type"]].rename(columns={"size": name})
    assert TableEncoder().fit(X, 3000 * X[name]).column_kinds_[name] == "number"


def test_toy_prices_keep_the_columns_that_make_them():
    rng = np.random.default_rng(0)
    a, b = rng.integers(20, 250, (2, 100))
    for X, y in [
        ({"ms": a, "lot_size": 4 * a + b}, 3000 * a),
        ({"ms": a, "area": rng.choice(list("ABC"), 100), "rooms": a // 30}, 3000 * a),
        ({"frontage": a, "depth": b}, 500 * a * b),
    ]:
        kinds = TableEncoder().fit(pd.DataFrame(X), y).column_kinds_
        assert "ignored" not in kinds.values()


def test_a_wrapped_regressor_does_not_see_a_leak(market):
    X, y = market[0][["date", "size", "rooms"]], market[1]
    model = TimeAdjustedRegressor(DecisionTreeRegressor(random_state=0))
    with pytest.warns(UserWarning, match="'ppa'.*restates"):
        model.fit(X.assign(ppa=y / X["size"]), y)
    assert model.regressor_.feature_importances_[-1] == 0


def test_the_only_column_that_informs_stays(market):
    y = market[1]
    X = pd.DataFrame({"tax": y / 50, "noise": np.random.default_rng(0).random(len(y))})
    assert TableEncoder().fit(X, y).column_kinds_["tax"] == "number"


def test_nothing_is_left_out_of_a_market_without_noise():
    X, y = make_sales(3000, return_X_y=True, noise=0, random_state=0)
    model = BPRegressor(max_iter=1).fit(X, y)
    assert "ignored" not in model.encoder_.column_kinds_.values()
    assert model.ignored_sales_.size == 0


@pytest.mark.parametrize("name", ["asking", "v3", "fiscal", "rate"])
def test_a_column_that_follows_the_market_takes_nothing_from_an_index(market, name):
    X, y = market[:2]
    year = X["date"].dt.year
    cells = {"fiscal": "FY" + year.astype(str), "rate": np.sin(year)}.get(name)
    extra = X.assign(**{name: asking_prices(y) if cells is None else cells})
    clean, found = (HedonicIndex(freq="Y").fit(table, y).index_ for table in (X, extra))
    assert_allclose(found, clean, rtol=0.015)


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_an_asking_price_is_a_feature_but_the_trend_is_not_counted_twice(is_wrapped):
    X, y = make_sales(3000, return_X_y=True, growth=0.15, cycle=0, random_state=0)
    X, past = X.assign(asking=asking_prices(y)), X["date"] < "2023"
    model = BPRegressor(random_state=0)
    if is_wrapped:
        model = TimeAdjustedRegressor(
            make_pipeline(TableEncoder(), MinMaxScaler(), model)
        )
    model.fit(X[past], y[past])
    assert rmsle(y[~past], model.predict(X[~past])) < 0.055
    unlisted = X[past].assign(asking=np.nan)
    early, late = (
        model.predict(unlisted.assign(date=d)) for d in ("2016-01-01", "2022-01-01")
    )
    assert np.median(np.log(late / early)) == pytest.approx(6 * 0.15, abs=0.15)


IDENTIFIERS = {
    "Id": lambda n: np.arange(n) + 1,
    "Unnamed: 0": lambda n: np.arange(n),
    "S.No": lambda n: np.arange(n) + 1000,
    "counter": lambda n: np.arange(n),
    "sale_id": lambda n: 7919 * np.arange(n) % 100_003,
    "reference": lambda n: [
        f"{{{i:08X}-84AA-A594-5FC3-D3D4E1E6386D}}" for i in range(n)
    ],
}


@pytest.mark.parametrize("name", IDENTIFIERS)
def test_an_identifier_is_ignored(market, name):
    X, y = market[:2]
    found = TableEncoder().fit_transform(
        X.assign(**{name: IDENTIFIERS[name](len(X))}), y
    )
    assert_array_equal(found, TableEncoder().fit_transform(X, y))


def test_an_id_that_sales_share_is_a_category(market):
    X, y = market[:2]
    encoder = TableEncoder().fit(X.assign(building_id=X.index // 2), y)
    assert encoder.column_kinds_["building_id"] == "category"


def test_being_unique_or_sorted_makes_no_identifier():
    rng, count = np.random.default_rng(0), np.arange(200)
    X = pd.DataFrame({"x1": count, "lot": 500 + 7 * count, "zone_id": count % 5})
    encoder = TableEncoder().fit(X, (100 + count) * rng.lognormal(0, 0.1, 200))
    assert set(encoder.column_kinds_.values()) == {"number"}


@pytest.mark.parametrize("holder", ["Int64", "object", "polars"])
def test_long_parcel_numbers_stay_exact(holder):
    parcels = [10**18 + n for n in (1, 1, 2, 2)] + [None]
    years = [2020, 2021, 2021, 2022, 2022]
    if holder == "polars":
        X = pl.DataFrame({"parcel": parcels, "year": years})
    else:
        X = pd.DataFrame({"parcel": pd.Series(parcels, dtype=holder), "year": years})
    index = RepeatSalesIndex(date="year", freq="Y").fit(X, [200, 220, 300, 360, 1])
    assert_allclose(index.index_, [100, 110, 132])


def test_parcel_numbers_that_floats_have_merged_are_refused():
    X = pd.DataFrame({"parcel": [1e18, 1e18], "year": [2020, 2021]})
    with pytest.raises(ValueError, match=r"'parcel'.* lost their last digits"):
        RepeatSalesIndex(date="year", freq="Y").fit(X, [1, 2])


@pytest.mark.parametrize("weight", [2, 1e5])
def test_no_weight_puts_an_address_in_a_saved_model(market, weight):
    X, y = market[:2]
    X = X.assign(address=[f"quiet{i}lane" for i in X.index])
    model = BPRegressor(max_iter=1).fit(X, y, sample_weight=np.full(len(y), weight))
    assert b"quiet" not in pickle.dumps(model)


def test_few_rows_of_many_categories_take_little_memory():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {f"c{j}": rng.choice(list("abcdefghijklmnopqrst"), 190) for j in range(400)}
    )
    tracemalloc.start()
    BPRegressor(max_iter=2).fit(X, rng.lognormal(12, 0.3, 190))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e8
