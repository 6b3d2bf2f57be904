import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.utils import estimator_checks

from skhouse import BPRegressor
from skhouse._tables._names import choose_sale_date
from skhouse._tables._plausibility import plausible_sales
from skhouse._tables._prices import takes_log
from skhouse.datasets import load_ames, make_sales
from skhouse.preprocessing import TableEncoder


def encoded(encoder, X, y=None):
    return encoder.set_output(transform="pandas").fit_transform(pd.DataFrame(X), y)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("a", [1, 2, 3], "number"),
        ("a", pd.array([1, None, 3], "Int64"), "number"),
        ("a", [decimal.Decimal("1.5"), None, decimal.Decimal(2)], "number"),
        ("a", [" 1.5", "n/a", "2e3"], "number"),
        ("a", pd.to_timedelta([1, 2, None], "D"), "number"),
        ("a", [True, False, True], "boolean"),
        ("a", pd.array([True, None, False], "boolean"), "boolean"),
        ("a", ["Yes", "no", ""], "boolean"),
        ("a", ["flat", "house", None], "category"),
        ("a", ["020", "120", "060"], "category"),
        ("a", pd.Categorical([1, 2, 3]), "category"),
        ("a", [{"x": 1}, [2], None], "category"),
        ("ZipCode", [98178, 98125, np.nan], "category"),
        ("zip_median_income", [51000, 62000, 48000], "number"),
        ("a", pd.to_datetime(["2020-01-02", None, "2021-03-04"]), "date"),
        ("a", pd.period_range("2020-01", periods=3, freq="M"), "date"),
        ("a", [datetime.date(2020, 1, 2), None, datetime.date(2021, 3, 4)], "date"),
        ("a", ["2020-01", "2020-02", None], "date"),
        ("a", [None, None, None], "ignored"),
    ],
)
def test_a_column_is_read_as_its_kind(name, cells, kind):
    encoder = TableEncoder()
    assert np.isfinite(encoded(encoder, {name: cells}, [1, 2, 3])).all(axis=None)
    assert encoder.column_kinds_ == {name: kind}


@pytest.mark.parametrize(
    "cells",
    [
        ["2014-10-13", "2015-02-01"],
        ["2014-10-13T23:30:00-08:00", "2015-02-01 10:00"],
        ["20141013T000000", "20150201T000000"],
        ["13/10/2014", "01/02/2015"],
        ["10/13/14", "2/1/15"],
        ["13.10.2014", "1.2.2015"],
        [20141013, 20150201],
        pd.to_datetime(["2014-10-13 23:30", "2015-02-01 00:00"]).tz_localize("-08:00"),
    ],
)
def test_a_date_is_the_same_day_in_any_spelling(cells):
    years = encoded(TableEncoder(kinds={"d": "date"}), {"d": cells})["d"]
    assert_allclose(years, 1970 + np.array([16356, 16467]) / 365.25, rtol=1e-12)


def test_ambiguous_dates_need_dayfirst():
    X = {"sold": ["01/02/1970", "01/03/1970"]}
    with pytest.raises(ValueError, match=r"'sold'.*dayfirst"):
        encoded(TableEncoder(), X)
    for dayfirst, days in (True, [31, 59]), (False, [1, 2]):
        years = encoded(TableEncoder(dayfirst=dayfirst), X)["sold"]
        assert_allclose((years - 1970) * 365.25, days)


def test_a_gap_gets_the_median_and_a_mark():
    out = encoded(TableEncoder(), {"area": [10, None, 30, 1000]})
    assert out.to_dict("list") == {
        "area": [10, 30, 30, 1000],
        "area_missing": [0, 1, 0, 0],
    }


def test_an_unreadable_cell_is_missing_and_reported():
    encoder = TableEncoder().fit(pd.DataFrame({"area": [10, 20, 30], "rooms": 1}))
    with pytest.warns(UserWarning, match="'area'.* 1 of its 2 cells, such as 'big'"):
        out = encoder.transform(pd.DataFrame({"area": ["5", "big"], "rooms": 1}))
    assert_array_equal(out, [[5, 1], [20, 1]])


