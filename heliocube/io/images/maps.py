"""Frames of a cube as sunpy Maps, with headers built afresh from the cube's coordinates."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from heliocube.errors import InputError, choose
from heliocube.geometry import Frame, frames
from heliocube.io.images.keywords import OBSERVABLES
from heliocube.io.images.times import as_tai
from heliocube.io.times import to_time

if TYPE_CHECKING:
    from sunpy.map import GenericMap, MapSequence

_INSTRUMENTS = {
    "MDI": {"TELESCOP": "SOHO", "WAVELNTH": 6768, "WAVEUNIT": "Angstrom"},
    "HMI": {"TELESCOP": "SDO/HMI", "WAVELNTH": 6173, "WAVEUNIT": "Angstrom"},
}


def _iso(time: np.datetime64) -> str:
    return str(np.datetime_as_string(time, "us"))


def _axes(frame: Frame) -> dict[str, Any]:
    kinds = ("CRLN-CEA", "CRLT-CEA") if frame.is_cea else ("HPLN-TAN", "HPLT-TAN")
    unit, arcseconds = ("deg", 3600) if frame.is_cea else ("arcsec", 1)
    axes = {
        "CTYPE": kinds,
        "CUNIT": (unit, unit),
        "CRPIX": (frame.reference_x + 1, frame.reference_y + 1),
        "CRVAL": (frame.reference_longitude, frame.reference_latitude),
        "CDELT": (frame.scale_x / arcseconds, frame.scale_y / arcseconds),
    }
    return {f"{key}{axis}": pair[axis - 1] for key, pair in axes.items() for axis in (1, 2)}


def _content(frame: Frame, variable: str, units: str) -> dict[str, Any]:
    if variable == "magnetogram":
        origin = {"HC_CALIB": frame.calibration, "HC_FIELD": frame.field_component}
        return {"CONTENT": "Magnetogram", "BUNIT": "Gauss", **origin}
    if variable == "continuum":
        unit = {"MDI": "Arbitrary intensity units", "HMI": "DN/s"}.get(frame.instrument, "")
        return {"CONTENT": "Continuum intensity", "BUNIT": unit}
    return {"CONTENT": variable, "BUNIT": units}


def header(frame: Frame, variable: str, units: str = "") -> dict[str, Any]:
    """Return the FITS keywords of one variable in one frame, as JSOC would write them."""
    cards = {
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
        **_INSTRUMENTS.get(frame.instrument, {}),
        "QUALITY": frame.quality,
        "TARPNUM" if frame.instrument == "MDI" else "HARPNUM": frame.cutout_number or "",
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


def _present(images: xr.DataArray) -> np.ndarray:
    """List the frames that have this observable; for a mask, all."""
    has = images.coords.get(f"has_{images.name}", True)
    present = np.flatnonzero(np.broadcast_to(has, images.sizes["time"]))
    if not present.size:
        raise InputError(f"none of these frames has a {images.name}")
    return present


def _maps(images: xr.DataArray) -> list["GenericMap"]:
    from sunpy.map import Map

    name, units = str(images.name or "image"), images.attrs.get("units", "")
    if images.dtype.kind != "f" and name in OBSERVABLES:
        name, units = "mask", ""  # A comparison keeps the name of what was compared.
    pixels = images.transpose("time", "y", "x").to_numpy()
    pixels = pixels.astype(np.int8 if pixels.dtype == bool else pixels.dtype)
    return [
        Map(image, header(frame, name, units))
        for image, frame in zip(pixels, frames(images), strict=True)
    ]


def to_map(
    ds: xr.Dataset, variable: str | xr.DataArray = "magnetogram", time: Any = None
) -> "GenericMap":
    """Return one frame as a sunpy Map.

    Parameters
    ----------
    ds : xarray.Dataset
        An image cube, or masks made from one. It may be cropped, strided, flipped or coarsened.
    variable : str or xarray.DataArray
        The name of an image or mask in `ds`, or an array computed from it.
    time : datetime-like, astropy.time.Time or int, optional
        The nearest frame that has the variable is taken. An integer is a position on the time axis.
        It may be left out if only one frame has the variable.

    Returns
    -------
    sunpy.map.GenericMap
        An ``MDIMap`` or ``HMIMap`` with its own copy of the pixels.
    """
    images = _images(ds, variable)
    if isinstance(time, int | np.integer):
        images, time = images.isel(time=[time]), None
    present = _present(images)
    if time is not None:
        gaps = images["time"].to_numpy()[present] - to_time(time)
        present = present[[np.abs(gaps).argmin()]]
    elif present.size > 1:
        raise InputError(
            f"there are {present.size} frames; choose one with time=, or use to_sequence"
        )
    return _maps(images.isel(time=present))[0]


def to_sequence(ds: xr.Dataset, variable: str | xr.DataArray = "magnetogram") -> "MapSequence":
    """Return every frame that has `variable` as a sunpy MapSequence, held in memory.

    Parameters
    ----------
    ds : xarray.Dataset
        An image cube, or masks made from one.
    variable : str or xarray.DataArray
        As for `to_map`.
    """
    from sunpy.map import MapSequence

    images = _images(ds, variable)
    return MapSequence(_maps(images.isel(time=_present(images))))
