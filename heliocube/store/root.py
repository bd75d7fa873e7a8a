"""A store's root ``zarr.json``, which describes one whole state of the store.

It holds the metadata of every group and array, as Zarr's consolidated metadata, and from format 2
the checksums of their chunks. Those lie inside the consolidated metadata and not among the
attributes: another tool that copies or rewrites the store then drops them, as it must.
"""

import functools
import json
import posixpath
import zlib
from typing import Literal, NotRequired, TypedDict

from heliocube.aliases import Attributes
from heliocube.errors import InputError
from heliocube.store.faults import DamagedStoreError
from heliocube.store.folder import METADATA, Folder
from heliocube.store.publish import committed_file

FORMAT = 2


class Named(TypedDict):
    """A codec or a chunk grid, as Zarr describes it."""

    name: str
    configuration: dict[str, list[int]]


class Node(TypedDict):
    """The parts of a group's or an array's Zarr metadata that are used here."""

    zarr_format: int
    node_type: Literal["group", "array"]
    attributes: Attributes
    shape: NotRequired[list[int]]
    chunk_grid: NotRequired[Named]
    codecs: NotRequired[list[Named]]


class Ledger(TypedDict):
    """The checksums of an array: of its last `chunks`, and of the `pages` that list the rest."""

    chunks: dict[str, int]
    pages: dict[str, int]


class Root:
    """The content of a root ``zarr.json``.

    Attributes
    ----------
    content : bytes
        The file itself, which differs between any two states of a store.
    nodes : dict
        The metadata of each group and array by its path, with "" for the root.
    ledgers : dict or None
        The checksums of each array. None for format 1, and for what another tool wrote.
    """

    def __init__(self, content: bytes) -> None:
        self.content = content
        document = json.loads(content)
        consolidated = document.get("consolidated_metadata") or {}
        self._checksum = consolidated.pop("heliocube_root_checksum", None)
        self._document = document
        self.is_consolidated = bool(consolidated)
        self.ledgers: dict[str, Ledger] | None = consolidated.get("heliocube_checksums")
        nodes = {"": document, **consolidated.get("metadata", {})}
        self.nodes = {path: parse_node(node) for path, node in nodes.items()}

    @property
    def attrs(self) -> Attributes:
        """The root's attributes."""
        return self.nodes[""]["attributes"]

    def is_whole(self) -> bool:
        """Tell whether the file agrees with its own checksum, if it has one."""
        if self._checksum is None and self.ledgers is None:
            return True
        return bool(self._checksum == zlib.crc32(json.dumps(self._document).encode()))

    def __reduce__(self) -> tuple[object, tuple[bytes]]:
        # Every task that reads a chunk may carry this to a worker.
        return _unpacked, (self._packed,)

    @functools.cached_property
    def _packed(self) -> bytes:
        return zlib.compress(self.content)


@functools.lru_cache(8)
def _unpacked(packed: bytes) -> Root:
    return Root(zlib.decompress(packed))


def parse_node(document: Attributes) -> Node:
    """Return a node's own metadata, without that of its children."""
    own = {key: value for key, value in document.items() if key != "consolidated_metadata"}
    own.setdefault("attributes", {})
    return own  # type: ignore[return-value]  # Zarr checks the fields when it opens the node.


def root_content(folder: Folder) -> bytes | None:
    """Return the last committed ``zarr.json``."""
    # A commit that begins during the first try takes the file away; the second finds its own.
    content = committed_file(folder, METADATA)
    return committed_file(folder, METADATA) if content is None else content


def read_root(folder: Folder) -> Root | None:
    """Return the last committed root, or None if `folder` holds no Zarr 3 store.

    Raises
    ------
    InputError
        If a later heliocube wrote it, or it is damaged.
    """
    content = root_content(folder)
    if content is None:
        return None
    try:
        root = Root(content)
    except (ValueError, AttributeError, TypeError) as error:
        raise DamagedStoreError.of(folder, f"its {METADATA} cannot be read") from error
    version = root.attrs.get("heliocube_format")
    if isinstance(version, int) and version > FORMAT:
        raise InputError(
            f"{folder.name} has heliocube_format {version}, and this version "
            f"reads up to {FORMAT}; upgrade heliocube"
        )
    if not root.is_whole():
        raise DamagedStoreError.of(folder, f"its {METADATA} does not match its checksum")
    return root


def find_nodes(folder: Folder, path: str = "") -> dict[str, Node]:
    """Read the metadata of a group and all below it from their own files."""
    document = folder.read_json(posixpath.join(path, METADATA))
    if not isinstance(document, dict):
        return {}
    nodes = {path: parse_node(document)}
    if nodes[path]["node_type"] == "group":
        for name in folder.entries(path):
            nodes |= find_nodes(folder, posixpath.join(path, name))
    return nodes


def write_root(nodes: dict[str, Node], ledgers: dict[str, Ledger] | None) -> bytes:
    """Return the ``zarr.json`` of a store with these nodes and checksums."""
    inline = {"kind": "inline", "must_understand": False}
    members: dict[str, object] = {}
    # Zarr expects the children of a group to lie together, and to be listed in it as absent.
    for path in sorted(nodes.keys() - {""}, key=lambda path: (path.count("/"), path.split("/"))):
        members[path] = nodes[path]
        if nodes[path]["node_type"] == "group":
            members[path] = {**nodes[path], "consolidated_metadata": {**inline, "metadata": {}}}
    consolidated = {**inline, "metadata": members}
    document = {**nodes[""], "consolidated_metadata": consolidated}
    if ledgers is not None:
        consolidated["heliocube_checksums"] = dict(sorted(ledgers.items()))
        consolidated["heliocube_root_checksum"] = zlib.crc32(json.dumps(document).encode())
    return json.dumps(document).encode()
