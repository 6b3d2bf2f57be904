"""Estimate log levels per period from sales or from pairs of sales.

Both indices are a regression on period dummies. Its normal equations are summed
straight from the period numbers, so no design matrix is ever formed. The robust fit
is Huber's M-estimator, by iteratively reweighted least squares.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.linalg.blas import dgemm
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from skhouse._core import (
    ENOUGH_SALES,
    MAD_TO_STD,
    NormalEquations,
    Smoothed,
    smooth_levels,
)

MARKET_DAMPING = 0.999  # Next to none, or the last periods of a boom would flatten.
_PENALTIES = np.logspace(-4, 8, 17)
# In standard deviations; costs 5% of efficiency on normal errors.
_HUBER_THRESHOLD = 1.345
_REJECTED_DEVIATIONS = 5.0
_MIN_STD = 0.01  # No sale is a bad one for being a few percent off.
_SCREENING_ROUNDS = 5
_THIN_SHARE = 0.2
_N_VINTAGES = 5


class Design(NamedTuple):
    """Each observation is ``level[period]``, less ``level[earlier]`` for a pair."""

    period: np.ndarray
    earlier: np.ndarray | None
    n_periods: int
    n_series: int = 1

    def take(self, rows: np.ndarray) -> "Design":
        earlier = None if self.earlier is None else self.earlier[rows]
        return self._replace(period=self.period[rows], earlier=earlier)

    def by_area(self, area: np.ndarray, n_areas: int) -> "Design":
        """Give each area a series of levels of its own."""
        start = area * self.n_periods
        earlier = None if self.earlier is None else self.earlier + start
        return Design(self.period + start, earlier, self.n_periods, n_areas)

    def apply(self, levels: np.ndarray) -> np.ndarray:
        if self.earlier is None:
            return levels[self.period]
        return levels[self.period] - levels[self.earlier]

    def sums(self, values: np.ndarray, sign: int = 1) -> np.ndarray:
        """Sum `values` per level; a pair's also count, signed, at its first sale."""
        size = self.n_periods * self.n_series
        sums = np.bincount(self.period, values, size)
        if self.earlier is not None:
            sums = sums + sign * np.bincount(self.earlier, values, size)
        return sums.astype(float)

    def normal_equations(self, y: np.ndarray, weight: np.ndarray) -> NormalEquations:
        """Return the normal equations; a series whose constant is open starts at 0."""
        mass = self.sums(weight)
        if self.earlier is None:
            bands = np.zeros((3, len(mass)))
            is_open = mass.reshape(self.n_series, -1).sum(axis=1) == 0
        else:
            gap = self.period - self.earlier
            width = max(2, gap.max(initial=0))
            cells = (width - gap) * len(mass) + self.period
            links = np.bincount(cells, -weight, (width + 1) * len(mass))
            bands = links.astype(float).reshape(width + 1, -1)
            is_open = np.full(self.n_series, True)
        bands[-1] = mass
        bands[-1, :: self.n_periods] += is_open
        degrees_of_freedom = int(np.count_nonzero(weight) - np.count_nonzero(~is_open))
        weighted_y = weight * y
        return NormalEquations(
            bands, self.sums(weighted_y, -1), np.sum(weighted_y * y), degrees_of_freedom
        )

    def smooth(self, y: np.ndarray, weight: np.ndarray, damping: float) -> Smoothed:
        equations = self.normal_equations(y, weight)
        return smooth_levels(equations, self.n_periods, damping, _PENALTIES)

    def groups(self, counted: np.ndarray) -> np.ndarray:
        """Label the periods so that two share a label if the sales compare them."""
        if self.earlier is None:
            return np.where(self.sums(counted) > 0, -1, np.arange(self.n_periods))
        links = self.earlier[counted], self.period[counted]
        graph = coo_array((np.ones(len(links[0])), links), (self.n_periods,) * 2)
        return connected_components(graph, directed=False)[1]


class Estimate(NamedTuple):
    """Log levels, up to a constant."""

    levels: np.ndarray
    covariance: np.ndarray  # Per unit of noise variance, for independent errors.
    weight: np.ndarray  # What each observation counted.
    noise: float  # The variance of an observation of weight 1.
    unsmoothed: np.ndarray  # What `levels` would be without `smooth`.


