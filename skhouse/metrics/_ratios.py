"""The statistics of estimate over price, for a sample and for resamples of it."""

from functools import cached_property

import numpy as np

FEWEST_FOR_VEI = 20
_ROUNDING = 1e-10  # Relative differences below this come from the unit, not the market.


class Ratios:
    """Sales and their estimates. Each term is worked out once, and only if needed."""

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
        within = self.error <= tolerance + _ROUNDING
        return float(np.average(within, weights=self.weight))

    @cached_property
    def off(self) -> np.ndarray:
        """The ratios, centred so that their squares and products stay precise."""
        return self.ratio - self.ratio.mean()

    @cached_property
    def off_squared(self) -> np.ndarray:
        return self.off**2

    @cached_property
    def log_value(self) -> np.ndarray:
        """Centred log, base 2, of a value that leans on price and estimate alike."""
        value = np.log2(self.price + self.estimate / self.median)
        return value - value.mean()

    @cached_property
    def slope_terms(self) -> tuple[np.ndarray, np.ndarray]:
        return self.log_value**2, self.log_value * self.off

    def bands(self, n_bands: int | None = None) -> np.ndarray:
        """Return each sale's band of value, from 0; equal values share a band."""
        n = self.n_sales
        if n_bands is None:
            n_bands = 2 if n <= 50 else 4 if n <= 500 else 10
        order = np.argsort(self.log_value)
        starts = np.flatnonzero(
            np.diff(self.log_value[order], prepend=-np.inf) > _ROUNDING
        )
        sizes = np.diff(starts, append=n)
        # A sale's band is its mean rank, as a share of the way from first to last.
        places = (2 * starts + sizes - 1) * n_bands // max(2 * (n - 1), 1)
        numbers = np.cumsum(np.diff(places.clip(max=n_bands - 1), prepend=-1) > 0) - 1
        bands = np.empty(n, dtype=int)
        bands[order] = numbers.repeat(sizes)
        return bands

    def usual(self, reach: float) -> np.ndarray:
        """Mark the ratios within `reach` interquartile ranges of the quartiles."""
        low, high = np.quantile(self.ratio, [0.25, 0.75])
        if high - low <= _ROUNDING:  # Most are equal, which says nothing of the rest.
            return np.full(self.n_sales, True)
        margin = reach * (high - low) + _ROUNDING
        return (self.ratio >= low - margin) & (self.ratio <= high + margin)

    @cached_property
    def by_ratio(self) -> np.ndarray:
        return np.argsort(self.ratio)

    @cached_property
    def end_bands(self) -> tuple[np.ndarray, ...]:
        """The sales of the lowest and of the highest band, in the order of ratio."""
        bands = self.bands()
        ends = (np.flatnonzero(bands == band) for band in (0, bands.max()))
        return tuple(sales[np.argsort(self.ratio[sales])] for sales in ends)

    @cached_property
    def by_price(self) -> np.ndarray | slice:
        is_sorted = (self.price[1:] >= self.price[:-1]).all()
        return slice(None) if is_sorted else np.argsort(self.price)

    @cached_property
    def price_starts(self) -> np.ndarray:
        """Where, in `by_price`, each distinct price begins and the last one ends."""
        ordered = np.log(self.price[self.by_price])
        return np.flatnonzero(
            np.diff(ordered, prepend=-np.inf, append=np.inf) > _ROUNDING
        )

    def whole(self) -> "Resamples":
        """Return the one resample that holds every sale as often as its weight says."""
        weight = np.ones(self.n_sales) if self.weight is None else self.weight
        return _Whole(self, weight[None])

    def resample(self, count: int, rng: np.random.Generator) -> "Resamples":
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

    def prd(self) -> np.ndarray:
        ratios, mean = self._ratios, self._mean
        return mean(ratios.ratio) * mean(ratios.price) / mean(ratios.estimate)

    def prb(self) -> np.ndarray:
        ratios = self._ratios
        value, off = self._mean(ratios.log_value), self._mean(ratios.off)
        squared, product = map(self._mean, ratios.slope_terms)
        return _divide(product - value * off, squared - value**2, 1e-14) / self._median

    def fsd(self) -> np.ndarray:
        ratios, n = self._ratios, self._ratios.n_sales
        variance = self._mean(ratios.off_squared) - self._mean(ratios.off) ** 2
        return np.sqrt(_divide(n * np.maximum(variance, 0), n - 1, 0))

    def mki(self) -> np.ndarray:
        """A Gini index is a covariance with rank; tied prices share their mean rank."""
        ratios, starts = self._ratios, self._ratios.price_starts
        counts = self._counts[:, ratios.by_price]
        before = np.zeros((len(counts), ratios.n_sales + 1), dtype=counts.dtype)
        np.cumsum(counts, axis=1, out=before[:, 1:])
        if has_ties := len(starts) <= ratios.n_sales:
            before = before.take(starts, axis=1)
        ranks = before[:, :-1] + before[:, 1:] - before[:, -1:]  # Doubled and centred.
        if has_ties:
            ranks = ranks.repeat(np.diff(starts), axis=1)
        ranks = ranks * self._weights[:, ratios.by_price]
        of_estimate, of_price = (
            ranks @ amount[ratios.by_price] / self._mean(amount)
            for amount in (ratios.estimate, ratios.price)
        )
        return _divide(of_estimate, of_price, 0)

    def vei(self) -> np.ndarray:
        lowest, highest = self._ratios.end_bands
        if self._ratios.n_sales < FEWEST_FOR_VEI or lowest[0] == highest[0]:
            return np.full(len(self._counts), np.nan)
        return 100 * (self._median_of(highest) - self._median_of(lowest)) / self._median

    def _mean(self, term: np.ndarray) -> np.ndarray:
        return self._weights @ term / self._ratios.n_sales

    @cached_property
    def _median(self) -> np.ndarray:
        return self._median_of(self._ratios.by_ratio)

    def _median_of(self, sales: np.ndarray) -> np.ndarray:
        """Return the median ratio of some sales, given in the order of their ratio."""
        running = self._counts.take(sales, axis=1).ravel()
        np.cumsum(running, out=running)  # All resamples in a row: one search finds all.
        ends = running[len(sales) - 1 :: len(sales)]
        sizes = np.diff(ends, prepend=0)
        middle = ends - sizes + np.array([(sizes - 1) // 2, sizes // 2])
        found = running.searchsorted(middle, side="right") % len(sales)
        return np.where(sizes, self._ratios.ratio[sales[found]].mean(axis=0), np.nan)


class _Whole(Resamples):
    """The sample itself, whose median needs no sorting."""

    @cached_property
    def _median(self) -> np.ndarray:
        return np.array([self._ratios.median])


def _median(values: np.ndarray, weight: np.ndarray | None) -> float:
    """Return the median, to which a weight of two is a value listed twice."""
    if weight is None:  # NumPy's own selects several places, which takes far longer.
        middle = len(values) // 2
        parted = np.partition(values, middle)
        lower = parted[middle] if len(values) % 2 else parted[:middle].max()
        return float(lower + parted[middle]) / 2
    order = np.argsort(values)
    running = np.cumsum(weight[order])
    halves = running[-1] / 2 * np.array([1 - _ROUNDING, 1 + _ROUNDING])
    return float(values[order[running.searchsorted(halves)]].mean())


def _divide(top: np.ndarray, bottom: np.ndarray | int, least: float) -> np.ndarray:
    return top / np.where(bottom > least, bottom, np.nan)
