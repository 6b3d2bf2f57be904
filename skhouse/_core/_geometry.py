"""Latitude and longitude as points in kilometres, on a spherical Earth.

Degrees have the shape (n, 2), with the latitude first.
"""

import numpy as np

EARTH_RADIUS_KM = 6371.0  # The mean radius. Saved models hold points that depend on it.
MAX_DEGREES = 90, 360  # Longitudes may run from 0 to 360.


def degrees_to_cartesian(degrees: np.ndarray) -> np.ndarray:
    """Return points in space, (n, 3). The date line and poles are not special."""
    latitude, longitude = np.radians(degrees).T
    ring = np.cos(latitude)
    return EARTH_RADIUS_KM * np.column_stack(
        [ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]
    )


def cartesian_to_degrees(points: np.ndarray) -> np.ndarray:
    x, y, z = points.T
    return np.degrees(
        np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    )


def degrees_to_plane(degrees: np.ndarray) -> np.ndarray:
    """Return kilometres east and north, (n, 2), by a sinusoidal projection.

    Its central meridian is the median longitude, near which distances are true.
    """
    north, east = np.radians(degrees).T
    east = east - np.quantile(east, 0.5, method="lower")
    east -= 2 * np.pi * np.rint(east / (2 * np.pi))  # Joins the date line's sides.
    return EARTH_RADIUS_KM * np.array([east * np.cos(north), north]).T
