"""The one reader of text tables, as archives write them and as people save them."""

import contextlib
import csv
import gzip
import re
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from heliocube.errors import HeliocubeWarning, InputError

BLOCK_CHARS = 2**23
HEAD_CHARS = 2**16
DELIMITERS = ",;\t| "
MISSING = ["", "-", "--", "...", "\u2026", "n/a", "na", "nat", "null", "none", "<na>", "missing"]

_SPREADSHEET_ERROR = r"#(N/A|[A-Z/0]+[!?])"
_COMMENT = re.compile(rf"^[ \t]*(?!{_SPREADSHEET_ERROR})(\"?#|```).*", re.MULTILINE)
_FILLER = re.compile(r'[\s,;|"]*')


class CellError(InputError):
    """A cell that cannot be read. `Rows.located` adds its line."""

    def __init__(self, cell: str, cause: str) -> None:
        super().__init__(f"{cell[:60]!r} {cause}")
        self.cell = cell


@contextlib.contextmanager
def naming(name: object) -> Iterator[None]:
    """Report any fault in a file as one line that starts with its name."""
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{name}: the compressed file is cut off or damaged") from error
    except (InputError, OSError) as error:
        raise InputError(f"{name}: {getattr(error, 'strerror', None) or error}") from error


def nothing_readable(skipped: Sequence[str]) -> InputError:
    """Return the error for an input in which every file is bad."""
    others = f" (and none of the other {len(skipped) - 1:,} files could be read)"
    return InputError(skipped[0] + others * (len(skipped) > 1))


def skipped_warning(skipped: Sequence[str]) -> HeliocubeWarning:
    """Return the warning for bad files among good ones."""
    more = f" (and {len(skipped) - 1:,} more, in attrs['skipped'])"
    return HeliocubeWarning(f"Skipped {skipped[0]}" + more * (len(skipped) > 1))


