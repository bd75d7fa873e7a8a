"""Who took a cube's data, and whether its inputs may be merged."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from heliocube import missions
from heliocube.errors import InputError
from heliocube.io.times import DAY
from heliocube.io.wind.earth import SIDEREAL_RATE
from heliocube.io.wind.records import Fix, Piece
from heliocube.notes import first_few

# The speed that escapes the Sun from 1 AU, in AU a day. No spacecraft is much faster than that.
_ESCAPE_SPEED = 0.0243
# What rounding may add to the way between two places, in AU.
_SLACK = 0.05
# Over a longer gap, nothing shows that two tables are of one spacecraft.
_LONGEST_GAP = 90 * DAY


@dataclass(frozen=True)
class Observer:
    """A cube's observer.

    Attributes
    ----------
    source : str
        Its name, or those of several joined by ``+``.
    earth_share : float, optional
        If it is near Earth, its distance from the Sun as a share of Earth's.
    notes : list of str
        What was assumed.
    """

    source: str
    earth_share: float | None
    notes: list[str]


def _files(pieces: Sequence[Piece]) -> str:
    return first_few(sorted({piece.file for piece in pieces}))


def _describe(pieces: Sequence[Piece]) -> str:
    """Say who took some pieces, and where."""
    source = pieces[0].product.origin.source
    who = source if source != missions.UNKNOWN.name else "an unnamed spacecraft"
    distances = [fix.distance for piece in pieces for fix in piece.track if fix.distance]
    if missions.is_near_earth(source) and not any(piece.away for piece in pieces):
        where = "near Earth, at 1 AU"
    elif not distances:
        where = "away from Earth"
    else:
        nearest, farthest = f"{min(distances):.2g}", f"{max(distances):.2g}"
        where = f"at {nearest} AU" if nearest == farthest else f"at {nearest} to {farthest} AU"
    return f"{who} {where} ({_files(pieces)})"


def _refusal(one: Sequence[Piece], other: Sequence[Piece]) -> InputError:
    advice = "read each on its own"
    if not (one[0].product.origin.named and other[0].product.origin.named):
        advice += ", or if they are one spacecraft, name it with the spacecraft option"
    return InputError(
        f"{_describe(one)} and {_describe(other)} are not known to be in one place, so they "
        f"cannot be merged; {advice}"
    )


def _position(fix: Fix, angles: bool) -> tuple[float, float, float]:
    """Return a fix in inertial axes, in AU."""
    distance = fix.distance or 1.0
    if not angles:
        return distance, 0.0, 0.0
    latitude = math.radians(fix.latitude or 0.0)
    longitude = math.radians((fix.longitude or 0.0) + SIDEREAL_RATE * fix.time / DAY)
    level = distance * math.cos(latitude)
    return level * math.cos(longitude), level * math.sin(longitude), distance * math.sin(latitude)


def _within_reach(earlier: Fix, later: Fix) -> bool:
    """Tell whether one spacecraft could have been at both."""
    gap, angles = later.time - earlier.time, None not in (*earlier, *later)
    speed = _ESCAPE_SPEED / math.sqrt(min(earlier.distance or 1.0, later.distance or 1.0))
    way = math.dist(_position(earlier, angles), _position(later, angles))
    return gap <= _LONGEST_GAP and way <= _SLACK + speed * gap / DAY


def _check_one_track(pieces: Sequence[Piece]) -> None:
    """Refuse unnamed tables, some from away from Earth, unless their places form one path."""
    inputs = defaultdict(list)
    for piece in pieces:
        if piece.rows:
            inputs[piece.input].append(piece)
    away = next(group for group in inputs.values() if any(piece.away for piece in group))
    for group in inputs.values():
        if not any(piece.track for piece in group):
            raise _refusal(away, group)
    fixes = [(fix, piece.input) for piece in pieces for fix in piece.track]
    fixes.sort(key=lambda pair: pair[0].time)
    for (earlier, one), (later, other) in itertools.pairwise(fixes):
        if one != other and not _within_reach(earlier, later):
            raise _refusal(inputs[one], inputs[other])


def _away_from_earth(source: str, pieces: Sequence[Piece], option: str | None) -> Observer:
    notes = []
    placed = any("observer_distance" in piece.product.names for piece in pieces)
    if source == missions.UNKNOWN.name:
        _check_one_track(pieces)
        notes.append(f"No spacecraft is named in {_files(pieces)}; the place given there was used.")
    elif not placed and source == option and not missions.find_spacecraft(source):
        known = ", ".join(craft.name for craft in missions.all_spacecraft())
        raise InputError(
            f"spacecraft must be one of {known}, not {source!r}; the table of any other needs "
            "a column observer_distance, in AU"
        )
    elif not placed:
        notes.append(
            f"The input does not say where {source} was. Read its position file with it, or "
            "supply observer_distance, observer_latitude and observer_longitude."
        )
    return Observer(source, None, notes)


def observer_of(pieces: Sequence[Piece], option: str | None) -> Observer:
    """Return the observer of these pieces. `option` is the spacecraft that the user named.

    Raises
    ------
    InputError
        If they were taken in different places. Only those near Earth may fill each other's gaps.
    """
    by_source = defaultdict(list)
    for piece in pieces:
        by_source[piece.product.origin.source].append(piece)
    for source, own in sorted(by_source.items()):
        if not missions.is_near_earth(source) or any(piece.away for piece in own):
            if others := sorted(by_source.keys() - {source}):
                raise _refusal(own, by_source[others[0]])
            return _away_from_earth(source, own, option)
    source = "+".join(sorted({name for joined in by_source for name in joined.split("+")}))
    notes = []
    if unnamed := by_source.get(missions.UNKNOWN.name):
        notes.append(
            f"No spacecraft is named in {_files(unnamed)}, so it is taken to be near Earth. "
            "The spacecraft option says otherwise."
        )
    return Observer(source, missions.earth_share(source), notes)
