"""A Zarr store that keeps its changes to one side until they are committed."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from urllib.parse import quote, unquote

from zarr.abc.buffer import Buffer, BufferPrototype
from zarr.abc.store import ByteRequest, Store
from zarr.buffer import default_buffer_prototype


class Overlay(Store):
    """Read through to `base`, but write under ``<stage>/new`` and delete by ``<stage>/gone``.

    All state is in files, so that workers on other machines share it. Files in the root that
    are no part of the Zarr hierarchy are hidden, and so are never deleted.
    """

    supports_writes = True
    supports_deletes = True
    supports_listing = True
    # The stored consolidated metadata is stale while a change is under way.
    supports_consolidated_metadata = False

    def __init__(self, base: Store, stage: str, *, read_only: bool = False) -> None:
        super().__init__(read_only=read_only)
        self.base = base
        self.stage = stage

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Overlay) and (self.base, self.stage) == (other.base, other.stage)

    def __repr__(self) -> str:
        return f"{self.base}/{self.stage}"

    def _new(self, key: str) -> str:
        return f"{self.stage}/new/{key}"

    def _gone(self, key: str) -> str:
        return f"{self.stage}/gone/{quote(key, safe='')}"

    def with_read_only(self, read_only: bool = False) -> "Overlay":
        """Return the same view, for reading only or not."""
        return Overlay(self.base, self.stage, read_only=read_only)

    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        """Return the staged value, or else the committed one."""
        value = await self.base.get(self._new(key), prototype, byte_range)
        if value is not None or await self.base.exists(self._gone(key)):
            return value
        return await self.base.get(key, prototype, byte_range)

    async def get_partial_values(
        self, prototype: BufferPrototype, key_ranges: Iterable[tuple[str, ByteRequest | None]]
    ) -> list[Buffer | None]:
        """Return parts of several values."""
        return await asyncio.gather(*(self.get(key, prototype, part) for key, part in key_ranges))

    async def exists(self, key: str) -> bool:
        """Tell whether the key would exist after a commit."""
        if await self.base.exists(self._new(key)):
            return True
        return await self.base.exists(key) and not await self.base.exists(self._gone(key))

    async def set(self, key: str, value: Buffer) -> None:
        """Stage a value."""
        self._check_writable()
        await self.base.set(self._new(key), value)

    async def delete(self, key: str) -> None:
        """Stage a deletion."""
        self._check_writable()
        await self.base.delete(self._new(key))
        if await self.base.exists(key):
            await self.base.set(self._gone(key), default_buffer_prototype().buffer.from_bytes(b"-"))

    async def list_dir(self, prefix: str) -> AsyncIterator[str]:
        """List the nodes and values directly under `prefix`."""
        prefix = f"{prefix.rstrip('/')}/".lstrip("/")
        names = {name async for name in self.base.list_dir(prefix)}
        names |= {name async for name in self.base.list_dir(self._new(prefix))}
        for name in sorted(names):
            node = name if name == "zarr.json" else f"{name}/zarr.json"
            if await self.exists(prefix + node):
                yield name

    async def list_prefix(self, prefix: str) -> AsyncIterator[str]:
        """List every key under the node `prefix`."""
        if not prefix.strip("/"):
            for name in [name async for name in self.list_dir("")]:
                if name == "zarr.json":
                    yield name
                else:
                    async for key in self.list_prefix(f"{name}/"):
                        yield key
            return
        gone = {unquote(name) async for name in self.base.list_dir(f"{self.stage}/gone")}
        keys = {key async for key in self.base.list_prefix(prefix)} - gone
        start = len(self._new(""))
        keys |= {key[start:] async for key in self.base.list_prefix(self._new(prefix))}
        for key in sorted(keys):
            yield key

    def list(self) -> AsyncIterator[str]:
        """List every key."""
        return self.list_prefix("")
