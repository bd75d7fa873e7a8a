"""Least squares on the simplex, solved exactly by an active set."""

import numpy as np
from numba import njit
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
            _optimum(solvers[slot], targets[row], goal)
            leaving = _step_towards(goal, h[row])
            if leaving >= 0:
                support ^= 1 << leaving
                continue
            entering = _steepest(gram, targets[row], h[row], float(goal[rank]), support)
            if entering < 0:
                break
            support |= 1 << entering


@njit(inline="always")
def _optimum(solver: NDArray, target: NDArray, goal: NDArray) -> None:
    rank = len(target)
    for i in range(rank + 1):
        total = solver[i, rank]
        for j in range(rank):
            total += solver[i, j] * target[j]
        goal[i] = total


@njit(inline="always")
def _step_towards(goal: NDArray, h: NDArray) -> int:
    """Move `h` until it reaches `goal`, or a weight reaches 0. Return that weight, or -1."""
    step, leaving = 1.0, -1
    for i in range(len(h)):
        if goal[i] < 0 and h[i] < step * (h[i] - goal[i]):
            step, leaving = h[i] / (h[i] - goal[i]), i
    for i in range(len(h)):
        h[i] = 0.0 if i == leaving else max(h[i] + step * (goal[i] - h[i]), 0.0)
    return leaving


@njit(inline="always")
def _steepest(
    gram: NDArray, target: NDArray, h: NDArray, multiplier: float, support: np.int64
) -> int:
    """Return the unused element that would lower the error fastest, or -1 if none would."""
    steepest, entering = -1e-11, -1
    for i in range(len(h)):
        if not support >> i & 1:
            slope = multiplier - target[i]
            for j in range(len(h)):
                slope += gram[i, j] * h[j]
            if slope < steepest:
                steepest, entering = slope, i
    return entering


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
