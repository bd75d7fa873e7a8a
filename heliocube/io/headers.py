"""Find a table among the first lines of a text file: its header, delimiter and first row."""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from heliocube.io.delimited import COMMENT, Table
from heliocube.io.files import HEAD_CHARS

DELIMITERS = ",;\t| "
# A header is looked for until this many rows of data have gone by.
_ROWS_ABOVE_HEADER = 5

_FILLER = re.compile(r'[\s,;|"]*')
# A line that starts with a number or a date, and not with a name such as 1AU_IP_BX.
_DATA_ROW = re.compile(r'[\s,;|"]*[-+]?\d+[^a-z]*(\d|\Z)(?![a-z])', re.IGNORECASE)
# A number or a date, and not a unit with a digit in it, such as cm-3.
_DATA_CELL = re.compile(r"\d\d|^\W?\d+\W?\d*$")


def split(line: str, delimiter: str) -> list[str]:
    """Return the cells of one line. A space as `delimiter` stands for any run of blanks."""
    line = " ".join(line.split()) if delimiter == " " else line
    reader = csv.reader([line[:HEAD_CHARS]], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in next(reader, [])]


def delimiter_of(line: str) -> str:
    """Return the delimiter of a line that is known to be a row or a header."""
    return next((mark for mark in ";\t|," if mark in line.strip()), " ")


def _is_filler(line: str) -> bool:
    """Tell whether a line is blank, bare separators or a comment."""
    return bool(_FILLER.fullmatch(line) or COMMENT.match(line))


def first_row(head: Sequence[str], start: int) -> int | None:
    """Return the index of the first line from `start` on that is not filler."""
    return next((i for i in range(start, len(head)) if not _is_filler(head[i])), None)


def _fitted(table: Table, head: Sequence[str]) -> Table:
    """Fit a table to the row below its header, which holds units if it has no number or date."""
    below = first_row(head, table.start)
    if below is None:
        return table
    cells = split(head[below], table.delimiter)
    width = len(table.names)
    if not any(cells[width:] + table.names[len(cells) :]):
        # Only the header, or only the rows, may end in a separator.
        table = replace(table, names=(table.names + [""] * len(cells))[: len(cells)])
    data = any(_DATA_CELL.search(cell) and cell != "1" for cell in cells)
    if data or len(cells) != len(table.names):
        return table
    return replace(table, start=below + 1, units=cells)


def _possible_delimiters(line: str) -> list[str]:
    """List what may separate the names in a line. Beside commas or semicolons, blanks do not."""
    marks = [mark for mark in DELIMITERS if mark in line.strip("# ")]
    if "," in line or ";" in line:
        return [mark for mark in marks if mark != " "]
    return marks


def find_table(path: Path, head: Sequence[str], score: Callable[[list[str]], int]) -> Table | None:
    """Find the header and the delimiter, below any titles and comments.

    Parameters
    ----------
    path : pathlib.Path
        The file.
    head : list of str
        Its first lines.
    score : callable
        Given a line's cells, how many the caller knows as column names. The best line is
        the header, if it scores at all.
    """
    best, found, rows_seen = (False, 0), None, 0
    for i, line in enumerate(head):
        if _DATA_ROW.match(line):
            rows_seen += 1
            if rows_seen > _ROWS_ABOVE_HEADER:
                break
            continue
        below = first_row(head, i + 1)
        for delimiter in _possible_delimiters(line):
            names = split(line.lstrip("# "), delimiter)
            if not (known := score(names)):
                continue
            fits = below is None or len(split(head[below], delimiter)) == len(names)
            if (fits, known) > best:
                best, found = (fits, known), Table(path, names, delimiter, i + 1, [line])
            if fits:
                break
    return None if found is None else _fitted(found, head)


def headerless(path: Path, head: Sequence[str], row: str) -> Table | None:
    """Find a table with no header, whose first row starts as the pattern `row` does."""
    start = next((i for i, line in enumerate(head) if re.match(rf'[\s"]*{row}', line)), None)
    if start is None:
        return None
    delimiter = delimiter_of(head[start])
    return Table(path, [""] * len(split(head[start], delimiter)), delimiter, start)
