"""What the waterfall and the summary of an explanation show."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression

from skhouse.inspection import Explanation, explain
from skhouse.plotting import ExplanationDisplay

NOT_A_FORMULA = r"_$_^ per \nothing $"


@pytest.fixture(autouse=True)
def canvas():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture
def why():
    homes = pd.DataFrame(
        {
            "id": [1, 2, 3],
            "built": pd.array([1975, None, 2001]),
            "area": [120.5, 60, 90],
            "sold": pd.to_datetime(["2020-03-01", "2021-01-01", None]),
            NOT_A_FORMULA: ["$a_^ $", None, "b"],
        },
        index=["a", "b", "c"],
    )
    amounts = [
        [0, -8000, 50_000.4, 300, 2000],
        [0, 1000, -40_000, 900, -2000],
        [0, 6000, 0, -300, 5000],
    ]
    effects = pd.DataFrame(amounts, homes.index, homes.columns)
    return Explanation(200_000, effects, 200_000 + effects.sum(axis=1), homes)


def sides(display):
    display.figure_.canvas.draw()
    return [
        [text.get_text().replace(r"\$", "$") for text in ax.get_yticklabels()]
        for ax in (display.ax_, *display.ax_.child_axes)
    ]


def test_the_waterfall_leads_from_the_base_to_the_value(why):
    display = ExplanationDisplay.from_explanation(why, home="a", currency="$")
    assert list(zip(*sides(display), strict=True)) == [
        ("Base", "$200,000"),
        ("area = 120.5", "+$50,000"),
        ("built = 1975", "-$8,000"),
        (f"{NOT_A_FORMULA} = $a_^ $", "+$2,000"),
        ("sold = 2020-03-01", "+$300"),
        ("Value", "$244,300"),
    ]
    bars = np.array([(bar.get_x(), bar.get_width()) for bar in display.ax_.patches])
    assert_allclose(bars[:, 0], [200_000, 250_000.4, 242_000.4, 244_000.4])
    assert_allclose(bars[:, 1], [50_000.4, -8000, 2000, 300])


def test_small_effects_are_summed_and_gaps_named(why):
    display = ExplanationDisplay.from_explanation(why, home="b", max_features=2)
    left, right = sides(display)
    assert left[2:4] == [f"{NOT_A_FORMULA} = missing", "2 other columns"]
    assert right[3:] == ["+1,900", "159,900"]


def test_the_summary_has_a_point_per_home_coloured_by_its_cell(why):
    display = ExplanationDisplay.from_explanation(why)
    left, right = sides(display)
    assert left == ["area", "built", NOT_A_FORMULA, "sold"]
    assert right == ["30,000", "5,000", "3,000", "500"]
    areas, _, labels, _ = display.ax_.collections
    order = areas.get_offsets()[:, 0].argsort()
    assert_allclose(areas.get_offsets()[order, 0], [-40_000, 0, 50_000.4])
    assert_allclose(
        areas.get_facecolors()[order], plt.get_cmap("coolwarm")([0, 0.5, 1])
    )
    assert len(np.unique(labels.get_facecolors(), axis=0)) == 1


def test_a_large_summary_says_what_it_leaves_out():
    X = np.random.default_rng(0).normal(size=(2500, 2))
    model = LinearRegression().fit(X, X @ [1, 5])
    display = ExplanationDisplay.from_estimator(model, X, against=X[:5])
    assert sides(display)[0] == ["x1", "x0"]
    assert len(display.ax_.collections[0].get_offsets()) == 2000
    assert display.ax_.texts[0].get_text().startswith("2,000 of 2,500 homes")


@pytest.mark.parametrize(("n_homes", "rows"), [(1, ["Base", "Value"]), (2, [])])
def test_homes_with_no_effects_can_be_drawn(n_homes, rows):
    X = np.ones((n_homes, 2))
    why = explain(LinearRegression().fit(X, X[:, 0]), X, against=X)
    assert sides(ExplanationDisplay.from_explanation(why))[0] == rows


def test_bad_input_is_named(why):
    with pytest.raises(ValueError, match="such as a, but none has the label 0"):
        ExplanationDisplay.from_explanation(why, home=0)
    with pytest.raises(ValueError, match="'explanation' parameter"):
        ExplanationDisplay.from_explanation(why.effects)
    assert not plt.get_fignums()


def test_a_waterfall_needs_one_home_and_ends_at_its_value():
    effects = pd.DataFrame({"size": [1.0, 2.0, 3.0]}, list("aab"))
    why = Explanation(10.0, effects, pd.Series([11, 12, 99.0], effects.index), effects)
    with pytest.raises(ValueError, match=r"2 homes have the label 'a'.*reset_index"):
        ExplanationDisplay.from_explanation(why, home="a")
    ax = ExplanationDisplay.from_explanation(why, home="b").ax_
    assert list(ax.lines[0].get_xdata()) == [10, 99]
