"""Image stores: each observable in its own group, as recorded, in order of arrival."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
import zarr
from dask.tokenize import tokenize
from zarr.abc.store import Store

from heliocube import store as stores
from heliocube.errors import InputError
from heliocube.geometry import cube_coords, frames
from heliocube.io.images.keywords import OBSERVABLES, segment_fields
from heliocube.io.images.pairing import TOLERANCE, distinct, nanoseconds, paired, rank, stack
from heliocube.io.images.pixels import DamagedFileError
from heliocube.io.images.read import Kind, of_one_kind
from heliocube.io.images.scan import MAX_INPUTS, Image, Log, scan, some
from heliocube.io.images.times import NO_TIME
from heliocube.parallel import spans
from heliocube.variables import attrs

KIND = "images"
BATCH_SIZE = 256
_PRIVATE = ("heliocube_kind", "heliocube_format", "unfinished", "finished_rows")

_Stack = Callable[[Sequence[Image], str], xr.Variable]


def _read(variable: xr.Variable, index: int) -> np.ndarray:
    return np.asarray(variable[index], np.float32)


def _images_in(ds: xr.Dataset, observable: str, origin: str) -> list[Image]:
    """List the images of one observable in a cube or a stored group."""
    variable, images = ds[observable].variable, []
    names = ds["source"].to_numpy().tolist()
    for index, (name, frame) in enumerate(zip(names, frames(ds), strict=True)):
        if frame.has_continuum and frame.has_magnetogram:
            if observable == "continuum":
                frame = replace(frame, **segment_fields(observable))
            else:
                frame = replace(frame, has_continuum=False, continuum_time=NO_TIME)
        if getattr(frame, f"has_{observable}"):
            read = partial(_read, variable, index)
            images.append(Image(name, frame, read, f"{origin} {index} {name}"))
    return images


def _root(store: stores.Location) -> dict[str, Any]:
    root = stores.root_attrs(store) or {}
    if root.get("heliocube_kind", KIND) != KIND:
        raise InputError(f"{store} holds {root['heliocube_kind']} data, not images")
    return root


def _stored_images(store: stores.Location, rows: dict[str, int] | None = None) -> list[Image]:
    """List the images in a store: all, or the first `rows` of each group."""
    tree = stores.read_tree(store, chunks=None, cache=False)
    images = []
    for name in OBSERVABLES:
        if name in tree.children:
            group = tree[name].to_dataset().isel(time=slice(rows[name] if rows else None))
            images += _images_in(group, name, str(store))
    return images


def open_images(store: stores.Location, *, tolerance: Any = TOLERANCE) -> xr.Dataset:
    """Open an image store as the lazy, paired cube that `read_images` gives, sorted by time.

    Parameters
    ----------
    store : path or fsspec URL
    tolerance : str, timedelta or astropy.units.Quantity
        As for `read_images`.
    """
    root = _root(store)
    if root.get("unfinished") and "finished_rows" not in root:
        raise InputError(f"{store} is unfinished; run the ingest that writes it again")
    images = _stored_images(store, root.get("finished_rows"))
    if not images:
        raise InputError(f"{store} holds no images")
    cube = paired(images, Log(), tolerance)
    cube.attrs = {key: value for key, value in root.items() if key not in _PRIVATE}
    cube.attrs["skipped"] = []
    if root.get("unfinished"):
        cube.attrs["notes"].append("an ingest is unfinished, and its images are left out")
    return cube


def _from_cube(cube: xr.Dataset) -> tuple[list[Image], Log, _Stack]:
    cube = cube if "time" in cube.dims else cube.expand_dims("time")
    names = [name for name in OBSERVABLES if name in cube]
    if not names or not cube.sizes["time"]:
        raise InputError("the cube holds no continuum image and no magnetogram")
    cube = cube[names].transpose("time", "y", "x").drop_duplicates("time")
    cube.coords["source"] = ("time", [f"cube {tokenize(cube)[:12]}"] * cube.sizes["time"])

    def select(images: Sequence[Image], name: str) -> xr.Variable:
        pixels = cube[name].sel(time=[image.frame.time for image in images]).variable
        pixels = pixels.astype(np.float32).chunk({"time": 1, "y": -1, "x": -1})
        return xr.Variable(pixels.dims, pixels.data, attrs(name))

    images = [image for name in names for image in _images_in(cube, name, "")]
    return images, Log(list(cube.attrs.get("inputs", ["a cube"]))), select


def _stack(images: Sequence[Image], name: str) -> xr.Variable:
    return stack(images, name, images[0].frame.shape)


def _new(images: list[Image], old: list[Image], log: Log) -> list[Image]:
    """Return, in order of time, the images that the store lacks or holds in a worse version."""
    new = []
    for name in OBSERVABLES:
        held, offered = distinct(old, name, Log()), distinct(images, name, log)
        ranks = dict(zip(nanoseconds(held).tolist(), (rank(i.frame) for i in held), strict=True))
        for time, image in zip(nanoseconds(offered).tolist(), offered, strict=True):
            if time not in ranks or rank(image.frame) < ranks[time]:
                new.append(image)
    return [new[index] for index in np.argsort(nanoseconds(new), kind="stable")]


def _rows(target: Store) -> dict[str, int]:
    root: Any = zarr.open_group(target, mode="a")
    return {name: root[f"{name}/time"].shape[0] if name in root else 0 for name in OBSERVABLES}


@dataclass
class _Writer:
    """Adds batches to a store that holds `total` images."""

    store: stores.Location
    total: int
    pixels: _Stack
    log: Log
    carried: dict[str, Any]

    def add(self, batch: list[Image], *, last: bool) -> None:
        """Commit a batch, less any file whose pixels prove damaged."""
        while batch or (last and self.total):
            try:
                self._commit(batch, last)
                self.total += len(batch)
                return
            except DamagedFileError as error:
                if not any(image.name == error.args[0] for image in batch):
                    raise
                self.log.skip(*error.args)
                batch = [image for image in batch if image.name != error.args[0]]

    def _commit(self, batch: list[Image], last: bool) -> None:
        with stores.transaction(self.store) as target:
            if sum(_rows(target).values()) != self.total:
                raise InputError(f"{self.store} is being written by another process")
            for name in OBSERVABLES:
                if images := [image for image in batch if image.observable == name]:
                    coords = cube_coords([image.frame for image in images])
                    group = xr.Dataset({name: self.pixels(images, name)}, coords)
                    sources = np.array([image.name for image in images], object)
                    group.coords["source"] = ("time", sources, attrs("source"))
                    stores.append(group, target, "time", name)
            root = zarr.open_group(target, mode="a").attrs
            if last:
                root.put(self._finished(root.asdict()) | {"finished_rows": _rows(target)})
            else:
                root.update({"heliocube_kind": KIND, "unfinished": True})

    def _finished(self, old: dict[str, Any]) -> dict[str, Any]:
        def merged(key: str, new: list[str]) -> list[str]:
            return list(dict.fromkeys(old.get(key, []) + new))[-MAX_INPUTS - 1 :]

        skipped = [f"skipped on ingest: {some(self.log.skipped)}"] if self.log.skipped else []
        root = old | stores.plain(self.carried)
        root |= stores.provenance(root.get("parameters", {}), merged("inputs", self.log.inputs))
        root |= {"notes": merged("notes", self.log.attrs()["notes"] + skipped)}
        kept = {key: value for key, value in root.items() if key not in ("unfinished", "skipped")}
        return kept | {"heliocube_kind": KIND}


def ingest_images(
    paths: Any,
    store: stores.Location,
    *,
    batch_size: int = BATCH_SIZE,
    track: Callable[[Sequence[Any]], Iterable[Any]] = iter,
) -> dict[str, Any]:
    """Create or extend an image store.

    Images may come in any order, and those already held are passed over, so a run that was stopped
    is finished by running it again. Until then, `open_images` leaves its images out.

    Parameters
    ----------
    paths : path, sunpy Map, list of them, or xarray.Dataset
        Anything that `read_images` takes, or an image cube.
    store : path or fsspec URL
        It keeps to the instrument, shape and pixel scale of its first images.
    batch_size : int
        The images in each all-or-nothing write.
    track : callable, optional
        Wraps the list of batches, to show progress.

    Returns
    -------
    dict
        ``added`` and ``total`` count images; ``skipped`` lists each refused file with its cause;
        ``notes`` says what was assumed.

    Raises
    ------
    InputError
        If no image can be used, or the store holds other data or has another writer.
    """
    is_cube = isinstance(paths, xr.Dataset)
    images, log, pixels = _from_cube(paths) if is_cube else (*scan(paths), _stack)
    root = _root(store)
    old = _stored_images(store) if stores.is_store(store) else []
    if not (images := of_one_kind(images, log, Kind.of(old[0].frame) if old else None)):
        raise log.nothing_read()
    new = _new(images, old, log)
    batches = [new[span] for span in spans(len(new), batch_size)]
    if not batches and root.get("unfinished"):
        batches = [[]]
    writer = _Writer(store, len(old), pixels, log, paths.attrs if is_cube else {})
    for batch in track(batches):
        writer.add(batch, last=batch is batches[-1])
    if writer.total == len(old) and len(new) == len(images):
        raise log.nothing_read()
    return {"added": writer.total - len(old), "total": writer.total, **log.attrs()}
