"""A region's place, extent and flux, as SMART defines them. It works on plain arrays."""

import numpy as np

from heliocube.geometry import Frame
from heliocube.sun import bipoles
from heliocube.sun.centroids import weigh
from heliocube.sun.runs import Runs, ratio
from heliocube.sun.table import Columns
from heliocube.variables.sun import SMART_CLASSES

MX = 1e16  # in a gauss over a square megametre
MAX_CORRECTION = 15.6
BIG = 1e21  # Mx


def to_vertical(frame: Frame, mu: np.ndarray) -> np.ndarray:
    """Return the factor from the recorded field to a vertical one."""
    if frame.field_component == "radial":
        return np.ones_like(mu)
    return 1 / np.fmax(mu, 1 / MAX_CORRECTION)


def measure(
    runs: Runs,
    latitude: np.ndarray,
    longitude: np.ndarray,
    area: np.ndarray,
    field: np.ndarray,
    time: np.datetime64 | np.ndarray,
) -> Columns:
    """Return each region's centroids, bounding box, fluxes, extreme fields and bipole.

    Parameters
    ----------
    runs : Runs
        The regions among the pixels. None is empty.
    latitude, longitude : numpy.ndarray
        Of each pixel, in degrees. The longitude does not wrap within a region.
    area : numpy.ndarray
        Of each pixel, in square megametres.
    field : numpy.ndarray
        The vertical field in gauss, and 0 under the noise floor.
    time : numpy.datetime64 or numpy.ndarray
        Of the frame, or of each region.
    """
    extent, positive, negative = weigh(runs, latitude, longitude, area, field)
    unsigned = positive.plus(negative)
    columns = {
        "unsigned_flux": unsigned.total * MX,
        "positive_flux": positive.total * MX,
        "negative_flux": negative.total * MX,
        "flux_imbalance": ratio(np.abs(positive.total - negative.total), unsigned.total, 0),
        "b_min": runs.min(field),
        "b_max": runs.max(field),
    }
    for name, angle in ("latitude", latitude), ("longitude", longitude):
        columns[f"area_{name}"] = middle = getattr(extent, name) / extent.total
        columns[name] = ratio(getattr(unsigned, name), unsigned.total, middle)
        columns[f"{name}_min"], columns[f"{name}_max"] = runs.min(angle), runs.max(angle)
    return columns | bipoles.measure(positive, negative, time)


def moments(runs: Runs, field: np.ndarray) -> Columns:
    """Return the mean, standard deviation and kurtosis of each region's field."""
    mean = runs.sum(field) / runs.sizes
    squares = (field - runs.spread(mean)) ** 2
    variance = runs.sum(squares) / runs.sizes
    kurtosis = ratio(runs.sum(squares**2) / runs.sizes, variance**2) - 3
    return {"b_mean": mean, "b_std": np.sqrt(variance), "b_kurtosis": kurtosis}


def smart_class(imbalance: float, unsigned_flux: float, emergence_rate: float) -> int:
    """Return the code of a region's letters among `SMART_CLASSES`."""
    letters = "U" if imbalance >= bipoles.UNIPOLAR else "M"
    letters += "B" if unsigned_flux >= BIG else "S"
    if np.isfinite(emergence_rate):
        letters += "E" if emergence_rate > 0 else "D"
    return SMART_CLASSES.index(letters)
