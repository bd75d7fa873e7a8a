"""Open FITS files and sunpy Maps as image cubes."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from heliocube.aliases import Duration
from heliocube.errors import InputError
from heliocube.geometry import Frame, Images
from heliocube.io.images.keywords import Declared, Segment
from heliocube.io.images.pairing import TOLERANCE, paired
from heliocube.io.images.scan import Image, ImageInputs, scan
from heliocube.notes import Remarks


class Kind(NamedTuple):
    """What the frames of one cube have in common."""

    instrument: str
    shape: tuple[int, int]
    projection: str
    cutout_number: int
    scale: float

    @classmethod
    def of(cls, frame: Frame) -> Kind:
        """Return a frame's kind, with its scale to two figures."""
        scale = float(f"{math.sqrt(abs(frame.scale_x * frame.scale_y)):.2g}")
        return cls(frame.instrument, frame.shape, frame.projection, frame.cutout_number, scale)

    def fits(self, other: Kind) -> bool:
        """Tell whether frames of the two kinds may share a cube."""
        return self[:-1] == other[:-1] and math.isclose(self.scale, other.scale, rel_tol=0.12)

    @property
    def is_cutout(self) -> bool:
        """Whether its frames are cutouts."""
        return self.cutout_number > 0 or self.projection == "CEA"

    def __str__(self) -> str:
        pixels = f"{self.instrument} {self.shape[1]} x {self.shape[0]}"
        if self.is_cutout:
            return f"{pixels} {self.projection} cutout {self.cutout_number}"
        return f"{pixels} at {self.scale:g} arcsec a pixel"


def by_kind(images: Sequence[Image]) -> dict[Kind, list[Image]]:
    """Sort images into their kinds."""
    kinds: dict[Kind, list[Image]] = defaultdict(list)
    for image in images:
        kinds[Kind.of(image.frame)].append(image)
    return kinds


def mostly_cutouts(images: Sequence[Image]) -> bool:
    """Tell whether more than half of the images are cutouts."""
    return 2 * sum(image.frame.is_cutout for image in images) > len(images)


def of_one_kind(images: Sequence[Image], remarks: Remarks, kind: Kind | None = None) -> list[Image]:
    """Keep the images of one kind, by default the commonest, and record the others as skipped."""
    kinds = by_kind(images)
    if kind is None:
        kind = max(kinds, key=lambda each: (len(kinds[each]), each.shape))
    kept: list[Image] = []
    for other, group in kinds.items():
        if kind.fits(other):
            kept += group
        else:
            for image in group:
                remarks.skip(image.name, f"is {other}, but the cube is {kind}")
    return kept


class _Record(NamedTuple):
    """What the segments of one cutout share."""

    time: np.datetime64
    kind: Kind
    longitude: float
    latitude: float


def cutout_cubes(images: Sequence[Image], remarks: Remarks) -> dict[str, xr.Dataset]:
    """Return a one-frame cube for each cutout and time, by name, in order of time."""
    records: dict[_Record, list[Image]] = defaultdict(list)
    for image in images:
        frame = image.frame
        place = round(frame.reference_longitude, 2), round(frame.reference_latitude, 2)
        records[_Record(frame.time, Kind.of(frame), *place)].append(image)
    cubes: dict[str, xr.Dataset] = {}
    for record in sorted(records):
        frame = records[record][0].frame
        stamp = np.datetime_as_string(frame.time, "s").replace("-", "").replace(":", "")
        name = f"{frame.imager.cutout_name.lower()}{frame.cutout_number}_{stamp}"
        if name in cubes:
            name += f"_{len(cubes)}"
        cubes[name] = paired(records[record], remarks)
    return cubes


def as_tree(cubes: dict[str, xr.Dataset]) -> xr.DataTree:
    """Put cubes side by side under one root."""
    return xr.DataTree(children={name: xr.DataTree(cube) for name, cube in cubes.items()})


