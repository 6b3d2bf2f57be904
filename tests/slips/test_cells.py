"""Cells that change between fit and predict, gaps, and coordinates."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import root_mean_squared_log_error as rmsle

from skhouse import BPRegressor, ComparablesRegressor
from skhouse.model_selection import SpatialBlockSplit
from skhouse.preprocessing import TableEncoder

PLACE = ["latitude", "longitude"]


def read_later(name, fitted, later):
    encoder = TableEncoder().fit(pd.DataFrame({name: fitted}))
    return encoder.transform(pd.DataFrame({name: later}))[:, 0]


@pytest.mark.parametrize("n", [1, 200])
def test_a_unit_after_bare_numbers_is_refused(n):
    with pytest.raises(ValueError, match=r"'size' held bare numbers.*'110.0 m²'"):
        read_later("size", [900, 2000], [f"{110 + i}.0 m²" for i in range(n)])


@pytest.mark.parametrize("name", ["sqft_living", "SqFtTotLiving", "Area (ft²)"])
def test_a_unit_in_the_name_converts_or_refuses_what_cannot_be(name):
    found = read_later(name, [900, 2000], ["110 m²", "1200", "1,300 sq ft"])
    assert_allclose(found, [110 / 0.3048**2, 1200, 1300])
    with pytest.raises(ValueError, match="outside what it held in fit"):
        read_later(name, [900, 2000], ["0.11 ha"])


def test_one_cell_in_acres_does_not_make_square_feet_acres():
    X = pd.DataFrame({"lot_sqft": ["5000", "7000", "1 acre"]})
    assert_allclose(TableEncoder().fit_transform(X)[:, 0], [5000, 7000, 43_560])


@pytest.mark.parametrize(
    ("fitted", "expected"),
    [([900, 2000], 1180), (["900", "2,000"], 1180), ([0.5, 2.5], 1.18)],
)
@pytest.mark.parametrize("cell", ["1.180", "1,180"])
def test_a_doubtful_mark_takes_the_reading_that_fits(fitted, cell, expected):
    assert read_later("size", fitted, [cell]).tolist() == [expected]


@pytest.mark.parametrize(("fitted", "later"), [("01801", "1801"), (1801, "01801")])
def test_codes_match_without_their_leading_zeros(fitted, later):
    encoder = TableEncoder().fit(
        pd.DataFrame({"zip": [fitted, fitted, "2134", "2134"]})
    )
    assert encoder.transform(pd.DataFrame({"zip": [later]})).tolist() == [[1, 0]]


def test_a_third_label_in_a_yes_no_column_is_an_unseen_level():
    X = pd.DataFrame({"paved": ["Y", "Y", "Y", "N", None], "size": range(5)})
    found = TableEncoder().fit(X).transform(X[:3].assign(paved=["P", "N", None]))
    assert found[:, :2].tolist() == [[0.75, 0], [0, 0], [1, 1]]


def test_zero_coordinates_are_a_gap(market, new_model):
    X, y, homes, _ = market
    model = new_model().fit(X, y)
    zero, none = (homes.assign(**dict.fromkeys(PLACE, v)) for v in (0.0, np.nan))
    assert_allclose(model.predict(zero), model.predict(none))


def test_a_local_origin_is_a_place():
    X = pd.DataFrame({"x": np.arange(-50.0, 50), "y": np.arange(-50.0, 50) * 2})
    assert_array_equal(TableEncoder().fit_transform(X), X)


@pytest.mark.parametrize("lost", [["size"], PLACE, ["district", "type"]], ids="+".join)
def test_gaps_that_fit_never_saw_cost_little_more_than_a_refit(market, new_model, lost):
    X, y, homes, prices = market
    gappy = homes.assign(**dict.fromkeys(lost, np.nan))
    filled = new_model().fit(X, y).predict(gappy)
    refitted = (
        new_model().fit(X.drop(columns=lost), y).predict(homes.drop(columns=lost))
    )
    assert rmsle(prices, filled) < 1.1 * rmsle(prices, refitted)


def test_a_gap_is_its_conditional_mean():
    rng = np.random.default_rng(0)
    a, b = rng.normal(0, 0.5, (2, 4000))
    X = pd.DataFrame({"a": a, "b": b, "total": 100 + 10 * (a + b)})
    later = pd.DataFrame({"a": [0.5, 0.5], "b": [0.3, np.nan], "total": np.nan})
    assert_allclose(TableEncoder().fit(X).transform(later)[:, 2], [108, 105], atol=0.6)
    model = BPRegressor(random_state=0).fit(X.to_numpy(), X["total"])
    assert_allclose(model.predict(later.to_numpy()), [108, 105], atol=0.6)


def test_a_home_of_which_nothing_is_known_draws_a_warning(market):
    X, y = market[:2]
    request = pd.DataFrame([{"Size": 120, "date": "2020-01-01"}]).reindex(
        columns=X.columns
    )
    model = BPRegressor(max_iter=2).fit(X, y)
    with pytest.warns(UserWarning, match="Nothing is known of 1 of 1 homes"):
        model.predict(request)


class Point:
    """Prints as a GeoDataFrame's points do."""

    def __init__(self, x, y):
        self.x, self.y = x, y

    def __str__(self):
        return f"POINT ({self.x} {self.y})"


