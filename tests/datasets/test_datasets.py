import datetime
import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal

from skhouse.datasets import load_ames, make_sales


@pytest.mark.parametrize(
    "load", [load_ames, lambda **kw: make_sales(random_state=0, **kw)]
)
def test_bunch_and_pair_hold_the_same_table(load):
    bunch, (X, y) = load(), load(return_X_y=True)
    assert_frame_equal(bunch.data, X)
    assert_series_equal(bunch.target, y)
    assert_frame_equal(bunch.frame, X.assign(price=y))
    assert bunch.feature_names == list(X)
    assert y.name == "price"
    assert list(X.select_dtypes("datetime")) == ["date"]
    assert not bunch.frame.isna().any(axis=None)


def test_ames_matches_the_published_table():
    ames = load_ames()
    assert ames.data.shape == (2930, 72)
    assert ames.target.agg(["min", "max", "sum"]).tolist() == [12789, 755000, 529732456]
    first = ames.frame.loc[0, ["date", "price", "Latitude", "Longitude"]].tolist()
    assert first == [pd.Timestamp("2010-05-01"), 215000, 42.054035, -93.619754]
    assert "De Cock" in ames.DESCR


def test_ames_keeps_none_as_a_level():
    X, _ = load_ames(return_X_y=True)
    assert (X[["Mas_Vnr_Type", "Misc_Feature"]] == "None").sum().tolist() == [
        1775,
        2824,
    ]


def test_true_prices_follow_the_described_formula():
    sales = make_sales(200, noise=0, n_districts=200, random_state=0)
    assert_allclose(sales.target, sales.true_price)
    for sale in sales.frame.itertuples():
        u, v = (sale.longitude + 93.6) / 0.1, (sale.latitude - 42) / 0.1
        t = sale.date.year - 2015 + (sale.date.month - 1) / 12
        terms = [
            0.7 * math.log(sale.size / 100) + 0.03 * (sale.rooms - 4),
            -0.3 * (1 - math.exp(-(2015 - sale.year_built) / 30)),
            {"flat": 0, "terraced": 0.05, "detached": 0.15}[sale.type],
            0.15 * math.sin(2.4 * int(sale.district.removeprefix("district_"))),
            0.4 * math.exp(-4 * (u**2 + v**2)),
            0.1 * math.sin(3 * u) * math.cos(2 * v),
            0.05 * math.sin(2 * math.pi * t / 7),
        ]
        assert sale.price == pytest.approx(250_000 * 1.04**t * math.exp(sum(terms)))


def test_index_is_growth_times_a_cycle():
    index = make_sales(growth=-0.1, cycle=0.2, random_state=0).true_index
    assert len(index) == 120
    # The cycle peaks after 1.75 years and is complete after 7.
    expected = [100, 100 * 0.9**1.75 * math.exp(0.2), 100 * 0.9**7]
    assert_allclose(index[["2015-01", "2016-10", "2022-01"]], expected)


def test_repeat_sales_differ_only_by_the_index():
    sales = make_sales(2000, repeat_fraction=0.35, random_state=0)
    homes = sales.data.drop(columns="date")
    assert len(homes.drop_duplicates()) == homes["parcel"].nunique() == 1300
    level = sales.true_index[sales.data["date"].dt.to_period("M")].to_numpy()
    deflated = (sales.true_price / level).groupby(homes["parcel"])
    assert_allclose(deflated.max(), deflated.min())


def test_noise_is_the_spread_of_log_price():
    sales = make_sales(20_000, noise=0.25, random_state=0)
    errors = np.log(sales.target / sales.true_price)
    assert (errors.mean(), errors.std()) == pytest.approx((0, 0.25), abs=0.005)


@pytest.mark.parametrize("make", [str, datetime.date.fromisoformat, np.datetime64])
def test_dates_and_districts_cover_what_was_asked(make):
    start, end = make("2020-01-30"), make("2020-03-02")
    sales = make_sales(start=start, end=end, n_districts=5, random_state=0)
    assert set(sales.data["date"]) == set(pd.date_range("2020-01-30", "2020-03-02"))
    assert list(sales.true_index.index.month) == [1, 2, 3]
    assert sales.data["district"].nunique() == 5


def test_one_sale_on_one_day():
    day = "2020-05-05"
    sales = make_sales(1, start=day, end=day, repeat_fraction=0.9, random_state=0)
    assert sales.data["date"].tolist() == [pd.Timestamp(day)]


@pytest.mark.parametrize("make", [int, np.random.RandomState, np.random.default_rng])
def test_seed_fixes_the_sales(make):
    a, b, c = (make_sales(50, random_state=make(seed)).frame for seed in (0, 0, 1))
    assert_frame_equal(a, b)
    assert not a.equals(c)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_samples", 0),
        ("noise", -0.1),
        ("growth", -1),
        ("repeat_fraction", 1),
        ("n_districts", 0),
        ("start", "last spring"),
        ("end", "1999-01-01"),
    ],
)
def test_bad_arguments_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        make_sales(**{name: value})
