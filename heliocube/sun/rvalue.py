"""The R-value: unsigned field summed near strong neutral lines, by three recipes."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from heliocube.geometry import Frame, wrap_longitude
from heliocube.sun.filters import contact, grow, march_to, smooth_line, where
from heliocube.sun.grid import COARSEST, Image, bin_step
from heliocube.sun.kernels import resample

SIGMA = 10 / 2.3548  # working pixels
REACH = 20 / SIGMA
MAP_PIXEL = 0.12  # degrees: a working pixel
MAP_SIGMA = 2.0
MAP_MARGIN = 80
_MAP_CENTRE = round(90 / MAP_PIXEL) + 2 * MAP_MARGIN


class RValue(NamedTuple):
    """An R-value on the working grid.

    Attributes
    ----------
    weight : numpy.ndarray
        Each pixel's weight.
    factors : tuple of numpy.ndarray
        Images whose product, without its sign, is each pixel's share of R in gauss. They are
        multiplied only where asked, as few pixels are near a strong neutral line.
    """

    weight: np.ndarray
    factors: tuple[np.ndarray, ...]

    def shares(self, at: np.ndarray) -> np.ndarray:
        """Return the shares of the pixels at these flat positions."""
        return np.abs(math.prod(image.take(at) for image in self.factors))

    def total(self) -> float:
        """Return the whole frame's R."""
        return float(self.shares(np.flatnonzero(self.factors[0] > 0)).sum(dtype=float))


class Spots(NamedTuple):
    """One group's spots, as disks on the Sun; all in degrees."""

    latitude: np.ndarray
    longitude: np.ndarray
    radius: np.ndarray


def logarithm(total: np.ndarray | float, field: Image) -> np.ndarray:
    """Return log R, which is 0 for a sum below 1.

    It is NaN on pixels too coarse to show whether opposite polarities touch, if there are both.
    """
    if field.coarseness > COARSEST and field.values.min() < 0 < field.values.max():
        return np.full(np.shape(total), np.nan)
    return np.log10(np.maximum(total, 1))


def schrijver(field: Image, threshold: float, inside: np.ndarray) -> RValue:
    """Follow Schrijver (2007), for the neutral lines `inside` a mask.

    The sum depends on the pixels' size, so those near the working size are interpolated to it.
    """
    zoom = field.coarseness
    if zoom == 1 or zoom > COARSEST:
        weight = smooth_line(field.contact(threshold) & inside, SIGMA / zoom, REACH)
        return RValue(weight, (weight, field.values))
    values = cv2.resize(field.values, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    inside = cv2.resize(inside.view(np.uint8), values.shape[::-1], interpolation=cv2.INTER_NEAREST)
    weight = smooth_line(contact(values, threshold) & inside.view(bool), SIGMA, REACH)
    share = weight * np.abs(values) * (values.size / field.values.size)
    size = field.values.shape[::-1]
    weight, share = (
        cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in (weight, share)
    )
    return RValue(weight, (share,))


def jsoc(recorded: np.ndarray, frame: Frame, threshold: float) -> RValue:
    """Follow JSOC's code for SHARP and SMARP, which subsamples, and rounds the field down."""
    step = bin_step(frame)
    field = np.where(frame.disk() & np.isfinite(recorded), recorded, 0)[::step, ::step]
    ny, nx = (size // step for size in recorded.shape)
    field[ny:] = field[:, nx:] = 0
    line = np.zeros(field.shape, bool)
    inner = np.s_[1 : ny - 1, 1 : nx - 1]
    line[inner] = contact(field, threshold)[inner]
    weight = smooth_line(line, SIGMA, REACH)
    return RValue(weight, (weight, np.floor(np.abs(field))))


def moon(field: Image, groups: Iterable[Spots], threshold: float) -> RValue:
    """Follow Moon et al. (2016): on a sinusoidal map, within a hull around each group's spots."""
    frame = field.frame
    hulls = np.zeros((2 * _MAP_CENTRE + 1,) * 2, np.uint8)
    for group in groups:
        cv2.fillConvexPoly(hulls, _hull(frame, group), 1)
    inside = hulls.view(bool)

    # The map is sampled a little beyond the hulls: each sample's footprint needs its neighbours.
    rows, columns = where(grow(inside, 1.5))
    y, x = np.full((2, *hulls.shape), np.nan, np.float32)
    y[rows, columns], x[rows, columns] = frame.to_pixel(*_from_map(frame, rows, columns))
    mapped = resample(np.where(field.valid, field.values, np.float32(np.nan)), y, x)
    inside &= np.isfinite(mapped)
    mapped[~inside] = 0
    weights = smooth_line(contact(mapped, threshold) & inside, MAP_SIGMA, 4) * inside

    weight, share = np.zeros((2, *frame.shape), np.float32)
    used = where(weights > 0)
    nearest = np.rint(y[used]).astype(int), np.rint(x[used]).astype(int)
    np.add.at(share, nearest, weights[used] * np.abs(mapped[used]))
    near = np.zeros(frame.shape, bool)
    near[nearest] = True
    pixels = where(grow(near, 1.5) & field.valid)
    weight[pixels] = weights[_to_map(frame, *frame.locate(*pixels)[:2])]
    return RValue(weight, (share,))


def _to_map(frame: Frame, latitude: np.ndarray, longitude: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the nearest row and column of a sinusoidal map about the observer's meridian."""
    west = np.clip(wrap_longitude(longitude - frame.observer_longitude), -90, 90)
    axes = latitude, west * np.cos(np.radians(latitude))
    return tuple(np.rint(axis / MAP_PIXEL).astype(int) + _MAP_CENTRE for axis in axes)


def _from_map(frame: Frame, row: np.ndarray, column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    latitude = (row - _MAP_CENTRE) * MAP_PIXEL
    west = (column - _MAP_CENTRE) * MAP_PIXEL / np.cos(np.radians(latitude))
    on_sun = (np.abs(latitude) < 90) & (np.abs(west) < 180)
    return latitude, np.where(on_sun, west + frame.observer_longitude, np.nan)


def _hull(frame: Frame, spots: Spots) -> np.ndarray:
    """Return the corners, on the map, of the convex hull of all that is near the spots."""
    rows, columns = _to_map(frame, spots.latitude, spots.longitude)
    radii = np.rint(spots.radius / MAP_PIXEL).astype(int)
    pad = MAP_MARGIN + radii.max() + 2
    top, left = rows.min() - pad, columns.min() - pad
    drawn = np.zeros((np.ptp(rows) + 2 * pad + 1, np.ptp(columns) + 2 * pad + 1), np.uint8)
    drawn[rows - top, columns - left] = 1
    for i in np.flatnonzero(radii):
        cv2.circle(drawn, (columns[i] - left, rows[i] - top), radii[i], 1, cv2.FILLED)
    y, x = where(march_to(drawn.view(bool), MAP_MARGIN + 1) <= MAP_MARGIN)
    return cv2.convexHull(np.column_stack([x + left, y + top]).astype(np.int32))
