"""Run several models on the same folds, and say which differences are real.

A model's RMSLE is compared with the best model's by a paired t interval with a
cluster-robust standard error. With e = log(estimate / price) on each of n test rows,

    d = (e**2 - e_best**2) / (rmsle + rmsle_best), so mean(d) = rmsle - rmsle_best
    se = sqrt(G / (G - 1) * sum_g S_g**2) / n
    interval = mean(d) +/- se * Student's t quantile, with G - 1 degrees of freedom

S_g is the sum of d - mean(d) over cluster g of G. Sales, folds and groups are each
tried as the clusters, and the widest interval is reported.
"""

import itertools
import sys
import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import t as student_t
from sklearn import metrics
from sklearn.exceptions import FitFailedWarning
from sklearn.utils.parallel import Parallel, delayed

from skhouse._tables import positive_prices
from skhouse._utils import FRACTION, text_array, validate_params
from skhouse.metrics import STATISTICS, Ratios, statistics
from skhouse.model_selection._folds import (
    Fold,
    Outcome,
    check_sales,
    draw_folds,
    run_fold,
)
from skhouse.model_selection._named_models import named_models

_ERRORS = {
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
    "mape": metrics.mean_absolute_percentage_error,
    "r2": metrics.r2_score,
}
_DIFFERENCE = ["difference", "difference_low", "difference_high"]
_FIGURES = ["rmsle", *_DIFFERENCE, *_ERRORS, *STATISTICS, "fit_time", "predict_time"]


@validate_params(
    {"confidence": [FRACTION], "verbose": ["verbose"]},
    prefer_skip_nested_validation=False,
)
def compare_models(
    models: Any = None,
    X: Any = None,
    y: Any = None,
    cv: Any = 5,
    *,
    groups: Any = None,
    confidence: float = 0.95,
    n_jobs: int | None = None,
    verbose: int = 1,
) -> pd.DataFrame:
    """Cross-validate models on the same folds, and rank them by error.

    Parameters
    ----------
    models : list or dict of estimators, default=None
        A dict gives their names. None runs every price regressor of skhouse beside
        four controls: the median price, and least squares, a random forest and
        histogram boosting on the encoded table and log price.
    X : frame or array-like of shape (n_sales, n_columns)
        The homes.
    y : array-like of shape (n_sales,)
        Their prices, all positive.
    cv : int, splitter or iterable, default=5
        The folds. A number gives shuffled folds, the same on each call, that keep
        `groups` whole.
    groups : array-like of shape (n_sales,), default=None
        Labels for the splitter, such as each sale's parcel.
    confidence : float, default=0.95
        The level of the intervals.
    n_jobs : int, default=None
        The number of fits to run in parallel.
    verbose : int, default=1
        Print a line to standard error as each fit ends; 0 is silent.

    Returns
    -------
    DataFrame
        One row per model, best first, measured on the test rows of all folds together:

        - `rmsle`, the root mean square of ``log(estimate / price)``;
        - `difference`, its excess over the best model's, and the paired interval
          `difference_low` to `difference_high`. If that holds 0, these sales do not
          tell the two apart;
        - `rmse`, `mae`, `mape`, `r2`, and the statistics of `ratio_study`;
        - `fit_time` and `predict_time`, in seconds per fold;
        - `failure`: missing, or why the model has no RMSLE. It also draws a warning.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> from sklearn.linear_model import LinearRegression
    >>> size = np.linspace(40, 140, 50)
    >>> models = [DummyRegressor(), LinearRegression()]
    >>> compare_models(models, size[:, None], 3000 * size, verbose=0).index.tolist()
    ['LinearRegression', 'DummyRegressor']
    """
    models = named_models(models)
    X = check_sales(X, y, groups)
    prices = positive_prices(y, "y")
    folds = draw_folds(cv, X, prices, groups)
    tested = np.concatenate([fold.test for fold in folds])

    jobs = list(itertools.product(models, range(len(folds))))
    finished = Parallel(n_jobs=n_jobs, return_as="generator")(
        delayed(_try_fold)(models[name], X, prices, folds[i]) for name, i in jobs
    )
    outcomes: dict[Any, list] = {name: [] for name in models}
    for done, ((name, i), outcome) in enumerate(zip(jobs, finished, strict=True), 1):
        outcomes[name].append(outcome)
        if verbose:
            state = (
                "failed" if isinstance(outcome, str) else f"{outcome.fit_time:.1f} s"
            )
            line = f"[{done}/{len(jobs)}] {name}, fold {i + 1}: {state}"
            print(line, file=sys.stderr, flush=True)

    rows, losses = {}, {}
    for name in models:
        rows[name], loss = _summarise_model(prices[tested], outcomes[name])
        if loss is None:
            message = f"{name} has no RMSLE. {rows[name]['failure']}"
            warnings.warn(message, FitFailedWarning, stacklevel=3)
        else:
            losses[name] = loss
    best = min(losses, key=lambda name: rows[name]["rmsle"], default=None)
    for name, loss in losses.items():
        # a - b = (a**2 - b**2) / (a + b) turns the RMSLE difference into a mean.
        scale = rows[name]["rmsle"] + rows[best]["rmsle"]
        margin = _margin_of_error(
            (loss - losses[best]) / (scale or 1), folds, groups, confidence
        )
        difference = rows[name]["rmsle"] - rows[best]["rmsle"]
        bounds = difference, difference - margin, difference + margin
        rows[name] |= dict(zip(_DIFFERENCE, bounds, strict=True))
    index = pd.Index(list(rows), name="model", tupleize_cols=False)
    table = pd.DataFrame(list(rows.values()), index, [*_FIGURES, "failure"])
    table["failure"] = text_array(table["failure"])
    return table.sort_values("rmsle", kind="stable")


