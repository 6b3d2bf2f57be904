"""Generalized weights."""

import numpy as np
import polars as pl
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

from skhouse import BPRegressor, DeepMLPRegressor
from skhouse.datasets import make_macro
from skhouse.inspection import generalized_weights
from skhouse.macro import MacroDNNRegressor, MacroSVRRegressor


def differences(predict, X, name):
    step = 1e-6 * X[name].std()
    up, down = (predict(X.assign(**{name: X[name] + s})) for s in (step, -step))
    return (up - down) / (2 * step)


@pytest.fixture(scope="module")
def economy():
    return make_macro(inertia=0, random_state=0)


@pytest.fixture(scope="module")
def network(economy):
    return MacroDNNRegressor(random_state=0).fit(economy.data, economy.target)


def test_one_softplus_unit_by_hand():
    model = MacroDNNRegressor(1, n_starts=1, random_state=0).fit([[0], [1]], [0, 1])
    model.coefs_ = [np.full((1, 1, 1), 2.0), np.full((1, 1, 1), 0.5)]
    model.intercepts_ = [np.zeros((1, 1))] * 2
    # p = ln(2) / 2 at 0, where the slope is 0.5; at 3, p is past 1.
    assert_allclose(generalized_weights(model, [[0]], kind="slope"), 0.5)
    assert_allclose(
        generalized_weights(model, [[0], [3]])["x0"], [2.207892, np.nan], 1e-6
    )


def test_both_kinds_match_finite_differences(network, economy):
    X, y = economy.data, economy.target
    slopes, weights = (
        generalized_weights(network, X, kind=k) for k in ("slope", "log_odds")
    )
    assert weights.index.equals(X.index)
    assert list(weights) == list(X)
    p = (network.predict(X) - y.min()) / np.ptp(y)
    divisor = np.where((p > 0) & (p < 1), p * (1 - p), np.nan)
    for name in X:
        slope = differences(network.predict, X, name)
        assert_allclose(slopes[name], slope, rtol=1e-5, atol=1e-8)
        assert_allclose(
            weights[name], slopes[name] * np.ptp(X[name]) / np.ptp(y) / divisor
        )


def test_each_start_has_its_own_weights(network, economy):
    X = economy.data
    slopes = generalized_weights(network, X, kind="slope", by_start=True)["cpi"]
    expected = differences(network.predict_starts, X, "cpi")[:, network.averaged_]
    assert_allclose(slopes.unstack("start"), expected, rtol=1e-5)


def test_the_known_effects_are_found(network, economy):
    slopes = generalized_weights(network, economy.data, kind="slope")
    found = slopes.div(economy.target, axis=0).median()
    spread = economy.data.std()
    assert_allclose(found * spread, economy.effects * spread, rtol=0.2, atol=0.002)


@pytest.mark.parametrize("log_target", [True, False])
def test_a_shallow_network_is_differentiated_through_its_scaling(sales, log_target):
    X, y = sales[0].drop(columns="longitude"), sales[1]
    model = BPRegressor((4, 3), max_iter=10, log_target=log_target, random_state=0)
    wild = X.assign(size=X["size"] * np.geomspace(0.05, 9, len(X)))
    slopes = generalized_weights(model.fit(X, y), wild, kind="slope")
    assert list(slopes) == ["size", "rooms", "year_built", "latitude"]
    for name in slopes:
        slope = differences(model.predict, wild, name)
        assert_allclose(slopes[name], slope, atol=1e-5 * abs(slope).max())
    weights = generalized_weights(model, wild).dropna()
    assert (weights * slopes.loc[weights.index] >= 0).all(axis=None)


def test_a_deep_network_matches_finite_differences_but_for_coordinates(sales):
    X, y = sales
    options = {"activation": "tanh", "dropout": 0.2, "input_noise": 0.1, "n_members": 3}
    model = DeepMLPRegressor(8, max_iter=3, random_state=0, **options).fit(X, y)
    X = X.assign(size=1.3 * X["size"])  # Some are then past the largest sale.
    with torch.no_grad():
        slopes = generalized_weights(model, X, kind="slope")
    assert list(slopes) == ["size", "rooms", "year_built"]
    for name in slopes:
        slope = differences(model.predict, X, name)
        assert_allclose(slopes[name], slope, atol=1e-5 * abs(slope).max())


def test_the_members_of_a_deep_network_average_to_its_slope(economy):
    X, y = economy.data / economy.data.max(), economy.target
    options = {"encoder": "passthrough", "log_target": False, "dropout": 0.2}
    model = DeepMLPRegressor(8, max_iter=3, n_members=3, random_state=0, **options)
    slopes = generalized_weights(model.fit(X, y), X, kind="slope", by_start=True)
    members = slopes["cpi"].unstack("start")
    assert list(members) == [0, 1, 2]
    assert members.std(axis=1).min() > 0
    assert_allclose(members.mean(axis=1), differences(model.predict, X, "cpi"), 1e-5)


def test_passthrough_gaps_dates_and_polars(economy):
    X, y = economy.data / economy.data.max(), economy.target
    model = BPRegressor(max_iter=5, encoder="passthrough", random_state=0).fit(X, y)
    slopes = generalized_weights(model, pl.DataFrame(X.to_dict("list")), kind="slope")
    assert_allclose(slopes["cpi"], differences(model.predict, X, "cpi"), rtol=1e-5)
    dated = X.reset_index()
    model = MacroDNNRegressor(n_starts=2, random_state=0).fit(dated, y)
    slopes = generalized_weights(model, dated.assign(cpi=np.nan), kind="slope")
    assert slopes.isna().all().to_dict() == {name: name == "cpi" for name in X}


def test_only_fitted_networks_are_taken(economy):
    with pytest.raises(NotFittedError):
        generalized_weights(MacroDNNRegressor(), economy.data)
    with pytest.raises(ValueError, match=r"'model' .*MacroDNNRegressor"):
        generalized_weights(MacroSVRRegressor(), economy.data)
