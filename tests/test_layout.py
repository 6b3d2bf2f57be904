"""The rules of docs/architecture.md, and floors that `tox -e oldest` really tries."""

import ast
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "skhouse"
# Each may import those after it.
ORDER = [
    "report",
    *("plotting", "inspection", "model_selection", "comparables", "screening", "deep"),
    *("macro", "shallow", "index", "_dense", "_core", "optimize", "feature_selection"),
    *("metrics", "datasets", "preprocessing", "_tables", "_utils"),
]


def imported(source):
    """Yield the dotted name of everything that the source imports, wherever it does."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            yield from (f"{module}.{alias.name}" for alias in node.names)


def points_up(part, name):
    top, _, rest = name.partition(".")
    if top != "skhouse":
        return not top  # A relative import would hide where it points.
    target = rest.partition(".")[0]
    # The top level gives out the regressors, of which these are the highest.
    reached = target if target in ORDER else "comparables"
    return ORDER.index(reached) < ORDER.index(part)


def reaches_into_another_part(part, name):
    top, _, rest = name.partition(".")
    target, _, inside = rest.partition(".")
    is_private = inside.startswith("_") or "." in inside
    return top == "skhouse" and target != part and is_private


def is_private_to_scikit_learn(name):
    return name.startswith("sklearn.") and "._" in name


@pytest.fixture(scope="module")
def imports():
    """Every import below the top level: the part, the file and the name."""
    return [
        (Path(path.relative_to(PACKAGE).parts[0]).stem, path.name, name)
        for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}
        for name in imported(path.read_text(encoding="utf-8"))
    ]


def test_every_part_has_a_place_in_the_order(imports):
    assert {part for part, _, _ in imports} == set(ORDER)


def test_imports_point_down(imports):
    assert not [found for found in imports if points_up(found[0], found[2])]


def test_a_part_uses_another_through_its_init_alone(imports):
    assert not [f for f in imports if reaches_into_another_part(f[0], f[2])]


@pytest.mark.parametrize(
    ("source", "is_refused"),
    [
        ("from skhouse._tables import Rows", False),
        ("from skhouse.metrics._ratios import Ratios", False),
        ("from skhouse._tables._rows import Rows", True),
        ("from skhouse.preprocessing import _scaling", True),
        ("def late():\n    import skhouse.preprocessing._scaling", True),
    ],
)
def test_a_private_import_is_seen_in_any_form(source, is_refused):
    found = [reaches_into_another_part("metrics", name) for name in imported(source)]
    assert any(found) == is_refused


def test_only_compat_imports_private_names_of_scikit_learn(imports):
    importers = {file for _, file, name in imports if is_private_to_scikit_learn(name)}
    assert importers == {"_compat.py"}


@pytest.mark.parametrize(
    ("source", "is_refused"),
    [
        ("from skhouse._tables import Rows", False),
        ("from skhouse.metrics._ratios import x", False),
        ("from skhouse.optimize import minimize", True),
        ("from skhouse import BPRegressor", True),
        ("def late():\n    import skhouse.deep", True),
        ("from ..deep import CNN", True),
    ],
)
def test_an_upward_import_is_seen_in_any_form(source, is_refused):
    assert any(points_up("metrics", name) for name in imported(source)) == is_refused


def test_the_oldest_versions_tried_are_the_floors():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    floors = project["dependencies"] + extras["excel"] + extras["plot"]
    pins = (ROOT / ".ci" / "oldest.txt").read_text().splitlines()
    assert {pin.removesuffix(".0") for pin in pins if "==" in pin} == {
        floor.replace(">=", "==") for floor in floors
    }
