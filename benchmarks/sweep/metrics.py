"""Error measures, scorers and ratio studies."""

from functools import partial

import assesspy
import numpy as np
import pandas as pd
from sklearn.dummy import DummyRegressor
from sklearn.metrics import get_scorer

from benchmarks.sweep import Case
from skhouse import metrics

N_RESAMPLES = 50  # As many as assesspy finishes in seconds.


def on_estimates(measure):
    def prepare(X, y):
        return partial(
            measure, y, y * np.random.default_rng(0).lognormal(0, 0.1, len(y))
        )

    return prepare


def scoring(scorer):
    return lambda X, y: partial(scorer, DummyRegressor().fit(X, y), X, y)


def plain_bands(price, estimate):
    return pd.qcut(price + estimate / (estimate / price).median(), 10, labels=False)


def plain_vei(price, estimate):
    ratio = estimate / price
    by_band = ratio.groupby(plain_bands(price, estimate)).median()
    return 100 * (by_band[9] - by_band[0]) / ratio.median()


def assesspy_study(price, estimate):
    """Three of the ten statistics."""
    assesspy.cod_ci(estimate, price, nboot=N_RESAMPLES)
    assesspy.prd_ci(estimate, price, nboot=N_RESAMPLES)
    assesspy.prb_ci(estimate, price)


PEERS = {  # Each takes the prices and their estimates.
    "median_ratio": ("pandas", lambda p, e: (e / p).median()),
    "median_absolute_percentage_error": (
        "pandas",
        lambda p, e: (e / p - 1).abs().median(),
    ),
    "share_within": ("pandas", lambda p, e: (e / p).between(0.9, 1.1).mean()),
    "forecast_standard_deviation": ("pandas", lambda p, e: (e / p).std()),
    "coefficient_of_dispersion": ("assesspy", lambda p, e: assesspy.cod(e, p)),
    "price_related_differential": ("assesspy", lambda p, e: assesspy.prd(e, p)),
    "price_related_bias": ("assesspy", lambda p, e: assesspy.prb(e, p)),
    "modified_kakwani_index": ("assesspy", lambda p, e: assesspy.mki(e, p)),
    "vertical_equity_indicator": ("pandas", plain_vei),
    "value_bands": ("pandas", plain_bands),
}
CASES = [
    *(
        Case(name, on_estimates(getattr(metrics, name)), peer_name, on_estimates(peer))
        for name, (peer_name, peer) in PEERS.items()
    ),
    Case(
        f"ratio_study, {N_RESAMPLES} resamples",
        on_estimates(partial(metrics.ratio_study, n_resamples=N_RESAMPLES)),
        "assesspy",
        on_estimates(assesspy_study),
    ),
    Case(
        "get_scorer, of the median error",
        scoring(metrics.get_scorer("median_absolute_percentage_error")),
        "scikit-learn",
        scoring(get_scorer("neg_median_absolute_error")),
    ),
]
