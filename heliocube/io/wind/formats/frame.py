"""A pandas DataFrame or a sunpy TimeSeries."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from heliocube.errors import InputError
from heliocube.io import text, times
from heliocube.io.wind.formats.table import choose_columns, find_time
from heliocube.io.wind.options import Options
from heliocube.io.wind.records import Origin, Records
from heliocube.parallel import spans

BLOCK_ROWS = 2**18


def is_table(item: Any) -> bool:
    """Tell whether `item` is a DataFrame or a TimeSeries."""
    series = hasattr(item, "to_dataframe") and hasattr(item, "quantity")
    return series or isinstance(item, pd.DataFrame)


def as_frame(table: Any) -> pd.DataFrame:
    """Return a table as a DataFrame, with a TimeSeries' units in ``attrs["units"]``."""
    if isinstance(table, pd.DataFrame):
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


def read(frame: pd.DataFrame, options: Options) -> Iterator[Records]:
    """Read a table whose index, or one of whose columns, is the time."""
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
