import tracemalloc

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import scale

from skhouse import shallow
from skhouse._dense._curvature import Curvature
from skhouse._dense._decay import WeightDecay
from skhouse._dense._network import ACTIVATIONS, Examples, Network, with_ones
from skhouse._dense._population import population_errors, solve_outputs
from skhouse._dense._solvers import adam, gradient_descent, levenberg_marquardt
from skhouse._utils._device import Backend
from skhouse.optimize._base import Search
from skhouse.preprocessing import TableEncoder
from skhouse.shallow import BPRegressor, GABPRegressor, SeagullBPRegressor

NETWORKS = [getattr(shallow, name) for name in shallow.__all__]
SEARCHED = [cls for cls in NETWORKS if cls is not BPRegressor]


def problem(sizes, activation="tanh", n=50, dtype=np.float32):
    rng = np.random.default_rng(0)
    network = Network(sizes, activation)
    X = rng.normal(size=(n, sizes[0]))
    target, weight = np.sin(X.sum(axis=1)), rng.uniform(0.5, 1.5, n)
    examples = Examples(with_ones(X, dtype), target.astype(dtype), weight.astype(dtype))
    return network, rng.uniform(-1, 1, network.n_weights).astype(dtype), examples


def output(network, weights, examples):
    return network.forward(network.layers(weights), examples.inputs)[-1][0]


def jacobian_by_differences(network, weights, examples):
    return (
        np.array(
            [
                output(network, weights + step, examples)
                - output(network, weights - step, examples)
                for step in 1e-6 * np.eye(len(weights))
            ]
        )
        / 2e-6
    )


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("sizes", [[3, 4, 1], [3, 4, 1, 2, 1]])
def test_derivatives_match_central_differences(sizes, activation):
    network, weights, examples = problem(sizes, activation, dtype=np.float64)
    network.block_rows = 7
    expected = jacobian_by_differences(network, weights, examples)
    axes = WeightDecay(network, examples, alpha=1).axes
    curvature = Curvature(network, weights, examples, examples.size, axes)
    assert_allclose(
        [curvature.times(unit) for unit in np.eye(len(weights))],
        (expected * examples.weight) @ expected.T,
        atol=1e-5,
    )
    residual = output(network, weights, examples) - examples.target
    error, gradient = network.error_and_gradient(weights, examples)
    assert error == pytest.approx(examples.weight @ residual**2)
    assert_allclose(gradient, expected @ (examples.weight * residual), atol=1e-6)


@pytest.mark.parametrize("activation", ["tanh", "logistic", "relu"])
def test_the_weights_run_in_scikit_learn_s_network(activation):
    X = np.random.default_rng(0).normal(size=(100, 3))
    y = np.sin(X.sum(axis=1))
    ours = BPRegressor((5, 4), activation=activation, encoder="passthrough").fit(X, y)
    theirs = MLPRegressor(hidden_layer_sizes=(5, 4), activation=activation).partial_fit(
        X, y
    )
    theirs.coefs_, theirs.intercepts_ = ours.coefs_, ours.intercepts_
    assert_allclose(ours.predict(X), y.mean() + y.std() * theirs.predict(X))


def test_a_levenberg_marquardt_step_solves_the_damped_equations(monkeypatch):
    monkeypatch.setattr("skhouse._dense._curvature._TOLERANCE", 0)
    network, weights, examples = problem([2, 3, 1], dtype=np.float64)
    J = jacobian_by_differences(network, weights, examples)
    residual = output(network, weights, examples) - examples.target
    decay = 0.5 * np.array([1, 1, 0] * 3 + [1, 1, 1, 0])
    system = (J * examples.weight) @ J.T + np.diag(decay + 10)
    pull = J @ (examples.weight * residual) + decay * weights
    step = next(levenberg_marquardt(network, weights, examples, alpha=0.5, damping=10))
    assert_allclose(step.weights, weights - np.linalg.solve(system, pull), atol=1e-5)


