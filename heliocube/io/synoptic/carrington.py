"""When a place on a synoptic map faced Earth."""

import numpy as np
from numpy.typing import ArrayLike

from heliocube.geometry import earth_ephemeris

# The rotations whose times a cube can hold: from Carrington's first, in 1853, to the 2220s.
ROTATIONS = range(1, 5000)
MEAN_PERIOD_SECONDS = 27.2753 * 86400


def meridian_time(rotation: ArrayLike, longitude: ArrayLike = 180.0) -> np.ndarray:
    """Return when a Carrington longitude crossed Earth's central meridian in a rotation.

    A rotation starts at longitude 360 and ends at 0. Times are UTC, to the second.

    Examples
    --------
    >>> str(meridian_time(2096).astype("datetime64[D]"))
    '2010-05-06'
    """
    wanted = np.add(rotation, 1 - np.divide(longitude, 360))
    times = np.full(np.shape(wanted), np.datetime64("2000-01-01", "s"))
    for _ in range(3):  # The period varies by 0.3% over the year, so each step gains 300-fold.
        behind = wanted - earth_ephemeris(times).carrington_rotation
        times = times + np.rint(behind * MEAN_PERIOD_SECONDS).astype("timedelta64[s]")
    return np.asarray(times, "datetime64[ns]")
