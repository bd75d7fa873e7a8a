"""Compiled search for the nearest of a set of centres."""

import numpy as np
from numba import njit

TILE = 128
LANES = 5
# Not "fast", which would let the compiler assume that there is no NaN.
EXACT_ENOUGH = {"contract", "reassoc", "nsz"}


@njit(cache=True, nogil=True, fastmath=EXACT_ENOUGH)
def search(
    columns: np.ndarray, centres: np.ndarray, runner_up: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each sample's nearest centre, its squared distance, and the second nearest.

    `columns` is (feature, sample). A sample with a gap gets centre -1 and an infinite distance.
    Samples go through the vector unit a tile at a time, against two centres and five features a
    pass, which is what fits in the registers. Differences are formed directly, as the dot-product
    form loses the winner among close centres.
    """
    width, count = columns.shape
    padded = -(-width // LANES) * LANES
    n_centres = len(centres)
    w = np.zeros((n_centres + n_centres % 2, padded), np.float32)
    w[:n_centres, :width] = centres
    w[n_centres:] = np.inf
    first = np.empty(count, np.int32)
    second = np.empty(count if runner_up else 0, np.int32)
    squared = np.empty(count, np.float32)
    x = np.zeros(padded * TILE, np.float32)
    p, q = np.zeros(TILE, np.float32), np.zeros(TILE, np.float32)
    best, next_best = np.empty(TILE, np.float32), np.empty(TILE, np.float32)
    winner, next_winner = np.empty(TILE, np.int32), np.empty(TILE, np.int32)
    for start in range(0, count, TILE):
        size = min(TILE, count - start)
        for f in range(width):
            source, target = columns[f, start : start + size], x[f * TILE :]
            for i in range(size):
                target[i] = source[i]
        best[:], next_best[:], winner[:], next_winner[:] = np.inf, np.inf, -1, -1
        for c in range(0, len(w), 2):
            for f in range(0, padded, LANES):
                a0, a1, a2, a3, a4 = w[c, f], w[c, f + 1], w[c, f + 2], w[c, f + 3], w[c, f + 4]
                d = c + 1
                b0, b1, b2, b3, b4 = w[d, f], w[d, f + 1], w[d, f + 2], w[d, f + 3], w[d, f + 4]
                rows = x[f * TILE :]
                for i in range(TILE):
                    x0, x1, x2 = rows[i], rows[i + TILE], rows[i + 2 * TILE]
                    x3, x4 = rows[i + 3 * TILE], rows[i + 4 * TILE]
                    u0, u1, u2, u3, u4 = x0 - a0, x1 - a1, x2 - a2, x3 - a3, x4 - a4
                    v0, v1, v2, v3, v4 = x0 - b0, x1 - b1, x2 - b2, x3 - b3, x4 - b4
                    p[i] = p[i] + u0 * u0 + u1 * u1 + u2 * u2 + u3 * u3 + u4 * u4
                    q[i] = q[i] + v0 * v0 + v1 * v1 + v2 * v2 + v3 * v3 + v4 * v4
            if runner_up:
                _keep_two(p, np.int32(c), best, winner, next_best, next_winner)
                _keep_two(q, np.int32(c + 1), best, winner, next_best, next_winner)
                continue
            for i in range(TILE):
                low, index = best[i], winner[i]
                index = np.int32(c) if p[i] < low else index
                low = p[i] if p[i] < low else low
                winner[i] = np.int32(c + 1) if q[i] < low else index
                best[i] = q[i] if q[i] < low else low
                p[i] = q[i] = 0
        for i in range(size):
            first[start + i], squared[start + i] = winner[i], best[i]
        if runner_up:
            for i in range(size):
                second[start + i] = next_winner[i]
    return first, squared, second


@njit(cache=True, nogil=True)
def _keep_two(
    squared: np.ndarray,
    centre: int,
    best: np.ndarray,
    winner: np.ndarray,
    next_best: np.ndarray,
    next_winner: np.ndarray,
) -> None:
    for i in range(TILE):
        value, low, index, high, other = (
            squared[i],
            best[i],
            winner[i],
            next_best[i],
            next_winner[i],
        )
        other = centre if value < high else other
        high = value if value < high else high
        next_winner[i] = index if value < low else other
        next_best[i] = low if value < low else high
        winner[i] = centre if value < low else index
        best[i] = value if value < low else low
        squared[i] = 0


@njit(cache=True, nogil=True)
def totals(columns: np.ndarray, labels: np.ndarray, n_labels: int) -> np.ndarray:
    """Return each label's sum of every feature and, in the last column, its count."""
    width = len(columns)
    sums = np.zeros((n_labels, width + 1))
    for i, label in enumerate(labels):
        if label >= 0:
            row = sums[label]
            for f in range(width):
                row[f] += columns[f, i]
            row[width] += 1
    return sums
