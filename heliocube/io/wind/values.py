"""Keep only what is a measurement: convert units, and apply fills, ranges and flags."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from heliocube.errors import InputError
from heliocube.io.wind.names import READABLE, covered
from heliocube.io.wind.options import Options
from heliocube.io.wind.records import Records, Remark
from heliocube.io.wind.units import TENTHS, convert
from heliocube.missions.description import Flag
from heliocube.variables import Variable
from heliocube.variables.wind_measured import B_VECTORS, INDEX_NAMES, PLACE_NAMES

FLAGGED = "Values not flagged good were left out"
OUT_OF_RANGE = "Values outside their valid range were left out"
JUNK_FLAG = "A flag outside its own valid range was ignored"

# These two are fills wherever they stand, and the rest only outside a variable's range at 1 AU.
_SURE_FILLS = (-9999.9, -999.9)
FILLS = (*_SURE_FILLS, -1e5, 999.9, 9999.0, 9.999, 99999.9, 9999.99, 999.99, 9999999.0, -1.0)
_NINES = re.compile(r"9\.99")
_FIELD = ("Bmag", *(name for vector in B_VECTORS.values() for name in vector))
# The power of the distance by which a range widens towards the Sun.
_RADIAL_POWERS = {
    **dict.fromkeys((*_FIELD, "dBrms", "sigma_B", "proton_density", "alpha_density", "nHe2"), -2.0),
    **dict.fromkeys(("proton_temp", "upper_temperature", "lower_temperature"), -0.7),
    "thermal_speed": -0.35,
}
# The wind is mostly above these anywhere, so a column that is not is in another unit.
_LEAST_USUAL = {
    "proton_temp": (500.0, "eV"),
    **dict.fromkeys(_FIELD, (1e-3, "gauss or tesla")),
}


@dataclass
class GoodValues:
    """A block's variables as float32, with NaN for what is no measurement."""

    values: dict[str, np.ndarray] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    remarks: list[Remark] = field(default_factory=list)
    removed: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    def remove(self, name: str, rows: np.ndarray, cause: str) -> None:
        """Blank some rows of a variable, and count the values that they held."""
        if count := int(np.isfinite(self.values[name][rows]).sum()):
            self.removed[cause][name] += count
            self.values[name][rows] = np.nan


def is_fill(values: np.ndarray, fills: Iterable[float] = FILLS) -> np.ndarray:
    """Match fills loosely, since they come rounded to float32 or to a few digits."""
    fill = ~(np.abs(values) < 1e30)
    for value in fills:
        fill |= np.abs(values - value) < 5e-6 * abs(value)
    return fill


def _out_of_range(
    variable: Variable, values: np.ndarray, distance: np.ndarray | float
) -> np.ndarray:
    """Apply the registry's range, widened for the rows that are nearer the Sun than 1 AU."""
    low, high = variable.valid or (-np.inf, np.inf)
    outside = (values < low) | (values > high)
    if variable.name in _RADIAL_POWERS and outside.any():
        rows = np.flatnonzero(outside)
        nearness = np.minimum(np.broadcast_to(distance, values.shape)[rows], 1.0)
        scale, held = nearness.astype(np.float64) ** _RADIAL_POWERS[variable.name], values[rows]
        outside[rows] = (
            (held < np.minimum(low, low * scale)) | (held > high * scale) | is_fill(held)
        )
    return outside


def _refuse_if_mostly_outside(variable: Variable, odd: np.ndarray, kept: np.ndarray) -> None:
    """Refuse a column in another unit. One that only repeats a fill of its own is let be."""
    positive = np.unique(odd[odd > 0])
    if odd.size <= np.isfinite(kept).sum() or not positive.size:
        return
    if positive.size == 1 and _NINES.match(f"{positive[0]:e}"):
        return
    low, high = variable.valid or (-np.inf, np.inf)
    advice = "state its unit in the header or with the units option"
    if variable.name in _RADIAL_POWERS:
        advice += ", or if it is from near the Sun, name the spacecraft"
    raise InputError(
        f"{variable.name} is mostly outside {round(low, 3):g} to {high:g} {variable.units} "
        f"(such as {odd[0]:g}); {advice}"
    )


