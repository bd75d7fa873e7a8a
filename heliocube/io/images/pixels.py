"""Read the pixels of one image as float32, with NaN for what is missing."""

import os
from typing import NamedTuple

import numpy as np

from heliocube.errors import InputError
from heliocube.io.images.cards import READ_ERRORS, Cards, Hdu, find_image, open_bytes
from heliocube.missions.imagers import imager_of

_DTYPES = {8: "u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}


class DamagedFileError(InputError):
    """A file whose header was sound, but whose pixels cannot be read.

    Its ``args`` are the file and the cause.
    """

    def __str__(self) -> str:
        return ": ".join(self.args)


class Stamp(NamedTuple):
    """What changes whenever a file is written or replaced, even by a copy that keeps its date."""

    size: int
    modified: int
    status_changed: int

    @classmethod
    def of(cls, path: str) -> Stamp | None:
        """Return a file's stamp, or None if it cannot be found."""
        try:
            status = os.stat(path)  # noqa: PTH116 (a Path for each file would slow the scan)
        except OSError:
            return None
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _data(path: str, hdu: Hdu) -> bytes:
    with open_bytes(path) as file:
        file.seek(hdu.offset)
        return bytes(file.read(hdu.size))


def _is_rice_by_rows(hdu: Hdu) -> bool:
    """Tell whether these are integers in the one layout that JSOC writes."""
    cards, (rows, columns) = hdu.cards, hdu.shape
    parameters = {cards.text(f"ZNAME{n}"): cards.integer(f"ZVAL{n}") for n in (1, 2)}
    return (
        cards.text("ZCMPTYPE") == "RICE_1"
        and cards.integer("ZBITPIX") in (16, 32)
        and parameters == {"BLOCKSIZE": 32, "BYTEPIX": cards.integer("ZBITPIX") // 8}
        and [cards.integer(key) for key in ("NAXIS1", "NAXIS2", "ZTILE1")] == [8, rows, columns]
        and cards.integer("THEAP", default=8 * rows) == 8 * rows
    )


def _decode_rice(data: bytes, hdu: Hdu) -> np.ndarray:
    from heliocube.io.images.rice import PADDING, decode_rows

    rows = hdu.shape[0]
    tiles = np.frombuffer(data, ">u4", 2 * rows).reshape(rows, 2).astype(np.int64)
    heap = np.concatenate([np.frombuffer(data, "u1", offset=8 * rows), np.full(PADDING, 255, "u1")])
    out = np.empty(hdu.shape, np.int32)
    inside = tiles.sum(axis=1).max() <= heap.size - PADDING
    if not (inside and decode_rows(heap, tiles, hdu.cards.integer("ZBITPIX") // 8, out)):
        raise InputError("has damaged compressed pixels")
    return out


def _decode_other(path: str, hdu: Hdu) -> np.ndarray:
    from astropy.io import fits

    try:
        pixels = np.array(fits.getdata(path, hdu.number, uint=False), np.float32).reshape(hdu.shape)
    except Exception as error:  # Each of astropy's codecs raises its own kind.
        raise InputError(f"has damaged compressed pixels ({error})") from error
    pixels[np.isinf(pixels)] = np.nan
    return pixels


def _scale(raw: np.ndarray, cards: Cards) -> np.ndarray:
    from heliocube.io.images.scaling import scaled

    scale, zero = cards.number("BSCALE", default=1.0), cards.number("BZERO", default=0.0)
    blanks = cards.number("BLANK"), cards.number("ZBLANK")  # A compressed image may use either.
    if raw.dtype.kind == "f":
        blanks = np.nan, np.nan
    native = raw.astype(raw.dtype.newbyteorder("="), copy=False).ravel()
    return scaled(native, zero / scale if zero else 0.0, scale, blanks).reshape(raw.shape)


def read_file(path: str, shape: tuple[int, int]) -> np.ndarray:
    """Return the image in a FITS file that was found to have this shape."""
    try:
        hdu = find_image(path)
        if hdu.cards.text("ZIMAGE") != "T":
            dtype = _DTYPES[hdu.cards.integer("BITPIX")]
            pixels = _scale(np.frombuffer(_data(path, hdu), dtype).reshape(shape), hdu.cards)
        elif _is_rice_by_rows(hdu):
            pixels = _scale(_decode_rice(_data(path, hdu), hdu), hdu.cards)
        else:
            pixels = _decode_other(path, hdu)
    except InputError as error:
        raise DamagedFileError(path, str(error)) from error
    except (*READ_ERRORS, ValueError, LookupError, ZeroDivisionError) as error:
        raise DamagedFileError(path, f"has damaged pixels ({error})") from error
    imager_of(hdu.cards).blank_padding(pixels, hdu.cards)
    return pixels


def read_unchanged(path: str, shape: tuple[int, int], stamp: Stamp | None) -> np.ndarray:
    """Return the image in a file, if it is still the one whose header was read."""
    try:
        return read_file(path, shape)
    finally:
        # Checked afterwards, so that a change during the read is seen too.
        if Stamp.of(path) != stamp:
            raise InputError(f"{path} has changed since it was opened; reopen it")


def read_map(data: np.ndarray, mask: np.ndarray | None, cards: Cards) -> np.ndarray:
    """Return a copy of a sunpy Map's pixels. sunpy leaves BLANK in them, scaled like a value."""
    pixels = np.ma.filled(
        np.ma.masked_array(data, False if mask is None else mask, dtype=np.float32, copy=True),
        np.nan,
    )
    blank = cards.number("BLANK") * cards.number("BSCALE", default=1.0)
    blank += cards.number("BZERO", default=0.0)
    pixels[np.isclose(pixels, blank, rtol=1e-6, atol=0) | np.isinf(pixels)] = np.nan
    imager_of(cards).blank_padding(pixels, cards)
    return pixels
