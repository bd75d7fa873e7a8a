"""Leaving out the mistyped rows of an event list, and saying which they are."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heliocube.errors import InputError
from heliocube.io.dates import Dates, DayOrMonthError
from heliocube.io.text import CellError

# More than this is no slip of the hand, but a column that holds something else.
MAX_TYPOS = 20


def _typos(cells: pa.ChunkedArray, first: int, dates: Dates) -> Iterator[tuple[int, str]]:
    """Yield the place and the fault of each cell that is no date, by halving."""
    try:
        dates.read(cells)
    except CellError as error:
        half = len(cells) // 2
        if half:
            yield from _typos(cells[:half], first, dates)
            yield from _typos(cells[half:], first + half, dates)
        elif not isinstance(error, DayOrMonthError):
            yield first, str(error)


def read_times(
    columns: Sequence[pa.ChunkedArray], dates: Dates
) -> tuple[list[np.ndarray], dict[int, str]]:
    """Read columns of times. Return them, with NaT for a typo, and each such row's fault."""
    try:
        return dates.read_together(columns), {}
    except DayOrMonthError:
        raise
    except CellError:
        cells = pa.chunked_array([chunk for column in columns for chunk in column.chunks])
        typos = dict(islice(_typos(cells, 0, dates), MAX_TYPOS + 1))
        rows = len(columns[0])
        faults = {place % rows: fault for place, fault in typos.items()}
        if len(typos) > MAX_TYPOS or len(faults) == rows:
            raise
    mistyped = np.isin(np.arange(len(cells)), list(typos))
    return np.split(dates.read(pc.if_else(mistyped, None, cells)), len(columns)), faults


def sound_rows(events: pd.DataFrame, typos: dict[int, str]) -> tuple[pd.DataFrame, list[str]]:
    """Return the events that start and then end, and what is wrong with each of the others."""
    faults = {row: f"event {row + 1}: {fault}" for row, fault in typos.items()}
    for row in np.flatnonzero(~(events["start"] <= events["end"])):
        start, end = events["start"].iloc[row], events["end"].iloc[row]
        fault = "lacks a time" if pd.isna(start) or pd.isna(end) else "ends before it starts"
        faults.setdefault(int(row), f"the event from {start} to {end} {fault}")
    listed = [faults[row] for row in sorted(faults)]
    if faults and len(faults) == len(events):
        raise InputError(listed[0])
    return events.drop(events.index[list(faults)]), listed
