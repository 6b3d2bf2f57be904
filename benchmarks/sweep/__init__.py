"""Time every public class and function by size and interface, beside a peer.

Each module here lists its `CASES`.
"""

import functools
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from skhouse.datasets import make_sales

NUMBERS = ["parcel", "size", "rooms", "year_built", "latitude", "longitude"]
INTERFACES = {
    "pandas": lambda X, y: (X, y),
    "polars": lambda X, y: (pl.from_pandas(X), pl.from_pandas(y)),
    "NumPy": lambda X, y: (X.select_dtypes("number").to_numpy(float), y.to_numpy()),
}


class Case(NamedTuple):
    """`ours` and `peer` take a table and its prices, and return the call to time."""

    name: str
    ours: Callable
    peer_name: str
    peer: Callable
    interfaces: tuple[str, ...] = tuple(INTERFACES)  # The peer gets pandas alone.


@functools.cache
def market(n_sales):
    """Return sales that no default was tuned to."""
    return make_sales(
        n_sales, return_X_y=True, n_districts=60, growth=0.07, random_state=7
    )


def calling(function):
    return lambda X, y: partial(function, X, y)


def on_numbers(prepare):
    """Give `prepare` the columns that the NumPy interface has."""
    return lambda X, y: prepare(X if isinstance(X, np.ndarray) else X[NUMBERS], y)
