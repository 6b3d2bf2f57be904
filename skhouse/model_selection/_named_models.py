"""The models of a comparison, by name."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import MetaEstimatorMixin, RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline, make_pipeline

import skhouse
from skhouse.preprocessing import TableEncoder


def named_models(models: Any) -> dict[Any, Any]:
    """Return a dict of estimators, given one, a list, a dict or None."""
    if models is None:
        return _skhouse_regressors() | _baselines()
    if hasattr(models, "fit"):
        models = [models]
    if isinstance(models, list | tuple):
        models = dict(zip(_distinct_names(models), models, strict=True))
    if not isinstance(models, Mapping) or not models:
        raise TypeError(
            "models must be a list or a dict of estimators. For the default models, "
            "call compare_models(None, X, y)."
        )
    for name, model in models.items():
        if isinstance(model, type) or not hasattr(model, "fit"):
            raise TypeError(f"Model {name!r} must be an estimator, but is {model!r}.")
    return dict(models)


def _skhouse_regressors() -> dict[str, Any]:
    # Leave out the macro models: they predict a price index, not a home's price.
    public = [getattr(skhouse, n) for n in skhouse.__all__ if not n.startswith("Macro")]
    return {
        cls.__name__: cls(random_state=0)
        for cls in public
        if isinstance(cls, type)
        and issubclass(cls, RegressorMixin)
        and not issubclass(cls, MetaEstimatorMixin)
    }


def _baselines() -> dict[str, Any]:
    def on_log_price(regressor: Any) -> Pipeline:
        logged = TransformedTargetRegressor(regressor, func=np.log, inverse_func=np.exp)
        return make_pipeline(TableEncoder(), logged)

    return {
        "median": DummyRegressor(strategy="median"),
        "least squares": on_log_price(LinearRegression()),
        "random forest": on_log_price(RandomForestRegressor(random_state=0)),
        "histogram boosting": on_log_price(
            HistGradientBoostingRegressor(random_state=0)
        ),
    }


def _distinct_names(models: list | tuple) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for model in models:
        name = type(model[-1] if isinstance(model, Pipeline) else model).__name__
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} {seen[name]}")
    return names
