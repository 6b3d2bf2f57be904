"""The calls that a `RegionalRegressor` passes on to the model of each region."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import TransformedTargetRegressor

from skhouse import ComparablesRegressor
from skhouse.model_selection import RegionalRegressor

COMPARABLES = ComparablesRegressor(max_iter=3, n_trees=2, n_members=1, random_state=0)


class MeanPrice(RegressorMixin, BaseEstimator):
    """Values every home at the mean of the sales that it holds, by their labels."""

    def __init__(self, parcel=None):
        self.parcel = parcel

    def fit(self, X, y):
        self.held_ = X.assign(price=y)
        self.date_, self.parcel_ = "date", self.parcel
        return self

    def predict(self, X):
        return np.full(len(X), self.held_["price"].mean())

    def appraise(self, X, as_of=None):
        flag = None if "rooms" in X else "missing rooms"
        return pd.DataFrame(
            {"value": self.predict(X), "as_of": as_of, "flag": flag}, X.index
        )

    def adjustments(self, X, within=None):
        """Give a home as many rows as it has rooms."""
        homes = X.iloc[np.repeat(np.arange(len(X)), X["rooms"].astype(int))]
        return homes[["rooms"]].assign(value=self.predict(homes), limits=len(within))

    def update(self, X, y):
        if (y <= 0).any():
            raise ValueError("A price is not positive.")
        held = pd.concat([self.held_, X.assign(price=y)])
        self.held_ = held[~held.duplicated(["rooms", "date"], keep="last")]
        return self

    def withdraw(self, labels):
        if len(self.held_.loc[labels]) > len(labels):
            raise ValueError(f"Several sales are labelled {labels}.")
        self.held_ = self.held_.drop(labels)
        return self

    def sales(self):
        return self.held_


class Wrapper(RegressorMixin, BaseEstimator):
    """Passes calls on to a model inside it, which changes in place."""

    def fit(self, X, y):
        self.regressor_ = MeanPrice().fit(X, y)
        return self

    def predict(self, X):
        return self.regressor_.predict(X)

    def update(self, X, y):
        self.regressor_.update(X, y)
        return self

    def withdraw(self, labels):
        self.regressor_.withdraw(labels)
        return self

    def sales(self):
        return self.regressor_.sales()


def table(counties, labels=None, first=1):
    rooms = first + np.arange(len(counties))
    columns = {"county": list(counties), "rooms": rooms, "date": pd.Timestamp("2020")}
    return pd.DataFrame(columns, labels)


@pytest.fixture
def model():
    """Means of 20 in a and 200 in b. The fallback holds all five sales: 100."""
    X, y = table("ababc", list("vwxyz")), [10, 100, 30, 300, 60]
    return RegionalRegressor(MeanPrice(), "county", min_sales=2).fit(X, y)


@pytest.fixture(scope="module")
def comparables(register):
    """Fitted on the register, with each sale's position for its label."""
    X, y = register
    model = RegionalRegressor(COMPARABLES, "county", max_fallback_sales=200)
    return model.fit(X.reset_index(drop=True), y)


def values(model):
    return model.predict(table("abc")).tolist()


def test_requests_go_by_name_and_flags_are_joined(model):
    homes = [{"pool": 1, "county": "C"}, {"county": "b"}, {}]
    found = model.appraise(homes, as_of="2026")
    assert found["value"].tolist() == [100, 200, 100]
    assert found["as_of"].tolist() == ["2026"] * 3
    assert found["flag"].tolist() == [
        "thin region; missing rooms",
        "missing rooms",
        "missing region; missing rooms",
    ]
    found = model.appraise(table("ad")[["rooms", "county"]])
    assert found["flag"].fillna("").tolist() == ["", "unseen region"]
    assert model.appraise({"county": "a", "rooms": 2})["value"].tolist() == [20]
    assert model.appraise({"county": ["b", "a"]})["value"].tolist() == [200, 20]
    assert model.appraise(table("ab").iloc[1])["value"].to_dict() == {1: 200}


@pytest.mark.parametrize(
    "labels",
    [
        pd.Index([5, 5, 5, 5, 5], name="pin"),
        pd.Index([3, 1, 3, 1, 1]),
        pd.Index([np.nan, 1, np.nan, np.nan, 2]),
        pd.Index([None, 1, None, None, 2], dtype="Int64"),
        pd.CategoricalIndex(list("xyxxy")),
        pd.to_datetime(["2020", "2021", None, "2020", "2020"]),
        pd.MultiIndex.from_arrays([[1, 1, 1, 1, 2], list("ppqpp")]),
    ],
)
def test_several_rows_a_home_keep_its_place_and_label(model, labels):
    homes = table("babbc", labels).assign(rooms=[2, 1, 0, 3, 1])
    found = model.adjustments(homes, within=dict.fromkeys("klmno", 0))
    assert found["rooms"].tolist() == [2, 2, 1, 3, 3, 3, 1]
    assert found["value"].tolist() == [200, 200, 20, 200, 200, 200, 100]
    assert (found["limits"] == 5).all()
    pd.testing.assert_index_equal(found.index, labels.repeat([2, 1, 0, 3, 1]))


