"""``classes.csv``, which for a whole mission has tens of millions of rows."""

from typing import IO

import numpy as np
import pyarrow as pa
import xarray as xr
from pyarrow import csv

from heliocube import variables
from heliocube.parallel import spans, threaded

BATCH_ROWS = 2**17
PIECE_ROWS = 2**15


def _cells(array: xr.DataArray) -> pa.Array:
    """Return a column's cells. Those with no value are empty."""
    values = array.to_numpy()
    if "flag_meanings" in array.attrs and array.name != "label":
        return pa.array(list(variables.meanings(array).values())).take(values + np.int16(1))
    if values.dtype.kind == "M":
        values = values.astype("M8[s]")
    elif values.dtype.kind == "f":
        values = values.astype(np.float64).round(3)
    return pa.array(values, from_pandas=True)


def _lines(classes: xr.Dataset) -> pa.Buffer:
    times = classes["time"].to_numpy()
    whole = times.astype("M8[s]")
    columns = {"time": pa.array(whole if (whole == times).all() else times)}
    columns |= {str(name): _cells(array) for name, array in classes.items()}
    text = pa.BufferOutputStream()
    options = csv.WriteOptions(include_header=False, quoting_style="none")
    csv.write_csv(pa.table(columns), text, options)
    return text.getvalue()


def write_classes(classes: xr.Dataset, file: IO[bytes]) -> None:
    """Write the time, `label` as its number, every other labelling by its meaning, and numbers."""
    file.write(f"{','.join(map(str, ['time', *classes]))}\n".encode())
    for rows in spans(classes.sizes["time"], BATCH_ROWS):
        batch = classes.isel(time=rows).compute()
        pieces = [batch.isel(time=piece) for piece in spans(batch.sizes["time"], PIECE_ROWS)]
        for lines in threaded(_lines, pieces):
            file.write(lines)
