import copy
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import root_mean_squared_log_error as rmsle
from sklearn.metrics.pairwise import haversine_distances
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_info, threadpool_limits

from skhouse import BPRegressor
from skhouse.comparables._covariance import Covariance
from skhouse.comparables._fitting import order_inputs
from skhouse.comparables._kernel import (
    SiteBatch,
    covariance,
    initial_kernel,
    leave_one_out_loss,
)
from skhouse.comparables._neighbours import Sites
from skhouse.comparables._network import as_float64
from skhouse.comparables._weights import kriging_weights
from skhouse.datasets import make_sales
from skhouse.model_selection import out_of_fold
from tests.comparables.markets import as_if_large, quick

PLACE = ["latitude", "longitude"]


@pytest.fixture(scope="module")
def market():
    X, y = make_sales(6000, return_X_y=True, random_state=0)
    X = X.drop(columns="parcel").set_axis([f"sale {i}" for i in range(6000)])
    y = y.set_axis(X.index)
    return X[:4000], y[:4000], X[4000:], y[4000:]


@pytest.fixture(scope="module")
def model(market):
    with as_if_large():
        return quick(max_iter=80).fit(*market[:2])


def random_batch(size=6):
    rng = np.random.default_rng(0)
    parts = (
        0.3 * rng.normal(size=(1, size, 17)),
        rng.normal(size=(1, size, 2)),
        np.zeros((1, size)),
        rng.random((1, size)),
        rng.integers(0, 2, (1, size, 3)).astype(float),
        np.ones((1, size)),
    )
    kernel = {name: torch.tensor(value) for name, value in initial_kernel(3).items()}
    return kernel, SiteBatch(*map(torch.tensor, parts)), rng.normal(size=size)


def test_the_loss_is_that_of_leaving_each_sale_out():
    kernel, batch, target = random_batch()
    K = covariance(kernel, batch)[0].numpy()
    residual = target - batch.outputs[0, :, 0].numpy()
    losses = []
    for i in range(6):
        rest = np.arange(6) != i
        weights = np.linalg.solve(K[rest][:, rest], K[i, rest])
        scale = np.sqrt(K[i, i] - weights @ K[i, rest])
        law = torch.distributions.StudentT(
            2 + np.exp(1.5), weights @ residual[rest], scale
        )
        losses.append(-law.log_prob(torch.tensor(residual[i])).item())
    loss = leave_one_out_loss(kernel, batch, torch.tensor(target)[None])
    assert loss.item() + np.log(np.pi) / 2 == pytest.approx(np.mean(losses), abs=1e-5)


@pytest.mark.parametrize("size", [2, 3, 6, 33])
@pytest.mark.parametrize("n_matched", [0, 11])
def test_valuing_uses_the_covariance_that_was_trained(size, n_matched):
    rng = np.random.default_rng(size)
    groups = Sites(
        outputs=0.5 * rng.normal(size=(7, size, 29)),
        point=rng.normal(size=(7, size, 1 + size % 3)),
        location_radius=rng.choice([0, 0, 0.7], (7, size)),
        year=50 + rng.random((7, size)),
        matched=rng.choice([0, 1, np.nan], (7, size, n_matched)),
        weight=rng.choice([1e-6, 1, 3], (7, size)),
    )
    kernel = {
        name: value + rng.normal(0, 0.3, value.shape)
        for name, value in initial_kernel(n_matched).items()
    }
    batch = SiteBatch(**as_float64(vars(groups)))
    expected = covariance(as_float64(kernel), batch)
    assert_allclose(Covariance(kernel)(groups), expected, rtol=1e-10, atol=1e-11)


def test_weights_solve_the_kriging_equations_of_the_sales_used():
    kernel, batch, _ = random_batch(12)
    K = covariance(kernel, batch)[0].numpy()
    allowed = np.arange(11)[None] != 3
    (weights,), (variance,) = kriging_weights(K[None], allowed)
    used = np.flatnonzero(weights)
    assert weights[3] == weights.min() == 0
    assert_allclose(K[used][:, used] @ weights[used], K[-1, used])
    assert variance == pytest.approx(K[-1, -1] - weights @ K[-1, :-1])


