"""Excel workbooks, which go through the readers of text so that those find the header."""

import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from heliocube.errors import InputError


class _Sheet(NamedTuple):
    """A sheet's name, its number of cells, and a CSV file of it, named as the workbook is."""

    name: str
    size: int
    path: Path


def _sheets(workbook: Path) -> Iterator[_Sheet]:
    """Save each sheet as a spreadsheet would. Its file lasts until the next sheet is asked for."""
    with tempfile.TemporaryDirectory() as folder, workbook.open("rb") as file:
        copy = Path(folder, workbook.name)
        try:
            with pd.ExcelFile(file, engine="openpyxl") as book:
                for name in book.sheet_names:
                    cells = pd.read_excel(book, name, header=None, dtype=object)
                    cells.to_csv(copy, header=False, index=False)
                    yield _Sheet(str(name), cells.size, copy)
        except (zipfile.BadZipFile, KeyError, ValueError, OSError) as error:
            raise InputError("it is not a whole Excel workbook") from error


def read_first[T](workbook: Path, read: Callable[[Path], T]) -> tuple[T, list[str]]:
    """Return what `read` makes of the first sheet that it takes, and the faults of those before.

    Raises
    ------
    InputError
        If it takes none, with the fault of the largest.
    """
    faults: dict[str, int] = {}
    for sheet in _sheets(workbook):
        try:
            return read(sheet.path), list(faults)
        except InputError as error:
            faults[f"sheet {sheet.name}: {error}"] = sheet.size
    raise InputError(max(faults, key=lambda fault: faults[fault], default="it has no sheet"))
