"""The model and the tables that a home report was given, in one form."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skhouse._tables import column_names, is_frame
from skhouse.model_selection import RegionalRegressor, region_model
from skhouse.screening import ScreenedRegressor


def unwrapped(model: Any) -> Any:
    """Return the fitted model with comparables inside any searches and screening."""
    check_is_fitted(model)
    if hasattr(model, "best_estimator_"):
        return unwrapped(model.best_estimator_)
    if isinstance(model, ScreenedRegressor):
        return unwrapped(model.regressor_)
    # Known by its methods, since importing the class would load torch.
    if not (hasattr(model, "adjustments") and hasattr(model, "sales")):
        raise TypeError(
            f"A report cannot take comparable sales from a {type(model).__name__}. "
            "Pass a ComparablesRegressor, alone or in a ScreenedRegressor or a "
            "RegionalRegressor."
        )
    return model


def valuing_model(model: Any, home: pd.DataFrame) -> Any:
    """Return the `ComparablesRegressor` that values the home."""
    while isinstance(model, RegionalRegressor):
        model = unwrapped(region_model(model, home))
    return model


def used_columns(model: Any) -> dict[str, str]:
    """Return the kind of each column that the model does not ignore."""
    if model.encoder_ is None:
        return dict.fromkeys(column_names(model), "number")
    kinds = model.encoder_.column_kinds_
    return {name: kind for name, kind in kinds.items() if kind != "ignored"}


def point_column(model: Any) -> str | None:
    """Return the column that holds both coordinates, if the model has one."""
    first, second = model.coordinates_ or (None, None)
    return first if first == second else None


def as_frame(model: Any, homes: Any, name: str) -> pd.DataFrame:
    """Return one home or several as a pandas frame, with any labels that they have."""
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
    if cells.shape[1:] != (model.n_features_in_,):
        raise ValueError(
            f"{name} must be a frame, a Series, a dict or an array of the model's "
            f"{model.n_features_in_} columns; got a {type(homes).__name__} of shape "
            f"{np.shape(homes)}."
        )
    columns = getattr(model, "feature_names_in_", None)
    return pd.DataFrame(cells, columns=columns).infer_objects()


def by_name(model: Any, homes: pd.DataFrame) -> pd.DataFrame:
    """Return the homes under the model's column names: x0, x1, ... if it has none."""
    if hasattr(model, "feature_names_in_"):
        return homes.loc[:, homes.columns.isin(column_names(model))]
    return homes.set_axis(column_names(model), axis=1)
