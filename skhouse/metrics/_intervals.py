"""Every statistic of a ratio study, and its confidence interval."""

import numpy as np
from scipy.stats import beta, binom

from skhouse.metrics._ratios import Ratios, Resamples

_RESAMPLED = ("cod", "prd", "prb", "mki", "vei", "fsd")
_TOLERANCES = {"within_10": 0.1, "within_20": 0.2}
STATISTICS = ["median_ratio", *_RESAMPLED, "mdape", *_TOLERANCES]
_BLOCK_CELLS = 2**15  # Resamples of a small group are scored together, in cache.

Bounds = tuple[float, float]


def statistics(ratios: Ratios) -> dict[str, float]:
    """Return the value of each statistic, NaN if it is undefined."""
    values = _resampled(ratios.whole())[:, 0].tolist()
    return {
        "median_ratio": ratios.median,
        **dict(zip(_RESAMPLED, values, strict=True)),
        "mdape": ratios.median_error(),
        **{name: ratios.share_within(t) for name, t in _TOLERANCES.items()},
    }


def intervals(
    ratios: Ratios, confidence: float, n_resamples: int, seed: int
) -> dict[str, Bounds]:
    """Return exact intervals where there are any, and bootstrap the others."""
    tail = (1 - confidence) / 2
    found = {
        "median_ratio": _around_median(ratios.ratio, tail),
        "mdape": _around_median(ratios.error, tail),
        **{
            name: _around_share(ratios.share_within(t), ratios.n_sales, tail)
            for name, t in _TOLERANCES.items()
        },
    }
    if not n_resamples:
        return found
    rng, step = np.random.default_rng(seed), max(1, _BLOCK_CELLS // ratios.n_sales)
    blocks = [
        _resampled(ratios.resample(min(step, n_resamples - done), rng))
        for done in range(0, n_resamples, step)
    ]
    for name, values in zip(_RESAMPLED, np.hstack(blocks), strict=True):
        if (defined := values[~np.isnan(values)]).size:
            low, high = np.quantile(defined, [tail, 1 - tail])
            found[name] = low, high
    return found


def _resampled(resamples: Resamples) -> np.ndarray:
    return np.array([getattr(resamples, name)() for name in _RESAMPLED])


def _around_median(values: np.ndarray, tail: float) -> Bounds:
    """Return the closest pair of order statistics that is sure enough to hold it."""
    rank = int(binom.ppf(tail, len(values), 0.5))
    if rank == 0:  # Even the smallest and the largest are not.
        return np.nan, np.nan
    places = [rank - 1, len(values) - rank]
    low, high = np.partition(values, places)[places]
    return low, high


def _around_share(share: float, n: int, tail: float) -> Bounds:
    """Return Clopper and Pearson's interval."""
    count = round(share * n)
    return (
        beta.ppf(tail, count, n - count + 1) if count else 0.0,
        beta.ppf(1 - tail, count + 1, n - count) if count < n else 1.0,
    )
