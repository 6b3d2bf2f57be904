"""The report on one home, for its owner."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from skhouse._tables import column_names
from skhouse._utils import COUNT, validate_params
from skhouse.report._formats import cell, money_decimals
from skhouse.report._grid import make_grid, with_plain_cells
from skhouse.report._map import make_map
from skhouse.report._page import Report, render
from skhouse.report._reasons import find_reasons
from skhouse.report._subject import (
    as_frame,
    by_name,
    point_column,
    unwrapped,
    used_columns,
    valuing_model,
)


@validate_params(
    {"n": [COUNT], "names": [Mapping, None], "currency": [str], "title": [str]},
    prefer_skip_nested_validation=False,
)
def home_report(
    model: Any,
    home: Any,
    against: Any = None,
    *,
    as_of: Any = None,
    n: int = 5,
    within: dict[str, float] | None = None,
    confidence: float = 0.9,
    names: Mapping[str, str] | None = None,
    currency: str = "",
    title: str = "Estimate of a home's value",
) -> Report:
    """Report a home's value and range, the main reasons, and the sales behind it.

    The value is that of `appraise`, so the home's own sales do not count. The page
    shows the comparables' labels, prices and descriptions.

    Parameters
    ----------
    model : ComparablesRegressor
        Fitted; it may stand inside a `ScreenedRegressor` or a refitted search. Of a
        `RegionalRegressor`, the model of the home's region is reported.
    home : frame, Series or dict
        One home, such as ``roll.loc[label]``. Its columns are matched by name.
    against : frame, default=None
        The homes whose average the reasons start from, such as those of its area.
        None is the sales that the model holds.
    as_of : date-like, default=None
        The date of the value, as in `appraise`. None is the home's own date.
    n : int, default=5
        The number of comparables to show.
    within : dict, default=None
        Limits on how much they may differ from the home, as in `adjustments`.
    confidence : float, default=0.9
        That of the value's range.
    names : dict, default=None
        Plain names for columns, as in ``{"sqft": "Floor area (sq ft)"}``.
    currency : str, default=""
        A symbol to put first, such as "$", or a pattern, such as "{} zł".
    title : str, default="Estimate of a home's value"
        The heading, such as the home's address.

    Returns
    -------
    Report
        It shows in a notebook, and ``save(path)`` writes it.

    Examples
    --------
    >>> from skhouse import ComparablesRegressor
    >>> from skhouse.datasets import make_sales
    >>> X, y = make_sales(300, return_X_y=True, random_state=0)
    >>> model = ComparablesRegressor(max_iter=20, n_trees=10, n_members=1).fit(X, y)
    >>> home_report(model, X.loc[7], as_of="2025-01-01", title="12 Elm Street")
    <Report '12 Elm Street'>
    """
    model = unwrapped(model)
    home = as_frame(model, home, "home")
    if len(home) != 1:
        raise ValueError(
            f"home must be one home, such as X.loc[label], but has {len(home)} rows."
        )
    names = _check_names(names or {}, column_names(model))
    appraisal = model.appraise(home, confidence, as_of=as_of).iloc[0]
    if against is not None:
        against = as_frame(model, against, "against")
    outer, model = model, valuing_model(model, home)
    if model is not outer:  # A region's model has names, even for an array's columns.
        home = by_name(outer, home)
        against = None if against is None else by_name(outer, against)
    if hasattr(model, "feature_names_in_"):  # The flag has named any that it lacks.
        home = by_name(model, home).reindex(columns=model.feature_names_in_)
    adjustments = model.adjustments(home, n, within=within, as_of=as_of)
    decimals = money_decimals(appraisal["value"])
    lines = with_plain_cells(adjustments, used_columns(model), point_column(model))
    grid = make_grid(lines, model.date_, decimals)
    day = _valuation_day(model, home, as_of, adjustments)
    reasons = find_reasons(
        model,
        home,
        model.sales() if against is None else against,
        value=appraisal["value"],
        as_of=as_of,
        day=day,
        decimals=decimals,
    )
    cells = _description(model, home)
    return render(
        "home.html",
        title,
        currency,
        appraisal=appraisal.dropna().to_dict(),
        confidence=confidence,
        decimals=decimals,
        day=day,
        reasons=reasons,
        is_against_sales=against is None,
        grid=grid,
        indicated_value=adjustments["indicated_value"].max(),
        has_limits=bool(within),
        unit=model.distance_unit_,
        map=make_map(grid, model.distance_unit_),
        cells=cells,
        unread=[n for n in grid.lines if _is_unread(grid.lines[n], cells.get(n))],
        warning=_warning(appraisal["flag"], cells, names),
        names=names,
    )


def _valuation_day(
    model: Any, home: pd.DataFrame, as_of: Any, adjustments: pd.DataFrame
) -> pd.Timestamp | None:
    """Return the date as the model read it, which the grid's first line holds."""
    if model.date_ is None:
        return None
    if adjustments.empty:
        adjustments = model.adjustments(home, 1, as_of=as_of)
    return adjustments["subject"].iloc[0]


def _description(model: Any, home: pd.DataFrame) -> dict[str, Any]:
    """Return the cells that the value rests on. An ignored one may be private."""
    shown = {*used_columns(model), model.parcel_} - {model.date_}
    cells = by_name(model, home).astype(object).iloc[0]
    # Only measures are rounded: coordinates and codes need all their digits.
    measures = {name for name, kind in used_columns(model).items() if kind == "number"}
    measures -= set(model.coordinates_ or ())
    return {
        name: own if name in measures or pd.isna(own) is True else cell(own)
        for name, own in cells.items()
        if name in shown
    }


def _is_unread(as_read: Any, as_given: Any) -> bool:
    return pd.isna(as_read) is True and pd.isna(as_given) is not True


def _warning(flag: Any, cells: dict[str, Any], names: Mapping[str, str]) -> str:
    """Reword a flag that calls a cell missing, though the page shows its text."""
    if pd.isna(flag):
        return ""
    reworded = {
        f"missing {name}": f'"{cell(own)}" is not recognised as {names.get(name, name)}'
        for name, own in cells.items()
        if pd.isna(own) is not True
    }
    return "; ".join(reworded.get(reason, reason) for reason in flag.split("; "))


def _check_names(names: Mapping[str, str], columns: list[str]) -> Mapping[str, str]:
    if unknown := [name for name in names if name not in [*columns, "location"]]:
        raise ValueError(f"names has {unknown}, but the model's columns are {columns}.")
    return names
