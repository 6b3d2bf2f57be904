"""The searches without refinement, beside MetaPerceptron's."""

import time

import numpy as np
import pandas as pd

from benchmarks.peers import metaperceptron
from benchmarks.running import error_and_time, make_model, print_table
from benchmarks.tasks import load_tasks, task_parser


def seconds_per_generation(make, X, y, generations):
    """Time a long search less a short one, so that setting up does not count."""
    taken = []
    for count in 2, 2, 2 + generations:  # The first run warms up.
        start = time.perf_counter()
        make(count).fit(X, y)
        taken.append(time.perf_counter() - start)
    return (taken[2] - taken[1]) / generations


def time_generations():
    rng, table = np.random.default_rng(0), pd.DataFrame()
    for n_rows, generations in (400, 100), (72_000, 20):
        X = rng.random((n_rows, 7))
        y = np.sin(X @ rng.normal(size=7)) + 0.1 * rng.normal(size=n_rows)
        for name, search in metaperceptron.SEARCHES.items():
            model = make_model(name).set_params(
                hidden_layer_sizes=20,
                solver=None,
                solve_output=False,
                weight_bounds=(-1, 1),
                encoder="passthrough",
            )
            ours, theirs = (
                1000 * seconds_per_generation(make, X, y, generations)
                for make in (
                    lambda count, model=model: model.set_params(n_generations=count),
                    lambda count, search=search: metaperceptron.network(search, count),
                )
            )
            row = f"{name}, {n_rows:,} rows"
            table.loc[row, ["skhouse", "MetaPerceptron", "speed-up"]] = (
                ours,
                theirs,
                theirs / ours,
            )
    print_table("Milliseconds per generation: 7-20-1, 50 candidates", table, digits=2)


def compare_searches(arguments):
    errors, seconds = pd.DataFrame(), pd.DataFrame()
    for task in load_tasks(arguments):
        for short, name in ("GA", "GABPRegressor"), ("seagull", "SeagullBPRegressor"):
            models = {
                short: make_model(name).set_params(solver=None),
                f"{short}, all weights": make_model(name).set_params(
                    solver=None, solve_output=False
                ),
                f"their {short}": metaperceptron.make(
                    search=metaperceptron.SEARCHES[name]
                ),
            }
            for label, model in models.items():
                errors.loc[task.name, label], seconds.loc[task.name, label] = (
                    error_and_time(model, task)
                )
    print_table("RMSLE of the search alone", errors)
    seconds.loc["total"] = seconds.sum()
    print_table("Seconds", seconds, digits=2)


if __name__ == "__main__":
    arguments = task_parser(__doc__).parse_args()
    time_generations()
    compare_searches(arguments)
