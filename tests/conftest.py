"""Estimators and tables that many tests use."""

import importlib
import inspect
import pkgutil
import runpy
from pathlib import Path

import pytest
from sklearn.base import BaseEstimator

import skhouse
from skhouse._core._regressor import BaseSalesRegressor
from skhouse.datasets import make_sales

# Less training than the defaults give, for whichever of these an estimator has.
QUICK = {"n_generations": 3, "population_size": 6, "max_iter": 15, "random_state": 0}
QUICK_FOLDER = Path(__file__).parent / "quick"


def estimator_classes():
    packages = [m.name for m in pkgutil.iter_modules(skhouse.__path__) if m.ispkg]
    public_packages = [name for name in packages if not name.startswith("_")]
    modules = [importlib.import_module(f"skhouse.{name}") for name in public_packages]
    public = [getattr(module, name) for module in modules for name in module.__all__]
    return [c for c in public if inspect.isclass(c) and issubclass(c, BaseEstimator)]


def quick(cls):
    """Build an estimator; a package's `tests/quick/<package>.py` may say how."""
    package = cls.__module__.split(".")[1]
    recipes = QUICK_FOLDER / f"{package}.py"
    given = runpy.run_path(str(recipes))["ARGUMENTS"] if recipes.exists() else {}
    accepted = inspect.signature(cls).parameters
    arguments = {name: value for name, value in QUICK.items() if name in accepted}
    return cls(**arguments | given.get(cls.__name__, {}))


def is_regressor(cls):
    # The macro models explain an index: they have no log, no clipping and no trend.
    return issubclass(cls, BaseSalesRegressor) and ".macro." not in cls.__module__


def pytest_generate_tests(metafunc):
    """Run a test that takes `estimator` or `regressor` on every one there is."""
    for name, applies in ("estimator", bool), ("regressor", is_regressor):
        if name in metafunc.fixturenames:
            classes = list(filter(applies, estimator_classes()))
            ids = [cls.__name__ for cls in classes]
            metafunc.parametrize(name, classes, ids=ids, indirect=True)


@pytest.fixture
def estimator(request):
    return quick(request.param)


@pytest.fixture
def regressor(request):
    return quick(request.param)


@pytest.fixture
def sales():
    """400 sales of a market that rises about 10% a year."""
    X, y = make_sales(400, return_X_y=True, growth=0.1, random_state=0)
    return X.drop(columns="parcel"), y
