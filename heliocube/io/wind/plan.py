"""Choose the grid, and which samples go on it, from the pieces' descriptions alone."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from heliocube.aliases import Attributes
from heliocube.errors import InputError
from heliocube.io.times import HOUR, spoken
from heliocube.io.wind import remarks, stamps, swics
from heliocube.io.wind.names import MEASURED
from heliocube.io.wind.observer import Observer, observer_of
from heliocube.io.wind.options import Options
from heliocube.io.wind.records import Piece
from heliocube.io.wind.series import Group, Series, make_groups, make_series
from heliocube.notes import warn
from heliocube.variables.wind_measured import PLACE_NAMES

COARSEST = 2 * HOUR
# A grid above this length may have no more than `MAX_SPARSITY` bins for each sample.
ANY_LENGTH = 10**7
MAX_SPARSITY = 100


@dataclass(frozen=True)
class Plan:
    """A cube before it is filled.

    Attributes
    ----------
    step : int
        The length of a bin, in nanoseconds.
    first, length : int
        The first bin, counted from 1970, and the number of bins.
    series : list of Series
        In order of precedence.
    units : dict
        Each variable's unit.
    scaled : tuple of str
        The variables that came already scaled to 1 AU.
    observer : Observer
        Who took the data.
    attrs : dict
        The cube's attributes, but for its notes and skipped files.
    cautions, notes : list of str
        What deserves a warning, and what does not.
    """

    step: int
    first: int
    length: int
    series: list[Series]
    units: dict[str, str]
    scaled: tuple[str, ...]
    observer: Observer
    attrs: Attributes
    cautions: list[str]
    notes: list[str]

    @property
    def counted(self) -> list[str]:
        """The variables that are means of several samples."""
        averaged = {name for series in self.series if series.averaged for name in series.names}
        return [name for name in self.units if name in averaged - {"SW_type", *PLACE_NAMES}]

    def warn(self) -> None:
        """Give a warning for each caution."""
        for caution in self.cautions:
            warn(caution)


def check_size(first: int, length: int, step: int, rows: int) -> None:
    """Refuse a grid out of all proportion to the samples."""
    if length > max(ANY_LENGTH, MAX_SPARSITY * rows):
        raise InputError(
            f"{rows:,} rows from {stamps.written(first * step)} to "
            f"{stamps.written((first + length - 1) * step)} would need {length:,} steps of "
            f"{spoken(step)}; correct any wrong time, or give start, end or a longer cadence"
        )


def _measuring(groups: list[Group]) -> list[Group]:
    """Return the groups that set the grid."""
    return [group for group in groups if not group.place_only] or groups


def _set_aside_coarse(groups: list[Group], cautions: list[str]) -> list[Group]:
    measuring = _measuring(groups)
    limit = max(COARSEST, min(group.cadence for group in measuring))
    coarse = [group for group in measuring if group.cadence > limit]
    cautions += [
        f"Set aside {group.files}: its cadence of {spoken(group.cadence)} is too coarse beside "
        "the other inputs. Give a cadence to use it."
        for group in coarse
    ]
    return [group for group in groups if group not in coarse]


def _choose_units(groups: list[Group], cautions: list[str]) -> dict[str, str]:
    """Give each variable one unit: ours if any input has it."""
    own = [dict(zip(group.product.names, group.product.units, strict=True)) for group in groups]
    found = defaultdict(list)
    for group, its_units in zip(groups, own, strict=True):
        for name in group.names:
            found[name].append(its_units[name])
    units = {}
    for name, variable in MEASURED.items():
        if name in found:
            units[name] = variable.units if variable.units in found[name] else found[name][0]
    units |= {name: found[name][0] for name in sorted(found.keys() - MEASURED.keys())}
    for group, its_units in zip(groups, own, strict=True):
        if odd := [name for name in group.names if its_units[name] != units[name]]:
            group.names = [name for name in group.names if name not in odd]
            cautions.append(f"Set aside {', '.join(odd)} in {group.files}: the unit is unknown.")
    return units


def _scaled(groups: list[Group]) -> tuple[str, ...]:
    scaled = {name: group for group in groups for name in group.origin.scaled}
    for group in groups:
        unscaled = set(group.names) - set(group.origin.scaled)
        if mixed := unscaled & scaled.keys():
            name = min(mixed)
            raise InputError(
                f"{name} is scaled to 1 AU in {scaled[name].files} and not in {group.files}; "
                "merge them first, and scale the result"
            )
    return tuple(sorted(scaled))


def _extent(groups: list[Group], step: int, options: Options) -> tuple[int, int]:
    """Return the grid's first bin and its length."""
    first = min(stamps.bins(min(p.first for p in g.pieces), g.cadence, step) for g in groups)
    last = max(stamps.bins(max(p.last for p in g.pieces), g.cadence, step) for g in groups)
    if options.start is not None:
        first = max(first, -(-options.start // step))
    if options.end is not None:
        last = min(last, options.end // step)
    pieces = [piece for group in groups for piece in group.pieces]
    length = max(0, last - first + 1) if any(piece.wanted for piece in pieces) else 0
    check_size(first, length, step, sum(piece.rows for piece in pieces))
    return first, length


def make_plan(pieces: Sequence[Piece], options: Options) -> Plan:
    """Plan the cube of these pieces. Their order does not matter."""
    observer = observer_of(pieces, options.spacecraft)
    groups = make_groups(pieces)
    cautions = remarks.unmatched_options(groups, options)
    if options.cadence is None:
        groups = _set_aside_coarse(groups, cautions)
    swics_version = swics.choose_version(groups, options.swics, cautions)
    groups = [group for group in groups if group.names]
    step = options.cadence or max(group.cadence for group in _measuring(groups))
    first, length = _extent(_measuring(groups), step, options)
    units = _choose_units(groups, cautions)
    if observer.earth_share is not None:
        units |= {name: MEASURED[name].units for name in PLACE_NAMES}
    attrs: Attributes = {"source": observer.source, "inputs": sorted({p.file for p in pieces})}
    if swics_version:
        attrs["swics_version"] = swics_version
    if any(group.origin.simulated for group in groups):
        attrs["simulated"] = 1
    return Plan(
        step,
        first,
        length,
        make_series(groups, step),
        units,
        _scaled(groups),
        observer,
        attrs,
        cautions=cautions + remarks.mostly_removed(groups),
        notes=observer.notes + remarks.notes(groups, step),
    )
