"""Descriptions and lists become features; the prices that they quote do not."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_selection import r_regression
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_log_error as rmsle

from skhouse import BPRegressor
from skhouse._tables._words import bag_of_words
from skhouse.preprocessing import TableEncoder

PROSE = "A bright home on a quiet street close to the shops and schools with "
WORDS = {
    "english": "pool garage damp terrace lift cellar attic porch",
    "russian": "бассейн гараж сырость терраса лифт подвал чердак крыльцо",
    "hindi": "तरणताल गैराज सीलन छत लिफ्ट तहखाना अटारी बरामदा",
    "chinese": "泳池 车库 潮湿 露台 电梯 地窖 阁楼 门廊",
}
WORTH = np.array([0.4, 0.2, -0.3, 0.1, 0, 0, 0, 0])


def listings(n=600, language="english", start=PROSE, joint=", "):
    rng = np.random.default_rng(0)
    words = np.array(WORDS[language].split())
    has = rng.random((n, len(words))) < 0.5
    text = [start + joint.join(rng.permutation(words[row])) for row in has]
    X = pd.DataFrame({"size": rng.uniform(50, 150, n), "text": text})
    return X, X["size"] * 3000 * np.exp(has @ WORTH + rng.normal(0, 0.03, n)), has


@pytest.mark.parametrize(
    ("language", "start", "joint"),
    [
        ("english", PROSE, " and "),
        ("english", "", "|"),
        ("russian", "", ", "),
        ("hindi", "", ", "),
        ("chinese", "", ""),
    ],
)
def test_words_explain_prices_in_any_language(language, start, joint):
    X, y, _ = listings(600, language, start, joint)
    model = BPRegressor(max_iter=20, random_state=0).fit(X[:500], y[:500])
    # The words spread log prices by 0.27, the noise by 0.03.
    assert rmsle(y[500:], model.predict(X[500:])) < 0.09


def test_the_effect_of_words_matches_a_ridge_regression(monkeypatch):
    monkeypatch.setattr(
        "skhouse.preprocessing._effects._PRIOR_ROUNDS", 0
    )  # It stays 15.
    X, y, has = listings(start="")
    encoder = TableEncoder(kinds={"text": "text"}).fit(X[["text"]], y)
    worded = has.any(axis=1)
    design = has * 4 / np.sqrt(has.sum(axis=1, keepdims=True) + 50)
    expected = Ridge(alpha=15).fit(design, np.log(y)).predict(design)[worded]
    effect = encoder.transform(X[["text"]])[worded, -1]
    assert_allclose(effect, expected - expected.mean(), atol=2e-3)


@pytest.mark.parametrize(
    "price",
    [
        *("$250,000", "250.000 €", "250 000 euros", "EUR 250000", "£1.2m", "350k"),
        *("2 million", "$1 million", "45 lakh", "3500万円", "三百五十万", "99"),
    ],
)
def test_a_quoted_price_leaves_no_word(price):
    assert bag_of_words(f"Only {price}, 3 beds") == {"only", "beds", "3beds"}


@pytest.mark.parametrize("start", [PROSE, "Nice flat "])
def test_quoted_prices_do_not_leak(start):
    rng = np.random.default_rng(0)
    y = rng.integers(10, 40, 1000) * 10_000
    text = [f"{price} EUR {start}{'ab'[i % 2]} ${price:,}" for i, price in enumerate(y)]
    X = pd.DataFrame({"text": text})
    for features in TableEncoder().fit_transform(X, y), TableEncoder().fit_transform(X):
        assert np.abs(r_regression(features, y)).max() < 0.15


def test_no_row_sees_its_own_price_through_its_words():
    X, y, _ = listings(200)
    before = TableEncoder(n_topics=2).fit_transform(X, y)
    after = TableEncoder(n_topics=2).fit_transform(X, y.mask(y.index == 7, y * 3))
    assert_allclose(after[7], before[7], atol=1e-12)
    assert not np.allclose(after, before)


@pytest.mark.parametrize("start", [PROSE, ""])
def test_weights_equal_shuffled_repeats(start):
    X, y, _ = listings(200, start=start)
    weight = np.random.default_rng(0).integers(0, 4, len(X))
    repeated = np.random.default_rng(1).permutation(X.index.repeat(weight))
    model = BPRegressor(max_iter=5, random_state=0, encoder=TableEncoder(n_topics=2))
    expected = model.fit(X.loc[repeated], y[repeated]).predict(X)
    assert_allclose(model.fit(X, y, sample_weight=weight).predict(X), expected)


def test_new_rows_stand_alone_and_unknown_words_are_average():
    X, y, _ = listings(200)
    encoder = TableEncoder().fit(X, y)
    assert encoder.get_feature_names_out().tolist() == ["size", "text_words"]
    together = encoder.transform(X)
    assert_allclose(encoder.transform(X[7:8]), together[7:8])
    assert_allclose(encoder.transform(pl.DataFrame(X.to_dict("list"))), together)
    for odd in None, np.nan, "", "xyzzy":
        assert_array_equal(encoder.transform(X[:2].assign(text=odd))[:, 1], 0)


def test_without_prices_text_becomes_topics():
    X, _, has = listings(300)
    topics = TableEncoder().fit_transform(X[["text"]])
    assert topics.shape == (300, 8)
    assert Ridge(1e-6).fit(topics, has).score(topics, has) > 0.6


def test_short_phrases_keep_their_level_and_leading_number():
    X, y, has = listings(300, start="")
    X["text"] = [f"{n}h, {t}" for n, t in zip(has.sum(axis=1), X["text"], strict=True)]
    out = TableEncoder().set_output(transform="pandas").fit_transform(X, y)
    assert list(out) == ["size", "text_effect", "text_number", "text_words"]
    assert_array_equal(out["text_number"], has.sum(axis=1))


def test_no_listing_and_no_rare_word_is_saved():
    X, y, _ = listings(200)
    X.loc[:1, "text"] += " ask for Zebulon"
    saved = pickle.dumps(TableEncoder().fit(X, y)).lower()
    assert b"zebulon" not in saved
    assert b"quiet" not in saved  # It is in every listing, and so says nothing.


@pytest.mark.parametrize("piece", ["1", "1, ", "$", "a", "a 1", "一", "1k"])
def test_a_huge_cell_is_split_in_linear_time(piece):
    assert len(bag_of_words(piece * (300_000 // len(piece)))) < 5
