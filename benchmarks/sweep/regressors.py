"""The nine price models."""

from functools import partial

import skhouse
from benchmarks.running import make_model
from benchmarks.sweep import Case, applying, fitting

NAMES = [n for n in skhouse.__all__ if not n.startswith(("Macro", "Regional"))]
PREDICTING = partial(applying, known=6000)
PEER = partial(make_model, "histogram_boosting")

CASES = [
    Case(f"{name}.{method}", job(partial(make_model, name)), "histogram boosting", peer)
    for method, job in {"fit": fitting, "predict": PREDICTING}.items()
    for peer in [job(PEER)]
    for name in NAMES
] + [
    Case(
        f"ComparablesRegressor.{method}",
        PREDICTING(skhouse.ComparablesRegressor, method),
        "its own predict",
        peer,
    )
    for peer in [PREDICTING(skhouse.ComparablesRegressor)]
    for method in ("predict_interval", "appraise", "comparables")
]
