"""From SMART's mask to the regions of the table: paired, split between NOAA groups, and keyed."""

from typing import NamedTuple

import numpy as np

from heliocube.errors import InputError
from heliocube.geometry import Frame, Surface, wrap_longitude
from heliocube.sun import catalogs, flux, pairing
from heliocube.sun.cubes import Timeline
from heliocube.sun.filters import unravel
from heliocube.sun.grid import Image
from heliocube.sun.runs import Runs
from heliocube.sun.settings import Settings
from heliocube.sun.strips import Strips

KEYS_PER_SECOND = 10**6
_CELLS_PER_DEGREE = 3
_FIRST_CUTOUT, _PER_CUTOUT, _CUTOUTS = 600_000, 16, 25_000


class Partition(NamedTuple):
    """A frame's regions.

    Attributes
    ----------
    at, y, x, surface
        Their pixels on the working grid, region after region; `at` are flat positions. Longitudes
        are within 180 degrees of the observer's, so that none wraps on the disk.
    values : numpy.ndarray
        The working grid's values at those pixels.
    field : numpy.ndarray
        The vertical field there, and 0 under the noise floor.
    runs : Runs
        The regions among those pixels.
    image : numpy.ndarray
        Each pixel's region, counted from 0, and -1 outside.
    keys : numpy.ndarray
        Each region's key.
    peaks : numpy.ndarray
        Which of the pixels has each region's strongest smoothed field.
    group : numpy.ndarray
        Each region's row among the NOAA groups, or -1.
    split : list of str
        The positions of the groups that shared its SMART region, if several did.
    """

    at: np.ndarray
    y: np.ndarray
    x: np.ndarray
    surface: Surface
    values: np.ndarray
    field: np.ndarray
    runs: Runs
    image: np.ndarray
    keys: np.ndarray
    peaks: np.ndarray
    group: np.ndarray
    split: list[str]


def locate(frame: Frame, y: np.ndarray, x: np.ndarray) -> Surface:
    """Locate pixels, with longitudes within 180 degrees of the observer's."""
    surface = frame.locate(y.astype("f4"), x.astype("f4"))
    if abs(frame.observer_longitude) < 90:
        return surface
    west = wrap_longitude(surface.longitude - frame.observer_longitude)
    return surface._replace(longitude=west + frame.observer_longitude)


def partition(
    field: Image, smart: np.ndarray, strength: np.ndarray, groups: np.ndarray, settings: Settings
) -> Partition:
    """Make a region of each SMART region or pair of them, or of each NOAA group's share of one.

    A cutout was cut around one region, so all that SMART finds in it counts as one.
    """
    frame = field.frame
    strips = Strips.of(smart > 0)
    region = smart.take(strips.start) - 1
    if frame.is_cutout:
        region[:] = 0
    order = region.argsort(kind="stable")
    strips = strips.take(order)
    at, region = strips.pixels(), strips.spread(region[order])
    y, x = unravel(at, smart.shape)
    surface = locate(frame, y, x)
    raw = field.values.take(at)
    vertical = raw * (np.abs(raw) >= float(settings.smart_threshold.value))
    vertical *= flux.to_vertical(frame, surface.mu)

    as_found = region
    region, group, split = regroup(region, surface, vertical, groups, settings)
    if not np.array_equal(region, as_found):
        order = region.argsort(kind="stable")
        at, region, raw, vertical = (each.take(order) for each in (at, region, raw, vertical))
        y, x = unravel(at, smart.shape)
        surface = Surface(*(values.take(order) for values in surface))

    every = Runs.of_labels(region, len(group))
    present = np.flatnonzero(every.sizes)
    runs = Runs(every.starts[present], at.size)
    image = np.full(smart.shape, -1, np.int16)
    image.ravel()[at] = runs.spread(np.arange(present.size, dtype=np.int16))
    peaks = runs.argmax(strength.take(at))
    place = surface.latitude[peaks], wrap_longitude(surface.longitude[peaks])
    keys = keys_at(frame.time, *place, frame.cutout_number)
    splits = [split[i] for i in present]
    group = group[present]
    return Partition(at, y, x, surface, raw, vertical, runs, image, keys, peaks, group, splits)


def regroup(
    region: np.ndarray, surface: Surface, field: np.ndarray, groups: np.ndarray, settings: Settings
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Pair the polarities of SMART's regions, and then share them out between NOAA's groups.

    Parameters
    ----------
    region : numpy.ndarray
        Each pixel's SMART region, counted from 0, in rising order.
    surface, field
        Each pixel's place, and its vertical field above the noise floor.
    groups : numpy.ndarray
        NOAA's groups, placed as the pixels are.
    settings : Settings

    Returns
    -------
    region : numpy.ndarray
        Each pixel's new region. A region that joined another is left with no pixels.
    group, split
        For each new region, as in `Partition`.
    """
    count = int(region.max(initial=-1)) + 1
    runs, leaders = Runs.of_labels(region, count), np.arange(count)
    if settings.pair_polarities and count > 1:
        leaders = pairing.partners(runs, surface, field)
    region, group, split = runs.spread(leaders.astype(region.dtype)), [-1] * count, [""] * count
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
    return region, np.array(group, int), split


def keys_at(
    time: np.datetime64, latitude: np.ndarray, longitude: np.ndarray, cutout_number: int = 0
) -> np.ndarray:
    """Key regions by the frame's second and the place of their strongest field.

    Unlike a rank in the frame, that place does not change when other regions come and go.
    Cutouts can overlap, so they are keyed by their HARP or TARP number.
    """
    row = ((latitude + 90) * _CELLS_PER_DEGREE).astype(np.int64)
    column = ((longitude + 180) * _CELLS_PER_DEGREE).astype(np.int64)
    cells = row * 360 * _CELLS_PER_DEGREE + column
    if cutout_number > 0:
        cells[:] = _first_cell(cutout_number)
    taken: list[int] = []
    for cell in cells.tolist():
        while cell in taken:
            cell += 1
        taken.append(cell)
    return second_of(time) * KEYS_PER_SECOND + np.array(taken, np.int64)


def _first_cell(cutout_number: int | np.ndarray) -> int | np.ndarray:
    return _FIRST_CUTOUT + cutout_number % _CUTOUTS * _PER_CUTOUT


def frames_of(keys: np.ndarray, timeline: Timeline) -> np.ndarray:
    """Return the number of the frame that holds each of these regions."""
    numbers = timeline.coordinate("cutout_number")
    cell = np.where(numbers > 0, _first_cell(numbers), 0)
    # Of frames in one second, one with a magnetogram is the one with regions.
    order = np.argsort(~timeline.has("magnetogram"), kind="stable")
    own, first = np.unique(
        (second_of(timeline.time) * KEYS_PER_SECOND + cell)[order], return_index=True
    )
    cell = keys % KEYS_PER_SECOND
    wanted = keys - np.where(cell >= _FIRST_CUTOUT, cell % _PER_CUTOUT, cell)
    if (missing := ~np.isin(wanted, own)).any():
        time = (keys[missing][0] // KEYS_PER_SECOND).astype("M8[s]")
        raise InputError(f"the table has regions at {time}, where the images have no frame")
    return order[first[np.searchsorted(own, wanted)]]


def second_of(time: np.datetime64 | np.ndarray) -> np.ndarray:
    """Return the seconds since 1970 with which the keys of a frame's regions begin."""
    return np.asarray(time, "datetime64[s]").astype(np.int64)
