"""One committed state of a store, which gives its own values or an error."""

import functools
import json
import math
import posixpath
import zlib

import numcodecs

from heliocube.errors import InputError
from heliocube.store.faults import ChangedStoreError, DamagedStoreError
from heliocube.store.folder import METADATA, WORK, Folder
from heliocube.store.keys import is_chunk, page_of, split_chunk
from heliocube.store.publish import committed_file
from heliocube.store.root import Root, find_nodes, read_root, root_content, write_root

TIME_UNITS = "nanoseconds since 1970-01-01"
# Blosc does not notice a chunk that is cut short, but its header gives the length here.
_BLOSC_LENGTH = slice(12, 16)


class Snapshot:
    """The state of `folder` that `root` describes.

    Each chunk is compared with its checksum as it is read, so a later commit cannot pass for this
    one, nor damage for data. Without checksums, the root is compared instead.
    """

    def __init__(self, folder: Folder, root: Root) -> None:
        self.folder = folder
        self._opened = root
        self.root = root if root.is_consolidated else Root(write_root(find_nodes(folder), None))

    @classmethod
    def of(cls, folder: Folder) -> Snapshot:
        """Return the last committed state, or raise an `InputError` that says why there is none."""
        root = read_root(folder)
        if root is not None and root.nodes[""]["node_type"] == "group":
            return cls(folder, root)
        if folder.exists(WORK):
            raise InputError(f"{folder.name} is unfinished; run the command that writes it again")
        if not folder.exists():
            raise InputError(f"{folder.name} does not exist")
        raise InputError(f"{folder.name} is not a Zarr 3 store, or has lost its {METADATA}")

    def require_current(self) -> None:
        """Raise if a commit has followed this state."""
        if root_content(self.folder) != self._opened.content:
            raise ChangedStoreError.of(self.folder)

    def arrays(self) -> list[str]:
        """List the paths of the arrays."""
        return [path for path, node in self.root.nodes.items() if node["node_type"] == "array"]

    def groups(self) -> list[str]:
        """List the paths of the groups, without the root."""
        nodes = self.root.nodes
        return [path for path in nodes if path and nodes[path]["node_type"] == "group"]

    def chunks(self, array: str) -> list[str]:
        """List the chunks that an array has. The others hold only its fill value."""
        if self.root.ledgers is None:
            return sorted(
                {*filter(is_chunk, self.folder.files(array)), *self._certain_chunks(array)}
            )
        ledger = self.root.ledgers[array]
        paged = [chunk for page in ledger["pages"] for chunk in self.page(array, page)]
        return [*paged, *ledger["chunks"]]

    def page(self, array: str, page: str) -> dict[str, int]:
        """Return the checksums on one page of an array's ledger."""
        ledger = (self.root.ledgers or {})[array]
        if page not in ledger["pages"]:
            return ledger["chunks"]
        return _filed_page(self, array, page, ledger["pages"][page])

    def has(self, key: str) -> bool:
        """Tell whether this state has the metadata or the chunk `key`."""
        if posixpath.basename(key) == METADATA:
            return posixpath.dirname(key) in self.root.nodes
        if self.root.ledgers is None:
            return self.folder.exists(key)
        return self._checksum(key) is not None

    def read(self, key: str) -> bytes | None:
        """Return a node's own metadata or a chunk, or None if this state has none."""
        if posixpath.basename(key) == METADATA:
            node = self.root.nodes.get(posixpath.dirname(key))
            return None if node is None else json.dumps(node).encode()
        if self.root.ledgers is None:
            return self._read_without_checksum(key)
        found = self._checksum(key)
        return None if found is None else self.verified(*found)

    def _checksum(self, key: str) -> tuple[str, str, int] | None:
        place = split_chunk(key, self.root.ledgers or {})
        if place is None:
            return None
        array, chunk = place
        checksum = self.page(array, page_of(chunk)).get(chunk)
        return None if checksum is None else (array, chunk, checksum)

    def verified(self, array: str, name: str, checksum: int) -> bytes:
        """Return a file in an array's folder, which must have this checksum."""
        content = self.folder.read(f"{array}/{name}")
        if content is not None and zlib.crc32(content) == checksum:
            return content
        # This state's commit may not have moved the file into place yet.
        content = committed_file(self.folder, f"{array}/{name}")
        if content is not None and zlib.crc32(content) == checksum:
            return content
        self.require_current()
        fault = "is missing" if content is None else "does not match its checksum"
        raise self._damage(array, name, fault)

    def _damage(self, array: str, name: str, fault: str) -> DamagedStoreError:
        return DamagedStoreError.of(self.folder, f"the file {name} of the array {array} {fault}")

    def _read_without_checksum(self, key: str) -> bytes | None:
        place = split_chunk(key, set(self.arrays()))
        if place is None:
            return None
        array, chunk = place
        content = committed_file(self.folder, key)
        self.require_current()
        if content is None and chunk in self._certain_chunks(array):
            raise self._damage(array, chunk, "is missing")
        codec = self.root.nodes[array]["codecs"][-1]["name"]
        if content is not None and not _unpacks(content, codec):
            raise self._damage(array, chunk, "cannot be decompressed")
        return content

    def _certain_chunks(self, array: str) -> list[str]:
        """List the chunks that an array must have, as far as can be told without checksums."""
        node = self.root.nodes[array]
        shape, chunk = node["shape"], node["chunk_grid"]["configuration"]["chunk_shape"]
        if node["attributes"].get("units") == TIME_UNITS and len(shape) == 1:
            # An absent chunk of times would mean 1970.
            return [f"c/{index}" for index in range(math.ceil(shape[0] / chunk[0]))]
        is_model = self.root.attrs.get("heliocube_kind") == "model"
        if is_model and shape == chunk and self.folder.is_local_folder(f"{array}/c"):
            # A model is written once, so that folder was made for its only chunk.
            return ["/".join(["c", *("0" for _ in shape)])]
        return []

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Snapshot):
            return False
        return (self.folder, self._opened.content) == (other.folder, other._opened.content)

    def __hash__(self) -> int:
        return hash((self.folder, self._opened.content))


@functools.lru_cache(64)
def _filed_page(snapshot: Snapshot, array: str, page: str, checksum: int) -> dict[str, int]:
    return json.loads(snapshot.verified(array, page, checksum))


def _unpacks(content: bytes, codec: str) -> bool:
    if codec == "blosc" and int.from_bytes(content[_BLOSC_LENGTH], "little") != len(content):
        return False
    if codec in ("blosc", "zstd"):
        try:
            numcodecs.get_codec({"id": codec}).decode(content)
        except RuntimeError, ValueError, MemoryError, SystemError:
            return False
    return len(content) > 0
