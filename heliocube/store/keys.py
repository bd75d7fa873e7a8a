"""The names of the files inside an array's folder."""

import re
from collections.abc import Container

# The chunks along an array's first axis whose checksums share a page.
PAGE_LENGTH = 256
# "c/12/0/0", or in another tool's store "c.12.0.0" or "12.0.0"; "c" alone for a single value.
_CHUNK = re.compile(r"c|(?:c[./])?(?P<first>\d+)(?:[./]\d+)*")


def split_chunk(key: str, arrays: Container[str]) -> tuple[str, str] | None:
    """Split a key into its array and its chunk. Return None if it names no chunk of `arrays`."""
    parts = key.split("/")
    for depth in range(1, len(parts)):
        array, chunk = "/".join(parts[:depth]), "/".join(parts[depth:])
        if array in arrays:
            return (array, chunk) if is_chunk(chunk) else None
    return None


def is_chunk(name: str) -> bool:
    """Tell whether a file in an array's folder is a chunk."""
    return _CHUNK.fullmatch(name) is not None


def page_of(chunk: str) -> str:
    """Return the name of the page that lists a chunk's checksum."""
    match = _CHUNK.fullmatch(chunk)
    first = int(match["first"]) if match and match["first"] else 0
    return f"checksums/{first // PAGE_LENGTH:06d}.json"
