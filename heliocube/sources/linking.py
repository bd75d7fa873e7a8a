"""Linking the wind to the active regions and coronal holes that it may have come from."""

from functools import partial

import astropy.units as u
import numpy as np
import xarray as xr

from heliocube import variables
from heliocube.aliases import Duration
from heliocube.errors import InputError
from heliocube.geometry import earth_ephemeris, rotation_rate, wrap_longitude
from heliocube.io.paths import Paths
from heliocube.io.times import DAY, duration
from heliocube.parallel import with_own_tasks
from heliocube.sources.ambient import footpoints, on_source_surface
from heliocube.sources.sightings import REGION_REACH, Regions, Sightings, in_days
from heliocube.wind.series import Clock, Columns, along_time

# A footpoint within this many degrees of closed field is at a hole's edge.
EDGE_WIDTH = 2.0
# Regions are seen well within this many degrees of Earth's central meridian.
IN_VIEW = 60.0
SOURCE_TYPES = variables.REGISTRY["source_type"].meanings


def _ballistic(_: np.ndarray, wind: Columns, seen: Sightings, tolerance: float) -> list[np.ndarray]:
    place = wind["carrington_latitude"], wind["carrington_longitude"]
    return list(seen.nearest(wind["launch"], *place, tolerance))


def _when_in_view(launch: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    """Return the day nearest to `launch` on which Earth saw a Carrington longitude well."""
    earth = earth_ephemeris((launch * 86400).astype("M8[s]"))
    west = wrap_longitude(longitude - earth.carrington_longitude)
    return launch - (west - west.clip(-IN_VIEW, IN_VIEW)) / rotation_rate(15)


def _from_footpoint(
    _: np.ndarray, wind: Columns, seen: Sightings, tolerance: float, reach: float, edge: float
) -> list[np.ndarray]:
    latitude, longitude = wind["footpoint_latitude"], wind["footpoint_longitude"]
    day = _when_in_view(wind["launch"], longitude)
    row, distance = seen.nearest(day, latitude, longitude, tolerance)
    # The first that holds counts.
    rules = {
        "unknown": np.isnan(latitude) | (wind["sector_mismatch"] == 1),
        "active_region": distance <= reach,
        "coronal_hole_edge": wind["edge_distance"] <= edge,
        "coronal_hole_interior": np.isfinite(latitude),
    }
    kind = np.select(list(rules.values()), list(map(SOURCE_TYPES.index, rules)))
    return [np.where(kind == SOURCE_TYPES.index("active_region"), row, -1), distance, kind]


def _degrees(name: str, angle: u.Quantity | float) -> float:
    try:
        return float(u.Quantity(angle, u.deg).value)
    except (TypeError, u.UnitsError) as error:
        raise InputError(f"{name} must be an angle, such as 10 * u.deg, not {angle!r}") from error


def link(
    wind: xr.Dataset,
    regions: Regions | None,
    *,
    maps: xr.Dataset | Paths | None = None,
    tolerance: Duration = "12h",
    reach: u.Quantity | float = REGION_REACH * u.deg,
    edge: u.Quantity | float = EDGE_WIDTH * u.deg,
) -> xr.Dataset:
    """Give each wind sample its source on the Sun.

    With `maps`, the wind is followed through the corona to its footpoint. Without, the mapping is
    ballistic, and the nearest region is named however far away it is, which says little.

    Parameters
    ----------
    wind : xarray.Dataset
        A wind cube with `proton_speed`. If it or the maps are lazy, so is the result.
    regions : xarray.Dataset, pandas.DataFrame, paths or None
        A table from ``mdi.sun.regions()``, or NOAA's region summaries, read or as files. With
        `maps` it may be None, and no source is then an active region.
    maps : xarray.Dataset or paths, optional
        Synoptic maps, as for ``wind.footpoints(maps)``. For other settings than the default, pass
        the result of that call as `wind`, and no maps.
    tolerance : str
        How far from the launch the nearest frame or report may be. For a footpoint that Earth could
        not see then, this counts from the nearest time when it could.
    reach : Quantity
        A region within this angle of the footpoint is its source.
    edge : Quantity
        A footpoint within this angle of closed field is at the edge of its hole.

    Returns
    -------
    xarray.Dataset
        All that ``wind.backmap()`` gives, `source_distance` in degrees to the nearest region, and
        that region's key `region`, its `track` and, if known, its `noaa` number. For summaries,
        `region` is the row and `track` the NOAA number. They are -1 and NaN where no frame with a
        region covers the launch.

        With `maps`, also all that ``wind.footpoints(maps)`` gives, and `source_type`:
        ``coronal_hole_interior``, ``coronal_hole_edge``, ``active_region``, or ``unknown`` where
        there is no footpoint or the measured sector is not the model's. A region is then named
        only for ``active_region``.

    Examples
    --------
    >>> import heliocube as hc
    >>> groups = hc.simulate.sun_regions(30, cadence="1D")
    >>> linked = hc.link(hc.simulate.wind(days=30, regions=groups), groups)
    >>> int(linked.noaa[0]), bool(linked.noaa[-1] > 0)
    (-1, True)
    """
    if maps is not None:
        mapped = footpoints(wind, maps)
    elif "footpoint_latitude" in wind:
        mapped = wind
    elif regions is None:
        raise InputError("linking needs regions, or maps, or both")
    else:
        mapped = on_source_surface(wind)
    seen = Sightings(regions)
    days = duration(tolerance, "tolerance") / DAY

    if "footpoint_latitude" in mapped:
        names = ["footpoint_latitude", "footpoint_longitude", "edge_distance", "sector_mismatch"]
        outputs = ["row", "source_distance", "source_type"]
        kernel = partial(
            _from_footpoint,
            seen=seen,
            tolerance=days,
            reach=_degrees("reach", reach),
            edge=_degrees("edge", edge),
        )
    else:
        names = ["carrington_latitude", "carrington_longitude"]
        outputs = ["row", "source_distance"]
        kernel = partial(_ballistic, seen=seen, tolerance=days)
    clock = Clock(mapped.assign(launch=("time", in_days(mapped["launch_time"].data))))
    found = along_time(clock, [*names, "launch"], kernel, {name: {} for name in outputs})

    row = found["row"].astype(int)
    columns = {
        name: xr.apply_ufunc(keys.take, row, dask="parallelized", output_dtypes=[np.int64])
        for name, keys in seen.keys.items()
    }
    columns["source_distance"] = found["source_distance"]
    if "source_type" in found:
        columns["source_type"] = found["source_type"].astype(np.int8)
    columns = {name: column.assign_attrs(variables.attrs(name)) for name, column in columns.items()}
    if "noaa" in columns:
        columns["noaa"].attrs["long_name"] = "NOAA number of the source; -1 if no region is named"
    return with_own_tasks(mapped.assign(columns))
