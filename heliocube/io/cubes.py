"""Stores of any kind: filling and opening them."""

import contextlib
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePath
from typing import Literal, Unpack, get_args, overload

import pandas as pd
import xarray as xr

from heliocube import store as stores
from heliocube.errors import InputError
from heliocube.geometry import OBSERVABLES, Images, cubes_in
from heliocube.io import images, synoptic, wind
from heliocube.io.images.read import as_tree
from heliocube.io.images.scan import ImageInputs
from heliocube.io.images.stored import BATCH_SIZE, ImagesIngested
from heliocube.io.paths import expand, listed, reusable
from heliocube.store.faults import ChangedStoreError

type Kind = Literal["wind", "images", "synoptic"]
type Inputs = wind.WindInputs | ImageInputs | xr.Dataset
_TRIES = 3


def _kind_of(paths: Inputs, store: stores.Location) -> Kind:
    """Tell what is to be ingested: by its type, or else by the store, or else by the files."""
    if isinstance(paths, xr.Dataset):
        if synoptic.is_maps(paths):
            return "synoptic"
        return "images" if set(OBSERVABLES) & set(paths) else "wind"
    items = listed(paths)
    if any(isinstance(item, pd.DataFrame) or hasattr(item, "to_dataframe") for item in items):
        return "wind"
    if any(hasattr(item, "wcs") or hasattr(item, "maps") for item in items):
        return "synoptic" if synoptic.is_synoptic(paths) else "images"
    held = stores.kind_of(store)
    for kind in get_args(Kind.__value__):
        if kind == held:
            return kind
    if synoptic.is_synoptic(paths):
        return "synoptic"
    files = expand([item for item in items if isinstance(item, str | os.PathLike)])
    return "images" if any(map(images.is_fits, files)) else "wind"


def ingest(
    paths: Inputs,
    store: stores.Location,
    *,
    track: Callable[[Sequence], Iterable] = iter,
    batch_size: int | None = None,
    **options: Unpack[wind.ReadOptions],
) -> wind.IngestedWind | ImagesIngested:
    """Create or extend a store of solar wind, of images or of synoptic maps.

    Files may come in any order, and those already stored are passed over. A run that was cut
    short is finished by running it again.

    Parameters
    ----------
    paths : paths, or objects that `read_wind`, `read_images` or `read_synoptic` take
        Files, folders or patterns. A new store is one of images if any file is FITS, unless they
        are synoptic maps.
    store : str or path
        A local folder or an fsspec URL.
    track : callable, optional
        Wraps the list of files or batches, to show progress.
    batch_size : int, optional
        For images, how many go in each all-or-nothing write.
    **options
        For wind, those of `read_wind`; they must be the same each time for one store.

    Returns
    -------
    dict
        What was `added`, the files `skipped` with their causes, and `notes`.
    """
    paths = reusable(paths)
    # A run that finds nothing to add must still finish the commit of one that was killed.
    stores.recover(store)
    kind = _kind_of(paths, store)
    if options and kind != "wind":
        these = "images" if kind == "images" else "synoptic maps"
        raise InputError(f"{', '.join(options)} applies to solar wind, and these are {these}")
    if batch_size is not None and kind != "images":
        raise InputError("batch_size applies only to images")
    if kind == "wind":
        return wind.ingest_wind(paths, store, track=track, **options)
    if kind == "images":
        size = BATCH_SIZE if batch_size is None else batch_size
        return images.ingest_images(paths, store, track=track, batch_size=size)
    return synoptic.ingest_synoptic(paths, store, track=track)


def open(
    store: stores.Location, *, rows: int | None = None, group: str | None = None
) -> xr.Dataset | xr.DataTree:
    """Open a store lazily, as it is now.

    If a later ingest changes values that have not been read yet, reading them raises an
    `InputError` that says to reopen the store. So does damage, naming the array.

    Parameters
    ----------
    store : str or path
        A local folder or an fsspec URL: what `ingest` wrote, or a command's ``result.zarr``.
    rows : int, optional
        For a time series, the samples in a Dask chunk. By default, as stored. A cluster does
        better with fewer and longer chunks, such as ``2**19``.
    group : str, optional
        A part of the store, such as the ``"masks"`` or ``"spots"`` of the sun job's result. It may
        also end the address: ``"out/result.zarr/masks"``.

    Returns
    -------
    xarray.Dataset or xarray.DataTree
        Sorted by time. An image store gives the paired view that `read_images` does. Cutouts of
        several shapes, and their masks, give a tree of cubes.
    """
    # Opening reads the coordinates, which a commit may replace at that very moment.
    for _ in range(_TRIES - 1):
        with contextlib.suppress(ChangedStoreError):
            return _open(store, rows, group)
    return _open(store, rows, group)


def _open(url: stores.Location, rows: int | None, group: str | None) -> xr.Dataset | xr.DataTree:
    store, path = stores.locate(url)
    path = f"{path}/{group or ''}".strip("/")
    kind = stores.kind_of(store)
    if kind == "model":
        raise InputError(f"{store} is a saved model; open it with load_model")
    if path and any(other.startswith(f"{path}/") for other in stores.groups(store)):
        return stores.read_tree(store, path)
    if kind == "images" and not path:
        return images.open_images(store)
    if kind == "synoptic" and not path:
        return synoptic.open_synoptic(store)
    ds = stores.read(store, path or None, chunks={"time": rows} if rows else {})
    if ds.attrs.get("unfinished") and "time" not in ds:
        raise InputError(f"{store} is unfinished; run ingest again to finish it")
    ds.attrs.pop("ingested", None)
    in_order = "time" not in ds.indexes or ds.indexes["time"].is_monotonic_increasing
    return ds if in_order else ds.sortby("time")


@overload
def open_if_store(
    paths: Inputs, kind: Literal["wind", "synoptic"], rows: int | None = None
) -> xr.Dataset | None: ...
@overload
def open_if_store(
    paths: Inputs, kind: Literal["images"], rows: int | None = None
) -> Images | None: ...
def open_if_store(paths: Inputs, kind: Kind, rows: int | None = None) -> Images | None:
    """Open a job's input if it is a store, which must be of this kind. Return None for files.

    Several stores of images, such as MDI's and HMI's, give one tree.
    """
    items = listed(paths)
    urls = [
        item
        for item in items
        if isinstance(item, str | os.PathLike) and stores.root_attrs(item) is not None
    ]
    if not urls:
        return None
    if len(urls) < len(items):
        raise InputError("a store and files cannot be given together; ingest the files first")
    if len(urls) > 1 and kind != "images":
        raise InputError("a store must be the only input")
    for url in urls:
        if (found := stores.kind_of(url) or kind) != kind:
            raise InputError(f"{url} is a store of {found}, not of {kind}")
    return open(urls[0], rows=rows) if len(urls) == 1 else _side_by_side(urls)


def _side_by_side(urls: Sequence[stores.Location]) -> xr.DataTree:
    """Open image stores as one tree, with each cube named after its store."""
    opened = {url: open(url) for url in urls}
    cubes: dict[str, xr.Dataset] = {}
    for url, source in opened.items():
        for path, cube in cubes_in(source).items():
            name = path.strip("/").replace("/", "_") or PurePath(url).stem
            while name in cubes:
                name += "_"
            cubes[name] = cube
    tree = as_tree(cubes)
    for key in ("inputs", "skipped", "notes"):
        lines = [line for source in opened.values() for line in source.attrs.get(key, [])]
        tree.attrs[key] = list(dict.fromkeys(lines))
    tree.attrs["simulated"] = int(any(source.attrs.get("simulated") for source in opened.values()))
    return tree
