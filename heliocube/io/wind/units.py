"""Units as archives and people spell them, converted to the registry's."""

import re

import numpy as np

_SPELLINGS = {
    "cm-3": "cm-3 /cm3 1/cm3 #/cm3 n/cm3 p/cm3 /cc 1/cc #/cc n/cc p/cc percc cc-1 particles/cm3",
    "m-3": "m-3 /m3 1/m3 #/m3 n/m3",
    "km/s": "km/s kms-1 km/sec kms",
    "m/s": "m/s ms-1 m/sec",
    "K": "k kelvin degk degreesk \xb0k",
    "eV": "ev",
    "nT": "nt nanotesla gamma",
    "deg": "deg degree degrees \xb0",
    "km": "km",
    "R_earth": "re",
    "%": "% percent",
    "": "1 ratio none unitless dimensionless flag e ioniccharge",
}
_UNIT_OF = {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}
_SUPERSCRIPTS = str.maketrans("\u207b\u2212\xb9\xb3", "--13")


def _bare(unit: str) -> str:
    return re.sub(r"[\s_^*{}()\[\]$]", "", unit.translate(_SUPERSCRIPTS)).lower()


def is_unit(text: str) -> bool:
    """Tell whether `text` is a common spelling of a unit with a dimension."""
    return bool(_UNIT_OF.get(_bare(text)))


def convert(values: np.ndarray, unit: str, target: str) -> np.ndarray | None:
    """Return `values` in `target`, or None if `unit` is unknown or of another kind.

    Examples
    --------
    >>> convert(np.array([5e6]), "m^-3", "cm-3"), convert(np.array([5.0]), "counts", "cm-3")
    (array([5.]), None)
    """
    if not _bare(unit).strip("-"):
        return values
    unit = _UNIT_OF.get(_bare(unit), unit)
    if unit == target:
        return values
    import astropy.units as u

    try:
        return values * u.Unit(unit).to(target, equivalencies=u.temperature_energy())
    except (ValueError, TypeError):
        return None
