"""The fitted model: it values homes from its stored sales."""

from dataclasses import field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from skhouse._core import HomeReader, Homes, TargetScale, Trend
from skhouse._tables import FIRST_LEVEL
from skhouse._utils import record
from skhouse.comparables._anomalies import Anomalies, TrainingProfile
from skhouse.comparables._ensemble import BaseEstimate, Ensemble
from skhouse.comparables._equity import equity_shift
from skhouse.comparables._gaussian_process import MAX_SALES, GaussianProcess, condition
from skhouse.comparables._identity import HomeIndex
from skhouse.comparables._kriging import Kriging, Valuation, with_process
from skhouse.comparables._market import Market
from skhouse.comparables._neighbours import SaleFilter, Sites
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
    equity_shift: np.ndarray  # It is in the valuation.


@record
class SecondOpinion:
    process: GaussianProcess
    share: float  # Of each value.
    # Per stored sale, its value without its home's sales; NaN if it is not among those
    # that the process rests on.
    blind_values: np.ndarray


@record
class Withdrawn:
    """What the base, which cannot unlearn a sale, still owes to withdrawn ones."""

    home_key: np.ndarray  # Distinct.
    amount: np.ndarray

    def amounts(self, home_keys: np.ndarray) -> np.ndarray:
        return np.append(self.amount, 0)[pd.Index(self.home_key).get_indexer(home_keys)]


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
    second_opinion: SecondOpinion | None = None
    stretch: float = 0.0  # Of the values, for equity.
    persistence: np.ndarray | None = None  # See `_own_sales`.
    withdrawn: Withdrawn | None = None
    market: Market = field(init=False)
    targets: np.ndarray = field(init=False)  # Of the stored sales.
    kriging: Kriging = field(init=False)
    index: HomeIndex = field(init=False)

    def __post_init__(self) -> None:
        store, scale = self.store, self.target_scale
        self.market = Market(scale)
        mean = scale.unstandardise(np.zeros(1), self.market.level(store.level_day))
        self.targets = (scale.log(store.price) - mean) / (scale.std or 1)
        self.kriging = Kriging(
            self.ensemble, self.search_axes, store.sites, self.targets, store.base
        )
        self.index = HomeIndex(store.rows, store.home_key)

    @property
    def process_share(self) -> float:
        return 0.0 if self.second_opinion is None else self.second_opinion.share

    def homes(self, reader: HomeReader, values: np.ndarray) -> Homes:
        return reader.homes(values, self._fill_locations)

    def estimate_base(self, homes: Homes, *, process: bool = True) -> BaseEstimate:
        # The base levels off, and not the value, so that explanations add up.
        sites, value, fallback, _ = self.ensemble.estimate_base(
            homes, self.market.last_day
        )
        if self.withdrawn is not None:
            owed = self.withdrawn.amounts(self.ensemble.roles.home_keys(homes.values))
            value, fallback = value - owed, fallback - owed
        complete, second = self.target_scale.complete, None
        if process and self.second_opinion is not None:
            second = self.second_opinion.process.predict(homes.features, sites)
            second = complete(second, homes)
        return BaseEstimate(
            sites, complete(value, homes), complete(fallback, homes), second
        )

    def value(
        self,
        estimate: BaseEstimate,
        n_neighbors: int,
        is_allowed: SaleFilter | None = None,
    ) -> Valuation:
        valuation = self.kriging.value(estimate, n_neighbors, is_allowed)
        return with_process(valuation, estimate, self.process_share)

    def equity_shift(self, homes: Homes, valuation: Valuation) -> np.ndarray:
        ordinary = valuation.value - self.target_scale.class_offsets(homes)
        return equity_shift(ordinary, self.stretch)

    def appraisal(
        self, homes: Homes, estimate: BaseEstimate, valuation: Valuation
    ) -> Appraisal:
        anomalies = self.profile.anomalies(self.ensemble.roles, homes)
        std = rough_std(self.profile, anomalies, estimate, valuation)
        days = self.market.valuation_days(homes)
        shift = self.equity_shift(homes, valuation)
        valuation = valuation.shifted(shift)
        return Appraisal(homes, days, estimate, valuation, anomalies, std, shift)

    def prices(self, homes: Homes, valuation: Valuation) -> np.ndarray:
        value = valuation.value + self.equity_shift(homes, valuation)
        level = self.market.level(self.market.valuation_days(homes))
        return self.target_scale.exp(self.target_scale.unstandardise(value, level))

    def log_values(self, valuation: Valuation, days: np.ndarray) -> np.ndarray:
        """Return the values on those days, in logs if the fit is."""
        return self.target_scale.unstandardise(valuation.value, self.market.level(days))

    def map_distances(self, sites: Sites, sales: np.ndarray) -> np.ndarray:
        """Return how far each home is from its row of `sales`, in the user's unit."""
        if (projection := self.ensemble.roles.projection) is None:
            return np.full(sales.shape, np.nan)
        radii = sites.location_radius[:, None] + self.store.sites.location_radius[sales]
        distances = self.kriging.distances(sites.point, sales) * projection.unit
        return np.where(radii == 0, distances, np.nan)

    def with_sales(self, store: SalesStore, trend: Trend | None) -> "Appraiser":
        """Return the appraiser of other sales, on which the process rests anew."""
        new = replace(
            self, store=store, target_scale=replace(self.target_scale, trend=trend)
        )
        if self.second_opinion is not None:
            latest = np.argsort(np.nan_to_num(store.level_day), kind="stable")
            used = np.sort(latest[-MAX_SALES:])
            process, (blind,) = condition(
                self.second_opinion.process.kernel,
                store.features[used],
                store.sites.take(used),
                (new.targets - store.offset)[used],
                [new.index.sale_ids[used]],
            )
            blind_values = np.full(len(store), np.nan)
            blind_values[used] = blind + store.offset[used]
            new.second_opinion = SecondOpinion(
                process, self.process_share, blind_values
            )
        return new

    def _fill_locations(self, values: np.ndarray) -> np.ndarray:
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
