"""The coarse grid, on which regions of any instrument can be compared.

It is that of the small synoptic maps: half a degree of longitude by 1/180 in sine latitude, about
6 by 4 Mm. A cell holds the mean radial field of the regions' pixels in it, on the common scale.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import cv2
import numpy as np

from heliocube.geometry import SOLAR_RADIUS
from heliocube.sun import partition
from heliocube.sun.flux import to_vertical
from heliocube.sun.runs import Runs

if TYPE_CHECKING:
    from heliocube.sun.scene import Scene

COLUMNS_A_DEGREE, ROWS_A_SINE = 2, 180
CELL_HEIGHT = SOLAR_RADIUS / 1e6 / ROWS_A_SINE  # Mm, at the equator
CELL_WIDTH = SOLAR_RADIUS / 1e6 * math.radians(1 / COLUMNS_A_DEGREE)
CELL_SIZE = math.sqrt(CELL_HEIGHT * CELL_WIDTH)


@dataclass(frozen=True)
class Cells:
    """The regions of one frame or map, on the coarse grid.

    Attributes
    ----------
    field : numpy.ndarray
        In gauss, with north up and west to the right, and 0 outside the regions.
    y, x : numpy.ndarray
        The regions' cells, region after region.
    runs : Runs
        Which of those are each region's.
    """

    field: np.ndarray
    y: np.ndarray
    x: np.ndarray
    runs: Runs

    @classmethod
    def empty(cls) -> Self:
        """Return a grid with no regions."""
        nothing = np.empty(0, np.intp)
        return cls(np.zeros((1, 1), np.float32), nothing, nothing, Runs(nothing, 0))

    @classmethod
    def of_pixels(
        cls, runs: Runs, latitude: np.ndarray, longitude: np.ndarray, field: np.ndarray
    ) -> Self:
        """Average the radial `field` of pixels that lie closer together than the cells do."""
        owner = runs.spread(np.arange(runs.starts.size, dtype=np.int16))
        if not (seen := np.isfinite(latitude)).all():
            owner, latitude, longitude, field = (
                a[seen] for a in (owner, latitude, longitude, field)
            )
        rows = np.floor(np.sin(np.radians(latitude)) * ROWS_A_SINE).astype(np.int32)
        columns = np.floor(longitude * COLUMNS_A_DEGREE).astype(np.int32)
        rows -= rows.min(initial=ROWS_A_SINE)
        columns -= columns.min(initial=360 * COLUMNS_A_DEGREE)
        height, width = int(rows.max(initial=0)) + 1, int(columns.max(initial=0)) + 1
        cell = (rows * width + columns).astype(np.intp)

        counts = np.bincount(cell, minlength=height * width)
        filled = np.flatnonzero(counts > 0)
        means = np.zeros(counts.size, np.float32)
        means[filled] = np.bincount(cell, field)[filled] / counts[filled]
        # A cell on the border of two regions goes to the later one.
        owners = np.zeros(counts.size, np.int16)
        owners[cell] = owner
        filled = filled[owners[filled].argsort(kind="stable")]
        y, x = np.divmod(filled, width)
        return cls(
            means.reshape(height, width), y, x, Runs.of_labels(owners[filled], runs.starts.size)
        )

    @classmethod
    def of_large_pixels(
        cls,
        runs: Runs,
        pixels: tuple[np.ndarray, np.ndarray],
        field: np.ndarray,
        locate: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]],
        parts: tuple[int, int],
    ) -> Self:
        """Do as `of_pixels` does, having cut each pixel into `parts` so that no cell is missed.

        `locate` gives the latitude and longitude at fractional rows and columns.
        """
        offsets = np.meshgrid(*((np.arange(n) + 0.5) / n - 0.5 for n in parts), indexing="ij")
        y, x = (
            np.add.outer(at, by.ravel()).ravel() for at, by in zip(pixels, offsets, strict=True)
        )
        count = math.prod(parts)
        return cls.of_pixels(Runs(runs.starts * count, y.size), *locate(y, x), field.repeat(count))

    @classmethod
    def of_scene(cls, scene: "Scene", reach: tuple[float, float] = (-np.inf, np.inf)) -> Self:
        """Bring the regions of a disk or a cutout onto the grid, between two longitudes."""
        regions, frame = scene.regions, scene.current.frame
        latitude, longitude, mu, _ = regions.surface
        kept = np.flatnonzero((longitude >= reach[0]) & (longitude <= reach[1]))
        runs = regions.runs.within(kept)
        field = regions.values[kept] * to_vertical(frame, mu[kept])

        # Foreshortening doubles a pixel's length where rows cease to be reliable.
        parts = math.ceil(2 * frame.pixel_size / CELL_HEIGHT)
        if parts == 1:
            return cls.of_pixels(runs, latitude[kept], longitude[kept], field)
        pixels = regions.y[kept], regions.x[kept]
        return cls.of_large_pixels(
            runs, pixels, field, lambda y, x: partition.locate(frame, y, x)[:2], (parts, parts)
        )

    def around(self, size: int, chosen: slice = slice(None)) -> np.ndarray:
        """Return the `size` x `size` patch around each cell, row by row from the south-east."""
        padded = np.pad(self.field, size // 2)
        rows, columns = np.indices((size, size)).reshape(2, -1)
        corners = self.y[chosen] * padded.shape[1] + self.x[chosen]
        return padded.take(corners[:, None] + (rows * padded.shape[1] + columns))

    def extremes(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the greatest and the least field in the patch around each cell."""
        square, at = np.ones((size, size), np.uint8), (self.y, self.x)
        return cv2.dilate(self.field, square)[at], cv2.erode(self.field, square)[at]

    def of_region(self, number: int) -> slice:
        """Return the stretch of `y` and `x` that is one region's."""
        start = int(self.runs.starts[number])
        return slice(start, start + int(self.runs.sizes[number]))
