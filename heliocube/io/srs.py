"""NOAA's daily Solar Region Summaries, and tables made from them."""

import re
import tarfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from heliocube.errors import InputError
from heliocube.io import catalog, files, headers, text, time_fields
from heliocube.io.dates import Dates
from heliocube.io.paths import PathLike, Paths, expand, listed
from heliocube.notes import Remarks

if TYPE_CHECKING:
    from astropy.table import Table

type Summaries = Paths | Table | Sequence[Table]
"""Region summaries as files, or as the tables that sunpy makes of them."""

MAX_REPORT_CHARS = 2**16
_SPELLINGS = {
    "noaa": ("noaa", "noaanumber", "nmbr", "number", "region", "regionnumber", "ar"),
    "location": ("location",),
    "latitude": ("latitude", "lat"),
    "longitude": ("longitude", "lon"),
    "carrington_longitude": ("carringtonlongitude", "lo"),
    "spot_area": ("spotarea", "area"),
    "mcintosh": ("mcintosh", "zclass", "z"),
    "mount_wilson": ("mountwilson", "magtyperaw", "magtype", "hale", "haleclass"),
}
_SUNPY_COLUMNS = {
    "noaa": "Number",
    "latitude": "Latitude",
    "longitude": "Longitude",
    "carrington_longitude": "Carrington Longitude",
    "spot_area": "Area",
    "mcintosh": "Z",
    "mount_wilson": "Mag Type",
}
_GREEK = str.maketrans(
    {"\u03b1": " alpha ", "\u03b2": " beta ", "\u03b3": " gamma ", "\u03b4": " delta "}
)
# What a spreadsheet puts between the words of a report.
_SEPARATORS = str.maketrans(',;\t"\xa0', "     ")

# 2002_SRS.tar.gz, 2002.tgz
_ARCHIVE_NAME = re.compile(r"(?i)\.(tar(\.\w+)?|tgz)$")
# "Regions with Sunspots" or "SRS Number 91", near the top of every report.
_REPORT_MARK = re.compile(r"(?i)regions\W+with\W+sunspots|srs\W+number")
# I.  REGIONS WITH SUNSPOTS.  LOCATIONS VALID AT 31/2400Z
_SPOTS = re.compile(r"REGIONS +WITH +SUNSPOTS.*")
_VALID_UNTIL = re.compile(r"VALID +AT +(\d\d?)/2400")
# IA. H-ALPHA PLAGES WITHOUT SPOTS
_SPOTS_END = re.compile(r"^ *(IA\b|II\b|NNN)", re.MULTILINE)
# SRS NUMBER 91 ISSUED AT 0030Z ON 01 APR 2002
_ISSUED_ON = re.compile(r"ISSUED +AT +\S+ +ON +(.*\S)")
# :ISSUED: 2002 APR 01 0030 UTC
_ISSUED = re.compile(r":ISSUED: *(.*?) +\d{4} +UT")
# 20020401SRS.txt
_DATE_IN_NAME = re.compile(r"(\d{8})")
# 9885 N10E14   320  0600 EKC  12   25 BETA-GAMMA
_GROUP = re.compile(
    r" *(\d{1,5})[A-Z]? +([NS]\d\d? ?[EW]\d{1,3}) +(-?\d{1,3}) +(\d{1,4})"
    r"(?: +([A-Z]{3}))?(?: +\d+){0,2} *((?:ALPHA|BETA|GAMMA|DELTA|[- ])*)"
)
# The header "NMBR LOCATION ...", a spotless day's "NONE", or a blank line.
_NO_GROUP = re.compile(r" *(NMBR|NONE|$)")
# "beta" and "gamma" in "beta - gamma"
_WORD = re.compile("[a-z]+")


class _Line(NamedTuple):
    """The cells of one group in a report."""

    time: str
    noaa: str
    location: str
    carrington_longitude: str
    spot_area: str
    mcintosh: str
    mount_wilson: str


@dataclass(frozen=True)
class _Report:
    day: str
    corrected: bool
    lines: list[_Line]


@dataclass(frozen=True)
class _Days:
    """A table of groups, and the days that it speaks for, even those with no group."""

    groups: pd.DataFrame
    days: np.ndarray


