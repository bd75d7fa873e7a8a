"""A simulated mission of MDI-like images, and the list of the regions planted in it."""

import math
from functools import lru_cache

import cv2
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from heliocube.aliases import Duration, Instant
from heliocube.errors import InputError
from heliocube.geometry import Frame, cube_coords, earth_ephemeris, view_from_earth
from heliocube.io.times import duration, to_time
from heliocube.simulate.sun_groups import SLOT_DAYS, Group, groups, plages
from heliocube.simulate.sun_network import network
from heliocube.simulate.sun_pictures import HALF_SIZE, STEP, picture
from heliocube.variables import attrs

START = "2002-01-01"
QUIET_COUNTS = 10_000.0
_DTYPES = {
    "continuum": np.float32,
    "magnetogram": np.float32,
    "true_stara": np.int8,
    "true_noaa": np.int32,
}
_SPARE_NOISE = 2**20


def sun(
    frames: int = 30,
    *,
    start: Instant = START,
    cadence: Duration = "96min",
    size: int = 1024,
    regions_per_day: float = 0.9,
    continuum_every: int = 1,
    noise: float = 1.0,
    random_state: int = 0,
    chunk: int | None = None,
) -> xr.Dataset:
    """Simulate full-disk images of a rotating Sun, lazily.

    Groups of the four Mount Wilson classes grow, cross the disk once and decay, among spotless
    plages and a magnetic network. The classes overlap in flux and R, as real ones do. A frame
    depends on its time, and not on the length, cadence or chunks of the mission.

    Parameters
    ----------
    frames : int
        How many.
    start : str or datetime
        The first time, in UTC.
    cadence : str or timedelta
        The time between frames.
    size : int
        The side of a frame in pixels. MDI's is 1024; fewer make a coarser view of the whole disk.
    regions_per_day : float
        How many groups cross the central meridian a day, from 0 to 1.1.
    continuum_every : int
        One frame in this many has a continuum image. MDI's ratio is about 4.
    noise : float
        Scales the noise, which is 20 G in the field and 1.2% in the continuum.
    random_state : int
        The seed.
    chunk : int, optional
        Frames in a chunk. By default, a million pixels.

    Returns
    -------
    xarray.Dataset
        An image cube, with the truth as ``true_stara`` and ``true_noaa``. `sun_regions` lists
        the groups.

    Examples
    --------
    >>> import heliocube as hc
    >>> mdi = hc.simulate.sun(3, size=256)
    >>> mdi.magnetogram.shape
    (3, 256, 256)
    """
    if size < 8 or continuum_every < 1:
        raise InputError("size must be at least 8, and continuum_every at least 1")
    times = _times(frames, start, cadence, regions_per_day)
    observed = np.arange(frames) % continuum_every == 0
    coords = cube_coords(view_from_earth(times, size))
    coords = coords.assign(has_continuum=("time", observed, attrs("has_continuum")))
    per_chunk = chunk or max(1, 2**20 // size**2)

    def variable(name: str) -> xr.Variable:
        shown = np.where(observed | (name != "continuum"), times, np.datetime64("NaT", "ns"))
        blocks = da.from_array(shown, chunks=per_chunk)
        pixels = blocks.map_blocks(
            _render,
            *(name, size, float(regions_per_day), float(noise), int(random_state)),
            new_axis=(1, 2),
            chunks=(*blocks.chunks, (size,), (size,)),
            meta=np.empty((0, 0, 0), _DTYPES[name]),
        )
        return xr.Variable(("time", "y", "x"), pixels, attrs(name))

    return xr.Dataset({name: variable(name) for name in _DTYPES}, coords, {"simulated": 1})


def sun_regions(
    frames: int = 30,
    *,
    start: Instant = START,
    cadence: Duration = "96min",
    regions_per_day: float = 0.9,
    random_state: int = 0,
) -> pd.DataFrame:
    """List the groups that `sun` plants, given the same arguments, without drawing a frame.

    Returns
    -------
    pandas.DataFrame
        A row for each group on the disk at each midnight, as `heliocube.read_srs` gives, so it
        serves as ``srs=``. ``peak_field`` is in gauss.

    Examples
    --------
    >>> import heliocube as hc
    >>> srs = hc.simulate.sun_regions(60, cadence="1D")
    >>> sorted(srs.mount_wilson.unique())
    ['alpha', 'beta', 'beta-gamma', 'beta-gamma-delta']
    """
    first, last = _day(_times(frames, start, cadence, regions_per_day)[[0, -1]])
    first, last = math.floor(first), math.ceil(last)
    rows = []
    for group in groups(first, last, float(regions_per_day), int(random_state)):
        days = round(group.meridian_day) + np.arange(-8, 9)
        areas = group.spot_area * group.growth(days) ** 2
        rows += [
            (day, group.noaa, group.latitude, west, area, group.mount_wilson, group.peak_field)
            for day, west, area in zip(days, group.longitude(days), areas, strict=True)
            if first <= day <= last and abs(west) < 90 and area > 0
        ]
    types = {"time": "int64", "noaa": "int64", "latitude": float, "longitude": float}
    types |= {"spot_area": float, "mount_wilson": str, "peak_field": float}
    table = pd.DataFrame(rows, columns=list(types)).astype(types)
    table["time"] = table["time"].to_numpy().astype("datetime64[D]").astype("datetime64[ns]")
    meridian = earth_ephemeris(table["time"].to_numpy()).carrington_longitude
    table.insert(4, "carrington_longitude", (table["longitude"] + meridian) % 360)
    return table.sort_values(["time", "noaa"], ignore_index=True)


def _times(frames: int, start: Instant, cadence: Duration, per_day: float) -> np.ndarray:
    first, step = pd.Timestamp(to_time(start)), pd.Timedelta(duration(cadence))
    if frames < 1 or step < pd.Timedelta("1s") or first.year <= 1970:
        raise InputError("a mission needs a frame, a cadence of 1 s or more and a start after 1970")
    if not 0 <= per_day <= 2 / SLOT_DAYS:
        raise InputError(f"regions_per_day must be from 0 to {2 / SLOT_DAYS:.1f}, not {per_day}")
    return pd.date_range(first, periods=frames, freq=step).to_numpy("datetime64[ns]")


def _day(times: np.ndarray) -> np.ndarray:
    return (times - np.datetime64(0, "ns")) / np.timedelta64(1, "D")


def _render(
    times: np.ndarray, name: str, size: int, per_day: float, noise: float, seed: int
) -> np.ndarray:
    """Draw one variable at each time; NaT stands for a frame that lacks it."""
    blank = 1 if name == "continuum" else 0
    images = np.full((len(times), size, size), blank, _DTYPES[name])
    for image, time in zip(images, times, strict=True):
        if np.isnat(time):
            image[:] = np.nan
            continue
        (frame,) = view_from_earth(time, size)
        day = float(_day(time))
        seen = groups(day, day, per_day, seed)
        for group in seen:
            _paint(image, name, frame, group, day)
        if name == "continuum":
            image += _noise(size, seed, time, 0) * np.float32(0.012 * noise)
            image *= _limb_darkening(frame)
        elif name == "magnetogram":
            for plage in plages(seen):
                _paint(image, name, frame, plage, day)
            image += network(frame, day, seed)
            image += _noise(size, seed, time, 1) * np.float32(20 * noise)
        np.copyto(image, np.nan if image.dtype.kind == "f" else -1, where=~frame.disk())
    return images


def _paint(image: np.ndarray, name: str, frame: Frame, group: Group, day: float) -> None:
    """Project a group's picture onto the pixels that see it."""
    growth, longitude = float(group.growth(day)), float(group.longitude(day))
    if not growth or abs(longitude) > 100:
        return
    north_step = frame.solar_radius / 1e6 * math.pi / 180 / growth  # picture Mm in a degree
    west_step = north_step * math.cos(math.radians(group.latitude))
    grid = np.linspace(-1, 1, 9)
    rows, columns = frame.to_pixel(
        group.latitude + grid[:, None] * HALF_SIZE[0] / north_step,
        longitude + grid * HALF_SIZE[1] / west_step,
    )
    if np.isnan(rows).all():
        return
    box = tuple(slice(max(int(np.nanmin(v)), 0), int(np.nanmax(v)) + 2) for v in (rows, columns))
    axis = np.arange(len(image), dtype=np.float32)
    surface = frame.locate(axis[box[0], None], axis[None, box[1]])
    x = ((surface.longitude - longitude) * west_step + HALF_SIZE[1]) / STEP
    y = ((surface.latitude - group.latitude) * north_step + HALF_SIZE[0]) / STEP
    seen = cv2.remap(
        getattr(picture(group, 1450 / len(image)), name),
        np.nan_to_num(x, nan=-9).astype(np.float32),
        np.nan_to_num(y, nan=-9).astype(np.float32),
        cv2.INTER_LINEAR if image.dtype.kind == "f" else cv2.INTER_NEAREST,
        borderValue=1.0 if name == "continuum" else 0.0,
    )
    if name == "continuum":
        image[box] *= seen
    elif name == "magnetogram":
        image[box] += seen * surface.mu  # a vertical field, along the line of sight
    else:
        image[box] = np.maximum(image[box], seen)


def _limb_darkening(frame: Frame) -> np.ndarray:
    """Return the quiet Sun's counts, by a quadratic law that fits MDI's images."""
    axis = np.arange(frame.shape[0], dtype=np.float32)
    square = ((axis - frame.reference_x) / frame.radius_pixels) ** 2
    depth = 1 - np.sqrt(np.maximum(1 - square[:, None] - square, 0))
    return QUIET_COUNTS - depth * (0.37 * QUIET_COUNTS + 0.22 * QUIET_COUNTS * depth)


@lru_cache(maxsize=2)
def _noise_bank(size: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal(size**2 + _SPARE_NOISE, np.float32)


def _noise(size: int, seed: int, time: np.datetime64, stream: int) -> np.ndarray:
    """Cut a frame's noise from a bank, since fresh draws would cost more than all the rest."""
    offset = np.random.default_rng([seed, int(time.astype(np.int64)), stream]).integers(
        _SPARE_NOISE
    )
    return _noise_bank(size, seed)[offset : offset + size**2].reshape(size, size)
