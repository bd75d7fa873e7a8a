"""Which of a list's events were seen where."""

import pandas as pd
import xarray as xr

from heliocube.errors import InputError
from heliocube.io import text
from heliocube.io.events.listing import EARTH
from heliocube.notes import counted, first_few

_NEAR_EARTH = ("", "unknown", "earth", "ace", "wind", "omni", "dscovr", "swpc")


def _our_name(name: str) -> str:
    return name


def at_earth(name: str) -> bool:
    """Tell whether a spacecraft is near Earth. One with no name is taken to be."""
    return text.key(name) in _NEAR_EARTH or text.key(name).startswith("cluster")


def _same(one: str, other: str) -> bool:
    return text.key(_our_name(one)) == text.key(_our_name(other))


def _share_a_place(one: str, other: str) -> bool:
    return _same(one, other) or (at_earth(one) and at_earth(other))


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
    chosen = chosen or [name for name in names if _share_a_place(name, spacecraft)]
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
        that names none is taken to be there.

    Returns
    -------
    pandas.DataFrame
        The rows keep their index. ``attrs["notes"]`` tells how many were left out.
    """
    if "spacecraft" not in events:
        return events
    source = str(cube.attrs.get("source", ""))
    listed = events["spacecraft"].fillna("")
    elsewhere = sorted(
        name for name in listed.unique() if name and not _share_a_place(name, source)
    )
    kept = events[~listed.isin(elsewhere)]
    if elsewhere:
        places = [name if name != EARTH else "near Earth" for name in elsewhere]
        left_out = counted(len(events) - len(kept), "listed event")
        note = f"left out {left_out} seen elsewhere: {first_few(places)}"
        kept.attrs["notes"] = [*events.attrs.get("notes", []), note]
    return kept
