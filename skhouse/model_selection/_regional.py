"""One model for each region."""

import copy
import dataclasses
import threading
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from narwhals.dependencies import is_dask_dataframe, is_polars_lazyframe
from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skhouse._tables import (
    FIRST_LEVEL,
    MISSING_LEVEL,
    check_aligned,
    check_same_order,
    check_table,
    column_names,
    column_position,
    is_frame,
    request_as_frame,
)
from skhouse._utils import (
    COUNT,
    HasMethods,
    RegressorRouterMixin,
    SavedFormatMixin,
    fit_method,
    regressor_has,
    text_array,
)
from skhouse.model_selection._regional_answers import (
    labelled,
    one_row_each,
    several_rows_each,
    with_flags,
)
from skhouse.model_selection._regional_dask import (
    computed,
    fit_on_dask,
    is_lazy,
    map_homes,
    stand_in,
)
from skhouse.model_selection._regional_fit import (
    FitOptions,
    Fitted,
    SaleRows,
    fit_in_memory,
    prices_for,
)
from skhouse.model_selection._regional_models import RegionalModels
from skhouse.model_selection._regional_sales import (
    add_sales,
    list_sales,
    warn_of_shared_parcels,
    withdraw_sales,
)
from skhouse.model_selection._regions import FALLBACK, Regions

# A regressor with any of these knows its homes by their index labels.
_LABELLED_CALLS = ("appraise", "comparables", "adjustments", "update", "withdraw")
# Two changes at once would each start from the same models, and one would be lost.
_CHANGING_SALES = threading.RLock()

_has = partial(regressor_has, fitted="fallback_")


