"""Sales that are not market sales."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.callback import ProgressBar
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from skhouse import BPRegressor, ComparablesRegressor
from skhouse.datasets import make_sales
from skhouse.preprocessing import TableEncoder
from skhouse.screening import SaleScreener, ScreenedRegressor
from skhouse.screening._typical_prices import typical_prices


def far_from_like_homes(features, target, weight):
    typical, deviation = typical_prices(features, target, weight)
    return np.abs(target - typical) > 5 * deviation


def market(n=2000):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(n, 5))
    worth = 0.5 * features[:, 0] + 0.3 * np.sin(2 * features[:, 1])
    return features, worth + rng.normal(0, 0.1, n), np.ones(n)


@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1e-6, 0), (1e4, -3e5)])
def test_far_prices_are_found_on_any_scale(unit, origin):
    features, target, weight = market()
    spoiled = np.arange(0, 2000, 20)
    target[spoiled] += np.resize([-12, -1.5, 2.3], len(spoiled))
    far = far_from_like_homes(features, origin + unit * target, weight)
    assert_array_equal(np.flatnonzero(far), spoiled)


def test_a_cheap_corner_of_the_market_is_not_far():
    features, target, weight = market()
    features[:, 2:4] = features[:, 2:4] > 0.6
    target[features[:, 2:4].all(axis=1)] -= 3  # Neither trait alone lowers the price.
    assert far_from_like_homes(features, target, weight).sum() <= 2


def test_a_few_heavy_sales_do_not_make_the_rest_far():
    features, target, weight = market()
    weight[:5] = 1e6
    assert far_from_like_homes(features, target, weight).mean() < 0.01


@pytest.mark.parametrize("n", [1, 2, 20, 50])
def test_nothing_is_far_in_a_small_clean_table_or_at_one_price(n):
    features, target, weight = market(n)
    assert not far_from_like_homes(features, target, weight).any()
    assert not far_from_like_homes(features[:, :0], target, weight).any()
    assert not far_from_like_homes(features * 0, target, weight).any()
    assert not far_from_like_homes(features, target * 0 + 7, weight).any()


# SaleScreener


@pytest.fixture
def town():
    X, y = make_sales(1200, return_X_y=True, repeat_fraction=0, random_state=0)
    return X.drop(columns="parcel"), y.round(-3)


def reasons(X, y, **parameters):
    return SaleScreener(**parameters).fit(X, y).report_["reason"].to_dict()


def test_each_mark_has_its_reason_under_its_label(town):
    X, y = town
    worth = y.copy()
    y[:7] = [np.nan, 0, -1, 10, y[4] / 3, y[5] * 10, y[7]]
    X.iloc[6] = X.iloc[7]
    X.index = y.index = X.index + 100
    before = X.copy(), y.copy()
    screener = SaleScreener()
    marks = screener.fit_predict(X, y)
    report = screener.report_
    assert report["reason"].to_dict() == {
        100: "missing price",
        101: "token price",
        102: "token price",
        103: "token price",
        104: "low price",
        105: "high price",
        107: "duplicate",
    }
    assert_array_equal(report["position"], [0, 1, 2, 3, 4, 5, 7])
    assert_array_equal(marks, np.where(X.index.isin(report.index), -1, 1))
    assert_array_equal(report["price"], y[report.index])
    assert_allclose(report.loc[[104, 105], "typical_price"], worth[4:6], rtol=0.3)
    assert X.equals(before[0])
    assert y.equals(before[1])


def test_spoiled_prices_are_found_in_any_order_unit_or_frame(town):
    X, y = town
    spoiled = np.arange(0, 1200, 33)
    y[spoiled] *= np.resize([1e-6, 1 / 3, 10], len(spoiled))
    marks = SaleScreener().fit_predict(X, y)
    assert_array_equal(np.flatnonzero(marks < 0), spoiled)
    with sklearn.config_context(transform_output="pandas"):
        assert_array_equal(SaleScreener().fit_predict(X[::-1], y[::-1]), marks[::-1])
    lazy = pl.DataFrame(X.to_dict("list")).lazy()
    assert_array_equal(SaleScreener().fit_predict(lazy, pl.Series(y / 1e6)), marks)
    assert set(reasons(X, y, threshold=np.inf).values()) == {"token price"}


@pytest.mark.parametrize("times", [5, 20])
def test_a_mansion_stays_but_a_flat_at_its_price_does_not(town, times):
    X, y = town
    large, small = X["size"].idxmax(), X["size"].idxmin()
    X.loc[large, ["size", "rooms"]] *= times
    y[[large, small]] = y[large] * times**0.7 * 1.5
    assert reasons(X, y) == {small: "high price"}


def test_a_small_discount_in_a_uniform_market_stays():
    X = np.linspace(50, 150, 300)[:, None]
    y = 3000 * X[:, 0]
    y[[100, 200]] *= [0.75, 0.5]
    assert reasons(X, y) == {200: "low price"}


@pytest.mark.parametrize("token", [0, 1, -1])
def test_tokens_are_found_even_where_they_are_the_majority(town, token):
    X, y = town
    y[:700] = token
    assert reasons(X, y) == dict.fromkeys(range(700), "token price")


@pytest.mark.parametrize("n_homes", [2, 4, 30])
def test_a_total_repeated_over_one_building_is_a_bulk_sale(town, n_homes):
    X, y = town
    deal = list(range(n_homes))
    for name in "date", "district", "latitude", "longitude":
        X.loc[deal, name] = X.loc[0, name]
    X.loc[deal, "size"] = X["size"].median() + np.arange(n_homes)
    X.loc[deal, ["rooms", "year_built", "type"]] = [4, 1970, "terraced"]
    worth = BPRegressor(random_state=0).fit(X[30:], y[30:]).predict(X[:n_homes])
    y[deal] = worth.sum()
    assert reasons(X, y) == dict.fromkeys(deal, "bulk sale")
    if n_homes == 4:
        assert reasons(X, y, date=None) == dict.fromkeys(deal, "bulk sale")


def test_one_price_on_one_day_is_a_bulk_sale_for_unlike_homes_only(town):
    X, y = town
    unlike, alike = list(range(12)), y.index[12:][y[12:].between(295e3, 305e3)][:8]
    X.loc[unlike, "date"], y[unlike] = pd.Timestamp("2020-03-02"), y[unlike].mean()
    X.loc[alike] = X.loc[[alike[0]] * 8].set_axis(alike)
    X.loc[alike, "size"] += np.arange(8) / 10
    y[alike] = y[alike[0]]
    assert reasons(X, y) == dict.fromkeys(unlike, "bulk sale")


def test_round_prices_in_a_busy_month_are_no_bulk_sales(town):
    X, y = town
    assert reasons(X.assign(date=pd.Timestamp("2020-03-01")), y.round(-4)) == {}


def test_equal_rows_are_duplicates_only_where_homes_can_be_told_apart(town):
    X, y = town
    twice = pd.concat([X, X], ignore_index=True), np.tile(y, 2)
    assert reasons(*twice) == dict.fromkeys(range(1200, 2400), "duplicate")
    scraped = np.tile(np.arange(30), 4)
    assert len(reasons(X.iloc[scraped].reset_index(drop=True), y[scraped])) == 90
    assert reasons([["flat"], ["villa"]] * 50, [1e5, 3e5] * 50) == {}
    twins, prices = twice[0][:1300], twice[1][:1300]
    for deed in 2**60 + np.arange(1300), [f"deed {i}" for i in range(1300)]:
        assert "duplicate" not in reasons(twins.assign(deed=deed), prices).values()
    assert "duplicate" not in reasons(X[["rooms", "type"]], y).values()


def test_a_row_with_no_weight_is_not_judged(town):
    X, y = town
    y[:4] = [0, np.nan, 0, y[3] * 10]
    marks = SaleScreener().fit_predict(X, y, sample_weight=~X.index.isin([0, 1, 3]))
    assert_array_equal(np.flatnonzero(marks < 0), [1, 2])


def test_tiny_and_unpriced_tables(town):
    X, y = town
    assert reasons(X[:1], y[:1]) == {}
    assert reasons(X[:4], [2e5, 1, None, 9e5]) == {1: "token price", 2: "missing price"}
    assert reasons(X[:2], [0, np.nan]) == {0: "token price", 1: "missing price"}
    with pytest.raises(ValueError, match="infinite in 1 of 2"):
        SaleScreener().fit(X[:2], [1e5, np.inf])


def test_an_unreadable_cell_is_warned_of_once(town):
    X, y = town
    y[0] *= 10
    X["size"] = X["size"].astype(str).mask(X.index == 5, "ask the agent")
    with pytest.warns(UserWarning, match="'size'") as caught:
        SaleScreener().fit(X, y)
    assert len(caught) == 1


def test_prices_may_be_text(sales):
    X, y = sales
    text = y.map(" ${:,.0f} ".format)
    text[:4] = [" -   ", "$0", " $10 ", None]
    model = ScreenedRegressor(DummyRegressor()).fit(X, text)
    assert_array_equal(model.screener_.report_["price"], [np.nan, 0, 10, np.nan])
    assert model.predict(X)[0] == pytest.approx(y[4:].round().mean())
    assert model.score(X[4:], text[4:]) == pytest.approx(0, abs=1e-9)


# ScreenedRegressor


def test_the_regressor_learns_from_market_sales_and_values_all(town):
    X, y = town
    weight = np.arange(1200) % 3 + 1
    expected = np.average(y[3:], weights=weight[3:])
    y[:3] = [0, np.nan, y[2] * 100]
    model = ScreenedRegressor(DummyRegressor()).fit(X, y, sample_weight=weight)
    assert_allclose(model.predict(X), np.full(1200, expected))
    assert model.screener_.report_.index.tolist() == [0, 1, 2]
    # The wild prices still count against it; only the missing one cannot.
    assert model.score(X, y) == pytest.approx(r2_score(y.dropna(), [expected] * 1199))
    with pytest.raises(ValueError, match="No market sale is left of the 1200"):
        model.fit(X, y * 0)


def test_it_cross_validates_a_table_that_the_regressor_alone_refuses(town):
    X, y = town
    y[::200], y[1::200] = 0, np.nan
    model = ScreenedRegressor(BPRegressor(random_state=0)).set_callbacks(ProgressBar())
    assert cross_val_score(model, X, y, cv=2, error_score="raise").min() > 0.8


def test_the_screener_reads_the_table_as_the_regressor_does(sales):
    X, y = sales
    days = pd.to_datetime({"year": X["date"].dt.year, "month": 3, "day": X["rooms"]})
    X = X.rename(columns={"date": "a"}).assign(b=days.dt.strftime("%d/%m/%Y"))
    inner = BPRegressor(encoder=TableEncoder(dayfirst=True), date="a", max_iter=2)
    assert ScreenedRegressor(inner).fit(X, y).screener_.date_ == "a"
    assert ScreenedRegressor(make_pipeline(inner)).fit(X, y).screener_.date_ == "a"
    steps = make_pipeline(TableEncoder(kinds={"b": "ignored"}), DummyRegressor())
    assert ScreenedRegressor(steps).fit(X, y).screener_.date_ == "a"


@pytest.mark.parametrize(
    "table", [pd.DataFrame, lambda X: pl.DataFrame(X.to_dict("list"))]
)
def test_appraisals_are_passed_on_and_name_the_sales_as_given(sales, table):
    X, y = sales
    y[:3] = [0, np.nan, 1]
    inner = ComparablesRegressor(max_iter=2, random_state=0)
    model = ScreenedRegressor(inner).fit(table(X), y)
    kept = X.index.difference(model.screener_.report_.index)
    inner.fit(X.loc[kept], y[kept])
    homes = table(X[:9])
    assert_allclose(
        model.predict_interval(homes, 0.5), inner.predict_interval(X[:9], 0.5)
    )
    assert_allclose(model.appraise(homes)["value"], inner.appraise(X[:9])["value"])
    shown = model.comparables(homes, n=2).dropna(subset="sale")
    assert len(shown) == 18
    assert_allclose(shown["price"], y[shown["sale"].astype(int)])
    assert not hasattr(ScreenedRegressor(DummyRegressor()), "appraise")


class Recorder(DummyRegressor):
    """Has a valuer's calls, and notes what they are given."""

    def appraise(self, X, **options):
        return X, options

    comparables = adjustments = appraise

    def update(self, X, y):
        self.added_ = X, y
        return self

    def withdraw(self, labels):
        self.withdrawn_ = labels
        return self


