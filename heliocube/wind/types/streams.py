"""Fast streams and their compressed leading edges, by rule, from hourly means at 1 AU.

A stream is a peak of the smoothed speed. The smoothing, the limits and the levels are those that
reproduce the list of Collin et al. (2025).
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from heliocube.wind.series import Columns
from heliocube.wind.types.inputs import bridged, running_mean, runs

SMOOTHING_HOURS = 24
LEAST_PEAK = 390
LEAST_RISE = 35
# The wind over the poles ripples by more than LEAST_RISE, but by less than this share.
LEAST_RELATIVE_RISE = 0.07
LEAST_APART = 96
LONGEST_SLOPE = 240
LONGEST_GAP = 48
# A stream ends where it has lost this share of its height.
END_LEVEL = 0.6
LONGEST_PILE_UP = 36
# A stream often has a plateau, so its peak is the first crest beyond this share of its rise.
PEAK_LEVEL = 0.8


@dataclass(frozen=True)
class Stream:
    """A stream, by its hours. Its compression runs from `start` to `peak`, and `end` is outside.

    `height` is how far, in km/s, its smoothed speed stands above the wind on both sides.
    """

    start: int
    interface: int
    peak: int
    end: int
    height: float


def _smoothed(speed: np.ndarray) -> np.ndarray:
    reach = 4 * SMOOTHING_HOURS
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / SMOOTHING_HOURS) ** 2)
    return np.convolve(np.pad(speed, reach, "edge"), weights / weights.sum(), "valid")


def _descent(slope: np.ndarray) -> np.ndarray:
    """Cut the speeds that lead away from a peak where they first pass it again."""
    slope = slope[:LONGEST_SLOPE]
    first_higher = (slope > slope[0]).argmax()
    return slope[:first_higher] if first_higher else slope


def _crests(smooth: np.ndarray) -> list[int]:
    """Return the hours of the peaks, leaving out each that is near a higher one."""
    rising = np.diff(smooth, append=-np.inf) > 0
    peaks = 1 + np.flatnonzero(rising[:-1] & ~rising[1:])
    peaks = peaks[smooth[peaks] >= LEAST_PEAK]
    free, kept = np.ones(len(smooth), bool), []
    for peak in peaks[np.argsort(-smooth[peaks], kind="stable")].tolist():
        if free[peak]:
            kept.append(peak)
            free[max(peak - LEAST_APART + 1, 0) : peak + LEAST_APART] = False
    return sorted(kept)


def _pile_up(hours: Columns) -> np.ndarray:
    """Return the mean logarithm of density and field, each less its mean over ten days."""
    total, count = 0.0, 0.0
    for name in ("proton_density", "Bmag"):
        values = np.log(np.where(hours[name] > 0, hours[name], np.nan))
        values = running_mean(values, 2, 2) - running_mean(values, 120, 120)
        total, count = total + np.nan_to_num(values), count + np.isfinite(values)
    return total / np.maximum(count, 1)


def _leading_edge(speed: np.ndarray, pile_up: np.ndarray) -> tuple[int, int, int]:
    """Return the start, interface and peak, among hours that reach from slow wind into a stream."""
    top = int(speed.argmax())
    bottom = int(speed[: top + 1].argmin())
    level = (speed - speed[bottom]) / max(speed[top] - speed[bottom], 1)
    peak = bottom + int((level[bottom:] >= PEAK_LEVEL).argmax())
    while peak < top and speed[peak + 1] > speed[peak]:
        peak += 1
    rows = np.arange(bottom, peak + 1)
    rise = level.take(rows + 3, mode="clip") - level.take(rows - 3, mode="clip")
    # The interface is where the speed climbs fastest through compressed wind.
    interface = bottom + int((rise + 0.5 * pile_up[rows]).argmax())
    earliest = max(interface - LONGEST_PILE_UP, 0)
    ahead = pile_up[earliest : interface + 1]
    calm = np.flatnonzero(ahead[: ahead.argmax()] < max(ahead.max() / 3, 0))
    start = earliest + int(calm[-1] + 1 if len(calm) else ahead.argmin())
    return min(start, max(interface - 1, 0)), interface, peak


def _streams_in(speed: np.ndarray, pile_up: np.ndarray, offset: int) -> list[Stream]:
    """Find the streams in a stretch with no gaps, which begins at the hour `offset`."""
    smooth, lightly = _smoothed(speed), running_mean(speed, 2, 2)
    found: list[Stream] = []
    taken = 0
    for crest in _crests(smooth):
        before, after = _descent(smooth[crest::-1]), _descent(smooth[crest:])
        # Where the data end before the stream does, its rise alone must tell.
        cut_short = crest + len(after) == len(smooth) and len(after) < LONGEST_SLOPE
        height = smooth[crest] - (before.min() if cut_short else max(before.min(), after.min()))
        if height < max(LEAST_RISE, LEAST_RELATIVE_RISE * smooth[crest]):
            continue
        fallen = np.flatnonzero(after < smooth[crest] - END_LEVEL * height)
        end = crest + int(fallen[0] if len(fallen) else len(after))
        risen = crest - int(np.argmax(before < smooth[crest] - END_LEVEL * height))
        first = max(risen - 2 * SMOOTHING_HOURS, taken)
        edge = slice(first, min(crest + SMOOTHING_HOURS, end))
        start, interface, peak = _leading_edge(lightly[edge], pile_up[edge])
        if peak > start:
            start, interface, peak = (offset + first + hour for hour in (start, interface, peak))
            found.append(Stream(start, interface, peak, offset + end, float(height)))
            taken = edge.stop
    # A stream that rides on another's tail ends that one.
    cut = [replace(one, end=min(one.end, following.start)) for one, following in pairwise(found)]
    return cut + found[-1:]


def find_streams(hours: Columns) -> list[Stream]:
    """Return every stream in order, including those that are really fast ICMEs."""
    speed = bridged(hours["proton_speed"], LONGEST_GAP)
    with np.errstate(all="ignore"):  # Gaps give NaN, as they should.
        pile_up = _pile_up(hours)
    found = []
    for start, stop in zip(*runs(~np.isnan(speed)), strict=True):
        found += _streams_in(speed[start:stop], pile_up[start:stop], int(start))
    return found
