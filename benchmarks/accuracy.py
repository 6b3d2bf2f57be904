"""Error and time of any models on the wide and the small suite, side by side."""

import itertools
import sys

import pandas as pd

from benchmarks.running import geometric_mean, make_model, predict_and_time, print_table
from benchmarks.tasks import SUITES, load_tasks, median_miss, rmsle, task_parser


def measure(arguments):
    """Yield a row for each task, seed and model."""
    for task in load_tasks(arguments):
        for seed, name in itertools.product(arguments.seeds, arguments.models):
            estimate, seconds = predict_and_time(make_model(name, seed), task)
            row = {
                "task": task.name,
                "model": name,
                "RMSLE": rmsle(task.y_test, estimate),
                "median miss": median_miss(task.y_test, estimate),
                "seconds": seconds,
            }
            print(seed, *row.values(), sep=",", file=sys.stderr)
            yield row


def report(suite, means):
    """`means` has a row per task, and a column per measure and model."""
    for name, digits in ("RMSLE", 4), ("median miss", 4), ("seconds", 2):
        print_table(f"{name}, {suite} suite", means[name], digits)
    errors, misses = (
        means[name].div(means[name].iloc[:, 0], axis=0)
        for name in ("RMSLE", "median miss")
    )
    seconds = means["seconds"].sum()
    summary = {
        "RMSLE": geometric_mean(errors),
        "worst task": errors.max(),
        "median miss": geometric_mean(misses),
        "seconds": seconds,
        "time": seconds / seconds.iloc[0],
    }
    print_table(f"Relative to {seconds.index[0]}, {suite} suite", pd.DataFrame(summary))


def main():
    parser = task_parser(__doc__, SUITES)
    parser.add_argument(
        "--models",
        nargs="+",
        default=["catboost", "ComparablesRegressor", "BPRegressor"],
        help="peers, regressors, or pipe:Regressor; ratios are to the first",
    )
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = parser.parse_args()
    runs = pd.DataFrame(measure(arguments))
    means = runs.groupby(["task", "model"], sort=False).mean().unstack(sort=False)
    for suite, names in SUITES.items():
        if (is_in := means.index.isin(names)).any():
            report(suite, means[is_in])


if __name__ == "__main__":
    main()
