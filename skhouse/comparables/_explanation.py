"""Lay a valuation out as a valuer's grid of comparable sales."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from skhouse.comparables._appraiser import Appraisal, Appraiser
from skhouse.comparables._labels import as_objects, is_same_row
from skhouse.comparables._sales_store import home_keys


class _Comparables(NamedTuple):
    """Per home and comparable. Amounts are on the fitted scale, as a rule log price."""

    label: np.ndarray
    price: np.ndarray
    day: np.ndarray
    distance: np.ndarray
    time_adjustment: np.ndarray
    feature_adjustment: np.ndarray
    weight: np.ndarray
    filled: np.ndarray


def comparables_frame(
    appraiser: Appraiser, appraisal: Appraisal, homes: pd.Index, n: int | None
) -> pd.DataFrame:
    """Return the `n` heaviest sales of each home, then one row for all the rest."""
    scale, sales = appraiser.target_scale, _describe_sales(appraiser, appraisal, homes)
    value = appraiser.log_values(appraisal.valuation, appraisal.days)
    order = np.argsort(np.where(sales.filled, -sales.weight, 1), axis=1, kind="stable")
    ranked = _Comparables(*(np.take_along_axis(part, order, axis=1) for part in sales))
    counts = ranked.weight > 0
    shown = counts if n is None else ranked.filled & (np.arange(order.shape[1]) < n)
    adjusted = (
        scale.log(ranked.price) + ranked.time_adjustment + ranked.feature_adjustment
    )
    rest_weight = 1 - (ranked.weight * shown).sum(axis=1)
    rest = (value - (ranked.weight * adjusted * shown).sum(axis=1)) / rest_weight

    kept = np.column_stack([shown, np.full(len(shown), True)])

    def column(of_sales: np.ndarray, of_rest: np.ndarray | float | None) -> np.ndarray:
        last = np.broadcast_to(np.array(of_rest), len(shown))
        return np.column_stack([of_sales, last])[kept]

    adjusted = column(adjusted, rest)
    labels = as_objects(ranked.label.ravel()).reshape(shown.shape)
    frame = pd.DataFrame(
        {
            "sale": column(labels, None),
            "count": column(
                np.ones(shown.shape, dtype=int), (counts & ~shown).sum(axis=1)
            ),
            "price": column(ranked.price, np.nan),
            "date": pd.to_datetime(column(ranked.day, np.nan), unit="D"),
            "distance": column(ranked.distance, np.nan),
            "time_adjustment": column(ranked.time_adjustment, np.nan),
            "feature_adjustment": column(ranked.feature_adjustment, np.nan),
            "adjusted_price": scale.exp(adjusted),
            "weight": column(ranked.weight, rest_weight),
        }
    )
    return frame.set_axis(homes.repeat(kept.sum(axis=1)))


def _describe_sales(
    appraiser: Appraiser, appraisal: Appraisal, labels: pd.Index
) -> _Comparables:
    store, market, roles = appraiser.store, appraiser.market, appraiser.ensemble.roles
    valuation, sales = appraisal.valuation, appraisal.valuation.sales
    keys = home_keys(roles, appraisal.homes)
    is_own = is_same_row(store.key[sales], store.label[sales], keys, labels.to_numpy())
    radius = appraisal.estimate.sites.location_radius[:, None]
    are_placed = radius + store.sites.location_radius[sales] == 0
    unit = np.nan if roles.projection is None else roles.projection.unit
    level = market.level(appraisal.days)[:, None]
    base_difference = valuation.base[:, None] - store.base[sales]
    return _Comparables(
        label=np.where(is_own, store.duplicate_label[sales], store.label[sales]),
        price=store.price[sales],
        day=store.day[sales],
        distance=np.where(are_placed, valuation.distances * unit, np.nan),
        time_adjustment=level - market.level(store.level_day[sales]),
        feature_adjustment=appraiser.target_scale.std * base_difference,
        weight=valuation.weights,
        filled=valuation.filled,
    )
