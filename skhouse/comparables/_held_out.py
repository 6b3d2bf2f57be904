"""What the sales that a member never saw tell of the model.

They give each model's share of the value, the leverage and the errors that calibrate
the intervals. A value is linear in the models' outputs, so one pass finds the error
that each of them would have made alone.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from skhouse._core import Sales
from skhouse.comparables._anomalies import TrainingProfile
from skhouse.comparables._ensemble import BaseEstimate, Ensemble
from skhouse.comparables._kriging import Kriging, Valuation
from skhouse.comparables._neighbours import Sites, embedding_axes
from skhouse.comparables._uncertainty import rough_std

# These were tuned on validation splits of the benchmark tables.
PROCESS_SHARE = 0.6  # Before any held-out sale is seen.
_PRIOR_STRENGTH = 50.0  # One over the variance of a share about its default.
_MIN_SHARE = 0.03
_MAX_ERROR = 3  # In typical errors. A wild sale must not decide a share.
_MIN_SALES_FOR_LEVERAGE = 30
_LEVERAGE_BOUNDS = -0.1, 0.5


class Trial(NamedTuple):
    """Sales that one member has valued from the other homes' sales."""

    rows: np.ndarray
    estimate: BaseEstimate
    valuation: Valuation
    errors: np.ndarray  # A row for each term of the base, then one for any process.


def try_member(
    member: Ensemble,
    sites: Sites,
    terms: np.ndarray,
    sales: Sales,
    home_ids: np.ndarray,
    process_errors: np.ndarray | None,
    groups: list[np.ndarray],
    n_neighbors: int,
) -> list[Trial]:
    """Value each of the `groups` of rows. `sites` and `terms` are the member's."""
    estimate = member.combine(sites, terms)
    axes = embedding_axes(sites.outputs, member.kernel["log_rates"])
    stored = replace(sites, weight=sales.weight)
    kriging = Kriging(member, axes, stored, sales.target, estimate.value)
    departures = terms - estimate.value

    def value(rows: np.ndarray) -> Trial:
        own, ids = estimate.take(rows), home_ids[rows]
        valuation = kriging.value(
            own, n_neighbors, lambda homes, others: home_ids[others] != ids[homes, None]
        )
        offset = (valuation.weights * departures[:, valuation.sales]).sum(axis=2)
        errors = sales.target[rows] - (valuation.value + departures[:, rows] - offset)
        if process_errors is not None:
            errors = np.vstack([errors, process_errors[rows]])
        return Trial(rows, own, valuation, errors)

    return list(map(value, groups))


def learn_shares(trials: list[Trial], default: np.ndarray) -> np.ndarray:
    """Return positive shares that sum to 1, by stacking (Breiman, 1996)."""
    if not trials:
        return default
    errors = np.hstack([trial.errors for trial in trials])
    size = np.abs(default @ errors)
    typical = np.sqrt(np.mean(size**2)) or 1
    errors = errors / np.maximum(typical, size / _MAX_ERROR)
    prior, ones = np.sqrt(_PRIOR_STRENGTH), np.full(len(default), 1e4)
    shares, _ = nnls(
        np.vstack([errors.T, prior * np.eye(len(default)), ones]),
        np.concatenate([np.zeros(errors.shape[1]), prior * default, ones[:1]]),
    )
    shares = np.maximum(shares, _MIN_SHARE)
    return shares / shares.sum()


def errors_and_stds(
    trials: list[Trial],
    shares: np.ndarray,
    sales: Sales,
    member: Ensemble,
    profile: TrainingProfile,
) -> np.ndarray:
    """Return, in three rows, the errors, their rough deviations and the remoteness."""
    found = [np.empty((3, 0))]
    for rows, estimate, valuation, errors in trials:
        valuation = valuation._replace(value=sales.target[rows] - shares @ errors)
        anomalies = profile.anomalies(member.roles, sales.homes.take(rows))
        std = rough_std(profile, anomalies, estimate, valuation)
        found.append(np.array([shares @ errors, std, valuation.remoteness]))
    return np.hstack(found)


def leverage(held_out: np.ndarray, seen: np.ndarray) -> float:
    """Return the share by which errors are smaller on sales that a member has seen.

    Both are as `errors_and_stds` returns them.
    """
    if held_out.shape[1] < _MIN_SALES_FOR_LEVERAGE:
        return 0.0
    # The root keeps the few largest errors from deciding.
    unseen_size, seen_size = (
        np.mean(np.sqrt(np.abs(errors / std))) ** 2
        for errors, std, _ in (held_out, seen)
    )
    return float(np.clip(1 - seen_size / (unseen_size or 1), *_LEVERAGE_BOUNDS))
