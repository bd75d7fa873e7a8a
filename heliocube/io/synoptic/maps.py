"""Synoptic maps as sunpy Maps, with headers built afresh from the cube's coordinates."""

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from heliocube.aliases import Attributes, Instant
from heliocube.errors import InputError, choose
from heliocube.geometry import SOLAR_RADIUS, earth_ephemeris
from heliocube.io.synoptic.carrington import meridian_time
from heliocube.io.synoptic.read import DIMS, as_maps
from heliocube.io.times import to_time

if TYPE_CHECKING:
    from sunpy.map import GenericMap, MapSequence


def to_map(
    maps: xr.Dataset,
    variable: str | xr.DataArray = "Br",
    time: Instant | int | None = None,
    *,
    rotation: int | None = None,
) -> "GenericMap":
    """Return one rotation as a sunpy Map in Carrington coordinates.

    Parameters
    ----------
    maps : xarray.Dataset
        From `read_synoptic`. It may be cropped or strided.
    variable : str or xarray.DataArray
        The name of a map in `maps`, or an array computed from it.
    time : datetime-like, astropy.time.Time or int, optional
        A time within the rotation. An integer is a position among the maps.
    rotation : int, optional
        Its number. Both may be left out if there is one map.

    Returns
    -------
    sunpy.map.GenericMap
        In the cylindrical equal-area projection, as seen from Earth in mid-rotation.
    """
    fields = _fields(maps, variable)
    held = fields["rotation"].to_numpy()
    if isinstance(time, int | np.integer):
        if not -held.size <= time < held.size:
            raise InputError(f"there is no map at position {time}; rotation= takes a rotation")
        rotation = int(held[time])
    elif time is not None:
        rotation = int(earth_ephemeris(to_time(time)).carrington_rotation)
    elif rotation is None and held.size == 1:
        rotation = int(held[0])
    if rotation is None:
        raise InputError(f"there are {held.size} maps; choose one with rotation= or time=")
    if rotation not in held:
        raise InputError(f"there is no map of rotation {rotation}")
    return _map(fields.sel(rotation=rotation))


def to_sequence(maps: xr.Dataset, variable: str | xr.DataArray = "Br") -> "MapSequence":
    """Return every rotation as a sunpy MapSequence, held in memory. See `to_map`."""
    from sunpy.map import MapSequence

    return MapSequence([_map(field) for field in _fields(maps, variable)])


def _fields(maps: xr.Dataset, variable: str | xr.DataArray) -> xr.DataArray:
    if isinstance(variable, str):
        variable = maps[choose("variable", variable, list(map(str, maps)))]
    return as_maps(variable.to_dataset(name="Br"))["Br"].transpose(*DIMS)


def _axis(number: int, values: np.ndarray, reference: float) -> Attributes:
    """Return the keywords of an evenly spaced axis."""
    steps = np.diff(values)
    if not steps.size or not np.allclose(steps, steps[0], rtol=1e-4):
        raise InputError("a Map needs even steps in longitude and in sine latitude")
    step = float(steps.mean())
    return {
        f"CRPIX{number}": 1 + (reference - float(values[0])) / step,
        f"CRVAL{number}": reference,
        f"CDELT{number}": step,
        f"CUNIT{number}": "deg",
    }


def _map(field: xr.DataArray) -> "GenericMap":
    from sunpy.map import GenericMap

    rotation, longitude = int(field["rotation"]), field["longitude"].to_numpy()
    time = meridian_time(rotation)
    earth = earth_ephemeris(time)
    # In this projection the second axis is the sine of the latitude, times 180 / pi.
    height = np.degrees(np.sin(np.radians(field["latitude"].to_numpy())))
    header: Attributes = {
        **_axis(1, longitude, float(longitude.mean())),
        **_axis(2, height, 0.0),
        "CTYPE1": "CRLN-CEA",
        "CTYPE2": "CRLT-CEA",
        "PV2_1": 1.0,
        "CAR_ROT": rotation,
        "HC_LON0": float(longitude[0]),
        "DATE-OBS": str(np.datetime_as_string(time, "s")),
        "HGLN_OBS": 0.0,
        "HGLT_OBS": float(earth.latitude),
        "DSUN_OBS": float(earth.distance),
        "RSUN_REF": SOLAR_RADIUS,
        "INSTRUME": str(field["instrument"].item()) if "instrument" in field.coords else "",
        "BUNIT": field.attrs.get("units", ""),
    }
    values = field.to_numpy()
    return GenericMap(values.astype(np.int8 if values.dtype == bool else values.dtype), header)
