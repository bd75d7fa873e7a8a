"""Which rows of the region table the report shows as pictures, and those pictures as text."""

import base64
import io
from dataclasses import dataclass

import cv2
import numpy as np
import pandas as pd
import xarray as xr
from PIL import Image, ImageColor

from heliocube.learn.rows import even_ranks
from heliocube.plot.pictures import COLORS, FIELD_LIMIT, Picture, continuum_limits
from heliocube.report.page import webp
from heliocube.report.sun_saved import Saved, SavedMaps
from heliocube.report.sun_tracks import by_size

BYTE_LIMIT = 5_000_000
FRAME = (570, 400)  # the pixels in which a picture is shown
MOMENTS = 6  # the most pictures of one track
FEW_PICTURES = 12  # with fewer tracks than this, each gets several
# Reading frames again must stay a small part of a job.
_FREE_PIXELS = 24 * 1024**2
_SHARE_OF_FRAMES = 0.05
_PLAGE_UP_TO = 100  # pictures in all; spot groups come first
_MOST_PICTURES = 3000
_ROWS_AT_ONCE = 100
_QUALITY = 75


@dataclass(frozen=True)
class Packed:
    """A picture as data addresses, with its width and height in Mm."""

    key: int
    magnetogram: str
    continuum: str
    outlines: str
    width: float
    height: float

    @property
    def size(self) -> int:
        """The bytes that it adds to the page."""
        return len(self.magnetogram) + len(self.continuum) + len(self.outlines)


def frames_allowed(saved: Saved, frames: int) -> int:
    """Return how many of a job's frames may be read again. Maps are small, so all may."""
    if isinstance(saved, SavedMaps):
        return frames
    return max(_FREE_PIXELS // saved.pixels(), int(_SHARE_OF_FRAMES * frames), 2)


def choose_rows(rows: pd.DataFrame, tracks: pd.DataFrame, allowed: int) -> pd.Index:
    """Return the keys of the reliable rows to show, those of the leading tracks first.

    A track is shown at its peak until `allowed` frames are taken, and after that at its largest in
    the frames that are read anyway.
    """
    wanted = ~tracks["is_plage"] | (np.arange(len(tracks)) < _PLAGE_UP_TO)
    peaks = tracks["peak"][wanted & (tracks["peak"] >= 0)].head(_MOST_PICTURES)
    read = rows.loc[peaks, "frame"].unique()[:allowed]
    best = by_size(rows[rows["frame"].isin(read)]).drop_duplicates("track")
    keys = best.reset_index().set_index("track")["region"].astype("Int64")
    chosen = list(keys.reindex(peaks.index).dropna())
    moments = min(FEW_PICTURES // max(len(chosen), 1), MOMENTS, allowed // max(len(chosen), 1))
    if moments > 1:
        for _, own in rows[rows["reliable"]].groupby("track"):
            chosen += list(own.index[even_ranks(len(own), moments - 1)])
    return pd.Index(chosen, np.int64).unique()


def pack_rows(saved: Saved, table: xr.Dataset, keys: pd.Index) -> list[Packed]:
    """Return the pictures of these rows, as far as `BYTE_LIMIT` allows."""
    packed: list[Packed] = []
    size = 0
    for first in range(0, len(keys), _ROWS_AT_ONCE):
        some = keys[first : first + _ROWS_AT_ONCE]
        found = {key: pack(key, each) for key, each in saved.of_regions(table.sel(region=some))}
        for key in some:
            size += found[key].size
            if size > BYTE_LIMIT:
                return packed
            packed.append(found[key])
    return packed


def pack(key: int, picture: Picture) -> Packed:
    """Encode the images at no more than their own resolution, and the outlines at the screen's."""
    assert picture.field is not None
    width, height = picture.size
    per_megametre = min(FRAME[0] / width, FRAME[1] / height)
    shown = max(round(width * per_megametre), 1), max(round(height * per_megametre), 1)
    continuum = ""
    if picture.continuum is not None:
        continuum = _grey(picture.continuum, continuum_limits(picture.continuum), shown)
    magnetogram = _grey(picture.field, (-FIELD_LIMIT, FIELD_LIMIT), shown)
    return Packed(key, magnetogram, continuum, _outlines(picture, shown), width, height)


def _grey(image: np.ndarray, limits: tuple[float, float], shown: tuple[int, int]) -> str:
    low, high = limits
    levels = np.nan_to_num(255 * (image[::-1] - low) / (high - low), nan=255).clip(0, 255)
    grey = Image.fromarray(levels.round().astype(np.uint8))
    grey.thumbnail(shown)
    return webp(grey, _QUALITY)


def _outlines(picture: Picture, shown: tuple[int, int]) -> str:
    """Return the outlines as a PNG that is clear elsewhere."""
    canvas = np.zeros(shown[::-1], np.uint8)
    scale = np.divide(shown, picture.numbers.shape[::-1])
    for outline in picture.outlines():
        points = np.floor((outline.segments + 0.5) * scale).clip(0, np.subtract(shown, 1))
        cv2.polylines(canvas, points.astype(np.int32), False, 1 + list(COLORS).index(outline.name))
    image = Image.fromarray(canvas[::-1])
    colors = ["black", *COLORS.values()]
    image.putpalette([level for color in colors for level in ImageColor.getrgb(color)])
    packed = io.BytesIO()
    image.save(packed, "png", transparency=0, bits=4, compress_level=3)
    return "data:image/png;base64," + base64.b64encode(packed.getvalue()).decode()
