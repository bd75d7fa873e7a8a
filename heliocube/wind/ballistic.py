"""Ballistic mapping of the wind back to the source surface."""

from functools import partial

import numpy as np
import xarray as xr

from heliocube import missions, variables
from heliocube.geometry import AU, CARRINGTON_RATE, SOLAR_RADIUS, earth_ephemeris, wrap_longitude
from heliocube.wind.place import PLACE, require_place
from heliocube.wind.series import Clock, Columns, along_time, require

SOURCE_SURFACE = 2.5 * SOLAR_RADIUS
TRAVEL_ERROR = 0.15
OUTPUTS = (
    *("launch_time", "carrington_rotation", "carrington_longitude", "carrington_latitude"),
    *("launch_time_error", "carrington_longitude_error"),
)


def _kernel(times: np.ndarray, table: Columns, share: float, error: float) -> list[np.ndarray]:
    """Map from the place in `table`, or else from this `share` of the way to Earth."""
    earth, speed = earth_ephemeris(times.view("M8[ns]")), table["proton_speed"]
    if "observer_distance" in table:
        distance, latitude, longitude = (table.get(name, np.nan * speed) for name in PLACE)
        distance, west = AU * distance, wrap_longitude(longitude - earth.carrington_longitude)
    else:
        distance, latitude, west = share * earth.distance, earth.latitude, np.zeros(len(times))
    seconds = (distance - SOURCE_SURFACE) / np.where(speed > 0, 1e3 * speed, np.nan)
    # The wind flies straight, so its source has turned west at the Sun's sidereal rate.
    turned = CARRINGTON_RATE * seconds / 86400
    return [
        times / 1e9 - seconds,
        np.nan_to_num(np.floor(earth.carrington_rotation - (west + turned) / 360), nan=-1),
        (earth.carrington_longitude + west + turned) % 360,
        np.where(np.isnan(seconds), np.nan, latitude),
        error * seconds / 3600,
        error * turned,
    ]


def _as_time(seconds: np.ndarray) -> np.ndarray:
    return np.asarray(np.rint(seconds * 1e3).astype("M8[ms]").astype("M8[ns]"))


def backmap(ds: xr.Dataset, *, travel_error: float = TRAVEL_ERROR) -> xr.Dataset:
    """Map each sample back to the source surface, at 2.5 solar radii, at its constant speed.

    This ignores the wind's acceleration, stream interactions and the coronal field, so the result
    is a candidate source. It starts from the observer's place. The rotation is the one in which
    the source's longitude faced Earth nearest to the launch, as for a synoptic map.

    Parameters
    ----------
    ds : xarray.Dataset
        With `proton_speed`, and away from Earth with `observer_distance`. Without
        `observer_latitude` and `observer_longitude` too, the source's place is NaN and a note
        says so. If it is lazy, so is the result.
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
    names = ["proton_speed"]
    if not missions.near_earth(ds):
        known = [name for name in PLACE if name in ds]
        require_place(ds, known if "observer_distance" in ds else PLACE, "back-mapping")
        names += known
        if missing := [name for name in PLACE if name not in ds]:
            note = f"The source's place is unknown; for that, add {' and '.join(missing)}."
            ds = ds.assign_attrs(notes=[*ds.attrs.get("notes", []), note])
    share = missions.earth_share(str(ds.attrs.get("source", missions.UNKNOWN.name)))
    kernel = partial(_kernel, share=share, error=travel_error)
    outputs = {name: variables.attrs(name) for name in OUTPUTS}
    result = along_time(Clock(ds), names, kernel, outputs, dtype=np.float64)
    launch = xr.apply_ufunc(
        _as_time,
        result["launch_time"],
        dask="parallelized",
        output_dtypes=["M8[ns]"],
        keep_attrs=True,
    )
    rotation = result["carrington_rotation"].astype(np.int16)
    return result.assign(launch_time=launch, carrington_rotation=rotation)
