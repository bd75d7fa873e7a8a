"""The four empirical schemes, as their authors define them.

Table 1 of Amaya et al. (2020) prints them with logarithms that do not belong, and kelvin for eV.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import xarray as xr

from heliocube import variables
from heliocube.errors import choose
from heliocube.wind.derived import needs, quantity
from heliocube.wind.place import PLACE, with_source
from heliocube.wind.scaling import to_1au
from heliocube.wind.series import Columns, lacking, pointwise, require

type SchemeName = Literal["Z09", "X15", "vS15", "B20"]
CH, SR, TR = "coronal_hole", "sector_reversal", "transient"


def _zhao(oxygen: np.ndarray, excess: np.ndarray) -> dict[str, np.ndarray]:
    return {TR: excess > 1, CH: oxygen < 0.145}


def _xu(ejecta: np.ndarray, hole: np.ndarray, reversal: np.ndarray) -> dict[str, np.ndarray]:
    return {TR: ejecta > 1, CH: hole > 1, SR: reversal > 1}


def _von_steiger(oxygen: np.ndarray, carbon: np.ndarray) -> dict[str, np.ndarray]:
    return {CH: oxygen * carbon <= 0.01}


def _bloch(oxygen: np.ndarray, kelvin: np.ndarray, density: np.ndarray) -> dict[str, np.ndarray]:
    # Their entropy is T / sqrt(n) in kelvin, not Sp.
    return {CH: np.log10(kelvin / np.sqrt(density)) > 1.25 * np.log10(oxygen) + 6.75}


@dataclass(frozen=True)
class Scheme:
    """A scheme: the first test that holds gives the class; if none does, it is class 1."""

    inputs: tuple[str, ...]
    tests: Callable[..., dict[str, np.ndarray]]

    def labels(self, table: Columns, meanings: tuple[str, ...]) -> np.ndarray:
        """Return the class of each row, or -1 where an input is missing."""
        values = [quantity(name, table) for name in self.inputs]
        tests = self.tests(*values)
        valid = np.all([(value > 0) & (value < np.inf) for value in values], axis=0)
        codes = [variables.UNCLASSIFIED, *map(meanings.index, tests)]
        return np.select([~valid, *tests.values()], codes, 1)


SCHEMES: dict[SchemeName, Scheme] = {
    "Z09": Scheme(("O7to6", "oxygen_excess"), _zhao),
    "X15": Scheme(("ejecta_index", "hole_index", "reversal_index"), _xu),
    "vS15": Scheme(("O7to6", "C6to5"), _von_steiger),
    "B20": Scheme(("O7to6", "proton_temp", "proton_density"), _bloch),
}


def available(ds: xr.Dataset) -> list[SchemeName]:
    """Return the schemes that a Dataset has the inputs for."""
    return [name for name, rule in SCHEMES.items() if not lacking(ds, needs(rule.inputs))]


def scheme(ds: xr.Dataset, name: SchemeName) -> xr.DataArray:
    """Classify the wind, as it would be at 1 AU, by an empirical scheme.

    Parameters
    ----------
    ds : xarray.Dataset
        A wind cube. If it is lazy, so is the result.
    name : {"Z09", "X15", "vS15", "B20"}
        Zhao et al. (2009), Xu and Borovsky (2015), von Steiger and Zurbuchen (2015), or Bloch et
        al. (2020). X15 is the one that needs no composition.

    Returns
    -------
    xarray.DataArray
        Small integers, with `flag_values` and `flag_meanings`; -1 where an input is missing.

    Examples
    --------
    >>> import heliocube as hc
    >>> hc.simulate.wind(days=5).wind.scheme("Z09").attrs["flag_meanings"]
    'unclassified coronal_hole non_coronal_hole transient'
    """
    rule = SCHEMES[choose("scheme", name, SCHEMES)]
    names, meanings = needs(rule.inputs), variables.REGISTRY[name].meanings
    require(ds, names, name)
    outputs = {str(name): variables.attrs(name)}
    scaled = to_1au(ds[[*names, *(part for part in PLACE if part in ds)]])
    found = pointwise(scaled, names, lambda table: [rule.labels(table, meanings)], outputs, np.int8)
    return with_source(found[name], ds)
