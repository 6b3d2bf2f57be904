"""Judge a forecaster by replaying history."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils.parallel import Parallel, delayed

from skhouse._tables import check_table, take_rows
from skhouse._utils import COUNT, FRACTION, HasMethods, Interval, validate_params
from skhouse.index._forecaster import HORIZON
from skhouse.index._price_index import PriceIndex
from skhouse.index._series import SMOOTHED_PROBLEM, History, is_smoothed, read_history


@validate_params(
    {
        "forecaster": [HasMethods(["fit", "forecast"])],
        "horizons": [HORIZON, "array-like", None],
        "start": [
            Interval(Integral, 2, None, closed="left"),
            FRACTION,
        ],
        "step": [COUNT],
        "confidence": [FRACTION, None],
        "n_jobs": [Integral, None],
    },
    prefer_skip_nested_validation=False,
)
def backtest(
    forecaster: Any,
    X: Any,
    y: Any,
    *,
    horizons: Any = None,
    start: float = 0.6,
    step: int = 1,
    confidence: float | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Refit at each past origin on what was known then, and score what followed.

    Parameters
    ----------
    forecaster : IndexForecaster, HedonicIndex or RepeatSalesIndex
        Or any estimator with ``fit(X, y)`` and ``forecast(horizon)``. An index is
        built anew at each origin from the sales made by then, and is judged against
        the whole market's index from all the sales.
    X : frame or None
        The drivers, as for `IndexForecaster.fit`; for an index, the sales.
    y : Series or array-like
        The index; for an index estimator, the sales' prices.
    horizons : int or sequence of int, default=None
        Periods ahead. By default one period, one quarter and one year.
    start : float or int, default=0.6
        The share, or the number, of periods that are known at the first origin.
    step : int, default=1
        Periods from one origin to the next.
    confidence : float, default=None
        Also report how often the intervals at this confidence held.
    n_jobs : int, default=None
        Origins to fit at once.

    Returns
    -------
    DataFrame with a row per horizon
        `forecaster`, `last_value` and `drift` (the mean growth so far, continued) are
        the root mean square of ``100 * log(forecast / index)``: about a percentage.
        `n_origins` counts the forecasts, and `coverage` comes with `confidence`.

    Examples
    --------
    >>> from skhouse.datasets import make_macro
    >>> from skhouse.index import IndexForecaster
    >>> X, y = make_macro(return_X_y=True, random_state=0)
    >>> errors = backtest(IndexForecaster(), X, y, step=12)
    >>> errors.index.tolist()
    [1, 3, 12]
    >>> bool((errors["forecaster"] < errors["last_value"]).all())
    True
    """
    X = None if X is None else check_table(BaseEstimator(), X, reset=True)
    if isinstance(forecaster, PriceIndex):
        history = _index_history(forecaster, X, y)
    elif is_smoothed(y):
        raise ValueError(SMOOTHED_PROBLEM)
    else:
        history = read_history(X, y, getattr(forecaster, "date", "auto"))
    levels, months = np.log(history.values), history.calendar["step"]
    n = len(levels)
    if horizons is None:
        horizons = [1, max(1, 3 // months), 12 // months]
    ahead = np.unique(horizons)
    if ahead.dtype.kind not in "iu" or ahead[0] < 1:
        raise ValueError(f"horizons must be whole numbers from 1 up; got {horizons}.")
    first, longest = max(2, int(start * n) if start < 1 else int(start)), int(ahead[-1])
    if first + longest > n:
        raise ValueError(
            f"y has too few periods: with {first} of its {n} known at first, "
            f"no forecast {longest} ahead can be checked. Lower start or horizons."
        )
    if X is not None and history.x_periods.min() >= first:
        raise ValueError(
            f"X begins after the first origin, at which {first} periods of y are "
            "known. Raise start, or begin y where X does."
        )
    origins = np.arange(first - 1, n - ahead[0], step)
    replays = Parallel(n_jobs)(
        delayed(_replay)(
            clone(forecaster),
            X if X is None else _rows(X, history.x_periods <= origin),
            _rows(y, history.y_periods <= origin),
            origin,
            longest,
            confidence,
        )
        for origin in origins
    )
    paths, latest = zip(*replays, strict=True)
    forecast, *bounds = np.log(paths).transpose(2, 0, 1)[:, :, ahead - 1]
    targets = origins[:, None] + ahead
    checked, actual = targets < n, levels[np.minimum(targets, n - 1)]
    last = np.where(np.isnan(latest), levels[origins], np.log(latest))[:, None]
    forecasts = {
        "forecaster": forecast,
        "last_value": last,
        "drift": last + ahead * (last - levels[0]) / origins[:, None],
    }
    table = {
        name: 100 * np.sqrt(np.mean((values - actual) ** 2, axis=0, where=checked))
        for name, values in forecasts.items()
    }
    table["n_origins"] = checked.sum(axis=0)
    if bounds:
        held = (bounds[0] <= actual) & (actual <= bounds[1])
        table["coverage"] = np.mean(held, axis=0, where=checked)
    return pd.DataFrame(table, pd.Index(ahead, name="horizon"))


def _rows(data: Any, known: np.ndarray) -> Any:
    return take_rows(data, np.flatnonzero(known))


def _index_history(index: PriceIndex, X: Any, prices: Any) -> History:
    """Return the index from all the sales, and each sale's period."""
    final = clone(index).fit(X, prices)
    periods = final._sale_periods(X)
    history = read_history(None, final.market_index_, None)
    return history._replace(x_periods=periods, y_periods=periods)


def _replay(
    forecaster: Any, X: Any, y: Any, origin: int, horizon: int, confidence: float | None
) -> tuple[np.ndarray, float]:
    """Return the forecast and, if asked for, its bounds: (horizon, 1 or 3).

    For an index, also its last value as it then stood; else NaN.
    """
    forecaster.fit(X, y)
    latest, n_unsold = np.nan, 0
    if isinstance(forecaster, PriceIndex):
        index = forecaster.market_index_
        latest, n_unsold = index.iloc[-1], origin + 1 - len(index)
    columns = [forecaster.forecast(n_unsold + horizon)]
    if confidence is not None:
        columns.append(forecaster.forecast_interval(n_unsold + horizon, confidence))
    return np.column_stack(columns)[n_unsold:], latest
