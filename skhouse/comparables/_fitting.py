"""From prepared sales to a calibrated appraiser."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from skhouse._core import Sales
from skhouse._tables import possible_relistings, take_rows
from skhouse.comparables._anomalies import fit_profile
from skhouse.comparables._appraiser import Appraiser, SecondOpinion
from skhouse.comparables._base_models import SMALL_TABLE, fit_base_models
from skhouse.comparables._column_roles import ColumnRoles
from skhouse.comparables._ensemble import Ensemble, make_sites
from skhouse.comparables._equity import choose_stretch, equity_shift
from skhouse.comparables._gaussian_process import (
    MAX_SALES,
    MAX_STEPS,
    GaussianProcess,
    condition,
    fit_kernel,
)
from skhouse.comparables._held_out import (
    PROCESS_SHARE,
    Trial,
    errors_and_stds,
    learn_shares,
    leverage,
    try_member,
)
from skhouse.comparables._identity import (
    HomeIndex,
    check_parcels,
    parcel_keys,
    with_zero_settled,
)
from skhouse.comparables._labels import plain_labels, row_labels
from skhouse.comparables._market import Market
from skhouse.comparables._neighbours import Sites, embedding_axes
from skhouse.comparables._own_sales import fit_persistence
from skhouse.comparables._sale_cells import read_cells
from skhouse.comparables._sales_store import SaleRows, SalesStore, make_store
from skhouse.comparables._training import BLOCK_SIZE, BLOCKS_PER_STEP, Trainer
from skhouse.comparables._uncertainty import calibrate
from skhouse.shallow import BPRegressor

MAX_HELD_OUT = 2000
_SALES_TIMES_MEMBERS = 45_000
_MAX_AUTO_MEMBERS = 3  # Three gain 1% in 1.5 times the time.
_MAX_PERIODIC_INPUTS = 32
_EPOCHS = 10  # More gain nothing.
_STEPS_PER_PROCESS_STEP = 3
_MIN_WEIGHT = 1e-12  # Noise over a smaller one could overflow in float32.


class FitSettings(NamedTuple):
    """The regressor's parameters. Only `n_members` may be "auto"."""

    n_neighbors: int
    n_members: int | str
    n_trees: int
    n_steps: int
    equity: bool
    device: str


