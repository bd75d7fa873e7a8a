"""What servers say when they do not send data."""

import json
import re
from typing import NamedTuple

# The HTTP statuses that may pass: a timeout, too many requests, and the server's own faults.
PASSING = frozenset({408, 425, 429, *range(500, 600)})
# '"status": {"code": 1500, "message": "Internal server error"}', as HAPI servers write it.
_STATUS = re.compile(r'"status"\s*:\s*(?=\{)')


class Status(NamedTuple):
    """A HAPI server's code and message."""

    code: int
    message: str

    def __str__(self) -> str:
        return f"HAPI {self.code}: {self.message}"


def status_in(content: bytes) -> Status | None:
    """Return the first HAPI status in some JSON, which may be behind ``#`` marks, or cut short."""
    text = "\n".join(line.lstrip("#") for line in content.decode(errors="replace").splitlines())
    match = _STATUS.search(text)
    if match is None:
        return None
    try:
        status, _ = json.JSONDecoder(strict=False).raw_decode(text, match.end())
        return Status(int(status["code"]), str(status.get("message", "")))
    except ValueError, KeyError, TypeError:
        return None
