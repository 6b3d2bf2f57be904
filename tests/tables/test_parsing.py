"""Cells are read as a person would read them."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skhouse import BPRegressor
from skhouse._tables._prices import check_prices
from skhouse.preprocessing import TableEncoder, encoder_values

NBSP, MINUS = "\u00a0", "\u2212"


def read(cells, name="a", **arguments):
    """Return a column's kind, and its values before any gap is filled."""
    X = pd.DataFrame({name: cells})
    encoder = TableEncoder(**arguments).fit(X)
    return encoder.column_kinds_[name], encoder_values(encoder, X)[:, 0]


@pytest.mark.parametrize(
    "expected",
    [
        {" $178,000 ": 178000, "  -  ": np.nan, "$ -": np.nan, "US$ 95,500": 95500},
        {"134.000 €": 134000, "54.500 EUR": 54500, "250.000,- €": 250000},
        {"28.000.000.000": 28e9, "670.000": 670000},
        {"76,4": 76.4, "1.250,5": 1250.5, "1.250": 1250, "80": 80},
        {"1,250.5": 1250.5, "1.250": 1.25, ".5": 0.5, "2e3": 2000},
        {f"1{NBSP}234{NBSP}567,5 zł": 1234567.5, "950 000 PLN": 950000},
        {"CHF 1'250'000": 1250000, "Fr. 980\u2019000.-": 980000},
        {"₹12,34,567": 1234567, "Rs. 45 lakh": 45e5, "1.2 Cr": 1.2e7},
        {"Rp 1,5 M": 1.5e9, "Rp 850 juta": 850e6, "Rp. 900.000.000": 9e8},
        {"3,500万円": 35e6, "1億2000万円": 12e7, "\uff19\uff18\uff10万円": 98e5},
        {"-5,000": -5000, "(1,200.50)": -1200.5, f"{MINUS}7": -7, "12-": -12},
        {"-$5": -5, "$-6": -6, "($7)": -7, "+$8": 8},
        {"1.2M": 1.2e6, "350k": 350e3, "2M": 2e6, "275000": 275e3, "1.1K": 1100},
        {"350K": 350e3, "420K": 420e3, "1M": 1e6},
        {"£1.250m": 1.25e6, "£850,000": 85e4, "£2 million": 2e6},
        {"100 m²": 100, "87m2": 87, "1.250 m²": 1250, "64": 64},
        {
            "1,250 sq. ft.": 1250,
            "1,400 sqft": 1400,
            "2,000 sqft": 2000,
            "1 acre": 43560,
        },
        {"350m": 350, "500 m": 500, "1.2 km": 1200},
        {"3.200 €/m²": 3200, "980 €/m²": 980},
        {"3 habs.": 3, "1 hab.": 1, "": np.nan},
        {"55 years 06 months": 55.5, "61 years": 61, "9 years 01 month": 9 + 1 / 12},
        {"04 TO 06": 5, "10 TO 12": 11, "01 TO 03": 2},
        {"$300-350k": 325e3, "$400,000 - $450,000": 425e3},
        {"€ 250.000 k.k.": 25e4, "€ 300.000 v.o.n.": 3e5},
        {"QAR 1,250,000": 125e4, "QAR 950,000": 95e4},
        {"R95": 95, "R950": 950, "R1.2m": 1.2e6},
        {"1Bed": 1, "2Bed": 2, "3Beds": 3},
        {"45,5 M Ft": 45.5e6, "60 M Ft": 60e6},
        {"$1,200/mo": 1200, "$950 per month": 950},
        {"\u0662\u0665\u0660": 250, "30": 30},
        {
            "47.722°": 47.722,
            "-0,5°": -0.5,
            "122.25° W": -122.25,
            "33°52'30\"S": -33.875,
        },
        {"4.5%": 4.5, "12 %": 12},
        {"1": 1, "2": 2, "5+": 5, "N/A": np.nan, "#DIV/0!": np.nan, "\u2014": np.nan},
        {"850": 850, "1.250": 1250, "2.100": 2100},
        {"950": 950, "134.000": 134000},
        {"2": 2, "2.125": 2.125, "1.375": 1.375},
        {"0.850": 0.85, "1.250": 1.25},
        {1.255: 1.255, "1,5": 1.5, "2,75": 2.75, "1.000,5": 1000.5},
    ],
    ids=lambda expected: ascii(next(iter(expected))),
)
def test_an_amount_has_the_value_a_person_reads(expected):
    kind, values = read(list(expected))
    assert kind == "number"
    assert_allclose(values, list(expected.values()), rtol=1e-14)


