"""Keep the fallback's copies of sales in step with those that the regions hold.

The frames here are what a model's `sales` returns.
"""

from typing import Any

import numpy as np
import pandas as pd

from skhouse.model_selection._regions import FALLBACK


def each_sale_once(held: dict[int, pd.DataFrame]) -> pd.DataFrame:
    """Join the sales of all models, without the fallback's copies."""
    sample = held[FALLBACK]
    own = [sales for number, sales in held.items() if number != FALLBACK]
    if not own:
        return sample
    joined = pd.concat(own)
    rest = sample[~_are_among(sample, joined)]
    return pd.concat([joined, rest]) if len(rest) else joined


def corrections(
    before: pd.DataFrame, after: pd.DataFrame, sample: pd.DataFrame
) -> pd.Index:
    """Return the labels of a region's new sales that replaced one in the sample."""
    replaced = before[~_are_among(before, after) & _are_among(before, sample)]
    added = after[after["date"].isin(replaced["date"])]
    return added.index[~_are_among(added, before)]


def labels_by_model(held: dict[int, pd.DataFrame], labels: Any) -> dict[int, list]:
    """Return which of `labels` each model holds; each must name exactly one sale."""
    # A tuple is one label, of an index with several levels.
    is_one = isinstance(labels, tuple) or not pd.api.types.is_list_like(labels)
    labels = list(dict.fromkeys([labels] if is_one else labels))
    named = {n: sales[_has_label(sales.index, labels)] for n, sales in held.items()}
    found = each_sale_once(named).index.to_flat_index()
    wanted = pd.Index(labels, tupleize_cols=False)
    if unknown := wanted[~_has_label(wanted, found)].tolist():
        raise ValueError(
            f"{len(unknown)} of the labels, such as {unknown[0]!r}, name no sale that "
            "the model holds. Nothing was withdrawn."
        )
    if ambiguous := found[found.duplicated()].unique().tolist():
        raise ValueError(
            f"{len(ambiguous)} of the labels, such as {ambiguous[0]!r}, are ambiguous: "
            "they name more than one sale. Nothing was withdrawn."
        )
    return {n: sales.index.tolist() for n, sales in named.items() if len(sales)}


def _has_label(index: pd.Index, labels: Any) -> np.ndarray:
    return index.to_flat_index().isin(list(labels))


def _are_among(sales: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """Mark the sales that agree with one of `others` in label, price and date."""
    if not len(sales) or not len(others):
        return np.full(len(sales), False)
    both = pd.concat([frame[["price", "date"]] for frame in (sales, others)])
    # Equal labels hash apart where the types of the two indexes differ.
    both["label"] = both.index.factorize()[0]
    keys = pd.util.hash_pandas_object(both, index=False)
    return keys.iloc[: len(sales)].isin(keys.iloc[len(sales) :]).to_numpy()
