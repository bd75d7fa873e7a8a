"""The two Zarr stores through which xarray and zarr reach a folder: to read, and to change it."""

import asyncio
import posixpath
from abc import abstractmethod
from collections.abc import AsyncIterator, Iterable

from zarr.abc.buffer import Buffer, BufferPrototype
from zarr.abc.store import ByteRequest, OffsetByteRequest, RangeByteRequest, Store

from heliocube.store.folder import METADATA, PARTIAL
from heliocube.store.publish import Stage
from heliocube.store.snapshot import Snapshot


class _View(Store):
    """Zarr's asynchronous interface, over a few plain methods."""

    supports_listing = True

    @abstractmethod
    def _read(self, key: str) -> bytes | None: ...

    @abstractmethod
    def _has(self, key: str) -> bool: ...

    @abstractmethod
    def _keys(self, prefix: str) -> set[str]: ...

    @abstractmethod
    def _children(self, path: str) -> set[str]: ...

    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        """Return a value, or a part of it."""
        if posixpath.basename(key).startswith("."):  # Zarr also looks for its format 2.
            return None
        content = await asyncio.to_thread(self._read, key)
        return None if content is None else prototype.buffer.from_bytes(_part(content, byte_range))

    async def get_partial_values(
        self, prototype: BufferPrototype, key_ranges: Iterable[tuple[str, ByteRequest | None]]
    ) -> list[Buffer | None]:
        """Return parts of several values."""
        return await asyncio.gather(*(self.get(key, prototype, part) for key, part in key_ranges))

    async def exists(self, key: str) -> bool:
        """Tell whether there is such a value."""
        return await asyncio.to_thread(self._has, key)

    async def list_dir(self, prefix: str) -> AsyncIterator[str]:
        """List the groups and arrays directly under a group."""
        for name in sorted(await asyncio.to_thread(self._children, prefix.strip("/"))):
            yield name

    async def list_prefix(self, prefix: str) -> AsyncIterator[str]:
        """List every key that starts with `prefix`."""
        for key in sorted(await asyncio.to_thread(self._keys, prefix)):
            yield key

    def list(self) -> AsyncIterator[str]:
        """List every key."""
        return self.list_prefix("")


def _part(content: bytes, request: ByteRequest | None) -> bytes:
    if request is None:
        return content
    if isinstance(request, RangeByteRequest):
        return content[request.start : request.end]
    if isinstance(request, OffsetByteRequest):
        return content[request.offset :]
    return content[-request.suffix :]


def _keys_of(snapshot: Snapshot, prefix: str) -> set[str]:
    keys = {posixpath.join(path, METADATA) for path in snapshot.root.nodes}
    for array in snapshot.arrays():
        if f"{array}/".startswith(prefix) or prefix.startswith(f"{array}/"):
            keys |= {f"{array}/{chunk}" for chunk in snapshot.chunks(array)}
    return {key for key in keys if key.startswith(prefix)}


def _children_of(snapshot: Snapshot, path: str) -> set[str]:
    nodes = snapshot.root.nodes
    return {posixpath.basename(node) for node in nodes if node and posixpath.dirname(node) == path}


class Reading(_View):
    """A committed state, for reading only."""

    supports_writes = False
    supports_deletes = False

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(read_only=True)
        self.snapshot = snapshot

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reading) and self.snapshot == other.snapshot

    def __repr__(self) -> str:
        return self.snapshot.folder.url()

    def _read(self, key: str) -> bytes | None:
        return self.snapshot.root.content if key == METADATA else self.snapshot.read(key)

    def _has(self, key: str) -> bool:
        return self.snapshot.has(key)

    def _keys(self, prefix: str) -> set[str]:
        return _keys_of(self.snapshot, prefix)

    def _children(self, path: str) -> set[str]:
        return _children_of(self.snapshot, path)

    async def set(self, key: str, value: Buffer) -> None:
        """Refuse to write."""
        self._check_writable()

    async def delete(self, key: str) -> None:
        """Refuse to delete."""
        self._check_writable()


class Changing(_View):
    """The state `base`, if the store has one, as the changes in `stage` leave it.

    All changes are files, so that workers on other machines share them. Files that are no part of
    the Zarr hierarchy are hidden, and so are never deleted.
    """

    supports_writes = True
    supports_deletes = True
    # The stored consolidated metadata is stale while a change is under way.
    supports_consolidated_metadata = False

    def __init__(self, base: Snapshot | None, stage: Stage, *, read_only: bool = False) -> None:
        super().__init__(read_only=read_only)
        self.base = base
        self.stage = stage

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Changing) and self.stage == other.stage

    def __repr__(self) -> str:
        return self.stage.folder.url(self.stage.name)

    def with_read_only(self, read_only: bool = False) -> Changing:
        """Return the same view, for reading only or not."""
        return Changing(self.base, self.stage, read_only=read_only)

    def _read(self, key: str) -> bytes | None:
        content = self.stage.folder.read(self.stage.new(key))
        if content is not None or self.base is None or self.stage.deletes(key):
            return content
        return self.base.read(key)

    def _has(self, key: str) -> bool:
        if self.stage.folder.exists(self.stage.new(key)):
            return True
        return self.base is not None and self.base.has(key) and not self.stage.deletes(key)

    def _keys(self, prefix: str) -> set[str]:
        node = posixpath.dirname(prefix)
        staged = [
            posixpath.join(node, name) for name in self.stage.folder.files(self.stage.new(node))
        ]
        keys = {key for key in staged if key.startswith(prefix) and not key.endswith(PARTIAL)}
        if self.base is not None:
            keys |= _keys_of(self.base, prefix) - self.stage.deleted()
        return keys

    def _children(self, path: str) -> set[str]:
        names = {*self.stage.folder.entries(self.stage.new(path))}
        if self.base is not None:
            names |= _children_of(self.base, path)
        return {name for name in names if self._has(posixpath.join(path, name, METADATA))}

    def _delete(self, key: str) -> None:
        self.stage.folder.remove(self.stage.new(key))
        if self.base is not None and self.base.has(key):
            self.stage.delete(key)

    async def set(self, key: str, value: Buffer) -> None:
        """Stage a value."""
        self._check_writable()
        content = value.as_numpy_array().data
        await asyncio.to_thread(self.stage.folder.write, self.stage.new(key), content)

    async def delete(self, key: str) -> None:
        """Stage a deletion."""
        self._check_writable()
        await asyncio.to_thread(self._delete, key)
