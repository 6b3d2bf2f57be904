"""Estimate log levels per period from sales or from pairs of sales.

Both indices are a regression on period dummies. Its normal equations are summed
straight from the period numbers, so no design matrix is ever formed.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.linalg.blas import dgemm
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from skhouse._core import Evidence, Smoothed, smooth_levels

MARKET_DAMPING = 0.999  # Next to none, or the last periods of a boom would flatten.
_STIFFNESSES = np.logspace(-4, 8, 17)
_HUBER = 1.345  # In standard deviations; costs 5% of efficiency on normal errors.
_REJECTED = 5.0
_LEAST_SPREAD = 0.01  # No sale is a bad one for being a few percent off.
_SCREENING_ROUNDS = 5


class Design(NamedTuple):
    """Each observation is ``level[period]``, less ``level[earlier]`` for a pair."""

    period: np.ndarray
    earlier: np.ndarray | None
    n_periods: int
    n_runs: int = 1

    def take(self, rows: np.ndarray) -> "Design":
        earlier = None if self.earlier is None else self.earlier[rows]
        return self._replace(period=self.period[rows], earlier=earlier)

    def by_area(self, area: np.ndarray, n_areas: int) -> "Design":
        """Give each area a run of levels of its own."""
        start = area * self.n_periods
        earlier = None if self.earlier is None else self.earlier + start
        return Design(self.period + start, earlier, self.n_periods, n_areas)

    def apply(self, levels: np.ndarray) -> np.ndarray:
        if self.earlier is None:
            return levels[self.period]
        return levels[self.period] - levels[self.earlier]

    def sums(self, values: np.ndarray, sign: int = 1) -> np.ndarray:
        """Sum `values` per level; a pair's also count, signed, at its first sale."""
        size = self.n_periods * self.n_runs
        sums = np.bincount(self.period, values, size)
        if self.earlier is not None:
            sums = sums + sign * np.bincount(self.earlier, values, size)
        return sums.astype(float)

    def evidence(self, y: np.ndarray, weight: np.ndarray) -> Evidence:
        """Return the normal equations; a run whose constant is open starts at 0."""
        mass = self.sums(weight)
        if self.earlier is None:
            bands = np.zeros((3, len(mass)))
            is_open = mass.reshape(self.n_runs, -1).sum(axis=1) == 0
        else:
            gap = self.period - self.earlier
            width = max(2, gap.max(initial=0))
            cells = (width - gap) * len(mass) + self.period
            links = np.bincount(cells, -weight, (width + 1) * len(mass))
            bands = links.astype(float).reshape(width + 1, -1)
            is_open = np.full(self.n_runs, True)
        bands[-1] = mass
        bands[-1, :: self.n_periods] += is_open
        freedom = int(np.count_nonzero(weight) - np.count_nonzero(~is_open))
        pull = weight * y
        return Evidence(bands, self.sums(pull, -1), np.sum(pull * y), freedom)

    def smooth(self, y: np.ndarray, weight: np.ndarray, damping: float) -> Smoothed:
        evidence = self.evidence(y, weight)
        return smooth_levels(evidence, self.n_periods, damping, _STIFFNESSES)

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


class Observations(NamedTuple):
    """The sales, or pairs of sales, behind an index."""

    design: Design
    y: np.ndarray  # Log price less quality, or a pair's log ratio.
    sales: np.ndarray  # Their rows in the table: (1 or 2, n), the later sale last.
    estimate: Estimate


class PlainFit:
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
            self._held = firsts[firsts > 0]  # `evidence` holds the first period.
        self.rank = design.n_periods - self.n_groups + (design.earlier is None)

    def solve(self, y: np.ndarray, weight: np.ndarray) -> Smoothed:
        bands, total, _, _ = self.design.evidence(y, weight)
        bands[-1, self._held] += 1
        factor = cholesky_banded(bands, check_finite=False)
        levels = cho_solve_banded((factor, False), total, check_finite=False)
        return Smoothed(levels, factor)


