"""Compiled loops of the image algorithms."""

import numpy as np

from heliocube.compiled import kernel

STRETCH = 2048  # pixels that stay in the processor's nearest cache


# The innermost loops are functions of their own: only then does the compiler vectorise them.
@kernel()
def _largest(out: np.ndarray, first: np.ndarray, second: np.ndarray, third: np.ndarray) -> None:
    for x in range(out.size):
        a, b, c = first[x], second[x], third[x]
        a = a if a > b else b
        out[x] = a if a > c else c


@kernel()
def _add(out: np.ndarray, values: np.ndarray, factor: np.float32) -> None:
    for x in range(out.size):
        out[x] += values[x] * factor


@kernel()
def disk_maximum(flat: np.ndarray, width: int, radius: int, out: np.ndarray) -> None:
    """Put in `out` the maximum over the disk whose bounding square begins at each pixel.

    The disk is a stack of chords. A running maximum starts from the middle row, and takes in the
    rows of ever shorter chords as it is widened, so the cost is linear in the radius. The float32
    image is flattened, so that narrow ones too are worked on in long stretches.
    """
    buffers = np.empty((2, STRETCH + 2 * radius), np.float32)
    for start in range(0, out.size, STRETCH):
        target = out[start : start + STRETCH]
        middle = start + radius * width
        run, spare, done = flat[middle:], 0, 0
        for dy in range(1, radius + 1):
            while done < radius - int(np.sqrt(radius * radius - dy * dy)):
                done += 1
                _largest(buffers[spare, : target.size + 2 * (radius - done)], run, run[1:], run[2:])
                run, spare = buffers[spare], 1 - spare
            into = target if dy == radius else buffers[spare, : target.size + 2 * (radius - done)]
            above, below = middle - dy * width + done, middle + dy * width + done
            _largest(into, run, flat[above:], flat[below:])
            run, spare = buffers[spare], 1 - spare


@kernel(fastmath={"contract"})
def _fold(out: np.ndarray, flat: np.ndarray, middle: int, step: int, taps: np.ndarray) -> None:
    """Sum the stretch at `middle` and those at whole `step`s to both sides, weighed by `taps`."""
    centre = flat[middle:]
    for x in range(out.size):
        out[x] = centre[x] * taps[0]
    for k in range(1, taps.size, 2):
        a, b = flat[middle - k * step :], flat[middle + k * step :]
        c, d = flat[middle - (k + 1) * step :], flat[middle + (k + 1) * step :]
        near, far = taps[k], taps[k + 1]
        for x in range(out.size):
            out[x] += (a[x] + b[x]) * near + (c[x] + d[x]) * far


@kernel()
def blur(flat: np.ndarray, taps: np.ndarray, out: np.ndarray) -> None:
    """Convolve along both axes with an even function. OpenCV takes up to twice as long.

    `taps`, of which there is an odd number, run from the middle outwards. The image is flattened,
    after a row of zeros was put above and below it for each tap but the first.
    """
    half, (ny, nx) = taps.size - 1, out.shape
    row = np.zeros(nx + 2 * half, np.float32)
    for y in range(ny):
        _fold(row[half : half + nx], flat, (y + half) * nx, nx, taps)
        _fold(out[y], row, half, 1, taps)


@kernel()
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


@kernel()
def _step_down(out: np.ndarray, above: np.ndarray) -> None:
    for x in range(out.size):
        out[x] = min(out[x], np.uint8(above[x] + np.uint8(1)))


@kernel()
def _nearer(out: np.ndarray, squares: np.ndarray, margin: int, dx: int) -> None:
    """Take in the columns from `dx` to ``dx + 2`` away. `squares` starts `margin` before `out`."""
    left, right = squares[margin - dx - 2 :], squares[margin + dx :]
    near, middle, far = np.uint16(dx**2), np.uint16((dx + 1) ** 2), np.uint16((dx + 2) ** 2)
    for x in range(out.size):
        a = np.uint16(min(left[x + 2], right[x]) + near)
        b = np.uint16(min(left[x + 1], right[x + 1]) + middle)
        c = np.uint16(min(left[x], right[x + 2]) + far)
        out[x] = min(out[x], a, b, c)


