"""What a column's label means. A spacecraft's own labels are in its module of `missions`."""

import enum
import functools
import re
from collections.abc import Mapping
from typing import NamedTuple

from heliocube.io.text import key
from heliocube.io.wind.units import CADENCE_SUFFIX, is_unit
from heliocube.missions import UNKNOWN, Spacecraft, all_spacecraft
from heliocube.missions.description import Flag
from heliocube.variables import Variable
from heliocube.variables.wind_measured import (
    B_VECTORS,
    INDEX_NAMES,
    IONS,
    MAG,
    SWEPAM,
    V_VECTORS,
    VARIABLES,
)

MEASURED = {variable.name: variable for variable in VARIABLES}
# What is read only to compute one of our variables from it.
INTERMEDIATE = {
    variable.name: variable
    for variable in (
        Variable("flow_gse_longitude", "deg", "flow longitude in GSE", (-180, 180)),
        Variable("flow_rtn_longitude", "deg", "flow longitude in RTN", (-180, 180)),
        Variable("flow_latitude", "deg", "flow latitude", (-180, 180)),
        Variable("thermal_speed", "km/s", "most probable thermal speed of protons", (1e-3, 404)),
        Variable("upper_temperature", "K", "upper estimate of the temperature", (1e-9, 9.9e6)),
        Variable("lower_temperature", "K", "lower estimate of the temperature", (1e-9, 9.9e6)),
        Variable("alpha_density", "cm-3", "alpha density", (1e-9, 200)),
        Variable("inertial_longitude", "deg", "heliographic inertial longitude", (0, 360), "angle"),
    )
}
READABLE = MEASURED | INTERMEDIATE

# Plain words and the names that many missions share, as `key` spells them.
_COMMON = {
    "proton_speed": "vp speed bulkspeed flowspeed swbulkspeed bulkflowspeed plasmaspeed "
    "plasmaflowspeed flowspeedgse solarwindspeed vsw",
    "proton_density": "np density iondensity nion plasmadensity",
    "proton_temp": "tp temperature protontemperature iontemperature plasmatemp",
    "He4toprotons": "alpharatio heratio nanp nanpratio heh",
    "alpha_density": "alphadensity",
    "Bmag": "magnitude absb btotal fieldmagnitudeavg",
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
    "flow_rtn_longitude": "azimuthangle",
    "flow_latitude": "elevangle elevationangle",
    "observer_distance": "radialdistance heliocentricdistance radau rau",
    "observer_latitude": "hgilat hgilatitude heliographiclatitude",
    "inertial_longitude": "hgilon hgilong hgilongitude",
    "Dst": "dstindex",
    "Kp": "kpindex",
    "AE": "aeindex",
    "sunspot_number": "ssn",
    "f107": "f107index",
}
# Too short or too loose to be trusted, unless an archive wrote them or a unit stands beside them.
_DOUBTFUL = {
    "v": "proton_speed",
    "n": "proton_density",
    "t": "proton_temp",
    "f": "Bmag",
    "b": "Bmag",
    "ratio": "He4toprotons",
    "heliographiclongitude": "inertial_longitude",
}
# The variables that a flag speaks for, if not just the one that it names.
_COVERS = {
    "field": [variable.name for variable in MAG],
    "plasma": [*(variable.name for variable in SWEPAM), "thermal_speed", "alpha_density"],
    "all": [*(variable.name for variable in (*MAG, *SWEPAM)), "thermal_speed", "alpha_density"],
    "He": ["nHe2", "vHe2", "vthHe2"],
    **{ion: [f"v{ion}", f"vth{ion}"] for ion in IONS if ion != "He2"},
}
_FIELD_FLAGS = ("quality", "qualityflag", "qfmag", "magqual", "magquality")

# What makes a name that of its flag: qf_O7to6, O7to6_qual
_FLAG_AFFIX = re.compile(r"^qf|qual(ity)?(flag)?$")
# What CDAWeb adds to the label of a component: (@_x_component_)
_COMPONENT_NOTE = re.compile(r"_?\(@[^)]*\)")
# A name, and then something in brackets: Np [1/cc]
_BRACKETED = re.compile(r"(.+?)[\s_]*[(\[]([^(\[]*)[)\]]")
_WORD_BREAK = re.compile(r"[\s_,]+")
_LONGEST_LABEL = 200
_LONGEST_UNIT = 3


class Trust(enum.IntEnum):
    """Why a label is taken to mean what it does. Of two that mean the same, the first is read."""

    USER = 0
    OURS = 1
    MISSION = 2
    COMMON = 3
    OTHER_MISSION = 4
    DOUBTFUL = 5


class Meaning(NamedTuple):
    """Our name for a label, or the flag that it is. `order` settles ties of trust."""

    name: str | Flag
    trust: Trust
    order: int = 0


def covered(flag: Flag) -> list[str]:
    """List the variables that a quality flag speaks for."""
    return _COVERS.get(flag.covers, [flag.covers])


def _vector_names() -> dict[str, str]:
    """Spell each component in every usual way: Bx_GSE, BGSE_x, BGSEc_0, proton_vx_gse."""
    names = {}
    for letter, vectors in (("b", B_VECTORS), ("v", V_VECTORS), ("protonv", V_VECTORS)):
        for frame, components in vectors.items():
            axes = "rtn" if frame == "RTN" else "xyz"
            for i, (name, axis) in enumerate(zip(components, axes, strict=True)):
                endings = (axis + frame, frame + axis, f"{frame}{i}", f"{frame}c{i}")
                for ending in (*endings, f"{axis}velocity{frame}"):
                    names[key(letter + ending)] = name
    return names


