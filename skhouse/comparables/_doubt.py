"""How sure a value is: its spread, its interval, and the reasons to distrust it."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypedDict

import numpy as np
from scipy.special import ndtri

from skhouse._core import Homes
from skhouse._tables import UNKNOWN_LEVEL
from skhouse.comparables._columns import Columns, missing_cells
from skhouse.comparables._valuer import Portrait, Valuation

MAX_MONTHS_AHEAD = 12
_SAMPLE_ROWS = 5000
_PROBE_ROWS = 200


class Norms(TypedDict):
    """What the training homes are like."""

    traits: np.ndarray  # The features that describe the home, not its place or date.
    centre: np.ndarray
    whitening: np.ndarray  # Scaled so that 1 sale in 100 has a novelty above 1.
    low: np.ndarray
    high: np.ndarray
    gap_errors: np.ndarray  # Per column, the error that an unusual gap in it causes.
    has_rare_levels: np.ndarray  # Per column: an unseen level is nothing unusual.


class Calibration(TypedDict):
    """How the model fared on sales that it had not learned from."""

    scores: np.ndarray  # Each miss over its `spread`, sorted.
    typical_miss: float
    far: float  # The remoteness past which a home is flagged.


class Oddities(NamedTuple):
    novelty: np.ndarray
    out_of_range: np.ndarray  # (n_homes, n_columns), like the next two.
    missing: np.ndarray
    unseen: np.ndarray


def fit_norms(
    columns: Columns,
    homes: Homes,
    date: int | None,
    predict: Callable[[np.ndarray], np.ndarray],
) -> Norms:
    """Learn from shuffled homes; `predict` is a quick stand-in for the model."""
    of_feature = columns["feature_columns"]
    elsewhere = [-1, date, *(columns["map"]["columns"] if columns["map"] else [])]
    of_home = [column not in elsewhere for column in of_feature]
    traits = np.flatnonzero(of_home & ~columns["is_effect"])
    described = homes.features[:, traits]
    sample = described[:_SAMPLE_ROWS]
    centre = sample.mean(axis=0)
    # The ridge keeps a rare flag from making every home that has it look alien.
    moments = (sample - centre).T @ (sample - centre) / len(sample) + 0.1 * np.eye(
        len(traits)
    )
    whitening = np.linalg.inv(np.linalg.cholesky(moments)).T
    usual = np.quantile((((sample - centre) @ whitening) ** 2).sum(axis=1), 0.99)

    probe = homes.features[:_PROBE_ROWS]
    before = predict(probe)
    gap_errors = np.array(
        [
            np.sqrt(np.mean((predict(probe * (of_feature != j)) - before) ** 2))
            for j in range(len(columns["names"]))
        ]
    )
    values = homes.values[:_SAMPLE_ROWS]
    # Where gaps are common the model has learned what they mean, such as "no garage".
    gap_errors[missing_cells(columns, values).mean(axis=0) > 0.05] = 0
    if date is not None:
        gap_errors[date] = 0
    return Norms(
        traits=traits,
        centre=centre,
        whitening=whitening / np.sqrt(max(usual, 1)),
        low=described.min(axis=0),
        high=described.max(axis=0),
        gap_errors=gap_errors,
        has_rare_levels=_unseen_cells(columns, values).mean(axis=0) > 0.05,
    )


def find_oddities(norms: Norms, columns: Columns, homes: Homes) -> Oddities:
    described = homes.features[:, norms["traits"]]
    novelty = (((described - norms["centre"]) @ norms["whitening"]) ** 2).sum(axis=1)
    # Scaled features level off half a unit past the training range.
    rows, traits = np.nonzero(
        (described > norms["high"] + 0.4) | (described < norms["low"] - 0.4)
    )
    missing = missing_cells(columns, homes.values)
    out_of_range = np.zeros_like(missing)
    out_of_range[rows, columns["feature_columns"][norms["traits"][traits]]] = True
    unseen = _unseen_cells(columns, homes.values) & ~norms["has_rare_levels"]
    return Oddities(novelty, out_of_range, missing, unseen)


def spread(
    norms: Norms, oddities: Oddities, portrait: Portrait, valuation: Valuation
) -> np.ndarray:
    """Return a guess at each value's standard deviation, which calibration rescales."""
    disagreement = (valuation.value - portrait.plain) ** 2
    remote = 1 - 1 / (1 + (valuation.remoteness / 4) ** 2)
    strange = np.clip(oddities.novelty - 1, 0, 3) + oddities.out_of_range.any(axis=1)
    gaps = (oddities.missing | oddities.unseen) @ norms["gap_errors"] ** 2
    return np.sqrt(
        valuation.variance * (1 + remote + strange / 2) + disagreement / 2 + gaps
    )


