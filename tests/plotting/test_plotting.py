"""What the figures of valuations, ratio studies and columns show."""

import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose
from scipy.stats import pearsonr, spearmanr
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.linear_model import LinearRegression
from sklearn.metrics import PredictionErrorDisplay
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

from skhouse.metrics import ratio_study
from skhouse.model_selection import compare_models
from skhouse.plotting import (
    FeatureDisplay,
    IntervalDisplay,
    ValuationDisplay,
    format_money,
)

PRICE, ESTIMATE = np.array([200e3, 100e3, 400e3]), np.array([220e3, 90e3, 400e3])
NOT_A_FORMULA = r"$_^ per \nothing $"


@pytest.fixture(autouse=True)
def canvas():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def words(figure):
    """Render a figure, and return its texts as a reader sees them."""
    figure.canvas.draw()
    return [text.get_text().replace(r"\$", "$") for text in figure.findobj(Text)]


def ticks(axis):
    return [label.get_text().replace(r"\$", "$") for label in axis.get_ticklabels()]


def test_only_drawing_needs_matplotlib():
    code = (
        "import sys; sys.modules['matplotlib'] = None;"
        "from skhouse.plotting import ValuationDisplay;"
        "assert 'torch' not in sys.modules;"
        "ValuationDisplay.from_predictions([1], [2])"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.stderr.strip().endswith('pip install "skhouse[plot]"')


@pytest.mark.parametrize(
    ("top", "currency", "expected"),
    [
        (1e6, "$", "$400,000"),
        (5e10, "Rp ", "Rp 20,000,000,000"),
        (1e6, "{} zł", "400,000 zł"),
        (1.0, "€", "€0.6"),
    ],
)
def test_money_is_written_as_money(top, currency, expected):
    _, ax = plt.subplots()
    ax.set_ylim(0, top)
    format_money(ax.yaxis, currency)
    assert expected in ticks(ax.yaxis)


def test_scikit_learns_display_gets_round_amounts():
    ax = PredictionErrorDisplay.from_predictions(PRICE, ESTIMATE + 0.123).ax_
    format_money(ax.yaxis, "$")
    assert "-$10,000" in ticks(ax.yaxis)


def test_prices_and_errors_by_sale():
    _, (left, right) = plt.subplots(1, 2)
    display = ValuationDisplay.from_predictions(PRICE, ESTIMATE, currency="$", ax=left)
    assert display.ax_ is left
    assert plt.get_fignums() == [display.figure_.number]
    drawn = {c.get_label(): c.get_offsets()[:, 1] for c in left.collections}
    assert_allclose([drawn["Price"], drawn["Estimate"]], [PRICE, ESTIMATE])
    assert "$200,000" in ticks(left.yaxis)
    ValuationDisplay.from_predictions(PRICE, ESTIMATE, kind="errors", ax=right)
    assert_allclose(right.collections[0].get_offsets(), [[1, 0.1], [2, -0.1], [3, 0]])
    assert "10%" in ticks(right.yaxis)


def test_sorting_by_price_keeps_each_estimate_with_its_sale():
    price = np.random.default_rng(0).permutation(np.arange(1.0, 201))
    model = LinearRegression().fit(price[:, None], 2 * price)
    ax = ValuationDisplay.from_estimator(model, price[:, None], price).ax_
    assert_allclose(ax.lines[-1].get_ydata(), np.arange(1, 201))
    assert_allclose(ax.collections[0].get_offsets()[:, 1], 2 * np.arange(1, 201))


@pytest.mark.parametrize("kind", ["prices", "errors"])
def test_many_sales_are_counted_in_cells(kind):
    rng = np.random.default_rng(0)
    price = rng.lognormal(12, 0.5, 100_000)
    estimate = price * rng.lognormal(0, 0.1, 100_000)
    display = ValuationDisplay.from_predictions(price, estimate, kind=kind)
    (cells,) = display.ax_.collections
    assert cells.get_array().sum() == 100_000
    assert len(cells.get_array()) < 5000


def test_a_token_price_is_reported_and_flattens_nothing():
    price = np.append(np.full(99, 100.0), 0.01)
    estimate = np.append(np.linspace(90, 110, 99), 100)
    display = ValuationDisplay.from_predictions(price, estimate, kind="errors")
    assert display.ax_.get_ylim()[1] < 0.2
    assert "Far errors not drawn: 1, up to 999,900%" in words(display.figure_)
    display = ValuationDisplay.from_predictions(
        *np.tile([estimate * price / 100, estimate], 2)
    )
    assert display.ax_.get_ylim()[0] > 80
    assert "Far prices or estimates not drawn: 2" in words(display.figure_)


@pytest.mark.parametrize(("n", "frame"), [(500, pl.DataFrame), (20_000, pd.DataFrame)])
def test_the_map_puts_errors_where_they_are(n, frame):
    rng = np.random.default_rng(0)
    lat, lon = rng.uniform(59.9, 60.1, n), rng.uniform(24.8, 25.2, n)
    estimate = np.where(lon > 25, 120.0, 90.0)
    lat[:2] = 0, np.nan
    display = ValuationDisplay.from_predictions(
        np.full(n, 100), estimate, kind="map", X=frame({"lon": lon, "lat": lat})
    )
    (marks,) = display.ax_.collections
    east, errors = marks.get_offsets()[:, 0], marks.get_array()
    assert_allclose(errors[east > 25.02], 0.2)
    assert_allclose(errors[east < 24.98], -0.1)
    assert len(errors) < 2000
    assert marks.get_clim() == pytest.approx((-0.2, 0.2))
    assert display.ax_.get_aspect() == pytest.approx(2, rel=0.01)  # 1 / cos(60°)
    assert "Sales with no place or a far one: 2" in words(display.figure_)


def test_a_map_asks_for_coordinates():
    X = pd.DataFrame({"n": [6e6, 6.1e6, 6.2e6], "e": [1e5, 2e5, 3e5]})
    with pytest.raises(ValueError, match="A map needs X"):
        ValuationDisplay.from_predictions(PRICE, ESTIMATE, kind="map")
    with pytest.raises(ValueError, match=r"as in coordinates="):
        ValuationDisplay.from_predictions(PRICE, ESTIMATE, kind="map", X=X)
    with pytest.raises(ValueError, match="'kind' parameter"):
        ValuationDisplay.from_predictions(PRICE, ESTIMATE, kind="chart")
    ax = ValuationDisplay.from_predictions(
        PRICE, ESTIMATE, kind="map", X=X, coordinates=("n", "e")
    ).ax_
    assert (ax.get_xlabel(), ax.get_aspect()) == ("Easting", 1)


@pytest.mark.parametrize("display", [ValuationDisplay, IntervalDisplay])
@pytest.mark.parametrize(
    ("price", "cause"),
    [
        ([1, 0, 3], "zero or negative"),
        ([1, -2, 3], "zero or negative"),
        ([1, np.nan, 3], "missing"),
        ([1, 2], "lengths"),
        (pd.Series([1, 2, 3], index=[2, 1, 0]), "indexes .* disagree"),
    ],
)
def test_bad_prices_name_their_cause(display, price, cause):
    X = pd.DataFrame({"size": [1, 2, 3]})
    with pytest.raises(ValueError, match=cause):
        display.from_predictions(price, pd.Series(ESTIMATE))
    with pytest.raises(ValueError, match=cause):
        display.from_estimator(DummyRegressor().fit(X, PRICE), X, price)
    assert not plt.get_fignums()


def test_groups_show_their_verdict_or_only_their_count():
    groups = pd.Series([2] * 20 + [3] * 20 + [None] * 3, name=NOT_A_FORMULA)
    ratio = np.repeat([1.02, 0.7, 1.5], [20, 20, 3])
    display = IntervalDisplay.from_predictions(np.full(43, 100), 100 * ratio, groups)
    rows = ["overall (n = 43)", "2 (n = 20)", "3 (n = 20)", "missing (n = 3)"]
    assert ticks(display.ax_.yaxis) == rows
    drawn = {line.get_label(): line.get_xydata() for line in display.ax_.lines}
    assert_allclose(drawn["pass"], [[1.02, 0], [1.02, 1]])
    assert_allclose(drawn["fail"], [[0.7, 2]])
    assert_allclose(drawn["too few sales"], [[1.5, 3]])
    assert NOT_A_FORMULA in words(display.figure_)

    study = ratio_study(np.full(43, 100), 100 * ratio, groups, n_resamples=0)
    errors = IntervalDisplay.from_study(study, statistic="mdape")
    assert_allclose(errors.table["value"], [0.3, 0.02, 0.3, 0.5])
    assert errors.table["verdict"].tolist() == ["", "", "", "too few sales"]
    assert "30%" in ticks(errors.ax_.xaxis)


def test_a_study_cut_to_one_statistic_knows_its_small_groups():
    price, groups = np.arange(100.0, 143), np.repeat([1, 2, 3], [25, 15, 3])
    study = ratio_study(price, price[::-1], groups, n_resamples=0)
    # A group without a value, as here for the VEI, has nothing to mark.
    for statistic, n_small in ("mdape", 1), ("fsd", 1), ("cod", 1), ("vei", 0):
        rows = study.query("statistic == @statistic")
        table = IntervalDisplay.from_study(rows, statistic=statistic).table
        small = (table["verdict"] == "too few sales").tolist()
        assert small == [False] * (4 - n_small) + [True] * n_small
    with pytest.raises(ValueError, match="no rows for statistic='median_ratio'"):
        IntervalDisplay.from_study(rows)


@pytest.mark.parametrize(
    ("edges", "name"),
    [
        ([74_999.999, 3e5], "over 75,000 to 300,000"),
        ([1900.0, 1950.5], "over 1900 to 1950.5"),
    ],
)
def test_bins_are_named_by_their_ends(edges, name):
    X, groups = np.ones((3, 1)), pd.cut([edges[1]] * 3, edges)
    model = DummyRegressor().fit(X, PRICE)
    display = IntervalDisplay.from_estimator(model, X, PRICE, groups)
    assert display.table.index[1] == f"{name} (n = 3)"


def test_a_selector_and_a_tree_rank_their_features():
    X = pd.DataFrame({"a": [0, 1, 0, 1], "one": 1, "b": [0, 0, 1, 1]})
    y = [0, 1, 4, 5]  # b explains 4 of the variance, and a explains 1/4.
    model = make_pipeline(VarianceThreshold(), DecisionTreeRegressor()).fit(X, y)
    scores = FeatureDisplay.from_estimator(model).table["Score"]
    assert list(scores.items()) == [("b", 1), ("a", pytest.approx(1 / 16))]
    selector = SelectKBest(lambda X, y: np.array([-2, np.nan, 4]), k=1)
    model = make_pipeline(selector, LinearRegression()).fit(X, y)
    scores = FeatureDisplay.from_estimator(model, max_features=2).table["Score"]
    assert list(scores.items()) == [("b", 1), ("a", -0.5)]
    with pytest.raises(TypeError, match="LinearRegression scores no features"):
        FeatureDisplay.from_estimator(model[-1])


def test_price_bands_are_named_by_their_price():
    price = np.repeat([500_000, 90_000], 20)
    estimate = price * np.repeat([0.95, 1.2], 20)
    table = IntervalDisplay.from_predictions(price, estimate, currency="$").table
    assert table["value"].iloc[1:].to_dict() == pytest.approx(
        {"1: about $90,000 (n = 20)": 1.2, "2: about $500,000 (n = 20)": 0.95}
    )


def test_too_many_groups_are_refused():
    price = np.arange(1.0, 302)
    with pytest.raises(ValueError, match="room for 200 groups, but there are 301"):
        IntervalDisplay.from_predictions(price, price, price)


def test_a_comparison_keeps_its_failed_model():
    size = np.linspace(40, 140, 50)
    models = {
        "broken": DummyRegressor(strategy="constant"),
        "mean": DummyRegressor(),
        NOT_A_FORMULA: LinearRegression(),
    }
    with pytest.warns(FitFailedWarning):
        table = compare_models(models, size[:, None], 3000 * size, verbose=0)
    display = IntervalDisplay.from_comparison(table)
    assert {f"{NOT_A_FORMULA} (RMSLE 0.0000)", "broken (failed)"} <= set(
        words(display.figure_)
    )
    whisker = display.ax_.collections[0].get_segments()[1]
    assert_allclose(whisker[:, 0], table[["difference_low", "difference_high"]].iloc[1])
    ax = IntervalDisplay.from_comparison(table, statistic="mae", currency="$").ax_
    assert "$40,000" in ticks(ax.xaxis)
    with pytest.raises(ValueError, match="frame that ratio_study returns"):
        IntervalDisplay.from_study(table)


def test_a_ranking_is_drawn_as_shares_of_the_top_scores():
    scores = {"pearson": [-0.8, 0.4], "grey": [0.6, 0.8], "nca": [2, 1], "tree": [8, 2]}
    ranking = pd.DataFrame(scores, index=[NOT_A_FORMULA, "rooms"])
    display = FeatureDisplay.from_ranking(ranking, max_features=1)
    assert_allclose(display.table, [[-0.8, 0.75, 1, 1]])
    assert {NOT_A_FORMULA, "-0.80", "0.75"} <= set(words(display.figure_))
    assert "The best 1 of 2 columns" in display.note


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_correlations_are_of_the_closest_columns_that_vary(frame):
    a, b, c = np.random.default_rng(0).normal(size=(3, 50))
    X = frame({"c": c, "b": b, NOT_A_FORMULA: a, "one": [1] * 50, "t": ["x", "y"] * 25})
    y = b - 3 * a
    display = FeatureDisplay.from_correlations(X, y, max_features=2)
    assert_allclose(display.ax_.images[0].get_array(), np.corrcoef([y, a, b]))
    assert words(display.figure_).count(NOT_A_FORMULA) >= 2
    assert list(FeatureDisplay.from_correlations(X).table) == ["c", "b", NOT_A_FORMULA]
    with pytest.raises(ValueError, match="no column of numbers"):
        FeatureDisplay.from_correlations(X[["one", "t"]])


def test_a_ranking_can_hide_correlations_that_may_be_chance():
    scores = {"pearson": [-0.8, 0.1], "p_value": [1e-4, 1e-3], "grey": [0.6, 0.8]}
    ranking = pd.DataFrame(scores).assign(nca=1, tree=1)
    display = FeatureDisplay.from_ranking(ranking, max_p_value=0.001)
    assert_allclose(display.table, [[-0.8, 0.75, 1, 1], [np.nan, 1, 1, 1]])
    assert "p < 0.001" in display.note


@pytest.mark.parametrize(
    ("method", "test"), [("pearson", pearsonr), ("spearman", spearmanr)]
)
def test_correlations_are_kept_by_the_p_value_of_scipy(method, test):
    a, b = np.random.default_rng(0).normal(size=(2, 40))
    y, X = 2 * a + b, pd.DataFrame({"a": a, "b": np.where(a > 1, np.nan, b)})
    limit = test(b[a <= 1], y[a <= 1]).pvalue

    def table(limit):
        return FeatureDisplay.from_correlations(
            X, y, method=method, max_p_value=limit
        ).table

    assert list(table(0.999 * limit)) == ["price", "a"]
    shown = table(1.001 * limit)
    assert shown.loc["a", "price"] == pytest.approx(test(a, y).statistic)
    assert shown["b"].isna().to_dict() == {"price": False, "a": True, "b": False}
    with pytest.raises(ValueError, match="No column of X correlates"):
        table(1e-100)
