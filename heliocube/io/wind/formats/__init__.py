"""One module for each kind of wind file. A file is known by its content, not its name."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import xarray as xr

from heliocube.errors import InputError
from heliocube.io import files
from heliocube.io.wind.formats import (
    asc,
    cdaweb,
    cdf,
    frame,
    hapi,
    hdf,
    layout,
    omniweb,
    saved,
    swpc,
    table,
)
from heliocube.io.wind.formats.omniweb import without_descriptions
from heliocube.io.wind.options import Options
from heliocube.io.wind.records import Records

__all__ = ["records", "without_descriptions"]

_TEXT = (swpc, asc, hapi, cdaweb)
# By a file's first four bytes.
_BINARY = {
    b"\xcd\xf3\x00\x01": cdf.read,
    b"\xcd\xf2\x60\x02": cdf.read,
    b"\x00\x00\xff\xff": cdf.read,
    b"\x0e\x03\x13\x01": hdf.read_hdf4,
    b"\x89HDF": hdf.read_hdf5,
    b"CDF\x01": saved.read_netcdf,
    b"CDF\x02": saved.read_netcdf,
    b"PAR1": saved.read_parquet,
}
_HEADER_LINES = 1000
_ZIP = b"PK\x03\x04"


def _read_text(path: Path, options: Options) -> Iterator[Records]:
    head = files.read_head(path)
    if omniweb.description_of(path):
        return omniweb.read(path, head, options)
    if layout.matches(head):
        return layout.read(path, head, options)
    words = [line for line in head[:_HEADER_LINES] if not line[:1].isdigit()]
    module = next((module for module in _TEXT if module.matches(words)), table)
    return module.read(path, head, options)


def records(source: Path | pd.DataFrame | xr.Dataset, options: Options) -> Iterator[Records]:
    """Read a file or table a block at a time."""
    if isinstance(source, xr.Dataset):
        yield from frame.read_dataset(source, options)
        return
    if isinstance(source, pd.DataFrame):
        yield from frame.read_frame(source, options)
        return
    with files.open_file(source, "rb") as file:
        start = file.read(9)
    if start == b"SIMPLE  =":
        raise InputError("it is a FITS image, not solar-wind data")
    if start[:4] == _ZIP:
        with files.uncompressed(source) as path:
            yield from saved.read_workbook(path, options, _read_text)
    elif read := _BINARY.get(start[:4]):
        with files.uncompressed(source) as path:
            yield from read(path, options)
    else:
        yield from _read_text(source, options)
