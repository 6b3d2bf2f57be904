"""The Madrid paper's agent, on tasks with a known answer."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.metrics import root_mean_squared_log_error as rmsle
from skorch import NeuralNet
from skorch.callbacks import EarlyStopping
from torch import nn

from skhouse.deep import BGRUCNNRegressor
from skhouse.deep._agent import PartRates
from skhouse.deep._net import Batches, TensorRows
from skhouse.plotting import FeatureDisplay

SIGNAL = ["c3", "c10", "c17"]


@pytest.fixture(scope="module")
def mostly_noise():
    """Of 24 columns 3 matter, and one of those only in a product."""
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(2000, 24))).add_prefix("c")
    worth = 0.3 * X["c3"] + 0.25 * np.sin(2 * X["c10"]) + 0.2 * X["c3"] * X["c17"]
    return X, np.exp(12 + worth + 0.1 * rng.normal(size=2000))


@pytest.fixture(scope="module")
def steered(mostly_noise):
    X, y = mostly_noise
    return BGRUCNNRegressor(n_members=1, random_state=0).fit(X[:1000], y[:1000])


def test_the_agent_finds_the_columns_that_matter(steered):
    weights = steered.factor_weights_
    assert weights[SIGNAL].min() > 1.5
    assert set(weights.nlargest(3).index) == set(SIGNAL)
    assert weights.drop(SIGNAL).mean() < 0.25


def test_the_agent_lowers_the_error_among_noise(steered, mostly_noise):
    X, y = mostly_noise
    plain = BGRUCNNRegressor(n_members=1, controller=None, random_state=0)
    plain.fit(X[:1000], y[:1000])
    errors = [rmsle(y[1000:], model.predict(X[1000:])) for model in (steered, plain)]
    assert errors[0] < 0.95 * errors[1]
    assert (plain.factor_weights_ == 1).all()
    assert not hasattr(plain, "feature_importances_")


@pytest.mark.parametrize("is_flag", [True, False])
def test_a_rare_strong_value_keeps_its_effect(mostly_noise, is_flag):
    X, y = mostly_noise
    is_rare = X.index % 200 == 0
    usual = 0.0 if is_flag else X.index % 2 * 1.0
    X = X[[*SIGNAL, "c0", "c1"]].assign(rare=np.where(is_rare, 5.0, usual))
    model = BGRUCNNRegressor(n_members=1, random_state=0)
    model.fit(X, y * np.where(is_rare, 1.6, 1))
    premium = model.predict(X.assign(rare=5.0)) / model.predict(X.assign(rare=0.0))
    assert np.median(premium) == pytest.approx(1.6, abs=0.2)
    assert model.factor_weights_["rare"] > 0.8


@pytest.mark.parametrize(
    "stopping", [{"callbacks": [EarlyStopping()]}, {"n_iter_no_change": 5}]
)
def test_the_emphasis_acts_before_an_early_stop(mostly_noise, stopping):
    X, y = mostly_noise
    model = BGRUCNNRegressor(n_members=1, random_state=0, **stopping)
    weights = model.fit(X[:600], y[:600]).factor_weights_
    assert weights["c3"] > 1.2
    assert weights.drop(SIGNAL).mean() < 0.8


def test_the_plot_says_what_the_weights_need(sales):
    model = BGRUCNNRegressor(8, loss="mse", n_members=1, max_iter=1).fit(*sales)
    with pytest.raises(TypeError, match="needs the agent"):
        FeatureDisplay.from_estimator(model)


def test_the_weights_are_drawn(steered):
    display = FeatureDisplay.from_estimator(steered, max_features=3)
    assert set(display.table.index) == set(SIGNAL)
    plt.close(display.figure_)


def test_the_history_has_the_parts_rates(steered):
    history = pd.DataFrame(steered.history_)
    assert_allclose(history["gru_rate_factor"] * history["cnn_rate_factor"], 1)
    assert history["gru_rate_factor"].between(0.5, 2).all()
    assert history["gru_rate_factor"].nunique() > 1


def test_each_column_has_one_weight(sales):
    X, y = sales
    X = X.assign(id=[f"sale {i}" for i in X.index], size=X["size"].mask(X.index < 9))
    model = BGRUCNNRegressor(8, n_members=1, max_iter=6, random_state=0).fit(X, y)
    weights = model.factor_weights_
    assert weights.index.tolist() == X.columns.tolist()
    assert weights["latitude"] == weights["longitude"] > 0
    assert weights["size"] > 1
    assert weights["id"] == 0


class TwoSlopes(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = (nn.Parameter(torch.zeros(1)) for _ in "ab")

    def forward(self, features, **_):
        return self.first * features[:, :1] + self.second * features[:, 1:]


@pytest.mark.parametrize(("slopes", "action"), [((1.0, 0.0), 2), ((0.0, 1.0), 0)])
def test_the_rate_goes_to_the_part_with_more_to_learn(slopes, action):
    features, target = torch.eye(2), torch.tensor(slopes)[:, None]
    X = {"features": features, "target": target, "weight": torch.ones(2, 1)}
    rates = PartRates(250, np.random.default_rng(0))
    module = TwoSlopes()
    NeuralNet(
        module,
        nn.MSELoss,
        optimizer__param_groups=[("first", {}), ("second", {})],
        lr=0.002,
        max_epochs=250,
        iterator_train=Batches,
        train_split=lambda rows: (rows, rows),
        iterator_valid=Batches,
        callbacks=[rates],
        verbose=0,
    ).fit(TensorRows(X, target), None)
    assert rates.controller.probabilities[action] > 0.6
    assert rates.controller.offset * (action - 1) > 0.5
