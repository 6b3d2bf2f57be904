"""The two macro models, and the synthetic economy."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression
from sklearn.svm import SVR

import skhouse.macro
from skhouse._core._preparation import Sales
from skhouse._core._reader import Homes
from skhouse._dense._network import Examples, Network, with_ones
from skhouse._dense._rprop import Rprop, errors_and_gradients
from skhouse.datasets import make_macro
from skhouse.macro import MacroDNNRegressor, MacroSVRRegressor
from skhouse.macro._regressor import sample_sales
from tests.monitoring import logged_r2, r2_monitor


@pytest.fixture
def economy():
    return make_macro(120, return_X_y=True, inertia=0, random_state=0)


@pytest.fixture(params=skhouse.macro.__all__)
def model(request):
    model = getattr(skhouse.macro, request.param)(random_state=0)
    return model.set_params(n_starts=3) if "DNN" in request.param else model


def test_the_economy_has_its_stated_effects():
    economy = make_macro(inertia=0, noise=0, random_state=0)
    fit = LinearRegression().fit(economy.data, np.log(economy.target))
    assert_allclose(fit.coef_, economy.effects, atol=1e-10)
    slow = make_macro(inertia=0.5, random_state=0)
    level, fair = np.log(slow.true_index), np.log(economy.target)
    assert_allclose(level[1:], ((level.shift() + fair) / 2)[1:])
    assert 0.001 < np.log(slow.target / slow.true_index).std() < 0.004


def test_rprop_steps_back_when_the_gradient_turns():
    solver, visited = Rprop(np.zeros(1)), []
    for _ in range(6):
        solver.move(solver.weights - 0.27)
        visited.append(solver.weights[0])
    assert_allclose(visited, [0.1, 0.2, 0.3, 0.2, 0.25, 0.31])


@pytest.mark.parametrize("activation", ["softplus", "tanh", "relu"])
@pytest.mark.parametrize("n", [9, 10_000])
def test_all_starts_at_once_match_one_at_a_time(activation, n):
    rng, network = np.random.default_rng(0), Network([4, 3, 2, 1], activation)
    examples = Examples(with_ones(rng.random((n, 4)), float), *rng.random((2, n)))
    weights = rng.normal(size=(5, network.n_weights))
    errors, gradients = errors_and_gradients(network, weights, examples)
    for start in range(5):
        error, gradient = network.error_and_gradient(weights[start], examples)
        assert errors[start] == pytest.approx(error)
        assert_allclose(gradients[start], gradient, atol=1e-12)


@pytest.mark.parametrize("activation", ["softplus", "tanh", "relu"])
def test_the_network_averages_the_starts_that_learned(economy, activation):
    X, y = economy
    model = MacroDNNRegressor(activation=activation, random_state=0).fit(X, y)
    assert [coef.shape for coef in model.coefs_] == [(10, 5, 3), (10, 3, 2), (10, 2, 1)]
    assert model.score(X, y) > 0.98
    starts = model.predict_starts(X)
    assert_allclose(starts[:, model.averaged_].mean(axis=1), model.predict(X))
    assert_allclose(
        ((starts.T - y.to_numpy()) ** 2).mean(1) / np.ptp(y) ** 2, model.losses_
    )
    dead = np.ptp(starts, axis=0) == 0
    assert dead.any() == (activation == "relu")
    assert not model.averaged_[dead].any()


def test_running_out_of_steps_warns_and_keeps_the_weights(economy):
    with pytest.warns(ConvergenceWarning, match="10 of 10 starts"):
        model = MacroDNNRegressor(max_iter=5, random_state=0).fit(*economy)
    assert model.n_iter_ == 5
    assert np.isfinite(model.predict(economy[0])).all()


def test_the_svr_standardises_as_r_does(economy):
    X, y = economy
    standard = (X - X.mean()) / X.std()
    peer = SVR(C=10, gamma=0.5).fit(standard, (y - y.mean()) / y.std())
    estimate = MacroSVRRegressor(C=10, gamma=0.5).fit(X, y).predict(X)
    assert_allclose((estimate - y.mean()) / y.std(), peer.predict(standard), atol=0.003)


def test_units_do_not_matter(model, economy):
    X, y = economy
    expected = model.fit(X, y).predict(X)
    estimate = model.fit(X * 50 - 3, 1000 * y + 5).predict(X * 50 - 3)
    assert_allclose((estimate - 5) / 1000, expected, rtol=0.003)


def test_a_date_is_no_driver(model, economy):
    X, y = economy
    dated = X.reset_index().assign(month=X.index.astype(str))
    expected = model.fit(dated, y).predict(dated)
    assert_array_equal(model.predict(dated.assign(month="2090-01")), expected)
    assert (model.date_, model.log_target_) == (None, False)
    with pytest.raises(ValueError, match="no driver"):
        model.fit(dated[["month"]], y)


def test_nothing_is_clipped():
    X = np.linspace(0, 1, 50)[:, None]
    model = MacroDNNRegressor(activation="relu", random_state=0).fit(X, 10 + X[:, 0])
    assert model.predict([[3]]) > 12


def test_tables_gaps_and_saving(model, economy):
    X, y = economy
    expected = model.fit(X, y).predict(X)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), expected)
    assert_allclose(model.predict(X[7:8]), expected[7])
    assert y.min() < model.predict(X[7:8].assign(cpi=np.nan)) < y.max()
    polars = pl.DataFrame(X.to_dict("list"))
    assert_array_equal(model.fit(polars, list(y)).predict(polars), expected)
    assert_allclose(model.fit(X, pd.Series(7.0, y.index)).predict(X), 7)
    with pytest.raises(ValueError, match="'cpi' holds infinity"):
        model.fit(X.assign(cpi=np.inf), y)


def test_progress_is_reported(model, economy, capsys):
    monitor = r2_monitor()
    model.set_params(verbose=1).set_callbacks(monitor).fit(*economy)
    assert "loss" in capsys.readouterr().out
    scores = logged_r2(monitor)
    assert np.isclose(scores, model.score(*economy)).sum() >= 2


@pytest.mark.parametrize("sizes", [(), (3, 0), (2.5,)])
def test_bad_layers_are_refused(economy, sizes):
    with pytest.raises(ValueError, match="positive whole numbers"):
        MacroDNNRegressor(sizes).fit(*economy)


@pytest.mark.parametrize(
    "options", [{"n_starts": 10**9}, {"hidden_layer_sizes": 10**9}]
)
def test_too_many_weights_are_refused(economy, options):
    with pytest.raises(ValueError, match="limit is 20,000,000"):
        MacroDNNRegressor(**options).fit(*economy)


def test_a_long_table_is_sampled_and_its_rule_recovered(model, monkeypatch):
    monkeypatch.setattr(f"{type(model).__module__}.MAX_ROWS", 1500)
    X = np.random.default_rng(0).random((30_000, 2))
    y = 100 + 30 * X[:, 0] + 20 * X[:, 1] ** 2
    order = np.argsort(y)  # The first rows alone would show only the low end.
    assert model.fit(X[order], y[order]).score(X, y) > 0.99
    if isinstance(model, MacroSVRRegressor):
        assert model.svr_.shape_fit_ == (1500, 2)


def test_a_sample_keeps_heavy_rows_and_their_share():
    weight = np.r_[10_000.0, np.ones(10_000)]
    rows = np.arange(len(weight), dtype=float)
    sales = Sales(Homes(rows[:, None], rows[:, None], None), rows, weight, *[None] * 3)
    sample = sample_sales(sales, 1000, np.random.default_rng(0))
    assert (len(sample.target), sample.target[0]) == (1000, 0)
    assert sample.weight[0] / sample.weight.sum() == pytest.approx(0.5, abs=0.03)


def test_the_svr_predicts_as_libsvm_does(economy):
    X, y = economy
    model = MacroSVRRegressor(gamma=0.5, epsilon=0.01).fit(X, y)
    new = X.sample(5000, replace=True, random_state=0) * 1.01
    new.iloc[0, 0] = 1e200
    standard = model.svr_.predict(((new - X.mean()) / X.std()).to_numpy())
    assert_allclose(model.predict(new), y.mean() + y.std() * standard, rtol=1e-9)
