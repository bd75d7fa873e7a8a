"""Link the rows of successive frames into tracks, on plain arrays."""

import inspect
import math
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from heliocube.compiled import kernel

# Python links this many rows in less time than the compiled loop takes to load.
INTERPRETED_ROWS = 200


class Rows(NamedTuple):
    """The rows of a region table, sorted by time.

    Attributes
    ----------
    hours : numpy.ndarray
    latitude, longitude, tolerance : numpy.ndarray
        In degrees. The longitude is Carrington's.
    log_flux, log_area : numpy.ndarray
        The flux is NaN where it cannot be measured.
    noaa, harp : numpy.ndarray
        Codes from 1, and 0 for none.
    """

    hours: np.ndarray
    latitude: np.ndarray
    longitude: np.ndarray
    tolerance: np.ndarray
    log_flux: np.ndarray
    log_area: np.ndarray
    noaa: np.ndarray
    harp: np.ndarray


class _Tracks(NamedTuple):
    """Each row's track; each track's last row, NOAA code and HARP code; and each code's track."""

    of_row: np.ndarray
    last: np.ndarray
    noaa: np.ndarray
    harp: np.ndarray
    of_noaa: np.ndarray
    of_harp: np.ndarray


def link(rows: Rows, look_back: float) -> np.ndarray:
    """Return each row's track, numbered from 1.

    A row whose NOAA group or HARP has a track continues it. A frame's other rows, and the tracks
    seen in the last `look_back` hours, are paired one to one, cheapest first.
    """
    count = rows.hours.size
    tracks = _Tracks(*np.zeros((len(_Tracks._fields), count + 1), np.int64))
    starts = np.r_[np.flatnonzero(np.diff(rows.hours, prepend=np.nan) != 0), count]
    loop = _link if count > INTERPRETED_ROWS else inspect.unwrap(_link)
    loop(rows, tracks, starts, look_back)
    return tracks.of_row[:count]


@kernel()
def _link(rows: Rows, tracks: _Tracks, starts: np.ndarray, look_back: float) -> None:
    made, recent = 0, 0
    for frame in range(starts.size - 1):
        start, stop = starts[frame], starts[frame + 1]
        while rows.hours[start] - rows.hours[recent] > look_back:
            recent += 1
        _continue_named(rows, tracks, start, stop)
        _continue_nearest(rows, tracks, recent, start, stop, look_back)
        for row in range(start, stop):
            if tracks.of_row[row] == 0:
                track = tracks.of_noaa[rows.noaa[row]]
                if track == 0:
                    track = made = made + 1
                _join(rows, tracks, row, track)


@register_jitable
def _join(rows: Rows, tracks: _Tracks, row: int, track: int) -> None:
    tracks.of_row[row], tracks.last[track] = track, row
    if rows.noaa[row] > 0:
        tracks.noaa[track], tracks.of_noaa[rows.noaa[row]] = rows.noaa[row], track
    if rows.harp[row] > 0:
        tracks.harp[track] = rows.harp[row]
        if tracks.of_harp[rows.harp[row]] == 0:
            tracks.of_harp[rows.harp[row]] = track


@register_jitable
def _continue_named(rows: Rows, tracks: _Tracks, start: int, stop: int) -> None:
    for row in range(start, stop):
        track = tracks.of_noaa[rows.noaa[row]]
        if track > 0:
            _join(rows, tracks, row, track)
    for row in range(start, stop):
        track = tracks.of_harp[rows.harp[row]]
        if tracks.of_row[row] == 0 and track > 0 and tracks.last[track] < start:
            _join(rows, tracks, row, track)


@register_jitable
def _continue_nearest(
    rows: Rows, tracks: _Tracks, recent: int, start: int, stop: int, look_back: float
) -> None:
    """Pair the frame's free rows with the free tracks that end from the row `recent` on."""
    ends = [end for end in range(recent, start) if tracks.last[tracks.of_row[end]] == end]
    pairs = []
    for row in range(start, stop):
        for end in ends:
            if tracks.of_row[row] == 0:
                cost = _cost(rows, tracks, row, end, look_back)
                if cost < math.inf:
                    pairs.append((cost, row, end))
    pairs.sort()
    for _, row, end in pairs:
        track = tracks.of_row[end]
        if tracks.of_row[row] == 0 and tracks.last[track] == end:
            _join(rows, tracks, row, track)


@register_jitable
def _cost(rows: Rows, tracks: _Tracks, row: int, end: int, look_back: float) -> float:
    """Return the cost of letting `row` follow the last row of a track; infinite if it cannot."""
    limit = max(rows.tolerance[row], rows.tolerance[end])
    north = abs(rows.latitude[row] - rows.latitude[end])
    if north >= limit:
        return math.inf
    west = abs((rows.longitude[row] - rows.longitude[end] + 180) % 360 - 180)
    track = tracks.of_row[end]
    other_group = rows.noaa[row] > 0 and tracks.noaa[track] > 0
    other_patch = rows.harp[row] > 0 and tracks.harp[track] not in (0, rows.harp[row])
    if west >= limit or other_group or other_patch:
        return math.inf
    # Size counts, or a passing fragment would take a large region's track.
    size = abs(rows.log_flux[row] - rows.log_flux[end])
    if math.isnan(size):
        size = abs(rows.log_area[row] - rows.log_area[end])
    return math.hypot(north, west) / limit + size + (rows.hours[row] - rows.hours[end]) / look_back
