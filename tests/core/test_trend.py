"""The market level that the regressors and the indices share."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from statsmodels.tsa.statespace.structural import UnobservedComponents

from skhouse._core import _continuation
from skhouse._core._smoothing import NormalEquations, smooth_levels
from skhouse._core._trend import (
    DAYS_PER_MONTH,
    Trend,
    fit_trend,
    market_level,
    within_period_slopes,
    without_stray_dates,
)


def market(n=3000, noise=0.05):
    """Prices rise 1% a month, and the homes sold grow larger too."""
    rng = np.random.default_rng(0)
    month = rng.integers(48, size=n)
    size = rng.normal(month / 24, 1)
    target = 0.01 * month + 0.3 * size + rng.normal(0, noise, n)
    return month * DAYS_PER_MONTH, size[:, None], target, np.ones(n)


def test_better_homes_are_not_taken_for_growth():
    days, *rest = market()
    trend = fit_trend(days, *rest)
    assert_allclose(np.diff(trend["levels"][[0, 24, 47]]), [0.24, 0.23], atol=0.015)
    a_year_on = np.diff(market_level(trend, DAYS_PER_MONTH * np.array([47, 59])))
    assert a_year_on == pytest.approx(0.12, rel=0.1)
    assert market_level(trend, days).mean() == pytest.approx(0, abs=1e-9)
    assert (trend["first_day"], trend["last_day"]) == (0, 47 * DAYS_PER_MONTH)


def test_a_column_that_moves_with_time_takes_nothing():
    days, features, target, weight = market()
    with_year = np.column_stack([features, days // 365])
    assert_allclose(
        fit_trend(days, with_year, target, weight)["levels"],
        fit_trend(days, features, target, weight)["levels"],
        atol=1e-9,
    )


def test_a_few_sales_in_a_few_months_foretell_no_boom():
    rng, a_year_on = np.random.default_rng(0), []
    for _ in range(50):
        days, target = rng.uniform(0, 90, 30), rng.normal(0, 0.25, 30)
        trend = fit_trend(days, np.zeros((30, 0)), target, np.ones(30))
        a_year_on.append(np.diff(market_level(trend, np.array([90, 455]))))
    assert np.mean(np.abs(a_year_on) < 0.1) >= 0.9


def test_months_without_sales_are_bridged():
    days, *rest = market()
    kept = (days < 300) | (days > 700)
    levels = fit_trend(days[kept], *(part[kept] for part in rest))["levels"]
    assert_allclose(levels - levels[0], 0.01 * np.arange(48), atol=0.02)


def test_weights_decide_between_prices():
    days, target = np.tile([0, DAYS_PER_MONTH], 200), np.tile([0, 1, 0, 3.0], 100)
    trend = fit_trend(days, np.zeros((400, 0)), target, np.tile([1, 1.5, 1, 0.5], 100))
    assert np.diff(trend["levels"]) == pytest.approx(1.5, abs=0.01)


@pytest.mark.parametrize(("days", "target"), [([5, 9], [1, 2]), ([0, 400], [3, 3])])
def test_one_month_or_one_price_has_no_trend(days, target):
    trend = fit_trend(np.array(days), np.zeros((2, 0)), np.array(target), np.ones(2))
    assert_allclose(market_level(trend, np.array([0, 1e4])), 0, atol=1e-12)


def test_the_level_is_flat_before_and_damped_after():
    trend = Trend(
        first_day=0, last_day=0, levels=np.array([1.0, 3, 4]), outlook=None, growth=2.0
    )
    months = np.array([-9, -1.5, 0, np.nan, 1, 2, 1e6])
    # 2 * 0.95 = 1.9, then 1.805 more; the whole series sums to 2 * 19.
    expected = [1, 2, 4, 4, 5.9, 7.705, 42]
    assert_allclose(market_level(trend, months * DAYS_PER_MONTH), expected)


def test_an_outlook_comes_before_the_damped_growth():
    outlook = {"levels": np.array([6.0, 5])}
    trend = Trend(
        first_day=0, last_day=0, levels=np.array([4.0]), outlook=outlook, growth=2.0
    )
    months = np.array([np.nan, 0.5, 2, 3, 1e6])
    assert_allclose(market_level(trend, months * DAYS_PER_MONTH), [4, 5, 5, 6.9, 43])


def monthly_sales(levels):
    """Return the trend of 100 sales a month around those levels."""
    rng = np.random.default_rng(0)
    months = rng.uniform(0, len(levels) - 1, 100 * len(levels))
    target = np.interp(months, range(len(levels)), levels) + rng.normal(
        0, 0.1, len(months)
    )
    return (
        DAYS_PER_MONTH * months,
        np.empty((len(months), 0)),
        target,
        np.ones(len(months)),
    )


def next_year(levels):
    """Return the forecast level in each of the next twelve months."""
    days, features, target, weight = monthly_sales(levels)
    trend = fit_trend(days, features, target, weight)
    return target.mean() + market_level(
        trend, days.max() + DAYS_PER_MONTH * np.arange(1, 13)
    )


@pytest.mark.parametrize("n_months", [24, 120])
@pytest.mark.parametrize("factor", [1.5, 2, 0.8])
def test_steady_strong_growth_goes_on(factor, n_months):
    levels = np.log(factor) * np.arange(n_months + 12) / 12
    assert_allclose(next_year(levels[:-12]), levels[-12:], atol=0.03)


def test_a_season_is_continued_and_not_taken_for_growth():
    levels = 0.03 * np.sin(np.arange(64) * np.pi / 6)
    assert_allclose(next_year(levels[:-12]), levels[-12:], atol=0.015)


def test_a_turn_is_followed():
    levels = np.repeat([0.008, -0.008], [48, 12]).cumsum()
    assert -0.1 < next_year(levels)[-1] - levels[-1] < -0.03


def test_a_jump_is_kept_but_not_continued():
    assert_allclose(next_year(np.repeat([0, 0.4], [55, 5])), 0.4, atol=0.06)


def test_a_target_that_is_no_log_may_have_any_unit():
    days, features, target, weight = market()
    small, large = (
        fit_trend(days, features, unit * target, weight, in_logs=False)["outlook"]
        for unit in (1, 1e6)
    )
    for name in "levels", "std":
        assert_allclose(large[name], 1e6 * small[name], rtol=1e-5)


def test_the_continuation_is_the_kalman_filter_s(monkeypatch):
    """With one size for the steady growth and the random walk, and no other part."""
    sizes = [{size: 1} for size in (0.01, 0, 0, 0.02, 0.03)]
    monkeypatch.setattr(_continuation, "_SIZES", sizes)
    levels = np.random.default_rng(0).normal(0.01, 0.03, 40).cumsum()
    peer = UnobservedComponents(levels, "local linear deterministic trend")
    peer.initialize_known(np.zeros(2), np.diag([1e4, 0.01**2]))
    expected = peer.filter([0.03**2 + 0.04**2, 0.02**2]).get_forecast(6)
    mean, std = _continuation.continue_market(
        np.arange(40), levels, np.full(40, 0.04**2), np.arange(40, 46)
    )
    assert_allclose(mean, expected.predicted_mean, atol=1e-4)
    variance = expected.var_pred_mean - 0.05**2 + (0.2 * (mean - levels[-1])) ** 2
    assert_allclose(std**2, variance, rtol=0.01)


def test_smoothing_matches_a_dense_solve_in_each_run():
    rng = np.random.default_rng(0)
    mass, total = rng.uniform(1, 3, 12), rng.normal(size=12)
    growth = np.diff(np.eye(6), axis=0)
    shocks = np.vstack([0.6 * growth[0], growth[1:] - 0.8 * growth[:-1]])
    system = np.diag(mass) + 7 * np.kron(np.eye(2), shocks.T @ shocks)
    evidence = NormalEquations(np.vstack([np.zeros((2, 12)), mass]), total, 50.0, 30)
    levels = smooth_levels(evidence, 6, 0.8, np.array([7.0])).levels
    assert_allclose(levels, np.linalg.solve(system, total))


def test_only_a_few_far_dates_are_strays():
    days = np.append(np.arange(100.0) * 10, [-40_000, 70_000, np.nan])
    assert_array_equal(without_stray_dates(days), np.append(days[:100], [np.nan] * 3))
    two_eras = np.append(np.arange(50.0), 9000 + np.arange(50))
    assert_array_equal(without_stray_dates(two_eras), two_eras)


@pytest.mark.parametrize("n_features", [3, 200_000])
def test_slopes_are_those_of_ridge_however_wide_the_table(n_features):
    rng = np.random.default_rng(0)
    X, y, weight = rng.normal(size=(10, n_features)), rng.random(10), rng.random(10)
    assert_allclose(
        within_period_slopes(np.zeros(10, dtype=int), X, y, weight),
        Ridge(1.01).fit(X, y, weight).coef_,
        atol=1e-12,
    )
