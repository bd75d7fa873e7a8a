"""From each hour's probabilities to ICMEs with a sheath, a start and an end."""

from dataclasses import dataclass

import numpy as np

from heliocube.wind.types.inputs import running_mean, runs
from heliocube.wind.types.network import EJECTA, SHEATH

# Limits a little under a half give the best F1 scores.
EJECTA_ABOVE = 0.38
SHEATH_ABOVE = 0.45
# A dip or a gap of up to this many hours does not divide an ICME.
LONGEST_DIP = 3
LONGEST_GAP = 12
SHORTEST = 3
LONGEST_SHEATH = 48


@dataclass(frozen=True)
class Icme:
    """An ICME, by its hours: sheath from `disturbance`, ejecta from `start`, and `end` outside."""

    disturbance: int
    start: int
    end: int


def _joined(flags: np.ndarray, longest: int) -> np.ndarray:
    """Set each run of False that lies between two True, and is no longer than `longest`."""
    joined = flags.copy()
    starts, stops = runs(flags)
    for stop, start in zip(stops[:-1], starts[1:], strict=True):
        if start - stop <= longest:
            joined[stop:start] = True
    return joined


def find_icmes(parts: np.ndarray, measured: np.ndarray) -> list[Icme]:
    """Return every candidate, however weak, from the probabilities over (part, hour)."""
    covered = _joined(measured, LONGEST_GAP)
    ejecta = _joined((running_mean(parts[EJECTA], 1, 1) > EJECTA_ABOVE) & covered, LONGEST_DIP)
    disturbed = np.where(covered, parts[SHEATH] + parts[EJECTA], 0)
    found, free = [], 0
    for start, end in zip(*runs(ejecta), strict=True):
        if measured[start:end].sum() < SHORTEST:
            continue
        # The sheath is the stretch ahead that gathers the most probability beyond the limit.
        ahead = disturbed[max(start - LONGEST_SHEATH, free) : start][::-1]
        hours = np.append(0, np.cumsum(ahead - SHEATH_ABOVE)).argmax()
        found.append(Icme(int(start - hours), int(start), int(end)))
        free = end
    return found
