"""The potential field of one synoptic map. sunkit-magex solves it, and its tracer follows it.

Both are under the GPL, so they are the extra ``corona``, and are imported only on use.
"""

import copy
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from heliocube.errors import require_extra
from heliocube.parallel import spans
from heliocube.sources.charts import Chart

if TYPE_CHECKING:
    from sunkit_magex.pfss import Input

SOURCE_SURFACE = 2.5
RADIAL_CELLS = 40
# The tracer sets aside room for every step of every line. So all lines get the few steps that
# most need, and only those that run out get more. A step is one radial cell long.
STEPS = (3 * RADIAL_CELLS, 30 * RADIAL_CELLS)
LINES_AT_ONCE = 2048
OUT_OF_STEPS = 1
# How far below the source surface a line starts, in steps. Beside the current sheet the field is
# nearly level, and a line may leave by the top; it is then started again from deeper.
DEPTHS = (0.15, 1.0, 2.0)
# The tracer stops anywhere in the lowest cell. Each line is brought to this one height, in steps,
# which is 4 Mm, so that footpoints move smoothly from one sample to the next.
FOOT_HEIGHT = 0.25
# The open field's edge is sought among points this many degrees apart.
EDGE_SPACING = 1.5
EDGE_CIRCLES = (3, 6, 12, 24, 48, 180)


class Footpoints(NamedTuple):
    """Where field lines meet the photosphere, in Carrington degrees. NaN for a lost line."""

    latitude: np.ndarray
    longitude: np.ndarray
    polarity: np.ndarray
    expansion_factor: np.ndarray


def require_solver() -> None:
    """Name the extra to install, if it is missing."""
    require_extra("sunkit_magex.pfss", "corona")


@lru_cache(16)
def _blank_input(shape: tuple[int, int], source_surface: float) -> "Input":
    """Return the solver's input for an empty map, to be shared by all the maps of one shape.

    Building it costs more than solving a coarse map. And sunkit-magex keeps a 3-D array for each of
    the last 128 grids that it has seen, so a new grid for every map would hold gigabytes.
    """
    from sunkit_magex import pfss
    from sunpy.map import Map

    header = pfss.utils.carr_cea_wcs_header("2000-01-01", shape[::-1])
    return pfss.Input(Map(np.zeros(shape), header), RADIAL_CELLS, source_surface)


