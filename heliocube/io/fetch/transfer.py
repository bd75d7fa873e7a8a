"""One file from an archive: tried until it is whole, and only then given its name."""

import contextlib
import os
import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from time import sleep, time
from typing import NamedTuple, Protocol

import pandas as pd

from heliocube.errors import InputError
from heliocube.notes import Remarks

TIMEOUT = 120
WAITS = (1, 2, 4, 8)
MAX_BYTES = 2**28
FRESH = pd.Timedelta("1D")
# "<!DOCTYPE html>", "<html>" or "<?xml ...": an error page sent in place of a file.
_WEB_PAGE = re.compile(rb"<(!doctype|html|body|\?xml)", re.IGNORECASE)


class AbsentError(Exception):
    """The archive says that it has no such file."""


class BadReplyError(Exception):
    """The archive answered, but not with what was asked for."""


class EmptyReplyError(BadReplyError):
    """The archive answered with nothing."""


class Connection(Protocol):
    """The way to an archive."""

    def reader(self, url: str) -> Callable[[], bytes]:
        """Return a call that downloads `url`, going on from where its last try was cut."""


@dataclass(frozen=True)
class Order:
    """What is wanted of one archive: the times ``start <= t < end``, or one in `every` so long."""

    address: str
    start: pd.Timestamp
    end: pd.Timestamp
    every: pd.Timedelta | None
    connection: Connection
    remarks: Remarks


class Renamed(NamedTuple):
    """A file's content, with the name that it proved to need."""

    name: str
    content: bytes


@dataclass(frozen=True)
class Job:
    """One file to fetch.

    Attributes
    ----------
    name : str
        Its place in the folder.
    url : str
    prepare : callable
        Checks the reply, raising `BadReplyError` or `AbsentError`, and returns the file's content.
    final : pandas.Timestamp
        When the archive stops adding to it. A copy from before then is renewed when a day old.
    may_be_empty : bool
        Whether a reply that stays empty means that there are no such data.
    """

    name: str
    url: str
    prepare: Callable[[bytes], bytes | Renamed]
    final: pd.Timestamp = pd.Timestamp.min
    may_be_empty: bool = False


def now() -> pd.Timestamp:
    """Return the present in UTC, as the archives count it, whatever this computer's zone."""
    return pd.Timestamp(time(), unit="s")


def wait(failures: int, at_least: float = 0) -> None:
    """Pause before another try, for longer after each failure."""
    sleep(max(WAITS[failures - 1], min(at_least, TIMEOUT)))


def retry[T](call: Callable[[], T], url: str, *, may_be_empty: bool = False) -> T:
    """Call until the reply is whole and of the right kind."""
    for failures in range(1, len(WAITS) + 1):
        with contextlib.suppress(BadReplyError):
            return call()
        wait(failures)
    try:
        return call()
    except BadReplyError as error:
        if may_be_empty and isinstance(error, EmptyReplyError):
            raise AbsentError(url) from error
        raise InputError(f"{url}: {one_line(str(error))}") from error


def one_line(message: str) -> str:
    """Return a server's words as part of a line."""
    return " ".join(message.split())[:300]


def plain_text(content: bytes) -> bytes:
    """Pass a text file, and refuse the web page that a server may send in its place."""
    if _WEB_PAGE.search(content[:2000]):
        raise BadReplyError("the reply is a web page, not the file")
    return content


def whole_lines(content: bytes) -> bytes:
    """Pass a text file that ends with a whole line."""
    if not plain_text(content).endswith(b"\n"):
        raise BadReplyError("the reply ends in the middle of a line")
    return content


def _is_current(path: Path, final: pd.Timestamp) -> bool:
    if not path.is_file() or not path.stat().st_size:
        return False
    written = pd.Timestamp(path.stat().st_mtime, unit="s")
    return written > min(final, now() - FRESH)


def save(job: Job, folder: Path, connection: Connection) -> Path:
    """Fetch one file unless the folder has it."""
    if _is_current(folder / job.name, job.final):
        return folder / job.name
    read = connection.reader(job.url)
    found = retry(lambda: job.prepare(read()), job.url, may_be_empty=job.may_be_empty)
    name, content = found if isinstance(found, Renamed) else (job.name, found)
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    # Hidden, so that no reader of the folder takes it for data.
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
    return path
