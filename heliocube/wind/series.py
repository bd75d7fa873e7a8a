"""Run an array function along a series, in memory or on Dask, in pieces that overlap in time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr
from numpy.typing import DTypeLike

from heliocube import variables
from heliocube.aliases import Attributes
from heliocube.errors import InputError
from heliocube.io.times import nanoseconds
from heliocube.parallel import spans, threaded

if TYPE_CHECKING:
    from dask.array import Array

PIECE = 2**16
type Columns = Mapping[str, np.ndarray]
type Kernel = Callable[[np.ndarray, Columns], Sequence[np.ndarray]]


@dataclass
class Clock:
    """The time axis of a Dataset."""

    ds: xr.Dataset

    @cached_property
    def times(self) -> np.ndarray:
        """The times, in nanoseconds of UTC."""
        time = self.ds.variables.get("time")
        if time is None or time.dims != ("time",) or time.dtype.kind != "M":
            raise InputError("this needs a Dataset with a `time` axis of dates")
        return nanoseconds(time.to_index())

    @cached_property
    def steps(self) -> tuple[int, int]:
        """The shortest and the longest step."""
        parts = spans(len(self.times) - 1, 4 * PIECE)

        def extremes(part: slice) -> tuple[int, int]:
            steps = np.diff(self.times[part.start : part.stop + 1])
            return steps.min(), steps.max()

        found = np.array(threaded(extremes, parts) or [(1, 1)])
        if found.min() <= 0 or np.isnat(self.times[:1].view("M8[ns]")).any():
            raise InputError(
                "times must rise strictly; sort them, and drop any repeated or missing"
            )
        return int(found.min()), int(found.max())

    @cached_property
    def cadence(self) -> int:
        """The usual step."""
        shortest, longest = self.steps
        return shortest if shortest == longest else int(np.median(np.diff(self.times)))

    def rows_within(self, reach: int) -> int:
        """Return the most rows that lie within `reach` to one side of a row."""
        shortest, longest = self.steps
        if shortest == longest:
            return min(reach // shortest, len(self.times))
        ahead = np.searchsorted(self.times, self.times + reach, side="right")
        return int((ahead - np.arange(len(ahead))).max()) - 1

    def lazy_times(self, chunks: tuple[int, ...], halo: int = 0) -> "Array":
        """Return the times on Dask, `_overlapped` by `halo` rows.

        A regular grid is rebuilt there, to keep the graph small.
        """
        import dask.array as da

        step, longest = self.steps
        if step != longest or not len(self.times):
            return _overlapped(self.times, chunks, halo)
        edges = np.cumsum([0, *chunks])
        starts, stops = np.maximum(edges[:-1] - halo, 0), np.minimum(edges[1:] + halo, edges[-1])
        return da.map_blocks(
            partial(_grid, step=step),
            da.from_array(self.times[0] + step * starts, chunks=1),
            da.from_array(stops - starts, chunks=1),
            chunks=(tuple((stops - starts).tolist()),),
            meta=np.empty(0, np.int64),
        )


def _grid(first: np.ndarray, count: np.ndarray, step: int) -> np.ndarray:
    return np.arange(count[0]) * step + first[0]


def _overlapped(values: "np.ndarray | Array", chunks: tuple[int, ...], halo: int) -> "Array":
    """Return values on Dask, with `halo` rows of its neighbours on each side of a chunk."""
    import dask.array as da

    array = da.asarray(values, chunks=(chunks,)).rechunk((chunks,))
    return da.overlap.overlap(array, halo, "none") if halo and len(chunks) > 1 else array


def series(ds: xr.Dataset, name: str) -> xr.DataArray:
    """Return a variable as numbers along `time` alone. A constant is repeated."""
    array = ds[name]
    extra = [dim for dim in array.dims if dim != "time"]
    if wide := [dim for dim in extra if array.sizes[dim] != 1]:
        raise InputError(
            f"{name} must be a series of numbers along `time` alone, but has the dimension "
            f"{wide[0]!r} too; select one with .isel({wide[0]}=0)"
        )
    _require_numbers(array)
    array = array.squeeze(extra)
    return array if array.dims else array.broadcast_like(ds["time"])


def _require_numbers(array: xr.DataArray) -> None:
    if array.dtype.kind not in "biuf":
        raise InputError(f"{array.name} must be a series of numbers, not of {array.dtype}")


def as_wind_cube(ds: xr.Dataset) -> xr.Dataset:
    """Return a user's Dataset as the readers would give it, lazily if it is lazy.

    Its times are in UTC with no zone, its numbers are in this machine's byte order, and it has no
    dimension of length 1 but `time`.
    """
    times = Clock(ds).times
    if ds["time"].dtype != np.dtype("M8[ns]"):
        ds = ds.assign_coords(time=times.view("M8[ns]"))
    ds = ds.squeeze([dim for dim, size in ds.sizes.items() if size == 1 and dim != "time"])
    for name, array in ds.variables.items():
        if isinstance(array.dtype, np.dtype) and not array.dtype.isnative:
            ds = ds.assign({name: array.astype(array.dtype.newbyteorder())})
    return ds


def require(ds: xr.Dataset, names: Sequence[str], purpose: str) -> None:
    """Refuse a Dataset that lacks one of `names`, or holds it in units other than ours."""
    if missing := [name for name in names if name not in ds]:
        raise InputError(f"{purpose} needs {', '.join(missing)}, which the data lack")
    for name in names:
        if not _in_our_units(ds, name):
            raise InputError(
                f"{purpose} needs {name} in {variables.REGISTRY[name].units or 'no units'}, "
                f"not {ds[name].attrs['units']!r}; convert it, or give read_wind its units"
            )


def lacking(ds: xr.Dataset, names: Sequence[str]) -> list[str]:
    """Return those of `names` that a Dataset lacks, or holds in units other than ours."""
    return [name for name in names if name not in ds or not _in_our_units(ds, name)]


def _in_our_units(ds: xr.Dataset, name: str) -> bool:
    """Tell whether a variable has the registry's units. One that names none is taken to."""
    known, units = variables.lookup(name), ds[name].attrs.get("units")
    if known is None or units is None or units == known.units:
        return True
    import astropy.units as u

    return bool(u.Unit(units, parse_strict="silent") == u.Unit(known.units))


