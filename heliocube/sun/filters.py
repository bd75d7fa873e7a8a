"""Filters and morphology, with sizes in pixels. Beyond the image's edge there is nothing."""

from functools import cache

import cv2
import numpy as np

from heliocube.sun import kernels
from heliocube.sun.runs import Runs
from heliocube.sun.strips import Strips

type Window = tuple[int, int, int, int]
"""Its top, left, height and width."""

MAX_REACH = 179  # pixels: the farthest distance whose square the kernel can hold


def _gaussian(sigma: float, reach: float) -> np.ndarray:
    return cv2.getGaussianKernel(2 * round(reach * sigma) + 1, sigma, cv2.CV_32F).ravel()


def smooth(image: np.ndarray, sigma: float, reach: float) -> np.ndarray:
    """Convolve a float32 image with a unit-sum Gaussian that is cut at `reach` times `sigma`."""
    taps = _gaussian(sigma, reach)
    half = taps.size // 2
    outwards = np.pad(taps[half:], (0, half % 2))
    padded = np.pad(image, ((outwards.size - 1,) * 2, (0, 0)))
    out = np.empty(image.shape, np.float32)
    kernels.blur(padded.ravel(), outwards, out)
    return out


def smooth_line(mask: np.ndarray, sigma: float, reach: float) -> np.ndarray:
    """Do as `smooth` does for a boolean mask of few pixels, at a cost in proportion to them."""
    return kernels.spread(*where(mask), _gaussian(sigma, reach), *mask.shape)


def box(mask: np.ndarray, margin: int = 0) -> tuple[slice, slice]:
    """Return the rows and columns within `margin` of a mask's pixels; one pixel if it has none.

    Activity keeps to about half of the image.
    """
    rows = np.flatnonzero(mask.any(axis=1))
    if not rows.size:
        return slice(0, 1), slice(0, 1)
    columns = np.flatnonzero(mask[rows[0] : rows[-1] + 1].any(axis=0))
    down, across = (slice(max(at[0] - margin, 0), at[-1] + 1 + margin) for at in (rows, columns))
    return down, across


def grow(mask: np.ndarray, radius: float) -> np.ndarray:
    """Dilate a boolean mask by a disk. A radius of 1.5 is the 3 x 3 square."""
    reach = int(radius)
    if not 2 < reach <= MAX_REACH:
        offsets = np.arange(-reach, reach + 1)
        disk = np.hypot(offsets[:, None], offsets) <= radius
        return cv2.dilate(mask.view(np.uint8), disk.view(np.uint8)).view(bool)
    near, grown = box(mask, reach), np.zeros(mask.shape, bool)
    np.less_equal(squared_distance(mask[near], reach), int(radius**2), out=grown[near])
    return grown


def disk_maximum(image: np.ndarray, radius: int) -> np.ndarray:
    """Return the maximum over each disk that lies wholly in a float32 image."""
    height, width = image.shape
    out = np.empty((height - 2 * radius, width), np.float32)
    kernels.disk_maximum(image.ravel(), width, radius, out.ravel()[: -2 * radius])
    return out[:, : -2 * radius]


def contact(field: np.ndarray, threshold: float) -> np.ndarray:
    """Return the pixels whose 3 x 3 neighbourhood holds both polarities beyond `threshold`."""
    return kernels.contact(np.ascontiguousarray(field, np.float32), np.float32(threshold))


def components(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, Runs]:
    """Return the rows and columns of a mask's pixels, part after part, and those parts.

    Pixels that touch only at a corner are not joined.
    """
    strips = Strips.of(mask)
    part = strips.parts()
    y, x = unravel(strips.take(part.argsort(kind="stable")).pixels(), mask.shape)
    return y, x, Runs.of_sizes(np.bincount(part, strips.length).astype(np.intp))


def drop_specks(mask: np.ndarray, size: float) -> np.ndarray:
    """Remove the `components` of a boolean mask that have fewer than `size` pixels."""
    strips = Strips.of(mask)
    part = strips.parts()
    is_speck = np.bincount(part, strips.length) < size
    kept = mask.copy()
    kept.ravel()[strips.take(is_speck[part]).pixels()] = False
    return kept


