"""Get bytes from an archive with retries, and put whole files in a folder."""

import contextlib
import http.client
import re
import urllib.error
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from time import sleep, time
from typing import TypeVar

import pandas as pd

from heliocube.errors import InputError, require_extra
from heliocube.version import __version__

T = TypeVar("T")
TIMEOUT = 120
WAITS = (1, 2, 4, 8)
MAX_BYTES = 2**28
FRESH = pd.Timedelta("1D")
_WORTH_RETRYING = (408, 425, 429)


class AbsentError(Exception):
    """The archive says that it has no such file."""


class BadReplyError(Exception):
    """The archive answered, but not with what was asked for."""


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
    """

    name: str
    url: str
    prepare: Callable[[bytes], bytes]
    final: pd.Timestamp = pd.Timestamp.min


def _status(error: Exception) -> int:
    if isinstance(error, urllib.error.HTTPError):
        error.close()
        return error.code
    return getattr(getattr(error, "response", None), "status_code", 0)


def retry(call: Callable[[], T], url: str) -> T:
    """Call until it works, waiting longer each time. A refusal is not asked twice."""
    waits = iter(WAITS)
    while True:
        try:
            return call()
        except (OSError, http.client.HTTPException, BadReplyError) as error:
            status = _status(error)
            if status in (404, 410):
                raise AbsentError(url) from error
            wait = next(waits, None)
            if wait is None or (400 <= status < 500 and status not in _WORTH_RETRYING):
                raise InputError(f"{url}: {_cause(error, status)}") from error
            sleep(wait)


def _cause(error: Exception, status: int) -> str:
    if status:
        return f"the server answered HTTP {status}"
    if isinstance(error, BadReplyError):
        return " ".join(str(error).split())
    return f"the connection failed or was cut ({type(error).__name__})"


class _Download:
    """A reply that, if cut, goes on from where it stopped, provided that the file is the same."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.received = bytearray()
        self.version = ""

    def read(self) -> bytes:
        # Unpacked, so that the bytes received count as the server counts them.
        headers = {"User-Agent": f"heliocube/{__version__}", "Accept-Encoding": "identity"}
        if self.received and self.version:
            headers |= {"Range": f"bytes={len(self.received)}-", "If-Range": self.version}
        requests = require_extra("requests", "fetch")
        with requests.get(self.url, headers=headers, stream=True, timeout=TIMEOUT) as reply:
            reply.raise_for_status()
            if reply.status_code != 206:
                self.received.clear()
            elif not reply.headers.get("Content-Range", "").startswith(
                f"bytes {len(self.received)}-"
            ):
                self.received.clear()
                raise BadReplyError("the server sent another part than was asked for")
            self.version = reply.headers.get("ETag") or reply.headers.get("Last-Modified", "")
            for part in reply.iter_content(2**16):
                self.received += part
                if len(self.received) > MAX_BYTES:
                    raise InputError(f"{self.url}: the reply is over {MAX_BYTES >> 20} MB")
        content, self.received = bytes(self.received), bytearray()
        if not content.strip():
            raise BadReplyError("the reply is empty")
        return content


def plain_text(content: bytes) -> bytes:
    """Pass a text file, and refuse the web page that a server may send in its place."""
    if re.search(rb"(?i)<(!doctype|html|body|\?xml)", content[:2000]):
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
    return written > min(final, pd.Timestamp(time(), unit="s") - FRESH)


def save(job: Job, folder: Path) -> Path:
    """Fetch one file unless the folder has it. It takes its name only when it is whole."""
    path = folder / job.name
    if _is_current(path, job.final):
        return path
    download = _Download(job.url)
    content = retry(lambda: job.prepare(download.read()), job.url)
    path.parent.mkdir(parents=True, exist_ok=True)
    # Hidden, so that no reader of the folder takes it for data.
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
    return path
