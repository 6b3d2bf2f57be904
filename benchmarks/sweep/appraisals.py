"""An assessor's calls. The size is that of the sales that the model was fitted on."""

from functools import partial

import numpy as np
import shap
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor

from benchmarks.sweep import NUMBERS, Case, fitting, on_numbers
from skhouse import BPRegressor, ComparablesRegressor, RegionalRegressor
from skhouse.inspection import explain
from skhouse.metrics import ratio_study
from skhouse.report import home_report, roll_report

FRAMES = ("pandas", "polars")
N_NEW = 100
_MODELS = {}


def fitted(X, y):
    """Return a model that knows all but the last `N_NEW` sales."""
    key = type(X), len(X)
    if key not in _MODELS:
        parcel = 0 if isinstance(X, np.ndarray) else "parcel"
        model = ComparablesRegressor(parcel=parcel, random_state=0)
        _MODELS[key] = model.fit(X[:-N_NEW], y[:-N_NEW])
    return _MODELS[key]


def asking(method, rows):
    return lambda X, y: partial(getattr(fitted(X, y), method), X[rows])


def changing(change):
    """Time a change to the sales, always from the same ones."""

    def prepare(X, y):
        model = fitted(X, y)
        before = dict(vars(model))

        def call():
            change(model, X, y)
            vars(model).update(before)

        return call

    return prepare


def refitting(X, y):
    return partial(clone(fitted(X, y)).fit, X, y)


def explaining(X, y):
    return partial(explain, fitted(X, y), X[-10:], against=X[:-N_NEW])


def explaining_by_shap(X, y):
    """Spend as many predictions as `explain` does. shap needs a table of numbers."""
    table = X[NUMBERS].to_numpy(float)
    masker = shap.maskers.Independent(table, max_samples=100)
    explainer = shap.PermutationExplainer(fitted(table, y).predict, masker)
    return partial(explainer, table[-10:], max_evals=40, silent=True)


def on_roll(function):
    def prepare(X, y):
        noise = np.random.default_rng(0).lognormal(0, 0.1, len(y))
        return partial(function, y, y * noise, X["district"])

    return prepare


def reporting_a_home(X, y):
    return partial(home_report, fitted(X, y), X[-1:], X[:-N_NEW])


def constrained(model):
    return on_numbers(fitting(partial(model, monotonic_cst=[0, 1, 1, 0, 0, 0])))


def regional():
    return RegionalRegressor(BPRegressor(random_state=0), by="type")


def regional_predicting(X, y):
    return partial(regional().fit(X, y).predict, X)


def by_hand(X, y):
    groups = X.groupby("type", observed=True)
    return {name: BPRegressor().fit(part, y[part.index]) for name, part in groups}


def predicting_by_hand(X, y):
    models = by_hand(X, y)
    return lambda: [
        models[name].predict(part) for name, part in X.groupby("type", observed=True)
    ]


NEW, ONE, HELD = slice(-N_NEW, None), slice(-1, None), slice(-N_NEW)
CASES = [
    Case(
        "appraise, of the sales held",
        asking("appraise", HELD),
        "its own predict",
        asking("predict", HELD),
    ),
    *(
        Case(
            f"adjustments, {label}",
            asking("adjustments", rows),
            "its own comparables",
            asking("comparables", rows),
        )
        for label, rows in {"one home": ONE, f"{N_NEW} homes": NEW}.items()
    ),
    Case(
        f"update, by {N_NEW} sales",
        changing(lambda model, X, y: model.update(X[NEW], y[NEW])),
        "a refit",
        refitting,
    ),
    Case(
        "withdraw, one sale",
        changing(lambda model, X, y: model.withdraw(7)),
        "a refit",
        refitting,
    ),
    Case("explain, ten homes", explaining, "shap", explaining_by_shap),
    Case("home_report", reporting_a_home, "explain, ten homes", explaining, FRAMES),
    Case(
        "roll_report",
        on_roll(roll_report),
        "its ratio_study",
        on_roll(lambda prices, values, by: ratio_study(prices, values, groups=by)),
        FRAMES,
    ),
    Case(
        "BPRegressor.fit, monotone",
        constrained(BPRegressor),
        "histogram boosting",
        constrained(HistGradientBoostingRegressor),
    ),
    Case(
        "RegionalRegressor.fit",
        fitting(regional),
        "a loop",
        lambda X, y: partial(by_hand, X, y),
        FRAMES,
    ),
    Case(
        "RegionalRegressor.predict",
        regional_predicting,
        "a loop",
        predicting_by_hand,
        FRAMES,
    ),
]
