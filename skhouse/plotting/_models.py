"""Reach the fitted model inside pipelines, searches and wrappers."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skhouse._tables import column_names


def refitted(model: Any) -> Any:
    """Return a tuning search's best model, and any other model as it is."""
    check_is_fitted(model)
    if hasattr(model, "cv_results_") and not hasattr(model, "best_estimator_"):
        raise ValueError("The search kept no model to draw. Fit it with refit=True.")
    return getattr(model, "best_estimator_", model)


def steps_of(model: Any) -> list[Any]:
    """Return the steps inside any pipelines, searches and wrappers."""
    if isinstance(model, Pipeline):
        parts = [step for _, step in model.steps if step not in (None, "passthrough")]
        return [step for part in parts for step in steps_of(part)]
    inner = getattr(model, "best_estimator_", getattr(model, "regressor_", None))
    return [model] if inner is None else steps_of(inner)


def final_model(model: Any) -> Any:
    """Return the fitted regressor inside any pipelines, searches and wrappers."""
    return steps_of(refitted(model))[-1]


def input_names(steps: list[Any]) -> np.ndarray:
    """Name the columns that reach the last of the steps."""
    *before, last = steps
    names = None
    if not hasattr(last, "feature_names_in_"):
        for step in before:
            rename = getattr(step, "get_feature_names_out", None)
            names = rename(names) if rename else None
    return np.array(column_names(last) if names is None else names, dtype=object)
