"""Fit the models of a `RegionalRegressor` from a table in memory."""

from typing import Any, NamedTuple, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.parallel import Parallel, delayed

from skhouse._core import BaseSalesRegressor
from skhouse._tables import (
    check_prices,
    check_weights,
    column_cells,
    is_frame,
    take_rows,
)
from skhouse._utils import BaseSearchCV, check_method_params
from skhouse.model_selection._regional_models import noting
from skhouse.model_selection._regions import (
    FALLBACK,
    Regions,
    count_labels,
    find_regions,
    rows_by_group,
    sample_rows,
    sample_sizes,
)
from skhouse.preprocessing import TableEncoder
from skhouse.screening import ScreenedRegressor


class SaleRows(NamedTuple):
    """Some rows of a table of sales."""

    X: Any
    prices: np.ndarray
    params: dict[str, Any]  # For `fit`. Those with an entry per row go with the rows.
    positions: np.ndarray  # In the whole table.

    def take(self, rows: np.ndarray) -> Self:
        return self._replace(
            X=take_rows(self.X, rows),
            prices=self.prices[rows],
            params=check_method_params(self.X, self.params, rows),
            positions=self.positions[rows],
        )


class FitOptions(NamedTuple):
    regressor: Any
    name: str  # Of the column of regions.
    position: int
    min_sales: int
    max_fallback_sales: int

    def count_sales(self, X: Any, prices: np.ndarray) -> pd.DataFrame:
        """Count the sales of each spelling of a region, and those with a price."""
        screens = _screens(self.regressor)
        return count_labels(X, self.position, (prices > 0) | (not screens))

    def regions(self, counts: pd.DataFrame) -> Regions:
        return find_regions(self.name, self.position, counts, self.min_sales)


class Fitted(NamedTuple):
    model: Any
    ignored: np.ndarray  # As `ignored_positions` gives them.


class RegionalFit(NamedTuple):
    regions: Regions
    models: dict[int, Fitted]  # By number.
    n_rows: int


def fit_in_memory(
    sales: SaleRows, options: FitOptions, n_jobs: int | None
) -> RegionalFit:
    n_rows = len(sales.X)
    if "sample_weight" in sales.params:
        weight = check_weights(sales.params["sample_weight"], n_rows)
        sales = sales._replace(params=sales.params | {"sample_weight": weight})
        if not weight.all():
            sales = sales.take(np.flatnonzero(weight))
    regions = options.regions(options.count_sales(sales.X, sales.prices))
    numbers = regions.numbers(sales.X)
    sizes = sample_sizes(regions.n_sales, options.max_fallback_sales)
    rows = rows_by_group(regions.model_numbers(numbers))
    rows[FALLBACK] = sample_rows(sales.X, sales.prices, numbers, sizes)
    # The longest fits go first, so that no worker is left alone with one at the end.
    order = sorted(rows, key=lambda number: -len(rows[number]))
    fitted = Parallel(n_jobs=n_jobs)(
        delayed(fit_model)(options.regressor, sales.take(rows[number]), regions, number)
        for number in order
    )
    return RegionalFit(regions, dict(zip(order, fitted, strict=True)), n_rows)


def fit_model(regressor: Any, sales: SaleRows, regions: Regions, number: int) -> Fitted:
    model, X = clone(regressor), sales.X
    if number == FALLBACK and _is_encoded_first(regressor):
        X = _with_category(X, regions.position)
    with noting(regions.describe(number)):
        model.fit(X, sales.prices, **sales.params)
    return Fitted(model, ignored_positions(model, sales, regions, number))


def _is_encoded_first(model: Any) -> bool:
    """Return whether the table goes straight to a `TableEncoder`.

    Only that is sure to read a column alike in `fit` and `predict`, whatever its type.
    """
    if isinstance(model, Pipeline):
        return _is_encoded_first(model[0])
    if isinstance(model, BaseSalesRegressor):
        return model.encoder != "passthrough"
    if isinstance(model, BaseSearchCV):
        return _is_encoded_first(model.estimator)
    if hasattr(model, "regressor"):
        return _is_encoded_first(model.regressor)
    return isinstance(model, TableEncoder)


def _with_category(X: Any, position: int) -> Any:
    """Declare a column of codes a category, in a frame if `X` is an array.

    Read as amounts, numeric codes would leave a thin region no price level of its own.
    """
    cells = column_cells(X, position)
    values = cells.values
    are_whole = cells.storage == "number" and not (np.floor(values) < values).any()
    if not (are_whole or cells.storage == "text"):
        return X
    X = X if is_frame(X) else pd.DataFrame(X)
    name = X.columns[position]
    if isinstance(X, pd.DataFrame):
        return X.astype({name: "category"})
    category = nw.col(name).cast(nw.String).cast(nw.Categorical)
    return nw.from_native(X, eager_only=True).with_columns(category).to_native()


def ignored_positions(
    model: Any, sales: SaleRows, regions: Regions, number: int
) -> np.ndarray:
    """Return where the sales that `model` left out stand in the whole table.

    The fallback has no say on the sales of a region with a model of its own.
    """
    rows = np.asarray(getattr(model, "ignored_sales_", []), dtype=np.intp)
    if rows.size:
        numbers = regions.numbers(take_rows(sales.X, rows))
        rows = rows[regions.model_numbers(numbers) == number]
    return sales.positions[rows]


def prices_for(regressor: Any, y: Any, n_rows: int) -> np.ndarray:
    """Read the prices as `regressor` would, but once, so that all regions agree."""
    marks = (getattr(part, "decimal", None) for part in _parts(regressor))
    screens = _screens(regressor)
    return check_prices(
        y, n_rows, next(filter(None, marks), None), allow_missing=screens
    )


def _parts(regressor: Any) -> list[Any]:
    return [regressor, *regressor.get_params().values()]


def _screens(regressor: Any) -> bool:
    return any(isinstance(part, ScreenedRegressor) for part in _parts(regressor))
