"""Read wind files into memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import xarray as xr

from heliocube.aliases import Duration, Instant
from heliocube.errors import InputError
from heliocube.io.files import naming
from heliocube.io.paths import PathLike, expand, listed
from heliocube.io.wind import clean, formats, merge
from heliocube.io.wind.formats.frame import TimeSeries, as_table
from heliocube.io.wind.options import Options, Quality, SwicsVersion, Units
from heliocube.io.wind.plan import make_plan
from heliocube.io.wind.records import Piece, Samples
from heliocube.notes import Remarks
from heliocube.parallel import threaded

# Smaller files cost mostly Python's own time, for which threads would only fight.
THREADED_BYTES = 2**17

type WindInput = PathLike | pd.DataFrame | xr.Dataset | TimeSeries
type WindInputs = WindInput | Iterable[WindInput]


class Input(NamedTuple):
    """A file or a table in memory, and its name."""

    name: str
    content: Path | pd.DataFrame | xr.Dataset


def list_inputs(given: WindInputs, remarks: Remarks) -> list[Input]:
    """List files by name and then tables as given. Where they hold one time, the later wins."""
    paths, tables = [], []
    for item in listed(given):
        if isinstance(item, pd.DataFrame | xr.Dataset | TimeSeries):
            tables.append(as_table(item))
        else:
            paths.append(item)
    files = formats.without_descriptions(expand(paths, remarks)) if paths or not tables else []
    files.sort(key=lambda path: (path.name, path.stat().st_mtime_ns, path))
    return [
        *(Input(path.name, path) for path in files),
        *(Input(f"table {i}", table) for i, table in enumerate(tables, 1)),
    ]


def read_each[T](read: Callable[[Input], T], items: Sequence[Input]) -> list[T]:
    """Apply `read` to each input, on every core unless they are small files."""
    sizes = [item.content.stat().st_size for item in items if isinstance(item.content, Path)]
    if sum(sizes) < THREADED_BYTES * len(sizes):
        return [read(item) for item in items]
    return threaded(read, items)


def read_pieces(item: Input, options: Options) -> Iterator[tuple[Piece, Samples]]:
    """Read one input a piece at a time."""
    with naming(item.name):
        yield from clean.pieces(formats.records(item.content, options), item.name, options)


def read_wind(
    paths: WindInputs,
    *,
    spacecraft: str | None = None,
    cadence: Duration | None = None,
    quality: Quality = "good",
    columns: Mapping[str, str] | None = None,
    units: Units | None = None,
    start: Instant | None = None,
    end: Instant | None = None,
    day_first: bool | None = None,
    swics: SwicsVersion | None = None,
) -> xr.Dataset:
    """Read solar-wind files of any supported formats, merged on one regular time grid.

    Fill values, values outside their valid range and gaps are NaN; no measurement is
    interpolated. The cube is in memory: for more than that holds, use `heliocube.ingest`.

    Parameters
    ----------
    paths : path, DataFrame, sunpy TimeSeries, Dataset, or a list of them
        Files, folders or glob patterns. A bad file among good ones is skipped with a warning.
    spacecraft : str, optional
        What took the inputs that do not say, such as ``"PSP"``. Without it they are ``unknown``,
        and taken to be near Earth unless they give another place.
    cadence : str, timedelta or astropy.units.Quantity, optional
        The grid's step. By default it is the coarsest input's, except that beside finer inputs
        one coarser than 2 h is set aside.
    quality : {"good", "all"} or list of int
        Keep the values that their mission flags good, all values, or those with these flags.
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
        averaged from several samples. The coordinates ``observer_distance`` (AU),
        ``observer_latitude`` and ``observer_longitude`` (Carrington degrees) are there where they
        are known. Its attributes are ``source``, ``inputs``, ``skipped``, ``notes`` and, where
        known, ``swics_version``.

    Raises
    ------
    InputError
        If no input can be read, or if they were taken in different places.

    Examples
    --------
    >>> import pandas as pd
    >>> time = pd.to_datetime(["2003-10-29 00:00", "2003-10-29 01:00", "2003-10-29 03:00"])
    >>> table = pd.DataFrame({"flow": [4.1e5, 4.2e5, 4.4e5]}, index=time)
    >>> ace = read_wind(table, columns={"flow": "proton_speed"}, units={"flow": "m/s"})
    >>> ace.proton_speed.values
    array([410., 420.,  nan, 440.], dtype=float32)
    """
    options = Options.of(
        spacecraft=spacecraft,
        cadence=cadence,
        quality=quality,
        columns=columns,
        units=units,
        start=start,
        end=end,
        day_first=day_first,
        swics=swics,
    )

    def read(item: Input) -> list[tuple[Piece, Samples]] | InputError:
        try:
            return list(read_pieces(item, options))
        except InputError as error:
            return error

    remarks, pieces, samples = Remarks(), [], {}
    for position, result in enumerate(read_each(read, list_inputs(paths, remarks))):
        if isinstance(result, InputError):
            remarks.skipped.append(str(result))
            continue
        for piece, arrays in result:
            pieces.append(piece._replace(input=position))
            samples[pieces[-1].key] = arrays
    if not pieces:
        raise remarks.nothing_readable()
    plan = make_plan(pieces, options)
    cube, unused = merge.fill(plan, lambda piece: samples[piece.key], slice(0, plan.length))
    plan.warn()
    remarks.warn_of_skipped()
    ds = merge.as_dataset(plan, cube)
    ds.attrs = merge.cube_attrs(plan, remarks.skipped, unused)
    return ds