def in_lakhs(whole):
    head, tail = whole[:-3], whole[-3:]
    pairs = [head[max(end - 2, 0) : end] for end in range(len(head), 0, -2)]
    return ",".join([*reversed(pairs), tail])


@pytest.mark.parametrize("dress", ["{}", " ${} ", "{} €", "{} m²"])
@pytest.mark.parametrize(
    ("group", "mark"),
    [
        ("", "."),
        ("", ","),
        (",", "."),
        (".", ","),
        (NBSP, ","),
        ("'", "."),
        ("lakh", "."),
    ],
)
def test_numbers_in_any_convention_are_read_back(group, mark, dress):
    rng = np.random.default_rng(0)
    for digits, n in itertools.product(range(4), (40, 300)):
        numbers = (
            10 ** rng.uniform(-1, 9, n) * rng.choice([1, 1, -1 if n < 99 else 1], n)
        ).round(digits)
        cells = []
        for number in numbers:
            whole, _, fraction = f"{abs(number):.{digits}f}".partition(".")
            grouped = f"{int(whole):,}".replace(",", group)
            text = in_lakhs(whole) if group == "lakh" else grouped
            text += mark + fraction if fraction else ""
            cells.append(dress.format("-" * int(number < 0) + text))
        assert_allclose(read(cells)[1], numbers, rtol=1e-14)


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y/%m/%d %H:%M",
        "%Y.%m.%d",
        "%Y年%m月%d日",
        "%Y%m%d",
        "%d/%m/%Y",
        "%d.%m.%y",
        "%d. %m. %Y",
        "%m/%d/%Y %I:%M:%S %p",
        "%m-%d-%y",
        "%d %b %Y",
        "%d-%b-%y",
        "%b %d, %Y",
        "%A, %B %d, %Y",
    ],
)
def test_dates_in_any_convention_are_read_back(form):
    days = np.random.default_rng(0).integers(0, 21000, 60)
    kind, values = read(pd.to_datetime(days, unit="D").strftime(form), "sale date")
    assert kind == "date"
    assert_array_equal(values, days)


@pytest.mark.parametrize(
    "cell",
    [
        *(
            "October 2014",
            "Oct-14",
            "10/2014",
            "10.2014",
            "2014Q4",
            "Q4 2014",
            "1st of Oct 2014",
        ),
        *("1 октября 2014 г.", "1 października 2014 r.", "1 Ekim 2014", "2014M10"),  # noqa: RUF001
        *("2014年第4四半期", "T4 2014", "oct.-14", "2014. okt. 1.", "2014.10.01"),
        *("1. Okt. 2014 14:30 Uhr", "2014-10-01 9:00 AM EST"),
        *("1 de octubre de 2014", "1. Okt. 2014", 41913, "41913", 20141001, 1412121600),
    ],
)
def test_other_spellings_of_a_date(cell):
    kind, days = read([cell], "date")
    assert (kind, days[0]) == ("date", 16344)


def as_days(*dates):
    return np.array(dates, "M8[D]").astype(float)


@pytest.mark.parametrize("form", [str, pd.Timestamp])
def test_dates_in_a_category_dtype_are_dates(form):
    dates = "2014-10-13", "1960-03-01"
    kind, days = read(pd.Categorical(list(map(form, dates))))
    assert (kind, days.tolist()) == ("date", as_days(*dates).tolist())


def test_two_digit_years_reach_back_to_1950():
    days = read(["03/15/60", "12/31/68", "01/02/20"])[1]
    assert_array_equal(days, as_days("1960-03-15", "1968-12-31", "2020-01-02"))


def test_a_year_starts_on_its_first_of_january():
    years = np.arange(1900, 2050)
    days = read(years, kinds={"a": "date"})[1]
    assert_array_equal(days, as_days(*years.astype(str)))
    days = read([2013.083, 2014.5, 2014.75], kinds={"a": "date"})[1]
    assert_array_equal(days, as_days("2013-02", "2014-07", "2014-10"))


@pytest.mark.parametrize("name", ["date", "sold", "SALE_DT", "Verkaufsdatum"])
def test_stamps_are_dates_despite_a_slip(name):
    with pytest.warns(UserWarning, match="such as '20141399'"):
        days = read([20141013, 20141399, 20150101, 20150102], name)[1]
    assert_array_equal(days, [16356, np.nan, 16436, 16437])


