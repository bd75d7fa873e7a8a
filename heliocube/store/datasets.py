"""Datasets and trees in and out of a store."""

import contextlib
import json
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np
import xarray as xr
import zarr
from zarr.abc.store import Store

from heliocube.errors import InputError
from heliocube.store.commit import committed, root_attrs, transaction
from heliocube.store.folder import Location
from heliocube.version import __version__

CHUNK_VALUES = 2**18
TIME_ENCODING = {"units": "nanoseconds since 1970-01-01", "dtype": "int64"}


def plain(value: Any) -> Any:
    """Return `value` as JSON would give it back: lists, numbers and text."""

    def convert(item: Any) -> Any:
        is_numbers = isinstance(item, np.ndarray | np.generic) and item.dtype.kind in "biufU"
        return item.tolist() if is_numbers and not hasattr(item, "unit") else str(item)

    return json.loads(json.dumps(value, default=convert))


def provenance(parameters: Mapping[str, Any], inputs: Any = ()) -> dict[str, Any]:
    """Return the attributes that record how a product was made."""
    record = {"heliocube_version": __version__, "parameters": parameters, "inputs": inputs}
    return dict(plain(record))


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


def _encoding(ds: xr.Dataset, growing: str | None) -> dict[Hashable, dict[str, Any]]:
    encoding: dict[Hashable, dict[str, Any]] = {}
    for name, variable in ds.variables.items():
        entry: dict[str, Any] = dict(TIME_ENCODING) if variable.dtype.kind == "M" else {}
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


def _options(store: Store) -> dict[str, Any]:
    return {
        "engine": "zarr",
        "consolidated": None if store.supports_consolidated_metadata else False,
    }


def read(url: Location, group: str | None = None, **options: Any) -> xr.Dataset:
    """Open one group of a store lazily. `options` go to `xarray.open_dataset`."""
    store: Any = committed(url)
    return xr.open_dataset(store, group=group, **{"chunks": {}, **_options(store), **options})


def read_tree(url: Location, **options: Any) -> xr.DataTree:
    """Open a whole store lazily. `options` go to `xarray.open_datatree`."""
    store: Any = committed(url)
    return xr.open_datatree(store, **{"chunks": {}, **_options(store), **options})