@pytest.mark.parametrize(
    ("solver", "theirs"),
    [(adam, torch.optim.Adam), (gradient_descent, torch.optim.SGD)],
)
def test_gradient_steps_match_torch(solver, theirs):
    network, weights, examples = problem([2, 3, 1])
    steps = solver(network, weights, examples, 0.0, 0.01, 50, np.random.default_rng(0))
    w = torch.tensor(weights, requires_grad=True)
    inputs, target, weight = map(torch.tensor, examples)
    optimizer = theirs([w], lr=0.01)
    for _ in range(5):
        optimizer.zero_grad()
        estimate = w[9:12] @ torch.tanh(w[:9].reshape(3, 3) @ inputs) + w[12]
        (weight * (estimate - target) ** 2 / 2).mean().backward()
        optimizer.step()
        assert_allclose(next(steps).weights, w.detach(), atol=1e-5)


@pytest.mark.parametrize("sizes", [[3, 4, 1], [3, 4, 5, 1]])
def test_a_population_scores_as_its_members_do(sizes):
    network, _, examples = problem(sizes, n=3000)
    candidates = np.random.default_rng(1).uniform(-1, 1, (6, network.n_weights))
    errors = population_errors(network, candidates, examples, np.full(6, np.inf))
    expected = [network.mean_squared_error(w, examples) for w in candidates]
    assert_allclose(errors, expected, rtol=1e-5)

    hidden_weights = candidates[:, : network.n_hidden_weights]
    solved = zip(
        hidden_weights, *solve_outputs(network, hidden_weights, examples), strict=True
    )
    for weights, error, last_layer in solved:
        hidden = network.forward(network.layers(weights), examples.inputs)[-1].T
        ridge = Ridge(1e-3 * examples.weight.sum()).fit(
            hidden, examples.target, examples.weight
        )
        assert_allclose(last_layer, [*ridge.coef_, ridge.intercept_], atol=1e-3)
        whole = np.append(weights, last_layer)
        assert error == pytest.approx(
            network.mean_squared_error(whole, examples), rel=1e-3
        )


def test_a_large_population_is_scored_in_little_memory(monkeypatch):
    monkeypatch.setattr("skhouse._dense._population._MAX_CELLS", 2**16)
    network, weights, examples = problem([2, 2, 1], n=1000)
    candidates = np.linspace(0, 1, 2000)[:, None] * weights
    tracemalloc.start()
    errors = population_errors(network, candidates, examples, np.full(2000, np.inf))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * 1000  # A quarter of what all the residuals would take.
    assert_allclose(
        errors[::333],
        [network.mean_squared_error(one, examples) for one in candidates[::333]],
        rtol=1e-5,
    )


def test_a_very_wide_layer_takes_few_rows_at_a_time():
    assert Network([9, 1, 10**7, 1], "tanh").block_rows == 1
    assert Network([9, 5000, 1], "tanh").block_rows == 64


@pytest.mark.parametrize("cls", SEARCHED)
def test_abandoning_hopeless_candidates_changes_nothing(cls, monkeypatch):
    X = np.random.default_rng(0).normal(size=(5000, 3))
    model = cls(4, solver=None, solve_output=False, n_generations=12, random_state=0)
    early = model.fit(X, X.sum(axis=1)).coefs_[0]
    monkeypatch.setattr(
        "skhouse.optimize._swarm.Swarm.loss_to_beat", Search.loss_to_beat
    )
    assert_array_equal(model.fit(X, X.sum(axis=1)).coefs_[0], early)


@pytest.mark.parametrize("cls", SEARCHED)
@pytest.mark.parametrize("solve_output", [True, False])
def test_a_pure_search_keeps_its_best_candidate(cls, solve_output):
    X = np.random.default_rng(0).normal(size=(200, 2))
    y = np.sin(X[:, 0]) + X[:, 1]
    model = cls((4, 3), solver=None, solve_output=solve_output, random_state=0)
    model.set_params(weight_bounds=(-0.7, 0.9), encoder="passthrough").fit(X, y)
    curve = np.array(model.search_curve_)
    assert (len(curve), model.n_iter_) == (30, 0)
    assert (np.diff(curve) <= 0).all()
    assert curve[-1] < curve[0]
    assert 1 - model.score(X, y) == pytest.approx(curve[-1], rel=1e-2)
    assert -0.7 <= model.coefs_[0].min() <= model.coefs_[0].max() <= 0.9


