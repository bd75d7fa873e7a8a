"""The Debrecen sunspot catalogs (DPD, and SDD from MDI), as native rows or as a table."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heliocube.errors import InputError
from heliocube.io import catalog, files, headers, text, time_fields
from heliocube.io.dates import Dates
from heliocube.io.paths import Paths, expand
from heliocube.notes import Remarks

MISSING = 999999
_SPELLINGS = {
    "code": ("datacode",),
    "group": ("group", "groupnumber", "noaa"),
    "spot": ("spot", "groupspotnumber", "spotnumber"),
    "latitude": ("latitude", "heliographiclatitude"),
    "longitude": ("longitude", "lcm"),
    "carrington_longitude": ("carringtonlongitude", "heliographiclongitude"),
    "spot_area": ("spotarea", "correctedprojectedwholespot", "correctedwholespot"),
    "umbra_area": ("umbraarea", "correctedprojectedumbra", "correctedumbra"),
}
_NEEDED = ("group", "latitude", "longitude", "spot_area")
_MEASURES = ("latitude", "longitude", "carrington_longitude", "spot_area", "umbra_area")
# s 2002 03 31 06 30 15 ...
_NATIVE_ROW = re.compile(r"(?i)^\s*[dgsh] +\d{4}( +\d\d?){5} ")
# The code that leads a spot's row or a group's, even one that is cut off after it.
_SPOT_ROW = r"(?i)^s( +\d|$)"
_GROUP_ROW = r"(?i)^g( +\d|$)"
# The end of 9885.0, as a spreadsheet saves a group's number.
_POINT_ZERO = r"\.0$"
# What neither 9885 nor 9885m holds.
_NOT_IN_A_GROUP_NUMBER = r"[^\w-]"
# The fields of a native spot row. A group's row has no spot number.
_NATIVE = (
    "code year month day hour minute second group spot projected_umbra projected_spot umbra_area "
    "spot_area latitude carrington_longitude longitude position_angle distance"
)


def _native(path: Path) -> tuple[text.Rows, list[str]]:
    with files.open_file(path) as file:
        content = file.read()
    lines = pc.utf8_trim_whitespace(pa.array(content.split("\n")))
    names = _NATIVE.split()
    chosen = np.flatnonzero(pc.match_substring_regex(lines, _SPOT_ROW))
    if not chosen.size:
        names.remove("spot")
        chosen = np.flatnonzero(pc.match_substring_regex(lines, _GROUP_ROW))
    if not chosen.size:
        raise InputError("it has no spot or group rows")
    fields = pc.utf8_split_whitespace(lines.take(chosen))
    short = np.flatnonzero(pc.list_value_length(fields).to_numpy() < len(names))
    if short.size:
        raise InputError(f"line {chosen[short[0]] + 1} has too few fields; the file may be cut off")
    cells = pa.table({str(i): pc.list_element(fields, i) for i in range(len(names))})
    return text.Rows(cells, content), names


def _rows(path: Path) -> tuple[text.Rows, list[str]]:
    head = files.read_head(path)
    if any(_NATIVE_ROW.match(line) for line in head[:50]):
        return _native(path)

    def score(names: list[str]) -> int:
        found = catalog.find_columns(names, _SPELLINGS).keys()
        return len(found) if found >= set(_NEEDED) and time_fields.time_columns(names) else 0

    table = headers.find_table(path, head, score)
    if table is None:
        raise InputError("it holds neither Debrecen rows nor a table with their columns")
    return table.read(), table.names


def _read(path: Path) -> pd.DataFrame:
    rows, names = _rows(path)
    found = catalog.find_columns(names, _SPELLINGS)
    with rows.located():
        time = Dates().of_rows(rows, time_fields.time_columns(names))
        values = {
            name: rows.numbers(found[name]) if name in found else np.full(len(rows), np.nan)
            for name in ("spot", *_MEASURES)
        }
    values = {name: np.where(v == MISSING, np.nan, v) for name, v in values.items()}
    for name in ("spot_area", "umbra_area"):
        # A negative area is the number of the spot whose row holds the shared area.
        values[name] = np.maximum(values[name], 0)
    group = pc.ascii_lower(text.clean(rows[found["group"]])).fill_null("")
    group = pc.replace_substring_regex(group, _POINT_ZERO, "")
    if odd := text.first_match(group, _NOT_IN_A_GROUP_NUMBER):
        raise InputError(f"{odd!r} is not a group number")
    noaa = pc.if_else(pc.ascii_is_decimal(group), group, "0").cast(pa.int64())
    spot = np.nan_to_num(values.pop("spot")).astype(np.int64)
    labels = {"group": group.to_pandas(), "noaa": noaa.to_numpy(), "spot": spot}
    return pd.DataFrame({"time": time, **labels, **values})


def read_debrecen(paths: Paths) -> pd.DataFrame:
    """Read sunspots from the Debrecen catalogs.

    Parameters
    ----------
    paths : path or list of paths
        Yearly files (``DPD``, ``sDPD``, ``gDPD``, ``SDD``), tables of their rows, or folders.
        A bad file among good ones is skipped with a warning.

    Returns
    -------
    pandas.DataFrame
        A row for each spot: ``time``, ``group`` (text), ``noaa`` (0 for a group whose number
        ends in a letter, which NOAA did not number so), ``spot``, ``latitude``, ``longitude``
        (Stonyhurst, west positive), ``carrington_longitude``, ``spot_area`` and ``umbra_area``
        (millionths of the hemisphere). An area that spots share is in one row and 0 in the
        others, so sums are right. A file of groups alone gives a row for each, with ``spot`` 0.
    """
    remarks = Remarks()
    named = [(path.name, path) for path in expand(paths, remarks)]
    frames = catalog.read_each(named, _read, remarks)
    if len(frames) > 1:
        # The yearly files repeat one another, and a group's row would count its spots again.
        spots = pd.concat(frames).drop_duplicates()
        listed = (spots["spot"] > 0).groupby([spots["time"], spots["group"]]).transform("any")
        frames = [spots[(spots["spot"] > 0) | ~listed]]
    return catalog.finished(frames, ["time"], remarks)
