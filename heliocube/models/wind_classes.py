"""From the units of a clusterer to the classes of the wind."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from heliocube.learn.kmeans import best_centres
from heliocube.learn.nearest import nearest
from heliocube.wind.families import (
    COMPRESSED,
    COMPRESSED_ABOVE,
    DESCRIBED,
    FAMILIES,
    HOLE,
    SLOW,
    TRANSIENT,
)

# How far past the training data's extremes a sample may lie, and still be classified.
DISTANCE_MARGIN = 1.25
PRESSURE_MARGIN = 2.0


@dataclass(frozen=True)
class Experience:
    """The extremes of what a model has seen.

    Attributes
    ----------
    distance : float
        The greatest distance from a sample's scaled features to those of its unit.
    pressure : float
        The greatest pressure, in pPa; 0 if none was measured.
    """

    distance: float
    pressure: float

    def widened(self, distance: float, pressure: float) -> Experience:
        """Return the experience after samples with these extremes too."""
        return Experience(max(self.distance, distance), max(self.pressure, pressure))

    def exceeded(self, distance: np.ndarray, pressure: np.ndarray) -> np.ndarray:
        """Tell which samples are far from all that was seen."""
        far = distance > DISTANCE_MARGIN * self.distance
        if self.pressure:
            far |= pressure > PRESSURE_MARGIN * self.pressure
        return far


@dataclass(frozen=True)
class Grouping:
    """The class of each unit, and the family of each class.

    A class of the `compressed` family has no unit: smoothed features blur a shock, so it takes
    samples by their own pressure.
    """

    classes: np.ndarray
    families: np.ndarray

    @property
    def names(self) -> list[str]:
        """Each class's number and family, such as ``0_coronal_hole``."""
        return [f"{number}_{FAMILIES[family]}" for number, family in enumerate(self.families)]

    def labels(self, units: np.ndarray, pressure: np.ndarray) -> np.ndarray:
        """Return each sample's class; -1 for one with neither a unit nor a high pressure."""
        labels = np.append(self.classes, -1).astype(np.int16)[units]
        for compressed in np.flatnonzero(self.families == COMPRESSED):
            not_ejecta = self.family_of(labels) != TRANSIENT
            labels[not_ejecta & (pressure > COMPRESSED_ABOVE)] = compressed
        return labels

    def family_of(self, labels: np.ndarray) -> np.ndarray:
        """Return the family of each label, and -1 for -1."""
        return np.append(self.families, -1).astype(np.int8)[labels]

    def without_idle(self, units: np.ndarray, centres: np.ndarray) -> Grouping:
        """Drop the classes that won none of `units`. Their units join the nearest other's class."""
        kept = np.unique(self.classes[units])
        used = np.isin(self.classes, kept)
        classes = self.classes.copy()
        classes[~used] = self.classes[used][nearest(centres[~used], centres[used])[0]]
        return Grouping(np.searchsorted(kept, classes), self.families[kept])

    def with_compressed(self) -> Grouping:
        """Add the class of compressed wind."""
        return Grouping(self.classes, np.append(self.families, COMPRESSED))

    def ranked(self, labels: np.ndarray, signs: xr.Dataset) -> tuple[Grouping, str]:
        """Order the classes by the physics of their samples, and say by what."""
        order, ordered_by = _rank(labels, len(self.families), signs)
        classes = np.argsort(order)[self.classes].astype(np.int16)
        return Grouping(classes, self.families[order]), ordered_by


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


def _rank(labels: np.ndarray, count: int, signs: xr.Dataset) -> tuple[np.ndarray, str]:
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
