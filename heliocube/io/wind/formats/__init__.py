"""One module for each kind of wind file. A file is known by its content, not its name."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from heliocube.errors import InputError
from heliocube.io import files
from heliocube.io.wind.formats import asc, cdaweb, cdf, frame, hapi, hdf, omni2, swpc, table
from heliocube.io.wind.options import Options
from heliocube.io.wind.records import Records

__all__ = ["frame", "records"]

_TEXT = (asc, swpc, hapi, cdaweb)
_BINARY = {
    b"\xcd\xf3\x00\x01": cdf.read,
    b"\xcd\xf2\x60\x02": cdf.read,
    b"\x00\x00\xff\xff": cdf.read,
    b"\x0e\x03\x13\x01": hdf.read_hdf4,
    b"\x89HDF": hdf.read_hdf5,
}


def records(source: Path | frame.Table, options: Options) -> Iterator[Records]:
    """Read a file or table a block at a time."""
    if not isinstance(source, Path):
        yield from frame.read(source, options)
        return
    with files.open_file(source, "rb") as file:
        start = file.read(9)
    if start == b"SIMPLE  =":
        raise InputError("it is a FITS image, not solar-wind data")
    if start[:4] == b"PAR1":
        yield from frame.read(pd.read_parquet(source), options)
        return
    if read := _BINARY.get(start[:4]):
        with files.uncompressed(source) as path:
            yield from read(path, options)
        return
    head = files.read_head(source)
    words = [line for line in head if not line[:1].isdigit()]
    headed = (module for module in _TEXT if module.matches(words))
    module = omni2 if omni2.matches(head) else next(headed, table)
    yield from module.read(source, head, options)
