"""Where Earth is, seen from the Sun. ERFA's built-in tables serve, so nothing is downloaded."""

from typing import NamedTuple

import erfa
import numpy as np
from numpy.typing import ArrayLike

from heliocube.geometry.sphere import CARRINGTON_RATE, DAY, EARTH_RATE, wrap_longitude

AU = float(erfa.DAU)
_J2000 = np.datetime64("2000-01-01T12:00:00", "ns")
_KNOT_DAYS = 2
_LEAPS = erfa.leap_seconds.get()
_LEAP_STARTS = np.array([f"{year}-{month:02}" for year, month, _ in _LEAPS[1:]], _J2000.dtype)
# The IAU's solar pole and prime meridian, as a rotation from the ICRS onto the Sun's equator.
_TO_EQUATOR = erfa.rx(np.radians(90 - 63.87), erfa.rz(np.radians(90 + 286.13), np.eye(3)))
_MERIDIAN = 84.176
# Earth's mean longitude on that equator at J2000, and the rotation in which J2000 fell.
_MEAN_LONGITUDE = 90.0
_ROTATION = 1958
_RADIUS = 695.7e6


class Ephemeris(NamedTuple):
    """Earth's place.

    Attributes
    ----------
    latitude : numpy.ndarray
        Heliographic latitude, B0, in degrees.
    carrington_longitude : numpy.ndarray
        L0, in [0, 360) degrees.
    carrington_rotation : numpy.ndarray
        The rotation number, with its fraction.
    distance : numpy.ndarray
        From the Sun's centre, in metres.
    """

    latitude: np.ndarray
    carrington_longitude: np.ndarray
    carrington_rotation: np.ndarray
    distance: np.ndarray


def tai_minus_utc(times: ArrayLike) -> np.ndarray:
    """Return the seconds by which TAI leads each UTC time.

    Examples
    --------
    >>> tai_minus_utc(["2002-03-31", "2010-10-15"])
    array([32., 34.])
    """
    return _LEAPS["tai_utc"][_LEAP_STARTS.searchsorted(np.asarray(times, _J2000.dtype), "right")]


def _knots(days: np.ndarray) -> np.ndarray:
    """List the points of a fixed grid on either side of each day, so that batches agree."""
    steps = np.floor(days[np.isfinite(days)] / _KNOT_DAYS).astype(int)
    if not steps.size:
        return np.arange(2.0)
    used = np.flatnonzero(np.bincount(steps - steps.min())) + steps.min()
    return np.union1d(used, used + 1) * float(_KNOT_DAYS)


def _light_delay(distance: ArrayLike) -> np.ndarray:
    """Return the degrees that the Sun turns while light travels `distance` metres."""
    return np.multiply(distance, CARRINGTON_RATE / DAY / erfa.CMPS)


def earth_ephemeris(times: ArrayLike) -> Ephemeris:
    """Return Earth's B0, L0, Carrington rotation and distance, to 0.002 degrees.

    Parameters
    ----------
    times : array_like of datetime64
        In UTC, of any shape. NaT gives NaN.

    Examples
    --------
    >>> earth = earth_ephemeris("2002-03-31T17:36")
    >>> [round(float(value), 1) for value in earth[:3]]
    [-6.6, 337.7, 1988.1]
    """
    times = np.asarray(times, "datetime64[ns]")
    seconds = (times - _J2000) / np.timedelta64(1, "s") + tai_minus_utc(times) + erfa.TTMTAI
    days = np.asarray(seconds / DAY)
    knots = _knots(days)
    position = erfa.ufunc.epv00(erfa.DJ00, knots)[0]["p"]
    longitude, latitude, distance = erfa.p2s(position @ _TO_EQUATOR.T)
    # Only what is left after the mean motion is interpolated: it is small and never wraps.
    wobble = wrap_longitude(np.degrees(longitude) - _MEAN_LONGITUDE - EARTH_RATE * knots)
    wobble += _light_delay(distance * AU - _RADIUS) + _MEAN_LONGITUDE - _MERIDIAN
    carrington = np.interp(days, knots, wobble) - (CARRINGTON_RATE - EARTH_RATE) * days
    return Ephemeris(
        latitude=np.interp(days, knots, np.degrees(latitude)),
        carrington_longitude=carrington % 360,
        carrington_rotation=_ROTATION - carrington / 360,
        distance=np.interp(days, knots, distance * AU),
    )


def stonyhurst_longitude(
    times: ArrayLike, carrington_longitude: ArrayLike, distance: ArrayLike
) -> np.ndarray:
    """Return the Stonyhurst longitude of an observer `distance` metres from the Sun."""
    earth = earth_ephemeris(times)
    delay = _light_delay(np.subtract(distance, earth.distance))
    return wrap_longitude(np.subtract(carrington_longitude, earth.carrington_longitude + delay))