def test_without_prices_categories_are_one_hot_or_counted():
    X = {"type": ["a", "a", "a", "b", "b", None, None, "once"]}
    out = encoded(TableEncoder(), X)
    assert list(out) == ["type_a", "type_b", "type_missing"]
    assert out.sum().tolist() == [3, 2, 2]
    out = encoded(TableEncoder(max_one_hot=2), X)
    assert_allclose(out["type_frequency"] * 8, [3, 3, 3, 2, 2, 2, 2, 0])


def test_a_label_gives_its_leading_number():
    X = {"storey": ["04 TO 06", "10 TO 12", "01 TO 03", "roof"]}
    assert encoded(TableEncoder(), X)["storey_number"].tolist() == [4, 10, 1, 4]


def test_a_code_is_the_same_level_in_any_dtype():
    X = pd.DataFrame({"zip": ["01011", "20095"] * 20, "size": range(40)})
    encoder = TableEncoder(max_one_hot=0).fit(X, [100, 200] * 20)
    expected = encoder.transform(X)
    assert expected[1, 0] > expected[0, 0]
    for dtype in int, float, "category":
        assert_array_equal(encoder.transform(X.astype({"zip": dtype})), expected)


@pytest.mark.parametrize(
    ("seen", "given"),
    [
        ([True, False], [1, 0]),
        ([True, False], ["true", "FALSE"]),
        ([1.0, 0.0], [True, False]),
        ([0.1, 2.001], np.float32([0.1, 2.001])),
        (np.float32([0.1, 47.7222]), [0.1, 47.7222]),
        ([98178, 98125], ["98178.0", "98125.0"]),
    ],
)
def test_a_level_is_found_in_another_dtype(seen, given):
    X = pd.DataFrame({"a": np.tile(seen, 2)})
    encoder = TableEncoder(kinds={"a": "category"}).fit(X)
    out = encoder.transform(pd.DataFrame({"a": given}))
    assert_array_equal(out, encoder.transform(X[:2]))
    assert out.sum() == 2


def test_infinity_is_no_level():
    with pytest.raises(ValueError, match="'zip' holds infinity in 1 of 2"):
        TableEncoder().fit(pd.DataFrame({"zip": [98178, np.inf]}))


def test_an_unfitted_encoder_has_no_kinds():
    with pytest.raises(NotFittedError):
        _ = TableEncoder().column_kinds_


@pytest.mark.parametrize(
    ("names", "chosen"),
    [
        ("previous_sale_date", None),
        ("date_built", None),
        ("date_built first_listed", "first_listed"),
        ("original_sale_date date", "date"),
        ("for_sale_since last_sold_date", "last_sold_date"),
        ("last_sold_date date", "date"),
        ("last_sale_date date sale_date", "sale_date"),
    ],
)
def test_the_date_of_another_event_is_not_the_sales(names, chosen):
    assert choose_sale_date("auto", dict.fromkeys(names.split(), "date")) == chosen


@pytest.mark.parametrize("n_tokens", [0, 11, 30, 45])
def test_tokens_are_found_however_common(n_tokens):
    y = np.random.default_rng(0).lognormal(12.5, 0.5, 100)
    y[:n_tokens] = np.resize([1, 10, 100], n_tokens)
    assert_array_equal(plausible_sales(y), np.arange(100) >= n_tokens)


def test_a_zero_does_not_let_a_wild_price_in(sales):
    X, y = sales[0], sales[1].to_numpy(copy=True)
    y[:2] = 0, 1e12
    model = BPRegressor(log_target=False, max_iter=2).fit(X, y)
    assert model.ignored_sales_.tolist() == [1]