def test_valuing_many_homes_gives_the_blas_threads_back(model, market):
    with threadpool_limits(2, user_api="blas"):
        before = threadpool_info()
        model.predict(market[2])
        assert threadpool_info() == before


def test_threads_do_not_change_a_value(model, market, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    alone = model.appraise(market[2])
    monkeypatch.setattr(torch, "get_num_threads", lambda: 4)
    pd.testing.assert_frame_equal(model.appraise(market[2]), alone, check_exact=True)


@pytest.mark.parametrize("n", [0, 5, None])
def test_comparables_add_up_to_the_value(model, market, n):
    homes = market[2][:50].assign(
        size=lambda X: X["size"].mask(X.index == "sale 4001", 1e9)
    )
    table = model.comparables(homes, n)
    by_home = table.assign(
        part=table["weight"] * np.log(table["adjusted_price"])
    ).groupby(level=0, sort=False)
    assert_allclose(by_home["weight"].sum(), 1)
    assert_allclose(np.exp(by_home["part"].sum()), model.predict(homes))
    assert (table["weight"] >= 0).all()
    assert by_home.tail(1)["sale"].isna().all()
    if n is None:
        assert (by_home.tail(1)["count"] == 0).all()
    else:
        assert (by_home.size() == n + 1).all()


def test_a_comparable_is_shown_as_it_sold(model, market):
    X, y, homes, _ = market
    shown = model.comparables(homes[:1])[:5]
    sold = X.loc[shown["sale"]]
    assert shown["weight"].is_monotonic_decreasing
    assert_array_equal(shown["price"], y[sold.index])
    assert_array_equal(shown["date"], sold["date"])
    angles = haversine_distances(np.radians(homes[:1][PLACE]), np.radians(sold[PLACE]))
    assert_allclose(shown["distance"], 6371 * angles[0], rtol=1e-5, atol=1e-9)
    adjustment = shown["time_adjustment"] + shown["feature_adjustment"]
    assert_allclose(shown["price"] * np.exp(adjustment), shown["adjusted_price"])
    years = (homes["date"].iloc[0] - shown["date"]).dt.days / 365
    assert_allclose(shown["time_adjustment"], 0.04 * years, atol=0.12)


def test_a_sale_is_not_its_own_comparable_but_its_twin_is(market):
    X, y = market[0][:600], market[1][:600]
    twin = X[:1].set_axis(["next door"])
    model = quick().fit(pd.concat([X, twin]), np.append(y, y.iloc[0]))
    table = model.comparables(X[:100], None)
    assert not (table["sale"] == table.index).any()
    assert table["sale"].iloc[0] == "next door"
    assert model.comparables(twin)["sale"].iloc[0] == "sale 0"
    assert model.comparables(X[1:2].set_axis(["other"]))["sale"].iloc[0] == "sale 1"
    assert rmsle(y, model.appraise(X)["value"]) > 1.05 * rmsle(y, model.predict(X))


def test_past_only_fills_up_from_earlier_sales(model, market):
    X, _, homes, _ = market
    homes = homes.sort_values("date")[::50]
    shown = model.comparables(homes, 32, past_only=True).dropna(subset="sale")
    assert (shown["date"] <= homes["date"][shown.index]).all()
    earlier = [min(32, (X["date"] <= date).sum()) for date in homes["date"]]
    assert (
        shown.index.value_counts().reindex(homes.index, fill_value=0).tolist()
        == earlier
    )
    first = model.appraise(
        homes[:1].assign(date=pd.Timestamp("2014-12-01")), past_only=True
    )
    assert first["flag"].item() == "no comparable sale"
    assert first["low"].item() < first["value"].item() < first["high"].item()


@pytest.mark.parametrize("confidence", [0.5, 0.9])
def test_intervals_cover_as_often_as_asked(model, market, confidence):
    _, _, homes, prices = market
    low, high = model.predict_interval(homes, confidence).T
    assert prices.between(low, high).mean() == pytest.approx(confidence, abs=0.06)


def test_an_appraisal_agrees_with_the_other_methods(model, market):
    _, _, homes, prices = market
    found = model.appraise(homes)
    assert found.index.equals(homes.index)
    assert_allclose(found["value"], model.predict(homes))
    assert_allclose(found[["low", "high"]], model.predict_interval(homes))
    assert (np.log(found["value"] / prices) / found["fsd"]).std() == pytest.approx(
        1, abs=0.15
    )
    assert found["flag"].notna().mean() < 0.03
    other = model.appraise(pl.DataFrame(homes[:9].to_dict("list")))
    assert_allclose(other["value"], found["value"][:9])


@pytest.mark.parametrize(
    ("change", "flag"),
    [
        ({"latitude": 50.0}, "too far from any sale"),
        ({"rooms": 33}, "too unlike the sales in rooms"),
        ({"date": pd.Timestamp("2030-01-01")}, "too far in the future"),
        ({"size": None}, "missing size"),
        ({"latitude": None}, "missing coordinates"),
        ({"latitude": 0, "longitude": 0}, "missing coordinates"),
    ],
)
def test_doubtful_homes_are_flagged_and_get_wider_intervals(
    model, market, change, flag
):
    homes = market[2][:100]
    usual, odd = model.appraise(homes), model.appraise(homes.assign(**change))
    assert odd["flag"].str.contains(flag).all()
    assert (odd["fsd"] > usual["fsd"]).mean() > 0.95


def test_too_few_sales_for_the_confidence_are_counted(sales):
    X, y = sales
    model = quick(n_members=3)
    with pytest.raises(
        ValueError, match=r"needs 19 held-out sales.* at least 70 sales"
    ):
        model.fit(X[:69], y[:69]).predict_interval(X, 0.95)
    assert model.fit(X[:70], y[:70]).predict_interval(X, 0.95).shape == (400, 2)
    with pytest.raises(ValueError, match="confidence"):
        model.predict_interval(X, 90)


def test_an_update_moves_the_market_on_and_skips_what_it_holds():
    X, y = make_sales(4000, return_X_y=True, cycle=0, random_state=1)
    X, later = X.drop(columns="parcel"), X["date"] >= "2024-01-01"
    y = y * np.exp(
        -0.3 * (X["date"] - pd.Timestamp("2024-01-01")).dt.days.clip(0) / 365
    )
    new, judged = later & (X.index % 4 > 0), later & (X.index % 4 == 0)
    model = quick().fit(X[~later].reset_index(drop=True), y[~later])
    before, held = np.log(model.predict(X[judged]) / y[judged]).mean(), model.n_sales_
    model.update(X[new].reset_index(drop=True), y[new])
    after = model.predict(X[judged])
    assert before > 0.12
    assert abs(np.log(after / y[judged]).mean()) < 0.03
    assert model.n_sales_ == held + new.sum()
    assert model.comparables(X[judged])["date"].max() > pd.Timestamp("2024-12-01")
    model.update(X[~judged], y[~judged])
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X[judged]), after)
    with pytest.raises(ValueError, match="zero or negative"):
        model.update(X[judged], y[judged] * 0)
    assert_array_equal(model.predict(X[judged]), after)


