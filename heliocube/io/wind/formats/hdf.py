"""The ACE Science Center's HDF4 files, and their conversion to HDF5. Both hold one table."""

import contextlib
import ctypes
import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from heliocube.errors import InputError
from heliocube.io import time_fields
from heliocube.io.wind.columns import Header, find_time, select
from heliocube.io.wind.options import Options
from heliocube.io.wind.records import Origin, Records
from heliocube.missions.spacecraft.ace import ACE
from heliocube.parallel import spans

if TYPE_CHECKING:
    from pyhdf.VS import VD

BLOCK_ROWS = 2**16
# HDF4's number types.
TYPES = {5: "f4", 6: "f8", 20: "i1", 21: "u1", 22: "i2", 23: "u2", 24: "i4", 25: "u4"}


class Stored(NamedTuple):
    """One of a file's tables: its numeric fields, its length, and how to read some of its rows."""

    labels: list[str]
    length: int
    read: Callable[[list[str], slice], np.ndarray]


def _data_table(tables: list[Stored], size: int, options: Options) -> Stored:
    """Choose among the tables of a file of this size. Small indexes sit beside the data."""
    timed = [table for table in tables if find_time(table.labels, options)]
    if not timed:
        raise InputError("it holds no table with the ACE Science Center's time fields")
    chosen = max(timed, key=lambda table: len(table.labels))
    if not chosen.length:
        raise InputError("its table has no rows")
    if chosen.length > 100 * size:
        raise InputError(f"its table claims {chosen.length:,} rows")
    return chosen


def _field(block: np.ndarray, labels: list[str], index: int) -> np.ndarray:
    return block[labels[index]].astype(float)


def _records(tables: list[Stored], path: Path, options: Options) -> Iterator[Records]:
    labels, length, read = _data_table(tables, path.stat().st_size, options)
    time = find_time(labels, options)
    header = Header(labels, origin=Origin(ACE.name), archived=True)
    selection = select(header, time.values(), options)
    wanted = [labels[i] for i in (*time.values(), *selection.numeric)]
    for rows in spans(length, BLOCK_ROWS):
        numbers = functools.partial(_field, read(wanted, rows), labels)
        stamps = time_fields.from_fields({field: numbers(i) for field, i in time.items()})
        yield selection.records(stamps, numbers)


def _read_vdata(vdata: "VD", types: dict[str, str], names: list[str], rows: slice) -> np.ndarray:
    """Read packed records into an array. pyhdf's own `read` makes a Python object per value."""
    from pyhdf import hdfext

    dtype = np.dtype([(name, types[name]) for name in names])
    count = rows.stop - rows.start
    buffer = hdfext.array_byte(count * dtype.itemsize)
    chosen = hdfext.VSsetfields(vdata._id, ",".join(names))
    if chosen < 0 or hdfext.VSread(vdata._id, buffer, count, 0) != count:
        raise InputError("the HDF4 file is cut off or damaged")
    return np.frombuffer(ctypes.string_at(int(buffer.this), count * dtype.itemsize), dtype)


def read_hdf4(path: Path, options: Options) -> Iterator[Records]:
    """Read the Vdata that holds the measurements."""
    import pyhdf.VS
    from pyhdf.HDF import HDF, HDF4Error

    try:
        with contextlib.ExitStack() as stack:
            file = HDF(str(path))
            stack.callback(file.close)
            interface = pyhdf.VS.VS(file)
            stack.callback(interface.end)
            tables = []
            for _, _, reference, length, *_ in interface.vdatainfo():
                vdata = interface.attach(reference)
                stack.callback(vdata.detach)
                types = {
                    name: TYPES[code]
                    for name, code, count, *_ in vdata.fieldinfo()
                    if code in TYPES and count == 1
                }
                read = functools.partial(_read_vdata, vdata, types)
                tables.append(Stored(list(types), length, read))
            yield from _records(tables, path, options)
    except HDF4Error as error:
        raise InputError("the HDF4 file is cut off or damaged") from error


def read_hdf5(path: Path, options: Options) -> Iterator[Records]:
    """Read the compound array that h4toh5 makes of the Vdata."""
    import h5py

    tables = []

    def visit(_: str, item: h5py.HLObject) -> None:
        if isinstance(item, h5py.Dataset) and item.dtype.names and item.ndim == 1:
            labels = [name for name in item.dtype.names if item.dtype[name].kind in "iuf"]
            tables.append(Stored(labels, len(item), lambda _, rows: item[rows]))

    try:
        with h5py.File(path) as file:
            file.visititems(visit)
            yield from _records(tables, path, options)
    except OSError as error:
        raise InputError("the HDF5 file is cut off or damaged") from error
