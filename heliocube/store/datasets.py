"""Datasets and trees in and out of a store."""

import contextlib
import json
import posixpath
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Literal, TypedDict, Unpack, overload

import numpy as np
import xarray as xr
import zarr
from zarr.abc.store import Store

from heliocube.aliases import Attributes, Json
from heliocube.errors import InputError
from heliocube.notes import first_few
from heliocube.store.commit import is_store, root_attrs, transaction
from heliocube.store.folder import METADATA, Folder, Location
from heliocube.store.snapshot import TIME_UNITS, Snapshot
from heliocube.store.views import Reading
from heliocube.version import __version__

CHUNK_VALUES = 2**18
TIME_ENCODING = {"units": TIME_UNITS, "dtype": "int64"}


class ReadOptions(TypedDict, total=False):
    """The options of `xarray.open_dataset` that a store is read with."""

    chunks: dict[str, int] | Literal["auto"] | None
    cache: bool
    create_default_indexes: bool
    drop_variables: str | list[str]


@overload
def plain(value: Mapping[str, object] | Mapping[Hashable, object]) -> Attributes: ...
@overload
def plain(value: object) -> Json: ...
def plain(value: object) -> Json:
    """Return any value as JSON would give it back: lists, numbers and text."""
    return json.loads(encoded(json.dumps(value, default=_as_json, ensure_ascii=False)))


def _as_json(item: object) -> Json:
    is_plain = isinstance(item, np.ndarray | np.generic) and not hasattr(item, "unit")
    if is_plain and np.asarray(item).dtype.kind in "biufU":
        return np.asarray(item).tolist()
    return str(item)


def encoded(text: str) -> bytes:
    """Return text as UTF-8, with "?" for each byte of a file's name that was not."""
    return text.encode(errors="replace")


def provenance(parameters: Mapping[str, object], inputs: Iterable[str] | None = ()) -> Attributes:
    """Return the attributes that record how a product was made."""
    return plain({"heliocube_version": __version__, "parameters": parameters, "inputs": inputs})


def _storable(ds: xr.Dataset) -> xr.Dataset:
    """Drop the encoding that `ds` was read with, and give text one variable-length type."""
    ds = ds.drop_encoding()
    text = {
        name: v.copy(data=np.asarray(v.values, dtype=np.dtypes.StringDType()))
        for name, v in ds.variables.items()
        if v.dtype.kind in "UO"
    }
    ds = ds.assign_coords({name: v for name, v in text.items() if name in ds.coords})
    ds = ds.assign({name: v for name, v in text.items() if name in ds.data_vars})
    ds.attrs = plain(ds.attrs)
    return ds


