"""The tables of regions and of spots, for astropy and for CSV."""

import math
from collections.abc import Mapping

import astropy.units as u
import numpy as np
import pandas as pd
import xarray as xr
from astropy.coordinates import SkyCoord
from astropy.table import QTable
from astropy.time import Time

from heliocube.geometry import SOLAR_RADIUS
from heliocube.sun.table import as_rows, need_columns
from heliocube.variables import lookup
from heliocube.variables.sun import Column

_HEMISPHERE_MILLIONTH = 2e-6 * math.pi * (SOLAR_RADIUS / 1e6) ** 2  # Mm2


def to_frame(table: xr.Dataset) -> pd.DataFrame:
    """Return a table's rows, with the classes that users know by name in words."""
    frame = table.to_dataframe().reset_index()
    for name in frame.columns:
        entry = lookup(name)
        if isinstance(entry, Column) and entry.in_words:
            frame[name] = frame[name].map(dict(enumerate(entry.meanings))).fillna("")
    return frame


def describe_columns(tables: Mapping[str, xr.Dataset]) -> pd.DataFrame:
    """Return the ``file``, ``column``, ``units`` and ``description`` of some tables' columns."""
    lines = []
    for file, table in tables.items():
        for name in map(str, (*table.coords, *table.data_vars)):
            attrs = table[name].attrs
            units = "MSH" if _in_hemispheres(name) else attrs.get("units", "")
            if name == "time":
                lines.append((file, name, "UTC", "middle of the exposure"))
            else:
                lines.append((file, name, units, attrs.get("long_name", "")))
    return pd.DataFrame(lines, columns=["file", "column", "units", "description"])


def _in_hemispheres(name: str) -> bool:
    entry = lookup(name)
    return isinstance(entry, Column) and entry.in_hemispheres


def to_table(table: xr.Dataset) -> QTable:
    """Return a table of regions or of spots as an astropy table, with units and coordinates.

    Returns
    -------
    astropy.table.QTable
        Every column, with ``time`` as a `~astropy.time.Time` and classes in words. ``coordinate``
        is each row's Stonyhurst `~astropy.coordinates.SkyCoord`, at its own time. Areas keep their
        values, in a unit that is one millionth of the hemisphere.

    Examples
    --------
    >>> import heliocube as hc
    >>> found = hc.simulate.sun(1, size=256).sun.regions().sun.to_table()
    >>> found["unsigned_flux"].unit, found["coordinate"].frame.name
    (Unit("Mx"), 'heliographic_stonyhurst')
    """
    from sunpy.coordinates import HeliographicStonyhurst

    needed = "time", "latitude", "longitude"
    need_columns(table, *needed)
    if "spot" in table.coords:
        table = table if "spot" in table.dims else table.expand_dims("spot")
    else:
        table = as_rows(table, *needed)
    out = QTable(meta=dict(table.attrs))
    for name, column in to_frame(table).items():
        values, attrs = column.to_numpy(), table[name].attrs
        if name == "time":
            out[name] = Time(values.astype("M8[ns]"), format="datetime64", scale="utc")
            out[name].format = "isot"
        elif _in_hemispheres(str(name)):
            out[name] = values * u.Unit(_HEMISPHERE_MILLIONTH * u.Mm**2)
        elif attrs.get("units"):
            out[name] = values * u.Unit(attrs["units"])
        else:
            out[name] = np.array(values.tolist(), str) if values.dtype.kind in "OT" else values
        out[name].info.description = attrs.get("long_name")
    place = out["longitude"], out["latitude"], np.full(len(out), SOLAR_RADIUS) * u.m
    out["coordinate"] = SkyCoord(*place, frame=HeliographicStonyhurst, obstime=out["time"])
    return out
