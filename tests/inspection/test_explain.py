"""Shapley values against arithmetic and a brute-force sum, on raw tables."""

import itertools
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skhouse import BPRegressor
from skhouse.datasets import make_sales
from skhouse.index import TimeAdjustedRegressor
from skhouse.inspection import explain
from skhouse.preprocessing import TableEncoder
from skhouse.screening import ScreenedRegressor

EFFECTS = [
    "id",
    "size",
    "rooms",
    "year_built",
    "type",
    "district",
    "location",
    "date",
]


class Formula:
    """A model that is no estimator, and counts the rows that it values."""

    def __init__(self, function):
        self.function, self.n_rows = function, 0

    def predict(self, X):
        self.n_rows += len(X)
        return np.asarray(self.function(X), dtype=float)


def brute_force(predict, home, against, groups):
    """Average, over every order of the groups, what each adds to the mean value."""
    worth = {}
    for size in range(len(groups) + 1):
        for chosen in itertools.combinations(groups, size):
            cells = {c: home[c] for name in chosen for c in groups[name]}
            worth[frozenset(chosen)] = predict(against.assign(**cells)).mean()
    orders = list(itertools.permutations(groups))
    total = dict.fromkeys(groups, 0.0)
    for order in orders:
        for k, name in enumerate(order):
            total[name] += (
                worth[frozenset(order[: k + 1])] - worth[frozenset(order[:k])]
            )
    return pd.Series(total) / len(orders)


def assert_adds_up(why, model, homes):
    assert_array_equal(why.value, model.predict(homes))
    assert_allclose(
        why.base + why.effects.sum(axis=1), why.value, rtol=1e-12, atol=1e-9
    )


def count_rows(model, monkeypatch):
    counter = Formula(model.predict)
    monkeypatch.setattr(model, "predict", counter.predict)
    return counter


def quick_network(**options):
    return BPRegressor(max_iter=15, random_state=0, **options)


@pytest.fixture(scope="module")
def town():
    X, y = make_sales(400, return_X_y=True, growth=0.1, random_state=0)
    X = X.rename(columns={"parcel": "id"}).assign(id=np.arange(len(X)) + 7000)
    return quick_network().fit(X, y), X, y


@pytest.fixture
def numbers():
    cells = np.random.default_rng(0).integers(1, 5, (60, 5))
    return pd.DataFrame(cells, columns=list("abcde"))


def test_a_product_is_shared_as_by_hand():
    # From 100 * 2 to 150 * 3: the area adds 50 * 2.5, and the rate 1 * 125.
    model = Formula(lambda X: X[:, 0] * X[:, 1])
    why = explain(model, [[150, 3]], against=[[100, 2]])
    assert why.base == 200
    assert why.effects.to_dict("list") == {"x0": [125], "x1": [125]}


def test_enough_evaluations_give_the_exact_values(numbers):
    model = Formula(lambda X: X.a * X.b * X.c + np.maximum(X.c, X.d) ** X.e)
    why = explain(model, numbers[:3], against=numbers, max_evals=60 * 2**5)
    for label, home in numbers[:3].iterrows():
        expected = brute_force(model.predict, home, numbers, {c: [c] for c in "abcde"})
        assert_allclose(why.effects.loc[label], expected, atol=1e-9)


def test_sampled_orders_are_exact_for_interactions_of_two(numbers):
    model = Formula(lambda X: X.a * X.b + X.b * X.c**2 - X.d / X.e)
    why = explain(model, numbers[:1], against=numbers[1:7], max_evals=60)
    assert model.n_rows <= 7 + 60
    groups = {c: [c] for c in "abcde"}
    expected = brute_force(model.predict, numbers.iloc[0], numbers[1:7], groups)
    assert_allclose(why.effects.iloc[0], expected, atol=1e-9)


def test_the_default_is_close_to_the_exact_values(town):
    model, X, _ = town
    groups = {name: [name] for name in EFFECTS[1:]}
    groups["location"] = ["latitude", "longitude"]
    why = explain(model, X[:2], against=X)
    assert why.base == pytest.approx(model.predict(X).mean())
    for label, home in X[:2].iterrows():
        exact = brute_force(model.predict, home, X, groups)
        errors = (why.effects.loc[label, exact.index] - exact).abs() / why.value[label]
        assert errors.mean() < 0.003


