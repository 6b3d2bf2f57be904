"""The deep regressors, beyond what every regressor must do."""

import pickle
import signal
import weakref

import numpy as np
import pytest
import sklearn
import torch
from joblib import Parallel, delayed
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from skorch.callbacks import Callback, EpochScoring
from torch.backends import cudnn

from skhouse.deep import BGRUCNNRegressor, CNNRegressor, DeepMLPRegressor
from skhouse.deep._member_layers import ACTIVATIONS
from skhouse.inspection import generalized_weights

SMALL = {"hidden_layer_sizes": 16, "n_members": 1, "max_iter": 3, "random_state": 0}
PLAIN = {"n_frequencies": 0, "linear_skip": False, "loss": "mse", "alpha": 0}
RAW = {"encoder": "passthrough", "log_target": False}


@pytest.fixture(params=[DeepMLPRegressor, CNNRegressor, BGRUCNNRegressor])
def model(request):
    return request.param(**SMALL)


def small(regressor=DeepMLPRegressor, **settings):
    return regressor(**SMALL | settings)


def numbers(n_rows, n_columns=3, noise=0.0):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns))
    return X, X[:, 0] + noise * rng.standard_normal(n_rows)


# Networks


def test_the_helsinki_network_has_the_papers_size():
    model = small(hidden_layer_sizes=(900, 150, 700, 550, 950, 950), **PLAIN)
    model.set_params(n_members="auto", max_iter=1).fit(*numbers(5, 42))
    assert model.n_parameters_ == 2_092_951


def test_a_plain_network_predicts_by_its_weights():
    X, y = numbers(100)
    model = small(**PLAIN, **RAW).fit(X, y)
    w1, b1, w2, b2 = (weights[0] for weights in model.weights_.values())
    output = w2 @ np.maximum(w1 @ X.T + b1, 0) + b2
    assert_allclose(model.predict(X), y.mean() + y.std() * output[0])


def test_what_no_line_can_fit_is_learned(model):
    X, _ = numbers(1500)
    y = X[:, 0] * X[:, 1] + np.abs(X[:, 2])
    model.set_params(hidden_layer_sizes=32, max_iter=8, alpha=0.01)
    assert model.fit(X[:1200], y[:1200]).score(X[1200:], y[1200:]) > 0.8


def test_each_column_is_one_token(sales):
    X, y = sales
    X = X.assign(size=X["size"].mask(X.index < 9))
    model = small(BGRUCNNRegressor, max_iter=1).fit(X, y)
    assert "size_missing" in model.encoder_.get_feature_names_out()
    # The coordinates' joint effect is the one more.
    assert model.weights_["tokens.bias"].shape[2] == X.shape[1] + 1


@pytest.mark.parametrize(
    "setting",
    [
        *({"activation": name} for name in ACTIVATIONS if name != "relu"),
        {"solver": "sgd"},
        {"solver": "rmsprop"},
        {"beta_1": 0.5},
        {"beta_2": 0.999},
        {"loss": "mae"},
        {"loss": "adaptive"},
        {"dropout": 0.1},
        {"input_noise": 0.1},
        {"schedule": "constant", "learning_rate": 0.01},
        {"hidden_layer_sizes": np.array([9, 5, 7]), "batch_size": np.int64(16)},
    ],
    ids=str,
)
def test_each_setting_has_an_effect_and_trains(setting):
    X, y = numbers(200)
    default, model = small(max_iter=6).fit(X, y), small(max_iter=6, **setting).fit(X, y)
    assert model.score(X, y) > 0.8
    assert not np.allclose(model.predict(X), default.predict(X))


def test_each_loss_finds_its_own_centre():
    y = np.repeat([0.0, 10.0], [150, 50]) + np.linspace(0, 0.01, 200)
    X = np.zeros((200, 1))
    # Balanced, the adaptive loss minimises MSE * Dice: on the scale of 0 to 1 that is
    # ((p - 0.25)**2 + 0.1875)**2 / (p**2 + 0.25), which is least at p = 0.341.
    for loss, centre in ("mse", 2.5), ("adaptive", 3.41), ("mae", 0):
        model = small(loss=loss, controller=None, max_iter=20, batch_size=100, **RAW)
        assert model.fit(X, y).predict(X[:1]) == pytest.approx(centre, abs=0.3)


# Training


