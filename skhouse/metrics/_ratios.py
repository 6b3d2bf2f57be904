"""Sales ratio study statistics, for a sample and for its bootstrap resamples.

For each sale, r = estimate / price. m is the median of r, and the value proxy is
v = (price + estimate / m) / 2.

    COD   coefficient of dispersion     100 mean(|r - m|) / m
    PRD   price-related differential    mean(r) / (sum(estimate) / sum(price))
    PRB   price-related bias            least-squares slope of r / m on log2(v)
    MKI   modified Kakwani index        G(estimate) / G(price)
    VEI   vertical equity indicator     100 (m_top - m_bottom) / m
    FSD   forecast standard deviation   sample standard deviation of r
          weighted mean ratio           sum(estimate) / sum(price)

G(a) = 2 cov(a, rank of price / n) / mean(a) is the Gini index with the n sales ranked
by price. m_top and m_bottom are the medians of r in the highest and lowest band of v.

The COD, PRD and PRB are from the Standard on Ratio Studies (2013) of the International
Association of Assessing Officers (IAAO), the VEI from its exposure draft of May 2026,
and the MKI from Quintos (2020).
"""

from functools import cached_property

import numpy as np

MIN_SALES_FOR_VEI = 20  # With fewer, the VEI is NaN.
# The default number of value bands, by the most sales that it is used for.
_N_BANDS = {50: 2, 500: 4, np.inf: 10}
# Smaller relative differences count as ties. They are rounding errors, which would
# make a result depend on the currency.
_TIE_TOLERANCE = 1e-10
_MIN_VARIANCE = 1e-14  # Up to this variance of log value, the PRB has no slope to fit.


class Ratios:
    """Sales and their estimates. Derived arrays are computed on first use."""

    def __init__(
        self, price: np.ndarray, estimate: np.ndarray, weight: np.ndarray | None = None
    ) -> None:
        self.price, self.estimate, self.ratio = price, estimate, estimate / price
        self.weight = None if weight is None else weight / weight.mean()  # Positive.
        self.n_sales = len(price)

    @cached_property
    def median(self) -> float:
        return _median(self.ratio, self.weight)

    @cached_property
    def error(self) -> np.ndarray:
        return np.abs(self.ratio - 1)

    def median_error(self) -> float:
        return _median(self.error, self.weight)

    def share_within(self, tolerance: float) -> float:
        within = self.error <= tolerance + _TIE_TOLERANCE
        return float(np.average(within, weights=self.weight))

    @cached_property
    def centred_ratio(self) -> np.ndarray:
        """The ratios, centred so that their squares and products stay precise."""
        return self.ratio - self.ratio.mean()

    @cached_property
    def centred_ratio_squared(self) -> np.ndarray:
        return self.centred_ratio**2

    @cached_property
    def log_value(self) -> np.ndarray:
        """The centred log2 of the value proxy; centring cancels its factor of 1/2."""
        value = np.log2(self.price + self.estimate / self.median)
        return value - value.mean()

    @cached_property
    def slope_terms(self) -> tuple[np.ndarray, np.ndarray]:
        """The x * x and x * y whose means give the PRB's regression slope."""
        return self.log_value**2, self.log_value * self.centred_ratio

    def bands(self, n_bands: int | None = None) -> np.ndarray:
        """Return each sale's band of value, from 0; equal values share a band."""
        n = self.n_sales
        if n_bands is None:
            n_bands = next(count for most, count in _N_BANDS.items() if n <= most)
        order = np.argsort(self.log_value)
        starts = np.flatnonzero(
            np.diff(self.log_value[order], prepend=-np.inf) > _TIE_TOLERANCE
        )
        sizes = np.diff(starts, append=n)
        # The band is floor(n_bands * rank / (n - 1)); ties take their mean rank.
        raw_bands = (2 * starts + sizes - 1) * n_bands // max(2 * (n - 1), 1)
        # Ties can leave a band empty, so renumber the bands without gaps.
        is_new_band = np.diff(raw_bands.clip(max=n_bands - 1), prepend=-1) > 0
        numbers = np.cumsum(is_new_band) - 1
        bands = np.empty(n, dtype=int)
        bands[order] = numbers.repeat(sizes)
        return bands

    def inliers(self, n_iqr: float) -> np.ndarray:
        """Mark the ratios inside Tukey's fences, `n_iqr` IQRs beyond the quartiles."""
        low, high = np.quantile(self.ratio, [0.25, 0.75])
        # With an IQR of 0, any ratio that differs at all would be an outlier.
        if high - low <= _TIE_TOLERANCE:
            return np.full(self.n_sales, True)
        margin = n_iqr * (high - low) + _TIE_TOLERANCE
        return (self.ratio >= low - margin) & (self.ratio <= high + margin)

    @cached_property
    def ratio_order(self) -> np.ndarray:
        return np.argsort(self.ratio)

    @cached_property
    def end_bands(self) -> tuple[np.ndarray, ...]:
        """The sales of the lowest and of the highest band, in the order of ratio."""
        bands = self.bands()
        ends = (np.flatnonzero(bands == band) for band in (0, bands.max()))
        return tuple(sales[np.argsort(self.ratio[sales])] for sales in ends)

    @cached_property
    def price_order(self) -> np.ndarray | slice:
        is_sorted = (self.price[1:] >= self.price[:-1]).all()
        return slice(None) if is_sorted else np.argsort(self.price)

    @cached_property
    def price_boundaries(self) -> np.ndarray:
        """Where each run of equal prices starts in `price_order`, then `n_sales`."""
        ordered = np.log(self.price[self.price_order])
        return np.flatnonzero(
            np.diff(ordered, prepend=-np.inf, append=np.inf) > _TIE_TOLERANCE
        )

    def full_sample(self) -> "Resamples":
        """Return the sample itself as one resample, with the weights as counts."""
        weight = np.ones(self.n_sales) if self.weight is None else self.weight
        return _FullSample(self, weight[None])

    def resample(self, count: int, rng: np.random.Generator) -> "Resamples":
        """Draw `count` bootstrap resamples of the sales."""
        n = self.n_sales
        drawn = rng.integers(n, size=(count, n))
        drawn[1:] += np.arange(n, count * n, n)[:, None]
        return Resamples(
            self, np.bincount(drawn.ravel(), minlength=count * n).reshape(count, n)
        )


