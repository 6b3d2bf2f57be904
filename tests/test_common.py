"""What every estimator, and every regressor, must do."""

import logging
import pickle
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
import skops.io
import threadpoolctl
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, clone
from sklearn.callback import FitCallback, ProgressBar
from sklearn.exceptions import NotFittedError
from sklearn.metrics import root_mean_squared_log_error as rmsle
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils import estimator_checks

import skhouse
from skhouse.datasets import make_sales
from skhouse.preprocessing import TableEncoder
from tests.monitoring import logged_r2, r2_monitor

# These cannot work without dates, which the checks' random arrays lack.
NEED_DATES = {"HedonicIndex", "RepeatSalesIndex", "IndexForecaster"}
CHECKS_WITHOUT_DATA = [
    estimator_checks.check_estimator_cloneable,
    estimator_checks.check_get_params_invariance,
    estimator_checks.check_no_attributes_set_in_init,
    estimator_checks.check_parameters_default_constructible,
    estimator_checks.check_set_params,
]


class OnStep(FitCallback):
    """A callback that calls `action` at the end of every training step."""

    def __init__(self, action):
        self.action = action

    def setup(self, estimator, context):
        pass

    teardown = on_fit_task_begin = setup

    def on_fit_task_end(self, estimator, context):
        return self.action() if context.parent is not None else False


def interrupt():
    raise KeyboardInterrupt


def to_polars(X):
    return pl.DataFrame(X.to_dict("list"), strict=False, nan_to_null=True)


def leaves(value):
    if isinstance(value, BaseEstimator) and value.__module__.startswith("skhouse"):
        value = value.__getstate__()
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_checks(estimator):
    name = type(estimator).__name__
    estimator_checks.check_param_validation(name, estimator)
    if name in NEED_DATES:
        for check in CHECKS_WITHOUT_DATA:
            check(name, estimator)
        return
    results = estimator_checks.check_estimator(estimator)
    not_passed = {r["check_name"] for r in results if r["status"] != "passed"}
    # That one skips itself unless SciPy is in its array API mode.
    assert not_passed <= {"check_array_api_input"}
    estimator_checks.check_dataframe_column_names_consistency(name, estimator)


def test_every_parameter_is_documented(estimator):
    described = " ".join(
        line.partition(" : ")[0]
        for line in estimator.__doc__.splitlines()
        if " : " in line
    )
    assert set(estimator.get_params(deep=False)) <= set(
        described.replace(",", "").split()
    )


def test_regressors_are_importable_from_the_top(regressor):
    assert getattr(skhouse, type(regressor).__name__) is type(regressor)


def test_shallow_networks_do_not_import_torch():
    code = (
        "import sys, skhouse;"
        "skhouse.BPRegressor().fit([[1], [2]], [3, 4]);"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


# Input


def test_a_raw_table_gives_good_prices(regressor):
    market = make_sales(2000, noise=0.1, random_state=1)
    X, y = market.data, market.target
    estimate = regressor.fit(X[:1500], y[:1500]).predict(X[1500:])
    assert rmsle(y[1500:], estimate) < 0.15
    assert y.pipe(np.log).std() > 0.35


def test_polars_and_object_arrays_match_pandas(regressor, sales):
    X, y = sales
    expected = clone(regressor).fit(X, y).predict(X)
    lazy = to_polars(X).lazy()
    assert_allclose(
        clone(regressor).fit(lazy, pl.Series(y.to_numpy())).predict(lazy), expected
    )
    regressor.set_params(encoder=TableEncoder(coordinates=(5, 6)))
    assert_allclose(
        regressor.fit(X.to_numpy(), list(y)).predict(X.to_numpy()), expected
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.int64])
def test_any_number_type_fits_alike(regressor, sales, dtype):
    X, y = sales[0][["size", "rooms"]].round().to_numpy(), sales[1].round().to_numpy()
    expected = clone(regressor).fit(X, y).predict(X)
    estimate = regressor.fit(X.astype(dtype), y.astype(dtype)).predict(X.astype(dtype))
    assert estimate.dtype == np.float64
    assert_allclose(estimate, expected)


