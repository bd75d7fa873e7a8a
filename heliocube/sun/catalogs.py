"""NOAA groups and Debrecen spots: which ones a frame shows, and in which region each lies."""

import re
from collections.abc import Iterator
from typing import Self

import numpy as np
import pandas as pd

from heliocube.errors import InputError
from heliocube.geometry import Frame, Surface, angular_distance, rotate_longitude
from heliocube.io.debrecen import read_debrecen
from heliocube.io.paths import Paths
from heliocube.io.srs import Summaries, read_srs
from heliocube.sun.rvalue import Spots

type Groups = Summaries | pd.DataFrame | None
"""NOAA's region summaries: what `heliocube.read_srs` takes, or the table that it gives."""
type ListedSpots = Paths | pd.DataFrame | None
"""Debrecen's spots: what `heliocube.read_debrecen` takes, or the table that it gives."""

MAX_AGE = np.timedelta64(36, "h")
MATCH_DEGREES = 3.0
CLASSES = ("mount_wilson", "mcintosh")
PLACE = [("time", "M8[ns]"), ("latitude", "f8"), ("longitude", "f8")]
GROUP = np.dtype([*PLACE, ("noaa", "i4"), *((name, "O") for name in CLASSES)])
SPOT = np.dtype([*PLACE, ("group", "O"), ("spot_area", "f8")])
_POSITION = re.compile(r"([NS])([\d.]+)([WE])([\d.]+)")  # N10.25E8.40


class Catalog:
    """A table of positions, looked up by the date of its reports."""

    def __init__(self, table: pd.DataFrame, dtype: np.dtype, name: str) -> None:
        names = dtype.names or ()
        if missing := [column for column in names if column not in table]:
            raise InputError(f"the {name} table lacks {', '.join(missing)}")
        table = table.dropna(subset=list(names[:3])).sort_values("time", kind="stable")
        self.rows = np.zeros(len(table), dtype)
        for column in names:
            blank = "" if dtype[column].kind == "O" else 0
            self.rows[column] = table[column].to_numpy(dtype[column], na_value=blank)
        # A report of a spotless day has no rows, but its reader lists it.
        reports = np.array(table.attrs.get("report_times", []), "M8[ns]")
        self.times = np.union1d(self.rows["time"], reports)
        self.edges = np.append(np.searchsorted(self.rows["time"], self.times), len(self.rows))

    @classmethod
    def of_groups(cls, srs: Groups) -> Self | None:
        """Take NOAA's region summaries."""
        if srs is None:
            return None
        table = srs if isinstance(srs, pd.DataFrame) else read_srs(srs)
        unlabelled = {name: "" for name in CLASSES if name not in table}
        return cls(table.assign(**unlabelled), GROUP, "srs")

    @classmethod
    def of_spots(cls, debrecen: ListedSpots) -> Self | None:
        """Take Debrecen's spots."""
        if debrecen is None:
            return None
        table = debrecen if isinstance(debrecen, pd.DataFrame) else read_debrecen(debrecen)
        return cls(table, SPOT, "debrecen")

    def near(self, times: np.ndarray) -> list[np.ndarray | None]:
        """Return the rows of the report nearest each time, or None if none is within 36 hours."""
        return [None if at < 0 else self._report(at) for at in self._nearest(times)]

    def groups_at(self, times: np.ndarray) -> list[np.ndarray | None]:
        """Return NOAA's groups at each time, or None if no report is within 36 hours.

        The nearest report places them. Their classes are only ever those of the last report before
        that time, whose groups are all kept, or a forecast built on the table would see ahead.
        """
        last = self._if_recent(np.searchsorted(self.times, times, "right") - 1, times)
        pairs = list(zip(self._nearest(times).tolist(), last.tolist(), strict=True))
        groups = {pair: self._merged(*pair) for pair in set(pairs) if pair[0] >= 0}
        return [groups.get(pair) for pair in pairs]

    def _report(self, number: int) -> np.ndarray:
        return self.rows[self.edges[number] : self.edges[number + 1]]

    def _nearest(self, times: np.ndarray) -> np.ndarray:
        halfway = self.times[:-1] + np.diff(self.times) / 2
        return self._if_recent(np.searchsorted(halfway, times), times)

    def _if_recent(self, reports: np.ndarray, times: np.ndarray) -> np.ndarray:
        if not self.times.size:
            return np.full(len(times), -1)
        return np.where(np.abs(self.times[reports] - times) <= MAX_AGE, reports, -1)

    def _merged(self, nearest: int, last: int) -> np.ndarray:
        if nearest == last:
            return self._report(last)
        placed = self._report(nearest).copy()
        earlier = self._report(last) if last >= 0 else placed[:0]
        for name in CLASSES:
            placed[name] = classes_of(placed["noaa"], earlier, name)
        return np.concatenate([placed, earlier[~np.isin(earlier["noaa"], placed["noaa"])]])


