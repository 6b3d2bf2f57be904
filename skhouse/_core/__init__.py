"""What the regressors, indices and wrappers share: prepared sales and the trend."""

from skhouse._core._regressor import (
    BaseHouseRegressor,
    Homes,
    PriceRegressorMixin,
    Sales,
)
from skhouse._core._trend import (
    DAMPING,
    DAYS_PER_MONTH,
    Evidence,
    Smoothed,
    Trend,
    held_within,
    level_when_sold,
    market_level,
    quality_slopes,
    recent_growth,
    smooth_levels,
    without_stray_dates,
)

__all__ = [
    "DAMPING",
    "DAYS_PER_MONTH",
    "BaseHouseRegressor",
    "Evidence",
    "Homes",
    "PriceRegressorMixin",
    "Sales",
    "Smoothed",
    "Trend",
    "held_within",
    "level_when_sold",
    "market_level",
    "quality_slopes",
    "recent_growth",
    "smooth_levels",
    "without_stray_dates",
]
