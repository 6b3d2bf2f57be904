"""compare_models."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import skhouse
from skhouse.metrics import ratio_study
from skhouse.model_selection import SaleDateSplit, compare_models, out_of_fold
from skhouse.model_selection._named_models import named_models

rng = np.random.default_rng(0)
PRICES = rng.lognormal(12, 0.4, 200)
LOG_ERRORS = rng.normal(0, [0.1, 0.2], (200, 2))
ESTIMATES = PRICES[:, None] * np.exp(LOG_ERRORS)
LAST_HALF = (np.arange(100), np.arange(100, 200))


class Column(RegressorMixin, BaseEstimator):
    """Its estimates are a column of X."""

    def __init__(self, column=0, factor=1):
        self.column, self.factor = column, factor

    def fit(self, X, y):
        if self.factor == "interrupt":
            raise KeyboardInterrupt
        return self

    def predict(self, X):
        return self.factor * X[:, self.column]


def compare(X=ESTIMATES, **options):
    models = {"poor": Column(1), "good": Column(0)}
    return compare_models(models, X, PRICES, verbose=0, **options)


def test_the_figures_are_those_of_the_out_of_fold_values(sales):
    X, y = sales
    cv, model = SaleDateSplit(2), DummyRegressor()
    row = compare_models(model, X, y, cv, verbose=0).loc["DummyRegressor"]
    values = out_of_fold(model, X, y, cv).dropna()
    y = y[values.index]
    expected = ratio_study(y, values, n_resamples=0).loc["overall", "value"].to_dict()
    expected["rmsle"] = (np.log(values / y) ** 2).mean() ** 0.5
    expected["mae"] = (values - y).abs().mean()
    assert row[list(expected)].to_dict() == pytest.approx(expected)
    assert row["fit_time"] > 0
    assert pd.isna(row["failure"])


def test_the_interval_is_the_paired_one():
    table = compare(cv=[LAST_HALF], confidence=0.9)
    assert table.index.tolist() == ["good", "poor"]
    good, poor = LOG_ERRORS[100:].T ** 2
    interval = np.array(ttest_rel(poor, good).confidence_interval(0.9))
    interval /= good.mean() ** 0.5 + poor.mean() ** 0.5
    columns = ["difference", "difference_low", "difference_high"]
    assert table.loc["poor", columns].tolist() == pytest.approx(
        [poor.mean() ** 0.5 - good.mean() ** 0.5, *interval]
    )
    assert (table.loc["good", columns] == 0).all()


def test_testing_a_sale_again_does_not_narrow_the_interval():
    once, thrice = (compare(cv=[LAST_HALF] * n)["difference_low"] for n in (1, 3))
    assert thrice["poor"] == pytest.approx(once["poor"])


def test_a_lead_from_one_fold_or_one_group_is_not_certain():
    X = ESTIMATES[:, [0, 0]]
    X[:40, 1] *= 2
    assert compare(X).loc["poor", "difference_low"] > 0
    assert compare(X, cv=KFold(5)).loc["poor", "difference_low"] < 0
    halves = [(np.arange(1, 200, 2), np.arange(0, 200, 2))]
    by_group = compare(X, cv=halves, groups=np.arange(200) // 40)
    assert by_group.loc["poor", "difference_low"] < 0


def test_all_models_get_the_same_folds():
    models = [DummyRegressor(), make_pipeline(DummyRegressor())]
    table = compare_models(models, ESTIMATES, PRICES, KFold(shuffle=True), verbose=0)
    assert table["difference_high"].to_dict() == {
        "DummyRegressor": 0,
        "DummyRegressor 2": 0,
    }


def test_a_failing_model_does_not_lose_the_rest(capsys):
    models = {
        "raises": Ridge(alpha=-1),
        "nan": Column(factor=np.nan),
        "negative": Column(factor=-1),
        "good": Column(),
    }
    with pytest.warns(FitFailedWarning) as caught:
        table = compare_models(models, ESTIMATES, PRICES, cv=2)
    assert len(caught) == 3
    assert (
        table["rmsle"].dropna().index.tolist() == ["good"] == table.index[:1].tolist()
    )
    assert "'alpha'" in table.loc["raises", "failure"]
    assert "NaN" in table.loc["nan", "failure"]
    assert "200 of its estimates" in table.loc["negative", "failure"]
    assert table.loc["negative", "mae"] > PRICES.mean()
    progress = capsys.readouterr().err.splitlines()
    assert progress[0] == "[1/8] raises, fold 1: failed"
    assert progress[-1].startswith("[8/8] good, fold 2: ")


def test_ctrl_c_is_not_a_failing_model():
    with pytest.raises(KeyboardInterrupt):
        compare_models([Column(factor="interrupt")], ESTIMATES, PRICES)


def test_the_default_is_every_price_regressor(regressor):
    name = type(regressor).__name__
    assert type(named_models(None)[name]) is type(regressor)


def test_the_default_models_run_beside_the_controls(sales, monkeypatch):
    monkeypatch.setattr(skhouse, "__all__", ["BPRegressor", "MacroSVRRegressor"])
    X, y = sales
    table = compare_models(X=X, y=y, cv=[LAST_HALF], verbose=0)
    controls = {"median", "least squares", "random forest", "histogram boosting"}
    assert set(table.index) == {"BPRegressor", *controls}
    assert table.index[-1] == "median"
    assert (table["rmsle"][:-1] < 0.7 * table.loc["median", "rmsle"]).all()


def test_bad_input_names_its_cause(sales):
    X, y = sales
    with pytest.raises(TypeError, match=r"compare_models\(None, X, y\)"):
        compare_models(X, y)
    with pytest.raises(TypeError, match="must be an estimator"):
        compare_models([Ridge], X, y)
    with pytest.raises(ValueError, match="y must be positive, but 1 of 400"):
        compare_models([Ridge()], X, y.mask(y.index == 3, 0))
    with pytest.raises(ValueError, match="indexes of X and y disagree"):
        compare_models([Ridge()], X, y[::-1])
