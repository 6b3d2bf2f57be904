"""The usual ways to combine estimators in scikit-learn work with ours."""

import inspect
import threading

import numpy as np
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    OneHotEncoder,
    StandardScaler,
    minmax_scale,
)

from skhouse import (
    BPRegressor,
    GABPRegressor,
    LionSwarmBPRegressor,
    PSOBPRegressor,
    SeagullBPRegressor,
)
from skhouse._tables import takes_log
from skhouse._utils import _threads, threads_for
from skhouse.datasets import load_ames, make_sales
from skhouse.index import TimeAdjustedRegressor
from skhouse.preprocessing import TableEncoder
from skhouse.screening import SaleScreener, ScreenedRegressor
from tests.conftest import estimator_classes, quick
from tests.test_common import OnStep

WRAPPERS = [ScreenedRegressor, TimeAdjustedRegressor]
WITH_ENCODER = [
    cls for cls in estimator_classes() if "encoder" in inspect.signature(cls).parameters
]


# A scaled price


def test_a_scaled_price_scores_like_the_plain_one_in_every_fold(regressor):
    X, y = make_sales(900, return_X_y=True, random_state=0)

    def scores(model, target):
        return cross_val_score(model, X, target, cv=3, error_score="raise")

    plain = scores(regressor, y)
    assert_allclose(scores(regressor, minmax_scale(y)), plain, atol=0.05)
    for scaler in MinMaxScaler(), StandardScaler():
        model = TransformedTargetRegressor(regressor, transformer=scaler)
        assert_allclose(scores(model, y), plain, atol=0.05)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("step", [1, 10_000])
def test_no_fold_of_a_scaled_price_is_taken_for_gifts(dtype, step):
    prices = load_ames().target.to_numpy() // step * step
    scaled = minmax_scale(prices.astype(dtype)).astype(float)
    for _, fold in KFold(10, shuffle=True, random_state=0).split(scaled):
        rest = np.delete(scaled, fold)
        assert not takes_log("auto", rest)
        assert not takes_log("auto", rest[rest < rest.max()]) or rest.min() > 0
        assert not takes_log("auto", minmax_scale(prices[fold]))


@pytest.mark.parametrize(("lowest", "n_gifts"), [(0.3, 1), (0.07, 7)])
def test_gifts_among_prices_under_a_million_are_no_scale(lowest, n_gifts):
    millions = np.append(np.zeros(n_gifts), np.linspace(lowest, 0.8, 300))
    with pytest.raises(ValueError, match=f"{n_gifts} of the .* Drop gifts"):
        takes_log("auto", millions)


def test_a_fold_without_the_ends_of_the_scale_takes_no_log():
    scaled = np.sort(minmax_scale(load_ames().target))
    assert not takes_log("auto", scaled[1:])
    assert not takes_log("auto", np.linspace(0, 1, 300)[1:-1])


def test_prices_in_millions_keep_their_log():
    millions = load_ames().target.to_numpy() / 1e6
    for prices in millions, 3 * millions, np.linspace(0.08, 1, 300):
        assert takes_log("auto", prices)
    assert takes_log("auto", np.append(millions, [1e-6, 1e-3]))  # Token prices.
    assert takes_log("auto", np.append(millions, [1e-3, 1, 1]))


def test_another_scale_is_named_as_a_cause_of_zeros():
    with pytest.raises(ValueError, match="If y was scaled"):
        takes_log("auto", minmax_scale(load_ames().target, (0, 100)))


def test_the_screener_keeps_the_cheapest_sales_of_a_scaled_price(sales):
    X, y = sales
    cheapest = np.argsort(y.to_numpy())[:20]
    assert (SaleScreener().fit_predict(X, minmax_scale(y))[cheapest] == 1).all()


# Sparse tables


def one_hot_steps():
    return make_column_transformer(
        (OneHotEncoder(), ["district", "type"]), (StandardScaler(), ["size"])
    )


def test_a_sparse_table_is_fitted_as_the_dense_one(regressor, sales):
    X, y = sales
    table = one_hot_steps().fit_transform(X)
    assert sparse.issparse(table)
    expected = clone(regressor).fit(table.toarray(), y).predict(table.toarray())
    pipeline = make_pipeline(one_hot_steps(), regressor)
    assert_array_equal(pipeline.fit(X, y).predict(X), expected)


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_the_wrappers_take_a_sparse_table(wrapper, sales):
    X, y = one_hot_steps().fit_transform(sales[0]), sales[1]
    model = wrapper(BPRegressor(max_iter=5, random_state=0))
    expected = model.fit(X.toarray(), y).predict(X.toarray())
    assert_array_equal(model.fit(X, y).predict(X), expected)


