"""A table with named columns: a user's CSV, and the body of most archives' text."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from heliocube.errors import InputError
from heliocube.io import text, times
from heliocube.io.wind import names
from heliocube.io.wind.options import Options
from heliocube.io.wind.records import Origin, Records


def find_time(labels: Sequence[str], options: Options) -> dict[str, int]:
    """Find the time's columns, after the user's renaming."""
    renamed = {text.key(theirs): ours for theirs, ours in options.columns.items()}
    return times.time_columns([renamed.get(text.key(label), label) for label in labels])


def choose_columns(
    labels: Sequence[str], time: Mapping[str, int], options: Options, *, cdaweb: bool = False
) -> tuple[list[names.Column], list[str]]:
    """Return the columns to read, and the labels of those that are left."""
    others = [
        "" if i in time.values() or (times.is_time_field(x) and x not in options.columns) else x
        for i, x in enumerate(labels)
    ]
    columns = names.select(others, options.columns, options.units, cdaweb=cdaweb)
    taken = {column.index for column in columns}
    return columns, [label for i, label in enumerate(others) if label and i not in taken]


def _look_ahead(table: text.Table, time: Mapping[str, int], dates: times.Dates) -> None:
    """Read on until some date shows whether the day or the month comes first."""
    for rows in table.blocks(list(time.values())):
        with contextlib.suppress(text.CellError):
            dates.of_rows(rows, time)
        if dates.day_first is not None:
            return


def read_table(
    table: text.Table,
    options: Options,
    origin: Origin,
    *,
    time: Mapping[str, int] | None = None,
    cdaweb: bool = False,
    dates: times.Dates | None = None,
) -> Iterator[Records]:
    """Read a table whose place is known."""
    time = time or find_time(table.names, options)
    if not time:
        raise InputError("no column gives the time; name one with the columns option")
    columns, ignored = choose_columns(table.names, time, options, cdaweb=cdaweb)
    stated = {c.name: c.unit or (table.units[c.index] if table.units else "") for c in columns}
    dates = dates or times.Dates(options.day_first)
    strings = [i for field, i in time.items() if field in times.TEXT_FIELDS]
    for rows in table.blocks(strings, [*time.values(), *(column.index for column in columns)]):
        with rows.located():
            try:
                stamps = dates.of_rows(rows, time)
            except times.DayOrMonthError:
                _look_ahead(table, time, dates)
                stamps = dates.of_rows(rows, time)
            values = {column.name: rows.numbers(column.index) for column in columns}
        yield Records(stamps, values, stated, origin, ignored)


def read(path: Path, head: list[str], options: Options) -> Iterator[Records]:
    """Read a user's table."""

    def score(cells: list[str]) -> int:
        known = sum(bool(names.recognise(cell, options.columns)[0]) for cell in cells[:200])
        return known + len(find_time(cells, options))

    table = text.find_table(path, head, score)
    if table is None:
        raise InputError(
            "it is in no known solar-wind format, and no header names a time and a variable"
        )
    below = text.first_row(head, table.start)
    row = [] if below is None else text.split(head[below], table.delimiter)
    time = find_time(table.names, options)
    dated = [i for i, cell in enumerate(row) if times.looks_like_date(cell)]
    if len(dated) == 1 and time.keys() <= {"stamp"} and time.get("stamp") != dated[0]:
        # The dates stand under a name that we do not know, or under none.
        clock = time and ":" not in row[dated[0]]
        time = {"date": dated[0], "clock": time["stamp"]} if clock else {"stamp": dated[0]}
    if table.delimiter == " " and len(time) == 1 and len(row) == len(table.names) + 1:
        # The blank in "2003-10-29 06:00" made two fields under one name.
        (at,) = time.values()
        table.names.insert(at + 1, "")
        table.units = table.units and [*table.units[:at], "", *table.units[at:]]
        time = {"date": at, "clock": at + 1}
    yield from read_table(table, options, Origin(), time=time)