@pytest.mark.parametrize("method", ["appraise", "comparables", "adjustments"])
def test_a_request_reaches_the_regressor_unchecked(sales, method):
    X, y = sales
    with pytest.raises(NotFittedError):
        getattr(ScreenedRegressor(Recorder()), method)(X)
    call = getattr(ScreenedRegressor(Recorder()).fit(X, y), method)
    for homes in {"size": 80}, [{"size": 80}], X.iloc[:2, ::-1].assign(note="sunny"):
        given, options = call(homes, n=3)
        assert given is homes
        assert options == {"n": 3}


def test_new_sales_are_passed_on_if_they_have_a_price(sales):
    X, y = sales
    model = ScreenedRegressor(Recorder()).fit(X[:300], y[:300])
    assert model.update(X[300:302], [0, None]) is model
    assert not hasattr(model.regressor_, "added_")
    model.update(X[300:305], ["$0", "$250,000", None, "$1", "-1"])
    homes, prices = model.regressor_.added_
    assert homes.equals(X.loc[[301, 303]])
    assert_array_equal(prices, [250_000, 1])
    assert model.withdraw([301]) is model
    assert model.regressor_.withdrawn_ == [301]
    for method in "update", "withdraw", "adjustments":
        assert not hasattr(ScreenedRegressor(DummyRegressor()), method)


