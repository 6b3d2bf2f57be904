"""Compare the R2 of fits on plain prices with those on scaled ones."""

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import r2_score
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler

import skhouse
from benchmarks.running import print_table
from benchmarks.tasks import load_tasks, task_parser


def scalers(prices):
    # In a fold of prices that were scaled beforehand, the sale at 0 may be absent.
    low, width = 0.99 * prices.min(), np.ptp(prices) + 0.02 * prices.min()
    return {
        "plain": FunctionTransformer(),
        "min-max": MinMaxScaler(),
        "min-max, no zero": FunctionTransformer(
            lambda y: (y - low) / width, lambda y: low + y * width, check_inverse=False
        ),
        "standard": StandardScaler(),
    }


def score(name, scaler, task):
    regressor = getattr(skhouse, name)(random_state=0)
    model = TransformedTargetRegressor(regressor, transformer=scaler)
    model.fit(task.X_train, task.y_train)
    return r2_score(task.y_test, model.predict(task.X_test))


if __name__ == "__main__":
    parser = task_parser(__doc__)
    models = ["BPRegressor", "DeepMLPRegressor", "ComparablesRegressor"]
    parser.add_argument("--models", nargs="+", default=models)
    arguments = parser.parse_args()
    rows = {
        f"{task.name}, {name}": {
            how: score(name, scaler, task)
            for how, scaler in scalers(task.y_train).items()
        }
        for task in load_tasks(arguments)
        for name in arguments.models
    }
    print_table("R2 by the target's scaling", pd.DataFrame(rows).T, digits=3)