def _run(
    times: np.ndarray,
    *columns: np.ndarray,
    kernel: Kernel,
    names: Sequence[str],
    halo: int,
    width: int,
    kind: DTypeLike,
    own: slice = slice(None),
) -> np.ndarray:
    """Return the kernel's outputs for the rows that are our `own`. The rest are neighbours."""
    first, last, _ = own.indices(len(times))
    out = np.empty((width, last - first), kind)

    def one(part: slice) -> None:
        start, stop = first + part.start, first + part.stop
        wide = slice(max(start - halo, 0), stop + halo)
        inner = slice(start - wide.start, stop - wide.start)
        table = {name: c[wide].astype(np.float64) for name, c in zip(names, columns, strict=True)}
        with np.errstate(all="ignore"):  # Gaps and zeros give NaN, as they should.
            for target, values in zip(out, kernel(times[wide], table), strict=True):
                target[part] = values[inner]

    threaded(one, spans(last - first, max(PIECE, 8 * halo)))
    return out


def pointwise(
    ds: xr.Dataset,
    names: Sequence[str],
    kernel: Callable[[Columns], Sequence[np.ndarray]],
    outputs: Mapping[str, Attributes],
    dtype: DTypeLike | None = None,
) -> xr.Dataset:
    """As `along_time`, for a ``kernel(columns)`` that needs no times, and so takes any shape."""
    for name in names:
        _require_numbers(ds[name])
    kind = dtype or np.result_type(np.float32, *(ds[name].dtype for name in names))

    def run(*arrays: np.ndarray) -> np.ndarray:
        columns = [array.ravel() for array in np.broadcast_arrays(*arrays)]
        found = _run(
            columns[0],
            *columns,
            kernel=lambda _, table: kernel(table),
            names=names,
            halo=0,
            width=len(outputs),
            kind=kind,
        )
        return found.T.reshape(*np.broadcast(*arrays).shape, len(outputs))

    result = xr.apply_ufunc(
        run,
        *(ds[name] for name in names),
        output_core_dims=[["output"]],
        dask="parallelized",
        output_dtypes=[kind],
        dask_gufunc_kwargs={"output_sizes": {"output": len(outputs)}, "allow_rechunk": True},
        keep_attrs=False,
    )
    arrays = {
        name: (result.dims[:-1], result.data[..., i], attrs)
        for i, (name, attrs) in enumerate(outputs.items())
    }
    return xr.Dataset(arrays, ds[list(names)].coords, ds.attrs)


