"""From a file's records to pieces that hold only good values, in our units."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from heliocube.errors import InputError
from heliocube.io.times import DAY
from heliocube.io.wind import stamps, vectors
from heliocube.io.wind.names import FLOW_ANGLES, MEASURED, covered
from heliocube.io.wind.options import Options
from heliocube.io.wind.records import Piece, Records, Samples
from heliocube.io.wind.units import convert
from heliocube.variables import Variable
from heliocube.variables.wind_measured import SWICS, SWICS_ANOMALY

COMPOSITION = frozenset(variable.name for variable in SWICS)
VERSION = re.compile(r"(?i)[_.-]v(\d+)(?=\.|$)")
FLAGGED = "Values not flagged good were left out"
OUT_OF_RANGE = "Values outside their valid range were left out"
_FILLS = (-9999.9, -999.9, -1e5, 999.9, 9999.0, 9.999, 99999.9, 9999.99, 999.99, 9999999.0, -1.0)
_VARIABLES = MEASURED | {name: Variable(name, "deg", "", (-180, 180)) for name in FLOW_ANGLES}

Tally = defaultdict[str, dict[str, int]]


def _is_fill(values: np.ndarray, fills: Iterable[float]) -> np.ndarray:
    """Match fills loosely, since they come rounded to float32 or to a few digits."""
    fill = ~(np.abs(values) < 1e30)
    for value in fills:
        fill |= np.abs(values - value) < 5e-6 * abs(value)
    return fill


def _measured(name: str, raw: np.ndarray, unit: str, tally: Tally) -> tuple[np.ndarray, str]:
    """Return one column as float32 with NaN for what is no measurement, and its unit."""
    variable = _VARIABLES.get(name)
    values = convert(raw, unit, variable.units) if variable else None
    if variable is None or values is None or variable.valid is None:
        if variable:
            tally[f"The unit {unit!r} is unknown, and was left as it is"][name] = 0
        return np.where(_is_fill(raw, _FILLS[:2]), np.nan, raw).astype(np.float32), unit
    if name == "Lambda":
        values = np.where((values < 0) & (values >= -180), values + 360, values)
    low, high = variable.valid
    bad = (values < low) | (values > high)
    if values is not raw or low < _FILLS[0]:
        bad |= _is_fill(raw, _FILLS[:2])
    with np.errstate(over="ignore"):
        result = values.astype(np.float32)
    if bad.any():
        result[bad] = np.nan
        odd = raw[bad]
        odd = odd[~_is_fill(odd, _FILLS)]
        if odd.size > np.isfinite(result).sum() and np.unique(odd[odd > 0]).size > 1:
            raise InputError(
                f"{name} is mostly outside {round(low, 3):g} to {high:g} {variable.units} "
                f"(such as {odd[0]:g}); state its unit in the header or with the units option"
            )
        if odd.size:
            tally[OUT_OF_RANGE][name] = odd.size
    return result, variable.units


def _good_values(
    records: Records, options: Options, tally: Tally
) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    values, units = {}, {}
    flags = {name: raw for name, raw in records.values.items() if name.startswith("qf:")}
    for name, raw in records.values.items():
        if name not in flags:
            values[name], units[name] = _measured(name, raw, records.units.get(name, ""), tally)
    for flag, raw in flags.items() if options.quality is not None else ():
        rejected = ~np.isin(raw, options.quality or [])
        for name in values.keys() & set(covered(flag)):
            if count := int(np.isfinite(values[name][rejected]).sum()):
                tally[FLAGGED][name] = tally[FLAGGED].get(name, 0) + count
                values[name][rejected] = np.nan
    return values, units


def _take(records: Records, rows: slice | np.ndarray) -> Records:
    values = {name: raw[rows] for name, raw in records.values.items()}
    return dataclasses.replace(records, time=records.time[rows], values=values)


def _sorted(records: Records) -> Records:
    """Put the rows in order, with times as integers. Those that are all fill need no time."""
    if (untimed := np.isnat(records.time)).any():
        data = [raw for name, raw in records.values.items() if not name.startswith("qf:")]
        if untimed.all() or not all(_is_fill(raw[untimed], _FILLS).all() for raw in data):
            raise InputError("a row has values but no time")
        records = _take(records, ~untimed)
    time = records.time.astype("M8[ns]", copy=False).view(np.int64)
    records = dataclasses.replace(records, time=time)
    return records if (time[1:] >= time[:-1]).all() else _take(records, time.argsort(kind="stable"))


def _instruments(records: Records) -> list[Records]:
    """Part ACE's composition where SWICS became another instrument."""
    if records.origin.source != "ACE" or not records.values.keys() & COMPOSITION:
        return [records]
    change = records.time.searchsorted(SWICS_ANOMALY)
    early, late = _take(records, slice(change)), _take(records, slice(change, None))
    late.origin = dataclasses.replace(late.origin, swics="2.0")
    return [part for part in (early, late) if len(part.time)]


def _within(time: np.ndarray, options: Options, margin: int) -> slice:
    """Return the rows in the range that the user asked for, or within `margin` of it."""
    low = 0 if options.start is None else time.searchsorted(options.start - margin)
    high = len(time) if options.end is None else time.searchsorted(options.end + margin, "right")
    return slice(low, high)


def _clean(records: Records, options: Options, cadence: int) -> tuple[dict, dict, Tally]:
    tally: Tally = defaultdict(dict)
    if records.ignored:
        tally["Columns that were not read"] = dict.fromkeys(records.ignored, 0)
    values, units = _good_values(records, options, tally)
    usable = {
        n: v for n, v in values.items() if n in _VARIABLES and units[n] == _VARIABLES[n].units
    }
    for basis, names in vectors.complete(usable, records.time, cadence).items():
        if new := [name for name in names if name not in values]:
            tally[f"Computed from {basis}"] = dict.fromkeys(new, 0)
            units |= {name: MEASURED[name].units for name in new}
    return usable | values, {n: units[n] for n in sorted(units) if n not in FLOW_ANGLES}, tally


def pieces(
    blocks: Iterable[Records], file: str, modified: int, options: Options
) -> Iterator[tuple[Piece, Samples]]:
    """Clean the blocks of one file."""
    cadence, steady, number = 0, False, 0
    named_version = VERSION.search(file)
    for block in map(_sorted, blocks):
        stamps.check(block.time)
        found = stamps.cadence(block.time)
        cadence, steady = (cadence, steady) if steady and not found[1] else found
        reach = max(cadence, options.cadence or 0)
        for part in _instruments(block):
            # Which bin a sample near the range's ends falls in is not known until the grid is.
            records = _take(part, _within(part.time, options, max(reach, DAY)))
            values, units, tally = _clean(records, options, cadence)
            time, origin = records.time, records.origin
            if named_version:
                origin = dataclasses.replace(origin, version=int(named_version[1]))
            ions = [np.isfinite(values[name]) for name in units.keys() & COMPOSITION]
            measured = time[np.any(ions, axis=0)] if ions else time[:0]
            piece = Piece(
                file=file,
                modified=modified,
                number=number,
                origin=origin,
                units=units,
                rows=len(time),
                first=int(part.time[0]),
                last=int(part.time[-1]),
                wanted=bool(time[_within(time, options, reach // 2)].size),
                cadence=cadence,
                steady=steady,
                composition=[int(measured[0]), int(measured[-1])] if measured.size else [],
                tally=dict(tally),
            )
            yield piece, (time, np.stack([values[name] for name in units]))
            number += 1
