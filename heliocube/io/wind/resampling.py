"""A cube on a coarser regular grid."""

from collections.abc import Callable, Hashable
from functools import partial

import numpy as np
import xarray as xr

from heliocube import missions
from heliocube.aliases import Duration
from heliocube.errors import InputError
from heliocube.io.times import duration, nanoseconds
from heliocube.io.wind import binning, place
from heliocube.io.wind.plan import check_size
from heliocube.parallel import threaded
from heliocube.variables import lookup
from heliocube.variables.wind_measured import PLACE_NAMES

type Kernel = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _kind(name: Hashable, variable: xr.Variable) -> str:
    entry = lookup(str(name))
    if "flag_meanings" in variable.attrs or "flag_values" in variable.attrs:
        return "flag"
    if entry and (entry.kind != "value" or entry.valid):
        return entry.kind
    if variable.dtype.kind != "f":
        return "flag"
    degrees = str(variable.attrs.get("units", "")).startswith("deg")
    return "angle" if degrees and "latitude" not in str(name) else "value"


def _reduce(kernel: Kernel, variable: xr.Variable, edges: np.ndarray) -> xr.Variable:
    """Apply a kernel to the bins that start at the rows `edges`, lazily if the data are."""
    last = variable.transpose(..., "time")
    data = last.data
    if last.dtype.kind == "u":
        data = data.astype(np.int64)
    elif isinstance(last.dtype, np.dtype) and not last.dtype.isnative:
        data = data.astype(last.dtype.newbyteorder("="))
    if last.chunks is None:
        reduced = kernel(data, np.diff(edges))
    else:
        import dask.array as da

        # Move each chunk boundary to the start of a bin, so that no bin is split.
        cuts = np.unique(edges[edges.searchsorted(np.cumsum((0, *last.chunks[-1])))])
        bins = np.append(edges.searchsorted(cuts[:-1]), len(edges) - 1)
        sizes = da.from_array(np.diff(edges), chunks=(tuple(np.diff(bins).tolist()),))
        reduced = da.map_blocks(
            kernel,
            data.rechunk({-1: tuple(np.diff(cuts).tolist())}),
            sizes,
            chunks=(*last.chunks[:-1], *sizes.chunks),
            dtype=kernel(np.zeros(1, data.dtype), np.ones(1, int)).dtype,
        )
    return xr.Variable(last.dims, reduced).transpose(*variable.dims)


def _binned(
    ds: xr.Dataset, edges: np.ndarray, min_samples: int, name: Hashable
) -> dict[Hashable, xr.Variable]:
    """Return one variable on the new grid, with its count if it is a mean of measurements."""
    variable = ds.variables[name]
    kind = _kind(name, variable)
    least = 1 if name in PLACE_NAMES else min_samples
    result = _reduce(partial(binning.REDUCTIONS[kind], least=least), variable, edges)
    result.attrs = dict(variable.attrs)
    if kind == "flag" or name in ds.coords:
        return {name: result}
    counts = _reduce(binning.count, variable, edges)
    counts.attrs = binning.count_attrs(name)
    return {name: result, f"{name}_count": counts}


def resample(ds: xr.Dataset, cadence: Duration, min_samples: int = 1) -> xr.Dataset:
    """Put a cube on a coarser regular grid.

    Each bin is labelled by its start, and holds the mean of its valid samples. Angles get a
    circular mean, and flags and classes their commonest value. Nothing is interpolated, so a gap
    stays a gap. The observer's place is its mean over the bin, or near Earth that at the bin's
    start. The result is lazy if `ds` is, and does not depend on its chunks.

    Parameters
    ----------
    ds : xarray.Dataset
        With a ``time`` axis, which need not be regular.
    cadence : str, timedelta or astropy.units.Quantity
        The length of a bin, such as ``"1h"``.
    min_samples : int
        A bin with fewer valid samples has no data.

    Returns
    -------
    xarray.Dataset
        The variables, and ``<name>_count`` with the valid samples behind each mean.

    Examples
    --------
    >>> time = np.array(["2003-01-01T00:10", "2003-01-01T00:50"], "datetime64[ns]")
    >>> ds = xr.Dataset({"Lambda": ("time", [359.0, 1.0])}, {"time": time})
    >>> hourly = resample(ds, "1h")
    >>> hourly.Lambda.item(), hourly.Lambda_count.item()
    (0.0, 2)
    """
    step = duration(cadence)
    if "time" not in ds.indexes or ds.time.dtype.kind != "M":
        raise InputError("resampling needs a time axis of dates")
    if min_samples < 1:
        raise InputError(f"min_samples must be at least 1, not {min_samples}")
    if ds.indexes["time"].hasnans:
        raise InputError("the time axis has a missing time")
    if not ds.sizes["time"]:
        return ds.copy()
    if not ds.indexes["time"].is_monotonic_increasing:
        ds = ds.sortby("time")
    time = nanoseconds(ds.indexes["time"])
    first, last = int(time[0] // step), int(time[-1] // step)
    check_size(first, last - first + 1, step, len(time))
    starts = np.arange(first, last + 2) * step
    edges = time.searchsorted(starts)
    # Earth's place is known at any time, so it is not averaged but found anew.
    at_earth = missions.near_earth(ds) and ds.coords.keys() >= set(PLACE_NAMES)
    names = [
        name
        for name, variable in ds.variables.items()
        if "time" in variable.dims
        and name != "time"
        and not (at_earth and name in PLACE_NAMES)
        and variable.attrs.get("standard_name") != "number_of_observations"
    ]
    parts = threaded(partial(_binned, ds, edges, min_samples), names)
    variables = {name: variable for part in parts for name, variable in part.items()}
    result = ds.drop_dims("time").assign_coords(
        time=("time", starts[:-1].view("M8[ns]"), ds.time.attrs)
    )
    result = result.assign(variables).set_coords(ds.coords.keys() & variables.keys())
    return place.with_place(result) if at_earth else result
