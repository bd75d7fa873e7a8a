"""Choose which of a file's columns to read, and make records of them."""

import dataclasses
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from heliocube.errors import InputError
from heliocube.io import time_fields
from heliocube.io.text import key
from heliocube.io.wind.names import MEASURED, READABLE, Meaning, Trust, readings, recognise
from heliocube.io.wind.options import Options
from heliocube.io.wind.records import Origin, Records, Remark
from heliocube.io.wind.units import factor
from heliocube.missions import find_spacecraft
from heliocube.missions.description import Flag
from heliocube.notes import first_few
from heliocube.variables.wind_measured import B_VECTORS, INDEX_NAMES, V_VECTORS

NOT_READ = "Columns that were not read"
INFERRED = "Known only by the columns beside them"
INACTIVE = "Rows were left out that are not from the active source, or the spacecraft asked for"

_SOURCE_LABELS = ("spacecraft", "source", "satellite")
_TRUE = ("true", "1", "1.0", "yes", "y", "t")
_NO_WIND = (*INDEX_NAMES, "flow_gse_longitude", "flow_rtn_longitude", "flow_latitude")
# A vector's component that is numbered from 1: BGSM_3
_NUMBERED = re.compile(r"(?i)(.*(?:rtn|gsec?|gsm)\W?_?)([123])(\D*)")
_VARIABLE_NAME = re.compile(r"[A-Za-z]\w*")


@dataclass(frozen=True)
class Header:
    """What a file says of its columns and of itself. The last three are as in `Records`."""

    labels: Sequence[str]
    units: Sequence[str] = ()
    origin: Origin = dataclasses.field(default_factory=Origin)
    archived: bool = False
    version: int = 0

    def unit(self, index: int) -> str:
        """Return the unit that is given apart from a column's label."""
        return self.units[index] if index < len(self.units) else ""


@dataclass(frozen=True)
class Column:
    """A column that we read: its place in the file, and its unit."""

    index: int
    unit: str


@dataclass(frozen=True)
class Selection:
    """The columns to read, by their places in the file.

    Attributes
    ----------
    header : Header
        The file's.
    variables : dict
        By our name.
    flags : dict
        The quality flags.
    remarks : list of Remark
        On the choice.
    source, active : int, optional
        In a table of several spacecraft, the columns that name each row's and mark the one in use.
    wanted : str, optional
        The spacecraft that the user asked for.
    """

    header: Header
    variables: dict[str, Column]
    flags: dict[int, Flag]
    remarks: list[Remark]
    source: int | None = None
    active: int | None = None
    wanted: str | None = None

    @property
    def numeric(self) -> list[int]:
        """The columns that hold numbers."""
        return [*(column.index for column in self.variables.values()), *self.flags]

    @property
    def worded(self) -> list[int]:
        """The columns that hold words."""
        return [index for index in (self.source, self.active) if index is not None]

    def records(self, time: np.ndarray, numbers: Callable[[int], np.ndarray]) -> Records:
        """Make records of a block of rows, given the function that reads one of its columns."""
        return Records(
            time,
            values={name: numbers(column.index) for name, column in self.variables.items()},
            units={name: column.unit for name, column in self.variables.items()},
            origin=self.header.origin,
            archived=self.header.archived,
            version=self.header.version,
            flags=[(flag, numbers(index)) for index, flag in self.flags.items()],
            remarks=list(self.remarks),
        )

    def by_source(self, records: Records, words: Callable[[int], np.ndarray]) -> Iterator[Records]:
        """Part rows by spacecraft, so that no series alternates between two."""
        if not self.worded:
            yield records
            return
        sources = np.full(len(records.time), "") if self.source is None else words(self.source)
        kept = np.ones(len(sources), bool)
        if self.active is not None:
            kept = np.isin(np.strings.lower(words(self.active)), _TRUE)
        spellings, spelling = np.unique(sources, return_inverse=True)
        named = np.array([self._spacecraft_called(word) for word in spellings])[spelling]
        if self.wanted and (named != records.origin.source).any():
            kept &= named == self.wanted
        if not kept.all():
            records.remarks.append((INACTIVE, ()))
        for name in np.unique(named[kept]).tolist():
            rows = kept & (named == name)
            _check_one_source(records.time[rows], sources[rows])
            origin = dataclasses.replace(records.origin, source=name)
            yield dataclasses.replace(records.take(rows), origin=origin)

    def _spacecraft_called(self, word: str) -> str:
        if word == self.wanted:
            return word
        known = find_spacecraft(word)
        return known.name if known else self.header.origin.source


def _check_one_source(time: np.ndarray, sources: np.ndarray) -> None:
    """Refuse sources that we do not know, if they run side by side."""
    names = np.unique(sources).tolist()
    if len(names) > 1 and len(np.unique(time)) < 0.75 * len(time):
        raise InputError(
            f"its sources {first_few(names)} have rows for the same times; keep the rows of one"
        )


def find_time(labels: Sequence[str], options: Options) -> dict[str, int]:
    """Find the time's columns, after the user's renaming."""
    renamed = {key(theirs): ours for theirs, ours in options.columns.items()}
    return time_fields.time_columns([renamed.get(key(label), label) for label in labels])


def _from_zero(labels: Sequence[str]) -> list[str]:
    """Renumber vector components that count from 1, as BGSM_1 to BGSM_3 do."""
    found = [_NUMBERED.fullmatch(label) for label in labels]
    vectors = {part[1] for part in found if part and part[2] == "3"}
    return [
        f"{part[1]}{int(part[2]) - 1}{part[3]}" if part and part[1] in vectors else label
        for label, part in zip(labels, found, strict=True)
    ]


