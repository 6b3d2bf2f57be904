"""The result of `explain`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Explanation:
    """Homes' values, each split into a base and one effect per column.

    `explain` makes it, so that ``value == base + effects.sum(axis=1)``.

    Attributes
    ----------
    base : float
        The mean value of the homes that these were set against.
    effects : DataFrame of shape (n_homes, n_effects)
        What each column adds to each home's value, in the unit of the prices. The
        coordinates share the column `location`.
    value : Series of shape (n_homes,)
        The model's predictions.
    homes : DataFrame of shape (n_homes, n_effects)
        The cell behind each effect. `location` holds both coordinates, as text.
    """

    base: float
    effects: pd.DataFrame
    value: pd.Series
    homes: pd.DataFrame

    def to_shap(self) -> Any:
        """Return the same numbers as a `shap.Explanation`, for shap's plots."""
        try:
            import shap
        except ImportError as error:
            raise ImportError("to_shap needs shap: pip install shap") from error
        cells = self.homes.astype(object)
        return shap.Explanation(
            self.effects.to_numpy(copy=True),
            base_values=np.full(len(self.value), self.base),
            data=cells.where(cells.notna(), np.nan).to_numpy(),
            feature_names=list(map(str, self.effects.columns)),
        )
