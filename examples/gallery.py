"""Draw every figure of the gallery: python examples/gallery.py [FOLDER]"""

import argparse
import tempfile
import time
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import loguniform
from sklearn.metrics import PredictionErrorDisplay
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import skhouse
from skhouse.datasets import load_ames, make_macro, make_sales
from skhouse.feature_selection import rank_features
from skhouse.index import HedonicIndex, IndexForecaster
from skhouse.model_selection import NarrowingSearchCV, compare_models
from skhouse.plotting import (
    ComparablesDisplay,
    CurveDisplay,
    ExplanationDisplay,
    FeatureDisplay,
    GeneralizedWeightsDisplay,
    IndexDisplay,
    IntervalDisplay,
    NetworkDisplay,
    ValuationDisplay,
    format_money,
)
from skhouse.preprocessing import TableEncoder

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?", help="default: a new temporary folder")
folder = Path(parser.parse_args().folder or tempfile.mkdtemp(prefix="gallery-"))
folder.mkdir(parents=True, exist_ok=True)


def save(name):
    plt.savefig(folder / f"{name}.png", dpi=90)
    plt.close()


# Real sales, from Ames
X, y = load_ames(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
model = skhouse.BPRegressor(random_state=0).fit(X_train, y_train)
estimate = model.predict(X_test)

ValuationDisplay.from_predictions(y_test[:50], estimate[:50], currency="$")
save("prices")
ValuationDisplay.from_predictions(y_test, estimate, kind="errors")
save("errors")
ValuationDisplay.from_estimator(model, X_test, y_test, kind="map")
save("map")

ExplanationDisplay.from_estimator(model, X_test[:1], against=X_train, currency="$")
save("waterfall")
ExplanationDisplay.from_estimator(model, X_test[:100], against=X_train, currency="$")
save("effects")

_, ax = plt.subplots(figsize=(5.5, 4.5), layout="constrained")
PredictionErrorDisplay.from_predictions(
    y_test, estimate, kind="actual_vs_predicted", ax=ax, scatter_kwargs={"s": 8}
)
format_money(ax.xaxis, "$")
format_money(ax.yaxis, "$")
save("actual_vs_predicted")

rooms = X_test["Bedroom_AbvGr"].rename("Bedrooms")
IntervalDisplay.from_predictions(y_test, estimate, rooms, statistic="mdape")
save("error_by_group")
IntervalDisplay.from_predictions(y_test, estimate, currency="$")
save("ratio_by_band")
IntervalDisplay.from_predictions(
    y_test, estimate, X_test["Neighborhood"], statistic="cod"
)
save("dispersion_by_area")

FeatureDisplay.from_ranking(rank_features(X, np.log(y)))
save("ranking")

_, axes = plt.subplots(2, 2, figsize=(9, 6), layout="constrained")
homes = X.assign(Price=y).rename(columns={"Gr_Liv_Area": "Living area"})
homes["Year_Built"].plot.hist(
    bins=30, xlabel="Year built", ylabel="Sales", ax=axes[0, 0]
)
homes["Living area"].plot.hist(
    bins=30, xlabel="Living area", ylabel="Sales", ax=axes[0, 1]
)
homes.plot.hexbin(
    "Living area", "Price", gridsize=30, mincnt=1, cmap="viridis_r", ax=axes[1, 0]
)
format_money(axes[1, 0].yaxis, "$")
homes["Neighborhood"].value_counts()[9::-1].plot.barh(
    xlabel="Sales", ylabel="", ax=axes[1, 1]
)
save("pandas")

# A synthetic town
X, y = make_sales(1500, return_X_y=True, random_state=0)
X = X.drop(columns="parcel")
searched = {
    "Genetic algorithm": skhouse.GABPRegressor(random_state=0).fit(X, y),
    "Particle swarm": skhouse.PSOBPRegressor(random_state=0).fit(X, y),
    "Lion swarm": skhouse.LionSwarmBPRegressor(random_state=0).fit(X, y),
    "Seagull": skhouse.SeagullBPRegressor(random_state=0).fit(X, y),
}
CurveDisplay.from_estimator(searched, curve="search")
save("search")
plain = {"Random start": skhouse.BPRegressor(random_state=0).fit(X, y)}
CurveDisplay.from_estimator(searched | plain)
save("training")

cnn = skhouse.CNNRegressor(n_members=1, max_iter=30, random_state=0).fit(X, y)
CurveDisplay.from_estimator(cnn, curve="loss_weights")
save("loss_weights")

numbers = make_pipeline(TableEncoder(), StandardScaler()).fit_transform(
    X[:400], y[:400]
)
space = {"C": loguniform(0.01, 100), "gamma": loguniform(1e-4, 1)}
search = NarrowingSearchCV(SVR(), space, n_iter=45, cv=3, scoring="r2", random_state=0)
CurveDisplay.from_estimator(search.fit(numbers, np.log(y[:400])), curve="tuning")
save("tuning")

models = {
    "Back-propagation": skhouse.BPRegressor(random_state=0),
    "Genetic algorithm": skhouse.GABPRegressor(random_state=0),
    "Seagull": skhouse.SeagullBPRegressor(random_state=0),
    "No sale date": skhouse.BPRegressor(
        encoder=TableEncoder(kinds={"date": "ignored"}), random_state=0
    ),
}
IntervalDisplay.from_comparison(compare_models(models, X, y, cv=3, verbose=0))
save("comparison")

quick = {"n_members": 1, "max_iter": 15, "random_state": 0}
ablation = {
    f"{name}, {loss}": network(loss=loss, **quick)
    for name, network in [
        ("CNN", skhouse.CNNRegressor),
        ("B-GRU-CNN", skhouse.BGRUCNNRegressor),
    ]
    for loss in ("mse", "adaptive")
}
table = compare_models(ablation, X, y, cv=2, verbose=0)
_, (left, right) = plt.subplots(
    1, 2, figsize=(9, 2.6), sharey=True, layout="constrained"
)
IntervalDisplay.from_comparison(table, statistic="mae", currency="$", ax=left)
IntervalDisplay.from_comparison(table, statistic="r2", ax=right)
save("ablation")

valuer = skhouse.ComparablesRegressor(random_state=0).fit(X[:-1], y[:-1])
ComparablesDisplay.from_estimator(valuer, X[-1:], currency="$")
save("comparables")

# 100,000 sales, valued by a model that is not told where they are
X, y = make_sales(100_000, return_X_y=True, random_state=1)
unplaced = X[["size", "rooms", "year_built", "type", "date"]]
model = skhouse.BPRegressor(random_state=0).fit(unplaced[::50], y[::50])
estimate = model.predict(unplaced)
ValuationDisplay.from_predictions(y, estimate, currency="$")
save("prices_100000")
ValuationDisplay.from_predictions(y, estimate, kind="map", X=X)
save("map_100000")

IndexDisplay.from_estimator(HedonicIndex(freq="Q").fit(X[::100], y[::100]))
save("index")

months = X["date"].dt.to_period("M")
medians = y.groupby([months, X["district"]]).median().unstack()
_, ax = plt.subplots(figsize=(7, 3.6), layout="constrained")
medians.iloc[:, :2].plot(style=["-", "--"], xlabel="", ylabel="Median price", ax=ax)
format_money(ax.yaxis, "$")
save("two_areas")

seconds = {}
for count in range(20_000, 100_001, 20_000):
    started = time.process_time()
    model.predict(unplaced[:count])
    seconds[count] = time.process_time() - started
_, ax = plt.subplots(figsize=(5.5, 3.2), layout="constrained")
pd.Series(seconds).plot(
    marker="o", ylim=0, xlabel="Homes", ylabel="Processor seconds to predict", ax=ax
)
ax.set_xticks(list(seconds), [f"{count:,}" for count in seconds])
save("prediction_time")

# A synthetic economy
X, y = make_macro(return_X_y=True, random_state=0)
FeatureDisplay.from_correlations(X, y)
save("correlations")
network = skhouse.MacroDNNRegressor(random_state=0).fit(X, y)
NetworkDisplay.from_estimator(network)
save("network")
GeneralizedWeightsDisplay.from_estimator(network, X)
save("generalized_weights")
IndexDisplay.from_estimator(IndexForecaster().fit(X[-120:], y[-120:]), horizon=24)
save("forecast")

print(f"The figures are in {folder}")