def classes_of(numbers: np.ndarray, groups: np.ndarray, name: str) -> np.ndarray:
    """Return one class of the groups with these NOAA numbers; empty for one that is not listed."""
    listed = dict(groups[["noaa", name]].tolist())
    return np.array([listed.get(number, "") for number in numbers.tolist()], object)


def in_view(groups: np.ndarray, frame: Frame) -> np.ndarray:
    """Return the numbers of the groups that lie on the frame's pixels."""
    y, x = frame.to_pixel(groups["latitude"], groups["longitude"])
    height, width = frame.shape
    return groups["noaa"][(y > -0.5) & (y < height - 0.5) & (x > -0.5) & (x < width - 0.5)]


def rotated(rows: np.ndarray, time: np.datetime64) -> np.ndarray:
    """Return catalog rows as they stand at `time`, to the hundredth of a degree."""
    rows = rows.copy()
    seconds = (time - rows["time"]) / np.timedelta64(1, "s")
    rows["longitude"] = rotate_longitude(rows["longitude"], rows["latitude"], seconds).round(2)
    rows["latitude"] = rows["latitude"].round(2)
    return rows


def spot_groups(rows: np.ndarray) -> Iterator[Spots]:
    """Yield each Debrecen group's spots, as disks of their area."""
    for name in np.unique(rows["group"]):
        spots = rows[rows["group"] == name]
        radius = np.degrees(np.sqrt(2e-6 * np.maximum(spots["spot_area"], 0)))
        yield Spots(spots["latitude"], spots["longitude"], radius)


def hosts(groups: np.ndarray, surface: Surface, region: np.ndarray) -> np.ndarray:
    """Return the `region` of the pixel nearest each group, or -1 if none is within 3 degrees."""
    found = np.full(len(groups), -1)
    for i, (latitude, longitude) in enumerate(groups[["latitude", "longitude"]].tolist()):
        near = np.flatnonzero(np.abs(surface.latitude - latitude) <= MATCH_DEGREES)
        away = angular_distance(
            latitude, longitude, surface.latitude[near], surface.longitude[near]
        )
        if near.size and away.min() <= MATCH_DEGREES:
            found[i] = region[near[away.argmin()]]
    return found


def nearest_group(groups: np.ndarray, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    """Return the index of the group nearest each position."""
    places = groups["latitude"][:, None], groups["longitude"][:, None]
    return angular_distance(*places, latitude, longitude).argmin(axis=0)


def describe_split(groups: np.ndarray) -> str:
    """Spell the positions of the groups that share a region, so that a row can redo the split."""
    places = []
    for latitude, longitude in groups[["latitude", "longitude"]].tolist():
        north, west = "S" if latitude < 0 else "N", "E" if longitude < 0 else "W"
        places.append(f"{north}{abs(latitude):.2f}{west}{abs(longitude):.2f}")
    return " ".join(places)


def parse_splits(texts: np.ndarray, time: np.datetime64) -> np.ndarray:
    """Return the groups that one frame's `describe_split` texts name."""
    places = _POSITION.findall(" ".join(dict.fromkeys(map(str, texts))))
    sign = {"N": 1, "W": 1, "S": -1, "E": -1}
    rows = [(time, sign[a] * float(b), sign[c] * float(d), 0, "", "") for a, b, c, d in places]
    return np.array(rows, GROUP)
