"""Does a searched start beat a random one in the same time, and SLSO beat LSO?"""

import time

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.running import SHALLOW, error_and_time, make_model, print_table
from benchmarks.tasks import load_tasks, task_parser


class Deadline:
    """A callback that stops a fit once it has run for some seconds."""

    def __init__(self, seconds):
        self.seconds = seconds

    def setup(self, estimator, context):
        self.end = time.perf_counter() + self.seconds

    def on_fit_task_end(self, estimator, context):
        return time.perf_counter() > self.end

    def on_fit_task_begin(self, estimator, context):
        pass

    teardown = on_fit_task_begin


def errors_of_one_seed(task, seed):
    errors, seconds = {}, {}
    for name in SHALLOW:
        errors[name], seconds[name] = error_and_time(
            make_model(name, seed), task, rest=0
        )
    lion = make_model("LionSwarmBPRegressor", seed)
    for label, options in {
        "LSO": {"variant": "lso"},
        "LSO alone": {"variant": "lso", "solver": None},
        "SLSO alone": {"variant": "slso", "solver": None},
    }.items():
        errors[label], _ = error_and_time(lion.set_params(**options), task, rest=0)
    # The deadline starts after the table is encoded, so it errs in the random start's
    # favour by those few hundredths of a second.
    plain = make_model("BPRegressor", seed).set_params(max_iter=1000, tol=0)
    plain.set_callbacks(Deadline(np.mean([seconds[name] for name in SHALLOW[1:]])))
    errors["BP, equal time"], _ = error_and_time(plain, task, rest=0)
    return errors


def main():
    parser = task_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    pairs = [(name, "BP, equal time") for name in SHALLOW[1:]]
    pairs += [("LionSwarmBPRegressor", "LSO"), ("SLSO alone", "LSO alone")]
    table = pd.DataFrame(dtype=str)
    for task in load_tasks(arguments):
        errors = pd.DataFrame(
            errors_of_one_seed(task, s) for s in range(arguments.seeds)
        )
        for ours, other in pairs:
            change = 100 * np.log(errors[ours] / errors[other])
            margin = stats.t.ppf(0.975, len(change) - 1) * change.sem()
            table.loc[f"{ours} against {other}", task.name] = (
                f"{change.mean():+.1f} ± {margin:.1f}"
            )
    print_table("Change in RMSLE, percent, with its 95% interval", table)


if __name__ == "__main__":
    main()
