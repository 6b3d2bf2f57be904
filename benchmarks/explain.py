"""The error and the cost of explain, beside shap's exact and kernel explainers."""

import argparse
import logging
import time

import numpy as np
import pandas as pd
import shap

from benchmarks.running import make_model, print_table
from benchmarks.tasks import load_task
from skhouse.inspection import explain

TASK = "king_county/random"
EIGHT_COLUMNS = [
    *("date", "bathrooms", "sqft_living", "sqft_lot"),
    *("view", "grade", "yr_built", "zipcode"),
]
N_SALES = 2000  # In the background. `explain` would draw as many from more.


class Numbered:
    """Numbers in place of raw cells, as shap needs, and one for both coordinates.

    A cell's number is the first row that has it, so shap sees which cells are equal.
    """

    def __init__(self, model, homes, against):
        self.model, self.table = model, pd.concat([homes, against], ignore_index=True)
        self.groups = [[name] for name in homes if name != "long"]
        self.groups = [["lat", "long"] if g == ["lat"] else g for g in self.groups]
        rows = self.table.assign(row=self.table.index)
        first = [
            rows.groupby(g, dropna=False)["row"].transform("min") for g in self.groups
        ]
        self.homes, self.against = np.split(np.column_stack(first), [len(homes)])

    def predict(self, numbers):
        columns = {
            name: self.table[name].array.take(rows)
            for group, rows in zip(self.groups, numbers.T.astype(int), strict=True)
            for name in group
        }
        return self.model.predict(pd.DataFrame(columns)[self.table.columns])


def errors(effects, reference, values):
    """Return the differences in percent of the homes' values."""
    shares = 100 * np.abs(np.asarray(effects) - reference) / values[:, None]
    return {"mean, %": shares.mean(), "a home's largest, %": shares.max(axis=1).mean()}


def exact(task, arguments):
    X, homes = task.X_train[EIGHT_COLUMNS], task.X_test[EIGHT_COLUMNS]
    homes, against = homes[: arguments.homes], X[: arguments.exact_sales]
    table = {}
    for name in arguments.models:
        model = make_model(name).fit(X, task.y_train)
        numbered = Numbered(model, homes, against)
        masker = shap.maskers.Independent(numbered.against, max_samples=len(against))
        explainer = shap.ExactExplainer(numbered.predict, masker)
        reference = explainer(numbered.homes, silent=True).values
        found = []
        for seed in range(arguments.seeds):
            why = explain(model, homes, against=against, random_state=seed)
            found.append(errors(why.effects, reference, why.value.to_numpy()))
        table[name] = pd.DataFrame(found).mean()
    title = f"Difference from the exact explainer, against {len(against)} sales"
    print_table(title, pd.DataFrame(table).T)


def kernel_effects(numbered, n_homes, n_rows, n_samples):
    """Draw new rows for each home, so that no lucky draw decides the mean error."""
    effects = []
    for seed, home in enumerate(numbered.homes[:n_homes]):
        np.random.seed(seed)  # noqa: NPY002 (shap has no seed of its own here.)
        rows = shap.sample(numbered.against, n_rows, random_state=seed)
        explainer = shap.KernelExplainer(numbered.predict, rows)
        effects.append(explainer.shap_values(home, nsamples=n_samples, l1_reg=False))
    return np.array(effects)


def our_effects(model, homes, against, n_evals, seed):
    why = explain(model, homes, against=against, max_evals=n_evals, random_state=seed)
    return why.effects.to_numpy()


def kernel(task, arguments):
    model = make_model("ComparablesRegressor").fit(task.X_train, task.y_train)
    homes, against = task.X_test[: arguments.homes], task.X_train[:N_SALES]
    # Too many columns for an exact sum: both ways of an order for every sale.
    many = 2 * homes.shape[1] * N_SALES
    reference = our_effects(model, homes, against, many, seed=99)
    values, numbered = model.predict(homes), Numbered(model, homes, against)

    def measure(action, *options):
        start = time.process_time()
        effects = action(*options)
        cost = {"seconds a home": (time.process_time() - start) / len(effects)}
        return errors(effects, reference[: len(effects)], values[: len(effects)]) | cost

    table = {}
    for n_evals in 500, "auto", 8000:
        seeds = range(arguments.seeds)
        runs = [measure(our_effects, model, homes, against, n_evals, s) for s in seeds]
        table[f"explain, max_evals={n_evals}"] = pd.DataFrame(runs).mean()
    for setting in arguments.kernels:
        n_rows, n_samples = map(int, setting.split("x"))
        table[f"kernel, {n_rows} rows, {n_samples} samples"] = measure(
            kernel_effects, numbered, arguments.kernel_homes, n_rows, n_samples
        )
    title = f"Error and processor time, against {N_SALES:,} sales"
    print_table(title, pd.DataFrame(table).T)


def main():
    parts = {part.__name__: part for part in (exact, kernel)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="folder that holds sales/")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--homes", type=int, default=20)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--validation", action="store_true", help="for tuning")
    parser.add_argument(
        "--models", nargs="+", default=["ComparablesRegressor", "BPRegressor"]
    )
    parser.add_argument("--exact-sales", type=int, default=500)
    parser.add_argument("--kernel-homes", type=int, default=10)
    parser.add_argument(
        "--kernels",
        nargs="+",
        default=["100x100", "200x200", "400x400", "1000x400", "100x2084"],
        help="background rows x samples; shap's default here is 2084 samples",
    )
    arguments = parser.parse_args()
    logging.getLogger("shap").setLevel(logging.ERROR)
    task = load_task(arguments.data, TASK, arguments.validation)
    for name in arguments.parts:
        parts[name](task, arguments)


if __name__ == "__main__":
    main()
