"""An event list with named columns: a user's own, ICMECAT, or a list of streams or shocks."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from heliocube.errors import InputError
from heliocube.geometry import earth_ephemeris
from heliocube.io import catalog, delimited, headers, text, time_fields
from heliocube.io.dates import Dates, looks_like_date
from heliocube.io.events.faults import read_times
from heliocube.io.events.goes import peak_flux
from heliocube.io.events.listing import EARTH, Kind, Listing
from heliocube.io.events.richardson_cane import annotated

_TIMES = {
    # Where a list has both, the magnetic obstacle ("mo") is the ejecta.
    "start": (
        *("mostarttime", "start", "starttime", "begin", "begintime", "icmestart"),
        *("icmestarttime", "tstart", "eventstarttime", "onset", "startdate"),
    ),
    "end": (
        *("moendtime", "end", "endtime", "stop", "stoptime", "icmeend", "icmeendtime"),
        *("tend", "eventendtime", "enddate"),
    ),
    "peak": ("peak", "peaktime", "eventpeaktime"),
    "disturbance": ("disturbance", "icmestarttime", "datetime"),
    "interface": ("interface",),
    "launch_time": ("launchtime",),
}
_OTHERS = {
    "start_day": ("startdate",),
    "end_day": ("enddate",),
    "kind": ("kind",),
    "spacecraft": ("spacecraft", "scinsitu", "sc", "observatory", "mission"),
}
_STREAM_WORDS = ("hss", "sir", "cir")
# ICMECAT's place of the spacecraft: AU, and Stonyhurst degrees.
_PLACE = ("mo_sc_heliodistance", "mo_sc_lat_heeq", "mo_sc_long_heeq")

# The end of "Start (UT)" or "start_utc".
_ZONE = re.compile(r"(?i)[\s_(\[]+utc?[)\]]?$")
# hss_list.csv, SIRs2008.txt or fast-streams.csv, but not upstream.csv.
_STREAM_NAME = re.compile(r"(?i)(?<!up)(?<!down)stream(?!er)|(?<![a-z])(hss|sir|cir)s?(?![a-z])")
# my_icmes.csv, mo_start_time or V_ICME
_ICME_NAME = re.compile(r"(?i)cme|ejecta|cloud|^mo_|^disturbance$")


def _find(names: list[str]) -> dict[str, int]:
    found = catalog.find_columns([_ZONE.sub("", name) for name in names], _TIMES | _OTHERS)
    if "start" in found and found.get("disturbance") == found["start"]:
        del found["disturbance"]
    return found


def _score(names: list[str]) -> int:
    found = _find(names)
    return 10 + len(found) if "start" in found else len(time_fields.time_columns(names))


def _locate(path: Path, head: list[str]) -> delimited.Table:
    if table := headers.find_table(path, head, _score):
        return table
    for number, line in enumerate(head[:30]):
        delimiter = headers.delimiter_of(line)
        cells = headers.split(line, delimiter)
        dated = list(map(looks_like_date, cells))
        if dated[:2] == [True, True] and not any(dated[2:]):
            unnamed = [""] * (len(cells) - 2)
            return delimited.Table(path, ["start", "end", *unnamed], delimiter, number)
        if len(cells) == 1 and _score(cells):
            return delimited.Table(path, cells, "\t", number + 1)
    raise InputError("it is not a known event list, and no header names a start or a time")


def _stamps(rows: text.Rows, found: dict[str, int], name: str) -> pa.ChunkedArray:
    """Return a time column, joined to its date if that stands apart."""
    cells, day = rows[found[name]], found.get(f"{name}_day", found[name])
    return cells if day == found[name] else pc.binary_join_element_wise(rows[day], cells, " ")


def _refuse_series(time: np.ndarray) -> None:
    """Refuse a time series, which would otherwise pass for a list of shocks."""
    steps = np.diff(np.sort(time)).astype(float)
    if len(steps) >= 20 and np.isclose(steps, np.median(steps), rtol=0.03).mean() > 0.5:
        raise InputError("its times are evenly spaced: it is a time series, not a list of events")


def _own_columns(
    rows: text.Rows, names: list[str], taken: Collection[int]
) -> dict[str, np.ndarray | pd.Series]:
    """Read the list's other columns as numbers, or else as text, named in lower case."""
    columns: dict[str, np.ndarray | pd.Series] = {}
    for place, name in enumerate(names):
        if not name or place in taken or time_fields.is_time_field(name):
            continue
        ours = "_".join(name.lower().split())
        try:
            columns[ours] = rows.numbers(place)
        except text.CellError:
            if ours == "v_transit":
                columns[ours] = annotated(rows[place])
            else:
                columns[ours] = pd.Series(rows.strings(place), dtype=str)
    return columns


