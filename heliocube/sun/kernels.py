"""Compiled loops of the image algorithms and of tracking."""

import numpy as np
from numba import njit


# The innermost loops are functions of their own: only then does the compiler vectorise them.
@njit(cache=True, nogil=True)
def _largest(out: np.ndarray, first: np.ndarray, second: np.ndarray, third: np.ndarray) -> None:
    for x in range(out.size):
        a, b, c = first[x], second[x], third[x]
        a = a if a > b else b
        out[x] = a if a > c else c


@njit(cache=True, nogil=True)
def _add(out: np.ndarray, values: np.ndarray, factor: np.float32) -> None:
    for x in range(out.size):
        out[x] += values[x] * factor


@njit(cache=True, nogil=True)
def disk_maximum(image: np.ndarray, radius: int) -> np.ndarray:
    """Return the maximum over each disk that lies wholly in a float32 image.

    The disk is a stack of chords. A running maximum starts from the middle row, and takes in the
    rows of ever shorter chords as it is widened, so the cost is linear in the radius.
    """
    ny, nx = image.shape
    out = np.empty((ny - 2 * radius, nx - 2 * radius), np.float32)
    buffers = np.empty((2, nx), np.float32)
    for y in range(radius, ny - radius):
        run, spare, done = image[y], 0, 0
        for dy in range(1, radius + 1):
            while done < radius - int(np.sqrt(radius * radius - dy * dy)):
                done += 1
                _largest(buffers[spare, : nx - 2 * done], run, run[1:], run[2:])
                run, spare = buffers[spare], 1 - spare
            target = out[y - radius] if dy == radius else buffers[spare, : nx - 2 * done]
            _largest(target, run, image[y - dy, done:], image[y + dy, done:])
            run, spare = buffers[spare], 1 - spare
    return out


@njit(cache=True, nogil=True)
def spread(y: np.ndarray, x: np.ndarray, taps: np.ndarray, ny: int, nx: int) -> np.ndarray:
    """Convolve an image of ones at some pixels, given row by row, with `taps` along both axes."""
    out = np.zeros((ny, nx), np.float32)
    across = np.zeros(nx, np.float32)
    half = taps.size // 2
    first = nx
    for i in range(y.size):
        left, right = max(x[i] - half, 0), min(x[i] + half + 1, nx)
        _add(across[left:right], taps[left - x[i] + half :], np.float32(1))
        first = min(first, left)
        # Pixels that are close along a row are spread over the other rows together.
        if i + 1 == y.size or y[i + 1] != y[i] or x[i + 1] - half > right:
            for row in range(max(y[i] - half, 0), min(y[i] + half + 1, ny)):
                _add(out[row, first:right], across[first:right], taps[row - y[i] + half])
            across[first:right] = 0
            first = nx
    return out


@njit(cache=True, nogil=True)
def thin(grid: np.ndarray, pixels: np.ndarray, width: int) -> None:
    """Thin a flattened mask with an empty border, in place (Guo and Hall 1989, algorithm A1)."""
    ring = np.array([1, 1 - width, -width, -1 - width, -1, width - 1, width, width + 1])
    near = np.empty(8, np.bool_)
    before = -1
    while pixels.size != before:
        before = pixels.size
        for side in (0, 4):
            keep = np.ones(pixels.size, np.bool_)
            for i, pixel in enumerate(pixels):
                for k in range(8):
                    near[k] = grid[pixel + ring[(k + side) % 8]]
                crossings = odd = even = 0
                for k in range(0, 8, 2):
                    crossings += not near[k] and (near[k + 1] or near[(k + 2) % 8])
                    odd += near[k] or near[k + 1]
                    even += near[k + 1] or near[(k + 2) % 8]
                shielded = near[0] and (near[1] or near[2] or not near[7])
                keep[i] = crossings != 1 or not 2 <= min(odd, even) <= 3 or shielded
            grid[pixels[~keep]] = False
            pixels = pixels[keep]


