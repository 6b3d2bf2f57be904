"""Tell an owner how a home's value differs from that of the average home."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skhouse.inspection import explain
from skhouse.report._formats import round_parts

_MAX_REASONS = 6


class Reason(NamedTuple):
    name: str
    amount: float


class Reasons(NamedTuple):
    """Rounded amounts that add up to the rounded value."""

    base: float
    main: list[Reason]
    others: float
    own_sales: float  # What leaving them out does.


def find_reasons(
    model: Any, home: pd.DataFrame, against: pd.DataFrame, value: float, decimals: int
) -> Reasons:
    """Split `value`, which is an appraisal, among the columns of `home`.

    `explain` splits `predict`, which may use the home's own sales. An appraisal does
    not, and the difference gets a line of its own.
    """
    why = explain(model, home, against=against)
    effects = why.effects.iloc[0].sort_values(key=abs, ascending=False, kind="stable")
    main = effects[effects.abs() >= 10.0**-decimals].head(_MAX_REASONS)
    rest = [effects.iloc[len(main) :].sum(), value - why.value.iloc[0]]
    base, *amounts, others, own_sales = round_parts(
        np.array([why.base, *main, *rest]), value, decimals
    )
    return Reasons(base, list(map(Reason, main.index, amounts)), others, own_sales)
