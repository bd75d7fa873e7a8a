"""A region's images and masks, cut out and turned north up, for the figures and the report."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import xarray as xr

from heliocube.geometry import SOLAR_RADIUS, Frame, Images
from heliocube.patches.cutting import north_up
from heliocube.patches.views import View, map_views
from heliocube.sun.grid import bin_step
from heliocube.sun.scene import Scene
from heliocube.sun.synoptic_scene import MapScene

FIELD_LIMIT = 1000  # gauss, at the ends of the scale of every region's picture
MARGIN = 15  # Mm around a region
LEAST_SIDE = 120  # Mm, so that a small region is seen among its surroundings
MASKS = ("region_number", "stara", "neutral_line")


class Outline(NamedTuple):
    """One kind of border, as (segment, end, xy) in pixels."""

    name: str
    color: str
    segments: np.ndarray

    def path(self) -> np.ndarray:
        """Return the x and y of one line, in which a NaN after each segment lifts the pen."""
        gaps = np.full((len(self.segments), 1, 2), np.nan)
        return np.concatenate([self.segments, gaps], axis=1).reshape(-1, 2).T


COLORS = {
    "region": "#F0E442",
    "other regions": "#9C9440",
    "border between groups": "#00E5A0",
    "penumbra": "#56B4E9",
    "umbra": "#D55E00",
    "neutral line": "#FF3FD4",
}


@dataclass(frozen=True)
class Picture:
    """Images and masks on the same pixels. Those that a frame lacks are None.

    Attributes
    ----------
    field : numpy.ndarray or None
        In gauss, on the common scale.
    numbers : numpy.ndarray
        Each pixel's region, 0 outside and -1 with no data.
    spots : numpy.ndarray or None
        0 quiet, 1 penumbra, 2 umbra.
    line, band : numpy.ndarray or None
        The neutral line, and the band around it.
    pixel : (float, float)
        A pixel's height and width in Mm, at the disk's centre.
    line_step : int
        The pixels from one point of the line to the next.
    own : int or None
        The number of the region that the picture is of.
    """

    field: np.ndarray | None
    continuum: np.ndarray | None
    numbers: np.ndarray
    spots: np.ndarray | None
    line: np.ndarray | None
    band: np.ndarray | None
    pixel: tuple[float, float]
    line_step: int = 1
    own: int | None = None

    @classmethod
    def of_scene(cls, scene: Scene, saved: Mapping[str, np.ndarray] | None = None) -> Self:
        """Take a whole frame. Its masks are computed, unless they are `saved`."""
        if saved is None:
            numbers, spots, band = scene.region_number, scene.stara, scene.neutral_line
        else:
            numbers, spots, band = (saved[name] for name in MASKS)
        band = band > 0
        # The line is found on a grid of binned pixels. Of each bin, only the middle is kept.
        line, step = np.zeros_like(band), bin_step(scene.frame)
        if band.any():
            middles = np.s_[step // 2 :: step, step // 2 :: step]
            line[middles] = scene.line[middles] & band[middles]
        pixel = scene.frame.pixel_size, scene.frame.pixel_size
        return cls(scene.field, scene.continuum, numbers, spots, line, band, pixel, step)

    @classmethod
    def of_map(cls, field: np.ndarray, numbers: np.ndarray, latitude: float) -> Self:
        """Take a whole synoptic map, with the size that its cells have at `latitude`."""
        # Rows are even in sine latitude, so cells grow taller and narrower towards the poles.
        radius, shrink = SOLAR_RADIUS / 1e6, float(np.cos(np.radians(latitude)))
        cell = 2 * radius / field.shape[0] / shrink, 2 * np.pi * radius / field.shape[1] * shrink
        return cls(field, None, numbers, None, None, None, cell)

    @property
    def size(self) -> tuple[float, float]:
        """The width and height, in Mm."""
        rows, columns = self.numbers.shape
        return columns * self.pixel[1], rows * self.pixel[0]

    def _with_each_image(self, change: Callable[[np.ndarray], np.ndarray]) -> Self:
        def if_any(image: np.ndarray | None) -> np.ndarray | None:
            return None if image is None else change(image)

        return replace(
            self,
            field=if_any(self.field),
            continuum=if_any(self.continuum),
            numbers=change(self.numbers),
            spots=if_any(self.spots),
            line=if_any(self.line),
            band=if_any(self.band),
        )

    def around(self, number: int) -> Self:
        """Cut out one region, with a margin."""
        inside = self.numbers == number
        box = []
        for axis, pixel in enumerate(self.pixel):
            held = np.flatnonzero(inside.any(axis=1 - axis))
            first, last = (held[0], held[-1]) if held.size else (0, inside.shape[axis])
            margin = round(max(MARGIN / pixel, (LEAST_SIDE / pixel - (last - first)) / 2))
            box.append(slice(max(first - margin, 0), last + margin + 1))
        cut = self._with_each_image(lambda image: image[tuple(box)].copy())
        return replace(cut, own=number)

    def upright(self, frame: Frame) -> Self:
        """Turn by right angles, so that rows run north and columns west."""
        (north_row, west_row), (north_column, west_column) = north_up(frame)
        flips = np.s_[:: north_row + north_column, :: west_row + west_column]
        return self._with_each_image(lambda image: (image if north_row else image.T)[flips])

    def in_megametres(self, outline: Outline) -> tuple[np.ndarray, np.ndarray]:
        """Return the path of an outline, west and north of the picture's middle."""
        (x, y), (width, height) = outline.path(), self.size
        return (x + 0.5) * self.pixel[1] - width / 2, (y + 0.5) * self.pixel[0] - height / 2

    def outlines(self) -> list[Outline]:
        """Return the borders of the masks, and the neutral line, where there are any."""
        numbers = self.numbers.clip(0)
        own = numbers > 0 if self.own is None else numbers == self.own
        found = {
            "other regions": _borders((numbers > 0) & ~own),
            "region": _borders(own),
            "border between groups": _borders(numbers, within=numbers > 0),
        }
        if self.spots is not None:
            found |= {"penumbra": _borders(self.spots >= 1), "umbra": _borders(self.spots >= 2)}
        if self.line is not None and self.line.any():
            step = self.line_step
            y, x = np.mod(np.unravel_index(self.line.argmax(), self.line.shape), step)
            found["neutral line"] = step * _through(self.line[y::step, x::step]) + (x, y)
        return [Outline(name, COLORS[name], each) for name, each in found.items() if len(each)]


