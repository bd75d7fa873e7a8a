"""Verifying every file of a store."""

import posixpath

from heliocube.notes import counted, first_few
from heliocube.store.datasets import locate
from heliocube.store.faults import DamagedStoreError
from heliocube.store.folder import METADATA, Folder, Location, each
from heliocube.store.keys import is_chunk
from heliocube.store.publish import COMMITTED
from heliocube.store.root import parse_node
from heliocube.store.snapshot import Snapshot

_INGEST_AGAIN = "delete the store and run `heliocube ingest` on the archive files again"
_REMEDIES = {
    "wind": _INGEST_AGAIN,
    "images": _INGEST_AGAIN,
    "synoptic": _INGEST_AGAIN,
    "model": "delete it, and fit and save the model again",
}
_ANY_REMEDY = "delete it and run the command that wrote it again"


def check(url: Location) -> str:
    """Read a whole store, and return a line that says that it is sound.

    Raises
    ------
    InputError
        If it is damaged, with the arrays at fault and how to mend it.
    """
    try:
        folder = Folder(locate(url)[0])
        snapshot = Snapshot.of(folder)
    except DamagedStoreError as error:
        raise _damaged(Folder(url), [error.fault], _ANY_REMEDY) from error
    faults, chunks = [], 0
    for array in snapshot.arrays():
        found, count = _array_faults(snapshot, array)
        if found:
            faults.append(first_few(found, 1))
        chunks += count
    is_moving = folder.exists(COMMITTED)
    if not is_moving and snapshot.root.ledgers is not None:
        faults += _faults_for_other_readers(snapshot)
    snapshot.require_current()
    if faults:
        remedy = _REMEDIES.get(str(snapshot.root.attrs.get("heliocube_kind")), _ANY_REMEDY)
        raise _damaged(folder, faults, remedy)
    verdict = f"all {counted(chunks, 'chunk')} match their checksums"
    if snapshot.root.ledgers is None:
        verdict = (
            f"all {counted(chunks, 'chunk')} can be read, but the store has no checksums, "
            "so a lost or altered chunk may go unseen"
        )
    if is_moving:
        verdict += "; a writer has not finished, so run it again if it was killed"
    return verdict


def _damaged(folder: Folder, faults: list[str], remedy: str) -> DamagedStoreError:
    return DamagedStoreError(
        f"{folder.name} is damaged: {first_few(faults, 8, '; ')}. "
        f"To mend it, restore it from a backup, or {remedy}"
    )


def _array_faults(snapshot: Snapshot, array: str) -> tuple[list[str], int]:
    """Return what is wrong with an array's chunks, and how many it has."""

    def fault_of(chunk: str) -> str | None:
        try:
            snapshot.read(f"{array}/{chunk}")
        except DamagedStoreError as error:
            return error.fault
        return None

    try:
        if snapshot.root.ledgers is not None:
            # From the files themselves, whatever this process has read of them before.
            for page, checksum in snapshot.root.ledgers[array]["pages"].items():
                snapshot.verified(array, page, checksum)
        chunks = snapshot.chunks(array)
    except DamagedStoreError as error:
        return [error.fault], 0
    return [fault for fault in each(fault_of, chunks) if fault], len(chunks)


def _faults_for_other_readers(snapshot: Snapshot) -> list[str]:
    """Find the faults in files that heliocube does not read, but other Zarr readers do."""
    faults, folder = [], snapshot.folder
    for path, node in snapshot.root.nodes.items():
        stored = folder.read_json(posixpath.join(path, METADATA))
        # As text, since a NaN among the attributes does not equal itself.
        if not isinstance(stored, dict) or repr(parse_node(stored)) != repr(node):
            faults.append(f"the {METADATA} of the {node['node_type']} {path} is missing or altered")
    for array in snapshot.arrays():
        try:
            known = set(snapshot.chunks(array))
        except DamagedStoreError:
            continue  # Its lost page is already listed.
        if strays := [name for name in folder.files(array) if is_chunk(name) and name not in known]:
            faults.append(f"the array {array} has {first_few(strays, 1)}, which it should not")
    return faults
