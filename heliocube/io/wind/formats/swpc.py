"""NOAA SWPC's lists of ACE's real-time data."""

import re
from collections.abc import Iterator
from pathlib import Path

from heliocube.errors import InputError
from heliocube.io import text, times
from heliocube.io.wind.options import Options
from heliocube.io.wind.records import Origin, Records

TIME = {"year": 0, "month": 1, "day": 2, "second": 5}
STATUS = 6
# What follows the status, by a word of the header. "Bt" there is the total field.
LAYOUTS = {
    "density": ("proton_density", "proton_speed", "proton_temp"),
    "bx": ("Bgsm_x", "Bgsm_y", "Bgsm_z", "Bmag"),
}
_HEADER = re.compile(r"#\s*YR\s+MO\s+DA\s+HHMM", re.IGNORECASE)


def matches(head: list[str]) -> bool:
    """Tell whether a file that starts with these lines is of this kind."""
    return any(map(_HEADER.match, head[:60]))


def read(path: Path, head: list[str], options: Options) -> Iterator[Records]:
    """Read a list of the plasma or the field."""
    words = next(filter(_HEADER.match, head)).lower().split()
    layout = next((names for word, names in LAYOUTS.items() if word in words), None)
    if layout is None:
        raise InputError("this NOAA list holds neither the plasma nor the magnetic field")
    table = text.headerless(path, head, r"\d{4}\s")
    if table is None or len(table.names) <= STATUS + len(layout):
        raise InputError("the list has no whole row")
    for rows in table.blocks((), range(STATUS + 1 + len(layout))):
        with rows.located():
            fields = {name: rows.numbers(i) for name, i in TIME.items()}
            seconds = fields.pop("second").astype("m8[s]")
            values = {name: rows.numbers(i) for i, name in enumerate(("qf:all", *layout), STATUS)}
        yield Records(times.from_fields(fields) + seconds, values, {}, Origin("ACE", True))
