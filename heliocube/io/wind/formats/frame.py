"""A pandas DataFrame, a sunpy TimeSeries or an xarray Dataset."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr

from heliocube.errors import InputError
from heliocube.io import text, times
from heliocube.io.wind.formats.table import choose_columns, find_time
from heliocube.io.wind.options import Options
from heliocube.io.wind.records import Origin, Records
from heliocube.parallel import spans

BLOCK_ROWS = 2**17
Table: TypeAlias = pd.DataFrame | xr.Dataset


def is_table(item: Any) -> bool:
    """Tell whether `item` is one of these."""
    return isinstance(item, Table) or (hasattr(item, "to_dataframe") and hasattr(item, "quantity"))


def as_table(table: Any) -> Table:
    """Turn a TimeSeries into a DataFrame with its units in ``attrs["units"]``."""
    if isinstance(table, Table):
        return table
    frame = table.to_dataframe().copy(deep=False)
    frame.attrs["units"] = {name: str(unit) for name, unit in table.units.items()}
    return frame


def _cells(column: pd.Series) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array(column.astype("string"), pa.string())])


def _numbers(column: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(np.float64, na_value=np.nan)
    return text.numbers(_cells(column))


def _time(frame: pd.DataFrame, fields: dict[str, int], options: Options) -> np.ndarray:
    first = frame.iloc[:, next(iter(fields.values()))]
    if len(fields) == 1 and first.dtype.kind == "M":
        stamps = pd.DatetimeIndex(first)
        if not times.YEARS[0] <= stamps.min().year <= stamps.max().year < times.YEARS[1]:
            raise InputError(f"its times, {stamps.min()} to {stamps.max()}, are impossible")
        return (stamps.tz_convert(None) if stamps.tz else stamps).to_numpy("M8[ns]")
    cells = pa.table({str(i): _cells(frame.iloc[:, i]) for i in fields.values()})
    return times.Dates(options.day_first).of_rows(text.Rows(cells), fields)


def _read_dataset(ds: xr.Dataset, options: Options) -> Iterator[Records]:
    if "time" not in ds.indexes or ds.time.dtype.kind != "M" or not ds.sizes["time"]:
        raise InputError("the Dataset has no time axis of dates")
    labels = [str(name) for name, variable in ds.items() if variable.dims == ("time",)]
    columns, ignored = choose_columns(labels, {}, options)
    names = {column.name: labels[column.index] for column in columns}
    units = {c.name: c.unit or str(ds[names[c.name]].attrs.get("units", "")) for c in columns}
    origin = Origin(
        "OMNI" * (ds.attrs.get("source") == "OMNI"),
        swics=str(ds.attrs.get("swics_version", "")),
        simulated=bool(ds.attrs.get("simulated")),
    )
    for rows in spans(ds.sizes["time"], BLOCK_ROWS):
        block = ds[list(names.values())].isel(time=rows).compute()
        values = {name: block[label].to_numpy().astype(float) for name, label in names.items()}
        yield Records(block.time.to_numpy(), values, units, origin, ignored)


def read(frame: Table, options: Options) -> Iterator[Records]:
    """Read a table whose index, or one of whose columns, is the time."""
    if isinstance(frame, xr.Dataset):
        yield from _read_dataset(frame, options)
        return
    if frame.empty:
        raise InputError("the table has no rows")
    units = frame.attrs.get("units")
    units = (
        {str(name): str(unit) for name, unit in units.items()} if isinstance(units, dict) else {}
    )
    dated = isinstance(frame.index, pd.DatetimeIndex)
    if dated or frame.index.name is not None:
        frame = frame.reset_index(allow_duplicates=True)
    labels = list(map(str, frame.columns))
    fields = {"stamp": 0} if dated else find_time(labels, options)
    if not fields:
        raise InputError("neither its index nor a column gives the time")
    time = _time(frame, fields, options)
    columns, ignored = choose_columns(labels, fields, options)
    stated = {c.name: c.unit or units.get(labels[c.index], "") for c in columns}
    for rows in spans(len(frame), BLOCK_ROWS):
        values = {c.name: _numbers(frame.iloc[rows, c.index]) for c in columns}
        yield Records(time[rows], values, stated, Origin(), ignored)
