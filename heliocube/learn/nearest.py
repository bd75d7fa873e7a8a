"""The nearest-centre search that maps and k-means share."""

import numpy as np

from heliocube.learn.moments import Moments
from heliocube.learn.pca import principal_axes
from heliocube.learn.rows import even_ranks

# With up to this many features SciPy's k-d tree serves, and nothing need be compiled.
FEW_FEATURES = 3
# Ruling centres out costs as much as ranking them all on this many features, and this many more
# products for each row.
BOUND_FEATURES, BOUND_PRODUCTS = 5, 6000
CENTRES_FOR_AXES = 64
# Cells along each axis. Their number fits 16 bits, which NumPy sorts in linear time.
GRID = (12, 10, 256)


def _single(array: np.ndarray) -> np.ndarray:
    # One layout and type, so that each kernel compiles once.
    return np.require(array, np.float32, ["C", "W"])


def worth_bounding(centres: np.ndarray) -> bool:
    """Tell whether a search gains by ruling centres out, and so by having alike rows together."""
    count, width = centres.shape
    return bool(count > CENTRES_FOR_AXES and count * (width - BOUND_FEATURES) > BOUND_PRODUCTS)


def _by_tree(block: np.ndarray, centres: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    from scipy.spatial import KDTree

    whole = np.isfinite(block).all(axis=1)
    found, distance = np.full(len(block), -1, np.int32), np.full(len(block), np.nan, np.float32)
    distances, indices = KDTree(centres).query(block[whole], [rank])
    found[whole], distance[whole] = indices[:, 0], distances[:, 0]
    return found, distance


def _bounding_axes(centres: np.ndarray) -> np.ndarray:
    """Return the centres' widest axes. Any would give the right answer; these give it soonest."""
    from heliocube.learn.tile_kernels import AXES, LANES

    count, width = centres.shape
    some = centres[even_ranks(count, CENTRES_FOR_AXES)].astype(float)
    widest = np.linalg.svd(some - some.mean(axis=0), full_matrices=False)[2][:AXES]
    return _single(np.pad(widest, ((0, AXES - len(widest)), (0, -width % LANES))))


def _by_kernel(
    block: np.ndarray, centres: np.ndarray, barred: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    from heliocube.learn.nearest_kernels import search

    axes = _bounding_axes(centres) if worth_bounding(centres) else None
    found, squared = search(_single(block.T), _single(centres), axes, barred)
    return found, np.sqrt(squared, out=squared)


def nearest(block: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's nearest centre and its distance; -1 and NaN for a row with a gap."""
    if block.shape[1] <= FEW_FEATURES:
        return _by_tree(block, centres, 1)
    return _by_kernel(block, centres, np.empty(0, np.int32))


def nearest_two(block: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's nearest and second nearest centre; -1 for a row with a gap."""
    winner, _ = nearest(block, centres)
    if block.shape[1] <= FEW_FEATURES:
        return winner, _by_tree(block, centres, 2)[0]
    return winner, _by_kernel(block, centres, winner)[0]


def cell_totals(block: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return, for the rows nearest each centre, their sums, then count, then summed distance."""
    winner, distance = nearest(block, centres)
    if block.shape[1] <= FEW_FEATURES:
        summed = (*block.T, None, distance)
        return np.column_stack([np.bincount(winner + 1, c, len(centres) + 1)[1:] for c in summed])
    from heliocube.learn.nearest_kernels import totals

    sums = totals(_single(block.T), winner, distance, len(centres))
    return np.asarray(sums[::2] + sums[1::2])


def alike_together(block: np.ndarray, stats: Moments) -> np.ndarray:
    """Reorder rows so that neighbours are alike, which lets a search rule out most centres.

    They are sorted into a grid that reaches two deviations along the data's three widest axes.
    """
    variances, axes = principal_axes(stats.covariance)
    axes = axes[:3] / np.sqrt(variances[:3, None] + 1e-30)
    with np.errstate(invalid="ignore", over="ignore"):  # Rows with gaps may go anywhere.
        deviations = _single(axes) @ block.T - _single(axes @ stats.mean)[:, None]
    key = np.zeros(len(block), np.uint16)
    for along, cells in zip(deviations, GRID, strict=True):
        cell = np.fmin(np.fmax((along + 2) * (cells / 4), 0), cells - 1)
        key = key * cells + cell.astype(np.uint16)
    return block.T.take(np.argsort(key, kind="stable"), axis=1).T
