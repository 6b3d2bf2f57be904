"""The measures and their scorers."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy.stats import linregress, rankdata
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.model_selection import GridSearchCV

from skhouse import metrics

MEASURES = [getattr(metrics, name) for name in metrics.get_scorer_names()]
SOLD, VALUED = [100_000, 250_000, 400_000], [60_000, 200_000, 480_000]


def tied_sales(n=600):
    rng = np.random.default_rng(0)
    price = rng.integers(10, 40, n) * 10_000.0
    return price, price + rng.integers(-4, 5, n) * 10_000


@pytest.mark.parametrize(
    ("measure", "expected"),
    [
        # The ratios are 0.6, 0.8 and 1.2.
        (metrics.median_ratio, 0.8),
        (metrics.weighted_mean_ratio, 740 / 750),
        (metrics.coefficient_of_dispersion, 100 * (0.6 / 3) / 0.8),
        (metrics.price_related_differential, (2.6 / 3) / (740 / 750)),
        (metrics.median_absolute_percentage_error, 0.2),
        (metrics.forecast_standard_deviation, ((2.44 - 2.6**2 / 3) / 2) ** 0.5),
        (metrics.modified_kakwani_index, (420 / 740) / (300 / 750)),
    ],
)
def test_three_sales_by_hand(measure, expected):
    assert measure(SOLD, VALUED) == pytest.approx(expected)


def test_prb_is_a_least_squares_slope():
    price, estimate = tied_sales()
    ratio = estimate / price
    median = np.median(ratio)
    line = linregress(np.log2((estimate / median + price) / 2), ratio / median - 1)
    assert metrics.price_related_bias(price, estimate) == pytest.approx(line.slope)


def test_tied_prices_share_their_rank_in_the_mki():
    price, estimate = tied_sales()
    gini = [np.cov(v, rankdata(price))[0, 1] / v.mean() for v in (estimate, price)]
    mki = metrics.modified_kakwani_index(price, estimate)
    assert mki == pytest.approx(gini[0] / gini[1])


@pytest.mark.parametrize(
    ("n", "n_bands"), [(20, 2), (50, 2), (52, 4), (500, 4), (510, 10)]
)
def test_the_vei_compares_halves_quartiles_or_deciles(n, n_bands):
    price, ratio = np.linspace(1e5, 9e5, n), np.linspace(0.7, 0.9, n)
    size = n // n_bands
    expected = 100 * (np.median(ratio[-size:]) - np.median(ratio[:size])) / 0.8
    vei = metrics.vertical_equity_indicator(price, price * ratio)
    assert vei == pytest.approx(expected)


def test_an_error_of_exactly_the_tolerance_is_within_it():
    price, estimate = [100] * 5, [80, 90, 100, 110, 110.01]
    assert metrics.share_within(price, estimate) == 0.6
    assert metrics.share_within(price, estimate, tolerance=0.2) == 1
    with pytest.raises(ValueError, match="'tolerance'"):
        metrics.share_within(price, estimate, 10)


@pytest.mark.parametrize("measure", MEASURES)
def test_order_currency_and_container_do_not_matter(measure):
    price, estimate = tied_sales()
    expected = pytest.approx(measure(price, estimate), rel=1e-9)
    order = np.random.default_rng(1).permutation(len(price))
    assert measure(price[order], estimate[order]) == expected
    for rate in 1e-6, 0.937, 15_731.3:
        assert measure(price * rate, estimate * rate) == expected
    assert measure(pl.Series(price), list(estimate)) == expected
    assert measure(pd.Series(price, dtype="Int64"), pd.DataFrame(estimate)) == expected
    assert measure([f"${amount:,.0f}" for amount in price], estimate) == expected


@pytest.mark.parametrize("measure", [*MEASURES, metrics.ratio_study])
def test_bad_input_names_its_cause(measure):
    for y_true, y_pred, message in [
        ([1, 0, -1], VALUED, "y_true must be positive, but 2 of 3 .* position 1"),
        (SOLD, [1, 1, 0], "y_pred must be positive, but 1 of 3"),
        ([1, None, 1], VALUED, "y_true is missing .* 1 of 3 rows"),
        (SOLD, [1, np.nan, 1], "y_pred is missing"),
        (SOLD, [1, np.inf, 1], "y_pred is infinite"),
        (["$1", "$2", "ask"], VALUED, "y_true must hold prices .* 'ask'"),
        (SOLD, VALUED[:2], "lengths are .*3.*2"),
        ([], [], "no sales"),
        (SOLD, np.ones((3, 2)), "y_pred should be a 1d array"),
        (pd.Series(SOLD), pd.Series(VALUED)[::-1], "indexes of y_true and y_pred"),
    ]:
        with pytest.raises(ValueError, match=message):
            measure(y_true, y_pred)


@pytest.mark.parametrize(
    ("measure", "n", "needs"),
    [
        (metrics.forecast_standard_deviation, 1, "two sales"),
        (metrics.price_related_bias, 30, "two different values"),
        (metrics.modified_kakwani_index, 30, "two different prices"),
        (metrics.vertical_equity_indicator, 30, "two bands"),
    ],
)
def test_an_undefined_measure_is_nan_and_says_why(measure, n, needs):
    with pytest.warns(UndefinedMetricWarning, match=needs):
        assert np.isnan(measure([0.3] * n, [0.7] * n))


@pytest.mark.parametrize("name", metrics.get_scorer_names())
def test_a_scorer_prefers_the_truth_to_either_bias(name):
    class Power(DummyRegressor):
        def predict(self, X):
            return X[:, 0] ** self.constant

    price = np.linspace(1, 3, 40)
    scorer = pickle.loads(pickle.dumps(metrics.get_scorer(name)))
    rows = np.arange(40)
    grid = {"constant": [0.7, 1, 1.3]}
    search = GridSearchCV(Power(), grid, scoring=scorer, cv=[(rows, rows)])
    low, truth, high = search.fit(price[:, None], price).cv_results_["mean_test_score"]
    assert truth == pytest.approx(int(name == "share_within"), abs=1e-12)
    assert max(low, high) < truth - 0.01


def test_scorers_check_their_name_and_options():
    model = DummyRegressor().fit([[0]], [115])
    assert metrics.get_scorer("share_within", tolerance=0.2)(model, [[0]], [100]) == 1
    with pytest.raises(ValueError, match=r"no scorer 'cod'.*coefficient_of_dispersion"):
        metrics.get_scorer("cod")
    with pytest.raises(TypeError, match="tolerance"):
        metrics.get_scorer("median_ratio", tolerance=0.2)


WEIGHTED = [m for m in MEASURES if m is not metrics.vertical_equity_indicator]


@pytest.mark.parametrize("measure", WEIGHTED)
@pytest.mark.parametrize("n", [7, 8, 9, 600])
def test_a_weight_repeats_a_sale_in_any_unit(measure, n):
    price, estimate = tied_sales(n)
    weight = np.arange(n) % 4
    expected = measure(price.repeat(weight), estimate.repeat(weight))
    if measure is metrics.forecast_standard_deviation:
        sales = np.count_nonzero(weight)
        expected = np.std((estimate / price).repeat(weight)) * (1 - 1 / sales) ** -0.5
    for unit in 1, 0.1, 1e6 / 7:
        found = measure(price, estimate, sample_weight=weight * unit)
        assert found == pytest.approx(expected)


def test_bad_weights_name_their_cause():
    for weight, message in [
        ([1, 1], "lengths are"),
        ([1, -1, 1], "Negative values"),
        ([0, 0, 0], "non-zero"),
        (pd.Series([1, 2, 3])[::-1], "indexes of y_true and sample_weight"),
    ]:
        with pytest.raises(ValueError, match=message):
            metrics.median_ratio(pd.Series(SOLD), VALUED, sample_weight=weight)


@pytest.mark.parametrize("routed", [False, True])
def test_a_search_passes_its_weights_to_a_scorer(routed):
    model, scorer = (
        DummyRegressor(strategy="constant"),
        metrics.get_scorer("median_ratio"),
    )
    rows = np.arange(3)
    with sklearn.config_context(enable_metadata_routing=routed):
        if routed:
            model.set_fit_request(sample_weight=True)
            scorer.set_score_request(sample_weight=True)
        search = GridSearchCV(
            model, {"constant": [80_000]}, scoring=scorer, cv=[(rows, rows)]
        )
        search.fit(rows[:, None], SOLD, sample_weight=[3, 1, 1])
    assert search.best_score_ == pytest.approx(0.8 - 1)


def test_a_search_says_that_the_vei_takes_no_weights():
    price, rows = np.linspace(1, 3, 40), np.arange(40)
    scorer = metrics.get_scorer("vertical_equity_indicator")
    search = GridSearchCV(DummyRegressor(), {}, scoring=scorer, cv=[(rows, rows)])
    with pytest.warns(UserWarning, match="does not support sample_weight"):
        search.fit(rows[:, None], price, sample_weight=price)
