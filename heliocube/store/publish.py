"""All-or-nothing changes to a folder: a store, or a job's output.

A change is staged in the folder's work folder: new files under ``new/``, and the names to delete
under ``gone/``. Writing one small file commits it, and it is then moved into place. If that is cut
short, `committed_file` reads through the stage, and the next writer calls `finish`.
"""

import contextlib
import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from urllib.parse import quote, unquote

from heliocube.store.folder import METADATA, WORK, Folder, each
from heliocube.store.lock import Lock
from heliocube.store.outputs import SUMMARY

COMMITTED = f"{WORK}/committed.json"
# The files that say that the rest is whole. They are the first to go and the last to arrive.
_HEADS = (METADATA, SUMMARY)


@dataclass(frozen=True)
class Stage:
    """A change to `folder`, kept under `name` in its work folder."""

    folder: Folder
    name: str

    def new(self, key: str = "") -> str:
        """Return the place, within the folder, of the staged file `key`."""
        return posixpath.join(self.name, "new", key).rstrip("/")

    def _gone(self, key: str = "") -> str:
        return posixpath.join(self.name, "gone", quote(key, safe="")).rstrip("/")

    def delete(self, key: str) -> None:
        """Have the file or folder `key` deleted, before any new one takes its place."""
        self.folder.write(self._gone(key), b"-")

    def delete_nothing(self) -> None:
        """Empty the list of what is to be deleted."""
        self.folder.remove(self._gone())

    def deletes(self, key: str) -> bool:
        """Tell whether `key` is to be deleted."""
        return self.folder.exists(self._gone(key))

    def deleted(self) -> set[str]:
        """Return all that is to be deleted."""
        return set(map(unquote, self.folder.entries(self._gone())))

    def prepare(self) -> None:
        """Check that the change can be made, and flush it to the disk."""
        self._require_inside()
        files = [self.new(key) for key in self.folder.files(self.new())]
        files += map(self._gone, self.deleted())
        self.folder.flush([*files, *_folders_of(files), ".."])

    def commit(self, lock: Lock) -> None:
        """Make a prepared change, so that it outlasts a kill or a loss of power."""
        lock.check()
        self.folder.write_json(COMMITTED, self.name)
        finish(self.folder)

    def apply(self) -> None:
        """Move a committed change into place. Safe to repeat."""
        self._require_inside()
        for head in _HEADS:
            if self.folder.exists(self.new(head)):
                self.folder.remove(head)
        if deleted := self.deleted():
            self._delete_all(deleted)
        moved = sorted(self._to_move("", set()), key=_arrival)
        for _, keys in groupby(moved, key=_arrival):
            self._move_all(keys)
        self.folder.flush(_folders_of(moved))

    def _require_inside(self) -> None:
        deleted = self.deleted()
        self.folder.require_inside(
            [self.name, *_folders_of([*deleted, *self._to_move("", deleted)])]
        )

    def _delete_all(self, keys: set[str]) -> None:
        for key in sorted(keys):
            if self.folder.local and self.folder.exists(key):
                # In one step, so that half a store never lies there.
                self.folder.move(key, f"{self.name}/old/{quote(key, safe='')}")
        if not self.folder.local:
            each(self.folder.remove, [f"{key}/{METADATA}" for key in keys])
            each(self.folder.remove, keys)
        parents = _folders_of(keys)
        for parent in sorted(parents - {""}, reverse=True):
            self.folder.prune(parent)
        self.folder.flush(parents)
        # The list must be gone for good before new files take the same names.
        self.delete_nothing()
        self.folder.flush([self.name])

    def _to_move(self, prefix: str, deleted: set[str]) -> Iterator[str]:
        """List the staged files. On a disk, a folder that is wholly new stands for its files."""
        if not self.folder.local:
            yield from self.folder.files(self.new())
            return
        for name in self.folder.entries(self.new(prefix)):
            key = posixpath.join(prefix, name)
            stays = self.folder.exists(key) and key not in deleted
            if stays and self.folder.is_local_folder(self.new(key)):
                yield from self._to_move(key, deleted)
            else:
                yield key

    def _move_all(self, keys: Iterable[str]) -> None:
        def move(key: str) -> None:
            self.folder.move(self.new(key), key)

        if self.folder.local:
            for key in keys:
                move(key)
        else:
            each(move, keys)


def _arrival(key: str) -> tuple[bool, int]:
    """Order files so that data come first, and then what describes them, from the inside out."""
    if posixpath.basename(key) in _HEADS:
        return True, -key.count("/")
    return False, 0


def _folders_of(keys: Iterable[str]) -> set[str]:
    """Return every folder above these files, with "" for the top."""
    folders = {""}
    for key in keys:
        while (key := posixpath.dirname(key)) not in folders:
            folders.add(key)
    return folders


def committed_stage(folder: Folder) -> Stage | None:
    """Return the change that is committed but not yet all in place, if there is one."""
    name = folder.read_json(COMMITTED)
    if isinstance(name, str) and name in [f"{WORK}/{entry}" for entry in folder.entries(WORK)]:
        return Stage(folder, name)
    return None


def committed_file(folder: Folder, key: str) -> bytes | None:
    """Return a file as the last commit left it, wherever that lies now."""
    if stage := committed_stage(folder):
        if (content := folder.read(stage.new(key))) is not None:
            return content
        if stage.deletes(key):
            return None
    return folder.read(key)


def finish(folder: Folder) -> None:
    """Put a committed change in place, if there is one. The caller holds the lock."""
    if not folder.exists(COMMITTED):
        return
    if stage := committed_stage(folder):
        stage.apply()
        discard(stage)
    folder.remove(COMMITTED)
    folder.flush([WORK])


def discard(stage: Stage) -> None:
    """Delete a stage."""
    # A failed graph's last tasks may still be writing there; the next writer tidies up.
    with contextlib.suppress(OSError):
        stage.folder.remove(stage.name)