@pytest.mark.parametrize(
    "table", [pd.DataFrame, lambda X: pl.DataFrame(X.to_dict("list")), np.array]
)
def test_an_update_names_the_sales_as_given(sales, table):
    X, y = sales
    y[[0, 300, 310, 350]] = [0, 0, np.nan, 0]
    inner = ComparablesRegressor((5, 6), max_iter=2, n_trees=5, random_state=0)
    model = ScreenedRegressor(inner).fit(table(X[:300]), y[:300])
    held = model.regressor_.n_sales_
    model.update(table(X[300:350]), y[300:350]).update(table(X[350:]), y[350:])
    assert model.regressor_.n_sales_ == held + 97
    shown = model.comparables(table(X[:60]), n=9).dropna(subset="sale")
    assert (shown["sale"] > 350).any()
    assert_allclose(shown["price"], y[shown["sale"].astype(int)])
    same = ScreenedRegressor(inner).fit(X[:300], y[:300]).update(X[300:350], y[300:350])
    assert_allclose(model.predict(table(X)), same.update(X[350:], y[350:]).predict(X))


@pytest.mark.parametrize(
    "batch",
    [
        lambda X: X.assign(rooms=X["rooms"] + 1),
        lambda X: X.set_axis(X.index + 1000),
        lambda X: pl.DataFrame(X.to_dict("list")),
    ],
)
def test_a_screened_sale_stays_out_until_its_price_changes(sales, batch):
    X, y = sales
    y[[290, 291]] *= 30
    model = ScreenedRegressor(Recorder()).fit(X[:300], y[:300])
    assert model.ignored_sales_.tolist() == [290, 291]
    y[[291, 301]] = [y[291] / 30, 0]
    model.update(batch(X[289:303]), y[289:303])
    assert model.ignored_sales_.tolist() == [1, 12]
    assert_array_equal(model.regressor_.added_[1], np.delete(y[289:303], [1, 12]))


def test_no_price_for_a_held_sale_warns_and_is_listed(sales):
    X, y = sales
    inner = ComparablesRegressor(max_iter=2, n_trees=5, n_members=1, random_state=0)
    model = ScreenedRegressor(inner).fit(X[:300], y[:300])
    y[[299, 305]] = [0, 1]
    with pytest.warns(UserWarning, match=r"\[299\].*old price stays.*withdraw"):
        model.update(X[299:320], y[299:320])
    assert model.ignored_sales_.tolist() == [0, 6]
    assert model.sales().index.isin([299, 305]).sum() == 1
    assert model.update(X[330:331], [0]).ignored_sales_.tolist() == [0]
