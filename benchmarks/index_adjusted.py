"""A regressor with and without TimeAdjustedRegressor, on the tasks split in time."""

import pandas as pd

from benchmarks.running import make_model, print_table
from benchmarks.tasks import load_tasks, rmsle, task_parser
from skhouse.index import TimeAdjustedRegressor


def main():
    parser = task_parser(__doc__)
    parser.add_argument("--model", default="catboost")
    arguments = parser.parse_args()
    table = pd.DataFrame()
    for task in load_tasks(arguments):
        if not task.name.endswith("/future"):
            continue
        plain = make_model(arguments.model)
        for name, model in ("plain", plain), ("adjusted", TimeAdjustedRegressor(plain)):
            estimate = model.fit(task.X_train, task.y_train).predict(task.X_test)
            table.loc[task.name, name] = rmsle(task.y_test, estimate)
    table["ratio"] = table["adjusted"] / table["plain"]
    print_table(f"RMSLE of {arguments.model}", table, digits=4)


if __name__ == "__main__":
    main()