@pytest.mark.parametrize(
    ("solver", "score"), [("lm", 0.999), ("adam", 0.95), ("gd", 0.8)]
)
def test_each_solver_learns_a_curved_surface(solver, score):
    X = np.random.default_rng(0).uniform(-2, 2, (600, 2))
    y = X[:, 0] * X[:, 1]
    model = BPRegressor((12, 6), solver=solver, random_state=0).fit(X[:400], y[:400])
    assert model.score(X[400:], y[400:]) > score


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_three_layers_learn_with_any_activation(sales, activation):
    for seed in range(3):
        model = BPRegressor((8, 8, 8), activation=activation, random_state=seed)
        assert model.fit(*sales).loss_curve_[-1] < 0.15


@pytest.mark.parametrize("activation", ["tanh", "relu"])
@pytest.mark.parametrize(("sizes", "solver"), [((8,) * 6, "lm"), ((32,) * 6, "adam")])
def test_the_decay_does_not_crush_many_layers(sales, activation, sizes, solver):
    model = BPRegressor(
        sizes, activation=activation, solver=solver, max_iter=40, random_state=1
    )
    assert model.fit(*sales).score(*sales) > 0.8


def test_a_network_that_learns_nothing_of_a_plain_signal_says_so():
    X = np.random.default_rng(0).normal(size=(200, 2))
    model = BPRegressor(encoder="passthrough", random_state=0)
    with pytest.warns(ConvergenceWarning, match="nearly one price.* 100% "):
        model.fit(X + 1e6, X[:, 0])  # Every unit is saturated.


def test_a_wide_table_is_fitted_better_than_by_ridge():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 200))
    y = X[:, :10].sum(axis=1) + rng.normal(size=700)
    ours, ridge = (
        model.fit(X[:400], y[:400]).score(X[400:], y[400:])
        for model in (BPRegressor(random_state=0), Ridge(20))
    )
    assert ours > ridge + 0.03  # Ridge cannot fade out the 190 useless columns.


def test_learned_decay_keeps_noise_out():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(600, 10)), rng.normal(size=600)
    assert (
        BPRegressor(random_state=0).fit(X[:300], y[:300]).score(X[300:], y[300:]) > -0.1
    )


def test_early_stopping_restores_the_best_weights(sales):
    model = BPRegressor(30, alpha=0, n_iter_no_change=4, tol=0, random_state=0).fit(
        *sales
    )
    best, expected = np.argmin(model.validation_curve_) + 1, model.predict(sales[0])
    assert model.n_iter_ == best + 4
    assert_array_equal(
        model.set_params(max_iter=best).fit(*sales).predict(sales[0]), expected
    )


