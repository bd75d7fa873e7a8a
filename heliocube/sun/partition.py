"""From SMART's mask to the regions of the table: split between NOAA groups, and keyed."""

from typing import NamedTuple

import numpy as np

from heliocube.geometry import Frame, Surface
from heliocube.sun import catalogs
from heliocube.sun.filters import where

KEYS_PER_SECOND = 10**6
_CELLS_PER_DEGREE = 3
_FIRST_CUTOUT, _PER_CUTOUT, _CUTOUTS = 600_000, 16, 25_000


class Partition(NamedTuple):
    """A frame's regions.

    Attributes
    ----------
    y, x, surface
        Their pixels on the working grid, region after region.
    starts : numpy.ndarray
        Where each region's pixels begin.
    image : numpy.ndarray
        Each pixel's region, counted from 0, and -1 outside.
    keys : numpy.ndarray
        Each region's key.
    group : numpy.ndarray
        Each region's row among the NOAA groups, or -1.
    split : list of str
        The positions of the groups that shared its SMART region, if several did.
    """

    y: np.ndarray
    x: np.ndarray
    surface: Surface
    starts: np.ndarray
    image: np.ndarray
    keys: np.ndarray
    group: np.ndarray
    split: list[str]


def partition(
    frame: Frame, smart: np.ndarray, strength: np.ndarray, groups: np.ndarray
) -> Partition:
    """Make a region of each SMART region, or of each NOAA group's share of one.

    A cutout was cut around one region, so all that SMART finds in it counts as one.
    """
    y, x = where(smart > 0)
    surface = frame.locate(y.astype("f4"), x.astype("f4"))
    is_cutout = frame.is_cea or frame.cutout_number > 0
    region = np.zeros(y.size, np.int16) if is_cutout else smart[y, x] - 1
    count = int(region.max(initial=-1)) + 1
    group, split = [-1] * count, [""] * count

    hosts = catalogs.hosts(groups, surface, region)
    for host in np.unique(hosts[hosts >= 0]):
        first, *others = members = np.flatnonzero(hosts == host).tolist()
        group[host] = first
        if others:
            at = np.flatnonzero(region == host)
            place = surface.latitude[at], surface.longitude[at]
            pieces = np.r_[host, len(group) + np.arange(len(others))]
            region[at] = pieces[catalogs.nearest_group(groups[members], *place)]
            split[host] = catalogs.describe_split(groups[members])
            group += others
            split += [split[host]] * len(others)

    order = np.argsort(region, kind="stable")
    y, x, surface = y[order], x[order], Surface(*(values[order] for values in surface))
    sizes = np.bincount(region)
    present = np.flatnonzero(sizes)
    starts = (np.cumsum(sizes) - sizes)[present]
    image = np.full(smart.shape, -1, np.int16)
    image[y, x] = np.repeat(np.arange(present.size), sizes[present])
    parts = np.split(strength[y, x], starts)[1:]
    peaks = starts + np.array([part.argmax() for part in parts], int)
    keys = _keys(frame, surface.latitude[peaks], surface.longitude[peaks])
    groups_of = np.array(group, int)[present]
    return Partition(y, x, surface, starts, image, keys, groups_of, [split[i] for i in present])


def _keys(frame: Frame, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    """Key regions by the frame's second and the place of their strongest field.

    Unlike a rank in the frame, that place does not change when other regions come and go.
    Cutouts can overlap, so they are keyed by their HARP or TARP number.
    """
    row = ((latitude + 90) * _CELLS_PER_DEGREE).astype(np.int64)
    column = ((longitude + 180) * _CELLS_PER_DEGREE).astype(np.int64)
    cells = row * 360 * _CELLS_PER_DEGREE + column
    if frame.cutout_number > 0:
        cells[:] = _first_cell(frame.cutout_number)
    taken: list[int] = []
    for cell in cells.tolist():
        while cell in taken:
            cell += 1
        taken.append(cell)
    return second_of(frame.time) * KEYS_PER_SECOND + np.array(taken, np.int64)


def _first_cell(cutout_number: int) -> int:
    return _FIRST_CUTOUT + cutout_number % _CUTOUTS * _PER_CUTOUT


def belongs(keys: np.ndarray, cutout_number: int) -> np.ndarray:
    """Tell which keys of one second are this cutout's; for the number 0, which are no cutout's."""
    cells = keys % KEYS_PER_SECOND
    if cutout_number > 0:
        return (cells - _first_cell(cutout_number)) // _PER_CUTOUT == 0
    return cells < _FIRST_CUTOUT


def second_of(time: np.datetime64 | np.ndarray) -> np.ndarray:
    """Return the seconds since 1970 with which the keys of a frame's regions begin."""
    return np.asarray(time, "datetime64[s]").astype(np.int64)
