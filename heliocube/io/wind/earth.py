"""Earth's place and frames in closed form, after Hapgood (1992), Planet. Space Sci. 40, 711.

These are good to 0.01 degrees. `geometry.earth_ephemeris` is finer, but for years of data it takes
longer than reading them. Times are int64 nanoseconds, or days from J2000.
"""

from typing import Literal

import numpy as np

from heliocube.io.times import DAY, SECOND

_J2000 = 946_728_000 * SECOND
# The Sun's equator: its tilt to the ecliptic, and its ascending node at J2000, in degrees.
_TILT, _NODE = 7.25, 75.76
_PRECESSION = 1.397 / 36525
_ABERRATION = 0.0057
# The Sun's sidereal turn in degrees a day, and the Carrington longitude of that node at J2000, as
# light from the Sun shows it at Earth.
SIDEREAL_RATE, _NODE_LONGITUDE = 14.1844, 336.989
# IGRF-13: the year, and the dipole terms g11, h11 and g10 in nT. The last row is its forecast.
_DIPOLE = (
    (1960, -2169, 5791, -30421),
    (1980, -1956, 5604, -29992),
    (2000, -1728.2, 5186.1, -29619.4),
    (2010, -1586.42, 4944.26, -29496.57),
    (2020, -1450.9, 4652.5, -29404.8),
    (2030, -1376.9, 4393.5, -29347.8),
)


def _days(time: np.ndarray) -> np.ndarray:
    return (time - _J2000) / DAY


def _anomaly(days: np.ndarray) -> np.ndarray:
    return np.radians(357.528 + 0.9856003 * days)


def _sun_longitude(days: np.ndarray) -> np.ndarray:
    anomaly = _anomaly(days)
    return np.radians(
        280.460 + 0.9856474 * days + 1.915 * np.sin(anomaly) + 0.020 * np.sin(2 * anomaly)
    )


def _from_node(days: np.ndarray) -> np.ndarray:
    """Return the Sun's longitude along the ecliptic, from the node of its equator."""
    return _sun_longitude(days) - np.radians(_NODE + _PRECESSION * days)


def _solar_tilt(days: np.ndarray) -> np.ndarray:
    """Return the angle of the Sun's axis from Z towards Y in GSE."""
    return np.arctan(-np.tan(np.radians(_TILT)) * np.cos(_from_node(days)))


def _dipole_tilt(days: np.ndarray) -> np.ndarray:
    """Return the angle of Earth's dipole from Z towards Y in GSE."""
    years, *terms = np.transpose(_DIPOLE)
    x, y, z = (-np.interp(2000 + days / 365.25, years, term) for term in terms)
    sidereal = np.radians(280.46061837 + 360.98564736629 * days)
    equatorial = (x + 1j * y) * np.exp(1j * sidereal)
    ecliptic = (equatorial.imag + 1j * z) * np.exp(-1j * np.radians(23.439))
    gse = (equatorial.real + 1j * ecliptic.real) * np.exp(-1j * _sun_longitude(days))
    return np.arctan2(gse.imag, ecliptic.imag)


def turn(frame: Literal["GSM", "RTN"], time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the cosine and sine of the turn about X from GSE to `frame`, at sorted times."""
    if not len(time):
        return np.empty(0, np.float32), np.empty(0, np.float32)
    tilt, step = (_dipole_tilt, 600 * SECOND) if frame == "GSM" else (_solar_tilt, DAY)
    # Both angles are slow, so fine samples take them from a fixed coarse grid.
    low, high = time[0] // step, time[-1] // step + 2
    knots = np.arange(low, high) * step if high - low < len(time) else time
    angle = np.interp(time, knots, tilt(_days(knots))).astype(np.float32)
    return np.cos(angle), np.sin(angle)


def _unwrapped_carrington(time: np.ndarray, inertial_longitude: np.ndarray) -> np.ndarray:
    return inertial_longitude + _NODE_LONGITUDE - SIDEREAL_RATE * _days(time)


def as_longitude(degrees: np.ndarray) -> np.ndarray:
    """Return angles as float32 in [0, 360)."""
    wrapped = (degrees - 360 * np.floor(degrees / 360)).astype(np.float32)
    wrapped[wrapped == 360] = 0
    return wrapped


def carrington_longitude(time: np.ndarray, inertial_longitude: np.ndarray) -> np.ndarray:
    """Turn heliographic inertial (HGI) longitudes into Carrington's."""
    return as_longitude(_unwrapped_carrington(time, inertial_longitude))


def place(time: np.ndarray, share: float = 1.0) -> dict[str, np.ndarray]:
    """Return the place of an observer `share` of the way from the Sun to Earth.

    Examples
    --------
    >>> time = np.array(["2002-03-31T17:36"], "datetime64[ns]").view("int64")
    >>> [round(values.item(), 1) for values in place(time).values()]
    [1.0, -6.6, 337.7]
    """
    first, last = (time.min() // DAY, time.max() // DAY) if len(time) else (0, 0)
    knots = np.arange(first, last + 2) * DAY
    days = _days(knots)
    anomaly, tilt = _anomaly(days), np.radians(_TILT)
    distance = 1.00014 - 0.01671 * np.cos(anomaly) - 0.00014 * np.cos(2 * anomaly)
    along = _from_node(days) + np.radians(180 + _ABERRATION)
    latitude = np.degrees(np.arcsin(-np.sin(tilt) * np.sin(along)))
    inertial = np.degrees(along - np.tan(tilt / 2) ** 2 * np.sin(2 * along))
    at = time.astype(np.float64)
    return {
        "observer_distance": np.interp(at, knots, share * distance).astype(np.float32),
        "observer_latitude": np.interp(at, knots, latitude).astype(np.float32),
        "observer_longitude": as_longitude(
            np.interp(at, knots, _unwrapped_carrington(knots, inertial))
        ),
    }
