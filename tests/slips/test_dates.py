"""No single sale or index value sets the market level."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skhouse import BPRegressor
from skhouse.datasets import make_macro, make_sales
from skhouse.index import HedonicIndex, IndexForecaster, RepeatSalesIndex, backtest


def with_late_sale(X, y, months):
    """Move the cheapest recent sale to some months after the last."""
    row, last = y[X["date"] > X["date"].quantile(0.9)].idxmin(), X["date"].max()
    late = last + pd.DateOffset(months=months)
    return X.assign(date=X["date"].mask(X.index == row, late))


@pytest.mark.parametrize("months", [1, 4, 24])
def test_a_late_date_does_not_move_undated_values(market, months):
    X, y, homes, _ = market
    clean, slipped = (
        BPRegressor(random_state=0).fit(table, y).predict(homes.assign(date=pd.NaT))
        for table in (X, with_late_sale(X, y, months))
    )
    assert np.median(slipped / clean) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("months", [1, 4, 24])
def test_a_late_date_does_not_set_the_last_period_of_an_index(months):
    X, y = make_sales(12_000, return_X_y=True, growth=0.05, cycle=0, random_state=0)
    y = y.mask(y.index == y[X["date"] > X["date"].quantile(0.9)].idxmin(), 0.7 * y)
    clean, slipped = (
        HedonicIndex().fit(table, y).adjust(1.0, "2020-01")
        for table in (X, with_late_sale(X, y, months))
    )
    assert slipped == pytest.approx(clean, rel=0.03)


def test_one_sale_does_not_set_the_last_period_of_a_small_index():
    X, y = make_sales(400, return_X_y=True, growth=0.05, cycle=0, random_state=0)
    y = y.mask(y.index == y[X["date"] > X["date"].quantile(0.9)].idxmin(), 0.7 * y)
    clean, slipped = (
        HedonicIndex().fit(table, y).adjust(1.0, "2020-01")
        for table in (X, with_late_sale(X, y, 1))
    )
    assert slipped == pytest.approx(clean, rel=0.03)


def test_a_batch_of_recent_sales_is_no_slip(market):
    X, y = market[:2]
    new = X["date"].nlargest(8).index
    rows = X.index[X["date"] < X["date"].quantile(0.8)].union(new)
    index = HedonicIndex().fit(X.loc[rows], y[rows]).index_
    assert index.index[-1] == X["date"].max().to_period("M")


@pytest.fixture(scope="module")
def index():
    return make_macro(return_X_y=True, random_state=0)[1]


@pytest.mark.parametrize("place", [-1, -2])
def test_a_lone_jump_is_not_taken_for_growth(index, place):
    slipped = index.mask(index.index == index.index[place], 1.1 * index)
    clean, found = (
        IndexForecaster().fit(None, y).forecast(12) for y in (index, slipped)
    )
    # A jump in the last value stays in the level: it may be real.
    assert_allclose(found / clean, 1.1 if place == -1 else 1, atol=0.03)


@pytest.mark.parametrize("factor", [1.01, 1.02, 1.03, 1.05])
def test_a_small_slip_in_the_last_value_is_not_compounded(index, factor):
    slipped = index.mask(index.index == index.index[-1], factor * index)
    clean, found = (
        IndexForecaster().fit(None, y).forecast(12).iloc[-1] for y in (index, slipped)
    )
    assert found / clean < factor + 0.05


@pytest.mark.parametrize(("place", "factor"), [(-1, 10), (100, 0.1), (0, 10)])
def test_a_tenfold_jump_names_its_period(index, place, factor):
    period = index.index[place]
    with pytest.raises(ValueError, match=f"jumps from .*{period}"):
        IndexForecaster().fit(None, index.mask(index.index == period, factor * index))


def test_a_backtest_builds_the_index_from_the_sales_known_then():
    X, y = make_sales(6000, return_X_y=True, random_state=0)
    index = HedonicIndex(freq="Q", smooth=True)
    found = backtest(index, X, y, horizons=1, start=38, confidence=0.8)
    final, errors = HedonicIndex(freq="Q", smooth=True).fit(X, y).index_, []
    for origin in final.index[37:39]:
        known = X["date"] <= origin.end_time
        forecast = index.fit(X[known], y[known]).forecast(1)
        errors.append(100 * np.log(forecast / final).dropna().item())
    assert found.loc[1, "n_origins"] == 2
    assert found.loc[1, "forecaster"] == pytest.approx(
        np.sqrt(np.mean(np.square(errors)))
    )


def test_the_intervals_of_a_smoothed_index_hold():
    X, y = make_sales(8000, return_X_y=True, random_state=1)
    index = RepeatSalesIndex(smooth=True)
    found = backtest(index, X, y, horizons=[1, 6], step=2, confidence=0.8)
    assert (found["coverage"] >= 0.7).all()


def test_a_smoothed_index_cannot_show_its_own_errors(market):
    smoothed = HedonicIndex(smooth=True).fit(*market[:2]).index_
    with pytest.raises(ValueError, match="smoothed index"):
        backtest(IndexForecaster(), None, smoothed)
    with pytest.raises(ValueError, match="smoothed index"):
        IndexForecaster().fit(None, smoothed).forecast_interval(3)
