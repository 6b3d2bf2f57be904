"""What differs between pandas 2 and 3."""

from typing import Any

import numpy as np
import pandas as pd


def text_array(values: Any) -> Any:
    """Return strings and gaps in pandas' default type for text, with NaN for a gap.

    In pandas 2, the type "str" would turn a gap into the text "None".
    """
    cells = np.asarray(values, dtype=object)
    text = pd.Series(cells, dtype=object).astype("str").array
    text[pd.isna(cells)] = np.nan
    return text
