"""Lists of ICMEs, shocks and flares."""

from pathlib import Path

import pandas as pd

from heliocube.errors import InputError
from heliocube.io import catalog, files
from heliocube.io.events import goes, richardson_cane, table
from heliocube.io.paths import Paths, expand
from heliocube.io.times import Dates
from heliocube.notes import Remarks

__all__ = ["read_events"]


def _read(path: Path, dates: Dates, remarks: Remarks) -> pd.DataFrame:
    head = files.read_head(path)
    if goes.matches(head):
        return goes.read(path, remarks)
    events = richardson_cane.read(path, head, dates)
    events = table.read(path, head, dates) if events is None else events
    for _, event in events[~(events["start"] <= events["end"])].head(1).iterrows():
        start, end = event["start"], event["end"]
        fault = "lacks a time" if pd.isna(start) or pd.isna(end) else "ends before it starts"
        raise InputError(f"the event from {start} to {end} {fault}")
    return events


def read_events(path: Paths, *, day_first: bool | None = None) -> pd.DataFrame:
    """Read a list of ICMEs, shocks or flares.

    Parameters
    ----------
    path : path or list of paths
        Richardson and Cane's ICME table (the web page, or a CSV of it), the UNH or CfA shock
        list, a GOES ``goes-xrs-report`` file, or a table with ``start`` and ``end`` columns.
        Several lists are joined; a bad file among good ones is skipped with a warning.
    day_first : bool, optional
        How to read 01/02/2003, if the file's other dates do not settle it.

    Returns
    -------
    pandas.DataFrame
        In order of time: ``start``, ``end``, ``kind`` (``icme``, ``shock`` or ``flare``), and the
        list's own columns in lower case. An ICME's ``start`` is the ejecta's, and its
        ``disturbance`` comes earlier. A shock ends as it starts. Flares have ``peak``,
        ``goes_class``, ``peak_flux`` (W/m2), ``noaa`` (0 if none), ``latitude`` and ``longitude``.
    """
    remarks = Remarks()
    named = [(file.name, file) for file in expand(path)]
    frames = catalog.read_each(named, lambda file: _read(file, Dates(day_first), remarks), remarks)
    return catalog.finished(frames, ["start"], remarks)
