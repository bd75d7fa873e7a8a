"""Compiled bounds that spare most centres of a large, wide map their rank.

The centres lie close to a few axes, so a sample's *sketch*, which is its place along those axes and
its distance from them, bounds every rank from below. When the samples of a tile are alike, the
centres near them go first, and the winners so far then rule out the rest.
"""

import numpy as np

from heliocube.learn.tile_kernels import (
    AXES,
    BEST,
    LANES,
    TILE,
    Codebook,
    F,
    Tile,
    greater,
    lesser,
    meets_no_gaps,
    rank_all,
    rank_centres,
    rank_error,
)

# Centres are tried in bands, out to these multiples of a tile's variance from its mean.
BANDS = (0.1, 0.8, np.inf)
# Centres ranked before the bounds are tightened again.
BATCH = 8
# Bounds cost more than they save in a tile whose variance, over that of the centres, is more than
# this for each feature.
SCATTERED = 0.1


@meets_no_gaps
def sketch_centres(book: Codebook, axes: np.ndarray) -> None:
    """Set the centres' sketches."""
    sketches, width = book.sketches, len(book.middle)
    for c in range(len(book.norms)):
        rest = book.norms[c] * (F(1) + F(2) * rank_error(width))
        for k in range(AXES):
            for f in range(width):
                sketches[k, c] += axes[k, f] * F(-0.5) * book.factors[c, f]
            rest -= sketches[k, c] * sketches[k, c]
        sketches[AXES, c] = np.sqrt(greater(rest, F(0)))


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
    generous = F(1) + F(2) * rank_error(axes.shape[1])
    for i in range(TILE):
        rest = length[i] * generous
        for k in range(AXES):
            rest -= sketch[k * TILE + i] * sketch[k * TILE + i]
        sketch[AXES * TILE + i] = np.sqrt(greater(rest, F(0)))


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
        farthest = greater(farthest, sketch[AXES * TILE + i])
    for c in range(len(norms)):
        away[c], floor[c] = 0, norms[c] - F(2) * farthest * sketches[AXES, c]
    for k in range(AXES):
        along, places = sketch[k * TILE :], sketches[k]
        low, high, mean, square = along[0], along[0], F(0), F(0)
        for i in range(TILE):
            low, high = lesser(low, along[i]), greater(high, along[i])
            mean, square = mean + along[i], square + along[i] * along[i]
        mean *= F(1 / TILE)
        variance += square * F(1 / TILE) - mean * mean
        for c in range(len(norms)):
            place = places[c]
            outside = place - lesser(greater(place, low), high)
            floor[c] += outside * outside - place * place
            away[c] += (place - mean) * (place - mean)
    return greater(variance, F(0))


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
        ceiling = greater(ceiling, F(2) * limit[i] + length[i] - off_axes[i] * off_axes[i])
    return ceiling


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
        rank_centres(tile.x, book.factors, norms, tried[ranked:count], barred, tile.state)
    return count


@meets_no_gaps
def rank_some(
    tile: Tile, book: Codebook, axes: np.ndarray, barred: np.ndarray, tried: np.ndarray
) -> np.ndarray:
    """Rank the centres that the bounds do not rule out, and return them."""
    _sketch(tile.x, tile.length, axes, tile.sketch)
    variance = _survey(tile.sketch, book.sketches, book.norms, tile.away, tile.floor)
    if variance > SCATTERED * book.variance * book.factors.shape[1]:
        return rank_all(tile, book, barred)
    closest = F(np.inf)
    for away in tile.away:
        closest = lesser(closest, away)
    inner, count = F(-1), 0
    for band in BANDS:
        outer = F(closest + band * (variance + 1e-30))
        count = _rank_band(tile, book, (inner, outer), barred, tried, count)
        inner = outer
    return tried[:count]
