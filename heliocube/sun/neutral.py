"""The neutral line of Moon et al. (2016): halfway between strong fields of opposite sign."""

import numpy as np

from heliocube.sun.filters import distance_to, grow, march_to

DISTANCES = {"exact": distance_to, "fast_marching": march_to}


def band(
    positive: np.ndarray, negative: np.ndarray, valid: np.ndarray, width: float, distance: str
) -> np.ndarray:
    """Return the pixels within `width` of the line halfway between two boolean masks.

    There is no line unless both masks have pixels, and none through missing data.
    """
    if not (positive.any() and negative.any()):
        return np.zeros_like(valid)
    difference = DISTANCES[distance](positive) - DISTANCES[distance](negative)
    side, size = difference > 0, np.abs(difference)
    line = np.zeros_like(valid)
    for first, second in (np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:]):
        crossing = (side[first] != side[second]) & valid[first] & valid[second]
        # Of two neighbours on opposite sides, the line takes the nearer; both if they tie.
        line[first] |= crossing & (size[first] <= size[second])
        line[second] |= crossing & (size[second] <= size[first])
    return grow(line, width)