def test_epochs_batches_and_decay_follow_the_tables_size():
    few, many = (small(max_iter="auto").fit(*numbers(n, 1)) for n in (100, 2500))
    assert (few.batch_size_, many.batch_size_) == (20, 100)
    assert few.n_iter_ > many.n_iter_
    assert few.alpha_ == pytest.approx(25 * many.alpha_)


def test_muon_is_automatic_for_layers_of_middling_width():
    fits = [
        small(hidden_layer_sizes=sizes, max_iter=1).fit(*numbers(n_rows))
        for sizes, n_rows in [((64, 32), 500), (16, 500), ((64, 128), 500), (64, 499)]
    ]
    assert [fit.solver_ for fit in fits] == ["muon", "adam", "adam", "adam"]


def test_adams_betas_reach_the_optimiser():
    seen = []
    look = EpochScoring(lambda net, *_: seen.append(net.optimizer_.defaults) or 0)
    small(beta_1=0.8, beta_2=0.999, callbacks=[look]).fit(*numbers(60))
    assert seen[0]["betas"] == (0.8, 0.999)


def test_three_distinct_sales_are_learned_under_automatic_settings():
    X, y = np.tile([[1], [2], [3]], (200, 1)), np.tile([100, 200, 400], 200)
    assert_allclose(DeepMLPRegressor(random_state=0).fit(X, y).predict(X), y, rtol=0.05)


@pytest.mark.parametrize("solver", ["adam", "rmsprop", "sgd"])
def test_weights_decay_alike_under_every_solver(solver):
    # The weights of an all-zero column get no gradient, so only decay moves them.
    X, y = numbers(100)
    X[:, 1] = 0
    model = small(solver=solver, learning_rate=0.01, batch_size=25, **PLAIN, **RAW)
    kept, decayed = (
        model.set_params(alpha=alpha).fit(X, y).weights_["head.hidden.0.weight"][..., 1]
        for alpha in (0, 5)
    )
    # One cycle's mean rate is half its peak, over twelve steps.
    assert_allclose(decayed / kept, np.exp(-5 * 0.005 * 12), rtol=0.005)


def test_early_stopping_restores_the_best_epoch():
    X, y = numbers(100, 10, noise=1)
    model = small(max_iter=200, n_iter_no_change=4, learning_rate=0.01, alpha=0, tol=0)
    model.fit(X, y)
    assert model.best_iter_ == np.argmin(model.validation_curve_) + 1
    assert model.n_iter_ == model.best_iter_ + 4 == len(model.loss_curve_)
    shorter = clone(model).set_params(max_iter=model.best_iter_, n_iter_no_change=None)
    shorter.set_params(validation_fraction=0.1, schedule="constant").fit(X, y)
    assert_array_equal(model.predict(X), shorter.predict(X))


def test_a_validation_share_alone_turns_early_stopping_on():
    X, y = numbers(60, 10, noise=2)
    model = small(max_iter="auto", validation_fraction=0.3, alpha=0, tol=0).fit(X, y)
    assert model.n_iter_ == model.best_iter_ + 20
    assert small().fit(X, y).validation_curve_ == []


@pytest.mark.parametrize("network", [CNNRegressor, BGRUCNNRegressor])
def test_the_history_of_the_loss_weights(network):
    X, y = numbers(100, noise=0.3)
    alike = {"validation_fraction": 0.1, "n_iter_no_change": None, "max_iter": 6}
    steered, equal, plain = (
        small(network, **alike, **setting).fit(X, y).loss_weights_
        for setting in ({}, {"controller": None}, {"loss": "mse"})
    )
    assert_array_equal(plain, [[1, 0]] * 6)
    assert_array_equal(steered[0], [1, 1])
    assert_allclose(steered.prod(axis=1), np.ones(6))
    # Both runs see the same errors, near enough; the rest is the controller's steps.
    quarters = 4 * np.log(steered[:, 0] / equal[:, 0])
    assert_allclose(quarters, quarters.round(), atol=0.1)
    assert quarters.round().any()


def test_one_grid_search_gives_the_ablation(sales):
    grid = {"loss": ["mse", "adaptive"], "controller": [None, "reinforce"]}
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(small(CNNRegressor), grid, cv=2, error_score="raise")
        scores = search.fit(*sales).cv_results_["mean_test_score"]
    assert scores[0] == scores[2]  # MSE has no use for a controller.
    assert len(set(scores)) == 3


