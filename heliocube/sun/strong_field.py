"""SMART, version 1 (Higgins et al. 2011): magnetic regions that outlast one frame."""

import numpy as np

from heliocube.sun.filters import drop_specks, grow, smooth, where
from heliocube.sun.grid import Image
from heliocube.sun.runs import Runs
from heliocube.sun.settings import Settings
from heliocube.sun.strips import Strips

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
    grown = grow(kept, field.pixels(settings.smart_margin))
    # A region stays one across missing pixels, so its parts are found before those are left out.
    whole, strips = Strips.of(grown), Strips.of(grown & field.valid)
    part = whole.parts()[whole.start.searchsorted(strips.start, "right") - 1]
    at = strips.pixels()
    # Strength breaks ties in size, so that the numbers do not depend on the image's orientation.
    totals = Runs.of_sizes(strips.length).sum(strength.take(at))
    order = np.lexsort((-np.bincount(part, totals), -np.bincount(part, strips.length)))
    numbers = np.subtract(field.valid, 1, dtype=np.int16)
    numbers.ravel()[at] = strips.spread((np.argsort(order) + 1).astype(np.int16)[part])
    return numbers
