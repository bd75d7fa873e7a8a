"""NOAA's daily Solar Region Summaries, and tables made from them."""

import re
import tarfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from heliocube.errors import InputError
from heliocube.io import catalog, files, text, times
from heliocube.io.paths import Paths, expand

MAX_REPORT_CHARS = 2**16
_ALIASES = {
    "noaa": "noaa noaanumber nmbr number region regionnumber ar",
    "location": "location",
    "latitude": "latitude lat",
    "longitude": "longitude lon",
    "carrington_longitude": "carringtonlongitude lo",
    "spot_area": "spotarea area",
    "mcintosh": "mcintosh zclass z",
    "mount_wilson": "mountwilson magtyperaw magtype hale haleclass",
}
_GREEK = str.maketrans(
    {"\u03b1": " alpha ", "\u03b2": " beta ", "\u03b3": " gamma ", "\u03b4": " delta "}
)
_SEPARATORS = str.maketrans(',;\t"\xa0', "     ")
_SPOTS = re.compile(r"REGIONS +WITH +SUNSPOTS.*")
_SPOTS_END = re.compile(r"^ *(IA\b|II\b|NNN)", re.MULTILINE)
_ROW = re.compile(
    r" *(\d{1,5})[A-Z]? +([NS]\d\d? ?[EW]\d{1,3}) +(-?\d{1,3}) +(\d{1,4})"
    r"(?: +([A-Z]{3}))?(?: +\d+){0,2} *((?:ALPHA|BETA|GAMMA|DELTA|[- ])*)"
)


class _Report(NamedTuple):
    day: str
    corrected: bool
    rows: list[tuple[str, ...]]


def _day(report: str, name: str) -> str:
    """Return the day at whose start the positions hold, from whichever date agrees with that."""
    valid = re.search(r"VALID +AT +(\d\d?)/2400", report)
    dates = [
        re.search(r"ISSUED +AT +\S+ +ON +(.*\S)", report),
        re.search(r":ISSUED: *(.*?) +\d{4} +UT", report),
        re.search(r"(\d{8})", name),
    ]
    days, problem = [], InputError("it gives no date of issue")
    for date in filter(None, dates):
        try:
            days.append(np.datetime64(times.Dates().day(date[1]), "D"))
        except InputError as error:
            problem = error
            continue
        if not valid or (days[-1] - np.timedelta64(1, "D")).item().day == int(valid[1]):
            return str(days[-1])
    if not days:
        raise problem
    return str(days[0])


def _report(name: str, content: str, skipped: list[str]) -> _Report:
    content = content.upper()
    if any(mark in content for mark in ';\t"\xa0') or content.count(",") > 5:
        content = content.translate(_SEPARATORS)
    start = _SPOTS.search(content)
    if not start:
        raise InputError("it is not a Solar Region Summary" if content.strip() else "it is empty")
    end = _SPOTS_END.search(content, start.end())
    if not end:
        raise InputError("the report is cut off in its list of regions with sunspots")
    day, rows = _day(content[: start.end()], name), []
    first = content.count("\n", 0, start.end()) + 1
    for number, line in enumerate(content[start.end() : end.start()].split("\n"), first):
        if row := _ROW.fullmatch(line):
            rows.append((day, *row.groups("")))
        elif not re.match(r" *(NMBR|NONE|$)", line):
            skipped.append(f"{name}: line {number}: {line.strip()[:60]!r} is not a region")
    return _Report(day, "CORRECTED" in content[: start.start()], rows)


def _classes(values: list[str | None], mount_wilson: bool) -> pd.Series:
    """Spell classes one way, as in Dso and beta-gamma. A missing one is empty."""

    def spelled(value: str) -> str:
        words = re.findall("[a-z]+", value.lower().translate(_GREEK))
        return "-".join(words) if mount_wilson else value.capitalize()

    spellings = {value: spelled(value or "") for value in set(values)}
    return pd.Series([spellings[value] for value in values], dtype=str)


