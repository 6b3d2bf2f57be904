"""Amounts and dates, written as people write them, are read back as they were."""

import datetime

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skhouse.preprocessing import TableEncoder, encoder_values

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

# The mark between thousands, and the decimal mark.
NOTATIONS = [(",", "."), (".", ","), (" ", ","), ("\u202f", ","), ("'", "."), ("", ".")]
UNITS = ["{}", "${}", " $ {} ", "{} €", "EUR {}", "£{}", "{} kr", "{} zł", "{} m²"]
DATE_FORMATS = {  # And whether the day comes first, where that is open.
    "%Y-%m-%d": None,
    "%Y/%m/%d": None,
    "%Y%m%d": None,
    "%Y-%m-%dT%H:%M:%S": None,
    "%d %b %Y": None,
    "%B %d, %Y": None,
    "%a, %d %b %Y": None,
    "%d.%m.%Y": True,
    "%d/%m/%y": True,
    "%m/%d/%Y": False,
    "%m-%d-%Y %I:%M %p": False,
}

# Past a hundred distinct cells, a column is read by another route.
cents = st.lists(st.integers(0, 10**11), min_size=1, max_size=8) | st.builds(
    lambda seed: np.random.default_rng(seed).integers(10**9, size=150).tolist(),
    st.integers(0, 1000),
)
moments = st.lists(
    st.datetimes(datetime.datetime(1951, 1, 1), datetime.datetime(2024, 12, 31)),
    min_size=1,
    max_size=8,
)


def read(name, cells, **options):
    X = pd.DataFrame({name: cells})
    return encoder_values(TableEncoder(**options).fit(X), X)[:, 0]


def written(amount, n_decimals, notation, unit):
    marks = str.maketrans({",": notation[0], ".": notation[1]})
    return unit.format(f"{amount:,.{n_decimals}f}".translate(marks))


@seeded
@given(
    cents, st.sampled_from([0, 2]), st.sampled_from(NOTATIONS), st.sampled_from(UNITS)
)
def test_amounts_come_back_given_their_decimal_mark(cents, n_decimals, notation, unit):
    amounts = [round(amount / 100, n_decimals) for amount in cents]
    cells = [written(amount, n_decimals, notation, unit) for amount in amounts]
    assert_allclose(read("price", cells, decimal=notation[1]), amounts, rtol=1e-14)


@seeded
@given(cents, st.sampled_from(NOTATIONS), st.sampled_from(UNITS))
def test_amounts_with_cents_need_no_help(cents, notation, unit):
    amounts = np.array(cents) / 100
    cells = [written(amount, 2, notation, unit) for amount in amounts]
    assert_allclose(read("tax", cells), amounts, rtol=1e-14)


def days_of(moments):
    return [(moment.date() - datetime.date(1970, 1, 1)).days for moment in moments]


@seeded
@given(moments, st.sampled_from(sorted(DATE_FORMATS)))
def test_dates_come_back_given_their_order(moments, form):
    cells = [moment.strftime(form) for moment in moments]
    days = read("date", cells, dayfirst=DATE_FORMATS[form])
    assert_array_equal(days, days_of(moments))


@seeded
@given(moments, st.sampled_from(sorted(DATE_FORMATS)))
def test_dates_with_no_help_are_right_or_refused(moments, form):
    try:
        days = read("date", [moment.strftime(form) for moment in moments])
    except ValueError as error:
        is_open = DATE_FORMATS[form] is not None and max(m.day for m in moments) <= 12
        has_short_year = "%y" in form and "yearfirst" in str(error)
        if not (has_short_year or (is_open and "dayfirst" in str(error))):
            raise
    else:
        assert_array_equal(days, days_of(moments))
