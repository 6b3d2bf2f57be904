"""Add, list and withdraw the sales of regional models.

The fallback holds copies of some sales of the other models, which must be kept in step.
No function here changes a model that it is given; it returns those that take its place.
"""

import copy
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from skhouse._tables import FIRST_LEVEL, as_cells, cell_label, identifier_keys
from skhouse._utils import text_array
from skhouse.model_selection._regional_answers import stacked
from skhouse.model_selection._regional_fit import Fitted, SaleRows, ignored_positions
from skhouse.model_selection._regional_models import RegionalModels, noting
from skhouse.model_selection._regions import FALLBACK, Regions, rows_by_group

# By a model's number, what its `sales` returns: the columns of `fit`, on the labels.
Held = dict[int, pd.DataFrame]

_FEW_PARCELS = 10  # So few may have changed region with a border.


def list_sales(models: RegionalModels) -> pd.DataFrame:
    sales = stacked(list(_without_copies(_held(models), models.regions).values()))
    codes = sales.iloc[:, models.regions.position]
    if codes.dtype == object:  # The fallback lists as text what others list as numbers.
        sales[codes.name] = text_array(codes.map(cell_label, na_action="ignore"))
    return sales


def add_sales(models: RegionalModels, sales: SaleRows) -> dict[int, Fitted]:
    """Give each sale to the model that values its region."""
    regions, updated = models.regions, dict[int, Fitted]()

    def update(number: int, rows: np.ndarray) -> None:
        new = sales.take(rows)
        model = _changed(models, number, "update", new.X, new.prices)
        updated[number] = Fitted(model, ignored_positions(model, new, regions, number))

    numbers = regions.model_numbers(regions.numbers(sales.X))
    before = _held(models) if hasattr(models.by_number[FALLBACK], "sales") else {}
    keys = _SaleKeys(models.by_number[FALLBACK])
    # Given every sale, the fallback would grow without bound, and its level would
    # follow whichever region reported last.
    for_fallback = numbers == FALLBACK
    for number, rows in rows_by_group(numbers).items():
        if number == FALLBACK:
            continue
        update(number, rows)
        if before:
            old, new = before[number], updated[number].model.sales()
            given = sales.X.index[rows]
            for_fallback[rows] = _corrections(given, old, new, before[FALLBACK], keys)
            for_fallback[updated[number].ignored] = (
                False  # The old price stays in both.
            )
    if for_fallback.any():
        update(FALLBACK, np.flatnonzero(for_fallback))
    if before:
        after = {number: fitted.model.sales() for number, fitted in updated.items()}
        _refuse_moved_sales(before, after, regions, keys, sales.X.shape[1])
    return updated


def withdraw_sales(models: RegionalModels, labels: Any) -> dict[int, Any]:
    """Remove sales from every model that holds them. No two may share a label."""
    # A tuple is one label, of an index with several levels.
    is_one = isinstance(labels, tuple) or not pd.api.types.is_list_like(labels)
    wanted = pd.Index([labels] if is_one else list(labels), tupleize_cols=False)
    held = _held(models)
    if wanted.inferred_type == "boolean" != held[FALLBACK].index.inferred_type:
        raise ValueError("withdraw takes index labels, not a mask. Pass X.index[mask].")
    distinct = _without_copies(held, models.regions).values()
    n_holders = np.sum([_has_label(wanted, sales.index) for sales in distinct], axis=0)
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
    return {
        number: _changed(models, number, "withdraw", own)
        for number, sales in held.items()
        if (own := wanted[_has_label(wanted, sales.index)].unique().tolist())
    }


def warn_of_shared_parcels(fallback: Any, regions: Regions) -> None:
    """Warn if each region numbers its parcels anew, as many registers do."""
    keys = _SaleKeys(fallback)
    if keys.parcel is None or not hasattr(fallback, "sales"):
        return
    sample = fallback.sales()
    pairs = pd.DataFrame({"key": keys.parcels(sample), "in": regions.numbers(sample)})
    pairs = pairs[(pairs["key"] > 0) & (pairs["in"] >= FIRST_LEVEL)].drop_duplicates()
    shared = sample[keys.parcel].iloc[pairs.index[pairs["key"].duplicated()]].unique()
    if len(shared) > _FEW_PARCELS:
        warnings.warn(
            f"{len(shared):,} values of {keys.parcel!r}, such as {shared[0]!r}, occur "
            "in several regions, and the fallback takes each for one home. Join the "
            "region's code to the parcel's.",
            stacklevel=5,
        )