def _encoding(ds: xr.Dataset, growing: str | None) -> dict[Hashable, dict[str, Json]]:
    encoding: dict[Hashable, dict[str, Json]] = {}
    for name, variable in ds.variables.items():
        entry: dict[str, Json] = dict(TIME_ENCODING) if variable.dtype.kind == "M" else {}
        if variable.chunks:
            entry["chunks"] = tuple(max(1, *sizes) for sizes in variable.chunks)
        elif variable.ndim:
            shape = [max(1, size) for size in variable.shape]
            rows = max(1, CHUNK_VALUES // int(np.prod(shape[1:])))
            # An array that will grow must not take its chunks from a small first batch.
            first = min(rows, 2**16 if variable.dims[0] == growing else shape[0])
            entry["chunks"] = (first, *shape[1:])
        encoding[name] = entry
    return encoding


def _create(ds: xr.Dataset, target: Store, group: str | None, growing: str | None = None) -> None:
    ds = _storable(ds)
    ds.to_zarr(
        target,
        group=group,
        mode="a",
        encoding=_encoding(ds, growing),
        consolidated=False,
        align_chunks=True,
        zarr_format=3,
    )


@contextlib.contextmanager
def replacing(url: Location, kind: str | None) -> Iterator[Store]:
    """Open a `transaction` on an emptied store.

    An earlier store must have the same ``heliocube_kind``, so that saving a model cannot destroy
    a cube.
    """
    with transaction(url) as target:
        old = root_attrs(url)
        if old is not None and old.get("heliocube_kind") != kind:
            held = old.get("heliocube_kind", "other")
            raise InputError(f"{url} holds {held} data, which this would replace")
        zarr.open_group(target, mode="w")
        yield target


def write(data: xr.Dataset | xr.DataTree, url: Location) -> None:
    """Write a Dataset or a tree as a whole store, all or nothing, `replacing` an earlier one."""
    tree = data if isinstance(data, xr.DataTree) else xr.DataTree(data)
    with replacing(url, data.attrs.get("heliocube_kind")) as target:
        for node in tree.subtree:
            _create(node.to_dataset(inherit=False), target, node.path.strip("/") or None)


def append(ds: xr.Dataset, target: Location | Store, dim: str, group: str | None = None) -> None:
    """Add `ds` to the end of a group along `dim`, creating the group if need be.

    Parameters
    ----------
    ds : xarray.Dataset
        It must have the stored variables. Its other axes are put in the stored order, and its
        attributes replace the stored ones.
    target : str, path or zarr store
        A store's address, or an open `transaction` of which this is one part.
    dim : str
        The dimension that grows.
    group : str, optional
        By default, the root.
    """
    if not isinstance(target, Store):
        with transaction(target) as staged:
            return append(ds, staged, dim, group)
    if not list(zarr.open_group(target, path=group, mode="a").array_keys()):
        return _create(ds, target, group, growing=dim)
    stored = xr.open_zarr(
        target, group=group, consolidated=False, chunks=None, create_default_indexes=False
    )
    if odd := set(stored.variables) ^ set(ds.variables):
        raise InputError(f"cannot append: {', '.join(sorted(map(str, odd)))} is on one side only")
    for axis in ds.indexes.keys() - {dim}:
        labels = stored[axis].to_numpy()
        if set(labels.tolist()) != set(ds[axis].to_numpy().tolist()):
            raise InputError(f"cannot append: the {axis} axis differs from the stored one")
        if not np.array_equal(labels, ds[axis]):
            ds = ds.sel({axis: labels})
    ds = _storable(ds.drop_vars([name for name in ds.variables if dim not in ds[name].dims]))
    ds.to_zarr(target, group=group, append_dim=dim, consolidated=False, align_chunks=True)
    return None


def locate(url: Location) -> tuple[Location, str]:
    """Split the address of a group, such as ``result.zarr/masks``, into its store and its path."""
    folder, path = Folder(url), ""
    while folder.exists(METADATA) and not is_store(folder.url()):
        parent, name = posixpath.split(folder.url())
        if not name:
            break
        folder, path = Folder(parent), posixpath.join(name, path)
        if is_store(parent):
            return parent, path.rstrip("/")
    return url, ""


def groups(url: Location) -> list[str]:
    """List the paths of a store's groups, without the root."""
    return Snapshot.of(Folder(url)).groups()


def _reading(url: Location, group: str | None) -> Reading:
    snapshot = Snapshot.of(Folder(url))
    if group and group.strip("/") not in ["", *snapshot.groups()]:
        held = first_few(snapshot.groups(), 8) or "none"
        raise InputError(f"{url} has no group {group!r}; it has {held}")
    return Reading(snapshot)


def read(url: Location, group: str | None = None, **options: Unpack[ReadOptions]) -> xr.Dataset:
    """Open one group of a store lazily, as it is now. `options` go to `xarray.open_dataset`."""
    options.setdefault("chunks", {})
    store = _reading(url, group)
    return xr.open_dataset(store, engine="zarr", group=group, consolidated=True, **options)  # type: ignore[arg-type]


def read_tree(
    url: Location, group: str | None = None, **options: Unpack[ReadOptions]
) -> xr.DataTree:
    """Open a group, by default the root, with all below it. `options` are as for `read`."""
    options.setdefault("chunks", {})
    store = _reading(url, group)
    return xr.open_datatree(store, engine="zarr", group=group, consolidated=True, **options)  # type: ignore[arg-type]
