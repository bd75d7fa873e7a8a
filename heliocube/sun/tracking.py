"""Follow regions across the disk, and choose rows from the table."""

import astropy.units as u
import numpy as np
import pandas as pd
import xarray as xr

from heliocube.aliases import Duration
from heliocube.errors import InputError
from heliocube.sun.linking import Rows, link
from heliocube.sun.settings import quantity
from heliocube.sun.table import as_rows, need_columns
from heliocube.variables import attrs


def track(
    table: xr.Dataset, look_back: Duration = 48 * u.h, tolerance: u.Quantity | str = 5 * u.deg
) -> xr.Dataset:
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
        The table with ``track``. Rows with one NOAA number, or of one HARP, are one track across
        any gap.
    """
    names = "time", "latitude", "longitude", "carrington_longitude", "area", "unsigned_flux"
    table = as_rows(table, *names)
    order = np.lexsort((table["region"], table["time"]))
    time, latitude, longitude, carrington, area, flux = (table[n].to_numpy()[order] for n in names)
    near = quantity("tolerance", tolerance, u.deg).value
    radius = np.degrees(np.sqrt(2e-6 * area))
    limit = np.fmax(near / np.maximum(np.cos(np.radians(longitude)), 0.5), radius)
    hours = (time - time[:1]) / np.timedelta64(1, "h")
    sizes = np.log10(np.maximum([flux, area], 1))
    places = np.array([hours, latitude, carrington, limit, *sizes], float)
    codes = _codes(table, "noaa")[order], _codes(table, "harp", "instrument")[order]
    open_hours = max(float(quantity("look_back", look_back, u.h).value), 1e-9)
    numbers = np.empty(order.size, np.int64)
    numbers[order] = link(Rows._make([*places, *codes]), open_hours)
    return table.assign(track=("region", numbers, attrs("track")))


def _codes(table: xr.Dataset, number: str, *within: str) -> np.ndarray:
    """Recode a catalog's numbers from 1, apart for each value of `within`; 0 for none."""
    if number not in table:
        return np.zeros(table.sizes["region"], np.int64)
    columns = {name: table[name].to_numpy().astype(object) for name in within if name in table}
    columns[number] = table[number].to_numpy().astype(float)
    codes = pd.DataFrame(columns).groupby(list(columns), dropna=False).ngroup().to_numpy()
    return np.where(columns[number] > 0, codes + 1, 0)


def select(
    table: xr.Dataset,
    max_longitude: u.Quantity | str | None = 30 * u.deg,
    per_track: int | None = None,
    spotted: bool = False,
) -> xr.Dataset:
    """Keep the reliable rows near the central meridian, and at most so many of each track.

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
    table = as_rows(table, "longitude")
    away = np.abs(table["longitude"].to_numpy())
    keep = np.isfinite(away)
    if "reliable" in table:
        keep &= table["reliable"].to_numpy() == 1
    if max_longitude is not None:
        keep &= away <= quantity("max_longitude", max_longitude, u.deg).value
    if spotted:
        need_columns(table, "spot_area")
        keep &= table["spot_area"].to_numpy() > 0
    rows = np.flatnonzero(keep)
    if per_track is not None:
        need_columns(table, "track")
        if per_track < 1:
            raise InputError(f"per_track must be at least 1, not {per_track}")
        rows = rows[away[rows].argsort(kind="stable")]
        tracks = pd.Series(table["track"].to_numpy()[rows])
        rows = np.sort(rows[tracks.groupby(tracks).cumcount() < per_track])
    return table.isel(region=rows)
