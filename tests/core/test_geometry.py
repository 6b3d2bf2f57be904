import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import haversine_distances

from skhouse._core._geometry import (
    cartesian_to_degrees,
    degrees_to_cartesian,
    degrees_to_plane,
)


@pytest.mark.parametrize("to_points", [degrees_to_cartesian, degrees_to_plane])
@pytest.mark.parametrize(
    "pair", [[[60.17, 24.94], [60.2, 24.9]], [[-16.8, 179.99], [-16.81, -179.98]]]
)
def test_near_places_are_their_great_circle_distance_apart(to_points, pair):
    expected = 6371 * haversine_distances(np.radians(pair))[0, 1]
    first, second = to_points(np.array(pair))
    assert np.linalg.norm(first - second) == pytest.approx(expected, rel=1e-3)


def test_points_turn_back_into_degrees():
    degrees = np.array([[47.6, -122.3], [-33.9, 151.2]])
    assert_allclose(cartesian_to_degrees(degrees_to_cartesian(degrees)), degrees)
