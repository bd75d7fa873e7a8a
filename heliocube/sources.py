"""Linking the wind to the active regions that it may have come from."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from heliocube import variables
from heliocube.errors import InputError
from heliocube.geometry import CARRINGTON_RATE, angular_distance, rotation_rate
from heliocube.io.srs import read_srs
from heliocube.io.times import DAY, duration
from heliocube.wind.ballistic import backmap
from heliocube.wind.series import Clock, Columns, along_time

PLACE = ("time", "latitude", "carrington_longitude")
NAMES = ("region", "track", "noaa")


def _nearest(
    _: np.ndarray, wind: Columns, frames: np.ndarray, regions: dict[str, np.ndarray], reach: float
) -> list[np.ndarray]:
    """Return each sample's row among `regions`, which are in order of time, and its distance."""
    launch = wind["launch"]
    frame = frames[((frames[1:] + frames[:-1]) / 2).searchsorted(launch)]
    row, stop = (regions["time"].searchsorted(frame, side) for side in ("left", "right"))
    best, least = np.full(len(launch), -1), np.full(len(launch), np.inf)
    active = np.flatnonzero((np.abs(launch - frame) <= reach) & (row < stop))
    while len(active):
        at = row[active]
        drift = regions["drift"][at] * (launch[active] - frame[active])
        apart = angular_distance(
            wind["carrington_latitude"][active],
            wind["carrington_longitude"][active],
            regions["latitude"][at],
            regions["carrington_longitude"][at] + drift,
        )
        closer = apart < least[active]
        best[active[closer]], least[active[closer]] = at[closer], apart[closer]
        row[active] += 1
        active = active[row[active] < stop[active]]
    return [best, np.where(best < 0, np.nan, least)]


def _days(times: Any) -> Any:
    return (times - np.datetime64(0, "ns")) / np.timedelta64(1, "D")


def link(wind: xr.Dataset, regions: Any, *, tolerance: Any = "12h") -> xr.Dataset:
    """Give each wind sample the active region nearest to where, and when, it left the Sun.

    The mapping is ballistic. It ignores the coronal field and the wind's acceleration, so a link
    is a candidate source: compare `source_distance` with `carrington_longitude_error`.

    Parameters
    ----------
    wind : xarray.Dataset
        A wind cube with `proton_speed`. If it is lazy, so is the result.
    regions : xarray.Dataset, pandas.DataFrame or paths
        A table from ``mdi.sun.regions()``, or NOAA's region summaries, read or as files.
    tolerance : str
        How far from the launch the nearest frame or report may be.

    Returns
    -------
    xarray.Dataset
        All that ``wind.backmap()`` gives, `source_distance` in degrees, and the region's key
        `region`, its `track` and, if known, its `noaa` number. For summaries, `region` is the row
        and `track` the NOAA number. They are -1 and NaN where no frame with a region covers the
        launch.

    Examples
    --------
    >>> import heliocube as hc
    >>> groups = hc.simulate.sun_regions(30, cadence="1D")
    >>> linked = hc.link(hc.simulate.wind(days=30, regions=groups), groups)
    >>> int(linked.noaa[0]), bool(linked.noaa[-1] > 0)
    (-1, True)
    """
    if not isinstance(regions, xr.Dataset | pd.DataFrame):
        regions = read_srs(regions)
    if missing := [name for name in PLACE if name not in regions]:
        raise InputError(f"the regions lack {', '.join(missing)}")
    table = {name: np.asarray(regions[name]) for name in (*PLACE, *NAMES) if name in regions}
    table.setdefault("region", np.arange(len(table["time"])))
    if "noaa" in table:
        table.setdefault("track", table["noaa"])
    order = np.argsort(table["time"], kind="stable")
    places = {name: table[name][order] for name in PLACE} | {"time": _days(table["time"][order])}
    places["drift"] = rotation_rate(places["latitude"], synodic=False) - CARRINGTON_RATE
    reports = _days(np.array(regions.attrs.get("report_times", []), "M8[ns]"))
    # One frame in the far past spares the search an empty list.
    frames = np.unique(np.concatenate([[-1e9], places["time"], reports]))

    mapped = backmap(wind)
    reach = duration(tolerance, "tolerance") / DAY
    found = along_time(
        Clock(mapped.assign(launch=_days(mapped["launch_time"]))),
        ["launch", "carrington_latitude", "carrington_longitude"],
        partial(_nearest, frames=frames, regions=places, reach=reach),
        {"row": {}, "source_distance": variables.attrs("source_distance")},
    )
    for name in (name for name in NAMES if name in table):
        values, row = np.append(table[name][order].astype(np.int64), -1), found["row"].astype(int)
        column = xr.apply_ufunc(values.take, row, dask="parallelized", output_dtypes=[np.int64])
        mapped[name] = column.assign_attrs(variables.attrs(name))
    return mapped.assign(source_distance=found["source_distance"])
