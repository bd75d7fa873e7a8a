"""Put continuum images and magnetograms on one time axis and one pixel grid, lazily."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from dask.task_spec import Task

from heliocube.aliases import Duration
from heliocube.geometry import OBSERVABLES, Frame, cube_coords
from heliocube.io.images.keywords import CALIBRATIONS
from heliocube.io.images.scan import Image
from heliocube.io.times import duration
from heliocube.notes import Remarks
from heliocube.variables import attrs

TOLERANCE = "96min"
# Interpolating to correct a smaller shift would blur more than it mends.
NEGLIGIBLE_SHIFT = 0.1


def rank(frame: Frame) -> tuple[int, bool]:
    """Order the images of one time: the best calibration first, then the line-of-sight field."""
    if not frame.has_magnetogram:
        return 0, False
    return CALIBRATIONS.index(frame.calibration), frame.field_component == "radial"


def nanoseconds(images: Sequence[Image]) -> np.ndarray:
    """Return the images' times as integers."""
    return np.array([image.frame.time for image in images], "datetime64[ns]").view(np.int64)


def distinct(images: Sequence[Image], observable: str, remarks: Remarks) -> list[Image]:
    """Return the best image of one observable at each time, in order of time."""
    images = [image for image in images if image.observable == observable]
    best: dict[int, Image] = {}
    for time, image in zip(nanoseconds(images).tolist(), images, strict=True):
        if (rival := best.setdefault(time, image)) is not image:
            best[time], other = sorted((rival, image), key=lambda each: rank(each.frame))
            remarks.note_about(other.name, f"left out, as another {observable} has the same time")
    return [best[time] for time in sorted(best)]


def _partners(fields: np.ndarray, continua: np.ndarray, tolerance: Duration) -> dict[int, int]:
    """Map magnetograms to continuum images. Each image asks for the nearest; the closest wins."""
    limit = duration(tolerance, "tolerance")
    if not (fields.size and continua.size):
        return {}
    nearest = pd.Index(fields).get_indexer(pd.Index(continua), method="nearest")
    gaps = np.abs(fields[nearest] - continua)
    closest_last = np.argsort(gaps, kind="stable")[::-1]
    return {int(nearest[n]): int(n) for n in closest_last if gaps[n] <= limit}


def _aligned(read: Callable[[], np.ndarray], own: Frame, target: Frame) -> np.ndarray:
    """Read an image and bring it onto another frame's grid and time."""
    pixels = read()
    probes = np.meshgrid(*(np.linspace(0, size - 1, 9) for size in target.shape))
    shifts = np.hypot(*np.subtract(target.rotate_pixels(own, *probes), probes))
    shifts = shifts[np.isfinite(shifts)]
    if shifts.size and shifts.max() < NEGLIGIBLE_SHIFT:
        return pixels
    import cv2

    row, column = target.rotate_pixels(own)
    for index in (row, column):
        cv2.patchNaNs(index, -10)
    return cv2.remap(pixels, column, row, cv2.INTER_CUBIC, borderValue=(np.nan,))


def _frame(read: Callable[[], np.ndarray]) -> np.ndarray:
    return read()[None]


def stack(images: Sequence[Image | None], name: str, shape: tuple[int, int]) -> xr.Variable:
    """Return a lazy variable with one task and one chunk per image, and NaN for None."""
    tokens = "\n".join([str(shape), *(image.token if image else "" for image in images)])
    layer = f"read-{name}-{hashlib.sha1(tokens.encode(errors='replace')).hexdigest()}"
    absent = partial(np.full, shape, np.nan, np.float32)
    graph = {}
    for index, image in enumerate(images):
        key = (layer, index, 0, 0)
        graph[key] = Task(key, _frame, image.read if image else absent)
    chunks = ((1,) * len(images), shape[:1], shape[1:])
    array = da.Array(graph, layer, chunks, meta=np.empty((0, 0, 0), np.float32))
    return xr.Variable(("time", "y", "x"), array, attrs(name))


def _recorded(continuum: Frame) -> np.datetime64:
    return continuum.time if np.isnat(continuum.continuum_time) else continuum.continuum_time


def paired(
    images: Sequence[Image], remarks: Remarks, tolerance: Duration = TOLERANCE
) -> xr.Dataset:
    """Return the image cube of images that share an instrument and a shape."""
    continua, fields = (distinct(images, name, remarks) for name in OBSERVABLES)
    partners = _partners(nanoseconds(fields), nanoseconds(continua), tolerance)
    rows: list[tuple[Frame, Image | None, Image | None]] = []
    for index, field in enumerate(fields):
        frame, moved = field.frame, None
        if index in partners:
            own = continua[partners[index]]
            frame = replace(frame, has_continuum=True, continuum_time=_recorded(own.frame))
            read = partial(_aligned, own.read, own.frame, frame)
            moved = Image(own.name, frame, read, f"{own.token} {field.token}")
        rows.append((frame, moved, field))
    for index in sorted(set(range(len(continua))) - set(partners.values())):
        own = continua[index]
        rows.append((replace(own.frame, continuum_time=_recorded(own.frame)), own, None))
    order = np.argsort(np.array([row[0].time for row in rows]), kind="stable")
    series, *columns = zip(*(rows[index] for index in order), strict=True)
    variables = {
        name: stack(column, name, series[0].shape)
        for name, column in zip(OBSERVABLES, columns, strict=True)
    }
    return xr.Dataset(variables, cube_coords(series))
