"""Valuing homes that have sold, and keeping the sales current."""

import copy
import threading

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from skhouse.comparables import _updating
from skhouse.comparables._fitting import _split_among_members
from skhouse.metrics import price_related_bias
from skhouse.screening import ScreenedRegressor
from tests.comparables.markets import log_error, quick, register

LIEN = "2025-01-01"


@pytest.fixture(scope="module")
def market():
    return register(2000, lasting_noise=0.12, noise=0.06, repeat_fraction=0.3)


@pytest.fixture(scope="module")
def model(market):
    X, y = market
    return quick(parcel="parcel").fit(X[:1500], y[:1500])


@pytest.mark.parametrize("parcel", ["parcel", None])
def test_a_homes_own_price_does_not_reach_its_value(parcel):
    X, y = register(1500, repeat_fraction=0)
    X = X if parcel else X.drop(columns="parcel")
    change = np.random.default_rng(1).choice([-0.15, 0.15], len(y))
    model = quick(parcel=parcel, n_trees=100, n_members=3).fit(X, y * np.exp(change))

    def share_passed_on(values):
        return np.mean(np.log(values / y) / change)

    assert share_passed_on(model.appraise(X)["value"]) == pytest.approx(0, abs=0.07)
    assert share_passed_on(model.appraise(X, as_of=LIEN, own_sales=True)["value"]) > 0.3
    shown = model.comparables(X[:100], None, as_of=LIEN)
    assert not (shown["sale"] == shown.index).any()


def test_as_of_is_the_same_as_that_date_in_every_row(model, market):
    homes = market[0][1400:1600]
    expected = model.appraise(homes.assign(date=pd.Timestamp(LIEN)))
    for as_of in LIEN, pd.Timestamp(LIEN), pd.Timestamp(LIEN).date(), "1 Jan 2025":
        pd.testing.assert_frame_equal(model.appraise(homes, as_of=as_of), expected)
    for as_of in "soon", 2025, [LIEN], pd.NaT:
        with pytest.raises(ValueError, match="as_of must be one date"):
            model.appraise(homes, as_of=as_of)


def test_a_parcel_lowers_the_error_on_resales(market):
    X, y = market
    past = X["date"] < "2022"
    model = quick(parcel="parcel").fit(X[past], y[past])
    resold = ~past & X["parcel"].isin(X["parcel"][past])
    blind = model.appraise(X[resold])["value"]
    assert log_error(y[resold], model.predict(X[resold])) < 0.85 * log_error(
        y[resold], blind
    )
    assert_allclose(
        model.predict(X[resold]), model.appraise(X[resold], own_sales=True)["value"]
    )
    assert model.encoder_.column_kinds_["parcel"] == "ignored"


def test_later_sales_never_count(model, market):
    first = market[0][:1500].sort_values("date").drop_duplicates("parcel")
    assert_allclose(model.predict(first), model.appraise(first)["value"])


def test_a_parcel_is_found_in_any_spelling_and_after_a_change(model, market):
    home = market[0][:1].set_axis(["new"]).assign(size=lambda X: X["size"] + 20)
    for spell in "{}", "{:08}", "{}.0":
        request = home.assign(parcel=spell.format(home["parcel"].item()))
        rows = model.comparables(request, None, as_of=LIEN, own_sales=True)
        assert "deed 0" in rows["sale"].tolist()
        value = np.exp(rows["weight"] @ np.log(rows["adjusted_price"]))
        assert value == pytest.approx(
            model.appraise(request, as_of=LIEN, own_sales=True)["value"].item()
        )
        assert "deed 0" not in model.comparables(request, None)["sale"].tolist()


def test_a_homes_sales_are_held_out_together():
    homes = np.arange(300) // 3
    seen, held_out = _split_among_members(homes, 3, np.random.default_rng(0))
    for kept, out in zip(seen, held_out, strict=True):
        assert len(out) == 30
        assert not set(homes[kept]) & set(homes[out])


def test_a_column_that_many_homes_share_is_no_parcel(market):
    with pytest.raises(ValueError, match="'district' must identify single homes"):
        quick(parcel="district").fit(*market)


