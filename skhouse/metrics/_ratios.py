"""The statistics of estimate over price, for a sample and for resamples of it."""

from functools import cached_property

import numpy as np

FEWEST_FOR_VEI = 20
_ROUNDING = 1e-10  # Relative differences below this come from the unit, not the market.


class Ratios:
    """Sales in the order of their price, with all that resamples can share."""

    def __init__(self, price: np.ndarray, estimate: np.ndarray) -> None:
        # This order depends neither on that of the rows nor on the currency.
        self.order = np.lexsort((estimate, price))
        unit = price[self.order[len(price) // 2]]
        self.ratio = (estimate / price)[self.order]
        self.price, self.estimate = (
            price[self.order] / unit,
            estimate[self.order] / unit,
        )
        self.n_sales = len(price)
        self.median = float(np.median(self.ratio))
        self.error = np.abs(self.ratio - 1)

    def within(self, tolerance: float) -> np.ndarray:
        return self.error <= tolerance + _ROUNDING

    @cached_property
    def log_value(self) -> np.ndarray:
        """Log base 2 of a proxy for value that leans on price and estimate alike."""
        return np.log2((self.price + self.estimate / self.median) / 2)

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
        _, numbers = np.unique(places.clip(max=n_bands - 1), return_inverse=True)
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
    def end_bands(self) -> tuple[np.ndarray, np.ndarray]:
        """The sales of the lowest and of the highest band, in the order of ratio."""
        bands = self.bands()[self.by_ratio]
        return self.by_ratio[bands == 0], self.by_ratio[bands == bands.max()]

    @cached_property
    def terms(self) -> np.ndarray:
        """What the statistics average, of shape (7, n_sales); centred for precision."""
        off, value = self.ratio - self.median, self.log_value - self.log_value.mean()
        return np.array(
            [self.price, self.estimate, off, off**2, value, value**2, value * off]
        )

    @cached_property
    def price_starts(self) -> np.ndarray:
        """Where each distinct price begins, and where the last one ends."""
        rises = np.diff(np.log(self.price), prepend=-np.inf, append=np.inf)
        return np.flatnonzero(rises > _ROUNDING)

    def whole(self) -> "Resamples":
        """Return the one resample that holds every sale once."""
        return Resamples(self, np.ones((1, self.n_sales), dtype=np.intp))

    def resample(self, count: int, rng: np.random.Generator) -> "Resamples":
        n = self.n_sales
        drawn = rng.integers(n, size=(count, n))
        drawn[1:] += np.arange(n, count * n, n)[:, None]
        return Resamples(
            self, np.bincount(drawn.ravel(), minlength=count * n).reshape(count, n)
        )


class Resamples:
    """How often each sale occurs in each resample, of shape (n_resamples, n_sales).

    Counts need no sorting, and turn most sums into one matrix product. Each statistic
    has one value per resample, NaN where it is undefined. A sale keeps the value proxy
    and the band that it has in the whole sample.
    """

    def __init__(self, ratios: Ratios, counts: np.ndarray) -> None:
        self._ratios, self._counts = ratios, counts
        self._weights = counts.astype(float)

    def cod(self) -> np.ndarray:
        distance = self._ratios.ratio - self._median[:, None]
        total = np.vecdot(np.abs(distance, out=distance), self._weights)
        return 100 * total / self._ratios.n_sales / self._median

    def prd(self) -> np.ndarray:
        price, estimate, off, *_ = self._means
        return (off + self._ratios.median) * price / estimate

    def prb(self) -> np.ndarray:
        _, _, off, _, value, value_squared, product = self._means
        spread = value_squared - value**2
        return _divide(product - value * off, spread, 1e-14) / self._median

    def fsd(self) -> np.ndarray:
        _, _, off, off_squared, *_ = self._means
        n = self._ratios.n_sales
        return np.sqrt(_divide(n * np.maximum(off_squared - off**2, 0), n - 1, 0))

    def mki(self) -> np.ndarray:
        """A Gini index is a covariance with rank; tied prices share their mean rank."""
        ratios, starts = self._ratios, self._ratios.price_starts
        before = np.zeros((len(self._counts), ratios.n_sales + 1), dtype=np.intp)
        np.cumsum(self._counts, axis=1, out=before[:, 1:])
        if has_ties := len(starts) <= ratios.n_sales:
            before = before.take(starts, axis=1)
        ranks = before[:, :-1] + before[:, 1:] - ratios.n_sales  # Doubled and centred.
        if has_ties:
            ranks = ranks.repeat(np.diff(starts), axis=1)
        of_price, of_estimate = ratios.terms[:2] @ (ranks * self._weights).T
        price, estimate, *_ = self._means
        return _divide(of_estimate / estimate, of_price / price, 0)

    def vei(self) -> np.ndarray:
        lowest, highest = self._ratios.end_bands
        if self._ratios.n_sales < FEWEST_FOR_VEI or lowest[0] == highest[0]:
            return np.full(len(self._counts), np.nan)
        return 100 * (self._median_of(highest) - self._median_of(lowest)) / self._median

    @cached_property
    def _means(self) -> np.ndarray:
        return self._ratios.terms @ self._weights.T / self._ratios.n_sales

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


def _divide(top: np.ndarray, bottom: np.ndarray | int, least: float) -> np.ndarray:
    return top / np.where(bottom > least, bottom, np.nan)
