"""What a planned cube has to tell its user."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from heliocube.io.time_fields import is_time_field
from heliocube.io.wind.names import INTERMEDIATE, recognise
from heliocube.io.wind.options import Options
from heliocube.io.wind.series import Group
from heliocube.io.wind.values import FLAGGED
from heliocube.notes import first_few

_LISTED = 24


def unmatched_options(groups: Sequence[Group], options: Options) -> list[str]:
    """Tell of names in the options that led to no variable, as a misspelt one would."""
    present = {name for group in groups for name in group.product.names} | INTERMEDIATE.keys()
    cautions = []
    for label in options.columns | options.units:
        meaning, _ = recognise(label, options.columns)
        name = meaning.name if meaning else label
        if isinstance(name, str) and name not in present and not is_time_field(name):
            cautions.append(
                f"No column was read as {label!r}, which the columns or units option names."
            )
    return cautions


def _removed(groups: Sequence[Group]) -> dict[str, Counter[str]]:
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for group in groups:
        for piece in group.pieces:
            for cause, counts in piece.removed.items():
                totals[cause].update(counts)
    return totals


def mostly_removed(groups: Sequence[Group]) -> list[str]:
    """Tell of the variables of which flags and ranges left less than half."""
    cautions = []
    for group in groups:
        if not (by_cause := _removed([group])):
            continue
        totals = map(sum, zip(*(piece.valid for piece in group.pieces), strict=True))
        kept = dict(zip(group.product.names, totals, strict=True))
        lost = sum(by_cause.values(), Counter[str]())
        names = [name for name in group.names if lost[name] > kept[name]]
        if not names:
            continue
        shares = [f"{name} ({lost[name]:,} of {lost[name] + kept[name]:,})" for name in names]
        caution = f"Flags or valid ranges removed most of {first_few(shares, 8)} in {group.files}."
        if any(by_cause[FLAGGED][name] for name in names):
            caution += " The quality option keeps flagged values."
        cautions.append(caution)
    return cautions


def _tallies(groups: Sequence[Group]) -> list[str]:
    """Sum up the pieces' own remarks, one line for each kind."""
    items: dict[str, set[str]] = defaultdict(set)
    for remarks in {piece.remarks for group in groups for piece in group.pieces}:
        for remark, names in remarks:
            items[remark].update(names)
    for cause, counts in _removed(groups).items():
        items[cause].update(f"{name} ({count:,})" for name, count in counts.items())
    return [
        f"{remark}: {first_few(sorted(names), _LISTED)}." if names else f"{remark}."
        for remark, names in sorted(items.items())
    ]


def notes(groups: Sequence[Group], step: int) -> list[str]:
    """List what was assumed, computed or left out."""
    lines = []
    for group in groups:
        if group.origin.preliminary:
            lines.append(f"Real-time or browse values, which nobody has validated: {group.files}.")
        if group.cadence > step and group.place_only:
            lines.append(f"The place was interpolated between the rows of {group.files}.")
        elif group.cadence > step:
            lines.append(f"Coarser than the grid, so each value fills only one bin: {group.files}.")
    sources = {group.origin.source: group.origin.spacecraft.shifted for group in groups}
    if len(sources) > 1:
        lines += [
            f"{source} is shifted to Earth, about an hour after L1. It was used, unshifted, only "
            "where the other inputs have no value."
            for source, shifted in sorted(sources.items())
            if shifted
        ]
    return lines + _tallies(groups)
