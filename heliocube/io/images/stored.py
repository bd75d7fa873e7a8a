"""Image stores: each observable in its own group, as recorded, in order of arrival."""

from collections.abc import Callable, Sequence
from dataclasses import replace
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
from heliocube.io.images.scan import MAX_INPUTS, Image, Log, scan
from heliocube.io.images.times import NO_TIME
from heliocube.parallel import spans
from heliocube.variables import attrs

KIND = "images"
BATCH_SIZE = 256
_PRIVATE = ("heliocube_kind", "heliocube_format")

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


def _stored_images(store: stores.Location) -> list[Image]:
    root = _root(store)
    tree = stores.read_tree(store, chunks=None, cache=False)
    if "heliocube_kind" not in root:
        raise InputError(f"{store} is not an image store that heliocube made")
    groups = {name: tree[name].to_dataset() for name in OBSERVABLES if name in tree.children}
    return [image for name, ds in groups.items() for image in _images_in(ds, name, str(store))]


def open_images(store: stores.Location, *, tolerance: Any = TOLERANCE) -> xr.Dataset:
    """Open an image store as the lazy, paired cube that `read_images` gives, sorted by time.

    Parameters
    ----------
    store : path or fsspec URL
    tolerance : str, timedelta or astropy.units.Quantity
        As for `read_images`.
    """
    cube = paired(_stored_images(store), Log(), tolerance)
    root = {key: value for key, value in _root(store).items() if key not in _PRIVATE}
    return cube.drop_attrs(deep=False).assign_attrs(root, skipped=[])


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


def _count(target: Store) -> int:
    root = zarr.open_group(target, mode="a")
    return sum(root[f"{name}/time"].shape[0] for name in OBSERVABLES if name in root)  # type: ignore[union-attr]


def _commit(
    batch: list[Image], store: stores.Location, pixels: _Stack, count: int, root: dict[str, Any]
) -> None:
    """Add a batch to a store that should hold `count` images."""
    with stores.transaction(store) as target:
        if _count(target) != count:
            raise InputError(f"{store} is being written by another process; wait for it to end")
        for name in OBSERVABLES:
            if images := [image for image in batch if image.observable == name]:
                coords = cube_coords([image.frame for image in images])
                group = xr.Dataset({name: pixels(images, name)}, coords)
                sources = np.array([image.name for image in images], object)
                group.coords["source"] = ("time", sources, attrs("source"))
                stores.append(group, target, "time", name)
        zarr.open_group(target, mode="a").attrs.update(root)


def _root_after(old: dict[str, Any], carried: dict[str, Any], log: Log) -> dict[str, Any]:
    inputs = list(dict.fromkeys(old.get("inputs", []) + log.inputs))[-MAX_INPUTS - 1 :]
    notes = list(dict.fromkeys(old.get("notes", []) + log.attrs()["notes"]))[-MAX_INPUTS:]
    return {
        **stores.plain({key: value for key, value in carried.items() if key != "skipped"}),
        **stores.provenance(carried.get("parameters", {}), inputs),
        "notes": notes,
        "heliocube_kind": KIND,
    }


def ingest_images(
    paths: Any, store: stores.Location, *, batch_size: int = BATCH_SIZE
) -> dict[str, Any]:
    """Create or extend an image store.

    Images may come in any order, and those already held are passed over, so a run that was stopped
    is finished by running it again.

    Parameters
    ----------
    paths : path, sunpy Map, list of them, or xarray.Dataset
        Anything that `read_images` takes, or an image cube.
    store : path or fsspec URL
        It keeps to the instrument, shape and pixel scale of its first images.
    batch_size : int
        The images in each all-or-nothing write.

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
    old = _stored_images(store) if stores.is_store(store) else []
    if not (images := of_one_kind(images, log, Kind.of(old[0].frame) if old else None)):
        raise log.nothing_read()
    new = _new(images, old, log)
    root = _root_after(_root(store), paths.attrs if is_cube else {}, log)
    total = len(old)
    for span in spans(len(new), batch_size):
        batch = new[span]
        while batch:
            try:
                _commit(batch, store, pixels, total, root)
                break
            except DamagedFileError as error:
                if is_cube:
                    raise
                log.skip(*error.args)
                batch = [image for image in batch if image.name != error.args[0]]
        total += len(batch)
    if total == len(old) and len(new) == len(images):
        raise log.nothing_read()
    return {"added": total - len(old), "total": total, **log.attrs()}
