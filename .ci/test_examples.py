"""Run every example, and the Python blocks of every page in order.

They take minutes, so they stand apart from tests/: pytest -n 0 .ci/test_examples.py
"""

import re
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def code_of(path):
    """Return the code in a file, each line at the number that it has there."""
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".py":
        return text
    code = ""
    for block in BLOCK.finditer(text):
        code += "\n" * (text.count("\n", 0, block.start(1)) - code.count("\n"))
        code += block[1]
    return code


FILES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*.py")]
NAMES = sorted(path.relative_to(ROOT).as_posix() for path in FILES if code_of(path))


@pytest.mark.parametrize("name", NAMES)
def test_it_runs_without_a_warning(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [name])
    monkeypatch.setitem(plt.rcParams, "backend", "agg")
    plt.close("all")
    exec(compile(code_of(ROOT / name), ROOT / name, "exec"), {"__name__": "__main__"})
