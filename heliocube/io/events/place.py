"""Which of a list's events were seen where."""

from functools import partial

import pandas as pd
import xarray as xr

from heliocube import missions
from heliocube.errors import InputError
from heliocube.io import text
from heliocube.io.events.listing import EARTH
from heliocube.notes import counted, first_few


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


def events_at(events: pd.DataFrame, cube: xr.Dataset | xr.DataArray) -> pd.DataFrame:
    """Keep the events of a cube's own place.

    Parameters
    ----------
    events : pandas.DataFrame
        As `heliocube.read_events` gives. Rows that name no spacecraft are kept.
    cube : xarray.Dataset or xarray.DataArray
        Its ``attrs["source"]`` names the spacecraft. All those near Earth share a place, and a cube
        that gives neither a name nor a place is taken to be there.

    Returns
    -------
    pandas.DataFrame
        The rows keep their index. ``attrs["notes"]`` tells how many were left out.
    """
    if "spacecraft" not in events:
        return events
    source = str(cube.attrs.get("source", ""))
    is_here = at_earth if missions.near_earth(cube) else partial(_same, source)
    listed = events["spacecraft"].fillna("")
    elsewhere = sorted(name for name in listed.unique() if name and not is_here(name))
    kept = events[~listed.isin(elsewhere)]
    if elsewhere:
        left_out = counted(len(events) - len(kept), "listed event")
        note = f"left out {left_out} seen elsewhere: {first_few(elsewhere)}"
        if not missions.near_earth(cube) and at_earth(source):
            note += "; name the wind's spacecraft (--spacecraft) to keep its own"
        kept.attrs["notes"] = [*events.attrs.get("notes", []), note]
    return kept