def _try_fold(model: Any, X: Any, prices: np.ndarray, fold: Fold) -> Outcome | str:
    """Return the outcome, or what went wrong."""
    try:
        outcome = run_fold(model, X, prices, fold, "predict", None)
        estimates = np.asarray(outcome.output, dtype=float).reshape(len(fold.test))
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    if not np.isfinite(estimates).all():
        return "Some of its estimates are NaN or infinite."
    return outcome._replace(output=estimates)


def _summarise_model(
    prices: np.ndarray, outcomes: list[Any]
) -> tuple[dict[str, Any], np.ndarray | None]:
    """Return a model's row and, unless it failed, each squared log error."""
    for outcome in outcomes:
        if isinstance(outcome, str):
            return {"failure": outcome}, None
    outputs, fit_times, predict_times = zip(*outcomes, strict=True)
    estimates = np.concatenate(outputs)
    row = {name: error(prices, estimates) for name, error in _ERRORS.items()}
    row |= {"fit_time": np.mean(fit_times), "predict_time": np.mean(predict_times)}
    if count := np.count_nonzero(estimates <= 0):
        return row | {
            "failure": f"{count} of its estimates are zero or negative."
        }, None
    loss = np.log(estimates / prices) ** 2
    row |= {"rmsle": np.sqrt(loss.mean()), **statistics(Ratios(prices, estimates))}
    return row, loss


def _margin_of_error(
    differences: np.ndarray, folds: list[Fold], groups: Any, confidence: float
) -> float:
    """Return the half-width of the confidence interval of the mean of `differences`.

    There is one difference per test row of each fold. They can be correlated within a
    sale that is tested twice, a fold's period or region, or a group, so this clusters
    by each in turn and returns the largest margin.
    """
    sale = np.concatenate([fold.test for fold in folds])
    clusterings = [
        sale,
        np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds]),
    ]
    if groups is not None:
        clusterings.append(np.asarray(groups).ravel()[sale])
    margins = []
    for clusters in clusterings:
        codes, _ = pd.factorize(clusters, use_na_sentinel=False)
        totals = np.bincount(codes, differences - differences.mean())
        if (n := len(totals)) > 1:
            standard_error = np.sqrt(n / (n - 1) * (totals @ totals)) / len(differences)
            margins.append(student_t.ppf((1 + confidence) / 2, n - 1) * standard_error)
    return max(margins, default=np.nan)