class Observations(NamedTuple):
    """The sales, or pairs of sales, behind an index."""

    design: Design
    y: np.ndarray  # Log price less quality, or a pair's log ratio.
    sales: np.ndarray  # Their rows in the table: (1 or 2, n), the later sale last.
    estimate: Estimate


class UnsmoothedFit:
    """Least squares with no smoothing, in each group of periods that sales link."""

    def __init__(self, design: Design, counted: np.ndarray) -> None:
        self.design = design
        _, firsts, self.group = np.unique(
            design.groups(counted), return_index=True, return_inverse=True
        )
        self.n_groups = len(firsts)
        # Holding one level of a group at 0 settles what its sales cannot.
        if design.earlier is None:
            self._held = np.flatnonzero(design.sums(counted) == 0)
        else:
            # `normal_equations` holds the first period.
            self._held = firsts[firsts > 0]
        self.rank = design.n_periods - self.n_groups + (design.earlier is None)

    def solve(self, y: np.ndarray, weight: np.ndarray) -> Smoothed:
        bands, total, _, _ = self.design.normal_equations(y, weight)
        bands[-1, self._held] += 1
        factor = cholesky_banded(bands, check_finite=False)
        levels = cho_solve_banded((factor, False), total, check_finite=False)
        return Smoothed(levels, factor)


