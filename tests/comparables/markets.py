"""A quick model, and sales with parcels, for the tests of this folder."""

from unittest import mock

import numpy as np

from skhouse import ComparablesRegressor
from skhouse.datasets import make_sales


def quick(**options):
    defaults = {"max_iter": 40, "n_trees": 20, "n_members": 1, "random_state": 0}
    return ComparablesRegressor(**defaults | options)


def register(n_sales, lasting_noise=0.0, **options):
    """Each home's price is off by `lasting_noise` at every one of its sales."""
    X, y = make_sales(n_sales, return_X_y=True, random_state=0, **options)
    y *= np.random.default_rng(0).lognormal(0, lasting_noise, n_sales)[X["parcel"]]
    labels = [f"deed {i}" for i in range(n_sales)]
    return X.set_axis(labels), y.set_axis(labels)


def log_error(prices, values):
    return float(np.sqrt(np.mean(np.log(values / prices) ** 2)))


def as_if_large():
    """Return a context in which fits take the path of a large table: no process."""
    return mock.patch("skhouse.comparables._fitting.MAX_SALES", 0)
