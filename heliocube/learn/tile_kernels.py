"""Compiled ranking of centres for a tile of samples, which go through the vector unit together.

Centres are ranked by ``w.w - 2 w.x``, at half the cost of differences. The loops are written out,
as numba takes several times longer to compile array expressions.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

F = np.float32
TILE = 256
# Features in a pass. With four centres at a time, this is what fits in the registers.
LANES = 5
# The axes of a sketch, which `heliocube.learn.bound_kernels` explains.
AXES = 7
# The rows of a tile's state: four ranks in the making, the best two so far, and the winner.
A, B, C, D, BEST, NEXT_BEST, WINNER = range(0, 7 * TILE, TILE)
# A sample's status: its rank serves; it has a gap; its distance, or its winner, needs differences.
SURE, GAP, SHORT, TIED = range(4)

# Helpers get no wrapper for calls from Python, which would only add to the compilation.
may_meet_gaps = register_jitable(fastmath={"contract", "reassoc", "nsz"})
meets_no_gaps = register_jitable(fastmath={"contract", "reassoc", "nsz", "nnan"})
in_order = register_jitable(fastmath={"contract"})

type Lanes = tuple[np.float32, np.float32, np.float32, np.float32, np.float32]
#: Of four centres.
type Numbers = tuple[int, int, int, int]
type Ranks = tuple[np.float32, np.float32, np.float32, np.float32]
type Factors = tuple[Lanes, Lanes, Lanes, Lanes]
#: Of some centres: the best rank, the next best, and the number of the best.
type Podium = tuple[np.float32, np.float32, np.float32]


class Codebook(NamedTuple):
    """The centres, about their mean."""

    middle: np.ndarray
    numbers: np.ndarray
    #: ``-2 w`` as (centre, feature), padded to whole `LANES`.
    factors: np.ndarray
    #: ``w.w``, and its greatest and mean value.
    norms: np.ndarray
    longest: np.float32
    variance: np.float32
    #: As `sketch_centres` sets them.
    sketches: np.ndarray


class Tile(NamedTuple):
    """Room for the work on `TILE` samples. Each array of several rows is flat."""

    x: np.ndarray
    #: ``x.x``
    length: np.ndarray
    #: How far rounding may have moved a rank.
    doubt: np.ndarray
    sketch: np.ndarray
    limit: np.ndarray
    state: np.ndarray
    status: np.ndarray
    #: For each centre, as `_survey` sets them.
    away: np.ndarray
    floor: np.ndarray


@meets_no_gaps
def lesser(a: np.float32, b: np.float32) -> np.float32:
    """Return the lesser, in one vector instruction, which `min` is not."""
    return a if a < b else b


@meets_no_gaps
def greater(a: np.float32, b: np.float32) -> np.float32:
    """Return the greater."""
    return a if a > b else b


@meets_no_gaps
def _zeros(size: int) -> np.ndarray:
    """Return zeros that start on a cache line, so that no vector straddles two."""
    spare = np.zeros(size + 16, F)
    start = -np.int64(spare.ctypes.data) % 64 // 4
    return spare[start : start + size]


@meets_no_gaps
def rank_error(width: int) -> np.float32:
    """Return a bound on the error of a rank, as a share of ``x.x + w.w``."""
    return F(4 * (width + 4) * 2.0**-24)


@meets_no_gaps
def codebook(centres: np.ndarray) -> Codebook:
    """Prepare the centres for ranking."""
    count, width = centres.shape
    padded = -(-width // LANES) * LANES
    numbers, longest, total = np.empty(count, np.int32), F(0), F(0)
    middle, norms = _zeros(width), _zeros(count)
    factors = _zeros(count * padded).reshape(count, padded)
    sketches = _zeros((AXES + 1) * count).reshape(AXES + 1, count)
    for c in range(count):
        for f in range(width):
            middle[f] += centres[c, f] / F(count)
    for c in range(count):
        for f in range(width):
            value = centres[c, f] - middle[f]
            factors[c, f] = F(-2) * value
            norms[c] += value * value
        numbers[c], longest, total = c, greater(longest, norms[c]), total + norms[c]
    return Codebook(middle, numbers, factors, norms, longest, total / F(count), sketches)


@meets_no_gaps
def new_tile(book: Codebook) -> Tile:
    """Make room for a tile."""
    count, padded = book.factors.shape
    x, sketch, state = _zeros(padded * TILE), _zeros((AXES + 1) * TILE), _zeros(WINNER + TILE)
    length, doubt, limit = _zeros(TILE), _zeros(TILE), _zeros(TILE)
    status = np.empty(TILE, np.int32)
    return Tile(x, length, doubt, sketch, limit, state, status, _zeros(count), _zeros(count))


@may_meet_gaps
def load(
    columns: np.ndarray, start: int, middle: np.ndarray, x: np.ndarray, length: np.ndarray
) -> None:
    """Copy a tile about `middle` to `x`, and its ``x.x`` to `length`: NaN for a gap or no row."""
    size = min(TILE, columns.shape[1] - start)
    for i in range(TILE):
        length[i] = F(0) if i < size else F(np.nan)
    for f in range(len(middle)):
        source, target, shift = columns[f, start:], x[f * TILE :], middle[f]
        for i in range(size):
            value = source[i] - shift
            target[i] = value
            length[i] += value * value


@may_meet_gaps
def patch(x: np.ndarray, length: np.ndarray, status: np.ndarray) -> bool:
    """Mark the rows with a gap, and copy a whole row over them. Tell whether there is one."""
    gaps = 0
    for i in range(TILE):
        status[i] = SURE if length[i] < F(np.inf) else GAP
    for i in range(TILE):
        gaps += status[i] == GAP
    if 0 < gaps < TILE:
        donor = 0
        while status[donor] == GAP:
            donor += 1
        for i in range(TILE):
            if status[i] == GAP:
                length[i] = length[donor]
                for row in range(0, len(x), TILE):
                    x[row + i] = x[row + donor]
    return gaps < TILE


@meets_no_gaps
def clear(tile: Tile, book: Codebook) -> None:
    """Forget the last tile's best ranks, and set this one's doubts."""
    state, rounding = tile.state, rank_error(len(book.middle))
    for i in range(TILE):
        state[BEST + i] = state[NEXT_BEST + i] = np.inf
        tile.doubt[i] = rounding * (tile.length[i] + book.longest)


@in_order
def _lanes(values: np.ndarray, start: int, step: int) -> Lanes:
    """Return `LANES` values as a tuple, which stays in registers."""
    at, by = np.uint64(start), np.uint64(step)
    return (
        values[at],
        values[at + by],
        values[at + by + by],
        values[at + by + by + by],
        values[at + by + by + by + by],
    )


@in_order
def _add_products(total: np.float32, a: Lanes, b: Lanes) -> np.float32:
    return total + a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3] + a[4] * b[4]


@meets_no_gaps
def _enter(podium: Podium, rank: np.float32, number: int) -> Podium:
    """Return the podium after one more centre."""
    best, next_best, winner = podium
    winner = F(number) if rank < best else winner
    return lesser(rank, best), lesser(next_best, greater(rank, best)), winner


@in_order
def _factors(factors: np.ndarray, four: Numbers, f: int) -> Factors:
    a, b = _lanes(factors[four[0]], f, 1), _lanes(factors[four[1]], f, 1)
    return a, b, _lanes(factors[four[2]], f, 1), _lanes(factors[four[3]], f, 1)


@in_order
def _advance(ranks: Ranks, sample: Lanes, w: Factors) -> Ranks:
    """Take `LANES` more of a sample's features into four ranks."""
    a, b = _add_products(ranks[0], sample, w[0]), _add_products(ranks[1], sample, w[1])
    return a, b, _add_products(ranks[2], sample, w[2]), _add_products(ranks[3], sample, w[3])