def along_time(
    clock: Clock,
    names: Sequence[str],
    kernel: Kernel,
    outputs: Mapping[str, Attributes],
    *,
    reach: int = 0,
    dtype: DTypeLike | None = None,
) -> xr.Dataset:
    """Apply ``kernel(times, columns)``, lazily if the Dataset is lazy.

    Parameters
    ----------
    clock : Clock
        The Dataset and its times.
    names : sequence of str
        The variables that the kernel gets, as float64.
    kernel : callable
        Returns one array for each output.
    outputs : mapping
        The name and attributes of each output.
    reach : int
        How far, in nanoseconds, a result depends on the rows to either side.
    dtype : dtype, optional
        By default, the precision of the inputs.
    """
    ds = clock.ds
    times = clock.times
    inputs = [series(ds, name) for name in names]
    columns = [array.data for array in inputs]
    kind = dtype or np.result_type(np.float32, *(column.dtype for column in columns))
    halo = clock.rows_within(reach) if reach else 0
    run = partial(_run, kernel=kernel, names=names, halo=halo, width=len(outputs), kind=kind)
    chunks = chunks_of(inputs)
    result: np.ndarray | Array
    if chunks is None:
        result = run(times, *columns)
    else:
        result = _lazily(run, clock, columns, chunks, halo, len(outputs), kind)
    arrays = {name: ("time", result[i], attrs) for i, (name, attrs) in enumerate(outputs.items())}
    return inputs[0].coords.to_dataset().assign(arrays).assign_attrs(ds.attrs)


def chunks_of(arrays: Sequence[xr.DataArray]) -> tuple[int, ...] | None:
    """Return the chunks of the first lazy series, or None if all are in memory."""
    return next((array.chunks[0] for array in arrays if array.chunks), None)


def _lazily(
    run: Callable[..., np.ndarray],
    clock: Clock,
    columns: Sequence["np.ndarray | Array"],
    chunks: tuple[int, ...],
    halo: int,
    width: int,
    kind: DTypeLike,
) -> "Array":
    import dask.array as da

    if min(chunks) < halo:
        # A chunk borrows only from its neighbours, so each must be as long as the halo.
        count, size = sum(chunks), max(halo, *chunks)
        chunks = (size,) * (count // size - 1) + (size + count % size,)
    arrays = [clock.lazy_times(chunks, halo), *(_overlapped(c, chunks, halo) for c in columns)]
    return da.map_blocks(
        partial(_run_chunk, run=run, chunks=chunks, halo=halo),
        *arrays,
        new_axis=0,
        chunks=((width,), chunks),
        meta=np.empty((0, 0), kind),
    )


def _run_chunk(
    *arrays: np.ndarray,
    run: Callable[..., np.ndarray],
    chunks: tuple[int, ...],
    halo: int,
    block_id: tuple[int, int] = (0, 0),
) -> np.ndarray:
    number = block_id[1]
    first = halo if number else 0
    return run(*arrays, own=slice(first, first + chunks[number]))
