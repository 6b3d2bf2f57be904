"""Models that release 0.1.0 fitted on a clean table, and saved with skops, still open.

They are of format 1, but predate the comparables' order of inputs.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.saving.cases import load_skops

KEPT = Path(__file__).parent / "format_1_clean"
EXPECTED = json.loads((KEPT / "expected.json").read_text())


def table_for(name):
    if name.startswith("Macro"):
        return pd.read_csv(KEPT / "drivers.csv")
    homes = pd.read_csv(KEPT / "homes.csv", parse_dates=["date"])
    return {
        "NarrowingSearchCV": homes[["size", "rooms"]],
        "TimeAdjustedRegressor": homes[["size", "rooms", "date"]],
    }.get(name, homes.drop(columns="parcel"))


def output(name, model):
    X = table_for(name)
    parts = {
        "ComparablesRegressor": lambda: [model.predict(X), model.predict_interval(X)],
        "HedonicIndex": lambda: [model.index_, model.standard_error_],
        "RepeatSalesIndex": lambda: [model.index_, model.standard_error_],
        "IndexForecaster": lambda: [model.forecast(3), model.forecast_interval(3)],
        "SaleScreener": lambda: [model.report_[["position", "typical_price"]]],
        "TableEncoder": lambda: [model.transform(X[-2:])],
    }.get(name, lambda: [model.predict(X)])()
    return np.concatenate([np.ravel(part) for part in parts]).astype(float)


# Files of format 1 hold estimators of scikit-learn, which warns of another version.
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", EXPECTED)
def test_it_gives_the_output_that_it_gave(name):
    model = load_skops(KEPT / f"{name}.skops")
    assert np.ptp(EXPECTED[name]) > 0
    assert_allclose(output(name, model), EXPECTED[name], rtol=1e-6)
    # Cloning and refitting need every parameter of today's class.
    assert vars(model).keys() >= model.get_params(deep=False).keys()
