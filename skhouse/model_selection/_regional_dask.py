"""Fit and apply a `RegionalRegressor` on a Dask frame.

A fit reads the frame twice: to count the regions, and to shuffle each region into a
partition of its own. Dask is optional, so it is imported only once a frame of it came.
"""

from collections.abc import Callable, Sized
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from narwhals.dependencies import is_dask_dataframe
from sklearn import config_context, get_config

from skhouse._tables import check_aligned
from skhouse._utils import check_sample_weight
from skhouse.model_selection._regional_fit import (
    FitOptions,
    Fitted,
    RegionalFit,
    SaleRows,
    fit_model,
    prices_for,
)
from skhouse.model_selection._regional_models import noting
from skhouse.model_selection._regions import (
    FALLBACK,
    Regions,
    sample_rows,
    sample_sizes,
)


def is_lazy(values: Any) -> bool:
    return hasattr(values, "__dask_graph__")


def stand_in(X: Any) -> Any:
    """Return one row with the columns of a Dask frame, or any other table as it is."""
    return pd.DataFrame(0, [0], X.columns) if is_dask_dataframe(X) else X


def computed(*values: Any) -> tuple[Any, ...]:
    if not any(map(is_lazy, values)):
        return values
    import dask

    return dask.compute(*values)


def map_homes(answer: Callable[[Any], Any], X: Any, meta: Any = None) -> Any:
    """Apply `answer` lazily. Without `meta`, the first home shows the columns."""
    import dask

    if meta is not None:
        meta = meta.set_axis(X._meta.index)
    else:
        heads = (part.head(1).compute() for part in X.to_delayed())
        first = next((head for head in heads if len(head)), None)
        if first is None:
            raise ValueError("X has no rows.")
        meta = answer(first).iloc[:0]
    # As a task of its own, the model is sent once, not with every partition.
    task = dask.delayed(_configured(partial(_answer_partition, answer, meta)))
    return X.map_partitions(_call, task, meta=meta, enforce_metadata=False)


def _answer_partition(answer: Callable[[Any], Any], meta: Any, homes: Any) -> Any:
    if not len(homes):
        return meta.set_axis(homes.index)
    found = answer(homes)
    if not isinstance(found, np.ndarray):
        return found
    if found.ndim == 1:
        return pd.Series(found, homes.index, name=meta.name)
    return pd.DataFrame(found, homes.index, meta.columns)


def _call(partition: Any, function: Callable[[Any], Any]) -> Any:
    return function(partition)


def _configured(function: Callable[..., Any]) -> Callable[..., Any]:
    """Take scikit-learn's settings, such as metadata routing, along to a worker."""
    return partial(_call_with_config, get_config(), function)


def _call_with_config(config: dict, function: Callable[..., Any], *args: Any) -> Any:
    with config_context(**config):
        return function(*args)


def fit_on_dask(X: Any, y: Any, params: dict, options: FitOptions) -> RegionalFit:
    import dask

    by_row = {n: v for n, v in params.items() if is_lazy(v) or n == "sample_weight"}
    for name, column in ({"y": y} | by_row).items():
        is_series = hasattr(column, "map_partitions") and column.ndim == 1
        if not is_series or column.npartitions != X.npartitions:
            raise _not_partitioned(name)
    layout = _Layout(X._meta, list(by_row), params)
    pack = partial(layout.pack, options.regressor)
    meta = pack(X._meta, y._meta, *(column._meta for column in by_row.values()))
    table = X.map_partitions(
        pack, y, *by_row.values(), meta=meta, enforce_metadata=False
    )
    # Dask joins small files as it sees fit, so two readings may part ways only now.
    inputs = table.optimize(fuse=False).expr.dependencies()
    if len({each.npartitions for each in inputs}) > 1:
        raise _not_partitioned(" and ".join(["y", *by_row]))

    count = dask.delayed(partial(_count_partition, options))
    counts, lengths = zip(*dask.compute(*map(count, table.to_delayed())), strict=True)
    starts, regions = np.cumsum([0, *lengths]), options.regions(pd.concat(counts))
    if not regions.n_sales.any():
        raise ValueError("X has no rows, or every sample weight is zero.")
    for name, value in layout.shared.items():
        if isinstance(value, Sized) and len(value) == starts[-1]:
            raise _not_partitioned(name)

    sizes = sample_sizes(regions.n_sales, options.max_fallback_sales)
    fit = _configured(
        partial(_fit_partition, options.regressor, layout, regions, sizes)
    )
    task = dask.delayed(fit)
    parts = _by_region(table, regions, starts, options.max_fallback_sales).to_delayed()
    outcomes = [dask.delayed(_call)(part, task) for part in parts]
    fallback = dask.delayed(
        _configured(partial(_fit_fallback, options.regressor, layout, regions))
    )([outcome[1] for outcome in outcomes])
    found = dask.compute(fallback, *(outcome[0] for outcome in outcomes))
    models = {number: model for some in found for number, model in some.items()}
    return RegionalFit(regions, models, int(starts[-1]))


def _not_partitioned(name: str) -> ValueError:
    return ValueError(
        f"X is a Dask frame, so {name} must be a Dask series with the same partitions. "
        "Take both from one frame, as in sales['price']."
    )


