"""The geometry of one image.

Both projections pass through a unit vector from the Sun's centre: x points west, y to the north
pole, and z along the observer's meridian.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from heliocube.geometry.sphere import CARRINGTON_RATE, sidereal_rate, wrap_longitude
from heliocube.missions.imagers import Imager, imager_named
from heliocube.parallel import spans

SOLAR_RADIUS = 696e6  # As in the headers of MDI and HMI.
ARCSEC = math.pi / 648000
_NO_TIME = np.datetime64("NaT", "ns")
_CACHED_PIXELS = 2**15

type _Vector = tuple[np.ndarray, np.ndarray, np.ndarray]


class Surface(NamedTuple):
    """Where pixels lie on the Sun. All is NaN off the disk.

    Attributes
    ----------
    latitude, longitude : numpy.ndarray
        Stonyhurst, in degrees.
    mu : numpy.ndarray
        The cosine of the angle between the vertical and the line of sight.
    area : numpy.ndarray
        The true area of each pixel in square megametres, held finite in the last pixel at the limb.
    """

    latitude: np.ndarray
    longitude: np.ndarray
    mu: np.ndarray
    area: np.ndarray


def _turn(a: np.ndarray, b: np.ndarray, degrees: float) -> tuple[np.ndarray, np.ndarray]:
    """Rotate ``(a, b)`` anticlockwise."""
    if not degrees:
        return a, b
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return cos * a - sin * b, sin * a + cos * b


def _degrees(radians: np.ndarray) -> np.ndarray:
    """Do as `numpy.degrees` does, which is not vectorised and takes ten times as long."""
    return radians * np.degrees(radians.dtype.type(1))


@dataclass(frozen=True, slots=True, kw_only=True)
class Frame:
    """The pointing, observer and origin of one image: small, and safe to send to a worker.

    The fields are the cube's coordinates of the same names, which the variable reference
    describes. Here, though, ``reference_*`` and ``scale_*`` refer to the array at hand, after any
    crop or stride, and every method takes and gives ``(row, column)`` indices into that array.
    Indices may be fractional, and broadcast; float32 indices give float32 results.

    Examples
    --------
    >>> from heliocube.geometry import view_from_earth
    >>> (frame,) = view_from_earth(["2002-03-31T17:36"])
    >>> row, column = frame.to_pixel(20, 30)
    >>> [round(float(value), 2) for value in frame.locate(row, column)]
    [20.0, 30.0, 0.77, 2.68]
    """

    time: np.datetime64
    shape: tuple[int, int]
    reference_x: float
    reference_y: float
    scale_x: float
    scale_y: float
    observer_latitude: float
    observer_longitude: float
    observer_carrington_longitude: float
    observer_distance: float
    roll_angle: float = 0.0
    solar_radius: float = SOLAR_RADIUS
    projection: str = "TAN"
    reference_latitude: float = 0.0
    reference_longitude: float = 0.0
    instrument: str = "MDI"
    calibration: str = "current"
    field_component: str = "line_of_sight"
    has_continuum: bool = True
    has_magnetogram: bool = True
    slot_time: np.datetime64 = _NO_TIME
    start_time: np.datetime64 = _NO_TIME
    continuum_time: np.datetime64 = _NO_TIME
    exposure: float = math.nan
    quality: int = 0
    cutout_number: int = 0
    cutout_noaa: int = 0
    source_file: str = ""

    @property
    def is_cea(self) -> bool:
        """Whether this is an equal-area cutout, and not a view of the disk."""
        return self.projection == "CEA"

    @property
    def is_cutout(self) -> bool:
        """Whether this is a tracked patch of the Sun, in either projection."""
        return self.is_cea or self.cutout_number > 0

    @property
    def imager(self) -> Imager:
        """All that is particular to the instrument."""
        return imager_named(self.instrument)

    @property
    def corrupt(self) -> bool:
        """Whether the archive's ``QUALITY`` marks the frame as not fit for measurement."""
        return bool(self.quality & self.imager.corrupt_bits)

    @property
    def calibration_factor(self) -> float:
        """What brings the recorded field to its instrument's current calibration."""
        return self.imager.calibration_factors.get(self.calibration, 1.0)

    @property
    def instrument_factor(self) -> float:
        """What brings the instrument's calibrated field to the scale that all of them share."""
        if self.field_component == "line_of_sight":
            return self.imager.line_of_sight_factor
        return 1.0

    @property
    def field_factor(self) -> float:
        """What brings the recorded field to that shared scale: the product of the two factors."""
        return self.calibration_factor * self.instrument_factor

    @property
    def pixel_size(self) -> float:
        """The side of a pixel at disk centre, or of a square of its area, in megametres."""
        lever = self.solar_radius if self.is_cea else self.observer_distance - self.solar_radius
        return self._side * ARCSEC * lever / 1e6

    @property
    def pixel_arcsec(self) -> float:
        """The side of a pixel on the sky, in arcseconds; for CEA, as JSOC reckons it."""
        if self.is_cea:
            return math.atan(self._side * ARCSEC / self._distance) / ARCSEC
        return self._side

    @property
    def radius_arcsec(self) -> float:
        """The apparent radius of the disk."""
        return math.asin(1 / self._distance) / ARCSEC

    @property
    def radius_pixels(self) -> float:
        """The radius of the disk, in pixels."""
        return self.radius_arcsec / self.pixel_arcsec

    @property
    def hemisphere_area(self) -> float:
        """The area of a hemisphere, in square megametres."""
        return 2 * math.pi * (self.solar_radius / 1e6) ** 2

    def locate(self, row: ArrayLike | None = None, column: ArrayLike | None = None) -> Surface:
        """Return the latitude, longitude, mu and area of the given pixels, or of all."""
        if row is None or column is None:
            return Surface(*self._by_bands(self.locate, len(Surface._fields)))
        x, y, z = self._to_vector(np.asarray(row), np.asarray(column))
        height, sight, mu = self._sight(y, z)
        d = self._distance
        if self.is_cea:
            foreshortening = np.ones_like(mu)
        else:
            # The solid angle of a TAN pixel falls as the cube of the cosine off the axis.
            seen = ((d - height) / (d - 1)) ** 2 * (d - height) / sight
            # This floor gives the mean of 1/mu over the last pixel inside the limb.
            foreshortening = seen / np.maximum(mu, math.sqrt(0.5 / self.radius_pixels))
        fields = (
            _degrees(np.arcsin(np.clip(y, -1, 1))),
            wrap_longitude(_degrees(np.arctan2(x, z)) + self.observer_longitude),
            foreshortening * self.pixel_size**2,
        )
        nan_if_unseen = 0 * mu
        latitude, longitude, area = (field + nan_if_unseen for field in fields)
        return Surface(latitude, longitude, mu, area)

    def mu(self, row: ArrayLike, column: ArrayLike) -> np.ndarray:
        """Return only the ``mu`` of `locate`."""
        _, y, z = self._to_vector(np.asarray(row), np.asarray(column))
        return self._sight(y, z)[2]

    def to_pixel(self, latitude: ArrayLike, longitude: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Return the row and column of Stonyhurst positions; NaN behind the limb."""
        north = np.radians(latitude)
        west = np.radians(np.subtract(longitude, self.observer_longitude))
        ring = np.cos(north)
        return self._from_vector(ring * np.sin(west), np.sin(north), ring * np.cos(west))

    def carrington_longitude(self, longitude: ArrayLike) -> np.ndarray:
        """Turn Stonyhurst longitudes at this frame's time into Carrington ones, in [0, 360)."""
        return np.add(longitude, self.observer_carrington_longitude - self.observer_longitude) % 360

    def disk(self, limit: float = 1.0) -> np.ndarray:
        """Return the mask of the pixels within `limit` apparent radii of the disk's centre."""
        if self.is_cea:
            return self.mu(*self._grid()) >= math.sqrt(max(0.0, 1 - limit**2))
        row, column = self._grid()
        radius = limit * math.tan(self.radius_arcsec * ARCSEC) / ARCSEC
        across = ((column - self.reference_x) * self.scale_x) ** 2
        return across < radius**2 - ((row - self.reference_y) * self.scale_y) ** 2

    def rotate_pixels(
        self, other: Frame, row: ArrayLike | None = None, column: ArrayLike | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the row and column in `other` of the gas under these pixels, or under all.

        It follows differential rotation, and any change of pointing, roll or observer. What
        either frame cannot see is NaN. For all pixels the result is float32, and
        ``cv2.remap(other_image, column, row, ...)`` brings `other`'s image onto this frame.
        """
        if row is None or column is None:
            rows, columns = self._by_bands(partial(self.rotate_pixels, other), 2)
            return rows, columns
        x, y, z = self._to_vector(np.asarray(row), np.asarray(column))
        days = float((other.time - self.time) / np.timedelta64(1, "D"))
        moved = self.observer_carrington_longitude - other.observer_carrington_longitude
        rigid = float(wrap_longitude(moved - CARRINGTON_RATE * days))
        angle = (sidereal_rate(y) * days + rigid) * (math.pi / 180)
        cos, sin = np.cos(angle), np.sin(angle)
        return other._from_vector(cos * x + sin * z, y, cos * z - sin * x)

    @property
    def _distance(self) -> float:
        return self.observer_distance / self.solar_radius

    @property
    def _side(self) -> float:
        return math.sqrt(abs(self.scale_x * self.scale_y))

    @property
    def _cea_longitude(self) -> float:
        return self.reference_longitude - self.observer_carrington_longitude

    def _grid(self) -> tuple[np.ndarray, np.ndarray]:
        rows, columns = (np.arange(size, dtype=np.float32) for size in self.shape)
        return rows[:, None], columns[None, :]

    def _by_bands(self, func: Callable[..., tuple[np.ndarray, ...]], results: int) -> np.ndarray:
        """Apply `func` to all pixels, in bands of rows small enough to stay in the cache."""
        row, column = self._grid()
        out = np.empty((results, *self.shape), np.float32)
        for band in spans(self.shape[0], max(1, _CACHED_PIXELS // self.shape[1])):
            for image, part in zip(out, func(row[band], column), strict=True):
                image[band] = part
        return out

    def _sight(self, y: np.ndarray, z: np.ndarray) -> _Vector:
        """Return points' height towards the observer, their distance from it, and their mu."""
        height, d = _turn(y, z, self.observer_latitude)[1], self._distance
        sight = np.sqrt(d * d + 1 - 2 * d * height)
        mu = np.asarray((d * height - 1) / sight)
        mu[mu < 0] = np.nan
        return height, sight, mu

    def _to_vector(self, row: np.ndarray, column: np.ndarray) -> _Vector:
        u, v = _turn(
            (column - self.reference_x) * (self.scale_x * ARCSEC),
            (row - self.reference_y) * (self.scale_y * ARCSEC),
            self.roll_angle,
        )
        with np.errstate(invalid="ignore"):
            if self.is_cea:
                ring = np.sqrt(1 - v * v)
                z, y = _turn(ring * np.cos(u), v, self.reference_latitude)
                z, x = _turn(z, ring * np.sin(u), self._cea_longitude)
                return x, y, z
            # Where the line of sight meets the sphere, in a form that is exact in float32.
            d = self._distance
            square = u * u + v * v
            height = (d * square + np.sqrt(1 - square * (d * d - 1))) / (1 + square)
        depth = d - height
        z, y = _turn(height, v * depth, self.observer_latitude)
        return u * depth, y, z

    def _from_vector(
        self, x: np.ndarray, y: np.ndarray, z: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        up, height = _turn(y, z, self.observer_latitude)
        unseen = height < 1 / self._distance
        if self.is_cea:
            x, z = _turn(x, z, self._cea_longitude)
            v, z = _turn(y, z, self.reference_latitude)
            u, v = np.where(unseen, np.nan, np.arctan2(x, z)), np.where(unseen, np.nan, v)
        else:
            depth = np.where(unseen, np.nan, self._distance - height)
            u, v = x / depth, up / depth
        v, u = _turn(v, u, self.roll_angle)
        return (
            v / (self.scale_y * ARCSEC) + self.reference_y,
            u / (self.scale_x * ARCSEC) + self.reference_x,
        )
