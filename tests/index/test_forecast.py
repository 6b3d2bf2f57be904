"""IndexForecaster and backtest."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor
from statsmodels.tsa.holtwinters import ExponentialSmoothing

from skhouse._core import continue_market
from skhouse.datasets import make_macro
from skhouse.index import IndexForecaster, backtest
from skhouse.index._smoothing import Smoothing, smoothed_growth
from skhouse.macro import MacroDNNRegressor, MacroSVRRegressor


@pytest.fixture
def economy():
    return make_macro(120, return_X_y=True, random_state=0)


def series(growth, freq="M"):
    periods = pd.period_range("2000-01", periods=len(growth), freq=freq)
    return pd.Series(100 * np.exp(np.cumsum(growth)), periods)


@pytest.mark.parametrize("freq", ["M", "Q", "Y"])
@pytest.mark.parametrize("rate", [0, 0.01])
def test_steady_growth_goes_on(freq, rate):
    y = series(np.full(46, rate), freq)
    forecast = IndexForecaster().fit(None, y[:40]).forecast(6)
    assert forecast.index.equals(y.index[40:])
    assert_allclose(forecast, y[40:], rtol=0.005)


def test_past_a_year_growth_is_that_of_the_regressors_trend(economy):
    levels = np.log(economy[1].to_numpy())
    forecast = np.log(IndexForecaster().fit(None, economy[1]).forecast(24).to_numpy())
    trend = continue_market(np.arange(120), levels, np.zeros(120), np.arange(120, 144))
    assert_allclose(np.diff(forecast)[10:], np.diff(trend.levels)[10:], atol=1e-5)


def test_a_season_is_continued():
    noise = np.random.default_rng(0).normal(0, 0.001, 132)
    y = series(0.02 * np.sin(np.arange(132) * np.pi / 6) + noise)
    assert_allclose(
        IndexForecaster().fit(None, y[:117]).forecast(15), y[117:], rtol=0.01
    )


def test_the_smoothing_is_the_damped_trend_method(economy):
    levels = np.log(economy[1].to_numpy())
    growth = np.diff(levels)
    peer = ExponentialSmoothing(
        levels[1:],
        trend="add",
        damped_trend=True,
        initialization_method="known",
        initial_level=levels[0],
        initial_trend=growth[:12].mean(),
    ).fit(0.7, 0.2, damping_trend=0.9, optimized=False)
    model = Smoothing(
        season=np.zeros(131), per_year=12, settings=np.array([0.7, 0.2, 0.9])
    )
    path = smoothed_growth(model, growth, np.array([119]), 5)
    assert_allclose(levels[-1] + path.cumsum(), peer.forecast(5))


@pytest.mark.parametrize("freq", ["MS", "ME", "QS", "QE", "QS-FEB", "YE", "YS"])
def test_forecasts_are_stamped_like_the_series(economy, freq):
    dates = pd.date_range("1980-01-01", periods=43, freq=freq, tz="Europe/Madrid")
    y = pd.Series(economy[1].to_numpy()[:40], dates[:40])
    model = IndexForecaster().fit(None, y.sample(frac=1, random_state=0))
    assert model.forecast(3).index.tolist() == dates[40:].tolist()
    assert_array_equal(model.history_, y)


def test_quarters_may_be_text():
    y = series(np.full(12, 0.01), "Q").rename(str)
    assert IndexForecaster().fit(None, y).forecast(1).index == "2003-01-01"


def test_dates_may_come_from_anywhere(economy):
    X, y = economy
    expected = IndexForecaster().fit(X, y).forecast(3)
    table = X.to_timestamp().reset_index()
    text = table.assign(month=X.index.astype(str))
    for drivers, index in [
        (X, y.to_numpy()),
        (X.to_numpy(), y),
        (X.to_timestamp(how="end")[::-1], y.to_timestamp()),
        (table[::-1], list(y)[::-1]),
        (text, y.reset_index(drop=True)),
        (pl.DataFrame(table.to_dict("list")), pl.Series(y.to_numpy())),
    ]:
        forecast = IndexForecaster().fit(drivers, index).forecast(3)
        assert_allclose(forecast, expected)
        assert forecast.index.month.tolist() == [1, 2, 3]


def test_nothing_after_the_origin_changes_the_forecast(economy):
    X, y = economy
    changed = X.copy()
    changed.iloc[80:] *= 7
    a, b = (IndexForecaster().fit(table, y[:80]) for table in (X[:80], changed))
    assert a.forecast(12).equals(b.forecast(12))
    assert a.forecast_interval(12).equals(b.forecast_interval(12))


def test_nothing_after_an_origin_changes_a_backtest_forecast(economy):
    forecasts = []

    class Recorded(IndexForecaster):
        def forecast(self, horizon):
            forecasts.append(super().forecast(horizon))
            return forecasts[-1]

    X, y = economy
    later = np.where(np.arange(120) < 100, 1, 3)
    for factor in 1, later:
        backtest(Recorded(), X.mul(factor, axis=0), y * factor, start=100, step=10)
    assert forecasts[0].index[0] == y.index[100]
    assert forecasts[0].equals(forecasts[2])
    assert not forecasts[1].equals(forecasts[3])


@pytest.mark.parametrize("lag", [2, {"cpi": 2}])
def test_unpublished_values_are_not_used(economy, lag):
    X, y = economy

    def forecast(rows):
        cpi = X["cpi"].mask(X.index.isin(X.index[rows]), 500)
        return (
            IndexForecaster(publication_lag=lag).fit(X.assign(cpi=cpi), y).forecast(3)
        )

    assert forecast([-2, -1]).equals(forecast([]))
    assert not forecast([-3]).equals(forecast([]))


def test_a_scenario_has_about_the_known_effect():
    X, y = make_macro(return_X_y=True, random_state=1)
    model = IndexForecaster().fit(X, y)
    same = pd.DataFrame({"mortgage_rate": [X["mortgage_rate"].iloc[-1]] * 12})
    assert_allclose(model.forecast(12, same), model.forecast(12))
    dearer = same + 1
    effect = np.log(model.forecast(12, X_future=dearer) / model.forecast(12))
    assert_allclose(effect, -0.03 * (1 - 0.7 ** np.arange(1, 13)), rtol=0.35)
    # Inflation going on as ever is no news, and must not be counted twice.
    usual = pd.DataFrame({"cpi": X["cpi"].iloc[-1] + 0.15 * np.arange(1, 13)})
    assert_allclose(model.forecast(12, usual), model.forecast(12), rtol=0.002)
    dated = dearer.set_axis(effect.index)[::-1]
    assert model.forecast(12, dated).equals(model.forecast(12, dearer))
    bounds = model.forecast_interval(12, X_future=dearer)
    assert_allclose(bounds.prod(axis=1) ** 0.5, model.forecast(12, dearer))


def test_a_leading_driver_is_found_and_noise_is_not():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(150, 4)), columns=list("abcd"))
    y = series(0.01 * X["a"].shift(fill_value=0).to_numpy() + rng.normal(0, 0.002, 150))
    alone, led, misled = (
        backtest(IndexForecaster(), table, y, horizons=1, step=3).loc[1, "forecaster"]
        for table in (None, X, X[["b", "c", "d"]])
    )
    assert led < 0.3
    assert misled < 1.05 * alone


@pytest.mark.parametrize(
    "inner",
    [
        Ridge(),
        DecisionTreeRegressor(random_state=0),
        MacroSVRRegressor(),
        MacroDNNRegressor(n_starts=3, stall=0.1, random_state=0),
    ],
)
def test_any_regressor_follows_a_market_past_its_range(economy, inner):
    X, y = economy
    y = y * 1.02 ** np.arange(120)
    model = IndexForecaster(inner).fit(X[:114], y[:114])
    assert_allclose(model.forecast(6), y[114:], rtol=0.05)
    assert type(model.regressor_) is type(inner)
    # A tree fits its training rows exactly, so these errors must be out of sample.
    bounds = model.forecast_interval(2)
    assert (bounds["upper"] > 1.001 * bounds["lower"]).all()


def test_the_intervals_hold_about_as_often_as_they_say():
    held = []
    for seed in range(60):
        y = series(np.random.default_rng(seed).normal(0.01, 0.02, 64), "Q")
        bounds = IndexForecaster().fit(None, y[:60]).forecast_interval(4, 0.8)
        held.append(y[60:].between(bounds["lower"], bounds["upper"]))
    assert 0.72 < np.mean(held) < 0.92


def test_intervals_widen_with_horizon_and_confidence(economy):
    model = IndexForecaster().fit(None, economy[1][:18])
    narrow, wide = (model.forecast_interval(30, c) for c in (0.5, 0.95))
    assert (wide["lower"] < narrow["lower"]).all()
    assert (narrow["lower"] < model.forecast(30)).all()
    assert (np.diff(np.log(wide["upper"] / wide["lower"])) > -1e-12).all()


def test_a_forecaster_survives_saving(economy):
    model = IndexForecaster().fit(*economy)
    saved = skops.io.dumps(model)
    trusted = skops.io.get_untrusted_types(data=saved)
    for copy in pickle.loads(pickle.dumps(model)), skops.io.loads(saved, trusted):
        assert copy.forecast_interval(3).equals(model.forecast_interval(3))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda y: pd.concat([y, y[5:6]]), "duplicate date.* 2005-06"),
        (lambda y: y.drop(y.index[5]), "gap.* months.* 2005-06"),
        (lambda y: y[::3].drop(y.index[6]), "gap.* quarters.* 2005-07"),
        (lambda y: y.mask(y.index == "2005-06"), "missing .* 2005-06"),
        (lambda y: y.mask(y.index == "2005-06", 0), "not positive .* 2005-06"),
        (lambda y: y.mask(y.index == "2005-06", np.inf), "infinity"),
        (lambda y: y[:17], "too few periods .* 17, of at least 18"),
        (lambda y: y[:1], "too few periods"),
        (lambda y: y[:0], "too few periods"),
        (lambda y: y.reset_index(drop=True), "no dates"),
        (lambda y: pd.concat([y, y], axis=1), "one series"),
    ],
)
def test_a_bad_series_names_its_fault(economy, spoil, message):
    with pytest.raises(ValueError, match=message):
        IndexForecaster().fit(None, spoil(economy[1]))


def test_bad_drivers_and_scenarios_name_their_fault(economy):
    X, y = economy
    with pytest.raises(ValueError, match="X has a duplicate date"):
        IndexForecaster().fit(pd.concat([X, X[:1]]), y)
    with pytest.raises(ValueError, match="X has 119 rows and y has 120"):
        IndexForecaster().fit(X.to_numpy()[1:], y)
    with pytest.raises(ValueError, match="'cpi' has no value"):
        IndexForecaster().fit(X.assign(cpi=np.nan), y)
    with pytest.raises(ValueError, match="got 'gdp'"):
        IndexForecaster(publication_lag={"gdp": 1}).fit(X, y)
    model = IndexForecaster().fit(X, y)
    with pytest.raises(ValueError, match=r"drivers \['gdp'\], but"):
        model.forecast(1, pd.DataFrame({"gdp": [1]}))
    with pytest.raises(ValueError, match="no row for 2015-02"):
        model.forecast(2, pd.DataFrame({"cpi": [100]}))
    with pytest.raises(ValueError, match="'horizon'"):
        model.forecast(0)
    with pytest.raises(ValueError, match="'confidence'"):
        model.forecast_interval(1, 80)
    with pytest.raises(ValueError, match="too few periods"):
        backtest(model, X, y, horizons=60)


def test_the_backtest_table_by_hand():
    class Hundred(BaseEstimator):
        def fit(self, X, y):
            return self

        def forecast(self, horizon):
            return np.full(horizon, 100)

        def forecast_interval(self, horizon, confidence):
            return np.tile([90, 105], (horizon, 1))

    y = series([0, 0.01, 0.03, 0.02])  # 0, 1, 4 and 6 percent above 100.
    table = backtest(Hundred(), None, y, horizons=[2, 1], start=2, confidence=0.8)
    # From origins at 1 and 4, the drift is 1 and 2 a period.
    assert_allclose(table.loc[1], [26**0.5, 6.5**0.5, 2**0.5, 2, 0.5])
    assert_allclose(table.loc[2], [6, 5, 3, 1, 0])
    assert list(table) == ["forecaster", "last_value", "drift", "n_origins", "coverage"]


def test_years_may_be_numbers_unless_there_are_dates():
    y = pd.Series(100 * 1.1 ** np.arange(20), range(2000, 2020))
    forecast = IndexForecaster().fit(None, y).forecast(2)
    assert forecast.index.year.tolist() == [2020, 2021]
    assert_allclose(forecast, 100 * 1.1 ** np.array([20, 21]), rtol=0.01)
    assert backtest(IndexForecaster(), None, y)["n_origins"].tolist() == [8]
    X = pd.DataFrame({"date": pd.date_range("1990", periods=20, freq="MS")}, y.index)
    assert IndexForecaster().fit(X, y).forecast(1).index[0] == pd.Timestamp("1991-09")


def test_a_backtest_takes_a_lazy_frame_and_names_late_drivers(economy):
    X, y = economy
    lazy = pl.LazyFrame(X.to_dict("list"))
    assert_allclose(*(backtest(IndexForecaster(), x, y, step=40) for x in (X, lazy)))
    with pytest.raises(ValueError, match="X begins after the first origin"):
        backtest(IndexForecaster(), X[100:], y)


def test_intervals_narrow_once_a_wild_spell_is_over():
    rng, widths = np.random.default_rng(0), []
    for _ in range(10):
        y = series(rng.normal(0, np.repeat([0.02, 0.005], [120, 36])))
        lower, upper = IndexForecaster().fit(None, y).forecast_interval(1).iloc[0]
        widths.append(np.log(upper / lower) / 2)
    assert np.mean(widths) == pytest.approx(1.2816 * 0.005, rel=0.35)
