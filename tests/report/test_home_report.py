"""What the owner's report says, and that its amounts add up."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import NotFittedError

from skhouse import ComparablesRegressor
from skhouse.datasets import make_sales
from skhouse.model_selection import RegionalRegressor
from skhouse.preprocessing import TableEncoder
from skhouse.report import home_report
from skhouse.report._formats import cell, distance, home_cell, money, round_parts
from skhouse.report._grid import make_grid
from skhouse.report._map import make_map
from skhouse.screening import ScreenedRegressor
from tests.report.pages import Page, amount_in

QUICK = {"max_iter": 30, "n_trees": 10, "n_members": 1, "random_state": 0}
DAY, COLUMN, LEVEL = "2025-01-01", "<i>size</i> & $x$", "<b>&"
GRIDS, REASONS = "div[@class='sk-{}']/table", "table[@class='sk-reasons']"


@pytest.fixture(scope="module")
def table():
    X, y = make_sales(400, return_X_y=True, start="2022-01-01", random_state=0)
    X["type"] = X["type"].cat.rename_categories({"detached": LEVEL})
    X = X.rename(columns={"size": COLUMN}).rename(index="<s>{}".format)
    return X, y.round().to_numpy()


@pytest.fixture(scope="module")
def model(table):
    return ScreenedRegressor(ComparablesRegressor(parcel="parcel", **QUICK)).fit(*table)


@pytest.fixture(scope="module")
def home(table):
    return table[0][table[0]["type"] == LEVEL].head(1)


@pytest.fixture(scope="module")
def page(model, home):
    return Page(home_report(model, home, as_of=DAY, currency="$"))


def test_the_value_and_its_range_are_the_appraisals(model, home, page):
    shown = model.appraise(home, as_of=DAY).iloc[0][:3].astype(float).round(-2)
    value, low, high = (f"${amount:,.0f}" for amount in shown)
    card = page.texts("section")[0]
    assert card.startswith(f"Estimated market value on 1 Jan 2025 {value} ")
    assert f"between {low} and {high}. About 90%" in card


def test_the_reasons_add_up_to_the_value_of_a_sold_home(page):
    (rows,) = page.tables(REASONS)
    *parts, total = [amount_in(row[-1]) for row in rows]
    assert sum(parts) == total == amount_in(page.texts("p[@class='sk-value']")[0])
    assert rows[-2][0].startswith("Correction to the lines above")


def test_against_a_twin_the_one_difference_is_the_whole_reason(model, home):
    new = home.assign(parcel=-1, latitude=42.05).set_axis(["new"])
    twin = new.assign(**{COLUMN: 80.0})
    page = Page(home_report(model, new, twin, as_of=DAY, currency="$"))
    base, reason, total = page.tables(REASONS)[0]
    values = [model.appraise(X, as_of=DAY)["value"].item() for X in (twin, new)]
    assert_allclose([amount_in(base[-1]), amount_in(total[-1])], values, atol=100)
    assert reason[0] == f"{COLUMN}: {home[COLUMN].item():g}"


def test_each_sales_column_adds_up_on_paper_and_on_a_phone(model, home, page):
    sales = model.regressor_.adjustments(home, as_of=DAY).drop_duplicates("sale")
    (wide,), narrow = (page.tables(GRIDS.format(name)) for name in ("wide", "narrow"))
    columns = [*list(zip(*wide, strict=True))[2:], *([r[2] for r in t] for t in narrow)]
    for column, sale in zip(columns, [*sales.itertuples()] * 2, strict=True):
        *parts, total = [amount_in(text) for text in column if "$" in text]
        assert column[0].endswith(f"ref. {sale.sale}")
        assert (parts[0], sum(parts)) == (sale.price, total)
        assert total == pytest.approx(sale.adjusted_price, abs=50)


def test_text_shows_as_typed_and_nothing_is_fetched(page, home):
    page.check_self_contained()
    assert page.facts()["type"] == LEVEL
    assert page.facts()["year_built"] == str(home["year_built"].item())
    assert COLUMN in page.texts("th")


def test_a_home_may_come_in_any_container(model, home, page):
    cells = home.iloc[0].to_dict()
    backwards = {"owner": "private", **dict(reversed(cells.items()))}
    for given in home.iloc[0], backwards, [cells], pl.DataFrame([cells]):
        found = Page(home_report(model, given, as_of=DAY, currency="$"))
        assert (found.tables(), found.facts()) == (page.tables(), page.facts())


def test_a_sparse_request_is_flagged_and_has_no_map(model):
    page = Page(home_report(model, {COLUMN: 100}, names={"rooms": "Rooms"}))
    assert "missing coordinates" in page.texts("p[@class='sk-warning']")[0]
    assert page.facts()["Rooms"] == "not known"
    assert not page.texts("svg")
    assert not re.search(r"\b(nan|NaT|None)\b", page.texts("article")[0])


def test_limits_that_no_sale_meets_are_told(model, home):
    new = home.assign(latitude=42.05)
    with pytest.warns(UserWarning, match="Fewer than 5 sales"):
        page = Page(home_report(model, new, as_of=DAY, within={"distance": 1e-6}))
    assert "on 1 Jan 2025" in page.texts("section")[0]
    assert any(text.startswith("No sale is close enough") for text in page.texts("p"))


def test_an_array_in_thousands_without_places_or_dates(table):
    X, y = table[0][[COLUMN, "rooms"]].to_numpy(), table[1] / 1000
    model = ComparablesRegressor(**QUICK).fit(X, y)
    page = Page(home_report(model, [99.0, 4], n=7, currency="$"))
    value = model.predict([[99.0, 4]])[0]
    assert page.texts("section")[0].startswith(f"Estimated market value ${value:.1f} ")
    assert [len(grid[0]) - 2 for grid in page.tables(GRIDS.format("wide"))] == [5, 2]
    assert not page.texts("svg")


def test_points_booleans_and_ignored_columns_are_shown_plainly(table):
    X, y = table[0].drop(columns=["parcel", "latitude", "longitude"]), table[1]
    north, east = table[0]["latitude"], table[0]["longitude"]
    X = X.assign(
        geometry="POINT (" + east.astype(str) + " " + north.astype(str) + ")",
        garden=np.tile(["yes", "no"], 200),
        owner="private",
    )
    encoder = TableEncoder(kinds={"owner": "ignored"})
    model = ComparablesRegressor(encoder=encoder, **QUICK).fit(X, y)
    report = home_report(model, X.iloc[0], n=5, currency="$")
    page = Page(report)
    rows = {row[0]: row[1:] for row in page.tables(GRIDS.format("wide"))[0]}
    assert rows["garden"][0] == "yes"
    assert "private" not in report.to_html()

    sales = model.adjustments(X[:1]).drop_duplicates("sale")
    assert rows["location"][1].startswith(distance(sales["distance"].iloc[0], "km"))
    dots = page.root.findall(".//svg/circle")
    x, y = np.array([re.findall(r"[\d.]+", d.get("transform")) for d in dots], float).T
    assert np.corrcoef(x, east[sales["sale"]])[0, 1] > 0.999
    assert np.corrcoef(y, north[sales["sale"]])[0, 1] < -0.999


def test_a_stretch_for_equity_has_a_line_in_plain_words():
    X, y = make_sales(1500, return_X_y=True, noise=0.3, random_state=0)
    model = ComparablesRegressor(equity=True, **QUICK).fit(X, y)
    page = Page(home_report(model, X[:1], currency="$"))
    name, own, *amounts = page.tables(GRIDS.format("wide"))[0][-3]
    assert (name, own) == ("Equity correction", "")
    expected = model.adjustments(X[:1]).query("column == '(equity)'")["amount"]
    assert_allclose(list(map(amount_in, amounts)), expected, atol=100)


def test_bad_input_names_its_cause(model, table, home):
    X, y = table
    for arguments, options, error, message in [
        ((model, X[:2]), {}, ValueError, "one home.* has 2 rows"),
        ((model, "12 Elm Street"), {}, ValueError, "home must be a frame"),
        ((model, home, X[["rooms"]]), {}, ValueError, "against lacks the columns"),
        ((model, home), {"names": {"sqft": "Area"}}, ValueError, "names has .*sqft"),
        ((DummyRegressor().fit(X, y), home), {}, TypeError, "from a DummyRegressor"),
        ((ComparablesRegressor(), home), {}, NotFittedError, "not fitted"),
    ]:
        with pytest.raises(error, match=message):
            home_report(*arguments, **options)


def lines(*rows):
    frame = pd.DataFrame(
        rows, columns=["sale", "column", "subject", "comparable", "amount"]
    )
    return frame.assign(price=1000.0, adjusted_price=0.0, distance=1.0, weight=0.5)


def test_past_ten_lines_the_smallest_are_summed():
    rows = [("a", f"c{k}", 1, 2, (-1) ** k * 10.0 * k) for k in range(1, 13)]
    grid = make_grid(lines(*rows, ("a", "sold", 1, 2, 1.0)), "sold", 0)
    assert list(grid.lines) == ["sold", *(f"c{k}" for k in range(12, 4, -1))]
    (sale,) = grid.sales
    assert (sale.n_others, sale.others, sale.adjusted_price) == (4, 20, 1061)


@pytest.mark.parametrize(
    ("unit", "home", "north", "east", "length"),
    [
        # At 60 degrees north, a degree of longitude is half as long as one of latitude.
        ("km", (60, 179.99), (60.01, 179.99), (60, -179.99), 1.112),
        ("projected", (5000, 7000), (5300, 7000), (5000, 7300), 300),
    ],
)
def test_the_map_has_north_up_and_a_true_scale(unit, home, north, east, length):
    rows = [(k, "location", home, place, 0.0) for k, place in enumerate([north, east])]
    found = make_map(make_grid(lines(*rows), None, 0), unit)
    up, right = (marker.place - found.home for marker in found.markers)
    assert (up.real, right.imag) == pytest.approx((0, 0))
    assert -up.imag == pytest.approx(right.real) == 184
    bar = {"500 m": 0.5, "100 map units": 100}[found.bar_label]
    assert bar / found.bar_length * 184 == pytest.approx(length, rel=1e-3)


def test_the_numbers_of_sales_in_one_building_do_not_overlap():
    rows = [(k, "size", 1, 2, 0.0) for k in range(12)]
    found = make_map(make_grid(lines(*rows).assign(distance=0.0), None, 0), "km")
    marks = np.array([found.home, *(marker.disc for marker in found.markers)])
    gaps = np.abs(marks[:, None] - marks)[np.triu_indices(13, 1)]
    assert gaps.min() >= 2 * found.radius
    assert not found.bar_label


def test_rounded_parts_keep_their_total():
    parts = np.array([140.0, 130, 145, -260, 0])
    assert round_parts(parts, 155, -2).tolist() == [200, 100, 200, -300, 0]


def test_amounts_and_cells_are_written_for_people():
    assert money(-1249, -2, currency="{}€") == "\N{MINUS SIGN}1,200€"
    assert money(-40, -2, currency="$", signed=True) == "$0"
    assert [distance(d, "km") for d in (0.0342, 0.999, 12.6)] == [
        "34 m",
        "1 km",
        "13 km",
    ]
    cells = [1985.0, 7129300520, np.float32(0.1), True, pd.NaT, pd.Timestamp(DAY)]
    written = ["1985", "7129300520", "0.1", "yes", "not known", "1 Jan 2025"]
    assert list(map(cell, cells)) == written


@pytest.mark.parametrize("convert", [pd.DataFrame, np.array])
def test_a_regional_model_reports_from_the_homes_region(table, convert):
    X, y = table
    X = convert(X.assign(county=["a"] * 40 + ["b"] * 360))
    inner = ComparablesRegressor((6, 7), **QUICK | {"max_iter": 2})
    model = RegionalRegressor(ScreenedRegressor(inner), X.shape[1] - 1).fit(X, y)
    thin, own = (home_report(model, X[k : k + 1], X[:3], as_of=DAY) for k in (0, 50))
    alone = home_report(model.regressors_["b"], X[50:51], X[:3], as_of=DAY)
    assert own.to_html() == alone.to_html()
    assert "thin region" in thin.to_html()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_cell_that_the_model_cannot_read_is_not_called_missing(model, home):
    html = home_report(model, home.assign(**{COLUMN: "vast"}), as_of=DAY).to_html()
    assert "vast <small>not recognised" in html
    assert "vast&#34; is not recognised as" in html
    assert "missing" not in html


def test_an_owner_sees_short_numbers_and_plain_words():
    cells = [65.916667, 0.0123456, 1985.0, np.nan, "(not kept)"]
    written = ["65.92", "0.01235", "1985", "not known", "other (not shown)"]
    assert list(map(home_cell, cells)) == written


def test_sales_with_one_label_and_price_get_a_column_each():
    rows = [("a", "sold", 1, 2, 5.0), ("a", "size", 1, 2, 10.0)] * 2
    grid = make_grid(lines(*rows), "sold", 0)
    assert [sale.adjusted_price for sale in grid.sales] == [1015, 1015]