def test_new_sales_go_to_the_model_that_values_their_region(model):
    new = table("adc", list("vwq"), first=6).assign(date=pd.Timestamp("2021"))
    assert model.update(new, [50, 500, 400]) is model
    assert values(model) == [30, 200, 200]
    assert model.fallback_flags(table("cd")).tolist() == [
        "thin region",
        "unseen region",
    ]
    assert sorted(model.sales()["price"]) == [10, 30, 50, 60, 100, 300, 400, 500]


def test_a_corrected_price_reaches_the_copy_in_the_fallback(model):
    new = table("aa", ["v", "new"]).assign(rooms=[1, 9])
    new.loc["new", "date"] = pd.Timestamp("2021")
    model.update(new, [60, 90])
    assert values(model) == [60, 200, 110]
    # A later sale under a label that the fallback holds corrects nothing.
    model.update(new[1:].set_axis(["x"]).assign(rooms=10), [20])
    assert values(model) == [50, 200, 110]


def test_a_correction_is_known_by_its_parcel():
    model = RegionalRegressor(MeanPrice(parcel="rooms"), "county", min_sales=2)
    model.fit(table("ababc"), [10, 100, 30, 300, 60])
    model.update(table("aa", [8, 9]).assign(rooms=[1, 7]), [60, 90])
    assert values(model) == [60, 200, 110]


def test_an_update_that_one_region_refuses_changes_none(model):
    with pytest.raises(ValueError, match=r"(?s)not positive.*county 'b'"):
        model.update(table("cab", first=6), [1, 1, 0])
    assert values(model) == [20, 200, 100]


def test_a_correction_that_its_region_leaves_out_does_not_reach_the_fallback():
    class Doubting(MeanPrice):
        def update(self, X, y):
            is_far = y > 4 * self.predict(X)
            self.ignored_sales_ = np.flatnonzero(is_far)
            return super().update(X[~is_far], y[~is_far])

    model = RegionalRegressor(Doubting(), "county", min_sales=2)
    model.fit(table("ababc"), [10, 100, 30, 300, 60])
    model.update(table("ab"), [150, 150])
    assert model.ignored_sales_.tolist() == [0]
    assert values(model) == [20, 225, 110]


def test_new_prices_in_another_order_are_refused(model):
    with pytest.raises(ValueError, match="another order"):
        model.update(table("ab", [7, 8], first=6), pd.Series([500, 50], [8, 7]))
    model.update(table("ab", [7, 8], first=6), pd.Series([50, 500]))
    assert values(model) == [30, 300, 100]


def test_parcels_that_start_again_in_each_region_draw_a_warning():
    model = RegionalRegressor(MeanPrice(parcel="rooms"), "county", min_sales=2)
    X = table("a" * 20 + "b" * 20)
    model.fit(X, np.ones(40))
    with pytest.warns(UserWarning, match="20 values of 'rooms'.*several") as found:
        model.fit(X.assign(rooms=1 + X["rooms"] % 20), np.ones(40))
    assert found[0].filename == __file__
    # This wrapper has the parcel inside it, but cannot list the sales.
    model.set_params(regressor=TransformedTargetRegressor(MeanPrice(parcel="rooms")))
    assert model.fit(X, np.ones(40)).predict(X[:1]).tolist() == [1]


def test_a_wrapped_model_changes_all_or_nothing_too():
    model = RegionalRegressor(Wrapper(), "county", min_sales=2)
    model.fit(table("ababc"), [10, 100, 30, 300, 60])
    with pytest.raises(ValueError, match="not positive"):
        model.update(table("ab", first=6), [1, 0])
    assert values(model) == [20, 200, 100]
    assert values(model.withdraw(3)) == [20, 100, 50]


def test_a_sale_is_withdrawn_from_its_region_and_from_the_fallback(model):
    assert model.withdraw(["y", "z"]) is model
    assert values(model) == pytest.approx([20, 100, 140 / 3])
    assert model.withdraw("v").sales().index.tolist() == ["x", "w"]
    assert values(model.withdraw([])) == [30, 100, 65]


@pytest.mark.parametrize("county", "abc")
def test_an_unknown_or_ambiguous_label_changes_nothing(model, county):
    before = values(model.update(table(county, ["v"], first=6), [77]))
    with pytest.raises(ValueError, match=r"are labelled .*'v'"):
        model.withdraw(["w", "v"])
    with pytest.raises(ValueError, match=r"no sale labelled \['q'\]"):
        model.withdraw(["w", "q"])
    with pytest.raises(ValueError, match="not a mask"):
        model.withdraw(model.sales()["price"] > 20)
    assert values(model) == before


