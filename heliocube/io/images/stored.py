"""Image stores: each observable in its own group, as recorded, in order of arrival.

Cutouts differ in shape, so each further kind has its own pair of groups, under ``kind_2`` and on.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypedDict

import numpy as np
import xarray as xr
import zarr
from dask.tokenize import tokenize
from zarr.abc.store import Store

from heliocube import store as stores
from heliocube.aliases import Attributes, Duration
from heliocube.errors import InputError
from heliocube.geometry import OBSERVABLES, Images, cube_coords, cubes_in, frames, standard_images
from heliocube.io.images.keywords import content_of
from heliocube.io.images.pairing import TOLERANCE, distinct, nanoseconds, paired, rank, stack
from heliocube.io.images.pixels import DamagedFileError
from heliocube.io.images.read import (
    Kind,
    as_tree,
    by_kind,
    cutout_cubes,
    mostly_cutouts,
    of_one_kind,
)
from heliocube.io.images.scan import (
    MAX_INPUTS,
    Image,
    ImageInputs,
    Scan,
    file_name,
    printable,
    scan,
)
from heliocube.io.images.times import NO_TIME
from heliocube.notes import Remarks, first_few
from heliocube.parallel import spans
from heliocube.variables import attrs

KIND = "images"
BATCH_SIZE = 256
_PRIVATE = ("heliocube_kind", "heliocube_format", "unfinished", "finished_rows")
# How the sources of images that came from no file begin.
_NOT_FILES = ("cube ", "Map ")

type _Stack = Callable[[Sequence[Image], str], xr.Variable]


class ImagesIngested(TypedDict):
    """What an ingest did: the images `added`, the `total` now held, and what it has to say."""

    added: int
    total: int
    inputs: list[str]
    skipped: list[str]
    notes: list[str]


class _Arrival(NamedTuple):
    """A new image, and the group that it goes to."""

    group: str
    image: Image


def _read(variable: xr.Variable, index: int) -> np.ndarray:
    return np.asarray(variable[index], np.float32)


def _images_in(ds: xr.Dataset, observable: str, origin: str) -> list[Image]:
    """List the images of one observable in a cube or a stored group."""
    variable, images = ds[observable].variable, []
    sources = ds["source"].to_numpy().tolist()
    for index, (source, frame) in enumerate(zip(sources, frames(ds), strict=True)):
        if not getattr(frame, f"has_{observable}"):
            continue
        if frame.has_continuum and frame.has_magnetogram:
            if observable == "continuum":
                frame = replace(frame, **content_of(observable))
            else:
                frame = replace(frame, has_continuum=False, continuum_time=NO_TIME)
        if not source.startswith(_NOT_FILES):
            frame = replace(frame, source_file=file_name(source))
        read = partial(_read, variable, index)
        images.append(Image(source, frame, read, f"{origin} {index} {source}"))
    return images


def _root(store: stores.Location) -> Attributes:
    root = stores.root_attrs(store) or {}
    if root.get("heliocube_kind", KIND) != KIND:
        raise InputError(f"{store} holds {root['heliocube_kind']} data, not images")
    return root


def _stored_images(store: stores.Location, *, finished: bool) -> dict[str, list[Image]]:
    """List a store's images by the folder of their kind: all, or those of `finished` ingests."""
    tree = stores.read_tree(store, chunks=None, cache=False)
    images: dict[str, list[Image]] = defaultdict(list)
    for path, group in cubes_in(tree).items():
        folder, _, observable = path.lstrip("/").rpartition("/")
        if finished:
            rows = tree.attrs["finished_rows"].get(path.lstrip("/"), 0)
            group = group.isel(time=slice(rows))
        if group.sizes["time"]:
            images[folder] += _images_in(group, observable, f"{store}{path}")
    return images


