"""Turn the files, folders and glob patterns that a user names into a list of files."""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import overload

from heliocube.errors import InputError
from heliocube.notes import Remarks
from heliocube.store.folder import Folder
from heliocube.store.outputs import job_files

type PathLike = str | os.PathLike[str]
type Paths = PathLike | Iterable[PathLike]


@overload
def reusable[T](inputs: set[T] | Iterator[T]) -> list[T]: ...
@overload
def reusable[T](inputs: T) -> T: ...
def reusable(inputs: object) -> object:
    """Return inputs that can be gone through twice, which those from ``Path.glob`` cannot."""
    return list(inputs) if isinstance(inputs, set | Iterator) else inputs


def listed[T](inputs: T | Iterable[T]) -> list[T]:
    """Return one input, or several, as a list. A table or a cube is one."""
    if isinstance(inputs, list | tuple | set | Iterator):
        return list(inputs)
    return [inputs]  # type: ignore[list-item]  # Text and tables iterate, yet are one input.


def expand(paths: Paths, remarks: Remarks | None = None) -> list[Path]:
    """List the files that ``paths`` name, each once.

    Parameters
    ----------
    paths : path or iterable of paths
        Files, folders or glob patterns. Folders are searched in depth and through links, leaving
        out hidden files, Zarr stores and the output of earlier jobs.
    remarks : Remarks, optional
        Where to list, as skipped, the folders that cannot be read and the links that lead nowhere.

    Returns
    -------
    list of pathlib.Path
        In the order given, and by name within a folder or pattern.

    Raises
    ------
    InputError
        If an input is missing or holds no file.
    """
    files: dict[Path, Path] = {}
    for path in _as_list(paths):
        for file in _files(path, remarks or Remarks()):
            files.setdefault(file.absolute(), file)
    if not files:
        raise InputError("no input files were given")
    return list(files.values())


def _as_list(paths: Paths) -> list[Path]:
    items = [paths] if isinstance(paths, str) or not isinstance(paths, Iterable) else list(paths)
    for item in items:
        if not isinstance(item, str | os.PathLike):
            raise InputError(f"expected a file, folder or pattern, not {type(item).__name__}")
        if item == "":
            raise InputError("an input path is empty")
    return [Path(item).expanduser() for item in items]


def _files(path: Path, remarks: Remarks) -> list[Path]:
    if path.is_file():
        return [path]
    # Path.glob takes no absolute pattern, and does not leave out hidden files.
    pattern = glob.iglob(str(path), recursive=True)  # noqa: PTH207
    matches = [path] if path.is_dir() else sorted(map(Path, pattern))
    if not matches:
        raise InputError(f"{path}: no such file or folder")
    skipped: list[str] = []
    files = list(_walk(matches, set(), skipped))
    if not files:
        raise InputError(skipped[0] if skipped else f"{path}: the folder holds no data files")
    remarks.skipped += skipped
    return files


def _walk(paths: list[Path], visited: set[Path], skipped: list[str]) -> Iterator[Path]:
    """Yield the files among `paths`, and then those in the folders among them."""
    folders = []
    for path in paths:
        try:
            if path.is_dir():
                folders.append(path)
            elif path.is_file():
                yield path
            elif path.is_symlink():
                skipped.append(f"{path}: the link leads to no file or folder")
        except OSError as error:
            skipped.append(f"{path}: it cannot be read ({error.strerror})")
    for folder in folders:
        # Links can lead to a folder twice, or round in a circle.
        if folder.resolve() not in visited:
            visited.add(folder.resolve())
            yield from _walk(_data_in(folder, skipped), visited, skipped)


def _data_in(folder: Path, skipped: list[str]) -> list[Path]:
    try:
        names = sorted(entry.name for entry in folder.iterdir())
    except OSError as error:
        skipped.append(f"{folder}: the folder cannot be read ({error.strerror})")
        return []
    if "zarr.json" in names:
        return []
    outputs = job_files(Folder(folder)) if "result.zarr" in names else []
    return [folder / name for name in names if name not in outputs and not name.startswith(".")]
