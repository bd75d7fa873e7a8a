"""The archives' and users' names for what we call by the ACE Science Center's."""

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from heliocube.errors import InputError
from heliocube.io.text import key
from heliocube.io.wind.units import is_unit
from heliocube.variables.wind_measured import (
    B_VECTORS,
    INDEX_NAMES,
    IONS,
    MAG,
    V_VECTORS,
    VARIABLES,
)

MEASURED = {variable.name: variable for variable in VARIABLES}
# Directions of the flow, which `vectors` turns into components.
FLOW_ANGLES = ("flow_gse_longitude", "flow_rtn_longitude", "flow_latitude")

# Spelled as `key` leaves them: CDF names, the labels of CDAWeb's listings, and plain words.
_ALIASES = {
    "proton_speed": "vp speed bulkspeed flowspeed swhspeed swbulkspeed bulkflowspeed plasmaspeed "
    "flowspeedgse solarwindspeed vsw",
    "proton_density": "np density hdensity swhnumdensity iondensity nion",
    "proton_temp": "tp tpr temperature protontemperature iontemperature plasmatemp htempradial "
    "htempradical",
    "He4toprotons": "alpharatio heratio nanp nanpratio heh",
    "Bmag": "magnitude absb btotal magavgb magavgbvector fieldmagnitudeavg",
    "nHe2": "hedensity",
    "vHe2": "hespeed",
    "vthHe2": "hethermalspeed",
    "O7to6": "o7o6 o7o6ratio",
    "O8to6": "o8o6 o8o6ratio",
    "C6to5": "c6c5 c6c5ratio",
    "C6to4": "c6c4 c6c4ratio",
    "FetoO": "feo",
    "HetoO": "heo",
    "x_dot_RTN": "vr",
    "y_dot_RTN": "vt",
    "z_dot_RTN": "vn",
    "Bgse_x": "bxgsegsm",
    "flow_gse_longitude": "phiv plasmaflowlongangle",
    "flow_rtn_longitude": "azimuthangle",
    "flow_latitude": "thetav plasmaflowlatangle elevangle elevationangle",
    "qf:MAG": "quality qflag qualityflag",
}
# Too short to be trusted, unless the file is CDAWeb's or a unit stands beside the letter.
_SHORT = {
    **{"v": "proton_speed", "n": "proton_density", "t": "proton_temp", "ratio": "He4toprotons"},
    **{"f": "Bmag", "b": "Bmag"},
    **{f"v{a}": f"{a}_dot_GSE" for a in "xyz"},
}


def _known() -> dict[str, str]:
    known = {alias: name for name, aliases in _ALIASES.items() for alias in aliases.split()}
    for letter, vectors in (("b", B_VECTORS), ("v", V_VECTORS)):
        for frame, names in vectors.items():
            for i, (name, a) in enumerate(
                zip(names, "rtn" if frame == "RTN" else "xyz", strict=True)
            ):
                spellings = (f"{a}{frame}", f"{frame}{a}", f"{frame}{i}", f"{frame}c{i}")
                known |= {key(letter + s): name for s in (*spellings, f"{a}velocity{frame}")}
    for frame in ("gse", "gsm"):
        for i, a in enumerate("xyz"):
            known |= dict.fromkeys([f"scpos{frame}{i}", f"ace{a}{frame}"], f"pos_{frame}_{a}")
    for ion in IONS:
        known |= {key(f"{ion}speed"): f"v{ion}", key(f"{ion}thermalspeed"): f"vth{ion}"}
    for name in MEASURED:
        if name.endswith("toO"):
            known[key(f"{name[:-3]}/O ratio")] = name
    return known | {key(name): name for name in MEASURED}


_KNOWN = _known()
_COVERS = {
    "MAG": [variable.name for variable in MAG],
    "He": ["nHe2", "vHe2", "vthHe2"],
    **{ion: [f"v{ion}", f"vth{ion}"] for ion in IONS if ion != "He2"},
    "all": list(MEASURED),
}
_FLAGGED = {key(name): name for name in (*_COVERS, *MEASURED)} | {"he2": "He"}


def covered(flag: str) -> list[str]:
    """List the variables that a quality flag speaks for."""
    subject = flag.removeprefix("qf:")
    return _COVERS.get(subject, [subject])


@functools.lru_cache(4096)
def _lookup(label: str, cdaweb: bool) -> str | None:
    spelled = key(label)
    if cdaweb:
        # OMNI's hourly names carry a prefix in listings, and their stamp's offset in HAPI.
        spelled = re.sub(r"^1auip|1800$", "", spelled)
    if name := _KNOWN.get(spelled) or (cdaweb and _SHORT.get(spelled)):
        return name
    bare = re.sub(r"^qf|qual(ity)?(flag)?$", "", spelled)
    subject = bare != spelled and (_FLAGGED.get(bare) or _KNOWN.get(bare))
    return f"qf:{subject}" if subject else None


