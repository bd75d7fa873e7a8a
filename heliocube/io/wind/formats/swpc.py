"""NOAA SWPC's real-time data: its text lists, which are of ACE, and its JSON."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from heliocube.errors import InputError
from heliocube.io import files, headers
from heliocube.io.wind.columns import Header
from heliocube.io.wind.formats.frame import read_frame
from heliocube.io.wind.formats.table import read_table
from heliocube.io.wind.options import Options
from heliocube.io.wind.records import Origin, Records
from heliocube.missions.spacecraft.ace import ACE
from heliocube.missions.spacecraft.swpc import SWPC

TIME = {"year": 0, "month": 1, "day": 2, "clock": 3}
STATUS = 6
# What follows the status, by a word of the header. "Bt" there is the total field.
LAYOUTS = {
    "density": ("proton_density", "proton_speed", "proton_temp"),
    "bx": ("Bgsm_x", "Bgsm_y", "Bgsm_z", "Bmag"),
}
# JSON is read whole. A week of NOAA's is 1 MB.
MAX_JSON_CHARS = 2**28
_LIST_HEADER = re.compile(r"#\s*YR\s+MO\s+DA\s+HHMM", re.IGNORECASE)
# A list of rows or of objects: [["time_tag", or [{"time_tag":
_JSON = re.compile(r'\s*\[\s*[\[{]\s*"')


def _is_json(head: list[str]) -> bool:
    return bool(_JSON.match("".join(head[:5])))


def matches(head: list[str]) -> bool:
    """Tell whether a file that starts with these lines is of this kind."""
    return _is_json(head) or any(map(_LIST_HEADER.match, head[:60]))


def _read_json(path: Path, options: Options) -> Iterator[Records]:
    with files.open_file(path) as file:
        content = file.read(MAX_JSON_CHARS + 1)
    if len(content) > MAX_JSON_CHARS:
        raise InputError(f"JSON of over {MAX_JSON_CHARS >> 20} MB is not read; save it as CSV")
    try:
        rows = json.loads(content)
        named_first = isinstance(rows[0], list)
        table = pd.DataFrame(rows[1:], columns=rows[0]) if named_first else pd.DataFrame(rows)
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError("its JSON is cut off, or is not a list of rows") from error
    if "time_tag" not in table:
        return read_frame(table, options)
    return read_frame(table, options, Origin(SWPC.name, preliminary=True))


def read(path: Path, head: list[str], options: Options) -> Iterator[Records]:
    """Read the plasma or the field."""
    if _is_json(head):
        return _read_json(path, options)
    words = next(filter(_LIST_HEADER.match, head)).lower().split()
    layout = next((names for word, names in LAYOUTS.items() if word in words), None)
    if layout is None:
        raise InputError("this NOAA list holds neither the plasma nor the magnetic field")
    table = headers.headerless(path, head, r"\d{4}\s")
    if table is None or len(table.names) <= STATUS + len(layout):
        raise InputError("the list has no whole row")
    labels = [""] * STATUS + ["qf_all", *layout]
    header = Header(labels, origin=Origin(ACE.name, preliminary=True), archived=True)
    return read_table(table, header, TIME, options)
