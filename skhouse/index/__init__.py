"""Build house price indices, restate prices with them, and forecast them."""

from skhouse.index._backtest import backtest
from skhouse.index._forecaster import IndexForecaster
from skhouse.index._hedonic import HedonicIndex
from skhouse.index._repeat_sales import RepeatSalesIndex
from skhouse.index._time_adjusted import TimeAdjustedRegressor

__all__ = [
    "HedonicIndex",
    "IndexForecaster",
    "RepeatSalesIndex",
    "TimeAdjustedRegressor",
    "backtest",
]
