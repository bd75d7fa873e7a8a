"""What a format's reader yields, and what that becomes once cleaned."""

import dataclasses
import re
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from heliocube.errors import InputError
from heliocube.missions import UNKNOWN, Spacecraft, find_spacecraft, is_near_earth
from heliocube.missions.description import Flag
from heliocube.missions.spacecraft.ace import swics_version

# Key parameters, which are browse data, in a CDAWeb id: WI_K0_SWE
_KEY_PARAMETERS = re.compile(r"[A-Z0-9]+_K\d")

# A remark that many files may earn, and the variables or columns that it is about.
type Remark = tuple[str, tuple[str, ...]]


@dataclass(frozen=True)
class Origin:
    """What a file says of itself.

    Attributes
    ----------
    source : str
        The spacecraft's name, or ``"unknown"``.
    preliminary : bool
        Whether it holds real-time or browse values.
    swics : str
        The SWICS version, or empty.
    simulated : bool
        Whether it is from the simulator.
    scaled : tuple of str
        The variables that are already scaled to 1 AU.
    """

    source: str = UNKNOWN.name
    preliminary: bool = False
    swics: str = ""
    simulated: bool = False
    scaled: tuple[str, ...] = ()

    @classmethod
    def of_dataset(cls, dataset: str) -> Origin:
        """Read a CDAWeb dataset's id, which starts with the spacecraft."""
        dataset = dataset.strip().upper()
        if not dataset:
            return cls()
        word = dataset.split("_")[0]
        known = find_spacecraft(word)
        return cls(
            source=known.name if known else word,
            preliminary=bool(_KEY_PARAMETERS.match(dataset)),
            swics=swics_version(dataset),
        )

    @property
    def spacecraft(self) -> Spacecraft:
        """Its description, which is blank for one that has no module."""
        return find_spacecraft(self.source.split("+")[0]) or Spacecraft(self.source)

    @property
    def named(self) -> bool:
        """Whether it says what took the data."""
        return self.source != UNKNOWN.name

    def taken_by(self, name: str | None) -> Origin:
        """Apply the `spacecraft` option, which names what does not name itself."""
        if name is None or name == self.source:
            return self
        if not self.named or not find_spacecraft(self.source.split("+")[0]):
            return dataclasses.replace(self, source=name)
        if is_near_earth(name) and is_near_earth(self.source):
            return self
        raise InputError(f"it says that it is from {self.source}, not {name}")


@dataclass
class Records:
    """Consecutive rows of a file, with our names but still in the file's units.

    Attributes
    ----------
    time : numpy.ndarray
        Each row's stamp, as datetime64.
    values, units : dict
        Each variable's column, and its unit if one is stated.
    origin : Origin
        What the file says of itself.
    archived : bool
        Whether an archive wrote it, so that its units can be trusted.
    version : int
        Of this file, where the archive reissues them.
    flags : list
        Each quality flag, and its column.
    remarks : list of Remark
        What was left out or assumed in reading it.
    outside : dict
        By variable, which rows the file's own valid range rules out.
    """

    time: np.ndarray
    values: dict[str, np.ndarray]
    units: dict[str, str]
    origin: Origin
    archived: bool = False
    version: int = 0
    flags: list[tuple[Flag, np.ndarray]] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    outside: dict[str, np.ndarray] = field(default_factory=dict)

    def take(self, rows: slice | np.ndarray) -> Records:
        """Return some of the rows."""
        return dataclasses.replace(
            self,
            time=self.time[rows],
            values={name: column[rows] for name, column in self.values.items()},
            flags=[(flag, column[rows]) for flag, column in self.flags],
            outside={name: column[rows] for name, column in self.outside.items()},
        )


class Product(NamedTuple):
    """What the pieces of one kind of file share: their origin, variables and units."""

    origin: Origin
    names: tuple[str, ...]
    units: tuple[str, ...]


class Fix(NamedTuple):
    """A place at a time: nanoseconds, AU and Carrington degrees. None is a part not given."""

    time: int
    distance: float | None
    latitude: float | None
    longitude: float | None


class Piece(NamedTuple):
    """The description of a run of cleaned samples, whose arrays are kept elsewhere.

    Attributes
    ----------
    product : Product
        Its kind, whose names are in the order of the rows of values.
    remarks : tuple of Remark
        What was left out, assumed or computed.
    file : str
        The name of its file.
    call : int
        In a store, how many ingests came before its own.
    input : int
        Its file's place among all that were read.
    number : int
        Its place among the file's pieces.
    version : int
        Of its file, where the archive reissues them.
    rows : int
        The number of samples kept, which are those near the range asked for.
    first, last : int
        The span of all its samples, in nanoseconds.
    wanted : bool
        Whether any is in the range asked for.
    cadence : int
        The usual step in nanoseconds, or 0 if there is none.
    steady : bool
        Whether enough steps show that cadence to trust it.
    uneven : int
        The number of samples that do not keep to that cadence.
    composition : list of int
        The first and last time with a valid composition, if any.
    away : bool
        Whether it gives a place that is not near Earth.
    track : list of Fix
        A few of the places that it gives.
    valid : list of int
        The number of values kept of each variable.
    removed : dict
        For each cause, the number of values that it removed, by variable.
    """

    product: Product
    remarks: tuple[Remark, ...]
    file: str
    call: int
    input: int
    number: int
    version: int
    rows: int
    first: int
    last: int
    wanted: bool
    cadence: int
    steady: bool
    uneven: int
    composition: list[int]
    away: bool
    track: list[Fix]
    valid: list[int]
    removed: dict[str, dict[str, int]]

    @property
    def key(self) -> tuple[int, int]:
        """What tells it from every other piece."""
        return self.input, self.number

    @property
    def rank(self) -> tuple[int, int, int, int]:
        """Where two pieces hold one time, the higher rank wins."""
        return self.call, self.version, self.input, -self.number


class Samples(NamedTuple):
    """Sorted times as int64 nanoseconds, and float32 values as (variable, row)."""

    time: np.ndarray
    values: np.ndarray
