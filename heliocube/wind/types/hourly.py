"""From samples at any cadence to hourly means, and back, in flat memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import dask
import numpy as np
import xarray as xr

from heliocube.io.times import HOUR
from heliocube.wind.place import near_earth, require_place
from heliocube.wind.sectors import field_components
from heliocube.wind.series import lacking, require

if TYPE_CHECKING:
    from dask.array import Array

NEEDED = ("proton_speed", "Bmag")
NORTHWARD = ("Bgsm_z", "Bgse_z", "Bn")
POSITIVE = (*NEEDED, "proton_density", "proton_temp", "He4toprotons")


def wanted(ds: xr.Dataset) -> list[str]:
    """Return the variables of a cube that its types and events are made from."""
    require(ds, NEEDED, "a wind type")
    names = [name for name in POSITIVE if name in ds]
    require(ds, names, "a wind type")
    names += field_components(ds)
    names += [name for name in NORTHWARD if not lacking(ds, [name])][:1]
    if "Dst" in ds:
        names.append("Dst")
    if not near_earth(ds):
        require_place(ds, ["observer_distance"], "a wind type")
        names += [name for name in ("observer_distance", "observer_latitude") if name in ds]
    return list(dict.fromkeys(names))


@dataclass(frozen=True)
class Totals:
    """A block of samples, summed by the hour.

    Attributes
    ----------
    first : int
        The first hour, counted from 1970.
    sums, counts : numpy.ndarray
        Over (variable, hour). A last row of `counts` is of the samples that have `NEEDED`.
    typed : numpy.ndarray
        A packed bit for each sample that has `NEEDED`. Keeping these lets the samples go.
    """

    first: int
    sums: np.ndarray
    counts: np.ndarray
    typed: np.ndarray

    @classmethod
    def of(cls, times: np.ndarray, *columns: np.ndarray, names: Sequence[str]) -> Totals:
        """Sum the known values of each column."""
        first = int(times[0] // HOUR)
        hour = times // HOUR - first
        sums, counts = np.zeros((2, len(names) + 1, hour[-1] + 1))
        typed = np.ones(len(times), bool)
        for row, (name, values) in enumerate(zip(names, columns, strict=True)):
            known = np.isfinite(values)
            if name in POSITIVE:
                known &= values > 0
            if name in NEEDED:
                typed &= known
            sums[row] = np.bincount(hour, np.where(known, values, 0))
            counts[row] = np.bincount(hour, known)
        counts[-1] = np.bincount(hour, typed)
        return cls(first, sums, counts, np.packbits(typed))


def hourly_cube(blocks: Sequence[Totals], like: xr.Dataset) -> tuple[xr.Dataset, np.ndarray]:
    """Join blocks, which may share an hour.

    Returns the means, with the names and attributes of `like`, and how many of each hour's samples
    have `NEEDED`.
    """
    first = blocks[0].first
    length = blocks[-1].first + blocks[-1].sums.shape[1] - first
    sums, counts = np.zeros((2, len(like) + 1, length))
    for block in blocks:
        hours = slice(block.first - first, block.first - first + block.sums.shape[1])
        sums[:, hours] += block.sums
        counts[:, hours] += block.counts
    with np.errstate(invalid="ignore"):
        means = (sums / counts).astype(np.float32)
    arrays = {name: ("time", means[row], like[name].attrs) for row, name in enumerate(like)}
    times = (HOUR * np.arange(first, first + length)).view("M8[ns]")
    return xr.Dataset(arrays, {"time": times}, like.attrs), counts[-1]


def _boxed(function: Callable[..., object], *arrays: np.ndarray) -> np.ndarray:
    """Return a function's result as the one element of a block of a Dask array."""
    box = np.empty(1, object)
    box[0] = function(*arrays)
    return box


def lazily(function: Callable[..., object], *arrays: "Array") -> "Array":
    """Return a Dask array of one object for each block: what `function` makes of that block."""
    import dask.array as da

    chunks = ((1,) * arrays[0].npartitions,)
    boxed = partial(_boxed, function)
    return da.map_blocks(boxed, *arrays, chunks=chunks, meta=np.empty(0, object))


def lazily_once(function: Callable[..., object], array: "Array") -> "Array":
    """Return a Dask array of one object: what `function` makes of the whole of `array`.

    It is a delayed call, as Dask would fuse a mapped one into each task that uses its result.
    """
    import dask.array as da

    (whole,) = array.rechunk(-1, method="tasks").to_delayed(optimize_graph=False)
    result = dask.delayed(partial(_boxed, function), pure=True)(whole)
    return da.from_delayed(result, (1,), meta=np.empty(0, object))
