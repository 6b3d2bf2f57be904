"""A regressor that learns from market sales alone."""

import dataclasses
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin, clone
from sklearn.callback import CallbackSupportMixin
from sklearn.metrics import r2_score
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skhouse._tables import check_table, check_weights, take_rows
from skhouse._utils import HasMethods, SavedFormatMixin, fit_method
from skhouse.preprocessing import TableEncoder
from skhouse.screening._sale_screener import SaleScreener


def _regressor_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "regressor_", self.regressor), method)


class ScreenedRegressor(
    SavedFormatMixin,
    CallbackSupportMixin,
    MetaEstimatorMixin,
    RegressorMixin,
    BaseEstimator,
):
    """Fit a regressor on the sales that a `SaleScreener` leaves.

    Only `fit` screens. `predict` values every home, so cross-validation cannot
    flatter a model by dropping the test sales that it finds hard. The regressor's
    `predict_interval`, `appraise` and `comparables` are passed on, if it has them.

    Parameters
    ----------
    regressor : estimator
        Any regressor or pipeline. It is cloned, and gets the prices as numbers.
    screener : SaleScreener, default=None
        None is a `SaleScreener` with the regressor's own `encoder` and `date`, or with
        the `TableEncoder` that a pipeline starts with.

    Attributes
    ----------
    regressor_ : estimator
        The fitted regressor.
    screener_ : SaleScreener
        The fitted screener, whose `report_` lists the sales left out.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if they all had one.

    Examples
    --------
    >>> from skhouse import BPRegressor
    >>> from skhouse.datasets import make_sales
    >>> X, y = make_sales(500, return_X_y=True, random_state=0)
    >>> y[:5] = 0
    >>> model = ScreenedRegressor(BPRegressor(random_state=0)).fit(X, y)
    >>> model.screener_.report_.index.tolist()
    [0, 1, 2, 3, 4]
    >>> model.predict(X).shape
    (500,)
    """

    _parameter_constraints: dict = {
        "regressor": [HasMethods(["fit", "predict"])],
        "screener": [SaleScreener, None],
    }

    def __init__(self, regressor: Any, *, screener: SaleScreener | None = None) -> None:
        self.regressor = regressor
        self.screener = screener

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Screen the sales `X`, whose prices `y` may be zero or missing, and fit."""
        X = check_table(self, X, reset=True)
        context = self._init_callback_context(max_subtasks=1)
        context.call_on_fit_task_begin(estimator=self, X=X, y=y)
        self.screener_ = self._new_screener()
        kept, prices = self.screener_._screen(X, y, sample_weight)
        if not kept.any():
            raise ValueError(
                f"No market sale is left of the {len(X)} sample(s): every price in y "
                "is missing (NaN), zero or negative."
            )
        self.regressor_ = clone(self.regressor)
        step = context.subcontext(task_name="fit regressor")
        step.call_on_fit_task_begin(estimator=self, X=X, y=y)
        with step.propagate_callback_context(self.regressor_):
            self._fit_regressor(X, prices, sample_weight, kept)
        for task in step, context:
            task.call_on_fit_task_end(
                estimator=self, X=X, y=y, reconstruction_attributes={}
            )
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the regressor's price for every home in `X`."""
        return self._ask("predict", X)

    @available_if(_regressor_has("predict_interval"))
    def predict_interval(self, X: Any, *args: Any, **options: Any) -> Any:
        """Return the regressor's interval for every home in `X`."""
        return self._ask("predict_interval", X, *args, **options)

    @available_if(_regressor_has("appraise"))
    def appraise(self, X: Any, *args: Any, **options: Any) -> Any:
        """Return the regressor's appraisal of every home in `X`."""
        return self._ask("appraise", X, *args, **options)

    @available_if(_regressor_has("comparables"))
    def comparables(self, X: Any, *args: Any, **options: Any) -> Any:
        """Return the market sales behind each value, labelled as in `fit`'s table."""
        return self._ask("comparables", X, *args, **options)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R² over all the sales that have a price, market sales or not."""
        estimates = self.predict(X)
        prices = self.screener_._read_prices(y, len(estimates))
        weight = check_weights(sample_weight, len(prices))
        known = ~np.isnan(prices)
        return r2_score(prices[known], estimates[known], sample_weight=weight[known])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self.regressor)
        tags.input_tags = dataclasses.replace(inner.input_tags, sparse=False)
        tags.regressor_tags = inner.regressor_tags or tags.regressor_tags
        return tags

    def _fit_regressor(
        self, X: Any, prices: np.ndarray, sample_weight: Any, kept: np.ndarray
    ) -> None:
        weight = check_weights(sample_weight, len(X))
        if hasattr(self, "comparables") and not isinstance(X, pd.DataFrame):
            # With no index, a sale is known by its position, so every row must stay.
            prices = np.where(kept, prices, prices[kept.argmax()])
            self.regressor_.fit(X, prices, sample_weight=weight * kept)
        else:
            given = {} if sample_weight is None else {"sample_weight": weight[kept]}
            X = take_rows(X, np.flatnonzero(kept))
            self.regressor_.fit(X, prices[kept], **given)

    def _ask(self, method: str, X: Any, *args: Any, **options: Any) -> Any:
        check_is_fitted(self)
        X = check_table(self, X, reset=False)
        return getattr(self.regressor_, method)(X, *args, **options)

    def _new_screener(self) -> SaleScreener:
        if self.screener is not None:
            return clone(self.screener)
        first = self.regressor  # The step that sees the table as the screener does.
        while isinstance(first, Pipeline):
            first = first[0]
        encoder = getattr(first, "encoder", first)
        return SaleScreener(
            encoder=clone(encoder) if isinstance(encoder, TableEncoder) else None,
            date=getattr(first, "date", "auto"),
        )
