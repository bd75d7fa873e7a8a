"""The options of every ``sun`` call, with their defaults."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any, NamedTuple

import astropy.units as u
import numpy as np

from heliocube.errors import InputError, choose

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "moon2016": {
        "line_sigma": 0 * u.arcsec,
        "line_speck": 0 * u.arcsec,
        "distance": "fast_marching",
        "r_method": "moon",
    },
}
MAX_SIZE = 500 * u.arcsec
_KM_PER_ARCSEC = 725.0


def quantity(name: str, value: Any, *units: u.UnitBase) -> u.Quantity:
    """Return a quantity, its text or a timedelta in the first of `units` that suits it."""
    if isinstance(value, timedelta | np.timedelta64):
        value = np.timedelta64(value) / np.timedelta64(1, "s") * u.s
    for unit in units:
        try:
            converted = u.Quantity(value).to(unit)
        except (TypeError, ValueError):
            continue
        if converted.isscalar and 0 <= converted.value < np.inf:
            return converted
    kinds = " or ".join(map(str, units))
    raise InputError(
        f"{name} must be a quantity of 0 or more, in units like {kinds}; not {value!r}"
    )


class Settings(NamedTuple):
    """Options of the masks and the region table.

    Sizes are astropy quantities, or their text: angles on the sky, or lengths on the Sun at
    725 km to the arcsecond. An MDI pixel counts as 2 arcsec. Fields are on MDI's recalibrated
    scale.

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

    Examples
    --------
    >>> Settings.of(preset="moon2016", spot_radius="58 Mm").spot_radius
    <Quantity 80. arcsec>
    """

    spot_radius: u.Quantity = 80 * u.arcsec
    spot_contrast: float = 0.10
    smart_sigma: u.Quantity = 8.494 * u.arcsec
    smart_threshold: u.Quantity = 70 * u.G
    smart_speck: u.Quantity = 14.14 * u.arcsec
    smart_margin: u.Quantity = 20 * u.arcsec
    max_gap: u.Quantity = 3.5 * u.h
    line_threshold: u.Quantity = 50 * u.G
    line_sigma: u.Quantity = 4 * u.arcsec
    line_speck: u.Quantity = 14.14 * u.arcsec
    line_width: u.Quantity = 20 * u.arcsec
    distance: str = "exact"
    r_method: str = "schrijver"
    r_threshold: u.Quantity = 150 * u.G

    @classmethod
    def of(cls, preset: str = "default", **options: Any) -> "Settings":
        """Check a call's options, and lay them over a preset: "default" or "moon2016"."""
        defaults = cls._field_defaults
        values = PRESETS[choose("preset", preset, PRESETS)] | options
        for name, value in values.items():
            default = defaults[choose("an option", name, defaults)]
            if isinstance(default, u.Quantity):
                values[name] = _like(name, value, default.unit)
        settings = cls(**values)
        choose("distance", settings.distance, ("exact", "fast_marching"))
        choose("the R-value's method", settings.r_method, ("schrijver", "moon", "jsoc"))
        if not 0 < settings.spot_contrast < 1:
            raise InputError(f"spot_contrast must be between 0 and 1, not {settings.spot_contrast}")
        return settings

    @classmethod
    def recorded(
        cls, attrs: Mapping[str, Any], preset: str = "default", **options: Any
    ) -> "Settings":
        """Return the settings that a product's attributes record, under a preset and options."""
        kept = {k: v for k, v in attrs.get("parameters", {}).items() if k in cls._fields}
        return cls.of(**kept | PRESETS[choose("preset", preset, PRESETS)] | options)

    def record(self) -> dict[str, Any]:
        """Return the options as plain values that `of` takes back."""
        return {
            name: str(value) if isinstance(value, u.Quantity) else value
            for name, value in self._asdict().items()
        }


DEFAULTS = Settings()


def _like(name: str, value: Any, unit: u.UnitBase) -> u.Quantity:
    if unit != u.arcsec:
        return quantity(name, value, unit)
    size = quantity(name, value, u.arcsec, u.km)
    if size.unit == u.km:
        size = size.value / _KM_PER_ARCSEC * u.arcsec
    if size > MAX_SIZE:
        raise InputError(f"{name} can be at most {MAX_SIZE}, not {size:.0f}")
    return size
