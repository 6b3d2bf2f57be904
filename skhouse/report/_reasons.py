"""Tell an owner how a home's value differs from that of the average home."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skhouse._tables import column_names
from skhouse.inspection import explain
from skhouse.report._formats import round_parts
from skhouse.report._subject import by_name, point_column, used_columns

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


class _Anonymous(NamedTuple):
    """Values homes on one date, and knows none of them by its label or parcel.

    `explain` values mixtures of two homes, and a mixture has no sales of its own.
    """

    model: Any
    labels: Any  # Of the columns, as the model takes them.
    day: Any

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        X = X.reindex(columns=column_names(self.model)).set_axis(self.labels, axis=1)
        homes = X.set_axis([""] * len(X))
        # With no label or parcel, no sale is a home's own; there are none to leave out.
        found = self.model.appraise(homes, as_of=self.day, own_sales=True)
        return found["value"].to_numpy()


def find_reasons(
    model: Any,
    home: pd.DataFrame,
    against: pd.DataFrame,
    *,
    value: float,
    as_of: Any,
    day: Any,
    decimals: int,
) -> Reasons:
    """Split `value`, the home's appraisal `as_of`, with all homes on its `day`."""
    labels = getattr(model, "feature_names_in_", home.columns)
    used, against = list(used_columns(model)), by_name(model, against)
    if missing := [name for name in used if name not in [*against, model.date_]]:
        raise ValueError(f"against lacks the columns {missing}, which the model uses.")
    home, against = (X.reindex(columns=used) for X in (by_name(model, home), against))
    valuer = _Anonymous(model, labels, day)
    point = point_column(model)
    pair = None if point else model.coordinates_
    why = explain(valuer, home, against=against, coordinates=pair)

    effects = why.effects.iloc[0].rename({point: "location"})
    effects = effects.sort_values(key=abs, ascending=False, kind="stable")
    main = effects[effects.abs() >= 10.0**-decimals].head(_MAX_REASONS)
    with_own_sales = valuer._replace(day=as_of).predict(home).item()
    rest = [with_own_sales - why.base - main.sum(), value - with_own_sales]
    base, *amounts, others, own_sales = round_parts(
        np.array([why.base, *main, *rest]), value, decimals
    )
    return Reasons(base, list(map(Reason, main.index, amounts)), others, own_sales)
