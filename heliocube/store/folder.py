"""A folder on any fsspec file system, with the few operations that safe writing needs."""

import contextlib
import errno
import json
import os
import posixpath
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from heliocube.errors import InputError

Location = str | os.PathLike[str]
WORK = ".heliocube-work"
_REQUESTS = 16


class Folder:
    """A local path or an fsspec URL. Names are relative to it."""

    def __init__(self, url: Location) -> None:
        self.name = os.fspath(url)
        try:
            self.fs, self.root = fsspec.url_to_fs(self.name)
        except (ImportError, ValueError) as error:
            raise InputError(f"{self.name}: {error}") from error
        self.local = isinstance(self.fs, LocalFileSystem)

    def path(self, name: str = "") -> str:
        """Return the file system's own path of `name`."""
        return posixpath.join(self.root, name).rstrip("/")

    def url(self, name: str = "") -> str:
        """Return an address of `name` that holds in any process."""
        return self.path(name) if self.local else self.fs.unstrip_protocol(self.path(name))

    def exists(self, name: str = "") -> bool:
        """Tell whether the file or folder is there now."""
        self.fs.invalidate_cache()
        return bool(self.fs.exists(self.path(name)))

    def entries(self, name: str = "") -> list[str]:
        """List the names directly inside a folder."""
        if not self.exists(name):
            return []
        found = self.fs.ls(self.path(name), detail=False)
        return [posixpath.basename(path.rstrip("/")) for path in found]

    def files(self, name: str) -> list[str]:
        """List the files at any depth below a folder, relative to it."""
        self.fs.invalidate_cache()
        top = self.path(name)
        return [path[len(top) + 1 :] for path in self.fs.find(top)]

    def read_json(self, name: str) -> Any:
        """Return the content of a JSON file, or None if there is no such file."""
        self.fs.invalidate_cache()
        try:
            return json.loads(self.fs.cat_file(self.path(name)))
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
            return None

    def make(self, name: str = "") -> None:
        """Create a folder. Object stores have none, and a bucket is not ours to create."""
        if self.local:
            self.fs.makedirs(self.path(name), exist_ok=True)

    def write_json(self, name: str, content: Any) -> None:
        """Write a JSON file whole or not at all."""
        partial = f"{name}.partial" if self.local else name
        self.make(posixpath.dirname(name))
        self.fs.pipe_file(self.path(partial), json.dumps(content, indent=1).encode())
        if self.local:
            self.move(partial, name)

    def move(self, source: str, target: str) -> None:
        """Move a file, or on a local disk a whole folder."""
        if self.local:
            self.make(posixpath.dirname(target))
            Path(self.path(source)).replace(self.path(target))
        else:
            self.fs.cp_file(self.path(source), self.path(target))
            self.fs.rm_file(self.path(source))

    def merge(self, source: str, target: str) -> None:
        """Move a folder's files into another folder. If it is cut short, it can be repeated."""

        def move(name: str) -> None:
            self.move(posixpath.join(source, name), posixpath.join(target, name))

        names = self.files(source)
        self._each(move, [name for name in names if name != "zarr.json"])
        # The root metadata goes last, so that half a store does not open.
        if "zarr.json" in names:
            move("zarr.json")

    def _each(self, action: Callable[[str], Any], names: list[str]) -> None:
        """Act on many files: together if they are remote, as each then waits for a reply."""
        if self.local:
            for name in names:
                action(name)
        else:
            with ThreadPoolExecutor(_REQUESTS) as pool:
                list(pool.map(action, names))

    def remove(self, name: str) -> None:
        """Delete a file or a whole folder, if it is there."""
        path = self.path(name)
        with contextlib.suppress(FileNotFoundError):
            if self.local:
                self.fs.rm(path, recursive=True)
            else:
                # One by one: a bulk delete would read brackets in the address as a pattern.
                paths = [self.path(posixpath.join(name, inner)) for inner in self.files(name)]
                self._each(self.fs.rm_file, paths)

    def prune(self, name: str = "") -> None:
        """Delete a folder only if it is empty."""
        if self.local:
            with contextlib.suppress(OSError):
                Path(self.path(name)).rmdir()


@contextlib.contextmanager
def disk_errors(folder: Folder) -> Iterator[None]:
    """Turn a full disk into one clear line."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OSError(
            error.errno,
            f"no space left to write {folder.name}; what it held is unharmed, "
            "so free some space and run again",
        ) from error