def inverse(factor: np.ndarray, n_series: int = 1) -> np.ndarray:
    """Invert a factored matrix; of several unlinked series, stack the inverses."""
    identity = np.tile(np.eye(factor.shape[1] // n_series), n_series).T
    return cho_solve_banded((factor, False), identity, check_finite=False)


def variance_from(base: int, covariance: np.ndarray) -> np.ndarray:
    """Return the variance of each level less the base period's, for each matrix."""
    own = covariance.diagonal(axis1=-2, axis2=-1)
    return np.maximum(own + own[..., [base]] - 2 * covariance[..., base, :], 0)


def sandwich(outer: np.ndarray, inner: np.ndarray) -> np.ndarray:
    """Return ``outer @ inner @ outer.T``.

    NumPy and SciPy each bring a thread pool. Going back and forth between them made a
    fit three times slower, so all sizeable algebra here stays with SciPy's.
    """
    return dgemm(1.0, dgemm(1.0, outer, inner), outer, trans_b=True)


def outlier_weights(
    design: Design,
    target: Callable[[np.ndarray], np.ndarray],
    weight: np.ndarray,
    damping: float = MARKET_DAMPING,
) -> np.ndarray:
    """Return Huber's weights, and 0 for bad observations; `target` takes weights.

    They are judged against smooth levels: against a level of its own, the only sale
    of a period could never look wrong.
    """
    for number in range(_SCREENING_ROUNDS):
        y = target(weight)
        # At full weight, one wild price would pass for a sign of a jumpy market.
        penalties = _PENALTIES if number else _PENALTIES[_PENALTIES >= 10]
        equations = design.normal_equations(y, weight)
        curve = smooth_levels(equations, design.n_periods, damping, penalties)
        size = np.abs(y - design.apply(curve.levels))
        std = _robust_std(size, len(size))
        limit = _REJECTED_DEVIATIONS * std
        # Far ones keep a bounded say, so that many together can show a real jump.
        bounded = (limit / np.maximum(size, limit)) ** 2
        weight = np.minimum(_huber_weights(size, std), bounded)
    return np.where(size > limit, 0, weight)


def estimate_levels(
    design: Design, y: np.ndarray, weight: np.ndarray, *, robust: bool, smooth: bool
) -> Estimate:
    """Fit one series of levels; what the sales leave open follows the smooth curve."""
    counted = weight > 0
    unsmoothed = UnsmoothedFit(design, counted)
    degrees_of_freedom = int(counted.sum()) - unsmoothed.rank
    if robust:
        weight, noise = _huber_fit(unsmoothed, y, weight, degrees_of_freedom)
    levels, factor = unsmoothed.solve(y, weight)
    if not robust:
        residual = y - design.apply(levels)
        noise = (
            np.sum(weight * residual**2) / degrees_of_freedom
            if degrees_of_freedom
            else np.nan
        )
    covariance = inverse(factor)
    # With about a level per observation, the residuals say little of the noise.
    is_saturated = degrees_of_freedom < min(30, unsmoothed.rank / 2)
    group = unsmoothed.group
    if robust:  # A thin period is a group of its own, and so follows the curve.
        group = np.where(
            _are_thin(design.sums(counted)), -1 - np.arange(len(group)), group
        )
    if smooth or is_saturated or np.ptp(group) > 0:
        curve = design.smooth(y, weight, MARKET_DAMPING)
        if is_saturated and (spare := counted.sum() - 1 - (design.earlier is None)) > 0:
            noise = max((weight * y) @ (y - design.apply(curve.levels)), 0) / spare
        smooth_covariance = inverse(curve.factor)
        # Keep what the sales say within each group, and set its mean on the curve.
        share = (group[:, None] == group) * (design.sums(weight) + 1e-9)
        within = np.eye(len(share)) - share / share.sum(axis=1, keepdims=True)
        levels = curve.levels + within @ (levels - curve.levels)
        covariance = smooth_covariance + sandwich(
            within, covariance - smooth_covariance
        )
        if smooth:
            return Estimate(curve.levels, smooth_covariance, weight, noise, levels)
    return Estimate(levels, covariance, weight, noise, levels)


def revision_std(observations: Observations, base: int) -> float:
    """Return by how much later pairs of sales have revised the last period's level.

    Homes that are resold soon gain the most, so first estimates tend to be high.
    """
    design, y, _, estimate = observations
    if design.earlier is None:  # A sale informs its own period alone.
        return 0.0
    revisions, n = [], design.n_periods
    for last in np.unique(np.linspace(n / 2, 0.9 * (n - 1), _N_VINTAGES).astype(int)):
        known = (design.period <= last) & (estimate.weight > 0)
        vintage = UnsmoothedFit(design.take(known), np.full(known.sum(), True))
        if base < last and vintage.group[last] == vintage.group[base]:
            change = (
                vintage.solve(y[known], estimate.weight[known]).levels - estimate.levels
            )
            revisions.append(change[last] - change[base])
    return float(np.sqrt(np.mean(np.square(revisions)))) if revisions else 0.0


def _are_thin(counts: np.ndarray) -> np.ndarray:
    """Mark the periods with a handful of sales, in a market that usually has many.

    The last period sets every restated price, so in any market it needs enough sales.
    """
    is_thin = counts < min(ENOUGH_SALES, _THIN_SHARE * np.median(counts[counts > 0]))
    is_thin[-1] |= counts[-1] < ENOUGH_SALES and counts.sum() >= 10 * ENOUGH_SALES
    return is_thin


def _huber_fit(
    unsmoothed: UnsmoothedFit,
    y: np.ndarray,
    weight: np.ndarray,
    degrees_of_freedom: int,
) -> tuple[np.ndarray, float]:
    """Reweight until the levels settle; return the weights and the noise variance."""
    counted, previous = weight > 0, np.full(unsmoothed.design.n_periods, np.inf)
    if not degrees_of_freedom:
        return weight, np.nan
    for number in range(50):
        levels = unsmoothed.solve(y, weight).levels
        size = np.abs(y - unsmoothed.design.apply(levels))
        if number == 0:
            std = _robust_std(size[counted], degrees_of_freedom)
        weight = counted * _huber_weights(size, std)
        if np.abs(levels - previous).max() < 1e-6:
            break
        previous = levels
    # Huber's variance, restated for normal equations that carry the weights.
    inside = np.mean(weight[counted] == 1)
    variance = np.sum((weight * size) ** 2) / degrees_of_freedom / inside**2
    return weight, float(variance * weight[counted].mean())


def _robust_std(size: np.ndarray, degrees_of_freedom: int) -> float:
    """Estimate the standard deviation, without the residuals that the fit forces."""
    place = len(size) - 1 - (degrees_of_freedom - 1) // 2
    return max(MAD_TO_STD * np.partition(size, place)[place], _MIN_STD)


def _huber_weights(size: np.ndarray, std: float) -> np.ndarray:
    return _HUBER_THRESHOLD * std / np.maximum(size, _HUBER_THRESHOLD * std)
