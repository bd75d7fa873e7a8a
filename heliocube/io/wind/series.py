"""Gather pieces into the series that fill a cube, from their descriptions alone."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heliocube.io.times import HOUR
from heliocube.io.wind import stamps
from heliocube.io.wind.records import Origin, Piece, Product
from heliocube.notes import first_few
from heliocube.variables.wind_measured import PLACE_NAMES

# With a greater share of samples off their cadence, a series is averaged rather than picked from.
MOST_UNEVEN = 0.01


@dataclass(eq=False)
class Group:
    """The pieces of one product and cadence, and the variables that the cube takes from them."""

    product: Product
    cadence: int
    pieces: list[Piece]
    names: list[str]

    @property
    def origin(self) -> Origin:
        """What its files say of themselves."""
        return self.product.origin

    @property
    def files(self) -> str:
        """Its files, for a note."""
        return first_few(sorted({piece.file for piece in self.pieces}))

    @property
    def place_only(self) -> bool:
        """Whether it says only where the spacecraft was, and so has no say in the grid."""
        return set(self.names) <= set(PLACE_NAMES)


@dataclass(frozen=True)
class Series:
    """Some variables as one spacecraft measured them at one cadence.

    Attributes
    ----------
    cadence : int
        In nanoseconds.
    names : list of str
        The variables.
    pieces : list of Piece
        All that hold them, best first.
    averaged : bool
        Whether a bin holds the mean of its samples, or just the nearest.
    counts_for : list of Product
        The products whose unused rows this series counts, so that no other does.
    """

    cadence: int
    names: list[str]
    pieces: list[Piece]
    averaged: bool
    counts_for: list[Product]


def _usual_cadence(pieces: Sequence[Piece]) -> int:
    """Return the cadence of a product. A few scattered rows say less of it than many do."""
    if steady := [piece.cadence for piece in pieces if piece.steady]:
        return min(steady)
    if seen := [piece.cadence for piece in pieces if piece.cadence]:
        return min(seen)
    return stamps.cadence(np.sort([piece.first for piece in pieces])).step


def _corrected_cadence(group: Group, steady: Sequence[Group]) -> int:
    """Return the cadence of the series that a few rows correct, or else their own."""
    first, last = min(p.first for p in group.pieces), max(p.last for p in group.pieces)
    for other in steady:
        shares = not set(group.names).isdisjoint(other.names) and not other.place_only
        if shares and (not group.cadence or group.cadence > other.cadence):
            start, end = min(p.first for p in other.pieces), max(p.last for p in other.pieces)
            if start <= first and last <= end:
                return other.cadence
    return group.cadence


def make_groups(pieces: Sequence[Piece]) -> list[Group]:
    """Group pieces by product and cadence."""
    products = defaultdict(list)
    for piece in pieces:
        products[piece.product].append(piece)
    groups = []
    for product, members in products.items():
        usual, by_cadence = _usual_cadence(members), defaultdict(list)
        for piece in members:
            has_own = piece.steady or 0 < piece.cadence < usual / 4
            by_cadence[piece.cadence if has_own else usual].append(piece)
        groups += [Group(product, c, own, list(product.names)) for c, own in by_cadence.items()]
    groups.sort(key=lambda group: (group.cadence, min(piece.file for piece in group.pieces)))
    steady = [group for group in groups if any(piece.steady for piece in group.pieces)]
    for group in groups:
        if group not in steady:
            group.cadence = _corrected_cadence(group, steady)
    finest = min((group.cadence for group in groups if group.cadence), default=HOUR)
    for group in groups:
        group.cadence = group.cadence or finest
    return groups


def _precedence(group: Group, groups: Sequence[Group], step: int) -> tuple[int | str, ...]:
    """Order groups: the first has a bin, and later ones fill its gaps. Equals are one series."""
    origin, source = group.origin, group.origin.source
    if not origin.named:
        # A table that names no spacecraft extends or corrects the one that it stands beside.
        source = min(
            (
                other.origin.source
                for other in groups
                if other.origin.named and other.cadence == group.cadence
                if not (other.origin.preliminary or other.origin.spacecraft.shifted)
                if not set(group.names).isdisjoint(other.names)
            ),
            default=source,
        )
    coarser, mismatch = group.cadence > step, abs(group.cadence - step)
    return origin.preliminary, origin.spacecraft.shifted, coarser, mismatch, source


def _is_averaged(groups: Sequence[Group], step: int) -> bool:
    cadence = groups[0].cadence
    if cadence != step:
        return cadence < step
    pieces = [piece for group in groups for piece in group.pieces if piece.cadence == cadence]
    return sum(p.uneven for p in pieces) > MOST_UNEVEN * sum(p.rows for p in pieces)


def make_series(groups: Sequence[Group], step: int) -> list[Series]:
    """List the series in order of precedence.

    A variable is taken from all equal groups at once, so a later piece wins whatever else it holds.
    """
    equals = defaultdict(list)
    for group in groups:
        equals[_precedence(group, groups, step)].append(group)
    series, counted = [], set()
    for precedence in sorted(equals):
        members = equals[precedence]
        cadence, names_in = members[0].cadence, defaultdict(list)
        for name in sorted({name for group in members for name in group.names}):
            holders = tuple(group for group in members if name in group.names)
            # A coarser place is interpolated, and so is a series of its own.
            names_in[holders, cadence > step and name in PLACE_NAMES].append(name)
        for (holders, interpolated), names in names_in.items():
            pieces = [piece for group in holders for piece in group.pieces]
            pieces.sort(key=lambda piece: piece.rank, reverse=True)
            uncounted = [] if interpolated else [g for g in holders if g not in counted]
            counted.update(uncounted)
            products = list(dict.fromkeys(group.product for group in uncounted))
            series.append(Series(cadence, names, pieces, _is_averaged(holders, step), products))
    return series
