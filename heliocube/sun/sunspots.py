"""STARA (Watson et al. 2011): sunspots as dips below a morphological background."""

import cv2
import numpy as np

from heliocube.sun.filters import components, where
from heliocube.sun.kernels import disk_maximum

UMBRA = 0.65  # of the quiet Sun; the cut for a spot too small for a histogram
UMBRA_RANGE = (0.5, 0.7)
HISTOGRAM_PIXELS = 200
BINS = 100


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


def umbra_cut(levels: np.ndarray) -> float:
    """Return the level that parts a spot's umbra from its penumbra.

    The penumbra is the peak of the smoothed histogram, and the cut is the point of greatest
    concavity on its dark side. A spot with no such peak gets the fixed cut.
    """
    counts = np.histogram(levels, BINS, (0, 1))[0].astype(float)
    for _ in range(3):
        counts = np.convolve(counts, np.ones(5) / 5, "same")
    low, high = (round(level * BINS) for level in UMBRA_RANGE)
    peak = int(counts.argmax())
    if peak < UMBRA * BINS:
        return UMBRA
    concavity = np.diff(counts[low - 1 : min(peak, high) + 1], 2)
    return (low + int(concavity.argmax()) + 0.5) / BINS if concavity.max() > 0 else UMBRA


def classify(level: np.ndarray, contrast: float, histogram_pixels: float) -> np.ndarray:
    """Turn brightness over the quiet Sun into 0 quiet, 1 penumbra, 2 umbra and -1 for NaN."""
    classes = -np.isnan(level).view(np.int8)
    dark = level < 1 - contrast
    y, x = where(dark)
    levels, spot = level[y, x], components(dark)
    sizes = np.bincount(spot)
    cuts = np.full(sizes.size, UMBRA)
    for number in np.flatnonzero(sizes >= max(histogram_pixels, 1)):
        cuts[number] = umbra_cut(levels[spot == number])
    classes[y, x] = 1 + (levels < cuts[spot])
    return classes