@cache
def _removable() -> np.ndarray:
    """Tell, for each code of a pixel's eight neighbours, whether a thinning pass removes it."""
    near = np.unpackbits(np.arange(256, dtype=np.uint8)[None], axis=0, bitorder="little") > 0
    side, corner, next_side = near[::2], near[1::2], np.roll(near[::2], -1, axis=0)
    crossings = (~side & (corner | next_side)).sum(axis=0)
    neighbours = np.minimum((side | corner).sum(axis=0), (corner | next_side).sum(axis=0))
    shielded = near[0] & (near[1] | near[2] | ~near[7])
    return (crossings == 1) & (neighbours >= 2) & (neighbours <= 3) & ~shielded


def thin(mask: np.ndarray) -> np.ndarray:
    """Reduce a boolean mask to lines one pixel wide (Guo and Hall 1989, algorithm A1)."""
    padded = cv2.copyMakeBorder(mask.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT).view(bool)
    grid, width = padded.ravel(), padded.shape[1]
    ring = np.array([1, 1 - width, -width, -1 - width, -1, width - 1, width, width + 1])
    kernels.thin(grid, np.flatnonzero(grid), ring, _removable())
    return padded[1:-1, 1:-1]


def squared_distance(mask: np.ndarray, reach: int) -> np.ndarray:
    """Return each pixel's squared distance to a boolean mask; over ``reach**2`` beyond `reach`."""
    vertical = np.ascontiguousarray(~mask).view(np.uint8)
    vertical *= np.uint8(reach + 1)
    return kernels.squared_distance(vertical, reach)


def march_to(mask: np.ndarray, narrow: float = 0.0) -> np.ndarray:
    """Return the fast-marching distance to a mask's outline, negative inside.

    It is infinite where there is no outline, or none within `narrow` pixels if that is given.
    """
    import skfmm

    level = np.where(mask, -1.0, 1.0)
    if mask.all() or not mask.any():
        return level * np.inf
    distance = skfmm.distance(level, narrow=narrow)
    return np.where(np.ma.getmaskarray(distance), level * np.inf, distance)


def shrink(image: np.ndarray, step: int) -> np.ndarray:
    """Average blocks of `step` x `step` pixels. Blocks at the far edges repeat the last pixel."""
    if step == 1:
        return image
    padded = np.pad(image, [(0, -size % step) for size in image.shape], mode="edge")
    ny, nx = padded.shape
    return cv2.resize(padded, (nx // step, ny // step), interpolation=cv2.INTER_AREA)


def enlarge(image: np.ndarray, step: int, shape: tuple[int, ...]) -> np.ndarray:
    """Undo `shrink` by repeating each pixel."""
    if step == 1:
        return image
    return image.repeat(step, axis=1)[:, : shape[1]].repeat(step, axis=0)[: shape[0]]


def interpolate(image: np.ndarray, step: int, shape: tuple[int, ...]) -> np.ndarray:
    """Undo `shrink` by linear interpolation."""
    if step == 1:
        return image
    return cv2.resize(image, None, fx=step, fy=step)[: shape[0], : shape[1]]


def masked(image: np.ndarray, keep: np.ndarray, fill: float) -> np.ndarray:
    """Do as ``np.where(keep, image, fill)`` does, several times faster."""
    return cv2.copyTo(image, keep.view(np.uint8), np.full(image.shape, fill, image.dtype))


def padded_window(
    image: np.ndarray, top: int, left: int, height: int, width: int, fill: float
) -> np.ndarray:
    """Return a window on an image, with `fill` where it runs over the edge."""
    inside = image[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
    if inside.shape == (height, width):
        return inside
    window = np.full((height, width), fill, image.dtype)
    window[max(-top, 0) :, max(-left, 0) :][: inside.shape[0], : inside.shape[1]] = inside
    return window


def where(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and columns of a mask's pixels, several times faster than `numpy.nonzero`."""
    return unravel(np.flatnonzero(mask), mask.shape)


def unravel(flat: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and columns of flat positions."""
    rows = flat // shape[1]
    return rows, flat - rows * shape[1]
