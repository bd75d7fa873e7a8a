"""The one reader of text tables, as archives write them and as people save them."""

import contextlib
import csv
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from heliocube.errors import InputError
from heliocube.io.files import HEAD_CHARS, open_file
from heliocube.parallel import spans, threaded

BLOCK_CHARS = 2**22
SLICE_CHARS = 2**19
DELIMITERS = ",;\t| "
MISSING = ["", "-", "--", "...", "\u2026", "n/a", "na", "nat", "null", "none", "<na>", "missing"]

_SPACE = ord(" ")
# A header is looked for until this many rows of data have gone by.
_ROWS_ABOVE_HEADER = 5

# #N/A, #DIV/0!
_SPREADSHEET_ERROR = r"#(N/A|[A-Z/0]+[!?])"
# A line that starts with # or a Markdown fence.
_COMMENT = re.compile(rf"^[ \t]*(?!{_SPREADSHEET_ERROR})(\"?#|```).*", re.MULTILINE)
_FILLER = re.compile(r'[\s,;|"]*')
_NOT_IN_KEY = re.compile(r"[^a-z0-9]")
_FIELD = re.compile(rb"\S+")
_WORD = re.compile(r"\w+")
_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)$"
# 1,234 and 1.234,5
_THOUSANDS_COMMA = r"\d,\d{3}(\D|$)"
_THOUSANDS_POINT = r"^[-+]?[1-9]\d{0,2}\.\d{3}(,|\.|$)"
# A comma that cannot be marking thousands: 0,125 or 4,5 or 4,5678
_DECIMAL_COMMA = r"(\b0,\d+|\d,(\d\d?|\d{4,}))(?![\d,])"
_QUOTED_DECIMAL_COMMA = rf'"[-+]?\d*{_DECIMAL_COMMA}(e[-+]?\d+)?"'
_COMMA_IN_DIGITS = r"\d,\d"
# A line that starts with a number or a date, and not with a name such as 1AU_IP_BX.
_DATA_ROW = re.compile(r'[\s,;|"]*[-+]?\d+[^a-z]*(\d|\Z)(?![a-z])', re.IGNORECASE)
# A number or a date, and not a unit with a digit in it, such as cm-3.
_DATA_CELL = re.compile(r"\d\d|^\W?\d+\W?\d*$")


class CellError(InputError):
    """A cell that cannot be read. `Rows.located` adds its line."""

    def __init__(self, cell: str, cause: str) -> None:
        super().__init__(f"{cell[:60]!r} {cause}")
        self.cell = cell


@lru_cache(4096)
def key(label: str) -> str:
    """Reduce a column name to what its spellings share.

    Examples
    --------
    >>> key("Proton Speed") == key("proton_speed")
    True
    """
    return _NOT_IN_KEY.sub("", label.lower())


def split(line: str, delimiter: str) -> list[str]:
    """Return the cells of one line. A space as `delimiter` stands for any run of blanks."""
    line = " ".join(line.split()) if delimiter == " " else line
    reader = csv.reader([line[:HEAD_CHARS]], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in next(reader, [])]


def delimiter_of(line: str) -> str:
    """Return the delimiter of a line that is known to be a row or a header."""
    return next((mark for mark in ";\t|," if mark in line.strip()), " ")


def is_filler(line: str) -> bool:
    """Tell whether a line is blank, bare separators or a comment."""
    return bool(_FILLER.fullmatch(line) or _COMMENT.match(line))


def clean(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Trim cells, and make null those that spell "no value"."""
    cells = pc.utf8_trim(cells, ' \t"\xa0')
    missing = pc.or_(
        pc.is_in(pc.ascii_lower(cells), pa.array(MISSING)),
        pc.match_substring_regex(cells, f"^{_SPREADSHEET_ERROR}$"),
    )
    return pc.if_else(missing, None, cells)


def first_match(cells: pa.ChunkedArray, pattern: str, *, invert: bool = False) -> str | None:
    """Return the first cell in which `pattern` is found, or is not."""
    found = pc.match_substring_regex(cells, pattern)
    hits = cells.filter(pc.invert(found) if invert else found)
    return hits[0].as_py() if len(hits) else None


def numbers(cells: pa.ChunkedArray, decimal_comma: bool = False) -> np.ndarray:
    """Read cells as float64, with NaN for no value."""
    if not decimal_comma:
        with contextlib.suppress(pa.ArrowInvalid):
            return cells.cast(pa.float64()).to_numpy()
    cells = pc.replace_substring(clean(cells), "\u2212", "-")
    grouped = _THOUSANDS_POINT if decimal_comma else _THOUSANDS_COMMA
    if cell := first_match(cells, grouped):
        raise CellError(cell, "is ambiguous: save the numbers without thousands separators")
    if decimal_comma:
        cells = pc.replace_substring(cells, ",", ".")
    try:
        return cells.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid as error:
        cell = first_match(cells, _NUMBER, invert=True) or ""
        raise CellError(cell, "is not a number") from error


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
class Rows:
    """A block of a table. Its columns are known by position."""

    cells: pa.Table
    text: str = ""
    first_line: Callable[[], int] = lambda: 1
    decimal_comma: bool = False

    @classmethod
    def of(cls, rows: Sequence[Sequence[str]], width: int) -> "Rows":
        """Take rows that are already cut into cells."""
        columns = zip(*rows, strict=True) if rows else [()] * width
        return cls(pa.table({str(i): pa.array(c, pa.string()) for i, c in enumerate(columns)}))

    def __len__(self) -> int:
        return self.cells.num_rows

    def __getitem__(self, column: int) -> pa.ChunkedArray:
        return self.cells[str(column)]

    def numbers(self, column: int) -> np.ndarray:
        """Read a column as float64."""
        return numbers(self[column], self.decimal_comma)

    def strings(self, column: int) -> list[str | None]:
        """Read a column as text, with None for no value."""
        return clean(self[column]).to_pylist()

    @contextlib.contextmanager
    def located(self) -> Iterator[None]:
        """Add the line number to the error about a cell."""
        try:
            yield
        except CellError as error:
            # The cell's words with anything between them, and not as part of longer words.
            words = r"\W+".join(map(re.escape, _WORD.findall(error.cell)[:12]))
            found = words and re.search(rf"(?<!\w){words}(?![^\WT])", self.text)
            if not found:
                raise
            line = self.first_line() + self.text.count("\n", 0, found.start())
            raise InputError(f"line {line}: {error}") from error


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
            text = _blank_out(text, mark, _COMMENT)
        for aside in self.asides:
            text = _blank_out(text, aside, re.compile(f"(?m)^{re.escape(aside)}.*"))
        decimal_comma = _has_decimal_comma(text, self.delimiter)
        slices = _slices(text if text.endswith("\n") else f"{text}\n")
        # Numbers are read as such if all are plain. If not, `numbers` sees to their text.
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


def first_row(head: Sequence[str], start: int) -> int | None:
    """Return the index of the first line from `start` on that is not filler."""
    return next((i for i in range(start, len(head)) if not is_filler(head[i])), None)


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
