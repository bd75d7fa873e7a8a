"""Describe files and Maps from their headers alone, and keep a log of what was left out."""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from dask.tokenize import tokenize

from heliocube.errors import HeliocubeWarning, InputError
from heliocube.geometry import Frame
from heliocube.io.images import keywords, pixels, pointing, times
from heliocube.io.images.cards import Cards, check_shape, find_image, is_fits
from heliocube.io.paths import expand

BATCH = 2000
MAX_INPUTS = 100
NO_OBSERVER = "no observer in the header, so taken to be on the line from the Sun to Earth"


@dataclass(frozen=True, slots=True)
class Image:
    """One observable at one time, not yet read. `token` changes whenever its pixels do."""

    name: str
    frame: Frame
    read: Callable[[], np.ndarray]
    token: str

    @property
    def observable(self) -> str:
        """The name of its variable."""
        return "magnetogram" if self.frame.has_magnetogram else "continuum"


def some(names: Sequence[str], most: int = 3) -> str:
    """List the first few names, and count the rest."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


@dataclass
class Log:
    """What went in, what was refused, and what a reader of the result should know."""

    inputs: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    noted: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def skip(self, name: str, cause: object) -> None:
        """Record a refused file."""
        self.skipped.append(f"{name}: {cause}")

    def note(self, name: str, remark: str) -> None:
        """Record a remark. Files that earn the same one share a line."""
        self.noted[remark].append(os.path.basename(name))  # noqa: PTH119

    def attrs(self) -> dict[str, list[str]]:
        """Return the log as attributes."""
        notes = [f"{some(names)}: {remark}" for remark, names in self.noted.items()]
        return {"inputs": self.inputs, "skipped": self.skipped, "notes": notes}

    def warn(self) -> None:
        """Warn of what could make a result wrong or short."""
        lines = [f"skipped {some(self.skipped)}"] if self.skipped else []
        if NO_OBSERVER in self.noted:
            lines.append(f"{some(self.noted[NO_OBSERVER])}: {NO_OBSERVER}")
        for line in lines:
            warnings.warn(line, HeliocubeWarning, stacklevel=3)

    def nothing_read(self) -> InputError:
        """Return the error for input with no usable image."""
        if len(self.skipped) == 1:
            return InputError(self.skipped[0])
        causes = self.skipped or self.attrs()["notes"]
        return InputError(f"{some(self.inputs)}: no image could be read; {some(causes, 2)}")


def _describe(cards: Cards, name: str, shape: tuple[int, int]) -> dict[str, Any]:
    if not any(key in cards for key in ("CDELT1", "CD1_1", "CRPIX1", "DATE-OBS", "T_OBS")):
        raise _NoKeywordsError(shape)
    return {
        "shape": shape,
        **keywords.identify(cards, os.path.basename(name)),  # noqa: PTH119
        **times.frame_times(cards),
        **pointing.pointing(cards),
        **pointing.observer(cards),
    }


class _NoKeywordsError(InputError):
    def __str__(self) -> str:
        return (
            "has no keywords on time or pointing, like a bare JSOC segment; "
            "fetch or export it with them"
        )


def _file_image(path: str, frame: Frame) -> Image:
    status = os.stat(path)  # noqa: PTH116
    read = partial(pixels.read_file, path, frame.shape)
    return Image(path, frame, read, f"{path} {status.st_size} {status.st_mtime_ns}")


def _map_image(source: Any, cards: Cards, name: str, frame: Frame) -> Image:
    read = partial(pixels.read_map, source.data, source.mask, cards)
    return Image(name, frame, read, tokenize(source.data, source.mask))


def _is_map(item: Any) -> bool:
    return hasattr(type(item), "wcs") and hasattr(item, "meta")


def _images(items: list[tuple[str, Any]], log: Log, bare: list[Any]) -> Iterator[Image]:
    """Describe a batch of files and Maps, putting the files without keywords in `bare`."""
    records, builders = [], []
    for name, source in items:
        try:
            if source is None:
                hdu = find_image(name)
                records.append(_describe(hdu.cards, name, hdu.shape))
                builders.append(partial(_file_image, name))
            else:
                cards = Cards.from_meta(source.meta)
                records.append(_describe(cards, name, check_shape(source.data.shape)))
                builders.append(partial(_map_image, source, cards, name))
        except _NoKeywordsError as error:
            bare.append((name, error))
        except keywords.OtherSegmentError as error:
            if len(items) == 1:
                log.skip(name, error)
            else:
                log.note(name, f"left out, as it {error}")
        except InputError as error:
            log.skip(name, error)
    if records:
        assumed = pointing.complete_observers(records)
        for record, build, is_assumed in zip(records, builders, assumed, strict=True):
            image = build(Frame(**record))
            if is_assumed:
                log.note(image.name, NO_OBSERVER)
            yield image


def _adopt(bare: list[Any], images: list[Image], log: Log) -> Iterator[Image]:
    """Give a segment without keywords those of another segment of its JSOC record."""
    records = {keywords.split_name(image.name)[0]: image.frame for image in images if bare}
    for name, error in bare:
        record, segment = keywords.split_name(name)
        sibling = records.get(record) if record else None
        if not sibling or sibling.shape != error.args[0]:
            log.skip(name, error)
        elif segment not in ("continuum", "magnetogram", "br"):
            log.note(name, f"left out, as it is the {segment} segment")
        else:
            log.note(name, "no keywords, so given those of another segment of the same record")
            yield _file_image(name, replace(sibling, **keywords.segment_fields(segment)))


def scan(inputs: Any) -> tuple[list[Image], Log]:
    """Describe FITS files, folders, patterns, sunpy Maps and MapSequences.

    Raises
    ------
    InputError
        If there is no usable image.
    """
    inputs = getattr(inputs, "maps", inputs)
    given = (
        [inputs] if isinstance(inputs, str) or not isinstance(inputs, Iterable) else list(inputs)
    )
    maps = [item for item in given if _is_map(item)]
    paths = [item for item in given if not _is_map(item)]
    items: list[tuple[str, Any]] = [(f"Map {n}", item) for n, item in enumerate(maps)]
    files = expand(paths) if paths or not maps else []
    names = [os.fspath(path) for path in paths] + [name for name, _ in items]
    rest = [f"and {len(names) - MAX_INPUTS:,} more"] if len(names) > MAX_INPUTS else []
    log = Log(names[:MAX_INPUTS] + rest)
    named = set(map(os.path.normpath, names))
    for file in files:
        if is_fits(file) or str(file) in named:
            # Absolute, as a worker may run in another folder.
            items.append((os.path.abspath(file), None))  # noqa: PTH100
        else:
            log.note(str(file), "left out, as it is not a FITS file")
    images: list[Image] = []
    bare: list[Any] = []
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH)):
        images += _images(batch, log, bare)
    images += list(_adopt(bare, images, log))
    if not images:
        raise log.nothing_read()
    return images, log
