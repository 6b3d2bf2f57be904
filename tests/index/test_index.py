"""The hedonic and the repeat-sales index."""

import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
import skops.io
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

from skhouse.datasets import make_sales
from skhouse.index import HedonicIndex, RepeatSalesIndex
from skhouse.preprocessing import TableEncoder


@pytest.fixture(params=[HedonicIndex, RepeatSalesIndex])
def Index(request):
    return request.param


def market(n=3000, seed=0, **options):
    options = {"end": "2017-12-31", "repeat_fraction": 0.4, "growth": 0.1} | options
    sales = make_sales(n, random_state=seed, **options)
    return sales.data, sales.target, sales.true_index


def miss(estimate, truth):
    """Return the log error of each period, less the error common to all."""
    error = np.log(estimate / truth)
    return (error - error.median()).abs()


def pairs_table(*pairs):
    """Return the sales behind (first month, second month, price ratio) triples."""
    months = [f"2020-{month:02}-15" for pair in pairs for month in pair[:2]]
    X = pd.DataFrame({"parcel": np.arange(len(months)) // 2, "date": months})
    return X, [price for pair in pairs for price in (100, 100 * pair[2])]


def dense_pairs(X, y):
    sales = X.assign(log_price=np.log(y), month=X["date"].dt.to_period("M"))
    sales = sales.sort_values(["parcel", "date", "log_price"])
    dummies = pd.get_dummies(sales["month"], dtype=float)
    paired = sales["parcel"].duplicated() & (sales["month"] != sales["month"].shift())
    held = sales["month"].astype("int64").diff()
    return (
        sales["log_price"].diff()[paired],
        dummies.diff()[paired].iloc[:, 1:],
        held[paired],
    )


def test_the_known_trend_is_recovered(Index):
    X, y, truth = market(6000, noise=0.05)
    index = Index().fit(X, y).index_
    assert index.index.equals(truth.index)
    assert index.iloc[0] == 100
    assert miss(index, truth).max() < 0.04


def test_the_intervals_cover_the_truth(Index):
    held = []
    for seed in range(50):
        X, y, truth = market(1500, seed, repeat_fraction=0.2)
        bounds = Index().fit(X, y).interval(0.95)
        held.append(truth.between(bounds["lower"], bounds["upper"])[1:].mean())
    assert 0.92 < np.mean(held) < 0.98


def test_errors_allow_for_sales_that_are_in_two_pairs():
    scores = []
    for seed in range(40):
        X, y, truth = market(1500, seed, repeat_fraction=0.85)
        index = RepeatSalesIndex(weights="equal").fit(X, y)
        scores.append((np.log(index.index_ / truth) / index.standard_error_)[1:])
    assert np.sqrt(np.mean(np.square(scores))) == pytest.approx(1, abs=0.12)


def test_errors_stay_honest_with_fewer_pairs_than_periods():
    held = []
    for seed in range(20):
        X, y, truth = market(300, seed, repeat_fraction=0.2, end="2024-12-31")
        bounds = RepeatSalesIndex().fit(X, y).interval(0.95)
        truth = 100 * truth[bounds.index] / truth[bounds.index[0]]
        held.append(truth.between(bounds["lower"], bounds["upper"])[1:].mean())
    assert 0.9 < np.mean(held) < 0.99


def test_equal_weights_match_statsmodels():
    X, y, _ = market()
    fit = sm.OLS(*dense_pairs(X, y)[:2]).fit()
    index = RepeatSalesIndex(weights="equal").fit(X, y)
    assert_allclose(np.log(index.index_[1:] / 100), fit.params, atol=1e-10)
    twice = X.groupby("parcel")["date"].transform("size") == 2
    fit = sm.OLS(*dense_pairs(X[twice], y[twice])[:2]).fit()
    assert_allclose(index.fit(X[twice], y[twice]).standard_error_[1:], fit.bse)


def test_case_shiller_matches_three_stages_of_statsmodels():
    X, y, _ = market()
    drift = np.random.default_rng(0).normal(0, 0.1, len(X))[X["parcel"]]
    y = y * np.exp(drift * (X["date"] - X["date"].min()).dt.days / 365)
    ratios, design, held = dense_pairs(X, y)
    squares = sm.OLS(ratios, design).fit().resid ** 2
    variance = sm.OLS(squares, sm.add_constant(held)).fit().fittedvalues
    fit = sm.WLS(ratios, design, 1 / variance).fit()
    index = RepeatSalesIndex(weights="case-shiller").fit(X, y).index_
    assert_allclose(np.log(index[1:] / 100), fit.params, atol=1e-10)


def test_a_large_table_teaches_the_encoder_with_a_sample(monkeypatch):
    X, y, _ = market()
    X.loc[0, "date"] = pd.NaT
    expected = HedonicIndex().fit(X, y).index_
    monkeypatch.setattr("skhouse._core._reader._BLOCK_CELLS", 400 * 16)
    misses = []
    for n_sales in 1400, 1500, 1600:  # One sample's worst month varies by half.
        monkeypatch.setattr("skhouse.index._hedonic._ENCODER_SALES", n_sales)
        index = HedonicIndex().fit(X, y).index_
        misses.append(miss(index, expected).max())
    assert 0 < np.mean(misses) < 0.015
    assert_allclose(HedonicIndex().fit(X[::-1], y[::-1]).index_, index)


def test_the_hedonic_index_sees_through_the_mix_of_homes():
    X, y, truth = market(8000)
    kept = (X["size"] > 90) == (X["date"] >= "2016-07")
    kept |= X.index % 4 == 0
    X = X.assign(year=X["date"].dt.year, day=(X["date"] - X["date"].min()).dt.days)
    assert miss(HedonicIndex().fit(X[kept], y[kept]).index_, truth).max() < 0.04


@pytest.mark.parametrize(("freq", "n_periods"), [("Q", 12), ("Y", 3)])
def test_quarters_and_years(Index, freq, n_periods):
    X, y, truth = market()
    index = Index(freq=freq).fit(X, y).index_
    assert len(index) == n_periods
    assert miss(index, truth.groupby(truth.index.asfreq(freq)).mean()).max() < 0.025


@pytest.mark.parametrize(
    "restate",
    [
        lambda dates: dates.dt.strftime("%d/%m/%Y"),
        lambda dates: dates.dt.to_period("M"),
        lambda dates: dates + pd.offsets.MonthEnd(0),
        lambda dates: dates.dt.tz_localize("Asia/Seoul"),
        lambda dates: dates.dt.to_period("Q").astype(str),
        lambda dates: dates.dt.year,
        lambda dates: dates.dt.year.astype(str),
    ],
)
def test_dates_in_any_form_give_the_same_periods(Index, restate):
    X, y, _ = market(1000)
    # Of three sales, a coarse date cannot tell which two are consecutive.
    kept = X.groupby("parcel")["date"].transform("size") < 3
    X, y = X[kept], y[kept]
    expected = Index(freq="Y").fit(X, y).index_
    index = Index(date="date", freq="Y").fit(X.assign(date=restate(X["date"])), y)
    assert index.index_.index.equals(expected.index)
    assert_allclose(index.index_, expected, rtol=0.01)


def test_row_order_and_library_do_not_matter(Index):
    X, y, _ = market(1000)
    expected = Index(by="type").fit(X, y).index_
    assert_allclose(Index(by="type").fit(X[::-1], y[::-1]).index_, expected)
    polars = pl.DataFrame(X.to_dict("list"))
    assert_allclose(Index(by="type").fit(polars, list(y)).index_, expected)


@pytest.mark.parametrize("smooth", [False, True])
def test_periods_without_sales_shift_nothing(Index, smooth):
    X, y, truth = market(6000, noise=0.05)
    kept = ~X["date"].between("2016-03", "2016-05-31")
    index = Index(smooth=smooth).fit(X[kept], y[kept])
    assert index.index_.index.equals(truth.index)
    assert miss(index.index_, truth).max() < 0.04
    assert index.n_sales_[index.n_sales_ == 0].index.month.tolist() == [3, 4, 5]


def test_smoothing_lowers_the_noise_and_keeps_the_last_rise(Index):
    X, y, truth = market(1500, growth=0.2, cycle=0)
    plain, smooth = (Index(smooth=s).fit(X, y).index_ for s in (False, True))
    assert miss(smooth, truth).mean() < miss(plain, truth).mean() / 2
    assert smooth.iloc[-1] / smooth.iloc[-7] == pytest.approx(1.2**0.5, abs=0.015)


@pytest.mark.parametrize("factor", [1e-5, 0.3, 10])
@pytest.mark.parametrize("n_left", [1, 3, 1000])
def test_one_bad_sale_does_not_move_the_index(Index, factor, n_left):
    X, y, _ = market(repeat_fraction=0.5, noise=0.05)
    in_june = X["date"].dt.to_period("M") == "2016-06"
    resold = X.index[in_june & X["parcel"].duplicated(keep=False)]
    kept = ~in_june | X.index.isin(resold[:n_left])
    X, y, bad = X[kept], y[kept], resold[0]
    index = Index().fit(X, y.mask(y.index == bad, y * factor))
    assert X.index.get_loc(bad) in index.ignored_sales_
    assert miss(index.index_, Index().fit(X.drop(bad), y.drop(bad)).index_).max() < 0.01


def test_a_real_jump_is_not_taken_for_bad_sales(Index):
    X, y, truth = market(noise=0.02)
    y = y.mask(X["date"].dt.to_period("M") == "2016-06", y * 1.5)
    truth["2016-06"] *= 1.5
    assert miss(Index().fit(X, y).index_, truth).max() < 0.02


@pytest.mark.parametrize("weights", ["robust", "case-shiller", "equal"])
def test_pairs_in_one_period_and_unlinked_periods_are_solved(weights):
    X, y = pairs_table((1, 2, 1.1), (2, 2, 3.0), (4, 5, 1.1), (6, 6, 1.0))
    index = RepeatSalesIndex(weights=weights).fit(X, y)
    assert index.n_pairs_ == 2
    # Both pairs say 10% a month, and so the months between and after go on.
    assert_allclose(index.index_, 100 * 1.1 ** np.arange(6), rtol=0.002)
    assert index.index_.iloc[4] / index.index_.iloc[3] == pytest.approx(1.1)


def test_a_guessed_link_has_a_wider_error():
    X, y, _ = market(6000)
    half = X["date"] >= "2016-07"
    linked = RepeatSalesIndex().fit(X, y).standard_error_
    apart = RepeatSalesIndex().fit(X.assign(parcel=2 * X["parcel"] + half), y)
    assert (apart.standard_error_["2016-07":] > linked["2016-07":]).all()


def test_missing_parcels_pair_with_nothing():
    X, y = pairs_table((1, 2, 1.1), (1, 2, 5.0), (1, 2, 5.0))
    for parcels in [7, 7, *[np.nan] * 4], ["a", "a ", "", "", None, None]:
        index = RepeatSalesIndex().fit(X.assign(parcel=parcels), y)
        assert_allclose(index.index_, [100, 110])


def test_an_area_follows_its_own_sales_as_far_as_it_has_any(Index):
    X, y, truth = market(8000, n_districts=4, noise=0.05)
    booming = X["district"] == "district_1"
    month = (X["date"].dt.year - 2015) * 12 + X["date"].dt.month - 1
    y = y.mask(booming, y * 1.015**month)
    area = X["district"].astype(str).mask(X["parcel"] == 3, "hamlet")
    index = Index(by="district").fit(X.assign(district=area), y)
    by_area = index.index_
    assert list(by_area) == [*(f"district_{k}" for k in range(4)), "hamlet"]
    assert miss(by_area["district_1"], truth * 1.015 ** np.arange(36)).max() < 0.04
    assert miss(by_area["district_2"], truth).max() < 0.04
    assert miss(by_area["hamlet"], index.market_index_).max() < 0.2
    errors = index.standard_error_.iloc[-1]
    assert errors["hamlet"] > 2 * errors["district_2"]
    assert len(index.ignored_sales_) < 10


def test_areas_that_move_alike_share_the_market_index(Index):
    X, y, _ = market(n_districts=40)
    index = Index(by="district").fit(
        X.assign(district=X["district"].mask(X.index < 9)), y
    )
    assert_allclose(index.index_.div(index.market_index_, axis=0), 1, atol=0.03)


def test_adjust_restates_prices():
    X, y = pairs_table((1, 2, 1.1), (2, 3, 1.2))
    index = RepeatSalesIndex().fit(X, y)
    assert index.adjust(100, "2020-01-31") == pytest.approx(132)
    assert index.adjust(132, pd.Period("2020-03"), to="2020Q1") == pytest.approx(100)
    paid = pd.Series([100, 110, 50], index=list("abc"))
    restated = index.adjust(paid, ["2020-01-02", "2020-03-02", None], to="2020-02")
    assert_allclose(restated[list("abc")], [110, 110 / 1.2, np.nan])
    assert_allclose(
        index.adjust(pl.Series([1, 2]), pl.Series(X["date"][:2].tolist())), [1.32, 2.4]
    )
    assert_allclose(
        index.set_params(base="2020-02").fit(X, y).index_, [100 / 1.1, 100, 120]
    )
    with pytest.raises(ValueError, match=r"2021-01-01, but .* 2020-01 to 2020-03"):
        index.adjust(100, "2020-01", to=2021)
    with pytest.raises(ValueError, match="3 prices but 2 dates"):
        index.adjust(paid, X["date"][:2])
    with pytest.raises(ValueError, match="fit it with by="):
        index.adjust(100, "2020-01", areas="north")


def test_adjust_by_area():
    X, y = pairs_table(*[(1, 2, 1.1)] * 20, *[(1, 2, 1.3)] * 20)
    X["zip"] = np.repeat([1011, 1012], 40)
    index = RepeatSalesIndex(by="zip", weights="equal").fit(X, y)
    restated = index.adjust([100] * 3, "2020-01", areas=["1012", "1011", "9999"])
    assert_allclose(restated, [130, 110, 100 * 1.43**0.5], rtol=1e-3)


def test_missing_and_stray_dates_are_left_out(Index):
    X, y, truth = market()
    X.loc[:1, "date"] = [pd.NaT, pd.Timestamp("2204-01-01")]
    index = Index().fit(X, y)
    assert index.index_.index.equals(truth.index)
    assert index.ignored_sales_[:2].tolist() == [0, 1]


@pytest.mark.parametrize("n_rows", [1, 2, 5])
def test_a_hedonic_index_of_a_few_sales_is_finite(n_rows):
    X, y, _ = market()
    index = HedonicIndex(by="type").fit(X[:n_rows], y[:n_rows]).index_
    assert ((index > 10) & (index < 1000)).all(axis=None)


def test_dates_alone_give_the_typical_price():
    X = pd.DataFrame({"date": ["2020-01-05"] * 9 + ["2020-02-05"] * 9})
    assert_allclose(HedonicIndex().fit(X, [200] * 9 + [210] * 9).index_, [100, 105])


def test_bad_input_names_its_cause(Index):
    X, y, _ = market(300)
    with pytest.raises(NotFittedError):
        Index().adjust(1, "2016-01")
    with pytest.raises(ValueError, match="1 of the 300 prices are zero"):
        Index().fit(X, y.mask(y.index == 3, 0))
    with pytest.raises(ValueError, match="plainly the sale date"):
        Index().fit(X.drop(columns="date"), y)
    with pytest.raises(ValueError, match="'date' has no date"):
        Index(date="date").fit(X.assign(date=pd.NaT), y)
    with pytest.raises(ValueError, match=r"day-first .* pandas.to_datetime"):
        Index().fit(X.assign(date=X["date"].dt.strftime("01/%m/%Y")), y)
    with pytest.raises(ValueError, match="by names 'town'"):
        Index(by="town").fit(X, y)
    with pytest.raises(ValueError, match="at most 1,800"):
        Index(date="date").fit(X.assign(date=1700 + X.index), y)
    with pytest.raises(ValueError, match=r"No home in column 'parcel' was sold in two"):
        RepeatSalesIndex().fit(X.assign(parcel=X.index), y)


def test_a_fitted_index_survives_saving_and_holds_no_sales(Index):
    X, y, _ = market(6000)
    index = Index(by="type", freq="Y").fit(X, y)
    assert len(pickle.dumps(index)) < 4000
    saved = skops.io.dumps(index)
    trusted = skops.io.get_untrusted_types(data=saved)
    for copy in pickle.loads(pickle.dumps(index)), skops.io.loads(saved, trusted):
        assert copy.index_.equals(index.index_)
        assert copy.adjust(y, X["date"]).equals(index.adjust(y, X["date"]))


def test_adjust_reads_prices_as_fit_does():
    index = RepeatSalesIndex().fit(*pairs_table((1, 2, 1.1)))
    assert_allclose(index.adjust(["$100,000", None], "2020-01"), [110_000, np.nan])


@pytest.mark.parametrize(
    ("name", "compute"),
    [
        ("paid", lambda X, y: y),
        ("price_k", lambda X, y: (y / 1000).round()),
        ("$/m2", lambda X, y: (y / X["size"]).round()),
        ("sqft_price", lambda X, y: y / X["size"] / 10.76),
    ],
)
def test_a_column_made_from_the_price_is_left_out(name, compute):
    X, y, _ = market(500)
    leaky = X.assign(**{name: compute(X, y).mask(X.index < 50)})
    with pytest.warns(UserWarning, match=f"{re.escape(name)}.* restates the price"):
        index = HedonicIndex().fit(leaky, y).index_
    assert_allclose(index, HedonicIndex().fit(X, y).index_)


def test_an_assessed_value_is_not_taken_for_the_price():
    X, y, truth = market(noise=0.02)
    worth = y / truth[X["date"].dt.to_period("M")].to_numpy()
    index = HedonicIndex().fit(X.assign(value=worth), y)
    assert miss(index.index_, truth).max() < 0.01


def test_another_date_that_reads_both_ways_is_no_obstacle():
    sales = pd.DataFrame(
        {"parcel": 1, "sold": ["2020-01-20", "2020-02-20"], "listed": "03/04/2019"}
    )
    assert_allclose(RepeatSalesIndex().fit(sales, [200, 220]).index_, [100, 110])


def test_the_encoder_settles_the_decimal_mark_of_the_prices():
    sales = pd.DataFrame({"sold": ["2020-01-20", "2020-02-20"], "rooms": 3})
    index = HedonicIndex(encoder=TableEncoder(decimal=","))
    assert_allclose(index.fit(sales, ["200.000", "220.000"]).index_, [100, 110])


def test_too_many_areas_are_refused_before_anything_is_fitted():
    X, y = make_sales(8000, return_X_y=True, random_state=0)
    with pytest.raises(ValueError, match=r"8,000 areas, .* at most 6,944"):
        # No parcel sold twice, which the fit would be the first to notice.
        RepeatSalesIndex(by="parcel").fit(X.assign(parcel=X.index), y)
