"""Know a sale again, in a table with other labels or another order."""

from typing import Any

import numpy as np
import pandas as pd

from skhouse._tables import content_keys, split_columns

_DROPPED_BITS = np.uint64(11)  # A float holds the other 53 bits of a hash exactly.


def sale_hashes(X: Any, prices: np.ndarray) -> np.ndarray:
    """Return a hash of each row's cells and price."""
    columns = [prices]
    for cells in split_columns(X):
        if cells.codes is None:
            columns.append(cells.values.astype(float))
        else:
            hashes = pd.util.hash_array(np.array(cells.values, dtype=object))
            columns.append(cells.per_row(hashes >> _DROPPED_BITS))
    return content_keys(np.array(columns).T)
