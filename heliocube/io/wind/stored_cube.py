"""Bring a store's cube up to date with its log, writing only the rows that new pieces touch."""

import dataclasses
import hashlib
from collections.abc import Sequence

import numpy as np
import xarray as xr
import zarr
from zarr.abc.store import Store

from heliocube.io.wind import merge
from heliocube.io.wind.log import Log, Published, codec
from heliocube.io.wind.plan import Plan
from heliocube.io.wind.stamps import bins
from heliocube.parallel import spans, threaded
from heliocube.store import TIME_ENCODING
from heliocube.variables import UNCLASSIFIED


def _earlier(plan: Plan, calls: int) -> Plan:
    """Return a plan with only the pieces of the first ingests."""
    series = [
        dataclasses.replace(one, pieces=pieces)
        for one in plan.series
        if (pieces := [piece for piece in one.pieces if piece.call < calls])
    ]
    return dataclasses.replace(plan, series=series)


def _layout(plan: Plan) -> str:
    """Sum up all that decides the values of a plan's rows."""
    facts = [plan.step, plan.first, plan.units, plan.counted, plan.observer.earth_share]
    for series in plan.series:
        keys = [piece.key for piece in series.pieces]
        facts.append((series.cadence, series.names, series.averaged, len(series.counts_for), keys))
    return hashlib.sha1(repr(facts).encode()).hexdigest()


def _touched(plan: Plan, calls: int, old_length: int, chunk: int) -> list[slice]:
    """List the rows that are new, or that the pieces of later ingests touch, in separate runs."""
    ends = [(old_length, plan.length)]
    for series in plan.series:
        margin = merge.reach(series, plan.step)
        for piece in series.pieces:
            if piece.call >= calls:
                first = bins(piece.first - margin, series.cadence, plan.step) - plan.first
                last = bins(piece.last + margin, series.cadence, plan.step) - plan.first
                ends.append((max(first, 0), min(last + 1, plan.length)))
    runs: list[slice] = []
    for start, stop in sorted(pair for pair in ends if pair[0] < pair[1]):
        # Each write costs a chunk, so runs within one are joined.
        if runs and start // chunk <= runs[-1].stop // chunk:
            runs[-1] = slice(runs[-1].start, max(stop, runs[-1].stop))
        else:
            runs.append(slice(start, stop))
    return runs


def _by_chunk(runs: Sequence[slice], size: int) -> list[slice]:
    return [
        slice(max(run.start, chunk.start), min(run.stop, chunk.stop))
        for run in runs
        for chunk in spans(run.stop, size)[run.start // size :]
    ]


def _array(
    root: zarr.Group, name: str, like: xr.Variable, held: zarr.Array | None, length: int, chunk: int
) -> zarr.Array:
    """Return one array of the cube at its new length, with what it held."""
    attrs, dtype = dict(like.attrs), like.dtype
    if name == "time":
        attrs, dtype = attrs | {"units": TIME_ENCODING["units"]}, np.dtype(np.int64)
    if held is not None and held.chunks == (chunk,):
        if held.shape != (length,):
            held.resize((length,))
        if held.attrs.asdict() != attrs:
            held.attrs.put(attrs)
        return held
    kept = None if held is None else np.asarray(held[:length])
    array = root.create_array(
        name,
        shape=(length,),
        chunks=(chunk,),
        dtype=dtype,
        fill_value={"float32": np.nan, "int8": UNCLASSIFIED}.get(dtype.name, 0),
        compressors=codec(dtype.itemsize),
        dimension_names=["time"],
        attributes=attrs,
        overwrite=held is not None,
        # Looking for a chunk that is all NaN takes longer than compressing it.
        config={"write_empty_chunks": True},
    )
    if kept is not None:
        array[: len(kept)] = kept
    return array


def update(target: Store, plan: Plan, log: Log, chunk_rows: int) -> None:
    """Make the root's arrays what the plan says, and record that in `log.published`."""
    root, before = zarr.open_group(target, mode="a"), log.published
    held = dict(root.arrays())
    earlier = _earlier(plan, before.calls)
    old_length = held["time"].shape[0] if "time" in held else 0
    unchanged = _layout(earlier) == before.layout and 0 < old_length <= plan.length
    empty = merge.as_dataset(plan, merge.fill(plan, log.load, slice(0, 0))[0])
    for name in held.keys() - empty.variables.keys():
        del root[name]
    # By this attribute xarray knows the place for coordinates.
    coordinates = " ".join(str(name) for name in empty.coords if name != "time")
    # A short cube gets short chunks, and longer ones when it outgrows them.
    chunk = min(chunk_rows, 2 ** max(1, plan.length).bit_length())
    arrays = {}
    for name in map(str, empty.variables):
        variable = empty.variables[name]
        if coordinates and (name in empty.data_vars or (name == "time" and not empty.data_vars)):
            variable.attrs["coordinates"] = coordinates
        arrays[name] = _array(root, name, variable, held.get(name), plan.length, chunk)
    unused, runs = merge.Unused(), [slice(0, plan.length)]
    if unchanged:
        unused, runs = before.unused, _touched(plan, before.calls, old_length, chunk)

    def rewrite(rows: slice) -> merge.Unused:
        """Write some rows, and return how many more samples they leave unused than before."""
        cube, in_rows = merge.fill(plan, log.load, rows)
        for name, values in cube.items():
            arrays[name][rows] = values.view(arrays[name].dtype)
        if unchanged and rows.start < old_length:
            return in_rows - merge.fill(earlier, log.load, rows)[1]
        return in_rows

    # No two of these share a chunk, so no two threads write one file.
    unused = sum(threaded(rewrite, _by_chunk(runs, chunk)), unused)
    log.published = Published(before.calls + 1, _layout(plan), unused)