@pytest.mark.parametrize("code", [-1, -999])
@pytest.mark.parametrize(("typical", "n_codes"), [(300, 5), (300_000, 15)])
def test_codes_for_no_price_are_refused(typical, n_codes, code):
    y = typical * np.random.default_rng(0).lognormal(0, 0.4, 100)
    assert not takes_log("auto", (y - typical).round())
    y[:n_codes] = code
    with pytest.raises(ValueError, match=f"{n_codes} of the 100 prices"):
        takes_log("auto", y)


def test_kinds_override_the_reading():
    X = pd.DataFrame({"area": [1, 2, 3], "zip": [4, 5, 6], "id": [7, 8, 9]})
    kinds = {"area": "category", 1: "number", "id": "ignored"}
    encoder = TableEncoder(kinds=kinds).fit(X)
    assert list(encoder.column_kinds_.values()) == ["category", "number", "ignored"]
    with pytest.raises(ValueError, match="kinds names 'size'"):
        TableEncoder(kinds={"size": "number"}).fit(X)
    with pytest.raises(ValueError, match="'word'; choose from"):
        TableEncoder(kinds={"area": "word"}).fit(X)


def test_effects_match_a_ridge_regression_at_a_given_prior(monkeypatch):
    monkeypatch.setattr(
        "skhouse.preprocessing._effects._PRIOR_ROUNDS", 0
    )  # It stays 15.
    rng = np.random.default_rng(0)
    level, flag = rng.integers(0, 8, 500), rng.integers(0, 2, 500)
    log_price = 12 + 0.1 * level + 0.5 * flag + 0.1 * rng.normal(size=500)
    X = pd.DataFrame({"district": np.array(list("abcdefgh"))[level], "flag": flag})
    effect = TableEncoder().fit(X, np.exp(log_price)).transform(X)[:, 0]
    # A level's prior is five times as tight as that of the flag, once scaled by 1.5.
    design = np.column_stack([np.eye(8)[level], flag / 1.5 * 5**0.5])
    expected = Ridge(alpha=15).fit(design, log_price).coef_[level]
    assert_allclose(effect, expected - expected.mean(), atol=1e-4)


@pytest.mark.parametrize("columns", [slice(None), ["district"]])
def test_no_row_sees_its_own_price(columns):
    X, y = make_sales(600, return_X_y=True, random_state=0)
    X = X.astype({"parcel": "category"}).loc[:, columns]
    encoder = TableEncoder()
    before = encoder.fit_transform(X, y)
    for row, factor in (0, 3), (17, 1e-6), (300, 0.5):
        after = encoder.fit_transform(X, y.mask(y.index == row, y * factor))
        assert_allclose(after[row], before[row], atol=1e-12)
        assert not np.allclose(after, before)


def test_features_know_nothing_of_prices_that_are_noise():
    rng = np.random.default_rng(0)
    X, _ = make_sales(5000, return_X_y=True, random_state=0)
    X["street"] = rng.integers(0, 1500, 5000).astype(str).astype(object) + " St"
    y = rng.lognormal(12, 0.5, 5000)
    out = encoded(TableEncoder(), X, y)
    for name in "street_effect", "location_effect":
        assert abs(np.corrcoef(out[name], np.log(y))[0, 1]) < 0.06


def test_training_and_new_rows_share_their_origin():
    # Forty lopsided categories: an origin that drifted between folds would add up.
    X, y = load_ames(return_X_y=True)
    model = BPRegressor(max_iter=8, random_state=0).fit(X, y)
    assert abs(np.log(model.predict(X) / y).mean()) < 0.01


def test_the_location_effect_finds_a_dear_quarter():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((4000, 2)), columns=["Lat", "Lng"])
    inside = np.hypot(X["Lat"] - 0.5, X["Lng"] - 0.5) < 0.2
    encoder = TableEncoder().fit(X, np.where(inside, 200, 100))
    homes = pd.DataFrame({"Lat": [0.5, 0.1, np.nan], "Lng": [0.5, 0.1, 0.5]})
    centre, edge, nowhere = encoder.transform(homes)[:, -1]
    assert encoder.coordinates_ == ("Lat", "Lng")
    assert centre - edge == pytest.approx(np.log(2), abs=0.05)
    assert edge - 0.05 < nowhere < centre
    assert TableEncoder(coordinates=None).fit_transform(X, inside + 1).shape == X.shape


