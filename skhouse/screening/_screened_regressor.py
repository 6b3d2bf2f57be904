"""A regressor that learns from market sales alone."""

import dataclasses
import warnings
from collections.abc import Callable
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin, clone
from sklearn.callback import CallbackSupportMixin
from sklearn.metrics import r2_score
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skhouse._tables import (
    check_same_order,
    check_table,
    check_weights,
    is_frame,
    take_rows,
)
from skhouse._utils import (
    HasMethods,
    NestedDefaultsMixin,
    RegressorRouterMixin,
    SavedFormatMixin,
    check_method_params,
    fit_method,
    regressor_has,
)
from skhouse.preprocessing import TableEncoder
from skhouse.screening._sale_hashes import sale_hashes
from skhouse.screening._sale_screener import SaleScreener


class ScreenedRegressor(
    SavedFormatMixin,
    NestedDefaultsMixin,
    RegressorRouterMixin,
    CallbackSupportMixin,
    MetaEstimatorMixin,
    RegressorMixin,
    BaseEstimator,
):
    """Fit a regressor on the sales that a `SaleScreener` leaves.

    Only `fit` screens. `predict` values every home, so cross-validation cannot
    flatter a model by dropping the test sales that it finds hard. The regressor's
    `predict_interval`, `appraise`, `comparables`, `adjustments`, `update`, `withdraw`
    and `sales` are passed on, if it has them.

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
    ignored_sales_ : ndarray of int
        The positions of the sales that were left out of the last `fit` or `update`, by
        the screening or by the regressor.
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
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Screen the sales, and fit `regressor` on those that are left.

        Parameters
        ----------
        X : frame or array-like of shape (n_sales, n_columns)
            The sales.
        y : array-like of shape (n_sales,)
            Their prices, of which some may be zero or missing.
        sample_weight : array-like of shape (n_sales,), default=None
            How much each sale counts, in the screening and in `regressor`.
        **fit_params : dict
            For the `fit` of `regressor`; one with a value per sale, such as `groups`,
            loses the same rows as `X`. With metadata routing on, `regressor` must
            request these, and any weights.

        Returns
        -------
        self
        """
        X = check_table(self, X, reset=True)
        fit_params, sample_weight = self._route_fit(fit_params, sample_weight)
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
            self._fit_regressor(X, prices, kept, fit_params)
        self._n_rows_given_ = len(X)
        hashes = sale_hashes(X, prices)
        self._screened_out_ = np.setdiff1d(hashes[~kept], hashes[kept])
        for task in step, context:
            task.call_on_fit_task_end(
                estimator=self, X=X, y=y, reconstruction_attributes={}
            )
        return self

    def predict(self, X: Any, **predict_params: Any) -> np.ndarray:
        """Return the regressor's price for every home in `X`."""
        X = self._check_homes(X)
        return self.regressor_.predict(X, **self._route("predict", predict_params))

    @available_if(regressor_has("predict_interval"))
    def predict_interval(self, X: Any, *args: Any, **options: Any) -> Any:
        """Return the regressor's interval for every home in `X`."""
        return self._ask("predict_interval", self._check_homes(X), *args, **options)

    @available_if(regressor_has("appraise"))
    def appraise(self, X: Any, *args: Any, **options: Any) -> Any:
        """Return the regressor's appraisal of every home in `X`."""
        return self._ask("appraise", X, *args, **options)

    @available_if(regressor_has("comparables"))
    def comparables(self, X: Any, *args: Any, **options: Any) -> Any:
        """Return the market sales behind each value, labelled as in `fit`'s table."""
        return self._ask("comparables", X, *args, **options)

    @available_if(regressor_has("adjustments"))
    def adjustments(self, X: Any, *args: Any, **options: Any) -> Any:
        """Return the regressor's adjustments from market sales to each home in `X`."""
        return self._ask("adjustments", X, *args, **options)

    @available_if(regressor_has("update"))
    def update(self, X: Any, y: Any, **options: Any) -> Self:
        """Hand the regressor the new sales that have a price above zero.

        A sale that `fit` screened out, known by its index label or by its cells, stays
        out unless its price has changed. The screener's rules need a whole table, so
        the regressor judges the rest. `ignored_sales_` lists all that were left out.

        Parameters
        ----------
        X : frame or array-like of shape (n_sales, n_columns)
            The columns seen in `fit`. Rows without an index are numbered on from all
            those given before, market sales or not.
        y : array-like of shape (n_sales,)
            Their prices, of which some may be zero or missing.
        **options : dict
            For the `update` of the regressor.

        Returns
        -------
        self
        """
        X = self._check_homes(X)
        check_same_order(X, y)
        prices = self.screener_._read_prices(y, len(X))
        # Zero is an ordinary value of a target that is fitted without its log.
        lowest = 0 if getattr(self.regressor_, "log_target_", True) else -np.inf
        has_price = prices > lowest
        self._warn_of_old_prices(X, ~has_price)
        kept = has_price & ~self._were_screened_out(X, prices)
        if (rows := np.flatnonzero(kept)).size:
            if self._labels_by_position(X):
                X = _numbered(X, self._n_rows_given_)
            self.regressor_.update(take_rows(X, rows), prices[rows], **options)
        self._note_ignored(kept, rows)
        self._n_rows_given_ += len(X)
        return self

    @available_if(regressor_has("withdraw"))
    def withdraw(self, labels: Any, **options: Any) -> Self:
        """Remove the sales with those labels from the regressor, and return self."""
        self._ask("withdraw", labels, **options)
        return self

    @available_if(regressor_has("sales"))
    def sales(self) -> pd.DataFrame:
        """Return the sales that the regressor holds."""
        return self._ask("sales")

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
        tags.input_tags = dataclasses.replace(inner.input_tags, sparse=True)
        tags.regressor_tags = inner.regressor_tags or tags.regressor_tags
        return tags

    @property
    def _nested_defaults(self) -> dict[str, Callable[[], Any]]:
        return {"screener": self._new_screener}

    def _fit_regressor(
        self, X: Any, prices: np.ndarray, kept: np.ndarray, params: dict[str, Any]
    ) -> None:
        if self._labels_by_position(X):  # So every row must stay.
            rows = np.arange(len(X))
            prices = np.where(kept, prices, prices[kept.argmax()])
            weight = check_weights(params.get("sample_weight"), len(X)) * kept
            self.regressor_.fit(X, prices, **params | {"sample_weight": weight})
        else:
            rows = np.flatnonzero(kept)
            params = check_method_params(X, params, rows)
            self.regressor_.fit(take_rows(X, rows), prices[rows], **params)
        self._note_ignored(kept, rows)

    def _note_ignored(self, kept: np.ndarray, given: np.ndarray) -> None:
        """List the rows not `kept`, and those `given` that the regressor left out."""
        # If it was given none, its list is that of an earlier call.
        own = getattr(self.regressor_, "ignored_sales_", []) if given.size else []
        self.ignored_sales_ = np.union1d(np.flatnonzero(~kept), given[list(own)])

    def _were_screened_out(self, X: Any, prices: np.ndarray) -> np.ndarray:
        found = pd.Index(sale_hashes(X, prices)).isin(self._screened_out_)
        if isinstance(X, pd.DataFrame):
            marked = set(self.screener_.report_["price"].items())
            found |= [sale in marked for sale in zip(X.index, prices, strict=True)]
        return found

    def _warn_of_old_prices(self, X: Any, lacks_price: np.ndarray) -> None:
        if not (isinstance(X, pd.DataFrame) and lacks_price.any()):
            return
        try:
            held = self.sales().index.to_flat_index()
        except (AttributeError, ValueError):  # The regressor cannot list its sales.
            return
        labels = X.index[lacks_price].to_flat_index()
        if found := labels[labels.isin(held)].unique().tolist():
            warnings.warn(
                f"The price is missing, zero or negative for {len(found)} label(s) "
                f"that the model holds, such as {found[:5]}. The old price stays; to "
                "remove a sale, pass its label to withdraw.",
                stacklevel=3,
            )

    def _labels_by_position(self, X: Any) -> bool:
        """Return whether the regressor would name these sales by their row numbers."""
        return hasattr(self, "comparables") and not isinstance(X, pd.DataFrame)

    def _check_homes(self, X: Any) -> Any:
        check_is_fitted(self)
        return check_table(self, X, reset=False)

    def _ask(self, method: str, *args: Any, **options: Any) -> Any:
        """Leave any check to the regressor, which may take more than `fit` does."""
        check_is_fitted(self)
        return getattr(self.regressor_, method)(*args, **options)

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


def _numbered(X: Any, first: int) -> pd.DataFrame:
    """Return a table that has no index as a frame whose labels count from `first`."""
    index = pd.RangeIndex(first, first + len(X))
    if not is_frame(X):
        return pd.DataFrame(X, index)
    # As objects, long parcel numbers keep their digits beside a gap.
    columns = nw.from_native(X, eager_only=True).to_dict(as_series=False)
    return pd.DataFrame(columns, index, dtype=object)