@pytest.mark.parametrize("factor", [0.01, 100])
def test_a_bad_sale_is_no_comparable(model, market, factor):
    X, y, homes, prices = market
    updated = copy.deepcopy(model).update(homes[:1], prices[:1] * factor)
    assert updated.n_sales_ == model.n_sales_
    bad = np.arange(0, 1000, 33)
    spoiled = y[:1000].mask(np.isin(range(1000), bad), y * factor)
    with pytest.warns(UserWarning, match="31 of the 1,000 sales were left out"):
        assert_array_equal(quick().fit(X[:1000], spoiled).ignored_sales_, bad)


def test_noise_cannot_be_learned(market):
    X, rng = market[0][:1500], np.random.default_rng(0)
    y = pd.Series(rng.lognormal(12, 0.3, 1500), X.index)
    found = out_of_fold(quick(), X, y, KFold(2), method="appraise")
    assert abs(np.corrcoef(np.log(found["value"]), np.log(y))[0, 1]) < 0.07
    assert y.between(found["low"], found["high"]).mean() > 0.84


def across_the_date_line(X):
    return X.assign(longitude=(X["longitude"] - X["longitude"].median()) % 360 - 180)


def projected(X):
    return X.assign(latitude=X["latitude"] * 111_000, longitude=X["longitude"] * 82_000)


