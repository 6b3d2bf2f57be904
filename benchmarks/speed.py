"""Time the regressors through each interface, on synthetic tables of several shapes."""

import argparse
import subprocess
import sys

import pandas as pd
import polars as pl
from joblib.externals.loky import get_reusable_executor
from sklearn.model_selection import GridSearchCV

from benchmarks.memory import cost, in_new_process
from benchmarks.running import SHALLOW, make_model, print_table, seconds
from benchmarks.sweep import market, widened, with_streets
from benchmarks.tasks import rmsle

PEERS = ["catboost", "histogram_boosting"]
MODELS = [
    "BPRegressor",
    "LionSwarmBPRegressor",
    "DeepMLPRegressor",
    "CNNRegressor",
    "BGRUCNNRegressor",
    "ComparablesRegressor",
]


def fit_and_score(name, X, y):
    model, cut = make_model(name), len(X) - 1000
    taken = seconds(lambda: model.fit(X[:cut], y[:cut]))
    return f"{taken:.2f} ({rmsle(y[cut:], model.predict(X[cut:])):.3f})"


def fit(names):
    X, y = market(101_000)
    tables = {
        "300 rows": (X[:1300], y[:1300]),
        "30,000 rows": (X[:31_000], y[:31_000]),
        "100,000 rows, 50,000 streets": (with_streets(X), y),
        "3,000 rows, 209 columns": (widened(X[:4000]), y[:4000]),
    }
    names = [*PEERS, *names]
    for name in names:
        make_model(name).fit(X[:50], y[:50])  # Pays for the imports.
    found = {
        label: {name: fit_and_score(name, *table) for name in names}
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
        label: {name: one_row_ms(make_model(name), table, y) for name in names}
        for label, table in frames.items()
    }
    found["pipeline"] = {
        name: one_row_ms(make_model(f"pipe:{name}"), X, y) for name in names
    }
    print_table("Milliseconds for one row", pd.DataFrame(found), digits=1)


def cost_of_a_million(name):
    X, y = market(1_000_000)
    model = make_model(name).fit(X[:6000], y[:6000])
    return cost(lambda: model.predict(X))


def million(names):
    costs = [in_new_process(cost_of_a_million, name) for name in names]
    table = pd.DataFrame(costs, names, ["MB above the table", "seconds"])
    print_table("Predicting a million rows", table, digits=1)


def grid_seconds(name, n_jobs, n_sales):
    X, y = market(2 * n_sales)
    model = make_model(f"pipe:{name}").fit(X[:50], y[:50])  # Pays for the imports.
    grid = {f"{name.lower()}__random_state": [0, 1]}
    search = GridSearchCV(model, grid, cv=2, n_jobs=n_jobs, refit=False)
    taken = seconds(lambda: search.fit(X, y))
    get_reusable_executor().shutdown()  # The next search must start its own workers.
    return taken


def parallel(names):
    found = {}
    for name in names:
        n_sales = 200_000 if name in SHALLOW else 30_000  # For a fit of over a second.
        found[f"{name}, {n_sales:,} sales"] = {
            f"n_jobs={n}": grid_seconds(name, n, n_sales) for n in (1, 2)
        }
    print_table("Seconds for four fits in GridSearchCV", pd.DataFrame(found).T, 1)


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
