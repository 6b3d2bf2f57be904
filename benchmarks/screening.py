"""Spoil 3% of the training prices: how many are found, and what does that save?"""

import numpy as np
import pandas as pd

from benchmarks.running import make_model, print_table
from benchmarks.tasks import load_tasks, rmsle, task_parser
from skhouse.screening import SaleScreener, ScreenedRegressor

SHARE = 0.03
WAYS = ["1", "a third", "ten times"]


def spoil(y, seed):
    """Return the prices, and the way in which each was spoiled: -1 if in none."""
    prices, way = y.to_numpy(dtype=float), np.full(len(y), -1)
    rows = np.random.default_rng(seed).permutation(len(y))[: round(SHARE * len(y))]
    way[rows] = np.resize([0, 1, 2], len(rows))
    return np.choose(way + 1, [prices, 1, prices / 3, prices * 10]), way


def fences(y):
    """Tukey's rule on log price."""
    low, high = np.quantile(np.log(y), [0.25, 0.75])
    return np.abs(np.log(y) - (low + high) / 2) > 2 * (high - low)


def detection(task, seed):
    y, way = spoil(task.y_train, seed)
    screener = SaleScreener()
    marked, clean = screener.fit_predict(task.X_train, y) < 0, way < 0
    copies = screener.report_.query("reason == 'duplicate'")["position"]
    dearest = clean & (y >= np.quantile(y[clean], 0.99))
    shares = {"found": marked[~clean].mean()}
    shares |= {name: marked[way == k].mean() for k, name in enumerate(WAYS)}
    shares["others marked"] = marked[clean].mean()
    shares["as duplicates"] = len(copies) / clean.sum()
    shares["dearest 1% marked"] = marked[dearest].mean()
    marked = fences(y)
    shares["fences: found"] = marked[~clean].mean()
    shares["fences: others marked"] = marked[clean].mean()
    return 100 * pd.Series(shares)


def errors(task, name):
    row = {}
    for label, y in ("clean", task.y_train), ("spoiled", spoil(task.y_train, 0)[0]):
        models = {
            "": make_model(name),
            ", screened": ScreenedRegressor(make_model(name)),
        }
        for suffix, model in models.items():
            estimate = model.fit(task.X_train, y).predict(task.X_test)
            row[label + suffix] = rmsle(task.y_test, estimate)
    return row


def main():
    parser = task_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--model", help="also fit this one, with and without screening")
    arguments = parser.parse_args()
    found, fitted = {}, {}
    for task in load_tasks(arguments):
        runs = [detection(task, seed) for seed in range(arguments.seeds)]
        found[task.name] = pd.DataFrame(runs).mean()
        if arguments.model:
            fitted[task.name] = errors(task, arguments.model)
    print_table("Percent of the training sales", pd.DataFrame(found).T, digits=2)
    if fitted:
        print_table(
            f"Test RMSLE of {arguments.model}", pd.DataFrame(fitted).T, digits=4
        )


if __name__ == "__main__":
    main()
