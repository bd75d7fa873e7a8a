"""One synoptic map, and its regions: SMART's, grouped as they are on a disk."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from heliocube.geometry import SOLAR_RADIUS, Surface
from heliocube.io.synoptic import meridian_time
from heliocube.sun import rvalue
from heliocube.sun.filters import components, contact, drop_specks
from heliocube.sun.grid import WORKING_PIXEL
from heliocube.sun.partition import KEYS_PER_SECOND, regroup, second_of
from heliocube.sun.runs import Runs
from heliocube.sun.settings import Settings
from heliocube.sun.synoptic_grid import COLUMNS_A_DEGREE, ROWS_A_SINE, Cells

RADIUS = SOLAR_RADIUS / 1e6  # Mm
# A pixel's shape changes with latitude. Kernels are sized for this one, and are within 10% of
# round from the equator to 30 degrees.
ACTIVE_LATITUDE = math.radians(17)


class MapRegions(NamedTuple):
    """A map's regions. The fields are those of `heliocube.sun.partition.Partition`."""

    y: np.ndarray
    x: np.ndarray
    surface: Surface
    field: np.ndarray
    runs: Runs
    keys: np.ndarray
    group: np.ndarray
    split: list[str]


@dataclass(eq=False)
class MapScene:
    """A map's pixels and geometry, with its regions.

    Attributes
    ----------
    rotation : int
    instrument : str
    values : numpy.ndarray
        The radial field on the common scale, and 0 where not `valid`.
    valid : numpy.ndarray
    latitude, longitude : numpy.ndarray
        Of the rows and columns: rising, and even in sine latitude and in Carrington longitude.
    groups : numpy.ndarray
        NOAA's groups, at their Carrington longitudes.
    settings : Settings
    strength : numpy.ndarray
        The magnitude of the smoothed field.
    seeds : numpy.ndarray
        The large patches in which that is strong.
    regions : MapRegions
    """

    rotation: int
    instrument: str
    values: np.ndarray
    valid: np.ndarray
    latitude: np.ndarray
    longitude: np.ndarray
    groups: np.ndarray
    settings: Settings
    strength: np.ndarray = field(init=False)
    seeds: np.ndarray = field(init=False)
    regions: MapRegions = field(init=False)

    def __post_init__(self) -> None:
        settings = self.settings
        self.strength = np.abs(self.smooth(self.values, settings.smart_sigma.value))
        strong = (self.strength >= settings.smart_threshold.value) & self.valid
        self.seeds = drop_specks(strong, (settings.smart_speck.value / self.pixel_size) ** 2)
        self.regions = self._partition(self._grown(self.seeds) & self.valid)

    @property
    def _steps(self) -> tuple[float, float]:
        """A pixel's height in sine latitude, and its width in degrees."""
        south, north = np.sin(np.radians(self.latitude[:2]))
        return float(north - south), float(self.longitude[1] - self.longitude[0])

    @property
    def _sides(self) -> tuple[float, float]:
        """A pixel's height and width where groups are, in megametres."""
        height, width = self._steps
        squeeze = math.cos(ACTIVE_LATITUDE)
        return RADIUS * height / squeeze, RADIUS * math.radians(width) * squeeze

    @property
    def pixel_size(self) -> float:
        """The side of a square of a pixel's area, in megametres."""
        return math.sqrt(math.prod(self._sides))

    def smooth(self, image: np.ndarray, sigma: float) -> np.ndarray:
        """Convolve with a Gaussian of `sigma` megametres."""
        if not sigma:
            return image
        height, width = self._sides
        return cv2.GaussianBlur(
            image, (0, 0), sigma / width, sigmaY=sigma / height, borderType=cv2.BORDER_CONSTANT
        )

    def _grown(self, mask: np.ndarray) -> np.ndarray:
        margin = self.settings.smart_margin.value
        north, west = (
            np.arange(-(margin // side), margin // side + 1) * side for side in self._sides
        )
        disk = np.hypot(north[:, None], west) <= margin
        return cv2.dilate(mask.view(np.uint8), disk.view(np.uint8)).view(bool)

    def _partition(self, mask: np.ndarray) -> MapRegions:
        y, x, parts = components(mask)
        region, group, split = self._regrouped(parts.spread(np.arange(parts.sizes.size)), y, x)
        order = region.argsort(kind="stable")
        y, x = y[order], x[order]
        every = Runs.of_labels(region[order], len(group))
        present = np.flatnonzero(every.sizes)
        runs = Runs(every.starts[present], y.size)
        # A key is the second at which the strongest field crossed the meridian, and its latitude.
        peaks = runs.argmax(self.strength[y, x])
        seconds = second_of(meridian_time(self.rotation, self.longitude[x[peaks]]))
        millidegrees = np.rint((self.latitude[y[peaks]] + 90) * 1000).astype(int)
        keys = seconds * KEYS_PER_SECOND + millidegrees
        surface, splits = self._surface(y, x), [split[i] for i in present]
        return MapRegions(y, x, surface, self._floored(y, x), runs, keys, group[present], splits)

    def _regrouped(
        self, part: np.ndarray, y: np.ndarray, x: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, list[str]]:
        """Pair and split SMART's regions, but never pair two from the map's opposite ends."""
        surface, strong = self._surface(y, x), self._floored(y, x)
        paired = regroup(part, surface, strong, self.groups[:0], self.settings)[0]
        at_start, at_end = surface.longitude < 90, surface.longitude > 270
        across = np.isin(paired, np.intersect1d(paired[at_start], paired[at_end]))
        strong[across & at_end] = 0  # With no flux, a region finds no partner.
        return regroup(part, surface, strong, self.groups, self.settings)

    def _surface(self, y: np.ndarray, x: np.ndarray) -> Surface:
        latitude, area = self.latitude[y], np.full(y.size, self.pixel_size**2)
        return Surface(latitude, self.longitude[x], np.cos(np.radians(latitude)), area)

    def _floored(self, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        values = self.values[y, x]
        return np.where(np.abs(values) >= self.settings.smart_threshold.value, values, 0)

    def log_r(self) -> np.ndarray:
        """Return each region's Schrijver sum at the map's resolution, in gauss over MDI pixels."""
        regions = self.regions
        line = contact(self.values, self.settings.r_threshold.value)
        weight = self.smooth(line.astype(np.float32), rvalue.SIGMA * WORKING_PIXEL)
        total = regions.runs.sum((weight * np.abs(self.values))[regions.y, regions.x])
        return np.log10(np.maximum(total * (self.pixel_size / WORKING_PIXEL) ** 2, 1))

    def region_number(self) -> np.ndarray:
        """Return the number of each pixel's region, from 1; 0 outside, and -1 with no data."""
        numbers, regions = np.where(self.valid, 0, -1).astype(np.int16), self.regions
        numbers[regions.y, regions.x] = regions.runs.spread(np.arange(1, regions.keys.size + 1))
        return numbers

    def cells(self) -> Cells:
        """Bring the regions onto the coarse grid."""
        regions, (height, width) = self.regions, self._steps
        south = math.sin(math.radians(self.latitude[0]))

        def locate(y: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return np.degrees(np.arcsin(south + y * height)), self.longitude[0] + x * width

        rows, columns = (
            math.ceil(round(cells, 3)) for cells in (height * ROWS_A_SINE, width * COLUMNS_A_DEGREE)
        )
        pixels = regions.y, regions.x
        return Cells.of_large_pixels(
            regions.runs, pixels, self.values[pixels], locate, (rows, columns)
        )
