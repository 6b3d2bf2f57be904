"""NarrowingSearchCV with 60 trials, beside RandomizedSearchCV with 120."""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy.stats import loguniform
from sklearn.feature_selection import SelectPercentile, f_regression
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, RandomizedSearchCV
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.running import geometric_mean, print_table
from benchmarks.tasks import load_tasks, rmsle, task_parser
from skhouse.model_selection import LayerSizes, NarrowingSearchCV
from skhouse.preprocessing import TableEncoder


def network(seed):
    """The Helsinki paper's kind of space, shrunk until a fit takes milliseconds."""
    return MLPRegressor(max_iter=10, random_state=seed), {
        "hidden_layer_sizes": LayerSizes(depth=range(1, 5), width=range(4, 49)),
        "activation": ["relu", "tanh", "logistic"],
        "solver": ["adam", "sgd"],
        "batch_size": range(64, 513),
        "learning_rate_init": loguniform(1e-4, 1e-1),
        "alpha": loguniform(1e-4, 10),
    }


def kernel(seed):
    """A kernel regression, whose fit is solved exactly and so varies less."""
    steps = SelectPercentile(f_regression), Nystroem(random_state=seed), Ridge()
    return make_pipeline(*steps), {
        "selectpercentile__percentile": range(10, 101),
        "nystroem__kernel": ["rbf", "poly"],
        "nystroem__gamma": loguniform(1e-4, 1),
        "nystroem__n_components": range(10, 201),
        "ridge__alpha": loguniform(1e-6, 100),
    }


MODELS = {"network": network, "kernel": kernel}
SEARCHES = {"narrowing": (NarrowingSearchCV, 60), "random": (RandomizedSearchCV, 120)}


def tune(task, model, search, n_iter, seed):
    """Return the RMSLE of the winner on the scoring rows and on the held-out rows."""
    encoder = make_pipeline(TableEncoder(), StandardScaler())
    features = encoder.fit_transform(task.X_train, task.y_train).clip(-5, 5)
    log_price = np.log(task.y_train.to_numpy())
    mean, spread = log_price.mean(), log_price.std()
    tuned = search(
        *model(seed),
        n_iter=n_iter,
        scoring="neg_root_mean_squared_error",
        cv=KFold(3, shuffle=True, random_state=seed),
        random_state=seed,
    ).fit(features.astype("float32"), ((log_price - mean) / spread).astype("float32"))
    output = tuned.predict(encoder.transform(task.X_test).clip(-5, 5))
    return -tuned.best_score_ * spread, rmsle(
        task.y_test, np.exp(mean + spread * output)
    )


def main():
    parser = task_parser(__doc__)
    parser.set_defaults(tasks=["ames/random", "helsinki/random"])
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--model", choices=MODELS, default="network")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # Ten epochs do not converge; some trials diverge.
    scored, held_out = pd.DataFrame(), pd.DataFrame()
    for task in load_tasks(arguments):
        for seed in arguments.seeds:
            row = f"{task.name}, seed {seed}"
            for name, (search, n_iter) in SEARCHES.items():
                errors = tune(task, MODELS[arguments.model], search, n_iter, seed)
                scored.loc[row, name], held_out.loc[row, name] = errors
                print(row, name, *np.round(errors, 5), file=sys.stderr)
    for title, table in ("the scoring rows", scored), ("held-out rows", held_out):
        table["ratio"] = table["narrowing"] / table["random"]
        table.loc["geometric mean"] = geometric_mean(table)
        print_table(f"RMSLE of the winner on {title}", table, digits=4)


if __name__ == "__main__":
    main()
