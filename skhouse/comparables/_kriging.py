"""Move a home's base value by the residuals of its nearest sales.

    value = trust * (base + weights @ residuals) + (1 - trust) * fallback
    trust = 1 / (1 + ((distance to the nearest comparable + location radius) / 2)**2)

The network learns how neighbours differ, not a district's level, so far from any sale
the fallback knows best.
"""

from typing import NamedTuple

import numpy as np

from skhouse.comparables._covariance import Covariance
from skhouse.comparables._ensemble import BaseEstimate, Ensemble
from skhouse.comparables._neighbours import SaleFilter, Sites, build_tree, nearest
from skhouse.comparables._parallel import for_each_block
from skhouse.comparables._weights import kriging_weights

_HALF_TRUST_DISTANCE = 2.0  # In the projection's unit.
_BLOCK_CELLS = 200_000  # Few enough homes at a time for their pairs to stay in cache.


class Valuation(NamedTuple):
    """Some homes' values, and the comparables that moved them from their bases."""

    value: np.ndarray
    variance: np.ndarray
    sales: np.ndarray  # (n_homes, n_neighbors), like the next three.
    differences: np.ndarray  # What the home is worth more than the sale, time aside.
    filled: np.ndarray  # False where too few sales were allowed.
    weights: np.ndarray
    remoteness: np.ndarray  # From the nearest of them, in the projection's unit.

    def shifted(self, change: np.ndarray) -> "Valuation":
        return self._replace(
            value=self.value + change, differences=self.differences + change[:, None]
        )


def with_process(
    valuation: Valuation, estimate: BaseEstimate, share: float
) -> Valuation:
    """Give the Gaussian process, if there is one, its `share` of each value."""
    if estimate.process is None:
        return valuation
    return valuation._replace(
        value=(1 - share) * valuation.value + share * estimate.process,
        weights=(1 - share) * valuation.weights,
    )


class Kriging:
    """Sales and their residuals, indexed for search. It is rebuilt, never saved."""

    def __init__(
        self,
        ensemble: Ensemble,
        search_axes: np.ndarray,
        sites: Sites,
        target: np.ndarray,
        base: np.ndarray,
    ) -> None:
        self._covariance, self._search_axes = Covariance(ensemble.kernel), search_axes
        self._has_map = ensemble.roles.projection is not None
        self._sites, self._base, self._residuals = sites, base, target - base
        self._tree = build_tree(sites.search_space(search_axes))
        self._placed = np.flatnonzero(sites.location_radius == 0)
        self._map_tree = build_tree(sites.point[self._placed])

    def nearest_on_map(self, points: np.ndarray) -> np.ndarray:
        return self._placed[self._map_tree.query(points)[1]]

    def nearest(
        self, sites: Sites, count: int, is_allowed: SaleFilter | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each home's nearest allowed sales, and the places filled."""
        points = sites.search_space(self._search_axes)
        return nearest(self._tree, points, count, is_allowed)

    def distances(self, points: np.ndarray, sales: np.ndarray) -> np.ndarray:
        """Return how far each point is from its row of `sales`; 0 without a map."""
        offsets = self._sites.point.take(sales, axis=0) - points[:, None]
        return np.sqrt(np.einsum("hsk,hsk->hs", offsets, offsets)) * self._has_map

    def value(
        self,
        estimate: BaseEstimate,
        n_neighbors: int,
        is_allowed: SaleFilter | None = None,
    ) -> Valuation:
        sites = estimate.sites
        sales, filled = self.nearest(sites, n_neighbors, is_allowed)
        weights, variance, remoteness = self._solve(sites, sales, filled)
        distance = remoteness + sites.location_radius
        trust = 1 / (1 + (distance / _HALF_TRUST_DISTANCE) ** 2)
        weights *= trust[:, None]
        base = trust * estimate.value + (1 - trust) * estimate.fallback
        value = base + (weights * self._residuals[sales]).sum(axis=1)
        differences = base[:, None] - self._base[sales]
        return Valuation(
            value, variance, sales, differences, filled, weights, remoteness
        )

    def _solve(
        self, sites: Sites, sales: np.ndarray, filled: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the weights, the variances and the distance to the nearest sale."""
        weights = np.empty(sales.shape)
        variance, remoteness = np.empty((2, len(sales)))

        def solve(rows: slice) -> None:
            groups = _with_neighbours(sites.take(rows), self._sites, sales[rows])
            joint = self._covariance(groups)
            weights[rows], variance[rows] = kriging_weights(joint, filled[rows])
            distances = self.distances(sites.point[rows], sales[rows])
            remoteness[rows] = np.where(filled[rows], distances, 1e9).min(axis=1)

        for_each_block(solve, len(sales), _BLOCK_CELLS // sales.shape[1] ** 2)
        return weights, variance, remoteness


def _with_neighbours(homes: Sites, stored: Sites, sales: np.ndarray) -> Sites:
    """Return a group for each home: its row of `sales`, and then itself."""
    groups = {}
    for name, own in vars(homes).items():
        neighbours = getattr(stored, name).take(sales, axis=0)
        groups[name] = np.concatenate([neighbours, own[:, None]], axis=1)
    return Sites(**groups)
