"""What a saved estimator holds, and what happens to a file of another format."""

import io
import pickle
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skhouse import BPRegressor, ComparablesRegressor
from skhouse._utils._upgrade import FORMAT
from skhouse.model_selection import SaleDateSplit
from tests.conftest import estimator_classes
from tests.saving import cases

# The others hold an estimator, a splitter or a scorer that the user handed them.
SELF_CONTAINED = cases.new_models().keys() - {"NarrowingSearchCV", "Pipeline"}


def classes_in(saved):
    found = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            found.add((module, name))
            return super().find_class(module, name)

    Recorder(io.BytesIO(saved)).load()
    return found


@pytest.mark.parametrize("name", sorted(SELF_CONTAINED))
def test_a_file_names_only_numpy_and_public_estimators(name):
    tables = cases.Tables(Path(__file__).parent / "format_1")
    model = cases.fit(name, cases.new_models()[name], tables)
    public = {(cls.__module__, cls.__name__) for cls in estimator_classes()}
    others = classes_in(pickle.dumps(model)) - public
    assert {module.partition(".")[0] for module, _ in others} == {"numpy"}


def test_a_newer_format_is_refused_with_both_numbers(estimator):
    state = estimator.__getstate__()
    assert state["_skhouse_format"] == FORMAT
    with pytest.raises(ValueError, match=rf"format {FORMAT + 1},.* up to {FORMAT}\."):
        estimator.__setstate__(state | {"_skhouse_format": FORMAT + 1})


@pytest.mark.parametrize(
    ("model", "name", "default"),
    [(BPRegressor(tol=0.5), "tol", 1e-4), (SaleDateSplit(gap=9), "gap", 0)],
)
def test_a_parameter_that_the_file_lacks_takes_its_default(model, name, default):
    state = model.__getstate__()
    del state[name]
    opened = type(model).__new__(type(model))
    opened.__setstate__(state)
    assert vars(opened) == vars(model) | {name: default}


def test_the_comparables_take_their_base_from_the_list_that_was_saved(sales):
    X, y = sales
    model = ComparablesRegressor(max_iter=5, n_trees=5, n_members=1).fit(X, y)
    ensemble = model._appraiser_.ensemble
    (homes,) = model._reader_.read(X)
    trees = replace(ensemble.base_models[0], weight=1.0)
    alone = replace(ensemble, base_models=[trees]).estimate_base(homes, 0)
    assert_allclose(alone.value, trees.model.predict(homes.features))


def test_an_upgrade_leaves_the_attributes_of_a_subclass_alone():
    model = BPRegressor()
    model.__setstate__(vars(model) | {"svr_": 1, "_response_": 2})
    assert (model.svr_, model._response_) == (1, 2)


@pytest.mark.parametrize("zone", ["UTC", "Europe/Helsinki"])
def test_zoned_dates_as_labels_survive_skops(sales, tmp_path, zone):
    labels = pd.date_range("2020-01-01", periods=400, tz=zone)
    X, y = (part.set_axis(labels) for part in sales)
    model = ComparablesRegressor(max_iter=5, n_trees=5, n_members=1).fit(X, y)
    cases.save_skops(model, tmp_path / "model")
    shown = cases.load_skops(tmp_path / "model").comparables(X[:1])["sale"][:5]
    assert set(shown) < set(labels[1:])
