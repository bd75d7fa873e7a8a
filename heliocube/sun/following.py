"""One region, or one track, cut out of its frames as an image cube."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import astropy.units as u
import numpy as np
import xarray as xr

from heliocube.errors import InputError
from heliocube.geometry import (
    OBSERVABLES,
    Frame,
    Images,
    cube_coords,
    rotate_longitude,
    wrap_longitude,
)
from heliocube.parallel import n_threads
from heliocube.sun.apply import Mapper
from heliocube.sun.cubes import Timeline, cubes_of, is_lazy
from heliocube.sun.filters import Window, padded_window
from heliocube.sun.grid import bin_step
from heliocube.sun.masks import Product, gather
from heliocube.sun.region_table import rows_by_frame
from heliocube.sun.scene import Scene
from heliocube.sun.settings import Settings, length
from heliocube.sun.table import as_rows

_PRODUCTS = (*(Product(name, "f4") for name in OBSERVABLES), Product("mask"))
_BOX = "latitude_min", "latitude_max", "longitude_min", "longitude_max"


def cutout(images: Images, rows: xr.Dataset, margin: u.Quantity | str = "10 Mm") -> xr.Dataset:
    """Cut one region, or one track, out of its frames.

    The window has one size, and turns with the Sun. Its pixels are the frames' own: none is
    interpolated or rescaled, and each frame keeps its geometry, so every image call works on it.

    Parameters
    ----------
    images : xarray.Dataset or xarray.DataTree
        The cube or the cutouts that the table describes.
    rows : xarray.Dataset
        One row of a table from `regions`, or any rows of one track.
    margin : Quantity or str
        The room left around the region.

    Returns
    -------
    xarray.Dataset
        An image cube with a frame for each row, lazy if `images` is. Its ``mask`` is 1 in the
        region, 0 outside and -1 with no data, and the coordinate ``region`` has the rows' keys.

    Examples
    --------
    >>> import heliocube as hc
    >>> mdi = hc.simulate.sun(3, size=512)
    >>> table = mdi.sun.regions()
    >>> mdi.sun.cutout(table.isel(region=table["track"] == 1)).sizes["time"]
    3
    """
    rows = _one_track(rows)
    timeline = Timeline(list(cubes_of(images).values()))
    keys, splits = rows_by_frame(rows, timeline)
    numbers = np.array(list(keys))
    frames = timeline.frames(numbers)
    windows = _windows(frames, rows, float(length("margin", margin).value))
    cut = partial(_cut, keys, dict(zip(keys, windows, strict=True)))
    results = Mapper(timeline, Settings.recorded(rows.attrs))(cut, numbers, srs=splits)

    coords = cube_coords([_moved(*pair) for pair in zip(frames, windows, strict=True)])
    grid = xr.Dataset(coords=coords).assign_coords(region=("time", rows["region"].to_numpy()))
    kept = {name: images.attrs[name] for name in ("inputs", "simulated") if name in images.attrs}
    cube = gather(results, _PRODUCTS, grid, kept)
    if any(map(is_lazy, timeline.cubes)):
        return cube
    return cube.compute(scheduler="threads", num_workers=n_threads())


def _one_track(rows: xr.Dataset) -> xr.Dataset:
    rows = as_rows(rows, "region", "time", *_BOX).compute().sortby("region")
    count = rows.sizes["region"]
    if not count:
        raise InputError("there are no rows to cut out")
    several_tracks = "track" in rows and np.unique(rows["track"]).size > 1
    if several_tracks or np.unique(rows["time"]).size < count:
        raise InputError(
            "cutout takes one region or one track, and these rows are of several; "
            "choose one, as in table.isel(region=table.track == 1)"
        )
    return rows


def _windows(frames: list[Frame], rows: xr.Dataset, margin: float) -> list[Window]:
    """Return windows of one size about a point that turns with the Sun, which hold every row."""
    sizes = [frame.pixel_size for frame in frames]
    if max(sizes) > 1.12 * min(sizes) or len({frame.is_cea for frame in frames}) > 1:
        raise InputError(
            "these rows' frames differ in pixel size or projection, so they do not form one cube; "
            "choose the rows of one instrument"
        )
    south, north, east, west = (rows[name].to_numpy() for name in _BOX)
    west = east + (west - east) % 360
    latitude = float(np.median((south + north) / 2))
    seconds = (rows["time"].to_numpy() - frames[0].time) / np.timedelta64(1, "s")
    at_first = rotate_longitude((east + west) / 2, latitude, -seconds)
    longitude = at_first[0] + np.median(wrap_longitude(at_first - at_first[0]))
    longitudes = rotate_longitude(longitude, latitude, seconds)

    centres, reach = [], np.zeros(2)
    for i, frame in enumerate(frames):
        latitudes = np.linspace(south[i], north[i], 17)[:, None]
        box = np.reshape(frame.to_pixel(latitudes, np.linspace(east[i], west[i], 17)), (2, -1))
        box = box[:, np.isfinite(box).all(axis=0)]
        centre = np.array(frame.to_pixel(latitude, longitudes[i]))
        # The point may be behind the limb while part of the region is still in view.
        centres.append(centre if np.isfinite(centre).all() else box.mean(axis=1))
        reach = np.maximum(reach, np.abs(box - centres[-1][:, None]).max(axis=1))

    # Whole working pixels, so that the masks of the cutout are those of its frames.
    step = bin_step(frames[0])
    half_height, half_width = (
        math.ceil((r + margin / min(sizes)) / step + 1) * step for r in reach
    )
    corners = np.rint(np.array(centres) / step).astype(int) * step - (half_height, half_width)
    return [(top, left, 2 * half_height, 2 * half_width) for top, left in corners.tolist()]


def _moved(frame: Frame, window: Window) -> Frame:
    top, left, height, width = window
    y, x = frame.reference_y - top, frame.reference_x - left
    return replace(frame, shape=(height, width), reference_y=y, reference_x=x)


def _cut(
    keys: Mapping[int, np.ndarray], windows: Mapping[int, Window], scene: Scene
) -> list[np.ndarray]:
    window = windows[scene.index]
    mask = np.minimum(scene.smart, 0).astype(np.int8)
    mask[scene.pixels(keys[scene.index][0])] = 1
    images = [
        np.empty((0, 0), "f4") if each is None else each
        for each in (scene.continuum, scene.magnetogram)
    ]
    return [
        *(padded_window(image, *window, np.nan) for image in images),
        padded_window(mask, *window, -1),
    ]