# Bad input


def test_a_nan_loss_names_its_cause(model):
    X, y = numbers(100)
    with pytest.raises(ValueError, match=r"NaN: learning_rate=1e\+12 is probably too"):
        clone(model).set_params(solver="sgd", learning_rate=1e12, alpha=0).fit(X, y)
    with pytest.raises(ValueError, match=r"diverged .* unscaled columns"):
        model.set_params(**RAW).fit(X * 1e60, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_a_last_step_that_diverges_is_caught():
    model = small(max_iter=1, batch_size=100, learning_rate=1e9, alpha=0)
    with pytest.raises(ValueError, match="diverged in epoch 1"):
        model.fit(*numbers(100))


def test_a_network_that_blew_up_without_overflow_is_refused(model):
    X, y = numbers(100)
    with pytest.raises(ValueError, match=r"far worse than one price .* unscaled"):
        model.set_params(**RAW).fit(X * 1e4, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_a_network_that_learned_nothing_is_kept(model):
    X, y = numbers(100)
    y[0] = 1e6
    assert abs(model.set_params(learning_rate=1e-9, **RAW).fit(X, y).score(X, y)) < 0.5


def test_overflow_in_predict_gives_no_nan_price():
    X, y = numbers(100)
    with pytest.raises(ValueError, match="overflows on 2 rows"):
        small(**RAW).fit(X, y).predict(np.full((2, 3), 1.7e308))


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "batch_size", "n_epochs"),
    [(65, 3, 32, 12), (60, 3, 1, 1), (60, 1, 8, 6)],
)
def test_odd_shapes_work(model, n_rows, n_columns, batch_size, n_epochs):
    X, y = numbers(n_rows, n_columns)
    model.set_params(batch_size=batch_size, max_iter=n_epochs, alpha=0)
    assert model.fit(X, y).score(X, y) > 0.7


def test_five_hundred_columns_work(model):
    X, y = numbers(60, 500)
    model.set_params(batch_size=30, max_iter=12, alpha=0).fit(X, y)
    assert model.score(X, y) > 0.3


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"hidden_layer_sizes": ()}, "hidden_layer_sizes must hold one or more"),
        ({"hidden_layer_sizes": (8, 0.5)}, "positive whole numbers"),
        ({"hidden_layer_sizes": (10**6, 10**6)}, "pass the limit"),
        ({"kernel_sizes": (3, -1)}, "kernel_sizes must hold"),
        ({"validation_fraction": 0}, "rewarded on validation rows"),
        ({"device": "gpu"}, "device must be"),
    ],
)
def test_bad_settings_are_refused(setting, message):
    with pytest.raises(ValueError, match=message):
        small(BGRUCNNRegressor, **setting).fit(*numbers(100))


@pytest.mark.parametrize(
    ("cls", "setting"),
    [
        (DeepMLPRegressor, {"hidden_layer_sizes": 10**6}),
        (DeepMLPRegressor, {"hidden_layer_sizes": 10**20}),
        (DeepMLPRegressor, {"n_members": 10**5}),
        (DeepMLPRegressor, {"n_frequencies": 10**6}),
        (CNNRegressor, {"kernel_size": 10**5}),
        (BGRUCNNRegressor, {"kernel_sizes": 10**6}),
        (BGRUCNNRegressor, {"n_filters": 10**5}),
    ],
)
def test_a_batch_too_large_for_memory_is_refused(cls, setting):
    with pytest.raises(ValueError, match=r"pass the limit.* Lower batch_size"):
        small(cls, batch_size=2000, **setting).fit(*numbers(2000))


def test_a_wide_network_takes_fewer_rows_at_a_time(monkeypatch):
    X, y = numbers(400)
    row = 3 * (2 + 3 * 4) + 2 * 16  # Three features with four sines, and 16 units.
    monkeypatch.setattr("skhouse.deep._regressor._MAX_BATCH_CELLS", 20 * row)
    model = small().fit(X, y)
    assert model.batch_size_ == 20
    expected, sizes = model.predict(X[:25]), []
    monkeypatch.setattr("skhouse.deep._regressor._SCORED_CELLS", 9 * row)
    with torch.nn.modules.module.register_module_forward_pre_hook(
        lambda module, given: sizes.append(max(given[0].shape[::2]))
    ):
        assert_allclose(model.predict(X[:25]), expected)
    assert max(sizes) == 10


