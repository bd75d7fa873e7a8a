"""The region table as the report shows it: one row for each track."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from heliocube.plot.sun import complexity, reliable
from heliocube.variables.sun import KINDS

# The most that the linked views hold: tracks, rows of their histories, and flares.
TRACK_LIMIT, HISTORY_LIMIT, FLARE_LIMIT = 5000, 60_000, 20_000
# A flare of the same number this far from a track is of its next or its last passage, or a typo.
FLARE_REACH = pd.Timedelta("14D")
# Projection inflates the flux towards the limb, so a peak is sought near the disk's centre.
WELL_INSIDE = np.cos(np.radians(45))
_AT_PEAK = ("time", "latitude", "longitude", "carrington_longitude", "spot_area", "unsigned_flux")
_BLANKS = {"noaa": -1, "kind": -1, "label": -1, "mount_wilson": "", "mount_wilson_estimate": ""}
_MEASURED = ("spot_area", "unsigned_flux", "log_r", "complex_probability")


type Described = pd.Series | dict[Hashable, str | float | pd.Timestamp]
"""A row of `track_table`."""


@dataclass(frozen=True)
class Tracks:
    """A job's tracks.

    Attributes
    ----------
    table, rows, flares : pandas.DataFrame
        From `track_table`, `rows_of` and `flares_of`.
    r_name : str
        The column of the region table that stands as ``log_r``.
    """

    table: pd.DataFrame
    rows: pd.DataFrame
    flares: pd.DataFrame
    r_name: str

    @classmethod
    def of(cls, regions: xr.Dataset, flares: pd.DataFrame | None) -> Self:
        """Gather them from a region table and a flare list."""
        rows = rows_of(regions)
        own = flares_of(rows, flares)
        return cls(track_table(rows, own), rows, own, r_column(regions))

    def stride(self) -> int:
        """Return n, where the histories hold every n-th row of each track."""
        held = self.rows["track"].isin(self.table.index[:TRACK_LIMIT]).sum()
        return max(1, -(-int(held) // HISTORY_LIMIT))


def r_column(table: xr.Dataset) -> str:
    """Return the name of the table's R-value. Synoptic maps give only a coarse one."""
    return "log_r_coarse" if "rotation" in table and "log_r_coarse" in table else "log_r"


def rows_of(table: xr.Dataset) -> pd.DataFrame:
    """Return the table's rows in order of time, with blanks for the columns that it lacks.

    What an unreliable row measured is blank too. A map's ``log_r_coarse`` stands as ``log_r``.
    """
    if r_column(table) != "log_r":
        table = table.assign(log_r=table[r_column(table)])
    blanks = _BLANKS | dict.fromkeys((*_AT_PEAK, *_MEASURED, "mu"), np.nan)
    columns = {name: table[name].to_numpy() if name in table else blanks[name] for name in blanks}
    rows = pd.DataFrame(columns, table.indexes["region"])
    rows["track"], rows["reliable"] = table["track"].to_numpy(), reliable(table)
    rows["frame"] = table["rotation" if "rotation" in table else "time"].to_numpy()
    rows.loc[~rows["reliable"], list(_MEASURED)] = np.nan
    return rows.sort_values("time", kind="stable")


