"""Flares joined to the region table by NOAA number."""

import astropy.units as u
import numpy as np
import pandas as pd
import xarray as xr

from heliocube.aliases import Duration
from heliocube.errors import InputError
from heliocube.io.events import read_events
from heliocube.io.paths import Paths
from heliocube.sun.partition import second_of
from heliocube.sun.settings import quantity
from heliocube.sun.table import as_rows
from heliocube.variables import attrs

# Flare lists are pieced together by year, and the Sun is never silent for this long.
MAX_SILENCE = 360 * 86400
_SECONDS_PER_NUMBER = 2**34


def flares(
    table: xr.Dataset, events: Paths | pd.DataFrame, window: Duration = 24 * u.h
) -> xr.Dataset:
    """Count the flares that each region went on to make.

    Parameters
    ----------
    table : xarray.Dataset
        From ``regions(srs=...)``, or from cutouts that carry their NOAA numbers.
    events : path or pandas.DataFrame
        A GOES flare list, or the table that `heliocube.read_events` makes of one.
    window : Quantity or str
        Flares count if they start within this long from the row's time.

    Returns
    -------
    xarray.Dataset
        The table with ``flare_count``, and the largest flare's ``flare_peak_flux`` and
        ``flare_class``. With no flare these are 0, 0 and empty. For a row with no NOAA number, or
        on a day that the list does not cover, they are -1, NaN and empty.
    """
    table = as_rows(table, "time", "noaa")
    if not isinstance(events, pd.DataFrame):
        events = read_events(events)
    if not {"start", "noaa", "peak_flux", "goes_class"} <= set(events):
        raise InputError("events must be a flare list, with start, noaa, peak_flux and goes_class")
    events = events.dropna(subset=["start", "peak_flux"])
    if events.empty:
        raise InputError("the event list holds no flares")
    reach = round(quantity("window", window, u.s).value)

    # One sorted number for each flare turns a region's window into a slice.
    starts = second_of(events["start"].to_numpy("M8[ns]"))
    stamps = events["noaa"].to_numpy(np.int64, na_value=0) * _SECONDS_PER_NUMBER + starts
    order = stamps.argsort()
    noaa, seconds = (
        table["noaa"].fillna(-1).to_numpy().astype(np.int64),
        second_of(table["time"].to_numpy()),
    )
    begin = noaa * _SECONDS_PER_NUMBER + seconds
    first, last = np.searchsorted(stamps[order], [begin, begin + reach])
    known = (noaa > 0) & _covered(np.sort(starts), seconds)
    count = np.where(known, last - first, -1)

    # The largest flare of a slice has the highest rank in it.
    by_flux = events["peak_flux"].to_numpy(float).argsort()
    ranks = np.append(by_flux.argsort()[order], 0)
    top = np.zeros(count.size, int)
    rows = np.flatnonzero(count > 0)
    rows = rows[first[rows].argsort()]
    top[rows] = np.maximum.reduceat(ranks, np.column_stack([first, last])[rows].ravel())[::2]
    largest = events.iloc[by_flux[top]]
    columns = {
        "flare_count": count.astype(np.int32),
        "flare_peak_flux": np.select([count > 0, known], [largest["peak_flux"], 0.0], np.nan),
        "flare_class": np.where(count > 0, largest["goes_class"].to_numpy(object), ""),
    }
    return table.assign({name: ("region", values, attrs(name)) for name, values in columns.items()})


def _covered(starts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Tell which times fall on the days from a list's first flare to its last, outside its gaps."""
    day = 86400
    after = np.searchsorted(starts // day, seconds // day, "left")
    before = np.searchsorted(starts // day, seconds // day, "right") - 1
    inside = (before >= 0) & (after < starts.size)
    return inside & (starts.take(after, mode="clip") - starts[before] < MAX_SILENCE)
