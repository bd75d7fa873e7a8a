"""SMART, version 1 (Higgins et al. 2011): magnetic regions that outlast one frame."""

import numpy as np

from heliocube.sun.filters import components, drop_specks, grow, smooth, where
from heliocube.sun.grid import Image
from heliocube.sun.settings import Settings

REACH = 2.355  # of the Gaussian, in standard deviations: a 21 x 21 kernel on MDI


def smoothed(field: Image, settings: Settings) -> np.ndarray:
    """Return the magnitude of the smoothed field."""
    signed = smooth(field.values, field.pixels(settings.smart_sigma), REACH)
    return np.abs(signed, out=signed)


def seeds(field: Image, strength: np.ndarray, settings: Settings) -> np.ndarray:
    """Return the mask of the large patches in which the `smoothed` field is strong."""
    strong = (strength >= float(settings.smart_threshold.value)) & field.valid
    return drop_specks(strong, field.pixels(settings.smart_speck) ** 2)


def detect(
    field: Image, strength: np.ndarray, previous: Image | None, settings: Settings
) -> np.ndarray:
    """Label the regions from the largest down, with 0 outside and -1 for no data.

    A seed pixel is a transient, and is dropped, if `previous` saw its place and had no seed near.
    """
    kept = seeds(field, strength, settings)
    if previous is not None:
        before = seeds(previous, smoothed(previous, settings), settings)
        near = grow(before, previous.pixels(settings.smart_margin))
        y, x = where(kept)
        then = field.frame.rotate_pixels(previous.frame, y.astype("f4"), x.astype("f4"))
        kept[y, x] = previous.sample(near, *then, fill=True)
    grown = grow(kept, field.pixels(settings.smart_margin))
    inside = grown & field.valid
    part = components(grown)[field.valid[grown]]
    # Strength breaks ties in size, so that the numbers do not depend on the image's orientation.
    order = np.lexsort((-np.bincount(part, strength[inside]), -np.bincount(part)))
    numbers = -(~field.valid).astype(np.int16)
    numbers[inside] = np.argsort(order)[part] + 1
    return numbers
