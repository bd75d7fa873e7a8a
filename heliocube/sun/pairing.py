"""Join the two polarities of a group, where SMART made a region of each."""

import numpy as np

from heliocube.geometry import SOLAR_RADIUS, Surface, angular_distance
from heliocube.sun.centroids import weigh
from heliocube.sun.runs import Runs, ratio

ONE_SIDED = 0.5  # the imbalance from which one polarity has three times the other's flux
REACH = 1.5  # between two regions' centres, in sums of their radii
MAX_DEGREES = 20.0


def partners(runs: Runs, surface: Surface, field: np.ndarray) -> np.ndarray:
    """Return, for each region, the first of those with which it forms a group.

    One-sided neighbours of opposite sign are joined, the nearest first, until a group is no longer
    one-sided.

    Parameters
    ----------
    runs : Runs
        The regions among the pixels.
    surface : Surface
        Of each pixel. The longitude does not wrap within a region.
    field : numpy.ndarray
        The vertical field of each pixel.
    """
    extent, outward, inward = weigh(runs, surface.latitude, surface.longitude, surface.area, field)
    net, unsigned = outward.total - inward.total, outward.total + inward.total
    latitude, longitude = outward.plus(inward).centroid()
    radius = np.degrees(np.sqrt(extent.total / np.pi) / (SOLAR_RADIUS / 1e6))
    apart = angular_distance(latitude[:, None], longitude[:, None], latitude, longitude)
    spacing = ratio(apart, radius[:, None] + radius)
    near = (spacing <= REACH) & (apart <= MAX_DEGREES) & (net[:, None] > 0) & (net < 0)

    first = np.arange(net.size)
    for pair in np.argwhere(near)[spacing[near].argsort(kind="stable")]:
        positive, negative = first[pair]
        if all(
            sign * net[group] >= ONE_SIDED * unsigned[group]
            for sign, group in ((1, positive), (-1, negative))
        ):
            kept, joined = sorted((positive, negative))
            first[first == joined] = kept
            net[kept] += net[joined]
            unsigned[kept] += unsigned[joined]
    return first