@pytest.mark.parametrize("convert", [pl.from_pandas, pd.DataFrame.to_numpy])
def test_rows_without_an_index_are_known_by_their_place_in_the_table(convert):
    class ByPosition(MeanPrice):
        def fit(self, X, y):
            return super().fit(X.set_axis(["county", "rooms", "date"], axis=1), y)

        def update(self, X, y):
            return super().update(X.set_axis(["county", "rooms", "date"], axis=1), y)

    model = RegionalRegressor(ByPosition(), 0, min_sales=2)
    model.fit(convert(table("ababc")), [10, 100, 30, 300, 60])
    model.update(convert(table("ba", first=6)), [800, 50]).withdraw([1])
    held = model.sales()["price"].to_dict()
    assert held == {0: 10, 2: 30, 6: 50, 3: 300, 5: 800, 4: 60}


def test_the_comparables_answer_as_each_region_would_alone(comparables, register):
    model, X, y = comparables, register[0].reset_index(drop=True), register[1]
    homes = X[:60].assign(size=X["size"] + 1).set_axis(np.arange(60) // 2)
    appraised, compared = model.appraise(homes, 0.8), model.comparables(homes, n=2)
    assert appraised.index.equals(homes.index)
    assert compared.index.equals(homes.index.repeat(3))
    is_ash = (X["county"] == "Ash").to_numpy()
    alone, own = clone(COMPARABLES).fit(X[is_ash], y[is_ash]), is_ash[:60]
    assert_frame_equal(appraised[own], alone.appraise(homes[own], 0.8))
    assert_frame_equal(compared[own.repeat(3)], alone.comparables(homes[own], n=2))
    assert_allclose(
        model.predict_interval(homes, confidence=0.5)[own],
        alone.predict_interval(homes[own], confidence=0.5),
    )
    options = {"n": 2, "within": {"size": 0.9}, "as_of": "2025-01-01"}
    grid = model.adjustments(homes[:5].set_axis([1] * 5), **options)
    each = [
        model.adjustments(homes[i : i + 1].set_axis([1]), **options) for i in range(5)
    ]
    assert_frame_equal(grid, pd.concat(each))
    request = {"county": "ash", "size": 80, "pool": True}
    assert_frame_equal(model.appraise(request), alone.appraise(request))
    is_thin = appraised["flag"].str.startswith("thin region", na=False)
    assert is_thin.tolist() == (homes["county"] == "Cedar").tolist()
    assert is_thin.any()


def test_the_comparables_of_a_polars_frame_are_its_row_numbers(comparables, register):
    X, y = register
    expected = comparables.comparables(X.reset_index(drop=True)[:20])
    frame = pl.from_pandas(X)
    found = clone(comparables).fit(frame, y).comparables(frame[:20])
    assert_frame_equal(found, expected)
    shown = found.dropna(subset="sale")
    assert_allclose(shown["price"], y.to_numpy()[shown["sale"].astype(int)])
    assert (shown["sale"] != shown.index).all()


@pytest.mark.parametrize("parcel", [None, "pin"])
def test_the_comparables_are_corrected_and_withdrawn_everywhere(register, parcel):
    X, y = register
    X = X.assign(county=X["county"].map({"Ash": 1801, "Birch": 2134, "Cedar": 907}))
    X = X.assign(pin=X.index.map("{:07}".format)) if parcel else X
    inner = clone(COMPARABLES).set_params(parcel=parcel)
    model = RegionalRegressor(inner, "county", min_sales=280, max_fallback_sales=200)
    sample = model.fit(X, y).fallback_.sales()
    assert len(model.sales()) == 300 + (sample["county"] != "1801").sum()
    assert (model.sales()["county"] == "1801").sum() == 300
    label = sample.index[sample["county"] == "1801"][0]
    sale, twin = X.loc[[label]], X.loc[[label]].set_axis([0])
    if parcel:
        sale, twin = sale.assign(pin=label).set_axis([5]), twin.assign(pin="other")
    model.update(sale, [1.05 * y[label]])
    for held in model.regressors_["1801"], model.fallback_:
        prices = held.comparables(twin, n=None)["price"].tolist()
        assert 1.05 * y[label] in prices
        assert y[label] not in prices
    model.withdraw(sale.index)
    assert model.regressors_["1801"].n_sales_ == 299
    assert model.fallback_.n_sales_ == len(sample) - 1


@pytest.mark.parametrize("parcel", [None, "rooms"])
@pytest.mark.parametrize(
    ("label", "rooms", "county"), [("v", 1, "b"), ("v", 1, "c"), ("z", 5, "a")]
)
def test_a_sale_moves_to_another_region_once_withdrawn(parcel, label, rooms, county):
    model = RegionalRegressor(MeanPrice(parcel), "county", min_sales=2)
    model.fit(table("ababc", list("vwxyz")), [10, 100, 30, 300, 60])
    moved = table(county, ["new" if parcel else label], first=rooms)
    with pytest.raises(ValueError, match=rf"\['{label}'\].*withdraw it first"):
        model.update(moved, [50])
    assert values(model) == [20, 200, 100]
    assert len(model.withdraw(label).update(moved, [50]).sales()) == 5


def test_comparables_refuse_a_sale_that_another_region_holds(comparables, register):
    X, y = (part.reset_index(drop=True) for part in register)
    moved = X[X["county"] == "Ash"][:1].assign(county="Birch")
    with pytest.raises(ValueError, match="withdraw it first"):
        comparables.update(moved, y[moved.index])