def inverse(factor: np.ndarray, n_runs: int = 1) -> np.ndarray:
    """Invert a factored matrix; of several unlinked runs, stack each one's inverse."""
    identity = np.tile(np.eye(factor.shape[1] // n_runs), n_runs).T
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


def screen(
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
        stiffnesses = _STIFFNESSES if number else _STIFFNESSES[_STIFFNESSES >= 10]
        evidence = design.evidence(y, weight)
        curve = smooth_levels(evidence, design.n_periods, damping, stiffnesses)
        size = np.abs(y - design.apply(curve.levels))
        spread = _robust_spread(size, len(size))
        limit = _REJECTED * spread
        # Far ones keep a bounded say, so that many together can show a real jump.
        bounded = (limit / np.maximum(size, limit)) ** 2
        weight = np.minimum(_huber_weights(size, spread), bounded)
    return np.where(size > limit, 0, weight)


def estimate_levels(
    design: Design, y: np.ndarray, weight: np.ndarray, *, robust: bool, smooth: bool
) -> Estimate:
    """Fit one run of levels; what the sales leave open follows the smooth curve."""
    counted = weight > 0
    plain = PlainFit(design, counted)
    freedom = int(counted.sum()) - plain.rank
    if robust:
        weight, noise = _huber_fit(plain, y, weight, freedom)
    levels, factor = plain.solve(y, weight)
    if not robust:
        residual = y - design.apply(levels)
        noise = np.sum(weight * residual**2) / freedom if freedom else np.nan
    covariance = inverse(factor)
    # With about a level per observation, the residuals say little of the noise.
    is_saturated = freedom < min(30, plain.rank / 2)
    if smooth or is_saturated or plain.n_groups > 1:
        curve = design.smooth(y, weight, MARKET_DAMPING)
        if is_saturated and (spare := counted.sum() - 1 - (design.earlier is None)) > 0:
            noise = max((weight * y) @ (y - design.apply(curve.levels)), 0) / spare
        spread = inverse(curve.factor)
        if smooth:
            return Estimate(curve.levels, spread, weight, noise)
        # Keep what the sales say within each group, and set its mean on the curve.
        share = (plain.group[:, None] == plain.group) * (design.sums(weight) + 1e-9)
        within = np.eye(len(share)) - share / share.sum(axis=1, keepdims=True)
        levels = curve.levels + within @ (levels - curve.levels)
        covariance = spread + sandwich(within, covariance - spread)
    return Estimate(levels, covariance, weight, noise)


def _huber_fit(
    plain: PlainFit, y: np.ndarray, weight: np.ndarray, freedom: int
) -> tuple[np.ndarray, float]:
    """Reweight until the levels settle; return the weights and the noise variance."""
    counted, previous = weight > 0, np.full(plain.design.n_periods, np.inf)
    if not freedom:
        return weight, np.nan
    for number in range(50):
        levels = plain.solve(y, weight).levels
        size = np.abs(y - plain.design.apply(levels))
        if number == 0:
            spread = _robust_spread(size[counted], freedom)
        weight = counted * _huber_weights(size, spread)
        if np.abs(levels - previous).max() < 1e-6:
            break
        previous = levels
    # Huber's variance, restated for normal equations that carry the weights.
    inside = np.mean(weight[counted] == 1)
    variance = np.sum((weight * size) ** 2) / freedom / inside**2
    return weight, float(variance * weight[counted].mean())


def _robust_spread(size: np.ndarray, freedom: int) -> float:
    """Estimate the standard deviation, without the residuals that the fit forces."""
    place = len(size) - 1 - (freedom - 1) // 2
    return max(1.4826 * np.partition(size, place)[place], _LEAST_SPREAD)


def _huber_weights(size: np.ndarray, spread: float) -> np.ndarray:
    return _HUBER * spread / np.maximum(size, _HUBER * spread)
