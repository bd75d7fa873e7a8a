"""Least squares on the simplex, solved exactly by an active set."""

import numpy as np
from numpy.typing import NDArray

from heliocube.compiled import kernel

MAX_RANK = 62  # a support is the bits of one integer
_SLOTS = 509  # solved supports kept; a prime, so that they spread


@kernel(fastmath=True)
def solve_on_simplex(gram: NDArray[np.float64], targets: NDArray, h: NDArray) -> None:
    """Minimise ``h @ gram @ h / 2 - target @ h`` for each row, with h >= 0 and summing to 1.

    `gram` is positive definite. `h` holds a feasible start, and is overwritten.
    """
    n, rank = h.shape
    # Few supports occur, so each is inverted once and not once a row.
    known = np.zeros(_SLOTS, np.int64)
    solvers = np.empty((_SLOTS, rank + 1, rank + 1))
    goal = np.empty(rank + 1)  # the optimum on the support, then its Lagrange multiplier
    for row in range(n):
        support = np.int64(0)  # With a literal, `_invert` would be compiled twice.
        for i in range(rank):
            support |= int(h[row, i] > 0) << i
        for _ in range(10 * rank):
            slot = np.uint64(support) % np.uint64(_SLOTS)
            if known[slot] != support:
                known[slot] = support
                _invert(gram, support, solvers[slot])
            for i in range(rank + 1):
                total = solvers[slot, i, rank]
                for j in range(rank):
                    total += solvers[slot, i, j] * targets[row, j]
                goal[i] = total

            step, leaving = 1.0, -1
            for i in range(rank):
                if goal[i] < 0 and h[row, i] < step * (h[row, i] - goal[i]):
                    step, leaving = h[row, i] / (h[row, i] - goal[i]), i
            for i in range(rank):
                h[row, i] = max(h[row, i] + step * (goal[i] - h[row, i]), 0.0)
            if leaving >= 0:
                h[row, leaving] = 0
                support ^= 1 << leaving
                continue

            steepest, entering = -1e-11, -1
            for i in range(rank):
                if not support >> i & 1:
                    slope = goal[rank] - targets[row, i]
                    for j in range(rank):
                        slope += gram[i, j] * h[row, j]
                    if slope < steepest:
                        steepest, entering = slope, i
            if entering < 0:
                break
            support |= 1 << entering


@kernel()
def _invert(gram: NDArray[np.float64], support: np.int64, out: NDArray[np.float64]) -> None:
    """Invert ``[[gram, 1], [1, 0]]`` on the support by Gauss-Jordan sweeps; the rest is 0."""
    rank = len(gram)
    used = support | 1 << rank
    for i in range(rank + 1):
        for j in range(rank + 1):
            entry = gram[i, j] if max(i, j) < rank else 1.0 * (i != j)
            out[i, j] = entry * (used >> i & used >> j & 1)
    for p in range(rank + 1):
        if used >> p & 1:
            pivot, out[p, p] = out[p, p], 1.0
            for j in range(rank + 1):
                out[p, j] /= pivot
            for i in range(rank + 1):
                if i != p:
                    factor, out[i, p] = out[i, p], 0.0
                    for j in range(rank + 1):
                        out[i, j] -= factor * out[p, j]
