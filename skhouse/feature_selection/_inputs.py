"""The input that every score function takes."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_array

from skhouse._tables import check_prices


def check_numbers(X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the features and the target as finite floats, of two rows or more."""
    X = check_array(X, dtype=np.float64, ensure_min_samples=2, input_name="X")
    return X, check_prices(y, len(X))
