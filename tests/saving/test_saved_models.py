"""Saved estimators say the same in a new process, and in every later release.

The format_* folders stand for users' files. To make a test here pass, change the code
and not them.
"""

import json
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from tests.conftest import estimator_classes
from tests.saving import cases

HERE = Path(__file__).parent
OLD_FORMATS = ["format_1", "format_2", "format_3"]
NAMES = list(cases.new_models())
SAVERS = cases.SAVERS | {"joblib": joblib.dump}
LOADERS = cases.LOADERS | {"joblib": joblib.load}

# Format 1 holds scikit-learn's trees and SVR, and a pipeline holds its scaler.
may_hold_scikit_learn = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning"
)


def assert_same_answers(found, expected, rtol):
    assert found.keys() == expected.keys()
    for question, said in expected.items():
        if isinstance(said[0], str):
            assert found[question] == said, question
        else:
            assert_allclose(found[question], said, rtol, 1e-3 * rtol, err_msg=question)


def read_json(path):
    return json.loads(path.read_text())


def write_answers(folder):
    """Open every model in `folder`, and write down what it says."""
    tables = cases.Tables(folder)
    found = {
        path.name: cases.answers(path.stem, load(path), tables)
        for suffix, load in LOADERS.items()
        for path in folder.glob(f"*.{suffix}")
    }
    (folder / "found.json").write_text(json.dumps(found))


@pytest.fixture(scope="module")
def reopened(tmp_path_factory):
    """A folder of models that were saved here and opened in one new process."""
    folder = tmp_path_factory.mktemp("saved")
    cases.write(folder, SAVERS)
    command = [sys.executable, "-m", "tests.saving.test_saved_models", folder]
    subprocess.run(command, check=True, cwd=HERE.parent.parent)
    return folder


def test_every_estimator_has_a_case():
    assert {cls.__name__ for cls in estimator_classes()} <= set(NAMES)


@pytest.mark.parametrize("suffix", SAVERS)
@pytest.mark.parametrize("name", NAMES)
def test_a_new_process_gives_the_same_answers(name, suffix, reopened):
    found = read_json(reopened / "found.json")[f"{name}.{suffix}"]
    assert_same_answers(found, read_json(reopened / "expected.json")[name], rtol=0)


def old_files(pattern):
    paths = sorted(path for old in OLD_FORMATS for path in (HERE / old).glob(pattern))
    return [pytest.param(path, id=f"{path.parent.name}/{path.name}") for path in paths]


@may_hold_scikit_learn
@pytest.mark.parametrize("path", old_files("*.pkl") + old_files("*.skops"))
def test_an_old_file_gives_the_answers_that_it_gave(path):
    model = LOADERS[path.suffix[1:]](path)
    found = cases.answers(path.stem, model, cases.Tables(path.parent))
    expected = read_json(path.with_name("expected.json"))[path.stem]
    assert_same_answers(found, expected, rtol=1e-6)


@may_hold_scikit_learn
@pytest.mark.parametrize("path", old_files("*.pkl") + old_files("*.skops"))
def test_an_old_file_refits_as_a_new_estimator_does(path, reopened):
    name, tables = path.stem, cases.Tables(reopened)
    model = LOADERS[path.suffix[1:]](path)
    # The pickle is refitted as it is, and the skops file through a clone.
    model = cases.fit(name, model if path.suffix == ".pkl" else clone(model), tables)
    expected = read_json(reopened / "expected.json")[name]
    assert_same_answers(cases.answers(name, model, tables), expected, rtol=1e-9)


@may_hold_scikit_learn
@pytest.mark.parametrize("path", old_files("unfitted.pickle"))
def test_an_unfitted_estimator_opens_with_its_parameters(path):
    current = cases.new_models()
    for name, model in cases.load_pickle(path).items():
        assert model.get_params().keys() == current[name].get_params().keys()
        if name != "Pipeline":  # scikit-learn changes the defaults of its own.
            assert repr(model) == repr(current[name])
        assert not [attribute for attribute in vars(model) if attribute.endswith("_")]


@pytest.mark.parametrize("path", old_files("modules.pickle"))
def test_a_torch_module_opens_and_its_weights_fit_a_new_one(path):
    expected = read_json(path.with_name("expected.json"))["modules"]
    new_modules = cases.torch_modules()
    for name, module in cases.load_pickle(path).items():
        new_modules[name].load_state_dict(module.state_dict())
        for network in module, new_modules[name]:
            assert_allclose(cases.module_output(network), expected[name], atol=1e-6)


def test_the_kept_answers_are_worth_comparing():
    expected = read_json(HERE / "format_1" / "expected.json")
    for name in expected.keys() - {"modules"}:
        numbers = [said for said in expected[name].values() if said[0] != str(said[0])]
        assert np.isfinite(numbers[0]).all(), name
        assert np.ptp(numbers[0]) > 0, name


if __name__ == "__main__":
    write_answers(Path(sys.argv[1]))
