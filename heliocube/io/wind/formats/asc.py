"""The ACE Science Center's text export."""

import re
from collections.abc import Iterator
from pathlib import Path

from heliocube.errors import InputError
from heliocube.io import delimited, headers
from heliocube.io.wind.columns import Header, find_time
from heliocube.io.wind.formats.table import read_table
from heliocube.io.wind.options import Options
from heliocube.io.wind.records import Origin, Records
from heliocube.missions.spacecraft.ace import ACE, swics_version

_BEGIN = re.compile(r"\W*BEGIN DATA\W*$", re.IGNORECASE)


def matches(head: list[str]) -> bool:
    """Tell whether a file that starts with these lines is of this kind."""
    return any(map(_BEGIN.match, head))


def read(path: Path, head: list[str], options: Options) -> Iterator[Records]:
    """Read the rows after BEGIN DATA. Their names stand on one side of that line."""
    begin = next(i for i, line in enumerate(head) if _BEGIN.match(line))
    before = next((i for i in range(begin - 1, -1, -1) if head[i].strip()), None)
    for at in (headers.first_row(head, begin + 1), before):
        if at is None:
            continue
        delimiter = headers.delimiter_of(head[at])
        labels = headers.split(head[at], delimiter)
        if time := find_time(labels, options):
            table = delimited.Table(path, labels, delimiter, max(at, begin) + 1, [head[at]])
            origin = Origin(ACE.name, swics=swics_version("\n".join(head[:begin])))
            return read_table(table, Header(labels, origin=origin, archived=True), time, options)
    raise InputError("no line beside BEGIN DATA names the columns, with enough to give the time")
