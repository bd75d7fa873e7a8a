"""The published signatures by which wind is sorted into physical families."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from heliocube import variables
from heliocube.aliases import Attributes
from heliocube.errors import InputError
from heliocube.wind.derived import BOLTZMANN, MU0, needs, quantity
from heliocube.wind.place import with_source
from heliocube.wind.scaling import to_1au
from heliocube.wind.series import Clock, Columns, along_time, lacking
from heliocube.wind.windows import Window

FAMILIES = variables.REGISTRY["family"].meanings
HOLE, SLOW, TRANSIENT, COMPRESSED = range(4)
# Any one marks a transient: Z09's test, X15's, and the cool protons of Richardson and Cane (1995).
TRANSIENT_ABOVE = {"oxygen_excess": 1, "ejecta_index": 1, "Tratio": 2}
# The first that a sample has decides: X15's test, Z09's, or the classical fast wind.
HOLE_BETWEEN = {"hole_index": (1, np.inf), "O7to6": (0, 0.145), "proton_speed": (500, np.inf)}
# In pPa at 1 AU: what a field of 13 nT has alone.
COMPRESSED_ABOVE = 70.0
PRESSURE_WINDOW = "1h"
RULE_SIGNATURES = ("oxygen_excess", "Tratio")
RULE_WINDOW = "13h"
DESCRIBED = ("O7to6", "Sp", "proton_speed", "Bmag")


def _derivable(ds: xr.Dataset, names: Sequence[str]) -> list[str]:
    return [name for name in names if not lacking(ds, needs([name]))]


def signatures(ds: xr.Dataset) -> xr.Dataset:
    """Return each sample's `transient` and `hole` as 0 or 1, its `month`, and the `DESCRIBED`."""
    wanted = [*TRANSIENT_ABOVE, *HOLE_BETWEEN, *DESCRIBED]
    able = _derivable(ds, wanted)
    if not set(able) & set(HOLE_BETWEEN):
        raise InputError(
            "classes are named by their physics, which needs proton_speed or O7to6; "
            "for classes without names, use ds.som.fit"
        )

    def kernel(times: np.ndarray, table: Columns) -> list[np.ndarray]:
        gap = np.full(len(times), np.nan)
        value = {name: quantity(name, table) if name in able else gap for name in set(wanted)}
        transient = np.any([value[name] > low for name, low in TRANSIENT_ABOVE.items()], axis=0)
        hole = np.select(
            [np.isfinite(value[name]) for name in HOLE_BETWEEN],
            [
                (low < value[name]) & (value[name] < high)
                for name, (low, high) in HOLE_BETWEEN.items()
            ],
        )
        month = times.view("M8[ns]").astype("M8[M]").astype(int)
        return [transient, hole, month, *(value[name] for name in DESCRIBED)]

    outputs: dict[str, Attributes] = {n: {} for n in ("transient", "hole", "month", *DESCRIBED)}
    return along_time(Clock(to_1au(ds)), needs(able), kernel, outputs, dtype=np.float32)


def pressure_of(ds: xr.Dataset) -> xr.DataArray | None:
    """Return the pressure of the field and the protons at 1 AU, in pPa; None without `Bmag`.

    It is a centred hour's mean. Where the protons were not measured, it is the field's alone.
    """
    if lacking(ds, ["Bmag"]):
        return None
    protons = ["proton_density", "proton_temp"]
    if lacking(ds, protons):
        protons = []
    clock = Clock(to_1au(ds))
    window = Window.of(clock, PRESSURE_WINDOW, True, 1)

    def kernel(times: np.ndarray, table: Columns) -> list[np.ndarray]:
        pascals = (1e-9 * table["Bmag"]) ** 2 / (2 * MU0)
        if protons:
            thermal = 1e6 * table["proton_density"] * BOLTZMANN * table["proton_temp"]
            pascals += np.where(np.isfinite(thermal), thermal, 0)
        mean = window.mean(1e12 * pascals, window.bounds(times))
        return [np.where(np.isfinite(pascals), mean, np.nan)]

    outputs: dict[str, Attributes] = {"pressure": {"units": "pPa"}}
    names = ["Bmag", *protons]
    found = along_time(clock, names, kernel, outputs, reach=window.before, dtype=np.float32)
    return found["pressure"]


def icme_rule(ds: xr.Dataset) -> xr.DataArray:
    """Flag ICMEs by the simplest rule that does the job, to set a model's skill beside.

    A sample is `transient` if most of the 13 hours around it pass the test of Zhao et al. (2009),
    or have protons at under half the expected temperature (Richardson and Cane 1995).

    Parameters
    ----------
    ds : xarray.Dataset
        A wind cube with `proton_speed`, and `proton_temp` or `O7to6`. If it is lazy, so is the
        result.

    Returns
    -------
    xarray.DataArray
        Flags named `rule`, for `heliocube.skill`; -1 where neither test can be made.

    Examples
    --------
    >>> import heliocube as hc
    >>> icme_rule(hc.simulate.wind(days=5)).attrs["flag_meanings"]
    'unclassified ambient transient'
    """
    able = _derivable(ds, RULE_SIGNATURES)
    if not able:
        raise InputError("the rule for ICMEs needs proton_speed, with proton_temp or O7to6")
    clock = Clock(to_1au(ds))
    window = Window.of(clock, RULE_WINDOW, True, 1)

    def kernel(times: np.ndarray, table: Columns) -> list[np.ndarray]:
        excess = np.array([quantity(name, table) / TRANSIENT_ABOVE[name] for name in able])
        measured = np.isfinite(excess).any(axis=0)
        votes = np.where(measured, (excess > 1).any(axis=0), np.nan)
        # The margin keeps a tie from turning on rounding, and so on the chunks.
        most = window.mean(votes, window.bounds(times)) > 0.5 + 1e-9
        return [np.where(measured, most, variables.UNCLASSIFIED)]

    outputs = {"rule": variables.attrs("rule")}
    found = along_time(clock, needs(able), kernel, outputs, reach=window.before, dtype=np.int8)
    return with_source(found["rule"], ds)
