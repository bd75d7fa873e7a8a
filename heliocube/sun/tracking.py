"""Follow regions across the disk, and choose rows from the table."""

from typing import Any

import astropy.units as u
import numpy as np
import pandas as pd
import xarray as xr

from heliocube.errors import InputError
from heliocube.sun.kernels import link
from heliocube.sun.settings import quantity
from heliocube.variables import attrs


def need_columns(table: xr.Dataset, *names: str) -> None:
    """Refuse a region table that lacks any of these columns."""
    if missing := [name for name in names if name not in table.variables]:
        hint = ": pass srs= to regions()" if missing == ["noaa"] else ", which regions() gives"
        raise InputError(f"this needs a region table with {', '.join(missing)}{hint}")


def track(table: xr.Dataset, look_back: Any = 48 * u.h, tolerance: Any = 5 * u.deg) -> xr.Dataset:
    """Give each region's rows one ``track`` number, from 1 in order of first appearance.

    Parameters
    ----------
    table : xarray.Dataset
        Rows from `regions` or `survey`, in any order.
    look_back : Quantity
        How long a track stays open without a new row.
    tolerance : Quantity
        How far a region may move, in latitude and in Carrington longitude, at the central
        meridian. It doubles towards the limb, and is never below the region's own radius.

    Returns
    -------
    xarray.Dataset
        The table with ``track``. Rows with one NOAA number always continue each other.
    """
    names = "time", "latitude", "longitude", "carrington_longitude", "area", "unsigned_flux"
    need_columns(table, *names)
    order = np.lexsort((table["region"], table["time"]))
    time, latitude, longitude, carrington, area, flux = (table[n].to_numpy()[order] for n in names)
    noaa = table["noaa"].to_numpy()[order] if "noaa" in table else np.zeros(order.size)
    near = quantity("tolerance", tolerance, u.deg).value
    limit = np.fmax(
        near / np.maximum(np.cos(np.radians(longitude)), 0.5), np.degrees(np.sqrt(2e-6 * area))
    )
    hours = (time - time[:1]) / np.timedelta64(1, "h")
    columns = np.array(
        [hours, latitude, carrington, limit, np.log10(np.fmax(flux, 1)), noaa], float
    )
    numbers = np.empty(order.size, np.int64)
    numbers[order] = link(columns, max(float(quantity("look_back", look_back, u.h).value), 1e-9))
    return table.assign(track=("region", numbers, attrs("track")))


def select(
    table: xr.Dataset,
    max_longitude: Any = 30 * u.deg,
    per_track: int | None = None,
    spotted: bool = False,
) -> xr.Dataset:
    """Keep the rows near the central meridian, and at most so many of each track.

    Parameters
    ----------
    table : xarray.Dataset
        From `regions`.
    max_longitude : Quantity or None
        The greatest distance from the central meridian; Moon et al. (2016) use 30 degrees.
    per_track : int, optional
        Keep this many rows of each track: those nearest the central meridian.
    spotted : bool
        Keep only rows with sunspots.
    """
    need_columns(table, "longitude", *["spot_area"] * spotted, *["track"] * bool(per_track))
    away = np.abs(table["longitude"].to_numpy())
    keep = np.ones(away.size, bool)
    if max_longitude is not None:
        keep &= away <= quantity("max_longitude", max_longitude, u.deg).value
    if spotted:
        keep &= table["spot_area"].to_numpy() > 0
    rows = np.flatnonzero(keep)
    if per_track is not None:
        if per_track < 1:
            raise InputError(f"per_track must be at least 1, not {per_track}")
        rows = rows[away[rows].argsort(kind="stable")]
        tracks = pd.Series(table["track"].to_numpy()[rows])
        rows = np.sort(rows[tracks.groupby(tracks).cumcount() < per_track])
    return table.isel(region=rows)
