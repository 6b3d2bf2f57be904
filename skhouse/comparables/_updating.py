"""Add sales to a fitted model, without training."""

from dataclasses import replace

import numpy as np

from skhouse._core import Homes, market_level
from skhouse.comparables._appraiser import Appraiser
from skhouse.comparables._labels import SaleLabels
from skhouse.comparables._market import updated_trend
from skhouse.comparables._robust_weights import robust_weights
from skhouse.comparables._sales_store import make_store


def add_sales(
    appraiser: Appraiser,
    homes: Homes,
    prices: np.ndarray,
    labels: SaleLabels,
    n_neighbors: int,
) -> tuple[Appraiser, np.ndarray]:
    """Return an appraiser that also holds the sound ones among these, and mark them."""
    scale, market = appraiser.target_scale, appraiser.market
    appraisal = appraiser.appraise(homes, n_neighbors)
    days = appraisal.days  # As in `predict`, a missing date means the last one known.
    residual = scale.log(prices) - appraiser.log_values(appraisal.valuation, days)
    std = scale.std * appraisal.rough_std
    total_std = np.hypot(std, market.level_std(days, prices))
    weight = robust_weights(residual, total_std, scale.in_logs)

    roles, sale_days = appraiser.ensemble.roles, market.sale_days(homes)
    new = make_store(
        roles, homes, appraisal.estimate, prices, weight, sale_days, labels
    )
    new = replace(new, level_day=days)
    if (trend := appraiser.training_trend) is not None:
        new = replace(
            new,
            trend_residual=residual + market.level(days) - market_level(trend, days),
            precision=weight / np.maximum(std, 1e-9) ** 2,
        )
    store = appraiser.store.extended(new.take(weight > 0))
    if trend is not None:
        unit = 1.0 if scale.in_logs else abs(scale.mean)
        trend = updated_trend(
            trend, store.day, store.trend_residual, store.precision, unit
        )
    scale = replace(scale, trend=trend)
    return replace(appraiser, store=store, target_scale=scale), weight > 0
