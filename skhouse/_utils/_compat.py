"""The only user of scikit-learn's private names: a rename costs one edit."""

from typing import Any

import numpy as np
from sklearn.base import _fit_context as fit_context
from sklearn.model_selection._search import BaseSearchCV
from sklearn.svm import SVR
from sklearn.utils import _safe_indexing as safe_indexing
from sklearn.utils._param_validation import (
    HasMethods,
    Interval,
    StrOptions,
    validate_params,
)
from sklearn.utils.validation import _check_feature_names_in as check_feature_names_in
from sklearn.utils.validation import _check_method_params as check_method_params
from sklearn.utils.validation import _check_sample_weight as check_sample_weight

__all__ = [
    "BaseSearchCV",
    "HasMethods",
    "Interval",
    "StrOptions",
    "boosted_tree_arrays",
    "check_feature_names_in",
    "check_method_params",
    "check_sample_weight",
    "fit_context",
    "safe_indexing",
    "svr_arrays",
    "svr_from_arrays",
    "validate_params",
]

_SVR_FITTED = (
    *("support_", "support_vectors_", "dual_coef_", "intercept_"),
    *("shape_fit_", "n_features_in_", "n_iter_", "fit_status_"),
)


def boosted_tree_arrays(model: Any) -> dict[str, Any]:
    """Return the trees of a `HistGradientBoostingRegressor` of numbers, end to end.

    Each tree's nodes are in pre-order, so a node's left child is the next node.
    """
    trees = [predictor.nodes for (predictor,) in model._predictors]
    nodes = np.concatenate(trees)
    return {
        "baseline": float(model._baseline_prediction.item()),
        "n_nodes": np.array([len(tree) for tree in trees]),
        "feature": np.where(nodes["is_leaf"], -1, nodes["feature_idx"]).astype(
            np.int32
        ),
        "threshold": nodes["num_threshold"].copy(),
        "right_child": nodes["right"].astype(np.int32),
        "value": nodes["value"].copy(),
    }


def svr_arrays(svr: SVR) -> dict[str, Any]:
    """Return what a fitted radial-basis `SVR` has learned, and its parameters."""
    parameters = {name: float(getattr(svr, name)) for name in ("C", "gamma", "epsilon")}
    return parameters | {name: getattr(svr, name) for name in _SVR_FITTED}


def svr_from_arrays(arrays: dict[str, Any]) -> SVR:
    """Undo `svr_arrays`."""
    svr = SVR()
    vars(svr).update(arrays)
    svr._dual_coef_, svr._intercept_ = svr.dual_coef_, svr.intercept_
    svr._n_support = np.full(2, len(svr.support_), dtype=np.int32)
    svr._probA = svr._probB = np.empty(0)
    svr._gamma, svr._sparse, svr._effective_probability = svr.gamma, False, False
    return svr
