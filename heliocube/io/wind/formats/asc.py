"""The ACE Science Center's text export."""

import re
from collections.abc import Iterator
from pathlib import Path

from heliocube.errors import InputError
from heliocube.io import text
from heliocube.io.wind.formats.table import find_time, read_table
from heliocube.io.wind.options import Options
from heliocube.io.wind.records import Origin, Records

_BEGIN = re.compile(r"\W*BEGIN DATA\W*$", re.IGNORECASE)


def matches(head: list[str]) -> bool:
    """Tell whether a file that starts with these lines is of this kind."""
    return any(map(_BEGIN.match, head))


def _swics_version(metadata: str) -> str:
    if "SWICS 2.0" in metadata:
        return "2.0"
    found = re.search(r"SWICS.*Team Software Version: *(\d)", metadata)
    # Processing version 4 is what the team renamed SWICS 1.1.
    return (
        "1.1"
        if "SWICS 1.1" in metadata
        else {"3": "3.0", "4": "1.1"}.get(found[1] if found else "", "")
    )


def read(path: Path, head: list[str], options: Options) -> Iterator[Records]:
    """Read the rows after BEGIN DATA. Their names stand on one side of that line."""
    begin = next(i for i, line in enumerate(head) if _BEGIN.match(line))
    before = next((i for i in range(begin - 1, -1, -1) if head[i].strip()), None)
    for at in (text.first_row(head, begin + 1), before):
        if at is None:
            continue
        delimiter = text.delimiter_of(head[at])
        labels = text.split(head[at], delimiter)
        if find_time(labels, options):
            table = text.Table(path, labels, delimiter, max(at, begin) + 1, [head[at]])
            origin = Origin("ACE", swics=_swics_version("\n".join(head[:begin])))
            return read_table(table, options, origin)
    raise InputError("no line beside BEGIN DATA names the columns, with enough to give the time")
