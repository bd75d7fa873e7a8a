"""Frames of a cube as sunpy Maps, with headers built afresh from the cube's coordinates."""

import math
from typing import TYPE_CHECKING, NamedTuple

import dask
import numpy as np
import xarray as xr

from heliocube.aliases import Duration, Instant
from heliocube.errors import InputError, choose
from heliocube.geometry import OBSERVABLES, Frame, Images, cubes_in, frames, standard_images
from heliocube.io.images.times import as_tai
from heliocube.io.times import duration, to_time
from heliocube.missions.imagers import Keywords

if TYPE_CHECKING:
    from sunpy.map import GenericMap, MapSequence


def _iso(time: np.datetime64) -> str:
    return str(np.datetime_as_string(time, "us"))


def _axes(frame: Frame) -> Keywords:
    kinds = ("CRLN-CEA", "CRLT-CEA") if frame.is_cea else ("HPLN-TAN", "HPLT-TAN")
    unit, arcseconds = ("deg", 3600) if frame.is_cea else ("arcsec", 1)
    axes: dict[str, tuple[str, str] | tuple[float, float]] = {
        "CTYPE": kinds,
        "CUNIT": (unit, unit),
        "CRPIX": (frame.reference_x + 1, frame.reference_y + 1),
        "CRVAL": (frame.reference_longitude, frame.reference_latitude),
        "CDELT": (frame.scale_x / arcseconds, frame.scale_y / arcseconds),
    }
    return {f"{key}{axis}": pair[axis - 1] for key, pair in axes.items() for axis in (1, 2)}


def _content(frame: Frame, variable: str, units: str) -> Keywords:
    if variable == "magnetogram":
        origin = {"HC_CALIB": frame.calibration, "HC_FIELD": frame.field_component}
        return {"CONTENT": "Magnetogram", "BUNIT": "Gauss", **origin}
    if variable == "continuum":
        return {"CONTENT": "Continuum intensity", "BUNIT": frame.imager.continuum_unit}
    return {"CONTENT": variable, "BUNIT": units}


def header(frame: Frame, variable: str, units: str = "") -> Keywords:
    """Return the FITS keywords of one variable in one frame, as JSOC would write them."""
    cards: Keywords = {
        **_axes(frame),
        "CROTA2": frame.roll_angle,
        "DATE-OBS": _iso(frame.time if np.isnat(frame.start_time) else frame.start_time),
        # sunpy dates the observer by this keyword.
        "DATE-AVG": _iso(frame.time),
        "T_OBS": as_tai(frame.time),
        "T_REC": "" if np.isnat(frame.slot_time) else as_tai(frame.slot_time),
        "INTERVAL": "" if math.isnan(frame.exposure) else frame.exposure,
        "CRLN_OBS": frame.observer_carrington_longitude,
        "CRLT_OBS": frame.observer_latitude,
        "DSUN_OBS": frame.observer_distance,
        "RSUN_REF": frame.solar_radius,
        "RSUN_OBS": frame.radius_arcsec,
        "INSTRUME": frame.instrument,
        **frame.imager.keywords,
        "QUALITY": frame.quality,
        frame.imager.cutout_keyword: frame.cutout_number or "",
        "NOAA_AR": frame.cutout_noaa or "",
        **_content(frame, variable, units),
    }
    return {key: value for key, value in cards.items() if value != ""}


def _images(ds: xr.Dataset, variable: str | xr.DataArray) -> xr.DataArray:
    if isinstance(variable, str):
        names = [str(name) for name, array in ds.items() if {"y", "x"} <= set(array.dims)]
        variable = ds[choose("variable", variable, names)]
    if set(variable.dims) - {"time"} != {"y", "x"}:
        raise InputError(f"a Map needs the dimensions y and x, not {variable.dims}")
    return variable if "time" in variable.dims else variable.expand_dims("time")


class _Place(NamedTuple):
    """Where one frame of a variable is."""

    images: xr.DataArray
    position: int
    time: np.datetime64

    def image(self) -> xr.DataArray:
        return self.images.isel(time=[self.position])


def _places(source: Images, variable: str | xr.DataArray) -> list[_Place]:
    """List every frame of a cube, or of each cube of a tree in turn."""
    if isinstance(source, xr.DataTree) and isinstance(variable, str):
        arrays = [_images(cube, variable) for cube in cubes_in(source).values()]
    elif isinstance(source, xr.DataTree):
        arrays = [_images(xr.Dataset(), variable)]
    else:
        arrays = [_images(source, variable)]
    return [
        _Place(images, position, time)
        for images in arrays
        for position, time in enumerate(images["time"].to_numpy())
    ]


def _present(places: list[_Place]) -> list[_Place]:
    """Keep the frames that have their observable; for a mask, all."""
    if not places:
        raise InputError("there are no frames")
    name = places[0].images.name
    flag = f"has_{name}"

    def has(place: _Place) -> bool:
        flags = place.images.coords.variables.get(flag)
        if flags is None:
            return True
        return bool(flags.values[place.position] if flags.ndim else flags.values)

    if present := [place for place in places if has(place)]:
        return present
    raise InputError(f"none of these frames has a {name}")


def _nearest(places: list[_Place], time: Instant, tolerance: Duration) -> _Place:
    wanted = to_time(time)
    gaps = np.abs(np.array([place.time for place in places]) - wanted)
    nearest = places[gaps.argmin()]
    if gaps.min() > np.timedelta64(duration(tolerance, "tolerance"), "ns"):
        raise InputError(
            f"no frame is within {tolerance} of {wanted.astype('M8[s]')}: the nearest is at "
            f"{nearest.time.astype('M8[s]')}; give that time, or a larger tolerance"
        )
    return nearest


def _maps(images: xr.DataArray) -> list["GenericMap"]:
    from sunpy.map import Map

    name = str(images.name or "image")
    if name == "magnetogram" and images.dtype.kind == "f":
        images = standard_images(images.to_dataset())[name]
    units = images.attrs.get("units", "")
    if images.dtype.kind != "f" and name in OBSERVABLES:
        name, units = "mask", ""  # A comparison keeps the name of what was compared.
    pixels = images.transpose("time", "y", "x").to_numpy()
    pixels = pixels.astype(np.int8 if pixels.dtype == bool else pixels.dtype)
    return [
        Map(image, header(frame, name, units))
        for image, frame in zip(pixels, frames(images), strict=True)
    ]


def to_map(
    ds: Images,
    variable: str | xr.DataArray = "magnetogram",
    time: Instant | int | None = None,
    *,
    tolerance: Duration = "1D",
) -> "GenericMap":
    """Return one frame as a sunpy Map. `heliocube.io.maps.to_map` describes the arguments."""
    places = _places(ds, variable)
    if isinstance(time, int | np.integer):
        if not -len(places) <= time < len(places):
            raise InputError(f"there is no frame {time}: there are {len(places):,}")
        return _maps(_present([places[time]])[0].image())[0]
    places = _present(places)
    if time is not None:
        return _maps(_nearest(places, time, tolerance).image())[0]
    if len(places) > 1:
        raise InputError(
            f"there are {len(places)} frames; choose one with time=, or use to_sequence"
        )
    return _maps(places[0].image())[0]


def to_sequence(ds: Images, variable: str | xr.DataArray = "magnetogram") -> "MapSequence":
    """Return every frame that has `variable` as a sunpy MapSequence, held in memory."""
    from sunpy.map import MapSequence

    images = dask.compute(*(place.image() for place in _present(_places(ds, variable))))
    return MapSequence([_maps(image)[0] for image in images])
