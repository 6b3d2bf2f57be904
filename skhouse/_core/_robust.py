"""Robust statistics."""

MAD_TO_STD = 1.4826  # A normal variable's standard deviation over its median error.
