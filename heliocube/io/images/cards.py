"""Find the image in a FITS file and look up its keywords.

astropy takes milliseconds over each header, which is minutes over a mission, and raises on some of
JSOC's cards. Here a card is parsed only when it is asked for.
"""

import gzip
import math
import os
import re
import zlib
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from heliocube.errors import InputError

BLOCK = 2880
MAX_SIDE = 8192
MAX_HEADER_BLOCKS = 1000
MAX_HDUS = 16
READ_ERRORS = (OSError, EOFError, zlib.error)
_CARD = np.dtype([("key", "S8"), ("value", "S72")])
# Matches 'O''Neil', in which a quote is doubled.
_QUOTED = re.compile(rb"'((?:[^']|'')*)'")
_FITS_NAME = re.compile(r"\.(fits?|fts|fz)(\.gz)?$", re.IGNORECASE)  # a.fits, a.FTS.gz
_GZIP = b"\x1f\x8b"
_MAGIC = b"SIMPLE  ="

type Stream = BinaryIO | gzip.GzipFile


@lru_cache(maxsize=4096)
def _padded(key: str) -> bytes:
    return key.upper().ljust(8).encode()


@lru_cache(maxsize=4096)  # Most cards are the same from file to file.
def _parse(card: bytes) -> tuple[str, float | None]:
    """Return what follows a keyword as text, and as a number if it is a finite one."""
    value = card[1:].lstrip()
    quoted = _QUOTED.match(value)
    value = quoted[1].replace(b"''", b"'") if quoted else value.partition(b"/")[0]
    text = value.strip().decode("latin-1")
    try:
        number = float(int(text, 16) if text[:2] == "0x" else text.replace("D", "E"))
    except ValueError, OverflowError:
        return text, None
    return text, number if math.isfinite(number) else None


def _card(value: str | float) -> bytes:
    escaped = str(value).replace("'", "''")
    return f"= '{escaped}'".encode(errors="replace")


class Cards:
    """The keywords of one header. One that is absent, blank or NaN gives the default."""

    def __init__(self, cards: Mapping[bytes, bytes]) -> None:
        self._cards = cards

    @classmethod
    def from_meta(cls, meta: Mapping[str, str | float]) -> Cards:
        """Take the keywords of a sunpy Map."""
        return cls({_padded(key): _card(value) for key, value in meta.items()})

    def updated(self, keywords: Mapping[str, str | float]) -> Cards:
        """Return the header with these keywords set, apart from any that is blank or NaN."""
        given = {
            _padded(key): _card(value)
            for key, value in keywords.items()
            if (value if isinstance(value, str) else not math.isnan(value))
        }
        return Cards({**self._cards, **given})

    def __contains__(self, key: str) -> bool:
        return _padded(key) in self._cards

    def text(self, *keys: str) -> str:
        """Return the first of these keywords that has a value, or an empty string."""
        for key in keys:
            if value := _parse(self._cards.get(_padded(key), b""))[0]:
                return value
        return ""

    def number(self, *keys: str, default: float = math.nan) -> float:
        """Return the first of these keywords that is a finite number."""
        for key in keys:
            if (value := _parse(self._cards.get(_padded(key), b""))[1]) is not None:
                return value
        return default

    def integer(self, *keys: str, default: int = 0) -> int:
        """Return the first of these keywords that is a number, as an integer."""
        return int(self.number(*keys, default=default))


class Hdu(NamedTuple):
    """An image's header, its place among the file's units, and where header and data start."""

    cards: Cards
    number: int
    shape: tuple[int, int]
    start: int
    offset: int
    size: int


def open_bytes(path: str | os.PathLike[str]) -> Stream:
    """Open a file for reading, through gzip if its name says so."""
    if os.fspath(path).lower().endswith(".gz"):
        return gzip.open(path, "rb")
    return open(path, "rb")  # noqa: PTH123 (a Path for each file would slow a mission's scan)


def is_fits(path: str | os.PathLike[str]) -> bool:
    """Tell whether a file is FITS, plain or gzipped, by its name or else by its first bytes."""
    if _FITS_NAME.search(os.fspath(path)):
        return True
    try:
        with open_bytes(path) as file:
            return bool(file.read(len(_MAGIC)) == _MAGIC)
    except READ_ERRORS:
        return False


def check_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    """Return the rows and columns of a plausible image, and refuse anything else."""
    sides = " x ".join(map(str, shape[::-1]))
    if len(shape) < 2 or set(shape[:-2]) - {1} or min(shape) < 1:
        raise InputError(f"holds an array of {sides}, not one image")
    if max(shape) > MAX_SIDE:
        raise InputError(f"claims an image of {sides} pixels; the limit is {MAX_SIDE} a side")
    return shape[-2], shape[-1]


def _header(file: Stream) -> Cards | None:
    cards: dict[bytes, bytes] = {}
    for count in range(MAX_HEADER_BLOCKS):
        block = file.read(BLOCK)
        if not block and not count:
            return None
        if len(block) < BLOCK:
            raise InputError("is cut off inside its header")
        cards.update(np.frombuffer(block, _CARD).tolist())  # type: ignore[arg-type]  # Pairs.
        if b"END     " in cards:
            return Cards(cards)
    raise InputError("has a header with no end")


def _axes(cards: Cards, key: str) -> tuple[int, ...]:
    count = min(cards.integer(key), 999)
    return tuple(cards.integer(f"{key}{axis}") for axis in range(count, 0, -1))


def _length(path: str, file: Stream) -> int:
    """Return the length of the content. A whole gzip file ends with it."""
    size = os.fstat(file.fileno()).st_size
    if not isinstance(file, gzip.GzipFile) or size < 4:
        return size
    with Path(path).open("rb") as packed:
        packed.seek(-4, os.SEEK_END)
        length = int.from_bytes(packed.read(), "little")
    if length % BLOCK:
        raise InputError("is cut off, or is not a gzipped FITS file")
    return length


def image_in(file: Stream, length: int) -> Hdu:
    """Return the first image in an open file of `length` bytes, reading only headers."""
    magic = file.read(len(_MAGIC))
    if magic.startswith(_GZIP):
        raise InputError("is gzipped, but its name does not end in .gz")
    if magic != _MAGIC:
        raise InputError("is not a FITS file" if magic else "is empty")
    start = 0
    for number in range(MAX_HDUS):
        file.seek(min(start, length))
        if (cards := _header(file)) is None:
            break
        axes, offset = _axes(cards, "NAXIS"), file.tell()
        size = abs(cards.integer("BITPIX")) // 8 * math.prod(axes) if axes else 0
        size = max(0, size + cards.integer("PCOUNT"))
        compressed = cards.text("ZIMAGE") == "T"
        if compressed or (axes and cards.text("XTENSION") in ("", "IMAGE")):
            shape = check_shape(_axes(cards, "ZNAXIS") if compressed else axes)
            if (short := offset + size - length) > 0:
                raise InputError(f"is cut off: {short:,} bytes of its image are missing")
            return Hdu(cards, number, shape, start, offset, size)
        start = offset + size + -size % BLOCK
    raise InputError("holds no image")


def find_image(path: str) -> Hdu:
    """Return the first image in a file, reading only headers.

    Raises
    ------
    InputError
        With the cause, worded to follow the file's name.
    """
    try:
        with open_bytes(path) as file:
            return image_in(file, _length(path, file))
    except READ_ERRORS as error:
        raise InputError(f"cannot be read ({getattr(error, 'strerror', 0) or error})") from error
