"""What the readers ask of an imager. The answers here are those of a header with no quirks."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal, Protocol

import numpy as np

type Calibration = Literal["current", "old", "uncalibrated"]
type Keywords = dict[str, str | float]


class Header(Protocol):
    """The keywords of one image."""

    def __contains__(self, key: str) -> bool: ...

    def text(self, *keys: str) -> str:
        """Return the first of these keywords that has a value, or an empty string."""

    def number(self, *keys: str, default: float = ...) -> float:
        """Return the first of these keywords that is a finite number; by default, NaN."""


class Imager:
    """An instrument that takes magnetograms. A subclass says how one differs from the standard.

    Attributes
    ----------
    name : str
        As its headers and a cube's ``instrument`` give it.
    keywords : mapping
        What an exported Map needs, for sunpy to know the instrument.
    continuum_unit : str
        The ``BUNIT`` of its continuum images. Empty if images in counts may be anything else.
    cutout_name : str
        What its archive calls a tracked cutout.
    distance_over_earths : float
        Its distance from the Sun over Earth's, for a header that gives no observer.
    line_of_sight_factor : float
        What brings its line-of-sight field to the common scale, which is recalibrated MDI's.
    calibration_factors : mapping
        What brings each earlier calibration to its current one.
    corrupt_bits : int
        The bits of ``QUALITY`` that mark a frame as not fit for measurement.
    """

    name = "unknown"
    keywords: Mapping[str, str | float] = MappingProxyType({})
    continuum_unit = ""
    cutout_name = "HARP"
    distance_over_earths = 1.0
    line_of_sight_factor = 1.0
    calibration_factors: Mapping[str, float] = MappingProxyType({})
    corrupt_bits = 0

    @property
    def cutout_keyword(self) -> str:
        """The keyword that holds a cutout's number."""
        return f"{self.cutout_name}NUM"

    def owns(self, header: Header) -> bool:
        """Tell whether a header is this instrument's."""
        keys = ("INSTRUME", "CAMERA", "DETECTOR", "TELESCOP")
        return any(self.name in header.text(key).upper() for key in keys)

    def standard_keywords(self, header: Header, file_name: str) -> Keywords:
        """Return the standard keywords that a header lacks or has wrong."""
        return {}

    def unstated_roll(self, header: Header) -> float:
        """Return the degrees of roll that the standard keywords leave out."""
        return 0.0

    def calibration(self, header: Header) -> Calibration:
        """Return the scale that a magnetogram is on."""
        return "current"

    def blank_padding(self, pixels: np.ndarray, header: Header) -> None:
        """Set to NaN, in place, what stands for no data but is not marked ``BLANK``."""
