"""The Debrecen sunspot catalogs (DPD, and SDD from MDI), as native rows or as a table."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heliocube.errors import InputError
from heliocube.io import catalog, files, text, times
from heliocube.io.paths import Paths, expand

MISSING = 999999
_ALIASES = {
    "code": "datacode",
    "group": "group groupnumber noaa",
    "spot": "spot groupspotnumber spotnumber",
    "latitude": "latitude heliographiclatitude",
    "longitude": "longitude lcm",
    "carrington_longitude": "carringtonlongitude heliographiclongitude",
    "spot_area": "spotarea correctedprojectedwholespot correctedwholespot",
    "umbra_area": "umbraarea correctedprojectedumbra correctedumbra",
}
_NEEDED = ("group", "latitude", "longitude", "spot_area")
_MEASURES = ("latitude", "longitude", "carrington_longitude", "spot_area", "umbra_area")
_NATIVE_ROW = r"(?i)^\s*[dgsh] +\d{4}( +\d\d?){5} "
# The fields of a native spot row. A group's row has no spot number.
_NATIVE = (
    "code year month day hour minute second group spot projected_umbra projected_spot umbra_area "
    "spot_area latitude carrington_longitude longitude position_angle distance"
)


def _native(path: Path) -> tuple[text.Rows, list[str]]:
    with files.open_file(path) as file:
        content = file.read()
    lines = pc.utf8_trim_whitespace(pa.array(content.split("\n")))
    for code in "sg":
        chosen = np.flatnonzero(pc.match_substring_regex(lines, rf"(?i)^{code}( +\d|$)"))
        if chosen.size:
            break
    else:
        raise InputError("it has no spot or group rows")
    names = [name for name in _NATIVE.split() if code == "s" or name != "spot"]
    fields = pc.utf8_split_whitespace(lines.take(chosen))
    short = np.flatnonzero(pc.list_value_length(fields).to_numpy() < len(names))
    if short.size:
        raise InputError(f"line {chosen[short[0]] + 1} has too few fields; the file may be cut off")
    cells = pa.table({str(i): pc.list_element(fields, i) for i in range(len(names))})
    return text.Rows(cells, content), names


def _rows(path: Path) -> tuple[text.Rows, list[str]]:
    head = files.read_head(path)
    if any(re.match(_NATIVE_ROW, line) for line in head[:50]):
        return _native(path)

    def score(names: list[str]) -> int:
        found = catalog.find_columns(names, _ALIASES).keys()
        return len(found) if found >= set(_NEEDED) and times.time_columns(names) else 0

    table = text.find_table(path, head, score)
    if table is None:
        raise InputError("it holds neither Debrecen rows nor a table with their columns")
    return table.read(), table.names


def _read(path: Path) -> pd.DataFrame:
    rows, names = _rows(path)
    found = catalog.find_columns(names, _ALIASES)
    with rows.located():
        time = times.Dates().of_rows(rows, times.time_columns(names))
        values = {
            name: rows.numbers(found[name]) if name in found else np.full(len(rows), np.nan)
            for name in ("spot", *_MEASURES)
        }
    values = {name: np.where(v == MISSING, np.nan, v) for name, v in values.items()}
    for name in ("spot_area", "umbra_area"):
        # A negative area is the number of the spot whose row holds the shared area.
        values[name] = np.maximum(values[name], 0)
    group = pc.ascii_lower(text.clean(rows[found["group"]])).fill_null("")
    group = pc.replace_substring_regex(group, r"\.0$", "")
    if odd := text.first_match(group, r"[^\w-]"):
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
    skipped: list[str] = []
    frames = catalog.read_each([(path.name, path) for path in expand(paths)], _read, skipped)
    if len(frames) > 1:
        # The yearly files repeat one another, and a group's row would count its spots again.
        spots = pd.concat(frames).drop_duplicates()
        listed = (spots["spot"] > 0).groupby([spots["time"], spots["group"]]).transform("any")
        frames = [spots[(spots["spot"] > 0) | ~listed]]
    return catalog.finished(frames, ["time"], skipped)
