"""Robust statistics."""

MAD_TO_STD = 1.4826  # For a normal variable, its deviation over its median size.
