"""Time the public calls by size and interface, beside a peer.

Each module here lists its `CASES`.
"""

import functools
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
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
    return make_sales(
        n_sales, return_X_y=True, n_districts=60, growth=0.07, random_state=7
    )


def calling(function):
    return lambda X, y: partial(function, X, y)


def on_numbers(prepare):
    """Give `prepare` the columns that the NumPy interface has."""
    return lambda X, y: prepare(X if isinstance(X, np.ndarray) else X[NUMBERS], y)


def with_streets(X):
    """Add a column with 50,000 levels."""
    streets = np.random.default_rng(0).integers(50_000, size=len(X))
    return X.assign(street=[f"street_{k}" for k in streets])


def widened(X):
    """Add 150 numbers and 50 categories, none of any use."""
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.lognormal(size=(len(X), 150))).add_prefix("number_")
    labels = pd.DataFrame(rng.choice(list("abcdeghijklm"), (len(X), 50)))
    return pd.concat([X, numbers, labels.add_prefix("label_")], axis=1)


def fitting(make, method="fit"):
    return lambda X, y: partial(getattr(make(), method), X, y)


def applying(make, method="predict", rows=None, known=30_000):
    """Fit on `known` sales at most, so that only the rows given to `method` grow."""
    return lambda X, y: partial(
        getattr(make().fit(X[:known], y[:known]), method), X[:rows]
    )
