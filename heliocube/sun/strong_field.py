"""SMART, version 1 (Higgins et al. 2011): magnetic regions that outlast one frame."""

import numpy as np

from heliocube.sun.filters import components, drop_specks, grow, smooth, where
from heliocube.sun.grid import Image
from heliocube.sun.settings import Settings

REACH = 2.355  # of the Gaussian, in standard deviations: 21 x 21 working pixels


def smoothed(field: Image, settings: Settings) -> np.ndarray:
    """Return the magnitude of the smoothed field."""
    signed = smooth(field.values, field.pixels(settings.smart_sigma), REACH)
    return np.abs(signed, out=signed)


def seeds(field: Image, strength: np.ndarray, settings: Settings) -> np.ndarray:
    """Return the mask of the large patches in which the `smoothed` field is strong."""
    strong = (strength >= float(settings.smart_threshold.value)) & field.valid
    return drop_specks(strong, field.pixels(settings.smart_speck) ** 2)


def lasting(
    field: Image, now: np.ndarray, previous: Image, before: np.ndarray, settings: Settings
) -> np.ndarray:
    """Drop the transients from the seeds: those whose place `previous` saw, with no seed near."""
    near = grow(before, previous.pixels(settings.smart_margin))
    y, x = where(now)
    then = field.frame.rotate_pixels(previous.frame, y.astype("f4"), x.astype("f4"))
    gone = ~previous.sample(near, *then, fill=True)
    kept = now.copy()
    kept[y[gone], x[gone]] = False
    return kept


def detect(field: Image, strength: np.ndarray, kept: np.ndarray, settings: Settings) -> np.ndarray:
    """Grow seeds into regions, numbered from the largest, with 0 outside and -1 for no data."""
    at, part = components(grow(kept, field.pixels(settings.smart_margin)))
    has_data = field.valid.ravel()[at]
    at, part = at[has_data], part[has_data]
    # Strength breaks ties in size, so that the numbers do not depend on the image's orientation.
    order = np.lexsort((-np.bincount(part, strength.ravel()[at]), -np.bincount(part)))
    numbers = np.subtract(field.valid, 1, dtype=np.int16)
    numbers.ravel()[at] = (np.argsort(order) + 1).astype(np.int16)[part]
    return numbers