def _frame(rows: text.Rows, time: np.ndarray, found: dict[str, int]) -> pd.DataFrame:
    def numbers(name: str) -> np.ndarray:
        return rows.numbers(found[name]) if name in found else np.full(len(rows), np.nan)

    def classes(name: str) -> pd.Series:
        values = rows.strings(found[name]) if name in found else [None] * len(rows)
        return _classes(list(values), name == "mount_wilson")

    place = {name: numbers(name) for name in ("latitude", "longitude")}
    if "location" in found:
        cells = text.clean(rows[found["location"]])
        if odd := text.first_match(cells, f"(?i)^{catalog.LOCATION}$", invert=True):
            raise text.CellError(odd, "is not a location like S08E48")
        place = catalog.positions(cells)
    return pd.DataFrame(
        {
            "time": time,
            "noaa": catalog.unwrap(numbers("noaa"), time),
            **place,
            **{name: numbers(name) for name in ("carrington_longitude", "spot_area")},
            **{name: classes(name) for name in ("mcintosh", "mount_wilson")},
        }
    )


def _table(path: Path, head: list[str], day_first: bool | None) -> pd.DataFrame:
    def score(names: list[str]) -> int:
        found = catalog.find_columns(names, _ALIASES).keys()
        placed = "location" in found or found >= {"latitude", "longitude"}
        return len(found) if placed and "noaa" in found and times.time_columns(names) else 0

    table = text.find_table(path, head, score)
    if table is None:
        raise InputError(
            "it is neither a Solar Region Summary nor a table with a date, a NOAA number and "
            "a location"
        )
    rows = table.read()
    with rows.located():
        time = times.Dates(day_first).of_rows(rows, times.time_columns(table.names))
        if np.isnat(time).any():
            raise InputError("a row has no date")
        return _frame(rows, time, catalog.find_columns(table.names, _ALIASES))


def _members(path: Path) -> Iterator[tuple[str, str]]:
    """Yield the name and text of each file in a tar archive, which is never extracted."""
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                name = PurePosixPath(member.name).name
                if (
                    member.isfile()
                    and not name.startswith(".")
                    and (file := archive.extractfile(member))
                ):
                    content = file.read(MAX_REPORT_CHARS).decode("utf-8-sig", "replace")
                    yield name, "\n".join(content.splitlines())
    except tarfile.TarError as error:
        raise InputError("the tar archive is cut off or damaged") from error


def read_srs(paths: Paths, *, day_first: bool | None = None) -> pd.DataFrame:
    """Read the sunspot groups of NOAA's Solar Region Summaries.

    Parameters
    ----------
    paths : path or list of paths
        Reports, folders or tar archives of them, or tables with a date, a NOAA number and a
        location. A bad file or line among good ones is skipped with a warning.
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
    skipped: list[str] = []

    def read(path: Path) -> list[_Report] | pd.DataFrame:
        if re.search(r"\.(tar(\.\w+)?|tgz)$", path.name.lower()):
            members = [(f"{path.name}/{name}", (name, body)) for name, body in _members(path)]
            if not members:
                raise InputError("the archive holds no files")
            return catalog.read_each(members, lambda member: _report(*member, skipped), skipped)
        head = files.read_head(path)
        content = "\n".join(head)
        if re.search(r"(?i)regions\W+with\W+sunspots|srs\W+number", content[:2000]):
            return [_report(path.name, content, skipped)]
        return _table(path, head, day_first)

    results = catalog.read_each([(path.name, path) for path in expand(paths)], read, skipped)
    found = [report for result in results if isinstance(result, list) for report in result]
    reports = {report.day: report for report in sorted(found, key=lambda r: r.corrected)}
    names = ("time", "noaa", "location", "carrington_longitude", "spot_area", "mcintosh")
    cells = [row for report in reports.values() for row in report.rows]
    rows = text.Rows.of(cells, len(names) + 1)
    columns = {name: i for i, name in enumerate((*names, "mount_wilson"))}
    frames = [_frame(rows, rows[0].cast(pa.timestamp("ns")).to_numpy(), columns)]
    days = np.array(list(reports), "M8[ns]")
    for table in (result for result in results if isinstance(result, pd.DataFrame)):
        # Where a day comes twice, the report itself counts, or else the first table.
        frames.append(table[~table["time"].isin(days)])
        days = np.union1d(days, table["time"].unique())
    regions = catalog.finished(frames, ["time", "noaa"], skipped)
    regions.attrs["report_times"] = np.sort(days).astype("M8[s]").astype(str).tolist()
    return regions
