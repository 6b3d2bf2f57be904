"""The fitted model: it values homes from its stored sales."""

from dataclasses import field
from typing import NamedTuple

import numpy as np

from skhouse._core import Homes, TargetScale, Trend
from skhouse._tables import FIRST_LEVEL
from skhouse._utils import record
from skhouse.comparables._anomalies import Anomalies, TrainingProfile
from skhouse.comparables._ensemble import BaseEstimate, Ensemble
from skhouse.comparables._kriging import Kriging, Valuation
from skhouse.comparables._market import Market
from skhouse.comparables._neighbours import SaleFilter
from skhouse.comparables._sales_store import SalesStore
from skhouse.comparables._uncertainty import Calibration, rough_std


class Appraisal(NamedTuple):
    """All that is known of a block of homes, on the scale of `Sales.target`."""

    homes: Homes
    days: np.ndarray  # On which they are valued.
    estimate: BaseEstimate
    valuation: Valuation
    anomalies: Anomalies
    rough_std: np.ndarray


@record
class Appraiser:
    """It never changes: new sales make a new one."""

    ensemble: Ensemble
    store: SalesStore
    search_axes: np.ndarray
    profile: TrainingProfile
    calibration: Calibration
    target_scale: TargetScale  # Its trend follows the sales given to `update`,
    training_trend: Trend | None  # and starts from this one.
    market: Market = field(init=False)
    kriging: Kriging = field(init=False)

    def __post_init__(self) -> None:
        store, scale = self.store, self.target_scale
        self.market = Market(scale)
        expected = scale.unstandardise(store.base, self.market.level(store.level_day))
        residuals = (scale.log(store.price) - expected) / (scale.std or 1)
        self.kriging = Kriging(self.ensemble, self.search_axes, store.sites, residuals)

    def predict(self, homes: Homes, n_neighbors: int) -> np.ndarray:
        valuation = self.kriging.value(self._estimate_base(homes), n_neighbors)
        days = self.market.valuation_days(homes)
        return self.target_scale.exp(self.log_values(valuation, days))

    def appraise(
        self, homes: Homes, n_neighbors: int, is_allowed: SaleFilter | None = None
    ) -> Appraisal:
        estimate = self._estimate_base(homes)
        valuation = self.kriging.value(estimate, n_neighbors, is_allowed)
        anomalies = self.profile.anomalies(self.ensemble.roles, homes)
        std = rough_std(self.profile, anomalies, estimate, valuation)
        days = self.market.valuation_days(homes)
        return Appraisal(homes, days, estimate, valuation, anomalies, std)

    def log_values(self, valuation: Valuation, days: np.ndarray) -> np.ndarray:
        """Return the values on those days, in logs if the fit is."""
        return self.target_scale.unstandardise(valuation.value, self.market.level(days))

    def fill_locations(self, values: np.ndarray) -> np.ndarray:
        """Let coordinates stand in for unknown area codes, and the other way round."""
        roles = self.ensemble.roles
        if roles.projection is None or not roles.areas:
            return values
        values, points = values.copy(order="K"), roles.projection.points(values)
        placed = np.isfinite(points[:, 0])
        for place, j in enumerate(roles.areas):
            rows = np.flatnonzero(placed & (values[:, j] < FIRST_LEVEL))
            if rows.size:
                nearest_sale = self.kriging.nearest_on_map(points[rows])
                values[rows, j] = self.store.areas[nearest_sale, place]
        if roles.area_coordinates is None:
            return values
        area = values[~placed, roles.areas[0]].astype(np.intp)
        values[np.ix_(~placed, roles.projection.columns)] = roles.area_coordinates[area]
        return values

    def _estimate_base(self, homes: Homes) -> BaseEstimate:
        # The base levels off, and not the value, so that explanations add up.
        sites, value, fallback = self.ensemble.estimate_base(
            homes, self.market.last_day
        )
        complete = self.target_scale.complete
        return BaseEstimate(sites, complete(value, homes), complete(fallback, homes))
