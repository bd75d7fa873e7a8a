"""The options of every ``sun`` call, with their defaults."""

from collections.abc import Hashable, Mapping
from datetime import timedelta
from numbers import Real
from typing import Literal, NamedTuple, Self, get_args

import astropy.units as u
import numpy as np

from heliocube.aliases import Attributes, Json
from heliocube.errors import InputError, choose

type Option = Json | u.Quantity | timedelta | np.timedelta64
"""The value of an option: a quantity or its text, a number, a word, or a switch."""
type Preset = Literal["default", "moon2016"]
type Distance = Literal["exact", "fast_marching"]
type RMethod = Literal["schrijver", "moon", "jsoc"]

PRESETS: dict[str, dict[str, Option]] = {
    "default": {},
    "moon2016": {
        "line_sigma": 0 * u.Mm,
        "line_speck": 0 * u.Mm,
        "distance": "fast_marching",
        "r_method": "moon",
    },
}
# What made the tables and models of format 1, whose records lack these options.
FORMAT_1: dict[str, Option] = {
    "common_scale": False,
    "pair_polarities": False,
    "reject_faculae": False,
}
MAX_SIZE = 362.5 * u.Mm
MM_PER_ARCSEC = 0.725  # at 1 AU


def quantity(name: str, value: Option, *units: u.UnitBase) -> u.Quantity:
    """Return a quantity, its text or a timedelta in the first of `units` that suits it."""
    if isinstance(value, timedelta | np.timedelta64):
        value = np.timedelta64(value) / np.timedelta64(1, "s") * u.s
    for unit in units:
        try:
            converted = u.Quantity(value).to(unit)
        except TypeError, ValueError:
            continue
        if converted.isscalar and 0 <= converted.value < np.inf:
            return converted
    kinds = " or ".join(map(str, units))
    raise InputError(
        f"{name} must be a quantity of 0 or more, in units like {kinds}; not {value!r}"
    )


class Settings(NamedTuple):
    """Options of the masks and the region table.

    Sizes are lengths on the Sun, as astropy quantities or their text. An angle stands for the
    length that it spans from 1 AU, 725 km to the arcsecond, wherever the observer is.

    Attributes
    ----------
    spot_radius : Quantity
        Radius of STARA's disk, which must not fit inside a spot.
    spot_contrast : float
        The fraction by which a spot is darker than the local quiet Sun.
    smart_sigma : Quantity
        Standard deviation of SMART's smoothing.
    smart_threshold : Quantity
        The smoothed field that seeds a region, and the noise floor of its fluxes.
    smart_speck : Quantity
        Seeds smaller than a square of this side are dropped.
    smart_margin : Quantity
        How far seeds are grown.
    max_gap : Quantity
        The age of the oldest magnetogram that the transient test uses; 0 h turns the test off.
    line_threshold : Quantity
        The neutral line runs between fields of opposite sign above this.
    line_sigma, line_speck : Quantity
        Smoothing before that threshold, and the side of the smallest patch kept after it.
    line_width : Quantity
        How far the band reaches on each side of the line.
    distance : {"exact", "fast_marching"}
        How distances to the two polarities are found.
    r_method : {"schrijver", "moon", "jsoc"}
        The R-value's recipe.
    r_threshold : Quantity
        The field on each side of a strong neutral line.
    common_scale : bool
        Bring each instrument's field to the scale that all share. If not, it keeps its own.
    pair_polarities : bool
        Join neighbouring SMART regions of opposite polarity into one row.
    reject_faculae : bool
        Drop the spots near the limb that are dark only beside faculae.

    Examples
    --------
    >>> Settings.of(preset="moon2016", spot_radius="80 arcsec").spot_radius
    <Quantity 58. Mm>
    """

    spot_radius: u.Quantity = 58 * u.Mm
    spot_contrast: float = 0.10
    smart_sigma: u.Quantity = 6.15815 * u.Mm
    smart_threshold: u.Quantity = 70 * u.G
    smart_speck: u.Quantity = 10.25 * u.Mm
    smart_margin: u.Quantity = 14.5 * u.Mm
    max_gap: u.Quantity = 3.5 * u.h
    line_threshold: u.Quantity = 50 * u.G
    line_sigma: u.Quantity = 2.9 * u.Mm
    line_speck: u.Quantity = 10.25 * u.Mm
    line_width: u.Quantity = 14.5 * u.Mm
    distance: Distance = "exact"
    r_method: RMethod = "schrijver"
    r_threshold: u.Quantity = 150 * u.G
    common_scale: bool = True
    pair_polarities: bool = True
    reject_faculae: bool = True

    @classmethod
    def of(cls, preset: Option = "default", **options: Option) -> Self:
        """Check a call's options, and lay them over a preset: "default" or "moon2016"."""
        defaults = cls._field_defaults
        given = _preset(preset) | options
        for name in given:
            choose("an option", name, defaults)
        settings = cls._make(
            _checked(name, given[name], default) if name in given else default
            for name, default in defaults.items()
        )
        choose("distance", settings.distance, get_args(Distance.__value__))
        choose("the R-value's method", settings.r_method, get_args(RMethod.__value__))
        return settings

    @classmethod
    def recorded(
        cls,
        attrs: Mapping[Hashable, Json] | Attributes,
        preset: Option = "default",
        **options: Option,
    ) -> Self:
        """Return the settings that a product's attributes record, under a preset and options."""
        record = attrs.get("parameters")
        kept: dict[str, Option] = {}
        if isinstance(record, Mapping):
            kept = {name: value for name, value in record.items() if name in cls._fields}
        if kept:
            kept = FORMAT_1 | kept
        return cls.of(**kept | _preset(preset) | options)

    def record(self) -> dict[str, Json]:
        """Return the options as plain values that `of` takes back."""
        return {
            name: str(value) if isinstance(value, u.Quantity) else value
            for name, value in self._asdict().items()
        }


DEFAULTS = Settings()


def _preset(name: Option) -> dict[str, Option]:
    return PRESETS[choose("preset", str(name), PRESETS)]


def _checked(name: str, value: Option, default: Option) -> Option:
    """Return an option's value in the form of its default, or refuse it."""
    if isinstance(default, u.Quantity):
        return length(name, value) if default.unit == u.Mm else quantity(name, value, default.unit)
    if isinstance(default, bool):
        return bool(choose(name, value, (True, False)))
    if isinstance(default, float) and not (isinstance(value, Real) and 0 < float(value) < 1):
        raise InputError(f"{name} must be between 0 and 1, not {value}")
    return value


def length(name: str, value: Option) -> u.Quantity:
    """Return a size on the Sun, given as a length or as an angle seen from 1 AU."""
    size = quantity(name, value, u.Mm, u.arcsec)
    if size.unit == u.arcsec:
        size = round(size.value * MM_PER_ARCSEC, 9) * u.Mm
    if size > MAX_SIZE:
        raise InputError(f"{name} can be at most {MAX_SIZE}, not {size:.0f}")
    return size
