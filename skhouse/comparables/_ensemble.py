"""What training has learned, and its estimate of a home before any comparable."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from skhouse._core import Homes
from skhouse._tables import DAYS_PER_YEAR
from skhouse._utils import record
from skhouse.comparables._base_models import BaseModel
from skhouse.comparables._column_roles import ColumnRoles
from skhouse.comparables._neighbours import Sites
from skhouse.comparables._network import BASE, TOO_LARGE, as_float64, network_outputs

_MAX_OUTPUT = 1e15  # Its square still fits in float32.


class BaseEstimate(NamedTuple):
    """Values are on the scale of `Sales.target`."""

    sites: Sites
    value: np.ndarray  # The network's and the base models', averaged.
    fallback: np.ndarray  # The base models' alone, for a home with no sale nearby.
    process: np.ndarray | None = None  # The Gaussian process's value, if there is one.

    def take(self, rows: np.ndarray) -> "BaseEstimate":
        process = None if self.process is None else self.process[rows]
        return BaseEstimate(
            self.sites.take(rows), self.value[rows], self.fallback[rows], process
        )


@record
class Ensemble:
    """Each member has a network and base models of its own; the kernel is shared."""

    roles: ColumnRoles
    inputs: np.ndarray  # The features that the network sees, in its order.
    network: dict[str, np.ndarray]  # The members are on each array's first axis.
    kernel: dict[str, np.ndarray]
    base_models: list[BaseModel]  # The network has the weight that these leave.

    @property
    def n_members(self) -> int:
        return len(self.network["gate"])

    @property
    def shares(self) -> np.ndarray:
        """The weight of each of `terms` in the base."""
        weights = [base.weight for base in self.base_models]
        return np.array([1 - sum(weights), *weights])

    def terms(self, homes: Homes, last_day: float) -> tuple[Sites, np.ndarray]:
        """Return the sites, and the network's value and each base model's, in rows."""
        inputs = torch.tensor(homes.features[:, self.inputs])
        outputs = network_outputs(as_float64(self.network), inputs)
        if not (np.abs(outputs) < _MAX_OUTPUT).all():
            raise ValueError(TOO_LARGE)
        values = [base.model.predict(homes.features) for base in self.base_models]
        sites = make_sites(self.roles, homes, last_day, outputs)
        return sites, np.array([outputs[:, BASE], *values])

    def combine(self, sites: Sites, terms: np.ndarray) -> BaseEstimate:
        shares = self.shares
        return BaseEstimate(
            sites, shares @ terms, shares[1:] @ terms[1:] / shares[1:].sum()
        )

    def estimate_base(self, homes: Homes, last_day: float) -> BaseEstimate:
        return self.combine(*self.terms(homes, last_day))

    def with_shares(self, shares: np.ndarray) -> "Ensemble":
        """Return the ensemble in which each member has those `shares`."""
        weights = np.tile(shares[1:], self.n_members) / self.n_members
        pairs = zip(self.base_models, weights.tolist(), strict=True)
        return replace(self, base_models=[replace(b, weight=w) for b, w in pairs])

    def member(self, number: int) -> "Ensemble":
        """Return one member as an ensemble of its own."""
        network = {
            name: part[number : number + 1] for name, part in self.network.items()
        }
        base_models = [
            BaseModel(base.model, base.weight * self.n_members, 0)
            for base in self.base_models
            if base.member == number
        ]
        return replace(self, network=network, base_models=base_models)


def make_sites(
    roles: ColumnRoles, homes: Homes, last_day: float, outputs: np.ndarray
) -> Sites:
    """Return the homes as the kernel sees them; an undated one is of `last_day`."""
    n = len(homes.values)
    point, radius = roles.locate(homes.values)
    days = np.full(n, np.nan) if homes.days is None else homes.days
    return Sites(
        outputs=outputs,
        point=point,
        location_radius=radius,
        year=np.nan_to_num(days, nan=last_day) / DAYS_PER_YEAR,
        matched=roles.matched_values(homes.values),
        weight=np.ones(n),
    )