def _meanings(
    header: Header, candidates: list[int], options: Options
) -> list[tuple[Meaning, Column]]:
    """Recognise the candidates' labels, and put the most trusted first."""
    spacecraft, renumbered = header.origin.spacecraft, _from_zero(header.labels)
    renamed = set(map(key, options.columns))
    found = []
    for index in candidates:
        label = header.labels[index] if key(header.labels[index]) in renamed else renumbered[index]
        meaning, unit = recognise(label, options.columns, spacecraft, header.archived)
        column = Column(index, unit or header.unit(index))
        if meaning and meaning.name != "time" and _fits(meaning, column.unit):
            found.append((meaning, column))
    return sorted(found, key=lambda pair: (pair[0].trust, pair[0].order))


def _fits(meaning: Meaning, unit: str) -> bool:
    """Tell whether a doubtful label has the right kind of unit. N in points is no density."""
    if meaning.trust != Trust.DOUBTFUL or isinstance(meaning.name, Flag):
        return True
    return factor(unit, READABLE[meaning.name].units) is not None


def _total_field(variables: dict[str, Column], labels: Sequence[str]) -> None:
    """Take a lone bt as NOAA means it: the total field, and not the T of RTN."""
    if "Bt" not in variables or variables.keys() & {"Br", "Bn"}:
        return
    label = labels[variables["Bt"].index]
    cartesian = variables.keys() & {*B_VECTORS["GSE"], *B_VECTORS["GSM"]}
    if "rtn" not in key(label) and (cartesian or label.startswith("bt")):
        variables.setdefault("Bmag", variables.pop("Bt"))


def _inferred(header: Header, unread: list[int], known: Collection[str]) -> dict[str, Column]:
    """Read Vx, Vy and Vz in the frame of the field beside them, and T beside a density."""
    bare = {}
    for index in unread:
        for name, unit in readings(header.labels[index]):
            # A lone letter keeps its case, since t is more often the time.
            label = name.lower() if len(name) > 1 else name
            bare[label] = Column(index, unit or header.unit(index))
    found = {}
    frames = [frame for frame in ("GSE", "GSM") if B_VECTORS[frame][2] in known]
    if not frames and header.archived:
        frames = ["GSE"]
    has_velocity = any(name in known for vector in V_VECTORS.values() for name in vector)
    if frames and not has_velocity:
        components = zip(V_VECTORS[frames[0]], ("vx", "vy", "vz"), strict=True)
        found = {name: bare[label] for name, label in components if label in bare}
    if "T" in bare and "proton_density" in known and "proton_temp" not in known:
        found["proton_temp"] = bare["T"]
    return found


def _true_unit(name: str, column: Column, header: Header, options: Options) -> str:
    """Return the user's unit for a column, or else its mission's, or else the file's."""
    stated = {key(label): unit for label, unit in options.units.items()}
    for label in (header.labels[column.index], name):
        if key(label) in stated:
            return stated[key(label)]
    if header.archived and name in header.origin.spacecraft.units:
        return header.origin.spacecraft.units[name]
    # An index has only one unit, however a file words it.
    return "" if name in INDEX_NAMES else column.unit


def _variables_and_flags(
    header: Header, candidates: list[int], options: Options
) -> tuple[dict[str, Column], dict[int, Flag]]:
    variables: dict[str, Column] = {}
    flags: dict[int, Flag] = {}
    holds_wind = False
    for (name, trust, _), column in _meanings(header, candidates, options):
        label = header.labels[column.index]
        if isinstance(name, Flag):
            flags[column.index] = name
        elif name in variables and header.labels[variables[name].index] == label:
            raise InputError(f"two columns are named {label!r}")
        elif name not in MEASURED and not _VARIABLE_NAME.fullmatch(name):
            raise InputError(f"columns: {name!r} must be letters, digits and underscores")
        else:
            variables.setdefault(name, column)
            holds_wind |= name not in _NO_WIND or trust == Trust.USER
    if not holds_wind:
        listed = first_few([header.labels[i][:30] for i in candidates], 8) or "only the time"
        raise InputError(
            f"it holds no solar-wind variable that is known by name (it has {listed}); "
            "map other names with the columns option"
        )
    return variables, flags


def select(header: Header, time: Collection[int], options: Options) -> Selection:
    """Choose the columns to read, given those that hold the time."""
    header = dataclasses.replace(header, origin=header.origin.taken_by(options.spacecraft))
    labels = header.labels
    candidates = [
        index
        for index, label in enumerate(labels)
        if label and index not in time
        if label in options.columns or not time_fields.is_time_field(label)
    ]
    variables, flags = _variables_and_flags(header, candidates, options)
    _total_field(variables, labels)
    taken = {*flags, *(column.index for column in variables.values())}
    unread = [index for index in candidates if index not in taken]
    inferred = _inferred(header, unread, variables)
    source = next((i for i in unread if key(labels[i]) in _SOURCE_LABELS), None)
    active = next((i for i in unread if key(labels[i]) == "active"), None)
    if header.archived:
        source = None
    # Alone, "active" could say anything, unless the table has NOAA's label for the time.
    if source is None and "time_tag" not in labels:
        active = None
    used = {source, active, *(column.index for column in inferred.values())}
    remarks = [
        (NOT_READ, tuple(labels[i] for i in unread if i not in used)),
        (INFERRED, tuple(f"{labels[c.index]} as {name}" for name, c in inferred.items())),
    ]
    variables = {
        name: Column(column.index, _true_unit(name, column, header, options))
        for name, column in (variables | inferred).items()
    }
    remarks = [remark for remark in remarks if remark[1]]
    return Selection(header, variables, flags, remarks, source, active, options.spacecraft)
