"""Valuation from comparable sales."""

from skhouse.comparables._regressor import ComparablesRegressor

__all__ = ["ComparablesRegressor"]
