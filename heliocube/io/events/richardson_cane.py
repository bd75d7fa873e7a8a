"""Richardson and Cane's table of near-Earth ICMEs: the web page, or its cells saved as text."""

import csv
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heliocube.errors import InputError
from heliocube.io import files, text, times

WIDTH = 18
# The places of the numbers that are kept.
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
_NUMBER = r"^(?P<number>[-+\x{2212}]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)(?:$|[^-\d.,])"
_NOTE = r"\s*(\([A-Za-z ?]*\)|\?)\s*$"


def annotated(cells: pa.ChunkedArray) -> np.ndarray:
    """Read numbers that may carry a note, as in "100 S". A range is NaN."""
    return text.numbers(pc.struct_field(pc.extract_regex(cells, _NUMBER), "number"), True)


def _is_event(cells: list[str]) -> bool:
    return len(cells) > 3 and all(map(times.looks_like_date, cells[:3]))


def _page(path: Path) -> list[list[str]]:
    import lxml.html

    with files.open_file(path) as file:
        content = file.read()
    # The table's own end tag is no guide: it comes early in copies that a parser has mended.
    if not re.search("</table|</html|</p", content.lower().rpartition("</tr>")[2]):
        raise InputError("the page is cut off, or holds no table")
    rows = lxml.html.document_fromstring(content.encode("ascii", "xmlcharrefreplace")).iter("tr")
    cells = [[" ".join(c.text_content().split()) for c in row.findall("td")] for row in rows]
    if not any(map(_is_event, cells)):
        raise InputError("the page holds no table of ICMEs")
    return cells


def _saved(path: Path, head: list[str]) -> list[list[str]] | None:
    for line in head[:30]:
        delimiter = text.delimiter_of(line)
        cells = text.split(line, delimiter)
        if {"start", "end"} <= set(map(text.key, cells)):
            return None
        if len(cells) >= WIDTH - 1 and _is_event(cells):
            with files.open_file(path) as file:
                rows = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
                return [[cell.strip() for cell in row] for row in rows]
    return None


def read(path: Path, head: list[str], dates: times.Dates) -> pd.DataFrame | None:
    """Read the table, or return None if the file is something else."""
    is_page = re.search(r"(?i)<(html|table)\b", "".join(head[:50]))
    found = _page(path) if is_page else _saved(path, head)
    if found is None:
        return None
    # The header comes again every few years.
    events = [row for row in found if any(map(times.looks_like_date, row[:2]))]
    if short := next((row for row in events if len(row) < WIDTH - 1), None):
        raise InputError(f"the row of {short[0]} has too few cells; the file may be cut off")
    rows = text.Rows.of([row[: WIDTH - 1] for row in events], WIDTH - 1)
    cells = [pc.replace_substring_regex(rows[i], _NOTE, "") for i in range(3)]
    disturbance, start, end = dates.read_together(cells)
    numbers = {name: annotated(rows[i]) for name, i in NUMBERS.items()}
    return pd.DataFrame(
        {"start": start, "end": end, "kind": "icme", "disturbance": disturbance, **numbers}
    )