class _SaleKeys:
    """Knows a sale again by its date, and by its parcel or else its label."""

    def __init__(self, model: Any) -> None:
        while hasattr(model, "regressor_"):
            model = model.regressor_
        self.date = getattr(model, "date_", None)
        self.parcel = getattr(model, "parcel_", None)

    def parcels(self, sales: pd.DataFrame) -> np.ndarray:
        """Return a hash of each sale's parcel, or 0 if it has none."""
        if self.parcel is None or not len(sales):
            return np.zeros(len(sales), np.uint64)
        return identifier_keys(self.parcel, as_cells(sales[self.parcel]))

    def pairs(self, sales: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
        """Return the positions of matching sales in both, of shape (2, n_pairs)."""
        rows = np.arange(len(others))
        if self.date is not None:  # This spares reading the parcels of most.
            dates = others[self.date]
            rows = rows[dates.isin(sales[self.date]) | dates.isna()]
        both = sales, others.iloc[rows]
        keys = pd.DataFrame({"parcel": np.concatenate(list(map(self.parcels, both)))})
        keys["label"] = np.where(keys["parcel"] > 0, -1, _codes(s.index for s in both))
        if self.date is not None:
            keys["date"] = _codes(s[self.date] for s in both)
        found = pd.merge(
            keys[: len(sales)].assign(own=np.arange(len(sales))),
            keys[len(sales) :].assign(other=rows),
        )
        return found[["own", "other"]].to_numpy().T

    def are_among(self, sales: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
        return np.isin(np.arange(len(sales)), self.pairs(sales, others)[0])


def _codes(columns: Iterable[Any]) -> np.ndarray:
    """Number the cells of some columns, end to end, so that equal ones agree."""
    return pd.factorize(np.concatenate([c.to_numpy(dtype=object) for c in columns]))[0]


def _changed(models: RegionalModels, number: int, method: str, *args: Any) -> Any:
    model = _changeable_copy(models.by_number[number])
    with noting(models.regions.describe(number)):
        getattr(model, method)(*args)
    return model


def _changeable_copy(model: Any) -> Any:
    """Return a copy whose `update` and `withdraw` leave the original as it is.

    They replace a model's attributes and mutate none, so no array need be copied.
    """
    model = copy.copy(model)
    if hasattr(model, "regressor_"):
        model.regressor_ = _changeable_copy(model.regressor_)
    return model


def _held(models: RegionalModels) -> Held:
    return {number: model.sales() for number, model in models.by_number.items()}


def _without_copies(held: Held, regions: Regions) -> Held:
    """Return the sales of each model; last, those that the fallback alone holds."""
    own = {number: sales for number, sales in held.items() if number != FALLBACK}
    sample = held[FALLBACK]
    is_copy = np.full(len(sample), False)
    for sales in own.values():
        is_copy |= _has_label(sample.index, sales.index)
    # Where the regressor was told to ignore the column, the labels alone must decide.
    if sample.iloc[:, regions.position].notna().any():
        is_copy &= regions.has_model[regions.numbers(sample)]
    return own | {FALLBACK: sample[~is_copy]}


def _corrections(
    given: pd.Index,
    old: pd.DataFrame,
    new: pd.DataFrame,
    sample: pd.DataFrame,
    keys: _SaleKeys,
) -> np.ndarray:
    """Mark the labels whose sales gave a new price for one in the fallback's sample.

    `old` and `new` are what a region held before and after it was given those sales.
    """
    new = new[_has_label(new.index, given)]
    copied = new.index[keys.are_among(new, sample)]
    # A sale that is new may just have the label of an older one.
    added = new.index[~keys.are_among(new, old)]
    is_added = _has_label(given, added) & ~given.duplicated(keep=False)
    return _has_label(given, copied) & ~is_added


def _refuse_moved_sales(
    before: Held, updated: Held, regions: Regions, keys: _SaleKeys, n_columns: int
) -> None:
    """Raise if an `updated` model gained a sale that another one held `before`."""
    old, new = (_without_copies(held, regions) for held in (before, before | updated))
    gains = [new[n][~keys.are_among(new[n], old[n])] for n in updated]
    gained, takers = stacked(gains), np.repeat(list(updated), list(map(len, gains)))
    content = np.delete(np.arange(n_columns), regions.position)
    for number, held in old.items():
        others = gained[takers != number]
        i, j = keys.pairs(others, held)
        if not len(i):
            continue
        # Labels may start again in each batch, so without a parcel, homes must agree.
        first, second = (
            homes.select_dtypes("number").reset_index(drop=True)
            for homes in (others.iloc[i, content], held.iloc[j, content])
        )
        is_alike = ~(first - second).abs().gt(0).any(axis=1).to_numpy()
        if (moved := j[is_alike | (keys.parcels(held.iloc[j]) > 0)]).size:
            raise ValueError(
                f"The sales labelled {held.index[moved].tolist()[:5]} are held "
                "already, in another region, so nothing was added. To move a sale, "
                "withdraw it first. If they are other homes, give each a parcel and a "
                "label of its own."
            )


def _has_label(index: pd.Index, labels: pd.Index) -> np.ndarray:
    return index.to_flat_index().isin(labels.to_flat_index())