@functools.lru_cache(4096)
def _readings(label: str) -> list[tuple[str, str]]:
    """List the ways to cut a label into a name and a unit."""
    label = re.sub(r"_?\(@[^)]*\)", "", label[:200])
    bracketed = re.fullmatch(r"(.+?)[\s_]*[(\[]([^(\[]*)[)\]]", label)
    cuts = [(label[: m.start()], label[m.end() :]) for m in re.finditer(r"[\s_,]+", label)]
    return [
        *([(bracketed[1], bracketed[2])] if bracketed and is_unit(bracketed[2]) else []),
        (label, ""),
        *((name, unit) for name, unit in cuts if is_unit(unit)),
        *([(bracketed[1], bracketed[2])] if bracketed else []),
    ]


@dataclass(frozen=True)
class Column:
    """A column that we read: its place in the file, our name and the file's unit."""

    index: int
    name: str
    unit: str


def recognise(label: str, columns: Mapping[str, str], cdaweb: bool = False) -> tuple[str, str]:
    """Return our name for a column, and the unit in its label. Both may be empty.

    Examples
    --------
    >>> recognise("Proton Speed [m/s]", {}), recognise("O7to6_qual", {})
    (('proton_speed', 'm/s'), ('qf:O7to6', ''))
    """
    readings = _readings(label)
    for theirs, ours in columns.items():
        for name, unit in readings:
            if theirs in (name, label) or key(theirs) == key(name) != "":
                known = _lookup(ours, False)
                return (ours if known in (None, *INDEX_NAMES) else known), unit
    for name, unit in readings:
        if known := _lookup(name, cdaweb or (len(name) == 1 and is_unit(unit))):
            return known, unit
    return "", ""


def _from_zero(labels: Sequence[str]) -> list[str]:
    """Renumber vector components that count from 1, as BGSM_1 to BGSM_3 do."""
    found = [re.fullmatch(r"(?i)(.*(?:rtn|gsec?|gsm)\W?_?)([123])(\D*)", label) for label in labels]
    vectors = {part[1] for part in found if part and part[2] == "3"}
    return [
        f"{part[1]}{int(part[2]) - 1}{part[3]}" if part and part[1] in vectors else label
        for label, part in zip(labels, found, strict=True)
    ]


def select(
    labels: Sequence[str],
    columns: Mapping[str, str],
    units: Mapping[str, str],
    *,
    cdaweb: bool = False,
) -> list[Column]:
    """Choose the columns to read. An empty label is passed over, and `units` are the user's."""
    stated = {key(name): unit for name, unit in units.items()}
    chosen: dict[str, Column] = {}
    # Where two columns mean the same, the user's choice comes first, and then our own name.
    mapped = set(map(key, columns))
    order = sorted(enumerate(labels), key=lambda x: (key(x[1]) not in mapped, x[1] not in MEASURED))
    renumbered = _from_zero(labels)
    for index, label in order:
        spelled = label if key(label) in mapped else renumbered[index]
        name, unit = recognise(spelled, columns, cdaweb) if label else ("", "")
        if name in chosen and labels[chosen[name].index] == label:
            raise InputError(f"two columns are named {label!r}")
        if name and name != "time":
            if not re.fullmatch(r"(qf:)?[A-Za-z]\w*", name):
                raise InputError(f"columns: {name!r} must be letters, digits and underscores")
            unit = stated.get(key(label), stated.get(key(name), unit))
            chosen.setdefault(name, Column(index, name, unit))
    if all(name.startswith("qf:") or name in (*FLOW_ANGLES, *INDEX_NAMES) for name in chosen):
        listed = ", ".join([label[:30] for label in labels if label][:8]) or "only the time"
        raise InputError(
            f"it holds no solar-wind variable that is known by name (it has {listed}); "
            "map other names with the columns option"
        )
    cartesian = chosen.keys() & {*B_VECTORS["GSE"], *B_VECTORS["GSM"]}
    if "Bt" in chosen and cartesian and not chosen.keys() & {"Br", "Bn", "Bmag"}:
        # Beside X, Y and Z, as NOAA writes it, Bt is the total field and not the T of RTN.
        chosen["Bt"] = Column(chosen["Bt"].index, "Bmag", chosen["Bt"].unit)
    return sorted(chosen.values(), key=lambda column: column.index)