def test_every_regressor_adds_up(regressor, sales):
    X, y = sales
    homes = X[:3].set_axis(["b", "a", "b"])
    why = explain(regressor.fit(X, y), homes, against=X, max_evals=60)
    assert_adds_up(why, regressor, homes)
    assert list(why.effects) == list(why.homes) == EFFECTS[1:]
    assert list(why.effects.index) == list(why.value.index) == ["b", "a", "b"]


def test_the_seed_fixes_a_home_whatever_stands_beside_it(town, monkeypatch):
    model, X, _ = town
    effects = explain(model, X[:5], against=X).effects
    assert_frame_equal(
        explain(model, X[:5], against=X).effects, effects, check_exact=True
    )
    assert_frame_equal(explain(model, X[3:4], against=X).effects, effects[3:4])
    assert not explain(model, X[:5], against=X, random_state=1).effects.equals(effects)
    monkeypatch.setattr("skhouse.inspection._explain._BLOCK_CELLS", 20_000)
    assert_frame_equal(explain(model, X[:5], against=X).effects, effects)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda: quick_network(),
        lambda: make_pipeline(TableEncoder(), LinearRegression()),
        lambda: GridSearchCV(quick_network(), {"max_iter": [5]}, cv=2),
        lambda: ScreenedRegressor(quick_network()),
        lambda: TimeAdjustedRegressor(quick_network()),
    ],
)
def test_an_ignored_column_gets_zero_and_costs_nothing(wrap, town, monkeypatch):
    _, X, y = town
    counts = []
    for table in X.drop(columns="id"), X:
        model = wrap().fit(table, y)
        counter = count_rows(model, monkeypatch)
        why = explain(model, table[:2], against=table[2:5])
        counts.append(counter.n_rows)
        assert_adds_up(why, model, table[:2])
    assert counts[0] == counts[1]
    assert list(why.effects) == EFFECTS
    assert (why.effects["id"] == 0).all()


def test_what_a_column_transformer_drops_costs_nothing(numbers, monkeypatch):
    keep = make_column_transformer(("passthrough", ["d"]), ("passthrough", [1]))
    model = make_pipeline(keep, LinearRegression())
    counter = count_rows(model.fit(numbers, 3 * numbers.b + numbers.d), monkeypatch)
    why = explain(model, numbers[:1] + 10, against=numbers[:1])
    assert_allclose(why.effects, [[0, 30, 0, 10, 0]])
    assert counter.n_rows == 4


def test_a_date_that_only_the_wrapper_reads_has_its_effect(town):
    _, X, y = town
    inner = quick_network(encoder=TableEncoder(kinds={"date": "ignored"}))
    model = TimeAdjustedRegressor(inner).fit(X, y)
    early, late = (X[:1].assign(date=day) for day in X["date"].agg(["min", "max"]))
    rise = model.predict(late) - model.predict(early)
    assert rise > 0
    assert_allclose(explain(model, late, against=early).effects["date"], rise)


def test_the_parcel_counts_though_it_is_no_feature(town):
    class WithEarlierSale(BPRegressor):
        parcel_ = "id"

        def predict(self, X):
            return super().predict(X) + 1000 * (X["id"] == 7000).to_numpy()

    _, X, y = town
    model = WithEarlierSale(max_iter=5, random_state=0).fit(X, y)
    assert model.encoder_.column_kinds_["id"] == "ignored"
    why = explain(model, X[:1], against=X[1:])
    assert_allclose(why.effects["id"], 1000)


def test_eighty_columns_of_a_linear_model():
    rng = np.random.default_rng(0)
    X, slopes = rng.normal(size=(3000, 80)), 1000 * 0.8 ** np.arange(80)
    model = Formula(lambda X: 30_000 + X @ slopes)
    why = explain(model, X[:2], against=X)
    assert model.n_rows <= 2002 + 2 * 64 * 80
    assert_adds_up(why, model, X[:2])
    assert_allclose(why.effects, (X[:2] - X.mean(axis=0)) * slopes, atol=100)


