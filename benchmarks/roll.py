"""ComparablesRegressor for an assessor: the grid, sold homes, resales and equity."""

import copy

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from benchmarks.running import make_model, print_table, seconds
from benchmarks.tasks import read_table, rmsle, split, task_parser
from skhouse.metrics import (
    coefficient_of_dispersion,
    price_related_bias,
    price_related_differential,
)


def load(arguments, table, how, **options):
    task = split(how, *read_table(arguments.data, table, **options))
    return split(how, task.X_train, task.y_train, 1) if arguments.validation else task


def fit(X, y, **options):
    return make_model("ComparablesRegressor").set_params(**options).fit(X, y)


def grid(arguments):
    rows = {}
    for table, size in ("seattle", "tot_sf"), ("king_county", "sqft_living"):
        task = load(arguments, table, "/random")
        model, homes, prices = (
            fit(task.X_train, task.y_train),
            task.X_test[:3000],
            task.y_test[:3000],
        )
        shown = (
            model.adjustments(homes).reset_index().drop_duplicates(["index", "sale"])
        )
        ratio = (
            task.X_train[size][shown["sale"]].to_numpy() / homes[size][shown["index"]]
        )
        indicated = shown.drop_duplicates("index")["indicated_value"]
        rows[table] = {
            "size differs by over a quarter": (abs(ratio - 1) > 0.25).mean(),
            "indicated RMSLE, over the model's": rmsle(prices, indicated)
            / rmsle(prices, model.predict(homes)),
            "median km": shown["distance"].median(),
            "ms a home": seconds(model.adjustments, homes[:1000]),
        }
    print_table("The grid, five comparables", pd.DataFrame(rows).T)


def sold_homes(arguments):
    """Value the last year's sales on the lien date, in and out of the fit."""
    rows = {}
    for table in "seattle", "lucas", "ames":
        X, y = read_table(arguments.data, table)
        lien = X["date"].max()
        judged = X[X["date"] > lien - pd.DateOffset(years=1)].sample(
            frac=0.3, random_state=0
        )
        sold, unsold = fit(X, y), fit(X.drop(judged.index), y.drop(judged.index))
        rolls = {
            "sold": sold.appraise(judged, as_of=lien)["value"],
            "unsold": unsold.appraise(judged, as_of=lien)["value"],
            "sold, by predict": sold.predict(judged.assign(date=lien)),
        }
        rows[table] = {
            k: coefficient_of_dispersion(y[judged.index], v) for k, v in rolls.items()
        }
        rows[table]["sold over unsold"] = rows[table]["sold"] / rows[table]["unsold"]
    print_table("COD on the lien date", pd.DataFrame(rows).T)


def resales(arguments):
    rows = {}
    for table in "seattle", "wimbledon", "king_county_long":
        task = load(arguments, table, "/future", drop=())
        X, homes = (part.drop(columns="parcel") for part in (task.X_train, task.X_test))
        plain = fit(X, task.y_train).predict(homes)
        linked = fit(task.X_train, task.y_train, parcel="parcel").predict(task.X_test)
        resold = task.X_test["parcel"].isin(task.X_train["parcel"]).to_numpy()
        rows[table] = {
            name: rmsle(task.y_test[part], linked[part])
            / rmsle(task.y_test[part], plain[part])
            for name, part in (("resales", resold), ("other homes", ~resold))
        }
    print_table("RMSLE with parcel=, over that without", pd.DataFrame(rows).T)


def equity(arguments):
    task = load(arguments, "lucas", "/future")
    X, y, prices = task.X_train, task.y_train, task.y_test
    rolls = {
        f"equity={e}": fit(X, y, equity=e).predict(task.X_test) for e in (False, True)
    }
    peer = make_model("expert_lightgbm").fit(X, y).predict(task.X_test)

    def stretched(factor):
        return peer * (peer / np.exp(np.log(peer).mean())) ** (factor - 1)

    aim = price_related_bias(prices, rolls["equity=True"])
    factor = brentq(lambda k: price_related_bias(prices, stretched(k)) - aim, 0.7, 1.6)
    rolls["expert LightGBM, stretched"] = stretched(factor)
    measures = {
        "COD": coefficient_of_dispersion,
        "PRB": price_related_bias,
        "PRD": price_related_differential,
    }
    table = {
        name: {k: m(prices, v) for k, v in rolls.items()}
        for name, m in measures.items()
    }
    print_table("Equity on lucas/future", pd.DataFrame(table))
    task = load(arguments, "king_county", "/future")
    stretch = fit(task.X_train, task.y_train, equity=True).stretch_
    print(f"\nThe stretch on king_county/future: {stretch}")


def corrections(arguments):
    """Fit with 1% of the prices 30% too high, then correct or withdraw them."""
    rows = {}
    for table in "king_county", "ames":
        task = load(arguments, table, "/random")
        X, y, wrong = (
            task.X_train,
            task.y_train,
            np.arange(len(task.y_train)) % 100 == 0,
        )
        right, spoiled = fit(X, y), fit(X, y * np.where(wrong, 1.3, 1))
        pairs = {
            "uncorrected": (spoiled, right),
            "corrected": (copy.copy(spoiled).update(X[wrong], y[wrong]), right),
            "withdrawn": (
                copy.copy(spoiled).withdraw(X.index[wrong]),
                fit(X[~wrong], y[~wrong]),
            ),
            "another seed": (fit(X, y, random_state=1), right),
        }
        for name, (model, expected) in pairs.items():
            own, others = (
                model.predict(t) / expected.predict(t) - 1
                for t in (X[wrong], task.X_test)
            )
            rows[f"{table}, {name}"] = {
                "those homes, median": np.median(own),
                "those homes, within 1%": np.mean(abs(own) < 0.01),
                "other homes, within 1%": np.mean(abs(others) < 0.01),
            }
    print_table("Against a fit on the right sales", pd.DataFrame(rows).T)


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (grid, sold_homes, resales, equity, corrections)
    }
    parser = task_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments)
