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


def _lines(classes: xr.Dataset) -> pa.Buffer:
    times = classes["time"].to_numpy()
    whole = times.astype("M8[s]")
    columns = {"time": pa.array(whole if (whole == times).all() else times)}
    for name, labels in classes.items():
        words = pa.array(list(variables.meanings(labels).values()))
        codes = labels.to_numpy()
        columns[str(name)] = pa.array(codes) if name == "label" else words.take(codes + np.int16(1))
    text = pa.BufferOutputStream()
    options = csv.WriteOptions(include_header=False, quoting_style="none")
    csv.write_csv(pa.table(columns), text, options)
    return text.getvalue()


def write_classes(classes: xr.Dataset, file: IO[bytes]) -> None:
    """Write the time, `label` as its number, and every other labelling by its meaning."""
    file.write(f"{','.join(map(str, ['time', *classes]))}\n".encode())
    for rows in spans(classes.sizes["time"], BATCH_ROWS):
        batch = classes.isel(time=rows).compute()
        pieces = [batch.isel(time=piece) for piece in spans(batch.sizes["time"], PIECE_ROWS)]
        for lines in threaded(_lines, pieces):
            file.write(lines)
