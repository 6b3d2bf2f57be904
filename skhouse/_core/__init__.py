"""What the regressors, indices and wrappers share: prepared sales and the trend."""

from skhouse._core._continuation import continue_market
from skhouse._core._docstrings import document_regressor
from skhouse._core._early_stopping import EarlyStopping
from skhouse._core._encoding import (
    PreparationOptions,
    encode_sales,
    plausible_price_weights,
)
from skhouse._core._geometry import (
    MAX_DEGREES,
    cartesian_to_degrees,
    degrees_to_cartesian,
    degrees_to_plane,
)
from skhouse._core._gradient import DifferentiableRegressor, InputGradient
from skhouse._core._preparation import Sales, prepare_sales
from skhouse._core._qualities import describe_qualities
from skhouse._core._reader import HomeReader, Homes
from skhouse._core._regressor import (
    BaseHouseRegressor,
    BaseSalesRegressor,
    PriceRegressorMixin,
    read_homes,
)
from skhouse._core._robust import MAD_TO_STD
from skhouse._core._smoothing import NormalEquations, Smoothed, smooth_levels
from skhouse._core._target import TargetScale
from skhouse._core._trend import (
    DAMPING,
    DAYS_PER_MONTH,
    ENOUGH_SALES,
    Trend,
    clip_to_period,
    continued_trend,
    level_when_sold,
    market_level,
    training_period,
    within_period_slopes,
    without_stray_dates,
)

__all__ = [
    "DAMPING",
    "DAYS_PER_MONTH",
    "ENOUGH_SALES",
    "MAD_TO_STD",
    "MAX_DEGREES",
    "BaseHouseRegressor",
    "BaseSalesRegressor",
    "DifferentiableRegressor",
    "EarlyStopping",
    "HomeReader",
    "Homes",
    "InputGradient",
    "NormalEquations",
    "PreparationOptions",
    "PriceRegressorMixin",
    "Sales",
    "Smoothed",
    "TargetScale",
    "Trend",
    "cartesian_to_degrees",
    "clip_to_period",
    "continue_market",
    "continued_trend",
    "degrees_to_cartesian",
    "degrees_to_plane",
    "describe_qualities",
    "document_regressor",
    "encode_sales",
    "level_when_sold",
    "market_level",
    "plausible_price_weights",
    "prepare_sales",
    "read_homes",
    "smooth_levels",
    "training_period",
    "within_period_slopes",
    "without_stray_dates",
]