def test_equity_removes_a_bias_and_leaves_a_fair_roll_alone():
    X, y = register(3000, noise=0.35, repeat_fraction=0)
    X = X.drop(columns="parcel")
    plain, fair = (
        quick(equity=e, n_members=3).fit(X[:1500], y[:1500]) for e in (False, True)
    )
    homes, prices = X[1500:], y[1500:]
    assert price_related_bias(prices, plain.predict(homes)) < -0.07
    assert abs(price_related_bias(prices, fair.predict(homes))) < 0.05
    found = fair.appraise(homes)
    assert_allclose(found["value"], fair.predict(homes))
    assert prices.between(found["low"], found["high"]).mean() == pytest.approx(
        0.9, abs=0.04
    )
    rows = fair.comparables(homes[:1])
    assert np.exp(rows["weight"] @ np.log(rows["adjusted_price"])) == pytest.approx(
        found["value"].iloc[0]
    )
    lines = fair.adjustments(homes[:200]).query("column == '(equity)'")
    assert np.corrcoef(lines["amount"], found["value"][lines.index])[0, 1] > 0.5
    assert quick(equity=True).fit(*register(1500, noise=0.05)).stretch_ == 1


def test_a_correction_or_withdrawal_leaves_no_trace_of_a_new_sale(model, market):
    X, y = market[0][1500:], market[1][1500:]
    X = X.assign(date=X["date"] + pd.Timedelta(days=1500))
    right = copy.copy(model).update(X[5:300], y[5:300])
    changed = copy.copy(model).update(
        X[100:300], y[100:300] * np.resize([1.3, 1, 1], 200)
    )
    changed.update(X[:200], y[:200]).update(X[200:300], y[200:300]).withdraw(
        X.index[:5]
    )
    pd.testing.assert_frame_equal(changed.appraise(X), right.appraise(X), rtol=1e-9)
    assert changed.n_sales_ == right.n_sales_ > model.n_sales_ + 290


def test_a_corrected_training_sale_no_longer_lifts_its_home():
    X, y = register(1200, repeat_fraction=0)
    X, wrong = X.drop(columns="parcel"), np.arange(1200) % 30 == 0
    right = quick(n_members=3).fit(X, y).predict(X[wrong])
    model = quick(n_members=3).fit(X, y * np.where(wrong, 1.3, 1))
    assert np.median(model.predict(X[wrong]) / right) > 1.03
    model.update(X[wrong], y[wrong])
    assert np.median(model.predict(X[wrong]) / right) == pytest.approx(1, abs=0.012)
    assert model.n_sales_ == 1200
    model.withdraw("deed 7")
    assert "deed 7" not in model.sales().index


def test_an_absurd_correction_keeps_the_old_price(model, market):
    X, y = market
    with pytest.warns(UserWarning, match=r"\['deed 0'\] .* the old ones stay"):
        changed = copy.copy(model).update(X[:1], y[:1] * 1000)
    assert changed.ignored_sales_.tolist() == [0]
    assert_array_equal(changed.predict(X[:20]), model.predict(X[:20]))


def test_an_unknown_or_shared_label_withdraws_nothing(model, market):
    X, y = market
    model = copy.copy(model).update(X[-1:].set_axis(["deed 1"]), y[-1:])
    with pytest.raises(ValueError, match=r"no sale labelled \['deed x'\]"):
        model.withdraw(["deed 0", "deed x"])
    with pytest.raises(ValueError, match=r"Several sales are labelled \['deed 1'\]"):
        model.withdraw(["deed 0", "deed 1"])
    with pytest.raises(ValueError, match="every sale of the fit"):
        model.update(X[:1500], 1.1 * y[:1500])
    assert model.n_sales_ == 1501