@pytest.mark.parametrize(
    ("move", "coordinates", "error"),
    [
        (across_the_date_line, "auto", 0.14),
        (projected, ("longitude", "latitude"), 0.13),
        (lambda X: X, (6, 5), 0.13),
        (lambda X: X.assign(**X[PLACE].mask(X["rooms"] == 3, 0)), "auto", 0.14),
        (lambda X: X.assign(latitude=42.0, longitude=-93.0), "auto", 0.17),
        (lambda X: X.drop(columns=PLACE), "auto", 0.17),
        (lambda X: X, None, 0.15),
    ],
)
def test_any_kind_of_place_gives_good_values(market, move, coordinates, error):
    X, y = move(market[0][:2000]), market[1][:2000]
    model = quick(coordinates=coordinates).fit(X[:1500], y[:1500])
    found = model.appraise(X[1500:])
    assert rmsle(y[1500:], found["value"]) < error
    assert np.isfinite(found[["low", "high", "fsd"]]).all(axis=None)


def test_without_coordinates_comparables_share_the_area(model, market):
    X, y, homes, _ = market
    placeless = quick().fit(X[:2000].drop(columns=PLACE), y[:2000])
    assert (model.coordinates_, placeless.coordinates_) == (tuple(PLACE), None)
    for table in (
        placeless.comparables(homes[:99].drop(columns=PLACE)),
        model.comparables(homes[:99].assign(latitude=None)),
    ):
        shown = table.dropna(subset="sale")
        same = (
            X["district"][shown["sale"]].to_numpy()
            == homes["district"][shown.index].to_numpy()
        )
        assert same.mean() > 0.85
        assert shown["distance"].isna().all()


def test_rejected_sales_stay_out_however_often_they_come(model, market):
    _, _, homes, prices = market
    model, expected = copy.deepcopy(model), model.predict(homes[:50])
    with pytest.raises(ValueError, match="times its level"):
        model.update(homes[:500], prices[:500] / 1000)
    assert_array_equal(model.predict(homes[:50]), expected)
    spoiled = prices[:500].mask(np.arange(500) % 20 == 0, prices * 100)
    for _ in range(2):
        assert_array_equal(
            model.update(homes[:500], spoiled).ignored_sales_, range(0, 500, 20)
        )
        assert model.n_sales_ == 4000 + 475


def test_one_later_sale_does_not_set_the_market(model, market):
    later = market[2][:200].assign(date=pd.Timestamp("2027-01-01"))
    before = model.appraise(later)
    after = (
        copy.deepcopy(model).update(later[:1], 2 * before["value"][:1]).appraise(later)
    )
    assert (after["value"] / before["value"]).median() == pytest.approx(1, abs=0.01)
    assert after["flag"].str.contains("future").all()


@pytest.mark.parametrize(("date", "factor"), [("2029-01-01", 1.4), ("2005-01-01", 0.6)])
def test_sales_of_a_distant_time_set_the_level_of_that_time(
    model, market, date, factor
):
    homes = market[2][:200]
    then, today = homes.assign(date=pd.Timestamp(date)), model.predict(homes)
    worth = factor * model.predict(then)
    model = copy.deepcopy(model).update(then[:50], worth[:50])
    assert np.median(model.predict(then) / worth) == pytest.approx(1, abs=0.02)
    assert np.median(model.predict(homes) / today) == pytest.approx(1, abs=0.01)


