"""Choose the grid, and which samples go on it, from the pieces' descriptions alone."""

import dataclasses
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from heliocube.errors import HeliocubeWarning, InputError
from heliocube.io.times import HOUR, is_time_field, spoken
from heliocube.io.wind import stamps
from heliocube.io.wind.clean import COMPOSITION
from heliocube.io.wind.names import MEASURED, recognise
from heliocube.io.wind.options import SWICS_VERSIONS, Options
from heliocube.io.wind.records import Origin, Piece
from heliocube.variables.wind_measured import SWICS_ANOMALY

COARSEST = 2 * HOUR
# A grid above this length may have no more than `MAX_SPARSITY` bins for each sample.
ANY_LENGTH = 10**7
MAX_SPARSITY = 100


@dataclass
class Series:
    """Pieces of one product, best first, and the variables that the cube takes from them."""

    origin: Origin
    cadence: int
    pieces: list[Piece]
    names: list[str]

    @property
    def files(self) -> str:
        """Its files, for a note."""
        names = sorted({piece.file for piece in self.pieces})
        return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


@dataclass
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
    attrs : dict
        The cube's attributes.
    cautions : list of str
        The notes that deserve a warning.
    """

    step: int
    first: int
    length: int
    series: list[Series]
    units: dict[str, str]
    attrs: dict[str, Any]
    cautions: list[str]

    @property
    def counted(self) -> list[str]:
        """The variables that are means of finer samples."""
        finer = {name for s in self.series if s.cadence < self.step for name in s.names}
        return [name for name in self.units if name in finer and name != "SW_type"]

    def warn(self) -> None:
        """Raise a warning for each caution."""
        for caution in self.cautions:
            warnings.warn(caution, HeliocubeWarning, stacklevel=3)


def check_size(first: int, length: int, step: int, rows: int) -> None:
    """Refuse a grid out of all proportion to the samples."""
    if length > max(ANY_LENGTH, MAX_SPARSITY * rows):
        raise InputError(
            f"{rows:,} rows from {stamps.written(first * step)} to "
            f"{stamps.written((first + length - 1) * step)} would need {length:,} steps of "
            f"{spoken(step)}; correct any wrong time, or give start, end or a longer cadence"
        )


def bins(time: Any, cadence: int, step: int) -> Any:
    """Return the bin of each stamp, counted from 1970.

    A stamp marks the start of its sample. A sample as long as a bin goes to the one that it
    overlaps most, which is what keeps drifting stamps from leaving holes and pairs.
    """
    return (time + lead(cadence, step)) // step


def lead(cadence: int, step: int) -> int:
    """Return how long before a bin starts a stamp may be, and still belong to it."""
    return 0 if cadence < step else (step - 1) // 2


def _series(pieces: Sequence[Piece]) -> list[Series]:
    products: dict[tuple, list[Piece]] = defaultdict(list)
    for piece in sorted(pieces, key=lambda piece: piece.rank, reverse=True):
        products[dataclasses.replace(piece.origin, version=0), *piece.units.items()].append(piece)
    series = []
    for (origin, *units), members in products.items():
        # A few scattered rows say little of their cadence; others of their kind say more.
        steady = [piece.cadence for piece in members if piece.steady]
        between = stamps.cadence(np.sort([piece.first for piece in members]))[0]
        usual = min(steady or [p.cadence for p in members if p.cadence] or [between])
        by_cadence = defaultdict(list)
        for piece in members:
            own = piece.steady or 0 < piece.cadence < usual / 4
            by_cadence[piece.cadence if own else usual].append(piece)
        names = [name for name, _ in units]
        series += [Series(origin, step, group, names) for step, group in by_cadence.items()]
    finest = min((s.cadence for s in series if s.cadence), default=HOUR)
    return [dataclasses.replace(s, cadence=s.cadence or finest) for s in series]


def _set_aside_coarse(series: list[Series], cautions: list[str]) -> list[Series]:
    limit = max(COARSEST, min(s.cadence for s in series))
    cautions += [
        f"Set aside {s.files}: its cadence of {spoken(s.cadence)} is too coarse beside the other "
        "inputs. Give a cadence to use it."
        for s in series
        if s.cadence > limit
    ]
    return [s for s in series if s.cadence <= limit]


def _choose_swics(series: list[Series], wanted: str | None, cautions: list[str]) -> str:
    """Keep the composition of one SWICS version, and return its name."""
    spans = [(s, p.composition) for s in series for p in s.pieces if p.composition]
    present = {s.origin.swics for s, _ in spans} - {""}
    unnamed = [span for s, span in spans if not s.origin.swics and not s.origin.simulated]
    early = any(first < SWICS_ANOMALY for first, _ in unnamed)
    if early and any(last >= SWICS_ANOMALY for _, last in unnamed):
        cautions.append(
            "The composition runs across 2011-08-23, when SWICS became a different instrument "
            "with different statistics. If it is from SWICS, fit each side on its own."
        )
    if wanted == "all":
        return "+".join(sorted(present))
    if wanted and wanted not in present:
        raise InputError(f"the input holds no composition that is known to be SWICS {wanted}")
    choices = [v for v in SWICS_VERSIONS if v in present and not (early and v == "2.0")]
    kept = wanted or next(iter(choices), "")
    for s in {id(s): s for s, _ in spans}.values():
        if s.origin.swics != kept and (s.origin.swics or kept == "2.0"):
            s.names = [name for name in s.names if name not in COMPOSITION]
            cautions.append(
                f"Set aside the composition in {s.files}: SWICS {s.origin.swics or 'before 2011'} "
                "differs from the version kept. Choose with the swics option."
            )
    return kept


def _choose_units(series: list[Series], cautions: list[str]) -> dict[str, str]:
    """Give each variable one unit: ours if any input has it."""
    found = defaultdict(list)
    for s in series:
        for name in s.names:
            found[name].append(s.pieces[0].units[name])
    units = {}
    for name in [*(n for n in MEASURED if n in found), *sorted(found.keys() - MEASURED.keys())]:
        ours = MEASURED[name].units if name in MEASURED else None
        units[name] = ours if ours in found[name] else found[name][0]
    for s in series:
        if odd := [name for name in s.names if s.pieces[0].units[name] != units[name]]:
            s.names = [name for name in s.names if name not in odd]
            cautions.append(f"Set aside {', '.join(odd)} in {s.files}: the unit is unknown.")
    return units


def _unmatched(pieces: Sequence[Piece], options: Options) -> list[str]:
    """Tell of names in the options that led to no variable, as a misspelt one would."""
    present = {name for piece in pieces for name in piece.units}
    names = {
        label: recognise(label, options.columns)[0] for label in options.columns | options.units
    }
    return [
        f"No column was read as {label!r}, which the columns or units option names."
        for label, name in names.items()
        if name not in present and not is_time_field(name) and not name.startswith(("qf:", "flow_"))
    ]


def _tallies(pieces: Iterable[Piece]) -> list[str]:
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for piece in pieces:
        for note, counts in piece.tally.items():
            totals[note].update(counts)
    notes = []
    for note, total in sorted(totals.items()):
        items = [f"{name} ({n:,})" if n else name for name, n in sorted(total.items())]
        more = f" and {len(items) - 24} more" if len(items) > 24 else ""
        notes.append(f"{note}: {', '.join(items[:24])}{more}.")
    return notes


def _notes(series: list[Series], step: int) -> list[str]:
    notes = []
    for s in series:
        if s.origin.preliminary:
            notes.append(f"Real-time or browse values, which nobody has validated: {s.files}.")
        if s.cadence > step:
            notes.append(f"Coarser than the grid, so each value fills only one bin: {s.files}.")
    sources = {s.origin.source for s in series}
    if "OMNI" in sources and len(sources) > 1:
        notes.append(
            "OMNI is shifted to Earth, about an hour after ACE. It was used, unshifted, only "
            "where the other inputs have no value."
        )
    return notes + _tallies(piece for s in series for piece in s.pieces)


def make_plan(pieces: Sequence[Piece], options: Options) -> Plan:
    """Plan the cube of these pieces. Their order does not matter."""
    cautions = _unmatched(pieces, options)
    series = _series(pieces)
    if options.cadence is None:
        series = _set_aside_coarse(series, cautions)
    swics = _choose_swics(series, options.swics, cautions)
    series = [s for s in series if s.names]
    step = options.cadence or max(s.cadence for s in series)
    series.sort(
        key=lambda s: (
            s.origin.preliminary,
            s.origin.source == "OMNI",
            s.cadence > step,
            abs(s.cadence - step),
        )
    )
    units = _choose_units(series, cautions)
    used = [(s, piece) for s in series for piece in s.pieces]
    first = min((bins(piece.first, s.cadence, step) for s, piece in used))
    last = max((bins(piece.last, s.cadence, step) for s, piece in used))
    if options.start is not None:
        first = max(first, -(-options.start // step))
    if options.end is not None:
        last = min(last, options.end // step)
    length = max(0, last - first + 1) if any(piece.wanted for _, piece in used) else 0
    check_size(first, length, step, sum(piece.rows for _, piece in used))
    attrs = {
        "source": "+".join(sorted({s.origin.source for s in series} - {""})) or "unknown",
        "inputs": sorted({piece.file for piece in pieces}),
        "notes": cautions + _notes(series, step),
        **({"swics_version": swics} if swics else {}),
        **({"simulated": 1} if any(s.origin.simulated for s in series) else {}),
    }
    return Plan(step, first, length, series, units, attrs, cautions)
