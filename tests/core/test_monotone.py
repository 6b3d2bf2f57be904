import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from skhouse import BPRegressor, ComparablesRegressor
from skhouse.datasets import make_sales
from skhouse.inspection import generalized_weights
from tests.conftest import estimator_classes, quick

CONSTRAINED = [
    c
    for c in estimator_classes()
    if "monotonic_cst" in getattr(c, "_parameter_constraints", {})
]
SIGNS = {"size": 1, "rooms": -1, "lift": 1}  # In truth, rooms add to the price.


def with_gaps(X, share, rng):
    return X.astype({"lift": float}).mask(rng.random(X.shape) < share)


def test_seven_regressors_take_constraints():
    assert len(CONSTRAINED) == 7


@pytest.mark.parametrize("cls", CONSTRAINED)
def test_no_step_in_a_constrained_column_goes_the_wrong_way(cls, sales):
    rng, (X, y) = np.random.default_rng(0), sales
    X = X.assign(lift=rng.random(400) < 0.3)
    model = quick(cls).set_params(monotonic_cst=SIGNS).fit(with_gaps(X, 0.03, rng), y)
    # Homes that never were: shuffled columns, gaps, and sizes far past any sale's.
    homes = with_gaps(
        X.apply(lambda column: column.sample(frac=1, random_state=rng).array), 0.15, rng
    )
    homes["size"] *= 10 ** rng.normal(0, 0.5, 400)
    homes = pd.concat([homes, X.astype({"lift": float})])
    for column, sign in SIGNS.items():
        larger = homes.assign(**{column: homes[column] + 10 ** rng.uniform(-3, 3, 800)})
        change = sign * np.log(model.predict(larger) / model.predict(homes))
        assert change.min() > -1e-12
        assert column != "size" or np.median(change) > 0
        if cls is ComparablesRegressor:
            before, after = (model.appraise(t)["value"] for t in (homes, larger))
            assert (sign * np.log(after / before)).min() > -1e-12


def test_a_true_constraint_costs_nothing_and_recovers_the_elasticity():
    X, y = make_sales(3000, return_X_y=True, random_state=0)
    free, held = (
        BPRegressor(monotonic_cst=signs, random_state=0).fit(X[:2000], y[:2000])
        for signs in (None, {"size": 1, "rooms": 1, "year_built": 1})
    )
    homes = X[2000:]
    errors = [np.log(m.predict(homes) / y[2000:]).std() for m in (free, held)]
    assert errors[1] < 1.02 * errors[0]
    rise = held.predict(homes.assign(size=homes["size"] * 1.1)) / held.predict(homes)
    assert np.median(np.log(rise)) / np.log(1.1) == pytest.approx(0.7, abs=0.05)
    step = held.predict(homes[:9].assign(size=homes["size"] + 1e-4)) - held.predict(
        homes[:9]
    )
    slopes = generalized_weights(held, homes[:9], kind="slope")["size"]
    assert_allclose(slopes, step / 1e-4, rtol=1e-3)


@pytest.mark.parametrize("encoder", [None, "passthrough"])
@pytest.mark.parametrize("signs", [[0, -1], {1: -1}, np.array([0, -1])])
def test_an_array_is_constrained_by_position(signs, encoder):
    X = np.random.default_rng(0).random((300, 2))
    y = np.exp(X[:, 0] - X[:, 1] + 0.2 * np.sin(12 * X[:, 1]))
    network = BPRegressor(monotonic_cst=signs, encoder=encoder, random_state=0)
    model = make_pipeline(MinMaxScaler(), network).fit(X, y)
    values = model.predict(np.column_stack([np.full(99, 0.5), np.linspace(-1, 2, 99)]))
    assert np.diff(values).max() <= 0
    assert values[0] > 2 * values[-1]


@pytest.mark.parametrize(
    ("signs", "message"),
    [
        ({"type": 1}, "'type', which is read as a category"),
        ({"date": 1}, "read as a date"),
        ({"latitude": -1}, "read as a coordinate"),
        ({"pool": 1}, "monotonic_cst names 'pool'"),
        ({"size": 2}, "must be 1, -1 or 0"),
        ([1, 0], "X has 8 columns"),
    ],
)
def test_a_constraint_that_cannot_hold_is_refused(sales, signs, message):
    with pytest.raises(ValueError, match=message):
        BPRegressor(monotonic_cst=signs).fit(*sales)


def test_a_series_of_signs_is_matched_by_name(sales):
    X, y = sales
    by_name = BPRegressor(monotonic_cst={"size": 1}, max_iter=5, random_state=0)
    expected = by_name.fit(X, y).predict(X)
    signs = pd.Series(0, sorted(X.columns)).mask(lambda s: s.index == "size", 1)
    assert_allclose(
        by_name.set_params(monotonic_cst=signs).fit(X, y).predict(X), expected
    )
