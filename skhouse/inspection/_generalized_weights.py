"""How a dense network's output answers to each column, by exact gradient."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

import skhouse
from skhouse._core import Homes
from skhouse._dense import Network, with_ones
from skhouse._tables import check_table, column_names
from skhouse._utils import StrOptions, validate_params
from skhouse.macro import MacroDNNRegressor
from skhouse.preprocessing import clip_slope, scale_slope
from skhouse.shallow import NetworkRegressor

_BLOCK_CELLS = 2**16  # Each start has a slope for every cell.


class _Gradient(NamedTuple):
    """The output of one or more starts, and how it moves with each feature."""

    output: np.ndarray  # On the scale of `Sales.target`: (n_starts, n).
    slopes: np.ndarray  # Per range of the network's input: (n_starts, n, n_features).
    gain: np.ndarray  # That input's ranges per unit of the feature.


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
    >>> from skhouse.datasets import make_macro
    >>> X, y = make_macro(return_X_y=True, random_state=0)
    >>> model = MacroDNNRegressor(random_state=0).fit(X, y)
    >>> slopes = generalized_weights(model, X, kind="slope", by_start=True)
    >>> per_start = slopes.groupby("start").median()
    >>> bool((per_start["cpi"] > 0).all())
    True
    """
    # skhouse loads torch only once it is asked for a deep network.
    if not isinstance(model, MacroDNNRegressor | NetworkRegressor) and not isinstance(
        model, skhouse.DeepMLPRegressor
    ):
        raise ValueError(
            "'model' must be a MacroDNNRegressor, a DeepMLPRegressor or a regressor of "
            f"skhouse.shallow; got a {type(model).__name__}."
        )
    check_is_fitted(model)
    X = check_table(model, X, reset=False)
    columns, features = _numeric_columns(model)
    blocks = [
        np.where(
            np.isnan(homes.values[:, columns]),
            np.nan,
            _weights(model, homes, kind, by_start)[..., features],
        )
        for homes in _small_blocks(model, X)
    ]
    weights = np.concatenate(blocks, axis=1)
    rows = X.index if isinstance(X, pd.DataFrame) else None
    names = np.array(column_names(model))[columns].tolist()
    frames = [pd.DataFrame(values, rows, names) for values in weights]
    if not by_start:
        return frames[0]
    starts = np.flatnonzero(getattr(model, "averaged_", [True] * len(frames)))
    return pd.concat(frames, keys=starts, names=["start"])


def _small_blocks(model: Any, X: Any) -> Iterator[Homes]:
    for homes in model._read_homes(X):
        n_rows, n_features = homes.features.shape
        step = max(1, _BLOCK_CELLS // max(n_features, 16))
        for start in range(0, n_rows, step):
            yield homes.take(np.arange(start, min(start + step, n_rows)))


def _numeric_columns(model: Any) -> tuple[list[int], list[int]]:
    """Return the columns that reach the network as numbers, and their features."""
    if model.encoder_ is None:
        return list(range(model.n_features_in_)), list(range(model.n_features_in_))
    # Coordinates also act through the nearest sales, and so move the output in jumps.
    names, on_map = column_names(model), model.encoder_.coordinates_ or ()
    found = {
        feature["column"]: place
        for place, feature in enumerate(model.encoder_._features_)
        if feature["rule"] == "number"
        and not feature["suffix"]
        and names[feature["column"]] not in on_map
    }
    return list(found), list(found.values())


def _weights(model: Any, homes: Homes, kind: str, by_start: bool) -> np.ndarray:
    if isinstance(model, MacroDNNRegressor):
        output, slopes, gain = _macro(model, homes)
    elif isinstance(model, NetworkRegressor):
        output, slopes, gain = _per_range(model, homes, *_shallow(model, homes))
    else:
        from skhouse.inspection._deep import member_slopes

        found = member_slopes(model, homes, by_start)
        output, slopes, gain = _per_range(model, homes, *found)
    if not by_start:
        output, slopes = output.mean(axis=0)[None], slopes.mean(axis=0)[None]
    low, high = model._target_range_
    if kind == "log_odds":
        p = (output - low) / (high - low or np.nan)
        divisor = np.where((p > 0) & (p < 1), (high - low) * p * (1 - p), np.nan)
        return slopes / divisor[..., None]
    outer = np.full(output.shape, model._target_spread_)
    if model._scaling_ is not None:
        outer *= clip_slope(output, low, high, margin=1.0)
    if model.log_target_:
        outer *= model._to_prices(output, homes.days)
    return outer[..., None] * slopes * gain


def _macro(model: MacroDNNRegressor, homes: Homes) -> _Gradient:
    network, layers = model._network()
    inputs, starts = model._scaled_drivers(homes), np.flatnonzero(model.averaged_)
    slopes = np.zeros((len(starts), *homes.features.shape))
    found = [_forth_and_back(network, [x[i] for x in layers], inputs) for i in starts]
    outputs, driver_slopes = map(np.array, zip(*found, strict=True))
    low, high = model._target_range_
    slopes[..., model._is_driver_] = (high - low) * driver_slopes
    gain = np.zeros(len(model._is_driver_))
    gain[model._is_driver_] = model._gain_
    return _Gradient(low + (high - low) * outputs, slopes, gain)


def _shallow(model: NetworkRegressor, homes: Homes) -> tuple[np.ndarray, np.ndarray]:
    network = Network([*map(len, model.coefs_), 1], model._activation_)
    pairs = zip(model.coefs_, model.intercepts_, strict=True)
    layers = [np.column_stack([coef.T, bias]) for coef, bias in pairs]
    output, slopes = _forth_and_back(network, layers, homes.features)
    return output[None], slopes[None]


def _per_range(
    model: Any, homes: Homes, output: np.ndarray, slopes: np.ndarray
) -> _Gradient:
    """Restate slopes per unit of a scaled feature as slopes per its range."""
    # Numbers that were passed through are taken to run from 0 to 1 already.
    span, gain = np.ones(1), np.ones(1)
    if (scaling := model._scaling_) is not None:
        span = scaling["high"] - scaling["low"]
        raw = homes.values
        if model.encoder_ is not None:
            raw = model.encoder_._encode(raw)
        gain = scale_slope(scaling, raw) / np.where(span > 0, span, np.inf)
    return _Gradient(output, slopes * span, gain)


def _forth_and_back(
    network: Network, layers: list[np.ndarray], inputs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the output, and d output / d input in the shape of `inputs`."""
    outputs = network.forward(layers, with_ones(inputs, float))
    deltas = network.backward(layers, outputs, np.ones(len(inputs)))
    return outputs[-1][0], deltas[0].T @ layers[0][:, :-1]
