"""Cells that read in two ways, odd cells, and words around amounts and dates."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skhouse import BPRegressor
from skhouse.preprocessing import TableEncoder, encoder_values

DAYS = pd.date_range("2020-01-01", "2023-12-31", freq="37D")


def read(name, cells, **options):
    X = pd.DataFrame({name: cells})
    return encoder_values(TableEncoder(**options).fit(X), X)[:, 0]


def dates(cells, **options):
    return pd.to_datetime(read("date", cells, **options), unit="D").tolist()


@pytest.mark.parametrize("form", ["%y.%m.%d", "%d.%m.%y", "%m/%d/%y"])
def test_the_implausible_readings_of_two_digit_years_are_ruled_out(form):
    assert dates(DAYS.strftime(form)) == DAYS.tolist()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"yearfirst": True}, "2021-02-08"),
        ({"dayfirst": True}, "2008-02-21"),
        ({"yearfirst": False}, "2008-02-21"),
    ],
)
def test_two_plausible_readings_need_a_parameter(options, expected):
    cells = ["21.02.08", "22.03.09"]
    with pytest.raises(ValueError, match=r"'date'.*'21.02.08'.*yearfirst=True"):
        dates(cells)
    assert dates(cells, **options)[0] == pd.Timestamp(expected)


@pytest.mark.parametrize("form", ["%y%m%d", "%m%d%Y", "%d%m%Y", "%Y%m%d"])
@pytest.mark.parametrize("dtype", [int, str])
def test_digits_alone_are_dates_in_a_column_named_so(form, dtype):
    assert dates(list(map(dtype, DAYS.strftime(form)))) == DAYS.tolist()


def test_the_day_of_monthly_dates_is_not_taken_for_their_year():
    months = pd.date_range("2005", "2025", freq="5MS") + pd.Timedelta(days=14)
    with pytest.raises(ValueError, match="yearfirst"):
        dates(months.strftime("%d/%m/%y"))


def test_padded_digits_are_no_serial_numbers():
    cells = ["030613", "040713"]
    assert dates(cells, yearfirst=True)[0] == pd.Timestamp("2003-06-13")


def test_a_word_that_may_be_a_multiplier_is_not_dropped():
    X = pd.DataFrame({"cost": ["€ 110 tuhatta", "€ 220 tuhatta"], "n": ["03", "4"]})
    assert TableEncoder().fit(X).column_kinds_ == {"cost": "category", "n": "number"}


def test_a_year_and_month_stay_so():
    assert dates([201001, 201112]) == list(pd.to_datetime(["2010-01", "2011-12"]))


@pytest.mark.parametrize("other", [{"lat": "40.4001"}, {"rooms": "2.5"}])
def test_other_columns_cannot_make_a_round_price_a_hundred(other):
    X = pd.DataFrame({"price": ["100.500", "101.925", "102.125"]} | other)
    with pytest.raises(ValueError, match=r"'price'.*'100.500'.*decimal="):
        TableEncoder().fit(X)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$1.2 mil", "$950,000"], [1.2e6, 950e3]),
        (["250 mil €", "310.000 €"], [250e3, 310e3]),
        (["$1.2 mil", "$2 mil"], [1.2e6, 2e6]),
        (["R$ 250 mil", "R$ 900 mil"], [250e3, 900e3]),
        (["USD 120000", "$ 130000"], [120e3, 130e3]),
        (["slutpris 6 450 000 kr", "Slutpris 995 000 kr"], [6450e3, 995e3]),
        (["EUR 50.000 incl. fees", "EUR 65.000 incl. fees"], [50e3, 65e3]),
        (["$1.2 mil", "$950 mil", "$2 mil"], [1.2e6, 950e3, 2e6]),
        (["€ 1,1 miljoen", "€ 950 duizend"], [1.1e6, 950e3]),
    ],
)
def test_amounts_are_read_as_their_column_shows(cells, expected):
    assert_allclose(read("price", cells), expected)
    model = BPRegressor().fit(np.arange(len(cells))[:, None], cells)
    assert min(expected) / 2 < model.predict([[0]])[0] < 2 * max(expected)


@pytest.mark.parametrize("odd", ["ARS 95000000", "$ 95000000", "CAD 150000"])
@pytest.mark.parametrize("n", [5, 300])
def test_another_currency_is_a_gap(odd, n):
    with pytest.warns(UserWarning, match=f"1 of its {n + 1} cells"):
        found = read("price", [*(f"USD {120_000 + i}" for i in range(n)), odd])
    assert np.isnan(found).tolist() == [False] * n + [True]


def test_square_yards_and_metres():
    cells = ["1116 sqft", "900 sqft", "98 sqyrd", "98 Sq. Yards", "100 Sq. Meter"]
    assert_allclose(read("area", cells), [1116, 900, 882, 882, 100 / 0.3048**2])


def test_one_padded_number_makes_no_code():
    assert read("floor", ["085", *map(str, range(50, 150))])[0] == 85


def test_shared_words_leave_dates_but_not_labels():
    sold = [f"sold on {day:%d %B %Y}" for day in DAYS]
    with pytest.warns(UserWarning, match="such as 'withdrawn'"):
        assert dates([*sold, "withdrawn"]) == [*DAYS, pd.NaT]
    X = pd.DataFrame({"zone": ["Zone 1", "Zone 3"], "lot": ["Lot 2019", "Lot 2020"]})
    assert set(TableEncoder().fit(X).column_kinds_.values()) == {"category"}


def test_a_stray_word_does_not_silence_the_warning_of_unread_dates():
    with pytest.warns(UserWarning, match="named as a date"):
        read("date", ["wk 12 of 19", "wk 30 of 20", "wk 31 of 20", "pending"])


def test_dotted_coordinates_place_no_home():
    X = pd.DataFrame(
        {"lat": ["-22.886.200", "-228.823.550"], "lon": ["-43.18", "-43.2"]}
    )
    with pytest.warns(UserWarning, match="'lat'.*decimal point"):
        assert TableEncoder().fit(X).coordinates_ is None
    with pytest.warns(UserWarning, match="1 of its 21 cells"):
        found = read("lat", ["-22.886.200", *(f"-22.9{i:02}1" for i in range(20))])
    assert np.isnan(found).tolist() == [True] + [False] * 20
