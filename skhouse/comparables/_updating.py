"""Add, correct and withdraw the sales of a fitted model, without training.

A new sale is valued from the training sales alone, and all new sales are judged anew
after each change. So the result depends on which sales are held, and not on the order
in which they came or on those that have gone.
"""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from skhouse._core import HomeReader, Homes, TargetScale, Trend, market_level
from skhouse._tables import distinct_rows
from skhouse.comparables._appraiser import Appraiser, Withdrawn
from skhouse.comparables._batch import sort_batch
from skhouse.comparables._identity import OwnSales, check_parcels, parcel_keys
from skhouse.comparables._labels import as_index, plain_labels
from skhouse.comparables._market import updated_trend
from skhouse.comparables._new_prices import (
    against_market,
    check_market_moves,
    new_sale_weights,
)
from skhouse.comparables._own_sales import learned_errors, sale_errors
from skhouse.comparables._sale_cells import read_cells
from skhouse.comparables._sales_store import SaleRows, SalesStore, make_store


def add_sales(
    appraiser: Appraiser,
    reader: HomeReader,
    X: Any,
    prices: np.ndarray,
    labels: pd.Index,
    n_neighbors: int,
) -> tuple[Appraiser, np.ndarray]:
    """Return an appraiser with the sound ones of these sales, and mark the others."""
    roles = appraiser.ensemble.roles
    blocks = (reader.values(block) for _, block in reader.blocks(X))
    homes = Homes.concatenate([appraiser.homes(reader, values) for values in blocks])
    rows = SaleRows(plain_labels(labels), parcel_keys(roles, X), np.arange(len(X)))
    check_parcels(roles, rows)
    held, given, is_new, corrects = sort_batch(appraiser, reader, rows, homes, prices)

    # A correction that is left out must not take the old price with it.
    is_ignored = np.zeros(len(X), dtype=bool)
    while is_new.any():
        is_replaced = pd.Index(held).isin(given[is_new])
        rest = _without_rows(appraiser, reader, is_replaced, n_neighbors)
        new = _new_sales(rest, reader, X, homes, prices, rows, is_new, n_neighbors)
        replaced = appraiser.store.rows.sale[is_replaced]
        new = _with_features_of(new, appraiser.store, replaced)
        batch = against_market(
            new, np.arange(len(new)), rest.target_scale, rest.training_trend
        )
        check_market_moves(batch, int(np.sum(~is_new)))
        settled, is_kept = _settled(rest, new)
        is_ignored[is_new] = ~is_kept[new.rows.sale]
        if not (is_ignored & is_new & corrects).any():
            return settled, is_ignored
        refused = labels[is_ignored & is_new & corrects].tolist()
        warnings.warn(
            f"The new prices of {refused[:5]} are far from their homes' values, so the "
            "old ones stay. If those were no market sales, withdraw them.",
            stacklevel=2,
        )
        is_new &= ~(is_ignored & corrects)
    return appraiser, is_ignored


def withdraw_sales(
    appraiser: Appraiser, reader: HomeReader, labels: list, n_neighbors: int
) -> Appraiser:
    """Return an appraiser without the rows that have those labels."""
    rows = appraiser.store.rows
    held, wanted = as_index(rows.label), as_index(labels).unique()
    if wanted.inferred_type == "boolean" != held.inferred_type:
        raise ValueError("withdraw takes index labels, not a mask. Pass X.index[mask].")
    is_gone = held.isin(wanted)
    if unknown := wanted[~wanted.isin(held[is_gone])].tolist():
        raise ValueError(
            f"The model holds no sale labelled {unknown[:5]}, so nothing was "
            "withdrawn. sales() lists those that it holds."
        )
    found = pd.DataFrame({"label": held[is_gone], "sale": rows.sale[is_gone]})
    found = found.drop_duplicates()["label"]
    if shared := found[found.duplicated()].unique().tolist():
        raise ValueError(
            f"Several sales are labelled {shared[:5]}, so nothing was withdrawn. Give "
            "each sale an index label of its own, in fit and in update."
        )
    if not is_gone.any():
        return appraiser
    return _settled(_without_rows(appraiser, reader, is_gone, n_neighbors), None)[0]


def _without_rows(
    appraiser: Appraiser, reader: HomeReader, is_gone: np.ndarray, n_neighbors: int
) -> Appraiser:
    """Return an appraiser without those rows, for `_settled` to finish."""
    store = appraiser.store
    if not is_gone.any():
        return appraiser
    n_rows = np.bincount(store.rows.sale)
    n_left = np.bincount(store.rows.sale, ~is_gone)
    learned = np.flatnonzero((n_left == 0) & (store.std == 0))
    if len(learned) == np.count_nonzero(store.std == 0):
        raise ValueError("That would remove or replace every sale of the fit. Refit.")
    withdrawn = appraiser.withdrawn
    if learned.size and store.cells is not None:
        withdrawn = _with_debts(appraiser, reader, learned, n_neighbors)
    store = replace(
        store,
        rows=store.rows.take(~is_gone),
        sites=replace(store.sites, weight=store.sites.weight * n_left / n_rows),
    )
    return replace(
        appraiser, store=store.take(np.flatnonzero(n_left)), withdrawn=withdrawn
    )