def unit_vectors(latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    """Return points on the sphere as rows of x, y and z."""
    north, west = np.radians(latitude), np.radians(longitude)
    return np.column_stack(
        [np.cos(north) * np.cos(west), np.cos(north) * np.sin(west), np.sin(north)]
    )


@lru_cache(1)
def lattice() -> tuple[np.ndarray, np.ndarray, KDTree]:
    """Return the latitude and longitude of points spread evenly over the sphere, and their tree."""
    count = round(4 * np.pi / np.radians(EDGE_SPACING) ** 2)
    latitude = np.degrees(np.arcsin((2 * np.arange(count) + 1) / count - 1))
    golden_angle = 180 * (3 - np.sqrt(5))
    longitude = np.arange(count) * golden_angle % 360
    return latitude, longitude, KDTree(unit_vectors(latitude, longitude))


class Corona:
    """A potential field, from the photosphere to the source surface, where it turns radial.

    The tracer's coordinates are longitude in radians, sine latitude, and the logarithm of the
    radius. Lines stay plain arrays: a ``FieldLine`` costs more to build than to trace.

    Parameters
    ----------
    chart : Chart
        The field at the photosphere.
    source_surface : float
        In solar radii.
    """

    def __init__(self, chart: Chart, source_surface: float = SOURCE_SURFACE) -> None:
        from scipy.interpolate import RegularGridInterpolator
        from sunkit_magex import pfss

        boundary = copy.copy(_blank_input(chart.field.shape, source_surface))
        boundary.br = chart.field
        solution = pfss.pfss(boundary)
        self.origin = chart.origin
        self.source_surface = source_surface
        self._top = np.log(source_surface)
        self._step = solution.grid.dr
        self._vectors = pfss.tracing.PerformanceTracer.vector_grid(solution)
        corners = solution.grid.pg, solution.grid.sg
        self._at_photosphere = RegularGridInterpolator(corners, solution.bg.value[:, :, 0].copy())
        self._at_top = RegularGridInterpolator(corners, solution.bg.value[:, :, -1].copy())

    def _places(self, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
        west = np.radians((longitude - self.origin) % 360)
        return np.column_stack([west, np.sin(np.radians(latitude))])

    def _follow(self, seeds: np.ndarray, direction: np.ndarray) -> list[np.ndarray]:
        """Return the points of each line, traced along the field (+1) or against it (-1)."""
        from streamtracer import StreamTracer

        lines = list(seeds[:, None])
        unfinished = np.ones(len(seeds), bool)
        for steps, way in product(STEPS, (1, -1)):
            tracer = StreamTracer(steps, self._step)
            chosen = np.flatnonzero(unfinished & (direction == way))
            for part in spans(len(chosen), LINES_AT_ONCE):
                rows = chosen[part]
                tracer.trace(seeds[rows], self._vectors, way)
                unfinished[rows] = tracer.ROT == OUT_OF_STEPS
                for row, line in zip(rows, tracer.xs, strict=True):
                    lines[row] = line
        return lines

    def _descend(self, places: np.ndarray, polarity: np.ndarray) -> list[np.ndarray]:
        """Return the lines that run down from places on the source surface."""
        lines = [np.empty((0, 3))] * len(places)
        aloft = np.arange(len(places))
        for depth in DEPTHS:
            height = np.full(len(aloft), self._top - depth * self._step)
            traced = self._follow(np.column_stack([places[aloft], height]), -polarity[aloft])
            for row, line in zip(aloft, traced, strict=True):
                lines[row] = line
            aloft = aloft[_points(traced, -1)[:, 2] > self._step]
        return lines

    def radial_field(self, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
        """Return the field on the source surface."""
        return self._at_top(self._places(latitude, longitude))[:, 2]

    def footpoints(self, latitude: np.ndarray, longitude: np.ndarray) -> Footpoints:
        """Follow the field down from points on the source surface."""
        places = self._places(latitude, longitude)
        above = self._at_top(places)
        polarity = np.sign(above[:, 2])
        lines = self._descend(places, polarity)
        last, before = _points(lines, -1), _points(lines, -2)
        landed = last[:, 2] <= self._step
        feet = _at_height(before, last, FOOT_HEIGHT * self._step)
        strength_above = np.where(landed, np.linalg.norm(above, axis=1), np.nan)
        strength_below = np.linalg.norm(self._at_photosphere(feet), axis=1)
        return Footpoints(
            latitude=np.where(landed, np.degrees(np.arcsin(feet[:, 1])), np.nan),
            longitude=np.where(landed, (np.degrees(feet[:, 0]) + self.origin) % 360, np.nan),
            polarity=np.where(polarity == 0, np.nan, polarity),
            expansion_factor=strength_below / (self.source_surface**2 * strength_above),
        )

    def open_polarity(self, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
        """Return the sign of the field at points on the photosphere, or 0 where it is closed."""
        places = self._places(latitude, longitude)
        polarity = np.sign(self._at_photosphere(places)[:, 2])
        height = np.full(len(places), 1e-3 * self._step)
        lines = self._follow(np.column_stack([places, height]), polarity)
        return np.where(_points(lines, -1)[:, 2] >= self._top - self._step, polarity, 0)

    def edge_distance(self, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
        """Return the degrees from footpoints to the nearest closed field; NaN if there is none.

        Footpoints gather in a small part of the Sun, so the lattice is traced only around them,
        in circles that widen until they hold a closed line.
        """
        lattice_latitude, lattice_longitude, tree = lattice()
        traced = np.zeros(tree.n, bool)
        closed = np.zeros(tree.n, bool)
        distance = np.full(len(latitude), np.nan)
        pending = np.flatnonzero(np.isfinite(latitude))
        for radius in EDGE_CIRCLES:
            if not pending.size:
                break
            feet = unit_vectors(latitude[pending], longitude[pending])
            chord = 2 * np.sin(np.radians(radius) / 2)
            inside = np.isfinite(KDTree(feet).query(tree.data, distance_upper_bound=chord)[0])
            new = inside & ~traced
            closed[new] = self.open_polarity(lattice_latitude[new], lattice_longitude[new]) == 0
            traced |= new
            nearest = KDTree(tree.data[closed]).query(feet, distance_upper_bound=chord)[0]
            found = np.isfinite(nearest)
            distance[pending[found]] = np.degrees(2 * np.arcsin(nearest[found] / 2))
            pending = pending[~found]
        # The edge lies between the nearest closed point and an open one.
        return np.maximum(distance - EDGE_SPACING / 2, 0)


def _points(lines: list[np.ndarray], place: int) -> np.ndarray:
    """Return one point of each line, counted from its end; the first, if the line is too short."""
    return np.reshape([line[max(place, -len(line))] for line in lines], (-1, 3))


def _at_height(before: np.ndarray, last: np.ndarray, height: float) -> np.ndarray:
    """Return where lines pass a height, going straight through their last two points."""
    stride = last - before
    stride[:, 0] = (stride[:, 0] + np.pi) % (2 * np.pi) - np.pi
    descent = np.maximum(-stride[:, 2], 1e-9)
    strides = np.clip((last[:, 2] - height) / descent, -1, 1)
    west, north, _ = (last + strides[:, None] * stride).T
    return np.column_stack([west % (2 * np.pi), north.clip(-1, 1)])
