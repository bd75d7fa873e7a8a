"""Ballistic mapping of the wind back to the source surface."""

from functools import partial

import numpy as np
import xarray as xr

from heliocube import variables
from heliocube.geometry import CARRINGTON_RATE, SOLAR_RADIUS, earth_ephemeris
from heliocube.wind.series import Clock, Columns, along_time, require

SOURCE_SURFACE = 2.5 * SOLAR_RADIUS
# ACE orbits the L1 point, this share of the way from the Sun to Earth.
L1 = 0.99
OUTPUTS = (
    *("launch_time", "carrington_rotation", "carrington_longitude", "carrington_latitude"),
    *("launch_time_error", "carrington_longitude_error"),
)


def _kernel(times: np.ndarray, table: Columns, place: float, error: float) -> list[np.ndarray]:
    earth, speed = earth_ephemeris(times.view("M8[ns]")), table["proton_speed"]
    seconds = (place * earth.distance - SOURCE_SURFACE) / np.where(speed > 0, 1e3 * speed, np.nan)
    # The wind flies straight, so its source has turned west at the Sun's sidereal rate.
    turned = CARRINGTON_RATE * seconds / 86400
    return [
        times / 1e9 - seconds,
        np.nan_to_num(np.floor(earth.carrington_rotation - turned / 360), nan=-1),
        (earth.carrington_longitude + turned) % 360,
        earth.latitude + 0 * seconds,
        error * seconds / 3600,
        error * turned,
    ]


def _as_time(seconds: np.ndarray) -> np.ndarray:
    return np.asarray(np.rint(seconds * 1e3).astype("M8[ms]").astype("M8[ns]"))


def backmap(ds: xr.Dataset, *, travel_error: float = 0.15) -> xr.Dataset:
    """Map each sample back to the source surface, at 2.5 solar radii, at its constant speed.

    This ignores the wind's acceleration, stream interactions and the coronal field, so the result
    is a candidate source. The observer is at Earth for OMNI data, and otherwise at L1.

    Parameters
    ----------
    ds : xarray.Dataset
        With `proton_speed`. If it is lazy, so is the result.
    travel_error : float
        The assumed relative error of the travel time. The default gives about 9 degrees for wind
        of 400 km/s, near the 10 degrees that Amaya et al. (2020) quote.

    Returns
    -------
    xarray.Dataset
        `launch_time`, `carrington_rotation`, `carrington_longitude` and `carrington_latitude`,
        with `launch_time_error` and `carrington_longitude_error`.

    Examples
    --------
    >>> import heliocube as hc
    >>> ace = hc.simulate.wind(days=5, start="2008-01-10", gaps=False)
    >>> int(ace.wind.backmap().carrington_rotation[0])
    2065
    """
    require(ds, ["proton_speed"], "back-mapping")
    place = 1.0 if str(ds.attrs.get("source", "")).upper() == "OMNI" else L1
    kernel = partial(_kernel, place=place, error=travel_error)
    outputs = {name: variables.attrs(name) for name in OUTPUTS}
    result = along_time(Clock(ds), ["proton_speed"], kernel, outputs, dtype=np.float64)
    launch = xr.apply_ufunc(
        _as_time,
        result["launch_time"],
        dask="parallelized",
        output_dtypes=["M8[ns]"],
        keep_attrs=True,
    )
    rotation = result["carrington_rotation"].astype(np.int16)
    return result.assign(launch_time=launch, carrington_rotation=rotation)
