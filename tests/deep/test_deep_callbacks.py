"""skorch's callbacks on the deep regressors."""

import json
import pickle
import signal

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.callback import ProgressBar
from sklearn.exceptions import NotFittedError
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from skorch.callbacks import (
    BatchScoring,
    Callback,
    Checkpoint,
    EarlyStopping,
    EpochScoring,
    Freezer,
    GradientNormClipping,
    LRScheduler,
)

from skhouse.deep import BGRUCNNRegressor, CNNRegressor, DeepMLPRegressor, LossBalancer
from tests.monitoring import logged_r2, r2_monitor

SMALL = {"hidden_layer_sizes": 16, "n_members": 2, "max_iter": 4, "random_state": 0}
OVERFIT = {"max_iter": 100, "learning_rate": 0.02, "alpha": 0}
each_regressor = pytest.mark.parametrize(
    "cls", [DeepMLPRegressor, CNNRegressor, BGRUCNNRegressor]
)
X = np.random.default_rng(0).standard_normal((100, 6))
X, y = X[:, 1:], np.exp(12 + 0.3 * X[:, 0] + 0.3 * X[:, 1])


def small(*callbacks, cls=DeepMLPRegressor, **settings):
    return cls(callbacks=list(callbacks), **SMALL | settings)


def column(model, key):
    return [epoch[key] for epoch in model.history_]


class OnGradient(Callback):
    def __init__(self, action):
        self.action = action

    def on_grad_computed(self, net, named_parameters, **_):
        self.action(net)


def test_every_event_is_sent_in_skorchs_order():
    events = []
    names = [name for name in dir(Callback) if name.startswith("on_")]
    methods = {n: lambda *_, n=n, **__: events.append(n[3:]) for n in names}
    listener = type("Listener", (Callback,), methods)
    small(listener, max_iter=1, batch_size=45, validation_fraction=0.1).fit(X, y)
    step = ["batch_begin", "grad_computed", "batch_end"]
    epoch = ["epoch_begin", *step, *step, "batch_begin", "batch_end", "epoch_end"]
    assert events == ["train_begin", *epoch, "train_end"]


@each_regressor
def test_the_history_is_plain_data(cls):
    scoring = EpochScoring(lambda *_: np.float32(0.5), name="half")
    model = small(scoring, cls=cls).fit(X, y)
    assert json.loads(json.dumps(model.history_)) == model.history_
    assert column(model, "epoch") == [1, 2, 3, 4]
    assert column(model, "train_loss") == model.loss_curve_
    assert column(model, "valid_loss") == model.validation_curve_
    assert column(model, "half") == [0.5] * 4


@each_regressor
def test_early_stopping_stops_and_loads_the_best(cls):
    stopping = EarlyStopping(patience=3, threshold=0, load_best=True)
    model = small(stopping, cls=cls, **OVERFIT).fit(X, y)
    assert model.best_iter_ == np.argmin(model.validation_curve_) + 1
    assert model.n_iter_ == model.best_iter_ + 3
    built_in = small(cls=cls, n_iter_no_change=3, tol=0, **OVERFIT)
    assert_array_equal(model.predict(X), built_in.fit(X, y).predict(X))
    model.set_params(callbacks__EarlyStopping__load_best=False).fit(X, y)
    assert model.best_iter_ == model.n_iter_ == built_in.n_iter_
    assert not np.allclose(model.predict(X), built_in.predict(X))


def test_early_stopping_replaces_the_automatic_one():
    stopping = EarlyStopping(patience=25, threshold=0)
    model = small(stopping, validation_fraction=0.3, **OVERFIT).fit(X, y)
    assert model.n_iter_ == np.argmin(model.validation_curve_) + 1 + 25


@pytest.mark.parametrize(
    ("callback", "validates"),
    [
        (EarlyStopping(), True),
        (EarlyStopping("train_loss"), False),
        (EpochScoring("r2"), True),
        (BatchScoring("r2"), True),
        (EpochScoring("r2", on_train=True), False),
        (LRScheduler("ReduceLROnPlateau", monitor="valid_loss"), True),
        (GradientNormClipping(1), False),
    ],
)
@pytest.mark.parametrize("n_rows", [30, 100])
def test_reading_validation_rows_turns_them_on(callback, validates, n_rows):
    model = small(callback, max_iter=1).fit(X[:n_rows], y[:n_rows])
    assert ("valid_loss" in model.history_[0]) == validates


@each_regressor
def test_a_scheduler_replaces_ours(cls):
    scheduler = LRScheduler("StepLR", step_size=1, gamma=0.5)
    model = small(scheduler, cls=cls, learning_rate=0.08).fit(X, y)
    assert_allclose(column(model, "event_lr"), [0.08, 0.04, 0.02, 0.01])


def test_weights_decay_at_the_schedulers_rate():
    table = X * [1, 0, 1, 1, 1]  # Only decay moves the weights of a column of zeros.
    scheduler = LRScheduler("ExponentialLR", gamma=0.5, step_every="batch")
    model = small(scheduler, learning_rate=0.01, batch_size=50, max_iter=2)
    model.set_params(encoder="passthrough")
    kept, decayed = (
        model.set_params(alpha=alpha).fit(table, y).weights_["head.hidden.0.weight"]
        for alpha in (0, 5)
    )
    assert_allclose(decayed[..., 1] / kept[..., 1], np.exp(-0.05 * 1.875), rtol=1e-5)


