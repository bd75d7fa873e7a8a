"""Filters and morphology, with sizes in pixels. Beyond the image's edge there is nothing."""

import cv2
import numpy as np

from heliocube.sun import kernels


def smooth(image: np.ndarray, sigma: float, reach: float) -> np.ndarray:
    """Convolve with a unit-sum Gaussian that is cut at `reach` times `sigma`."""
    side = 2 * round(reach * sigma) + 1
    return cv2.GaussianBlur(image, (side, side), sigma, borderType=cv2.BORDER_CONSTANT)


def smooth_line(mask: np.ndarray, sigma: float, reach: float) -> np.ndarray:
    """Do as `smooth` does for a boolean mask of few pixels, at a cost in proportion to them."""
    taps = cv2.getGaussianKernel(2 * round(reach * sigma) + 1, sigma, cv2.CV_32F)
    return kernels.spread(*where(mask), taps.ravel(), *mask.shape)


def _band(mask: np.ndarray, margin: int = 0) -> slice:
    """Return the rows that hold a mask's pixels. Activity keeps to about half of them."""
    rows = np.flatnonzero(mask.any(axis=1))
    return slice(max(rows[0] - margin, 0), rows[-1] + margin + 1) if rows.size else slice(1)


def grow(mask: np.ndarray, radius: float) -> np.ndarray:
    """Dilate a boolean mask by a disk. A radius of 1.5 is the 3 x 3 square."""
    offsets = np.arange(-int(radius), int(radius) + 1)
    disk = np.hypot(offsets[:, None], offsets) <= radius
    band, grown = _band(mask, int(radius)), np.zeros(mask.shape, bool)
    grown[band] = cv2.dilate(mask[band].view(np.uint8), disk.view(np.uint8)).view(bool)
    return grown


def components(mask: np.ndarray) -> np.ndarray:
    """Return, for each pixel of a boolean mask in turn, the number of its 4-connected part."""
    mask = mask[_band(mask)]
    return cv2.connectedComponents(mask.view(np.uint8), connectivity=4)[1][mask]


def drop_specks(mask: np.ndarray, size: float) -> np.ndarray:
    """Remove the parts of a boolean mask that have fewer than `size` pixels."""
    part = components(mask)
    kept = np.zeros_like(mask)
    kept[mask] = (np.bincount(part) >= size)[part]
    return kept


def thin(mask: np.ndarray) -> np.ndarray:
    """Reduce a boolean mask to lines one pixel wide."""
    band = _band(mask)
    padded, lines = np.pad(np.ascontiguousarray(mask[band]), 1), np.zeros(mask.shape, bool)
    kernels.thin(padded.reshape(-1), np.flatnonzero(padded), padded.shape[1])
    lines[band] = padded[1:-1, 1:-1]
    return lines


def distance_to(mask: np.ndarray) -> np.ndarray:
    """Return each pixel's exact Euclidean distance to a boolean mask; infinite if it is empty."""
    if not mask.any():
        return np.full(mask.shape, np.inf, np.float32)
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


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


def where(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and columns of a mask's pixels, several times faster than `numpy.nonzero`."""
    flat = np.flatnonzero(mask)
    rows = flat // mask.shape[1]
    return rows, flat - rows * mask.shape[1]
