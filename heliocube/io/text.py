"""The cells of a text table, as numbers or words."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heliocube.errors import InputError

MISSING = ["", "-", "--", "...", "\u2026", "n/a", "na", "nat", "null", "none", "<na>", "missing"]
# #N/A, #DIV/0!
SPREADSHEET_ERROR = r"#(N/A|[A-Z/0]+[!?])"

_NOT_IN_KEY = re.compile(r"[^a-z0-9]")
_WORD = re.compile(r"\w+")
_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)$"
# 1,234 and 1.234,5
_THOUSANDS_COMMA = r"\d,\d{3}(\D|$)"
_THOUSANDS_POINT = r"^[-+]?[1-9]\d{0,2}\.\d{3}(,|\.|$)"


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


def clean(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Trim cells, and make null those that spell "no value"."""
    cells = pc.utf8_trim(cells, ' \t"\xa0')
    missing = pc.or_(
        pc.is_in(pc.ascii_lower(cells), pa.array(MISSING)),
        pc.match_substring_regex(cells, f"^{SPREADSHEET_ERROR}$"),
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


@dataclass
class Rows:
    """A block of a table. Its columns are known by position."""

    cells: pa.Table
    text: str = ""
    first_line: Callable[[], int] = lambda: 1
    decimal_comma: bool = False

    @classmethod
    def of(cls, rows: Sequence[Sequence[str]], width: int) -> Rows:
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