@in_order
def _held(state: np.ndarray, i: int) -> Ranks:
    return state[A + i], state[B + i], state[C + i], state[D + i]


@in_order
def _hold(state: np.ndarray, i: int, ranks: Ranks) -> None:
    state[A + i], state[B + i], state[C + i], state[D + i] = ranks


@in_order
def _begin(
    x: np.ndarray, factors: np.ndarray, four: Numbers, norms: Ranks, state: np.ndarray
) -> None:
    """Take a tile's ranks of four centres through all passes but the last."""
    if factors.shape[1] == LANES:
        for i in range(TILE):
            _hold(state, i, norms)
        return
    w = _factors(factors, four, 0)
    for i in range(TILE):
        _hold(state, i, _advance(norms, _lanes(x, i, TILE), w))
    for f in range(LANES, factors.shape[1] - LANES, LANES):
        rows, w = x[f * TILE :], _factors(factors, four, f)
        for i in range(TILE):
            _hold(state, i, _advance(_held(state, i), _lanes(rows, i, TILE), w))


@in_order
def rank_centres(
    x: np.ndarray,
    factors: np.ndarray,
    norms: np.ndarray,
    tried: np.ndarray,
    barred: np.ndarray,
    state: np.ndarray,
) -> None:
    """Rank the `tried` centres for a tile, four at a time, and update its best two."""
    end, last = len(tried) - 1, factors.shape[1] - LANES
    for first in range(0, len(tried), 4):
        # The last centre fills up its four, and its copies cannot win.
        a, b = tried[first], tried[min(first + 1, end)]
        c, d = tried[min(first + 2, end)], tried[min(first + 3, end)]
        na, nb = norms[a], norms[b] if b != a else F(np.inf)
        nc, nd = norms[c] if c != b else F(np.inf), norms[d] if d != c else F(np.inf)
        _begin(x, factors, (a, b, c, d), (na, nb, nc, nd), state)
        for i in range(len(barred)):
            state[A + i] = F(np.inf) if barred[i] == a else state[A + i]
            state[B + i] = F(np.inf) if barred[i] == b else state[B + i]
            state[C + i] = F(np.inf) if barred[i] == c else state[C + i]
            state[D + i] = F(np.inf) if barred[i] == d else state[D + i]
        # The last pass compares the ranks while they are still in the registers.
        rows, w = x[last * TILE :], _factors(factors, (a, b, c, d), last)
        for i in range(TILE):
            ranks = _advance(_held(state, i), _lanes(rows, i, TILE), w)
            podium = state[BEST + i], state[NEXT_BEST + i], state[WINNER + i]
            podium = _enter(_enter(podium, ranks[0], a), ranks[1], b)
            podium = _enter(_enter(podium, ranks[2], c), ranks[3], d)
            state[BEST + i], state[NEXT_BEST + i], state[WINNER + i] = podium


@meets_no_gaps
def rank_all(tile: Tile, book: Codebook, barred: np.ndarray) -> np.ndarray:
    """Rank every centre, and return them."""
    rank_centres(tile.x, book.factors, book.norms, book.numbers, barred, tile.state)
    return book.numbers
