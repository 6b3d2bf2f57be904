"""Explain what a fitted model has learned."""

from skhouse.inspection._generalized_weights import generalized_weights

__all__ = ["generalized_weights"]
