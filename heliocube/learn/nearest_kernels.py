"""Compiled search for the nearest of a set of centres."""

import numpy as np
from numba import njit

F = np.float32
TILE = 128
LANES = 5
# Not "fast", which would let the compiler assume that there is no NaN.
EXACT_ENOUGH = {"contract", "reassoc", "nsz"}


@njit(inline="always")
def _least(a: np.float32, b: np.float32) -> np.float32:
    return a if a < b else b  # One vector instruction, which `min` is not.


@njit(inline="always")
def _most(a: np.float32, b: np.float32) -> np.float32:
    return a if a > b else b


@njit
def _aligned(size: int) -> np.ndarray:
    """Return zeros that start on a cache line, so that no 64-byte vector straddles two."""
    spare = np.zeros(size + 16, F)
    start = -np.int64(spare.ctypes.data) % 64 // 4
    return spare[start : start + size]


@njit(inline="always")
def _squared(columns: np.ndarray, row: int, centres: np.ndarray, centre: int) -> np.float32:
    total = F(0)
    for f in range(len(columns)):
        gap = columns[f, np.uint64(row)] - centres[np.uint64(centre), f]
        total += gap * gap
    return total


@njit(cache=True, nogil=True, fastmath=EXACT_ENOUGH)
def search(
    columns: np.ndarray, centres: np.ndarray, barred: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each sample's nearest centre and its squared distance; -1 and NaN with a gap.

    `columns` is (feature, sample). `barred` is empty, or gives each sample a centre to pass over.

    Samples go through the vector unit a tile at a time, against two centres and five features a
    pass, which is what fits in the registers. Centres are ranked by ``w.w - 2 w.x``, at half the
    cost of differences; where rounding could have swapped the best two, differences decide.
    """
    width, count = columns.shape
    padded, n_centres = -(-width // LANES) * LANES, len(centres)
    middle = centres.sum(axis=0) / F(n_centres)
    w = np.zeros((n_centres + n_centres % 2, padded), F)
    w[:n_centres, :width] = F(-2) * (centres - middle)
    norms = (w * w).sum(axis=1) / F(4)
    longest, rounding = norms.max(), F(4 * (width + 4) * 2.0**-24)
    norms[n_centres:] = np.inf
    nearest, squared = np.empty(count, np.int32), np.empty(count, F)
    x, length, p, q = _aligned(padded * TILE), _aligned(TILE), _aligned(TILE), _aligned(TILE)
    best, next_best, winner = _aligned(TILE), _aligned(TILE), _aligned(TILE).view(np.int32)
    for start in range(0, count, TILE):
        size = min(TILE, count - start)
        length[:], best[:], next_best[:], winner[:] = 0, np.inf, np.inf, -1
        for f in range(width):
            source, target, shift = columns[f, start : start + size], x[f * TILE :], middle[f]
            for i in range(size):
                target[i] = source[i] - shift
                length[i] += target[i] * target[i]
        for c in range(0, len(w), 2):
            d = c + 1
            for f in range(0, padded, LANES):
                a0, a1, a2, a3, a4 = w[c, f], w[c, f + 1], w[c, f + 2], w[c, f + 3], w[c, f + 4]
                b0, b1, b2, b3, b4 = w[d, f], w[d, f + 1], w[d, f + 2], w[d, f + 3], w[d, f + 4]
                rows = x[f * TILE :]
                for i in range(TILE):
                    x0, x1, x2 = rows[i], rows[i + TILE], rows[i + 2 * TILE]
                    x3, x4 = rows[i + 3 * TILE], rows[i + 4 * TILE]
                    p[i] = p[i] + x0 * a0 + x1 * a1 + x2 * a2 + x3 * a3 + x4 * a4
                    q[i] = q[i] + x0 * b0 + x1 * b1 + x2 * b2 + x3 * b3 + x4 * b4
            if len(barred):
                skip = barred[start:]
                for i in range(size):
                    p[i] = F(np.inf) if skip[i] == np.int32(c) else p[i]
                    q[i] = F(np.inf) if skip[i] == np.int32(d) else q[i]
            norm_c, norm_d = norms[c], norms[d]
            for i in range(TILE):
                u, v, old = p[i] + norm_c, q[i] + norm_d, best[i]
                low, high, index = _least(u, v), _most(u, v), np.int32(d if v < u else c)
                next_best[i] = _least(_least(high, next_best[i]), _most(low, old))
                winner[i] = index if low < old else winner[i]
                best[i] = _least(low, old)
                p[i] = q[i] = 0
        for i in range(size):
            row, found = start + i, winner[i]
            if not length[i] < np.inf:
                nearest[row], squared[row] = -1, np.nan
                continue
            if next_best[i] - best[i] <= rounding * (length[i] + longest):
                least = F(np.inf)
                for c in range(n_centres):
                    value = _squared(columns, row, centres, c)
                    if value < least and not (len(barred) and barred[row] == c):
                        least, found = value, np.int32(c)
            nearest[row], squared[row] = found, _squared(columns, row, centres, found)
    return nearest, squared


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