def continuum_limits(continuum: np.ndarray) -> tuple[float, float]:
    """Return the ends of a scale on which umbrae are black and the quiet Sun is light."""
    lit = continuum[continuum > 0]
    quiet = float(np.median(lit[:: 1 + lit.size // 10_000])) if lit.size else 1.0
    return 0.25 * quiet, 1.25 * quiet


def _segments(
    where: np.ndarray, start: tuple[float, float], end: tuple[float, float]
) -> np.ndarray:
    """Return a segment for each true pixel, with its ends at these (x, y) offsets."""
    y, x = np.divmod(np.flatnonzero(where), where.shape[1] or 1)
    return np.column_stack([x, y])[:, None] + np.array([start, end], float)


def _borders(values: np.ndarray, within: np.ndarray | None = None) -> np.ndarray:
    """Return the sides between pixels that differ, if both are `within`."""
    across, up = values[:, 1:] != values[:, :-1], values[1:] != values[:-1]
    if within is not None:
        across &= within[:, 1:] & within[:, :-1]
        up &= within[1:] & within[:-1]
    return np.concatenate(
        [_segments(across, (0.5, -0.5), (0.5, 0.5)), _segments(up, (-0.5, 0.5), (0.5, 0.5))]
    )


def _through(line: np.ndarray) -> np.ndarray:
    """Join the centres of neighbouring pixels; across a corner, only where no side joins them."""
    here, right, above, beyond = line[:-1, :-1], line[:-1, 1:], line[1:, :-1], line[1:, 1:]
    return np.concatenate(
        [
            _segments(here & right, (0, 0), (1, 0)),
            _segments(here & above, (0, 0), (0, 1)),
            _segments(here & beyond & ~right & ~above, (0, 0), (1, 1)),
            _segments(right & above & ~here & ~beyond, (1, 0), (0, 1)),
        ]
    )


def of_regions(images: Images, rows: xr.Dataset) -> dict[int, Picture]:
    """Return the picture of each row of a region table, by its key. Only their frames are read."""
    parts = map_views(images, rows, _of_keys)
    return {key: picture for part in parts for key, picture in part.items()}


def _of_keys(view: View, keys: np.ndarray) -> dict[int, Picture]:
    return _of_map_keys(view, keys) if isinstance(view, MapScene) else _of_frame_keys(view, keys)


def _of_frame_keys(scene: Scene, keys: np.ndarray) -> dict[int, Picture]:
    whole, pictures = Picture.of_scene(scene), {}
    for key in keys.tolist():
        y, x = scene.pixels(key)
        pictures[key] = whole.around(whole.numbers[y[0], x[0]]).upright(scene.frame)
    return pictures


def _of_map_keys(scene: MapScene, keys: np.ndarray) -> dict[int, Picture]:
    numbers, pictures = scene.region_number(), {}
    for key in keys.tolist():
        number = 1 + scene.regions.keys.tolist().index(key)
        latitude = scene.latitude[(numbers == number).any(axis=1)].mean()
        pictures[key] = Picture.of_map(scene.values, numbers, latitude).around(number)
    return pictures
