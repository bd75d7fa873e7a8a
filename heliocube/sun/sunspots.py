"""STARA (Watson et al. 2011): sunspots as dips below a morphological background."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from heliocube.geometry import Frame
from heliocube.sun.filters import (
    Window,
    components,
    disk_maximum,
    grow,
    masked,
    padded_window,
    where,
)
from heliocube.sun.grid import Image
from heliocube.sun.runs import Runs

UMBRA = 0.65  # of the quiet Sun
TILE = 6  # pixels: spots within two tiles of each other share a window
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
    if median:
        # A missing neighbour counts as bright, so that it cannot make a spot.
        continuum = masked(continuum, valid, np.inf)
        filtered = cv2.medianBlur(continuum, 3)
        cv2.copyTo(filtered, (filtered < np.inf).view(np.uint8), continuum)
    return masked(continuum, valid, np.nan)


def background(image: np.ndarray, radius: int, window: Window | None = None) -> np.ndarray:
    """Return the local quiet Sun, in a window or everywhere: the image closed with a disk.

    NaN is ignored. The disk may hang over the image's edge, or limb darkening would read as a dip
    there.
    """
    top, left, height, width = window or (0, 0, *image.shape)
    reach = 2 * radius
    around = top - reach, left - reach, height + 2 * reach, width + 2 * reach
    quiet = _closed(padded_window(image, *around, np.nan).copy(), radius, radius)
    quiet[np.isnan(image[top : top + height, left : left + width])] = np.nan
    return quiet


def background_of_spots(image: np.ndarray, radius: int, contrast: float) -> np.ndarray:
    """Return the `background` wherever there may be a spot, and the image itself elsewhere.

    Most of a frame is quiet Sun, and a closing of its 2 x 2 blocks is enough to show that.
    """
    # A block's first pixel stands for it, and the others are within this many blocks of it.
    slack = math.sqrt(0.5)
    outer, inner = math.ceil(radius / 2 + slack), math.floor(radius / 2 - slack)
    if inner < 1:
        return background(image, radius)
    brightest, darkest = _of_blocks(np.fmax, image), _of_blocks(np.fmin, image)
    # A wider disk, tried in fewer places, gives a level that is never under the true one.
    ceiling = _closed(np.pad(brightest, outer + inner, constant_values=np.nan), outer, inner)
    y, x = where(darkest <= (1 - contrast) * ceiling)

    tiles = np.zeros([size // TILE + 1 for size in image.shape], bool)
    tiles[2 * y // TILE, 2 * x // TILE] = True
    boxes = cv2.connectedComponentsWithStats(grow(tiles, 1.5).view(np.uint8))[2][1:, :4] * TILE
    quiet = image.copy()
    for left, top, width, height in boxes.tolist():
        part = quiet[top : top + height, left : left + width]
        part[:] = background(image, radius, (top, left, *part.shape))
    return quiet


def _closed(padded: np.ndarray, dilation: int, erosion: int) -> np.ndarray:
    cv2.patchNaNs(padded, -np.inf)
    return -disk_maximum(-disk_maximum(padded, dilation), erosion)


def _of_blocks(pick: np.ufunc, image: np.ndarray) -> np.ndarray:
    """Pick one pixel of each block of 2 x 2."""
    height, width = image.shape
    even = padded_window(image, 0, 0, height + height % 2, width + width % 2, np.nan)
    rows = pick(even[::2], even[1::2])
    return pick(rows[:, ::2], rows[:, 1::2])


def gaps_in_faculae(
    image: Image, filtered: np.ndarray, dark: np.ndarray, contrast: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and columns of the `dark` patches that are not spots.

    The closing bridges bright faculae, and the plain Sun between them then reads as a dip. A true
    spot is also darker than the Sun around it at its own distance from the limb.
    """
    y, x, patches = components(dark)
    darkest = patches.argmax(-filtered[y, x])
    place = image.frame.locate(y[darkest], x[darkest])
    outer = np.flatnonzero(place.mu < FACULAE_MU)
    arcs = _arcs(image.frame, place.latitude[outer], place.longitude[outer])
    values = image.sample(filtered, *arcs, np.nan)
    is_plain = np.isfinite(values) & ~image.sample(dark, *arcs, fill=True)
    is_gap = np.zeros(darkest.size, bool)
    for patch, around, plain in zip(outer, values, is_plain, strict=True):
        if plain.any():
            least = filtered[y[darkest[patch]], x[darkest[patch]]]
            is_gap[patch] = least >= (1 - contrast) * np.median(around[plain])
    rejected = patches.spread(is_gap)
    return y[rejected], x[rejected]


def _arcs(
    frame: Frame, latitude: np.ndarray, longitude: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the pixels beside each place that are as far from the disk's centre as it is."""
    axis = _unit_vectors(frame.observer_latitude, frame.observer_longitude)
    points = _unit_vectors(latitude, longitude)[:, None]
    angles = np.radians(np.linspace(-ARC_DEGREES, ARC_DEGREES, ARC_SAMPLES))[:, None]
    along = axis * (points @ axis)[..., None]
    turned = along + (points - along) * np.cos(angles) + np.cross(axis, points) * np.sin(angles)
    x, y, z = np.moveaxis(turned, -1, 0)
    return frame.to_pixel(np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x)))


def _unit_vectors(latitude: ArrayLike, longitude: ArrayLike) -> np.ndarray:
    north, west = np.radians(latitude), np.radians(longitude)
    return np.stack([np.cos(north) * np.cos(west), np.cos(north) * np.sin(west), np.sin(north)], -1)
