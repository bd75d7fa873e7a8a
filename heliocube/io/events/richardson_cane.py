"""Richardson and Cane's table of near-Earth ICMEs: the web page, or its cells saved as text."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heliocube.errors import InputError
from heliocube.io import files, headers, text
from heliocube.io.dates import Dates, looks_like_date
from heliocube.io.events.faults import read_times
from heliocube.io.events.listing import EARTH, Listing
from heliocube.notes import first_few

# The places of the cells. The CME's is the last, and a saved row may lack it if it is empty.
TIMES = {"disturbance": 0, "start": 1, "end": 2}
NUMBERS = {
    "quality": 9,
    "dv": 10,
    "v_icme": 11,
    "v_max": 12,
    "b": 13,
    "mc": 14,
    "dst": 15,
    "v_transit": 16,
}
CME = 17
# The slowest listed CME took under a week.
MAX_TRANSIT = np.timedelta64(10, "D")

_PAGE = re.compile(r"(?i)<(html|table)\b")
# An end tag that follows the last row of a whole page.
_PAGE_END = re.compile("</table|</html|</p")
# The number in "100 S" or "-69 P", but none in "610-850".
_NUMBER = r"^(?P<number>[-+\x{2212}]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)(?:$|[^-\d.,])"
# What follows the time in "2000/01/22 0023(A)" or "2015/08/15 0749 S".
_NOTE = r"\s*(\([A-Za-z ?]*\)|\?| [ASW])\s*$"
# The row "1996" of the older page, and its dates: "05/27 1500", once "01/22/0611".
_YEAR = re.compile(r"\d{4}")
_YEARLESS = re.compile(r"(?<![\d/])(\d\d?)/(\d\d?)[ /](\d{4})")
# The first time in "1996/12/19 1630 H", "2011 03/24, 1900 W" or "2025/08/30 0023 D, 2009 D".
_LAUNCH = re.compile(r"(\d+\W\w+\W\d+)[,;]?[ T](\d\d?:?\d\d(?::\d\d)?(?: ?[AP]M)?)")
# "1630?" is doubtful, and "(1998/10/15 1004)" is an event seen while no coronagraph was observing.
_DOUBT = re.compile(r"\?|\(\d")


def annotated(cells: pa.ChunkedArray) -> np.ndarray:
    """Read numbers that may carry a note, as in "100 S". A range is NaN."""
    number = pc.struct_field(pc.extract_regex(cells, _NUMBER), "number")
    return text.numbers(number, decimal_comma=True)


def _is_event(cells: list[str]) -> bool:
    return len(cells) > 3 and all(map(looks_like_date, cells[:3]))


def _page(path: Path) -> list[list[str]]:
    import lxml.html

    with files.open_file(path) as file:
        content = file.read()
    # The table's own end tag is no guide: it comes early in copies that a parser has mended.
    if not _PAGE_END.search(content.lower().rpartition("</tr>")[2]):
        raise InputError("the page is cut off, or holds no table")
    page = lxml.html.document_fromstring(content.encode("ascii", "xmlcharrefreplace"))
    rows = [
        [" ".join(cell.text_content().split()) for cell in row.findall("td")]
        for row in page.iter("tr")
    ]
    if not any(map(_is_event, rows)):
        raise InputError("the page holds no table of ICMEs")
    return rows


def _saved(path: Path, head: list[str]) -> list[list[str]] | None:
    for line in head[:30]:
        delimiter = headers.delimiter_of(line)
        cells = headers.split(line, delimiter)
        if {"start", "end"} <= set(map(text.key, cells)):
            return None
        if len(cells) >= CME and _is_event(cells):
            with files.open_file(path) as file:
                rows = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
                return [[cell.strip() for cell in row] for row in rows]
    return None


def _with_years(row: list[str], year: int) -> list[str]:
    """Write the year into the dates of a row whose disturbance came in `year`."""
    disturbance = _YEARLESS.match(row[0])
    if not disturbance:
        return row

    def dated(date: re.Match[str]) -> str:
        month, day, clock = date.groups()
        # An event of December may end in the next year, and one of January have left in the last.
        years_on = round((int(disturbance[1]) - int(month)) / 12)
        return f"{year + years_on}/{month}/{day} {clock}"

    return [_YEARLESS.sub(dated, cell) for cell in row]


def _event_rows(rows: list[list[str]]) -> Iterator[list[str]]:
    """Yield the cells of each event, passing over the header, which comes again every few years."""
    year = None
    for row in filter(None, rows):
        if _YEAR.fullmatch(row[0]) and not any(row[1:]):
            year = int(row[0])
        elif any(map(looks_like_date, row[:2])):
            if len(row) < CME:
                raise InputError(f"the row of {row[0]} has too few cells; the file may be cut off")
            cells = [*row, ""][: CME + 1]
            yield _with_years(cells, year) if year else cells


def _launch(cell: str) -> str | None:
    found = _LAUNCH.search(cell)
    if not found:
        return None
    date = found[1].replace("'", "/")
    return f"{date} {found[2]}"


def read(path: Path, head: list[str], dates: Dates) -> Listing | None:
    """Read the table, or return None if the file is something else."""
    found = _page(path) if _PAGE.search("".join(head[:50])) else _saved(path, head)
    if found is None:
        return None
    rows = text.Rows.of(list(_event_rows(found)), CME + 1)
    cells = [pc.replace_substring_regex(rows[place], _NOTE, "") for place in TIMES.values()]
    (disturbance, start, end), typos = read_times(cells, dates)

    cmes = rows[CME].to_pylist()
    stamps = pa.chunked_array([list(map(_launch, cmes))], pa.string())
    (launch,), _ = read_times([stamps], dates)
    possible = (launch < disturbance) & (launch > disturbance - MAX_TRANSIT)
    mistyped = [cmes[row] for row in np.flatnonzero(stamps.is_valid().to_numpy() & ~possible)]
    notes = []
    if mistyped:
        notes.append(f"these CME times cannot be right, and are left out: {first_few(mistyped)}")

    events = {
        "start": start,
        "end": end,
        "kind": "icme",
        "spacecraft": EARTH,
        "disturbance": disturbance,
        **{name: annotated(rows[place]) for name, place in NUMBERS.items()},
        "launch_time": np.where(possible, launch, np.datetime64("NaT", "ns")),
        "launch_doubtful": possible & [bool(_DOUBT.search(cme)) for cme in cmes],
    }
    return Listing(pd.DataFrame(events), typos, notes=notes)
