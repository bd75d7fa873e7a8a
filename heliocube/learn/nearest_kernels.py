"""Compiled search for the nearest of a set of centres. It is exact.

Samples go through the vector unit a tile at a time. Centres are ranked by ``w.w - 2 w.x``, at half
the cost of differences; where rounding could have swapped the best two, differences decide.

On a large, wide map most centres need no rank. They lie close to a few axes, so a sample's
*sketch*, which is its place along those axes and its distance from them, bounds every rank from
below. When the samples of a tile are alike, the centres near them go first, and the winners so far
then rule out the rest.

The loops are written out, as numba takes several times longer to compile array expressions.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from heliocube.compiled import kernel

F = np.float32
TILE = 256
# Features in a pass. With four centres at a time, this is what fits in the registers.
LANES = 5
AXES = 7
# Centres are tried in bands, out to these multiples of a tile's variance from its mean.
BANDS = (0.1, 0.8, np.inf)
# Centres ranked before the bounds are tightened again.
BATCH = 8
# Bounds cost more than they save in a tile whose variance, over that of the centres, is more than
# this for each feature.
SCATTERED = 0.1
# The rows of a tile's state: four ranks in the making, the best two so far, and the winner.
A, B, C, D, BEST, NEXT_BEST, WINNER = range(0, 7 * TILE, TILE)
# A sample's status: its rank serves; it has a gap; its distance, or its winner, needs differences.
SURE, GAP, SHORT, TIED = range(4)
# A squared distance below this share of ``x.x`` has lost too many digits in the rank.
SHORTEST = 0.08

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
    #: As `_sketch_centres` sets them.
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
def _least(a: np.float32, b: np.float32) -> np.float32:
    return a if a < b else b  # One vector instruction, which `min` is not.


@meets_no_gaps
def _most(a: np.float32, b: np.float32) -> np.float32:
    return a if a > b else b


@meets_no_gaps
def _zeros(size: int) -> np.ndarray:
    """Return zeros that start on a cache line, so that no vector straddles two."""
    spare = np.zeros(size + 16, F)
    start = -np.int64(spare.ctypes.data) % 64 // 4
    return spare[start : start + size]


@meets_no_gaps
def _rounding(width: int) -> np.float32:
    """Return a bound on the error of a rank, as a share of ``x.x + w.w``."""
    return F(4 * (width + 4) * 2.0**-24)


@meets_no_gaps
def _codebook(centres: np.ndarray) -> Codebook:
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
        numbers[c], longest, total = c, _most(longest, norms[c]), total + norms[c]
    return Codebook(middle, numbers, factors, norms, longest, total / F(count), sketches)


@meets_no_gaps
def _sketch_centres(book: Codebook, axes: np.ndarray) -> None:
    sketches, width = book.sketches, len(book.middle)
    for c in range(len(book.norms)):
        rest = book.norms[c] * (F(1) + F(2) * _rounding(width))
        for k in range(AXES):
            for f in range(width):
                sketches[k, c] += axes[k, f] * F(-0.5) * book.factors[c, f]
            rest -= sketches[k, c] * sketches[k, c]
        sketches[AXES, c] = np.sqrt(_most(rest, F(0)))


@meets_no_gaps
def _tile(book: Codebook) -> Tile:
    count, padded = book.factors.shape
    x, sketch, state = _zeros(padded * TILE), _zeros((AXES + 1) * TILE), _zeros(WINNER + TILE)
    length, doubt, limit = _zeros(TILE), _zeros(TILE), _zeros(TILE)
    status = np.empty(TILE, np.int32)
    return Tile(x, length, doubt, sketch, limit, state, status, _zeros(count), _zeros(count))


@may_meet_gaps
def _load(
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
def _patch(x: np.ndarray, length: np.ndarray, status: np.ndarray) -> bool:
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
def _sketch(x: np.ndarray, length: np.ndarray, axes: np.ndarray, sketch: np.ndarray) -> None:
    """Set a tile's sketches. `axes` is padded as `x` is."""
    for i in range(AXES * TILE):
        sketch[i] = 0
    for k in range(AXES):
        along = sketch[k * TILE :]
        for f in range(0, axes.shape[1], LANES):
            a, rows = axes[k, f:], x[f * TILE :]
            a0, a1, a2, a3, a4 = a[0], a[1], a[2], a[3], a[4]
            for i in range(TILE):
                some = rows[i] * a0 + rows[i + TILE] * a1 + rows[i + 2 * TILE] * a2
                along[i] += some + rows[i + 3 * TILE] * a3 + rows[i + 4 * TILE] * a4
    generous = F(1) + F(2) * _rounding(axes.shape[1])
    for i in range(TILE):
        rest = length[i] * generous
        for k in range(AXES):
            rest -= sketch[k * TILE + i] * sketch[k * TILE + i]
        sketch[AXES * TILE + i] = np.sqrt(_most(rest, F(0)))


