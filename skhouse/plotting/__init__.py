"""Figures, as Display classes in scikit-learn's manner. They need the `plot` extra."""

from skhouse.plotting._comparables import ComparablesDisplay
from skhouse.plotting._curves import CurveDisplay
from skhouse.plotting._explanation import ExplanationDisplay
from skhouse.plotting._features import FeatureDisplay
from skhouse.plotting._generalized_weights import GeneralizedWeightsDisplay
from skhouse.plotting._index import IndexDisplay
from skhouse.plotting._intervals import IntervalDisplay
from skhouse.plotting._labels import format_money
from skhouse.plotting._network import NetworkDisplay
from skhouse.plotting._valuation import ValuationDisplay

__all__ = [
    "ComparablesDisplay",
    "CurveDisplay",
    "ExplanationDisplay",
    "FeatureDisplay",
    "GeneralizedWeightsDisplay",
    "IndexDisplay",
    "IntervalDisplay",
    "NetworkDisplay",
    "ValuationDisplay",
    "format_money",
]
