"""The time-dummy hedonic index.

    log(price) = level[period] + features @ slopes + error

The slopes are estimated from differences between homes sold at about the same time, and
the levels by Huber's robust regression.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from skhouse._core import (
    PreparationOptions,
    describe_qualities,
    encode_sales,
    within_period_slopes,
)
from skhouse._tables import months_of, plausible_sales, take_rows, warn_of_left_out
from skhouse._utils import NestedDefaultsMixin
from skhouse.index._docstrings import document_index
from skhouse.index._levels import Design, Observations, estimate_levels, outlier_weights
from skhouse.index._price_index import PriceIndex, Table
from skhouse.preprocessing import TableEncoder, fit_scaling, scale

_ENCODER_SALES = 200_000  # Enough to learn what places and categories are worth.


@document_index
class HedonicIndex(NestedDefaultsMixin, PriceIndex):
    """The price of like homes over time, from a regression with a level per period.

    Every column describes the home, but for those that move with the market.
    Sales far from the fit count less,
    and those more than five standard deviations from it not at all.

    Parameters
    ----------
    {index}
    encoder : TableEncoder, default=None
        How to read the table; None is ``TableEncoder()``.

    Attributes
    ----------
    {index_fitted}

    Examples
    --------
    >>> from skhouse.datasets import make_sales
    >>> X, y = make_sales(20_000, return_X_y=True, growth=0.1, cycle=0, random_state=0)
    >>> index = HedonicIndex(freq="Y").fit(X, y)
    >>> round(index.index_["2016"] / index.index_["2015"], 1).item()
    1.1
    """

    _parameter_constraints: dict = {
        **PriceIndex._parameter_constraints,
        "encoder": [TableEncoder, None],
    }
    _nested_defaults = {"encoder": TableEncoder}

    def __init__(
        self,
        date: str | int = "auto",
        *,
        freq: str = "M",
        by: str | int | None = None,
        smooth: bool = False,
        base: Any = None,
        encoder: TableEncoder | None = None,
    ) -> None:
        self.date = date
        self.freq = freq
        self.by = by
        self.smooth = smooth
        self.base = base
        self.encoder = encoder

    def _encoder(self) -> TableEncoder:
        return TableEncoder() if self.encoder is None else clone(self.encoder)

    def _observe(self, table: Table) -> Observations:
        sales = np.flatnonzero(table.dated)
        days, log_price = table.days[sales], np.log(table.prices[sales])
        features, plausible = self._describe_homes(table)
        warn_of_left_out(np.count_nonzero(~plausible), len(sales))
        design = Design(self._period_of(days), None, self._n_periods_)
        month = months_of(days)
        month -= month.min()

        def quality_adjusted(weight: np.ndarray) -> np.ndarray:
            slopes = within_period_slopes(month, features, log_price, weight + 1e-12)
            y = log_price - features @ slopes
            return y - np.average(y, weights=weight)

        weight = outlier_weights(design, quality_adjusted, plausible.astype(float))
        y = quality_adjusted(weight)
        estimate = estimate_levels(design, y, weight, robust=True, smooth=self.smooth)
        return Observations(design, y, sales[None], estimate)

    def _describe_homes(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        """Return the dated sales' scaled qualities, and which prices are plausible."""
        X, prices, names = table.X, table.prices, list(table.columns)
        # A hash picks the same sales in any row order; the rest are out of sample.
        key = pd.util.hash_array(table.days + np.log(prices))
        most = min(_ENCODER_SALES, table.dated.sum()) - 1
        in_sample = table.dated & (key <= np.partition(key[table.dated], most)[most])
        options = PreparationOptions(self._encoder(), date=names.index(self.date_))
        encoded = encode_sales(X, names, prices, in_sample, options)
        sales, is_quality, *_ = describe_qualities(X, prices, in_sample, encoded)

        sample = sales.homes.features[:, is_quality]
        features = np.empty((len(key), sample.shape[1]))
        values = np.empty((len(key), len(names)))
        features[in_sample] = sample[sales.sale[in_sample]]
        values[in_sample] = sales.homes.values[sales.sale[in_sample], : len(names)]
        rest = np.flatnonzero(table.dated & ~in_sample)
        for homes in sales.reader.read(take_rows(X, rest)):
            block, rest = np.split(rest, [len(homes.features)])
            features[block] = homes.features[:, is_quality]
            values[block] = homes.values[:, : len(names)]
        plausible = plausible_sales(prices[table.dated], values[table.dated])
        return scale(fit_scaling(sample), features[table.dated]), plausible