@meets_no_gaps
def _survey(
    sketch: np.ndarray, sketches: np.ndarray, norms: np.ndarray, away: np.ndarray, floor: np.ndarray
) -> np.float32:
    """Set how far `away` each centre is from a tile's mean, and return the tile's variance.

    `floor` gets, from the box around the tile, a bound below each centre's rank plus the square
    of a sample's place along the axes.
    """
    farthest = variance = F(0)
    for i in range(TILE):
        farthest = _most(farthest, sketch[AXES * TILE + i])
    for c in range(len(norms)):
        away[c], floor[c] = 0, norms[c] - F(2) * farthest * sketches[AXES, c]
    for k in range(AXES):
        along, places = sketch[k * TILE :], sketches[k]
        low, high, mean, square = along[0], along[0], F(0), F(0)
        for i in range(TILE):
            low, high = _least(low, along[i]), _most(high, along[i])
            mean, square = mean + along[i], square + along[i] * along[i]
        mean *= F(1 / TILE)
        variance += square * F(1 / TILE) - mean * mean
        for c in range(len(norms)):
            place = places[c]
            outside = place - _least(_most(place, low), high)
            floor[c] += outside * outside - place * place
            away[c] += (place - mean) * (place - mean)
    return _most(variance, F(0))


@meets_no_gaps
def _could_win(
    sketch: np.ndarray, limit: np.ndarray, sketches: np.ndarray, norms: np.ndarray, c: np.uint32
) -> bool:
    """Tell whether the bound below a centre's rank is within `limit` for any sample of a tile."""
    chances, half = np.int32(0), F(0.5) * norms[c]
    for i in range(TILE):
        product = limit[i]
        for k in range(AXES + 1):
            product += sketch[k * TILE + i] * sketches[k, c]
        chances = np.int32(chances | np.int32(product >= half))
    return bool(chances)


@meets_no_gaps
def _limits(tile: Tile) -> np.float32:
    """Set half the rank that a centre must reach, for each sample. Return the greatest `floor`."""
    state, doubt, limit, length = tile.state, tile.doubt, tile.limit, tile.length
    off_axes, ceiling = tile.sketch[AXES * TILE :], F(-1e38)
    for i in range(TILE):
        limit[i] = F(0.5) * state[BEST + i] + F(3) * doubt[i]
    for i in range(TILE):
        ceiling = _most(ceiling, F(2) * limit[i] + length[i] - off_axes[i] * off_axes[i])
    return ceiling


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
    return _least(rank, best), _least(next_best, _most(rank, best)), winner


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
def _rank(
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
def _rank_band(
    tile: Tile,
    book: Codebook,
    band: tuple[np.float32, np.float32],
    barred: np.ndarray,
    tried: np.ndarray,
    count: int,
) -> int:
    """Rank those of a band's centres that could win, adding to the `count` that were `tried`."""
    sketch, limit, away, floor = tile.sketch, tile.limit, tile.away, tile.floor
    sketches, norms, c = book.sketches, book.norms, np.uint32(0)
    while c < len(norms):
        ceiling, ranked = _limits(tile), count
        while c < len(norms) and count - ranked < BATCH:
            in_reach = (band[0] < away[c]) & (away[c] <= band[1]) & (floor[c] <= ceiling)
            if in_reach and _could_win(sketch, limit, sketches, norms, c):
                tried[count] = c
                count += 1
            c = np.uint32(c + 1)
        _rank(tile.x, book.factors, norms, tried[ranked:count], barred, tile.state)
    return count


@meets_no_gaps
def _clear(tile: Tile, book: Codebook) -> None:
    state, rounding = tile.state, _rounding(len(book.middle))
    for i in range(TILE):
        state[BEST + i] = state[NEXT_BEST + i] = np.inf
        tile.doubt[i] = rounding * (tile.length[i] + book.longest)


@meets_no_gaps
def _rank_all(tile: Tile, book: Codebook, barred: np.ndarray) -> np.ndarray:
    _rank(tile.x, book.factors, book.norms, book.numbers, barred, tile.state)
    return book.numbers


@meets_no_gaps
def _rank_some(
    tile: Tile, book: Codebook, axes: np.ndarray, barred: np.ndarray, tried: np.ndarray
) -> np.ndarray:
    """Rank the centres that the bounds do not rule out, and return them."""
    _sketch(tile.x, tile.length, axes, tile.sketch)
    variance = _survey(tile.sketch, book.sketches, book.norms, tile.away, tile.floor)
    if variance > SCATTERED * book.variance * book.factors.shape[1]:
        return _rank_all(tile, book, barred)
    closest = F(np.inf)
    for away in tile.away:
        closest = _least(closest, away)
    inner, count = F(-1), 0
    for band in BANDS:
        outer = F(closest + band * (variance + 1e-30))
        count = _rank_band(tile, book, (inner, outer), barred, tried, count)
        inner = outer
    return tried[:count]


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
    book = _codebook(centres)
    if axes is not None:
        _sketch_centres(book, axes)
    tile = _tile(book)
    listed, shortlist = np.empty(TILE, np.uint32), np.empty(len(centres), np.int32)
    nearest, squared, status = np.empty(count, np.int32), np.empty(count, F), tile.status
    for start in range(0, count, TILE):
        stop, tried = min(start + TILE, count), shortlist
        found, distances, skip = nearest[start:stop], squared[start:stop], barred[start:stop]
        _load(columns, start, book.middle, tile.x, tile.length)
        if _patch(tile.x, tile.length, status):
            _clear(tile, book)
            if axes is None:
                tried = _rank_all(tile, book, skip)
            else:
                tried = _rank_some(tile, book, axes, skip, shortlist)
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
