"""Models that explain the level of a price index by its economic drivers."""

from skhouse.macro._dnn import MacroDNNRegressor
from skhouse.macro._svr import MacroSVRRegressor

__all__ = ["MacroDNNRegressor", "MacroSVRRegressor"]