def calibrate(
    misses: np.ndarray, spreads: np.ndarray, remoteness: np.ndarray
) -> Calibration:
    if misses.size == 0:
        return Calibration(scores=misses, typical_miss=0.0, far=np.inf)
    return Calibration(
        scores=np.sort(np.abs(misses) / spreads),
        typical_miss=float(np.sqrt(np.mean(misses**2))),
        far=max(2.0, float(np.quantile(remoteness, 0.995))),
    )


def n_scores_needed(confidence: float) -> int:
    return math.ceil(confidence / (1 - confidence) - 1e-9)


def half_width(
    calibration: Calibration, spreads: np.ndarray, market: np.ndarray, confidence: float
) -> np.ndarray:
    """Join the split-conformal width with that of the market's unknown path."""
    scores = calibration["scores"]
    factor = scores[max(math.ceil((len(scores) + 1) * confidence - 1e-9), 1) - 1]
    return np.hypot(factor * spreads, ndtri(0.5 + confidence / 2) * market)


def deviation(
    calibration: Calibration, spreads: np.ndarray, market: np.ndarray
) -> np.ndarray:
    return np.hypot(np.sqrt(np.mean(calibration["scores"] ** 2)) * spreads, market)


def ageing(months: np.ndarray) -> np.ndarray:
    """Return the factor on a home's own spread: districts drift from the market too."""
    return np.sqrt(1 + 0.15 * np.sqrt(np.minimum(months, 120)))


def flags(
    norms: Norms,
    calibration: Calibration,
    columns: Columns,
    oddities: Oddities,
    valuation: Valuation,
    unplaced: np.ndarray,
    months: np.ndarray,
) -> list[str | None]:
    """Return, for each home, why it cannot be valued well, or None."""
    matters = norms["gap_errors"] > calibration["typical_miss"] / 3
    if columns["map"] is not None:
        matters[columns["map"]["columns"]] = False  # `unplaced` speaks for those.
    unlike = oddities.out_of_range | (oddities.unseen & matters)
    missing = oddities.missing & matters
    has_sales = valuation.filled[:, 0]
    reasons = {
        "no comparable sale": ~has_sales,
        "too far from any sale": has_sales
        & ~unplaced
        & (valuation.remoteness > calibration["far"]),
        "too unlike the sales": (oddities.novelty > 3) & ~unlike.any(axis=1),
        "too far in the future": months > MAX_MONTHS_AHEAD,
        "too long before the first sale": months < -MAX_MONTHS_AHEAD,
        "missing coordinates": unplaced,
    }
    for cells, wording in (unlike, "too unlike the sales in"), (missing, "missing"):
        for j in np.flatnonzero(cells.any(axis=0)):
            reasons[f"{wording} {columns['names'][j]}"] = cells[:, j]
    names, applies = np.array(list(reasons)), np.column_stack(list(reasons.values()))
    found: list[str | None] = [None] * len(months)
    for row in np.flatnonzero(applies.any(axis=1)):
        found[row] = "; ".join(names[applies[row]])
    return found


def _unseen_cells(columns: Columns, values: np.ndarray) -> np.ndarray:
    unseen = np.zeros((len(values), len(columns["names"])), dtype=bool)
    unseen[:, columns["categories"]] = values[:, columns["categories"]] == UNKNOWN_LEVEL
    return unseen
