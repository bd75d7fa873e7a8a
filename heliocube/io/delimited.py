"""The one reader of text tables, as archives write them and as people save them."""

import contextlib
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from heliocube.errors import InputError
from heliocube.io.files import HEAD_CHARS, open_file
from heliocube.io.text import SPREADSHEET_ERROR, Rows
from heliocube.parallel import spans, threaded

BLOCK_CHARS = 2**22
SLICE_CHARS = 2**19
# A line that starts with # or a Markdown fence.
COMMENT = re.compile(rf"^[ \t]*(?!{SPREADSHEET_ERROR})(\"?#|```).*", re.MULTILINE)

_SPACE = ord(" ")
_FIELD = re.compile(rb"\S+")
# A comma that cannot be marking thousands: 0,125 or 4,5 or 4,5678
_DECIMAL_COMMA = r"(\b0,\d+|\d,(\d\d?|\d{4,}))(?![\d,])"
_QUOTED_DECIMAL_COMMA = rf'"[-+]?\d*{_DECIMAL_COMMA}(e[-+]?\d+)?"'
_COMMA_IN_DIGITS = r"\d,\d"


def _squeeze(data: bytes) -> np.ndarray:
    """Leave one space between the fields of each line, and none at its ends."""
    chars = np.frombuffer(data.replace(b"\t", b" "), np.uint8)
    keep = chars != _SPACE
    keep[1:] |= chars[:-1] > _SPACE
    chars = chars.compress(keep)
    ends = np.flatnonzero(chars[1:] == ord("\n"))
    chars[ends[chars[ends] == _SPACE]] = ord("\r")
    return chars


def _aligned_columns(data: bytes, width: int, wanted: Sequence[int]) -> np.ndarray | None:
    """Cut some of `width` columns out of lines, as CSV, if each ends at one place in every line."""
    length = data.find(b"\n") + 1
    ends = np.array([word.end() for word in _FIELD.finditer(data, 0, length)])
    if len(data) % length or len(ends) != width:
        return None
    lines = np.frombuffer(data, np.uint8).reshape(-1, length)
    if (lines[:, -1] != ord("\n")).any():
        return None
    starts = np.append(0, ends[:-1] + 1)
    # Each column is taken with the blank after it, which becomes the comma.
    cut = np.hstack([lines[:, starts[i] : ends[i] + 1] for i in wanted])
    commas = np.cumsum((ends + 1 - starts)[wanted]) - 1
    if (cut[:, commas] > _SPACE).any() or (cut[:, commas - 1] <= _SPACE).any():
        return None
    before = starts[wanted]
    if (lines[:, before[before > 0] - 1] > _SPACE).any():
        return None
    cut[:, commas] = ord(",")
    cut[:, -1] = ord("\n")
    return cut.ravel()


def _blank_out(text: str, mark: str, pattern: re.Pattern[str]) -> str:
    """Empty the lines that match. Each holds `mark`, which is far quicker to search for."""
    at = text.find(mark[0])
    if at < 0 or (at := text.find(mark, at)) < 0:
        return text
    start = text.rfind("\n", 0, at) + 1
    return text[:start] + pattern.sub("", text[start:])


def _slices(text: str) -> list[str]:
    """Cut text between lines, for the threads to share. A quoted cell may hold a line break."""
    if '"' in text:
        return [text]
    size = len(text) // math.ceil(len(text) / SLICE_CHARS) + 1
    cuts = [text.find("\n", at) + 1 or len(text) for at in range(size, len(text), size)]
    return [text[a:b] for a, b in pairwise([0, *cuts, len(text)])]


def _has_decimal_comma(text: str, delimiter: str) -> bool:
    """Tell whether some number has a comma that cannot be marking thousands."""
    if delimiter == ",":
        mark, pattern = '"', _QUOTED_DECIMAL_COMMA
    elif delimiter == ";":
        mark, pattern = ",", _COMMA_IN_DIGITS
    else:
        mark, pattern = ",", _DECIMAL_COMMA
    at = text.find(mark)
    return at >= 0 and bool(re.search(pattern, text[max(0, at - 99) : at + HEAD_CHARS]))


