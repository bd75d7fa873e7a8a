"""Read wind files into memory."""

import warnings
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import xarray as xr

from heliocube.errors import InputError
from heliocube.io.files import naming, nothing_readable, skipped_warning
from heliocube.io.paths import expand, listed
from heliocube.io.wind import clean, formats, merge
from heliocube.io.wind.options import Options
from heliocube.io.wind.plan import make_plan
from heliocube.io.wind.records import Piece, Samples
from heliocube.parallel import threaded

Source: TypeAlias = Path | formats.frame.Table


def sources(inputs: Any) -> list[tuple[str, Source]]:
    """List the files and in-memory tables of `inputs`, each with its name."""
    items = listed(inputs)
    tables = [item for item in items if formats.frame.is_table(item)]
    paths = [item for item in items if not formats.frame.is_table(item)]
    files = expand(paths) if paths or not tables else []
    return [
        *sorted((path.name, path) for path in files),
        *((f"table {i}", formats.frame.as_table(table)) for i, table in enumerate(tables, 1)),
    ]


def read_pieces(name: str, source: Source, options: Options) -> Iterator[tuple[Piece, Samples]]:
    """Read one source a piece at a time."""
    with naming(name):
        modified = source.stat().st_mtime_ns if isinstance(source, Path) else 0
        yield from clean.pieces(formats.records(source, options), name, modified, options)


def read_wind(
    paths: Any,
    *,
    cadence: Any = None,
    quality: str | Collection[int] = "good",
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, Any] | None = None,
    start: Any = None,
    end: Any = None,
    day_first: bool | None = None,
    swics: str | None = None,
) -> xr.Dataset:
    """Read solar-wind files of any supported formats, merged on one regular time grid.

    Fill values, values outside their valid range and gaps are NaN; nothing is interpolated. The
    cube is in memory: for more than that holds, use `heliocube.ingest`.

    Parameters
    ----------
    paths : path, DataFrame, sunpy TimeSeries, Dataset, or a list of them
        Files, folders or glob patterns. A bad file among good ones is skipped with a warning.
    cadence : str, timedelta or astropy.units.Quantity, optional
        The grid's step. By default it is the coarsest input's, except that beside finer inputs
        one coarser than 2 h is set aside.
    quality : {"good", "all"} or list of int
        Keep the values flagged 0, all values, or those with these flags.
    columns : dict, optional
        Your column names to ours, such as ``{"when": "time", "flow": "proton_speed"}``. A column
        mapped to a name that is not ours is kept as it is.
    units : dict, optional
        Units by column, such as ``{"flow": "m/s"}``. They override those in the file.
    start, end : str, datetime, numpy.datetime64 or astropy.time.Time, optional
        Keep the grid's times from `start` to `end`, both included. A bare date is its midnight.
    day_first : bool, optional
        How to read 01/02/2003, if the file's other dates do not settle it.
    swics : {"1.1", "2.0", "3.0", "all"}, optional
        Which SWICS version's composition to keep if the input has several. By default the first
        present of 1.1, 3.0 and 2.0.

    Returns
    -------
    xarray.Dataset
        float32 variables under the ACE Science Center's names, and ``<name>_count`` for those
        averaged from finer samples. Its attributes are ``source``, ``inputs``, ``skipped``,
        ``notes`` and, where known, ``swics_version``.

    Raises
    ------
    InputError
        If no input can be read.

    Examples
    --------
    >>> import pandas as pd
    >>> time = pd.to_datetime(["2003-10-29 00:00", "2003-10-29 01:00", "2003-10-29 03:00"])
    >>> table = pd.DataFrame({"flow": [4.1e5, 4.2e5, 4.4e5]}, index=time)
    >>> ace = read_wind(table, columns={"flow": "proton_speed"}, units={"flow": "m/s"})
    >>> ace.proton_speed.values
    array([410., 420.,  nan, 440.], dtype=float32)
    """
    options = Options.of(cadence, quality, columns, units, start, end, day_first, swics)

    def read(item: tuple[str, Source]) -> list[tuple[Piece, Samples]] | str:
        try:
            return list(read_pieces(*item, options))
        except InputError as error:
            return str(error)

    results = threaded(read, sources(paths))
    skipped = [result for result in results if isinstance(result, str)]
    pieces = [pair for result in results if not isinstance(result, str) for pair in result]
    if not pieces:
        raise nothing_readable(skipped)
    plan = make_plan([piece for piece, _ in pieces], options)
    samples = {id(piece): arrays for piece, arrays in pieces}
    cube, dropped = merge.fill(plan, lambda piece: samples[id(piece)], slice(0, plan.length))
    plan.warn()
    if skipped:
        warnings.warn(skipped_warning(skipped), stacklevel=2)
    return merge.as_dataset(plan, cube).assign_attrs(merge.cube_attrs(plan, skipped, dropped))