def read_images(
    paths: ImageInputs,
    *,
    tolerance: Duration = TOLERANCE,
    observable: Segment | None = None,
    instrument: str | None = None,
) -> xr.Dataset:
    """Open MDI or HMI images as one lazy cube. Only headers are read.

    Parameters
    ----------
    paths : path, sunpy Map, MapSequence, or a list of them
        FITS files, folders or glob patterns.
    tolerance : str, timedelta or astropy.units.Quantity
        A continuum image joins the magnetogram nearest in time if it is at most this far away,
        and is rotated onto its pixels. Otherwise it is a frame of its own.
    observable : {"continuum", "magnetogram", "br"}, optional
        What an image is if its header does not say, as after a Map's ``reproject_to``. Fields are
        in gauss: ``"magnetogram"`` is along the line of sight, and ``"br"`` is radial.
    instrument : {"MDI", "HMI"}, optional
        Whose an image is if its header does not say. It decides the scale of the field.

    Returns
    -------
    xarray.Dataset
        ``continuum`` and ``magnetogram`` over ``(time, y, x)``, one frame to a chunk, as
        `heliocube.geometry` describes. The attribute ``skipped`` lists each refused file with its
        cause, and ``notes`` what was assumed.

    Raises
    ------
    InputError
        If no image can be read, or the files are different cutouts.

    Warns
    -----
    HeliocubeWarning
        If a file is skipped or names no observer. Files of another instrument, shape or pixel
        scale than the commonest are skipped.

    See Also
    --------
    read_cutouts : SHARP and SMARP cutouts of different shapes.
    """
    found = scan(paths, Declared(observable, instrument))
    cutouts = sum(kind.is_cutout for kind in by_kind(found.images))
    if cutouts > 1 and mostly_cutouts(found.images):
        raise InputError(
            f"these are {cutouts} different cutouts, which do not form one cube; "
            "read them with read_cutouts, or give their folder to `heliocube sun`"
        )
    cube = paired(of_one_kind(found.images, found.remarks), found.remarks, tolerance)
    found.warn()
    return cube.assign_attrs(found.attrs())


def read_cutouts(
    paths: ImageInputs, *, observable: Segment | None = None, instrument: str | None = None
) -> xr.DataTree:
    """Open SHARP or SMARP cutouts as a tree of lazy one-frame cubes.

    Parameters
    ----------
    paths : path, sunpy Map, MapSequence, or a list of them
        As for `read_images`.
    observable, instrument : str, optional
        As for `read_images`.

    Returns
    -------
    xarray.DataTree
        One child per patch and time, in order of time, named like ``harp377_20110215T015920``.
        The root has the attributes ``inputs``, ``skipped`` and ``notes``.
    """
    found = scan(paths, Declared(observable, instrument))
    for image in found.images:
        if not image.frame.is_cutout:
            found.remarks.skip(image.name, "is not a cutout; read_images reads full disks")
    cutouts = [image for image in found.images if image.frame.is_cutout]
    if not cutouts:
        raise found.remarks.nothing_readable()
    tree = as_tree(cutout_cubes(cutouts, found.remarks))
    tree.attrs = found.attrs()
    found.warn()
    return tree


def read_any(paths: ImageInputs) -> Images:
    """Open all that a job can use: one cube if that holds it, and otherwise a tree.

    The tree has a cube for each instrument's full disks, and a one-frame cube for each cutout.
    This does not warn: the caller reports the ``skipped`` and ``notes`` attributes.
    """
    found = scan(paths)
    disks: dict[str, list[Image]] = defaultdict(list)
    for image in found.images:
        if not image.frame.is_cutout:
            disks[image.frame.instrument.replace("/", "_")].append(image)
    cubes = {
        instrument: paired(of_one_kind(images, found.remarks), found.remarks)
        for instrument, images in sorted(disks.items())
    }
    cutouts = [image for image in found.images if image.frame.is_cutout]
    if len(cubes) == 1 and not cutouts:
        return cubes.popitem()[1].assign_attrs(found.attrs())
    tree = as_tree(cubes | cutout_cubes(cutouts, found.remarks))
    tree.attrs = found.attrs()
    return tree