@pytest.mark.parametrize("prices", [[41913, 52000], [2e7, 2.05e7], [2e8, 3e8]])
def test_amounts_under_sold_are_no_dates(prices):
    assert read(prices, "sold")[0] == "number"


def test_a_date_that_cannot_be_read_is_reported():
    with pytest.warns(UserWarning, match="'date' is named as a date.*'week 12 of 14'"):
        assert read(["week 12 of 14", "week 13 of 14"], "date")[0] == "category"


def test_degrees_have_no_thousands():
    degrees = np.arange(47_001, 47_301) / 1000
    cells = [f"{angle:.3f}°" for angle in degrees]
    assert_array_equal(read(cells, decimal=",")[1], degrees)


def test_dates_in_both_orders_are_refused():
    with pytest.raises(ValueError, match=r"'a' mixes .*'13/01/2020' and '01/14/2020'"):
        read(["13/01/2020", "01/14/2020", "02/03/2020"])


@pytest.mark.parametrize("mark", ".,")
def test_a_bare_lone_mark_needs_decimal(mark):
    cells = [f"1{mark}250", f"2{mark}125", None]
    with pytest.raises(ValueError, match=r"'a' is ambiguous.*decimal="):
        read(cells)
    for decimal in ".,":
        expected = np.array([1250, 2125, np.nan]) / (1000 if decimal == mark else 1)
        assert_array_equal(read(cells, decimal=decimal)[1], expected)


@pytest.mark.parametrize(("other", "value"), [("76,4", 1250), ("$1,200", 1.25)])
def test_other_columns_settle_a_lone_mark(other, value):
    X = pd.DataFrame({"a": ["1.250"], "b": [other]})
    assert TableEncoder().fit_transform(X)[0, 0] == value


def test_decimal_does_not_overrule_a_column_that_shows_its_mark():
    assert read(["1,250.5", "1,250"], decimal=",")[1].tolist() == [1250.5, 1250]


def test_one_slip_does_not_turn_thousands_into_decimals():
    cells = [f"${n},000" for n in range(100, 140)]
    assert read([*cells, "$1,5"])[1][0] == 100_000


@pytest.mark.parametrize(("seen", "value"), [("1.000,5", 1250), ("1,000.5", 1.25)])
def test_the_convention_is_kept(seen, value):
    encoder = TableEncoder().fit(pd.DataFrame({"a": [seen, "7"]}))
    for frame in pd.DataFrame, pl.DataFrame:
        assert encoder.transform(frame({"a": ["1.250"]})) == value
        assert encoder.transform(frame({"a": [1.255]})) == 1.255


def test_amounts_in_text_follow_a_fit_on_numbers():
    encoder = TableEncoder().fit(pd.DataFrame({"m2": [1, 2]}))
    cells = pd.DataFrame({"m2": ["134.000 €", "76,4", "350k", "1.255", "100 m²"]})
    assert encoder.transform(cells)[:, 0].tolist() == [134e3, 76.4, 35e4, 1.255, 100]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("a", ["406", "108", "498M", "602", "12"]),
        ("block", ["498M", "12K", "7M"]),
        ("a", ["1", "2", "4", "2A", "1", "2"]),
        ("a", ["3 ROOM", "4 ROOM", "5 ROOM"] * 100 + ["EXECUTIVE"]),
        ("a", ["01 ONE FAMILY DWELLINGS", "02 TWO FAMILY DWELLINGS", "10 COOPS"]),
        ("a", ["412 EAST 182 STREET", "1948 BATHGATE AVENUE", "12 Main St"]),
        ("a", ["12 Broadway", "140 Broadway"]),
        ("address", ["12 Bowery", "140 Bowery"]),
        ("a", ["1", "2", "3", "Ground"] * 5 + ["1", "Ground", "9"]),
        ("a", ["6/7", "1/6", "2/5"]),
        ("a", ["50-123", "51-640", "53-301"]),
        ("a", ["1st", "2nd", "3rd", "4th"]),
        ("a", ["10²", "20²"]),
        ("a", ["A1", "S0", "R4"]),
        ("zoning", ["R1", "R2", "R3", "C1"]),
        ("zoning", ["RM5", "RM4.5", "RM15"]),
        ("zoning", ["RS1", "RS2", "RS3"]),
        ("a", ["1Fam"]),
        ("a", ["1Story", "2Story"]),
        ("a", ["F"]),
        ("a", ["12345678901234567890", "12345678901234567891"]),
        ("ZIP CODE", ["10457", "10458-1234"]),
        ("postcode", [2000, 2010]),
    ],
)
def test_codes_stay_codes(name, cells):
    assert read(cells, name)[0] == "category"