def test_a_sparse_table_too_large_to_fill_in_is_refused():
    with pytest.raises(ValueError, match=r"80 GB .* max_categories"):
        BPRegressor().fit(sparse.eye_array(100_000), np.ones(100_000))


# The parameters of a default encoder


@pytest.mark.parametrize("cls", WITH_ENCODER)
def test_the_default_encoder_takes_parameters(cls):
    default = quick(cls)
    changed = clone(default).set_params(encoder__max_one_hot=3, encoder__n_topics=2)
    expected = TableEncoder(max_one_hot=3, n_topics=2)
    assert changed.encoder.get_params() == expected.get_params()
    assert default.encoder is None


def test_a_grid_tunes_the_default_encoder(sales):
    pipeline = make_pipeline(BPRegressor(max_iter=5, random_state=0))
    grid = {"bpregressor__encoder__max_one_hot": [0, 20]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(*sales)
    for size, score in zip([0, 20], search.cv_results_["mean_test_score"], strict=True):
        model = clone(pipeline[0]).set_params(encoder=TableEncoder(max_one_hot=size))
        assert score == cross_val_score(model, *sales, cv=2).mean()
    assert np.ptp(search.cv_results_["mean_test_score"]) > 0


def test_a_given_encoder_keeps_its_other_parameters():
    model = BPRegressor().set_params(
        encoder__max_one_hot=3, encoder=TableEncoder(dayfirst=True)
    )
    assert (model.encoder.max_one_hot, model.encoder.dayfirst) == (3, True)
    with pytest.raises(ValueError, match="while encoder is 'passthrough'"):
        model.set_params(encoder="passthrough", encoder__max_one_hot=3)


def test_the_default_screener_takes_parameters_and_follows_the_regressor():
    model = ScreenedRegressor(BPRegressor()).set_params(
        screener__threshold=3, regressor__encoder__dayfirst=True
    )
    assert (model.screener.threshold, model.screener.encoder.dayfirst) == (3, True)


# Callbacks


@pytest.mark.parametrize(
    "cls", [GABPRegressor, PSOBPRegressor, LionSwarmBPRegressor, SeagullBPRegressor]
)
def test_a_stop_during_the_search_keeps_its_best_candidate(cls, sales):
    X, y = sales
    model = cls(random_state=0).set_callbacks(OnStep(lambda: True)).fit(X, y)
    assert (len(model.search_curve_), model.n_iter_) == (1, 0)
    unrefined = cls(n_generations=1, solver=None, random_state=0).fit(X, y)
    assert_allclose(model.predict(X), unrefined.predict(X))


# Metadata routing. scikit-learn's own wrapper is held to the same tests.

every_wrapper = pytest.mark.parametrize(
    "wrapper", [TransformedTargetRegressor, *WRAPPERS]
)


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@pytest.fixture
def weight():
    return np.random.default_rng(0).lognormal(0, 1, 400)


class Marked(DummyRegressor):
    def fit(self, X, y, labels=None):
        self.rows_, self.labels_ = X.index, labels
        return super().fit(X, y)

    def predict(self, X, factor=1):
        return factor * super().predict(X)


@every_wrapper
@pytest.mark.parametrize("is_routed", [False, True])
def test_groups_reach_an_inner_search(wrapper, is_routed, sales):
    X, y = sales
    steps = make_pipeline(TableEncoder(), Ridge())
    search = GridSearchCV(steps, {"ridge__alpha": [1]}, cv=GroupKFold(2))
    groups = np.arange(400) % 4
    with sklearn.config_context(enable_metadata_routing=is_routed):
        assert wrapper(search).fit(X, y, groups=groups).regressor_.n_splits_ == 2
        if is_routed:  # And so through an outer search too.
            scores = cross_val_score(
                wrapper(search), X, y, cv=2, params={"groups": groups}
            )
            assert scores.min() > 0.5


@every_wrapper
@pytest.mark.parametrize("nest", [lambda model: model, make_pipeline])
@pytest.mark.usefixtures("routing")
def test_weights_count_only_where_they_are_requested(wrapper, nest, sales, weight):
    X, y = sales

    def estimate(request, **params):
        inner = DummyRegressor().set_fit_request(sample_weight=request)
        return wrapper(nest(inner)).fit(X, y, **params).predict(X)

    with pytest.raises(TypeError, match=r"unexpected argument.*sample_weight"):
        estimate(False, sample_weight=weight)
    with sklearn.config_context(enable_metadata_routing=False):
        weighted = wrapper(DummyRegressor()).fit(X, y, sample_weight=weight).predict(X)
    assert not np.allclose(weighted, estimate(False))
    assert_array_equal(estimate(True, sample_weight=weight), weighted)
    with pytest.raises(UnsetMetadataPassedError, match="sample_weight"):
        estimate(None, sample_weight=weight)
    with pytest.raises(TypeError, match="unexpected argument"):
        estimate(True, colour=weight)


@every_wrapper
@pytest.mark.usefixtures("routing")
def test_a_search_hands_weights_through_the_wrapper(wrapper, sales, weight):
    X, y = sales
    model = wrapper(DummyRegressor().set_fit_request(sample_weight=True))
    search = GridSearchCV(model, {}, cv=2).fit(X, y, sample_weight=weight)
    expected = model.fit(X, y, sample_weight=weight).predict(X)
    assert_array_equal(search.predict(X), expected)


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.usefixtures("routing")
def test_a_wrapper_may_request_weights_for_its_score(wrapper, sales, weight):
    X, y = sales
    model = wrapper(DummyRegressor().set_fit_request(sample_weight=False))
    model.set_score_request(sample_weight=True)
    folds = [(np.arange(200), np.arange(200, 400))]
    (score,) = cross_val_score(model, X, y, cv=folds, params={"sample_weight": weight})
    assert score == model.fit(X[:200], y[:200]).score(X[200:], y[200:], weight[200:])


@every_wrapper
@pytest.mark.usefixtures("routing")
def test_aliases_reach_fit_and_predict(wrapper, sales):
    X, y = sales
    inner = Marked().set_fit_request(labels="tags").set_predict_request(factor="times")
    model = wrapper(inner).fit(X, y.mask(y.index == 3, 1), tags=X.index.to_numpy())
    assert_array_equal(model.regressor_.labels_, model.regressor_.rows_)
    assert (3 in model.regressor_.rows_) == (wrapper is not ScreenedRegressor)
    assert_allclose(model.predict(X, times=2), 2 * model.predict(X))


# polars


@pytest.mark.parametrize("n_rows", [1, 400])
def test_polars_integers_of_128_bits_are_read_as_those_of_64(sales, n_rows):
    X, y = sales
    columns = {"size": X["size"].round(), "rooms": X["rooms"].mask(X.index == 5)}
    narrow = pl.DataFrame({k: v.to_numpy() for k, v in columns.items()})
    narrow = narrow.fill_nan(None).cast(pl.Int64)
    prices = pl.Series(y.to_numpy()).cast(pl.Int64)
    model = BPRegressor(max_iter=5, random_state=0)
    expected = model.fit(narrow, prices).predict(narrow[:n_rows])
    wide = narrow.cast(pl.Int128)
    model.fit(wide, prices.cast(pl.Int128))
    assert_array_equal(model.predict(wide[:n_rows]), expected)


def test_polars_integers_past_64_bits_stay_apart():
    X = pl.DataFrame({"block": pl.Series([10**30, 10**30 + 1] * 50, dtype=pl.Int128)})
    y = np.tile([100, 200], 50)
    assert_allclose(BPRegressor(random_state=0).fit(X, y).predict(X), y, rtol=0.05)


# Threads


@pytest.fixture
def visual_cpp(monkeypatch):
    """Stand in for the OpenMP runtime of Windows, whose limit all threads share."""

    class Runtime:
        prefix, user_api, filepath, num_threads = "vcomp", "openmp", "vcomp140.dll", 8

        def info(self, *args, **options):
            return {"num_threads": self.num_threads}

        def set_num_threads(self, count):
            self.num_threads = count

    runtime, loaded = Runtime(), _threads.ThreadpoolController()
    loaded.lib_controllers = [runtime]
    monkeypatch.setattr(_threads, "ThreadpoolController", lambda: loaded)
    _threads._openmp.cache_clear()
    yield runtime
    _threads._openmp.cache_clear()


def test_overlapping_fits_restore_a_process_wide_limit(visual_cpp):
    has_entered, may_leave = threading.Event(), threading.Event()

    def later_fit():
        with threads_for(100):
            has_entered.set()
            may_leave.wait(60)

    later = threading.Thread(target=later_fit)
    with threads_for(100):
        later.start()
        has_entered.wait(60)
    while_later_runs = visual_cpp.num_threads
    may_leave.set()
    later.join()
    assert (while_later_runs, visual_cpp.num_threads) == (1, 8)
    with threads_for(10**7):
        assert visual_cpp.num_threads == 8
