"""Sort the rows of an update into new sales, corrections and those held already."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from skhouse._core import HomeReader, Homes
from skhouse._tables import content_keys
from skhouse.comparables._appraiser import Appraiser
from skhouse.comparables._identity import HomeIndex
from skhouse.comparables._sales_store import SaleRows, sale_keys
from skhouse.preprocessing import COPY_DAYS


class Batch(NamedTuple):
    """An *event* is a hash of a home and a date."""

    held_events: np.ndarray  # Per row that the model holds. The others are per new row.
    events: np.ndarray
    is_new: np.ndarray  # It tells something that the model does not hold,
    corrects: np.ndarray  # and replaces what it does.


def sort_batch(
    appraiser: Appraiser,
    reader: HomeReader,
    rows: SaleRows,
    homes: Homes,
    prices: np.ndarray,
) -> Batch:
    held, given = _row_tables(appraiser, reader, rows, homes, prices)
    # A sale that is recorded again within a few weeks keeps its first date.
    pairs = given.reset_index().merge(held, on="home", suffixes=("", "_held"))
    is_same = (pairs["price"] == pairs["price_held"]) | (
        pairs["label"] == pairs["label_held"]
    )
    pairs["apart"] = (pairs["day"] - pairs["day_held"]).abs()
    again = pairs[(is_same & (pairs["apart"] <= COPY_DAYS)) | (pairs["apart"] == 0)]
    again = again.sort_values("apart").drop_duplicates("index")
    given.loc[again["index"], "day"] = again["day_held"].to_numpy()

    held_events, events = (_hashes(table, ["day"]) for table in (held, given))
    whole = ["day", "price", "description"]
    is_new = ~pd.Index(events).duplicated(keep="last")
    is_new &= ~pd.Index(_hashes(given, whole)).isin(_hashes(held, whole))
    corrects = pd.Index(events).isin(held_events)
    keys = sale_keys(appraiser.ensemble.roles, homes.values)
    is_relabelled = appraiser.store.holds(keys, prices) & (rows.parcel == 0)
    return Batch(held_events, events, is_new & (corrects | ~is_relabelled), corrects)


def _row_tables(
    appraiser: Appraiser,
    reader: HomeReader,
    rows: SaleRows,
    homes: Homes,
    prices: np.ndarray,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Describe the held rows and the new ones alike."""
    store, roles, sale = (
        appraiser.store,
        appraiser.ensemble.roles,
        appraiser.store.rows.sale,
    )
    labels = [
        pd.Index(r.label, dtype=object, tupleize_cols=False) for r in (store.rows, rows)
    ]
    every_label = labels[0].append(labels[1])
    parcels = np.append(store.rows.parcel, rows.parcel)
    keys = np.append(store.home_key[sale], roles.home_keys(homes.values))
    descriptions = keys
    if store.cells is not None:
        columns = [*roles.identifying, *reader.constrained_columns]
        parts = store.cells.values[:, columns][sale], homes.values[:, columns]
        descriptions = content_keys(np.vstack(parts))
    every_row = SaleRows(every_label.to_numpy(), parcels, np.arange(len(keys)))
    table = pd.DataFrame(
        {
            "home": HomeIndex(every_row, keys).row_ids,
            "label": every_label.factorize()[0],
            "day": np.append(store.day[sale], appraiser.market.sale_days(homes)),
            "price": np.append(store.price[sale], prices),
            "description": descriptions.astype(float),
        }
    )
    return table[: len(sale)], table[len(sale) :].reset_index(drop=True)


def _hashes(table: pd.DataFrame, columns: list[str]) -> np.ndarray:
    return table["home"].to_numpy() ^ content_keys(table[columns].to_numpy())
