"""A pandas DataFrame, a sunpy TimeSeries or an xarray Dataset."""

import functools
from collections.abc import Iterator, Mapping
from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr

from heliocube.errors import InputError
from heliocube.io import text, time_fields, times
from heliocube.io.dates import Dates
from heliocube.io.wind.columns import Header, find_time, select
from heliocube.io.wind.options import Options, Units
from heliocube.io.wind.records import Origin, Records
from heliocube.missions import UNKNOWN, find_spacecraft
from heliocube.parallel import spans
from heliocube.variables.wind_measured import PLACE_NAMES

BLOCK_ROWS = 2**17


@runtime_checkable
class TimeSeries(Protocol):
    """What we use of sunpy's TimeSeries, which is slow to import."""

    units: Units

    def to_dataframe(self) -> pd.DataFrame:
        """Return its table."""


def as_table(table: pd.DataFrame | xr.Dataset | TimeSeries) -> pd.DataFrame | xr.Dataset:
    """Turn a TimeSeries into a DataFrame with its units in ``attrs["units"]``."""
    if isinstance(table, pd.DataFrame | xr.Dataset):
        return table
    if isinstance(table, xr.DataArray):
        raise InputError("expected a Dataset, not one of its variables")
    frame = table.to_dataframe().copy(deep=False)
    frame.attrs["units"] = {name: str(unit) for name, unit in table.units.items()}
    return frame


def _cells(column: pd.Series) -> pa.ChunkedArray:
    if isinstance(column.dtype, np.dtype) and not column.dtype.isnative:
        column = pd.Series(column.to_numpy().astype(column.dtype.newbyteorder("=")))
    return pa.chunked_array([pa.array(column.astype("string"), pa.string())])


def _numbers(frame: pd.DataFrame, index: int) -> np.ndarray:
    column = frame.iloc[:, index]
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(np.float64, na_value=np.nan)
    return text.numbers(_cells(column))


def _words(frame: pd.DataFrame, index: int) -> np.ndarray:
    return np.array(text.clean(_cells(frame.iloc[:, index])).fill_null("").to_pylist())


def _stamps(column: pd.Index | pd.Series) -> np.ndarray:
    stamps = pd.DatetimeIndex(column)
    if not time_fields.YEARS[0] <= stamps.min().year <= stamps.max().year < time_fields.YEARS[1]:
        raise InputError(f"its times, {stamps.min()} to {stamps.max()}, are impossible")
    return times.nanoseconds(stamps).view("M8[ns]")


def _time(frame: pd.DataFrame, fields: Mapping[str, int], dates: Dates) -> np.ndarray:
    first = frame.iloc[:, next(iter(fields.values()))]
    if len(fields) == 1 and first.dtype.kind == "M":
        return _stamps(first)
    cells = pa.table({str(i): _cells(frame.iloc[:, i]) for i in fields.values()})
    return dates.of_rows(text.Rows(cells), fields)


def _source(named: str, placed: bool) -> str:
    """Take a table's ``source`` as its spacecraft if we know it, or if it says where that was."""
    known = [find_spacecraft(name) for name in named.split("+")]
    if all(known):
        return "+".join(spacecraft.name for spacecraft in known if spacecraft)
    return named if named and placed else UNKNOWN.name


def read_frame(
    frame: pd.DataFrame,
    options: Options,
    origin: Origin | None = None,
    dates: Dates | None = None,
) -> Iterator[Records]:
    """Read a table whose index, or one of whose columns, is the time."""
    if frame.empty:
        raise InputError("the table has no rows")
    stated = frame.attrs.get("units")
    units = {str(name): unit for name, unit in stated.items()} if isinstance(stated, dict) else {}
    source = _source(str(frame.attrs.get("source", "")), "observer_distance" in frame)
    dated = isinstance(frame.index, pd.DatetimeIndex)
    if dated or frame.index.name is not None:
        frame = frame.reset_index(allow_duplicates=True)
    labels = list(map(str, frame.columns))
    fields = {"stamp": 0} if dated else find_time(labels, options)
    if not fields:
        raise InputError("neither its index nor a column gives the time")
    time = _time(frame, fields, dates or Dates(options.day_first))
    header = Header(
        labels, [str(units.get(label, "")) for label in labels], origin or Origin(source)
    )
    selection = select(header, fields.values(), options)
    for rows in spans(len(frame), BLOCK_ROWS):
        block = frame.iloc[rows]
        records = selection.records(time[rows], functools.partial(_numbers, block))
        yield from selection.by_source(records, functools.partial(_words, block))


def _origin(ds: xr.Dataset) -> Origin:
    # NOAA's netCDF files name the spacecraft as their program, and use source for something else.
    named = str(ds.attrs.get("program") or ds.attrs.get("source", ""))
    return Origin(
        _source(named, placed="observer_distance" in ds or "inputs" in ds.attrs),
        swics=str(ds.attrs.get("swics_version", "")),
        simulated=bool(ds.attrs.get("simulated")),
        scaled=tuple(str(name) for name, array in ds.items() if "scaled_to" in array.attrs),
    )


def _values(block: xr.Dataset, labels: list[str], index: int) -> np.ndarray:
    return block.variables[labels[index]].to_numpy().astype(np.float64)


def read_dataset(ds: xr.Dataset, options: Options) -> Iterator[Records]:
    """Read the variables and coordinates that lie along time. A lazy one is read in blocks."""
    if "time" not in ds.indexes or ds.time.dtype.kind != "M" or not ds.sizes["time"]:
        raise InputError("the Dataset has no time axis of dates")
    if fixed := [name for name in ds.variables if name in PLACE_NAMES and not ds[name].dims]:
        ds = ds.assign({name: ds.variables[name].set_dims(ds.time.sizes) for name in fixed})
    labels = [
        name
        for name, variable in ds.variables.items()
        if isinstance(name, str) and variable.dims == ("time",) and variable.dtype.kind in "biuf"
    ]
    units = [str(ds.variables[label].attrs.get("units", "")) for label in labels]
    selection = select(Header(labels, units, _origin(ds)), (), options)
    time = _stamps(ds.indexes["time"])
    wanted = xr.Dataset({labels[i]: ds.variables[labels[i]] for i in selection.numeric})
    for rows in spans(len(time), BLOCK_ROWS):
        block = wanted.isel(time=rows).compute()
        yield selection.records(time[rows], functools.partial(_values, block, labels))