class Resamples:
    """How often each sale occurs in each resample, of shape (n_resamples, n_sales).

    Counts need no sorting, and turn most sums into matrix products. Each statistic
    has one value per resample, NaN where it is undefined. A sale keeps the value proxy
    and the band that it has in the whole sample.
    """

    def __init__(self, ratios: Ratios, counts: np.ndarray) -> None:
        self._ratios, self._counts = ratios, counts
        self._weights = counts.astype(float, copy=False)

    def cod(self) -> np.ndarray:
        distance = self._ratios.ratio - self._median[:, None]
        total = np.vecdot(np.abs(distance, out=distance), self._weights)
        return 100 * total / self._ratios.n_sales / self._median

    def weighted_mean_ratio(self) -> np.ndarray:
        return self._mean(self._ratios.estimate) / self._mean(self._ratios.price)

    def prd(self) -> np.ndarray:
        return self._mean(self._ratios.ratio) / self.weighted_mean_ratio()

    def prb(self) -> np.ndarray:
        ratios = self._ratios
        x, y = self._mean(ratios.log_value), self._mean(ratios.centred_ratio)
        xx, xy = map(self._mean, ratios.slope_terms)
        return _divide(xy - x * y, xx - x**2, _MIN_VARIANCE) / self._median

    def fsd(self) -> np.ndarray:
        ratios, n = self._ratios, self._ratios.n_sales
        mean = self._mean(ratios.centred_ratio)
        variance = self._mean(ratios.centred_ratio_squared) - mean**2
        return np.sqrt(_divide(n * np.maximum(variance, 0), n - 1, 0))

    def mki(self) -> np.ndarray:
        """A Gini index is a covariance with rank; tied prices share their mean rank."""
        ratios, starts = self._ratios, self._ratios.price_boundaries
        counts = self._counts[:, ratios.price_order]
        n_cheaper = np.zeros((len(counts), ratios.n_sales + 1), dtype=counts.dtype)
        np.cumsum(counts, axis=1, out=n_cheaper[:, 1:])
        if has_ties := len(starts) <= ratios.n_sales:
            n_cheaper = n_cheaper.take(starts, axis=1)
        # Twice each price's mean rank, centred on 0.
        ranks = n_cheaper[:, :-1] + n_cheaper[:, 1:] - n_cheaper[:, -1:]
        if has_ties:
            ranks = ranks.repeat(np.diff(starts), axis=1)
        ranks = ranks * self._weights[:, ratios.price_order]
        of_estimate, of_price = (
            ranks @ amount[ratios.price_order] / self._mean(amount)
            for amount in (ratios.estimate, ratios.price)
        )
        return _divide(of_estimate, of_price, 0)

    def vei(self) -> np.ndarray:
        lowest, highest = self._ratios.end_bands
        if self._ratios.n_sales < MIN_SALES_FOR_VEI or lowest[0] == highest[0]:
            return np.full(len(self._counts), np.nan)
        return 100 * (self._median_of(highest) - self._median_of(lowest)) / self._median

    def _mean(self, term: np.ndarray) -> np.ndarray:
        return self._weights @ term / self._ratios.n_sales

    @cached_property
    def _median(self) -> np.ndarray:
        return self._median_of(self._ratios.ratio_order)

    def _median_of(self, sales: np.ndarray) -> np.ndarray:
        """Return the median ratio of some sales, given in the order of their ratio."""
        cumulative = self._counts.take(sales, axis=1).ravel()
        # The resamples are laid end to end, so one binary search finds every median.
        np.cumsum(cumulative, out=cumulative)
        ends = cumulative[len(sales) - 1 :: len(sales)]
        sizes = np.diff(ends, prepend=0)
        middle = ends - sizes + np.array([(sizes - 1) // 2, sizes // 2])
        found = cumulative.searchsorted(middle, side="right") % len(sales)
        return np.where(sizes, self._ratios.ratio[sales[found]].mean(axis=0), np.nan)


class _FullSample(Resamples):
    """The sample itself, whose median needs no sorting."""

    @cached_property
    def _median(self) -> np.ndarray:
        return np.array([self._ratios.median])


def _median(values: np.ndarray, weight: np.ndarray | None) -> float:
    """Return the weighted median; a weight of two counts a value twice."""
    if weight is None:  # np.median partitions at several positions, which is slower.
        middle = len(values) // 2
        partitioned = np.partition(values, middle)
        lower = partitioned[middle] if len(values) % 2 else partitioned[:middle].max()
        return float(lower + partitioned[middle]) / 2
    order = np.argsort(values)
    cumulative = np.cumsum(weight[order])
    halves = cumulative[-1] / 2 * np.array([1 - _TIE_TOLERANCE, 1 + _TIE_TOLERANCE])
    return float(values[order[cumulative.searchsorted(halves)]].mean())


def _divide(
    numerator: np.ndarray, denominator: np.ndarray | int, threshold: float
) -> np.ndarray:
    """Divide, giving NaN where the denominator is at most `threshold`."""
    return numerator / np.where(denominator > threshold, denominator, np.nan)
