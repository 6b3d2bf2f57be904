"""Error measures, ratio studies and scorers."""

from skhouse.metrics._groups import OVERALL as OVERALL
from skhouse.metrics._groups import group_rows as group_rows
from skhouse.metrics._groups import group_table as group_table
from skhouse.metrics._intervals import STATISTICS as STATISTICS
from skhouse.metrics._intervals import statistics as statistics
from skhouse.metrics._measures import (
    coefficient_of_dispersion,
    forecast_standard_deviation,
    median_absolute_percentage_error,
    median_ratio,
    modified_kakwani_index,
    price_related_bias,
    price_related_differential,
    share_within,
    vertical_equity_indicator,
    weighted_mean_ratio,
)
from skhouse.metrics._ratios import Ratios as Ratios
from skhouse.metrics._scorers import get_scorer, get_scorer_names
from skhouse.metrics._study import ratio_study, value_bands

# The other names above serve the rest of the package, and are not public.
__all__ = [
    "coefficient_of_dispersion",
    "forecast_standard_deviation",
    "get_scorer",
    "get_scorer_names",
    "median_absolute_percentage_error",
    "median_ratio",
    "modified_kakwani_index",
    "price_related_bias",
    "price_related_differential",
    "ratio_study",
    "share_within",
    "value_bands",
    "vertical_equity_indicator",
    "weighted_mean_ratio",
]