def _guess(path: Path, names: list[str], has_end: bool) -> tuple[Kind, list[str]]:
    """Return the kind that a list's columns or its name suggest, and a note if nothing does."""
    keys = list(map(text.key, names))
    if "goesclass" in keys:
        return "flare", []
    if not has_end:
        return "shock", []
    if any(map(_ICME_NAME.search, [path.name, *names])):
        return "icme", []
    if _STREAM_NAME.search(path.name) or "interface" in keys:
        return "stream", []
    return "icme", ["it does not say what its events are, so they are taken as ICMEs"]


def _kind(word: str) -> str:
    return "stream" if word.lower() in _STREAM_WORDS else word.lower()


def _observer(events: pd.DataFrame) -> dict[str, pd.Series]:
    """Give ICMECAT's place of the spacecraft as a wind cube has it."""
    distance, latitude, longitude = (pd.to_numeric(events[n], errors="coerce") for n in _PLACE)
    earth = earth_ephemeris(events["start"].to_numpy())
    return {
        "observer_distance": distance,
        "observer_latitude": latitude,
        "observer_longitude": (longitude + earth.carrington_longitude) % 360,
    }


def _completed(events: pd.DataFrame) -> pd.DataFrame:
    """Add what follows from the columns of a known list."""
    if "goes_class" in events and "peak_flux" not in events:
        events["peak_flux"] = peak_flux(events["goes_class"].astype(str))
    if "noaa" in events and events["noaa"].dtype.kind == "f":
        events["noaa"] = catalog.unwrap(events["noaa"].where(events["noaa"] > 0), events["start"])
    # These are Richardson and Cane's own headings.
    if {"v_icme", "v_transit"} <= set(events) and "spacecraft" not in events:
        events.insert(3, "spacecraft", EARTH)
    if set(_PLACE) <= set(events):
        events = events.assign(**_observer(events))
    return events


def read(path: Path, head: list[str], dates: Dates) -> Listing:
    """Read the table."""
    table = _locate(path, head)
    found, rows = _find(table.names), table.read()
    with rows.located():
        if "start" in found:
            timed = [name for name in _TIMES if name in found]
            stamps, typos = read_times([_stamps(rows, found, name) for name in timed], dates)
            when = dict(zip(timed, stamps, strict=True))
        else:
            when, typos = {"start": dates.of_rows(rows, time_fields.time_columns(table.names))}, {}
            _refuse_series(when["start"])

    kind, notes = _guess(path, table.names, has_end="end" in when)
    columns: dict[str, ArrayLike] = {
        "start": when["start"],
        "end": when.get("end", when["start"]),
        "kind": kind,
    }
    if "kind" in found:
        columns["kind"] = [_kind(word or kind) for word in rows.strings(found["kind"])]
        notes = []
    if "spacecraft" in found:
        columns["spacecraft"] = [name or "" for name in rows.strings(found["spacecraft"])]
    columns |= when
    for name, values in _own_columns(rows, table.names, found.values()).items():
        columns.setdefault(name, values)
    guessed = "kind" not in found and kind != "flare"
    return Listing(_completed(pd.DataFrame(columns)), typos, guessed, notes)
