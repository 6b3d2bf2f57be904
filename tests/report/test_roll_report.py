"""What the board's report says, and that its page stands alone."""

import re
import sys

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest

from skhouse.report import roll_report
from tests.report.pages import Page

MARKUP, FORMULA, KOREAN = "<b>&amp;</svg>", "$x$ and $_", "강남구"


def small_roll():
    """40 sales at ratios of 0.9 and 1.1, 20 at 0.72 and 0.88, and 3 unsold homes."""
    price = np.r_[np.repeat(np.linspace(1e5, 2.9e5, 20), 2), np.full(20, 2e5)]
    value = price * np.r_[np.tile([0.9, 1.1], 20), np.tile([0.72, 0.88], 10)]
    return pd.DataFrame(
        {
            "price": np.r_[price, [np.nan] * 3],
            "value": np.r_[value, [1e5] * 3],
            "ward": [MARKUP] * 40 + [FORMULA] * 20 + [KOREAN] * 3,
        }
    )


def tilted(slope, level=1, n=200):
    price = np.geomspace(1e5, 8e5, n)
    noise = np.tile([0.85, 1, 1, 1.15], n // 4)
    return price, level * price * (price / 283e3) ** slope * noise


@pytest.fixture(scope="module")
def report():
    roll = small_roll()
    return roll_report(*map(roll.get, roll), currency="$", title="A & <i>B</i>")


def test_the_totals_count_the_unsold_homes(report):
    assert dict(Page(report).tables()[0]) == {
        "Homes on the roll": "63",
        "Total value": "$11,300,000",
        "Median value": "$176,000",
        "Homes sold": "60",
        "Their total value": "$11,000,000",
        "Their total price": "$11,800,000",
    }


def test_each_area_has_its_figures_and_its_totals(report):
    page = Page(report)
    _, whole, tests, totals = page.tables()
    assert whole[2][1:2] + whole[2][3:] == ["0.932", "0.9 to 1.1", "✓ Pass"]
    assert [row[:6] for row in tests] == [
        ["ward", "Sales", "Median", "Wtd. mean", "COD", "PRD"],
        [FORMULA, "20", "✗ 0.800", "✗ 0.800", "10.0", "1.000"],
        [MARKUP, "40", "1.000", "1.000", "10.0", "1.000"],
        [f"{KOREAN} too few sales to judge", "0", *"\N{EN DASH}" * 4],
    ]
    assert totals[1] == [FORMULA, "20", "$160,000", "$3,200,000", "28.3%"]
    assert totals[3] == [KOREAN, "3", "$100,000", "$300,000", "2.7%"]
    assert "By ward, 1 of 3 groups fails at least one test." in page.texts("p")


def test_text_shows_as_typed_in_headings_and_plots(report):
    page = Page(report)
    assert page.texts("title") == page.texts("h1") == ["A & <i>B</i>"]
    assert page.texts("text").count(MARKUP) == page.texts("text").count(FORMULA) == 2


def test_the_page_fetches_nothing(report):
    Page(report).check_self_contained()


def test_no_style_reaches_the_rest_of_a_notebook(report):
    fragment = report._repr_html_()
    (sheet,) = re.findall(r"(?s)<style.*?>(.*?)</style>", fragment)
    sheet = re.sub(r"(?s)/\*.*?\*/|\(.*?\)", "", sheet)
    selectors = ",".join(re.findall(r"(?:^|[{}])\s*([^{}@\s][^{}@]*)(?=\{)", sheet))
    assert {s.split()[0] for s in selectors.split(",")} == {".skhouse-report"}
    assert fragment.lstrip().startswith('<div class="skhouse-report tex2jax_ignore')


def test_it_saves_utf8_and_does_not_pose_as_a_pdf(report, tmp_path):
    report.save(tmp_path / "roll.html")
    assert (tmp_path / "roll.html").read_text(encoding="utf-8") == report.to_html()
    with pytest.raises(ValueError, match="browser can print"):
        report.save(tmp_path / "roll.PDF")


@pytest.mark.parametrize(
    ("slope", "level", "card", "words"),
    [
        (0, 1, 2, "Equity ✓ Pass"),
        (0, 0.7, 0, "✗ Fail .* 70.0% of its price. That is below"),
        (-0.2, 1, 2, r"✗ Fail .* Cheaper homes are valued too high.* 1\d\.\d% lower"),
        (0.2, 1, 2, r"✗ Fail .* Costlier homes are valued too high.* 1\d\.\d% higher"),
    ],
)
def test_the_summary_says_which_way_a_roll_errs(slope, level, card, words):
    cards = Page(roll_report(*tilted(slope, level))).texts("section")
    assert re.search(words, cards[card])


def test_values_set_to_the_prices_are_called_suspect():
    price, _ = tilted(0)
    assert (
        "set knowing the prices" in Page(roll_report(price, price)).texts("section")[1]
    )


def test_the_users_ranges_and_trimming_are_used_and_told():
    price, value = tilted(0, level=1 / 3)
    value[0] *= 50
    accepted = {"median_ratio": (0.3, 0.36), "fsd": (0, 0.01), "prd": None}
    page = Page(roll_report(price, value, accepted=accepted, trim=3))
    rows = {row[0].split()[0]: row[3:] for row in page.tables()[1]}
    assert rows["Weighted"] == ["0.30 to 0.36", "✓ Pass"]
    assert rows["Forecast"] == ["0.00 to 0.01", "✗ Fail"]
    text = " ".join(page.texts("p"))
    assert "left out of the tests: 1 of the 200" in text
    assert "set some of the accepted ranges" in text
    assert "within 10% of the price" not in text


def test_a_value_just_outside_its_range_is_not_rounded_into_it():
    price, _ = tilted(0)
    median = Page(roll_report(price, 1.10004 * price)).tables()[1][1]
    assert (median[1], median[4]) == ("1.10004", "✗ Fail")


def test_two_columns_give_three_sections():
    groups = pl.DataFrame(
        {"area": ["a", "b"] * 100, "rooms": [1.0] * 150 + [None] * 50}
    )
    page = Page(roll_report(*tilted(0), groups))
    assert page.texts("h2")[2:5] == ["By area", "By rooms", "By area and rooms"]
    pairs = {row[0]: row[1] for row in page.tables()[6][1:]}
    assert pairs == {"a, 1": "75", "a, missing": "25", "b, 1": "75", "b, missing": "25"}


def test_of_many_groups_the_tables_list_all_and_the_plots_the_largest():
    groups = np.r_[np.repeat(np.arange(100, 130), 6), np.arange(200, 220)]
    page = Page(roll_report(*tilted(0), groups))
    assert len(page.tables()[2]) == 1 + 50
    assert {"100", "129"} <= set(page.texts("text"))
    assert "219" not in page.texts("text")
    assert "The level by area, for the 30 with most sales." in page.texts("figcaption")


def test_a_large_roll_is_drawn_in_bins_and_still_stands_alone():
    report = roll_report(*tilted(0, n=3000))
    Page(report).check_self_contained()
    assert len(report.to_html()) < 300_000


def test_one_sale_gets_no_verdict():
    page = Page(roll_report(["$100,000", "", None], [90_000, 1, 1], [KOREAN] * 3))
    assert [heading.split(maxsplit=1)[1] for heading in page.texts("h3")] == [
        "No verdict"
    ] * 3
    assert "nan" not in " ".join(page.texts("p") + page.texts("td")).split()


def test_the_users_matplotlib_neither_changes_the_page_nor_is_changed():
    plain, figures = roll_report(*tilted(0)).to_html(), plt.get_fignums()
    with plt.style.context(["dark_background", {"svg.fonttype": "path"}]):
        assert roll_report(*tilted(0)).to_html() == plain
        assert mpl.rcParams["svg.fonttype"] == "path"
    assert plt.get_fignums() == figures


def test_without_matplotlib_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"skhouse\[plot\]"):
        roll_report(*tilted(0))


@pytest.mark.parametrize(
    ("prices", "values", "message"),
    [
        ([1, 2], [1], "lengths are {'prices': 2, 'values': 1}"),
        ([None, np.nan], [1, 2], "Every price is missing"),
        ([np.nan, 0], [1, 2], "prices must be positive.* position 1"),
        ([1, 2], [1, np.nan], "values is missing"),
        (pd.Series([1, 2]), pd.Series([1, 2], [1, 0]), "indexes of prices and values"),
    ],
)
def test_bad_input_names_its_cause(prices, values, message):
    with pytest.raises(ValueError, match=message):
        roll_report(prices, values)


def test_a_home_without_a_value_is_named():
    with pytest.raises(ValueError, match=r"^values is missing .* 1 of 2 homes"):
        roll_report([100, 200], [110, np.nan])
