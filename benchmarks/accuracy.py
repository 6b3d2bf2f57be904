"""Error and time of any models on the twelve tasks, side by side."""

import sys

import pandas as pd

from benchmarks.running import (
    SHALLOW,
    error_and_time,
    geometric_mean,
    make_model,
    print_table,
)
from benchmarks.tasks import load_tasks, task_parser


def main():
    parser = task_parser(__doc__)
    parser.add_argument(
        "--models",
        nargs="+",
        default=["catboost", "mlp", *SHALLOW],
        help="peers, regressors, or pipe:Regressor; ratios are to the first",
    )
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    errors, seconds = pd.DataFrame(), pd.DataFrame()
    for task in load_tasks(arguments):
        for name in arguments.models:
            error, taken = error_and_time(make_model(name, arguments.seed), task)
            errors.loc[task.name, name], seconds.loc[task.name, name] = error, taken
            print(f"{task.name} {name}: {error:.4f}, {taken:.2f} s", file=sys.stderr)

    print_table("RMSLE", errors, digits=4)
    print_table("Seconds to fit and predict", seconds, digits=2)
    ratios = errors.div(errors.iloc[:, 0], axis=0)
    summary = {
        "error, geometric mean": geometric_mean(ratios),
        "error, worst task": ratios.max(),
        "seconds": seconds.sum(),
        "time": seconds.sum() / seconds.sum().iloc[0],
    }
    print_table(f"Relative to {arguments.models[0]}", pd.DataFrame(summary))


if __name__ == "__main__":
    main()