@functools.cache
def _common_names() -> dict[str, str]:
    names = {alias: name for name, aliases in _COMMON.items() for alias in aliases.split()}
    names |= _vector_names()
    for ion in IONS:
        names |= {key(f"{ion}speed"): f"v{ion}", key(f"{ion}thermalspeed"): f"vth{ion}"}
    for name in MEASURED:
        if name.endswith("toO"):
            names[key(f"{name[:-3]}/O ratio")] = name
    return names | {key(name): name for name in MEASURED}


@functools.lru_cache(64)
def _own_names(spacecraft: Spacecraft, trust: Trust) -> dict[str, Meaning]:
    meanings: dict[str, Meaning] = {}
    for order, (label, names) in enumerate(spacecraft.names.items()):
        if isinstance(names, str):
            meanings.setdefault(key(label), Meaning(names, trust, order))
        else:
            meanings |= {key(f"{label}{i}"): Meaning(n, trust, order) for i, n in enumerate(names)}
    return meanings | {key(label): Meaning(flag, trust) for label, flag in spacecraft.flags.items()}


@functools.cache
def _names_of_any_mission() -> dict[str, Meaning]:
    """Gather the labels that a table saved from an archive may have. Short ones could be any."""
    meanings: dict[str, Meaning] = {}
    for spacecraft in all_spacecraft():
        for label, meaning in _own_names(spacecraft, Trust.OTHER_MISSION).items():
            if len(label) > 2:
                meanings.setdefault(label, meaning)
    return meanings


def _common_flag(spelled: str) -> Flag | None:
    if spelled in _FIELD_FLAGS:
        return Flag("field")
    bare = _FLAG_AFFIX.sub("", spelled)
    if bare == spelled:
        return None
    ions = {key(ion): ion for ion in IONS} | {"he": "He", "he2": "He", "all": "all"}
    subject = ions.get(bare) or _common_names().get(bare)
    return Flag(subject) if subject else None


@functools.lru_cache(4096)
def _meaning(name: str, spacecraft: Spacecraft, trusting: bool) -> Meaning | None:
    # A thermal speed has two usual definitions, so only a mission or the user can name one.
    if name in READABLE and name != "thermal_speed":
        return Meaning(name, Trust.OURS)
    spelled = key(name)
    if own := _own_names(spacecraft, Trust.MISSION).get(spelled):
        return own
    if common := _common_names().get(spelled) or _common_flag(spelled):
        return Meaning(common, Trust.COMMON)
    borrowed = _names_of_any_mission().get(spelled)
    # Another mission's flag may count the other way.
    if borrowed and (isinstance(borrowed.name, str) or spacecraft is UNKNOWN):
        return borrowed
    if trusting and spelled in _DOUBTFUL:
        return Meaning(_DOUBTFUL[spelled], Trust.DOUBTFUL)
    return None


@functools.lru_cache(4096)
def readings(label: str) -> list[tuple[str, str]]:
    """List the ways to cut a label into a name and a unit, the likeliest first.

    Examples
    --------
    >>> readings("Bz_nT_GSE")
    [('Bz_nT_GSE', ''), ('Bz GSE', 'nT')]
    """
    label = CADENCE_SUFFIX.sub("", _COMPONENT_NOTE.sub("", label[:_LONGEST_LABEL]))
    words = _WORD_BREAK.split(label)
    at_end: list[tuple[str, str]] = []
    inside: list[tuple[str, str]] = []
    for start in range(1, len(words)):
        for stop in range(start + 1, min(start + _LONGEST_UNIT, len(words)) + 1):
            if is_unit(unit := " ".join(words[start:stop])):
                name = " ".join(words[:start] + words[stop:])
                (at_end if stop == len(words) else inside).append((name, unit))
    found = [(label, ""), *at_end, *inside]
    if bracketed := _BRACKETED.fullmatch(label):
        found.insert(0 if is_unit(bracketed[2]) else len(found), (bracketed[1], bracketed[2]))
    return found


def _users_meaning(target: str) -> Meaning:
    known = _meaning(target, UNKNOWN, False)
    # An index is ours only as we spell it, so that a user's own "dst" stays that.
    if known is None or known.name in INDEX_NAMES:
        return Meaning(target, Trust.USER)
    return Meaning(known.name, Trust.USER)


def recognise(
    label: str,
    renamed: Mapping[str, str],
    spacecraft: Spacecraft = UNKNOWN,
    archived: bool = False,
) -> tuple[Meaning | None, str]:
    """Return what a label means, if anything, and the unit in it.

    Examples
    --------
    >>> meaning, unit = recognise("Proton Speed [m/s]", {})
    >>> meaning.name, unit
    ('proton_speed', 'm/s')
    """
    for theirs, ours in renamed.items():
        for name, unit in readings(label):
            if theirs in (name, label) or key(theirs) == key(name) != "":
                return _users_meaning(ours), unit
    for name, unit in readings(label):
        trusting = archived or (len(key(name)) == 1 and is_unit(unit))
        if meaning := _meaning(name, spacecraft, trusting):
            return meaning, unit
    return None, ""
