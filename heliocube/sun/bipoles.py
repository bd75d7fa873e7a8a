"""A region as a bipole: its two centroids, its tilt, and Hale's law. It works on plain arrays."""

import numpy as np

from heliocube.geometry import SOLAR_RADIUS, angular_distance, wrap_longitude
from heliocube.sun.centroids import Weighted
from heliocube.sun.table import Columns

UNIPOLAR = 0.9  # SMART's imbalance from which a region has one polarity
# The smoothed sunspot minima that began cycles 20 to 25. Others are taken to be 11 years apart.
FIRST_CYCLE = 20
MINIMA = (1964.8, 1976.2, 1986.7, 1996.4, 2008.9, 2019.9)
# Around a minimum, the new cycle's groups lie poleward of the old one's.
OVERLAP_YEARS = 2.0
OVERLAP_LATITUDES = (25.0, 15.0, 5.0)  # the divide before the minimum, at it, and after it


def solar_cycle(time: np.datetime64 | np.ndarray, latitude: np.ndarray) -> np.ndarray:
    """Return the number of the cycle to which groups at these times and latitudes belong.

    Examples
    --------
    >>> solar_cycle(np.datetime64("2008-10-01"), np.array([-5, 27]))
    array([23, 24])
    """
    year = 1970 + (time - np.datetime64("1970-01-01")) / np.timedelta64(1, "D") / 365.25
    minima = np.r_[MINIMA, MINIMA[-1] + 11 * np.arange(1, 9)]
    nearest = np.searchsorted((minima[:-1] + minima[1:]) / 2, year)
    years = (-OVERLAP_YEARS, 0, OVERLAP_YEARS)
    divide = np.interp(year - minima[nearest], years, OVERLAP_LATITUDES, left=np.inf, right=0)
    return FIRST_CYCLE + nearest - (np.abs(latitude) < divide)


def hale_polarity(time: np.datetime64 | np.ndarray, latitude: np.ndarray) -> np.ndarray:
    """Return the polarity that leads by Hale's law: positive in the north in odd cycles."""
    in_north = np.where(solar_cycle(time, latitude) % 2 == 1, 1, -1)
    return np.where(latitude >= 0, in_north, -in_north)


def measure(
    positive_flux: Weighted, negative_flux: Weighted, time: np.datetime64 | np.ndarray
) -> Columns:
    """Return the bipole's columns of each region. `time` is the frame's, or each region's."""
    positive, negative = positive_flux.centroid(), negative_flux.centroid()
    totals = positive_flux.total, negative_flux.total
    is_bipole = np.abs(totals[0] - totals[1]) < UNIPOLAR * (totals[0] + totals[1])

    middle = (positive[0] + negative[0]) / 2
    west = wrap_longitude(positive[1] - negative[1]) * np.cos(np.radians(middle))
    leader = np.where(west >= 0, 1, -1)
    leader_poleward = (positive[0] - negative[0]) * leader * np.where(middle >= 0, 1, -1)
    separation = np.radians(angular_distance(*positive, *negative)) * SOLAR_RADIUS / 1e6
    return {
        "positive_latitude": positive[0],
        "positive_longitude": positive[1],
        "negative_latitude": negative[0],
        "negative_longitude": negative[1],
        "tilt": np.where(is_bipole, np.degrees(np.arctan2(-leader_poleward, np.abs(west))), np.nan),
        "polarity_separation": np.where(is_bipole, separation, np.nan),
        "leading_polarity": np.where(is_bipole, leader, np.nan),
        "obeys_hale": np.where(is_bipole, leader == hale_polarity(time, middle), -1),
    }