def test_a_column_of_prices_is_not_broadcast(regressor, sales):
    X, y = sales
    expected = clone(regressor).fit(X, y).predict(X)
    with pytest.warns(sklearn.exceptions.DataConversionWarning):
        regressor.fit(X, y.to_frame())
    assert_array_equal(regressor.predict(X), expected)


def test_a_prediction_depends_on_its_own_row_only(regressor, sales, monkeypatch):
    X, y = sales
    together = regressor.fit(X, y).predict(X)
    alone = regressor.predict(X[7:8])
    assert alone.shape == (1,)
    assert_allclose(alone, together[7], rtol=1e-10)
    monkeypatch.setattr("skhouse._core._reader._BLOCK_CELLS", 1000)
    assert_allclose(regressor.predict(X[::-1]), together[::-1], rtol=1e-10)
    assert_allclose(regressor.predict(to_polars(X)), together, rtol=1e-10)


def test_a_block_counts_the_features_that_a_column_becomes(monkeypatch):
    X = pd.DataFrame({"street": [f"S{i % 50}" for i in range(250)]})
    model = skhouse.BPRegressor(max_iter=1, encoder=TableEncoder(max_one_hot=50))
    model.fit(X, np.arange(100, 350))
    monkeypatch.setattr("skhouse._core._reader._BLOCK_CELLS", 1000)
    assert 900 < max(homes.features.size for homes in model._reader_.read(X)) <= 1000


def test_dtypes_and_level_order_may_change_after_fit(regressor, sales):
    X, y = sales
    expected = regressor.fit(X, y).predict(X)
    changed = X.assign(
        district=X["district"].cat.reorder_categories(
            X["district"].cat.categories[::-1]
        ),
        type=X["type"].astype(object),
        rooms=X["rooms"].astype("Float32"),
        year_built=X["year_built"].astype(str),
        date=X["date"].dt.strftime("%Y-%m-%d"),
    )
    assert_allclose(regressor.predict(changed), expected)


def test_gaps_and_unseen_levels_predict_sensibly(regressor, sales):
    X, y = sales
    regressor.fit(X, y)
    for odd in X.assign(district="Atlantis"), *(X.assign(**{name: None}) for name in X):
        assert rmsle(y, regressor.predict(odd)) < y.pipe(np.log).std() * 1.3


def test_bad_input_names_its_cause(regressor, sales):
    X, y = sales
    with pytest.raises(ValueError, match="no rows"):
        regressor.fit(X[:0], y[:0])
    with pytest.raises(ValueError, match=r"missing .* 1 of 400 rows .* position 3"):
        regressor.fit(X, y.mask(y.index == 3))
    with pytest.raises(ValueError, match="infinite in 1 of 400"):
        regressor.fit(X, y.mask(y.index == 3, np.inf))
    with pytest.raises(ValueError, match="'size' holds infinity"):
        regressor.fit(X.assign(size=np.inf), y)
    regressor.fit(X, y)
    with pytest.raises(ValueError, match="'size' holds infinity"):
        regressor.predict(X.assign(size=-np.inf))
    with pytest.raises(ValueError, match=r"missing:\n- rooms"):
        regressor.predict(X.drop(columns="rooms"))
    with pytest.raises(ValueError, match=r"unseen at fit time:\n- pool"):
        regressor.predict(X.assign(pool=1))


def test_the_table_is_left_unchanged(regressor, sales):
    X, y = sales
    before = X.copy(), y.copy()
    regressor.fit(X, y).predict(X)
    assert X.equals(before[0])
    assert y.equals(before[1])