def open_images(store: stores.Location, *, tolerance: Duration = TOLERANCE) -> Images:
    """Open an image store as the lazy, paired cube that `read_images` gives, sorted by time.

    A store of cutouts of several shapes gives the tree that `read_cutouts` does.

    Parameters
    ----------
    store : path or fsspec URL
    tolerance : str, timedelta or astropy.units.Quantity
        As for `read_images`.
    """
    root = _root(store)
    if root.get("unfinished") and "finished_rows" not in root:
        raise InputError(f"{store} is unfinished; run the ingest that writes it again")
    kinds = _stored_images(store, finished=True)
    images = [image for of_kind in kinds.values() for image in of_kind]
    if not images:
        raise InputError(f"{store} holds no images")
    opened: Images
    if len(kinds) == 1:
        opened = paired(images, Remarks(), tolerance)
    else:
        opened = as_tree(cutout_cubes(images, Remarks()))
    opened.attrs = {key: value for key, value in root.items() if key not in _PRIVATE}
    opened.attrs["skipped"] = []
    if root.get("unfinished"):
        opened.attrs["notes"].append("an ingest is unfinished, and its images are left out")
    return opened


def _from_cube(cube: xr.Dataset) -> tuple[Scan, _Stack]:
    names = [name for name in OBSERVABLES if name in cube]
    if not names or cube.sizes.get("time") == 0:
        raise InputError("the cube holds no continuum image and no magnetogram")
    cube = standard_images(cube[names]).drop_duplicates("time")
    unnamed = f"cube {tokenize(cube)[:12]}"
    cube.coords["source"] = ("time", [frame.source_file or unnamed for frame in frames(cube)])

    def select(images: Sequence[Image], name: str) -> xr.Variable:
        pixels = cube[name].sel(time=[image.frame.time for image in images]).variable
        pixels = pixels.astype(np.float32).chunk({"time": 1, "y": -1, "x": -1})
        return xr.Variable(pixels.dims, pixels.data, attrs(name))

    images = [image for name in names for image in _images_in(cube, name, "")]
    return Scan(images, list(cube.attrs.get("inputs", ["a cube"])), Remarks()), select


def _stack(images: Sequence[Image], name: str) -> xr.Variable:
    return stack(images, name, images[0].frame.shape)


def _by_folder(found: Scan, held: dict[str, list[Image]]) -> dict[str, list[Image]]:
    """Give each image the folder of its kind. Full disks keep to one kind; cutouts need not."""
    folders = {Kind.of(images[0].frame): folder for folder, images in held.items()}
    first = next(iter(folders), None)
    if not (first.is_cutout if first else mostly_cutouts(found.images)):
        return {"": of_one_kind(found.images, found.remarks, first)}
    offered: dict[str, list[Image]] = defaultdict(list)
    for kind, images in by_kind(found.images).items():
        if not kind.is_cutout:
            for image in images:
                found.remarks.skip(image.name, f"is {kind}, but the store is one of cutouts")
            continue
        if kind not in folders:
            folders[kind] = _free_folder(folders.values())
        offered[folders[kind]] += images
    return offered


def _free_folder(taken: Iterable[str]) -> str:
    numbers = [int(folder.removeprefix("kind_") or 1) for folder in taken]
    return f"kind_{max(numbers) + 1}" if numbers else ""


def _arrivals(
    offered: dict[str, list[Image]], held: dict[str, list[Image]], remarks: Remarks
) -> list[_Arrival]:
    """Return, in order of time, the images that the store lacks or holds in a worse version."""
    new = []
    for folder, images in offered.items():
        for name in OBSERVABLES:
            old = distinct(held.get(folder, []), name, Remarks())
            ranks = {image.frame.time: rank(image.frame) for image in old}
            for image in distinct(images, name, remarks):
                time = image.frame.time
                if time not in ranks or rank(image.frame) < ranks[time]:
                    new.append(_Arrival(f"{folder}/{name}".lstrip("/"), image))
    order = np.argsort(nanoseconds([arrival.image for arrival in new]), kind="stable")
    return [new[index] for index in order]


def _rows(target: Store) -> dict[str, int]:
    """Count the images in each group."""
    members = zarr.open_group(target, mode="a").members(max_depth=2)
    return {
        path.removesuffix("/time"): node.shape[0]
        for path, node in sorted(members)
        if path.endswith("/time") and isinstance(node, zarr.Array)
    }


def _recent(old: Attributes, key: str, new: list[str]) -> list[str]:
    """Add lines to a list of the root's, each once, and keep the latest."""
    earlier = old.get(key)
    lines = [*map(str, earlier), *new] if isinstance(earlier, list) else new
    return list(dict.fromkeys(lines))[-MAX_INPUTS - 1 :]


