"""What the two macro models share: drivers as given, and a date that is not one."""

from typing import Any

import numpy as np

from skhouse._core import BaseHouseRegressor, Homes, Sales
from skhouse._utils import document
from skhouse.preprocessing import TableEncoder

MAX_ROWS = 10_000  # Past it, a fit learns from a sample.

document_macro = document(
    macro="""\
encoder : TableEncoder, "passthrough" or None, default=None
    How to read the table; None is ``TableEncoder()``. "passthrough" takes complete
    numbers only. The model scales its inputs either way, and never clips them.
log_target : bool or "auto", default=False
    Fit on the log of the index.
date : str, int or None, default=None
    A column of dates from which to learn and continue a trend. A date column is never
    a driver.
random_state : int, RandomState or None, default=None
    Fixes the result.
verbose : int, default=0
    Print the loss after each step."""
)


class MacroRegressor(BaseHouseRegressor):
    """A regressor of an index's level, which must be free to leave its past range."""

    def _scales_and_clips(self) -> bool:
        return False

    def _new_encoder(self, X: Any) -> TableEncoder | None:
        encoder = super()._new_encoder(X)
        # With no scaling to fill an array's gaps, the encoder has to.
        return TableEncoder() if encoder is None and self.encoder is None else encoder

    def _learn_sales(self, X: Any, prices: np.ndarray, weight: np.ndarray) -> Sales:
        sales = super()._learn_sales(X, prices, weight)
        self._is_driver_ = np.full(sales.homes.features.shape[1], True)
        if self.encoder_ is not None:
            kinds = list(self.encoder_.column_kinds_.values())
            for place, feature in enumerate(self.encoder_._features_):
                column = feature["column"]
                self._is_driver_[place] = column is None or kinds[column] != "date"
        if not self._is_driver_.any():
            raise ValueError(
                "X has no driver: dates and empty columns do not count. To forecast "
                "an index from its own past, use IndexForecaster."
            )
        return sales

    def _learn_scale(self, centre: np.ndarray, size: np.ndarray) -> None:
        varies = size > 1e-12 * np.abs(centre)
        self._centre_ = centre
        self._gain_ = np.divide(1, size, out=np.zeros_like(size), where=varies)

    def _drivers(self, homes: Homes) -> np.ndarray:
        return homes.features[:, self._is_driver_]

    def _scaled_drivers(self, homes: Homes) -> np.ndarray:
        return (self._drivers(homes) - self._centre_) * self._gain_


def at_most(sales: Sales, n_rows: int, rng: np.random.Generator) -> Sales:
    """Return the sales or, if they are more, a sample that stands for them all.

    This is priority sampling: a heavy row is sure to be kept, with its own weight.
    """
    if len(sales.weight) <= n_rows:
        return sales
    priority = sales.weight / (1 - rng.random(len(sales.weight)))
    order = np.argpartition(-priority, n_rows)
    rows = np.sort(order[:n_rows])
    weight = np.maximum(sales.weight[rows], priority[order[n_rows]])
    return Sales(sales.homes.take(rows), sales.target[rows], weight / weight.mean())
