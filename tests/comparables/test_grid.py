import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skhouse.comparables import to_json
from tests.comparables.markets import log_error, quick, register
from tests.saving import cases


@pytest.fixture(scope="module")
def fitted():
    X, y = register(2000)
    X["year sold"] = X["date"].dt.year
    model = quick(parcel="parcel", max_iter=80, monotonic_cst={"size": 1})
    return model.fit(X[:1800], y[:1800]), X, y


def test_the_lines_lead_from_each_price_to_the_indicated_value(fitted):
    model, X, y = fitted
    grid = model.adjustments(X[1800:]).rename_axis("home")
    sales = grid.groupby(["home", "sale"], sort=False)
    shown = sales.first()
    assert_array_equal(shown["price"], y[shown.index.get_level_values("sale")])
    assert_allclose(shown["price"] + sales["amount"].sum(), shown["adjusted_price"])
    homes = shown.assign(
        part=shown["weight"] * np.log(shown["adjusted_price"])
    ).groupby("home", sort=False)
    assert (homes.size() == 5).all()
    assert_allclose(homes["weight"].sum(), 1)
    indicated = homes["indicated_value"].first()
    assert_allclose(np.exp(homes["part"].sum()), indicated)
    assert log_error(y[1800:], indicated) < 1.15 * log_error(
        y[1800:], model.predict(X[1800:])
    )


def test_there_is_a_line_for_each_column_that_differs(fitted):
    model, X, _ = fitted
    home = X.iloc[1900]
    for label, lines in model.adjustments(home).groupby("sale"):
        sale, lines = X.loc[label], lines.set_index("column")
        differ = {
            c
            for c in ("size", "rooms", "year_built", "type", "district")
            if sale[c] != home[c]
        }
        assert set(lines.index) == differ | {"date", "location"}
        for column in differ | {"date"}:
            assert lines.loc[column, "subject"] == home[column]
            assert lines.loc[column, "comparable"] == sale[column]
        assert lines.loc["location", "comparable"] == (
            sale["latitude"],
            sale["longitude"],
        )


def test_the_line_for_size_follows_the_true_elasticity(fitted):
    model, X, _ = fitted
    lines = model.adjustments(X[1800:]).query("column == 'size'")
    change = np.log((lines["subject"] / lines["comparable"]).astype(float))
    assert (lines["amount"] * change >= 0).all()
    assert np.median(
        lines["amount"] / lines["adjusted_price"] / change
    ) == pytest.approx(0.7, abs=0.12)


def test_a_home_differs_from_its_own_earlier_sale_by_time_alone(fitted):
    model, X, _ = fitted
    homes = X[:1800].sort_values("date").drop_duplicates("parcel")[:40]
    later = homes.assign(date=pd.Timestamp("2024-06-01"), **{"year sold": 2024})
    grid = model.adjustments(later, own_sales=True)
    own = grid[grid["sale"] == grid.index]
    assert own["column"].tolist() == ["date"] * 40
    assert np.median(own["adjusted_price"] / own["price"]) == pytest.approx(
        1.04**9.3, rel=0.1
    )
    grid = model.adjustments(later)
    assert (
        X["parcel"][grid["sale"]].to_numpy() != X["parcel"][grid.index].to_numpy()
    ).all()


def test_limits_are_obeyed(fitted):
    model, X, _ = fitted
    within = {"size": 0.1, "date": 24, "type": 0, "distance": 2}
    with pytest.warns(UserWarning, match=r"Fewer than 5 sales pass .* of 100 homes"):
        grid = model.adjustments(X[1900:], within=within)
    homes, sales = (
        X.loc[labels].reset_index() for labels in (grid.index, grid["sale"])
    )
    assert (abs(sales["size"] / homes["size"] - 1) <= 0.1 + 1e-9).all()
    assert (abs(sales["date"] - homes["date"]).dt.days <= 731).all()
    assert (sales["type"] == homes["type"]).all()
    assert 1.5 < grid["distance"].max() <= 2
    with pytest.warns(UserWarning, match="which has 0"):
        assert model.adjustments(X[-1:].assign(type="castle"), within={"type": 0}).empty


@pytest.mark.parametrize(
    ("within", "message"),
    [
        ({"pool": 0}, "within names 'pool'"),
        ({"type": 0.5}, "can only be 0"),
        ({"size": -1}, "must be 0 or more"),
        ({"latitude": 0.1}, 'use "distance"'),
    ],
)
def test_a_senseless_limit_is_refused(fitted, within, message):
    with pytest.raises(ValueError, match=message):
        fitted[0].adjustments(fitted[1][:1], within=within)


def test_a_model_saved_without_its_columns_asks_for_a_refit():
    folder = Path(cases.__file__).parent / "format_3"
    model = cases.load_pickle(folder / "ComparablesRegressor.pkl")
    with pytest.raises(ValueError, match=r"adjustments needs .* Refit it"):
        model.adjustments(cases.Tables(folder).homes)


@pytest.mark.parametrize("call", ["appraise", "comparables", "adjustments"])
def test_requests_are_matched_by_name_and_answered_in_json(fitted, call):
    model, X, _ = fitted
    homes, ask = X[-2:].reset_index(drop=True), getattr(model, call)
    expected = to_json(ask(homes))
    shuffled = homes[homes.columns[::-1]].assign(agent="Smith & Co")
    as_sent = json.loads(
        shuffled.to_json(orient="records", date_format="iso", double_precision=15)
    )
    for request in (
        shuffled,
        pl.DataFrame(shuffled.to_dict("list")),
        shuffled.to_dict("records"),
    ):
        assert to_json(ask(request)) == expected
    assert_allclose(
        ask(as_sent).select_dtypes("number"), ask(homes).select_dtypes("number")
    )
    rows = json.loads(to_json(ask(as_sent[0])), parse_constant=pytest.fail)
    assert {row["home"] for row in rows} == {0}
    with pytest.raises(ValueError, match="feature names"):
        model.predict(shuffled)


def test_a_missing_column_is_flagged(fitted):
    model, X, _ = fitted
    homes = X[-3:].drop(columns=["rooms", "date"])
    assert (
        model.appraise(homes)["flag"].str.contains("missing rooms.*missing date").all()
    )
    assert (
        not model.appraise(homes, as_of="2024-01-01")["flag"].str.contains("date").any()
    )
    with pytest.warns(UserWarning, match=r"lacks the columns \['rooms', 'date'\]"):
        model.adjustments(homes)
    with pytest.raises(ValueError, match="none of the columns"):
        model.appraise({"Size": 80})


def test_the_held_sales_read_back_as_they_were_given(fitted):
    model, X, _ = fitted
    held = model.sales().loc[X.index[:1800]]
    assert_array_equal(held["type"], X["type"][:1800])
    assert_allclose(model.predict(held[:50]), model.predict(X[:50]))


def test_rare_labels_get_a_line_and_a_homes_own_ageing_none():
    X, y = register(400)
    X = X.assign(age=X["date"].dt.year - X.pop("year_built"), street=X.index)
    model = quick(parcel="parcel").fit(X, y)
    resales = X.sort_values("date")[lambda sales: sales.duplicated("parcel")]
    grid = model.adjustments(resales, 2, own_sales=True)
    is_own = X["parcel"][grid["sale"]].to_numpy() == X["parcel"][grid.index].to_numpy()
    assert set(grid["column"][is_own]) == {"date"}
    assert set(grid["rank"]) == {1, 2}
    assert (
        grid[~is_own].groupby(level=0)["column"].agg(lambda c: "street" in set(c)).all()
    )