@kernel()
def squared_distance(vertical: np.ndarray, reach: int) -> np.ndarray:
    """Return each pixel's squared distance to a mask. It is exact up to `reach`, at most 179.

    `vertical` is uint8: 0 in the mask, and ``reach + 1`` elsewhere. It is overwritten by the
    distance along each column, from which a row's distances are the least of `reach` shifts.
    """
    ny, nx = vertical.shape
    for y in range(1, ny):
        _step_down(vertical[y], vertical[y - 1])
    for y in range(ny - 2, -1, -1):
        _step_down(vertical[y], vertical[y + 1])
    out = np.empty((ny, nx), np.uint16)
    # Several rows are laid end to end, with gaps, as short loops cost more than their work.
    margin = reach + 2
    pitch = nx + margin
    rows = max(4 * STRETCH // pitch, 1)
    squares = np.full(rows * pitch + 2 * margin, (reach + 1) ** 2, np.uint16)
    least = np.empty(rows * pitch, np.uint16)
    for top in range(0, ny, rows):
        count = min(rows, ny - top)
        for y in range(count):
            heights = vertical[top + y]
            own, found = squares[y * pitch + margin :], least[y * pitch :]
            for x in range(nx):
                found[x] = own[x] = np.uint16(heights[x]) * np.uint16(heights[x])
        for dx in range(1, reach + 1, 3):
            _nearer(least, squares, margin, dx)
        for y in range(count):
            row, found = out[top + y], least[y * pitch :]
            for x in range(nx):
                row[x] = found[x]
    return out


@kernel()
def contact(field: np.ndarray, threshold: np.float32) -> np.ndarray:
    """Return the pixels whose 3 x 3 neighbourhood holds both polarities beyond `threshold`."""
    ny, nx = field.shape
    out = np.empty((ny, nx), np.bool_)
    # The last three rows, with one bit for each polarity.
    signs, columns = np.zeros((3, nx), np.uint8), np.zeros(nx + 2, np.uint8)
    for y in range(ny + 1):
        newest = signs[y % 3]
        if y < ny:
            for x in range(nx):
                newest[x] = (field[y, x] > threshold) | (field[y, x] < -threshold) << 1
        else:
            for x in range(nx):
                newest[x] = 0
        if y > 0:
            for x in range(nx):
                columns[x + 1] = signs[0, x] | signs[1, x] | signs[2, x]
            row = out[y - 1]
            for x in range(nx):
                row[x] = columns[x] | columns[x + 1] | columns[x + 2] == 3
    return out


@kernel()
def join_strips(start: np.ndarray, stop: np.ndarray, width: int) -> np.ndarray:
    """Return each strip's part, counted from 0, by union-find over strips that share an edge.

    `start` and `stop` are rising flat positions in an image of this `width`.
    """
    # An earlier strip of the same part, or the strip itself if it is the first.
    link = np.empty(start.size, np.int64)
    first_above = 0
    for strip in range(start.size):
        link[strip] = own = strip
        while stop[first_above] + width <= start[strip]:
            first_above += 1
        above = first_above
        while start[above] + width < stop[strip]:
            other = above
            while link[other] != other:
                link[other] = link[link[other]]
                other = link[other]
            link[max(own, other)] = min(own, other)
            own = min(own, other)
            above += 1
    part, count = np.empty(start.size, np.int64), 0
    for strip in range(start.size):
        if link[strip] == strip:
            part[strip] = count
            count += 1
        else:
            part[strip] = part[link[strip]]
    return part


@kernel()
def thin(flat: np.ndarray, pixels: np.ndarray, ring: np.ndarray, removable: np.ndarray) -> None:
    """Clear those of a flat mask's `pixels` that are `removable`, from each side in turn.

    `ring` leads to a pixel's eight neighbours, whose bits make its place in that table.
    """
    codes = np.empty(pixels.size, np.int64)
    count, before = pixels.size, -1
    while count != before:
        before = count
        for side in 1, -1:
            for i in range(count):
                codes[i] = 0
                for bit in range(8):
                    codes[i] |= flat[pixels[i] + side * ring[bit]] << bit
            kept = 0
            for i in range(count):
                if removable[codes[i]]:
                    flat[pixels[i]] = False
                else:
                    pixels[kept] = pixels[i]
                    kept += 1
            count = kept


@kernel()
def keep_finite(
    image: np.ndarray, inside: np.ndarray, factor: np.float32
) -> tuple[np.ndarray, np.ndarray]:
    """Return the finite pixels `inside` a mask, times `factor` and with 0 elsewhere; and which."""
    kept, valid = np.empty(image.shape, np.float32), np.empty(image.shape, np.bool_)
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            value = image[y, x]
            valid[y, x] = is_valid = inside[y, x] & (abs(value) < np.float32(np.inf))
            kept[y, x] = value * factor if is_valid else np.float32(0)
    return kept, valid


@kernel()
def weighted_sums(
    starts: np.ndarray,
    sizes: np.ndarray,
    latitude: np.ndarray,
    longitude: np.ndarray,
    area: np.ndarray,
    field: np.ndarray,
) -> np.ndarray:
    """Sum a weight, and both angles times it, over each stretch of pixels.

    The result has three rows for each weight: area, positive flux and negative flux.
    """
    out = np.empty((9, starts.size))
    for region in range(starts.size):
        by_area = by_positive = by_negative = (0.0, 0.0, 0.0)
        for i in range(starts[region], starts[region] + sizes[region]):
            flux = field[i] * area[i]
            by_area = _add_weight(by_area, area[i], latitude[i], longitude[i])
            by_positive = _add_weight(by_positive, max(flux, 0.0), latitude[i], longitude[i])
            by_negative = _add_weight(by_negative, max(-flux, 0.0), latitude[i], longitude[i])
        for row, total in enumerate((*by_area, *by_positive, *by_negative)):
            out[row, region] = total
    return out


@kernel(inline="always")
def _add_weight(
    sums: tuple[float, float, float], weight: float, latitude: float, longitude: float
) -> tuple[float, float, float]:
    return sums[0] + weight, sums[1] + weight * latitude, sums[2] + weight * longitude


@kernel()
def nearest_valid(valid: np.ndarray, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Return the flat position of the pixel nearest each place, or -1 if it is not `valid`."""
    ny, nx = valid.shape
    out = np.empty(y.size, np.int64)
    for i in range(y.size):
        out[i] = -1
        if -0.5 < y[i] < ny - 0.5 and -0.5 < x[i] < nx - 0.5:
            row, column = int(np.rint(y[i])), int(np.rint(x[i]))
            if valid[row, column]:
                out[i] = row * nx + column
    return out


@kernel()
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
