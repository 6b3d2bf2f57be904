"""Time the regressors through each interface, on tables that nothing was tuned to."""

import argparse
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import GridSearchCV

from benchmarks.memory import cost, in_new_process
from benchmarks.peers import on_encoded_table
from benchmarks.running import make_model, print_table, seconds
from benchmarks.tasks import rmsle
from skhouse.datasets import make_sales

BASELINE = "histogram boosting"
MODELS = [
    "BPRegressor",
    "LionSwarmBPRegressor",
    "DeepMLPRegressor",
    "CNNRegressor",
    "BGRUCNNRegressor",
    "ComparablesRegressor",
]


def build(name):
    if name == BASELINE:
        return on_encoded_table(HistGradientBoostingRegressor(random_state=0), 100)
    return make_model(name)


def market(n_sales):
    return make_sales(
        n_sales, return_X_y=True, n_districts=60, growth=0.07, random_state=7
    )


def with_streets(X):
    streets = np.random.default_rng(0).integers(50_000, size=len(X))
    return X.assign(street=pd.Series(streets).map("S{}".format))


def widened(X):
    noise = np.random.default_rng(0).normal(size=(len(X), 200))
    return X.join(pd.DataFrame(noise).add_prefix("extra "))


def fit_and_score(name, X, y):
    model, cut = build(name), len(X) - 1000
    taken = seconds(lambda: model.fit(X[:cut], y[:cut]))
    return f"{taken:.2f} ({rmsle(y[cut:], model.predict(X[cut:])):.3f})"


def fit(names):
    tables = {f"{n:,} rows": market(n + 1000) for n in (300, 30_000, 300_000)}
    X, y = market(101_000)
    tables["100,000 rows, 50,000 streets"] = with_streets(X), y
    tables["3,000 rows, 209 columns"] = widened(X[:4000]), y[:4000]
    for name in names:
        build(name).fit(X[:50], y[:50])  # Pays for the imports.
    found = {
        label: {name: fit_and_score(name, *table) for name in [BASELINE, *names]}
        for label, table in tables.items()
    }
    print_table("Seconds to fit (and RMSLE; the noise is 0.1)", pd.DataFrame(found))


def one_row_ms(model, X, y):
    model.fit(X, y)
    row = X[:1]
    return 1000 * seconds(lambda: model.predict(row), repeats=20)


def predict(names):
    X, y = market(1000)
    frames = {
        "pandas": X,
        "polars": pl.DataFrame(X.to_dict("list")),
        "NumPy": X.select_dtypes("number").to_numpy(),
    }
    found = {
        label: {name: one_row_ms(build(name), table, y) for name in names}
        for label, table in frames.items()
    }
    found["pipeline"] = {
        name: one_row_ms(build(f"pipe:{name}"), X, y) for name in names
    }
    print_table("Milliseconds for one row", pd.DataFrame(found), digits=1)


def cost_of_a_million(name):
    X, y = market(1_000_000)
    model = build(name).fit(X[:6000], y[:6000])
    return cost(lambda: model.predict(X))


def million(names):
    costs = [in_new_process(cost_of_a_million, name) for name in names]
    table = pd.DataFrame(costs, names, ["MB above the table", "seconds"])
    print_table("Predicting a million rows", table, digits=1)


def grid_seconds(name, n_jobs, X, y):
    grid = {f"{name.lower()}__random_state": [0, 1]}
    search = GridSearchCV(build(f"pipe:{name}"), grid, cv=2, n_jobs=n_jobs, refit=False)
    return seconds(lambda: search.fit(X, y))


def parallel(names):
    X, y = market(60_000)
    found = {
        name: {f"n_jobs={n}": grid_seconds(name, n, X, y) for n in (1, 2)}
        for name in names
    }
    print_table(
        "Seconds for four fits in GridSearchCV", pd.DataFrame(found).T, digits=1
    )


def imports(names):
    lines = ["import sklearn.ensemble", "import skhouse", "import skhouse.metrics"]
    lines += [f"from skhouse import {name}" for name in names]
    taken = {
        line: seconds(
            lambda line=line: subprocess.run([sys.executable, "-c", line], check=True)
        )
        for line in lines
    }
    print_table(
        "Seconds to start Python and import", pd.DataFrame({"seconds": taken}), 2
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (fit, predict, million, parallel, imports)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--models", nargs="+", default=MODELS)
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments.models)
