"""CDAWeb's text listings, and its CSV form of them."""

import re
from collections.abc import Iterator
from pathlib import Path

from heliocube.errors import InputError
from heliocube.io import text, times
from heliocube.io.wind.formats.table import read_table
from heliocube.io.wind.options import Options
from heliocube.io.wind.records import Origin, Records

_UNITS_ROW = re.compile(r"\W*dd-mm-yyyy hh:mm:ss", re.IGNORECASE)
_CSV_HEADER = re.compile(r"[^,]*_yyyy-mm-ddThh:mm:ss[^,]*,", re.IGNORECASE)


def matches(head: list[str]) -> bool:
    """Tell whether a file that starts with these lines is of this kind."""
    return any(_UNITS_ROW.match(line) or _CSV_HEADER.match(line) for line in head[:400])


def trusted_units(records: Records) -> Records:
    """Drop the "%" with which ACE's browse data label a fraction."""
    if records.origin.preliminary:
        records.units.pop("He4toprotons", None)
    return records


def _origin(head: list[str]) -> Origin:
    found = dict(re.findall(r"(?m)^[#\s]*(LOGICAL_SOURCE|DATA_VERSION) +(\S+)", "\n".join(head)))
    return Origin.of_dataset(found.get("LOGICAL_SOURCE", ""), found.get("DATA_VERSION", ""))


def _under(labels: str, line: str) -> list[str]:
    """Return what stands in `line` below each label. All is right-aligned, and may be blank."""
    ends = [word.end() for word in re.finditer(r"\S+", labels)]
    cells = [""] * len(ends)
    for word in list(re.finditer(r"\S+", line))[2 if _UNITS_ROW.match(line) else 0 :]:
        cells[min(range(len(ends)), key=lambda i: abs(ends[i] - word.end()))] += word.group()
    return cells


def _listing(path: Path, head: list[str], at: int) -> tuple[text.Table, list[str]]:
    above = [line for line in head[max(0, at - 2) : at] if line.strip("# ")]
    labels = next((line for line in reversed(above) if not line.startswith("   ")), None)
    if labels is None:
        raise InputError("the listing has no row of labels")
    names, units = labels.split(), head[at].split()[1:]
    if len(units) != len(names):
        units = _under(labels, head[at])
    return text.Table(path, ["", "", *names[1:]], " ", at + 1), ["", "", *units[1:]]


def read(path: Path, head: list[str], options: Options) -> Iterator[Records]:
    """Read a listing of one dataset."""
    at = next(i for i, line in enumerate(head) if _UNITS_ROW.match(line) or _CSV_HEADER.match(line))
    if _UNITS_ROW.match(head[at]):
        (table, units), time = _listing(path, head, at), {"date": 0, "clock": 1}
    else:
        table = text.Table(path, text.split(head[at], ","), ",", at + 1, head[at])
        units, time = [], {"stamp": 0}
    dates = times.Dates(day_first=True)
    origin = _origin(head[:at])
    blocks = read_table(table, options, origin, time=time, units=units, cdaweb=True, dates=dates)
    return map(trusted_units, blocks)
