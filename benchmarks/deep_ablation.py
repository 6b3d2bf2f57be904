"""The Madrid paper's ablation: each network with each loss, over several seeds."""

import itertools

import pandas as pd
from joblib import Parallel, delayed

from benchmarks.running import print_table
from benchmarks.tasks import load_tasks, rmsle, task_parser
from skhouse.deep import BGRUCNNRegressor, CNNRegressor

NETWORKS = {"CNN": CNNRegressor, "B-GRU-CNN": BGRUCNNRegressor}
# In the B-GRU-CNN the controller also steers the columns and the two parts' rates.
LOSSES = {
    "MSE": {"loss": "mse"},
    "adaptive": {"loss": "adaptive", "controller": None},
    "adaptive, controller": {"loss": "adaptive", "controller": "reinforce"},
}
# Every variant gives up the rows that the controller needs, so that for one seed the
# losses start from the same weights and see the same batches.
ALIKE = {"n_members": 1, "validation_fraction": 0.03, "n_iter_no_change": None}


def error(task, network, loss, seed, device):
    model = NETWORKS[network](**LOSSES[loss], **ALIKE, device=device, random_state=seed)
    model.fit(task.X_train, task.y_train)
    return rmsle(task.y_test, model.predict(task.X_test))


def mean_and_spread(values, form):
    return [f"{row.mean():{form}} ± {row.std():.4f}" for _, row in values.iterrows()]


def main():
    parser = task_parser(__doc__)
    parser.set_defaults(tasks=["madrid/random", "king_county/random"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    runs = list(itertools.product(NETWORKS, LOSSES, range(arguments.seeds)))
    for task in load_tasks(arguments):
        results = Parallel(arguments.jobs)(
            delayed(error)(task, *run, arguments.device) for run in runs
        )
        errors = pd.Series(results, pd.MultiIndex.from_tuples(runs)).unstack(sort=False)
        gains = errors.sub(errors.xs("MSE", level=1), level=0)
        table = {
            "RMSLE": mean_and_spread(errors, ".4f"),
            "less the same seed's with MSE": mean_and_spread(gains, "+.4f"),
        }
        labels = [", ".join(variant) for variant in errors.index]
        title = f"{task.name}: mean ± standard deviation of {arguments.seeds} seeds"
        print_table(title, pd.DataFrame(table, labels))


if __name__ == "__main__":
    main()
