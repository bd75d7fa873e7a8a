"""What a format's reader yields, and what that becomes once cleaned."""

import re
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Origin:
    """What a file says of itself.

    Attributes
    ----------
    source : str
        ``"ACE"``, ``"OMNI"``, or empty if it does not say.
    preliminary : bool
        Whether it holds real-time or browse values.
    version : int
        Of this file, where the archive reissues them.
    swics : str
        The SWICS version, or empty.
    simulated : bool
        Whether it is from the simulator.
    """

    source: str = ""
    preliminary: bool = False
    version: int = 0
    swics: str = ""
    simulated: bool = False

    @classmethod
    def of_dataset(cls, dataset: str, version: str = "") -> "Origin":
        """Read a CDAWeb dataset's id, such as AC_H2_SWI."""
        dataset = dataset.strip().upper()
        if dataset and not dataset.startswith(("AC_", "OMNI")):
            return cls(dataset.split("_")[0])
        return cls(
            {"AC": "ACE", "OM": "OMNI", "": ""}[dataset[:2]],
            dataset.startswith("AC_K"),
            int(found.group()) if (found := re.search(r"\d+", version)) else 0,
            {"_SWI": "1.1", "_SW2": "2.0"}.get(dataset[-4:], ""),
        )


@dataclass
class Records:
    """Consecutive rows of a file, with our names but still in the file's units.

    A quality flag is named ``qf:`` and then what it covers.
    """

    time: np.ndarray
    values: dict[str, np.ndarray]
    units: dict[str, str] = field(default_factory=dict)
    origin: Origin = field(default_factory=Origin)
    ignored: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Piece:
    """The description of a run of cleaned samples, whose arrays are kept elsewhere.

    Attributes
    ----------
    file : str
        The name of its file.
    modified : int
        When that was last changed, which settles ties between files of one name.
    number : int
        Its place among the file's pieces.
    origin : Origin
        What the file says of itself.
    units : dict
        Each variable's unit, in the order of the rows of values.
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
    composition : list of int
        The first and last time with a valid SWICS value, if any.
    tally : dict
        For each note that it gives rise to, how many values that concerns, by variable.
    """

    file: str
    modified: int
    number: int
    origin: Origin
    units: dict[str, str]
    rows: int
    first: int
    last: int
    wanted: bool
    cadence: int
    steady: bool
    composition: list[int]
    tally: dict[str, dict[str, int]]

    @property
    def rank(self) -> tuple[int, str, int, int]:
        """Where two pieces hold one time, the higher rank wins."""
        return self.origin.version, self.file, self.modified, -self.number


# Sorted int64 nanoseconds, and float32 values as (variable, row).
Samples = tuple[np.ndarray, np.ndarray]