def test_an_interrupted_update_changes_nothing(model, market, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    model = copy.copy(model)
    before = dict(vars(model))
    monkeypatch.setattr(_updating, "updated_trend", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.update(market[0][1500:], market[1][1500:])
    assert all(vars(model)[name] is value for name, value in before.items())


def test_threads_value_from_the_old_sales_or_the_new(market):
    X, y = market
    model = quick().fit(X[:200], y[:200])
    old = model.predict_interval(X[:300])
    new = copy.copy(model).update(X[200:600], y[200:600]).predict_interval(X[:300])
    updater = threading.Thread(target=model.update, args=(X[200:600], y[200:600]))
    updater.start()
    found = [model.predict_interval(X[:300]) for _ in range(5)]
    updater.join()
    assert all(np.allclose(f, old) or np.allclose(f, new) for f in found)
    assert_allclose(model.predict_interval(X[:300]), new)


@pytest.mark.parametrize(
    "context", [torch.inference_mode, torch.no_grad, lambda: torch.device("meta")]
)
def test_the_callers_torch_settings_change_nothing(sales, context):
    X, y = sales

    def values():
        model = quick(max_iter=6).fit(X[:200], y[:200]).update(X[200:], y[200:])
        return copy.deepcopy(model).appraise(X[:9])["value"]

    expected = values()
    with context():
        assert_array_equal(values(), expected)


def test_a_mask_a_placeholder_and_shuffled_prices_are_refused(model, market):
    X, y = market[0][1500:], market[1][1500:]
    with pytest.raises(ValueError, match="not a mask"):
        copy.copy(model).withdraw(X["rooms"] > 5)
    with pytest.raises(ValueError, match="must identify single homes"):
        copy.copy(model).update(X.assign(parcel="000-000"), y)
    with pytest.raises(ValueError, match="in another order"):
        copy.copy(model).update(X, y[::-1])


def test_twins_keep_their_parcels_and_a_batch_may_come_again():
    X, y = register(300)
    later = X[:2].assign(date=X["date"][:2] + pd.Timedelta(days=9))
    later["parcel"] += [0, 9000]  # A second record of one sale, and a twin's sale.
    X, y = pd.concat([X, later.set_axis(["copy", "twin"])]), np.append(y, y[:2])
    model = quick(parcel="parcel").fit(X, y)
    assert model.sales().loc["twin", "date"] == X.loc["twin", "date"]
    assert model.n_sales_ == model.update(X, y).n_sales_ == 301
    model.update(X.loc[["copy"]], [1.1 * y[0]]).update(X[5:6].assign(rooms=9), y[5:6])
    assert (model.n_sales_, model.sales().loc["deed 5", "rooms"]) == (301, 9)


def test_twins_that_sold_alike_stay_two_sales_in_an_update(model, market):
    X, y = market[0].iloc[[1600, 1600]], market[1].iloc[[1600, 1600]].to_numpy()
    X = X.assign(parcel=[9001, 9002]).set_axis(["flat 1", "flat 2"])
    updated = copy.copy(model).update(X, y)
    assert updated.n_sales_ == model.n_sales_ + 2
    shown = updated.comparables(X, None)["sale"]
    assert ("flat 1" in set(shown["flat 1"]), "flat 2" in set(shown["flat 1"])) == (
        False,
        True,
    )


def test_a_tiny_correction_hardly_moves_a_homes_own_value(model, market):
    X, y = market[0][:9], market[1][:9]
    after = copy.copy(model).update(X, y + 1).appraise(X)["value"]
    assert_allclose(after, model.appraise(X)["value"], rtol=0.01)


def test_a_roll_that_misses_its_homes_is_told(model, market):
    X = market[0][:200]
    pd.testing.assert_frame_equal(
        model.appraise(X.assign(parcel=None)), model.appraise(X)
    )
    with pytest.warns(UserWarning, match="200 homes equal sales that the model holds"):
        model.appraise(X.assign(parcel=X["parcel"] + 10**6), as_of=LIEN)


def test_screening_does_not_hide_prices_in_another_order(market):
    X, y = market[0][:300], market[1][:300]
    model = ScreenedRegressor(quick(max_iter=3)).fit(X[:200], y[:200])
    with pytest.raises(ValueError, match="another order"):
        model.update(X[200:], y[200:].sort_values())
