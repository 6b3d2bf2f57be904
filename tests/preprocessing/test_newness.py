import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skhouse import BPRegressor
from skhouse.datasets import make_sales
from skhouse.inspection import generalized_weights
from skhouse.preprocessing import TableEncoder


@pytest.fixture(scope="module")
def with_new_homes():
    """A tenth of the homes sold in their year of building, at double the price."""
    X, y = make_sales(1500, return_X_y=True, random_state=0)
    is_new = X.index % 10 == 0
    X["year_built"] = X["year_built"].mask(is_new, X["date"].dt.year)
    return X.drop(columns="parcel"), y * np.where(is_new, 2, 1)


def test_the_age_is_from_the_year_of_building_and_at_most_three(with_new_homes):
    X, y = with_new_homes
    X = X.assign(sold_in=X["date"].dt.year, garage_year=X["year_built"].clip(1990))
    encoder = TableEncoder().set_output(transform="pandas").fit(X, y)
    homes = X[:3].assign(date=pd.Timestamp("2020-07-02"), year_built=[2020, 1950, None])
    assert_allclose(encoder.transform(homes)["year_built_age"], [0.5, 3, 3], atol=0.01)
    old = X["year_built"] < 2000
    assert "age" not in encoder.fit(X[old], y[old]).feature_kinds_


def test_homes_go_on_ageing_past_the_last_sale(with_new_homes):
    model = BPRegressor(random_state=0).fit(*with_new_homes)
    homes = with_new_homes[0][:50].assign(year_built=2024.0)

    def premium(date):
        later = homes.assign(date=pd.Timestamp(date))
        return np.log(
            model.predict(later) / model.predict(later.assign(year_built=2014))
        ).mean()

    assert premium("2024-06-01") - premium("2028-06-01") > 0.25
    new = homes.assign(date=pd.Timestamp("2024-06-01"), year_built=2023.0)
    step = model.predict(new.assign(year_built=2023.0001)) - model.predict(new)
    slopes = generalized_weights(model, new, kind="slope")["year_built"]
    assert_allclose(slopes, step / 1e-4, rtol=1e-2)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_constraint_on_the_year_holds_through_the_age(with_new_homes, sign):
    model = BPRegressor(monotonic_cst={"year_built": sign}, max_iter=10, random_state=0)
    X, y = with_new_homes
    years = X.iloc[[1] * 60].assign(year_built=np.linspace(2010, 2030, 60))
    assert (sign * np.diff(model.fit(X, y).predict(years))).min() > -1e-6
