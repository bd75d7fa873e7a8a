"""HTTP requests, through one session that retries failed connections and passing statuses."""

from collections.abc import Callable
from http import HTTPStatus

import requests
from requests.adapters import HTTPAdapter
from urllib3 import BaseHTTPResponse
from urllib3.util import Retry

from heliocube.errors import InputError
from heliocube.io.fetch import transfer
from heliocube.io.fetch.status import PASSING, status_in
from heliocube.io.fetch.transfer import AbsentError, BadReplyError, EmptyReplyError
from heliocube.version import __version__


class _Retry(Retry):
    """Waits as for a bad reply, or as the server asks, but never for hours."""

    def sleep(self, response: BaseHTTPResponse | None = None) -> None:
        asked = self.get_retry_after(response) if response else None
        transfer.wait(len(self.history), asked or 0)


class Session(requests.Session):
    """The connections of one run."""

    def __init__(self) -> None:
        super().__init__()
        retry = _Retry(total=len(transfer.WAITS), status_forcelist=PASSING, raise_on_status=False)
        for scheme in ("http://", "https://"):
            self.mount(scheme, HTTPAdapter(max_retries=retry))
        self.headers["User-Agent"] = f"heliocube/{__version__}"
        # Unpacked, so that the bytes received count as the server counts them.
        self.headers["Accept-Encoding"] = "identity"

    def reader(self, url: str) -> Callable[[], bytes]:
        """Return a call that downloads `url`, going on from where its last try was cut."""
        return _Download(self, url).read


class _Download:
    """A reply that, if cut, goes on from where it stopped, provided that the file is the same."""

    def __init__(self, session: Session, url: str) -> None:
        self.session = session
        self.url = url
        self.received = bytearray()
        self.version = ""

    def read(self) -> bytes:
        with self._ask() as reply:
            self._check(reply)
            self.version = reply.headers.get("ETag") or reply.headers.get("Last-Modified", "")
            try:
                for part in reply.iter_content(2**16):
                    self.received += part
                    if len(self.received) > transfer.MAX_BYTES:
                        limit = transfer.MAX_BYTES >> 20
                        raise InputError(f"{self.url}: the reply is over {limit} MB")
            except requests.RequestException as error:
                raise BadReplyError("the connection was cut") from error
        content, self.received = bytes(self.received), bytearray()
        if not content.strip():
            raise EmptyReplyError("the reply is empty")
        return content

    def _ask(self) -> requests.Response:
        headers = {}
        if self.received and self.version:
            headers = {"Range": f"bytes={len(self.received)}-", "If-Range": self.version}
        try:
            return self.session.get(
                self.url, headers=headers, stream=True, timeout=transfer.TIMEOUT
            )
        except requests.RequestException as error:
            cause = type(error).__name__
            raise InputError(f"{self.url}: the connection failed or was cut ({cause})") from error

    def _check(self, reply: requests.Response) -> None:
        """Raise unless the reply is the file, or the rest of it."""
        if reply.status_code in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
            raise AbsentError(f"{self.url}: {_refusal(reply)}")
        if not reply.ok:
            raise InputError(f"{self.url}: {_refusal(reply)}")
        if reply.status_code != HTTPStatus.PARTIAL_CONTENT:
            self.received.clear()
        elif not reply.headers.get("Content-Range", "").startswith(f"bytes {len(self.received)}-"):
            self.received.clear()
            raise BadReplyError("the server sent another part than was asked for")


def _refusal(reply: requests.Response) -> str:
    """Say how a server refused, in its own words."""
    try:
        status = status_in(next(reply.iter_content(2**14), b""))
    except requests.RequestException:
        status = None
    words = transfer.one_line(str(status or reply.reason))
    return f"the server answered HTTP {reply.status_code} ({words})"
