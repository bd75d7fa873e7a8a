"""STARA (Watson et al. 2011): sunspots as dips below a morphological background."""

from typing import NamedTuple

import cv2
import numpy as np

from heliocube.geometry import Frame
from heliocube.sun.filters import components
from heliocube.sun.grid import Image
from heliocube.sun.kernels import disk_maximum
from heliocube.sun.runs import Runs

UMBRA = 0.65  # of the quiet Sun
FACULAE_MU = 0.6  # nearer the disk's centre, faculae are too faint to pass for the quiet Sun
ARC_DEGREES = 10.0
ARC_SAMPLES = 81


class SpotPixels(NamedTuple):
    """A frame's dark pixels, spot after spot.

    Attributes
    ----------
    y, x : numpy.ndarray
        On the frame's own pixels.
    level : numpy.ndarray
        Their recorded brightness over the local quiet Sun.
    runs : Runs
        The spots among them.
    """

    y: np.ndarray
    x: np.ndarray
    level: np.ndarray
    runs: Runs

    @property
    def is_umbra(self) -> np.ndarray:
        """Which pixels are umbra. The median would erase small umbrae, so it plays no part."""
        return self.level < UMBRA


def despeckle(continuum: np.ndarray, valid: np.ndarray, median: bool) -> np.ndarray:
    """Return the image with NaN where it is not `valid`, after a 3 x 3 median if asked."""
    image = np.where(valid, continuum, np.float32(np.inf))
    if median:
        # A missing neighbour counts as bright, so that it cannot make a spot.
        filtered = cv2.medianBlur(image, 3)
        np.copyto(image, filtered, where=filtered < np.inf)
    image[~valid] = np.nan
    return image


def background(image: np.ndarray, radius: int) -> np.ndarray:
    """Return the local quiet Sun: the image closed with a disk, ignoring NaN.

    The disk may hang over the image's edge, or limb darkening would read as a dip there.
    """
    missing = np.isnan(image)
    padded = np.pad(image, 2 * radius, constant_values=-np.inf)
    padded[2 * radius : -2 * radius, 2 * radius : -2 * radius][missing] = -np.inf
    quiet = -disk_maximum(-disk_maximum(padded, radius), radius)
    quiet[missing] = np.nan
    return quiet


def group(dark: np.ndarray) -> tuple[np.ndarray, np.ndarray, Runs]:
    """Return the rows and columns of a mask's pixels, part after part, and those parts."""
    at, part = components(dark)
    order = part.argsort(kind="stable")
    y, x = np.divmod(at[order], dark.shape[1])
    return y, x, Runs.of_labels(part[order] - 1, int(part.max(initial=0)))


def gaps_in_faculae(
    image: Image, filtered: np.ndarray, dark: np.ndarray, contrast: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and columns of the `dark` patches that are not spots.

    The closing bridges bright faculae, and the plain Sun between them then reads as a dip. A true
    spot is also darker than the Sun around it at its own distance from the limb.
    """
    y, x, patches = group(dark)
    darkest = patches.argmax(-filtered[y, x])
    place = image.frame.locate(y[darkest], x[darkest])
    is_gap = np.zeros(darkest.size, bool)
    for patch in np.flatnonzero(place.mu < FACULAE_MU):
        arc = _arc(image.frame, place.latitude[patch], place.longitude[patch])
        around = image.sample(filtered, *arc, np.nan)[~image.sample(dark, *arc, fill=True)]
        around = around[np.isfinite(around)]
        if around.size:
            least = filtered[y[darkest[patch]], x[darkest[patch]]]
            is_gap[patch] = least >= (1 - contrast) * np.median(around)
    rejected = patches.spread(is_gap)
    return y[rejected], x[rejected]


def _arc(frame: Frame, latitude: float, longitude: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the pixels on each side of a place that are as far from the disk's centre as it is."""
    axis = _unit_vector(frame.observer_latitude, frame.observer_longitude)
    point = _unit_vector(latitude, longitude)
    angles = np.radians(np.linspace(-ARC_DEGREES, ARC_DEGREES, ARC_SAMPLES))[:, None]
    along = axis * (axis @ point)
    x, y, z = (along + (point - along) * np.cos(angles) + np.cross(axis, point) * np.sin(angles)).T
    return frame.to_pixel(np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x)))


def _unit_vector(latitude: float, longitude: float) -> np.ndarray:
    north, west = np.radians([latitude, longitude])
    return np.array([np.cos(north) * np.cos(west), np.cos(north) * np.sin(west), np.sin(north)])
