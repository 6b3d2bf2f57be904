"""One model for each region."""

import copy
import dataclasses
import threading
from collections.abc import Callable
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
    check_table,
    column_names,
    column_position,
    is_frame,
    request_as_frame,
    take_rows,
)
from skhouse._utils import (
    COUNT,
    HasMethods,
    RegressorRouterMixin,
    SavedFormatMixin,
    check_method_params,
    fit_method,
    text_array,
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
    SaleRows,
    fit_in_memory,
    ignored_positions,
    noting,
    prices_for,
)
from skhouse.model_selection._regional_frames import (
    joined_flags,
    labelled,
    one_row_each,
    several_rows_each,
    stacked,
)
from skhouse.model_selection._regional_sales import (
    changeable_copy,
    corrections,
    holder,
    labels_by_model,
    refuse_moved_sales,
    without_copies,
)
from skhouse.model_selection._regions import FALLBACK, Regions, rows_by_group

# A regressor with any of these knows its homes by their index labels.
_LABELLED_CALLS = ("appraise", "comparables", "adjustments", "update", "withdraw")
# Or of two threads that update at once, one would undo the other.
_CHANGING_SALES = threading.RLock()


def _regressor_has(*methods: str) -> Callable[[Any], bool]:
    def has(self: Any) -> bool:
        regressor = getattr(self, "fallback_", self.regressor)
        return any(hasattr(regressor, method) for method in methods)

    return has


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
        Any regressor or pipeline. It is cloned, and gets every column, `by` included,
        and the prices as numbers.
    by : str or int
        The name or position of the column that gives the region. Its cells match as a
        category's do in `TableEncoder`: 1801, 1801.0 and "01801" are one region.
    min_sales : int, default=200
        A region with fewer sales is thin, and gets no model of its own. A sale with a
        weight of 0 does not count.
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
        self._replace_models(
            {number: fit.models[number][0] for number in sorted(fit.models)},
            [ignored for _, ignored in fit.models.values()],
            _n_rows_given_=fit.n_rows,
        )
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
        params = self._route("predict", predict_params)
        meta = partial(pd.Series, dtype=float, name="value")
        return self._ask(X, "_values", "predict", (), params, meta=meta)

    @available_if(_regressor_has("predict_interval"))
    def predict_interval(self, X: Any, *args: Any, **options: Any) -> Any:
        """Return each home's interval; for a Dask frame, as `low` and `high`."""
        meta = partial(pd.DataFrame, columns=["low", "high"], dtype=float)
        return self._ask(X, "_values", "predict_interval", args, options, meta=meta)

    @available_if(_regressor_has("appraise"))
    def appraise(self, X: Any, *args: Any, **options: Any) -> Any:
        """Return each home's appraisal, with `fallback_flags` first in its `flag`."""
        return self._ask(X, "_frame", "appraise", args, options)

    @available_if(_regressor_has("comparables"))
    def comparables(self, X: Any, *args: Any, **options: Any) -> Any:
        """Return the sales behind each value, labelled as in the whole table."""
        return self._ask(X, "_frame", "comparables", args, options)

    @available_if(_regressor_has("adjustments"))
    def adjustments(self, X: Any, *args: Any, **options: Any) -> Any:
        """Return each home's grid of adjustments, labelled as in the whole table."""
        return self._ask(X, "_frame", "adjustments", args, options)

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
        return self._ask(X, "_flags", meta=partial(pd.Series, dtype="str", name="flag"))

    @available_if(_regressor_has("update"))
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
        with _CHANGING_SALES:
            self._add_sales(self._sale_rows(X, y, {}, self._n_rows_given_))
        return self

    @available_if(_regressor_has("withdraw"))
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
            held, regions, models = self._held_sales(), self._regions_, {}
            for number, own in labels_by_model(held, regions, labels).items():
                models[number] = changeable_copy(self._model(number))
                with noting(regions.describe(number)):
                    models[number].withdraw(own)
            self._replace_models(models)
        return self

    @available_if(_regressor_has("sales", "withdraw"))
    def sales(self) -> pd.DataFrame:
        """Return the sales that the models hold, each once, region by region."""
        return stacked(without_copies(self._held_sales(), self._regions_))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the R² of the prices predicted for `X`; `y` is read as in `fit`."""
        estimates, y, weight = computed(self.predict(X), y, sample_weight)
        prices = prices_for(self.regressor, y, len(estimates))
        known = np.flatnonzero(~np.isnan(prices))  # Screened sales may have no price.
        return r2_score(
            prices[known],
            np.asarray(estimates)[known],
            sample_weight=None if weight is None else np.asarray(weight)[known],
        )

    @property
    def regions_(self) -> pd.DataFrame:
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
            raise ValueError("y is a Dask series, but X is no Dask frame. Compute y.")
        prices = prices_for(self.regressor, y, len(X))
        return SaleRows(self._inner_table(X, start), prices, params, np.arange(len(X)))

    def _model(self, number: int) -> Any:
        if number == FALLBACK:
            return self.fallback_
        return self.regressors_[self._regions_.names[number]]

    def _add_sales(self, sales: SaleRows) -> None:
        regions, models, ignored = self._regions_, {}, []

        def add(number: int, rows: np.ndarray) -> None:
            models[number], new = changeable_copy(self._model(number)), sales.take(rows)
            with noting(regions.describe(number)):
                models[number].update(new.X, new.prices)
            ignored.append(ignored_positions(models[number], new, regions, number))

        numbers = regions.model_numbers(regions.numbers(sales.X))
        # Given every sale, the fallback would grow without bound, and its level would
        # follow whichever region reported last.
        for_fallback = numbers == FALLBACK
        sample = holder(self.fallback_).sales() if hasattr(self, "sales") else None
        for number, rows in rows_by_group(numbers).items():
            if number == FALLBACK:
                continue
            add(number, rows)
            if sample is not None:
                old, new = holder(self._model(number)), holder(models[number])
                for_fallback[rows] = corrections(sales.X.index[rows], old, new, sample)
        if for_fallback.any():
            add(FALLBACK, np.flatnonzero(for_fallback))
        if sample is not None:
            updated = {number: holder(model) for number, model in models.items()}
            refuse_moved_sales(self._held_sales(), updated, regions, column_names(self))
        n_rows = self._n_rows_given_ + len(numbers)
        self._replace_models(models, ignored, _n_rows_given_=n_rows)

    def _held_sales(self) -> dict[int, pd.DataFrame]:
        check_is_fitted(self)
        numbers = [FALLBACK, *np.flatnonzero(self._regions_.has_model).tolist()]
        return {number: holder(self._model(number)).sales() for number in numbers}

    def _replace_models(
        self, models: dict[int, Any], ignored: Any = None, **state: Any
    ) -> None:
        """Change the fitted state in one step, which Ctrl-C cannot cut in two."""
        names = self._regions_.names
        own = {names[n]: model for n, model in models.items() if n != FALLBACK}
        state["regressors_"] = self.regressors_ | own
        if FALLBACK in models:
            state["fallback_"] = models[FALLBACK]
        if ignored and any(hasattr(m, "ignored_sales_") for m in models.values()):
            state["ignored_sales_"] = np.sort(np.concatenate(ignored))
        self.__dict__.update(state)

    def _ask(self, X: Any, answer: str, *arguments: Any, meta: Any = None) -> Any:
        """Call the method named `answer` on a table, or lazily on each partition."""
        check_is_fitted(self)
        if not is_dask_dataframe(X):
            return getattr(self, answer)(*arguments, X)
        if answer == "_values":
            check_table(self, stand_in(X), reset=False)
        # A copy, so that a later fit or update leaves the lazy result as it was.
        bound = partial(getattr(copy.copy(self), answer), *arguments)
        return map_homes(bound, X, meta and meta(index=X._meta.index))

    def _values(self, method: str, args: tuple, params: dict, X: Any) -> Any:
        X, regions = check_table(self, X, reset=False), self._regions_
        table = self._inner_table(X)

        def answer(number: int, rows: np.ndarray) -> Any:
            own = (
                check_method_params(X, params, rows) if method == "predict" else params
            )
            with noting(regions.describe(number)):
                call = getattr(self._model(number), method)
                return call(take_rows(table, rows), *args, **own)

        return one_row_each(answer, regions.model_numbers(regions.numbers(X)))[0]

    def _frame(self, method: str, args: tuple, options: dict, X: Any) -> pd.DataFrame:
        (homes, numbers), regions = self._request(X), self._regions_

        def answer(number: int, rows: np.ndarray) -> pd.DataFrame:
            with noting(regions.describe(number)):
                call = getattr(self._model(number), method)
                return call(homes.iloc[rows], *args, **options)

        models = regions.model_numbers(numbers)
        if method == "appraise":
            frame, rows = one_row_each(answer, models)
            others = frame.get("flag", [None] * len(rows))
            frame = frame.assign(flag=joined_flags(regions.flags(numbers), others))
        else:
            frame, rows = several_rows_each(answer, models, homes.index)
        return frame.set_axis(homes.index[rows])

    def _flags(self, X: Any) -> pd.Series:
        homes, numbers = self._request(X)
        flags = text_array(self._regions_.flags(numbers))
        return pd.Series(flags, homes.index, name="flag")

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
    numbers = model._regions_.model_numbers(model._request(home)[1])
    return model._model(numbers[0])
