"""Sorting wind into coronal-hole, slow and transient families by published signatures alone."""

import numpy as np
import xarray as xr

from heliocube import variables
from heliocube.errors import InputError
from heliocube.learn.kmeans import best_centres
from heliocube.learn.nearest import nearest
from heliocube.wind.derived import needs, quantity
from heliocube.wind.series import Clock, Columns, along_time, lacking

FAMILIES = variables.REGISTRY["family"].meanings
HOLE, SLOW, TRANSIENT = range(3)
# Any one marks a transient: Z09's test, X15's, and the cool protons of Richardson and Cane (1995).
TRANSIENT_ABOVE = {"oxygen_excess": 1, "ejecta_index": 1, "Tratio": 2}
# The first that a sample has decides: X15's test, Z09's, or the classical fast wind.
HOLE_BETWEEN = {"hole_index": (1, np.inf), "O7to6": (0, 0.145), "proton_speed": (500, np.inf)}
DESCRIBED = ("O7to6", "Sp", "proton_speed")
MISSING = -1.0


def signatures(ds: xr.Dataset) -> xr.Dataset:
    """Return `transient` and `hole` as 0 or 1, `month`, and `DESCRIBED` with `MISSING` for NaN."""
    wanted = [*TRANSIENT_ABOVE, *HOLE_BETWEEN, *DESCRIBED]
    able = [name for name in wanted if not lacking(ds, needs([name]))]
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
        described = [np.where(np.isfinite(value[n]), value[n], MISSING) for n in DESCRIBED]
        return [transient, hole, month, *described]

    outputs: dict[str, dict] = {name: {} for name in ("transient", "hole", "month", *DESCRIBED)}
    return along_time(Clock(ds), needs(able), kernel, outputs, dtype=np.float32)


def tally(units: np.ndarray, count: int, signs: xr.Dataset) -> np.ndarray:
    """Return for each node or cluster its `transient` samples, its `hole` samples, and all."""
    columns = (signs["transient"].values, signs["hole"].values, None)
    return np.column_stack([np.bincount(units, column, count) for column in columns])


def majority(tallies: np.ndarray) -> np.ndarray:
    """Return the family of each tally: transient if most samples are, else hole if most are."""
    transient, hole, total = tallies.T
    return np.select([transient > total / 2, hole > total / 2], [TRANSIENT, HOLE], SLOW)


def split(
    weights: np.ndarray, hits: np.ndarray, family: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Divide the nodes into `count` classes by k-means within each family.

    Classes beyond one a family are dealt in a fixed order. Giving each to the family that would
    gain most makes the classes jump from one year of data to the next.
    """
    room = np.bincount(family[hits > 0], minlength=len(FAMILIES))
    shares = np.minimum(room, 1)
    for turn in [HOLE, TRANSIENT, SLOW] * count:
        shares[turn] += shares.sum() < count and shares[turn] < room[turn]
    classes = np.full(len(weights), -1)
    for number in np.flatnonzero(shares):
        own = family == number
        centres, _ = best_centres(weights[own], shares[number], 100, rng, hits[own] + 1e-6)
        classes[own] = shares[:number].sum() + nearest(weights[own], centres)[0]
    return classes


def rank(labels: np.ndarray, signs: xr.Dataset) -> tuple[np.ndarray, str]:
    """Return the classes in use by rising O7+/O6+, or else falling entropy or speed, and which."""
    table = signs[list(DESCRIBED)].to_pandas()
    medians = table.where(table != MISSING).groupby(labels).median()
    for name in DESCRIBED:
        if medians[name].notna().all():
            rising = name == "O7to6"
            order = medians[name].sort_values(ascending=rising, kind="stable").index.to_numpy()
            return order, f"{'rising' if rising else 'falling'} median {name}"
    return medians.index.to_numpy(), "nothing physical"