def test_predict_keeps_no_block_s_output():
    X, y = numbers(1000)
    model, outputs, n_kept = small().fit(X, y), [], []

    def count(module, given, output):
        if isinstance(module, model._module):
            n_kept.append(sum(earlier() is not None for earlier in outputs))
            outputs.append(weakref.ref(output))

    with torch.nn.modules.module.register_module_forward_hook(count):
        model.predict(X)
    assert n_kept == [0, 0, 0, 0]


def test_a_missing_gpu_is_named_before_the_table_is_read(model, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(ValueError, match="needs a GPU"):
        model.set_params(device="cuda").fit([[np.inf], [1.0]], [1, 2])


def test_ctrl_c_inside_a_step_interrupts(model, monkeypatch):
    monkeypatch.setitem(
        ACTIVATIONS, "relu", lambda _: signal.raise_signal(signal.SIGINT)
    )
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(*numbers(100))
    finally:
        signal.signal(signal.SIGINT, previous)


def test_parallel_fits_agree_and_write_no_files(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = numbers(100)
    model.set_params(dropout=0.1, input_noise=0.1, n_iter_no_change=2)
    fits = Parallel(2, prefer="threads")(delayed(clone(model).fit)(X, y) for _ in "ab")
    expected = model.fit(X, y).predict(X)
    for fitted in fits:
        assert_allclose(fitted.predict(X), expected, atol=1e-4)
    assert not list(tmp_path.iterdir())


def test_the_callers_torch_settings_do_not_matter(model):
    X, y = numbers(100)
    expected = clone(model).fit(X, y).predict(X)
    with torch.no_grad():
        assert_array_equal(model.fit(X, y).predict(X), expected)
    with torch.inference_mode():
        assert_array_equal(model.fit(X, y).predict(X), expected)


def test_the_callers_default_device_does_not_matter(model):
    X, y = numbers(100)
    expected = clone(model.set_params(solver="rmsprop")).fit(X, y).predict(X)
    torch.set_default_device("meta")  # It stands in for a GPU.
    try:
        assert_array_equal(model.fit(X, y).predict(X), expected)
        if isinstance(model, DeepMLPRegressor):
            assert np.isfinite(generalized_weights(model, X).to_numpy()).any()
        assert torch.empty(1).is_meta
    finally:
        torch.set_default_device(None)


def test_cudnn_is_deterministic_until_the_last_of_two_fits_ends(monkeypatch):
    monkeypatch.setattr(cudnn, "benchmark", True)
    X, y = numbers(100)
    seen = []

    class FitAnother(Callback):
        def on_epoch_end(self, net, **_):
            small(CNNRegressor, max_iter=1).fit(X, y)
            seen.append((cudnn.deterministic, cudnn.benchmark))

    small(CNNRegressor, max_iter=1, callbacks=[FitAnother()]).fit(X, y)
    assert seen == [(True, False)]
    assert (cudnn.deterministic, cudnn.benchmark) == (False, True)


def test_a_saved_model_needs_neither_its_device_nor_its_settings(model):
    X, y = numbers(100)
    expected = model.fit(X, y).predict(X)
    model.set_params(device="cuda", hidden_layer_sizes=3, activation="tanh")
    saved = pickle.dumps(model)
    assert b"torch" not in saved
    assert_array_equal(pickle.loads(saved).predict(X), expected)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_fit_repeats_and_is_as_good_as_the_cpus(model, sales):
    X, y = sales
    on_cpu = (
        model.set_params(max_iter=15, n_members=3, dropout=0.1).fit(X, y).score(X, y)
    )
    model.set_params(device="cuda")
    assert_array_equal(model.fit(X, y).predict(X), model.fit(X, y).predict(X))
    assert model.score(X, y) == pytest.approx(on_cpu, abs=0.03)


def test_a_wide_table_of_noise_is_not_learned_by_heart():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 500))
    y = np.exp(12 + 0.3 * X[:, 0] - 0.2 * X[:, 1] + 0.05 * rng.normal(size=800))
    model = DeepMLPRegressor(n_members=1, random_state=0).fit(X[:400], y[:400])
    assert np.log(model.predict(X[400:]) / y[400:]).std() < np.log(y).std() / 3
