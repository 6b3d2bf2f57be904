"""Lay a valuation out as a valuer's grid of comparable sales."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from skhouse.comparables._book import as_objects


class Evidence(NamedTuple):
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
    homes: pd.Index, value: np.ndarray, evidence: Evidence, n: int | None, in_logs: bool
) -> pd.DataFrame:
    """Return the `n` heaviest sales of each home, then one row for all the rest."""
    order = np.argsort(
        np.where(evidence.filled, -evidence.weight, 1), axis=1, kind="stable"
    )
    ranked = Evidence(*(np.take_along_axis(part, order, axis=1) for part in evidence))
    counts = ranked.weight > 0
    shown = counts if n is None else ranked.filled & (np.arange(order.shape[1]) < n)
    adjusted = np.log(ranked.price) if in_logs else ranked.price
    adjusted = adjusted + ranked.time_adjustment + ranked.feature_adjustment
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
            "adjusted_price": np.exp(adjusted) if in_logs else adjusted,
            "weight": column(ranked.weight, rest_weight),
        }
    )
    return frame.set_axis(homes.repeat(kept.sum(axis=1)))
