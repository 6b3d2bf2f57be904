"""Bring the state of an estimator that an earlier release saved to today's format.

No other module knows of old formats. Each step maps plain data to plain data, and tells
estimators apart by what they saved, so that it goes on working as the classes change.
An estimator inside another has been upgraded by the time the outer one is.
"""

import importlib
import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from skhouse._utils._compat import boosted_tree_arrays, svr_arrays

FORMAT = 4
RECORD_KEY = "__record__"  # In a dict that stands for a record, the record's name.

State = dict[str, Any]

# Classes that pickles name by a module that is gone: old module, old name, new place.
_MOVED = {
    "skhouse.deep._layers": {
        "Convolutions": "skhouse.deep._member_layers.Convolutions",
        "Dense": "skhouse.deep._member_layers.Dense",
        "Head": "skhouse.deep._member_layers.Head",
        "Waves": "skhouse.deep._member_layers.PeriodicEmbedding",
    },
}


def upgrade(state: State, saved_format: int) -> State:
    """Return `state`, which this may change, in the format `FORMAT`."""
    for steps in _STEPS[saved_format - 1 :]:
        for step, attributes in steps:
            if state.keys() >= attributes:
                step(state)
    return state


def _stand_in(module_name: str, moved: dict[str, str]) -> types.ModuleType:
    """Return a module that imports each moved class when a pickle asks for it."""

    def find(name: str) -> Any:
        if name not in moved:
            raise AttributeError(f"module {module_name!r} has no attribute {name!r}")
        new_module, _, new_name = moved[name].rpartition(".")
        return getattr(importlib.import_module(new_module), new_name)

    module = types.ModuleType(module_name)
    vars(module)["__getattr__"] = find
    return module


sys.modules.update({name: _stand_in(name, moved) for name, moved in _MOVED.items()})


def _record(name: str, **fields: Any) -> State:
    return {RECORD_KEY: name, **fields}


def _renamed(fields: State, **new_names: str) -> State:
    return {new_names.get(name, name): value for name, value in fields.items()}


# From format 1 to 2


def _encoder_1(state: State) -> None:
    schema = [dict(column) for column in state.pop("_readings_")]
    state["_schema_"] = schema
    state["_word_models_"] = {
        j: column.pop("words") for j, column in enumerate(schema) if "words" in column
    }
    for column in schema:
        if "number_format" in column:
            column["number_format"] = _renamed(
                column["number_format"], leaning="fallback_decimal"
            )
    state["_features_"] = [_renamed(f, rule="kind") for f in state["_features_"]]
    for feature in state["_features_"]:
        if feature["kind"] == "number":
            by_suffix = {"": "value", "_number": "leading_number"}
            feature["kind"] = by_suffix.get(feature["suffix"], "topic")


def _dated_1(state: State) -> None:
    state["_date_schema_"] = state.pop("_reading_")


def _comparables_1(state: State) -> None:
    model, book = state.pop("_model_"), state.pop("_book_")
    roles = dict(model["columns"])
    roles["projection"] = roles.pop("map")
    if roles["projection"] is not None:
        roles["projection"] = _record("Projection", **roles["projection"])
    # Release 0.1.0 gave the network its inputs in the table's order.
    of_places = np.isin(roles["feature_columns"], [-1, *roles["areas"]])
    inputs = model.get("inputs", np.flatnonzero(~(roles["is_effect"] & of_places)))
    n_members = len(model["helpers"])
    base_models = [
        _record("BaseModel", model=fitted, weight=share / n_members, member=member)
        for member, (trees, network) in enumerate(model["helpers"])
        for fitted, share in [
            (_record("BoostedTrees", **boosted_tree_arrays(trees)), 0.33),
            (network, 0.25),
        ]
    ]
    ensemble = _record(
        "Ensemble",
        roles=_record("ColumnRoles", **roles),
        inputs=inputs,
        network=model["network"],
        kernel=model["kernel"],
        base_models=base_models,
    )
    book = _renamed(
        book,
        surprise="trend_residual",
        certainty="precision",
        twin_label="duplicate_label",
    )
    book["sites"] = _record(
        "Sites",
        **_renamed(book["sites"], blur="location_radius", description="outputs"),
    )
    profile = _renamed(state.pop("_norms_"), traits="home_features")
    calibration = _renamed(
        state.pop("_calibration_"), typical_miss="rmse", far="max_remoteness"
    )
    state["_appraiser_"] = _record(
        "Appraiser",
        ensemble=ensemble,
        store=_record("SalesStore", **book),
        search_axes=state.pop("_axes_"),
        profile=_record("TrainingProfile", **profile),
        calibration=_record("Calibration", **calibration),
        target_scale=_target_scale_1(state),
        training_trend=state["_training_trend_"],
    )
    state["_trend_"] = state.pop("_training_trend_")


def _deep_1(state: State) -> None:
    # The features that it left out had, and keep, a gain of 0 in the scaling.
    state["_is_used_"] = np.full(state["_arguments_"]["n_features"], True)


def _macro_1(state: State) -> None:
    state["is_driver_"] = state.pop("_is_driver_")


def _svr_1(state: State) -> None:
    state["_svr_arrays_"] = svr_arrays(state.pop("svr_"))


def _regressor_1(state: State) -> None:
    numbered = [f"x{j}" for j in range(state["n_features_in_"])]
    names = list(state.get("feature_names_in_", numbered))
    date, trend = state.pop("date_"), state["_trend_"]
    state["_target_scale_"] = _target_scale_1(state)
    state["_reader_"] = _record(
        "HomeReader",
        column_names=names,
        encoder=state.pop("encoder_"),
        allows_gaps=state["encoder"] != "passthrough",
        date_column=None if date is None else names.index(date),
        period=None if trend is None else (trend["first_day"], trend["last_day"]),
        scaling=state.pop("_scaling_"),
    )
    for name in "_trend_", "_target_mean_", "_target_spread_", "_target_range_":
        del state[name]
    del state["log_target_"]


