"""Build models by name, run them on a task and print the results."""

import importlib
import time
import timeit
from functools import partial

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import skhouse
from skhouse.preprocessing import TableEncoder

SHALLOW = [
    "BPRegressor",
    "GABPRegressor",
    "PSOBPRegressor",
    "LionSwarmBPRegressor",
    "SeagullBPRegressor",
]


def make_model(name, seed=0):
    """Return a peer (catboost), one of ours, or ours piped (pipe:BPRegressor)."""
    if name.startswith("pipe:"):
        return make_pipeline(TableEncoder(), MinMaxScaler(), make_model(name[5:], seed))
    if name in skhouse.__all__:
        return getattr(skhouse, name)(random_state=seed)
    return importlib.import_module(f"benchmarks.peers.{name}").make(random_state=seed)


def predict_and_time(model, task, rest=0.1):
    """Return the test estimates, and the seconds that fit and predict took together."""
    time.sleep(rest)  # The last model's idle threads spin for a while.
    start = time.perf_counter()
    estimate = model.fit(task.X_train, task.y_train).predict(task.X_test)
    return estimate, time.perf_counter() - start


def seconds(action, *arguments, repeats=1):
    """Return the shortest time that `action` takes."""
    return min(timeit.repeat(partial(action, *arguments), number=1, repeat=repeats))


def geometric_mean(ratios):
    return np.exp(np.log(ratios).mean())


def print_table(title, frame, digits=3):
    """Print a frame as a Markdown table."""
    rows = [[frame.index.name or "", *frame.columns], ["---"] * (frame.shape[1] + 1)]
    for label, *cells in frame.itertuples():
        rows.append(
            [label, *(f"{c:.{digits}f}" if isinstance(c, float) else c for c in cells)]
        )
    print(f"\n{title}\n")
    print(
        "\n".join("| " + " | ".join(map(str, row)) + " |" for row in rows), flush=True
    )
