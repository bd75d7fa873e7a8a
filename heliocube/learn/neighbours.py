"""Distances to the k-th nearest neighbour, for many queries against many small samples."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from heliocube.learn.neighbour_kernels import FAR, LEAF, PACKET, squared_distances


class Queries:
    """Points arranged once, to be searched for in any number of samples.

    The search is exact, in single precision, so centre the data first.
    """

    def __init__(self, points: NDArray) -> None:
        order = _tree_order(points, PACKET)[: len(points)]
        self._place = np.argsort(order)
        self._packets = _blocks(points[np.pad(order, (0, -len(order) % PACKET), "edge")], PACKET)

    def squared_distances(self, sample: NDArray, ranks: ArrayLike) -> NDArray[np.float32]:
        """Return (rank, query) squared distances into `sample`; rank 1 is the nearest."""
        padded = np.vstack([sample, np.full(sample.shape[1], np.nan)])
        leaves = _blocks(padded[_tree_order(sample, LEAF)], LEAF)
        found = squared_distances(
            self._packets,
            np.nan_to_num(leaves, nan=FAR),
            _bounds(leaves, np.fmin),
            _bounds(leaves, np.fmax),
            np.array(ranks, np.int64, ndmin=1),
        )
        return found.take(self._place, axis=1)


def _tree_order(points: NDArray, leaf: int) -> NDArray[np.intp]:
    """Order the points as the leaves of a complete k-d tree, padded at the end with index n."""
    n = len(points)
    columns = np.pad(points.T.astype(np.float32), ((0, 0), (0, 1)), constant_values=np.nan)
    order = np.minimum(np.arange(leaf << ((n - 1) // leaf).bit_length()), n)[None]
    while (size := order.shape[1]) > leaf:
        values = columns.take(order, axis=1)
        widest = (np.fmax.reduce(values, axis=2) - np.fmin.reduce(values, axis=2)).argmax(axis=0)
        halves = values[widest, np.arange(len(order))].argpartition(size // 2, axis=1)
        order = np.take_along_axis(order, halves, axis=1).reshape(-1, size // 2)
    return np.sort(order, axis=1).ravel()


def _blocks(points: NDArray, size: int) -> NDArray[np.float32]:
    blocks = points.reshape(-1, size, points.shape[1]).transpose(0, 2, 1)
    return np.ascontiguousarray(blocks, np.float32)


def _bounds(leaves: NDArray[np.float32], extreme: np.ufunc) -> NDArray[np.float32]:
    """Return one corner of every node's box, with the root in row 1."""
    levels = [extreme.reduce(leaves, axis=2)]
    while len(levels[0]) > 1:
        levels.insert(0, extreme(levels[0][::2], levels[0][1::2]))
    return np.nan_to_num(np.vstack([levels[0], *levels]), nan=FAR)
