"""The nearest-centre search that maps and k-means share."""

import numpy as np

from heliocube.learn import nearest_kernels as kernels


def _single(array: np.ndarray) -> np.ndarray:
    # One layout and type, so that each kernel compiles once.
    return np.require(array, np.float32, ["C", "W"])


def nearest(block: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's nearest centre and its distance; -1 and NaN for a row with a gap."""
    winner, squared = kernels.search(_single(block.T), _single(centres), np.empty(0, np.int32))
    return winner, np.sqrt(squared, out=squared)


def nearest_two(block: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's nearest and second nearest centre; -1 for a row with a gap."""
    winner, _ = nearest(block, centres)
    return winner, kernels.search(_single(block.T), _single(centres), winner)[0]


def cell_totals(block: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return, for the rows nearest each centre, their sums, then count, then summed distance."""
    winner, distance = nearest(block, centres)
    sums = kernels.totals(_single(block.T), winner, len(centres))
    distances = np.bincount(winner + 1, distance, len(centres) + 1)[1:]
    return np.column_stack([sums, distances])
