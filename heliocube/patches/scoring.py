"""How well a job's clusters agree with NOAA's classes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr

from heliocube.patches.clustering import agreement
from heliocube.patches.groups import coarsen_classes

ENOUGH_REGIONS = 30  # With fewer, an adjusted Rand index is mostly chance.


@dataclass(frozen=True)
class Agreement:
    """Adjusted Rand indices of a job's clusters. Each is None if too few regions have a class.

    Attributes
    ----------
    ari_three_classes : float or None
        Against alpha, beta and complex.
    ari_simple_complex : float or None
    simulated : bool
        Scores on a simulation say nothing of the Sun, so the headline leaves them out.
    """

    ari_three_classes: float | None = None
    ari_simple_complex: float | None = None
    simulated: bool = False

    @classmethod
    def of(cls, table: xr.Dataset, chosen: xr.Dataset, *, simulated: bool) -> Self:
        """Score the ``label`` of the table's `chosen` rows."""
        if "mount_wilson" not in table:
            return cls()
        three, two = coarsen_classes(chosen, 3), coarsen_classes(chosen, 2)
        rows = table.sel(region=three.index.to_numpy())
        if np.unique(rows["track"][rows["label"] >= 0]).size < ENOUGH_REGIONS:
            return cls()
        return cls(agreement(rows["label"], three), agreement(rows["label"], two), simulated)

    def headline(self) -> list[str]:
        """Return the line that ends the job, if there is a score worth giving."""
        if self.ari_three_classes is None or self.simulated:
            return []
        return [
            f"Adjusted Rand index against alpha, beta and complex: {self.ari_three_classes:.2f}"
        ]
