"""Turn the files, folders and glob patterns that a user names into a list of files."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from heliocube.errors import InputError

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]
_OUTPUTS = ("report.html", "summary.json", "classes.csv", "regions.csv")


def reusable(inputs: Any) -> Any:
    """Return inputs that can be gone through twice, which those from ``Path.glob`` cannot."""
    return list(inputs) if isinstance(inputs, set | Iterator) else inputs


def listed(inputs: Any) -> list[Any]:
    """Return one input, or several, as a list. A table or a cube is one."""
    inputs = reusable(inputs)
    return list(inputs) if isinstance(inputs, list | tuple) else [inputs]


def expand(paths: Paths) -> list[Path]:
    """List the files that ``paths`` name, each once.

    Parameters
    ----------
    paths : path or iterable of paths
        Files, folders or glob patterns. Folders are searched in depth, leaving out
        hidden files, Zarr stores and the output of earlier jobs.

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
        for file in _files(path):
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


def _files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    # Path.glob takes no absolute pattern, and does not leave out hidden files.
    pattern = glob.iglob(str(path), recursive=True)  # noqa: PTH207
    matches = [path] if path.is_dir() else sorted(map(Path, pattern))
    if not matches:
        raise InputError(f"{path}: no such file or folder")
    files = [file for match in matches for file in (_walk(match) if match.is_dir() else [match])]
    if not files:
        raise InputError(f"{path}: the folder holds no data files")
    return files


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        if "zarr.json" in names:
            folders.clear()
            continue
        if "result.zarr" in folders:  # An output folder among the inputs.
            names = [name for name in names if name not in _OUTPUTS]
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))
