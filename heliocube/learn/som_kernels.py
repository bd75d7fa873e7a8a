"""The compiled step of the online and the dynamic map."""

import numpy as np

from heliocube.compiled import kernel

F = np.float32


@kernel(fastmath=True, inline="always")
def _decay(x: np.float32) -> np.float32:
    """Return exp(-x) to 1e-5 for x >= 0. Unlike the C library's, this one vectorises."""
    y = F(-1 / 64) * min(x, F(30))
    e = F(1 / 24) + y * (F(1 / 120) + y * (F(1 / 720) + y * F(1 / 5040)))
    e = F(1) + y * (F(1) + y * (F(1 / 2) + y * (F(1 / 6) + y * e)))
    for _ in range(6):
        e *= e
    return e


@kernel(inline="always")
def _extremes(bits: np.ndarray, count: int) -> tuple[int, np.int32, np.int32]:
    """Return where the least of the first `count` values is, that value, and the greatest."""
    low, high = bits[0], bits[0]
    for node in range(count):
        low, high = min(low, bits[node]), max(high, bits[node])
    winner = 0
    while bits[winner] != low:
        winner += 1
    return winner, low, high


@kernel(fastmath=True, error_model="numpy")
def train(
    weights: np.ndarray,
    positions: np.ndarray,
    samples: np.ndarray,
    rates: np.ndarray,
    widths: np.ndarray,
    dynamic: bool,
    diameter: float,
) -> tuple[float, float, float]:
    """Present `samples` in turn, moving the (node, feature) `weights` in place.

    A node moves by ``rate * exp(-lattice distance ** 2 / width)`` of the way to the sample. In the
    dynamic map the rate is multiplied by the node's distance and the width by the winner's squared
    distance, both over `diameter`, the largest distance yet seen.

    Returns the diameter, and the sums over steps of the winner's distance and the mean move.
    """
    n_nodes, width = weights.shape
    # Padding to whole vectors; the spare nodes neither win nor move.
    padded = -(-n_nodes // 32) * 32
    w = np.zeros((width, padded), F)
    w[:, :n_nodes] = weights.T
    px, py, real = np.zeros(padded, F), np.zeros(padded, F), np.zeros(padded, F)
    px[:n_nodes], py[:n_nodes], real[:n_nodes] = positions[:, 0], positions[:, 1], 1
    squared, pull = np.zeros(padded, F), np.zeros(padded, F)
    # Non-negative floats sort as their bits do, and an integer minimum vectorises.
    bits = squared.view(np.int32)
    error = travel = 0.0
    for step in range(len(samples)):
        squared[:] = 0
        for f in range(width):
            value = samples[step, f]
            for node in range(padded):
                gap = value - w[f, node]
                squared[node] += gap * gap
        winner, low, high = _extremes(bits, n_nodes)
        error += np.sqrt(squared[winner])
        rate, spread = F(rates[step]), F(widths[step])
        if dynamic:
            if low == 0:
                continue
            diameter = max(diameter, np.sqrt(np.int32(high).view(F)))
            rate = F(rate / diameter)
            spread = F(spread * squared[winner] / diameter**2)
        sharpness = F(1) / max(spread, F(1e-20))
        x, y, moved = px[winner], py[winner], F(0)
        for node in range(padded):
            dx, dy, distance = px[node] - x, py[node] - y, np.sqrt(squared[node])
            share = rate * real[node] * _decay((dx * dx + dy * dy) * sharpness)
            share = share * distance if dynamic else share
            pull[node] = share
            moved += share * distance
        travel += moved / n_nodes
        for f in range(width):
            value = samples[step, f]
            for node in range(padded):
                w[f, node] += pull[node] * (value - w[f, node])
    weights[:] = w[:, :n_nodes].T
    return diameter, error, travel