def test_polars_types_read_as_pandas_types_do():
    columns = {
        "type": ["a", "b", None, "a"],
        "lift": [True, None, False, True],
        "sold": [datetime.date(2020, 1, day) for day in (1, 2, 3, 4)],
        "area": [1.5, float("nan"), None, 4.0],
    }
    frame = pl.DataFrame(columns).cast({"type": pl.Categorical})
    out = TableEncoder().set_output(transform="polars").fit_transform(frame)
    expected = encoded(TableEncoder(), columns)
    assert out.columns == list(expected)
    assert_array_equal(out, expected)


def test_output_names_never_collide():
    out = encoded(TableEncoder(), {"a": [1, None], "a_missing": [3, 4]})
    assert list(out) == ["a", "a_missing_", "a_missing"]
    with pytest.raises(ValueError, match=r"more than one column named \['a'\]"):
        TableEncoder().fit(pd.DataFrame([[1, 2]], columns=["a", "a"]))


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_global_output_transform_pandas,
    ],
)
def test_scikit_learn_output_checks(check):
    check("TableEncoder", TableEncoder())


@pytest.mark.parametrize("labels", [[0, 1], [7, 3], [("a", 1), ("a", 2)]])
def test_columns_whose_labels_are_no_strings_cannot_be_swapped(labels):
    X = pd.DataFrame([[70, 3], [90, 4]], columns=labels)
    encoder = TableEncoder().fit(X)
    assert encoder.transform(X).tolist() == [[70, 3], [90, 4]]
    assert encoder.transform(X.to_numpy()).tolist() == [[70, 3], [90, 4]]
    with pytest.raises(ValueError, match="at position 0, where fit had"):
        encoder.transform(X.iloc[:, ::-1])
    assert encoder.fit(X.to_numpy()).transform(X.iloc[:, ::-1])[0].tolist() == [3, 70]


@pytest.mark.parametrize(
    "dtype", [pl.String, pl.Categorical, pl.Enum(["b", " a", "c"])]
)
def test_a_long_polars_column_keeps_its_labels_and_gaps(dtype):
    X = pl.DataFrame({"zone": pl.Series([None, " a", "b", "b"] * 100, dtype=dtype)})
    X = X.with_columns(size=pl.int_range(400), empty=pl.lit(None, dtype))
    encoder = TableEncoder().fit(X)
    names = ["zone_a", "zone_b", "zone_missing", "size"]
    assert encoder.get_feature_names_out().tolist() == names
    expected = [[0, 0, 1], [1, 0, 0], [0, 1, 0], [0, 1, 0]] * 100
    assert encoder.transform(X)[:, :3].tolist() == expected


def test_a_line_break_in_a_label_is_spacing():
    X = pd.DataFrame({"zone": ["Old\nTown", "old town", "1\n12", "1 12", "112", "112"]})
    assert TableEncoder().fit_transform(X)[:, :3].argmax(axis=1).tolist() == [
        2,
        2,
        0,
        0,
        1,
        1,
    ]


def test_each_feature_says_where_it_came_from():
    X, y = make_sales(300, return_X_y=True, random_state=0)
    X = X[["type", "size", "latitude", "longitude", "date"]]
    encoder = TableEncoder().fit(X.assign(size=X["size"].mask(X.index < 3)), y)
    sources = zip(encoder.feature_columns_, encoder.feature_kinds_, strict=True)
    assert dict(zip(encoder.get_feature_names_out(), sources, strict=True)) == {
        "type_effect": (0, "effect"),
        "size": (1, "value"),
        "size_missing": (1, "missing"),
        "latitude": (2, "value"),
        "longitude": (3, "value"),
        "date": (4, "years"),
        "location_effect": (-1, "location"),
    }
