"""OMNI2's hourly files, which have no header."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from heliocube.errors import InputError
from heliocube.io import text, times
from heliocube.io.wind.options import Options
from heliocube.io.wind.records import Origin, Records

WIDTH = 55
TIME = {"year": 0, "doy": 1, "hour": 2}
# Each variable's column and fill.
COLUMNS = {
    "Bmag": (8, 999.9),
    "Bgse_x": (12, 999.9),
    "Bgse_y": (13, 999.9),
    "Bgse_z": (14, 999.9),
    "Bgsm_x": (12, 999.9),
    "Bgsm_y": (15, 999.9),
    "Bgsm_z": (16, 999.9),
    "proton_temp": (22, 9999999.0),
    "proton_density": (23, 999.9),
    "proton_speed": (24, 9999.0),
    "flow_gse_longitude": (25, 999.9),
    "flow_latitude": (26, 999.9),
    "He4toprotons": (27, 9.999),
    "Kp": (38, 99),
    "sunspot_number": (39, 999),
    "Dst": (40, 99999),
    "AE": (41, 9999),
    "f107": (50, 999.9),
}
# Year, day, hour, Bartels rotation, two spacecraft and two counts, and then a decimal.
_ROW = r"(19|20)\d\d([ ,;\t]+\d{1,3}){2}[ ,;\t]+\d{4}([ ,;\t]+\d+){4}[ ,;\t]+\d+[.,]\d"


def matches(head: list[str]) -> bool:
    """Tell whether a file that starts with these lines is of this kind."""
    first = text.first_row(head, 0)
    return first is not None and bool(re.match(_ROW, head[first].strip()))


def read(path: Path, head: list[str], options: Options) -> Iterator[Records]:
    """Read the field and the plasma. The extended files' extra columns do no harm."""
    table = text.headerless(path, head, _ROW)
    if table is None or len(table.names) < WIDTH:
        raise InputError(f"an OMNI2 row has {WIDTH} fields, and its first has fewer")
    for rows in table.blocks((), [*TIME.values(), *(i for i, _ in COLUMNS.values())]):
        values = {}
        with rows.located():
            time = times.Dates().of_rows(rows, TIME)
            for name, (column, fill) in COLUMNS.items():
                raw = rows.numbers(column)
                values[name] = np.where(raw == fill, np.nan, raw)
        yield Records(time, values, {"Kp": "0.1"}, origin=Origin("OMNI"))
