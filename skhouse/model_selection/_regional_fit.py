"""Fit the models of a `RegionalRegressor` from a table in memory."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from skhouse._tables import check_prices, check_weights, take_rows
from skhouse._utils import check_method_params
from skhouse.model_selection._regions import (
    FALLBACK,
    Regions,
    count_labels,
    find_regions,
    rows_by_group,
    sample_rows,
    sample_sizes,
)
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


class RegionalFit(NamedTuple):
    regions: Regions
    models: dict[int, tuple[Any, np.ndarray]]  # By number, what `fit_model` gave.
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
    counts = count_labels(sales.X, options.position)
    regions = find_regions(options.name, options.position, counts, options.min_sales)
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


def fit_model(
    regressor: Any, sales: SaleRows, regions: Regions, number: int
) -> tuple[Any, np.ndarray]:
    """Return a fitted copy of `regressor`, and the positions of what it left out."""
    model = clone(regressor)
    with noting(regions.describe(number)):
        model.fit(sales.X, sales.prices, **sales.params)
    return model, ignored_positions(model, sales, regions, number)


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
    parts = [regressor, *regressor.get_params().values()]
    decimal = next(filter(None, (getattr(p, "decimal", None) for p in parts)), None)
    screens = any(isinstance(part, ScreenedRegressor) for part in parts)
    return check_prices(y, n_rows, decimal, allow_missing=screens)


@contextlib.contextmanager
def noting(source: str) -> Iterator[None]:
    """Say where an error arose, since its counts are not those of the whole table."""
    try:
        yield
    except Exception as error:
        error.add_note(f"This arose in {source}, and counts only the rows there.")
        raise
