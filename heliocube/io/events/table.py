"""An event list with named columns: a user's own, or the UNH and CfA shock lists."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heliocube.errors import InputError
from heliocube.io import catalog, text, times
from heliocube.io.events.goes import peak_flux
from heliocube.io.events.richardson_cane import annotated

_SPELLINGS = {
    "start": (
        "mostarttime",
        "start",
        "starttime",
        "begin",
        "begintime",
        "icmestart",
        "icmestarttime",
        "tstart",
        "eventstarttime",
        "onset",
        "startdate",
    ),
    "end": (
        "moendtime",
        "end",
        "endtime",
        "stop",
        "stoptime",
        "icmeend",
        "icmeendtime",
        "tend",
        "eventendtime",
        "enddate",
    ),
    "peak": ("peak", "peaktime", "eventpeaktime"),
    "disturbance": ("disturbance", "datetime"),
    "start_day": ("startdate",),
    "end_day": ("enddate",),
    "kind": ("kind",),
}


def _find(names: list[str]) -> dict[str, int]:
    bare = [re.sub(r"(?i)[\s_(\[]+utc?[)\]]?$", "", name) for name in names]
    return catalog.find_columns(bare, _SPELLINGS)


def _score(names: list[str]) -> int:
    found = _find(names)
    return 10 + len(found) if "start" in found else len(times.time_columns(names))


def _locate(path: Path, head: list[str]) -> text.Table:
    if table := text.find_table(path, head, _score):
        return table
    for i, line in enumerate(head[:30]):
        delimiter = text.delimiter_of(line)
        cells = text.split(line, delimiter)
        dated = list(map(times.looks_like_date, cells))
        if dated[:2] == [True, True] and not any(dated[2:]):
            return text.Table(path, ["start", "end", *[""] * len(dated[2:])], delimiter, i)
        if len(cells) == 1 and _score(cells):
            return text.Table(path, cells, "\t", i + 1)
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


def _own_column(rows: text.Rows, column: int, name: str) -> np.ndarray | pd.Series:
    try:
        return rows.numbers(column)
    except text.CellError:
        if text.key(name) == "vtransit":
            return annotated(rows[column])
        return pd.Series(rows.strings(column), dtype=str)


def read(path: Path, head: list[str], dates: times.Dates) -> pd.DataFrame:
    """Read the table. Without a ``kind``, intervals are ICMEs, instants shocks, classes flares."""
    table = _locate(path, head)
    found, rows = _find(table.names), table.read()
    with rows.located():
        if "start" in found:
            timed = [name for name in ("start", "end", "peak", "disturbance") if name in found]
            stamps = dates.read_together([_stamps(rows, found, name) for name in timed])
            events = dict(zip(timed, stamps, strict=True))
        else:
            events = {"start": dates.of_rows(rows, times.time_columns(table.names))}
            _refuse_series(events["start"])
    own = {
        re.sub(r"\s+", "_", name.lower()): _own_column(rows, i, name)
        for i, name in enumerate(table.names)
        if name and i not in found.values() and not times.is_time_field(name)
    }
    kind = "flare" if "goes_class" in own else "icme" if "end" in events else "shock"
    first = {"start": events["start"], "end": events.get("end", events["start"]), "kind": kind}
    frame = pd.DataFrame(first | events | {n: v for n, v in own.items() if n not in first | events})
    if "kind" in found:
        frame["kind"] = [(word or kind).lower() for word in rows.strings(found["kind"])]
    if kind == "flare" and "peak_flux" not in frame:
        frame["peak_flux"] = peak_flux(frame["goes_class"].astype(str))
    if "noaa" in frame and frame["noaa"].dtype.kind == "f":
        frame["noaa"] = catalog.unwrap(frame["noaa"].where(frame["noaa"] > 0), frame["start"])
    return frame
