"""Classes at other prices, one sale in several rows, and homes past any that sold."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skhouse import BPRegressor, ComparablesRegressor
from skhouse.preprocessing import TableEncoder
from skhouse.screening import SaleScreener


def with_class(X, y, every, factor):
    is_apart = X.index % every == 0
    return (
        X.assign(kind=np.where(is_apart, "other", "home")),
        y.mask(is_apart, y * factor),
        is_apart,
    )


@pytest.mark.parametrize(
    ("every", "factor"), [(20, 1 / 250), (3, 1 / 250), (50, 1 / 25)]
)
def test_a_labelled_class_is_judged_by_its_own_prices(market, new_model, every, factor):
    X, y, is_apart = with_class(*market[:2], every, factor)
    model = new_model().fit(X, y)
    assert len(model.ignored_sales_) <= 2
    assert np.median(model.predict(X[is_apart]) / y[is_apart]) == pytest.approx(
        1, abs=0.1
    )
    assert np.mean(SaleScreener().fit_predict(X, y)[is_apart] == 1) > 0.97


def test_a_number_that_a_few_rents_share_is_no_class(market):
    X, y, is_rent = with_class(*market[:2], 3, 1 / 250)
    lot = np.random.default_rng(0).integers(1000, 1400, len(X))
    lot[np.flatnonzero(is_rent)[:8]] = 777
    model = BPRegressor(random_state=0).fit(X.assign(plot_number=lot), y)
    homes = market[2].assign(kind="home")
    shared, other = (model.predict(homes.assign(plot_number=n)) for n in (777, 778))
    assert_allclose(shared, other, rtol=0.01)


def test_the_screener_keeps_rents_in_a_market_of_widely_spread_prices(market):
    X, y = market[:2]
    X, y, is_rent = with_class(X, y**2 / y.median(), 5, 1 / 250)
    assert np.mean(SaleScreener().fit_predict(X, y)[is_rent] == 1) > 0.97


def test_labelled_gifts_stay_out_with_a_warning(market, new_model):
    X, y, is_gift = with_class(*market[:2], 20, 1)
    y = y.mask(is_gift, np.resize([1.0, 10.0, 100.0], len(y)))
    with pytest.warns(UserWarning, match="100 of the 2,000 sales were left out"):
        model = new_model().fit(X, y)
    assert_array_equal(model.ignored_sales_, np.flatnonzero(is_gift))


def recorded_twice(X, y):
    again = X.assign(date=X["date"] + pd.Timedelta(days=1))
    return pd.concat([X, again], ignore_index=True), np.tile(y, 2)


def test_a_sale_recorded_again_a_day_later_is_one_sale(market, new_model):
    X, y, homes, _ = market
    once, twice = new_model().fit(X, y), new_model().fit(*recorded_twice(X, y))
    for method in "predict", "predict_interval":
        if hasattr(once, method):
            assert_allclose(getattr(twice, method)(homes), getattr(once, method)(homes))


def test_copies_share_a_fold_and_keep_their_dates(market):
    X, y = recorded_twice(*market[:2])
    encoded = TableEncoder().set_output(transform="pandas").fit_transform(X, y)
    first, second = encoded[:2000], encoded[2000:].reset_index(drop=True)
    assert_array_equal(first.drop(columns="date"), second.drop(columns="date"))
    assert_allclose(second["date"] - first["date"], 1 / 365.25)


BOOKKEEPING = {
    "Id": np.arange(4000),
    "document": 20_140_000 + 7 * np.arange(4000),
    "source": np.repeat(["agent", "registry"], 2000),
}


@pytest.mark.parametrize("name", BOOKKEEPING)
def test_copies_are_known_whatever_their_bookkeeping(market, name):
    X, y = recorded_twice(*market[:2])
    X = X.assign(**{name: BOOKKEEPING[name]})
    assert TableEncoder().fit(X, y).column_kinds_[name] == "ignored"
    report = SaleScreener().fit(X, y).report_
    assert report.index[report["reason"] == "duplicate"].tolist() == list(
        range(2000, 4000)
    )


@pytest.mark.parametrize("deed", ["D-{}".format, lambda i: 2_014_000_000 + 3 * i])
def test_the_screener_marks_a_deed_s_price_on_each_of_its_rows(sales, deed):
    X, y = sales
    X = X.assign(deed=list(map(deed, X.index)), part="house")
    sheds = X[:40].assign(part="shed", size=np.nan, rooms=np.nan)
    report = (
        SaleScreener()
        .fit(pd.concat([X, sheds], ignore_index=True), np.r_[y, y[:40]])
        .report_
    )
    marked = report.index[report["reason"] == "bulk sale"]
    assert marked.tolist() == [*range(40), *range(400, 440)]


def test_the_value_goes_on_rising_past_the_largest_sale(market, new_model):
    X, y, homes, prices = market
    largest = X["size"].quantile(0.9)
    model = new_model().fit(X[X["size"] <= largest], y[X["size"] <= largest])
    is_larger = homes["size"] > largest
    ratio = model.predict(homes[is_larger]) / prices[is_larger]
    assert np.median(ratio) == pytest.approx(1, abs=0.05)
    sizes = largest * np.array([1, 1.3, 1.7, 2.2, 1e7])
    values = model.predict(homes.iloc[[0] * 5].assign(size=sizes))
    assert (values[1:4] > 1.08 * values[:3]).all()
    assert values[3] < values[4] < 2.5 * values[0]


def test_a_home_past_the_largest_sale_is_flagged_and_less_sure(market):
    X, y, homes, _ = market
    model = ComparablesRegressor(max_iter=40, n_trees=30, n_members=1).fit(X, y)
    largest, past = (
        model.appraise(homes[:50].assign(size=factor * X["size"].max()))
        for factor in (1, 1.1)
    )
    assert past["flag"].str.contains("too unlike the sales in size").all()
    assert not largest["flag"].fillna("").str.contains("in size").any()
    assert (past["fsd"] > largest["fsd"]).all()


def test_one_mistyped_size_does_not_hide_the_largest_sale(market):
    X, y, homes, _ = market
    largest = X["size"].max()
    X = X.assign(size=X["size"].mask(X.index == 0, 100 * X["size"]))
    model = ComparablesRegressor(max_iter=20, n_trees=10, n_members=1).fit(X, y)
    flags = model.appraise(homes[:20].assign(size=1.2 * largest))["flag"]
    assert flags.str.contains("unlike the sales in size").all()
