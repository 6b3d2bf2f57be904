"""Splits, searches and comparisons around a trivial model, and the figures."""

from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.stats import uniform
from sklearn import model_selection as peers
from sklearn.dummy import DummyRegressor
from sklearn.metrics import PredictionErrorDisplay

from benchmarks.sweep import Case, calling, on_numbers
from benchmarks.sweep.markets import FRAMES, NETWORK, SMALL
from skhouse import model_selection, plotting
from skhouse.inspection import generalized_weights

plt.switch_backend("Agg")

FOLDS = peers.KFold(5, shuffle=True, random_state=0)
MODEL = DummyRegressor()
ERRORS = [
    "neg_root_mean_squared_log_error",
    "neg_root_mean_squared_error",
    "neg_mean_absolute_error",
    "neg_mean_absolute_percentage_error",
    "r2",
]


def splitting(cv):
    return lambda X, y: lambda: list(cv.split(X))


def sorted_folds(X, y):
    order = X["date"].to_numpy().argsort()
    return [(order[a], order[b]) for a, b in peers.TimeSeriesSplit().split(order)]


def grid_folds(X, y):
    cells = X["latitude"] // 0.03 * 1e6 + X["longitude"] // 0.03
    return list(peers.GroupKFold().split(X, groups=cells))


def buffered_folds(X, y):
    km = X[["latitude", "longitude"]].to_numpy() * [111, 83]
    return [
        train[np.isinf(KDTree(km[test]).query(km[train], distance_upper_bound=0.5)[0])]
        for train, test in grid_folds(X, y)
    ]


def searching(search):
    model = DummyRegressor(strategy="constant")
    space = {"constant": uniform(1e5, 1e6)}
    return calling(search(model, space, n_iter=20, cv=3, random_state=0).fit)


def drawing(draw):
    """Time a figure up to its pixels; draw takes the table, prices and estimates."""

    def render(X, y, estimates):
        draw(X, y, estimates)
        plt.gcf().canvas.draw()
        plt.close("all")

    noise = partial(np.random.default_rng(0).lognormal, 0, 0.1)
    return lambda X, y: partial(render, X, y, np.asarray(y) * noise(len(y)))


def valuation(kind, X, y, estimates):
    place = (4, 5) if isinstance(X, np.ndarray) else "auto"
    plotting.ValuationDisplay.from_predictions(
        y, estimates, kind=kind, X=X, coordinates=place
    )


def prediction_errors(X, y, estimates):
    PredictionErrorDisplay.from_predictions(y, estimates, subsample=None)


def median_hexagons(X, y, estimates):
    errors = estimates / y - 1
    plt.hexbin(X["longitude"], X["latitude"], errors, 50, reduce_C_function=np.median)
    plt.colorbar()


def ratios_by_band(X, y, estimates):
    plotting.IntervalDisplay.from_predictions(y, estimates)


def boxes_by_band(X, y, estimates):
    ratios = (estimates / y).groupby(pd.qcut(y, 10))
    plt.boxplot([band for _, band in ratios], notch=True, showfliers=False)


def correlations(X, y, estimates):
    plotting.FeatureDisplay.from_correlations(X, y)


def heat_map(X, y, estimates):
    table = X.assign(price=y).corr(numeric_only=True)
    plt.imshow(table)
    for (row, column), value in np.ndenumerate(table):
        plt.text(column, row, f"{value:.2f}")


def scattered_weights(model, X):
    weights = generalized_weights(model, X)
    for name, ax in zip(weights, plt.subplots(2, 2)[1].flat, strict=True):
        ax.scatter(X[name], weights[name], 8)


def weights_by(draw):
    def prepare(X, y):
        model = NETWORK.fit(X[:SMALL], y[:SMALL])
        return drawing(lambda X, y, estimates: draw(model, X))(X, y)

    return on_numbers(prepare)


CASES = [
    Case(
        "SaleDateSplit",
        splitting(model_selection.SaleDateSplit()),
        "a sort and TimeSeriesSplit",
        calling(sorted_folds),
        FRAMES,
    ),
    Case(
        "SpatialBlockSplit",
        splitting(model_selection.SpatialBlockSplit()),
        "a grid and GroupKFold",
        calling(grid_folds),
        FRAMES,
    ),
    Case(
        "SpatialBlockSplit, buffered",
        splitting(model_selection.SpatialBlockSplit(buffer=0.5)),
        "the same and KDTree",
        calling(buffered_folds),
        FRAMES,
    ),
    Case(
        "out_of_fold",
        calling(partial(model_selection.out_of_fold, MODEL)),
        "cross_val_predict",
        calling(partial(peers.cross_val_predict, MODEL, cv=FOLDS)),
    ),
    Case(
        "compare_models",
        calling(partial(model_selection.compare_models, [MODEL], verbose=0)),
        "cross_validate",
        calling(partial(peers.cross_validate, MODEL, cv=FOLDS, scoring=ERRORS)),
    ),
    Case(
        "NarrowingSearchCV",
        searching(model_selection.NarrowingSearchCV),
        "RandomizedSearchCV",
        searching(peers.RandomizedSearchCV),
    ),
    *(
        Case(
            f"ValuationDisplay, {kind}",
            drawing(partial(valuation, kind)),
            "PredictionErrorDisplay",
            drawing(prediction_errors),
        )
        for kind in ("prices", "errors")
    ),
    Case(
        "ValuationDisplay, map",
        drawing(partial(valuation, "map")),
        "hexbin",
        drawing(median_hexagons),
    ),
    Case(
        "IntervalDisplay",
        drawing(ratios_by_band),
        "boxplot",
        drawing(boxes_by_band),
    ),
    Case(
        "FeatureDisplay",
        drawing(correlations),
        "corr and imshow",
        drawing(heat_map),
    ),
    Case(
        "GeneralizedWeightsDisplay",
        weights_by(plotting.GeneralizedWeightsDisplay.from_estimator),
        "scatter",
        weights_by(scattered_weights),
    ),
]