def _target_scale_1(state: State) -> State:
    return _record(
        "TargetScale",
        in_logs=state["log_target_"],
        trend=state["_trend_"],
        mean=state["_target_mean_"],
        std=state["_target_spread_"],
        bounds=state["_target_range_"],
        clips=state["_scaling_"] is not None,
    )


def _forecaster_1(state: State) -> None:
    def regression(fields: State) -> State:
        return _renamed(fields, foresees="sees_current_move", spread="std")

    del state["_per_year_"]
    state["_models_"] = regression(state["_models_"][0]), state["_models_"][1]
    if state["_response_"] is not None:
        state["_response_"] = regression(state["_response_"])


# From format 2 to 3. Old models go on filling gaps with medians, and levelling off.


def _encoder_2(state: State) -> None:
    state["_imputer_"], state["_telling_columns_"] = None, []
    state["_place_unit_"] = None
    state["_zero_is_no_place_"] = state["coordinates_"] is not None
    for column in state["_schema_"]:
        levels = column.get("levels", {})
        unpadded = {k.lstrip("0") or "0": levels[k] for k in levels if k.isdigit()}
        levels.update(unpadded | levels)


def _comparables_2(state: State) -> None:
    state["_appraiser_"]["profile"]["size_columns"] = np.empty(0, dtype=np.intp)


def _time_adjusted_2(state: State) -> None:
    state["_worths_"], state["_misleading_"] = [], []


def _forecaster_2(state: State) -> None:
    state["_is_smoothed_"] = False


def _index_2(state: State) -> None:
    state["_unsmoothed_"] = None if state["smooth"] else state["_market_"]
    state["_revision_std_"] = 0.0


# From format 3 to 4. Old models go on continuing the market as they did, and old
# comparables lack their sales' columns.


def _trends_3(state: State) -> None:
    appraiser = state.get("_appraiser_", {})
    holders = [
        state.get("_target_scale_"),
        state.get("_reader_", {}).get("deflation"),
        appraiser.get("target_scale"),
    ]
    trends = [holder["trend"] for holder in holders if holder]
    for trend in *trends, appraiser.get("training_trend"), state.get("_trend_"):
        if trend is not None:
            trend["outlook"] = None


def _forecasts_3(state: State) -> None:
    state["_handover_"] = np.inf


def _comparables_3(state: State) -> None:
    appraiser = state["_appraiser_"]
    roles, store = appraiser["ensemble"]["roles"], appraiser["store"]
    roles |= {"identifying": list(range(len(roles["names"]))), "parcel": None}
    appraiser["profile"]["slopes"] = np.zeros(len(roles["feature_columns"]))
    label, duplicate, n = (
        store.pop("label"),
        store.pop("duplicate_label"),
        len(store["key"]),
    )
    twins = np.flatnonzero((label != duplicate) & (label == label))
    sale = np.append(np.arange(n), twins)
    store["rows"] = _record(
        "SaleRows",
        label=np.concatenate([label, duplicate[twins]]),
        parcel=np.zeros(len(sale), np.uint64),
        sale=sale,
    )
    store |= {"cells": None, "features": np.empty((n, 0)), "home_key": store["key"]}
    store |= {name: np.zeros(n, np.float32) for name in ("offset", "leverage", "std")}


def _deep_3(state: State) -> None:
    losses = enumerate(state["loss_curve_"], start=1)
    history = [{"epoch": number, "train_loss": loss} for number, loss in losses]
    for epoch, loss in zip(history, state["validation_curve_"], strict=False):
        epoch["valid_loss"] = loss
    state["history_"], state["solver_"] = history, state["solver"]


def _screened_3(state: State) -> None:
    state["_n_rows_given_"] = getattr(state["regressor_"], "_n_rows_given_", 0)
    state["_screened_out_"] = np.empty(0, np.uint64)
    state["ignored_sales_"] = state["screener_"]._marked_["position"]


# Per format, in order: each step, and the attributes that mark its estimators. One
# alone could be an attribute of a user's subclass.
_STEPS: list[list[tuple[Callable[[State], None], set[str]]]] = [
    [
        (_encoder_1, {"_readings_", "_features_"}),
        (_dated_1, {"_reading_", "date_"}),
        (_comparables_1, {"_book_", "_norms_"}),
        (_deep_1, {"_arguments_", "n_members_"}),
        (_svr_1, {"svr_", "_sample_factor_"}),
        (_macro_1, {"_is_driver_", "_gain_"}),
        (_regressor_1, {"_target_mean_", "_target_spread_"}),
        (_forecaster_1, {"_response_", "_calendar_"}),
    ],
    [
        (_encoder_2, {"_schema_", "_features_"}),
        (_comparables_2, {"_appraiser_", "_n_rows_given_"}),
        (_time_adjusted_2, {"_date_feature_", "_in_logs_"}),
        (_forecaster_2, {"_response_", "_calendar_"}),
        (_index_2, {"_market_", "_levels_"}),
    ],
    [
        (_trends_3, {"_target_scale_", "_reader_"}),
        (_trends_3, {"_trend_", "_date_feature_"}),
        (_forecasts_3, {"_response_", "_calendar_"}),
        (_forecasts_3, {"_market_", "_levels_"}),
        (_comparables_3, {"_appraiser_", "_n_rows_given_"}),
        (_deep_3, {"_arguments_", "n_members_"}),
        (_screened_3, {"screener_", "regressor_"}),
    ],
]
