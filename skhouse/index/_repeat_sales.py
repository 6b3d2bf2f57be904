"""The repeat-sales index of Bailey, Muth and Nourse (1963), and its weighted forms.

log(later price / earlier price) = level[later period] - level[earlier period] + error
"""

from numbers import Integral
from typing import Any

import numpy as np

from skhouse._tables import pick, read_codes
from skhouse._utils import StrOptions
from skhouse.index._docstrings import document_index
from skhouse.index._levels import (
    Design,
    Estimate,
    Observations,
    UnsmoothedFit,
    estimate_levels,
    outlier_weights,
    sandwich,
)
from skhouse.index._price_index import PriceIndex, Table


@document_index
class RepeatSalesIndex(PriceIndex):
    """The price of the same homes over time, from each parcel's consecutive sales.

    A home sold once, and two sales within one period, say nothing and are left out.

    Parameters
    ----------
    parcel : str or int, default="parcel"
        The column that identifies a home. A missing value pairs with nothing.
    {index}
    weights : {"robust", "case-shiller", "equal"}, default="robust"
        "robust" counts a pair less the further it lies from the market, and past five
        standard deviations not at all. "case-shiller" counts it less the longer the
        home was held. "equal" is ordinary least squares.

    Attributes
    ----------
    n_pairs_ : int
        The pairs of sales that span two periods.
    {index_fitted}

    Examples
    --------
    >>> import pandas as pd
    >>> sales = pd.DataFrame({"parcel": list("aabb"), "year": [2020, 2021, 2021, 2022]})
    >>> index = RepeatSalesIndex(date="year", freq="Y")
    >>> index.fit(sales, [200, 220, 300, 360]).index_.round().tolist()
    [100.0, 110.0, 132.0]
    """

    _parameter_constraints: dict = {
        **PriceIndex._parameter_constraints,
        "parcel": [str, Integral],
        "weights": [StrOptions({"robust", "case-shiller", "equal"})],
    }

    def __init__(
        self,
        parcel: str | int = "parcel",
        *,
        date: str | int = "auto",
        freq: str = "M",
        by: str | int | None = None,
        weights: str = "robust",
        smooth: bool = False,
        base: Any = None,
    ) -> None:
        self.parcel = parcel
        self.date = date
        self.freq = freq
        self.by = by
        self.weights = weights
        self.smooth = smooth
        self.base = base

    def _is_robust(self) -> bool:
        return self.weights == "robust"

    def _observe(self, table: Table) -> Observations:
        pairs, design = self._pair(table)
        self.n_pairs_ = pairs.shape[1]
        y = np.log(table.prices[pairs[1]] / table.prices[pairs[0]])
        weight = np.ones(len(y))
        if self.weights == "robust":
            weight = outlier_weights(design, lambda _: y, weight)
        elif self.weights == "case-shiller":
            weight = _holding_weights(design, y)
        estimate = estimate_levels(
            design, y, weight, robust=self._is_robust(), smooth=self.smooth
        )
        chained = np.flatnonzero(pairs[1, :-1] == pairs[0, 1:])
        return Observations(
            design, y, pairs, _with_shared_sales(design, y, estimate, chained)
        )

    def _pair(self, table: Table) -> tuple[np.ndarray, Design]:
        """Return the rows of each pair's earlier and later sale, and their periods."""
        name, cells = pick(table.columns, self.parcel, "parcel")
        parcel = np.where(table.dated, read_codes(name, cells)[0], -1)
        resold = np.bincount(parcel + 1) > 1
        resold[0] = False
        rows = np.flatnonzero(resold[parcel + 1])
        # No date is 2**21 days from 1970. Ties go by price, not by row order.
        key = parcel[rows] * 2**22 + table.days[rows].astype(np.int64)
        rows = rows[np.argsort(key + 1j * table.prices[rows])]
        period = self._period_of(table.days[rows])
        firsts = np.flatnonzero((np.diff(parcel[rows]) == 0) & (np.diff(period) > 0))
        if not firsts.size:
            raise ValueError(
                f"No home in column {name!r} was sold in two different periods, so "
                "there are no repeat sales. Use HedonicIndex."
            )
        design = Design(period[firsts + 1], period[firsts], self._n_periods_)
        return rows[np.array([firsts, firsts + 1])], design


def _holding_weights(design: Design, y: np.ndarray) -> np.ndarray:
    """Return one over the variance, as a line in the holding time that never falls."""
    assert design.earlier is not None
    equal = np.ones(len(y))
    levels = UnsmoothedFit(design, equal > 0).solve(y, equal).levels
    squares, held = (y - design.apply(levels)) ** 2, design.period - design.earlier
    if np.ptp(held) == 0 or squares.max() < 1e-20:
        return equal
    slope, intercept = np.polyfit(held, squares, 1)
    # Flips make short holdings the noisiest; a falling line could pass below zero.
    return equal if slope <= 0 else 1 / (max(intercept, 0) / slope + held)


def _with_shared_sales(
    design: Design, y: np.ndarray, estimate: Estimate, chained: np.ndarray
) -> Estimate:
    """Allow for the pairs whose later sale is the earlier sale of the next.

    That sale's error enters both, so the usual standard errors are too small.
    """
    assert design.earlier is not None
    root = np.sqrt(estimate.weight)
    residual = root * (y - design.apply(estimate.levels))
    size = np.sum(residual[chained] ** 2 + residual[chained + 1] ** 2) / 2
    if size == 0:
        return estimate
    correlation = np.clip(residual[chained] @ residual[chained + 1] / size, -0.5, 0)
    strength = correlation * root[chained] * root[chained + 1]
    n = design.n_periods
    start, middle = design.earlier[chained], design.period[chained]
    end = design.period[chained + 1]
    cells = [middle * n + end, middle * n + middle, start * n + end, start * n + middle]
    signed = np.outer([1, -1, -1, 1], strength).ravel()
    shared = np.bincount(np.concatenate(cells), signed, n * n).reshape(n, n)
    covariance = estimate.covariance
    return estimate._replace(
        covariance=covariance + sandwich(covariance, shared + shared.T)
    )
