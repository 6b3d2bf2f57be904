"""Saved estimators give the same output in a new process, and in later releases.

`python tests/test_saved_models.py` rewrites saved_models/. Files that a release has
written stand for its users' models: change the code, not them, to make this test pass.
"""

import json
import pickle
import runpy
import subprocess
import sys
import zipfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal

from skhouse.datasets import make_macro, make_sales

KEPT = Path(__file__).parent / "saved_models"
NUMBERS = ["size", "rooms"]


def load_skops(path):
    return skops.io.load(path, trusted=skops.io.get_untrusted_types(file=path))


def save_skops(model, path):
    skops.io.dump(model, path, compression=zipfile.ZIP_DEFLATED)


FORMATS = {
    "pickle": (
        lambda model, path: path.write_bytes(pickle.dumps(model)),
        lambda path: pickle.loads(path.read_bytes()),
    ),
    "joblib": (joblib.dump, joblib.load),
    "skops": (save_skops, load_skops),
}


def columns_for(name, homes):
    return {
        "NarrowingSearchCV": homes[NUMBERS],
        "TimeAdjustedRegressor": homes[[*NUMBERS, "date"]],
        "RepeatSalesIndex": homes,
    }.get(name, homes.drop(columns="parcel"))


def output(model, folder):
    """Return what a model says of the homes or the drivers in `folder`, as a list."""
    name = type(model).__name__
    X = columns_for(name, pd.read_csv(folder / "homes.csv", parse_dates=["date"]))
    if name.startswith("Macro"):
        X = pd.read_csv(folder / "drivers.csv")
    parts = {
        "ComparablesRegressor": lambda: [model.predict(X), model.predict_interval(X)],
        "HedonicIndex": lambda: [model.index_, model.standard_error_],
        "RepeatSalesIndex": lambda: [model.index_, model.standard_error_],
        "IndexForecaster": lambda: [model.forecast(3), model.forecast_interval(3)],
        "SaleScreener": lambda: [model.report_[["position", "typical_price"]]],
        "TableEncoder": lambda: [model.transform(X[-2:])],
    }.get(name, lambda: [model.predict(X)])()
    return np.concatenate([np.ravel(part) for part in parts]).astype(float).tolist()


def write(folder, formats):
    """Fit every estimator; save it, new rows to try it on, and its output for them."""
    common = runpy.run_path(str(Path(__file__).with_name("conftest.py")))
    X, y = make_sales(205, return_X_y=True, start="2023-01-01", random_state=0)
    y[0] *= 10  # For the screener to report.
    X["year_built"] = X["year_built"].where(X.index % 12 > 0)
    X.loc[203, "date"] = pd.Timestamp("2025-06-01")  # Past the trend's end.
    drivers, index = make_macro(return_X_y=True, random_state=0)
    X[200:].to_csv(folder / "homes.csv", index=False)
    drivers[60:65].to_csv(folder / "drivers.csv", index=False)

    expected = {}
    for cls in common["estimator_classes"]():
        name, model = cls.__name__, common["quick"](cls)
        if name == "RepeatSalesIndex":
            model = cls("parcel")
        if name.endswith("Index"):
            model.set_params(freq="Q")
        if name.startswith("Macro") or name == "IndexForecaster":
            model.fit(drivers[:60], index[:60])
        else:
            model.fit(columns_for(name, X[:200]), y[:200])
        expected[name] = output(model, folder)
        for suffix in formats:
            FORMATS[suffix][0](model, folder / f"{name}.{suffix}")
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


def read(folder):
    """Write the output of every model that is saved in `folder`."""
    found = {
        path.name: output(load(path), folder)
        for suffix, (_, load) in FORMATS.items()
        for path in folder.glob(f"*.{suffix}")
    }
    (folder / "found.json").write_text(json.dumps(found))


def expected_output(estimator, folder):
    values = json.loads((folder / "expected.json").read_text())[
        type(estimator).__name__
    ]
    assert np.isfinite(values).all()
    assert np.ptp(values) > 0
    return values


@pytest.fixture(scope="module")
def reopened(tmp_path_factory):
    """A folder of models that were saved here and opened in one new process."""
    folder = tmp_path_factory.mktemp("saved")
    write(folder, FORMATS)
    code = (
        "import pathlib, runpy, sys;"
        "runpy.run_path(sys.argv[1])['read'](pathlib.Path(sys.argv[2]))"
    )
    subprocess.run([sys.executable, "-c", code, __file__, folder], check=True)
    return folder


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_new_process_gives_the_same_output(estimator, suffix, reopened):
    found = json.loads((reopened / "found.json").read_text())
    assert_array_equal(
        found[f"{type(estimator).__name__}.{suffix}"],
        expected_output(estimator, reopened),
    )


# scikit-learn warns of any version but the one that saved its own estimators.
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_model_kept_from_the_first_release_still_opens(estimator):
    model = load_skops(KEPT / f"{type(estimator).__name__}.skops")
    assert_allclose(output(model, KEPT), expected_output(estimator, KEPT), rtol=1e-6)
    # Cloning and refitting need every parameter of today's class.
    assert (
        model.get_params(deep=False).keys() == estimator.get_params(deep=False).keys()
    )


if __name__ == "__main__":
    KEPT.mkdir(exist_ok=True)
    write(KEPT, ["skops"])
