"""``classes.csv``, which for a whole mission has tens of millions of rows."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import IO

import numpy as np
import pyarrow as pa
import xarray as xr
from pyarrow import csv

from heliocube import variables
from heliocube.io.times import SECOND
from heliocube.parallel import spans, threaded
from heliocube.wind.series import Clock

BATCH_ROWS = 2**18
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


def _lines(classes: xr.Dataset, time_unit: str) -> pa.Buffer:
    columns = {"time": pa.array(classes["time"].to_numpy().astype(f"M8[{time_unit}]"))}
    columns |= {str(name): _cells(array) for name, array in classes.items()}
    text = pa.BufferOutputStream()
    options = csv.WriteOptions(include_header=False, quoting_style="none")
    csv.write_csv(pa.table(columns), text, options)
    return text.getvalue()


def write_classes(classes: xr.Dataset, file: IO[bytes]) -> None:
    """Write the time, `label` as its number, every other labelling by its meaning, and numbers."""
    file.write(f"{','.join(map(str, ['time', *classes]))}\n".encode())
    times = Clock(classes).times
    batches = spans(len(times), BATCH_ROWS)
    fractions = any((times[rows] % SECOND).any() for rows in batches)
    lines = partial(_lines, time_unit="ns" if fractions else "s")
    # One batch is written while the next is made.
    with ThreadPoolExecutor(1) as writer:
        writing = writer.submit(file.flush)
        for rows in batches:
            batch = classes.isel(time=rows).compute()
            pieces = [batch.isel(time=piece) for piece in spans(batch.sizes["time"], PIECE_ROWS)]
            text = threaded(lines, pieces)
            writing.result()
            writing = writer.submit(file.writelines, text)
        writing.result()