def test_an_undated_new_sale_is_of_the_last_known_day(model, market):
    homes = market[2][:100].assign(date=pd.NaT)
    worth = model.predict(homes)
    assert_allclose(
        copy.deepcopy(model).update(homes, worth).predict(homes), worth, rtol=0.03
    )


def test_rows_without_an_index_are_numbered_on(sales):
    X, y = pl.DataFrame(sales[0].to_dict("list")), sales[1]
    table = quick().fit(X[:300], y[:300]).update(X[300:], y[300:]).comparables(X, 1)
    assert table["sale"].dropna().max() >= 300
    assert not (table["sale"] == table.index).any()


def test_small_projected_coordinates_keep_their_unit(sales):
    X, y = sales
    X = X.assign(
        x=200 * (X["longitude"] + 93.7), y=200 * (X["latitude"] - X["latitude"].min())
    ).drop(columns=PLACE)
    shown = quick(coordinates=("x", "y")).fit(X, y).comparables(X[:1])[:5]
    offsets = X.loc[shown["sale"], ["x", "y"]] - X[["x", "y"]].loc[0]
    assert_allclose(shown["distance"], np.hypot(offsets["x"], offsets["y"]), atol=1e-6)


def test_sines_go_to_the_inputs_that_matter_and_can_bend():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 40))
    X[:, 3] = X[:, 3] > 0
    y = 3 * X[:, 3] + 2 * X[:, 20] + X[:, 7] + 4 * X[:, 0]
    helper = BPRegressor(encoder="passthrough", random_state=0).fit(X, y)
    inputs, n_periodic = order_inputs(np.arange(40) > 0, X, helper)
    assert (*inputs[:2], inputs[-1], n_periodic) == (20, 7, 3, 32)
    assert sorted(inputs) == list(range(1, 40))


def test_requests_too_large_for_memory_are_refused(sales):
    with pytest.raises(ValueError, match="n_trees"):
        quick(n_trees=10**9).fit(*sales)
    with pytest.raises(ValueError, match=r"at most 10,000 features.* has 10,001"):
        quick().fit(np.eye(3, 10_001), [1.0, 2.0, 3.0])


def test_more_neighbours_make_smaller_blocks(sales, monkeypatch):
    X, y = sales
    model = quick(n_neighbors=100, max_iter=1, n_trees=1).fit(X, y)
    monkeypatch.setattr("skhouse._core._reader._BLOCK_CELLS", 4 * 100 * 30)
    assert [len(block.labels) for block in model._value(X[:70], None)] == [30, 30, 10]


def test_a_thread_may_value_homes_after_the_main_one_has_ended():
    code = """
import atexit, torch
from skhouse.datasets import make_sales
from tests.comparables.markets import quick
torch.set_num_threads(2)
X, y = make_sales(1200, return_X_y=True, random_state=0)
model = quick(max_iter=2, n_trees=2).fit(X[:100], y[:100])
values = model.predict(X)
atexit.register(lambda: print((model.predict(X) == values).all()))
"""
    root = Path(__file__).parents[2]
    said = subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True)
    assert said.strip() == "True"


def test_unscaled_numbers_too_large_to_compare_are_refused(market):
    X, y = market[0][["size", "rooms"]][:200].astype(float), market[1][:200]
    model = quick(encoder="passthrough", max_iter=2).fit(X, y)
    with pytest.raises(ValueError, match="scale the columns"):
        model.predict(X[:2].assign(size=1e300))


@pytest.mark.filterwarnings("ignore:.* sales were left out")  # Beside the heavy one.
@pytest.mark.parametrize(("odd", "like"), [(1e-310, 1e-15), (1e30, 1e15)])
def test_weights_may_differ_by_any_factor(market, odd, like):
    X, y = market[0][:200], market[1][:200]
    found, expected = (
        quick(max_iter=3).fit(X, y, np.append(w, np.ones(199))).predict(X)
        for w in (odd, like)
    )
    assert_allclose(found, expected, rtol=1e-3)