def test_one_absurd_background_home_stays_in_its_column():
    X = np.random.default_rng(0).uniform(1, 2, (1000, 6))
    X[17, 2] = 1e6
    why = explain(Formula(lambda X: X.sum(axis=1)), X[:1], against=X)
    assert_allclose(why.effects, X[:1] - X.mean(axis=0), atol=0.2)


@pytest.mark.parametrize("max_evals", [1, 30, 200])
def test_the_fewest_evaluations_still_add_up_from_the_mean(max_evals, numbers):
    model = Formula(lambda X: X.a * X.b * X.c - X.d**X.e)
    why = explain(model, numbers[:4], against=numbers, max_evals=max_evals)
    assert_adds_up(why, model, numbers[:4])
    assert why.base == pytest.approx(model.predict(numbers).mean())


def test_a_constant_model_has_no_effects(numbers):
    model = Formula(lambda X: np.full(len(X), 0.1))
    why = explain(model, numbers[:2], against=numbers, max_evals=100)
    assert why.base == pytest.approx(0.1)
    assert_array_equal(why.effects, 0)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_other_frames_give_the_same_effects(convert, town):
    model, X, _ = town
    X = X.astype({"rooms": "Int64", "district": object})
    X.loc[::7, ["rooms", "district", "date", "latitude"]] = None
    why = explain(model, convert(X[:3]), against=convert(X))
    assert_frame_equal(why.effects, explain(model, X[:3], against=X).effects)
    assert why.homes["rooms"].isna().tolist() == [True, False, False]


def test_an_array_of_objects_keeps_its_coordinates_together(town):
    _, X, y = town
    cells = X.drop(columns="id").to_numpy()
    model = quick_network(encoder=TableEncoder(coordinates=(5, 6))).fit(cells, y)
    why = explain(model, cells[:2], against=cells)
    assert list(why.effects) == ["x0", "x1", "x2", "x3", "x4", "location", "x7"]
    assert_adds_up(why, model, cells[:2])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_typed_home_need_not_have_the_types_of_the_sales(frame, town):
    model, X, _ = town
    cells = {"size": 120, "rooms": None, "type": "flat", "date": "2019-05-01"}
    home = frame([X.iloc[0].to_dict() | cells])
    against = X if frame is pd.DataFrame else pl.from_pandas(X)
    typed = X[:1].assign(**cells).astype({"rooms": float, "date": X["date"].dtype})
    assert_frame_equal(
        explain(model, home, against=against).effects,
        explain(model, typed, against=X).effects,
    )


def test_categories_stay_categories():
    X = pd.DataFrame({"kind": pd.Categorical(["a", "b"] * 30), "n": range(60)})

    def price(X):
        return 10 * (X["kind"].cat.codes >= 0) * (X["kind"] == "c") + X["n"]

    home = pd.DataFrame({"kind": pd.Categorical(["c"]), "n": [30]})
    assert_allclose(explain(Formula(price), home, against=X).effects, [[10, 0.5]])


def test_coordinates_are_found_by_name_or_given(town):
    _, X, y = town
    X = X[["longitude", "size", "latitude"]]
    model = HistGradientBoostingRegressor(max_iter=5).fit(X, y)

    def names(**options):
        return list(explain(model, X[:1], against=X[:9], **options).effects)

    assert names() == ["location", "size"]
    assert names(coordinates=None) == list(X)
    assert names(coordinates=("size", 2)) == ["longitude", "location"]
    with pytest.raises(ValueError, match="coordinates names 'north'"):
        names(coordinates=("north", "east"))


def test_a_column_named_location_keeps_its_name():
    X = pd.DataFrame({"lat": [1.5, 2], "lon": [3, 4], "location": [5, 7]})
    why = explain(Formula(lambda X: X.sum(axis=1)), X[:1], against=X[1:])
    assert why.effects.loc[0].to_dict() == {"location (lat, lon)": -1.5, "location": -2}
    assert why.homes.loc[0].tolist() == ["1.5, 3", 5]
    nowhere = X[:1].assign(lat=np.nan, lon=np.nan)
    why = explain(Formula(lambda X: X.sum(axis=1)), nowhere, against=X[1:])
    assert why.homes.loc[0].isna().tolist() == [True, False]