def _with_debts(
    appraiser: Appraiser, reader: HomeReader, sales: np.ndarray, n_neighbors: int
) -> Withdrawn:
    """Add what the base has learned from those training sales to `withdrawn`."""
    found = sale_errors(appraiser, reader, sales, n_neighbors)
    each = OwnSales(np.arange(len(sales)), sales)
    learned = learned_errors(appraiser, each, found.error, len(sales))
    amounts = found.of_base + learned / (1 - appraiser.process_share)
    amounts = pd.Series(amounts).groupby(appraiser.store.home_key[sales]).mean()
    if (old := appraiser.withdrawn) is not None:
        amounts = amounts.add(pd.Series(old.amount, old.home_key), fill_value=0)
    return Withdrawn(amounts.index.to_numpy(), amounts.to_numpy())


def _new_sales(
    appraiser: Appraiser,
    reader: HomeReader,
    X: Any,
    homes: Homes,
    prices: np.ndarray,
    rows: SaleRows,
    is_new: np.ndarray,
    n_neighbors: int,
) -> SalesStore:
    """Return the distinct new sales, with their errors under the training trend."""
    roles, chosen = appraiser.ensemble.roles, np.flatnonzero(is_new)
    content = homes.values[chosen, : len(roles.names)]
    content = np.column_stack([content, rows.parcel[chosen]])
    distinct = distinct_rows(content, prices[chosen], np.ones(len(chosen)))
    first, rows = (
        chosen[distinct.first],
        replace(rows.take(chosen), sale=distinct.inverse),
    )
    cells = read_cells(reader, X, homes.values, roles.parcel).take(first)
    homes, prices = homes.take(first), prices[first]

    trained = _as_trained(appraiser)
    scale, market = trained.target_scale, trained.market
    estimate = trained.estimate_base(homes)
    appraisal = trained.appraisal(homes, estimate, trained.value(estimate, n_neighbors))
    days = appraisal.days  # As in `predict`, a missing date means the last one known.
    residual = scale.log(prices) - trained.log_values(appraisal.valuation, days)
    if (trend := appraiser.training_trend) is not None:
        residual += market.level(days) - market_level(trend, days)
    offset = np.zeros(len(prices)) + scale.class_offsets(homes)
    offset += homes.size_gain + homes.monotone_effect
    new = make_store(
        reader,
        roles,
        homes,
        estimate,
        offset,
        prices,
        market.sale_days(homes),
        rows,
        cells,
        has_process=appraiser.second_opinion is not None,
    )
    return replace(
        new,
        level_day=np.where(np.isnan(new.day), appraiser.market.last_day, days),
        trend_residual=residual.astype(np.float32),
        std=np.maximum(scale.std * appraisal.rough_std, 1e-9).astype(np.float32),
    )


def _with_features_of(
    new: SalesStore, old: SalesStore, replaced: np.ndarray
) -> SalesStore:
    """Give a corrected sale its features of before, which never saw its old price."""
    replaced = replaced[np.unique(old.key[replaced], return_index=True)[1]]
    found = pd.Index(old.key[replaced]).get_indexer(new.key)
    features = new.features.copy()
    features[found >= 0] = old.features[replaced[found[found >= 0]]]
    return replace(new, features=features)


def _as_trained(appraiser: Appraiser) -> Appraiser:
    """Return the comparables without the sales that are judged anew."""
    store = appraiser.store.take(np.flatnonzero(appraiser.store.std == 0))
    scale = _trained_scale(appraiser)
    return replace(
        appraiser, store=store, target_scale=scale, second_opinion=None, stretch=0.0
    )


def _settled(
    appraiser: Appraiser, new: SalesStore | None
) -> tuple[Appraiser, np.ndarray]:
    """Add the `new` sales, judge all that came after the fit, and mark the new kept."""
    store = appraiser.store if new is None else appraiser.store.extended(new)
    later = np.flatnonzero(store.std > 0)
    later = later[np.lexsort((store.price[later], store.key[later]))]
    weight, precision = store.sites.weight.copy(), store.precision.copy()
    scale = _trained_scale(appraiser)
    judged = against_market(store, later, scale, appraiser.training_trend)
    weight[later] = new_sale_weights(judged, scale.in_logs)
    precision[later] = weight[later] / store.std[later].astype(float) ** 2
    store = replace(
        store, sites=replace(store.sites, weight=weight), precision=precision
    )
    store = store.take(
        np.append(np.flatnonzero(store.std == 0), later[weight[later] > 0])
    )
    is_kept = weight[len(appraiser.store) :] > 0
    return appraiser.with_sales(store, _trend(appraiser, store)), is_kept


def _trained_scale(appraiser: Appraiser) -> TargetScale:
    trend = _trend(appraiser, appraiser.store, appraiser.store.std == 0)
    return replace(appraiser.target_scale, trend=trend)


def _trend(
    appraiser: Appraiser, store: SalesStore, counts: np.ndarray | bool = True
) -> Trend | None:
    """Return the trend as the sales that `counts` marks have moved it."""
    if (trend := appraiser.training_trend) is None:
        return None
    scale = appraiser.target_scale
    unit = 1.0 if scale.in_logs else abs(scale.mean)
    return updated_trend(
        trend, store.day, store.trend_residual, store.precision * counts, unit
    )
