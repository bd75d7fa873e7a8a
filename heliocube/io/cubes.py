"""Stores of either kind: filling and opening them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pandas as pd
import xarray as xr

from heliocube import store as stores
from heliocube.errors import InputError
from heliocube.io import images, wind
from heliocube.io.paths import expand, listed, reusable


def _is_images(paths: Any, store: stores.Location) -> bool:
    if isinstance(paths, xr.Dataset):
        return bool({"continuum", "magnetogram"} & set(paths))
    items = listed(paths)
    if any(hasattr(item, "wcs") or hasattr(item, "maps") for item in items):
        return True
    if any(isinstance(item, pd.DataFrame) or hasattr(item, "to_dataframe") for item in items):
        return False
    kind = (stores.root_attrs(store) or {}).get("heliocube_kind")
    return kind == "images" or (kind != "wind" and any(map(images.is_fits, expand(paths))))


def ingest(
    paths: Any,
    store: stores.Location,
    *,
    track: Callable[[Sequence[Any]], Iterable[Any]] = iter,
    **options: Any,
) -> dict[str, Any]:
    """Create or extend a store of solar wind or of images.

    Files may come in any order, and those already stored are passed over. A run that was cut
    short is finished by running it again.

    Parameters
    ----------
    paths : paths, or objects that `read_wind` or `read_images` take
        Files, folders or patterns. A new store is one of images if any file is FITS.
    store : str or path
        A local folder or an fsspec URL.
    track : callable, optional
        Wraps the list of files or batches, to show progress.
    **options
        For wind, those of `read_wind`; they must be the same each time for one store.

    Returns
    -------
    dict
        What was `added`, the files `skipped` with their causes, and `notes`.
    """
    paths = reusable(paths)
    if not _is_images(paths, store):
        return wind.ingest_wind(paths, store, track=track, **options)
    if unknown := sorted(options.keys() - {"batch_size"}):
        raise InputError(f"{', '.join(unknown)} applies to solar wind, and these are images")
    return images.ingest_images(paths, store, track=track, **options)


def open(store: stores.Location, *, rows: int | None = None) -> xr.Dataset:
    """Open a store lazily.

    Parameters
    ----------
    store : str or path
        A local folder or an fsspec URL: what `ingest` wrote, or a command's ``result.zarr``.
    rows : int, optional
        For a time series, the samples in a Dask chunk. By default, as stored. A cluster does
        better with fewer and longer chunks, such as ``2**19``.

    Returns
    -------
    xarray.Dataset
        Sorted by time. An image store gives the paired view that `read_images` does.
    """
    attrs = stores.root_attrs(store) or {}
    if attrs.get("heliocube_kind") == "images":
        return images.open_images(store)
    if attrs.get("heliocube_kind") == "model":
        raise InputError(f"{store} is a saved model; open it with load_model")
    ds = stores.read(store, chunks={"time": rows} if rows else {})
    if attrs.get("unfinished") and "time" not in ds:
        raise InputError(f"{store} is unfinished; run ingest again to finish it")
    ds.attrs.pop("ingested", None)
    in_order = "time" not in ds.indexes or ds.indexes["time"].is_monotonic_increasing
    return ds if in_order else ds.sortby("time")


def open_if_store(paths: Any, kind: str, rows: int | None = None) -> xr.Dataset | None:
    """Open a job's input if it is a store, which must be of this kind. Return None for files."""
    items = listed(paths)
    if all(stores.root_attrs(item) is None for item in items):
        return None
    if len(items) > 1:
        raise InputError("a store must be the only input")
    ds = open(items[0], rows=rows)
    if (found := ds.attrs.get("heliocube_kind", kind)) != kind:
        raise InputError(f"{items[0]} is a store of {found}, not of {kind}")
    return ds
