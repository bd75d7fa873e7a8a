"""All-or-nothing changes to a Zarr store.

Changes are staged inside the store's work folder. Writing one small file commits them, and they
are then moved into place. If that is cut short, readers see the committed state through the
stage, and the next writer finishes the move.
"""

import contextlib
import posixpath
import warnings
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import zarr
from zarr.abc.store import Store
from zarr.storage import FsspecStore, LocalStore

from heliocube.errors import InputError
from heliocube.store.folder import WORK, Folder, Location, disk_errors
from heliocube.store.lock import Lock
from heliocube.store.overlay import Overlay

FORMAT = 1
COMMITTED = f"{WORK}/committed.json"


def _zarr_store(folder: Folder, *, read_only: bool) -> Store:
    if folder.local:
        return LocalStore(folder.root, read_only=read_only)
    return FsspecStore.from_url(folder.url(), read_only=read_only)


def root_attrs(url: Location) -> dict[str, Any] | None:
    """Return a store's root attributes, or None if `url` holds no Zarr 3 store.

    Raises
    ------
    InputError
        If a later heliocube wrote it.
    """
    folder = Folder(url)
    stage = folder.read_json(COMMITTED)
    root = (stage and folder.read_json(f"{stage}/new/zarr.json")) or folder.read_json("zarr.json")
    if not isinstance(root, dict):
        return None
    attrs: dict[str, Any] = root.get("attributes", {})
    if attrs.get("heliocube_format", FORMAT) > FORMAT:
        raise InputError(
            f"{folder.name} has heliocube_format {attrs['heliocube_format']}, and this version "
            f"reads up to {FORMAT}; upgrade heliocube"
        )
    return attrs


def is_store(url: Location) -> bool:
    """Tell whether `url` holds a store that heliocube wrote."""
    return "heliocube_format" in (root_attrs(url) or {})


def committed(url: Location) -> Store:
    """Return the last committed state of a store, for reading."""
    folder = Folder(url)
    if root_attrs(url) is None:
        if folder.exists(WORK):
            raise InputError(f"{folder.name} is unfinished; run the command that writes it again")
        cause = "is not a Zarr 3 store" if folder.exists() else "does not exist"
        raise InputError(f"{folder.name} {cause}")
    base = _zarr_store(folder, read_only=True)
    stage = folder.read_json(COMMITTED)
    return Overlay(base, stage, read_only=True) if stage else base


def _finish(folder: Folder) -> None:
    """Move a committed stage into place, and drop any other. Safe to repeat."""
    if stage := folder.read_json(COMMITTED):
        if folder.exists(f"{stage}/new/zarr.json"):
            # Without its root, plain xarray cannot open the store half changed.
            folder.remove("zarr.json")
        for name in folder.entries(f"{stage}/gone"):
            key = unquote(name)
            folder.remove(key)
            while key := posixpath.dirname(key):
                folder.prune(key)
        folder.remove(f"{stage}/gone")
        folder.merge(f"{stage}/new", "")
        folder.remove(COMMITTED)
    for name in folder.entries(WORK):
        if name.startswith("stage-"):
            # A failed graph's last tasks may still be writing; the next writer tidies up.
            with contextlib.suppress(OSError):
                folder.remove(f"{WORK}/{name}")


def _seal(overlay: Overlay) -> None:
    zarr.open_group(overlay, mode="a").attrs["heliocube_format"] = FORMAT
    overlay.supports_consolidated_metadata = True
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
        zarr.consolidate_metadata(overlay)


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
    if not is_store(url) and set(folder.entries()) - {WORK}:
        raise InputError(f"{folder.name} exists and is not a heliocube store; choose another name")
    with disk_errors(folder), Lock(folder) as lock:
        _finish(folder)
        stage = f"{WORK}/stage-{lock.token}"
        overlay = Overlay(_zarr_store(folder, read_only=False), stage)
        try:
            yield overlay
            if folder.exists(stage):
                _seal(overlay)
                lock.check()
                folder.write_json(COMMITTED, stage)
        finally:
            lock.check()
            _finish(folder)
