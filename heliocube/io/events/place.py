"""Which of a list's events were seen where."""

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from heliocube import missions
from heliocube.errors import InputError
from heliocube.geometry import angular_distance
from heliocube.io import text
from heliocube.io.events.listing import EARTH
from heliocube.notes import counted, first_few
from heliocube.variables.wind_measured import PLACE_NAMES


def _our_name(name: str) -> str:
    craft = missions.find_spacecraft(name)
    return craft.name if craft and name != EARTH else name


def at_earth(name: str) -> bool:
    """Tell whether a listed spacecraft is near Earth. One with no name is taken to be."""
    # Shock lists name Cluster 1 to 4, which orbit Earth, and whose own files we do not read.
    return not name or missions.is_near_earth(name) or text.key(name).startswith("cluster")


def _same(one: str, other: str) -> bool:
    return text.key(_our_name(one)) == text.key(_our_name(other))


def with_our_names(events: pd.DataFrame) -> pd.DataFrame:
    """Spell each spacecraft as a wind cube's ``source`` does."""
    if "spacecraft" not in events:
        return events
    ours = {name: _our_name(name) for name in events["spacecraft"].unique()}
    return events.assign(spacecraft=events["spacecraft"].map(ours))


def seen_by(events: pd.DataFrame, spacecraft: str) -> pd.DataFrame:
    """Keep a spacecraft's events, or else those of its place. Unnamed events become its own."""
    listed = events.get("spacecraft", pd.Series("", events.index))
    listed = listed.replace("", _our_name(spacecraft))
    names = sorted(listed.unique())
    chosen = [name for name in names if _same(name, spacecraft)]
    if not chosen and at_earth(spacecraft):
        chosen = list(filter(at_earth, names))
    if not chosen:
        raise InputError(f"it has no events at {spacecraft}, only at {first_few(names, 12)}")
    return events.assign(spacecraft=listed)[listed.isin(chosen)]


def place_at(cube: xr.Dataset | xr.DataArray, times: np.ndarray) -> np.ndarray:
    """Return a cube's distance, latitude and longitude at these times; NaN where it has none."""
    place = np.full((len(PLACE_NAMES), len(times)), np.nan)
    if "time" not in cube.indexes or not cube.indexes["time"].is_unique:
        return place
    rows = cube.indexes["time"].get_indexer(times, "nearest", tolerance=pd.Timedelta("3h"))
    held = cube.variables if isinstance(cube, xr.Dataset) else cube.coords
    for values, name in zip(place, PLACE_NAMES, strict=True):
        if name in held:
            values[rows >= 0] = cube[name].broadcast_like(cube["time"])[rows[rows >= 0]]
    return place


def _on_track(events: pd.DataFrame, cube: xr.Dataset | xr.DataArray) -> str | None:
    """Return the listed spacecraft that was where a cube was at most of its events, if any."""
    if not set(PLACE_NAMES) <= set(events):
        return None
    listed = events[list(PLACE_NAMES)].to_numpy(float).T
    ours = place_at(cube, events["start"].to_numpy())
    apart = angular_distance(*listed[1:], *ours[1:])
    together = pd.Series((apart < 5) & np.isclose(listed[0], ours[0], rtol=0.05))
    known = np.isfinite(apart)
    shares = together[known].groupby(events["spacecraft"].to_numpy()[known]).mean()
    return str(shares.idxmax()) if shares.max() > 0.5 else None


def events_at(events: pd.DataFrame, cube: xr.Dataset | xr.DataArray) -> pd.DataFrame:
    """Keep the events of a cube's own place.

    Parameters
    ----------
    events : pandas.DataFrame
        As `heliocube.read_events` gives. Rows that name no spacecraft are kept.
    cube : xarray.Dataset or xarray.DataArray
        Its ``attrs["source"]`` names the spacecraft. All those near Earth share a place, and a cube
        that gives neither a name nor a place is taken to be there. One with only a place gets the
        events of the spacecraft that the list puts there, as ICMECAT does.

    Returns
    -------
    pandas.DataFrame
        The rows keep their index. ``attrs["notes"]`` tells how many were left out.
    """
    if "spacecraft" not in events:
        return events
    source = str(cube.attrs.get("source", ""))
    is_named = source not in ("", missions.UNKNOWN.name)
    is_earths = at_earth(source) if is_named else missions.near_earth(cube)
    nameless = not is_named and not is_earths
    notes = list(events.attrs.get("notes", []))
    if nameless and (found := _on_track(events, cube)):
        source = found
        notes.append(f"the wind names no spacecraft, but was measured where {found} was")
    elif nameless:
        notes.append("the wind names no spacecraft; give one (--spacecraft) to use its own events")
    is_here = at_earth if is_earths else partial(_same, source)
    listed = events["spacecraft"].fillna("")
    elsewhere = sorted(name for name in listed.unique() if name and not is_here(name))
    kept = events[~listed.isin(elsewhere)]
    if elsewhere:
        left_out = counted(len(events) - len(kept), "listed event")
        kept.attrs["notes"] = [
            *notes,
            f"left out {left_out} seen elsewhere: {first_few(elsewhere)}",
        ]
    return kept
