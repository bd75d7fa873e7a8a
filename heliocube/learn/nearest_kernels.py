"""Compiled search for the nearest of a set of centres. It is exact.

Centres are ranked a tile of samples at a time; where rounding could have swapped the best two,
differences decide.
"""

import numpy as np

from heliocube.compiled import kernel
from heliocube.learn.bound_kernels import rank_some, sketch_centres
from heliocube.learn.tile_kernels import (
    BEST,
    GAP,
    NEXT_BEST,
    SHORT,
    SURE,
    TIED,
    TILE,
    WINNER,
    F,
    Tile,
    clear,
    codebook,
    in_order,
    load,
    meets_no_gaps,
    new_tile,
    patch,
    rank_all,
)

# A squared distance below this share of ``x.x`` has lost too many digits in the rank.
SHORTEST = 0.08


@in_order
def _squared(columns: np.ndarray, row: np.uint64, centres: np.ndarray, c: np.uint32) -> np.float32:
    total = F(0)
    for f in range(len(columns)):
        gap = columns[f, row] - centres[c, f]
        total += gap * gap
    return total


@in_order
def _settle(
    columns: np.ndarray, row: np.uint64, centres: np.ndarray, rivals: np.ndarray, barred: int
) -> int:
    """Return the nearest of the `rivals` by differences; in a tie, the first."""
    least, found = F(np.inf), len(centres)
    for c in rivals:
        total = _squared(columns, row, centres, np.uint32(c))
        if c != barred and (total < least or (total == least and c < found)):
            least, found = total, c
    return found


@meets_no_gaps
def _read_off(tile: Tile, found: np.ndarray, squared: np.ndarray) -> None:
    """Give each sample its winner and squared distance by rank, and mark those to settle."""
    state, length, doubt, status = tile.state, tile.length, tile.doubt, tile.status
    for i in range(len(found)):
        found[i], squared[i] = np.int32(state[WINNER + i]), state[BEST + i] + length[i]
    for i in range(len(found)):
        mark = SHORT if squared[i] < F(SHORTEST) * length[i] else SURE
        mark = TIED if state[NEXT_BEST + i] - state[BEST + i] <= doubt[i] else mark
        status[i] = GAP if status[i] == GAP else mark


@in_order
def _unsure(status: np.ndarray, size: int, listed: np.ndarray) -> np.ndarray:
    """Return the samples whose rank does not serve, with no branch to mispredict."""
    count = np.uint64(0)
    for i in range(size):
        listed[count] = i
        count += np.uint64(status[i] != SURE)
    return listed[:count]


@kernel()
def search(
    columns: np.ndarray, centres: np.ndarray, axes: np.ndarray | None, barred: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each sample's nearest centre and its squared distance; -1 and NaN with a gap.

    `columns` is (feature, sample). `axes` has `AXES` rows that are orthonormal or zero, padded to
    whole `LANES`. With None every centre is ranked, and the bounds are not even compiled. `barred`
    is empty, or gives each sample a centre to pass over.
    """
    count = columns.shape[1]
    book = codebook(centres)
    if axes is not None:
        sketch_centres(book, axes)
    tile = new_tile(book)
    listed, shortlist = np.empty(TILE, np.uint32), np.empty(len(centres), np.int32)
    nearest, squared, status = np.empty(count, np.int32), np.empty(count, F), tile.status
    for start in range(0, count, TILE):
        stop, tried = min(start + TILE, count), shortlist
        found, distances, skip = nearest[start:stop], squared[start:stop], barred[start:stop]
        load(columns, start, book.middle, tile.x, tile.length)
        if patch(tile.x, tile.length, status):
            clear(tile, book)
            if axes is None:
                tried = rank_all(tile, book, skip)
            else:
                tried = rank_some(tile, book, axes, skip, shortlist)
            _read_off(tile, found, distances)
        for i in _unsure(status, stop - start, listed):
            if status[i] == GAP:
                found[i], distances[i] = -1, np.nan
                continue
            row = np.uint64(start + i)
            if status[i] == TIED:
                found[i] = _settle(columns, row, centres, tried, skip[i] if len(skip) else -1)
            distances[i] = _squared(columns, row, centres, np.uint32(found[i]))
    return nearest, squared


@kernel()
def totals(
    columns: np.ndarray, labels: np.ndarray, distances: np.ndarray, n_labels: int
) -> np.ndarray:
    """Return each label's sum of every feature, then its count, then its summed distance.

    A label has two rows, for the even and the odd samples. Neighbours often share a label, and
    would otherwise wait for each other's sums.
    """
    width, last = len(columns), len(columns) - 1
    # The first two rows take the gaps, and the spare columns what runs past the last feature.
    sums = np.zeros((2 * (n_labels + 1), width + 3))
    rows = np.empty(len(labels), np.uint32)
    for i in range(len(labels)):
        rows[i] = 2 * (labels[i] + 1) + (i & 1)
    # Four at a time: more long columns than that would evict each other from the cache.
    for f in range(0, width, 4):
        a, b = columns[f], columns[min(f + 1, last)]
        c, d = columns[min(f + 2, last)], columns[min(f + 3, last)]
        for i in range(len(labels)):
            row, at = rows[i], np.uint64(f)
            sums[row, at] += a[i]
            sums[row, at + np.uint64(1)] += b[i]
            sums[row, at + np.uint64(2)] += c[i]
            sums[row, at + np.uint64(3)] += d[i]
    for label in range(len(sums)):
        sums[label, width] = sums[label, width + 1] = 0
    for i in range(len(labels)):
        row = rows[i]
        sums[row, width] += 1
        sums[row, width + 1] += distances[i]
    return sums[2:, : width + 2]