class AppraiserFit:
    """Fits the base models at once, and the network and kernel through `trainer`."""

    def __init__(
        self,
        sales: Sales,
        roles: ColumnRoles,
        settings: FitSettings,
        rng: np.random.Generator,
    ) -> None:
        homes, roles = sales.homes, with_zero_settled(roles, sales)
        self._sales, self._roles, self._settings = sales, roles, settings
        self._market = Market(sales.target_scale)
        self._rows = _sale_rows(sales, roles)
        keys = roles.home_keys(homes.values)
        self._home_ids = HomeIndex(self._rows, keys).sale_ids
        # A held-out sale must not be valued from a second listing of its home.
        self._groups = possible_relistings(keys)
        if roles.parcel is not None:
            self._groups = pd.factorize(self._home_ids)[0]
        self._seen, self._held_out = _split_among_members(
            self._groups, settings.n_members, rng
        )
        self._base_models = fit_base_models(sales, self._seen, settings.n_trees, rng)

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
            replace(sites, weight=np.maximum(sales.weight, _MIN_WEIGHT)),
            sales.target,
            self._seen,
            rng,
            settings.device,
        )
        self._weight = np.maximum(
            sales.weight * sales.origin.robust_weight, _MIN_WEIGHT
        )
        self._process: GaussianProcess | None = None
        self._blind_values: np.ndarray | None = None
        self._process_errors: np.ndarray | None = None
        if len(sales.target) <= MAX_SALES:
            self._fit_process(replace(sites, weight=self._weight), rng)

    def appraiser(self) -> Appraiser:
        """Return the model as far as it has been trained."""
        sales, scale = self._sales, self._sales.target_scale
        network, kernel = self.trainer.trained_weights()
        ensemble = Ensemble(
            self._roles, self._inputs, network, kernel, self._base_models
        )
        sites, terms = ensemble.terms(sales.homes, self._market.last_day)
        held_out, seen = self._try_members(ensemble, sites, terms)

        default = ensemble.member(0).shares
        if self._process is not None:
            default = np.append((1 - PROCESS_SHARE) * default, PROCESS_SHARE)
        shares = learn_shares(held_out, default)
        of_base = shares if self._process is None else shares[:-1]
        ensemble = ensemble.with_shares(of_base / of_base.sum())
        of_held_out, of_seen = (
            errors_and_stds(trials, shares, sales, ensemble, self._profile)
            for trials in (held_out, seen)
        )
        store = self._store(ensemble, sites, terms, leverage(of_held_out, of_seen))

        errors, stretch, second_opinion = of_held_out[0], 0.0, None
        if self._settings.equity:
            rows = np.concatenate(self._held_out)
            full_target = (sales.target + sales.homes.monotone_effect)[rows]
            stretch = choose_stretch(full_target - errors, errors, scale.std)
            of_held_out[0] = errors - equity_shift(full_target - errors, stretch)
        if self._process is not None and self._blind_values is not None:
            blind_values = self._blind_values + store.offset
            second_opinion = SecondOpinion(
                self._process, float(shares[-1]), blind_values
            )
        appraiser = Appraiser(
            ensemble=ensemble,
            store=store,
            search_axes=embedding_axes(sites.outputs, kernel["log_rates"]),
            profile=self._profile,
            calibration=calibrate(*of_held_out),
            target_scale=scale,
            training_trend=scale.trend,
            second_opinion=second_opinion,
            stretch=stretch,
        )
        appraiser.persistence = fit_persistence(
            appraiser, sales.reader, self._settings.n_neighbors
        )
        return appraiser

    def _fit_process(self, sites: Sites, rng: np.random.Generator) -> None:
        roles, features, target = (
            self._roles,
            self._sales.homes.features,
            self._sales.target,
        )
        kernel = fit_kernel(
            features,
            sites,
            target,
            n_codes=roles.n_codes,
            has_map=roles.projection is not None,
            n_steps=min(self._settings.n_steps // _STEPS_PER_PROCESS_STEP, MAX_STEPS),
            rng=rng,
        )
        self._process, blind = condition(
            kernel, features, sites, target, [self._home_ids, self._groups]
        )
        self._blind_values = blind[0]
        # The kernel was fitted to these sales too. Akaike's rule says by how much that
        # flatters their errors.
        n_parameters = features.shape[1] + roles.n_codes
        self._process_errors = (target - blind[1]) * np.sqrt(
            1 + 2 * n_parameters / len(target)
        )

    def _try_members(
        self, ensemble: Ensemble, sites: Sites, terms: np.ndarray
    ) -> tuple[list[Trial], list[Trial]]:
        """Let each member value its held-out sales, and as many that it has seen."""
        held_out, seen = [], []
        for number, rows in enumerate(self._held_out):
            if rows.size == 0:
                continue
            member = ensemble.member(number)
            if ensemble.n_members > 1:
                sites, terms = member.terms(self._sales.homes, self._market.last_day)
            # Other members' held-out sales make the fairest comparison.
            others = np.concatenate([*self._held_out, self._seen[number]])
            others = others[~np.isin(others, rows)][
                : len(rows) * max(ensemble.n_members - 1, 1)
            ]
            trials = try_member(
                member,
                sites,
                terms,
                self._sales,
                self._groups,
                self._process_errors,
                [rows, others],
                self._settings.n_neighbors,
            )
            held_out.append(trials[0])
            seen.append(trials[1])
        return held_out, seen

    def _store(
        self, ensemble: Ensemble, sites: Sites, terms: np.ndarray, leverage: float
    ) -> SalesStore:
        sales, homes, origin = self._sales, self._sales.homes, self._sales.origin
        estimate = ensemble.combine(sites, terms)
        offset = np.zeros(len(sales.target)) + homes.monotone_effect
        offset += sales.target_scale.class_offsets(homes)
        table = take_rows(origin.table, origin.row)
        store = make_store(
            sales.reader,
            self._roles,
            homes,
            estimate._replace(value=estimate.value + offset),
            offset,
            origin.price,
            self._market.sale_days(homes),
            self._rows,
            read_cells(sales.reader, table, homes.values, self._roles.parcel),
            has_process=self._process is not None,
        )
        n_members = np.bincount(np.concatenate(self._seen), minlength=len(store))
        return replace(
            store,
            sites=replace(store.sites, weight=self._weight),
            leverage=(leverage * n_members / len(self._seen)).astype(np.float32),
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


def _sale_rows(sales: Sales, roles: ColumnRoles) -> SaleRows:
    table, sale = sales.origin.table, sales.origin.sale
    rows = SaleRows(plain_labels(row_labels(table)), parcel_keys(roles, table), sale)
    # Each sale's own row comes first, before any later record of it.
    is_copy = sales.origin.row[sale] != np.arange(len(sale))
    order = np.argsort(is_copy, kind="stable")
    rows = rows.take(order[sale[order] >= 0])
    check_parcels(roles, rows)
    return rows


def _split_among_members(
    home: np.ndarray,
    n_members: int | str,
    rng: np.random.Generator,
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return, per member, the sales that it learns from and those that calibrate it.

    Each holds out a different tenth, so that together they see all. The sales of a
    `home`, which counts from 0, stay together.
    """
    n_sales = len(home)
    if isinstance(n_members, str):
        n_members = int(np.clip(_SALES_TIMES_MEMBERS // n_sales, 1, _MAX_AUTO_MEMBERS))
    rank = rng.permutation(home.max() + 1).argsort()[home]
    n_before = np.sort(rank).searchsorted(rank)
    size = min(n_sales // 10, MAX_HELD_OUT)
    fold = n_before // size if size and home.max() >= 9 else np.full(n_sales, -1)
    members = range(n_members)
    seen = [np.flatnonzero(fold != member) for member in members]
    return seen, [np.flatnonzero(fold == member) for member in members]
