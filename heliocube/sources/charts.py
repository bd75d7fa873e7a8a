"""Synoptic maps as the solver needs them: whole, with no gaps, and no finer than a degree."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from heliocube.errors import InputError
from heliocube.io.paths import Paths
from heliocube.io.synoptic import as_maps, read_synoptic

# GONG's grid. The solver's time grows as the fourth power of the resolution.
FINEST = (180, 360)
MAX_UNSEEN = 0.25


@dataclass(frozen=True)
class Chart:
    """The radial field of the whole photosphere.

    Attributes
    ----------
    field : numpy.ndarray
        Over (latitude, longitude), with rows even in sine latitude from the south.
    origin : float
        The Carrington longitude of the first column's eastern edge.
    observed : numpy.ndarray
        Whether each column of the original map was mostly seen.
    """

    field: np.ndarray
    origin: float
    observed: np.ndarray

    def covers(self, longitude: np.ndarray) -> np.ndarray:
        """Tell which Carrington longitudes the map really saw."""
        columns = len(self.observed)
        place = np.nan_to_num(longitude - self.origin) / 360 * columns
        return self.observed[np.floor(place).astype(int) % columns]


def whole_maps(maps: xr.Dataset | Paths) -> xr.DataArray:
    """Return the maps' `Br`, refusing a grid that does not cover the Sun as the solver's does."""
    cube = as_maps(maps) if isinstance(maps, xr.Dataset) else read_synoptic(maps)
    field = cube["Br"].assign_attrs(credit=cube.attrs.get("credit", ""))
    for axis in ("latitude", "longitude"):
        if not field.indexes[axis].is_monotonic_increasing:
            field = field.sortby(axis)
    rows, columns = field.shape[1:]
    # A map taken at every other pixel is off by less than half a cell.
    sine = np.sin(np.radians(field["latitude"].to_numpy()))
    even_rows = np.allclose((sine + 1) / 2 * rows, np.arange(rows) + 0.5, rtol=0, atol=0.5)
    even_columns = np.allclose(np.diff(field["longitude"]) * columns, 360, rtol=1e-3)
    if min(rows, columns) < 4 or not (even_rows and even_columns):
        raise InputError(
            "a potential field needs maps of the whole Sun, even in longitude and sine latitude"
        )
    return field


def chart_of(field: np.ndarray, first_longitude: float) -> Chart | None:
    """Fill a map's gaps with the mean of their latitude. None if too much of it is missing.

    A pole that was tilted away takes the mean of the nearest row that was seen.
    """
    seen = np.isfinite(field)
    if 1 - seen.mean() > MAX_UNSEEN:
        return None
    rows, columns = field.shape
    known = np.flatnonzero(seen.any(axis=1))
    means = np.interp(np.arange(rows), known, field[known].mean(axis=1, where=seen[known]))
    filled = np.where(seen, field, means[:, None])
    shape = min(rows, FINEST[0]), min(columns, FINEST[1])
    if shape != field.shape:
        import cv2

        filled = cv2.resize(filled, shape[::-1], interpolation=cv2.INTER_AREA)
    return Chart(filled, first_longitude - 180 / columns, seen.mean(axis=0) > 0.5)
