"""The registry of names, units and descriptions behind checks, attributes and the reference."""

from collections.abc import Sequence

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
from heliocube.variables.variable import Variable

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

UNCLASSIFIED = -1

TABLES: dict[str, tuple[Variable, ...]] = {
    "Solar wind, measured": wind_measured.VARIABLES,
    "Solar wind, derived": wind_derived.VARIABLES,
    "Solar wind, fitted classes": wind_classes.VARIABLES,
    "Solar wind, sources": sources.VARIABLES,
    "Images": frames.VARIABLES,
    "Masks and regions": sun.VARIABLES,
    "Patches": patches.VARIABLES,
}
REGISTRY = {variable.name: variable for table in TABLES.values() for variable in table}


def lookup(name: str) -> Variable | None:
    """Return the entry for `name`, or None if it is not one of ours."""
    return REGISTRY.get(name)


def flag_attrs(meanings: Sequence[str]) -> Attributes:
    """Return the CF attributes of a class whose values 0, 1, ... have these meanings.

    Examples
    --------
    >>> flag_attrs(["quiet", "spot"])
    {'flag_values': [-1, 0, 1], 'flag_meanings': 'unclassified quiet spot'}
    """
    return {
        "flag_values": list(range(UNCLASSIFIED, len(meanings))),
        "flag_meanings": " ".join(["unclassified", *meanings]),
    }


def attrs(name: str) -> Attributes:
    """Return the attributes of the registered variable `name`."""
    variable = REGISTRY[name]
    units = {"units": variable.units} if variable.units else {}
    flags = flag_attrs(variable.meanings) if variable.meanings else {}
    return {"long_name": variable.description, **units, **flags}


def meanings(labels: xr.DataArray) -> dict[int, str]:
    """Return the meaning of each value of a labelling. One with no flags is only numbered."""
    if "flag_meanings" not in labels.attrs:
        return {int(value): str(value) for value in np.unique(labels)}
    return dict(zip(map(int, labels.flag_values), labels.flag_meanings.split(), strict=True))
