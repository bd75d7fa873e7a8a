"""Finding the region that an ICME left, from the flares in its launch window."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from heliocube.errors import InputError
from heliocube.geometry import AU, CARRINGTON_RATE, angular_distance, earth_ephemeris
from heliocube.io.events import read_events
from heliocube.io.events.place import at_earth, place_at
from heliocube.io.paths import Paths
from heliocube.missions import near_earth
from heliocube.sources.sightings import REGION_REACH, Regions, Sightings, in_days
from heliocube.wind.place import PLACE, require_place

# The launch window, as shares of the time that the journey would take at `v_max`.
WINDOW = (0.4, 1.4)
# A flare farther than this from the point below the spacecraft is no candidate, in degrees.
HORIZON = 90.0
# The usual angle of a flare from the centre of Earth's disk, for one whose place is not known.
USUAL_ANGLE = 50.0
# The days for which a region's place is carried on from a report.
MAX_AGE = 7.0


@dataclass(frozen=True)
class Ranking:
    """How much speaks for a flare. ``training/flare_sources.py`` fits these numbers.

    Attributes
    ----------
    transit, transit_by_sheath, transit_spread : float
        The logarithm of the transit time, as a share of that at `v_max`: its middle, its slope
        with log(1 + the sheath's hours), and its scatter.
    flux, duration, mistiming, angle : float
        The weights of the columns of `evidence`.
    none : float
        The score that stands for a source with no listed flare.
    """

    transit: float
    transit_by_sheath: float
    transit_spread: float
    flux: float
    duration: float
    mistiming: float
    angle: float
    none: float

    def evidence(self, pairs: pd.DataFrame) -> np.ndarray:
        """Return four columns for pairs of an event and a flare."""
        expected = self.transit + self.transit_by_sheath * np.log1p(pairs["sheath_hours"])
        early = (np.log(pairs["transit_share"]) - expected) / self.transit_spread
        return np.column_stack(
            [
                np.log10(pairs["peak_flux"] / 1e-5),
                np.log10(pairs["flare_minutes"].clip(3, 300) / 30),
                np.log1p(early**2 / 4),  # The tails of Student's t: ICMEs overtake each other.
                (pairs["angle"] / 40) ** 2,
            ]
        )

    def weight(self, pairs: pd.DataFrame) -> np.ndarray:
        """Return the odds of each flare against a source with no flare."""
        slopes = [self.flux, self.duration, self.mistiming, self.angle]
        return np.exp(self.evidence(pairs) @ slopes - self.none)


RANKING = Ranking(
    transit=-0.074,
    transit_by_sheath=-0.068,
    transit_spread=0.161,
    flux=2.424,
    duration=3.766,
    mistiming=-4.369,
    angle=-1.24,
    none=-1.161,
)


def _times(column: pd.Series) -> np.ndarray:
    return pd.to_datetime(column, utc=True).dt.tz_localize(None).to_numpy("M8[ns]")


def _observers(events: pd.DataFrame, start: np.ndarray, cube: xr.Dataset | None) -> np.ndarray:
    """Return the three parts of `PLACE` at each event's start."""
    if cube is not None and not near_earth(cube):
        require_place(cube, PLACE, "finding sources")
        return place_at(cube, start)
    earth = earth_ephemeris(start)
    home = np.array([earth.distance / AU, earth.latitude, earth.carrington_longitude])
    away = np.zeros(len(events), bool)
    if "spacecraft" in events:
        away = ~events["spacecraft"].fillna("").map(at_earth).to_numpy(bool)
    if away.any() and not set(PLACE) <= set(events):
        raise InputError(
            f"finding sources needs the place of {events['spacecraft'][away].iloc[0]}: give its "
            f"wind cube as `observer`, or the columns {', '.join(PLACE)}"
        )
    listed = events.reindex(columns=PLACE).to_numpy(float).T
    return np.where(np.isfinite(listed).all(axis=0) | away, listed, home)


def arrivals(events: pd.DataFrame, observer: xr.Dataset | None) -> pd.DataFrame:
    """Return when and where each ICME arrived, and the days of its journey at `v_max`."""
    if missing := [name for name in ("start", "v_max") if name not in events]:
        raise InputError(
            f"the events lack {' and '.join(missing)}; take them from wind.events() or from "
            "Richardson and Cane's list"
        )
    if "kind" in events:
        events = events[events["kind"] == "icme"]
    start = _times(events["start"])
    front = np.fmin(_times(events.get("disturbance", events["start"])), start)
    distance, latitude, longitude = _observers(events, start, observer)
    speed = pd.to_numeric(events["v_max"], errors="coerce").to_numpy(float, na_value=np.nan)
    return pd.DataFrame(
        {
            "event": events.index,
            "front": in_days(front),
            "start": in_days(start),
            "journey": distance * AU / np.where(speed > 0, 1e3 * speed, np.nan) / 86400,
            "latitude": latitude,
            "longitude": longitude,
        }
    )


def placed_flares(flares: pd.DataFrame, seen: Sightings) -> pd.DataFrame:
    """Return the flares that belong to a region, in order of time, with their Carrington place.

    A flare with no position takes its region's, and one with no number its neighbour's.
    """
    if missing := [name for name in ("start", "peak_flux") if name not in flares]:
        raise InputError(f"the flares lack {' and '.join(missing)}; give a GOES flare list")
    flares = flares[(flares["peak_flux"] > 0) & flares["start"].notna()].sort_values("start")
    start = _times(flares["start"])
    day = in_days(start)
    noaa, latitude, west = flares.reindex(columns=["noaa", "latitude", "longitude"]).T.to_numpy(
        float, na_value=np.nan
    )
    noaa = np.nan_to_num(noaa).clip(min=0).astype(np.int64)
    longitude = west + earth_ephemeris(start).carrington_longitude

    own = seen.numbered(noaa, day, MAX_AGE)
    placed = np.isfinite(latitude + longitude)
    unplaced = ~placed & (own >= 0)
    latitude = latitude.copy()
    latitude[unplaced] = seen.latitude[own[unplaced]]
    longitude[unplaced] = seen.longitude_on(own[unplaced], day[unplaced])

    nearest, apart = seen.nearest(day, latitude, longitude, tolerance=1.0)
    beside = np.where(apart <= REGION_REACH, nearest, -1)
    if "noaa" in seen.keys:
        own = np.where(noaa > 0, own, beside)
        noaa = np.where(noaa > 0, noaa, seen.keys["noaa"][own].clip(min=0))
    else:
        own = beside
    table = pd.DataFrame(
        {
            "noaa": noaa,
            "track": seen.keys["track"][own] if "track" in seen.keys else -1,
            "day": day,
            "flare_start": start,
            "flare_minutes": (in_days(_times(flares.get("end", flares["start"]))) - day) * 1440,
            "goes_class": flares["goes_class"].to_numpy() if "goes_class" in flares else "",
            "peak_flux": flares["peak_flux"].to_numpy(float),
            "latitude": latitude,
            "carrington_longitude": longitude % 360,
        }
    )
    table["flare_minutes"] = table["flare_minutes"].fillna(0)
    return table[(table["noaa"] > 0) | (table["track"] >= 0)].reset_index(drop=True)


def in_windows(arrived: pd.DataFrame, flares: pd.DataFrame) -> pd.DataFrame:
    """Pair each event, by its row in `arrived`, with each flare that faced it in its window."""
    first = flares["day"].searchsorted(arrived["front"] - WINDOW[1] * arrived["journey"])
    last = flares["day"].searchsorted(arrived["front"] - WINDOW[0] * arrived["journey"])
    rows = np.repeat(np.arange(len(arrived)), last - first)
    chosen = np.concatenate([np.empty(0, int), *map(np.arange, first, last, strict=True)])
    event = arrived.iloc[rows].reset_index(drop=True)
    pairs = flares.iloc[chosen].reset_index(drop=True)

    # The ICME flies straight, so it left towards where the spacecraft would later be.
    below = event["longitude"] + CARRINGTON_RATE * (event["start"] - pairs["day"])
    target = event["latitude"], below
    angle = angular_distance(pairs["latitude"], pairs["carrington_longitude"], *target)
    earth = earth_ephemeris(pairs["flare_start"].to_numpy())
    from_earth = angular_distance(earth.latitude, earth.carrington_longitude, *target)
    pairs = pairs.assign(
        row=rows,
        angle=np.where(np.isnan(angle), np.hypot(from_earth, USUAL_ANGLE), angle),
        transit_hours=(event["front"] - pairs["day"]) * 24,
        transit_share=(event["front"] - pairs["day"]) / event["journey"],
        sheath_hours=((event["start"] - event["front"]) * 24).clip(0, 24),
    )
    return pairs[pairs["angle"] <= HORIZON]


def ranked(pairs: pd.DataFrame, ranking: Ranking) -> pd.DataFrame:
    """Return a row for each event and region: its best flare, with the weight of them all."""
    pairs = pairs.assign(weight=ranking.weight(pairs))
    # A region is known by its number, or else by its track.
    region = pairs["noaa"].where(pairs["noaa"] > 0, -1 - pairs["track"]).rename("region")
    by_region = pairs["weight"].groupby([pairs["row"], region])
    pairs["probability"] = by_region.transform("sum") / (
        1 + pairs.groupby("row")["weight"].transform("sum")
    )
    best = pairs.loc[by_region.idxmax()]
    best = best.sort_values(["row", "probability"], ascending=[True, False], kind="stable")
    return best.assign(rank=best.groupby("row").cumcount() + 1)


def _without_candidate(arrived: pd.DataFrame, flare_starts: pd.Series) -> pd.DataFrame:
    """Return a row for each of these events that says why it has no candidate."""
    days = np.sort(in_days(_times(flare_starts.dropna())))
    launch = arrived["front"] - arrived["journey"]
    year_before, year_after = days.searchsorted(launch - 180), days.searchsorted(launch + 180)
    reasons = {
        "the spacecraft's place is unknown": arrived[["latitude", "longitude"]].isna().any(axis=1),
        "its speed or distance is unknown": launch.isna(),
        "the flare list does not cover its launch window": year_before == year_after,
    }
    remark = np.select(
        list(reasons.values()), list(reasons), "no region facing it flared in its launch window"
    )
    blank = {"rank": 1, "noaa": 0, "track": -1, "goes_class": ""}
    return pd.DataFrame({"row": arrived.index, "remark": remark}).assign(**blank)


def find_sources(
    events: pd.DataFrame | Paths,
    regions: Regions | None,
    flares: pd.DataFrame | Paths,
    *,
    observer: xr.Dataset | None = None,
) -> pd.DataFrame:
    """Rank the regions that each ICME may have left.

    A candidate is a region that flared in the event's launch window, facing the spacecraft. Strong
    and long flares count most, near the usual transit time and near the point below the spacecraft.
    An eruption with no listed flare, as of a quiet filament or behind the limb, cannot be found.

    Parameters
    ----------
    events : pandas.DataFrame or paths
        From ``wind.events()`` or `heliocube.read_events`. Only `disturbance`, `start` and `v_max`
        are used, and the spacecraft's place. Rows of other kinds than ``icme`` are passed over.
    regions : xarray.Dataset, pandas.DataFrame, paths or None
        A table from ``mdi.sun.regions()``, or NOAA's region summaries, read or as files. They place
        the flares that are listed with no position, and name those with no number.
    flares : pandas.DataFrame or paths
        A GOES flare list.
    observer : xarray.Dataset, optional
        The wind cube of a spacecraft away from Earth, if the events do not hold its place.

    Returns
    -------
    pandas.DataFrame
        A row for each event and candidate: ``event`` (its index in `events`), ``rank`` (from 1),
        ``noaa``, ``track`` (-1 if the regions lack it) and ``probability``. The region's likeliest
        flare gives ``flare_start``, ``goes_class``, ``latitude``, ``carrington_longitude``,
        ``angle`` (degrees from the point below the spacecraft) and ``transit_hours``. An event with
        no candidate has one row, with ``noaa`` 0 and the cause in ``remark``.
    """
    if not isinstance(events, pd.DataFrame):
        events = read_events(events)
    if not isinstance(flares, pd.DataFrame):
        flares = read_events(flares)
    arrived = arrivals(events, observer)
    pairs = in_windows(arrived, placed_flares(flares, Sightings(regions)))
    found = ranked(pairs, RANKING).assign(remark="")
    unexplained = _without_candidate(arrived.drop(found["row"]), flares["start"])
    table = pd.concat([found, unexplained]).sort_values(["row", "rank"], ignore_index=True)
    table["event"] = arrived["event"].to_numpy()[table["row"]]
    table = table.round({"latitude": 1, "carrington_longitude": 1, "angle": 1, "transit_hours": 2})
    return table[
        [
            *("event", "rank", "noaa", "track", "probability", "flare_start", "goes_class"),
            *("latitude", "carrington_longitude", "angle", "transit_hours", "remark"),
        ]
    ]
