"""Regress the next period's growth on past growth and on the drivers' last moves.

It is a Bayesian ridge regression, with a prior that narrows for distant lags, as the
Minnesota prior does. The penalty is chosen by marginal likelihood. A driver's prior is
narrow too, unless forward selection finds the driver significant.
"""

from typing import Any, TypedDict

import numpy as np
from sklearn.base import clone

_HALF_LIFE = 8  # Years after which an observation counts half.
_SIGNIFICANT = 16  # A likelihood ratio statistic: a t value of about 4.
_DRIVER_PRIOR_STD = 0.05  # Until it is selected; that of the first lag is 1.


class Autoregression(TypedDict):
    per_year: int
    sees_current_move: bool  # Whether it is told the drivers' move in the same period.
    drift: np.ndarray  # What each driver is expected to add per period.
    mean: float  # Of growth, as are `std` and `bounds`.
    std: float
    bounds: tuple[float, float]
    centre: np.ndarray  # Of the inputs, as are `gain`, `used` and `slopes`.
    gain: np.ndarray
    used: np.ndarray
    slopes: np.ndarray
    unexplained: float  # The share of the error that the selected drivers leave.
    regressor: Any


def fit_autoregression(
    growth: np.ndarray,
    drivers: np.ndarray,
    per_year: int,
    regressor: Any,
    sees_current_move: bool = False,
) -> Autoregression:
    """Fit a ridge regression or, on the same inputs, `regressor`.

    `growth[t]` leads from period t to the next; `drivers[t]` is what is known at t.
    """
    mean, std = float(growth.mean()), max(float(growth.std()), 1e-9)
    origins = np.arange(min(2, len(growth) - 1), len(growth))
    standard = (growth - mean) / std
    moves = np.diff(drivers[: len(growth) + 1], axis=0)
    past, known = _windows(standard, drivers, origins, per_year)
    X = _inputs(past, known, moves[origins] if sees_current_move else None, per_year)
    y, n_lags = standard[origins], per_year + 1
    centre, size = X.mean(axis=0), X.std(axis=0)
    varies = size > 1e-9 * np.abs(X).max(axis=0)
    gain = np.divide(1, size, out=np.zeros_like(size), where=varies)
    centre[:n_lags], gain[:n_lags] = 0, 1
    X = (X - centre) * gain

    # Distant lags matter less, except the two that carry the season.
    lags = np.arange(1, n_lags + 1)
    prior_std = np.full(X.shape[1], _DRIVER_PRIOR_STD)
    prior_std[:n_lags] = np.where(lags >= max(per_year, 2), 2, lags) ** -0.5
    prior_std[X.shape[1] - drivers.shape[1] :] = 0  # Levels: any two trends correlate.
    weight = 0.5 ** ((origins[-1] - origins) / per_year / _HALF_LIFE)
    size = np.abs(y - X @ _ridge(X, y, weight, prior_std))
    weight /= np.maximum(1, size / max(2 * np.median(size), 1e-12))
    unexplained = _select_drivers(X, y, weight, prior_std, n_lags)
    if regressor is not None:
        regressor = clone(regressor)
        regressor.fit(X[:, prior_std > 0], y)
    mean_move = moves.mean(axis=0)
    trends = len(moves) * mean_move**2 > _SIGNIFICANT * moves.var(axis=0)
    margin = np.ptp(growth) / 2
    return Autoregression(
        per_year=per_year,
        sees_current_move=sees_current_move,
        drift=np.where(trends, mean_move, 0),
        mean=mean,
        std=std,
        bounds=(float(growth.min() - margin), float(growth.max() + margin)),
        centre=centre,
        gain=gain,
        used=prior_std > 0,
        slopes=_ridge(X, y, weight, prior_std),
        unexplained=unexplained,
        regressor=regressor,
    )


