"""What the two macro models share: drivers as given, and a date that is not one."""

import numpy as np

from skhouse._core import (
    BaseHouseRegressor,
    HomeReader,
    Homes,
    PreparationOptions,
    Sales,
    document_regressor,
)
from skhouse.preprocessing import TableEncoder

MAX_ROWS = 10_000  # Past it, a fit learns from a sample.

document_macro = document_regressor(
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
    Print the loss after each step.""",
    macro_fitted="""\
is_driver_ : ndarray of bool of shape (n_features,)
    Which of the encoded features the model takes: all but those of dates.""",
)


class MacroRegressor(BaseHouseRegressor):
    """A regressor of an index's level, which must be free to leave its past range."""

    def _preparation_options(self) -> PreparationOptions:
        # With no scaling to fill an array's gaps, an encoder has to.
        encoder = TableEncoder() if self.encoder is None else self.encoder
        return PreparationOptions(
            encoder, self.log_target, self.date, scales_and_clips=False, are_homes=False
        )

    def _find_drivers(self, reader: HomeReader) -> None:
        kinds = reader.column_kinds.values()
        dates = [j for j, kind in enumerate(kinds) if kind == "date"]
        self.is_driver_ = ~np.isin(reader.feature_columns, dates)
        if not self.is_driver_.any():
            raise ValueError(
                "X has no driver: dates and empty columns do not count. To forecast "
                "an index from its own past, use IndexForecaster."
            )

    def _learn_scale(self, centre: np.ndarray, size: np.ndarray) -> None:
        varies = size > 1e-12 * np.abs(centre)
        self._centre_ = centre
        self._gain_ = np.divide(1, size, out=np.zeros_like(size), where=varies)

    def _drivers(self, homes: Homes) -> np.ndarray:
        return homes.features[:, self.is_driver_]

    def _scaled_drivers(self, homes: Homes) -> np.ndarray:
        return (self._drivers(homes) - self._centre_) * self._gain_


def sample_sales(sales: Sales, n_rows: int, rng: np.random.Generator) -> Sales:
    """Return the sales or, if they are more, a sample that stands for them all.

    This is priority sampling: a heavy row is sure to be kept, with its own weight.
    The sample's `origin` is still that of all the sales.
    """
    if len(sales.weight) <= n_rows:
        return sales
    priority = sales.weight / (1 - rng.random(len(sales.weight)))
    order = np.argpartition(-priority, n_rows)
    rows = np.sort(order[:n_rows])
    weight = np.maximum(sales.weight[rows], priority[order[n_rows]])
    return sales._replace(
        homes=sales.homes.take(rows),
        target=sales.target[rows],
        weight=weight / weight.mean(),
    )