class _Layout:
    """Sales as one frame, since a shuffle moves nothing else and drops the index.

    The columns of X come first, named by position so that none can clash with ours.
    """

    def __init__(self, meta: pd.DataFrame, by_row: list[str], params: dict) -> None:
        self.columns, self.index_name = meta.columns, meta.index.name
        self.decoded = [name for name in meta if _has_own_categories(meta[name])]
        self.by_row = by_row
        self.shared = {n: value for n, value in params.items() if n not in by_row}

    def pack(self, regressor: Any, X: pd.DataFrame, y: Any, *columns: Any) -> Any:
        by_row, prices = dict(zip(self.by_row, columns, strict=True)), np.empty(0)
        if len(X) or len(y):
            with noting("a partition of the Dask frame"):
                check_aligned(X=X, y=y, **by_row)
                prices = prices_for(regressor, y, len(X))
                if "sample_weight" in by_row:
                    check_sample_weight(
                        by_row["sample_weight"],
                        prices,
                        ensure_non_negative=True,
                        allow_all_zero_weights=True,
                    )
        table = X[self.columns]  # Dask does not hold a partition to their order.
        table = table.set_axis([f"x{j}" for j in range(X.shape[1])], axis=1)
        for name in self.decoded:
            table[f"x{self.columns.get_loc(name)}"] = _decoded(X[name])
        return table.reset_index(drop=True).assign(
            label=X.index.to_flat_index(),
            price=prices,
            **{f"fit {name}": column.array for name, column in by_row.items()},
        )

    def unpack(self, table: pd.DataFrame) -> SaleRows:
        X = table.iloc[:, : len(self.columns)].set_axis(self.columns, axis=1)
        X = X.astype(dict.fromkeys(self.decoded, "category"))
        by_row = {name: table[f"fit {name}"].to_numpy() for name in self.by_row}
        return SaleRows(
            X.set_axis(pd.Index(table["label"].array, name=self.index_name)),
            table["price"].to_numpy(),
            self.shared | by_row,
            table["position"].to_numpy(),
        )


def _has_own_categories(meta: pd.Series) -> bool:
    """Return whether each partition of a column may have other categories.

    A cluster's shuffle fails to join many such, so the cells travel as plain values.
    """
    from dask.dataframe.utils import has_known_categories

    if isinstance(meta.dtype, pd.CategoricalDtype):
        return not has_known_categories(meta)
    return str(meta.dtype).startswith("dictionary")  # Arrow's type for categories.


def _decoded(column: pd.Series) -> Any:
    if isinstance(column.dtype, pd.ArrowDtype):
        return column.array.astype(pd.ArrowDtype(column.dtype.pyarrow_dtype.value_type))
    cells = pd.Categorical(column)
    return cells.categories.array.take(cells.codes, allow_fill=True)


def _weighted(table: pd.DataFrame) -> pd.DataFrame:
    weight = table.get("fit sample_weight")
    return table if weight is None else table[weight > 0]


def _count_partition(
    options: FitOptions, table: pd.DataFrame
) -> tuple[pd.DataFrame, int]:
    sales = _weighted(table)
    return options.count_sales(sales, sales["price"].to_numpy()), len(table)


def _by_region(table: Any, regions: Regions, starts: np.ndarray, size: int) -> Any:
    """Give each region a partition. Thin ones share one, of about `size` sales."""
    own, thin = regions.has_model, ~regions.has_model & (regions.n_sales > 0)
    partition = np.zeros(len(own), dtype=np.int64)
    # The largest first, as for a table in memory.
    partition[own] = np.argsort(np.argsort(-regions.n_sales[own]))
    shared = pd.factorize(np.cumsum(regions.n_sales[thin]) // size)[0]
    partition[thin] = own.sum() + shared
    address = partial(_address, regions, partition, starts)
    addressed = table.map_partitions(
        address, meta=address(table._meta, {"number": 0}), enforce_metadata=False
    )
    # `shuffle` would hash the numbers, and put several regions into one partition.
    return addressed.set_index("partition", divisions=list(range(partition.max() + 2)))


def _address(
    regions: Regions,
    partition: np.ndarray,
    starts: np.ndarray,
    table: pd.DataFrame,
    partition_info: Any = None,
) -> pd.DataFrame:
    positions = starts[partition_info["number"]] + np.arange(len(table))
    table = _weighted(table.assign(position=positions))
    return table.assign(partition=partition[regions.numbers(table)])


def _fit_partition(
    regressor: Any,
    layout: _Layout,
    regions: Regions,
    sizes: np.ndarray,
    table: pd.DataFrame,
) -> tuple[dict[int, Fitted], pd.DataFrame]:
    """Return the model of a partition's region, if it gets one, and its sample."""
    table = table.sort_values("position")
    sales = layout.unpack(table)
    numbers = regions.numbers(sales.X)
    if len(numbers) != regions.n_sales[np.unique(numbers)].sum() or not len(numbers):
        raise ValueError(
            "X gave other rows when it was read again. Write it to Parquet, or call "
            "persist on it, before the fit."
        )
    sample = table.iloc[sample_rows(sales.X, sales.prices, numbers, sizes)]
    if not regions.has_model[number := int(numbers[0])]:
        return {}, sample
    return {number: fit_model(regressor, sales, regions, number)}, sample


def _fit_fallback(
    regressor: Any, layout: _Layout, regions: Regions, samples: list[pd.DataFrame]
) -> dict[int, Fitted]:
    sales = layout.unpack(pd.concat(samples).sort_values("position"))
    return {FALLBACK: fit_model(regressor, sales, regions, FALLBACK)}
