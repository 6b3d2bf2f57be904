"""The comparables' market: its risk, and how new sales move it."""

import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skhouse import ComparablesRegressor
from skhouse._core import DAYS_PER_MONTH, TargetScale, market_level
from skhouse._core._trend import fit_trend
from skhouse.comparables._market import Market, updated_trend
from skhouse.comparables._new_prices import (
    check_market_moves,
    new_sale_weights,
    price_table,
)
from skhouse.datasets import make_sales
from tests.comparables.markets import as_if_large

NEW_YEAR = pd.Timestamp("2024-01-01")
NOISE = 0.1


def scale_of(monthly_growth):
    """Return the scale of a market with that growth, whose last sale is on day 0."""
    rng, levels = np.random.default_rng(0), np.cumsum(monthly_growth)
    month = np.repeat(np.arange(len(levels)), 200)
    target = levels[month] + rng.normal(0, NOISE, len(month))
    days = DAYS_PER_MONTH * (month - month.max())
    trend = fit_trend(days, np.empty((len(days), 0)), target, np.ones(len(days)))
    return TargetScale(True, trend, 0.0, 1.0, (0.0, 0.0), False)


def risk_in_a_year(monthly_growth):
    market = Market(scale_of(monthly_growth))
    return market.level_std(np.array([12 * DAYS_PER_MONTH]), np.ones(1))[0]


@pytest.fixture(scope="module")
def calm():
    return scale_of(np.zeros(60))


def judge(scale, months, change, n_held=0):
    """Return the weights of new sales that lie `change` from their values, in logs."""
    noise = np.random.default_rng(0).normal(0, NOISE, len(months))
    days, residual, std = (
        months * DAYS_PER_MONTH,
        change + noise,
        np.full(len(months), NOISE),
    )
    sales = price_table(scale, days, np.exp(residual), residual, std)
    check_market_moves(sales, n_held)
    return new_sale_weights(sales, in_logs=True)


def test_risk_widens_after_a_turn_and_under_inflation():
    steady = risk_in_a_year(np.full(72, 0.003))
    assert risk_in_a_year(np.repeat([0.01, -0.01], [60, 12])) > 2 * steady
    assert risk_in_a_year(np.full(72, np.log(1.5) / 12)) > 2 * steady


def test_risk_is_nil_among_the_sales_and_grows_away_from_them(calm):
    months = np.array([-30, 0, 0.5, 1, 6, 12, 24, 60])
    std = Market(calm).level_std(months * DAYS_PER_MONTH, np.ones(8))
    assert_array_equal(std[:2], 0)
    assert (np.diff(std[1:]) > 0).all()


@pytest.mark.parametrize("factor", [3, 1 / 3, 20])
@pytest.mark.parametrize("side", [1, -1])
def test_a_market_that_moves_spoils_no_price_and_hides_no_slip(calm, factor, side):
    months = np.linspace(0.1, 12, 300)
    is_slip = np.arange(300) % 25 == 7
    change = np.log(factor) * months / 12 + np.log(10) * is_slip
    weight = judge(calm, months if side > 0 else -59 - months, change)
    assert_array_equal(weight[is_slip], 0)
    assert weight[~is_slip].mean() > 0.99


@pytest.mark.parametrize(
    ("months", "factor", "message"),
    [
        (-5, 3, r"at (2\.9|3)\S* times its level, with no time passed"),
        (0.5, 3, "with 0.5 months passed"),
        (60, 1000, "unit"),
        (60, 0.1, "unit"),
    ],
)
def test_prices_that_no_market_could_reach_are_refused(calm, months, factor, message):
    with pytest.raises(ValueError, match=message):
        judge(calm, np.full(100, months), np.log(factor))


def test_a_change_of_unit_among_the_new_sales_is_refused(calm):
    months = np.linspace(0.1, 24, 500)
    with pytest.raises(ValueError, match="unit"):
        judge(calm, months, np.log(3) * (months > 20))


def test_a_few_wild_prices_are_left_out_and_not_refused(calm):
    assert_array_equal(judge(calm, np.full(9, 1.0), np.log(1000)), 0)


def test_wild_prices_that_come_again_with_sound_ones_are_not_refused(calm):
    assert_array_equal(judge(calm, np.full(30, -5.0), np.log(1000), n_held=500), 0)


def test_the_updated_trend_depends_on_the_sales_alone(calm):
    trend, kept = calm.trend, copy.deepcopy(calm.trend)
    days = np.linspace(1, 365, 100)
    sales = np.array([days, np.log(3) * days / 365, np.full(100, NOISE**-2)])
    once, again = (updated_trend(trend, *s, 1.0) for s in (sales, sales[:, ::-1]))
    later = np.linspace(0, 700, 8)
    assert_allclose(market_level(once, later), market_level(again, later))
    np.testing.assert_equal(trend, kept)
    moved = market_level(once, days) - market_level(trend, days)
    assert_allclose(moved, sales[1], atol=0.06)


@pytest.fixture(scope="module")
def fitted():
    """A model of the years before 2024, and that year's sales in order of time."""
    X, y = make_sales(2500, return_X_y=True, start="2020-01-01", random_state=0)
    X = X.drop(columns="parcel").sort_values("date")
    past, y = X["date"] < NEW_YEAR, y[X.index]
    model = ComparablesRegressor(max_iter=30, n_trees=20, n_members=1, random_state=0)
    with as_if_large():
        return model.fit(X[past], y[past]), X[~past], y[~past]


@pytest.mark.parametrize("n_batches", [1, 12, 50])
@pytest.mark.parametrize("factor", [3, 1 / 3])
def test_an_update_follows_a_market_that_triples(fitted, factor, n_batches):
    model, X, y = copy.deepcopy(fitted)
    y = y * factor ** ((X["date"] - NEW_YEAR).dt.days / 365)
    judged = np.arange(len(X)) % 3 == 0
    for rows in np.array_split(np.flatnonzero(~judged), n_batches):
        model.update(X.iloc[rows], y.iloc[rows])
    miss = np.log(model.predict(X[judged]) / y[judged])
    assert abs(miss.mean()) < 0.03
    assert abs(miss[-30:].mean()) < 0.06


@pytest.mark.parametrize("n_batches", [1, 20])
def test_an_update_follows_a_market_that_tripled_unseen(fitted, n_batches):
    model, X, y = copy.deepcopy(fitted)
    X = X.assign(date=X["date"] + pd.Timedelta(days=365))[:200]
    for rows in np.array_split(np.arange(100) * 2, n_batches):
        model.update(X.iloc[rows], 3 * y.iloc[rows])
    assert np.median(model.predict(X[1::2]) / y[1:200:2]) == pytest.approx(3, rel=0.06)


def test_a_refused_update_changes_nothing(fitted):
    model, X, y = copy.deepcopy(fitted)
    before = model.predict(X)
    with pytest.raises(ValueError, match="times its level"):
        model.update(X[:30], 3 * y[:30])
    assert_array_equal(model.predict(X), before)
