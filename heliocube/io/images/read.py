"""Open FITS files and sunpy Maps as image cubes."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from heliocube.errors import InputError
from heliocube.geometry import Frame
from heliocube.io.images.pairing import TOLERANCE, paired
from heliocube.io.images.scan import Image, Log, scan


class Kind(NamedTuple):
    """What the frames of one cube have in common."""

    instrument: str
    shape: tuple[int, int]
    projection: str
    cutout_number: int
    scale: float

    @classmethod
    def of(cls, frame: Frame) -> "Kind":
        """Return a frame's kind, with its scale to two figures."""
        scale = float(f"{math.sqrt(abs(frame.scale_x * frame.scale_y)):.2g}")
        return cls(frame.instrument, frame.shape, frame.projection, frame.cutout_number, scale)

    def fits(self, other: "Kind") -> bool:
        """Tell whether frames of the two kinds may share a cube."""
        return self[:-1] == other[:-1] and math.isclose(self.scale, other.scale, rel_tol=0.12)

    def __str__(self) -> str:
        pixels = f"{self.instrument} {self.shape[1]} x {self.shape[0]}"
        if self.cutout_number or self.projection == "CEA":
            return f"{pixels} {self.projection} cutout {self.cutout_number}"
        return f"{pixels} at {self.scale:g} arcsec a pixel"


def _is_cutout(image: Image) -> bool:
    return image.frame.is_cea or image.frame.cutout_number > 0


def _mostly_cutouts(images: Sequence[Image]) -> bool:
    return 2 * sum(map(_is_cutout, images)) > len(images)


def of_one_kind(images: Sequence[Image], log: Log, kind: Kind | None = None) -> list[Image]:
    """Keep the images of one kind, by default the commonest, and log the others as skipped."""
    groups: dict[Kind, list[Image]] = defaultdict(list)
    for image in images:
        groups[Kind.of(image.frame)].append(image)
    if kind is None:
        cutouts = sum(_is_cutout(group[0]) for group in groups.values())
        if cutouts > 1 and _mostly_cutouts(images):
            raise InputError(
                f"these are {cutouts} different cutouts, which do not form one cube; "
                "read them with read_cutouts, or give their folder to `heliocube sun`"
            )
        kind = max(groups, key=lambda each: (len(groups[each]), each.shape))
    kept: list[Image] = []
    for other, group in groups.items():
        if kind.fits(other):
            kept += group
        else:
            for image in group:
                log.skip(image.name, f"is {other}, but the cube is {kind}")
    return kept


def _cube(images: Sequence[Image], log: Log, tolerance: Any) -> xr.Dataset:
    return paired(of_one_kind(images, log), log, tolerance)


def _tree(images: Sequence[Image], log: Log) -> xr.DataTree:
    records: dict[tuple[Any, ...], list[Image]] = defaultdict(list)
    for image in images:
        frame = image.frame
        if _is_cutout(image):
            place = (round(frame.reference_longitude, 2), round(frame.reference_latitude, 2))
            records[frame.time, Kind.of(frame), place].append(image)
        else:
            log.skip(image.name, "is not a cutout; read_images reads full disks")
    if not records:
        raise log.nothing_read()
    children: dict[str, xr.DataTree] = {}
    for time, kind, place in sorted(records):
        stamp = np.datetime_as_string(time, "s").replace("-", "").replace(":", "")
        name = f"{'tarp' if kind.instrument == 'MDI' else 'harp'}{kind.cutout_number}_{stamp}"
        name += f"_{len(children)}" if name in children else ""
        cube = paired(records[time, kind, place], log)
        cube.attrs = {}
        children[name] = xr.DataTree(cube)
    return xr.DataTree(xr.Dataset(attrs=log.attrs()), children)


def read_images(paths: Any, *, tolerance: Any = TOLERANCE) -> xr.Dataset:
    """Open MDI or HMI images as one lazy cube. Only headers are read.

    Parameters
    ----------
    paths : path, sunpy Map, MapSequence, or a list of them
        FITS files, folders or glob patterns.
    tolerance : str, timedelta or astropy.units.Quantity
        A continuum image joins the magnetogram nearest in time if it is at most this far away,
        and is rotated onto its pixels. Otherwise it is a frame of its own.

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
    images, log = scan(paths)
    cube = _cube(images, log, tolerance)
    log.warn()
    return cube


def read_cutouts(paths: Any) -> xr.DataTree:
    """Open SHARP or SMARP cutouts as a tree of lazy one-frame cubes.

    Parameters
    ----------
    paths : path, sunpy Map, MapSequence, or a list of them
        As for `read_images`.

    Returns
    -------
    xarray.DataTree
        One child per patch and time, in order of time, named like ``harp377_20110215T015920``.
        The root has the attributes ``inputs``, ``skipped`` and ``notes``.
    """
    images, log = scan(paths)
    tree = _tree(images, log)
    log.warn()
    return tree


def read_any(paths: Any) -> xr.Dataset | xr.DataTree:
    """Open what are mostly cutouts as `read_cutouts` does, and all else as `read_images` does.

    It does not warn: the caller reports the ``skipped`` and ``notes`` attributes.
    """
    images, log = scan(paths)
    return _tree(images, log) if _mostly_cutouts(images) else _cube(images, log, TOLERANCE)
