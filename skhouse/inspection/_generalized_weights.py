"""How a dense network's output answers to each column, by exact gradient."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from skhouse._core import DifferentiableRegressor, HomeReader, Homes, InputGradient
from skhouse._utils import StrOptions, validate_params

_BLOCK_CELLS = 2**16  # Each start has a slope for every cell.


@validate_params(
    {
        "kind": [StrOptions({"log_odds", "slope"})],
        "by_start": ["boolean"],
    },
    prefer_skip_nested_validation=True,
)
def generalized_weights(
    model: Any, X: Any, *, kind: str = "log_odds", by_start: bool = False
) -> pd.DataFrame:
    """Return the effect of each numeric column on a network's output, row by row.

    Parameters
    ----------
    model : MacroDNNRegressor, DeepMLPRegressor, or a regressor of `skhouse.shallow`
        A fitted dense network.
    X : frame or array-like of shape (n_rows, n_columns)
        The rows at which to look.
    kind : {"log_odds", "slope"}, default="log_odds"
        "log_odds" is the generalized weight ``(dp / dx) / (p * (1 - p))``, with the
        network's input x and output p scaled to run from 0 to 1 over the training
        rows. It is NaN where p leaves that range, and large near its ends. "slope" is
        the derivative of `predict`, in the target's unit per unit of the column.
    by_start : bool, default=False
        Give each averaged start's, or member's, weights, not those of the average.
        Drivers that trend together stand in for each other; the starts then disagree.

    Returns
    -------
    DataFrame
        A column per numeric or boolean column of `X`, and its rows; with `by_start`,
        its rows for each `start`, the outer level of the index. A category, a date
        or a pair of coordinates has no gradient, and a missing cell gives NaN.

    Examples
    --------
    >>> from skhouse import MacroDNNRegressor
    >>> from skhouse.datasets import make_macro
    >>> X, y = make_macro(return_X_y=True, random_state=0)
    >>> model = MacroDNNRegressor(random_state=0).fit(X, y)
    >>> slopes = generalized_weights(model, X, kind="slope", by_start=True)
    >>> per_start = slopes.groupby("start").median()
    >>> bool((per_start["cpi"] > 0).all())
    True
    """
    if not isinstance(model, DifferentiableRegressor):
        raise ValueError(
            "'model' must be a MacroDNNRegressor, a DeepMLPRegressor or a regressor of "
            f"skhouse.shallow; got a {type(model).__name__}."
        )
    X, reader = model._check_homes(X), model._reader_
    features = _numeric_features(reader)
    columns = reader.feature_columns[features]
    blocks = []
    for homes in _small_blocks(reader, X):
        gradient = model._input_gradient(homes, by_start)
        output, slopes = gradient.output, gradient.slopes
        if not by_start:
            output, slopes = output.mean(axis=0)[None], slopes.mean(axis=0)[None]
        if (effects := reader.monotone) is not None:
            slopes[..., effects.features] = 0
            slopes = slopes + effects.slopes(homes.all_features)
        if kind == "slope":
            weights = reader.value_slopes(homes, slopes)
            weights *= model._target_scale_.price_slope(output, homes)[..., None]
        else:
            weights = slopes * _feature_ranges(reader, gradient)
            weights *= _log_odds_slope(
                output + homes.monotone_effect, *model._target_scale_.bounds
            )[..., None]
        is_missing = np.isnan(homes.values[:, columns])
        blocks.append(np.where(is_missing, np.nan, weights[..., features]))

    rows = X.index if isinstance(X, pd.DataFrame) else None
    names = [reader.column_names[j] for j in columns]
    frames = [pd.DataFrame(w, rows, names) for w in np.concatenate(blocks, axis=1)]
    if not by_start:
        return frames[0]
    starts = np.arange(len(frames)) if gradient.numbers is None else gradient.numbers
    return pd.concat(frames, keys=starts, names=["start"])


def _small_blocks(reader: HomeReader, X: Any) -> Iterator[Homes]:
    for homes in reader.read(X):
        yield from homes.blocks(_BLOCK_CELLS // max(homes.features.shape[1], 16))


def _numeric_features(reader: HomeReader) -> np.ndarray:
    """Return the features that are a column's own numbers."""
    # Coordinates also act through the location's effect, which moves in jumps.
    on_map = np.isin(reader.feature_columns, reader.coordinate_columns)
    return np.flatnonzero((reader.feature_kinds == "value") & ~on_map)


def _feature_ranges(reader: HomeReader, gradient: InputGradient) -> np.ndarray | float:
    if gradient.feature_ranges is not None:
        return gradient.feature_ranges
    if reader.scaling is None:  # Numbers passed through are taken to run from 0 to 1.
        return 1.0
    return reader.scaling["high"] - reader.scaling["low"]


def _log_odds_slope(output: np.ndarray, low: float, high: float) -> np.ndarray:
    """Return the derivative of ``log(p / (1 - p))``, where p runs from low to high."""
    p = (output - low) / (high - low or np.nan)
    return 1 / np.where((p > 0) & (p < 1), (high - low) * p * (1 - p), np.nan)
