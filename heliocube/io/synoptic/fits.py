"""Synoptic maps in FITS files and sunpy Maps.

A map covers the whole Sun, so its grid follows from its shape. The keywords that give the steps
and the reference pixel are too often wrong to be used.
"""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from dask.tokenize import tokenize

from heliocube.errors import InputError
from heliocube.io.images.cards import Cards, find_image
from heliocube.io.images.pixels import Stamp, read_map, read_unchanged
from heliocube.io.synoptic.carrington import ROTATIONS
from heliocube.io.synoptic.chart import Chart
from heliocube.missions.synoptic import OBSERVATORIES, Observatory

if TYPE_CHECKING:
    from sunpy.map import GenericMap


def is_whole_sun(cards: Cards, shape: tuple[int, int]) -> bool:
    """Tell whether a header is that of a map of all Carrington longitudes."""
    if not cards.text("CTYPE1").upper().startswith("CRLN"):
        return False
    width = abs(cards.number("CDELT1")) * shape[1]
    return math.isclose(width, 360, rel_tol=0.01) or "SYNOPTIC" in cards.text("CONTENT").upper()


def chart_of_file(path: Path) -> Chart:
    """Describe a FITS file from its header."""
    # Absolute, as a worker may run in another folder.
    name = str(path.absolute())
    stamp = Stamp.of(name)
    hdu = find_image(name)
    read = partial(read_unchanged, name, hdu.shape, stamp)
    return _chart(path.name, hdu.cards, hdu.shape, read, f"{name} {stamp}")


def chart_of_map(name: str, source: "GenericMap") -> Chart:
    """Describe a sunpy Map."""
    cards = Cards.from_meta(source.meta)
    read = partial(read_map, source.data, source.mask, cards)
    return _chart(name, cards, source.data.shape, read, tokenize(source.data, source.mask))


def _chart(
    name: str, cards: Cards, shape: tuple[int, int], read: Callable[[], np.ndarray], token: str
) -> Chart:
    if not is_whole_sun(cards, shape):
        raise InputError("is not a map of the whole Sun; read_images reads disks and cutouts")
    if cards.text("CTYPE2").upper().endswith("CAR"):
        raise InputError("has rows even in latitude, and only sine latitude is read")
    rotation = cards.integer("CAR_ROT", "CARROT")
    if rotation not in ROTATIONS:
        raise InputError("gives no Carrington rotation in CAR_ROT")
    observatory = _observatory(cards)
    described = f"{name} {cards.text('CONTENT')}".lower()
    line_of_sight = any(mark in described for mark in observatory.line_of_sight_marks)
    step = 360 / shape[1]
    # A map that `to_map` wrote states its first column, which need not be half a step from 0.
    first = cards.number("HC_LON0", default=step / 2)
    turn = 0 if "HC_LON0" in cards else round(_left_edge(cards, observatory) / step)
    return Chart(name, observatory, rotation, shape, first, read, token, line_of_sight, turn)


def _observatory(cards: Cards) -> Observatory:
    telescope = cards.text("TELESCOP", "INSTRUME")
    for observatory in OBSERVATORIES.values():
        if observatory.name in telescope.upper():
            return observatory
    raise InputError(
        f"is from {telescope or 'an unnamed telescope'}; the maps of "
        f"{', '.join(OBSERVATORIES)} are read"
    )


def _left_edge(cards: Cards, observatory: Observatory) -> float:
    """Return the longitude at which a map starts. Less than a degree is a fault of the header."""
    middle = cards.number("CRVAL1", default=180.0)
    if observatory.counts_carrington_time:
        middle = -middle
    edge = middle % 360 - 180
    return edge if abs(edge) >= 1 else 0.0