def _refuse_if_too_small(variable: Variable, values: np.ndarray) -> None:
    least, likely_unit = _LEAST_USUAL[variable.name]
    sizes = np.abs(values[:: 1 + len(values) // 1000])
    sizes = sizes[sizes > 0]
    if np.count_nonzero(sizes < least) > len(sizes) / 2:
        raise InputError(
            f"{variable.name} is about {np.median(sizes):.3g}, which is implausible in "
            f"{variable.units}; it is likely in {likely_unit}, so state its unit in the header "
            "or with the units option"
        )


def _kp_unit(raw: np.ndarray) -> str:
    """Tell Kp in tenths, which runs 0, 3, 7, 10, ... 90, from Kp itself."""
    held = raw[(raw >= 0) & (raw <= 90)]
    return TENTHS if (held > 9).any() and np.isin(held % 10, (0, 3, 7)).all() else ""


def _add_unknown(good: GoodValues, name: str, raw: np.ndarray, unit: str) -> None:
    """Keep a column of which we know too little to judge more than its fills."""
    if name in PLACE_NAMES:
        raise InputError(f"the unit {unit!r} of {name} is unknown; give it with the units option")
    if name in READABLE:
        good.remarks.append((f"The unit {unit!r} is unknown, and was left as it is", (name,)))
    good.values[name] = np.where(is_fill(raw, _SURE_FILLS), np.nan, raw).astype(np.float32)
    good.units[name] = unit


def _add(good: GoodValues, records: Records, name: str, distance: np.ndarray | float) -> None:
    raw, unit, variable = records.values[name], records.units[name], READABLE.get(name)
    if name == "Kp" and not unit:
        unit = _kp_unit(raw)
    values = convert(raw, unit, variable.units) if variable else None
    if variable is None or variable.valid is None or values is None:
        _add_unknown(good, name, raw, unit)
        return
    converted = values is not raw
    if variable.kind == "angle":
        values = np.where((values < 0) & (values >= -180), values + 360, values)
    bad = _out_of_range(variable, values, distance)
    if converted or variable.valid[0] < _SURE_FILLS[0]:
        bad |= is_fill(raw, _SURE_FILLS)
    with np.errstate(over="ignore"):
        kept = values.astype(np.float32)
    good.values[name], good.units[name] = kept, variable.units
    suspect = not records.archived and name not in INDEX_NAMES
    if bad.any():
        kept[bad] = np.nan
        odd = raw[bad]
        if (odd := odd[~is_fill(odd)]).size:
            good.removed[OUT_OF_RANGE][name] += odd.size
            if suspect:
                _refuse_if_mostly_outside(variable, odd, kept)
    if suspect and name in _LEAST_USUAL:
        _refuse_if_too_small(variable, kept)


def _apply_flag(good: GoodValues, flag: Flag, column: np.ndarray, options: Options) -> None:
    rejected = ~np.isin(column, flag.good if options.quality == "good" else options.quality)
    names = [name for name in covered(flag) if name in good.values]
    if not rejected.any():
        return
    if flag.valid is not None:
        junk = rejected & ((column < flag.valid[0]) | (column > flag.valid[1]))
        rejected &= ~junk
        if spared := [name for name in names if np.isfinite(good.values[name][junk]).any()]:
            good.remarks.append((JUNK_FLAG, tuple(spared)))
    for name in names:
        good.remove(name, rejected, FLAGGED)


def good_values(records: Records, options: Options) -> GoodValues:
    """Clean a block of records."""
    good = GoodValues(remarks=list(records.remarks))
    distance: np.ndarray | float = records.origin.spacecraft.perihelion
    if "observer_distance" in records.values:
        _add(good, records, "observer_distance", distance)
        given = good.values["observer_distance"]
        nearest = np.fmin.reduce(given, initial=distance)
        distance = np.where(np.isnan(given), nearest, given)
    for name in records.values:
        if name not in good.values:
            _add(good, records, name, distance)
    for name, rows in records.outside.items():
        good.remove(name, rows, OUT_OF_RANGE)
    if options.quality != "all":
        for flag, column in records.flags:
            _apply_flag(good, flag, column, options)
    return good