def _day(heading: str, name: str) -> str:
    """Return the day at whose start the positions hold, from whichever date agrees with that."""
    valid_until = _VALID_UNTIL.search(heading)
    dates = [_ISSUED_ON.search(heading), _ISSUED.search(heading), _DATE_IN_NAME.search(name)]
    days, problem = [], InputError("it gives no date of issue")
    for date in filter(None, dates):
        try:
            days.append(pd.Timestamp(Dates().day(date[1])))
        except InputError as error:
            problem = error
    if not days:
        raise problem
    if valid_until:
        agreeing = [day for day in days if (day - pd.Timedelta("1D")).day == int(valid_until[1])]
        days = agreeing or days
    return days[0].date().isoformat()


def _report(name: str, content: str, remarks: Remarks) -> _Report:
    content = content.upper()
    if any(mark in content for mark in ';\t"\xa0') or content.count(",") > 5:
        content = content.translate(_SEPARATORS)
    start = _SPOTS.search(content)
    if not start:
        raise InputError("it is not a Solar Region Summary" if content.strip() else "it is empty")
    end = _SPOTS_END.search(content, start.end())
    if not end:
        raise InputError("the report is cut off in its list of regions with sunspots")
    heading = content[: start.end()]
    day, lines = _day(heading, name), []
    listing = content[start.end() : end.start()].split("\n")
    for number, line in enumerate(listing, heading.count("\n") + 1):
        if group := _GROUP.fullmatch(line):
            lines.append(_Line(day, *group.groups("")))
        elif not _NO_GROUP.match(line):
            remarks.skip(name, f"line {number}: {line.strip()[:60]!r} is not a region")
    return _Report(day, "CORRECTED" in heading, lines)


def _mount_wilson(spelling: str) -> str:
    return "-".join(_WORD.findall(spelling.lower().translate(_GREEK)))


def _frame(rows: text.Rows, time: np.ndarray, found: dict[str, int]) -> pd.DataFrame:
    def numbers(name: str) -> np.ndarray:
        return rows.numbers(found[name]) if name in found else np.full(len(rows), np.nan)

    def classes(name: str) -> pd.Series:
        values = rows.strings(found[name]) if name in found else [None] * len(rows)
        return pd.Series([value or "" for value in values], dtype=str)

    place = {"latitude": numbers("latitude"), "longitude": numbers("longitude")}
    if "location" in found:
        cells = text.clean(rows[found["location"]])
        if odd := text.first_match(cells, f"(?i)^{catalog.LOCATION}$", invert=True):
            raise text.CellError(odd, "is not a location like S08E48")
        place = catalog.positions(cells)
    mount_wilson = classes("mount_wilson")
    spellings = {spelling: _mount_wilson(spelling) for spelling in mount_wilson.unique()}
    return pd.DataFrame(
        {
            "time": time,
            "noaa": catalog.unwrap(numbers("noaa"), time),
            **place,
            "carrington_longitude": numbers("carrington_longitude"),
            "spot_area": numbers("spot_area"),
            "mcintosh": classes("mcintosh").str.capitalize(),
            "mount_wilson": mount_wilson.map(spellings).astype(str),
        }
    )


def _table(path: Path, head: list[str], day_first: bool | None) -> _Days:
    def score(names: list[str]) -> int:
        found = catalog.find_columns(names, _SPELLINGS).keys()
        placed = "location" in found or found >= {"latitude", "longitude"}
        return len(found) if placed and "noaa" in found and time_fields.time_columns(names) else 0

    table = headers.find_table(path, head, score)
    if table is None:
        raise InputError(
            "it is neither a Solar Region Summary nor a table with a date, a NOAA number and "
            "a location"
        )
    rows = table.read()
    with rows.located():
        time = Dates(day_first).of_rows(rows, time_fields.time_columns(table.names))
        if np.isnat(time).any():
            raise InputError("a row has no date")
        return _Days(_frame(rows, time, catalog.find_columns(table.names, _SPELLINGS)), time)


