"""Move a home's base value by the residuals of its nearest sales.

    value = trust * (base + weights @ residuals) + (1 - trust) * fallback
    trust = 1 / (1 + ((distance to the nearest comparable + location radius) / 2)**2)

The network learns how neighbours differ, not a district's level, so far from any sale
the fallback knows best.
"""

from typing import NamedTuple

import numpy as np
import torch

from skhouse.comparables._ensemble import BaseEstimate, Ensemble
from skhouse.comparables._kernel import SiteBatch, kriging_weights
from skhouse.comparables._neighbours import SaleFilter, Sites, build_tree, nearest
from skhouse.comparables._network import as_float64

_HALF_TRUST_DISTANCE = 2.0  # In the projection's unit.
_BLOCK_CELLS = 2**15  # Few enough homes at a time for their pairs to stay in cache.


class Valuation(NamedTuple):
    """Each value is ``base + (weights * residuals[sales]).sum(axis=1)``."""

    value: np.ndarray
    base: np.ndarray
    variance: np.ndarray
    sales: np.ndarray  # (n_homes, n_neighbors), like the next three.
    filled: np.ndarray  # False where too few sales were allowed.
    weights: np.ndarray
    distances: np.ndarray  # In the projection's unit.
    remoteness: np.ndarray  # The least of them.


class Kriging:
    """Sales and their residuals, indexed for search. It is rebuilt, never saved."""

    def __init__(
        self,
        ensemble: Ensemble,
        search_axes: np.ndarray,
        sites: Sites,
        residuals: np.ndarray,
    ) -> None:
        self._kernel, self._search_axes = as_float64(ensemble.kernel), search_axes
        self._has_map = ensemble.roles.projection is not None
        self._sites, self._residuals = sites, residuals
        self._tree = build_tree(sites.search_space(search_axes))
        self._placed = np.flatnonzero(sites.location_radius == 0)
        self._map_tree = build_tree(sites.point[self._placed])

    def nearest_on_map(self, points: np.ndarray) -> np.ndarray:
        return self._placed[self._map_tree.query(points)[1]]

    def value(
        self,
        estimate: BaseEstimate,
        n_neighbors: int,
        is_allowed: SaleFilter | None = None,
    ) -> Valuation:
        sites = estimate.sites
        points = sites.search_space(self._search_axes)
        sales, filled = nearest(self._tree, points, n_neighbors, is_allowed)
        weights, variance = self._solve(sites, sales, filled)
        offsets = self._sites.point[sales] - sites.point[:, None]
        distances = np.sqrt(np.einsum("hsk,hsk->hs", offsets, offsets)) * self._has_map
        remoteness = np.where(filled, distances, 1e9).min(axis=1)
        distance = remoteness + sites.location_radius
        trust = 1 / (1 + (distance / _HALF_TRUST_DISTANCE) ** 2)
        weights *= trust[:, None]
        base = trust * estimate.value + (1 - trust) * estimate.fallback
        value = base + (weights * self._residuals[sales]).sum(axis=1)
        return Valuation(
            value, base, variance, sales, filled, weights, distances, remoteness
        )

    def _solve(
        self, sites: Sites, sales: np.ndarray, filled: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        homes, held = vars(sites), vars(self._sites)
        weights, variance = np.empty(sales.shape), np.empty(len(sales))
        step = max(1, _BLOCK_CELLS // sales.shape[1] ** 2)
        for start in range(0, len(sales), step):
            rows = slice(start, start + step)
            parts = (
                np.concatenate(
                    [homes[name][rows, None], held[name][sales[rows]]],
                    axis=1,
                    dtype=float,
                )
                for name in SiteBatch._fields
            )
            batch = SiteBatch(*map(torch.from_numpy, parts))
            found = kriging_weights(self._kernel, batch, torch.from_numpy(filled[rows]))
            weights[rows], variance[rows] = (part.numpy() for part in found)
        return weights, variance
