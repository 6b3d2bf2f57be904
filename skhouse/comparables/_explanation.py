"""List the comparable sales that a value is the weighted sum of."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from skhouse.comparables._appraiser import Appraisal, Appraiser
from skhouse.comparables._labels import as_objects
from skhouse.comparables._valuing import ValuedBlock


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


def comparables_frame(block: ValuedBlock, n: int | None) -> pd.DataFrame:
    """Return the `n` heaviest sales of each home, then one row for all the rest."""
    appraiser, appraisal = block.appraiser, block.appraisal()
    scale, sales = (
        appraiser.target_scale,
        _describe_sales(appraiser, appraisal, block.ids),
    )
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
    return frame.set_axis(block.labels.repeat(kept.sum(axis=1)))


def _describe_sales(
    appraiser: Appraiser, appraisal: Appraisal, ids: np.ndarray
) -> _Comparables:
    store, market = appraiser.store, appraiser.market
    valuation, sales = appraisal.valuation, appraisal.valuation.sales
    level = market.level(appraisal.days)[:, None]
    return _Comparables(
        label=appraiser.index.labels(sales, ids[:, None]),
        price=store.price[sales],
        day=store.day[sales],
        distance=appraiser.map_distances(appraisal.estimate.sites, sales),
        time_adjustment=level - market.level(store.level_day[sales]),
        feature_adjustment=appraiser.target_scale.std * valuation.differences,
        weight=valuation.weights,
        filled=valuation.filled,
    )
