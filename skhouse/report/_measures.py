"""The statistics of a ratio study, in the words and digits that a board reads."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skhouse.report._formats import number


class Measure(NamedTuple):
    name: str
    short_name: str
    meaning: str
    decimals: int


MEASURES = {
    "median_ratio": Measure(
        "Median ratio", "Median", "The middle sale's value, divided by its price.", 3
    ),
    "weighted_mean_ratio": Measure(
        "Weighted mean ratio",
        "Wtd. mean",
        "The sold homes' total value, divided by their total price.",
        3,
    ),
    "cod": Measure(
        "Coefficient of dispersion (COD)",
        "COD",
        "How far the ratios stray from the median, on average, in percent.",
        1,
    ),
    "prd": Measure(
        "Price-related differential (PRD)",
        "PRD",
        "Above 1, cheaper homes have higher ratios than costlier ones.",
        3,
    ),
    "prb": Measure(
        "Price-related bias (PRB)",
        "PRB",
        "How the ratio changes when a home's worth doubles: 0.01 is a rise of 1%.",
        3,
    ),
    "vei": Measure(
        "Vertical equity indicator (VEI)",
        "VEI",
        "The costliest homes' ratio less the cheapest homes', in percent.",
        1,
    ),
    "mki": Measure(
        "Modified Kakwani index (MKI)",
        "MKI",
        "Below 1, cheaper homes have higher ratios than costlier ones.",
        3,
    ),
    "fsd": Measure(
        "Forecast standard deviation (FSD)", "FSD", "The spread of the ratios.", 3
    ),
    "mdape": Measure(
        "Median error",
        "Error",
        "Half of the values miss the price by less than this share of it.",
        3,
    ),
    "within_10": Measure(
        "Within 10%", "±10%", "The share of values this near to the price.", 3
    ),
    "within_20": Measure(
        "Within 20%", "±20%", "The share of values this near to the price.", 3
    ),
}
_ALWAYS_SHOWN = ["median_ratio", "weighted_mean_ratio", "cod", "prd", "prb", "vei"]
_WORST_FIRST = ["fail", "inconclusive", "pass"]
_MAX_DECIMALS = 9


class Result(NamedTuple):
    """One statistic of one group. A text is empty where there is no figure."""

    value: float
    text: str
    interval: str
    accepted: str
    verdict: str
    side: int  # -1 below the accepted range, 1 above it, and otherwise 0.


def shown_measures(study: pd.DataFrame) -> dict[str, Measure]:
    """Return the usual statistics, and any other that was given a range."""
    judged = study["accepted_low"].dropna().index.unique("statistic")
    return {n: m for n, m in MEASURES.items() if n in _ALWAYS_SHOWN or n in judged}


def results_by_group(study: pd.DataFrame) -> dict[tuple, dict[str, Result]]:
    results: dict[tuple, dict[str, Result]] = {}
    for row in study.itertuples():
        *group, statistic = row.Index
        result = _result(row, MEASURES[statistic].decimals)
        results.setdefault(tuple(group), {})[statistic] = result
    return results


def worst_verdict(results: list[Result]) -> str:
    verdicts = {result.verdict for result in results}
    return next((verdict for verdict in _WORST_FIRST if verdict in verdicts), "")


def _result(row: Any, decimals: int) -> Result:
    verdict = "" if pd.isna(row.verdict) else row.verdict
    ends = row.accepted_low, row.accepted_high
    side = 0 if verdict in ("", "pass") else 1 if row.value > ends[1] else -1
    interval = _span([number(end, decimals) for end in (row.low, row.high)], row.low)
    # Rounded, a value just outside its range would seem to lie inside.
    while side and decimals < _MAX_DECIMALS:
        if not ends[0] <= round(row.value, decimals) <= ends[1]:
            break
        decimals += 1
    n_decimals = max(len(f"{end:.6f}".rstrip("0").partition(".")[2]) for end in ends)
    return Result(
        value=row.value,
        text="" if np.isnan(row.value) else number(row.value, decimals),
        interval=interval,
        accepted=_span([number(end, n_decimals) for end in ends], ends[0]),
        verdict=verdict,
        side=side,
    )


def _span(ends: list[str], low: float) -> str:
    return "" if np.isnan(low) else " to ".join(ends)
