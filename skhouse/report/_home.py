"""The report on one home, for its owner."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skhouse._tables import column_names, is_frame
from skhouse._utils import COUNT, validate_params
from skhouse.report._formats import money_decimals
from skhouse.report._grid import LOCATION, make_grid
from skhouse.report._map import make_map
from skhouse.report._page import Report, render
from skhouse.report._reasons import find_reasons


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
        Fitted; it may stand inside a `ScreenedRegressor` or a refitted search.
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
    model = _regressor(model)
    columns, date, unit = column_names(model), model.date_, model.distance_unit_
    home = _one_home(home, columns)
    appraisal = model.appraise(home, confidence, as_of=as_of).iloc[0]
    adjustments = model.adjustments(home, n, within=within, as_of=as_of)
    decimals = money_decimals(appraisal["value"])
    grid = make_grid(adjustments, date, decimals)

    home = home.reindex(columns=columns)
    cells = home.astype(object).iloc[0].to_dict()
    # What the home shares with all the others is no reason: they are valued on its
    # date, and none has a parcel, through which `predict` would find earlier sales.
    shared: dict[str, Any] = dict.fromkeys(filter(None, [model.parcel_]))
    if date is not None:
        own_date = cells.pop(date)
        shared[date] = own_date if as_of is None else pd.Timestamp(as_of)
    others = model.sales() if against is None else _background(against, columns, shared)
    reasons = find_reasons(
        model,
        home.assign(**shared),
        others.assign(**shared),
        appraisal["value"],
        decimals,
    )
    return render(
        "home.html",
        title,
        currency,
        appraisal=appraisal.dropna().to_dict(),
        confidence=confidence,
        decimals=decimals,
        day=grid.lines.get(date, shared.get(date)),
        reasons=reasons,
        is_against_sales=against is None,
        grid=grid,
        indicated_value=adjustments["indicated_value"].max(),
        has_limits=bool(within),
        date=date,
        location=LOCATION if unit else None,
        unit=unit,
        map=make_map(grid, unit),
        cells=cells,
        names=_check_names(names or {}, columns),
    )


def _regressor(model: Any) -> Any:
    """Return the fitted regressor inside any searches and screening."""
    check_is_fitted(model)
    if hasattr(model, "best_estimator_"):
        return _regressor(model.best_estimator_)
    if not hasattr(model, "adjustments"):
        raise TypeError(
            f"{type(model).__name__} has no comparable sales to report. Pass a "
            "ComparablesRegressor, alone or in a ScreenedRegressor."
        )
    return _regressor(model.regressor_) if hasattr(model, "regressor_") else model


def _one_home(home: Any, columns: list[str]) -> pd.DataFrame:
    frame = _as_frame(home, columns, "home")
    if len(frame) != 1:
        raise ValueError(
            f"home must be one home, such as X.loc[label], but has {len(frame)} rows."
        )
    return frame


def _background(against: Any, columns: list[str], shared: dict) -> pd.DataFrame:
    frame = _as_frame(against, columns, "against")
    if missing := [name for name in columns if name not in [*frame, *shared]]:
        raise ValueError(f"against lacks the columns {missing}, which the model uses.")
    return frame.reindex(columns=columns)


def _as_frame(homes: Any, columns: list[str], name: str) -> pd.DataFrame:
    if isinstance(homes, pd.DataFrame):
        return homes
    if isinstance(homes, pd.Series):
        return homes.to_frame().T.infer_objects()
    if is_frame(homes):
        return pd.DataFrame(nw.from_native(homes).to_dict(as_series=False))
    rows = [homes] if isinstance(homes, Mapping) else homes
    if isinstance(rows, list) and all(isinstance(row, Mapping) for row in rows):
        return pd.DataFrame(rows)
    cells = np.atleast_2d(np.asarray(rows, dtype=object))
    if cells.shape[1:] != (len(columns),):
        raise ValueError(
            f"{name} must be a frame, a Series, a dict or an array of the model's "
            f"{len(columns)} columns; got a {type(homes).__name__} of shape "
            f"{np.shape(homes)}."
        )
    return pd.DataFrame(cells, columns=columns).infer_objects()


def _check_names(names: Mapping[str, str], columns: list[str]) -> Mapping[str, str]:
    if unknown := [name for name in names if name not in [*columns, LOCATION]]:
        raise ValueError(f"names has {unknown}, but the model's columns are {columns}.")
    return names
