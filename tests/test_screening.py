"""Sales that are not market sales."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skhouse.screening._far_prices import far_from_like_homes


def market(n=2000):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(n, 5))
    worth = 0.5 * features[:, 0] + 0.3 * np.sin(2 * features[:, 1])
    return features, worth + rng.normal(0, 0.1, n), np.ones(n)


@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1e-6, 0), (1e4, -3e5)])
def test_far_prices_are_found_on_any_scale(unit, origin):
    features, target, weight = market()
    spoiled = np.arange(0, 2000, 20)
    target[spoiled] += np.resize([-12, -1.5, 2.3], len(spoiled))
    far = far_from_like_homes(features, origin + unit * target, weight)
    assert_array_equal(np.flatnonzero(far), spoiled)


def test_a_cheap_corner_of_the_market_is_not_far():
    features, target, weight = market()
    features[:, 2:4] = features[:, 2:4] > 0.6
    target[features[:, 2:4].all(axis=1)] -= 3  # Neither trait alone lowers the price.
    assert far_from_like_homes(features, target, weight).sum() <= 2


def test_a_few_heavy_sales_do_not_make_the_rest_far():
    features, target, weight = market()
    weight[:5] = 1e6
    assert far_from_like_homes(features, target, weight).mean() < 0.01


@pytest.mark.parametrize("n", [1, 2, 20, 50])
def test_nothing_is_far_in_a_small_clean_table_or_at_one_price(n):
    features, target, weight = market(n)
    assert not far_from_like_homes(features, target, weight).any()
    assert not far_from_like_homes(features[:, :0], target, weight).any()
    assert not far_from_like_homes(features * 0, target, weight).any()
    assert not far_from_like_homes(features, target * 0 + 7, weight).any()
