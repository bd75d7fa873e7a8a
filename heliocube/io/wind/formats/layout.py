"""Text with no header, whose columns a mission's `Layout` knows by their places."""

import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path

from heliocube.errors import InputError
from heliocube.io import headers
from heliocube.io.wind.columns import Header
from heliocube.io.wind.formats.table import read_table
from heliocube.io.wind.options import Options
from heliocube.io.wind.records import Origin, Records
from heliocube.missions import Spacecraft, all_spacecraft
from heliocube.missions.description import Layout


def _layouts(head: list[str]) -> list[tuple[Spacecraft, Layout]]:
    first = headers.first_row(head, 0)
    row = "" if first is None else head[first].strip()
    return [
        (spacecraft, layout)
        for spacecraft in all_spacecraft()
        for layout in spacecraft.layouts
        if re.match(layout.row, row)
    ]


def matches(head: list[str]) -> bool:
    """Tell whether a file that starts with these lines is of this kind."""
    return bool(_layouts(head))


def read(path: Path, head: list[str], options: Options) -> Iterator[Records]:
    """Read the layout's columns. Any more at the end of a row do no harm."""
    spacecraft, layout = _layouts(head)[0]
    table = headers.headerless(path, head, layout.row)
    if table is None or len(table.names) < layout.width:
        raise InputError(f"a row of {layout.title} has {layout.width} fields, and its first fewer")
    names = {index: name for name, (index, _) in layout.columns.items()}
    labels = [names.get(index, "") for index in range(len(table.names))]
    header = Header(labels, origin=Origin(spacecraft.name), archived=True)
    fills = dict(layout.columns.values())
    table = dataclasses.replace(table, names=labels)
    return read_table(table, header, layout.time, options, fills=fills)
