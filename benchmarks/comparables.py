"""ComparablesRegressor's intervals, far districts, bad sales, speed and scale."""

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import GroupKFold, train_test_split

from benchmarks.memory import cost, in_new_process
from benchmarks.peers import on_encoded_table
from benchmarks.running import geometric_mean, make_model, print_table, seconds
from benchmarks.tasks import load_tasks, read_table, rmsle, split, task_parser
from skhouse.datasets import make_sales

OURS = "ComparablesRegressor"


def interval_score(low, high, price):
    """Return the Winkler score of 90% intervals, in log price; lower is better."""
    low, high, price = np.log(low), np.log(high), np.log(price)
    return np.mean(high - low + 20 * np.maximum(low - price, price - high).clip(0))


def conformal_catboost(task):
    X, X_held, y, y_held = train_test_split(
        task.X_train, task.y_train, test_size=0.1, random_state=0
    )
    model = make_model("catboost").fit(X, y)
    misses = np.sort(np.abs(np.log(model.predict(X_held) / y_held)))
    factor = np.exp(misses[int(np.ceil(0.9 * (len(misses) + 1))) - 1])
    value = model.predict(task.X_test)
    return value / factor, value * factor


def intervals(arguments):
    table = {}
    for task in load_tasks(arguments):
        model = make_model(OURS).fit(task.X_train, task.y_train)
        found = model.appraise(task.X_test)
        covered = task.y_test.between(found["low"], found["high"])
        shown = model.comparables(task.X_test[:500]).dropna(subset="price")
        table[task.name] = {
            "RMSLE": rmsle(task.y_test, found["value"]),
            "coverage": covered.mean(),
            "worst fifth": covered.groupby(pd.qcut(found["value"], 5)).mean().min(),
            "score": interval_score(found["low"], found["high"], task.y_test),
            "flagged": found["flag"].notna().mean(),
            "weight of five": shown["weight"].sum() / shown.index.nunique(),
        }
        if not arguments.alone:
            table[task.name]["CatBoost's score"] = interval_score(
                *conformal_catboost(task), task.y_test
            )
    table = pd.DataFrame(table).T
    table.loc["geometric mean"] = geometric_mean(table.clip(lower=1e-3))
    print_table("90% intervals", table)


def districts(arguments):
    X, y = read_table(arguments.data, "king_county")
    folds = []
    for train, test in GroupKFold(5).split(X, groups=X["zipcode"]):
        known, homes = (X.iloc[train], y.iloc[train]), X.iloc[test]
        boosted = on_encoded_table(HistGradientBoostingRegressor(random_state=0))
        found = make_model(OURS).fit(*known).appraise(homes)
        folds.append(found.assign(boosted=boosted.fit(*known).predict(homes)))
    found = pd.concat(folds).loc[X.index]
    covered = y.between(found["low"], found["high"])
    figures = {
        "RMSLE": rmsle(y, found["value"]),
        "RMSLE of histogram boosting": rmsle(y, found["boosted"]),
        "coverage": covered.mean(),
        "flagged": found["flag"].notna().mean(),
        "coverage of the unflagged": covered[found["flag"].isna()].mean(),
    }
    print_table("Whole zipcodes held out", pd.DataFrame({"king_county": figures}))


def bad_sales(arguments):
    task = split("/random", *read_table(arguments.data, "king_county"))
    factors = np.random.default_rng(0).choice(
        [1, 0.01, 100], len(task.y_train), p=[0.97, 0.015, 0.015]
    )
    errors = {}
    for label, prices in ("clean", task.y_train), ("3% bad", task.y_train * factors):
        model = make_model(OURS).fit(task.X_train, prices)
        errors[label] = rmsle(task.y_test, model.predict(task.X_test))
    errors["no coordinates"] = rmsle(
        task.y_test, model.predict(task.X_test.assign(lat=None, long=None))
    )
    print_table("RMSLE", pd.DataFrame({"king_county": errors}), digits=4)


def prediction_speed(X, y):
    cut = len(X) * 19 // 20
    model = make_model(OURS).fit(X[:cut], y[:cut])
    homes = X.sample(20_000, replace=True, random_state=0)
    return {
        "homes a second": len(homes) / seconds(lambda: model.predict(homes)),
        "one home, ms": 1000 * seconds(lambda: model.predict(homes[:1]), repeats=30),
        "one appraisal, ms": 1000
        * seconds(lambda: model.appraise(homes[:1]), repeats=30),
        "update by 5%, s": seconds(lambda: model.update(X[cut:], y[cut:])),
    }


def speed(arguments):
    tables = {
        name: prediction_speed(*read_table(arguments.data, name))
        for name in ("ames", "king_county", "singapore")
    }
    print_table("Speed", pd.DataFrame(tables).T, digits=1)


def cost_of_fit(n_sales):
    X, y = make_sales(n_sales, return_X_y=True, random_state=0)
    model = make_model(OURS)
    return cost(lambda: model.fit(X, y))


def scale(arguments):
    costs = {f"{n:,}": in_new_process(cost_of_fit, n) for n in (100_000, 1_000_000)}
    print_table(
        "Fit on synthetic sales",
        pd.DataFrame(costs, ["MB above the table", "seconds"]).T,
        digits=1,
    )


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (intervals, districts, bad_sales, speed, scale)
    }
    parser = task_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--alone", action="store_true", help="skip conformal CatBoost")
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments)
