"""Each region's area and the flux of each polarity, with their centroids, from one pass."""

from typing import NamedTuple

import numpy as np

from heliocube.sun.kernels import weighted_sums
from heliocube.sun.runs import Runs, ratio


class Weighted(NamedTuple):
    """For each region, the `total` of some weights, and the sums of each angle times them."""

    total: np.ndarray
    latitude: np.ndarray
    longitude: np.ndarray

    def plus(self, other: Weighted) -> Weighted:
        """Return the sums for both weights together."""
        return Weighted(*(own + others for own, others in zip(self, other, strict=True)))

    def centroid(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the weighted latitude and longitude; NaN where there is no weight."""
        return ratio(self.latitude, self.total), ratio(self.longitude, self.total)


def weigh(
    runs: Runs, latitude: np.ndarray, longitude: np.ndarray, area: np.ndarray, field: np.ndarray
) -> tuple[Weighted, Weighted, Weighted]:
    """Weigh the regions' pixels by their area, their positive flux and their negative flux."""
    sums = weighted_sums(runs.starts, runs.sizes, latitude, longitude, area, field)
    return Weighted(*sums[:3]), Weighted(*sums[3:6]), Weighted(*sums[6:])
