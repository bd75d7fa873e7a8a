"""Active regions, from images or from NOAA's summaries, looked up by time and place."""

import numpy as np
import pandas as pd
import xarray as xr

from heliocube.errors import InputError
from heliocube.geometry import CARRINGTON_RATE, angular_distance, earth_ephemeris, rotation_rate
from heliocube.io.srs import Summaries, read_srs

type Regions = xr.Dataset | pd.DataFrame | Summaries
"""A table from ``sun.regions()``, or NOAA's region summaries, read or not."""

KEYS = ("region", "track", "noaa")
# A region lies within this many degrees of a footpoint or a flare that belongs to it. Large groups
# are twice as long, and the open field beside them is rooted in their outskirts.
REGION_REACH = 10.0


def in_days(times: np.ndarray) -> np.ndarray:
    """Return times as days since 1970, with NaN for NaT."""
    return (times - np.datetime64(0, "ns")) / np.timedelta64(1, "D")


def _table(regions: Regions | None) -> xr.Dataset | pd.DataFrame:
    if regions is None:
        return pd.DataFrame(columns=["time", "latitude", "carrington_longitude"])
    return regions if isinstance(regions, xr.Dataset | pd.DataFrame) else read_srs(regions)


def _carrington_longitude(regions: xr.Dataset | pd.DataFrame, time: np.ndarray) -> np.ndarray:
    """Return the listed longitudes, or else those that follow from the place on the disk."""
    longitude = np.full(len(time), np.nan)
    if "carrington_longitude" in regions:
        longitude = np.asarray(regions["carrington_longitude"], float)
    if "longitude" in regions and np.isnan(longitude).any():
        on_disk = np.asarray(regions["longitude"]) + earth_ephemeris(time).carrington_longitude
        longitude = np.where(np.isnan(longitude), on_disk, longitude)
    return longitude


class Sightings:
    """Each region in each frame or report, in order of time.

    Attributes
    ----------
    day, latitude, longitude : numpy.ndarray
        When it was seen, as `in_days` counts, and where, in Carrington degrees.
    keys : dict
        Those of `KEYS` that are known. Each ends with an extra -1, for the row -1.
    """

    def __init__(self, given: Regions | None) -> None:
        regions = _table(given)
        missing = [name for name in ("time", "latitude") if name not in regions]
        if "carrington_longitude" not in regions and "longitude" not in regions:
            missing.append("carrington_longitude")
        if missing:
            raise InputError(f"the regions lack {', '.join(missing)}")
        time = np.asarray(regions["time"], "M8[ns]")
        order = np.argsort(time, kind="stable")
        self.day = in_days(time[order])
        self.latitude = np.asarray(regions["latitude"], float)[order]
        self.longitude = _carrington_longitude(regions, time)[order]
        self._sine = np.sin(np.radians(self.latitude))
        self._cosine = np.cos(np.radians(self.latitude))
        self._drift = rotation_rate(self.latitude, synodic=False) - CARRINGTON_RATE

        keys = {name: np.asarray(regions[name]) for name in KEYS if name in regions}
        keys.setdefault("region", np.arange(len(time)))
        if "noaa" in keys:
            keys.setdefault("track", keys["noaa"])
        self.keys = {
            name: np.append(np.nan_to_num(keys[name][order]).astype(np.int64), -1)
            for name in KEYS
            if name in keys
        }
        reports = in_days(np.array(regions.attrs.get("report_times", []), "M8[ns]"))
        # One frame in the far past spares the search an empty list.
        self._frames = np.unique(np.concatenate([[-1e9], self.day, reports]))

    def longitude_on(self, rows: np.ndarray, day: np.ndarray) -> np.ndarray:
        """Return the Carrington longitude to which these rows have drifted by `day`."""
        return self.longitude[rows] + self._drift[rows] * (day - self.day[rows])

    def nearest(
        self, day: np.ndarray, latitude: np.ndarray, longitude: np.ndarray, tolerance: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the row nearest each place in the frame nearest its day, and the degrees to it.

        They are -1 and NaN if that frame is empty, or more than `tolerance` days away.
        """
        frame = self._frames[((self._frames[1:] + self._frames[:-1]) / 2).searchsorted(day)]
        row, stop = self.day.searchsorted(frame, "left"), self.day.searchsorted(frame, "right")
        best, greatest = np.full(len(day), -1), np.full(len(day), -np.inf)
        sine, cosine = np.sin(np.radians(latitude)), np.cos(np.radians(latitude))
        # All the places step through their frames' rows together. They compare the cosines of
        # the angles, which cost far less than the angles.
        active = np.flatnonzero((np.abs(day - frame) <= tolerance) & (row < stop))
        while len(active):
            at = row[active]
            across = np.cos(np.radians(longitude[active] - self.longitude_on(at, day[active])))
            nearness = sine[active] * self._sine[at] + cosine[active] * self._cosine[at] * across
            closer = nearness > greatest[active]
            best[active[closer]], greatest[active[closer]] = at[closer], nearness[closer]
            row[active] += 1
            active = active[row[active] < stop[active]]
        found, apart = best >= 0, np.full(len(day), np.nan)
        there = self.latitude[best[found]], self.longitude_on(best[found], day[found])
        apart[found] = angular_distance(latitude[found], longitude[found], *there)
        return best, apart

    def numbered(self, noaa: np.ndarray, day: np.ndarray, tolerance: float) -> np.ndarray:
        """Return the row of each NOAA number that is nearest its day, or -1. Days must rise."""
        if "noaa" not in self.keys:
            return np.full(len(day), -1)
        seen = pd.DataFrame({"day": self.day, "noaa": self.keys["noaa"][:-1]})
        seen = seen[(seen["noaa"] > 0) & seen["day"].notna()].reset_index(names="row")
        wanted = pd.DataFrame({"day": day, "noaa": noaa})
        found = pd.merge_asof(
            wanted, seen, on="day", by="noaa", direction="nearest", tolerance=tolerance
        )
        return found["row"].fillna(-1).to_numpy(int)
