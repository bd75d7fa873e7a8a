"""Tables that pandas or xarray open: Parquet, Excel workbooks and netCDF."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa
import xarray as xr

from heliocube.errors import InputError
from heliocube.io import workbooks
from heliocube.io.dates import Dates
from heliocube.io.wind.formats import frame
from heliocube.io.wind.options import Options
from heliocube.io.wind.records import Records


def read_parquet(path: Path, options: Options) -> Iterator[Records]:
    """Read a Parquet file a block at a time."""
    from pyarrow import parquet

    dates = Dates(options.day_first)
    try:
        with parquet.ParquetFile(path) as file:
            if not file.metadata.num_rows:
                raise InputError("the table has no rows")
            for batch in file.iter_batches(frame.BLOCK_ROWS):
                yield from frame.read_frame(batch.to_pandas(), options, dates=dates)
    except pa.ArrowException as error:
        raise InputError("the Parquet file is cut off or damaged") from error


def read_netcdf(path: Path, options: Options) -> Iterator[Records]:
    """Read classic netCDF. Its valid ranges are not used: NOAA's rule out any real velocity."""
    try:
        with path.open("rb") as file:
            ds = xr.load_dataset(file, engine="scipy", decode_timedelta=False)
    except (ValueError, TypeError, IndexError) as error:
        raise InputError("the netCDF file is cut off or damaged") from error
    return frame.read_dataset(ds, options)


def read_workbook(
    path: Path, options: Options, read_text: Callable[[Path, Options], Iterator[Records]]
) -> list[Records]:
    """Read the first sheet that holds wind."""
    blocks, faults = workbooks.read_first(path, lambda sheet: list(read_text(sheet, options)))
    for block in blocks:
        block.remarks = [*block.remarks, *((f"Passed over {fault}", ()) for fault in faults)]
    return blocks
