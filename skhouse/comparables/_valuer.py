"""The fitted model proper: a base value for any home, and sales to adjust it by."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypedDict

import numpy as np
import torch
from scipy.spatial import KDTree

from skhouse._core import Homes
from skhouse._tables import DAYS_PER_YEAR
from skhouse._utils import threads_for
from skhouse.comparables._columns import Columns, matched_values, place_homes
from skhouse.comparables._kernel import Group, kriging
from skhouse.comparables._neighbours import Sites, build_tree, nearest, search_space
from skhouse.comparables._network import BASE, describe

_SHARES = 0.42, 0.33, 0.25  # Of the network, the boosted trees and the small network.
_HALF_TRUST = 2.0  # The distance from any sale at which comparables count half.
_BLOCK_CELLS = 2**15  # Few enough homes at a time for their pairs to stay in cache.

Filter = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Model(TypedDict):
    """What training has learned. Each of its members has a network and two helpers."""

    columns: Columns
    inputs: np.ndarray  # The features that the network sees, in its order.
    network: dict[str, np.ndarray]
    kernel: dict[str, np.ndarray]
    helpers: list[tuple[Any, Any]]


class Portrait(NamedTuple):
    """A model's view of some homes before it looks at any comparable."""

    sites: Sites
    base: np.ndarray
    plain: np.ndarray  # The helpers' own value, which needs no sale nearby.


class Valuation(NamedTuple):
    """Each value is ``base + (weights * residuals[sales]).sum(axis=1)``."""

    value: np.ndarray
    base: np.ndarray
    variance: np.ndarray
    sales: np.ndarray  # (n_homes, n_neighbors), like the next three.
    filled: np.ndarray
    weights: np.ndarray
    distances: np.ndarray  # In the map's units.
    remoteness: np.ndarray  # The least of them.


def plain_sites(columns: Columns, homes: Homes, last_day: float) -> Sites:
    """Return all that the kernel needs but the network's description."""
    n = len(homes.values)
    point, blur = place_homes(columns, homes.values)
    days = (
        np.full(n, last_day)
        if homes.days is None
        else np.nan_to_num(homes.days, nan=last_day)
    )
    return Sites(
        description=np.empty((n, 0)),
        point=point,
        blur=blur,
        year=days / DAYS_PER_YEAR,
        matched=matched_values(columns, homes.values),
        weight=np.ones(n),
    )


def portray(model: Model, homes: Homes, last_day: float) -> Portrait:
    sites = plain_sites(model["columns"], homes, last_day)
    inputs = homes.features[:, model["inputs"]]
    sites["description"] = describe(_tensors(model["network"]), torch.tensor(inputs))
    # ColumnSchema a tree wakes its threads only once, so they pay off sooner.
    with threads_for(20 * homes.features.size):
        helped = [
            [one.predict(homes.features) for one in pair] for pair in model["helpers"]
        ]
    by_helpers = np.dot(_SHARES[1:], np.mean(helped, axis=0))
    base = _SHARES[0] * sites["description"][:, BASE] + by_helpers
    return Portrait(sites, base, by_helpers / sum(_SHARES[1:]))


def one_member(model: Model, member: int) -> Model:
    network = {
        name: value[member : member + 1] for name, value in model["network"].items()
    }
    return model | {"network": network, "helpers": [model["helpers"][member]]}


class Valuer:
    """A book of sales, indexed for search. It is cheap to rebuild, so never saved."""

    def __init__(
        self,
        kernel: dict[str, np.ndarray],
        axes: np.ndarray,
        sites: Sites,
        residuals: np.ndarray,
    ) -> None:
        self._kernel, self._axes = _tensors(kernel), axes
        self._sites, self.residuals = sites, residuals
        self._tree = build_tree(search_space(sites, axes))
        self.placed = np.flatnonzero(sites["blur"] == 0)
        self._map_tree: KDTree = build_tree(sites["point"][self.placed])

    def nearest_on_map(self, points: np.ndarray) -> np.ndarray:
        return self.placed[self._map_tree.query(points)[1]]

    def value(
        self,
        portrait: Portrait,
        n_neighbors: int,
        on_map: bool,
        is_allowed: Filter | None = None,
    ) -> Valuation:
        sites = portrait.sites
        sales, filled = nearest(
            self._tree, search_space(sites, self._axes), n_neighbors, is_allowed
        )
        weights, variance = self._krige(sites, sales, filled)
        offsets = self._sites["point"][sales] - sites["point"][:, None]
        distances = np.sqrt(np.einsum("hsk,hsk->hs", offsets, offsets)) * on_map
        remoteness = np.where(filled, distances, 1e9).min(axis=1)
        # The network learns how neighbours differ, not a district's level, so far
        # from any sale the helpers know best.
        trust = 1 / (1 + ((remoteness + sites["blur"]) / _HALF_TRUST) ** 2)
        weights *= trust[:, None]
        base = trust * portrait.base + (1 - trust) * portrait.plain
        value = base + (weights * self.residuals[sales]).sum(axis=1)
        return Valuation(
            value, base, variance, sales, filled, weights, distances, remoteness
        )

    def _krige(
        self, sites: Sites, sales: np.ndarray, filled: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        homes: dict[str, Any] = dict(sites)
        book: dict[str, Any] = dict(self._sites)
        weights, variance = np.empty(sales.shape), np.empty(len(sales))
        step = max(1, _BLOCK_CELLS // sales.shape[1] ** 2)
        for start in range(0, len(sales), step):
            rows = slice(start, start + step)
            parts = (
                np.concatenate(
                    [homes[name][rows, None], book[name][sales[rows]]],
                    axis=1,
                    dtype=float,
                )
                for name in Group._fields
            )
            group = Group(*map(torch.tensor, parts))
            found = kriging(self._kernel, group, torch.from_numpy(filled[rows]))
            weights[rows], variance[rows] = (part.numpy() for part in found)
        return weights, variance


def _tensors(arrays: dict[str, np.ndarray]) -> dict[str, torch.Tensor]:
    # In float64, no home's value depends on the batch that it came in.
    return {
        name: torch.tensor(value, dtype=torch.float64) for name, value in arrays.items()
    }