def _from_sunpy(table: "Table") -> _Days:
    """Take the spot groups of a table from ``sunpy.io.special.srs.read_srs``."""
    heading = "\n".join(table.meta.get("header", [])).upper()
    if "ID" not in table.colnames or not heading:
        raise InputError("the table is not one that sunpy's read_srs made, with its `meta`")
    if len(_SPOTS.findall(heading)) > 1:
        raise InputError("stacked SRS tables have lost their dates; give them as a list")
    day = _day(heading, table.meta.get("product", ""))
    groups = table[table["ID"] == "I"].to_pandas()
    # A spotless day's table may lack any of the columns.
    cells = groups.reindex(columns=_SUNPY_COLUMNS.values()).astype("string").fillna("")
    rows = text.Rows.of(cells.to_numpy().tolist(), len(_SUNPY_COLUMNS))
    places = {name: place for place, name in enumerate(_SUNPY_COLUMNS)}
    days = np.array([day], "M8[ns]")
    return _Days(_frame(rows, days.repeat(len(rows)), places), days)


def _members(path: Path) -> Iterator[tuple[str, str]]:
    """Yield the name and text of each file in a tar archive, which is never extracted."""
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                name = PurePosixPath(member.name).name
                if not member.isfile() or name.startswith("."):
                    continue
                if file := archive.extractfile(member):
                    content = file.read(MAX_REPORT_CHARS).decode("utf-8-sig", "replace")
                    yield name, "\n".join(content.splitlines())
    except tarfile.TarError as error:
        raise InputError("the tar archive is cut off or damaged") from error


def _read(path: Path, day_first: bool | None, remarks: Remarks) -> list[_Report] | _Days:
    if _ARCHIVE_NAME.search(path.name):
        members = [(f"{path.name}/{name}", (name, body)) for name, body in _members(path)]
        if not members:
            raise InputError("the archive holds no files")
        return catalog.read_each(members, lambda member: _report(*member, remarks), remarks)
    head = files.read_head(path)
    content = "\n".join(head)
    if _REPORT_MARK.search(content[:2000]):
        return [_report(path.name, content, remarks)]
    return _table(path, head, day_first)


def _joined(reports: Sequence[_Report], tables: Sequence[_Days], remarks: Remarks) -> pd.DataFrame:
    """Take each day once: from a corrected report, or a report, or the first table."""
    by_day = {report.day: report for report in sorted(reports, key=lambda one: one.corrected)}
    lines = [line for report in by_day.values() for line in report.lines]
    rows = text.Rows.of(lines, len(_Line._fields))
    places = {name: place for place, name in enumerate(_Line._fields)}
    frames = [_frame(rows, rows[places["time"]].cast(pa.timestamp("ns")).to_numpy(), places)]
    days = np.array(list(by_day), "M8[ns]")
    for table in tables:
        frames.append(table.groups[~table.groups["time"].isin(days)])
        days = np.union1d(days, table.days)
    regions = catalog.finished(frames, ["time", "noaa"], remarks)
    regions.attrs["report_times"] = np.sort(days).astype("M8[s]").astype(str).tolist()
    return regions


def read_srs(paths: Summaries, *, day_first: bool | None = None) -> pd.DataFrame:
    """Read the sunspot groups of NOAA's Solar Region Summaries.

    Parameters
    ----------
    paths : path, astropy.table.Table, or a list of either
        Reports, folders or tar archives of them, files of a table with a date, a NOAA number and a
        location, or what sunpy's own ``read_srs`` returns.
        A bad file or line among good ones is skipped with a warning.
    day_first : bool, optional
        How to read 01/02/2003 in a table whose other dates do not settle it.

    Returns
    -------
    pandas.DataFrame
        A row for each group and day: ``time`` (when the position holds), ``noaa`` (with its fifth
        digit), ``latitude`` and ``longitude`` (Stonyhurst, west positive),
        ``carrington_longitude``, ``spot_area`` (millionths of the hemisphere), ``mcintosh`` and
        ``mount_wilson``. ``attrs["report_times"]`` lists the time of every report as ISO text,
        spotless days included, and ``attrs["skipped"]`` what could not be read.
    """
    remarks = Remarks()
    inputs: list[PathLike | Table] = listed(paths)
    if inputs and all(hasattr(item, "colnames") for item in inputs):
        return _joined([], list(map(_from_sunpy, inputs)), remarks)
    named = [(path.name, path) for path in expand(inputs, remarks)]
    results = catalog.read_each(named, lambda path: _read(path, day_first, remarks), remarks)
    reports = [report for result in results if isinstance(result, list) for report in result]
    tables = [result for result in results if isinstance(result, _Days)]
    return _joined(reports, tables, remarks)
