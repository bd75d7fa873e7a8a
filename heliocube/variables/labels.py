"""How a variable is named on an axis, or at the head of a column."""

import re

from heliocube.variables import lookup
from heliocube.variables.sun import Column

# Where a description is too long for an axis. The rest are labelled by their descriptions.
SHORT_NAMES = {
    "Bmag": "field strength",
    "He4toprotons": "He/H",
    "O7to6": "O⁷⁺/O⁶⁺",
    "O8to6": "O⁸⁺/O⁶⁺",
    "C6to5": "C⁶⁺/C⁵⁺",
    "C6to4": "C⁶⁺/C⁴⁺",
    "FetoO": "Fe/O",
    "Sp": "proton entropy",
    "Texp": "expected temperature",
    "Tratio": "expected / measured T",
    "beta": "proton beta",
    "oxygen_excess": "oxygen excess",
    "hole_index": "coronal-hole index",
    "ejecta_index": "ejecta index",
    "reversal_index": "sector-reversal index",
    "sigmac": "cross-helicity",
    "abs_sigmac": "|cross-helicity|",
    "sigmar": "residual energy",
    "wind_type": "wind type",
    "label": "fitted class",
    "family": "family",
    "icme": "ICME flag",
    "Z09": "Zhao et al. (2009)",
    "X15": "Xu and Borovsky (2015)",
    "vS15": "von Steiger and Zurbuchen (2015)",
    "B20": "Bloch et al. (2020)",
    "latitude": "latitude",
    "longitude": "longitude",
    "area": "area",
    "spot_area": "spot area",
    "umbra_area": "umbra area",
    "unsigned_flux": "unsigned flux",
    "mount_wilson": "NOAA's class",
    "mount_wilson_estimate": "estimated class",
    "complex_probability": "chance of complex",
    "source_type": "source",
    "log_r": "log R",
    "log_r_coarse": "coarse log R",
}
_STATISTICS = {
    "range": "range",
    "std": "deviation",
    "mean": "mean",
    "min": "minimum",
    "max": "maximum",
}
_POWER = re.compile(r"(?<=[A-Za-z])-?\d+")  # the -3 of "cm-3"
RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def short_name(name: str) -> str:
    """Return a variable's name in words. One that is not ours keeps its own.

    Examples
    --------
    >>> short_name("proton_temp"), short_name("FetoO_range"), short_name("my_own")
    ('proton temperature', 'Fe/O range', 'my_own')
    """
    if variable := lookup(name):
        return SHORT_NAMES.get(name, variable.description)
    base, _, statistic = name.rpartition("_")
    if statistic in _STATISTICS and lookup(base):
        return f"{short_name(base)} {_STATISTICS[statistic]}"
    return name


def units_of(name: str) -> str:
    """Return a variable's units as they are printed, or nothing."""
    base, _, statistic = name.rpartition("_")
    if lookup(name) is None and statistic in _STATISTICS:
        name = base
    variable = lookup(name)
    if isinstance(variable, Column) and variable.in_hemispheres:
        return "MSH"
    return _POWER.sub(lambda power: power[0].translate(RAISED), variable.units) if variable else ""


def label(name: str, units: str = "") -> str:
    """Return a variable's name in words, with the registry's units or else `units`.

    Examples
    --------
    >>> label("proton_density"), label("height", "m")
    ('proton density (cm⁻³)', 'height (m)')
    """
    units = units_of(name) or units
    return f"{short_name(name)} ({units})" if units else short_name(name)