def test_an_unreadable_cell_is_reported_once(town):
    model, X, _ = town
    with pytest.warns(UserWarning, match="1 of its 1 cells") as caught:
        explain(model, X[:1].assign(size="ask"), against=X)
    assert len(caught) == 1


def test_bad_input_is_named(numbers):
    model = LinearRegression().fit(numbers, numbers.a)
    with pytest.raises(ValueError, match=r"homes must be a table.*iloc"):
        explain(model, numbers.iloc[0], against=numbers)
    with pytest.raises(ValueError, match=r"against is not a table.*no rows"):
        explain(model, numbers, against=numbers[:0])
    with pytest.raises(ValueError, match=r"only one has \['price'\]"):
        explain(model, numbers, against=numbers.assign(price=1))
    with pytest.raises(TypeError, match="pandas and numpy"):
        explain(model, numbers, against=numbers.to_numpy())
    with pytest.raises(NotFittedError):
        explain(BPRegressor(), numbers, against=numbers)
    with pytest.raises(TypeError, match="got a LogisticRegression"):
        explain(LogisticRegression(), numbers, against=numbers)
    with pytest.raises(ValueError, match="one value per home"):
        explain(Formula(lambda X: X), numbers, against=numbers)
    model = Formula(lambda X: np.where(X.index == 9, np.nan, 1))
    with pytest.raises(ValueError, match="NaN or infinity for 1 of 60 rows of against"):
        explain(model, numbers[:1], against=numbers)


def test_shap_gets_the_same_numbers(town):
    shap = pytest.importorskip("shap")
    model, X, _ = town
    why = explain(model, X[:3], against=X)
    converted = why.to_shap()
    assert isinstance(converted, shap.Explanation)
    assert converted.feature_names == EFFECTS
    assert_array_equal(converted.values, why.effects)
    assert_allclose(converted.base_values + converted.values.sum(axis=1), why.value)
    assert converted[1, "size"].data == X["size"][1]


def test_only_to_shap_needs_shap(numbers, monkeypatch):
    monkeypatch.setitem(sys.modules, "shap", None)
    why = explain(Formula(lambda X: X.a), numbers[:1], against=numbers)
    with pytest.raises(ImportError, match="pip install shap"):
        why.to_shap()


@pytest.mark.parametrize("layout", ["db", "edcba", "xabcde"])
def test_a_column_transformer_finds_its_columns_by_name(numbers, layout):
    select = make_column_transformer(("passthrough", ["b", "d"]))
    model = make_pipeline(select, LinearRegression())
    model.fit(numbers, 2 * numbers.b + 3 * numbers.d)
    X = numbers.assign(x=np.arange(60))[list(layout)]
    slopes = pd.Series({"b": 2, "d": 3}).reindex(X.columns, fill_value=0)
    why = explain(model, X[:3], against=X)
    assert_allclose(why.effects, (X[:3] - X.mean()) * slopes, atol=1e-9)


def test_a_column_wrongly_taken_for_ignored_gets_its_effect(town, monkeypatch):
    model, X, _ = town
    monkeypatch.setattr(model, "predict", lambda X: 2.0 * X["id"].to_numpy())
    why = explain(model, X[:1], against=X[:1].assign(id=7002))
    assert_allclose(why.effects["id"], -4)


def test_effects_that_cannot_add_up_warn(numbers):
    model = Formula(lambda X: np.full(len(X), float(len(X))))
    with pytest.warns(UserWarning, match="do not add up"):
        explain(model, numbers[:1], against=numbers.iloc[[0, 0]])


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_homes_may_be_dicts(town, convert):
    model, X, _ = town
    against, homes = convert(X[5:7]), X.iloc[:2, ::-1].to_dict("records")
    expected = explain(model, X[:2], against=X[5:7]).effects
    assert_allclose(explain(model, homes, against=against).effects, expected, atol=1)
    one = homes[0] | {"date": str(homes[0]["date"])}
    assert_allclose(explain(model, one, against=against).effects, expected[:1], atol=1)
