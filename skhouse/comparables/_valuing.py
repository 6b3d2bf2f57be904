"""From a checked table to its values, a block of homes at a time."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skhouse._core import HomeReader, Homes
from skhouse.comparables._appraiser import Appraisal, Appraiser
from skhouse.comparables._ensemble import BaseEstimate
from skhouse.comparables._identity import parcel_keys
from skhouse.comparables._kriging import Valuation
from skhouse.comparables._labels import row_labels
from skhouse.comparables._own_sales import value_known_homes
from skhouse.comparables._parallel import own_threads
from skhouse.comparables._requests import on_day, valuation_day

_MANY_UNRECOGNISED = 10
_CELLS_PER_NEIGHBOUR = 4  # In the widest arrays that valuing a home makes.


class Request(NamedTuple):
    as_of: Any = None
    own_sales: bool = False
    past_only: bool = False


class ValuedBlock(NamedTuple):
    appraiser: Appraiser  # The same for all blocks, whatever another thread updates.
    reader: HomeReader
    request: Request
    table: Any
    labels: pd.Index
    ids: np.ndarray  # As `HomeIndex` gives them.
    homes: Homes
    estimate: BaseEstimate
    valuation: Valuation

    def prices(self) -> np.ndarray:
        return self.appraiser.prices(self.homes, self.valuation)

    def appraisal(self) -> Appraisal:
        return self.appraiser.appraisal(self.homes, self.estimate, self.valuation)


def value_table(
    appraiser: Appraiser,
    reader: HomeReader,
    X: Any,
    n_neighbors: int,
    request: Request | None,
) -> Iterator[ValuedBlock]:
    """Without a `request`, as in `predict`, only its parcel identifies a home."""
    uses_labels = request is not None
    roles, labels = appraiser.ensemble.roles, row_labels(X)
    request = request or Request(own_sales=True)
    if request.past_only and appraiser.training_trend is None:
        raise ValueError("past_only=True needs sale dates, but the model has none.")
    if uses_labels and request.own_sales:
        appraiser.store.described_cells("own_sales=True")
    day = None if request.as_of is None else valuation_day(appraiser, request.as_of)
    n_unrecognised = 0
    for rows, table in reader.blocks(X, _CELLS_PER_NEIGHBOUR * n_neighbors):
        values, ids = reader.values(table), parcel_keys(roles, table)
        if uses_labels:
            keys = roles.home_keys(values)
            ids = appraiser.index.ids(labels[rows], keys, ids)
            if not request.own_sales:
                n_unrecognised += appraiser.index.count_unrecognised(ids, keys)
        if day is not None:
            values = on_day(appraiser, reader, values, day)
        with own_threads(len(values)):
            homes = appraiser.homes(reader, values)
            valued = value_known_homes(
                appraiser,
                reader,
                homes,
                ids,
                n_neighbors,
                own_sales=request.own_sales,
                past_only=request.past_only,
            )
        yield ValuedBlock(
            appraiser, reader, request, table, labels[rows], ids, homes, *valued
        )
    _warn_of_unrecognised(n_unrecognised, min(len(X), appraiser.index.n_homes))


def _warn_of_unrecognised(n_homes: int, most: int) -> None:
    """A few are resales or twins. Most of the request, or of the sales, are not."""
    if n_homes >= max(_MANY_UNRECOGNISED, most / 2):
        warnings.warn(
            f"{n_homes:,} homes equal sales that the model holds, but have another "
            "index label or parcel. If they are those homes, their own prices now "
            "count in their values. Give them the labels or parcels of the fit.",
            stacklevel=2,
        )