@each_regressor
def test_a_checkpoint_saves_and_loads_the_best_epoch(cls, tmp_path):
    checkpoint = Checkpoint(dirname=tmp_path, f_pickle="net.pkl", load_best=True)
    model = small(checkpoint, cls=cls, **OVERFIT | {"max_iter": 15})
    model.fit(X, y)
    assert model.best_iter_ == np.argmin(model.validation_curve_) + 1 < model.n_iter_
    assert column(model, "event_cp") == column(model, "valid_loss_best")
    assert len(json.loads((tmp_path / "history.json").read_text())) == model.best_iter_
    saved = torch.load(tmp_path / "params.pt", weights_only=True)
    assert saved.keys() == model.weights_.keys()
    for name, weights in saved.items():
        assert_array_equal(weights, model.weights_[name])


def test_scores_are_of_prices(sales):
    # A fit's effects of categories are out of fold, and so unlike those of predict.
    X, y = sales[0][["size", "rooms", "date"]], sales[1]
    scoring = EpochScoring(mean_absolute_error, on_train=True)
    model = small(scoring, EpochScoring(None, False, on_train=True))
    last = model.fit(X, y).history_[-1]
    error = mean_absolute_error(y, model.predict(X))
    assert last["mean_absolute_error"] == pytest.approx(error, rel=1e-3)
    assert last["score"] == pytest.approx(model.score(X, y), abs=1e-3)


def test_clipping_bounds_each_steps_gradient():
    norms = []

    def measure(net):
        gradients = [weights.grad.flatten() for weights in net.module_.parameters()]
        norms.append(torch.cat(gradients).norm().item())

    small(GradientNormClipping(0.01), OnGradient(measure), batch_size=50).fit(X, y)
    assert_allclose(norms, [0.01] * 8, rtol=1e-3)


def test_frozen_weights_do_not_decay():
    first, later = (
        small(Freezer("head.hidden*"), max_iter=n).fit(X, y).weights_ for n in (1, 3)
    )
    assert_array_equal(first["head.hidden.0.weight"], later["head.hidden.0.weight"])


def test_a_grid_reaches_a_callback_and_changes_none():
    stopping = EarlyStopping(threshold=1)  # No epoch after the first is good enough.
    callbacks = [stopping, ("clip", GradientNormClipping(1))]
    before = pickle.dumps(callbacks)
    model = DeepMLPRegressor(callbacks=callbacks, **SMALL | {"max_iter": 9})
    search = GridSearchCV(
        Pipeline([("model", model)]),
        {
            "model__callbacks__EarlyStopping__patience": [1, 3],
            "model__callbacks__clip": [None],
        },
        scoring=lambda fitted, X, y: fitted[-1].n_iter_,
        cv=2,
    ).fit(X, y)
    assert_array_equal(search.cv_results_["mean_test_score"], [2, 4])
    model.fit(X, y).set_params(callbacks__clip__gradient_clip_value=7)
    assert model.get_params()["callbacks__clip__gradient_clip_value"] == 7
    assert pickle.dumps(callbacks) == before


def test_callbacks_of_one_class_are_numbered():
    model = small(EpochScoring("r2"), EarlyStopping, EpochScoring("max_error"))
    params = model.set_params(callbacks__EarlyStopping__patience=2).get_params()
    assert params["callbacks__EpochScoring_2__scoring"] == "max_error"
    assert params["callbacks__EarlyStopping__patience"] == 2


def test_scikit_learns_callbacks_work_beside_them():
    monitor = r2_monitor()
    model = small(EarlyStopping(patience=2, threshold=1))
    model.set_callbacks(monitor).fit(X, y)
    assert len(logged_r2(monitor)) >= model.n_iter_ == 3
    assert logged_r2(monitor).iloc[-1] == pytest.approx(model.score(X, y))


def test_ctrl_c_is_not_taken_for_early_stopping():
    ctrl_c = OnGradient(lambda _: signal.raise_signal(signal.SIGINT))
    model = small(EarlyStopping(), ctrl_c)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(X, y)
    finally:
        signal.signal(signal.SIGINT, previous)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_misused_callbacks_say_why():
    with pytest.raises(ValueError, match="EarlyStopping needs validation rows"):
        small(EarlyStopping(), validation_fraction=0).fit(X, y)
    with pytest.raises(TypeError, match="go to set_callbacks"):
        small(ProgressBar()).fit(X, y)
    with pytest.raises(ValueError, match="a name of its own"):
        small(("a", Callback()), ("a", Callback())).fit(X, y)
    with pytest.raises(ValueError, match="brings its own"):
        small(LossBalancer()).fit(X, y)
    with pytest.raises(ValueError, match=r"names no callback .* \['EarlyStopping'\]"):
        small(EarlyStopping()).set_params(callbacks__stop__patience=1)
    with pytest.raises(ValueError, match="Invalid parameter 'wait'"):
        small(EarlyStopping()).set_params(callbacks__EarlyStopping__wait=1)
