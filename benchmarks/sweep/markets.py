"""The indices, the macro models and their weights."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import BaggingRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from benchmarks.index import dense_design, dense_index
from benchmarks.sweep import NUMBERS, Case, applying, calling, on_numbers
from skhouse import MacroDNNRegressor, MacroSVRRegressor
from skhouse.index import HedonicIndex, RepeatSalesIndex, TimeAdjustedRegressor
from skhouse.inspection import generalized_weights
from skhouse.macro._regressor import MAX_ROWS

FRAMES = "pandas", "polars"  # An array of numbers holds no dates.
SMALL = 300  # Rows to fit on, where only the rows to predict grow.


def fit_of(model):
    return calling(model.fit)


def predict_of(model):
    return applying(lambda: model, known=SMALL)


def dummies_index(X, y):
    """Regress on dense dummies, with no robust weights and no effect of place."""
    table = X.assign(date=X["date"].dt.to_period("M").astype("category"))
    design = sm.add_constant(pd.get_dummies(table, drop_first=True, dtype=float))
    with warnings.catch_warnings(action="ignore"):
        return sm.OLS(np.log(y), design).fit().bse


def pairs_index(X, y):
    with warnings.catch_warnings(action="ignore"):  # Few pairs leave it singular.
        return dense_index(*dense_design(X.assign(price=y)))


def pairs_indices(X, y):
    areas = X.groupby("district")["parcel"]
    resold = [homes.index for _, homes in areas if homes.duplicated().sum() > 1]
    return [pairs_index(X.loc[rows], y[rows]) for rows in resold]


def adjusting(X, y):
    return partial(RepeatSalesIndex().fit(X, y).adjust, y, X["date"])


def looking_up(X, y):
    index = RepeatSalesIndex().fit(X, y).index_
    return lambda: y * index.iloc[-1] / X["date"].dt.to_period("M").map(index)


class MedianAdjusted:
    """Restate prices by the month's median, whatever homes were sold in it."""

    def fit(self, X, y):
        months = X["date"].dt.to_period("M")
        self.levels = y.groupby(months).median()
        self.model = DummyRegressor().fit(X, y / months.map(self.levels))
        return self

    def predict(self, X):
        return self.model.predict(X) * X["date"].dt.to_period("M").map(self.levels)


class Scaled:
    """A model on standardised drivers and index, and on as many rows as ours takes."""

    def __init__(self, model):
        self.model = make_pipeline(StandardScaler(), model)

    def fit(self, X, y):
        with warnings.catch_warnings(action="ignore"):
            return self.model.fit(X[:MAX_ROWS], (y[:MAX_ROWS] - y.mean()) / y.std())


def weighing(X, y):
    return partial(generalized_weights, NETWORK.fit(X[:SMALL], y[:SMALL]), X)


def differencing(X, y):
    model = NETWORK.fit(X[:SMALL], y[:SMALL])
    nudges = [{name: X[name] + 1e-6} for name in NUMBERS[:4]]  # Not the coordinates.
    return lambda: [model.predict(X.assign(**nudge)) for nudge in [{}, *nudges]]


ADJUSTED = TimeAdjustedRegressor(DummyRegressor())
NETWORK = MacroDNNRegressor(random_state=0)
TEN_NETWORKS = BaggingRegressor(
    MLPRegressor(
        hidden_layer_sizes=(3, 2), activation="tanh", solver="lbfgs", max_iter=1000
    ),
    bootstrap=False,
    random_state=0,
)
MACRO = [
    (NETWORK, "ten MLPRegressors", Scaled(TEN_NETWORKS)),
    (MacroSVRRegressor(random_state=0), "SVR", Scaled(SVR(C=100, gamma=0.1 / 6))),
]
STAGES = {"fit": fit_of, "predict": predict_of}

CASES = [
    Case(
        "HedonicIndex.fit",
        fit_of(HedonicIndex()),
        "statsmodels OLS",
        calling(dummies_index),
        FRAMES,
    ),
    Case(
        "RepeatSalesIndex.fit",
        fit_of(RepeatSalesIndex()),
        "statsmodels OLS",
        calling(pairs_index),
        FRAMES,
    ),
    Case(
        "RepeatSalesIndex.fit, by district",
        fit_of(RepeatSalesIndex(by="district")),
        "an OLS each",
        calling(pairs_indices),
        FRAMES,
    ),
    Case("adjust of an index", adjusting, "pandas map", looking_up, FRAMES),
    *(
        Case(
            f"TimeAdjustedRegressor.{name}",
            stage(ADJUSTED),
            "monthly medians in pandas",
            stage(MedianAdjusted()),
            FRAMES,
        )
        for name, stage in STAGES.items()
    ),
    *(
        Case(
            f"{type(ours).__name__}.{name}",
            on_numbers(stage(ours)),
            peer_name,
            on_numbers(stage(peer)),
        )
        for ours, peer_name, peer in MACRO
        for name, stage in STAGES.items()
    ),
    Case(
        "generalized_weights",
        on_numbers(weighing),
        "finite differences",
        on_numbers(differencing),
    ),
]
