"""A folder on a disk or an object store, with the few operations that safe writing needs."""

import contextlib
import errno
import json
import os
import posixpath
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

import fsspec
from fsspec.implementations.local import LocalFileSystem

from heliocube.aliases import Json
from heliocube.errors import InputError
from heliocube.store.memory import LockedMemory

type Location = str | os.PathLike[str]
WORK = ".heliocube-work"
METADATA = "zarr.json"
PARTIAL = ".partial"
_AT_ONCE = 16
_ABSENT = (FileNotFoundError, NotADirectoryError, IsADirectoryError)
# What fsync gives where it cannot be had, as for a folder on Windows or on a network share.
_NO_FLUSH = (errno.EINVAL, errno.ENOTSUP, errno.EACCES, errno.EBADF)


def _file_system(name: str) -> tuple[fsspec.AbstractFileSystem, str]:
    # fsspec would take "a::b" for a chain of file systems, and "data:2003" for a protocol.
    if "://" not in name or name.startswith("file://"):
        path = Path(name.removeprefix("file://")).expanduser().absolute()
        return LocalFileSystem(), path.as_posix()
    if "::" in name:
        raise InputError(f"{name}: a URL with '::' cannot be used; give the plain address")
    try:
        fs, path = fsspec.url_to_fs(name)
    except (ImportError, ValueError) as error:
        raise InputError(f"{name}: {error}") from error
    return (LockedMemory() if name.startswith("memory://") else fs), path


def each[T](action: Callable[[str], T], names: Iterable[str]) -> list[T]:
    """Act on many files together, as each waits for a disk or a server."""
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return list(pool.map(action, names))


class Folder:
    """A local path or an fsspec URL. Names are relative to it."""

    def __init__(self, url: Location) -> None:
        self.name = os.fspath(url)
        if not self.name:
            raise InputError("a path is empty")
        self.fs, self.root = _file_system(self.name)
        self.local = isinstance(self.fs, LocalFileSystem)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Folder) and self.url() == other.url()

    def __hash__(self) -> int:
        return hash(self.url())

    def path(self, name: str = "") -> str:
        """Return the file system's own path of `name`."""
        return posixpath.join(self.root, name).rstrip("/") or "/"

    def url(self, name: str = "") -> str:
        """Return an address of `name` that holds in any process."""
        return self.path(name) if self.local else self.fs.unstrip_protocol(self.path(name))

    def exists(self, name: str = "") -> bool:
        """Tell whether a file, folder or link is there now."""
        if self.local:
            return os.path.lexists(self.path(name))
        self.fs.invalidate_cache()
        return bool(self.fs.exists(self.path(name)))

    def is_local_folder(self, name: str = "") -> bool:
        """Tell whether `name` is a folder on a disk, which can be moved in one step."""
        return self.local and Path(self.path(name)).is_dir()

    def entries(self, name: str = "") -> list[str]:
        """List the names directly inside a folder."""
        self.fs.invalidate_cache()
        try:
            if self.local:
                return sorted(entry.name for entry in Path(self.path(name)).iterdir())
            found = self.fs.ls(self.path(name), detail=False)
        except _ABSENT:
            return []
        return sorted(posixpath.basename(path.rstrip("/")) for path in found)

    def files(self, name: str) -> list[str]:
        """List the files at any depth below a folder, relative to it."""
        top = self.path(name)
        if self.local:
            walk = os.walk(top)
            found = [Path(parent, file).as_posix() for parent, _, files in walk for file in files]
        else:
            self.fs.invalidate_cache()
            found = self.fs.find(top)
        return sorted(path[len(top) + 1 :] for path in found)

    def read(self, name: str) -> bytes | None:
        """Return the content of a file, or None if there is no such file."""
        try:
            if self.local:
                return Path(self.path(name)).read_bytes()
            self.fs.invalidate_cache()
            return self.fs.cat_file(self.path(name))
        except _ABSENT:
            return None

    def read_json(self, name: str) -> Json:
        """Return the content of a JSON file, or None if there is no such file."""
        try:
            return json.loads(self.read(name) or b"null")
        except ValueError:
            return None

    def make(self, name: str = "") -> None:
        """Create a folder. Object stores have none, and a bucket is not ours to create."""
        if self.local and not self.is_local_folder(name):
            Path(self.path(name)).mkdir(parents=True, exist_ok=True)

    def create(self, name: str) -> BinaryIO:
        """Open a new file, to write it a part at a time."""
        self.make(posixpath.dirname(name))
        return self.fs.open(self.path(name), "wb")

    def write(self, name: str, content: bytes | memoryview, *, flush: bool = False) -> None:
        """Write a file whole or not at all. With `flush`, it outlasts a loss of power."""
        if not self.local:
            self.fs.pipe_file(self.path(name), bytes(content))
            return
        self.make(posixpath.dirname(name))
        partial = f"{name}.{uuid.uuid4().hex}{PARTIAL}"
        Path(self.path(partial)).write_bytes(content)
        if flush:
            self.flush([partial])
        Path(self.path(partial)).replace(self.path(name))
        if flush:
            self.flush([posixpath.dirname(name)])

    def write_json(self, name: str, content: Json) -> None:
        """Write a JSON file whole or not at all, and flush it."""
        self.write(name, json.dumps(content, indent=1).encode(), flush=True)

    def flush(self, names: Iterable[str]) -> None:
        """Wait until these files, or the entries of these folders, are on the disk."""
        if self.local:
            each(_flush, map(self.path, names))

    def move(self, source: str, target: str) -> None:
        """Move a file, or on a local disk a whole folder."""
        if self.local:
            self.make(posixpath.dirname(target))
            Path(self.path(source)).replace(self.path(target))
        else:
            self.fs.cp_file(self.path(source), self.path(target))
            self.fs.rm_file(self.path(source))

    def remove(self, name: str) -> None:
        """Delete a file or a whole folder, if it is there. Of a link, only the link goes."""
        path = self.path(name)
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            if not self.local:
                # One by one: a bulk delete would read brackets in the address as a pattern.
                paths = [self.path(posixpath.join(name, inner)) for inner in self.files(name)]
                each(self.fs.rm_file, paths)
            elif Path(path).is_dir() and not Path(path).is_symlink():
                shutil.rmtree(path)
            elif self.exists(name):
                Path(path).unlink()

    def prune(self, name: str = "") -> None:
        """Delete a folder only if it is empty."""
        if self.local:
            with contextlib.suppress(OSError):
                Path(self.path(name)).rmdir()

    def require_inside(self, folders: Iterable[str]) -> None:
        """Refuse to write in any of these folders if a link takes it outside this one."""
        if not self.local:
            return
        top = Path(self.root).resolve()
        for name in sorted(folders):
            if not Path(self.path(name)).resolve().is_relative_to(top):
                raise InputError(
                    f"{self.name}: {name} leads outside it, where nothing may be written; "
                    "replace the link by a copy"
                )


def _flush(path: str) -> None:
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except FileNotFoundError:
        return
    except OSError as error:
        if error.errno not in _NO_FLUSH:
            raise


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
