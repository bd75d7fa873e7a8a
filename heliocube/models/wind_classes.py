"""From the units of a clusterer to the classes of the wind."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from heliocube.learn.nearest import nearest
from heliocube.wind.families import COMPRESSED, COMPRESSED_ABOVE, FAMILIES, TRANSIENT, rank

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

    def widened(self, distance: float, pressure: float) -> "Experience":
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

    def without_idle(self, units: np.ndarray, centres: np.ndarray) -> "Grouping":
        """Drop the classes that won none of `units`. Their units join the nearest other's class."""
        kept = np.unique(self.classes[units])
        used = np.isin(self.classes, kept)
        classes = self.classes.copy()
        classes[~used] = self.classes[used][nearest(centres[~used], centres[used])[0]]
        return Grouping(np.searchsorted(kept, classes), self.families[kept])

    def with_compressed(self) -> "Grouping":
        """Add the class of compressed wind."""
        return Grouping(self.classes, np.append(self.families, COMPRESSED))

    def ranked(self, labels: np.ndarray, signs: xr.Dataset) -> tuple["Grouping", str]:
        """Order the classes by the physics of their samples, and say by what."""
        order, ordered_by = rank(labels, len(self.families), signs)
        classes = np.argsort(order)[self.classes].astype(np.int16)
        return Grouping(classes, self.families[order]), ordered_by
