"""NOAA groups and Debrecen spots: which ones a frame shows, and in which region each lies."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from heliocube.errors import InputError
from heliocube.geometry import Surface, angular_distance, rotate_longitude
from heliocube.sun.rvalue import Spots

MAX_AGE = np.timedelta64(36, "h")
MATCH_DEGREES = 3.0
PLACE = [("time", "M8[ns]"), ("latitude", "f8"), ("longitude", "f8")]
GROUP = np.dtype([*PLACE, ("noaa", "i4"), ("mount_wilson", "O"), ("mcintosh", "O")])
SPOT = np.dtype([*PLACE, ("group", "O"), ("spot_area", "f8")])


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
    def of_groups(cls, srs: Any) -> "Catalog | None":
        """Take region summaries: None, paths, or the table that `read_srs` gives."""
        if srs is None:
            return None
        if not isinstance(srs, pd.DataFrame):
            from heliocube.io.srs import read_srs

            srs = read_srs(srs)
        unlabelled = {name: "" for name in ("mount_wilson", "mcintosh") if name not in srs}
        return cls(srs.assign(**unlabelled), GROUP, "srs")

    @classmethod
    def of_spots(cls, debrecen: Any) -> "Catalog | None":
        """Take Debrecen spots: None, paths, or the table that `read_debrecen` gives."""
        if debrecen is None:
            return None
        if not isinstance(debrecen, pd.DataFrame):
            from heliocube.io.debrecen import read_debrecen

            debrecen = read_debrecen(debrecen)
        return cls(debrecen, SPOT, "debrecen")

    def near(self, times: np.ndarray) -> list[np.ndarray | None]:
        """Return the rows of the report nearest each time, or None if none is within 36 hours."""
        if not self.times.size:
            return [None] * len(times)
        nearest = np.searchsorted(self.times[:-1] + np.diff(self.times) / 2, times)
        recent = np.abs(self.times[nearest] - times) <= MAX_AGE
        reports = {i: self.rows[self.edges[i] : self.edges[i + 1]] for i in np.unique(nearest)}
        return [reports[i] if ok else None for i, ok in zip(nearest, recent, strict=True)]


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
    return " ".join(
        f"{'NS'[latitude < 0]}{abs(latitude):.2f}{'WE'[longitude < 0]}{abs(longitude):.2f}"
        for latitude, longitude in groups[["latitude", "longitude"]].tolist()
    )


def parse_splits(texts: np.ndarray, time: np.datetime64) -> np.ndarray:
    """Return the groups that one frame's `describe_split` texts name."""
    places = re.findall(r"([NS])([\d.]+)([WE])([\d.]+)", " ".join(dict.fromkeys(map(str, texts))))
    sign = {"N": 1, "W": 1, "S": -1, "E": -1}
    rows = [(time, sign[a] * float(b), sign[c] * float(d), 0, "", "") for a, b, c, d in places]
    return np.array(rows, GROUP)
