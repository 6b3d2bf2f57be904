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
    HomeReader,
    PreparationOptions,
    encode_sales,
    within_period_slopes,
)
from skhouse._tables import (
    months_of,
    names_money,
    plausible_sales,
    take_rows,
    with_column,
)
from skhouse.index._docstrings import document_index
from skhouse.index._levels import Design, Observations, estimate_levels, outlier_weights
from skhouse.index._price_index import PriceIndex, Table
from skhouse.preprocessing import TableEncoder, fit_scaling, scale

_ENCODER_SALES = 200_000  # Enough to learn what places and categories are worth.
_MAX_TIME_CORRELATION = 0.99
_CHECKED_SALES = 200


@document_index
class HedonicIndex(PriceIndex):
    """The price of like homes over time, from a regression with a level per period.

    Every column but the date describes the home. Sales far from the fit count less,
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
        features = self._features(table)
        design = Design(self._period_of(days), None, self._n_periods_)
        month = months_of(days)
        month -= month.min()

        def quality_adjusted(weight: np.ndarray) -> np.ndarray:
            slopes = within_period_slopes(month, features, log_price, weight + 1e-12)
            y = log_price - features @ slopes
            return y - np.average(y, weights=weight)

        plausible = plausible_sales(table.prices[sales])
        weight = outlier_weights(design, quality_adjusted, plausible.astype(float))
        y = quality_adjusted(weight)
        estimate = estimate_levels(design, y, weight, robust=True, smooth=self.smooth)
        return Observations(design, y, sales[None], estimate)

    def _features(self, table: Table) -> np.ndarray:
        """Return the scaled features of the dated sales."""
        encoder = self._encoder()
        position = list(table.columns).index(self.date_)
        X = with_column(table.X, position, table.days)
        encoder.kinds = (encoder.kinds or {}) | {position: "number"}
        # A hash picks the same sales in any row order; the rest are out of sample.
        key = pd.util.hash_array(table.days + np.log(table.prices))
        most = min(_ENCODER_SALES, table.dated.sum()) - 1
        in_sample = table.dated & (key <= np.partition(key[table.dated], most)[most])
        options = PreparationOptions(encoder, date=None)
        sales = encode_sales(X, list(table.columns), table.prices, in_sample, options)
        _refuse_the_price(sales.reader, sales.homes.values, table.prices[sales.row])
        sample = sales.homes.features
        features = np.empty((len(key), sample.shape[1]))
        features[in_sample] = sample[sales.sale[in_sample]]
        rest = np.flatnonzero(table.dated & ~in_sample)
        for homes in sales.reader.read(take_rows(X, rest)):
            block, rest = np.split(rest, [len(homes.features)])
            features[block] = homes.features
        # The date, and any column that only restates it, would take the trend away.
        time = table.days[sales.row]
        time, centred = time - time.mean(), sample - sample.mean(axis=0)
        sizes = np.linalg.norm(time) * np.linalg.norm(centred, axis=0)
        kept = np.abs(time @ centred) <= _MAX_TIME_CORRELATION * sizes
        return scale(fit_scaling(sample[:, kept]), features[np.ix_(table.dated, kept)])


def _refuse_the_price(
    reader: HomeReader, values: np.ndarray, prices: np.ndarray
) -> None:
    """Raise if a column, or the product of two, is the price in most sales.

    A price per square foot would explain every rise, and leave the index flat.
    """
    rows = slice(None, None, -(-len(prices) // _CHECKED_SALES))
    log_price = np.log(prices[rows])
    if len(log_price) < 10 or np.median(abs(log_price - np.median(log_price))) < 0.05:
        return  # Any column could match so few prices, or such like ones.
    names, kinds = zip(*reader.column_kinds.items(), strict=True)
    numbers = [place for place, kind in enumerate(kinds) if kind == "number"]
    labels = [f"{names[place]!r}" for place in numbers]
    given = values[rows][:, numbers]
    logs = np.log(np.where(given > 0, given, 1e-300))
    for first, place in enumerate(numbers):
        gaps = (log_price - logs[:, first])[:, None] - np.insert(logs, 0, 0, axis=1)
        if names_money(names[place]):  # It may be in thousands, or per other area.
            gaps -= np.median(gaps, axis=0)
        if (matches := np.median(abs(gaps), axis=0) < 0.005).any():
            times = f" times {labels[matches.argmax() - 1]}" if not matches[0] else ""
            raise ValueError(
                f"Column {labels[first]}{times} is the price itself, which would "
                "explain every rise and leave the index flat. Drop the column that "
                "was computed from the price."
            )