def regressed_growth(
    model: Autoregression,
    growth: np.ndarray,
    drivers: np.ndarray,
    origins: np.ndarray,
    horizon: int,
    scenario: np.ndarray | None = None,
) -> np.ndarray:
    """Feed each forecast back in, and return them all: (n_origins, horizon).

    The drivers follow their drift, or `scenario` where that is not NaN.
    """
    mean, std, per_year = model["mean"], model["std"], model["per_year"]
    past, known = _windows((growth - mean) / std, drivers, origins, per_year)
    path = np.empty((len(origins), horizon))
    for step in range(horizon):
        coming = known[:, 0] + model["drift"]
        if scenario is not None:
            coming = np.where(np.isnan(scenario[step]), coming, scenario[step])
        move = coming - known[:, 0] if model["sees_current_move"] else None
        X = (_inputs(past, known, move, per_year) - model["centre"]) * model["gain"]
        if model["regressor"] is None:
            standard = X @ model["slopes"]
        else:
            standard = np.ravel(model["regressor"].predict(X[:, model["used"]]))
        # A model that overshoots must not feed on its own forecasts without end.
        path[:, step] = np.clip(mean + std * standard, *model["bounds"])
        past = np.column_stack([(path[:, step] - mean) / std, past[:, :-1]])
        known = np.concatenate([coming[:, None], known[:, :-1]], axis=1)
    return path


def _windows(
    growth: np.ndarray, drivers: np.ndarray, origins: np.ndarray, per_year: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return a year and a period of growth and drivers per origin, latest first."""
    back = origins[:, None] - np.arange(per_year + 1)
    return np.where(back > 0, growth[np.maximum(back - 1, 0)], 0), drivers[back.clip(0)]


def _inputs(
    past: np.ndarray, known: np.ndarray, move: np.ndarray | None, per_year: int
) -> np.ndarray:
    """Return lagged growth, each driver's changes up to a year, then their levels."""
    spans = sorted({1, max(1, per_year // 4), per_year})
    changes = [known[:, 0] - known[:, span] for span in spans]
    if move is not None:
        changes.append(move)
    return np.column_stack([past, *changes, known[:, 0]])


def _ridge(
    X: np.ndarray, y: np.ndarray, weight: np.ndarray, prior_std: np.ndarray
) -> np.ndarray:
    """Return the slopes under the likeliest multiple of `prior_std`."""
    root = np.sqrt(weight / weight.mean())
    left, values, right = np.linalg.svd(
        X * prior_std * root[:, None], full_matrices=False
    )
    y, power = y * root, values**2
    along = left.T @ y
    penalties = len(y) * np.logspace(-5, 2, 22)[:, None]
    residual_squares = y @ y - (along**2 * power / (power + penalties)).sum(axis=1)
    deviance = len(y) / np.mean(root**4) * np.log(np.maximum(residual_squares, 1e-12))
    deviance += np.log1p(power / penalties).sum(axis=1)
    penalty = penalties[deviance.argmin()]
    return prior_std * (right.T @ (along * values / (power + penalty)))


def _select_drivers(
    X: np.ndarray, y: np.ndarray, weight: np.ndarray, prior_std: np.ndarray, n_lags: int
) -> float:
    """Widen the `prior_std` of each driver input that plainly lowers the error.

    Return the share of the error that is left.
    """
    root = np.sqrt(weight)
    table = np.column_stack([X, y]) * root[:, None]
    n, left = weight.sum() ** 2 / (weight @ weight), 1.0
    free = list(range(n_lags))
    while len(free) < min(X.shape[1], n / 2):
        basis = np.linalg.qr(np.column_stack([table[:, free], root]))[0]
        rest = table - basis @ (basis.T @ table)
        squares = (rest**2).sum(axis=0) + 1e-9
        explained = (rest[:, -1] @ rest[:, :-1]) ** 2 / (squares[:-1] * squares[-1])
        best = int(explained.argmax())
        if -(n - len(free)) * np.log1p(-explained[best]) < _SIGNIFICANT:
            break
        free.append(best)
        prior_std[best], left = 1, left * (1 - explained[best])
    return float(left)
