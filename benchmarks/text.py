"""What listing text adds, and the Madrid paper's ablation on listings with text."""

import argparse
import itertools

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer

from benchmarks.deep_ablation import NETWORKS, error, mean_and_spread
from benchmarks.running import print_table
from benchmarks.tasks import read_table, rmsle, split
from skhouse import BPRegressor
from skhouse.preprocessing import TableEncoder

TEXT_COLUMNS = {
    "helsinki": ["layout"],
    "madrid_text": ["title", "floor", "description"],
}
LOSSES = ["MSE", "adaptive, controller"]


def random_splits(data, table, n_splits):
    X, y = read_table(data, table)
    return [split(f"{table}/random", X, y, seed) for seed in range(n_splits)]


def as_plain_labels(X, columns):
    """Keep each text's identity and leading number, and hide its words."""

    def hide(cell):
        number = cell[: len(cell) - len(cell.lstrip("0123456789"))]
        return f"{number}#{cell.encode().hex().translate(letters)}"

    letters = str.maketrans("0123456789", "qrstuvwxyz")
    return X.assign(**{name: X[name].map(hide, na_action="ignore") for name in columns})


def ridge(encoder, seed):
    """A model without the noise of training, so that a small gain shows."""
    pipeline = make_pipeline(encoder, SplineTransformer(n_knots=3), Ridge(0.1))
    return TransformedTargetRegressor(pipeline, func=np.log, inverse_func=np.exp)


def network(encoder, seed):
    return BPRegressor(encoder=encoder, random_state=seed)


MODELS = {"BPRegressor": network, "ridge on splines": ridge}


def text_errors(task, columns, make, seed):
    def run(change=lambda X: X, **arguments):
        model = make(TableEncoder(**arguments), seed)
        model.fit(change(task.X_train), task.y_train)
        return rmsle(task.y_test, model.predict(change(task.X_test)))

    return {
        "text columns dropped": run(kinds=dict.fromkeys(columns, "ignored")),
        "as plain categories": run(
            lambda X: as_plain_labels(X, columns),
            kinds=dict.fromkeys(columns, "category"),
        ),
        "with words (default)": run(),
        "with words and 4 topics": run(n_topics=4),
    }


def report(title, errors):
    """Print each row's errors, and their paired differences from the first row."""
    table = {
        "RMSLE": mean_and_spread(errors, ".4f"),
        "less the first row's": mean_and_spread(errors - errors.iloc[0], "+.4f"),
    }
    title = f"{title}: mean ± standard deviation of {errors.shape[1]} splits"
    print_table(title, pd.DataFrame(table, errors.index))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="folder that holds sales/")
    parser.add_argument("--splits", type=int, default=20)
    parser.add_argument("--ablation", action="store_true")
    arguments = parser.parse_args()
    if arguments.ablation:
        tasks = random_splits(arguments.data, "madrid_text", arguments.splits)
        errors = {
            f"{name}, {loss}": [
                error(task, name, loss, seed, "cpu") for seed, task in enumerate(tasks)
            ]
            for name, loss in itertools.product(NETWORKS, LOSSES)
        }
        report("madrid_text", pd.DataFrame(errors).T)
        return
    for table, columns in TEXT_COLUMNS.items():
        tasks = random_splits(arguments.data, table, arguments.splits)
        for name, make in MODELS.items():
            errors = [text_errors(t, columns, make, i) for i, t in enumerate(tasks)]
            report(f"{table}, {name}", pd.DataFrame(errors).T)


if __name__ == "__main__":
    main()
