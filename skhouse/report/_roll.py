"""The report on a whole roll, for the board that must approve it."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skhouse._tables import check_aligned, check_prices, positive_prices
from skhouse._utils import validate_params
from skhouse.metrics import OVERALL, group_rows, group_table, ratio_study, value_bands
from skhouse.report._formats import cell, money, money_decimals
from skhouse.report._measures import (
    Result,
    results_by_group,
    shown_measures,
    worst_verdict,
)
from skhouse.report._page import Report, render
from skhouse.report._plots import interval_plot, prices_plot

_MAX_PLOTTED_GROUPS = 30  # A taller plot would not fit on a sheet of paper.
_AXES = {"median_ratio": "Median ratio", "cod": "COD"}


class _Group(NamedTuple):
    key: tuple
    label: str
    n_homes: int
    total_value: float
    median_value: float
    n_sales: int  # After trimming.
    results: dict[str, Result]  # Empty without a sale.
    verdict: str


class _Section(NamedTuple):
    """The groups of one column, or the pairs of two."""

    name: str
    groups: list[_Group]
    n_plotted: int
    plots: dict[str, str]


@validate_params(
    {"title": [str], "currency": [str]}, prefer_skip_nested_validation=False
)
def roll_report(
    prices: Any,
    values: Any,
    groups: Any = None,
    *,
    accepted: Mapping[str, tuple[float, float] | None] | None = None,
    trim: float | None = None,
    confidence: float = 0.95,
    min_sales: int = 10,
    currency: str = "",
    title: str = "Report on the assessment roll",
) -> Report:
    """Report a roll's totals, level, uniformity and equity, overall and by area.

    The figures are those of `skhouse.metrics.ratio_study`. The plots need matplotlib.

    Parameters
    ----------
    prices : array-like of shape (n_homes,)
        What each home sold for, at or restated to the date of the values. A home with
        a missing price did not sell, and counts in the totals alone.
    values : array-like of shape (n_homes,)
        Each home's value, made without its own price, as `appraise` gives it.
    groups : array-like of shape (n_homes,) or (n_homes, 2), default=None
        Each home's area, or two labels such as its area and its type. The columns'
        names head their sections.
    accepted : dict, default=None
        Ranges that replace those for homes, as in `ratio_study`.
    trim : float, default=None
        Leaves out extreme ratios, as in `ratio_study`. The page counts them.
    confidence : float, default=0.95
        The level of the intervals.
    min_sales : int, default=10
        A group with fewer sales gets no verdict.
    currency : str, default=""
        A symbol to put first, such as "$", or a pattern, such as "{} zł".
    title : str, default="Report on the assessment roll"
        The heading, such as the place and the date of the roll.

    Returns
    -------
    Report
        It shows in a notebook, and ``save(path)`` writes it.

    Examples
    --------
    >>> report = roll_report([100, 250, None], [110, 240, 400], currency="$")
    >>> "$750" in report.to_html()
    True
    """
    check_aligned(prices=prices, values=values, groups=groups)
    value = _read_values(values)
    sold, price = _read_sales(prices)
    table = group_table(groups, len(value))
    run_study = partial(
        ratio_study,
        price,
        value[sold],
        accepted=accepted,
        trim=trim,
        confidence=confidence,
        min_sales=min_sales,
    )
    study = run_study(table[sold])
    overall, *parts = _describe_groups(table, value, study)
    results = overall.results
    decimals = max(money_decimals(overall.median_value), 0)
    level = study.xs("median_ratio", level="statistic").iloc[0]
    return render(
        "roll.html",
        title,
        currency,
        overall=overall,
        n_sold=len(price),
        total_price=price.sum(),
        total_sold_value=value[sold].sum(),
        decimals=decimals,
        measures=shown_measures(study),
        level=worst_verdict([results["median_ratio"], results["weighted_mean_ratio"]]),
        equity=worst_verdict([results[n] for n in ("prd", "prb", "vei", "mki")]),
        aims_at_price=not (level["accepted_low"] > 1 or level["accepted_high"] < 1),
        prices_plot=prices_plot(price, value[sold], currency),
        bands_plot=_bands_plot(run_study, price, value[sold], currency),
        sections=_sections(table, parts, study),
        has_own_ranges=bool(accepted),
        trim=trim,
        confidence=confidence,
        min_sales=min_sales,
    )


def _read_values(values: Any) -> np.ndarray:
    if values is None:
        raise TypeError("values must have one entry per home, but is None.")
    value = check_prices(values, len(values), allow_missing=True, name="values")
    if (bad := np.flatnonzero(np.isnan(value))).size:
        raise ValueError(
            f"values is missing or no amount for {bad.size} of {len(value)} homes "
            f"(first at position {bad[0]}). Value those homes, or leave them out."
        )
    return positive_prices(value, "values")


def _read_sales(prices: Any) -> tuple[np.ndarray, np.ndarray]:
    """Mark the homes that have a price, and return those prices."""
    if prices is None:
        raise TypeError("prices must have one entry per home, but is None.")
    price = check_prices(prices, len(prices), allow_missing=True, name="prices")
    sold = ~np.isnan(price)
    if not sold.any():
        raise ValueError("Every price is missing, so no sale can test the values.")
    return sold, positive_prices(np.where(sold, price, 1), "prices")[sold]


def _describe_groups(
    table: pd.DataFrame, value: np.ndarray, study: pd.DataFrame
) -> list[_Group]:
    """Return the whole roll, then each group, whether or not it has a sale."""
    results = results_by_group(study)
    n_sales = {key[:-1]: n for key, n in study["n_sales"].items()}
    members = group_rows(table)
    return [
        _Group(
            key=key,
            label=cell(tuple(label for label in key if label != OVERALL)),
            n_homes=len(rows),
            total_value=value[rows].sum(),
            median_value=float(np.median(value[rows])),
            n_sales=n_sales.get(key, 0),
            results=results.get(key, {}),
            verdict=worst_verdict(list(results.get(key, {}).values())),
        )
        for key, rows in zip(members.index, members.rows, strict=True)
    ]


def _sections(
    table: pd.DataFrame, groups: list[_Group], study: pd.DataFrame
) -> list[_Section]:
    names = [
        name if isinstance(name, str) else default
        for name, default in zip(table.columns, ["area", "group"], strict=False)
    ]
    sections = []
    for columns in [0], [1], [0, 1]:
        own = [
            group
            for group in groups
            if columns == [j for j, label in enumerate(group.key) if label != OVERALL]
        ]
        if own:
            plotted = _most_sold(own) if len(columns) == 1 else []
            name = " and ".join(names[j] for j in columns)
            plots = _group_plots(plotted, study) if plotted else {}
            sections.append(_Section(name, own, len(plotted), plots))
    return sections


def _most_sold(groups: list[_Group]) -> list[_Group]:
    """Return, in their own order, the groups with most sales."""
    ranked = np.argsort([-group.n_sales for group in groups], kind="stable")
    chosen = sorted(ranked[:_MAX_PLOTTED_GROUPS])
    return [groups[j] for j in chosen if groups[j].n_sales]


def _group_plots(groups: list[_Group], study: pd.DataFrame) -> dict[str, str]:
    labels = [group.label for group in groups]
    positions = {key: position for position, key in enumerate(study.index)}
    plots = {}
    for statistic, xlabel in _AXES.items():
        rows = study.iloc[[positions[*group.key, statistic] for group in groups]]
        plots[statistic] = interval_plot(rows, labels, statistic, xlabel)
    return plots


def _bands_plot(
    run_study: Any, price: np.ndarray, value: np.ndarray, currency: str
) -> str:
    """Draw the median ratio of each band of value, named by its typical price."""
    bands = value_bands(price, value)
    labels = [
        f"about {money(typical, money_decimals(typical) - 1, currency=currency)}"
        for typical in pd.Series(price).groupby(bands).median()
    ]
    rows = run_study(bands, n_resamples=0).xs("median_ratio", level="statistic")
    return interval_plot(rows.iloc[1:], labels, "median_ratio", _AXES["median_ratio"])
