"""Create or extend a store of solar wind, in flat memory."""

import dataclasses
import functools
import hashlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from dask.base import tokenize
from zarr.abc.store import Store

from heliocube.errors import InputError
from heliocube.io.files import naming, nothing_readable
from heliocube.io.times import spoken
from heliocube.io.wind import merge, stamps
from heliocube.io.wind.log import Log, codec
from heliocube.io.wind.options import Options
from heliocube.io.wind.plan import Plan, bins, make_plan
from heliocube.io.wind.read import Source, read_pieces, sources
from heliocube.parallel import spans, threaded
from heliocube.store import TIME_ENCODING, Location, provenance, root_attrs, transaction

CHUNK_ROWS = 2**17
BATCH_BYTES = 2**22
# What is read between commits, and so the most that a kill can cost.
PACKS_PER_COMMIT = 32


def _digest(name: str, source: Source) -> str:
    """Identify a source by its name and content, wherever it lies."""
    with naming(name):
        if isinstance(source, Path):
            with source.open("rb") as file:
                digest = hashlib.file_digest(file, "sha1")
        else:
            digest = hashlib.sha1(tokenize(source, source.attrs).encode())
    digest.update(name.encode(errors="replace"))
    return digest.hexdigest()[:20]


def _check(store: Location, attrs: dict[str, Any], parameters: dict[str, Any]) -> None:
    if attrs and attrs.get("heliocube_kind") != "wind":
        raise InputError(f"{store} holds {attrs.get('heliocube_kind', 'other')} data, not wind")
    if attrs and "ingested" not in attrs:
        raise InputError(f"{store} was not made by ingest, which therefore cannot extend it")
    stored = attrs.get("parameters", parameters)
    if changed := [name for name in parameters if stored.get(name) != parameters[name]]:
        raise InputError(
            f"{store} was made with another {' and '.join(changed)}; "
            "use the same options, or a new store"
        )


def _batches(items: Iterable[tuple[str, Source]]) -> Iterator[list[tuple[str, Source]]]:
    """Group small files, which the threads can share. Any other source is a batch of its own."""
    batch: list[tuple[str, Source]] = []
    total = 0
    for name, source in items:
        # Gzip hides a file's real size, which is seldom more than eight times as much.
        size = source.stat().st_size if isinstance(source, Path) else BATCH_BYTES
        size *= 8 if name.lower().endswith(".gz") else 1
        if batch and total + size > BATCH_BYTES:
            yield batch
            batch, total = [], 0
        batch.append((name, source))
        total += size
    yield batch


def _read(
    items: Iterable[tuple[str, Source]], options: Options, log: Log, skipped: list[str]
) -> Iterator[None]:
    """Put each new source's pieces in the log, pausing after every pack."""

    def start(item: tuple[str, Source], gather: Callable) -> tuple[str, Iterable] | InputError:
        try:
            digest = _digest(*item)
            return digest, () if digest in log.files else gather(read_pieces(*item, options))
        except InputError as error:
            return error

    for batch in _batches(items):
        results = threaded(functools.partial(start, gather=list if batch[1:] else iter), batch)
        for (name, _), result in zip(batch, results, strict=True):
            try:
                if isinstance(result, InputError):
                    raise result
                digest, pieces = result
                for piece, samples in pieces:
                    log.add(digest, piece, samples)
                    if log.full:
                        log.flush()
                        yield
                log.finish(digest, name)
            except InputError as error:
                skipped.append(str(error))