class RegionalRegressor(
    SavedFormatMixin,
    RegressorRouterMixin,
    MetaEstimatorMixin,
    RegressorMixin,
    BaseEstimator,
):
    """Fit a copy of a regressor to each region, so that each has its own trend.

    Homes in a thin, an unseen or no region are valued by a fallback, which is fitted on
    a sample from all regions. `fallback_flags` and `appraise` mark them.

    The table may be a Dask frame. Each process then holds the sales of only a few
    regions at a time, and the values come as a lazy Dask series or frame.

    The regressor's `predict_interval`, `appraise`, `comparables`, `adjustments`,
    `update`, `withdraw` and `sales` are passed on, if it has them.

    Parameters
    ----------
    regressor : estimator
        Any regressor or pipeline. It is cloned, and gets every column and the prices
        as numbers. If it is one of this package's, or starts with a `TableEncoder`,
        the fallback reads `by` as a category, even if the codes are numbers.
    by : str or int
        The name or position of the column that gives the region. Its cells match as a
        category's do in `TableEncoder`: 1801, 1801.0 and "01801" are one region.
    min_sales : int, default=200
        A region with fewer sales is thin, and gets no model of its own. A sale with a
        weight of 0 does not count, nor does one that a `ScreenedRegressor` is given
        without a price.
    max_fallback_sales : int, default=50_000
        The most sales that the fallback is fitted on. Each region gives the same
        number, or all that it has.
    n_jobs : int, default=None
        The number of regions to fit in parallel. A Dask frame is fitted by Dask's
        workers instead.

    Attributes
    ----------
    regressors_ : dict
        The fitted regressor of each region that has one, by its name as text.
    fallback_ : estimator
        The fitted regressor for all other homes.
    regions_ : DataFrame
        For each region seen in `fit`, its `n_sales` then and whether it `has_model`.
    ignored_sales_ : ndarray of int
        The positions of the sales that were left out of the last `fit` or `update`, if
        the regressor lists them.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if they all had one.

    Examples
    --------
    >>> from skhouse import BPRegressor
    >>> from skhouse.datasets import make_sales
    >>> X, y = make_sales(650, return_X_y=True, random_state=0)
    >>> X["county"] = ["Ash"] * 300 + ["Birch"] * 300 + ["Cedar"] * 50
    >>> model = RegionalRegressor(BPRegressor(random_state=0), by="county").fit(X, y)
    >>> list(model.regressors_)
    ['Ash', 'Birch']
    >>> model.fallback_flags(X[599:601]).tolist()
    [nan, 'thin region']
    """

    _parameter_constraints: dict = {
        "regressor": [HasMethods(["fit", "predict"])],
        "by": [str, Integral],
        "min_sales": [COUNT],
        "max_fallback_sales": [COUNT],
        "n_jobs": [Integral, None],
    }

    regressors_: dict[str, Any]
    fallback_: Any
    _regions_: Regions
    _n_rows_given_: int

    def __init__(
        self,
        regressor: Any,
        by: str | int,
        *,
        min_sales: int = 200,
        max_fallback_sales: int = 50_000,
        n_jobs: int | None = None,
    ) -> None:
        self.regressor = regressor
        self.by = by
        self.min_sales = min_sales
        self.max_fallback_sales = max_fallback_sales
        self.n_jobs = n_jobs

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Fit a model for each region with enough sales, and the fallback.

        Parameters
        ----------
        X : frame, Dask frame or array-like of shape (n_sales, n_columns)
            The sales.
        y : array-like or Dask series of shape (n_sales,)
            Their prices. With a Dask frame, a series with the same partitions.
        sample_weight : array-like or Dask series of shape (n_sales,), default=None
            How much each sale counts, in the regressor.
        **fit_params : dict
            Passed to the regressor's `fit`, or routed to it if metadata routing is on.
            Those with an entry per sale are split by region.

        Returns
        -------
        self
        """
        params, _ = self._route_fit(fit_params, sample_weight)
        table, names = check_table(self, stand_in(X), reset=True), column_names(self)
        position = column_position(self.by, names, "by")
        options = FitOptions(
            self.regressor,
            names[position],
            position,
            int(self.min_sales),
            int(self.max_fallback_sales),
        )
        if is_dask_dataframe(X):
            if self._needs_labels():
                X = X.rename(columns=dict(zip(X.columns, names, strict=True)))
            fit = fit_on_dask(X, y, params, options)
        else:
            fit = fit_in_memory(self._sale_rows(table, y, params), options, self.n_jobs)
        self._regions_, self.regressors_ = fit.regions, {}
        self._take_fitted(fit.models, n_rows=fit.n_rows)
        warn_of_shared_parcels(self.fallback_, fit.regions)
        return self

    def predict(self, X: Any, **predict_params: Any) -> Any:
        """Return each home's price by the model of its region.

        Parameters
        ----------
        X : frame, Dask frame or array-like of shape (n_homes, n_columns)
            The columns seen in `fit`, in the same order.
        **predict_params : dict
            Passed or routed to the regressor's `predict`, as in `fit`.

        Returns
        -------
        ndarray of shape (n_homes,)
            For a Dask frame, a lazy Dask series on its index.
        """
        return self._values("predict", (), self._route("predict", predict_params), X)

    @available_if(_has("predict_interval"))
    def predict_interval(self, X: Any, *args: Any, **options: Any) -> Any:
        """Return each home's interval; for a Dask frame, as `low` and `high`."""
        return self._values("predict_interval", args, options, X)

    @available_if(_has("appraise"))
    def appraise(self, X: Any, *args: Any, **options: Any) -> Any:
        """Return each home's appraisal, with `fallback_flags` first in its `flag`."""
        return self._frame("appraise", args, options, X)

    @available_if(_has("comparables"))
    def comparables(self, X: Any, *args: Any, **options: Any) -> Any:
        """Return the sales behind each value, labelled as in the whole table."""
        return self._frame("comparables", args, options, X)

    @available_if(_has("adjustments"))
    def adjustments(self, X: Any, *args: Any, **options: Any) -> Any:
        """Return each home's grid of adjustments, labelled as in the whole table."""
        return self._frame("adjustments", args, options, X)

    def fallback_flags(self, X: Any) -> Any:
        """Return why the fallback values a home, for any regressor.

        Parameters
        ----------
        X : frame, Dask frame, dict, list of dicts or array-like
            The homes. Of named columns, only `by` is read.

        Returns
        -------
        Series on the index of `X`
            "thin region", "unseen region" or "missing region". It is missing where
            the home's region has a model of its own.
        """
        check_is_fitted(self)
        if is_dask_dataframe(X):
            meta = pd.Series(dtype="str", name="flag")
            return map_homes(copy.copy(self).fallback_flags, X, meta)
        homes, numbers = self._request(X)
        flags = text_array(self._regions_.flags(numbers))
        return pd.Series(flags, homes.index, name="flag")

    @available_if(_has("update"))
    def update(self, X: Any, y: Any) -> Self:
        """Give each new sale to the model that values its region.

        If one model refuses, none changes. A thin or unseen region stays with the
        fallback until the next `fit`. The fallback also gets any new price for a sale
        in its sample. To move a sale to another region, `withdraw` it first.

        Parameters
        ----------
        X : frame or array-like of shape (n_sales, n_columns)
            The columns seen in `fit`, in memory. Rows without an index are numbered on
            from those given before.
        y : array-like of shape (n_sales,)
            Their prices.

        Returns
        -------
        self
        """
        check_is_fitted(self)
        if is_lazy(X):
            raise ValueError("update takes sales in memory. Call compute on X and y.")
        X = check_table(self, X, reset=False)
        check_same_order(X, y)
        with _CHANGING_SALES:
            n_given = self._n_rows_given_
            updated = add_sales(self._models(), self._sale_rows(X, y, {}, n_given))
            self._take_fitted(updated, n_rows=n_given + len(X))
        return self

    @available_if(_has("withdraw", "sales"))
    def withdraw(self, labels: Any) -> Self:
        """Remove sales from every model that holds them.

        Parameters
        ----------
        labels : label or list of labels
            Index labels, as in `sales`. If one names no sale or several, in whichever
            regions, a `ValueError` is raised and nothing changes.

        Returns
        -------
        self
        """
        with _CHANGING_SALES:
            self._replace_models(withdraw_sales(self._models(), labels))
        return self

    @available_if(_has("sales"))
    def sales(self) -> pd.DataFrame:
        """Return the sales that the models hold, each once, region by region."""
        return list_sales(self._models())

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the R² of the prices predicted for `X`; `y` is read as in `fit`."""
        estimates, y, weight = computed(self.predict(X), y, sample_weight)
        if is_dask_dataframe(X):
            check_aligned(X=estimates, y=y, sample_weight=weight)
        prices = prices_for(self.regressor, y, len(estimates))
        known = np.flatnonzero(~np.isnan(prices))  # Screened sales may have no price.
        return r2_score(
            prices[known],
            np.asarray(estimates)[known],
            sample_weight=None if weight is None else np.asarray(weight)[known],
        )

    @property
    def regions_(self) -> pd.DataFrame:
        check_is_fitted(self)
        regions = self._regions_
        table = pd.DataFrame(
            {"n_sales": regions.n_sales, "has_model": regions.has_model},
            pd.Index(regions.names, name=regions.schema["name"]),
        )
        return table.iloc[FIRST_LEVEL:]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self.regressor)
        tags.input_tags = dataclasses.replace(inner.input_tags, sparse=False)
        tags.regressor_tags = inner.regressor_tags or tags.regressor_tags
        return tags

    def _needs_labels(self) -> bool:
        return any(hasattr(self, method) for method in _LABELLED_CALLS)

    def _inner_table(self, X: Any, start: int = 0) -> Any:
        return labelled(X, column_names(self), start) if self._needs_labels() else X

    def _sale_rows(self, X: Any, y: Any, params: dict, start: int = 0) -> SaleRows:
        if is_lazy(y):
            raise ValueError("y is lazy, but X is no Dask frame. Call compute on y.")
        prices = prices_for(self.regressor, y, len(X))
        return SaleRows(self._inner_table(X, start), prices, params, np.arange(len(X)))

    def _models(self) -> RegionalModels:
        check_is_fitted(self)
        regions, own = self._regions_, self.regressors_
        numbers = np.flatnonzero(regions.has_model).tolist()
        by_number = {number: own[regions.names[number]] for number in numbers}
        return RegionalModels(regions, by_number | {FALLBACK: self.fallback_})

    def _take_fitted(self, fitted: dict[int, Fitted], n_rows: int) -> None:
        """Keep the models from a fit or an update, and list what they left out."""
        models = {number: fitted[number].model for number in sorted(fitted)}
        state: dict[str, Any] = {"_n_rows_given_": n_rows}
        if any(hasattr(model, "ignored_sales_") for model in models.values()):
            ignored = [each.ignored for each in fitted.values()]
            state["ignored_sales_"] = np.sort(np.concatenate(ignored))
        self._replace_models(models, **state)

    def _replace_models(self, models: dict[int, Any], **state: Any) -> None:
        """Change the fitted state in one step, which Ctrl-C cannot cut in two."""
        names = self._regions_.names
        own = {names[n]: model for n, model in models.items() if n != FALLBACK}
        state["regressors_"] = self.regressors_ | own
        if FALLBACK in models:
            state["fallback_"] = models[FALLBACK]
        self.__dict__.update(state)

    def _values(self, method: str, args: tuple, options: dict, X: Any) -> Any:
        """Answer a call that takes the columns of `fit`, and gives an array."""
        models = self._models()
        table = check_table(self, stand_in(X), reset=False)
        if is_dask_dataframe(X):
            meta = pd.Series(dtype=float, name="value")
            if method == "predict_interval":
                meta = pd.DataFrame(columns=["low", "high"], dtype=float)
            # A copy, so that a later fit or update leaves the lazy result as it was.
            answer = partial(copy.copy(self)._values, method, args, options)
            return map_homes(answer, X, meta)
        homes, numbers = self._inner_table(table), models.regions.numbers(table)
        return one_row_each(models, homes, numbers, method, args, options)

    def _frame(self, method: str, args: tuple, options: dict, X: Any) -> Any:
        """Answer a call that takes any request, and gives a frame on its labels."""
        models = self._models()
        if is_dask_dataframe(X):
            return map_homes(partial(copy.copy(self)._frame, method, args, options), X)
        homes, numbers = self._request(X)
        if method != "appraise":
            return several_rows_each(models, homes, numbers, method, args, options)
        found = one_row_each(models, homes, numbers, method, args, options)
        return with_flags(found.set_axis(homes.index), models.regions.flags(numbers))

    def _request(self, X: Any) -> tuple[pd.DataFrame, np.ndarray]:
        """Return the homes, whose named columns may be any, and their regions."""
        X = X.collect() if is_polars_lazyframe(X) else X
        X, regions = request_as_frame(X, column_names(self)), self._regions_
        if is_frame(X) and hasattr(self, "feature_names_in_"):
            if not len(X):
                raise ValueError("X has no rows.")
            homes = labelled(X, list(X.columns))
        else:
            homes = labelled(check_table(self, X, reset=False), column_names(self))
        names, by = list(homes.columns), regions.schema["name"]
        if by not in names:
            return homes, np.full(len(homes), MISSING_LEVEL)
        return homes, regions.numbers(homes, names.index(by))


def region_model(model: RegionalRegressor, home: Any) -> Any:
    """Return the fitted regressor that values one home."""
    regions, by_number = model._models()
    return by_number[regions.model_numbers(model._request(home)[1])[0]]
