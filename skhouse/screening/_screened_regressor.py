"""A regressor that learns from market sales alone."""

import dataclasses
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin, clone
from sklearn.callback import CallbackSupportMixin
from sklearn.metrics import r2_score
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from skhouse._compat import HasMethods
from skhouse._fitting import fit_method
from skhouse.preprocessing import TableEncoder
from skhouse.preprocessing._cells import check_table
from skhouse.preprocessing._rows import check_weights, take_rows
from skhouse.screening._sale_screener import SaleScreener


class ScreenedRegressor(
    CallbackSupportMixin, MetaEstimatorMixin, RegressorMixin, BaseEstimator
):
    """Fit a regressor on the sales that a `SaleScreener` leaves.

    Only `fit` screens. `predict` values every home, so cross-validation cannot
    flatter a model by dropping the test sales that it finds hard.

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
        weights = {}
        if sample_weight is not None:
            weights["sample_weight"] = check_weights(sample_weight, len(X))[kept]
        self.regressor_ = clone(self.regressor)
        step = context.subcontext(task_name="fit regressor")
        step.call_on_fit_task_begin(estimator=self, X=X, y=y)
        with step.propagate_callback_context(self.regressor_):
            self.regressor_.fit(
                take_rows(X, np.flatnonzero(kept)), prices[kept], **weights
            )
        for task in step, context:
            task.call_on_fit_task_end(
                estimator=self, X=X, y=y, reconstruction_attributes={}
            )
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the regressor's price for every home in `X`."""
        check_is_fitted(self)
        return self.regressor_.predict(check_table(self, X, reset=False))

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
