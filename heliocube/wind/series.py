"""Run an array function along a series, in memory or on Dask, in pieces that overlap in time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import DTypeLike

from heliocube import variables
from heliocube.errors import InputError
from heliocube.parallel import spans, threaded

PIECE = 2**15
Columns = Mapping[str, np.ndarray]
Kernel = Callable[[np.ndarray, Columns], Sequence[np.ndarray]]


@dataclass
class Clock:
    """The time axis of a Dataset."""

    ds: xr.Dataset

    @cached_property
    def times(self) -> np.ndarray:
        """The times, in nanoseconds."""
        time = self.ds.variables.get("time")
        if time is None or time.dims != ("time",) or time.dtype.kind != "M":
            raise InputError("this needs a Dataset with a `time` axis of dates")
        return np.asarray(time.values, "datetime64[ns]").view(np.int64)

    @cached_property
    def steps(self) -> tuple[int, int]:
        """The shortest and the longest step."""
        parts = spans(len(self.times) - 1, 8 * PIECE)

        def extremes(part: slice) -> tuple[int, int]:
            steps = np.diff(self.times[part.start : part.stop + 1])
            return steps.min(), steps.max()

        found = np.array(threaded(extremes, parts) or [(1, 1)])
        if found.min() <= 0:
            raise InputError("times must rise strictly; sort them and drop the duplicates")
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

    def lazy_times(self, chunks: tuple[int, ...]) -> Any:
        """Return the times on Dask. A regular grid is rebuilt there, to keep the graph small."""
        import dask.array as da

        shortest, longest = self.steps
        if shortest != longest or not len(self.times):
            return da.from_array(self.times, chunks=(chunks,))
        return (
            da.arange(len(self.times), chunks=(chunks,), dtype=np.int64) * shortest + self.times[0]
        )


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
) -> np.ndarray:
    out = np.empty((width, len(times)), kind)

    def one(part: slice) -> None:
        wide = slice(max(part.start - halo, 0), part.stop + halo)
        inner = slice(part.start - wide.start, part.stop - wide.start)
        table = {name: c[wide].astype(np.float64) for name, c in zip(names, columns, strict=True)}
        with np.errstate(all="ignore"):  # Gaps and zeros give NaN, as they should.
            for target, values in zip(out, kernel(times[wide].copy(), table), strict=True):
                target[part] = values[inner]

    threaded(one, spans(len(times), max(PIECE, 8 * halo)))
    return out


def pointwise(
    ds: xr.Dataset,
    names: Sequence[str],
    kernel: Callable[[Columns], Sequence[np.ndarray]],
    outputs: Mapping[str, Mapping[str, Any]],
    dtype: DTypeLike | None = None,
) -> xr.Dataset:
    """As `along_time`, for a ``kernel(columns)`` that needs no times, and so takes any shape."""
    kind = dtype or np.result_type(np.float32, *(ds[name].dtype for name in names))
    options: dict[str, Any] = {"names": names, "halo": 0, "width": len(outputs), "kind": kind}

    def run(*arrays: np.ndarray) -> np.ndarray:
        columns = [array.ravel() for array in np.broadcast_arrays(*arrays)]
        found = _run(columns[0], *columns, kernel=lambda _, table: kernel(table), **options)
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
    outputs: Mapping[str, Mapping[str, Any]],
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
    if odd := [n for n in names if ds[n].dims != ("time",) or ds[n].dtype.kind not in "biuf"]:
        raise InputError(f"{odd[0]} must be a series of numbers along `time` alone")
    columns = [ds.variables[name].data for name in names]
    kind = dtype or np.result_type(np.float32, *(column.dtype for column in columns))
    halo = clock.rows_within(reach) if reach else 0
    run = partial(_run, kernel=kernel, names=names, halo=halo, width=len(outputs), kind=kind)
    chunks = next((ds[name].chunksizes["time"] for name in names if ds[name].chunks), None)
    if chunks is None:
        result = run(clock.times, *columns)
    else:
        result = _lazily(run, clock, columns, chunks, halo, len(outputs), kind)
    arrays = {name: ("time", result[i], attrs) for i, (name, attrs) in enumerate(outputs.items())}
    return ds[names[0]].coords.to_dataset().assign(arrays).assign_attrs(ds.attrs)


def _lazily(
    run: Callable[..., np.ndarray],
    clock: Clock,
    columns: list[Any],
    chunks: tuple[int, ...],
    halo: int,
    width: int,
    kind: DTypeLike,
) -> Any:
    import dask.array as da
    from dask.array.overlap import overlap, trim_internal

    if min(chunks) < halo:
        # A chunk borrows only from its neighbours, so each must be as long as the halo.
        count, size = sum(chunks), max(halo, *chunks)
        chunks = (size,) * (count // size - 1) + (size + count % size,)
    arrays = [clock.lazy_times(chunks), *(da.asarray(c).rechunk((chunks,)) for c in columns)]
    if halo and len(chunks) > 1:
        arrays = [overlap(array, depth=halo, boundary="none") for array in arrays]
    shape = ((width,), arrays[0].chunks[0])
    result = da.map_blocks(run, *arrays, new_axis=0, chunks=shape, meta=np.empty((0, 0), kind))
    return trim_internal(result, {0: 0, 1: halo}, "none") if halo and len(chunks) > 1 else result
