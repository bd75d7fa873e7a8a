"""Reading event lists of any format into one table."""

from pathlib import Path
from typing import get_args

import pandas as pd

from heliocube.errors import InputError, choose
from heliocube.io import catalog, files, workbooks
from heliocube.io.dates import Dates
from heliocube.io.events import goes, richardson_cane, table
from heliocube.io.events.faults import sound_rows
from heliocube.io.events.listing import Kind, Listing
from heliocube.io.events.place import seen_by, with_our_names
from heliocube.io.paths import Paths, expand
from heliocube.notes import Remarks, first_few


def _text(path: Path, day_first: bool | None, remarks: Remarks) -> Listing:
    head, dates = files.read_head(path), Dates(day_first)
    if goes.matches(head):
        return Listing(goes.read(path, remarks))
    return richardson_cane.read(path, head, dates) or table.read(path, head, dates)


def _workbook(path: Path, day_first: bool | None, remarks: Remarks) -> Listing:
    """Read the first sheet that holds a list."""
    listing, faults = workbooks.read_first(path, lambda sheet: _text(sheet, day_first, remarks))
    for fault in faults:
        remarks.note(f"{path.name}: passed over {fault}")
    return listing


def _of_kind(events: pd.DataFrame, kind: Kind) -> pd.DataFrame:
    chosen = events[events["kind"] == kind]
    if chosen.empty:
        held = first_few(events["kind"].unique().tolist())
        raise InputError(f"its events are of the kind {held}, not {kind}")
    return chosen


def _read(
    path: Path, spacecraft: str | None, kind: Kind | None, day_first: bool | None, remarks: Remarks
) -> pd.DataFrame:
    read = _workbook if path.suffix.lower() == ".xlsx" else _text
    listing = read(path, day_first, remarks)
    events, faults = sound_rows(listing.events, listing.typos)
    events, notes = with_our_names(events), listing.notes
    if kind and listing.guessed:
        events, notes = events.assign(kind=kind), []
    elif kind:
        events = _of_kind(events, kind)
    if spacecraft:
        events = seen_by(events, spacecraft)
    for fault in faults:
        remarks.skip(path.name, fault)
    for note in notes:
        remarks.note(f"{path.name}: {note}")
    return events


def read_events(
    path: Paths,
    spacecraft: str | None = None,
    kind: Kind | None = None,
    *,
    day_first: bool | None = None,
) -> pd.DataFrame:
    """Read a list of ICMEs, streams, shocks or flares.

    Parameters
    ----------
    path : path or list of paths
        Richardson and Cane's ICME table (the web page, or a copy of its cells), ICMECAT, a list of
        shocks or streams, a GOES ``goes-xrs-report`` file, or a table with ``start`` and ``end``
        columns. Several lists are joined. A bad file or row among good ones is skipped with a
        warning.
    spacecraft : str, optional
        Keep this spacecraft's events. If it is near Earth and the list has none of its own, keep
        those of the others near Earth. A list that names no spacecraft is taken to be this one's.
    kind : {"icme", "stream", "shock", "flare"}, optional
        Keep this kind. A list that does not say what it holds is taken to be of this kind.
    day_first : bool, optional
        How to read 01/02/2003, if the file's other dates do not settle it.

    Returns
    -------
    pandas.DataFrame
        In order of time: ``start``, ``end``, ``kind``, ``spacecraft`` if any list names one, and
        the list's own columns in lower case. An ICME's ``start`` is the ejecta's, and its
        ``disturbance`` comes earlier. A shock ends as it starts. Flares have ``peak``,
        ``goes_class``, ``peak_flux`` (W/m2), ``noaa`` (0 if none), ``latitude`` and ``longitude``.
        ``attrs["skipped"]`` lists what was left out, and ``attrs["notes"]`` what was assumed.
    """
    if kind is not None:
        choose("kind", kind, get_args(Kind.__value__))
    remarks = Remarks()
    frames = catalog.read_each(
        [(file.name, file) for file in expand(path, remarks)],
        lambda file: _read(file, spacecraft, kind, day_first, remarks),
        remarks,
    )
    events = catalog.finished(frames, ["start"], remarks)
    if "spacecraft" in events:
        events["spacecraft"] = events["spacecraft"].fillna("")
    return events
