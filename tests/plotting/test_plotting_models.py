"""What the figures of fitted models show."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import skhouse
from skhouse.datasets import make_macro, make_sales
from skhouse.index import HedonicIndex, IndexForecaster
from skhouse.inspection import generalized_weights
from skhouse.model_selection import NarrowingSearchCV
from skhouse.plotting import (
    ComparablesDisplay,
    CurveDisplay,
    GeneralizedWeightsDisplay,
    IndexDisplay,
    NetworkDisplay,
)
from skhouse.preprocessing import TableEncoder
from skhouse.screening import ScreenedRegressor

NOT_A_FORMULA = r"_$_^ per \nothing $"


@pytest.fixture(autouse=True)
def canvas():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def economy():
    X, y = make_macro(60, return_X_y=True, random_state=0)
    X = X.rename(columns={"cpi": NOT_A_FORMULA})
    return skhouse.MacroDNNRegressor(n_starts=2, tol=0.1, random_state=0).fit(X, y), X


def read(texts):
    return [text.get_text().replace(r"\$", "$").strip() for text in texts]


def legend(display):
    display.figure_.canvas.draw()
    return read(display.ax_.get_legend().get_texts())


def test_curves_of_several_models(sales):
    genetic = skhouse.GABPRegressor(n_generations=3, max_iter=4).fit(*sales)
    plain = make_pipeline(TableEncoder(), skhouse.BPRegressor(max_iter=4)).fit(*sales)
    display = CurveDisplay.from_estimator({NOT_A_FORMULA: genetic, "plain": plain})
    assert legend(display) == [NOT_A_FORMULA, "plain"]
    first, second = display.ax_.lines
    assert_allclose(first.get_ydata(), genetic.loss_curve_)
    assert_allclose(second.get_ydata(), plain[-1].loss_curve_)
    CurveDisplay.from_estimator(genetic, curve="search", ax=display.ax_)
    lines = display.ax_.lines
    assert_allclose(lines[2].get_xydata().T, [[1, 2, 3], genetic.search_curve_])
    assert len({line.get_color() for line in lines}) == 3
    assert len({line.get_linestyle() for line in lines}) == 3
    with pytest.raises(ValueError, match="BPRegressor has no search curve"):
        CurveDisplay.from_estimator(plain, curve="search")
    with pytest.raises(NotFittedError):
        CurveDisplay.from_estimator(skhouse.BPRegressor())


def test_loss_weights(sales):
    model = skhouse.CNNRegressor(n_members=1, max_iter=3, random_state=0).fit(*sales)
    display = CurveDisplay.from_estimator(model, curve="loss_weights")
    assert legend(display) == ["MSE", "modified Dice"]
    assert_allclose([x.get_ydata() for x in display.ax_.lines], model.loss_weights_.T)


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_tuning_counts_the_trials_that_it_does_not_draw():
    grid = {"constant": [4, None, 2, 3, 1000, 1, 5, 6]}
    model, scoring = DummyRegressor(strategy="constant"), "neg_mean_absolute_error"
    with pytest.warns(FitFailedWarning):
        search = GridSearchCV(model, grid, cv=2, scoring=scoring).fit(
            [[0]] * 4, [0] * 4
        )
    display = CurveDisplay.from_search(search)
    assert_allclose(display.ax_.lines[0].get_ydata(), [-4, -4, -2, -2, -2, -1, -1, -1])
    assert_allclose(display.ax_.collections[0].get_offsets()[:, 0], [1, 3, 4, 6, 7, 8])
    assert display.note == "Trials not drawn: 1 failed, 1 far worse"


def test_tuning_rounds(sales):
    X, y = sales[0][["size", "rooms"]], sales[1]
    space = {"alpha": list(range(1, 200))}
    search = NarrowingSearchCV(
        Ridge(), space, n_iter=12, n_rounds=2, cv=2, random_state=0
    )
    display = CurveDisplay.from_estimator(search.fit(X, y), curve="tuning")
    assert legend(display) == ["best so far", "round 0", "round 1"]
    assert display.points["round 1"].index.tolist() == [11, 12]
    assert display.ax_.lines[0].get_ydata()[-1] == search.best_score_
    with pytest.raises(ValueError, match='pass curve="tuning"'):
        CurveDisplay.from_estimator(search)


def test_a_search_stands_for_its_best_model(sales):
    X, y = sales
    search = GridSearchCV(skhouse.BPRegressor(), {"max_iter": [2]}, cv=2).fit(X, y)
    display = GeneralizedWeightsDisplay.from_estimator(search, X, features="size")
    expected = generalized_weights(search.best_estimator_, X)
    assert_allclose(display.weights["size"], expected["size"])
    with pytest.raises(TypeError, match="BPRegressor has no comparables"):
        ComparablesDisplay.from_estimator(search, X[:1])
    search = GridSearchCV(Ridge(), {}, cv=2, refit=False).fit(X[["size"]], y)
    with pytest.raises(ValueError, match="refit=True"):
        NetworkDisplay.from_estimator(search)


def test_inputs_keep_their_names_inside_a_wrapper(sales):
    inner = make_pipeline(
        TableEncoder(), "passthrough", skhouse.BPRegressor(max_iter=2)
    )
    model = ScreenedRegressor(inner).fit(*sales)
    names = NetworkDisplay.from_estimator(model, max_units=1).feature_names
    assert names == list(model.regressor_[0].get_feature_names_out())


def test_a_weight_is_written_on_its_own_line():
    coefs = [np.array([[1.0, -2], [3, 4]]), np.array([[5.0], [-6]])]
    ax = NetworkDisplay(coefs, [np.array([7, 8]), np.array([9])], "ab").plot().ax_
    at = {text.get_text(): text.get_position() for text in ax.texts}
    assert len(at) == 9
    # -2 leads from the upper input to the lower hidden unit, whose bias is 8.
    x, y = at["-2.00"]
    assert (y, at["8.00"]) == (pytest.approx(0.75 - 0.5 * x), (1, 0.25))
    assert [line.get_linestyle() for line in ax.lines[:2]] == ["-", "--"]


def test_the_diagram_takes_the_best_start(economy):
    model, X = economy
    display = NetworkDisplay.from_estimator(model)
    display.figure_.canvas.draw()
    assert read(display.ax_.get_yticklabels()) == list(X)
    assert_allclose(display.coefs[0], model.coefs_[0][model.losses_.argmin()])
    with pytest.raises(ValueError, match="start must be from 0 to 1"):
        NetworkDisplay.from_estimator(model, start=2)
    with pytest.raises(ValueError, match="5 inputs, but there are 1"):
        NetworkDisplay.from_estimator(model, feature_names=["a"])
    with pytest.raises(TypeError, match="Ridge has no coefs_"):
        NetworkDisplay.from_estimator(Ridge().fit([[0], [1]], [0, 1]))


@pytest.mark.parametrize("steps", [[], [TableEncoder()]])
def test_a_wide_network_shows_its_strongest_inputs(sales, steps):
    model = make_pipeline(*steps, skhouse.BPRegressor(max_iter=2)).fit(*sales)
    names = (model[0] if steps else model[0].encoder_).get_feature_names_out()
    model[-1].coefs_[0][list(names).index("rooms")] = 100
    ax = NetworkDisplay.from_estimator(model, max_units=1).ax_
    assert read(ax.get_yticklabels()) == ["rooms"]
    assert read(ax.get_xticklabels())[0] == f"Inputs\n1 of {len(names)}"


def test_generalized_weights_stand_against_their_inputs(economy):
    model, X = economy
    display = GeneralizedWeightsDisplay.from_estimator(model, X)
    display.figure_.canvas.draw()
    assert read(ax.xaxis.label for ax in display.axes_) == list(X)
    assert len({ax.get_ylim() for ax in display.axes_}) == 1

    _, axes = plt.subplots(1, 2)
    GeneralizedWeightsDisplay.from_estimator(
        model, X, features=["stock_index", 0], kind="slope", ax=axes
    )
    slopes = generalized_weights(model, X, kind="slope")
    expected = np.column_stack([X["base_rate"], slopes["base_rate"]])
    assert_allclose(axes[1].collections[0].get_offsets(), expected)
    with pytest.raises(ValueError, match="1 Axes or 5, but is 2"):
        display.plot(axes)


def test_a_category_has_no_generalized_weight(sales):
    model = skhouse.BPRegressor(max_iter=2).fit(*sales)
    with pytest.raises(ValueError, match=r"\['type'\] are not"):
        GeneralizedWeightsDisplay.from_estimator(model, sales[0], features="type")


@pytest.mark.parametrize("zone", [None, "Europe/Madrid"])
def test_the_fan_opens_from_the_last_value(zone):
    y = make_macro(60, random_state=0).target
    if zone:
        y.index = pd.date_range("2005-01", periods=60, freq="MS", tz=zone)
    model = IndexForecaster().fit(None, y)
    display = IndexDisplay.from_estimator(model, confidence=0.8)
    assert legend(display) == ["Index", "Forecast", "80% interval"]
    history, forecast = display.ax_.lines
    assert_allclose(history.get_ydata(), y)
    assert_allclose(forecast.get_ydata(), [y.iloc[-1], *model.forecast(12)])
    assert forecast.get_xdata()[-1] == np.datetime64("2010-12-01")
    edge = display.ax_.collections[0].get_paths()[0].vertices[:, 1]
    assert set(edge) == {y.iloc[-1], *model.forecast_interval(12).to_numpy().ravel()}


def test_an_index_by_area():
    X, y = make_sales(1500, return_X_y=True, random_state=0)
    index = HedonicIndex(freq="Y", by="district").fit(X, y)
    display = IndexDisplay.from_estimator(index)
    assert legend(display) == ["Index", "12 areas"]
    assert_allclose(display.ax_.lines[0].get_ydata(), index.market_index_)
    area = index.index_.columns[3]
    one = IndexDisplay.from_estimator(index, areas=area)
    assert_allclose(one.ax_.lines[0].get_ydata(), index.index_[area])
    assert_allclose(one.bands[0.95]["upper"], index.interval()["upper"][area])
    # Another index on these axes shows through, and the key matches the stack.
    assert [band.get_alpha() for band in one.ax_.collections] == [0.16] * 3
    assert_allclose(
        [key.get_alpha() for key in one.ax_.patches], [0.16, 0.2944, 0.407296]
    )
    with pytest.raises(ValueError, match="areas must be among"):
        IndexDisplay.from_estimator(index, areas="Atlantis")
    with pytest.raises(ValueError, match="does not forecast"):
        IndexDisplay.from_estimator(index, horizon=3)


def test_a_home_and_its_comparables(sales):
    X, y = sales
    X = X.set_axis([f"{NOT_A_FORMULA}{i}" for i in X.index])
    model = skhouse.ComparablesRegressor(n_members=1, max_iter=5, random_state=0)
    model.fit(X[1:], y.to_numpy()[1:])
    display = ComparablesDisplay.from_estimator(model, X[:1], n=3, currency="$")
    table, (value,) = model.comparables(X[:1], 3), model.predict(X[:1])
    assert legend(display)[0] == f"Value ${round(value, -2):,.0f}"
    line, paid, adjusted = (line.get_xdata() for line in display.ax_.lines)
    assert_allclose(paid[:3], y.set_axis(X.index)[table["sale"][:3]])
    assert_allclose(np.exp(np.log(adjusted) @ table["weight"]), line[0])
    rows = read(display.ax_.get_yticklabels())
    assert rows[0].startswith(f"Sale {table['sale'].iloc[0]}, ")
    assert rows[0].endswith(f", {table['distance'].iloc[0]:.2g} km away")
    assert rows[3].endswith("more and the models")
    for homes in X[:2], X.iloc[0]:
        with pytest.raises(ValueError, match="table of one home"):
            ComparablesDisplay.from_estimator(model, homes)
