"""The neutral line of Moon et al. (2016): halfway between strong fields of opposite sign."""

import math

import numpy as np

from heliocube.sun.filters import (
    MAX_REACH,
    box,
    drop_specks,
    grow,
    march_to,
    smooth,
    squared_distance,
)
from heliocube.sun.grid import Image
from heliocube.sun.settings import Distance, Settings


def line(field: Image, settings: Settings, near: np.ndarray) -> np.ndarray:
    """Return the neutral line of a field, wherever it is within ``line_width`` of a mask."""
    # No pixel that near a SMART region is farther than this from the region's own strong field.
    reach = field.pixels(settings.smart_margin) + field.pixels(settings.line_width)
    reach = min(math.ceil(reach + 3 * field.pixels(settings.smart_sigma)), MAX_REACH)
    window = np.s_[:, :]
    if settings.distance == "exact":
        window = box(near, reach + math.ceil(field.pixels(settings.line_width)))
    valid = field.valid[window]
    values = smooth(field.values[window], field.pixels(settings.line_sigma), 3)
    threshold = float(settings.line_threshold.value)
    speck = field.pixels(settings.line_speck) ** 2
    positive = drop_specks((values > threshold) & valid, speck)
    negative = drop_specks((values < -threshold) & valid, speck)
    found = np.zeros_like(field.valid)
    found[window] = halfway(positive, negative, valid, settings.distance, reach)
    return found


def halfway(
    positive: np.ndarray,
    negative: np.ndarray,
    valid: np.ndarray,
    distance: Distance,
    reach: int = MAX_REACH,
) -> np.ndarray:
    """Return the line halfway between two boolean masks.

    There is no line unless both masks have pixels, and none through missing data. By exact
    distances, it ends where the masks are more than `reach` pixels from it.
    """
    found = np.zeros(valid.size, bool)
    if not (positive.any() and negative.any()):
        return found.reshape(valid.shape)
    if distance == "exact":
        far = [squared_distance(mask, reach).ravel() for mask in (positive, negative)]
        known = valid.ravel() & (np.maximum(*far) <= reach**2)
    else:
        far = [march_to(mask).ravel() for mask in (positive, negative)]
        known = valid.ravel()
    side, width = far[0] > far[1], valid.shape[1]
    for step in 1, width:
        first = np.flatnonzero((side[:-step] != side[step:]) & known[:-step] & known[step:])
        if step == 1:
            first = first[first % width != width - 1]
        pair = np.array([first, first + step])
        lengths = [each.take(pair) for each in far]
        if distance == "exact":
            lengths = [np.sqrt(each, dtype=np.float32) for each in lengths]
        # Of two neighbours on opposite sides, the line takes the nearer; both if they tie.
        off = np.abs(lengths[0] - lengths[1])
        found[pair[off <= off[::-1]]] = True
    return found.reshape(valid.shape)


def band(field: Image, settings: Settings, inside: np.ndarray) -> np.ndarray:
    """Return the pixels of a mask that are within ``line_width`` of the neutral line."""
    if not inside.any():
        return inside
    return inside & grow(line(field, settings, inside), field.pixels(settings.line_width))