def test_passthrough_takes_numbers_only(regressor, sales):
    X, y = sales
    numbers = X[["size", "rooms"]] / [100, 5]
    regressor.set_params(encoder="passthrough").fit(numbers, y)
    (homes,) = regressor._reader_.read(numbers * 1000)
    assert_array_equal(homes.features, numbers * 1000)
    with pytest.raises(ValueError, match="'size' has missing values"):
        regressor.predict(numbers.assign(size=np.nan))
    with pytest.raises(ValueError, match="'type' is read as a number"):
        regressor.fit(X, y)


def test_it_works_behind_a_scaler_in_a_grid_search(regressor, sales):
    X, y = sales
    pipeline = make_pipeline(TableEncoder(), MinMaxScaler(), regressor)
    grid = {f"{pipeline.steps[-1][0]}__random_state": np.arange(2)}
    with sklearn.config_context(transform_output="pandas"):
        search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, y)
    assert search.best_score_ > 0.7


# Target


def test_prices_come_back_in_their_own_unit(regressor, sales):
    X, y = sales
    in_units = clone(regressor).fit(X, y).predict(X)
    in_thousands = regressor.fit(X, y / 1000).predict(X)
    assert regressor.log_target_
    assert rmsle(in_units, in_thousands * 1000) < 0.01


def test_signed_targets_are_fitted_as_they_are(regressor, sales):
    X, y = sales
    assert regressor.fit(X, y - y.median()).score(X, y - y.median()) > 0.7
    assert not regressor.log_target_
    with pytest.raises(ValueError, match="200 of the 400 prices"):
        regressor.set_params(log_target=True).fit(X, y - y.median())


@pytest.mark.parametrize("unit", [1, 1e3, 1e6])
def test_zeros_among_prices_are_counted(regressor, sales, unit):
    X, y = sales
    y = y.mask(y.index < 7, 0) / unit
    with pytest.raises(ValueError, match="7 of the 400 prices in y are zero"):
        regressor.fit(X, y)
    assert not regressor.set_params(log_target=False).fit(X, y).log_target_


# Wild input


@pytest.mark.parametrize(
    "spoil",
    [
        lambda X: X.assign(constant=3.0, label="same"),
        lambda X: X.assign(empty=np.nan, blank=None),
        lambda X: X.assign(id=np.arange(len(X)), code=[f"s{i}" for i in X.index]),
        lambda X: X.assign(size=X["size"].mask(X.index == 0, 1e12)),
        lambda X: X.assign(rooms=X["rooms"].mask(X.index == 0, 33)),
        lambda X: X.assign(
            date=X["date"].mask(X.index == 0, pd.Timestamp("2204-01-01"))
        ),
        lambda X: X.assign(latitude=X["latitude"].mask(X.index < 3, 0)),
    ],
    ids=["constant", "empty", "id", "1e12", "33 rooms", "year 2204", "equator"],
)
def test_an_odd_column_does_not_spoil_the_fit(regressor, spoil):
    X, y = make_sales(1500, return_X_y=True, random_state=2)
    errors = [
        rmsle(y[1000:], regressor.fit(table[:1000], y[:1000]).predict(table[1000:]))
        for table in (X, spoil(X))
    ]
    assert errors[1] < 1.1 * errors[0]


@pytest.mark.parametrize("value", [1e9, -1e9, 1e308])
def test_a_typo_gives_no_absurd_price(regressor, sales, value):
    X, y = sales
    estimate = regressor.fit(X, y).predict(X.assign(size=value, rooms=33))
    assert y.min() / 3 < estimate.min()
    assert estimate.max() < y.max() * 3


def test_token_prices_are_left_out(regressor):
    X, y = make_sales(6000, return_X_y=True, random_state=3)
    tokens = np.arange(0, 3000, 200)
    errors = [
        rmsle(y[3000:], regressor.fit(X[:3000], prices[:3000]).predict(X[3000:]))
        for prices in (y, y.mask(y.index.isin(tokens), 1))
    ]
    assert_array_equal(regressor.ignored_sales_, tokens)
    assert errors[1] < 1.03 * errors[0]


