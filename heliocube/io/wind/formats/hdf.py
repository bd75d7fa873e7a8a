"""The ACE Science Center's HDF4 files, and their conversion to HDF5. Both hold one table."""

import contextlib
import ctypes
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from heliocube.errors import InputError
from heliocube.io import times
from heliocube.io.wind.formats.table import choose_columns, find_time
from heliocube.io.wind.options import Options
from heliocube.io.wind.records import Origin, Records
from heliocube.parallel import spans

BLOCK_ROWS = 2**16
# HDF4's number types.
TYPES = {5: "f4", 6: "f8", 20: "i1", 21: "u1", 22: "i2", 23: "u2", 24: "i4", 25: "u4"}


def _data_table(tables: dict[Any, tuple[Sequence[str], int]], size: int, options: Options) -> Any:
    """Choose among tables, given their fields and lengths. Small indexes sit beside the data."""
    timed = [name for name, (fields, _) in tables.items() if find_time(fields, options)]
    if not timed:
        raise InputError("it holds no table with the ACE Science Center's time fields")
    chosen = max(timed, key=lambda name: len(tables[name][0]))
    rows = tables[chosen][1]
    if not 0 < rows <= 100 * size:
        raise InputError(f"its table claims {rows:,} rows" if rows else "its table has no rows")
    return chosen


def _records(
    labels: Sequence[str], length: int, get: Callable[[list[str], slice], Any], options: Options
) -> Iterator[Records]:
    time = find_time(labels, options)
    columns, ignored = choose_columns(labels, time, options)
    wanted = [labels[i] for i in (*time.values(), *(column.index for column in columns))]
    units = {column.name: column.unit for column in columns}
    for rows in spans(length, BLOCK_ROWS):
        block = get(wanted, rows)
        stamps = times.from_fields({f: block[labels[i]].astype(float) for f, i in time.items()})
        values = {column.name: block[labels[column.index]].astype(float) for column in columns}
        yield Records(stamps, values, units, Origin("ACE"), ignored)


def _read_vdata(vdata: Any, types: dict[str, str], names: list[str], rows: slice) -> np.ndarray:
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
            opened, types, tables = {}, {}, {}
            for _, _, ref, length, *_ in interface.vdatainfo():
                opened[ref] = interface.attach(ref)
                stack.callback(opened[ref].detach)
                fields = opened[ref].fieldinfo()
                types[ref] = {f[0]: TYPES[f[1]] for f in fields if f[1] in TYPES and f[2] == 1}
                tables[ref] = list(types[ref]), length
            ref = _data_table(tables, path.stat().st_size, options)  # type: ignore[arg-type]
            get = functools.partial(_read_vdata, opened[ref], types[ref])
            yield from _records(*tables[ref], get, options)
    except HDF4Error as error:
        raise InputError("the HDF4 file is cut off or damaged") from error


def read_hdf5(path: Path, options: Options) -> Iterator[Records]:
    """Read the compound array that h4toh5 makes of the Vdata."""
    import h5py

    tables: dict[Any, tuple[Sequence[str], int]] = {}

    def visit(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.dtype.names and item.ndim == 1:
            tables[name] = [n for n in item.dtype.names if item.dtype[n].kind in "iuf"], len(item)

    try:
        with h5py.File(path) as file:
            file.visititems(visit)
            name = _data_table(tables, path.stat().st_size, options)
            yield from _records(*tables[name], lambda _, rows: file[name][rows], options)
    except OSError as error:
        raise InputError("the HDF5 file is cut off or damaged") from error
