"""Describe files and Maps from their headers alone."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeGuard

import numpy as np
from dask.tokenize import tokenize

from heliocube.errors import InputError
from heliocube.geometry import Frame, Observable
from heliocube.io.images import keywords, pixels, pointing, times
from heliocube.io.images.cards import Cards, check_shape, find_image, is_fits
from heliocube.io.images.keywords import Declared
from heliocube.io.paths import PathLike, expand
from heliocube.notes import Remarks, first_few, warn
from heliocube.parallel import spans

if TYPE_CHECKING:
    from sunpy.map import GenericMap, MapSequence

type ImageInput = PathLike | GenericMap
type ImageInputs = ImageInput | MapSequence | Iterable[ImageInput]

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
    def observable(self) -> Observable:
        """The name of its variable."""
        return "magnetogram" if self.frame.has_magnetogram else "continuum"


class Scan(NamedTuple):
    """The images of an input, what the user named, and what was refused or assumed."""

    images: list[Image]
    inputs: list[str]
    remarks: Remarks

    def attrs(self) -> dict[str, list[str]]:
        """Return the attributes of a cube or a tree made of these images."""
        return {"inputs": self.inputs, **self.remarks.attrs()}

    def warn(self) -> None:
        """Warn of what could make a result wrong or short."""
        self.remarks.warn_of_skipped()
        if names := self.remarks.about.get(NO_OBSERVER):
            warn(f"{first_few(names)}: {NO_OBSERVER}")


class _BareFile(NamedTuple):
    """A file with pixels and no keywords."""

    path: str
    shape: tuple[int, int]
    stamp: pixels.Stamp | None


_NO_KEYWORDS = (
    "has no keywords on time or pointing, like a bare JSOC segment; fetch or export it with them"
)


def printable(path: str) -> str:
    """Return a path as text that can be stored, even if its bytes are not UTF-8."""
    return os.fsencode(path).decode(errors="replace")


def _has_keywords(cards: Cards) -> bool:
    return any(key in cards for key in ("CDELT1", "CD1_1", "CRPIX1", "DATE-OBS", "T_OBS"))


def file_name(path: str) -> str:
    """Return the last part of a path, as `printable` text."""
    return printable(path.rpartition(os.sep)[2])


def _frame(cards: Cards, shape: tuple[int, int], name: str, declared: Declared) -> Frame:
    """Describe an image, leaving NaN for what its header does not say of the observer."""
    pointing.refuse_whole_sun(cards, shape[1])
    imager = declared.imager(cards)
    cards = cards.updated(imager.standard_keywords(cards, name))
    return Frame(
        shape=shape,
        source_file=name,
        **keywords.identify(cards, name, imager, declared.observable),
        **times.frame_times(cards),
        **pointing.pointing(cards, imager.unstated_roll(cards)),
        **pointing.observer(cards),
    )


def _file_image(path: str, frame: Frame, stamp: pixels.Stamp | None) -> Image:
    read = partial(pixels.read_unchanged, path, frame.shape, stamp)
    return Image(path, frame, read, f"{path} {stamp} {frame.field_component}")


def _describe_file(path: str, declared: Declared) -> Image | _BareFile:
    stamp = pixels.Stamp.of(path)
    hdu = find_image(path)
    if not _has_keywords(hdu.cards):
        return _BareFile(path, hdu.shape, stamp)
    return _file_image(path, _frame(hdu.cards, hdu.shape, file_name(path), declared), stamp)


def _describe_map(name: str, source: "GenericMap", declared: Declared) -> Image:
    cards = Cards.from_meta(source.meta)
    if not _has_keywords(cards):
        raise InputError(_NO_KEYWORDS)
    frame = _frame(cards, check_shape(source.data.shape), "", declared)
    read = partial(pixels.read_map, source.data, source.mask, cards)
    return Image(name, frame, read, tokenize(source.data, source.mask))


def _is_map(item: ImageInput) -> TypeGuard["GenericMap"]:
    """Tell a sunpy Map without importing sunpy, which takes a second."""
    return hasattr(type(item), "wcs") and hasattr(item, "meta")


def _listed(inputs: ImageInputs) -> list[ImageInput]:
    inputs = getattr(inputs, "maps", inputs)
    if isinstance(inputs, str) or not isinstance(inputs, Iterable):
        return [inputs]
    return list(inputs)


def _fits_files(paths: list[PathLike], remarks: Remarks) -> Iterator[str]:
    """Yield absolute paths, as a worker may run in another folder."""
    files = expand(paths, remarks)
    named = {os.path.normpath(path) for path in paths}
    for file in files:
        if is_fits(file) or str(file) in named:
            yield os.path.abspath(file)  # noqa: PTH100 (Path.resolve would follow links)
        else:
            remarks.note_about(str(file), "left out, as it is not a FITS file")


def _with_observers(images: list[Image], remarks: Remarks) -> None:
    """Complete the observers in place, a batch at a time, as one ephemeris serves many."""
    for batch in spans(len(images), BATCH):
        completed = pointing.with_observers([image.frame for image in images[batch]])
        for index, frame in enumerate(completed, batch.start):
            image = images[index]
            if not pointing.has_observer(image.frame):
                remarks.note_about(image.name, NO_OBSERVER)
            images[index] = Image(image.name, frame, image.read, image.token)


def _adopted(bare: list[_BareFile], images: list[Image], remarks: Remarks) -> list[Image]:
    """Give each segment without keywords those of another segment of its JSOC record."""
    records = {keywords.split_name(image.name)[0]: image.frame for image in images}
    adopted = []
    for path, shape, stamp in bare:
        record, segment = keywords.split_name(path)
        sibling = records.get(record) if record else None
        if sibling is None or sibling.shape != shape:
            remarks.skip(path, _NO_KEYWORDS)
        elif segment not in keywords.SEGMENTS:
            remarks.note_about(path, f"left out, as it is the {segment} segment")
        else:
            remarks.note_about(
                path, "no keywords, so given those of another segment of the same record"
            )
            frame = replace(sibling, source_file=file_name(path), **keywords.content_of(segment))
            adopted.append(_file_image(path, frame, stamp))
    return adopted


def _scan_files(
    files: list[str], declared: Declared, remarks: Remarks
) -> tuple[list[Image], list[_BareFile]]:
    images, bare = [], []
    for path in files:
        try:
            found = _describe_file(path, declared)
        except InputError as error:
            if isinstance(error, keywords.OtherSegmentError) and len(files) > 1:
                remarks.note_about(path, f"left out, as it {error}")
            else:
                remarks.skip(path, error)
            continue
        if isinstance(found, Image):
            images.append(found)
        else:
            bare.append(found)
    return images, bare


def scan(inputs: ImageInputs, declared: Declared | None = None) -> Scan:
    """Describe FITS files, folders, patterns, sunpy Maps and MapSequences.

    Raises
    ------
    InputError
        If there is no usable image.
    """
    declared = declared or Declared()
    given, remarks = _listed(inputs), Remarks()
    maps = {f"Map {n}": item for n, item in enumerate(filter(_is_map, given))}
    paths = [item for item in given if not _is_map(item)]
    files = list(_fits_files(paths, remarks)) if paths or not maps else []
    images, bare = _scan_files(files, declared, remarks)
    for name, source in maps.items():
        try:
            images.append(_describe_map(name, source, declared))
        except InputError as error:
            remarks.skip(name, error)
    _with_observers(images, remarks)
    if bare:
        images += _adopted(bare, images, remarks)
    if not images:
        raise remarks.nothing_readable()
    names = [*(printable(os.fspath(path)) for path in paths), *maps]
    if len(names) > MAX_INPUTS:
        names[MAX_INPUTS:] = [first_few(names[MAX_INPUTS:], 0)]
    return Scan(images, names, remarks)