def by_size(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the reliable rows: those well inside the disk first, by their spots and then flux."""
    usable = rows[rows["reliable"]]
    sizes = usable["unsigned_flux"].fillna(0), usable["spot_area"].fillna(0)
    order = np.lexsort((*sizes, usable["mu"] >= WELL_INSIDE))
    return usable.iloc[order[::-1]]


def flares_of(rows: pd.DataFrame, flares: pd.DataFrame | None) -> pd.DataFrame:
    """Return the ``start``, ``peak_flux`` and ``goes_class`` of each ``track``'s flares."""
    names = ["noaa", "start", "peak_flux", "goes_class"]
    if flares is None:
        kinds = {"noaa": int, "start": "M8[ns]", "peak_flux": float, "goes_class": str}
        flares = pd.DataFrame(columns=names).astype(kinds)
    spans = rows[rows["noaa"] > 0].groupby(["track", "noaa"])["time"].agg(["min", "max"])
    joined = spans.reset_index().merge(flares[names].dropna(), on="noaa")
    during = joined["start"].between(joined["min"] - FLARE_REACH, joined["max"] + FLARE_REACH)
    return joined.loc[during, ["track", *names[1:]]].sort_values(["track", "start"])


def _most_complex(rows: pd.DataFrame, name: str) -> pd.Series:
    classes = rows[["track", name]].drop_duplicates()
    classes = classes[classes[name].notna() & (classes[name] != "")]
    order = sorted(set(classes[name]), key=complexity)
    ranked = classes.iloc[classes[name].map(order.index).to_numpy().argsort()]
    return ranked.groupby("track")[name].last()


def track_table(rows: pd.DataFrame, flares: pd.DataFrame) -> pd.DataFrame:
    """Describe each track: spot groups first, and the largest first.

    The place and sizes are those of its ``peak``, the key of its first row `by_size`, or -1 if it
    has none. Its log R, classes and flare are the greatest of its whole passage.
    """
    by_track = rows.groupby("track")
    tracks = by_track["time"].agg(first="min", last="max", frames="size")
    peaks = by_size(rows).drop_duplicates("track").rename_axis("peak").reset_index()
    tracks = tracks.join(peaks.set_index("track")[["peak", *_AT_PEAK]].astype({"peak": "Int64"}))
    tracks["peak"] = tracks["peak"].fillna(-1).astype(np.int64)
    numbers = rows.loc[rows["noaa"] > 0, ["track", "noaa"]].drop_duplicates()
    tracks["first_noaa"] = numbers.groupby("track")["noaa"].first()
    tracks["noaa"] = numbers.astype({"noaa": str}).groupby("track")["noaa"].agg(", ".join)
    tracks["is_plage"] = by_track["kind"].max() == KINDS.index("plage")
    tracks["kind"] = by_track["kind"].max().map(dict(enumerate(KINDS)).get)
    tracks["kind"] = tracks["kind"].replace("spot_group", "spot group")
    tracks["log_r"] = by_track["log_r"].max()
    tracks["mount_wilson"] = _most_complex(rows, "mount_wilson")
    tracks["mount_wilson_estimate"] = _most_complex(rows, "mount_wilson_estimate")
    clustered = rows[rows["label"] >= 0].rename_axis("clustered").reset_index()
    nearest = clustered.sort_values("longitude", key=np.abs).drop_duplicates("track")
    tracks = tracks.join(nearest.set_index("track")[["clustered", "label"]].astype("Int64"))
    largest = flares.sort_values("peak_flux").groupby("track")
    tracks["flares"] = largest.size()
    tracks = tracks.join(largest[["goes_class", "peak_flux"]].last())
    # Spot areas rank the tracks only if most have one, or a lone pair of images would lead.
    groups = tracks[~tracks["is_plage"] & (tracks["peak"] >= 0)]
    size = "spot_area" if 2 * groups["spot_area"].count() > len(groups) else "unsigned_flux"
    keys = list(dict.fromkeys([size, "unsigned_flux"]))
    return tracks.sort_values(keys, ascending=False).sort_values("is_plage", kind="stable")


def name_of(track: int, described: Described) -> str:
    """Return what a track is called."""
    return f"Track {track}" if pd.isna(described["noaa"]) else f"NOAA {described['noaa']}"


def about(track: int, described: Described) -> str:
    """Describe a row of `track_table` in a sentence."""
    days = dict.fromkeys(f"{described[end]:%Y-%m-%d}" for end in ("first", "last"))
    parts = [f"{name_of(track, described)}, seen {' to '.join(days)}"]
    if described["peak"] == -1:
        parts.append("never reliably measured")
    if pd.notna(described["mount_wilson"]):
        parts.append(f"most complex class {described['mount_wilson']}")
    if pd.notna(described["goes_class"]):
        parts.append(f"largest flare {described['goes_class']}")
    return "; ".join(parts) + "."
