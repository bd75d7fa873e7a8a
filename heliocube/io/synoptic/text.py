"""Synoptic charts as text: a block for each longitude, with its values from north to south."""

import re
from pathlib import Path

import numpy as np
from dask.tokenize import tokenize

from heliocube.errors import InputError
from heliocube.io.synoptic.carrington import ROTATIONS
from heliocube.io.synoptic.chart import Chart
from heliocube.missions.synoptic import OF_TEXT_CHARTS

ROWS, STEP = 30, 5
MAX_BYTES = 2**20  # forty times a chart
BLOCK_LABEL = re.compile(r"CT(\d{4}):(\d{3})", re.IGNORECASE)  # CT1932:355
NUMBER = re.compile(r"-?\d+(?:\.\d*)?|-?\.\d+")  # -127.076, which may touch the number before


def _text(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(MAX_BYTES)


def is_text_chart(path: Path) -> bool:
    """Tell whether a file holds the blocks of a chart."""
    return BLOCK_LABEL.search(_text(path)) is not None


def chart_of_text(path: Path) -> Chart:
    """Read a chart. It is small, and only its values show whether it is sound."""
    _, *pieces = BLOCK_LABEL.split(_text(path))
    if not pieces:
        raise InputError("is neither FITS nor a chart with blocks like CT1932:360")
    rotation = int(pieces[0])
    if rotation not in ROTATIONS:
        raise InputError(f"names rotation {rotation}, which cannot be")
    values = np.full((ROWS, 360 // STEP), np.nan, np.float32)
    for number, degrees, block in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        # The next rotation's 360 is this one's 0.
        longitude = int(degrees) - 360 * (int(number) - rotation)
        if longitude < 0 or longitude % STEP:
            raise InputError(f"has the block CT{number}:{degrees}, off the grid of one rotation")
        column = NUMBER.findall(block)
        if len(column) != ROWS:
            raise InputError(f"has {len(column)} values at CT{number}:{degrees}, not {ROWS}")
        # A block at 360 stands for longitude 0, until the one that closes the rotation replaces it.
        values[::-1, longitude % 360 // STEP] = column
    if np.isnan(values[:, 1]).all():
        raise InputError(f"is cut off before its block at {STEP} degrees")
    values *= OF_TEXT_CHARTS.gauss_per_unit
    return Chart(
        name=path.name,
        observatory=OF_TEXT_CHARTS,
        rotation=rotation,
        shape=(ROWS, 360 // STEP),
        first_longitude=0.0,
        read=values.copy,
        token=tokenize(values),
        line_of_sight=OF_TEXT_CHARTS.line_of_sight,
    )
