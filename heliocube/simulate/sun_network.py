"""The simulated quiet Sun: small elements of flux, of either sign, that turn with it."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from heliocube.geometry import Frame, rotation_rate, wrap_longitude

ELEMENTS = 30_000
MEDIAN_FLUX, MOST_FLUX = 550.0, 3000.0  # G Mm², which is 1e16 Mx
RADIUS = 1.3  # Mm


class Elements(NamedTuple):
    """Each element's place in 1970, in degrees, its rate of rotation, and its signed flux."""

    latitude: np.ndarray
    longitude: np.ndarray
    rate: np.ndarray
    flux: np.ndarray


@lru_cache(maxsize=2)
def _elements(seed: int) -> Elements:
    rng = np.random.default_rng([seed, 3])
    latitude = np.degrees(np.arcsin(rng.uniform(-1, 1, ELEMENTS)))
    flux = np.minimum(MEDIAN_FLUX * rng.lognormal(0, 0.8, ELEMENTS), MOST_FLUX)
    signs = rng.choice([-1, 1], ELEMENTS)
    return Elements(latitude, rng.uniform(0, 360, ELEMENTS), rotation_rate(latitude), flux * signs)


def network(frame: Frame, day: float, seed: int) -> np.ndarray:
    """Draw the network's line-of-sight field, on a day since 1970."""
    elements = _elements(seed)
    longitude = wrap_longitude(elements.longitude + elements.rate * day)
    near = np.abs(longitude) < 90
    y, x = frame.to_pixel(elements.latitude[near], longitude[near])
    seen = np.isfinite(y)
    y, x, flux = y[seen], x[seen], elements.flux[near][seen]
    # The field is vertical, and a pixel covers more of the Sun towards the limb.
    mu = np.nan_to_num(frame.locate(y, x).mu)
    rows, columns = (np.rint(axis).astype(int).clip(0, frame.shape[0] - 1) for axis in (y, x))
    image = np.zeros(frame.shape, np.float32)
    np.add.at(image, (rows, columns), (flux * mu**2 / frame.pixel_size**2).astype(np.float32))
    return cv2.GaussianBlur(image, (0, 0), RADIUS / frame.pixel_size)
