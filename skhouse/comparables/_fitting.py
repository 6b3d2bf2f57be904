"""From prepared sales to a calibrated appraiser."""

from dataclasses import replace

import numpy as np

from skhouse._core import Sales
from skhouse.comparables._anomalies import fit_profile
from skhouse.comparables._appraiser import Appraiser
from skhouse.comparables._base_models import SMALL_TABLE, fit_base_models
from skhouse.comparables._column_roles import fit_column_roles
from skhouse.comparables._ensemble import BaseEstimate, Ensemble, make_sites
from skhouse.comparables._kriging import Kriging
from skhouse.comparables._labels import row_labels, sale_labels
from skhouse.comparables._market import Market
from skhouse.comparables._neighbours import embedding_axes
from skhouse.comparables._sales_store import make_store
from skhouse.comparables._training import BLOCK_SIZE, BLOCKS_PER_STEP, Trainer
from skhouse.comparables._uncertainty import Calibration, calibrate, rough_std
from skhouse.shallow import BPRegressor

MAX_HELD_OUT = 2000
_SMALL_TABLE_MEMBERS = 3
_MAX_PERIODIC_INPUTS = 32
_EPOCHS = 10  # More gain nothing.


class AppraiserFit:
    """Fits the base models at once, and the network and kernel through `trainer`."""

    def __init__(
        self,
        sales: Sales,
        coordinates: list[int],
        n_members: int | str,
        n_trees: int,
        rng: np.random.Generator,
        device: str,
    ) -> None:
        homes, origin = sales.homes, sales.origin
        self._sales, self._market = sales, Market(sales.target_scale)
        self._labels = sale_labels(row_labels(origin.table), origin.row, origin.sale)
        self._roles = roles = fit_column_roles(sales.reader, coordinates, homes.values)
        seen, self._held_out = _split_among_members(len(sales.target), n_members, rng)
        self._base_models = fit_base_models(sales, seen, n_trees, rng)

        models = (base.model for base in self._base_models)
        dense = next(model for model in models if isinstance(model, BPRegressor))
        self._profile = fit_profile(roles, homes, sales.reader, dense.predict)
        self._inputs, n_periodic = order_inputs(
            roles.network_inputs(), homes.features, dense
        )
        no_outputs = np.empty((len(sales.target), 0))
        sites = make_sites(roles, homes, self._market.last_day, no_outputs)
        self.trainer = Trainer(
            homes.features[:, self._inputs],
            n_periodic,
            replace(sites, weight=sales.weight),
            sales.target,
            seen,
            rng,
            device,
        )

    def appraiser(self, n_neighbors: int) -> Appraiser:
        """Return the model as far as it has been trained."""
        sales, origin = self._sales, self._sales.origin
        network, kernel = self.trainer.trained_weights()
        ensemble = Ensemble(
            self._roles, self._inputs, network, kernel, self._base_models
        )
        estimate = ensemble.estimate_base(sales.homes, self._market.last_day)
        offsets = sales.target_scale.class_offsets(sales.homes)
        store = make_store(
            self._roles,
            sales.homes,
            estimate._replace(value=estimate.value + offsets),
            origin.price,
            sales.weight * origin.robust_weight,
            self._market.sale_days(sales.homes),
            self._labels,
        )
        return Appraiser(
            ensemble=ensemble,
            store=store,
            search_axes=embedding_axes(estimate.sites.outputs, kernel["log_rates"]),
            profile=self._profile,
            calibration=self._calibrate(ensemble, estimate, n_neighbors),
            target_scale=sales.target_scale,
            training_trend=sales.target_scale.trend,
        )

    def _calibrate(
        self, ensemble: Ensemble, estimate: BaseEstimate, n_neighbors: int
    ) -> Calibration:
        """Value each held-out sale by the member that never saw it."""
        found = [np.empty((3, 0))]
        for number, rows in enumerate(self._held_out):
            if rows.size == 0:
                continue
            member = ensemble.member(number)
            if ensemble.n_members > 1:
                estimate = member.estimate_base(
                    self._sales.homes, self._market.last_day
                )
            found.append(self._held_out_errors(member, estimate, rows, n_neighbors))
        return calibrate(*np.hstack(found))

    def _held_out_errors(
        self,
        member: Ensemble,
        estimate: BaseEstimate,
        rows: np.ndarray,
        n_neighbors: int,
    ) -> np.ndarray:
        """Value `rows` from the other sales: errors, rough deviations, remoteness."""
        sales, held_out = self._sales, estimate.take(rows)
        sites = replace(estimate.sites, weight=sales.weight)
        axes = embedding_axes(sites.outputs, member.kernel["log_rates"])
        kriging = Kriging(member, axes, sites, sales.target - estimate.value)
        valuation = kriging.value(
            held_out, n_neighbors, lambda homes, others: others != rows[homes, None]
        )
        anomalies = self._profile.anomalies(self._roles, sales.homes.take(rows))
        std = rough_std(self._profile, anomalies, held_out, valuation)
        return np.array(
            [sales.target[rows] - valuation.value, std, valuation.remoteness]
        )


def automatic_steps(n_sales: int) -> int:
    """Return about 10 epochs, but more for a small table and fewer for a large one."""
    steps = _EPOCHS * n_sales // (BLOCK_SIZE * BLOCKS_PER_STEP)
    fewest, most = min(150, 20 + n_sales), 700 + n_sales // 500
    return int(np.clip(steps, fewest, most))


def order_inputs(
    allowed: np.ndarray, features: np.ndarray, dense: BPRegressor
) -> tuple[np.ndarray, int]:
    """Order the features that the network may see, and say how many get sines.

    Sines cost five times as much as a plain input. They go to those with the largest
    weights in `dense`, and never to a 0/1 feature, on which any function is linear.
    """
    inputs = np.flatnonzero(allowed)
    ordered = np.sort(features[:SMALL_TABLE, inputs], axis=0)
    has_many_values = np.count_nonzero(np.diff(ordered, axis=0), axis=0) > 1
    importance = np.linalg.norm(dense.coefs_[0][inputs], axis=1) * ordered.std(axis=0)
    order = np.argsort(-importance * has_many_values, kind="stable")
    return inputs[order], min(int(has_many_values.sum()), _MAX_PERIODIC_INPUTS)


def _split_among_members(
    n_sales: int, n_members: int | str, rng: np.random.Generator
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return, per member, the sales that it learns from and those that calibrate it.

    Each holds out a different tenth, so that together they see all.
    """
    if isinstance(n_members, str):
        n_members = _SMALL_TABLE_MEMBERS if n_sales < SMALL_TABLE else 1
    order, size = rng.permutation(n_sales), min(n_sales // 10, MAX_HELD_OUT)
    folds = [np.s_[i * size : (i + 1) * size] for i in range(n_members)]
    return [np.sort(np.delete(order, f)) for f in folds], [order[f] for f in folds]
