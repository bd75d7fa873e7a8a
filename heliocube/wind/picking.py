"""Taking scattered rows from a series, in memory or on Dask."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import xarray as xr

if TYPE_CHECKING:
    from dask.array import Array


class _Plan(NamedTuple):
    """The chunks that hold any of the rows, each row's place in its chunk, and their order."""

    chunks: np.ndarray
    places: "Array"
    order: "Array"


def _plan(rows: np.ndarray, sizes: tuple[int, ...]) -> _Plan:
    import dask.array as da

    edges = np.cumsum([0, *sizes])
    chunk = edges.searchsorted(rows, "right") - 1
    by_chunk, counts = np.argsort(chunk, kind="stable"), np.bincount(chunk)
    order = np.empty_like(by_chunk)
    order[by_chunk] = np.arange(len(rows))
    places = da.from_array((rows - edges[chunk])[by_chunk], (tuple(counts[counts > 0].tolist()),))
    return _Plan(np.flatnonzero(counts), places, da.from_array(order, -1))


def _within_chunks(data: "Array", places: "Array") -> "Array":
    """Index each chunk of the first axis by the matching chunk of `places`."""
    import dask.array as da

    axes = tuple(range(data.ndim))
    return da.blockwise(
        *(np.take, axes, data, axes, places, (0,)),
        axis=0,
        align_arrays=False,
        adjust_chunks={0: places.chunks[0]},
        meta=np.empty((0,) * data.ndim, data.dtype),
    )


def _picked(variable: xr.Variable, plan: _Plan) -> xr.Variable:
    leading = variable.transpose("time", ...)
    pieces = _within_chunks(leading.data.blocks[plan.chunks], plan.places)
    data = _within_chunks(pieces.rechunk({0: -1}, method="tasks"), plan.order)
    return xr.Variable(leading.dims, data, variable.attrs).transpose(*variable.dims)


def at_rows(ds: xr.Dataset, rows: np.ndarray) -> xr.Dataset:
    """Return ``ds.isel(time=rows)``, for rows that are not negative, in one chunk if it is lazy.

    Dask's own indexing plans anew for each variable, which takes far longer than reading them.
    """
    lazy = {name: v for name, v in ds.variables.items() if "time" in v.chunksizes}
    if not lazy or not len(rows):
        return ds.isel(time=rows)
    plans = {sizes: _plan(rows, sizes) for sizes in {v.chunksizes["time"] for v in lazy.values()}}
    found = ds.drop_vars(lazy).isel(time=rows, missing_dims="ignore")
    found = found.assign({n: _picked(v, plans[v.chunksizes["time"]]) for n, v in lazy.items()})
    return found.set_coords(list(ds.coords))[list(ds.variables)]
