"""AutoGluon at its best quality. It pins its own versions, so install it apart:

pip install "autogluon.tabular[lightgbm,catboost,xgboost,fastai]"
"""

import tempfile
import time

import numpy as np
from autogluon.tabular import TabularPredictor

from benchmarks.tasks import load_tasks, median_miss, rmsle, task_parser

TABLES = ["king_county", "ames", "helsinki", "lucas", "seoul", "sydney"]


def main():
    parser = task_parser(__doc__)
    parser.add_argument("--seconds", type=int, default=300)
    parser.set_defaults(tasks=[f"{table}/random" for table in TABLES])
    arguments = parser.parse_args()
    print("| task | RMSLE | median miss | seconds |\n| --- | --- | --- | --- |")
    for task in load_tasks(arguments):
        start = time.perf_counter()
        with tempfile.TemporaryDirectory() as folder:
            model = TabularPredictor(
                "log_price", "regression", path=folder, verbosity=0
            )
            model.fit(
                task.X_train.assign(log_price=np.log(task.y_train)),
                presets="best_quality",
                time_limit=arguments.seconds,
            )
            estimate = np.exp(model.predict(task.X_test))
        error, miss = rmsle(task.y_test, estimate), median_miss(task.y_test, estimate)
        taken = time.perf_counter() - start
        print(f"| {task.name} | {error:.4f} | {miss:.4f} | {taken:.0f} |", flush=True)


if __name__ == "__main__":
    main()
