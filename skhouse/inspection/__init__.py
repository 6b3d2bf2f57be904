"""Explain what a fitted model has learned."""

from skhouse.inspection._explain import explain
from skhouse.inspection._explanation import Explanation
from skhouse.inspection._generalized_weights import generalized_weights

__all__ = ["Explanation", "explain", "generalized_weights"]
