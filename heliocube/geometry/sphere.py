"""Angles on the rotating Sun, on plain arrays, in degrees."""

import math

import numpy as np
from numpy.typing import ArrayLike

DAY = 86400.0
CARRINGTON_RATE = 14.1844  # Sidereal, in degrees a day.
EARTH_RATE = 0.9856
_HOWARD = tuple(math.degrees(microradians * 1e-6) * DAY for microradians in (2.894, -0.428, -0.370))


def wrap_longitude(longitude: ArrayLike) -> np.ndarray:
    """Bring longitudes into [-180, 180)."""
    return longitude - 360 * np.floor(np.add(longitude, 180) / 360)  # Far faster than %.


def sidereal_rate(sine: np.ndarray) -> np.ndarray:
    """Return Howard's sidereal rate in degrees a day, from the sine of the latitude."""
    square = sine * sine
    return _HOWARD[0] + square * (_HOWARD[1] + square * _HOWARD[2])


def rotation_rate(latitude: ArrayLike, *, synodic: bool = True) -> np.ndarray:
    """Return the rotation rate of small magnetic features, in degrees a day.

    Parameters
    ----------
    latitude : array_like
        In degrees.
    synodic : bool
        As seen from Earth, on average over a year. Otherwise against the stars.

    References
    ----------
    Howard, Harvey and Forgach (1990), Solar Physics 130, 295.

    Examples
    --------
    >>> rotation_rate([0, 30]).round(2)
    array([13.34, 12.7 ])
    """
    return sidereal_rate(np.sin(np.radians(latitude))) - (EARTH_RATE if synodic else 0.0)


def rotate_longitude(longitude: ArrayLike, latitude: ArrayLike, seconds: ArrayLike) -> np.ndarray:
    """Return the Stonyhurst longitude of a feature `seconds` later, in [-180, 180).

    Examples
    --------
    >>> float(rotate_longitude(-10, 0, 86400).round(2))
    3.34
    """
    return wrap_longitude(np.add(longitude, rotation_rate(latitude) * np.divide(seconds, DAY)))


def angular_distance(
    latitude1: ArrayLike, longitude1: ArrayLike, latitude2: ArrayLike, longitude2: ArrayLike
) -> np.ndarray:
    """Return the great-circle angle between points, in degrees.

    Examples
    --------
    >>> float(angular_distance(0, 359, 0, 2).round(6))
    3.0
    """
    first, second = np.radians(latitude1), np.radians(latitude2)
    across = np.sin(np.radians(np.subtract(longitude2, longitude1)) / 2) ** 2
    haversine = np.sin((second - first) / 2) ** 2 + np.cos(first) * np.cos(second) * across
    return np.degrees(2 * np.arcsin(np.sqrt(np.clip(haversine, 0, 1))))
