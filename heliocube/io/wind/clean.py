"""From a file's records to pieces that hold only good values, in our units."""

import dataclasses
import re
from collections.abc import Iterable, Iterator

import numpy as np

from heliocube.errors import InputError
from heliocube.io.times import DAY
from heliocube.io.wind import derived, place, stamps, swics
from heliocube.io.wind.names import INTERMEDIATE, READABLE
from heliocube.io.wind.options import Options
from heliocube.io.wind.records import Origin, Piece, Product, Records, Samples
from heliocube.io.wind.values import GoodValues, good_values, is_fill
from heliocube.missions import UNKNOWN
from heliocube.variables.wind_measured import PLACE_NAMES

# The version in a file's name: ac_h2_mfi_20230101_v07.cdf
VERSION = re.compile(r"(?i)[_.-]v(\d+)(?=\.|$)")


def _sorted(records: Records) -> Records:
    """Put the rows in order. Those that are all fill need no time."""
    if (untimed := np.isnat(records.time)).any():
        if untimed.all() or not all(is_fill(raw[untimed]).all() for raw in records.values.values()):
            raise InputError("a row has values but no time")
        records = records.take(~untimed)
    records = dataclasses.replace(records, time=records.time.astype("M8[ns]", copy=False))
    time = records.time.view(np.int64)
    return records if (time[1:] >= time[:-1]).all() else records.take(time.argsort(kind="stable"))


def _within(time: np.ndarray, options: Options, margin: int) -> slice:
    """Return the rows in the range that the user asked for, or within `margin` of it."""
    low = 0 if options.start is None else time.searchsorted(options.start - margin)
    high = len(time) if options.end is None else time.searchsorted(options.end + margin, "right")
    return slice(low, high)


def _settled_origin(origin: Origin, away: bool, options: Options) -> Origin:
    """Let a table's own place overrule the name of a spacecraft that never leaves Earth."""
    if not (away and origin.named and origin.spacecraft.near_earth):
        return origin
    if options.spacecraft:
        raise InputError(f"it gives a place far from Earth, where {origin.source} never is")
    return dataclasses.replace(origin, source=UNKNOWN.name)


def _complete(records: Records, options: Options, cadence: int) -> tuple[GoodValues, Origin, bool]:
    """Return the good values with those computed from them, their origin, and whether away."""
    good, time = good_values(records, options), records.time.view(np.int64)
    usable = {
        name: values
        for name, values in good.values.items()
        if name in READABLE and good.units[name] == READABLE[name].units
    }
    computed = derived.add_scalars(usable, time)
    away = place.is_away(time, usable, cadence)
    origin = _settled_origin(records.origin, away, options)
    near_earth = origin.spacecraft.near_earth and not away
    computed += derived.add_vectors(usable, time, cadence, near_earth)
    # The place of a spacecraft near Earth is known better than its files round it.
    dropped = {*INTERMEDIATE, *PLACE_NAMES} if near_earth and origin.named else set(INTERMEDIATE)
    for remark, names in computed:
        if new := tuple(name for name in names if name not in {*good.values, *dropped}):
            good.remarks.append((remark, new))
            good.units |= {name: READABLE[name].units for name in new}
    values = usable | good.values
    good.values = {name: values[name] for name in sorted(values.keys() - dropped)}
    if not good.values:
        raise InputError("it holds no solar-wind variable")
    return good, origin, away


def _piece(
    records: Records, file: str, options: Options, cadence: stamps.Cadence
) -> tuple[Piece, Samples]:
    whole = records.time.view(np.int64)
    reach = max(cadence.step, options.cadence or 0)
    # Which bin a sample near the range's ends falls in is not known until the grid is.
    records = records.take(_within(whole, options, max(reach, DAY)))
    good, origin, away = _complete(records, options, cadence.step)
    time, names = records.time.view(np.int64), tuple(good.values)
    values = np.stack(list(good.values.values()))
    valid = np.isfinite(values)
    measured = time[valid[[name in swics.COMPOSITION for name in names]].any(axis=0)]
    named_version = VERSION.search(file)
    piece = Piece(
        product=Product(origin, names, tuple(good.units[name] for name in names)),
        remarks=tuple(good.remarks),
        file=file,
        call=0,
        input=0,
        number=0,
        version=int(named_version[1]) if named_version else records.version,
        rows=len(time),
        first=int(whole[0]),
        last=int(whole[-1]),
        wanted=bool(time[_within(time, options, reach // 2)].size),
        cadence=cadence.step,
        steady=cadence.steady,
        uneven=stamps.count_uneven(time, cadence.step),
        composition=[int(measured[0]), int(measured[-1])] if measured.size else [],
        away=away,
        track=place.track(time, good.values),
        valid=[int(np.count_nonzero(row)) for row in valid],
        removed={cause: dict(counts) for cause, counts in good.removed.items()},
    )
    return piece, Samples(time, values)


def pieces(
    blocks: Iterable[Records], file: str, options: Options
) -> Iterator[tuple[Piece, Samples]]:
    """Clean the blocks of one file. The caller gives the pieces their `call` and `input`."""
    cadence, number = stamps.Cadence(0, steady=False), 0
    for block in map(_sorted, blocks):
        time = block.time.view(np.int64)
        stamps.check(time)
        found = stamps.cadence(time)
        if found.steady or not cadence.steady:
            cadence = found
        block.time = stamps.centred(time, cadence.step).view("M8[ns]")
        for part in swics.split(block):
            piece, samples = _piece(part, file, options, cadence)
            yield piece._replace(number=number), samples
            number += 1
    if not number:
        raise InputError("none of its rows is from the active source, or the spacecraft asked for")
