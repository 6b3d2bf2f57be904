"""NarrowingSearchCV and its ranges."""

import logging
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import loguniform, norm, randint, uniform
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.callback import ProgressBar
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, RandomizedSearchCV
from sklearn.pipeline import Pipeline

from skhouse import BPRegressor
from skhouse.model_selection import LayerSizes, NarrowingSearchCV, SaleDateSplit
from skhouse.model_selection._ranges import read_range
from skhouse.model_selection._space import read_space

X, y = np.arange(20.0).reshape(-1, 1), np.arange(20.0)
ONE_FOLD = [(np.arange(10), np.arange(10, 20))]
BOWL = {"a": uniform(0, 1), "b": loguniform(1e-6, 1), "kind": ["x", "y", "z"]}
RNG = np.random.RandomState(0)


class Bowl(RegressorMixin, BaseEstimator):
    """Scores 0 at its defaults, and less the further it is from them."""

    def __init__(self, a=0.3, b=1e-4, kind="y", hidden_layer_sizes=(80, 20)):
        self.a, self.b, self.kind = a, b, kind
        self.hidden_layer_sizes = hidden_layer_sizes

    def fit(self, X, y):
        if self.kind == "broken":
            raise RuntimeError("It broke.")
        self.fitted_ = True
        return self

    def score(self, X, y):
        first, second, *deeper = *self.hidden_layer_sizes, 0
        layers = (abs(first - 80) + abs(second - 20)) / 100 + abs(len(deeper) - 1)
        slope = (self.a - 0.3) ** 2 + (np.log10(self.b / 1e-4) / 6) ** 2
        return -slope - layers - (self.kind != "y")


def search(space, estimator=None, **options):
    options = {"cv": ONE_FOLD, "random_state": 0} | options
    return NarrowingSearchCV(estimator or Bowl(), space, **options).fit(X, y)


@pytest.fixture(scope="module")
def bowl():
    return search(BOWL)


@pytest.mark.parametrize(
    ("given", "best", "expected"),
    [
        (randint(32, 1025), 500, (340, 660)),
        (randint(32, 1025), 700, (340, 700)),
        (range(10**9), 300, (300, 660)),
        (uniform(0, 1000), 500, (340.0, 660.0)),
        (range(0, 1001, 20), 500, (340, 660)),
        (range(0, 1001, 100), 500, (300, 700)),
        (uniform(450, 100), 500, (450.0, 550.0)),
    ],
)
def test_numbers_narrow_to_the_elites_deciles(given, best, expected):
    # The 10th and 90th percentiles of these five are 340 and 660.
    narrowed = read_range("batch", given, RNG).narrowed([300, 400, 500, 600, 700], best)
    assert narrowed.summary() == expected
    assert type(narrowed.summary()[0]) is type(expected[0])


@pytest.mark.parametrize(
    ("elite", "expected"),
    [([0, 0, 0, 1, 2], "a"), ([1, 0, 0, 0, 2], "ab"), ([0, 0, 1, 1, 2], "abc")],
)
def test_a_majority_fixes_a_category_but_the_best_stays(elite, expected):
    choices = read_range("kind", list("abcd"), RNG)
    assert choices.narrowed(elite, elite[0]).summary() == list(expected)


def test_a_layer_is_narrowed_only_by_three_trials_that_have_it():
    space = read_space({"h": LayerSizes(range(1, 4), range(1, 101))}, RNG)
    elite = [
        {"h[depth]": len(sizes)} | {f"h[{i}]": width for i, width in enumerate(sizes)}
        for sizes in [(20, 60, 5), (10, 50, 6), (30, 70), (20,), (20,)]
    ]
    assert space.narrowed(elite).summary() == {
        "h[depth]": (1, 3),
        "h[0]": (14, 26),
        "h[1]": (52, 68),
        "h[2]": (1, 100),
    }


def test_it_beats_twice_as_many_random_trials(bowl):
    random = RandomizedSearchCV(Bowl(), BOWL, n_iter=120, cv=ONE_FOLD, random_state=0)
    assert bowl.best_score_ > random.fit(X, y).best_score_
    assert bowl.best_params_["kind"] == "y"
    assert bowl.best_estimator_.a == pytest.approx(0.3, abs=0.05)


