"""Folds by date and by place."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics.pairwise import haversine_distances
from sklearn.model_selection import GridSearchCV

from skhouse import BPRegressor
from skhouse.model_selection import SaleDateSplit, SpatialBlockSplit

DAYS = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=12)})


def folds(cv, X):
    return [(train.tolist(), test.tolist()) for train, test in cv.split(X)]


def held_out(cv, X):
    return [test for _, test in folds(cv, X)]


@pytest.mark.parametrize("cv", [SaleDateSplit(2), SpatialBlockSplit(2, buffer=0.1)])
def test_a_grid_search_takes_a_raw_frame(cv, sales):
    grid = {"max_iter": [10]}
    search = GridSearchCV(BPRegressor(random_state=0), grid, cv=cv).fit(*sales)
    assert search.n_splits_ == 2
    assert search.best_score_ > 0.5


@pytest.mark.parametrize("cv", [SaleDateSplit(gap=30), SpatialBlockSplit(buffer=0.2)])
def test_row_order_and_library_do_not_matter(cv, sales):
    X = sales[0][["size", "date", "latitude", "longitude"]]
    expected = folds(cv, X)
    assert folds(cv, pl.DataFrame(X.to_dict("list")).lazy()) == expected
    shuffled = X.sample(frac=1, random_state=0)
    assert [
        tuple(sorted(shuffled.index[side]) for side in fold)
        for fold in cv.split(shuffled)
    ] == expected


def test_periods_follow_each_other():
    assert folds(SaleDateSplit(2), DAYS) == [
        ([*range(4)], [*range(4, 8)]),
        ([*range(8)], [*range(8, 12)]),
    ]
    assert held_out(SaleDateSplit(2, test_size=0.25), DAYS) == [[6, 7, 8], [9, 10, 11]]


@pytest.mark.parametrize("gap", [2, pd.Timedelta(days=2)])
def test_a_gap_drops_the_last_days_of_training(gap):
    assert folds(SaleDateSplit(1, gap=gap), DAYS) == [([0, 1, 2, 3], [*range(6, 12)])]


@pytest.mark.parametrize("seed", range(10))
def test_a_day_is_never_on_both_sides(seed):
    rng = np.random.default_rng(seed)
    day = rng.permutation(np.repeat(np.arange(7), rng.choice([1, 2, 50], 7)))
    hours = pd.to_timedelta(24 * day + rng.integers(24, size=len(day)), unit="h")
    X = pd.DataFrame({"date": pd.Timestamp("2024-01-01", tz="Asia/Tokyo") + hours})
    split = folds(SaleDateSplit(), X)
    assert len(split) == 5
    for train, test in split:
        assert day[train].max() + 1 == day[test].min()
    assert len(split[-1][0] + split[-1][1]) == len(X)


def test_the_date_is_found_and_read_as_the_regressors_do():
    expected = folds(SaleDateSplit(2), DAYS)
    text = DAYS["date"].dt.strftime("%d/%m/%Y")
    X = pd.DataFrame({"built": text[::-1].to_numpy(), "SaleDate": DAYS["date"]})
    assert folds(SaleDateSplit(2), X) == expected
    assert folds(SaleDateSplit(2, dayfirst=True), text.to_frame()) == expected
    stamps = np.arange(20240101, 20240113)[:, None]
    assert folds(SaleDateSplit(2, date=0), stamps) == expected
    with pytest.raises(ValueError, match=r"SaleDateSplit\(dayfirst=True\)"):
        folds(SaleDateSplit(2), text.to_frame())


@pytest.mark.parametrize("odd", [pd.NaT, pd.Timestamp("1900-01-01")])
def test_a_sale_of_unknown_date_is_in_no_fold(odd):
    X = pd.DataFrame({"date": [*DAYS["date"], odd]})
    with pytest.warns(UserWarning, match="1 of 13 sales lack a plausible date"):
        assert folds(SaleDateSplit(2), X) == folds(SaleDateSplit(2), DAYS)


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({}, pd.DataFrame({"size": range(9)}), "No column of X is plainly the sale"),
        ({}, pd.DataFrame({"a": DAYS["date"], "b": DAYS["date"]}), r"\['a', 'b'\]"),
        ({"date": "sold"}, DAYS, "date names 'sold'"),
        ({"date": "date"}, DAYS.assign(date=pd.NaT), "None of the 12 sales"),
        ({"n_splits": 12}, DAYS, "need 13 different sale dates, but X has 12"),
        ({"gap": 2}, DAYS, "gap of 2 days leaves nothing"),
        ({"gap": pd.Timedelta(days=-1)}, DAYS, "negative"),
        ({"test_size": 0.2}, DAYS, "no sales to train"),
        ({"n_splits": 0}, DAYS, "'n_splits'"),
    ],
)
def test_an_impossible_date_split_says_why(options, X, message):
    with pytest.raises(ValueError, match=message):
        folds(SaleDateSplit(**options), X)


def test_blocks_stay_whole_and_every_sale_is_tested_once():
    spots = np.random.default_rng(0).uniform(0, 400, (500, 2))
    spots[0] = 0
    cv = SpatialBlockSplit(4, coordinates=(0, 1), block_size=100, projected=True)
    block = (spots // 100) @ [4, 1]
    for train, test in folds(cv, spots):
        assert not set(block[train]) & set(block[test])
        assert len(set(block[test])) == 4
    assert sorted(np.concatenate(held_out(cv, spots))) == [*range(500)]


@pytest.mark.parametrize("longitude", [25, 179.95])
def test_the_buffer_is_in_kilometres(longitude):
    spots = np.random.default_rng(0).uniform(0, 0.1, (1500, 2)) + np.array(
        [60, longitude]
    )
    spots[:, 1] = (spots[:, 1] + 180) % 360 - 180
    X = pd.DataFrame(spots, columns=["Lat", "Lng"])
    kilometres = 6371.0088 * haversine_distances(np.radians(spots))
    for train, test in folds(SpatialBlockSplit(block_size=2, buffer=0.5), X):
        assert train == np.flatnonzero(kilometres[test].min(axis=0) > 0.5).tolist()


def test_default_blocks_survive_misplaced_sales(sales):
    X = sales[0][["latitude", "longitude"]].copy()
    X.iloc[:4] = [[0, 0], [1, 1], [-40, 100], [np.nan, 5]]
    with pytest.warns(UserWarning, match="2 of 400 sales lack both coordinates"):
        parts = held_out(SpatialBlockSplit(), X)
    assert all(75 <= len(part) <= 85 for part in parts)
    fold = pd.Series(
        {row: i for i, part in enumerate(parts) for row in part}
    ).sort_index()
    distances = haversine_distances(np.radians(X.loc[fold.index]))
    neighbour = distances.argsort(axis=1)[:, 1]
    # Random folds would put a fifth of the sales with their nearest neighbour.
    assert (fold.to_numpy() == fold.to_numpy()[neighbour]).mean() > 0.7


@pytest.mark.parametrize("projected", [False, True])
def test_coordinates_in_text_are_read_as_the_regressors_do(projected, sales):
    X = sales[0][["latitude", "longitude"]].round(4)
    text = X.map(lambda degrees: str(degrees).replace(".", ","))
    cv = SpatialBlockSplit(projected=projected)
    assert folds(cv, text) == folds(cv, X)


def test_a_few_towers_are_enough():
    X = pd.DataFrame({"lat": np.repeat([1.30, 1.31, 1.32], [90, 5, 5]), "lon": 103.8})
    assert sorted(map(len, held_out(SpatialBlockSplit(3), X))) == [5, 5, 90]


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({}, lambda X: X.drop(columns="latitude"), "plainly latitude and longitude"),
        ({}, lambda X: X.assign(latitude=5e6), "projected=True"),
        ({}, lambda X: X.assign(latitude=1, longitude=2), "sales lie in 1"),
        ({"coordinates": ["size", "size"]}, pd.DataFrame, "two columns of numbers"),
        ({"block_size": 1000}, pd.DataFrame, "Lower block_size"),
        ({"buffer": 500}, pd.DataFrame, "no sales to train on"),
        ({"buffer": -1}, pd.DataFrame, "'buffer'"),
    ],
)
def test_an_impossible_spatial_split_says_why(options, change, message, sales):
    with pytest.raises(ValueError, match=message):
        folds(SpatialBlockSplit(**options), change(sales[0]))
