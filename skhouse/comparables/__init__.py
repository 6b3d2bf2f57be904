"""Valuation from comparable sales."""

from skhouse.comparables._regressor import ComparablesRegressor
from skhouse.comparables._requests import to_json

__all__ = ["ComparablesRegressor", "to_json"]