@dataclass
class _Writer:
    """Adds batches to a store that holds `total` images. A cube's attributes are `carried` over."""

    store: stores.Location
    total: int
    pixels: _Stack
    found: Scan
    carried: Attributes

    def add(self, batch: list[_Arrival], *, last: bool) -> None:
        """Commit a batch, less any file whose pixels prove damaged."""
        while batch or (last and self.total):
            try:
                self._commit(batch, last)
            except DamagedFileError as error:
                path, cause = error.args
                sound = [arrival for arrival in batch if arrival.image.name != path]
                if len(sound) == len(batch):
                    raise
                self.found.remarks.skip(path, cause)
                batch = sound
            else:
                self.total += len(batch)
                return

    def _commit(self, batch: list[_Arrival], last: bool) -> None:
        groups: dict[str, list[Image]] = defaultdict(list)
        for group, image in batch:
            groups[group].append(image)
        with stores.transaction(self.store) as target:
            if sum(_rows(target).values()) != self.total:
                raise InputError(f"{self.store} is being written by another process")
            for group, images in groups.items():
                stores.append(self._as_stored(images), target, "time", group)
            root = zarr.open_group(target, mode="a").attrs
            if last:
                root.put(self._finished(root.asdict()) | {"finished_rows": _rows(target)})
            else:
                root.update({"heliocube_kind": KIND, "unfinished": True})

    def _as_stored(self, images: list[Image]) -> xr.Dataset:
        name = images[0].observable
        coords = cube_coords([image.frame for image in images])
        group = xr.Dataset({name: self.pixels(images, name)}, coords)
        sources = np.array([printable(image.name) for image in images], object)
        group.coords["source"] = ("time", sources, attrs("source"))
        return group.drop_vars("source_file", errors="ignore")

    def _finished(self, old: Attributes) -> Attributes:
        """Return the root's attributes once the last batch is in."""
        remarks = self.found.remarks
        notes = remarks.attrs()["notes"]
        if remarks.skipped:
            notes.append(f"skipped on ingest: {first_few(remarks.skipped)}")
        root = old | stores.plain(self.carried)
        inputs = _recent(old, "inputs", self.found.inputs)
        parameters = root.get("parameters")
        root |= stores.provenance(parameters if isinstance(parameters, dict) else {}, inputs)
        root |= {"heliocube_kind": KIND, "notes": _recent(old, "notes", notes)}
        return {key: value for key, value in root.items() if key not in ("unfinished", "skipped")}


def ingest_images(
    paths: ImageInputs | xr.Dataset,
    store: stores.Location,
    *,
    batch_size: int = BATCH_SIZE,
    track: Callable[[Sequence[slice]], Iterable[slice]] = iter,
) -> ImagesIngested:
    """Create or extend an image store.

    Images may come in any order, and those already held are passed over, so a run that was stopped
    is finished by running it again. Until then, `open_images` leaves its images out.

    Parameters
    ----------
    paths : path, sunpy Map, list of them, or xarray.Dataset
        Anything that `read_images` takes, or an image cube.
    store : path or fsspec URL
        One of full disks keeps to the instrument, shape and pixel scale of its first images. One
        of cutouts takes any cutout.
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
    if isinstance(paths, xr.Dataset):
        (found, pixels), carried = _from_cube(paths), paths.attrs
    else:
        found, pixels, carried = scan(paths), _stack, {}
    stores.recover(store)
    root = _root(store)
    held = _stored_images(store, finished=False) if stores.is_store(store) else {}
    offered = _by_folder(found, held)
    usable = sum(map(len, offered.values()))
    if not usable:
        raise found.remarks.nothing_readable()
    new = _arrivals(offered, held, found.remarks)
    batches = spans(len(new), batch_size)
    if not batches and root.get("unfinished"):
        batches = [slice(0, 0)]
    before = sum(map(len, held.values()))
    writer = _Writer(store, before, pixels, found, carried)
    for batch in track(batches):
        writer.add(new[batch], last=batch.stop == len(new))
    if writer.total == before and len(new) == usable:
        raise found.remarks.nothing_readable()
    said = found.attrs()
    return {
        "added": writer.total - before,
        "total": writer.total,
        "inputs": said["inputs"],
        "skipped": said["skipped"],
        "notes": said["notes"],
    }