@dataclass
class Table:
    """Where a table lies in a text file.

    Attributes
    ----------
    path : pathlib.Path
        The file.
    names : list of str
        One for each column.
    delimiter : str
        What separates cells; a space stands for any run of blanks.
    start : int
        The number of lines before the first row.
    asides : sequence of str
        How lines start that are not rows: a footer, or the header where joined files repeat it.
    units : sequence of str
        One for each column, if the file has a row of them.
    """

    path: Path
    names: list[str]
    delimiter: str
    start: int
    asides: Sequence[str] = ()
    units: Sequence[str] = ()

    def blocks(self, strings: Sequence[int], numeric: Sequence[int] = ()) -> Iterator[Rows]:
        """Read some columns a block at a time, so that memory does not grow with the file."""
        empty = True
        with open_file(self.path) as file:
            offset = sum(len(file.readline()) for _ in range(self.start))
            while text := file.read(BLOCK_CHARS) + file.readline(BLOCK_CHARS):
                if rows := self._rows(text, partial(self._line, offset), strings, numeric):
                    empty = False
                    yield rows
                offset += len(text)
        if empty:
            raise InputError("the table has no rows")

    def read(self) -> Rows:
        """Read all of a small table."""
        blocks = list(self.blocks(range(len(self.names))))
        cells, text = pa.concat_tables(b.cells for b in blocks), "".join(b.text for b in blocks)
        return replace(blocks[0], cells=cells, text=text)

    def _line(self, offset: int) -> int:
        """Return the number of the line at a character. Only an error is worth the counting."""
        with open_file(self.path) as file:
            sizes = (span.stop - span.start for span in spans(offset, BLOCK_CHARS))
            return 1 + sum(file.read(size).count("\n") for size in sizes)

    def _rows(
        self, text: str, line: Callable[[], int], strings: Sequence[int], numeric: Sequence[int]
    ) -> Rows:
        for mark in "#`":
            text = _blank_out(text, mark, COMMENT)
        for aside in self.asides:
            text = _blank_out(text, aside, re.compile(f"(?m)^{re.escape(aside)}.*"))
        decimal_comma = _has_decimal_comma(text, self.delimiter)
        slices = _slices(text if text.endswith("\n") else f"{text}\n")
        # Numbers are read as such if all are plain. If not, `Rows.numbers` sees to their text.
        number_types = (
            [pa.float64(), pa.string()] if numeric and not decimal_comma else [pa.string()]
        )
        for number in number_types:
            types = {str(i): number for i in numeric} | {str(i): pa.string() for i in strings}
            ragged: list[arrow_csv.InvalidRow] = []
            with contextlib.suppress(pa.ArrowInvalid):
                cells = pa.concat_tables(threaded(partial(self._parse, types, ragged), slices))
                return Rows(_without_empty_rows(cells), text, line, decimal_comma)
        raise InputError(self._fault(ragged, text, line()))

    def _may_be_row(self, line: str) -> bool:
        """Tell a damaged row from a footer: it has a number at its start, or just after a word."""
        before = r"\w+\W+" if self.delimiter == " " else rf"\w+\W+|.*[{self.delimiter}]\W*"
        return bool(re.match(rf"\W*({before})?\d", line[:200]))

    def _parse(
        self, types: dict[str, pa.DataType], ragged: list[arrow_csv.InvalidRow], text: str
    ) -> pa.Table:
        def on_ragged(row: arrow_csv.InvalidRow) -> str:
            if not self._may_be_row(row.text):
                return "skip"
            ragged.append(row)
            return "error"

        if self.delimiter != " " and '"' in text:
            text = text.replace(f'{self.delimiter} "', f'{self.delimiter}"')
        data: bytes | np.ndarray
        delimiter, names = self.delimiter, [str(i) for i in range(len(self.names))]
        wanted, all_numbers = list(map(int, types)), pa.string() not in types.values()
        if delimiter != " ":
            data = text.encode()
        elif (
            all_numbers and (cut := _aligned_columns(text.encode(), len(names), wanted)) is not None
        ):
            # Archives align their numbers, and those that are not wanted then need no parsing.
            data, delimiter, names = cut, ",", list(types)
        else:
            data = _squeeze(text.encode())
        return arrow_csv.read_csv(
            pa.py_buffer(data if len(data) else b"\n"),
            arrow_csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            arrow_csv.ParseOptions(delimiter=delimiter, invalid_row_handler=on_ragged),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                column_types=types,
                include_columns=list(types),
                null_values=["", " "],
                strings_can_be_null=True,
            ),
        )

    def _fault(self, ragged: list[arrow_csv.InvalidRow], text: str, line: int) -> str:
        if not ragged:
            return f"the table after line {line - 1} has a quote that is never closed"
        row = ragged[0]
        # The row as it was before its blanks were squeezed.
        words = r"\s+".join(map(re.escape, row.text.split()[:200]))
        found = re.search(rf"(?m)^[ \t]*{words}[ \t]*$", text)
        line += text.count("\n", 0, found.start() if found else 0)
        cause = "cut off" if row.actual_columns < row.expected_columns else "damaged"
        return (
            f"line {line} has {row.actual_columns} fields where {row.expected_columns} are "
            f"expected; the file may be {cause}"
        )


def _without_empty_rows(cells: pa.Table) -> pa.Table:
    if not all(column.null_count for column in cells.columns):
        return cells
    return cells.filter(np.any([column.is_valid().to_numpy() for column in cells.columns], axis=0))
