"""Keep the fallback's copies of sales in step with those that the regions hold.

The frames here are what a model's `sales` returns: the columns of `fit`, on the labels.
"""

import copy
from typing import Any

import numpy as np
import pandas as pd

from skhouse._tables import as_cells, identifier_keys
from skhouse.model_selection._regions import FALLBACK, Regions


def holder(model: Any) -> Any:
    """Return the model that holds the sales, inside any `ScreenedRegressor`."""
    return holder(model.regressor_) if hasattr(model, "regressor_") else model


def changeable_copy(model: Any) -> Any:
    """Return a copy whose `update` and `withdraw` leave the original as it is.

    They replace a model's attributes and mutate none, so no array need be copied.
    """
    model = copy.copy(model)
    if hasattr(model, "regressor_"):
        model.regressor_ = changeable_copy(model.regressor_)
    return model


def without_copies(
    held: dict[int, pd.DataFrame], regions: Regions
) -> list[pd.DataFrame]:
    """Return the sales of each model; of the fallback, those that it alone holds."""
    own = [sales for number, sales in held.items() if number != FALLBACK]
    sample = held[FALLBACK]
    is_copy = np.full(len(sample), False)
    for sales in own:
        is_copy |= _has_label(sample.index, sales.index)
    # Where the regressor was told to ignore the column, the labels alone must decide.
    if sample.iloc[:, regions.position].notna().any():
        is_copy &= regions.has_model[regions.numbers(sample)]
    return [*own, sample[~is_copy]]


def labels_by_model(
    held: dict[int, pd.DataFrame], regions: Regions, labels: Any
) -> dict[int, list]:
    """Return which of `labels` each model holds. No two regions may share one."""
    # A tuple is one label, of an index with several levels.
    is_one = isinstance(labels, tuple) or not pd.api.types.is_list_like(labels)
    wanted = pd.Index([labels] if is_one else list(labels), tupleize_cols=False)
    n_holders = np.sum(
        [_has_label(wanted, sales.index) for sales in without_copies(held, regions)], 0
    )
    if unknown := wanted[n_holders == 0].tolist():
        raise ValueError(
            f"The model holds no sale labelled {unknown[:5]}, so nothing was "
            "withdrawn. sales() lists those that it holds."
        )
    if shared := wanted[n_holders > 1].tolist():
        raise ValueError(
            f"Sales in several regions are labelled {shared[:5]}, so nothing was "
            "withdrawn. Give each sale an index label of its own, in fit and in update."
        )
    found = {n: wanted[_has_label(wanted, sales.index)] for n, sales in held.items()}
    return {number: own.unique().tolist() for number, own in found.items() if len(own)}


def corrections(
    given: pd.Index, old: Any, new: Any, sample: pd.DataFrame
) -> np.ndarray:
    """Mark the labels whose sales gave a new price for one in the fallback's sample.

    `old` and `new` are a region's model before and after it was given those sales.
    """
    held = new.sales()
    held = held[_has_label(held.index, given)]
    names = _identifying_columns(new)
    copied = held.index[_are_among(held, sample, *names)]
    if not len(copied):
        return np.full(len(given), False)
    # A sale that is new may just have the label of an older one.
    added = held.index[~_are_among(held, old.sales(), *names)]
    is_added = _has_label(given, added) & ~given.duplicated(keep=False)
    return _has_label(given, copied) & ~is_added


def refuse_moved_sales(
    before: dict[int, pd.DataFrame],
    updated: dict[int, Any],
    regions: Regions,
    columns: list[str],
) -> None:
    """Raise if the `updated` models gained a sale that another one held `before`."""
    after = before | {number: model.sales() for number, model in updated.items()}
    numbers = [*(number for number in before if number != FALLBACK), FALLBACK]
    old, new = (
        dict(zip(numbers, without_copies(held, regions), strict=True))
        for held in (before, after)
    )
    sizes = [len(old[number]) for number in numbers]
    holders, held = np.repeat(numbers, sizes), pd.concat(old.values())
    names = _identifying_columns(next(iter(updated.values())))
    added = [new[n][~_are_among(new[n], old[n], *names)] for n in updated]
    takers, gained = np.repeat(list(updated), list(map(len, added))), pd.concat(added)
    if gained.empty:
        return
    keys = _sale_keys(gained, held, *names)
    pairs = pd.merge(*(pd.DataFrame({"key": k}).reset_index() for k in keys), on="key")
    if pairs.empty:
        return
    i, j = pairs[["index_x", "index_y"]].to_numpy().T
    # Labels may start again in each batch, so without a parcel the homes must agree.
    content = [name for name in columns if name != regions.schema["name"]]
    first, second = (
        sales[content].select_dtypes("number").reset_index(drop=True)
        for sales in (gained.iloc[i], held.iloc[j])
    )
    is_same = ~(first - second).abs().gt(0).any(axis=1).to_numpy()
    if (parcel := names[1]) is not None:
        is_same |= identifier_keys(parcel, as_cells(held[parcel].iloc[j])) > 0
    if (moved := j[is_same & (takers[i] != holders[j])]).size:
        raise ValueError(
            f"The sales labelled {held.index[moved].tolist()[:5]} are held already, in "
            "another region, so nothing was added. To move a sale, withdraw it first. "
            "If they are other homes, give each a parcel and a label of its own."
        )


def _identifying_columns(model: Any) -> tuple[str | None, str | None]:
    return getattr(model, "date_", None), getattr(model, "parcel_", None)


def _has_label(index: pd.Index, labels: pd.Index) -> np.ndarray:
    return index.to_flat_index().isin(labels.to_flat_index())


def _are_among(
    sales: pd.DataFrame, others: pd.DataFrame, date: str | None, parcel: str | None
) -> np.ndarray:
    """Mark the sales that share their date, and their parcel or label, with others."""
    own, of_others = _sale_keys(sales, others, date, parcel)
    return pd.Index(own).isin(of_others)


def _sale_keys(
    sales: pd.DataFrame, others: pd.DataFrame, date: str | None, parcel: str | None
) -> tuple[np.ndarray, np.ndarray]:
    both = sales, others
    keys = pd.DataFrame({"label": sales.index.append(others.index).factorize()[0]})
    if date is not None:
        keys["date"] = np.concatenate([frame[date].to_numpy() for frame in both])
    if parcel is not None:
        keys["parcel"] = np.concatenate(
            [identifier_keys(parcel, as_cells(frame[parcel])) for frame in both]
        )
        keys.loc[keys["parcel"] > 0, "label"] = -1
    hashes = pd.util.hash_pandas_object(keys, index=False).to_numpy()
    return hashes[: len(sales)], hashes[len(sales) :]
