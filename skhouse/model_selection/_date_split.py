"""Train on the past and test on what follows."""

from collections.abc import Iterator
from datetime import timedelta
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from skhouse._core import without_stray_dates
from skhouse._tables import hints_of, read_column, require_date, table_columns
from skhouse._utils import (
    COUNT,
    FRACTION,
    NOT_NEGATIVE,
    SavedFormatMixin,
    validate_params,
)
from skhouse.model_selection._folds import usable_rows


class SaleDateSplit(SavedFormatMixin, BaseCrossValidator):
    """Test on consecutive periods, each time training on all the sales before.

    The rows may be in any order, and no day is on both sides. A sale whose date is
    missing, or years away from all the others, is in no fold; a warning counts them.

    Parameters
    ----------
    n_splits : int, default=5
        The number of test periods.
    date : str or int, default="auto"
        The sale date's column. "auto" takes the only date column, or the one plainly
        named as the sale's.
    test_size : float, default=None
        The share of the sales in each period, as nearly as whole days allow; by
        default ``1 / (n_splits + 1)``. The last period ends with the last sale.
    gap : int or timedelta, default=0
        Days before each period whose sales are not trained on, such as the time that a
        sale takes to reach the records.
    dayfirst : bool, default=None
        Settles a column of text in which every date reads both ways, as 03/04/2020
        does. By default such a column raises an error.
    yearfirst : bool, default=None
        Settles a column in which the year may be at either end, as in 21.02.08.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"sold": ["2024-03-01", "2024-01-01", "2024-02-01"]})
    >>> for train, test in SaleDateSplit(2).split(X):
    ...     print(train, test)
    [1] [2]
    [1 2] [0]
    """

    @validate_params(
        {
            "n_splits": [COUNT],
            "date": [str, Integral],
            "test_size": [FRACTION, None],
            "gap": [NOT_NEGATIVE, timedelta],
            "dayfirst": ["boolean", None],
            "yearfirst": ["boolean", None],
        },
        prefer_skip_nested_validation=True,
    )
    def __init__(
        self,
        n_splits: int = 5,
        *,
        date: str | int = "auto",
        test_size: float | None = None,
        gap: float | timedelta = 0,
        dayfirst: bool | None = None,
        yearfirst: bool | None = None,
    ) -> None:
        self.n_splits = n_splits
        self.date = date
        self.test_size = test_size
        self.gap = gap
        self.dayfirst = dayfirst
        self.yearfirst = yearfirst
        if test_size is not None and n_splits * test_size >= 1:
            raise ValueError(
                f"{n_splits} periods of test_size={test_size} leave no sales to train "
                "the first on. Lower one of the two."
            )
        if self._gap_days() < 0:
            raise ValueError(f"gap must not be negative, but is {gap}.")

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds."""
        return self.n_splits

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the positions of the training and test rows, earliest period first."""
        columns = table_columns(X)
        schema = require_date(columns, self.date, hints_of(self), "SaleDateSplit({})")
        days = without_stray_dates(read_column(schema, columns[schema["name"]]))
        rows = usable_rows(~np.isnan(days), "a plausible date")
        days = days[rows]
        starts = self._period_starts(days)
        if days.min() >= starts[0] - self._gap_days():
            raise ValueError(
                f"A gap of {self._gap_days():g} days leaves nothing to train on: the "
                f"first test period starts {starts[0] - days.min():g} days after the "
                "first sale."
            )
        for start, end in zip(starts, [*starts[1:], np.inf], strict=True):
            is_earlier = days < start - self._gap_days()
            # On masks with no pattern, `compress` is several times quicker than [].
            yield (
                rows.compress(is_earlier),
                rows.compress((days >= start) & (days < end)),
            )

    def _gap_days(self) -> float:
        return self.gap / timedelta(1) if isinstance(self.gap, timedelta) else self.gap

    def _period_starts(self, days: np.ndarray) -> np.ndarray:
        distinct, counts = np.unique(days, return_counts=True)
        if len(distinct) <= self.n_splits:
            raise ValueError(
                f"{self.n_splits} splits need {self.n_splits + 1} different sale "
                f"dates, but X has {len(distinct)}."
            )
        steps = np.arange(self.n_splits)
        share = self.test_size or 1 / (self.n_splits + 1)
        sold_before = len(days) * (1 - share * (self.n_splits - steps))
        nearest = np.searchsorted(counts.cumsum() - counts / 2, sold_before)
        # A busy day may span several periods: each, and the training, needs its own.
        spare = (nearest - steps).clip(1, len(distinct) - self.n_splits)
        return distinct[np.maximum.accumulate(spare) + steps]
