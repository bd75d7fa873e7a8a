"""Open a user's file, and say what is wrong with it in one line."""

import contextlib
import csv
import gzip
import io
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Literal, overload

from heliocube.errors import InputError

HEAD_CHARS = 2**16


@contextlib.contextmanager
def naming(name: str | Path) -> Iterator[None]:
    """Report any fault in a file as one line that starts with its name."""
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{name}: the compressed file is cut off or damaged") from error
    except (InputError, OSError, csv.Error) as error:
        raise InputError(f"{name}: {getattr(error, 'strerror', None) or error}") from error


def _is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


@overload
def open_file(path: Path, mode: Literal["rt"] = "rt") -> IO[str]: ...
@overload
def open_file(path: Path, mode: Literal["rb"]) -> IO[bytes] | gzip.GzipFile: ...
def open_file(path: Path, mode: Literal["rt", "rb"] = "rt") -> IO[str] | IO[bytes] | gzip.GzipFile:
    """Open a file, gzipped or not, as UTF-8 text (``"rt"``) or bytes (``"rb"``)."""
    file = gzip.GzipFile(path) if _is_gzip(path) else path.open("rb")
    return file if mode == "rb" else io.TextIOWrapper(file, "utf-8-sig", errors="replace")


@contextlib.contextmanager
def uncompressed(path: Path) -> Iterator[Path]:
    """Give a library that cannot read gzip a plain copy of the file."""
    if not _is_gzip(path):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, path.stem)
        with open_file(path, "rb") as source, copy.open("wb") as target:
            shutil.copyfileobj(source, target)
        yield copy


def read_head(path: Path) -> list[str]:
    """Return the first lines of a text file: enough to hold any header."""
    with open_file(path) as file:
        text = file.read(HEAD_CHARS) + file.readline(HEAD_CHARS)
    if not text.strip():
        raise InputError("the file is empty")
    if text.count("\0") > len(text) // 100 or text.count("\ufffd") > len(text) // 4:
        raise InputError("it is not UTF-8 text, nor a binary format that holds this kind of data")
    return text.split("\n")