def _signatures(plan: Plan) -> list[str]:
    """Sum up all that decides each chunk's values, so that unchanged chunks are left alone."""
    count = -(-plan.length // CHUNK_ROWS)
    digests = [hashlib.sha1(repr((plan.step, plan.first)).encode()) for _ in range(count)]
    for series in plan.series:
        for piece in series.pieces:
            ends = [
                bins(t, series.cadence, plan.step) - plan.first for t in (piece.first, piece.last)
            ]
            counted = [name for name in plan.counted if name in series.names]
            facts = repr((piece.rank, piece.rows, series.cadence, series.names, counted)).encode()
            for digest in digests[
                max(0, ends[0] // CHUNK_ROWS) : max(0, ends[1] // CHUNK_ROWS + 1)
            ]:
                digest.update(facts)
    if digests:
        digests[-1].update(str(plan.length).encode())
    return [digest.hexdigest()[:16] for digest in digests]


def _arrays(root: zarr.Group, plan: Plan, log: Log) -> dict[str, zarr.Array]:
    """Give the root the cube's arrays at their new length, keeping what they hold."""
    empty = merge.as_dataset(plan, merge.fill(plan, log.load, slice(0, 0))[0])
    arrays = dict(root.arrays())
    # A short cube gets short chunks, and is rewritten when it outgrows them.
    chunk = min(CHUNK_ROWS, 2 ** max(1, plan.length).bit_length())
    for name in list(arrays):
        if name not in empty.variables or arrays[name].chunks != (chunk,):
            del root[name], arrays[name]
    for name in map(str, empty.variables):
        variable = empty.variables[name]
        attrs, dtype = dict(variable.attrs), variable.dtype
        if name == "time":
            attrs, dtype = attrs | {"units": TIME_ENCODING["units"]}, np.dtype(np.int64)
        if name in arrays:
            arrays[name].resize((plan.length,))
            arrays[name].attrs.put(attrs)
        else:
            arrays[name] = root.create_array(
                name,
                shape=(plan.length,),
                chunks=(chunk,),
                dtype=dtype,
                fill_value={"f": np.nan, "i": -1 if name == "SW_type" else 0}[dtype.kind],
                compressors=codec(dtype.itemsize),
                dimension_names=["time"],
                attributes=attrs,
            )
    return arrays


def _write_cube(target: Store, plan: Plan, log: Log, done: list[list[Any]]) -> list[list[Any]]:
    """Bring the cube up to date. `done` and the result give each chunk's signature and drops."""
    arrays = _arrays(zarr.open_group(target, mode="a"), plan, log)
    chunks = []
    for i, (rows, signature) in enumerate(
        zip(spans(plan.length, CHUNK_ROWS), _signatures(plan), strict=True)
    ):
        if i < len(done) and done[i][0] == signature:
            chunks.append(done[i])
            continue
        cube, dropped = merge.fill(plan, log.load, rows)
        for name, values in cube.items():
            arrays[name][rows] = values.view(arrays[name].dtype)
        chunks.append([signature, dropped])
    return chunks


def _extent(plan: Plan) -> dict[str, Any]:
    start, end = (
        stamps.written(i * plan.step) if plan.length else None
        for i in (plan.first, plan.first + plan.length - 1)
    )
    return {"rows": plan.length, "cadence": spoken(plan.step), "start": start, "end": end}


def ingest_wind(
    paths: Any,
    store: Location,
    *,
    track: Callable[[Sequence[Any]], Iterable[Any]] = iter,
    **options: Any,
) -> dict[str, Any]:
    """Create or extend a store, so that it holds what `read_wind` gives for all its files.

    Files may come in any order and any number of calls. One that is already stored is passed
    over, and a run that was cut short resumes. Memory does not grow with the input.

    Parameters
    ----------
    paths : path, DataFrame, sunpy TimeSeries, Dataset, or a list of them
        As for `read_wind`.
    store : str or path
        A local folder or an fsspec URL.
    track : callable, optional
        Wraps the list of inputs, to show progress.
    **options
        Those of `read_wind`. They must be the same each time for one store.

    Returns
    -------
    dict
        ``added`` (file names), ``skipped`` (bad files, with their causes), ``notes``, and the
        cube's ``rows``, ``cadence``, ``start`` and ``end``.
    """
    checked = Options.of(**options)
    parameters = dataclasses.asdict(checked)
    items = sources(paths)
    skipped: list[str] = []
    log = Log()
    reading = _read(track(items), checked, log, skipped)
    while True:
        with transaction(store) as target:
            old = root_attrs(store) or {}
            _check(store, old, parameters)
            if not log.open(target, old.get("ingested", {}).get("packs", 0)):
                raise InputError(f"{store} is being written by another process")
            state = old.get("ingested", {"files": 0, "chunks": []})
            new: dict[str, Any] = old | {
                "heliocube_kind": "wind",
                "parameters": parameters,
                "ingested": state,
            }
            if sum(1 for _ in itertools.islice(reading, PACKS_PER_COMMIT)) == PACKS_PER_COMMIT:
                if pieces := log.pieces():
                    # A file that no grid could hold must not get into the log.
                    make_plan(pieces, dataclasses.replace(checked, swics=None))
                new |= {"unfinished": True, "ingested": state | {"packs": log.packs}}
                zarr.open_group(target, mode="a").attrs.put(new)
                continue
            if len(skipped) == len(items):
                raise nothing_readable(skipped)
            log.flush()
            plan = make_plan(log.pieces(), checked)
            added = list(log.files.values())[state["files"] :]
            chunks = _write_cube(target, plan, log, state["chunks"]) if added else state["chunks"]
            tried = tuple(f"{name}: " for name, _ in items)
            earlier = [line for line in old.get("skipped", []) if not line.startswith(tried)]
            new.pop("unfinished", None)
            new |= provenance(parameters)
            new |= merge.cube_attrs(plan, earlier + skipped, sum(n for _, n in chunks))
            new["ingested"] = {"files": len(log.files), "packs": log.packs, "chunks": chunks}
            if new != old:
                zarr.open_group(target, mode="a").attrs.put(new)
        plan.warn()
        return {"added": added, "skipped": skipped, "notes": new["notes"], **_extent(plan)}
