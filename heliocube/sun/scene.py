"""One frame, and all that the algorithms find in it. Every ``sun`` call is a map over scenes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from heliocube.errors import InputError, choose
from heliocube.geometry import Frame
from heliocube.sun import catalogs, neutral, rvalue, strong_field, sunspots
from heliocube.sun.filters import components, enlarge, interpolate, where
from heliocube.sun.grid import Image, bin_step
from heliocube.sun.partition import Partition, partition
from heliocube.sun.settings import DEFAULTS, Settings

# In disk radii. Beyond them the limb's own gradient, and its noise, pass for features.
SPOT_LIMB = 0.98
FIELD_LIMB = 0.99
ROIS = {"sunspot": "stara", "neutral_line": "neutral_line", "r_value": "r_region", "mask": "mask"}


@dataclass(eq=False)
class Scene:
    """A frame's pixels and geometry. Each product is computed when it is first asked for.

    Images and masks are on the frame's own pixels unless they are said to be on the working grid.
    Masks hold -1, and other products NaN, where there are no data.

    Attributes
    ----------
    frame : Frame
    continuum, magnetogram : numpy.ndarray or None
        float32, as recorded.
    earlier : Scene or None
        That of the magnetogram before this one, for the transient test.
    srs, debrecen : numpy.ndarray or None
        What the catalogs list for this time.
    mask : numpy.ndarray or None
        A user's own region of interest.
    index : int
        The frame's number in its timeline.
    """

    frame: Frame
    continuum: np.ndarray | None = None
    magnetogram: np.ndarray | None = None
    earlier: Scene | None = None
    srs: np.ndarray | None = None
    debrecen: np.ndarray | None = None
    mask: np.ndarray | None = None
    index: int = 0
    settings: Settings = DEFAULTS

    @property
    def time(self) -> np.datetime64:
        """Mid-exposure, in UTC."""
        return self.frame.time

    @property
    def field_factor(self) -> float:
        """What the recorded field is multiplied by."""
        if self.settings.common_scale:
            return self.frame.field_factor
        return self.frame.calibration_factor

    @cached_property
    def field(self) -> np.ndarray | None:
        """The magnetogram on the common scale."""
        if self.magnetogram is None or self.field_factor == 1:
            return self.magnetogram
        return self.magnetogram * np.float32(self.field_factor)

    @cached_property
    def current(self) -> Image:
        """The field on the working grid."""
        recorded = self._or_missing(self.magnetogram)
        return Image.of(recorded, self.frame, FIELD_LIMB, self.field_factor)

    @cached_property
    def has_field(self) -> bool:
        """Whether any pixel has a field."""
        return self.magnetogram is not None and bool(self.current.valid.any())

    @property
    def previous(self) -> Image | None:
        """The earlier field on its working grid, if there is one with any data."""
        return self.earlier.current if self.earlier and self.earlier.has_field else None

    @property
    def transient_test(self) -> int:
        """1 if the transient test was made, 0 if it was skipped, and -1 with no field."""
        return int(self.previous is not None) if self.has_field else -1

    @cached_property
    def _intensity(self) -> Image:
        return Image.of(self._or_missing(self.continuum), self.frame, SPOT_LIMB)

    @cached_property
    def _despeckled(self) -> np.ndarray:
        image = self._intensity
        valid = image.valid & (image.values > 0)
        return sunspots.despeckle(image.values, valid, median=image.coarseness < 1.5)

    @property
    def _spot_radius(self) -> int:
        return max(1, round(self._intensity.pixels(self.settings.spot_radius)))

    @cached_property
    def _background(self) -> np.ndarray:
        contrast = self.settings.spot_contrast
        return sunspots.background_of_spots(self._despeckled, self._spot_radius, contrast)

    @cached_property
    def quiet(self) -> np.ndarray | None:
        """The local quiet-Sun level, in the continuum's units."""
        if self.continuum is None:
            return None
        return self._interpolated(sunspots.background(self._despeckled, self._spot_radius))

    @cached_property
    def _level(self) -> np.ndarray:
        """The despeckled continuum over the quiet Sun, near spots; 1 elsewhere."""
        level, contrast = self._despeckled / self._background, self.settings.spot_contrast
        if self.settings.reject_faculae:
            dark = level < 1 - contrast
            level[sunspots.gaps_in_faculae(self._intensity, self._despeckled, dark, contrast)] = 1
        return self._interpolated(level)

    @cached_property
    def spots(self) -> sunspots.SpotPixels | None:
        """The pixels of the sunspots, if the frame has a continuum."""
        if self.continuum is None:
            return None
        y, x, runs = components(self._level < 1 - self.settings.spot_contrast)
        quiet = self._interpolated(self._background)
        return sunspots.SpotPixels(y, x, self.continuum[y, x] / quiet[y, x], runs)

    @cached_property
    def stara(self) -> np.ndarray:
        """0 quiet, 1 penumbra, 2 umbra."""
        if self.spots is None:
            return np.full(self.frame.shape, -1, np.int8)
        classes = -np.isnan(self._level).view(np.int8)
        classes[self.spots.y, self.spots.x] = 1 + self.spots.is_umbra
        return classes

    @cached_property
    def strength(self) -> np.ndarray:
        """The magnitude of SMART's smoothed field, on the working grid."""
        return strong_field.smoothed(self.current, self.settings)

    @cached_property
    def seeds(self) -> np.ndarray:
        """SMART's seeds on the working grid, before the transient test."""
        return strong_field.seeds(self.current, self.strength, self.settings)

    @cached_property
    def numbers(self) -> np.ndarray:
        """SMART's mask on the working grid."""
        kept, earlier = self.seeds, self.earlier
        if earlier is not None and earlier.has_field:
            before = earlier.current, earlier.seeds
            kept = strong_field.lasting(self.current, kept, *before, self.settings)
        return strong_field.detect(self.current, self.strength, kept, self.settings)

    @cached_property
    def smart(self) -> np.ndarray:
        """SMART's region numbers, 0 outside."""
        return self._enlarged(self.numbers)

    @property
    def line(self) -> np.ndarray:
        """The neutral line itself, as booleans, whether in a SMART region or not."""
        return self._enlarged(neutral.line(self.current, self.settings, self.current.valid))

    @cached_property
    def neutral_line(self) -> np.ndarray:
        """1 near the neutral line, inside SMART regions."""
        return self._flag(neutral.band(self.current, self.settings, self.numbers > 0))

    @cached_property
    def r(self) -> rvalue.RValue | None:
        """The R-value's weights and terms on the working grid, if the frame has what it needs."""
        method, threshold = self.settings.r_method, float(self.settings.r_threshold.value)
        if self.magnetogram is None or not self.has_field:
            return None
        if method == "schrijver":
            return rvalue.schrijver(self.current, threshold, self.current.valid)
        if method == "jsoc":
            return rvalue.jsoc(self.magnetogram, self.frame, threshold)
        if self.debrecen is not None:
            spots = catalogs.spot_groups(catalogs.rotated(self.debrecen, self.time))
            return rvalue.moon(self.current, spots, threshold)
        if (self.stara >= 0).any():
            return rvalue.moon(self.current, self._stara_groups(), threshold)
        return None

    @property
    def log_r(self) -> float:
        """The logarithm of the whole frame's R-value."""
        if self.r is None:
            return np.nan
        return float(rvalue.logarithm(self.r.total(), self.current))

    @property
    def r_weight(self) -> np.ndarray:
        """The weight of each pixel in the R-value."""
        weight = np.float32(np.nan) if self.r is None else self.r.weight
        return self._enlarged(np.where(self.current.valid, weight, np.float32(np.nan)))

    @cached_property
    def r_region(self) -> np.ndarray:
        """1 where that weight is above 0."""
        if self.r is None:
            return np.full(self.frame.shape, -1, np.int8)
        return self._flag(self.r.weight > 0)

    @cached_property
    def groups(self) -> np.ndarray:
        """The NOAA groups, at their places in this frame."""
        rows = np.empty(0, catalogs.GROUP) if self.srs is None else self.srs
        return catalogs.rotated(rows, self.time)

    @cached_property
    def regions(self) -> Partition:
        """The regions of the table."""
        return partition(self.current, self.numbers, self.strength, self.groups, self.settings)

    @property
    def region_number(self) -> np.ndarray:
        """The number of each pixel's row among the frame's, from 1; 0 outside."""
        return self._enlarged(self.regions.image + self.current.valid)

    def pixels(self, key: int, roi: str | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows and columns of a region, or of its part in a region of interest.

        `roi` is "sunspot", "neutral_line", "r_value" or "mask".
        """
        found = np.flatnonzero(self.regions.keys == key)
        if not found.size:
            raise InputError(
                f"the frame at {self.time.astype('M8[s]')} has no region {key}: "
                "the table was made from other frames, or with other options"
            )
        y, x = where(self._enlarged(self.regions.image == found[0]))
        if roi is None:
            return y, x
        inside = getattr(self, ROIS[choose("roi", roi, ROIS)])[y, x] > 0
        return y[inside], x[inside]

    def _stara_groups(self) -> Iterator[rvalue.Spots]:
        y, x = where((self.stara > 0) & (self.smart > 0))
        surface, number = self.frame.locate(y, x), self.smart[y, x]
        for each in np.unique(number):
            at = (number == each) & np.isfinite(surface.latitude)
            yield rvalue.Spots(surface.latitude[at], surface.longitude[at], np.zeros(at.sum()))

    def _or_missing(self, image: np.ndarray | None) -> np.ndarray:
        return np.full(self.frame.shape, np.nan, np.float32) if image is None else image

    def _enlarged(self, image: np.ndarray) -> np.ndarray:
        return enlarge(image, bin_step(self.frame), self.frame.shape)

    def _interpolated(self, image: np.ndarray) -> np.ndarray:
        return interpolate(image, bin_step(self.frame), self.frame.shape)

    def _flag(self, inside: np.ndarray) -> np.ndarray:
        valid = self.current.valid
        return self._enlarged((inside & valid).view(np.int8) - (~valid).view(np.int8))