def test_large_networks_go_to_adam_and_absurd_ones_are_refused(sales):
    assert BPRegressor(20, max_iter=1).fit(*sales).solver_ == "lm"
    assert BPRegressor((50, 50), max_iter=1).fit(*sales).solver_ == "adam"
    for model, cause in [
        (BPRegressor((400, 400), solver="lm"), "at most 100,000"),
        (BPRegressor(2001, solver="lm"), "at most 2,000"),
        (BPRegressor((10**6, 10**6)), "at most 50,000,000"),
        (GABPRegressor(5000), "too much memory"),
        (GABPRegressor(population_size=10**9, solve_output=False), "exceeds the limit"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.fit(*sales)


@pytest.mark.parametrize(
    ("name", "value"),
    [("hidden_layer_sizes", sizes) for sizes in [(), (0,), (2.5,), [[1, 2]]]]
    + [("weight_bounds", pair) for pair in [(1, -1), (0, np.inf), (1,), ("a", "b")]]
    + [("device", "gpu")],
)
def test_a_malformed_parameter_is_named(sales, name, value):
    with pytest.raises(ValueError, match=name):
        GABPRegressor(**{name: value}).fit(*sales)


def test_divergence_is_an_error(sales):
    with pytest.raises(ValueError, match=r"diverged.*learning_rate"):
        BPRegressor(solver="gd", learning_rate=100).fit(*sales)


def test_unscaled_columns_are_learned_unless_they_would_overflow():
    rng = np.random.default_rng(0)
    X = rng.uniform([500, 1, 1900], [4000, 6, 2020], (2000, 3))
    y = 100 * X[:, 0] * (1 + X[:, 1] / 10)
    models = [BPRegressor(encoder="passthrough", random_state=s) for s in range(5)]
    assert np.median([model.fit(X, y).score(X, y) for model in models]) > 0.9
    with pytest.raises(ValueError, match="Scale the columns"):
        models[0].fit(1e20 * X, y)


OTHER_VALUES = {
    "hidden_layer_sizes": (3, 3),
    "activation": "relu",
    "solver": "gd",
    "alpha": 0.01,
    "max_iter": 2,
    "learning_rate": 0.1,
    "batch_size": 7,
    "validation_fraction": 0.3,
    "n_iter_no_change": 1,
    "tol": 10,
    "target_error": 0.5,
    "population_size": 7,
    "n_generations": 2,
    "weight_bounds": (-2, 2),
    "solve_output": False,
    "n_bits": 3,
    "crossover_rate": 0.1,
    "n_mate_candidates": 4,
    "mutation_rate": 0.5,
    "mutation_decay": 1,
    "inertia": (0.1, 0.1),
    "acceleration": 1,
    "variant": "lso",
    "adult_fraction": 0.6,
    "supervision_threshold": 0,
    "encoder": TableEncoder(coordinates=None),
    "log_target": False,
    "date": None,
    "random_state": 1,
}


@pytest.mark.parametrize("cls", NETWORKS)
def test_every_parameter_changes_the_result(cls, sales):
    X, y = sales
    base = {"max_iter": 12, "tol": 0.1, "random_state": 0}
    if cls in SEARCHED:
        base |= {"population_size": 10, "n_generations": 60}
    usual = cls(**base).fit(X, y).predict(X)
    for name in cls().get_params().keys() - {"device", "verbose", "monotonic_cst"}:
        changed = cls(**base | {name: OTHER_VALUES[name]}).fit(X, y).predict(X)
        assert not np.allclose(changed, usual), name


def test_a_step_size_that_cannot_apply_is_reported(sales):
    with pytest.warns(UserWarning, match="no use for learning_rate"):
        BPRegressor(solver="lm", learning_rate=0.1).fit(*sales)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(
    "model",
    [BPRegressor(solver=solver, max_iter=5) for solver in ("lm", "adam", "gd")]
    # One generation: later ones follow near-ties that rounding may settle either way.
    + [
        SeagullBPRegressor(solver=None, n_generations=1, solve_output=solved)
        for solved in (True, False)
    ],
)
def test_the_gpu_code_path_agrees_with_numpy(sales, monkeypatch, activation, model):
    model.set_params(hidden_layer_sizes=(5, 3), activation=activation, random_state=0)
    expected = model.fit(*sales).predict(sales[0])
    device = "cuda" if torch.cuda.is_available() else "cpu"
    monkeypatch.setattr(
        "skhouse.shallow._regressor.backend_for", lambda _: Backend(torch, device)
    )
    assert_allclose(model.fit(*sales).predict(sales[0]), expected, rtol=1e-3)


@pytest.mark.parametrize("solver", ["lm", "adam", "gd"])
def test_the_solver_stops_at_the_first_step_that_meets_the_target(sales, solver):
    model = BPRegressor(solver=solver, max_iter=30, random_state=0)
    curve = model.fit(*sales).loss_curve_
    assert min(curve[:3]) > curve[3]
    assert model.set_params(target_error=curve[3]).fit(*sales).loss_curve_ == curve[:4]
    assert model.set_params(target_error=0).fit(*sales).loss_curve_ == curve


@pytest.mark.parametrize("cls", SEARCHED)
def test_the_target_error_is_one_less_the_r2_and_ends_the_search(cls, sales):
    X, y = sales[0][["size", "rooms", "latitude"]].to_numpy(), sales[1]
    model = cls(solver=None, solve_output=False, log_target=False, random_state=0)
    curve = model.set_params(encoder="passthrough").fit(scale(X), y).search_curve_
    target = (curve[0] + curve[-1]) / 2
    model.set_params(target_error=target).fit(scale(X), y)
    assert model.search_curve_ == curve[: np.argmax(np.less(curve, target)) + 1]
    assert 1 - model.score(scale(X), y) == pytest.approx(model.search_curve_[-1], 1e-4)
