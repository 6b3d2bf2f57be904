from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, DotProduct, Matern

from skhouse.comparables._gaussian_process import condition, fit_kernel
from skhouse.comparables._held_out import Trial, learn_shares
from skhouse.comparables._neighbours import Sites
from tests.comparables.markets import log_error, quick, register


def unplaced(n):
    nothing = np.empty((n, 0))
    return Sites(
        nothing, np.zeros((n, 1)), np.zeros(n), np.zeros(n), nothing, np.ones(n)
    )


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 4))
    y = np.sin(2 * X[:, 0]) + rng.uniform(-0.1, 0.1, 120)
    return X, y, fit_kernel(X, unplaced(120), y, 0, False, 40, rng)


def test_the_feature_that_matters_gets_the_shortest_scale(problem):
    scales = np.exp(problem[2].parameters["scales"])
    assert scales[0] > 5 * scales[1:].max()


def test_values_are_those_of_scikit_learns_process(problem):
    X, y, kernel = problem
    parameters = {"scales": np.zeros(4), "slopes": np.zeros(4), "noise": np.zeros(())}
    parameters |= {"variances": np.log([2, 0.25, 1, 1]), "rates": np.zeros(3)}
    kernel = replace(
        kernel, scores=0 * kernel.scores, gain=np.ones(4), parameters=parameters
    )
    process, _ = condition(kernel, X, unplaced(120), y, [])
    other = GaussianProcessRegressor(
        ConstantKernel(2) * Matern(3**0.5, nu=1.5) + DotProduct(0.5),
        alpha=1.001,
        optimizer=None,
    ).fit(X, y)
    assert_allclose(
        process.predict(X + 0.3, unplaced(120)), other.predict(X + 0.3), atol=1e-3
    )


def test_a_blind_value_is_that_of_a_process_without_the_homes_sales(problem):
    X, y, kernel = problem
    kernel = replace(kernel, parameters=kernel.parameters | {"noise": np.zeros(())})
    home = np.arange(120).clip(min=2)
    _, (blind,) = condition(kernel, X, unplaced(120), y, [home])
    others, _ = condition(kernel, X[3:], unplaced(117), y[3:], [])
    assert_allclose(blind[:3], others.predict(X[:3], unplaced(3)), atol=1e-8)


def test_a_wild_price_hardly_moves_the_process(problem):
    X, y, kernel = problem
    spoiled = y + 20 * (np.arange(120) == 0)
    process, _ = condition(kernel, X, unplaced(120), spoiled, [])
    assert process.predict(X[:1], unplaced(1))[0] == pytest.approx(y[0], abs=0.5)


@pytest.mark.parametrize(("n_sales", "share"), [(20_000, 0.8), (2, 0.5)])
def test_shares_go_by_inverse_variance_given_enough_sales(n_sales, share):
    errors = np.random.default_rng(0).normal(0, [[1], [2]], (2, n_sales))
    shares = learn_shares([Trial(None, None, None, errors)], np.array([0.5, 0.5]))
    assert_allclose(shares, [share, 1 - share], atol=0.06)


def test_relisted_homes_flatter_neither_the_fit_nor_the_intervals():
    X, y = register(1300, repeat_fraction=0)
    X, homes, prices = (
        X.drop(columns="parcel")[:300],
        X.drop(columns="parcel")[300:],
        y[300:],
    )
    again = X.assign(date=X["date"] + pd.Timedelta(days=60))
    asked = y[:300] * np.random.default_rng(0).lognormal(0, 0.01, 300)
    once = quick(max_iter=100, n_members=3).fit(X, y[:300])
    twice = clone(once).fit(pd.concat([X, again]), np.append(y[:300], asked))
    found = twice.appraise(homes)
    assert log_error(prices, found["value"]) < 1.15 * log_error(
        prices, once.predict(homes)
    )
    assert prices.between(found["low"], found["high"]).mean() > 0.82


def test_a_wild_cell_or_a_vanishing_weight_does_no_harm(problem, sales):
    X, y, kernel = problem
    process, _ = condition(kernel, X, unplaced(120), y, [])
    assert abs(process.predict(X[:1] * 1e6, unplaced(1))[0]) < 5
    weight = np.append(1e-60, np.ones(399))
    assert quick().fit(*sales, sample_weight=weight).score(*sales) > 0.9
