"""Compiled statistics over windows of time."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def bounds(times: np.ndarray, before: int, after: int) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each time t, the first rows after ``t - before`` and after ``t + after``."""
    count = len(times)
    starts, stops = np.empty(count, np.int64), np.empty(count, np.int64)
    start = stop = 0
    for i, time in enumerate(times):
        while start < count and times[start] <= time - before:
            start += 1
        while stop < count and times[stop] <= time + after:
            stop += 1
        starts[i], stops[i] = start, stop
    return starts, stops


@njit(cache=True, nogil=True, error_model="numpy")
def statistics(x: np.ndarray, starts: np.ndarray, stops: np.ndarray, least: int) -> np.ndarray:
    """Return the count, mean, sample variance, minimum and maximum of each window's finite values.

    A window is an older part, whose totals from each row to its end are tabulated, and a newer
    part with running totals. Nothing is ever subtracted from a total, so a spike leaves no trace,
    and each part sums about one of its own values, so a large offset costs no precision.
    """
    out = np.empty((5, len(x)))
    longest = 1
    for i in range(len(x)):
        longest = max(longest, stops[i] - starts[i])
    older = np.empty((longest + 1, 5))
    split = added = 0
    origin = older_origin = n = total = squares = 0.0
    low, high = np.inf, -np.inf
    for i in range(len(x)):
        start, stop = starts[i], stops[i]
        if start > split or i == 0:
            # The older part is used up: the whole window becomes it.
            split = added = stop
            n, total, squares, low, high = 0.0, 0.0, 0.0, np.inf, -np.inf
            older[0] = n, total, squares, low, high
            for back in range(1, stop - start + 1):
                value = x[np.uint64(stop - back)]
                if abs(value) < np.inf:
                    older_origin = value if n == 0 else older_origin
                    gap = value - older_origin
                    n, total, squares = n + 1, total + gap, squares + gap * gap
                    low, high = min(low, value), max(high, value)
                older[back] = n, total, squares, low, high
            n, total, squares, low, high = 0.0, 0.0, 0.0, np.inf, -np.inf
        while added < stop:
            value = x[np.uint64(added)]
            added += 1
            if abs(value) < np.inf:
                origin = value if n == 0 else origin
                gap = value - origin
                n, total, squares = n + 1, total + gap, squares + gap * gap
                low, high = min(low, value), max(high, value)
        row = np.uint64(split - start)
        count = n + older[row, 0]
        out[0, i] = count
        if count < least:
            out[1, i] = out[2, i] = out[3, i] = out[4, i] = np.nan
            continue
        centre = older_origin if older[row, 0] > 0 else origin
        shift = origin - centre if n > 0 else 0.0
        both = older[row, 1] + total + n * shift
        both_squares = older[row, 2] + squares + shift * (2 * total + n * shift)
        mean = both / count
        out[1, i] = centre + mean
        out[2, i] = max(both_squares - both * mean, 0.0) / (count - 1) if count > 1 else np.nan
        out[3, i], out[4, i] = min(low, older[row, 3]), max(high, older[row, 4])
    return out
