"""A stand-in for the archives, on this machine. Every test here is pointed at it."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from heliocube.io.fetch import ADDRESSES, transfer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address, server = urlsplit(self.path), self.server
        server.requests.append((address.path, self.headers.get("Range")))
        faults = server.faults.get(address.path)
        fault = faults.pop(0) if faults else None
        content = server.files.get(address.path)
        if callable(content):
            content = content(dict(parse_qsl(address.query)))
        if isinstance(fault, bytes):
            content = fault
        if fault == "hang up":
            return
        if isinstance(fault, tuple):
            self.send_response(fault[0])
            self.send_header("Retry-After", "100000")
            self.end_headers()
            self.wfile.write(fault[1])
            return
        if isinstance(fault, int) or content is None:
            self.send_error(fault or 404)
            return
        version, first = f'"{hash(content)}"', 0
        if server.ranges and self.headers.get("If-Range") == version:
            first = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
        self.send_response(206 if first else 200)
        if first:
            self.send_header("Content-Range", f"bytes {first}-{len(content) - 1}/{len(content)}")
        self.send_header("Content-Length", str(len(content) - first))
        self.send_header("ETag", version)
        self.end_headers()
        self.wfile.write(content[first : first + len(content) // 3 if fault == "cut" else None])

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    """Serve `files` by path. `faults[path]` lists what goes wrong first; `waits` logs back-off."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.faults, server.requests, server.waits = {}, {}, [], []
        server.ranges = True
        server.url = f"http://127.0.0.1:{server.server_port}"
        for name in ADDRESSES:
            monkeypatch.setitem(ADDRESSES, name, f"{server.url}/{name}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(transfer, "sleep", server.waits.append)
        monkeypatch.chdir(tmp_path)
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()
