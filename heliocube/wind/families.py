"""Sorting wind into physical families by published signatures alone."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from heliocube import variables
from heliocube.aliases import Attributes
from heliocube.errors import InputError
from heliocube.learn.kmeans import best_centres
from heliocube.learn.nearest import nearest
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


def tally(units: np.ndarray, count: int, signs: xr.Dataset) -> np.ndarray:
    """Return for each node or cluster its `transient` samples, its `hole` samples, and all."""
    columns = (signs["transient"].values, signs["hole"].values, None)
    return np.column_stack([np.bincount(units, column, count) for column in columns])


def majority(tallies: np.ndarray) -> np.ndarray:
    """Return the family of each tally: transient if most samples are, else hole if most are."""
    transient, hole, total = tallies.T
    return np.select([transient > total / 2, hole > total / 2], [TRANSIENT, HOLE], SLOW)


def split(
    traits: np.ndarray, hits: np.ndarray, family: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Give each family of nodes a class, and make up `count` by k-means on `traits` within each.

    Classes beyond one a family are dealt in a fixed order. Giving each to the family that would
    gain most makes the classes jump from one year of data to the next. The nodes of a family that
    won no sample get -1.
    """
    room = np.bincount(family[hits > 0], minlength=len(FAMILIES))
    shares = np.minimum(room, 1)
    for turn in [HOLE, SLOW, TRANSIENT] * count:
        if shares.sum() < count and shares[turn] < room[turn]:
            shares[turn] += 1
    classes = np.full(len(traits), -1)
    for number in np.flatnonzero(shares):
        own = family == number
        classes[own] = shares[:number].sum()
        if shares[number] > 1:
            centres, _ = best_centres(traits[own], shares[number], 100, rng, hits[own] + 1e-6)
            classes[own] += nearest(traits[own], centres)[0]
    return classes


def rank(labels: np.ndarray, count: int, signs: xr.Dataset) -> tuple[np.ndarray, str]:
    """Order `count` classes by rising O7+/O6+, or else falling entropy or speed, and say which.

    A class with no sample comes last.
    """
    medians = signs[list(DESCRIBED)].to_dataframe().groupby(labels).median()
    for name, rising in (("O7to6", True), ("Sp", False), ("proton_speed", False)):
        if medians[name].notna().all():
            ordered = medians[name].reindex(range(count))
            order = ordered.sort_values(ascending=rising, kind="stable").index.to_numpy()
            return order, f"{'rising' if rising else 'falling'} median {name}"
    return np.arange(count), "nothing physical"
