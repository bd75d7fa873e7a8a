"""The last step of a change to a store: give it the root that describes the new state.

The work follows the size of the change. Only the first change to a store without checksums reads
all that it holds.
"""

import json
import posixpath
import zlib
from collections import defaultdict

from heliocube.store.folder import METADATA, each
from heliocube.store.keys import page_of, split_chunk
from heliocube.store.publish import Stage
from heliocube.store.root import FORMAT, Ledger, Node, parse_node, write_root
from heliocube.store.snapshot import Snapshot

# For each chunk that changes, its new checksum, or None if it goes.
type _Changes = dict[str, int | None]


def seal(stage: Stage, base: Snapshot | None) -> None:
    """Add to `stage` the root and the pages of checksums of the state that it leads to."""
    staged, deleted = stage.folder.files(stage.new()), stage.deleted()
    nodes = _nodes(stage, base, staged, deleted)
    arrays = {path for path, node in nodes.items() if node["node_type"] == "array"}
    old = {} if base is None else base.root.ledgers or {}

    changes: defaultdict[str, _Changes] = defaultdict(dict)
    for key in deleted:
        if place := split_chunk(key, old):
            changes[place[0]][place[1]] = None
    for key, checksum in _checksums(stage, base, staged, deleted, arrays).items():
        if place := split_chunk(key, arrays):
            changes[place[0]][place[1]] = checksum

    ledgers = {array: old.get(array, Ledger(chunks={}, pages={})) for array in {*arrays, *old}}
    for array, changed in changes.items():
        ledgers[array] = _updated(stage, base, array, ledgers[array], changed)
    root = write_root(nodes, {array: ledgers[array] for array in arrays})
    stage.folder.write(stage.new(METADATA), root)


def _nodes(
    stage: Stage, base: Snapshot | None, staged: list[str], deleted: set[str]
) -> dict[str, Node]:
    """Return the metadata of the new state."""
    old = {} if base is None else base.root.nodes
    nodes = {path: old[path] for path in old if posixpath.join(path, METADATA) not in deleted}
    for key in staged:
        if posixpath.basename(key) == METADATA:
            document = json.loads(stage.folder.read(stage.new(key)) or b"")
            nodes[posixpath.dirname(key)] = parse_node(document)
    attrs = nodes[""]["attributes"] if "" in nodes else {}
    # In one order, so that a change that changes nothing leaves the same root.
    attrs = dict(sorted((attrs | {"heliocube_format": FORMAT}).items()))
    return nodes | {"": Node(attributes=attrs, zarr_format=3, node_type="group")}


def _checksums(
    stage: Stage, base: Snapshot | None, staged: list[str], deleted: set[str], arrays: set[str]
) -> dict[str, int]:
    """Return the checksum of each chunk that has none yet."""

    def of_staged(key: str) -> int:
        return zlib.crc32(stage.folder.read(stage.new(key)) or b"")

    chunks = []
    for key in staged:
        if split_chunk(key, arrays):
            chunks.append(key)
        elif posixpath.basename(key) != METADATA:  # What a lost worker left half written.
            stage.folder.remove(stage.new(key))
    checksums = dict(zip(chunks, each(of_staged, chunks), strict=True))
    if base is not None and base.root.ledgers is None:
        held = {f"{array}/{chunk}" for array in base.arrays() for chunk in base.chunks(array)}
        kept = list(held - deleted - checksums.keys())
        checksums |= zip(
            kept, each(lambda key: zlib.crc32(base.read(key) or b""), kept), strict=True
        )
    return checksums


def _updated(
    stage: Stage, base: Snapshot | None, array: str, ledger: Ledger, changes: _Changes
) -> Ledger:
    """Return an array's new ledger, and stage the pages that differ."""
    reopened = {page_of(chunk) for chunk in changes} & ledger["pages"].keys()
    checksums: _Changes = dict(ledger["chunks"])
    for page in reopened:
        checksums |= base.page(array, page) if base else {}
    pages: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for chunk, checksum in sorted((checksums | changes).items()):
        if checksum is not None:
            pages[page_of(chunk)][chunk] = checksum

    # The last page stays in the root, so an array that only grows never rewrites a filed one, and
    # readers that are already open can go on.
    last = pages.pop(max(pages)) if pages else {}
    filed = {page: checksum for page, checksum in ledger["pages"].items() if page not in reopened}
    for page in reopened - pages.keys():
        stage.delete(f"{array}/{page}")
    for page, listed in pages.items():
        content = json.dumps(listed).encode()
        stage.folder.write(stage.new(f"{array}/{page}"), content)
        filed[page] = zlib.crc32(content)
    return Ledger(chunks=last, pages=dict(sorted(filed.items())))
