"""Stores of synoptic maps, in order of arrival."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Final

import numpy as np
import xarray as xr

from heliocube import store as stores
from heliocube.errors import InputError
from heliocube.io.images.stored import ImagesIngested
from heliocube.io.synoptic.chart import kind_of
from heliocube.io.synoptic.read import MapInputs, as_maps, cube_of, names_of, scan
from heliocube.notes import Remarks
from heliocube.parallel import spans

KIND: Final = "synoptic"
PIXELS_AT_ONCE = 2**24


def open_synoptic(store: stores.Location) -> xr.Dataset:
    """Open a store of maps lazily, as `read_synoptic` gives them."""
    maps = stores.read(store)
    for name in ("instrument", "source_file", "time"):
        if name in maps.coords:
            maps[name].load()
    return maps if maps.indexes["rotation"].is_monotonic_increasing else maps.sortby("rotation")


def ingest_synoptic(
    paths: MapInputs | xr.Dataset,
    store: stores.Location,
    *,
    track: Callable[[Sequence[slice]], Iterable[slice]] = iter,
) -> ImagesIngested:
    """Create or extend a store of synoptic maps.

    Maps may come in any order, and rotations already held are passed over, so a run that was
    stopped is finished by running it again.

    Parameters
    ----------
    paths : path, sunpy Map, list of them, or xarray.Dataset
        Anything that `read_synoptic` takes or gives.
    store : path or fsspec URL
        It keeps to the observatory and shape of its first maps.
    track : callable, optional
        Wraps the list of batches, to show progress.

    Returns
    -------
    dict
        ``added`` and ``total`` count maps; ``skipped`` lists each refused file with its cause;
        ``notes`` says what was assumed.
    """
    old = _held(store)
    kind = None if old is None else _kind(old)
    remarks = Remarks()
    if isinstance(paths, xr.Dataset):
        maps = as_maps(paths)
        if kind not in (None, _kind(maps)):
            raise InputError(f"these maps are {_kind(maps)}, but {store} holds {kind}")
    else:
        maps = cube_of(scan(paths, remarks, kind), remarks, names_of(paths))
    inputs, total = list(maps.attrs.get("inputs", [])), 0
    if old is not None:
        maps = maps.isel(rotation=~np.isin(maps["rotation"], old["rotation"]))
        inputs, total = list(dict.fromkeys(old.attrs["inputs"] + inputs)), old.sizes["rotation"]
    record = {"heliocube_kind": KIND, "source": maps.attrs.get("source", "unknown")}
    record["credit"] = maps.attrs.get("credit", "")
    maps = maps.drop_attrs(deep=False).assign_attrs(record | stores.provenance({}, inputs))
    size = max(1, PIXELS_AT_ONCE // (maps.sizes["latitude"] * maps.sizes["longitude"]))
    added = 0
    for span in track(spans(maps.sizes["rotation"], size)):
        batch = readable(maps.isel(rotation=span), remarks)
        if batch.sizes["rotation"]:
            _append(batch, store, total + added)
            added += batch.sizes["rotation"]
    if not total + added:
        raise remarks.nothing_readable()
    return ImagesIngested(
        added=added,
        total=total + added,
        inputs=inputs,
        skipped=remarks.skipped,
        notes=remarks.notes,
    )


def _append(maps: xr.Dataset, store: stores.Location, expected: int) -> None:
    """Add maps, unless another writer has added some to the `expected` that the store held."""
    with stores.transaction(store) as target:
        held = _held(store)
        if expected != (0 if held is None else held.sizes["rotation"]):
            raise InputError(f"{store} is being written by another process")
        stores.append(maps.assign(Br=maps["Br"].chunk(rotation=1)), target, "rotation")


def _sound_fields(
    fields: xr.Variable, first: int, remarks: Remarks
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the position and values of each map that can be read, finding the others by halving."""
    try:
        yield from enumerate(fields.to_numpy(), first)
    except InputError as error:
        if half := len(fields) // 2:
            yield from _sound_fields(fields[:half], first, remarks)
            yield from _sound_fields(fields[half:], first + half, remarks)
        else:
            remarks.skipped.append(str(error))


def readable(maps: xr.Dataset, remarks: Remarks) -> xr.Dataset:
    """Read some maps into memory, leaving out those whose pixels prove damaged."""
    fields = dict(_sound_fields(maps["Br"].variable, 0, remarks))
    kept = maps.isel(rotation=list(fields))
    values = np.reshape(list(fields.values()), kept["Br"].shape).astype(np.float32)
    return kept.assign(Br=kept["Br"].copy(data=values))


def _held(store: stores.Location) -> xr.Dataset | None:
    root = stores.root_attrs(store)
    if root is None:
        return None
    if root.get("heliocube_kind") != KIND:
        raise InputError(f"{store} holds {root.get('heliocube_kind', 'other')} data, not maps")
    return open_synoptic(store)


def _kind(maps: xr.Dataset) -> str:
    return kind_of(maps.attrs.get("source", "unknown"), maps["Br"].shape)