@njit(cache=True, nogil=True)
def resample(image: np.ndarray, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Sample `image` on the grid of positions (y, x), with singular-value padding (DeForest 2004).

    Each sample is a Gaussian-weighted mean over its own footprint, widened to at least a pixel.
    The grid's outermost samples only give their neighbours' footprints, and come back NaN.
    """
    out = np.full(y.shape, np.nan, np.float32)
    ny, nx = image.shape
    for j in range(1, y.shape[0] - 1):
        for i in range(1, y.shape[1] - 1):
            xi, xj = (x[j, i + 1] - x[j, i - 1]) / 2, (x[j + 1, i] - x[j - 1, i]) / 2
            yi, yj = (y[j, i + 1] - y[j, i - 1]) / 2, (y[j + 1, i] - y[j - 1, i]) / 2
            a, b, c = xi * xi + xj * xj, xi * yi + xj * yj, yi * yi + yj * yj
            if not (np.isfinite(a + c) and 0 <= y[j, i] <= ny - 1 and 0 <= x[j, i] <= nx - 1):
                continue
            # The eigenvalues of J J^T are the squared singular values of the Jacobian J.
            gap = np.hypot((a - c) / 2, b)
            major, minor = max((a + c) / 2 + gap, 1.0), max((a + c) / 2 - gap, 1.0)
            angle = np.arctan2(2 * b, a - c) / 2
            cos, sin = np.cos(angle), np.sin(angle)
            reach = 2 * np.sqrt(major)
            total = weights = 0.0
            for v in range(
                max(int(np.ceil(y[j, i] - reach)), 0), min(int(y[j, i] + reach) + 1, ny)
            ):
                dy = v - y[j, i]
                first = max(int(np.ceil(x[j, i] - reach)), 0)
                for u in range(first, min(int(x[j, i] + reach) + 1, nx)):
                    dx = u - x[j, i]
                    along, across = dx * cos + dy * sin, dy * cos - dx * sin
                    weight = np.exp(-2 * (along**2 / major + across**2 / minor) / 1.3**2)
                    total += weight * image[v, u]
                    weights += weight
            out[j, i] = total / weights
    return out


@njit(cache=True, nogil=True)
def link(columns: np.ndarray, look_back: float) -> np.ndarray:
    """Give track numbers, from 1, to rows sorted by time. Angles are in degrees.

    Each frame's rows and the last rows of the open tracks are paired one to one, cheapest first.
    """
    hours, latitude, longitude, tolerance, log_flux, noaa = columns
    track = np.zeros(hours.size, np.int64)
    ends = np.empty(hours.size, np.int64)  # the last row of each open track
    n_open = n_tracks = start = 0
    while start < hours.size:
        stop = start + 1
        while stop < hours.size and hours[stop] == hours[start]:
            stop += 1
        kept = 0
        for slot in range(n_open):
            if hours[start] - hours[ends[slot]] <= look_back:
                ends[kept] = ends[slot]
                kept += 1
        n_open = kept

        pairs = []
        for row in range(start, stop):
            for slot in range(n_open):
                end = ends[slot]
                named = noaa[row] > 0 and noaa[end] > 0
                same = named and noaa[row] == noaa[end]
                limit = max(tolerance[row], tolerance[end])
                north = abs(latitude[row] - latitude[end])
                if not same and (named or north >= limit):
                    continue
                west = abs((longitude[row] - longitude[end] + 180) % 360 - 180)
                if same or west < limit:
                    # Size counts, or a passing fragment would take a large region's track.
                    cost = np.hypot(north, west) / limit + abs(log_flux[row] - log_flux[end])
                    cost += (hours[row] - hours[end]) / look_back
                    pairs.append((cost - 100.0 * same, row, slot))
        pairs.sort()
        for _, row, slot in pairs:
            if track[row] == 0 and ends[slot] < start:
                track[row] = track[ends[slot]]
                ends[slot] = row
        for row in range(start, stop):
            if track[row] == 0:
                n_tracks += 1
                track[row] = n_tracks
                ends[n_open] = row
                n_open += 1
        start = stop
    return track