def test_small_sums_in_a_column_of_money_are_no_zones():
    assert read(["R45", "R80"], "fee")[1].tolist() == [45, 80]


def test_types_that_a_small_fit_missed_are_unseen_levels():
    seen = pd.DataFrame({"style": ["1Story", "2Story"] * 2})
    later = pd.DataFrame({"style": ["SLvl", "1.5Fin"]})
    assert TableEncoder().fit(seen).transform(later).tolist() == [[0, 0], [0, 0]]


@pytest.mark.parametrize("cells", [[1899, 0, 1952], ["1899", "0", "1952"]])
def test_a_building_year_of_zero_is_missing(cells):
    assert_array_equal(read(cells, "YEAR BUILT")[1], [1899, np.nan, 1952])
    assert read(cells, "basement")[1][1] == read(cells, "yr_renovated")[1][1] == 0
    assert read([12, 0, 3], "year of lease")[1][1] == 0


@pytest.mark.parametrize(
    "cells",
    [["YES", " no "], ["Sí", "No"], ["ADA", "TIDAK ADA"], ["t", "f"], ["Y", "0"]],
)
def test_yes_and_no_words(cells):
    kind, values = read(cells)
    assert (kind, values.tolist()) == ("boolean", [1, 0])


def test_case_and_spacing_make_no_new_level():
    cells = [
        "Old Town",
        "OLD  TOWN",
        " old town ",
        "OldTown",
        "None",
        "None",
        "n/a",
        "-",
    ]
    out = TableEncoder().fit_transform(pd.DataFrame({"a": cells}))
    assert out.sum(axis=0).tolist() == [2, 4, 2]


@pytest.mark.parametrize(
    ("cells", "slip"),
    [
        (["100", "120", "90", "85"], "about 95"),
        (["1", "2", "3"] * 40, "three"),
        (["$100", "$120", "$130"], "90 €"),
        (["2020-01-02", "2020-01-03", "2020-01-04"], "2020-02-31"),
        (["100", "120", "90", "85"], "1" * 10**6),
    ],
    ids=["words", "few values", "currency", "date", "megabyte"],
)
def test_an_unreadable_cell_is_missing_with_one_warning(cells, slip):
    with pytest.warns(UserWarning, match=f"'a'.* 1 of its .*'{slip[:9]}") as caught:
        out = TableEncoder().fit_transform(pd.DataFrame({"a": [*cells, slip]}))
    assert len(caught) == 1
    assert out[:, 1].tolist() == [0] * len(cells) + [1]


@pytest.mark.parametrize("piece", ["1", "1,", "1 ", "$", "-", "1.0", "a", "1 to ", "é"])
def test_a_huge_cell_is_just_a_label(piece):
    # Anything worse than linear time would never end here.
    assert read([piece * (10**6 // len(piece)), "x", "y"])[0] in ("category", "text")


def test_weights_decide_a_kind_as_repeats_do():
    X = pd.DataFrame({"rooms": ["1", "2", "3", "4", "Studio"]})
    weight = [9, 9, 9, 1, 9]
    weighted = TableEncoder().fit(X, sample_weight=weight)
    repeated = TableEncoder().fit(X.loc[X.index.repeat(weight)])
    assert weighted.column_kinds_ == repeated.column_kinds_ == {"rooms": "category"}


@pytest.mark.parametrize("form", [" ${:,.0f} ", "{:,.2f}", "{:.0f} EUR"])
def test_prices_may_be_text(sales, form):
    X, y = sales[0], sales[1].round()
    model = BPRegressor(max_iter=5, random_state=0)
    expected = model.fit(X, y).predict(X), model.score(X, y)
    written = y.map(form.format)
    assert_array_equal(model.fit(X, written).predict(X), expected[0])
    assert model.score(X, list(written)) == expected[1]
    assert written.equals(y.map(form.format))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["$5,000", " - "], "missing .* 1 of 2"),
        (["$5,000", "ask"], "1 of its 2 cells, such as 'ask'"),
        (["1.250", "2.125"], "y is ambiguous"),
    ],
)
def test_a_price_is_never_guessed(y, message):
    with pytest.raises(ValueError, match=message):
        BPRegressor().fit([[1], [2]], y)


def test_missing_prices_can_be_allowed():
    with pytest.warns(UserWarning, match="such as 'ask'"):
        prices = check_prices(["$5,000", " - ", "ask", None], 4, allow_missing=True)
    assert_array_equal(prices, [5000, np.nan, np.nan, np.nan])