def test_each_round_stays_within_ever_narrower_ranges(bowl):
    results = bowl.cv_results_
    assert_array_equal(results["round"], np.repeat([0, 1, 2], 20))
    assert bowl.ranges_[0] == {"a": (0, 1), "b": (1e-6, 1), "kind": ["x", "y", "z"]}
    for name in "a", "b":
        lows, highs = np.array([ranges[name] for ranges in bowl.ranges_]).T
        assert (np.diff(lows) >= 0).all()
        assert (np.diff(highs) <= 0).all()
        assert highs[-1] - lows[-1] < (highs[0] - lows[0]) / 2
        assert (lows[results["round"]] <= results[f"param_{name}"]).all()
        assert (highs[results["round"]] >= results[f"param_{name}"]).all()
    # Half of a log-uniform range lies below its geometric middle.
    assert (results["param_b"][:20] < 1e-3).sum() == 10


def test_it_finds_the_depth_and_each_width():
    space = {"hidden_layer_sizes": LayerSizes(range(1, 5), range(1, 101))}
    found = [search(space, random_state=seed).best_estimator_ for seed in range(5)]
    widths = [model.hidden_layer_sizes for model in found]
    assert {len(sizes) for sizes in widths} == {2}
    assert np.median(widths, axis=0) == pytest.approx([80, 20], abs=5)


def test_layer_sizes_are_a_distribution_for_other_searches():
    sizes = LayerSizes(depth=[1, 3], width=randint(5, 7))
    draws = [sizes.rvs(random_state=seed) for seed in range(20)]
    assert {len(draw) for draw in draws} == {1, 3}
    assert {width for draw in draws for width in draw} == {5, 6}


def test_it_tunes_a_network_on_a_raw_table(sales):
    space = {"hidden_layer_sizes": LayerSizes([1, 2], range(2, 6))}
    model = BPRegressor(max_iter=5, random_state=0)
    tuned = NarrowingSearchCV(model, space, n_iter=11, cv=SaleDateSplit(1))
    tuned.set_params(random_state=0).set_callbacks(ProgressBar()).fit(*sales)
    widths = [len(bias) for bias in tuned.best_estimator_.intercepts_[:-1]]
    assert tuple(widths) == tuned.best_params_["hidden_layer_sizes"]
    assert tuned.score(*sales) > 0.8


def test_it_takes_what_a_randomized_search_takes():
    class Coin:
        def rvs(self, random_state):
            return ["mean", "median"][random_state.randint(2)]

    grids = [
        {"model": [DummyRegressor()], "model__strategy": Coin()},
        {
            "model": [Ridge()],
            "model__alpha": norm(5, 0.1),
            "model__max_iter": [None, 50],
            "model__tol": np.logspace(-5, -3, 3),
            "model__fit_intercept": (True, False),
        },
    ]
    found = search(grids, Pipeline([("model", Ridge())]), n_iter=16)
    assert isinstance(found.best_estimator_[-1], Ridge)
    assert set(found.cv_results_["param_model__strategy"].compressed()) == {
        "mean",
        "median",
    }
    assert found.ranges_[0]["[1]model__alpha"] == (-np.inf, np.inf)
    assert found.ranges_[1]["[grid]"] == [1]
    assert search({}).cv_results_["params"] == [{}]


def test_no_setting_is_tried_twice():
    found = search({"a": [0, 0.3, 1], "kind": ["x", "y"]})
    assert len(found.cv_results_["params"]) == 6
    assert found.best_params_ == {"a": 0.3, "kind": "y"}
    assert {type(params["a"]) for params in found.cv_results_["params"]} == {int, float}


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_failed_trials_are_listed_and_avoided():
    with pytest.warns(FitFailedWarning, match="It broke"):
        found = search(BOWL | {"kind": ["broken", "y"]}, n_iter=20)
    assert np.isnan(found.cv_results_["mean_test_score"]).sum() == 5
    assert found.ranges_[1]["kind"] == ["y"]


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
@pytest.mark.parametrize(("failing", "n_rows"), [(12, 14), (14, 15)])
def test_a_batch_that_fails_whole_does_not_end_the_search(failing, n_rows):
    seen = []

    class Fragile(Bowl):
        def fit(self, X, y):
            if self.a not in seen:
                seen.append(self.a)
            if seen.index(self.a) + 1 == failing:
                raise RuntimeError("It broke.")
            return self

    with pytest.warns(FitFailedWarning):
        found = search(BOWL, Fragile(), n_iter=14, n_trials_at_once=1)
    assert found.cv_results_["param_a"].tolist()[:14] == seen
    assert np.isnan(found.cv_results_["mean_test_score"]).sum() == 1
    assert len(found.cv_results_["params"]) == n_rows


