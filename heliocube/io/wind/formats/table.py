"""A table with named columns: a user's CSV, and the body of most archives' text."""

import contextlib
import dataclasses
import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from heliocube.errors import InputError
from heliocube.io import delimited, headers, text, time_fields
from heliocube.io.dates import Dates, DayOrMonthError, looks_like_date
from heliocube.io.wind import names
from heliocube.io.wind.columns import Header, find_time, select
from heliocube.io.wind.options import Options
from heliocube.io.wind.records import Origin, Records
from heliocube.missions import all_spacecraft

# Only this many cells of a line are looked at to tell whether it is the header.
_SCORED_CELLS = 200
# The first row of a listing that has lost its header: "2023 310  0"
_BARE_LISTING = re.compile(r"(19|20)\d\d +\d{1,3} +\d{1,2} ")


def marked_origin(lines: Sequence[str]) -> Origin:
    """Return the spacecraft whose mark is in the lines above a table, if any is."""
    header = "\n".join(lines)
    for spacecraft in all_spacecraft():
        if any(re.search(mark, header) for mark in spacecraft.marks):
            return Origin(spacecraft.name)
    return Origin()


def _look_ahead(table: delimited.Table, time: Mapping[str, int], dates: Dates) -> None:
    """Read on until some date shows whether the day or the month comes first."""
    for rows in table.blocks(list(time.values())):
        with contextlib.suppress(text.CellError):
            dates.of_rows(rows, time)
        if dates.day_first is not None:
            return


def _numbers(rows: text.Rows, fills: Mapping[int, float], index: int) -> np.ndarray:
    raw = rows.numbers(index)
    if index not in fills:
        return raw
    # A declared fill may have been through float32.
    fill = fills[index]
    return np.where((raw == fill) | (raw == float(np.float32(fill))), np.nan, raw)


def _words(rows: text.Rows, index: int) -> np.ndarray:
    return np.array([word or "" for word in rows.strings(index)])


def read_table(
    table: delimited.Table,
    header: Header,
    time: Mapping[str, int],
    options: Options,
    *,
    fills: Mapping[int, float] | None = None,
) -> Iterator[Records]:
    """Read a table whose place in its file is known, given the columns of its time and fills."""
    if not time:
        raise InputError("no column gives the time; name one with the columns option")
    selection = select(header, time.values(), options)
    dates = Dates(options.day_first)
    strings = [index for field, index in time.items() if field in time_fields.TEXT_FIELDS]
    for rows in table.blocks(strings + selection.worded, [*time.values(), *selection.numeric]):
        with rows.located():
            try:
                stamps = dates.of_rows(rows, time)
            except DayOrMonthError:
                _look_ahead(table, time, dates)
                stamps = dates.of_rows(rows, time)
            records = selection.records(stamps, functools.partial(_numbers, rows, fills or {}))
        yield from selection.by_source(records, functools.partial(_words, rows))


def find(path: Path, head: list[str], options: Options) -> tuple[delimited.Table, dict[str, int]]:
    """Find a table by the names in its header, and the columns of its time."""

    def score(cells: list[str]) -> int:
        meanings = [names.recognise(cell, options.columns)[0] for cell in cells[:_SCORED_CELLS]]
        return sum(meaning is not None for meaning in meanings) + len(find_time(cells, options))

    table = headers.find_table(path, head, score)
    if table is None:
        cause = "it is in no known solar-wind format, and no header names a time and a variable"
        if _BARE_LISTING.match(head[0]):
            cause += f"; an OMNIWeb listing needs {path.stem}.fmt beside it"
        raise InputError(cause)
    below = headers.first_row(head, table.start)
    row = [] if below is None else headers.split(head[below], table.delimiter)
    time = find_time(table.names, options)
    dated = [i for i, cell in enumerate(row) if looks_like_date(cell)]
    if len(dated) == 1 and time.keys() <= {"stamp"} and time.get("stamp") != dated[0]:
        # The dates stand under a name that we do not know, or under none.
        has_clock = time and ":" not in row[dated[0]]
        time = {"date": dated[0], "clock": time["stamp"]} if has_clock else {"stamp": dated[0]}
    if table.delimiter == " " and len(time) == 1 and len(row) == len(table.names) + 1:
        # The blank in "2003-10-29 06:00" made two fields under one name.
        (at,) = time.values()
        table.names.insert(at + 1, "")
        if table.units:
            table = dataclasses.replace(table, units=[*table.units[:at], "", *table.units[at:]])
        time = {"date": at, "clock": at + 1}
    return table, time


def read(path: Path, head: list[str], options: Options) -> Iterator[Records]:
    """Read a user's table, or a mission's that has a plain header."""
    table, time = find(path, head, options)
    origin = marked_origin(head[: table.start])
    header = Header(table.names, table.units, origin, archived=origin.named)
    return read_table(table, header, time, options)