FORMS = {
    "metres": lambda n, e: {"x": 82_700 * e, "y": 111_200 * n},
    "easting": lambda n, e: {"Easting": 82_700 * e, "Northing": 111_200 * n},
    "spanish": lambda n, e: {"longitud": e, "latitud": n},
    "korean": lambda n, e: {"위도": n, "경도": e},
    "pair": lambda n, e: {"where": "(" + n.astype(str) + ", " + e.astype(str) + ")"},
    "tuple": lambda n, e: {"lon_lat": list(zip(e, n, strict=True))},
    "geometry": lambda n, e: {"geometry": list(map(Point, e, n))},
    "outline": lambda n, e: {
        "plot": [
            f"POLYGON (({x - 1e-4} {y - 1e-4}, {x + 1e-4} {y}, {x} {y + 1e-4}))"
            for x, y in zip(e, n, strict=True)
        ]
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_coordinates_are_found_in_any_usual_form(sales, form):
    X, y = sales
    columns = FORMS[form](X["latitude"], X["longitude"])
    table = X.drop(columns=PLACE).assign(**columns)
    model = ComparablesRegressor(max_iter=5, n_trees=5, n_members=1).fit(table, y)
    assert set(model.coordinates_) == set(columns)
    shown = model.comparables(table[:1])[:5]
    offsets = (X.loc[shown["sale"], PLACE] - X[PLACE].loc[0]) * [111.2, 82.7]
    is_projected = form in ("metres", "easting")
    expected = np.linalg.norm(offsets, axis=1) * (1000 if is_projected else 1)
    assert_allclose(shown["distance"], expected, rtol=0.01, atol=1e-6)
    assert model.distance_unit_ == ("projected" if is_projected else "km")
    assert len(list(SpatialBlockSplit(2, projected=is_projected).split(table))) == 2


def test_coordinates_in_another_system_are_refused(sales):
    X, y = sales
    encoder = TableEncoder().fit(X, y)
    with pytest.raises(ValueError, match=r"degrees in fit, but now .* metres"):
        encoder.transform(X.assign(latitude=5.3e6, longitude=5.5e5))


def test_scaled_coordinates_are_not_degrees(sales):
    X, y = sales
    X = X.assign(**{n: (X[n] - X[n].min()) / np.ptp(X[n].to_numpy()) for n in PLACE})
    model = ComparablesRegressor(max_iter=5, n_trees=5, n_members=1).fit(X, y)
    assert model.distance_unit_ == "projected"