def test_a_search_that_cannot_work_says_why():
    with pytest.raises(ValueError, match="It broke"):
        search(BOWL | {"kind": ["broken"]})
    with pytest.raises(RuntimeError, match="It broke"):
        search(BOWL | {"kind": ["broken", "y"]}, error_score="raise")


def test_a_second_fit_keeps_nothing_of_the_first():
    found = search(BOWL, n_iter=2)
    assert not hasattr(found.set_params(refit=False).fit(X, y), "best_estimator_")
    found.set_params(refit=True, param_distributions={"kind": ["broken"]})
    with pytest.raises(ValueError, match="It broke"):
        found.fit(X, y)
    assert not [name for name in vars(found) if name.endswith("_")]
    with pytest.raises(NotFittedError):
        found.score(X, y)


def test_it_can_stop_after_a_round_with_no_gain():
    flat = {"scoring": lambda model, X, y: 0, "n_iter": 16, "n_rounds": 4}
    assert len(search(BOWL, n_rounds_no_change=1, **flat).ranges_) == 2
    assert len(search(BOWL, **flat).ranges_) == 4


def test_the_refit_metric_steers():
    scoring = {"low": lambda m, X, y: -m.a, "high": lambda m, X, y: m.a}
    found = search(BOWL, scoring=scoring, refit="high", n_iter=12)
    assert found.ranges_[1]["a"][0] > 0.5


def test_every_trial_is_scored_on_the_same_rows():
    found = search(
        BOWL, scoring=lambda m, X, y: 2**y @ y, cv=KFold(2, shuffle=True), n_iter=14
    )
    assert len(set(found.cv_results_["split0_test_score"])) == 1


def test_the_seed_fixes_the_trials_and_nothing_is_logged(capfd, caplog, monkeypatch):
    first = search(BOWL, n_iter=14).cv_results_["params"]
    monkeypatch.setattr(logging.getLogger("optuna"), "propagate", True)
    assert search(BOWL, n_iter=14).cv_results_["params"] == first
    assert search(BOWL, n_iter=14, random_state=1).cv_results_["params"] != first
    assert capfd.readouterr() == ("", "")
    assert not caplog.records


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"a": 0.5}, "'a' must be a list or a distribution"),
        ({"kind": "y"}, "'kind' must be a list or a distribution"),
        ({"a": []}, "'a' is empty"),
        ({"a": uniform(0, -1)}, "'a' has invalid arguments"),
        ([], "a dict or a list of dicts"),
        ({"hidden_layer_sizes": LayerSizes(depth=[0, 1])}, "depth must be whole"),
        (
            {"hidden_layer_sizes": LayerSizes(width=uniform(5, 9))},
            "width must be whole",
        ),
        ({"hidden_layer_sizes": LayerSizes(depth=range(1, 10**9))}, "exceed 100"),
        ({"colour": ["red"]}, "Invalid parameter 'colour'"),
    ],
)
def test_a_bad_space_is_named(space, message):
    with pytest.raises((TypeError, ValueError), match=message):
        search(space)


def test_importing_loads_neither_torch_nor_optuna():
    code = (
        "import sys, skhouse.metrics, skhouse.model_selection;"
        "assert not {'torch', 'optuna'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_search_too_large_to_list_is_refused():
    X, y = np.eye(10), np.arange(10)
    with pytest.raises(ValueError, match="'n_iter'"):
        NarrowingSearchCV(Ridge(), {"alpha": [1]}, n_iter=10**10).fit(X, y)
    with pytest.raises(ValueError, match="over 10,000,000 values"):
        NarrowingSearchCV(Ridge(), {"alpha": range(0, 10**12, 2)}).fit(X, y)