def open_file(path: Path, mode: str = "rt") -> IO[Any]:
    """Open a file, gzipped or not, as UTF-8 text (``"rt"``) or bytes (``"rb"``)."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    text = {"encoding": "utf-8-sig", "errors": "replace"} if mode == "rt" else {}
    return opener(path, mode, **text)


@contextlib.contextmanager
def uncompressed(path: Path) -> Iterator[Path]:
    """Give a library that cannot read gzip a plain copy of the file."""
    if path.suffix.lower() != ".gz":
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, path.stem)
        with open_file(path, "rb") as source, copy.open("wb") as target:
            shutil.copyfileobj(source, target)
        yield copy


def read_head(path: Path) -> list[str]:
    """Return the first lines of a text file: enough to hold any header."""
    with open_file(path) as file:
        text = file.read(HEAD_CHARS) + file.readline(HEAD_CHARS)
    if not text.strip():
        raise InputError("the file is empty")
    if text.count("\0") > len(text) // 100:
        raise InputError("it is not UTF-8 text, nor a binary format that holds this kind of data")
    return text.split("\n")


def key(label: object) -> str:
    """Reduce a column name to what its spellings share.

    Examples
    --------
    >>> key("Proton Speed") == key("proton_speed")
    True
    """
    return re.sub(r"[^a-z0-9]", "", str(label).lower())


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
    grouped = r"^[-+]?[1-9]\d{0,2}\.\d{3}(,|\.|$)" if decimal_comma else r"\d,\d{3}(\D|$)"
    if cell := first_match(cells, grouped):
        raise CellError(cell, "is ambiguous: save the numbers without thousands separators")
    if decimal_comma:
        cells = pc.replace_substring(cells, ",", ".")
    try:
        return cells.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid as error:
        number = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)$"
        raise CellError(first_match(cells, number, invert=True) or "", "is not a number") from error


def _squeeze(data: bytes) -> bytes:
    """Leave one space between the fields of each line, and none at its ends."""
    chars = np.frombuffer(data.replace(b"\t", b" "), np.uint8)
    keep = chars != 32
    keep[1:] |= chars[:-1] > 32
    return chars[keep].tobytes().replace(b" \n", b"\n")


@dataclass
class Rows:
    """A block of a table. Its columns are known by position."""

    cells: pa.Table
    text: str = ""
    first_line: int = 1
    delimiter: str = ","

    @classmethod
    def of(cls, rows: Sequence[Sequence[str]], width: int) -> "Rows":
        """Take rows that are already cut into cells."""
        columns = zip(*rows, strict=True) if rows else [()] * width
        return cls(pa.table({str(i): pa.array(c, pa.string()) for i, c in enumerate(columns)}))

    def __len__(self) -> int:
        return self.cells.num_rows

    def __getitem__(self, column: int) -> pa.ChunkedArray:
        return self.cells[str(column)]

    @cached_property
    def decimal_comma(self) -> bool:
        """Whether some number has a comma that cannot be marking thousands."""
        delimiter = self.delimiter
        proof = r"\d,\d" if delimiter == ";" else r"(\b0,\d+|\d,(\d\d?|\d{4,}))(?![\d,])"
        mark = '"' if delimiter == "," else ","
        pattern = rf'"[-+]?\d*{proof}(e[-+]?\d+)?"' if delimiter == "," else proof
        return mark in self.text and bool(re.search(pattern, self.text[:HEAD_CHARS]))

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
            words = r"\W+".join(map(re.escape, re.findall(r"\w+", error.cell)[:12]))
            found = words and re.search(rf"(?<!\w){words}(?!\w)", self.text)
            if not found:
                raise
            line = self.first_line + self.text.count("\n", 0, found.start())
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
    header : str
        The header line, which is passed over where joined files repeat it.
    """

    path: Path
    names: list[str]
    delimiter: str
    start: int
    header: str = ""

    def blocks(self, columns: Sequence[int] | None = None) -> Iterator[Rows]:
        """Read the rows a block at a time, so that memory does not grow with the file."""
        empty = True
        with open_file(self.path) as file:
            for _ in range(self.start):
                file.readline()
            line = self.start + 1
            while text := file.read(BLOCK_CHARS) + file.readline(BLOCK_CHARS):
                if rows := self._parse(text, line, columns):
                    empty = False
                    yield rows
                line += text.count("\n") if len(text) >= BLOCK_CHARS else 0
        if empty:
            raise InputError("the table has no rows")

    def read(self) -> Rows:
        """Read all the rows of a small table."""
        blocks = list(self.blocks())
        text = "".join(block.text for block in blocks)
        return Rows(pa.concat_tables(b.cells for b in blocks), text, self.start + 1, self.delimiter)

    def _parse(self, text: str, line: int, columns: Sequence[int] | None) -> Rows | None:
        if "#" in text or "`" in text:
            text = _COMMENT.sub("", text)
        if self.header:
            text = text.replace(f"{self.header}\n", "\n")
        data = text.encode()
        if self.delimiter == " ":
            data = _squeeze(data + b"\n")
        elif b'"' in data:
            data = data.replace(f'{self.delimiter} "'.encode(), f'{self.delimiter}"'.encode())
        ragged: list[Any] = []

        def on_ragged(row: Any) -> str:
            # A footer is words; anything with a number in front may be a damaged row.
            if not re.match(r'[\s,;|"]*([-+.]?\d|\w+\W+\d)', row.text):
                return "skip"
            ragged.append(row)
            return "error"

        names = [str(i) for i in range(len(self.names))]
        try:
            cells = arrow_csv.read_csv(
                pa.py_buffer(data or b"\n"),
                arrow_csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 1, column_names=names
                ),
                arrow_csv.ParseOptions(delimiter=self.delimiter, invalid_row_handler=on_ragged),
                arrow_csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(names, pa.string()),
                    include_columns=names if columns is None else [names[i] for i in columns],
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid as error:
            raise InputError(self._ragged(ragged, data, line)) from error
        return Rows(_without_empty_rows(cells), text, line, self.delimiter)

    def _ragged(self, rows: list[Any], data: bytes, line: int) -> str:
        if not rows:
            return f"the table after line {line - 1} has a quote that is never closed"
        row = rows[0]
        whole = re.search(rb"(?m)^" + re.escape(row.text.encode()) + rb"$", data)
        line += data.count(b"\n", 0, whole.start() if whole else 0)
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
    best, found, rows_seen = (0, False), None, 0
    for i, line in enumerate(head):
        if re.match(r'[\s,;|"]*[-+]?\d+[^a-z]*(\d|\Z)(?![a-z])', line, re.IGNORECASE):
            rows_seen += 1
            if rows_seen > 5:
                break
            continue
        for delimiter in (mark for mark in DELIMITERS if mark in line.strip("# ")):
            if delimiter == " " and re.search("[,;]", line):
                continue
            names = split(line.lstrip("# "), delimiter)
            below = first_row(head, i + 1)
            fits = below is None or len(split(head[below], delimiter)) == len(names)
            if (known := score(names)) and (known, fits) > best:
                best, found = (known, fits), Table(path, names, delimiter, i + 1, line)
    return found


def headerless(path: Path, head: Sequence[str], row: str) -> Table | None:
    """Find a table with no header, whose first row starts as the pattern `row` does."""
    start = next((i for i, line in enumerate(head) if re.match(rf'[\s"]*{row}', line)), None)
    if start is None:
        return None
    delimiter = delimiter_of(head[start])
    return Table(path, [""] * len(split(head[start], delimiter)), delimiter, start)
