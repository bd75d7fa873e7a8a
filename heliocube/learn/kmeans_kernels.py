"""Compiled k-means on samples that fit in memory."""

import numpy as np

from heliocube.compiled import kernel
from heliocube.learn.nearest_kernels import search


@kernel()
def seed(columns: np.ndarray, weights: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Choose centres by k-means++, from one uniform draw for each."""
    width, count = columns.shape
    centres = np.empty((len(draws), width), np.float32)
    closest = np.full(count, np.inf, np.float32)
    squared = np.empty(count, np.float32)
    odds = weights.copy()
    for centre, draw in enumerate(draws):
        remaining, chosen = draw * odds.sum(), 0
        while chosen < count - 1 and remaining >= odds[chosen]:
            remaining -= odds[chosen]
            chosen += 1
        squared[:] = 0
        for f in range(width):
            value = centres[centre, f] = columns[f, chosen]
            for i in range(count):
                squared[i] += (columns[f, i] - value) * (columns[f, i] - value)
        for i in range(count):
            closest[i] = min(closest[i], squared[i])
            odds[i] = weights[i] * closest[i]
    return centres


@kernel()
def lloyd(
    columns: np.ndarray, weights: np.ndarray, centres: np.ndarray, iterations: int, tolerance: float
) -> float:
    """Move `centres` in place until the inertia settles, and return it."""
    width, count = columns.shape
    previous = inertia = np.inf
    for _ in range(iterations):
        labels, squared = search(columns, centres, None, np.empty(0, np.int32))
        sums, inertia = np.zeros((len(centres), width + 1)), 0.0
        for i in range(count):
            row, weight = sums[labels[i]], weights[i]
            for f in range(width):
                row[f] += weight * columns[f, i]
            row[width] += weight
            inertia += weight * squared[i]
        for centre, row in enumerate(sums):
            if row[width] > 0:
                for f in range(width):
                    centres[centre, f] = row[f] / row[width]
        if previous - inertia <= tolerance * inertia:
            break
        previous = inertia
    return inertia