@pytest.mark.parametrize("n_rows", [1, 2, 5])
def test_a_few_rows_give_prices_like_theirs(regressor, sales, n_rows):
    X, y = sales
    estimate = regressor.fit(X[:n_rows], y[:n_rows]).predict(X)
    assert y[:n_rows].min() / 2 < estimate.min()
    assert estimate.max() < y[:n_rows].max() * 2


@pytest.mark.parametrize("noise", [0, 0.05])
def test_one_category_alone_gives_each_level_its_price(regressor, noise):
    X = pd.DataFrame({"type": ["flat", "terrace", "villa"] * 200})
    worth = np.tile([100, 200, 400], 200)
    y = worth * np.random.default_rng(0).lognormal(0, noise, 600)
    assert_allclose(regressor.fit(X, y).predict(X), worth, rtol=0.15)


def test_a_constant_price_is_returned(regressor, sales):
    X, _ = sales
    assert_allclose(regressor.fit(X, np.full(len(X), 250_000)).predict(X), 250_000)


def test_a_table_with_nothing_in_it_gives_the_typical_price(regressor, sales):
    X, y = pd.DataFrame({"size": np.full(400, np.nan)}), sales[1]
    assert_allclose(regressor.fit(X, y).predict(X), np.exp(np.log(y).mean()), rtol=0.1)


# The sale date


def test_the_sale_date_is_found_or_asked_for(regressor, sales):
    X, y = sales
    X = X.rename(columns={"date": "a"}).assign(b=X["date"].iloc[::-1].to_numpy())
    assert regressor.fit(X.drop(columns="b"), y).date_ == "a"
    assert regressor.fit(X.rename(columns={"a": "SaleDate"}), y).date_ == "SaleDate"
    with pytest.raises(ValueError, match=r"unclear which .* \['a', 'b'\]"):
        regressor.fit(X, y)
    assert regressor.set_params(date="b").fit(X, y).date_ == "b"
    assert regressor.set_params(date=None).fit(X, y).date_ is None
    with pytest.raises(ValueError, match="date names 'sold'"):
        regressor.set_params(date="sold").fit(X, y)


def test_the_trend_goes_on_damped(regressor):
    X, y = make_sales(2000, return_X_y=True, growth=0.1, cycle=0, random_state=4)
    regressor.fit(X, y)
    last = X["date"].max()

    def level(date):
        return np.log(regressor.predict(X[:50].assign(date=date))).mean()

    after = [level(last + pd.DateOffset(years=n)) - level(last) for n in (1, 2, 100)]
    # Steady growth goes on for three years, and damping by 0.95 adds 19 months more.
    assert_allclose(after, np.log(1.1) * np.array([1, 2, 3 + 19 / 12]), rtol=0.3)
    assert level(pd.NaT) == pytest.approx(level(last))
    assert level(last) - level(X["date"].min()) == pytest.approx(1, abs=0.15)


# Weights, seeds and state


def test_a_weight_equals_repeating_the_row(regressor, sales):
    X, y = sales[0][["rooms", "type", "district"]], sales[1]  # Many homes are alike.
    weight = np.random.default_rng(0).integers(0, 4, len(X))
    repeated = np.random.default_rng(1).permutation(X.index.repeat(weight))
    expected = clone(regressor).fit(X.loc[repeated], y[repeated]).predict(X)
    assert_allclose(regressor.fit(X, y, sample_weight=weight).predict(X), expected)


def test_a_heavier_price_pulls_harder(regressor):
    X = np.tile(np.linspace(0, 1, 200), 2)[:, None]
    y, weight = np.repeat([100, 200], 200), np.repeat([1, 9], 200)
    estimate = regressor.fit(X, y, sample_weight=weight).predict(X)
    assert 180 < np.median(estimate) < 205  # The weighted geometric mean is 187.


def test_the_seed_fixes_the_result(regressor, sales):
    X, y = sales
    a, b, c = (
        regressor.set_params(random_state=s).fit(X, y).predict(X) for s in (1, 1, 2)
    )
    assert_array_equal(a, b)
    assert not np.array_equal(a, c)


