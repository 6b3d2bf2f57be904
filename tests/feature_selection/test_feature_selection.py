"""The score functions, and the ranking of a raw table."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import pearsonr
from sklearn.feature_selection import SelectKBest

from skhouse.feature_selection import (
    grey_relational_grade,
    nca_weights,
    rank_features,
    tree_importance,
)
from skhouse.feature_selection._nca import loss_and_gradient, pairwise_feature_distances
from skhouse.preprocessing import TableEncoder

every_score = pytest.mark.parametrize(
    "score", [grey_relational_grade, nca_weights, tree_importance]
)


def two_of_ten(n=200):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(n, 10))
    return X, 5 * X[:, 2] + 2 * np.sin(4 * np.pi * X[:, 6]) + rng.normal(0, 0.1, n)


def test_grey_grades_match_hand_arithmetic():
    X = np.array([[10, 20, 30], [3, 2, 1], [1, 1, 2]]).T
    # The gaps to (0, 1/2, 1) are (0, 0, 0), (1, 0, 1) and (0, 1/2, 0).
    assert_allclose(grey_relational_grade(X, [1, 2, 3]), [1, 5 / 9, 5 / 6])
    assert_allclose(
        grey_relational_grade(X, [1, 2, 3], resolution=1), [1, 2 / 3, 8 / 9]
    )
    assert grey_relational_grade([[0.1], [0.2], [0.3], [0.7]], [1, 2, 3, 7]) == 1


def test_tree_importance_matches_hand_arithmetic():
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    # Of a variance of 4.25, the first split removes 4 and the other two the rest.
    assert_allclose(tree_importance(X, [0, 1, 4, 5]), [4 / 3, 1 / 12])
    assert_allclose(tree_importance(X + 1e12, [0, 10, 40, 50]), [400 / 3, 100 / 12])


def test_nca_loss_matches_hand_arithmetic():
    x = np.array([0.0, 1, 3])
    loss, _ = loss_and_gradient(
        np.ones(1), pairwise_feature_distances(x[:, None]), abs(x[:, None] - x), 0
    )
    # Each home's two neighbours, at distance d, are drawn in proportion to exp(-d).
    pairs = np.array([[1, 3], [1, 2], [3, 2]])
    assert loss == pytest.approx(np.average(pairs, 1, np.exp(-pairs)).mean())


def test_nca_gradient_matches_central_differences():
    X, y = two_of_ten(30)
    rest = pairwise_feature_distances(X), abs(y[:, None] - y), 0.03
    weights = np.linspace(-2, 2, 10)
    ahead, behind = (
        np.array([loss_and_gradient(weights + h, *rest)[0] for h in step * np.eye(10)])
        for step in (0.01, -0.01)
    )
    gradient = loss_and_gradient(weights, *rest)[1]
    assert_allclose(gradient, (ahead - behind) / 0.02, atol=1e-4)


def test_nca_finds_a_line_and_a_wave_whatever_the_order_or_copies():
    X, y = two_of_ten()
    weights = nca_weights(X, y)
    assert weights[[2, 6]].min() > 2
    assert np.delete(weights, [2, 6]).max() < 1
    assert_array_equal(nca_weights(np.vstack([X[::-1], X]), [*y[::-1], *y]), weights)


def test_nca_samples_a_long_table():
    X, y = two_of_ten(100_000)
    a, b, c = (nca_weights(X, y, max_rows=200, random_state=s) for s in (0, 0, 1))
    assert_array_equal(a, b)
    assert not np.array_equal(a, c)
    assert set(a.argsort()[-2:]) == set(c.argsort()[-2:]) == {2, 6}
    with pytest.raises(ValueError, match=r"'max_rows' .* \[2, 5000\]"):
        nca_weights(X, y, max_rows=100_000)


def test_nca_draws_the_same_rows_despite_rounding_order_or_units():
    X, y = two_of_ten(2000)
    X, y = X.round(1), y.round(1)  # Prices and cells tie, as in real tables.
    expected = nca_weights(X, y, max_rows=100)
    rounded = X * (1 + 1e-15 * np.random.default_rng(0).normal(size=X.shape))
    for table in rounded, X * np.logspace(-3, 3, 10) + 7:
        found = nca_weights(table[::-1], y[::-1], max_rows=100)
        assert_allclose(found, expected, atol=1e-3)


@every_score
def test_select_k_best_keeps_the_driver_in_any_unit(score):
    X, y = two_of_ten()
    X = X * np.logspace(8, -8, 10)[::-1]
    assert (
        SelectKBest(score, k=1)
        .fit(X, y + 20 * X[:, 2] / X[:, 2].max())
        .get_support()[2]
    )


@every_score
def test_bad_input_is_named(score):
    X, y = two_of_ten(10)
    with pytest.raises(ValueError, match="X contains NaN"):
        score(X * np.nan, y)
    with pytest.raises(ValueError, match="price y is missing"):
        score(X, y * np.nan)
    with pytest.raises(ValueError, match="1 sample"):
        score(X[:1], y[:1])


@pytest.mark.parametrize("score", [nca_weights, tree_importance])
def test_what_never_varies_scores_zero(score):
    X, y = two_of_ten(30)
    X[:, 0] = 0.1
    assert score(X, y)[0] == 0
    assert not score(X, np.full(30, 0.1)).any()


def test_the_ranking_of_numbers_holds_each_function_s_scores():
    X, y = two_of_ten()
    ranking = rank_features(X, y)
    assert ranking.index[:2].tolist() == ["x2", "x6"]
    assert ranking["rank"].tolist() == list(range(1, 11))
    expected = np.column_stack(
        [
            *pearsonr(X, y[:, None]),
            grey_relational_grade(X, y),
            nca_weights(X, y),
            tree_importance(X, y),
        ]
    )
    assert_allclose(ranking.drop(columns="rank").sort_index(), expected)


def test_a_raw_table_has_one_row_per_column(sales):
    X, y = sales
    X = X.assign(
        size=X["size"].mask(X.index < 20),
        noise=np.random.default_rng(0)
        .integers(150, size=400)
        .astype(str)
        .astype(object)
        + "x",
        empty=np.nan,
        city="Ames",
    )
    ranking = rank_features(X, y)
    assert sorted(ranking.index) == sorted(X)
    assert set(ranking.index[-2:]) == {"empty", "city"}
    assert ranking.iloc[-2:, :5].isna().all(axis=None)
    r = ranking["pearson"]
    assert r["size"] == pytest.approx(X["size"].corr(y))
    assert r["date"] == pytest.approx(X["date"].astype(int).corr(y))
    own_mean = {
        name: y.groupby(X[name], observed=True).transform("mean").corr(y)
        for name in X[["type", "noise"]]
    }
    assert r["type"] == pytest.approx(own_mean["type"], abs=0.03)
    # A mean that holds the sale's own price would make noise look like a factor.
    assert abs(r["noise"]) < 0.15 < 0.5 < own_mean["noise"]
    as_polars = pl.DataFrame(X.to_dict("list"), strict=False, nan_to_null=True)
    pd.testing.assert_frame_equal(rank_features(as_polars.lazy(), y), ranking)


def test_the_encoder_says_how_to_read_a_column():
    X = pd.DataFrame({"ward": np.arange(300) % 3})
    y = np.array([100, 300, 100])[X["ward"]] + np.arange(300) / 100
    assert abs(rank_features(X, y).loc["ward", "pearson"]) < 0.01
    encoder = TableEncoder(kinds={"ward": "category"})
    assert rank_features(X, y, encoder=encoder).loc["ward", "pearson"] > 0.99
    with pytest.raises(ValueError, match="one price"):
        rank_features(X, np.ones(300))


def test_text_is_scored_by_its_words_and_not_by_the_prices_it_quotes():
    rng = np.random.default_rng(0)
    view, other = rng.choice(["sea", "yard"], (2, 300))
    y = np.where(view == "sea", 4e5, 2e5) + rng.integers(50_000, size=300)
    prose = "A bright flat on a quiet street near the shops, with a {} view. Ref {}"
    X = pd.DataFrame(
        {
            "description": [prose.format(word, i) for i, word in enumerate(view)],
            "title": [f"Flat with {word} view, ref {i}" for i, word in enumerate(view)],
            "noise": [prose.format(word, i) for i, word in enumerate(other)],
            "offer": [f"Yours for only ${price:,.0f}, so call us today" for price in y],
            "deed": [f"d{i}" for i in range(300)],
        }
    )
    r = rank_features(X, y)["pearson"]
    expected = pearsonr(view == "sea", y).statistic
    assert_allclose(r[["description", "title"]], expected, atol=0.01)
    assert abs(r["noise"]) < 0.2
    assert r[["offer", "deed"]].isna().all()
