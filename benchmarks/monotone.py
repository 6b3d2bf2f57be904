"""What monotone constraints cost, and how often a free model breaks them."""

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor

from benchmarks.peers import dates_as_days
from benchmarks.running import make_model, print_table
from benchmarks.tasks import load_tasks, rmsle, task_parser

# Floor area, bathrooms and grade, as far as a table has them.
COLUMNS = {
    "king_county": ["sqft_living", "bathrooms", "grade"],
    "seattle": ["tot_sf", "baths", "bldg_grade"],
    "ames": ["Gr Liv Area", "Full Bath", "Overall Qual"],
    "lucas": ["TLA", "baths"],
    "madrid": ["ms"],
    "seoul": ["area"],
}


def lightgbm_values(task, columns):
    X = dates_as_days(pd.concat([task.X_train, task.X_test]))
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))
    signs, n = [int(name in columns) for name in X], len(task.X_train)
    X.columns = [f"x{j}" for j in range(X.shape[1])]
    trees = LGBMRegressor(
        n_estimators=1000 if n > 5000 else 400,
        learning_rate=0.03,
        monotone_constraints=signs,
        monotone_constraints_method="advanced",
        verbose=-1,
    )
    return np.exp(trees.fit(X[:n], np.log(task.y_train)).predict(X[n:]))


def share_that_falls(model, homes, columns):
    """Return the share of homes that lose value by a small or a large step up."""
    before, falls = model.predict(homes), False
    for name in columns:
        for step in 1, homes[name].std():
            after = model.predict(homes.assign(**{name: homes[name] + step}))
            falls |= after < before * (1 - 1e-12)
    return falls.mean()


def main():
    parser = task_parser(__doc__)
    parser.set_defaults(tasks=[f"{table}/random" for table in COLUMNS])
    default = ["ComparablesRegressor", "DeepMLPRegressor", "BPRegressor"]
    parser.add_argument("--models", nargs="+", default=default)
    arguments, rows = parser.parse_args(), {}
    for task in load_tasks(arguments):
        columns = COLUMNS[task.name.partition("/")[0]]
        peer = rmsle(task.y_test, lightgbm_values(task, columns))
        for name in arguments.models:
            free, held = (
                make_model(name)
                .set_params(monotonic_cst=signs)
                .fit(task.X_train, task.y_train)
                for signs in (None, dict.fromkeys(columns, 1))
            )
            error = rmsle(task.y_test, held.predict(task.X_test))
            rows[f"{task.name}, {name}"] = {
                "over the free model": error
                / rmsle(task.y_test, free.predict(task.X_test)),
                "over constrained LightGBM": error / peer,
                "fall, free": share_that_falls(free, task.X_test[:500], columns),
                "fall, constrained": share_that_falls(held, task.X_test[:500], columns),
            }
    print_table("RMSLE, and the share of homes that fall", pd.DataFrame(rows).T)


if __name__ == "__main__":
    main()
