"""Compiled statistics over windows of time.

Indices are unsigned here, which spares each one a test for counting from the end.
"""

import numpy as np

from heliocube.compiled import kernel


@kernel()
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


@kernel(error_model="numpy")
def statistics(
    x: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    least: int,
    older: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out` with the count, mean, sample variance, minimum and maximum of each window.

    Only finite values count. A window is an older part, whose totals from each row to its end are
    tabulated in `older`, and a newer part with running totals. Nothing is ever subtracted from a
    total, so a spike leaves no trace, and each part sums about one of its own values, so a large
    offset costs no precision.
    """
    split = added = -1
    origin = older_origin = n = total = squares = 0.0
    low, high = np.inf, -np.inf
    for index in range(len(x)):
        i = np.uint64(index)
        start, stop = starts[i], stops[i]
        if start > split:
            # The older part is used up: the whole window becomes it.
            split = added = stop
            n, total, squares, low, high = 0.0, 0.0, 0.0, np.inf, -np.inf
            for back in range(max(stop - start, 0) + 1):
                value = x[np.uint64(stop - back)] if back else np.nan
                if abs(value) < np.inf:
                    older_origin = value if n == 0 else older_origin
                    gap = value - older_origin
                    n, total, squares = n + 1, total + gap, squares + gap * gap
                    low = value if value < low else low
                    high = value if value > high else high
                row = np.uint64(back)
                older[row, 0], older[row, 1], older[row, 2] = n, total, squares
                older[row, 3], older[row, 4] = low, high
            n, total, squares, low, high = 0.0, 0.0, 0.0, np.inf, -np.inf
        while added < stop:
            value = x[np.uint64(added)]
            added += 1
            if abs(value) < np.inf:
                origin = value if n == 0 else origin
                gap = value - origin
                n, total, squares = n + 1, total + gap, squares + gap * gap
                low = value if value < low else low
                high = value if value > high else high
        row = np.uint64(max(split - start, 0))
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
        spread = both_squares - both * mean
        out[1, i] = centre + mean
        # A single value gives 0 / 0, which is NaN.
        out[2, i] = (spread if spread > 0 else 0.0) / (count - 1)
        out[3, i] = low if low < older[row, 3] else older[row, 3]
        out[4, i] = high if high > older[row, 4] else older[row, 4]
