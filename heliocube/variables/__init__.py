"""The registry of names, units and descriptions behind checks, attributes and the reference."""

import numpy as np
import xarray as xr

from heliocube.aliases import Attributes
from heliocube.variables import (
    frames,
    patches,
    sources,
    sun,
    wind_classes,
    wind_derived,
    wind_measured,
)
from heliocube.variables.variable import UNCLASSIFIED, Variable, flag_attrs

__all__ = [
    "REGISTRY",
    "TABLES",
    "UNCLASSIFIED",
    "Variable",
    "attrs",
    "flag_attrs",
    "lookup",
    "meanings",
]

TABLES: dict[str, tuple[Variable, ...]] = {
    "Solar wind, measured": wind_measured.VARIABLES,
    "Solar wind, derived": wind_derived.VARIABLES,
    "Solar wind, fitted classes": wind_classes.VARIABLES,
    "Solar wind, sources": sources.VARIABLES,
    "Images": frames.VARIABLES,
    "Masks and regions": sun.VARIABLES,
    "Patches": patches.VARIABLES,
}
# Images and the wind both have an observer, in other units. The earlier table has the name here.
REGISTRY = {variable.name: variable for table in reversed(TABLES.values()) for variable in table}


def lookup(name: str) -> Variable | None:
    """Return the entry for `name`, or None if it is not one of ours."""
    return REGISTRY.get(name)


def attrs(name: str) -> Attributes:
    """Return the attributes of the registered variable `name`."""
    return REGISTRY[name].attrs()


def meanings(labels: xr.DataArray) -> dict[int, str]:
    """Return the meaning of each value of a labelling. One with no flags is only numbered."""
    if "flag_meanings" not in labels.attrs:
        return {int(value): str(value) for value in np.unique(labels)}
    return dict(zip(map(int, labels.flag_values), labels.flag_meanings.split(), strict=True))
