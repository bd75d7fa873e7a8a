"""Transactions on a Zarr store."""

import contextlib
from collections.abc import Iterator

from zarr.abc.store import Store

from heliocube.aliases import Attributes
from heliocube.errors import InputError
from heliocube.store.folder import WORK, Folder, Location, disk_errors
from heliocube.store.lock import Lock
from heliocube.store.publish import Stage, discard, finish
from heliocube.store.root import read_root
from heliocube.store.seal import seal
from heliocube.store.snapshot import Snapshot
from heliocube.store.views import Changing

_STAGE = "stage-"


def root_attrs(url: Location) -> Attributes | None:
    """Return a store's root attributes, or None if `url` holds no Zarr 3 store.

    Raises
    ------
    InputError
        If a later heliocube wrote it, or its root is damaged.
    """
    root = read_root(Folder(url))
    return None if root is None else root.attrs


def is_store(url: Location) -> bool:
    """Tell whether `url` holds a store that heliocube wrote."""
    return "heliocube_format" in (root_attrs(url) or {})


def kind_of(url: Location) -> str | None:
    """Return what a store says that it holds, such as "wind" or "model"."""
    kind = (root_attrs(url) or {}).get("heliocube_kind")
    return None if kind is None else str(kind)


def recover(url: Location) -> None:
    """Finish or drop the change that a killed writer left in a store, if there is one."""
    if Folder(url).exists(WORK) and is_store(url):
        with transaction(url):
            pass


@contextlib.contextmanager
def transaction(url: Location) -> Iterator[Store]:
    """Open a store, new or existing, for one all-or-nothing change.

    Parameters
    ----------
    url : str or path
        A local folder or an fsspec URL. It must be absent, empty or a heliocube store.

    Yields
    ------
    zarr.abc.store.Store
        Use it with any xarray or zarr call, from any Dask worker. Reads see the writes made so
        far; no other reader does until the block ends without an error. With xarray, pass
        ``consolidated=False``.
    """
    folder = Folder(url)
    # In this order, as another writer may commit in between.
    if set(folder.entries()) - {WORK} and not is_store(url):
        raise InputError(f"{folder.name} exists and is not a heliocube store; choose another name")
    with disk_errors(folder), Lock(folder) as lock:
        root = read_root(folder)
        finish(folder)
        for name in folder.entries(WORK):
            if name.startswith(_STAGE):
                discard(Stage(folder, f"{WORK}/{name}"))
        base = None if root is None else Snapshot(folder, root)
        stage = Stage(folder, f"{WORK}/{_STAGE}{lock.token}")
        try:
            yield Changing(base, stage)
            if not folder.exists(stage.name):
                return
            seal(stage, base)
            stage.prepare()
        except BaseException:
            discard(stage)
            raise
        stage.commit(lock)
