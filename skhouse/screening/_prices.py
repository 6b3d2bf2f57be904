"""Read prices of which some are missing."""

from typing import Any

import numpy as np
import pandas as pd

from skhouse.preprocessing._prices import check_prices


def read_prices(y: Any, n_rows: int) -> np.ndarray:
    """Return the prices as floats of shape (n_rows,), NaN where there is none."""
    if y is None:
        return check_prices(y, n_rows)
    cells = np.asarray(y)
    missing = pd.isna(cells)
    prices = check_prices(np.where(missing, 0, cells), n_rows)
    return np.where(missing.ravel(), np.nan, prices)
