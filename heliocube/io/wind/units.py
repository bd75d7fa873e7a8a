"""Units as archives and people spell them, converted to the registry's."""

import re

import numpy as np

TENTHS = "0.1"
_SPELLINGS = {
    "cm-3": "cm-3 /cm3 1/cm3 #/cm3 n/cm3 p/cm3 /cc 1/cc #/cc n/cc p/cc percc cc-1 particles/cm3 "
    "ncc ncm3 cm3",
    "m-3": "m-3 /m3 1/m3 #/m3 n/m3",
    "km/s": "km/s kms-1 km/sec kms",
    "m/s": "m/s ms-1 m/sec",
    "K": "k kelvin degk degreesk \xb0k",
    "eV": "ev",
    "nT": "nt nanotesla gamma",
    "deg": "deg degree degrees \xb0",
    "km": "km",
    "AU": "au",
    "R_earth": "re",
    "R_sun": "rs rsun",
    "%": "% percent",
    "": "1 ratio none unitless dimensionless flag e ioniccharge",
}
_UNIT_OF = {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}
_SUPERSCRIPTS = str.maketrans("\u207b\u2212\xb9\xb3", "--13")
# What only lays a unit out: cm^{-3}, n_cc, [km/s]
_LAYOUT = re.compile(r"[\s_^*{}()\[\]$]")
# The cadence that some archives write after a unit: nT (1min)
CADENCE_SUFFIX = re.compile(r"[\s_]*\(\d+[ _]?(sec|min|hr|hour)\)$")


def _bare(unit: str) -> str:
    return _LAYOUT.sub("", CADENCE_SUFFIX.sub("", unit).translate(_SUPERSCRIPTS)).lower()


def is_unit(text: str) -> bool:
    """Tell whether `text` is a common spelling of a unit with a dimension."""
    return bool(_UNIT_OF.get(_bare(text)))


def factor(unit: str, target: str) -> float | None:
    """Return what turns `unit` into `target`, or None if it is unknown or of another kind.

    No unit is taken to be the target.

    Examples
    --------
    >>> factor("m/sec", "km/s"), factor("counts", "cm-3")
    (0.001, None)
    """
    if not _bare(unit).strip("-"):
        return 1.0
    unit = _UNIT_OF.get(_bare(unit), unit)
    if unit == target:
        return 1.0
    if unit == TENTHS:
        return 0.1
    import astropy.units as u

    try:
        return float(u.Unit(unit).to(target, equivalencies=u.temperature_energy()))
    except ValueError, TypeError:
        return None


def convert(values: np.ndarray, unit: str, target: str) -> np.ndarray | None:
    """Return `values` in `target`, or None if they cannot be."""
    scale = factor(unit, target)
    if scale is None:
        return None
    return values if scale == 1 else values * scale
