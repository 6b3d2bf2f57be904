"""Time ComparablesRegressor's valuing, beside histogram boosting and another checkout.

Each contender runs in a process of its own, and they take turns table by table.
"""

import argparse
import sys
import timeit
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pandas as pd

from benchmarks.tasks import read_table

TABLES = ["ames", "sydney", "king_county", "king_county_long", "singapore"]
N_HOMES = 100_000


def best_seconds(action, homes, repeats):
    return min(timeit.repeat(lambda: action(homes), number=1, repeat=repeats))


def timings(model, methods, X, y):
    """Fit on four fifths of the sales, and value homes drawn from the rest."""
    known = X.sample(frac=0.8, random_state=0).index
    model.fit(X.loc[known], y[known])
    homes = X.drop(known).sample(N_HOMES, replace=True, random_state=0)
    homes.index = pd.RangeIndex(len(X), len(X) + N_HOMES)
    found = {}
    for name in methods:
        action = getattr(model, name)
        found[f"{name}, s"] = best_seconds(action, homes, repeats=2)
        found[f"{name} one, ms"] = 1000 * best_seconds(action, homes[:1], repeats=200)
    return found


def comparables(checkout, X, y):
    sys.path.insert(0, str(checkout))
    import skhouse

    assert Path(skhouse.__file__).is_relative_to(checkout)
    model = skhouse.ComparablesRegressor(random_state=0)
    return timings(model, ["predict", "appraise"], X, y)


def boosting(X, y):
    from benchmarks.running import make_model

    return timings(make_model("histogram_boosting"), ["predict"], X, y)


def in_new_process(function, *arguments):
    """Unlike the one in `memory`, this imports no skhouse before `function` does."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


if __name__ == "__main__":
    from benchmarks.running import print_table

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="folder that holds sales/")
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--beside", type=Path, help="a checkout of another release")
    arguments = parser.parse_args()
    checkouts = {"ours": Path(__file__).parents[1], "beside": arguments.beside}
    rows = {}
    for name in arguments.tables:
        X, y = read_table(arguments.data, name)
        for label, checkout in checkouts.items():
            if checkout is not None:
                found = in_new_process(comparables, checkout.resolve(), X, y)
                rows[f"{name}, {label}"] = found
        rows[f"{name}, boosting"] = in_new_process(boosting, X, y)
    print_table(f"Valuing {N_HOMES:,} homes, and one", pd.DataFrame(rows).T, digits=2)