@pytest.fixture
def two_threads():
    """With one thread, a limit that was left in place would not show."""
    torch.get_num_threads()  # Its first call sets the limit anew.
    with threadpoolctl.threadpool_limits(2):
        yield


@pytest.mark.usefixtures("two_threads")
@pytest.mark.parametrize("seed", [0, None])
def test_no_global_state_changes(regressor, sales, seed):
    def state():
        return (
            pickle.dumps(np.random.get_state()),  # noqa: NPY002
            random.getstate(),
            torch.get_rng_state().tolist(),
            torch.get_num_threads(),
            [pool["num_threads"] for pool in threadpoolctl.threadpool_info()],
            np.geterr(),
            logging.root.level,
            list(logging.root.handlers),
        )

    before = state()
    regressor.set_params(random_state=seed).fit(*sales).predict(sales[0])
    assert state() == before


def test_the_fitted_state_is_plain_and_survives_saving(regressor, sales):
    X, y = sales
    expected = regressor.fit(X, y).predict(X)
    assert {type(leaf).__module__ for leaf in leaves(regressor)} <= {
        "builtins",
        "numpy",
    }
    assert_array_equal(pickle.loads(pickle.dumps(regressor)).predict(X), expected)
    saved = skops.io.dumps(regressor)
    trusted = skops.io.get_untrusted_types(data=saved)
    assert_array_equal(skops.io.loads(saved, trusted=trusted).predict(X), expected)


def test_no_training_row_is_saved_unless_it_says_so(regressor, sales):
    X, y = sales
    regressor.fit(X.assign(owner=[f"Owner {i}" for i in X.index]), y)
    assert b"Owner" not in pickle.dumps(regressor)
    has_rows = any(np.shape(leaf)[:1] == (len(X),) for leaf in leaves(regressor))
    assert has_rows == ("fitted model holds its sales" in regressor.__doc__)


def test_a_failed_or_interrupted_refit_leaves_no_model(regressor, sales):
    X, y = sales
    with pytest.raises(ValueError, match="missing"):
        regressor.fit(X, y).fit(X, y * np.nan)
    with pytest.raises(NotFittedError):
        regressor.predict(X)
    regressor.fit(X, y).set_callbacks(OnStep(interrupt))
    with pytest.raises(KeyboardInterrupt):
        regressor.fit(X, y)
    with pytest.raises(NotFittedError):
        regressor.predict(X)


# Progress and devices


def test_callbacks_see_a_model_that_improves(regressor, sales):
    X, y = sales
    monitor = r2_monitor()
    regressor.set_callbacks(monitor, ProgressBar()).fit(X, y)
    scores = logged_r2(monitor)
    assert len(scores) > 3
    if hasattr(regressor, "comparables"):
        # It holds these very sales, so only its leave-one-out loss shows a gain.
        assert regressor.loss_curve_[-1] < regressor.loss_curve_[0]
        assert len(set(scores)) > 3
    else:
        assert scores.min() < regressor.score(X, y)
    assert np.isclose(scores, regressor.score(X, y)).any()


def test_a_callback_can_stop_the_fit(regressor, sales):
    calls = []
    regressor.set_callbacks(OnStep(lambda: calls.append(1) or True)).fit(*sales)
    assert len(calls) == 1
    assert np.isfinite(regressor.predict(sales[0])).all()


def test_only_verbose_prints(regressor, sales, capsys):
    regressor.fit(*sales)
    assert capsys.readouterr() == ("", "")
    regressor.set_params(verbose=1).fit(*sales)
    assert "loss" in capsys.readouterr().out


def test_a_missing_gpu_is_named(regressor, sales, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    expected = regressor.fit(*sales).predict(sales[0])
    estimate = regressor.set_params(device="auto").fit(*sales).predict(sales[0])
    assert_array_equal(estimate, expected)
    with pytest.raises(ValueError, match="needs a GPU"):
        regressor.set_params(device="cuda").fit(*sales)
