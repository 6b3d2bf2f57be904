"""Every statistic of a ratio study, and its confidence interval.

For n sales, with tail = (1 - confidence) / 2:

- A median gets the distribution-free interval from order statistics: the k-th smallest
  to the k-th largest value, where k is the tail quantile of Binomial(n, 1/2).
- A share of c sales gets the Clopper-Pearson interval: the tail quantile of
  Beta(c, n - c + 1) to the 1 - tail quantile of Beta(c + 1, n - c).
- The others get the percentile bootstrap interval: the tail and 1 - tail quantiles of
  the statistic over the resamples in which it is defined.

`_ratios.py` defines the statistics and gives their sources.
"""

import numpy as np
from scipy.stats import beta, binom

from skhouse.metrics._ratios import Ratios, Resamples

_RESAMPLED = ("cod", "prd", "prb", "mki", "vei", "fsd", "weighted_mean_ratio")
_TOLERANCES = {"within_10": 0.1, "within_20": 0.2}
STATISTICS = [
    *("median_ratio", "cod", "prd", "prb", "mki", "vei", "fsd", "mdape"),
    *(*_TOLERANCES, "weighted_mean_ratio"),
]
_BLOCK_SIZE = 2**15  # Resamples times sales per block, few enough for the CPU cache.

Bounds = tuple[float, float]


def statistics(ratios: Ratios) -> dict[str, float]:
    """Return the value of each statistic, NaN if it is undefined."""
    values = _resample_statistics(ratios.full_sample())[:, 0].tolist()
    found = {
        "median_ratio": ratios.median,
        **dict(zip(_RESAMPLED, values, strict=True)),
        "mdape": ratios.median_error(),
        **{name: ratios.share_within(t) for name, t in _TOLERANCES.items()},
    }
    return {name: found[name] for name in STATISTICS}


def intervals(
    ratios: Ratios, confidence: float, n_resamples: int, seed: int
) -> dict[str, Bounds]:
    """Return exact intervals where there are any, and bootstrap the others."""
    tail = (1 - confidence) / 2
    bounds = {
        "median_ratio": _median_interval(ratios.ratio, tail),
        "mdape": _median_interval(ratios.error, tail),
        **{
            name: _clopper_pearson_interval(
                ratios.share_within(t), ratios.n_sales, tail
            )
            for name, t in _TOLERANCES.items()
        },
    }
    if not n_resamples:
        return bounds
    rng, step = np.random.default_rng(seed), max(1, _BLOCK_SIZE // ratios.n_sales)
    blocks = [
        _resample_statistics(ratios.resample(min(step, n_resamples - done), rng))
        for done in range(0, n_resamples, step)
    ]
    for name, values in zip(_RESAMPLED, np.hstack(blocks), strict=True):
        if (defined := values[~np.isnan(values)]).size:
            low, high = np.quantile(defined, [tail, 1 - tail])
            bounds[name] = low, high
    return bounds


def vei_gap(ratios: Ratios) -> float:
    """Return the gap between the 90% intervals of the VEI's medians, in its unit."""
    (low, high), (other_low, other_high) = (
        _median_interval(ratios.ratio[sales], tail=0.05) for sales in ratios.end_bands
    )
    return 100 * max(other_low - high, low - other_high) / ratios.median


def _resample_statistics(resamples: Resamples) -> np.ndarray:
    return np.array([getattr(resamples, name)() for name in _RESAMPLED])


def _median_interval(values: np.ndarray, tail: float) -> Bounds:
    """Return the two order statistics that bound the median at this confidence."""
    rank = int(binom.ppf(tail, len(values), 0.5))
    if rank == 0:  # Too few values: even their whole range has too little coverage.
        return np.nan, np.nan
    positions = [rank - 1, len(values) - rank]
    low, high = np.partition(values, positions)[positions]
    return low, high


def _clopper_pearson_interval(share: float, n: int, tail: float) -> Bounds:
    """Return the exact binomial interval of a share of `n` sales."""
    count = round(share * n)
    return (
        beta.ppf(tail, count, n - count + 1) if count else 0.0,
        beta.ppf(1 - tail, count + 1, n - count) if count < n else 1.0,
    )
